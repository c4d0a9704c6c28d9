//! Asks a server for its tools with no agent present, for an operator who is about to grade them.

use std::time::{Duration, Instant};

use serde_json::json;

use super::Launch;
use super::handshake::{self, Era};
use super::link::{self, Event, Link};
use super::pages::{List, Pages, Turn};
use super::reactor::Reactor;
use super::relay::{DEADLINE, Failure, error_in};
use super::remote::Credential;
use super::wire::{self, Answer, Frame, Id, Label, Line, Message, Parsed, code};
use crate::core::config::Protocol;
use crate::core::model::ServerName;
use crate::core::scan::Scanner;
use crate::core::util::json::Json;

const GRACE: Duration = Duration::from_millis(200);

#[derive(Debug, thiserror::Error)]
#[error("the server {server} {what}")]
pub struct SurveyError {
    pub server: ServerName,
    /// It may quote the server: escape it for display.
    pub what: String,
}

/// Starts a server, and returns each tool's name and definition as it gave them. No tool is called.
pub fn list_tools(launch: &Launch) -> Result<Vec<(String, Json)>, SurveyError> {
    let failed = |what| SurveyError { server: launch.config.name.clone(), what };
    let reactor = Reactor::new().map_err(|error| failed(format!("could not be started: {error}")))?;
    let mut survey = Survey {
        link: link::start(launch, None, reactor.handle()).map_err(failed)?,
        reactor,
        deadline: Instant::now() + DEADLINE,
        revision: None,
        scanner: Scanner::shipped(),
    };
    let tools = survey.run(launch.config.protocol);
    survey.reactor.stop(vec![survey.link.close()], GRACE);
    tools.map_err(|what| failed(survey.scanner.redact_text(&what).into_owned()))
}

struct Survey {
    link: Box<dyn Link>,
    reactor: Reactor,
    deadline: Instant,
    /// The one that `initialize` agreed on.
    revision: Option<&'static str>,
    /// For errors that quote the server.
    scanner: Scanner,
}

/// A result, or how the server turned the request down.
type Reply = Result<Json, String>;

impl Survey {
    /// Only a legacy server may meet a request of the other era with silence, so that era is tried first.
    fn run(&mut self, protocol: Protocol) -> Result<Vec<(String, Json)>, String> {
        let refusal = if protocol == Protocol::Stateless { None } else { self.initialize()?.err() };
        match refusal {
            None if protocol == Protocol::Stateless => self.list(Era::Stateless),
            None => self.list(Era::Legacy),
            Some(refusal) if protocol == Protocol::Legacy => Err(refusal),
            Some(refusal) => self.list(Era::Stateless).map_err(|_| refusal),
        }
    }

    fn initialize(&mut self) -> Result<Reply, String> {
        let reply = self.ask(0, |id| handshake::opening(Era::Legacy, id, &hello()))?;
        if let Ok(greeting) = &reply {
            self.revision = handshake::revision(greeting);
            self.send(Frame::relayed(None, "notifications/initialized", None, &[]));
        }
        Ok(reply)
    }

    fn list(&mut self, era: Era) -> Result<Vec<(String, Json)>, String> {
        let (mut pages, mut params) = (Pages::new(List::Tools), "{}".to_owned());
        for id in 1.. {
            params = handshake::own_params(era, &hello(), &params);
            let page = self.ask(id, |id| pages.request(id, &params))??;
            match pages.add(page) {
                Turn::More(next) => params = next,
                Turn::Done => break,
                Turn::Endless(why) => return Err(format!("gave a list of tools that {why}")),
            }
        }
        Ok(pages.entries())
    }

    fn send(&mut self, frame: Frame) {
        self.link.send(frame, &|frame| Label::of(frame, self.revision, None));
    }

    fn ask(&mut self, id: u64, request: impl FnOnce(&Id) -> Frame) -> Result<Reply, String> {
        self.send(request(&id.into()));
        loop {
            match self.next_event()? {
                Event::Line(line) | Event::Streamed(_, line) => {
                    if let Some(reply) = self.hear(line, id) {
                        return Ok(reply);
                    }
                }
                Event::Failed(own, failure) if own == id => {
                    return match failure {
                        Failure::Status(status, body) => Ok(error_in(status, &body).and_then(reply)),
                        Failure::Unsent(why) | Failure::Broken(why) => Err(why),
                        Failure::Expired => Err("ended its session".to_owned()),
                    };
                }
                Event::Lost(what) => return Err(what),
                Event::Credential(Credential { name, value }) => self.scanner.learn_credential(&name, &value),
                // There is no session to redact them, so diagnostics are not shown.
                Event::Diagnostics(_) | Event::Failed(..) | Event::Expired => {}
            }
        }
    }

    fn hear(&mut self, line: Line, awaited: u64) -> Option<Reply> {
        let Parsed::One(Ok(message)) = wire::parse(line) else { return None };
        match message {
            Message::Response { id, answer } => {
                let is_own = id.is_none_or(|id| id.minted() == Some(awaited));
                return is_own.then(|| reply(answer));
            }
            Message::Request { id, method, .. } if method == "ping" => self.send(Frame::result(&id, "{}")),
            Message::Request { id, .. } => {
                self.send(Frame::error(Some(&id), code::METHOD_NOT_FOUND, "no agent is present", None));
            }
            Message::Notification { .. } => {}
        }
        None
    }

    fn next_event(&mut self) -> Result<Event, String> {
        loop {
            if let Some(event) = self.link.next_event() {
                return Ok(event);
            }
            if self.link.is_dying() {
                return Err(
                    "ended before it had listed its tools; run its command by itself to see why".to_owned()
                );
            }
            if Instant::now() >= self.deadline {
                return Err(format!("did not list its tools in {} s", DEADLINE.as_secs()));
            }
            self.reactor.wait(Some(self.deadline), |context| self.link.poll(true, context));
        }
    }
}

fn reply(answer: Answer) -> Reply {
    match answer {
        Answer::Result(result) => Ok(result),
        Answer::Error(error) => Err(format!("answered {}", error.raw())),
    }
}

fn hello() -> Json {
    let hello = json!({"protocolVersion": handshake::LATEST, "capabilities": {}, "clientInfo": handshake::own_identity()});
    Json::of(&hello).unwrap_or_default()
}
