//! Asks a server for its tools with no agent present, for an operator who is about to grade them.

use std::time::{Duration, Instant};

use serde_json::json;

use super::link::{self, Event, Link, Port};
use super::pages::{List, Pages, Turn};
use super::relay::DEADLINE;
use super::wire::{self, Answer, Frame, Id, Message, Parsed, code};
use super::{Launch, handshake, pipes};
use crate::core::json::Json;
use crate::core::model::ServerName;
use crate::core::process;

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
    let mut survey =
        Survey { link: link::start(launch).map_err(failed)?, deadline: Instant::now() + DEADLINE };
    let tools = survey.run();
    process::stop(vec![survey.link.close()], GRACE);
    tools.map_err(failed)
}

struct Survey {
    link: Box<dyn Link>,
    deadline: Instant,
}

impl Survey {
    fn run(&mut self) -> Result<Vec<(String, Json)>, String> {
        let hello = json!({"protocolVersion": handshake::LATEST, "capabilities": {}, "clientInfo": handshake::own_identity()});
        self.ask(0, |id| Frame::own(Some(id), "initialize", &hello))?;
        self.link.send(Frame::relayed(None, "notifications/initialized", None, &[]));
        let (mut pages, mut params) = (Pages::new(List::Tools), "{}".to_owned());
        for id in 1.. {
            let page = self.ask(id, |id| pages.request(id, &params))?;
            match pages.add(page) {
                Turn::More(next) => params = next,
                Turn::Done => break,
                Turn::Endless(why) => return Err(format!("gave a list of tools that {why}")),
            }
        }
        Ok(pages.entries())
    }

    fn ask(&mut self, id: u64, request: impl FnOnce(&Id) -> Frame) -> Result<Json, String> {
        let id = Id::from(id);
        self.link.send(request(&id));
        loop {
            match self.next_message()? {
                Message::Response { id: Some(own), answer: Answer::Result(result) } if own == id => {
                    return Ok(result);
                }
                Message::Response { answer: Answer::Error(error), .. } => {
                    return Err(format!("answered {}", error.raw()));
                }
                Message::Request { id, method, .. } if method == "ping" => {
                    self.link.send(Frame::result(&id, "{}"))
                }
                Message::Request { id, .. } => {
                    self.link.send(Frame::error(
                        Some(&id),
                        code::METHOD_NOT_FOUND,
                        "no agent is present",
                        None,
                    ));
                }
                Message::Response { .. } | Message::Notification { .. } => {}
            }
        }
    }

    fn next_message(&mut self) -> Result<Message, String> {
        let mut ready = Vec::new();
        loop {
            while let Some(event) = self.link.next_event() {
                match event {
                    Event::Line(line) => {
                        if let Parsed::One(Ok(message)) = wire::parse(line) {
                            return Ok(message);
                        }
                    }
                    // There is no session to redact them, so diagnostics are not shown.
                    Event::Diagnostics(_) => {}
                }
            }
            if self.link.is_dying() {
                return Err(
                    "ended before it had listed its tools; run its command by itself to see why".to_owned()
                );
            }
            let left = self.deadline.checked_duration_since(Instant::now());
            let left = left.ok_or_else(|| format!("did not list its tools in {} s", DEADLINE.as_secs()))?;
            let files = Port::ALL.map(|port| (port, self.link.watched(port), port.flags()));
            pipes::wait(files, Some(left), &mut ready)
                .map_err(|error| format!("could not be read: {error}"))?;
            for &port in &ready {
                self.link.serve(port);
            }
        }
    }
}
