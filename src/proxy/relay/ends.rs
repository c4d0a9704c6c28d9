//! What every part of the relay works with: the agent at one end, its servers at the other, the session
//! between them, and the steps that are ready for the driver.

use std::collections::VecDeque;
use std::time::Instant;

use super::agent::Agent;
use super::servers::Servers;
use super::{Face, ServerId, Step};
use crate::core::session::Session;
use crate::core::util::text;
use crate::proxy::wire::{Frame, ServerFrame};

pub(super) struct Ends {
    pub face: Face,
    pub session: Session,
    pub agent: Agent,
    pub servers: Servers,
    pub out: Outbox,
    pub now: Instant,
}

pub(super) struct Outbox {
    pub steps: VecDeque<Step>,
    pub last_id: u64,
}

impl Ends {
    pub(super) fn note(&mut self, note: &str) {
        let note = self.session.screen().text(note);
        self.out.steps.push_back(Step::Note(format!("lodestar: {}\n", text::one_line(&note))));
    }

    pub(super) fn pass_on_notice(&mut self) {
        while let Some(notice) = self.session.take_notice() {
            self.note(&notice);
        }
    }

    pub(super) fn pass_on_diagnostics(&mut self, server: ServerId, diagnostics: &str) {
        let label = match self.face {
            Face::Joint(_) => format!("[{}] ", self.servers[server].name),
            Face::Transparent => String::new(),
        };
        let screened = self.session.screen().lines(&mut self.servers[server].diagnostics, diagnostics);
        let lines = screened.lines().map(|line| format!("{label}{}\n", text::lines(line)));
        self.out.steps.push_back(Step::Note(lines.collect()));
    }
}

impl Outbox {
    /// An id that was never used on any hop, so a reply from before a restart matches nothing.
    pub(super) fn mint(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    pub(super) fn tell_agent(&mut self, frame: Frame) {
        self.steps.push_back(Step::ToAgent(frame));
    }

    /// For what needs no permit. Anything else is dropped, and the operator is told.
    pub(super) fn tell_server(&mut self, server: ServerId, frame: Frame) {
        let bug = || {
            Step::Note("lodestar: a call had no permit, and was not sent; please report this\n".to_owned())
        };
        self.steps
            .push_back(ServerFrame::unjudged(frame).map_or_else(bug, |frame| Step::ToServer(server, frame)));
    }
}
