//! Telling an agent whose turn has ended that its held call has been granted since. Claude Code runs a hook
//! marked `asyncRewake` in the background, and starts a turn with what that says if it exits 2. In OpenCode,
//! the plugin does the same.

use super::adapters::Event;
use super::door::session_of;
use super::{Client, Hook};
use crate::core::log::Place;
use crate::core::model::RequestId;
use crate::core::session::await_late_grants;
use crate::core::util::json::Json;
use crate::core::util::lineage::Process;
use crate::sandbox::bridge::HOOK_WORDS;

/// What makes a hook the one that waits.
pub const WAKE_FLAG: &str = "--await-grant";

/// How the news starts, so that it is not taken for the user's words when it comes back as a prompt.
pub(super) const NEWS: &str = "Lodestar: request";

impl Hook {
    /// Waits for as long as there is a request to answer, and returns what to tell the agent, if anything.
    /// That quotes nothing of the call, since the client hands it to the model as its own words.
    pub fn await_grant(&self, input: &[u8]) -> Option<String> {
        let json = Json::parse(String::from_utf8_lossy(input)).ok()?;
        let can_be_woken = match self.client.sender(json.node()) {
            // With no terminal it ends with its turn. Other clients run its hooks too, and would wait for this one.
            Client::ClaudeCode => {
                std::env::var_os("CLAUDE_CODE_ENTRYPOINT").is_some_and(|entry| entry == "cli")
            }
            client => client == Client::Opencode,
        };
        if !can_be_woken {
            return None;
        }
        let payload =
            self.client.adapter().read(json.node()).ok()?.filter(|it| matches!(it.event, Event::TurnEnd))?;
        if self.yields_to_managed(None, &payload.session) {
            return None;
        }
        let (setup, client) = (self.own_setup(&payload).ok()?, Process::starter(HOOK_WORDS)?);
        let place = Place {
            root: setup.log_root(),
            project: setup.project_id(),
            session: session_of(&setup, &payload),
        };
        let granted = await_late_grants(&place, &setup.home, || !client.is_alive()).ok()?;
        let tell = |request: &RequestId| {
            format!(
                "{NEWS} {request} has been granted. If it is still wanted, make exactly the same call again."
            )
        };
        (!granted.is_empty()).then(|| granted.iter().map(tell).collect::<Vec<_>>().join("\n"))
    }
}
