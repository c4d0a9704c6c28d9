//! What `doctor` checks: that governance really is on, and where it ends.

mod commands;
mod hooks;
mod managed;
mod ordinary;
mod probe;
mod rules;
mod servers;
mod state;
mod storage;

use serde::Serialize;

pub use managed::examine_machine;
pub use state::damaged;

use super::install::{self, Journal};
use crate::core::config::{Exemption, Project, Setup};
use crate::core::home::Home;
use crate::core::util::words;
use crate::hooks::prompts::Answers;
use crate::hooks::settings::App;

words!(
    /// Ordered by how much it matters.
    Standing { Ok = "ok", Note = "note", Warning = "warning", Problem = "problem" }
);

#[derive(Debug, Serialize)]
pub struct Check {
    pub standing: Standing,
    /// A client, `home`, `rules`, `packs`, `keys`, `calls`, `storage` or `team`.
    pub subject: String,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_step: Option<String>,
}

/// Gathers the checks on one subject.
struct Notes<'a> {
    subject: &'a str,
    checks: &'a mut Vec<Check>,
}

impl Notes<'_> {
    fn add(&mut self, standing: Standing, message: impl ToString, next_step: Option<&str>) {
        let (subject, next_step) = (self.subject.to_owned(), next_step.map(str::to_owned));
        self.checks.push(Check { standing, subject, message: message.to_string(), next_step });
    }

    fn ok(&mut self, message: impl ToString) {
        self.add(Standing::Ok, message, None);
    }

    fn warning(&mut self, message: impl ToString, next_step: &str) {
        self.add(Standing::Warning, message, Some(next_step));
    }

    fn problem(&mut self, message: impl ToString, next_step: &str) {
        self.add(Standing::Problem, message, Some(next_step));
    }
}

/// Finds a flag that Lodestar does not have, in one of its own command lines.
pub type FlagCheck = fn(&[String]) -> Option<String>;

pub fn examine(home: &Home, project: &Project, apps: &[App], unknown_flag: FlagCheck) -> Vec<Check> {
    let (mut checks, places) = (Vec::new(), project.places(home));
    state::check(home, &mut Notes { subject: "home", checks: &mut checks });
    if let Some(exemption) = Exemption::covering(home, &project.cwd) {
        let next_step = format!("run `lodestar guard exempt --remove {}`", exemption.folder.display());
        Notes { subject: "rules", checks: &mut checks }.problem(exemption, &next_step);
        return checks;
    }
    let setup = Setup::found(home.clone(), project.clone());
    rules::check(&setup, &mut Notes { subject: "rules", checks: &mut checks });
    rules::check_packs(home, &mut Notes { subject: "packs", checks: &mut checks });
    if let Ok(setup) = &setup {
        if let Some(book) = rules::check_book(setup, &mut Notes { subject: "rules", checks: &mut checks }) {
            rules::check_keys(setup, &book, &mut Notes { subject: "keys", checks: &mut checks });
            ordinary::check(setup, &mut Notes { subject: "calls", checks: &mut checks });
        }
        storage::check(setup, &mut Notes { subject: "storage", checks: &mut checks });
        rules::check_team(setup, &mut Notes { subject: "team", checks: &mut checks });
        let notes = &mut Notes { subject: "rules", checks: &mut checks };
        let remotes = setup.config.downstream_servers.iter().filter(|server| server.url.is_some());
        remotes.for_each(|server| servers::check_remote(server, notes));
        servers::check_grades(apps, setup, notes);
    }
    let (except, unconfined) = Journal::read(home).map(|it| (it.except, it.unconfined)).unwrap_or_default();
    let scene = servers::Scene { places: &places, cwd: &project.cwd, except, unknown_flag };
    for app in apps {
        let notes = &mut Notes { subject: app.name(), checks: &mut checks };
        managed::check(*app, home, notes);
        let mut is_confined = false;
        if let App::Agent(client) = *app
            && let Some(program) = hooks::check(client, home, project, notes)
            && let Ok(setup) = &setup
        {
            is_confined = commands::check(client, &program, setup, unconfined.contains(client.name()), notes);
            match install::answers(client, &places) {
                Some(Answers::Safe) => notes.ok(format_args!(
                    "it is set not to ask about signed calls, {}reads and edits that can be undone",
                    if is_confined { "confined commands, " } else { "" }
                )),
                Some(Answers::Signed) => notes.ok("it is set to ask as usual, but not about a signed call"),
                None => {}
            }
        }
        servers::check(*app, &scene, notes);
        notes.add(Standing::Note, format_args!("not governed: {}", ungoverned(*app, is_confined)), None);
    }
    if apps.is_empty() {
        Notes { subject: "clients", checks: &mut checks }.problem(
            "no agent was found, so none is governed",
            "name yours with `lodestar init --client CLIENT`",
        );
    }
    checks
}

/// What a command prints is masked on its way out of a sandbox, and otherwise only where a hook can.
fn ungoverned(app: App, is_confined: bool) -> String {
    use crate::hooks::Client;
    let (always, unmasked) = match app {
        App::Agent(Client::ClaudeCode) if crate::hooks::managed::installed(Client::ClaudeCode).is_some() => {
            ("files attached with `@`", Some("a failed command's output"))
        }
        App::Agent(Client::ClaudeCode) => (
            "files attached with `@`; runs with `--bare`, `--safe-mode` or `--restricted`",
            Some("a failed command's output"),
        ),
        App::Agent(Client::Codex) => (
            "text typed into a running command is not judged; the hosted web search; the folder that a \
             command runs in is not reported",
            Some("a running command's output so far"),
        ),
        App::Agent(Client::Gemini) => {
            ("a call whose hook times out; files attached with `@` reach the model unmasked", None)
        }
        App::Agent(Client::Opencode) => (
            "runs with `--pure`; attached files and the text of a failed call reach the model unmasked",
            None,
        ),
        App::Agent(Client::Cursor) => (
            "results of built-in tools reach the model unmasked; these hooks follow Cursor's documentation \
             and are untested",
            None,
        ),
        App::Agent(Client::Copilot) => (
            "a call whose hook times out; attached files and the text of a failed call reach the model unmasked",
            Some("a background command's last output"),
        ),
        App::Agent(Client::VsCode) => (
            "a call whose hook times out; results of built-in tools reach the model unmasked; these hooks \
             follow VS Code's source and are untested",
            None,
        ),
        App::ClaudeDesktop => {
            ("its built-in tools, extensions, and servers that are added in its own screens", None)
        }
    };
    match unmasked.filter(|_| !is_confined) {
        Some(output) => format!("{always}; {output} reaches the model unmasked"),
        None => always.to_owned(),
    }
}
