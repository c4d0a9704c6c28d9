//! What servers say of themselves: which of it the agent is shown, and what is noted about it.

use crate::core::model::{Digest, Pinnable, ServerName, ToolName};
use std::collections::{HashMap, VecDeque};

use super::SessionError;
use super::ledger::Ledger;
use crate::core::config::Mode;
use crate::core::firewall::pins::{Batch, Definition, Pin, PinStamp, Standing};
use crate::core::log::Event;
use crate::core::log::event::{ToolEvent, ToolNote};
use crate::core::util::json::{Json, Node};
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

/// What this door has been offered.
#[derive(Default)]
pub(super) struct Offered {
    /// The latest definition of each tool, and whether it matched its pin.
    latest: HashMap<Pinnable, (Digest, bool)>,
    notices: VecDeque<String>,
    batch: Batch,
}

impl Offered {
    /// Whether the tool's latest definition was withheld.
    pub fn withholds(&self, tool: &ToolName) -> bool {
        subject_of(tool).and_then(|subject| self.latest.get(&subject)).is_some_and(|&(_, matched)| !matched)
    }

    /// In another session, what is suspicious about a tool is noted again. What is withheld stays so.
    pub fn forget_matched(&mut self) {
        self.latest.retain(|_, (_, matched)| !*matched);
    }

    pub fn take_notice(&mut self) -> Option<String> {
        self.notices.pop_front()
    }
}

/// The part of a session that checks definitions against their pins.
pub struct Offers<'a> {
    pub(super) ledger: &'a mut Ledger,
    pub(super) offered: &'a mut Offered,
}

impl Offers<'_> {
    /// Decides whether a listed tool is shown to the agent, and pins it on first sight. Call
    /// [`Offers::end_list`] after a server's last.
    pub fn offer(&mut self, tool: &ToolName, definition: Node) -> Offer {
        if subject_of(tool).is_some_and(|subject| !self.matches_pin(subject, definition)) {
            Offer::Withheld
        } else if self.ledger.rules.book().mode == Mode::Enforce && self.ledger.rules.book().hides(tool) {
            Offer::Hidden
        } else {
            Offer::Listed
        }
    }

    /// Waits until the new pins are on the disk.
    pub fn end_list(&mut self) {
        if let Err(error) = std::mem::take(&mut self.offered.batch).finish() {
            self.offered.notices.push_back(format!("new pins may not survive a power cut: {error}"));
        }
    }

    /// Whether a server's instructions may be shown. Having none is pinned too, so that they cannot
    /// be slipped in later.
    pub fn offer_instructions(&mut self, server: &ServerName, instructions: Option<Node>) -> bool {
        let subject = Pinnable { server: server.to_string(), tool: None };
        let matches = match instructions {
            Some(instructions) => self.matches_pin(subject, instructions),
            None => Json::parse("\"\"").is_ok_and(|none| self.matches_pin(subject, none.node())),
        };
        self.end_list();
        matches
    }

    /// When this differs from what it was, a withheld tool is worth offering again.
    pub fn pin_stamp(&self, tool: &ToolName) -> Option<PinStamp> {
        subject_of(tool).map(|subject| self.ledger.setup().pins().stamp(&subject))
    }

    /// A pin that cannot be read or kept vouches for nothing.
    fn matches_pin(&mut self, subject: Pinnable, definition: Node) -> bool {
        let (digest, before) = (definition.digest(), self.offered.latest.get(&subject).copied());
        if before == Some((digest, true)) {
            return true;
        }
        let is_news = before != Some((digest, false));
        let offered = &mut *self.offered;
        let checked =
            self.ledger.guarded(|ledger| Offers { ledger, offered }.check_pin(&subject, definition, is_news));
        let matched = checked.unwrap_or_else(|refusal| {
            self.offered.notices.push_back(format!("{subject} is withheld: {}", refusal.reason));
            false
        });
        self.offered.latest.insert(subject, (digest, matched));
        matched
    }

    fn check_pin(
        &mut self,
        subject: &Pinnable,
        definition: Node,
        is_news: bool,
    ) -> Result<bool, SessionError> {
        self.ledger.rules.refresh()?;
        let book = self.ledger.rules.book();
        let signs: Vec<_> = book.scanner.poison_signs(definition).into_iter().map(str::to_owned).collect();
        let masked = definition.edited(&book.scanner.screen(definition).record_edits);
        let shown = Json::parse_tolerant(masked).map(|(json, _)| json).unwrap_or_default();
        let offered = Definition { digest: definition.digest(), shown, signs: signs.clone() };
        let tool = subject.tool.as_ref().map(|tool| book.scanner.redact_text(tool).into_owned());
        let subject = Pinnable { server: subject.server.clone(), tool };
        let (pins, batch) = (self.ledger.setup().pins(), &mut self.offered.batch);
        let standing = pins.check(&subject, offered, &book.config_approvers, &book.approvers, batch)?;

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
        self.offered.notices.push_back(clip(&note.to_string(), 500).into_owned());
        self.ledger.record(Event::Tool(note))
    }
}

fn subject_of(tool: &ToolName) -> Option<Pinnable> {
    tool.as_mcp().map(|(server, tool)| Pinnable { server: server.to_owned(), tool: Some(tool.to_owned()) })
}
