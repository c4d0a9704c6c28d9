//! Claude Code applies its user's ask and deny rules after an `allow` that comes with the verdict. It then
//! still asks about an edit to its own settings, in an event whose answer overrides those rules.

use serde_json::Value;

use super::{Question, Stance, Words};
use crate::hooks::prompts::ground::is_edit;
use crate::hooks::{Client, switches};

pub fn stance(question: &Question, words: &Words) -> Stance {
    let Question { payload, call, .. } = question;
    let is = |key, value| payload.get(key).is_some_and(|own| own.is(value));
    let leaves_its_sandbox = call.arguments.node().get("dangerouslyDisableSandbox");
    if is("hook_event_name", "PermissionRequest") && (!is_edit(call) || may_ask_by_rule(question)) {
        return Stance::Closed;
    }
    // No other tool of its own is known to start its command through the prefix.
    let is_plain = !question.is_shell()
        || (is("tool_name", "Bash") && leaves_its_sandbox.is_none_or(|it| it.as_bool() == Some(false)));
    match payload.get_text("permission_mode").as_deref() {
        _ if words.values("--permission-prompts").first() == Some(&"none") => Stance::Closed,
        Some("default" | "acceptEdits") if is_plain => Stance::Open,
        Some("default" | "acceptEdits" | "auto") => Stance::SignedOnly,
        _ => Stance::Closed,
    }
}

/// It suggests nothing with a prompt that a rule asked for.
fn may_ask_by_rule(Question { payload, setup, .. }: &Question) -> bool {
    let is_on_edits = |rule: &Value| {
        let tool = rule.as_str().and_then(|rule| rule.split('(').next()).unwrap_or_default();
        tool.contains("Edit") || tool.contains("Write") || tool.contains('*')
    };
    let has_rule = |settings: Value| {
        settings
            .pointer("/permissions/ask")
            .and_then(Value::as_array)
            .is_some_and(|it| it.iter().any(is_on_edits))
    };
    payload.get("permission_suggestions").and_then(|all| all.items().next()).is_none()
        || switches::settings(Client::ClaudeCode, &setup.places, &setup.cwd).any(has_rule)
}
