//! The hooks that an administrator has installed for every user, and what they leave open.

use std::path::Path;

use super::{Check, Notes, Standing, hooks};
use crate::core::home::Home;
use crate::hooks::settings::App;
use crate::hooks::shells::Scripts;
use crate::hooks::{Client, managed, switches};
use crate::setup::install::hooks::is_confined;
use crate::setup::install::system::check_fit;

pub(super) const MEND: &str = "an administrator runs `lodestar init --system`";

/// All that can be told without running a hook, which would make keys in root's home, and so in an image.
pub fn examine_machine(apps: &[App]) -> Vec<Check> {
    let (mut checks, places) = (Vec::new(), managed::site().places());
    for app in apps {
        let notes = &mut Notes { subject: app.name(), checks: &mut checks };
        let client = app.client().filter(|client| managed::installed(*client).is_some());
        if let Some(switch) = client.and_then(|client| switches::turned_off_for_all(client, &places)) {
            notes.problem(switch, "remove that setting");
            continue;
        }
        check_client(*app, notes);
        match client.filter(|client| !is_confined(*client, &places)) {
            Some(client) if client.can_be_confined() => notes.warning(
                "only its calls are judged; its commands are not confined",
                "where the machine that runs it can have a sandbox, add `--sandbox`",
            ),
            Some(_) => {
                notes.add(Standing::Note, "only its calls are judged; its commands cannot be confined", None)
            }
            None => {}
        }
    }
    checks
}

pub(super) fn check(app: App, home: &Home, notes: &mut Notes) {
    if home.is_managed() {
        check_client(app, notes);
    }
}

fn check_client(app: App, notes: &mut Notes) {
    let Some(client) = app.client().filter(|client| managed::file(*client).is_some()) else {
        let said = "it has no managed settings for hooks, so it is governed only where a user runs \
                    `lodestar init`, and they can undo that";
        return notes.add(Standing::Note, said, None);
    };
    let Some(file) = managed::installed(client) else {
        return notes.add(Standing::Note, "its managed settings have no hook of Lodestar's", None);
    };
    let programs = match hooks::managed_programs(client, &file) {
        Ok(programs) => programs,
        Err(why) => return notes.problem(why, MEND),
    };
    let (scripts, programs) = (Scripts::managed(client), programs.iter().map(Path::new));
    let mut relied_on = programs.chain([file.as_path(), scripts.folder()]);
    if let Err(why) = relied_on.try_for_each(check_fit) {
        return notes.problem(
            format_args!("its managed hooks are not safe: {why}"),
            "an administrator corrects that",
        );
    }
    notes.ok(format_args!("its hooks are in {}, for every user", file.display()));
    if let Some(way) = way_round(client) {
        notes.add(Standing::Note, way, None);
    }
}

fn way_round(client: Client) -> Option<&'static str> {
    match client {
        Client::Gemini => Some(
            "it lets a user or a trusted project disable even these, by `hooksConfig.disabled`; it runs none in \
             a folder that it does not trust; and GEMINI_CLI_SYSTEM_SETTINGS_PATH moves the file",
        ),
        Client::Opencode => {
            Some("it lets a user skip even these, by `--pure` or OPENCODE_TEST_MANAGED_CONFIG_DIR")
        }
        Client::ClaudeCode => {
            Some("settings that an organisation sends from its server or by MDM may displace that file")
        }
        Client::Cursor => Some("that file has never been tried with it"),
        Client::Codex | Client::Copilot | Client::VsCode => None,
    }
}
