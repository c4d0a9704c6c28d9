//! The scripts and settings by which a client's commands [start through Lodestar](crate::hooks::shells).

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::hooks::HOME_FLAG;
use super::{InstallError, Plan, Shape, member};
use crate::core::home::Home;
use crate::hooks::shells::{STARTED_UP, Scripts};
use crate::hooks::{Client, managed};

const WRITTEN: &str = "# Written by `lodestar init`.";
/// Ends each line of Lodestar's in a file of variables.
const MARK: &str = " # lodestar";

const EXTENSION: &str = include_str!("extension.mjs");
/// What stands for the two paths in it.
const EXTENSION_PATHS: &str = r#"["start.sh", "joined"]"#;

/// OpenCode treats each of these in a way of its own, and any other as `sh`.
const OPENCODE_SHELLS: [&str; 4] = ["bash", "pwsh", "sh", "zsh"];

/// What is to be in one file.
enum Part {
    Whole(String),
    /// Lines for a file of the user's variables.
    Variables(Vec<String>),
    Settings(fn(&mut Value) -> Result<(), Shape>),
}

pub fn install(client: Client, program: &str, home: &Home, plan: &mut Plan) -> Result<(), InstallError> {
    put(parts(client, program, home), client, home, plan)
}

pub fn install_managed(client: Client, program: &str, plan: &mut Plan) -> Result<(), InstallError> {
    put(managed_parts(client, program), client, &managed::site(), plan)
}

fn put(
    parts: Vec<(PathBuf, Part)>,
    client: Client,
    home: &Home,
    plan: &mut Plan,
) -> Result<(), InstallError> {
    for (path, part) in parts {
        match part {
            Part::Whole(text) => plan.put(&path, Some(text.into_bytes()))?,
            Part::Settings(edit) => plan.edit(&path, edit)?,
            Part::Variables(lines) => {
                let (text, own) = (plan.text(&path)?, lines.iter().map(|line| format!("{line}{MARK}")));
                let rest = without_variables(&text);
                if own.clone().eq(text.lines().filter(|line| line.ends_with(MARK)))
                    || (client == Client::Gemini && would_displace(&path, &rest, home))
                {
                    continue;
                }
                let gap = if rest.is_empty() || rest.ends_with('\n') { "" } else { "\n" };
                let own: String = own.map(|line| line + "\n").collect();
                plan.put(&path, Some(format!("{rest}{gap}{own}").into_bytes()))?;
            }
        }
    }
    Ok(())
}

/// Gemini CLI reads only the first file of variables that it finds, and the last value in it.
fn would_displace(path: &Path, users: &str, home: &Home) -> bool {
    let is_own = |line: &str| line.trim_start().trim_start_matches("export ").starts_with("BASH_ENV");
    (!path.exists() && home.user().join(".env").exists()) || users.lines().any(is_own)
}

pub(super) fn paths(client: Client, home: &Home) -> Vec<PathBuf> {
    parts(client, "", home).into_iter().map(|(path, _)| path).collect()
}

pub(super) fn managed_paths(client: Client) -> Vec<PathBuf> {
    managed_parts(client, "").into_iter().map(|(path, _)| path).collect()
}

/// A file of variables, less Lodestar's.
pub(super) fn without_variables(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.trim_end().ends_with(MARK)).collect()
}

pub fn quoted(words: &[&str]) -> String {
    shlex::try_join(words.iter().copied()).unwrap_or_default()
}

/// Managed settings can have no shell read a script, so all but OpenCode's commands get the first line.
fn managed_parts(client: Client, program: &str) -> Vec<(PathBuf, Part)> {
    let scripts = Scripts::managed(client);
    let mut parts =
        launchers(client, &scripts, &quoted(&[program, "guard", "shell", "--client", client.name()]));
    let rules = managed::folder(client).filter(|_| client == Client::Codex);
    parts.extend(rules.map(|folder| (folder.join("rules/lodestar.rules"), codex_rules(&scripts))));
    parts
}

/// The scripts that start `front` for a command.
fn launchers(client: Client, scripts: &Scripts, front: &str) -> Vec<(PathBuf, Part)> {
    let stand_in = |name| {
        let text = format!(
            "shell=${{LODESTAR_SHELL:-{name}}} typed=$LODESTAR_TYPED\n\
             unset LODESTAR_SHELL LODESTAR_TYPED\n\
             [ -z \"$typed\" ] || exec \"$shell\" \"$@\"\n\
             exec {front} -- \"$shell\" \"$@\""
        );
        (scripts.programs().join(name), script(text))
    };
    let entry = (scripts.entry(), script(format!("exec {front} --parent")));
    match client {
        Client::ClaudeCode | Client::Cursor | Client::VsCode => Vec::new(),
        Client::Codex | Client::Gemini | Client::Copilot => vec![entry],
        Client::Opencode => OPENCODE_SHELLS.map(stand_in).into_iter().chain([entry]).collect(),
    }
}

fn script(text: String) -> Part {
    Part::Whole(format!("#!/bin/sh\n{WRITTEN}\n{text}\n"))
}

fn codex_rules(scripts: &Scripts) -> Part {
    Part::Whole(format!(
        "{WRITTEN} With these, the line before each command changes no decision.\n\
         prefix_rule(pattern=[{}], decision=\"allow\")\n\
         prefix_rule(pattern=[\"exit\"], decision=\"allow\")\n",
        json!(scripts.entry())
    ))
}

fn parts(client: Client, program: &str, home: &Home) -> Vec<(PathBuf, Part)> {
    let (scripts, places) = (Scripts::within(client, home.root()), home.places());
    let root = home.root().to_string_lossy();
    let front = quoted(&[program, "guard", "shell", HOME_FLAG, &root, "--client", client.name()]);
    let path = |path: PathBuf| quoted(&[&path.to_string_lossy()]);
    // Gemini CLI can be given no rule for the machine's line but by each user.
    let entry = path(Scripts::of(client, home).entry());
    let hand_over = format!("exec {front} -- \"$BASH\" -c \"$BASH_EXECUTION_STRING\"");
    let mut parts = match client {
        Client::ClaudeCode | Client::Opencode | Client::Cursor | Client::VsCode => Vec::new(),
        Client::Codex => vec![
            (
                scripts.start_up(),
                script(format!(
                    "# A command that lacks the hook's line does not run where a project has the hooks off.\n\
                     case ${{CODEX_TOOL_CALL_ID:+call}}:${{BASH_EXECUTION_STRING-}} in\n  \
                       :* | call: | *'/enter'*'; exit'*) ;;\n  \
                       *) {front} --unconfined -- /bin/sh -c : || exit ;;\n\
                     esac\n\
                     case ${{LODESTAR_BASH_ENV-}} in '' | \"$BASH_ENV\") ;; *) . \"$LODESTAR_BASH_ENV\" ;; esac"
                )),
            ),
            (
                places.in_home(".codex/.env"),
                Part::Variables(vec![
                    "LODESTAR_BASH_ENV=${BASH_ENV}".to_owned(),
                    format!("BASH_ENV={}", path(scripts.start_up())),
                ]),
            ),
            (places.in_home(".codex/rules/lodestar.rules"), codex_rules(&scripts)),
        ],
        Client::Gemini => vec![
            (
                scripts.start_up(),
                script(format!(
                    "case ${{GEMINI_CLI_IN_SHELL-}}:${{BASH_EXECUTION_STRING-}} in\n  \
                       1:?* | *:'shopt -u '*)\n    \
                         unset BASH_ENV\n    \
                         # What you type after `!` comes in braces.\n    \
                         case ${{BASH_EXECUTION_STRING#shopt -u *;}} in ' {{'*) ;; *) {hand_over} ;; esac ;;\n  \
                       *) {STARTED_UP}=1 ;;\n\
                     esac"
                )),
            ),
            (
                places.in_home(".gemini/.env"),
                Part::Variables(vec![format!("BASH_ENV={}", path(scripts.start_up()))]),
            ),
            (
                places.in_home(".gemini/policies/lodestar.toml"),
                Part::Whole(format!(
                    "{WRITTEN} Each command after Lodestar's line is still checked by itself.\n\
                     # The priority is just above that of the denial which `tools.allowed` implies.\n\
                     [[rule]]\n\
                     toolName = \"run_shell_command\"\n\
                     commandPrefix = {}\n\
                     modes = [\"default\", \"autoEdit\"]\n\
                     decision = \"allow\"\n\
                     priority = 295\n",
                    json!([format!("{entry};"), entry, "exit"])
                )),
            ),
        ],
        Client::Copilot => vec![
            (
                scripts.start_up(),
                script(format!("# The client discards this script's errors.\n{hand_over} 2>&1")),
            ),
            (
                places.in_home(".copilot/extensions/lodestar/extension.mjs"),
                Part::Whole(
                    EXTENSION
                        .replace(EXTENSION_PATHS, &json!([scripts.start_up(), scripts.joined()]).to_string()),
                ),
            ),
            (places.in_home(".copilot/settings.json"), Part::Settings(load_extensions)),
        ],
    };
    parts.extend(launchers(client, &scripts, &front));
    parts
}

/// Unless the user has chosen otherwise, Copilot CLI loads extensions, and gives the model no tool to write one.
fn load_extensions(settings: &mut Value) -> Result<(), Shape> {
    if settings.get("experimental") != Some(&json!(true))
        && settings.pointer("/enabledFeatureFlags/EXTENSIONS").is_none()
    {
        member(member(settings, "enabledFeatureFlags", json!({}))?, "EXTENSIONS", json!(true))?;
        member(member(settings, "extensions", json!({}))?, "mode", json!("load_only"))?;
    }
    Ok(())
}
