//! What servers say of themselves: which of it the agent is shown, and what is noted about it.

use super::{Session, SessionError};
use crate::core::config::Mode;
use crate::core::util::json::{Json, Node};
use crate::core::log::Event;
use crate::core::log::event::{ToolEvent, ToolNote};
use crate::core::model::{Pinnable, ServerName, ToolName};
use crate::core::firewall::pins::{Definition, Pin, PinStamp, Pins, Standing};
use crate::core::util::text::clip;

/// Whether a tool may be shown to the agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offer {
    Listed,
    /// The policy hides it.
    Hidden,
    /// Its definition is not the one that was pinned.
    Withheld,
}

impl Session {
    /// Decides whether a listed tool is shown to the agent, and pins it on first sight.
    pub fn offer(&mut self, tool: &ToolName, definition: Node) -> Offer {
        if subject_of(tool).is_some_and(|subject| !self.matches_pin(subject, definition)) {
            Offer::Withheld
        } else if self.rules.book().mode == Mode::Enforce && self.rules.book().policy.hides(tool) {
            Offer::Hidden
        } else {
            Offer::Listed
        }
    }

    /// Whether a server's instructions may be shown. Having none is pinned too, so that they cannot
    /// be slipped in later.
    pub fn offer_instructions(&mut self, server: &ServerName, instructions: Option<Node>) -> bool {
        let subject = Pinnable { server: server.to_string(), tool: None };
        match instructions {
            Some(instructions) => self.matches_pin(subject, instructions),
            None => Json::parse("\"\"").is_ok_and(|none| self.matches_pin(subject, none.node())),
        }
    }

    /// When this differs from what it was, a withheld tool is worth offering again.
    pub fn pin_stamp(&self, tool: &ToolName) -> Option<PinStamp> {
        subject_of(tool).map(|subject| Pins::of(self.setup()).stamp(&subject))
    }

    /// Whether the tool's latest definition was withheld.
    pub(super) fn withholds(&self, tool: &ToolName) -> bool {
        subject_of(tool).and_then(|subject| self.offered.get(&subject)).is_some_and(|&(_, matched)| !matched)
    }

    /// A pin that cannot be read or kept vouches for nothing.
    fn matches_pin(&mut self, subject: Pinnable, definition: Node) -> bool {
        let (digest, before) = (definition.digest(), self.offered.get(&subject).copied());
        if before == Some((digest, true)) {
            return true;
        }
        let is_news = before != Some((digest, false));
        let checked = self.guarded(|session| session.check_pin(&subject, definition, is_news));
        let matched = checked.unwrap_or_else(|refusal| {
            self.notices.push_back(format!("{subject} is withheld: {}", refusal.reason));
            false
        });
        self.offered.insert(subject, (digest, matched));
        matched
    }

    fn check_pin(
        &mut self,
        subject: &Pinnable,
        definition: Node,
        is_news: bool,
    ) -> Result<bool, SessionError> {
        self.rules.refresh()?;
        let book = self.rules.book();
        let signs: Vec<_> = book.scanner.poison_signs(definition).into_iter().map(str::to_owned).collect();
        let masked = definition.edited(&book.scanner.screen(definition).record_edits);
        let shown = Json::parse_tolerant(masked).map(|(json, _)| json).unwrap_or_default();
        let offered = Definition { digest: definition.digest(), shown, signs: signs.clone() };
        let tool = subject.tool.as_ref().map(|tool| book.scanner.redact_text(tool).into_owned());
        let subject = Pinnable { server: subject.server.clone(), tool };
        let standing =
            Pins::of(self.setup()).check(&subject, offered, &book.config_approvers, &book.approvers)?;

        let note = |event| ToolNote {
            subject: subject.clone(),
            event,
            signs: Vec::new(),
            resembles: None,
            consent: None,
        };
        let Pin { resembles, .. } = match standing {
            Standing::Changed if is_news => {
                return self.note_tool(ToolNote { signs, ..note(ToolEvent::Changed) }).map(|()| false);
            }
            Standing::Changed => return Ok(false),
            Standing::Pinned(pin) => pin,
            Standing::Accepted(pin, consent) => {
                self.note_tool(ToolNote { consent: consent.map(Box::new), ..note(ToolEvent::Accepted) })?;
                pin
            }
        };
        if !signs.is_empty() || resembles.is_some() {
            self.note_tool(ToolNote { signs, resembles, ..note(ToolEvent::Flagged) })?;
        }
        Ok(true)
    }

    fn note_tool(&mut self, note: ToolNote) -> Result<(), SessionError> {
        self.notices.push_back(clip(&note.to_string(), 500).into_owned());
        self.record(Event::Tool(note))
    }
}

fn subject_of(tool: &ToolName) -> Option<Pinnable> {
    tool.as_mcp().map(|(server, tool)| Pinnable { server: server.to_owned(), tool: Some(tool.to_owned()) })
}
