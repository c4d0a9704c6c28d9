//! Codex asks its hooks about every prompt, without saying that a rule wanted it or that the user is planning.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Question, Stance, last_record};
use crate::core::model::ToolName;
use crate::core::util::files;
use crate::hooks::shells::Scripts;
use crate::hooks::{Client, switches};

pub fn stance(question: &Question) -> Stance {
    let input =
        |key| question.payload.get("tool_input").and_then(|input| input.get_text(key)).unwrap_or_default();
    let is_users = match question.call.tool.as_mcp() {
        Some((server, _)) => asks_about_server(question, server),
        None if question.is_shell() => {
            let first_line = Scripts::of(Client::Codex, &question.setup.home).first_line();
            (question.call.is_confined && !input("command").starts_with(&first_line))
                // Its own proxy asks about a host in the name of the running command.
                || input("description").starts_with("network-access")
                || has_prompt_rule(question)
        }
        None => false,
    };
    if is_users { Stance::Closed } else { of_turn(question).unwrap_or(Stance::Closed) }
}

fn of_turn(question: &Question) -> Option<Stance> {
    let record = last_record(Path::new(&*question.payload.get_text("transcript_path")?), "turn_context")??;
    let turn = record.node().get("payload")?;
    let mode = turn.get("collaboration_mode").and_then(|it| it.get_text("mode"));
    if turn.get_text("turn_id") != question.payload.get_text("turn_id")
        || mode.is_some_and(|it| it != "default")
    {
        return None;
    }
    let asks_user = turn.get_text("approvals_reviewer").is_none_or(|reviewer| reviewer == "user");
    Some(if asks_user { Stance::Open } else { Stance::SignedOnly })
}

fn asks_about_server(Question { setup, .. }: &Question, server: &str) -> bool {
    switches::settings(Client::Codex, &setup.places, &setup.cwd).any(|settings| {
        let mut servers = settings.get("mcp_servers").and_then(Value::as_object).into_iter().flatten();
        let asks = |table: &Value| table.to_string().contains(r#"approval_mode":"prompt""#);
        servers.any(|(name, entry)| ToolName::is_respelling(name, server) && asks(entry))
            || ["apps", "plugins"].iter().filter_map(|key| settings.get(key)).any(asks)
    })
}

fn has_prompt_rule(question: &Question) -> bool {
    let Question { setup, .. } = question;
    let folders = setup.cwd.ancestors().map(|folder| folder.join(".codex/rules"));
    let folders = folders.chain([setup.places.in_home(".codex/rules"), "/etc/codex/rules".into()]);
    let may_ask = |path: PathBuf| {
        let Some(text) = files::ordinary_text(&path) else { return true };
        prompt_patterns(&text)
            .any(|pattern| pattern.is_none_or(|words| words.iter().all(|it| fits(question, it))))
    };
    let is_managed =
        |settings: Value| settings.get("rules").is_some_and(|it| it.to_string().contains("prompt"));
    let files = folders.flat_map(|folder| files::list(&folder).unwrap_or_default());
    files.filter(|path| path.extension() == Some("rules".as_ref())).any(may_ask)
        || switches::settings(Client::Codex, &setup.places, &setup.cwd).any(is_managed)
}

/// A place in a pattern is a word, or a list of words.
fn fits(question: &Question, place: &Value) -> bool {
    match place {
        Value::Array(choices) => choices.iter().any(|choice| fits(question, choice)),
        word => word.as_str().is_none_or(|word| question.has_words(word)),
    }
}

/// The pattern of each rule that may ask. Rules are a program, so `None` is one that is not spelt out.
fn prompt_patterns(rules: &str) -> impl Iterator<Item = Option<Vec<Value>>> {
    let may_ask = |rule: &&str| {
        let bare: String = rule.chars().filter(|c| !c.is_whitespace() && !"\"'".contains(*c)).collect();
        let decisions = bare.split("decision=").skip(1);
        bare.contains("prompt")
            || decisions.into_iter().any(|it| !it.starts_with("allow") && !it.starts_with("forbidden"))
    };
    rules.split("prefix_rule(").skip(1).filter(may_ask).map(|rule| {
        let rest = rule.trim_start();
        let rest = rest.strip_prefix("pattern").map_or(Some(rest), |it| it.trim_start().strip_prefix('='))?;
        serde_json::Deserializer::from_str(rest).into_iter().next()?.ok()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_rules_that_may_ask_count_and_one_that_is_computed_has_no_pattern() {
        let rules = r#"
            prefix_rule(pattern=["ls"], decision="allow")
            prefix_rule(pattern = ["git", ["push", "tag"]], decision = 'prompt', justification = "a)")
            prefix_rule(["rm"], "prompt")
            prefix_rule(pattern=["cat"])
            prefix_rule(pattern=[name], decision=chosen)
            prefix_rule(decision="prompt", match=["a b"], pattern=["a"])
        "#;
        let found: Vec<_> = prompt_patterns(rules).collect();
        assert_eq!(json!(found), json!([["git", ["push", "tag"]], ["rm"], null, null]));
    }
}
