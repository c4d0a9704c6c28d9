//! The variables that a confined command gets. A credential that is exported is kept back, as one in a
//! file is hidden.

use std::path::Path;

use crate::hooks::Client;
use crate::proxy::environment::{Environment, is_credential, matches_any};

/// With only some of git's settings, or without the way to the network, programs stop.
const NEEDED: &[&str] = &["GIT_CONFIG_KEY_*", "*_PROXY"];

/// This process's variables, less the credentials that are neither `client`'s own nor `wanted`.
pub fn variables(client: Option<Client>, wanted: &[String]) -> Environment {
    let (own, mut environment) = (client.map(keys_of).unwrap_or_default(), Environment::default());
    for (name, value) in std::env::vars_os() {
        let (word, text) = (name.to_string_lossy(), value.to_string_lossy());
        let is_allowed =
            || matches_any(NEEDED, &word) || matches_any(own, &word) || matches_any(wanted, &word);
        if is_credential(&word, &text) && !is_setting(&text) && !is_allowed() {
            environment.withheld.push(word.into_owned());
        } else {
            environment.passed.insert(name, value);
        }
    }
    environment.withheld.sort();
    environment
}

/// What an agent signs in to its model with.
fn keys_of(client: Client) -> &'static [&'static str] {
    match client {
        Client::ClaudeCode => &["ANTHROPIC_*", "CLAUDE_*", "AWS_BEARER_TOKEN_BEDROCK"],
        Client::Codex => &["CODEX_*", "OPENAI_*"],
        Client::Gemini => &["GEMINI_*", "GOOGLE_API_KEY"],
        Client::Opencode => &["OPENCODE_*", "ANTHROPIC_*", "OPENAI_*", "OPENROUTER_*", "GEMINI_*"],
        Client::Cursor => &["CURSOR_*"],
    }
}

/// As in `MAX_TOKENS=4096`, `NO_AUTH=true` and `TLS_KEY=/etc/ssl/own.pem`.
fn is_setting(value: &str) -> bool {
    matches!(value, "" | "true" | "false")
        || value.parse::<u16>().is_ok()
        || (value.starts_with('/') && Path::new(value).exists())
}
