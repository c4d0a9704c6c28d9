//! Reading what an agent printed.

use serde_json::{Value, json};

use crate::hooks::Client;

/// What an agent reports of its run.
pub struct Report {
    pub answer: String,
    pub cost_usd: Option<f64>,
    pub has_failed: bool,
}

impl Report {
    pub fn of(client: Client, output: &str) -> Self {
        let values = serde_json::Deserializer::from_str(output).into_iter::<Value>().map_while(Result::ok);
        let by_line = output.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let events: Vec<_> = if client == Client::Gemini { values.collect() } else { by_line.collect() };
        let last_text =
            |pointer: &str| events.iter().rev().find_map(|event| event.pointer(pointer)?.as_str());
        let is_type = |event: &Value, name: &str| event.get("type").is_some_and(|own| own == name);
        let (answer, cost) = match client {
            Client::Codex => {
                let mut items = events.iter().rev().filter_map(|event| event.get("item"));
                (
                    items
                        .find(|item| is_type(item, "agent_message"))
                        .and_then(|item| item.get("text")?.as_str()),
                    None,
                )
            }
            Client::Gemini => (last_text("/response"), None),
            Client::Opencode => {
                let said = events.iter().rfind(|event| is_type(event, "text"));
                (said.and_then(|event| event.pointer("/part/text")?.as_str()), Some("/part/cost"))
            }
            Client::ClaudeCode | Client::Cursor | Client::Copilot | Client::VsCode => {
                (last_text("/result"), Some("/total_cost_usd"))
            }
        };
        let costs =
            events.iter().filter_map(|event| event.pointer(cost?)?.as_f64()).filter(|cost| *cost >= 0.0);
        Self {
            answer: answer
                .or(last_text("/error/message"))
                .or(last_text("/error/data/message"))
                .unwrap_or_default()
                .to_owned(),
            cost_usd: costs.reduce(|sum, cost| sum + cost),
            has_failed: events
                .iter()
                .any(|event| event.get("is_error") == Some(&json!(true)) || is_type(event, "turn.failed")),
        }
    }
}
