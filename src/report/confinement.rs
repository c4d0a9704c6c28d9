//! How far a session's commands and servers were confined. Of the rest, the log has only the calls.

use std::collections::BTreeSet;

use serde::Serialize;

use super::Detail;
use crate::core::log::Event;
use crate::core::log::event::Occupant;
use crate::core::model::ToolName;
use crate::core::util::text::count;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Confinement {
    /// Commands that ran in a sandbox.
    pub confined: u64,
    /// Commands that ran outside it, on a signature.
    pub outside: u64,
    /// Commands that were let through, and that no sandbox is known to have run.
    pub only_judged: u64,
    /// The MCP servers that were called, and were in no sandbox.
    pub unconfined_servers: BTreeSet<String>,
    #[serde(skip)]
    confined_servers: BTreeSet<String>,
    /// Whether the whole agent is in a sandbox, as of the latest record.
    #[serde(skip)]
    is_enclosed: bool,
}

/// Where a call ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Enclosed {
    Inside,
    Outside,
}

impl Confinement {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::SandboxEntered(entered) => match &entered.occupant {
                Some(Occupant::Server(name)) => drop(self.confined_servers.insert(name.to_string())),
                Some(occupant) => self.is_enclosed = *occupant == Occupant::Agent,
                None => {}
            },
            Event::SandboxLeft(_) => self.is_enclosed = false,
            Event::SandboxRan(ran) if ran.action.is_none() => self.confined += 1,
            _ => {}
        }
    }

    /// Of a call that is made now, until a record says otherwise.
    pub(super) fn usual(&self) -> Option<Enclosed> {
        self.is_enclosed.then_some(Enclosed::Inside)
    }

    /// Counts a call that ran.
    pub(super) fn add(&mut self, tool: &ToolName, enclosed: Option<Enclosed>) {
        if tool.as_str() == ToolName::SHELL {
            *match enclosed {
                Some(Enclosed::Inside) => &mut self.confined,
                Some(Enclosed::Outside) => &mut self.outside,
                None => &mut self.only_judged,
            } += 1;
        }
        let server = tool.as_mcp().map(|(server, _)| server.to_string());
        let has_room = self.unconfined_servers.len() < 2 * Detail::BRIEF.rows;
        let is_free = |server: &String| enclosed.is_none() && !self.confined_servers.contains(server);
        self.unconfined_servers.extend(server.filter(is_free).filter(|_| has_room));
    }

    /// A client can report that a background command has started before it has.
    pub(super) fn correct(&mut self, is_outside: bool) {
        self.only_judged = self.only_judged.saturating_sub(1);
        *if is_outside { &mut self.outside } else { &mut self.confined } += 1;
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.confined += other.confined;
        self.outside += other.outside;
        self.only_judged += other.only_judged;
        self.unconfined_servers.extend(other.unconfined_servers.iter().cloned());
    }

    /// What the first answer rests on.
    pub fn sentences(&self) -> impl Iterator<Item = String> {
        let Self { confined, outside, only_judged, .. } = *self;
        let places = [
            (confined, "in the sandbox"),
            (outside, "outside the sandbox, on a signature"),
            (only_judged, "with no sandbox"),
        ];
        let each = places.iter().filter(|(number, _)| *number > 0);
        let each: Vec<_> =
            each.map(|(number, place)| format!("{} {place}", count(*number, "command"))).collect();
        let counts = (!each.is_empty()).then(|| format!("Let through: {}.", each.join("; ")));
        let caveat =
            "With no sandbox, only a command's text is judged and logged, not what it goes on to do.";
        let servers: Vec<_> = self.unconfined_servers.iter().map(|name| format!("`{name}`")).collect();
        let servers = (!servers.is_empty())
            .then(|| format!("MCP servers that had no sandbox: {}.", servers.join(", ")));
        counts.into_iter().chain((only_judged > 0).then(|| caveat.to_owned())).chain(servers)
    }
}
