//! Asks a server for its tools with no agent present, for an operator who is about to grade them.

use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use serde_json::json;

use super::pages::{List, Pages, Turn};
use super::relay::DEADLINE;
use super::stdio::pipes::{self, Link};
use super::wire::{self, Answer, Frame, Id, Message, Parsed, code};
use super::{Launch, handshake};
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
        Survey { link: Link::start(launch).map_err(failed)?, deadline: Instant::now() + DEADLINE };
    let tools = survey.run();
    drop(survey.link.input);
    process::stop(vec![survey.link.group], GRACE);
    tools.map_err(failed)
}

struct Survey {
    link: Link,
    deadline: Instant,
}

impl Survey {
    fn run(&mut self) -> Result<Vec<(String, Json)>, String> {
        let hello = json!({"protocolVersion": handshake::LATEST, "capabilities": {}, "clientInfo": handshake::own_identity()});
        self.ask(0, |id| Frame::own(Some(id), "initialize", &hello))?;
        self.link.input.send(Frame::relayed(None, "notifications/initialized", None, &[]));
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
        self.link.input.send(request(&id));
        loop {
            match self.next_message()? {
                Message::Response { id: Some(own), answer: Answer::Result(result) } if own == id => {
                    return Ok(result);
                }
                Message::Response { answer: Answer::Error(error), .. } => {
                    return Err(format!("answered {}", error.raw()));
                }
                Message::Request { id, method, .. } if method == "ping" => {
                    self.link.input.send(Frame::result(&id, "{}"))
                }
                Message::Request { id, .. } => {
                    self.link.input.send(Frame::error(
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
        let Link { input, output, diagnostics, .. } = &mut self.link;
        loop {
            while let Some(line) = output.next_line() {
                if let Parsed::One(Ok(message)) = wire::parse(line) {
                    return Ok(message);
                }
            }
            if output.ended {
                return Err(
                    "ended before it had listed its tools; run its command by itself to see why".to_owned()
                );
            }
            let left = self.deadline.checked_duration_since(Instant::now());
            let left = left.ok_or_else(|| format!("did not list its tools in {} s", DEADLINE.as_secs()))?;
            let files = [
                (input.watched(), PollFlags::OUT),
                (output.watched(), PollFlags::IN),
                (diagnostics.watched(), PollFlags::IN),
            ];
            pipes::wait(files.map(|(file, flags)| ((), file, flags)), Some(left), &mut Vec::new())
                .map_err(|error| format!("could not be read: {error}"))?;
            input.flush();
            output.fill();
            // There is no session to redact them, so diagnostics are not shown.
            diagnostics.fill();
            diagnostics.text();
        }
    }
}
