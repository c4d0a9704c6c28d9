//! Automatic updates. A door only starts one, in a process of its own, so no call waits for the network.

use std::process::Command;
use std::time::Duration;

use super::{Packs, Store};
use crate::core::home::Home;
use crate::core::util::files::{self, FileError};
use crate::core::util::process;

const INTERVAL: Duration = Duration::from_hours(1);
/// Git and ssh would otherwise ask for a password on the agent's terminal.
const NOBODY_TO_ASK: [(&str, &str); 4] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GCM_INTERACTIVE", "never"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
];
const UNDER_WAY: &str = "an update was started, and has not ended";

impl Packs {
    /// For a door of the `lodestar` program. A pack in a store that this user cannot write is left alone.
    pub fn start_due_updates(&self, home: &Home) {
        for store in &self.stores {
            let own = self.iter().filter(|pack| pack.kind == store.kind && pack.auto_update);
            let claims = |name: &&str| store.is_due(name) && store.note_update(name, Some(UNDER_WAY)).is_ok();
            let due: Vec<_> = own.map(|pack| pack.name.as_str()).filter(claims).collect();
            let Some(program) = (!due.is_empty()).then(std::env::current_exe).and_then(Result::ok) else {
                continue;
            };
            let mut command = Command::new(program);
            command.args(["pack", "update", "--yes"]).args(store.flag().split_whitespace()).args(due);
            process::start_unattended(command.env("LODESTAR_HOME", home.root()).envs(NOBODY_TO_ASK));
        }
    }
}

impl Store {
    /// Notes that an update was looked for just now, and why none was taken if that was a failure.
    pub fn note_update(&self, name: &str, failure: Option<&str>) -> Result<(), FileError> {
        self.write(&self.update_note(name), failure.unwrap_or_default().as_bytes())
    }

    pub fn update_failure(&self, name: &str) -> Option<String> {
        files::ordinary_text(&self.update_note(name)).filter(|text| !text.is_empty())
    }

    fn is_due(&self, name: &str) -> bool {
        let looked = self.update_note(name).metadata().and_then(|about| about.modified());
        looked.ok().and_then(|time| time.elapsed().ok()).is_none_or(|age| age >= INTERVAL)
    }

    fn update_note(&self, name: &str) -> std::path::PathBuf {
        self.folder().join(name).join("last-update")
    }
}
