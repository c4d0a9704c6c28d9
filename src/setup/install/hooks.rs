//! Lodestar's hooks as each client's settings spell them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::{InstallError, Plan, Wiring, codex, member, set};
use crate::core::home::Home;
use crate::core::util::document::Document;
use crate::core::util::json::quote;
use crate::core::util::paths::Places;
use crate::hooks::files::{OWN_WORDS, PLUGIN_COMMAND, has_flag, plugin_command, user_file};
use crate::hooks::prompts::{Answers, WAITING};
use crate::hooks::settings::{SettingsFile, read_text};
use crate::hooks::{Client, WAKE_FLAG, managed};

/// The longest of the clients' default timeouts for a hook. It leaves room to lengthen holds later.
const USUAL_TIMEOUT: Duration = Duration::from_secs(600);

pub const HOME_FLAG: &str = "--home";
pub const SYSTEM_FLAG: &str = "--system";
const CONFINED_FLAG: &str = "--confined";
const ANSWER_FLAG: &str = "--answer";

/// The longest that Codex lets a hook take as a conversation ends.
const CODEX_ENDING: u64 = 3;

/// For as long as a request can be answered.
const WAKE_SECONDS: u64 = 24 * 60 * 60;

const END: &str = "SessionEnd";

const PLUGIN: &str = include_str!("plugin.js");

/// What an event is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It precedes a call, which a failure must stop.
    Gate,
    /// It brings a prompt, a result, or what a conversation starts from.
    Record,
    /// A turn or a conversation ends, settings change, or a prompt is due. No record is lost if it fails.
    Mark,
}

/// The events to hook. The first precedes a call to a built-in tool.
pub fn events(client: Client) -> &'static [(&'static str, Role)] {
    use Role::{Gate, Mark, Record};
    const CLAUDE_CODE: [(&str, Role); 9] = [
        ("PreToolUse", Gate),
        ("PostToolUse", Record),
        ("UserPromptSubmit", Record),
        ("SessionStart", Record),
        ("Stop", Mark),
        (END, Mark),
        ("PermissionRequest", Mark),
        ("PostToolUseFailure", Record),
        ("ConfigChange", Mark),
    ];
    match client {
        Client::ClaudeCode => &CLAUDE_CODE,
        Client::Codex => CLAUDE_CODE.split_at(7).0,
        Client::VsCode => CLAUDE_CODE.split_at(5).0,
        Client::Gemini => &[
            ("BeforeTool", Gate),
            ("AfterTool", Record),
            ("BeforeAgent", Record),
            ("SessionStart", Record),
            ("AfterAgent", Mark),
            (END, Mark),
        ],
        Client::Cursor => &[
            ("preToolUse", Gate),
            ("beforeMCPExecution", Gate),
            ("beforeReadFile", Gate),
            ("postToolUse", Record),
            ("postToolUseFailure", Record),
            ("afterMCPExecution", Record),
            ("beforeSubmitPrompt", Record),
            ("stop", Mark),
        ],
        Client::Copilot => &[
            ("preToolUse", Gate),
            ("postToolUse", Record),
            ("postToolUseFailure", Record),
            ("userPromptSubmitted", Record),
            ("sessionStart", Record),
            ("agentStop", Mark),
            ("sessionEnd", Mark),
            ("permissionRequest", Mark),
        ],
        Client::Opencode => &[],
    }
}

/// An extension's manifest and hooks. In a folder that it does not trust, Gemini CLI runs the hooks of
/// extensions alone. Elsewhere it runs a command once, however many files name it.
pub fn gemini_extension(places: &Places) -> (PathBuf, PathBuf) {
    let folder = places.in_home(".gemini/extensions/lodestar");
    (folder.join("gemini-extension.json"), folder.join("hooks/hooks.json"))
}

/// What comes before and after the program's own words in a hook's command. Clients let a call run after
/// any exit code but 2, and Cursor, once told to fail closed, takes silence for a failure. Cursor, which
/// runs Claude Code's hooks too, may append the payload as a here-document: braces give it to the whole.
pub fn frame(client: Client, role: Role) -> (&'static str, &'static str) {
    match (client, role) {
        (Client::Cursor, Role::Gate) => ("{ ", r#" && echo '{"permission":"allow"}' || exit 2; }"#),
        (Client::ClaudeCode, Role::Gate) => ("{ ", " || exit 2; }"),
        (_, Role::Gate) => ("", " || exit 2"),
        (_, Role::Record | Role::Mark) => ("", ""),
    }
}

/// Comments can be kept in any settings file, but two clients then run none of the hooks in it.
pub fn check_readable(client: Client, file: &Document) -> Result<(), InstallError> {
    let is_toml = file.path.extension() == Some("toml".as_ref());
    if !matches!(client, Client::ClaudeCode | Client::Codex) || is_toml || file.text.trim().is_empty() {
        return Ok(());
    }
    SettingsFile::parse(file.clone())?;
    file.parse_json::<IgnoredAny>().map(drop).map_err(InstallError::Ignored)
}

fn is_ours(handler: &Value) -> bool {
    let command = handler.get("command").and_then(Value::as_str).unwrap_or_default();
    command.contains(OWN_WORDS)
}

/// Each handler of an event that is Lodestar's, with the group that it is in. Some clients have no groups.
pub fn installed<'a>(settings: &'a Value, event: &str) -> impl Iterator<Item = Installed<'a>> + use<'a> {
    let groups = settings.get("hooks").and_then(|hooks| hooks.get(event)?.as_array()).into_iter().flatten();
    let all = groups.enumerate().flat_map(|(at, group)| {
        let handlers =
            group.get("hooks").and_then(Value::as_array).map_or(std::slice::from_ref(group), Vec::as_slice);
        handlers.iter().enumerate().map(move |(index, handler)| Installed {
            group,
            handler,
            place: (at, index),
        })
    });
    all.filter(|installed| is_ours(installed.handler))
}

pub struct Installed<'a> {
    pub group: &'a Value,
    pub handler: &'a Value,
    /// Of the group among the event's, and of the handler in the group.
    pub place: (usize, usize),
}

impl Installed<'_> {
    /// Whether it only tells of a late grant, and so stands in for no other hook.
    pub fn is_waker(&self) -> bool {
        self.handler
            .get("command")
            .and_then(Value::as_str)
            .is_some_and(|command| command.ends_with(WAKE_FLAG))
    }
}

pub fn plugin(command: &[String]) -> String {
    let words: Vec<_> = command.iter().map(|word| quote(word)).collect();
    let line = format!("{PLUGIN_COMMAND}[{}]", words.join(", "));
    PLUGIN.lines().flat_map(|own| [if own.starts_with(PLUGIN_COMMAND) { &line } else { own }, "\n"]).collect()
}

/// The file with the hooks that prevail.
fn in_force(client: Client, places: &Places) -> PathBuf {
    managed::installed(client).unwrap_or_else(|| user_file(client, places))
}

/// Whether the hooks say that the client's commands are confined.
pub fn is_confined(client: Client, places: &Places) -> bool {
    has_flag(&in_force(client, places), CONFINED_FLAG)
}

/// Which of its prompts the hooks answer.
pub fn answers(client: Client, places: &Places) -> Option<Answers> {
    let files = [in_force(client, places), user_file(client, places)];
    let text = read_text(&files[0]).ok()?.text;
    let has_way = match client {
        Client::Gemini => super::prompts::gemini_rules(places).is_file(),
        _ => events(client).iter().all(|(event, _)| text.contains(event)),
    };
    let is_set =
        |it: &Answers| files.iter().any(|file| has_flag(file, &format!("{ANSWER_FLAG} {}", it.name())));
    [Answers::Signed, Answers::Safe].into_iter().find(|it| has_way && is_set(it))
}

/// What follows a hook's own words. `home` says where Lodestar's folder is, since a project's settings can
/// give a hook any environment.
pub(super) fn flags(client: Client, home: &[&str], confines: bool, answers: Answers) -> Vec<String> {
    let answering = [ANSWER_FLAG, answers.name()].into_iter().filter(|_| client.takes_answers());
    home.iter()
        .copied()
        .chain(answering)
        .chain(confines.then_some(CONFINED_FLAG))
        .map(str::to_owned)
        .collect()
}

pub(super) fn install(
    wiring: &Wiring,
    client: Client,
    confines: bool,
    answers: Answers,
    plan: &mut Plan,
) -> Result<(), InstallError> {
    let home = Home::from_env().ok();
    let root = home.as_ref().map(|home| home.root().to_string_lossy());
    let pinned: Vec<_> = root.iter().flat_map(|root| [HOME_FLAG, root]).collect();
    let flags = flags(client, &pinned, confines, answers);
    if client == Client::Gemini {
        let (manifest, hooks) = gemini_extension(wiring.places);
        plan.edit(&manifest, |manifest| {
            *manifest = json!({"name": "lodestar", "version": "1.0.0"});
            Ok(())
        })?;
        install_in(wiring, client, &hooks, &flags, plan)?;
        home.iter().try_for_each(|home| super::prompts::install_gemini(home, plan))?;
    }
    install_in(wiring, client, &user_file(client, wiring.places), &flags, plan)?;
    match home {
        Some(home) if client == Client::ClaudeCode => super::prefix::install(wiring, &home, confines, plan),
        Some(home) if confines => super::shells::install(client, wiring.program, &home, plan),
        _ => Ok(()),
    }
}

pub(super) fn install_in(
    wiring: &Wiring,
    client: Client,
    path: &Path,
    flags: &[String],
    plan: &mut Plan,
) -> Result<(), InstallError> {
    let timeout = wiring.longest_call().max(USUAL_TIMEOUT).as_secs();
    let words = [wiring.program, "guard", "hook", client.name(), "--client-timeout", &timeout.to_string()]
        .map(str::to_owned);
    let words = [&words, flags].concat();
    if client == Client::Opencode {
        let text = plan.text(path)?;
        if !text.is_empty() && plugin_command(&text).is_none() {
            return Err(InstallError::Taken(path.to_owned()));
        }
        return plan.put(path, Some(plugin(&words).into_bytes()));
    }
    check_readable(client, &Document { path: path.to_owned(), text: plan.text(path)? })?;
    let line = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
    plan.edit(path, |settings| {
        if matches!(client, Client::Cursor | Client::Copilot | Client::VsCode) {
            member(settings, "version", json!(1))?;
        }
        for (event, role) in events(client) {
            let groups = member(member(settings, "hooks", json!({}))?, event, json!([]))?;
            if let Some(groups) = groups.as_array_mut() {
                let seconds = if (client, *event) == (Client::Codex, END) { CODEX_ENDING } else { timeout };
                let mut group = group(client, *role, &line, seconds);
                let handlers = group.get_mut("hooks").and_then(Value::as_array_mut);
                if let Some(handlers) = handlers.filter(|_| (client, *event) == (Client::ClaudeCode, "Stop"))
                {
                    handlers.push(waker(&line));
                }
                put(groups, group);
            }
        }
        Ok(())
    })?;
    if client != Client::Codex {
        return Ok(());
    }
    // Codex skips a file that has a byte order mark.
    let text = plan.text(path)?;
    plan.put(path, Some(text.into_bytes()))?;
    if codex::needs_trust(path) { codex::trust(path, plan) } else { Ok(()) }
}

fn group(client: Client, role: Role, line: &str, seconds: u64) -> Value {
    let (opening, ending) = frame(client, role);
    let mut handler = json!({"command": format!("{opening}{line}{ending}"), "timeout": seconds});
    match (client, role) {
        (Client::ClaudeCode | Client::Codex, Role::Gate) => set(&mut handler, "onFailure", "block"),
        (Client::Cursor, Role::Gate) => set(&mut handler, "failClosed", true),
        (Client::Gemini, _) => set(&mut handler, "timeout", seconds.saturating_mul(1000)),
        _ => {}
    }
    match (client, role) {
        (Client::ClaudeCode | Client::Codex, Role::Gate) => set(&mut handler, "statusMessage", WAITING),
        (Client::Gemini, Role::Gate) => set(&mut handler, "name", WAITING),
        _ => {}
    }
    if client == Client::Cursor {
        return handler;
    }
    set(&mut handler, "type", "command");
    if matches!(client, Client::Copilot | Client::VsCode) { handler } else { json!({"hooks": [handler]}) }
}

/// With `async` too, a version that cannot be woken does not wait for it.
fn waker(line: &str) -> Value {
    let command = format!("{line} {WAKE_FLAG}");
    json!({"type": "command", "command": command, "timeout": WAKE_SECONDS, "async": true, "asyncRewake": true})
}

/// Leaves `group` as an event's only hook of Lodestar's. It takes the place of an earlier one, since
/// Codex knows the other hooks by their positions.
fn put(groups: &mut Vec<Value>, group: Value) {
    let place = groups.iter().position(is_wholly_ours);
    remove_ours(groups);
    groups.insert(place.unwrap_or(groups.len()), group);
}

fn is_wholly_ours(group: &Value) -> bool {
    match group.get("hooks").and_then(Value::as_array) {
        Some(handlers) => !handlers.is_empty() && handlers.iter().all(is_ours),
        None => is_ours(group),
    }
}

pub(super) fn remove_ours(groups: &mut Vec<Value>) {
    groups.retain(|group| !is_wholly_ours(group));
    for handlers in groups.iter_mut().filter_map(|group| group.get_mut("hooks")?.as_array_mut()) {
        handlers.retain(|handler| !is_ours(handler));
    }
}
