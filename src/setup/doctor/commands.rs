//! Whether a client's commands are confined. One is started in each way that the client would start it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::managed::MEND;
use super::{Notes, ordinary};
use crate::core::config::Setup;
use crate::core::util::lineage::Process;
use crate::core::util::{files, text};
use crate::hooks::pass::{Conversation, Pass};
use crate::hooks::settings::SettingsFile;
use crate::hooks::shells::Scripts;
use crate::hooks::{Client, managed, prefix, switches};
use crate::sandbox::{BRIDGE_SOCKET, Sandbox, SandboxError};
use crate::setup::install::shells::{self, quoted};
use crate::setup::install::{self, Plan, hooks};

const ONLY_CALLS: &str = "only its calls are judged; its commands are not confined";
const OUT_OF_REACH: &str = "out of reach";

/// Returns whether they are. `program` is the one that its hooks run.
pub fn check(client: Client, program: &str, setup: &Setup, is_declined: bool, notes: &mut Notes) -> bool {
    if Path::new(BRIDGE_SOCKET).exists() {
        return false;
    }
    let (is_managed, is_wired) =
        (managed::installed(client).is_some(), hooks::is_confined(client, &setup.places));
    let init = match is_managed {
        true => MEND.trim_end_matches('`').to_owned(),
        false => format!("run `lodestar init --client {client}"),
    };
    let outcome =
        is_wired.then(|| check_wiring(client, program, setup).and_then(|()| try_each(client, setup)));
    if outcome == Some(Ok(())) {
        notes.ok("a command ran confined, and could not read Lodestar's key");
        return true;
    }
    let obstacle = (is_wired || !is_declined).then(Sandbox::check_system).and_then(Result::err);
    let obstacle = obstacle.map(|error| match error {
        SandboxError::Unavailable(why) => format!("there can be no sandbox here: {why}"),
        other => other.to_string(),
    });
    let whole = if client == Client::Cursor { "cursor-agent" } else { "code" };
    match (outcome.and_then(Result::err), obstacle) {
        (Some(_), Some(why)) => notes.problem(
            format_args!("none of its commands will run: {why}"),
            &format!("mend that, or {init} --no-sandbox`"),
        ),
        (Some(why), None) => notes.problem(why, &format!("{init}`")),
        (None, Some(why)) => {
            notes.warning(format_args!("{ONLY_CALLS}, since {why}"), &format!("once that is mended, {init}`"))
        }
        (None, None) if !client.can_be_confined() => notes.warning(
            format_args!("{ONLY_CALLS}, since it has no safe way to start them through Lodestar"),
            &format!("to confine all of it, start it with `lodestar guard run -- {whole}`"),
        ),
        (None, None) if is_managed => notes.warning(ONLY_CALLS, &format!("{init} --sandbox`")),
        (None, None) if is_declined => {
            notes.warning(format_args!("{ONLY_CALLS}, as you chose"), &format!("{init} --sandbox`"))
        }
        (None, None) => notes.warning(ONLY_CALLS, &format!("{init}`")),
    }
    false
}

fn check_wiring(client: Client, program: &str, setup: &Setup) -> Result<(), String> {
    if client == Client::ClaudeCode && install::prefix::in_force(&setup.places).is_none() {
        return Err(format!(
            "none of its commands will run: its settings lack Lodestar's {}",
            prefix::VARIABLE
        ));
    }
    let is_managed = managed::installed(client).is_some();
    let names_prefix = |path: &PathBuf| {
        let settings = SettingsFile::read(path).map(|file| file.value).unwrap_or_default();
        client == Client::ClaudeCode
            && !is_managed
            && settings.get("env").and_then(|env| env.get(prefix::VARIABLE)).is_some()
    };
    if let Some(path) = switches::read_from(client, &setup.places, &setup.cwd).into_iter().find(names_prefix)
    {
        return Err(format!(
            "none of its commands will run while {} sets {}",
            path.display(),
            prefix::VARIABLE
        ));
    }
    let mut plan = Plan::default();
    let planned = match is_managed {
        true => shells::install_managed(client, program, &mut plan),
        false => shells::install(client, program, &setup.home, &mut plan),
    };
    planned.map_err(|error| error.to_string())?;
    match plan.changes().next() {
        Some((path, _)) => {
            Err(format!("{} is not as `init` writes it, and its commands need it", path.display()))
        }
        None => Ok(()),
    }
}

/// This process stands for the client. Each sandbox has ended, and its records are written, when its
/// command returns.
fn try_each(client: Client, setup: &Setup) -> Result<(), String> {
    let (home, this) = (&setup.home, Process::this());
    let key = quoted(&[&home.log_key().to_string_lossy()]);
    let text = format!("if (: < {key}) 2> /dev/null; then echo readable; else echo {OUT_OF_REACH}; fi");
    let (_, outcome) = ordinary::in_scratch_session(setup, |id| {
        let conversation = Conversation::new(this, id, setup, &setup.cwd).only_for(this);
        Pass::general(conversation).leave(home, None).map_err(|error| error.to_string())?;
        starts(client, setup, &text).into_iter().try_for_each(|mut command| {
            let ran = command.current_dir(&setup.cwd).stdin(Stdio::null()).output();
            let ran = ran
                .map_err(|error| format!("{} cannot be started: {error}", command.get_program().display()))?;
            let said = String::from_utf8_lossy(&[ran.stdout, ran.stderr].concat()).into_owned();
            // The control: from here the key can be read.
            files::read_bare(&home.log_key()).map_err(|error| error.to_string())?;
            match said.lines().find(|line| [OUT_OF_REACH, "readable"].contains(line)) {
                Some(OUT_OF_REACH) => Ok(()),
                Some(_) => Err("a command that should be confined could read Lodestar's key".to_owned()),
                None => Err(format!("a command did not run: {}", text::clip(said.trim(), 300))),
            }
        })
    });
    let _ = std::fs::remove_dir_all(home.client(this));
    outcome
}

fn starts(client: Client, setup: &Setup, text: &str) -> Vec<Command> {
    let scripts = Scripts::of(client, &setup.home);
    let command = |program: &dyn AsRef<std::ffi::OsStr>, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).env_remove("BASH_ENV");
        command
    };
    let lined = scripts.first_line() + text;
    let swapped = match client {
        Client::ClaudeCode => {
            let line = format!("eval {} && pwd -P >| /dev/null", quoted(&[text]));
            return vec![command(&install::prefix::in_force(&setup.places).unwrap_or_default(), &[&line])];
        }
        Client::Codex => return vec![command(&"/bin/sh", &["-c", &lined])],
        Client::Gemini | Client::Copilot if managed::installed(client).is_some() => {
            return vec![command(&"/bin/sh", &["-c", &lined])];
        }
        Client::Gemini => {
            let mut bash = command(&"bash", &["-c", &format!("shopt -u promptvars; {text}")]);
            bash.env("BASH_ENV", scripts.start_up());
            bash
        }
        Client::Copilot => {
            let script = scripts.start_up().to_string_lossy().replace('\'', r"'\''");
            command(&"bash", &["-c", &format!("if ! . '{script}'; then :\nfi\n{text}")])
        }
        Client::Opencode => command(&scripts.programs().join("sh"), &["-c", text]),
        Client::Cursor | Client::VsCode => return vec![command(&"/bin/sh", &["-c", text])],
    };
    vec![swapped, command(&"/bin/sh", &["-c", &lined])]
}
