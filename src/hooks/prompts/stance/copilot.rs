//! In Copilot CLI a hook's answer overrides every rule, an administrator's too, and its plan mode.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde_json::Value;

use super::{Question, Stance, Words, last_record};
use crate::core::model::ToolName;
use crate::core::util::files;
use crate::hooks::prompts::ground::is_edit;
use crate::hooks::{Client, switches};

/// Under these, another program gives it its rules.
const HOSTED: [&str; 6] = ["--acp", "--server", "--ui-server", "--headless", "--stdio", "--ahp-host"];

/// It writes a conversation's first records a moment late, and a quick model's first call comes before them.
const FIRST_RECORDS: Duration = Duration::from_secs(2);

pub fn stance(question: &Question, words: &Words) -> Stance {
    let Question { setup, .. } = question;
    let denies_urls = || {
        let has_some = |settings: Value| settings.pointer("/deniedUrls/0").is_some();
        words.has(&["--deny-url"])
            || switches::settings(Client::Copilot, &setup.places, &setup.cwd).any(has_some)
    };
    let denied = words.values("--deny-tool");
    if words.0.is_empty()
        || words.has(&HOSTED)
        || denied.iter().flat_map(|rules| rules.split(',')).any(|rule| may_deny(question, rule))
        || (may_have_url(question) && denies_urls())
        || is_managed(question)
    {
        return Stance::Closed;
    }
    of_mode(question).unwrap_or(Stance::Closed)
}

fn of_mode(Question { setup, payload, .. }: &Question) -> Option<Stance> {
    let session = payload.get_text("parentAgentId").or_else(|| payload.get_text("sessionId"))?;
    let events = setup.places.in_home(".copilot/session-state").join(&*session).join("events.jsonl");
    let started = Instant::now();
    while !events.exists() && started.elapsed() < FIRST_RECORDS {
        std::thread::sleep(FIRST_RECORDS / 50);
    }
    let Some(change) = last_record(&events, "session.mode_changed")? else { return Some(Stance::Open) };
    match &*change.node().get("data")?.get_text("newMode")? {
        "interactive" => Some(Stance::Open),
        "autopilot" => Some(Stance::SignedOnly),
        _ => None,
    }
}

/// A rule is `kind` or `kind(argument)`.
fn may_deny(question: &Question, rule: &str) -> bool {
    let (kind, argument) = rule.trim().trim_end_matches(')').split_once('(').unwrap_or((rule.trim(), ""));
    let command = question.call.arguments.node().get_text("command").unwrap_or_default();
    match kind.to_lowercase().as_str() {
        "shell" => {
            let stem = argument.trim_end_matches(['*', ':']);
            question.is_shell() && (stem.contains('*') || question.has_words(stem))
        }
        "write" => is_edit(question.call) || (question.is_shell() && command.contains('>')),
        "url" => may_have_url(question),
        "read" | "memory" => !question.is_shell() && !is_edit(question.call),
        server => question.call.tool.as_mcp().is_some_and(|(own, _)| {
            ToolName::is_respelling(&own.to_lowercase(), server) || server.starts_with(own)
        }),
    }
}

fn may_have_url(question: &Question) -> bool {
    let arguments = question.call.arguments.node();
    arguments.get("url").is_some()
        || (question.is_shell()
            && (arguments.raw().contains("://") || ["curl", "wget"].iter().any(|it| question.has_words(it))))
}

/// Whether an administrator has rules, in a file or in what the client has kept of its organisation's.
fn is_managed(Question { setup, .. }: &Question) -> bool {
    let cache = std::env::var_os("COPILOT_CACHE_HOME").map(PathBuf::from);
    let cache = cache.unwrap_or_else(|| setup.places.in_home(".cache/copilot"));
    let mut kept = files::list(&cache).unwrap_or_default();
    kept.retain(|path| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("managed")));
    let within: Vec<_> = kept.iter().flat_map(|folder| files::list(folder).unwrap_or_default()).collect();
    let paths = kept.into_iter().chain(within).chain(["/etc/github-copilot/managed-settings.json".into()]);
    let limits = ["\"deny\"", "\"ask\"", "\"allow\"", "limitTo", "disableBypassPermissionsMode"];
    let mut texts = paths.filter_map(|path| files::ordinary_text(&path));
    texts.any(|text| limits.iter().any(|key| text.replace('\\', "").contains(key)))
}
