//! The variables that a confined command gets. A credential that is exported is kept back, as one in a
//! file is hidden.

use std::ffi::OsString;

use crate::hooks::Client;
use crate::proxy::environment::{Environment, matches_any};
use crate::sandbox::variables::{harmless_part, is_withheld};

/// With only some of git's settings, or without the way to the network, programs stop.
const NEEDED: &[&str] = &["GIT_CONFIG_KEY_*", "*_PROXY"];

/// This process's variables, less the credentials that are neither `client`'s own nor `wanted`.
pub fn variables(client: Option<Client>, wanted: &[String]) -> Environment {
    variables_among(std::env::vars_os(), client, wanted)
}

/// As [`variables`], for another process's.
pub fn variables_among(
    all: impl Iterator<Item = (OsString, OsString)>,
    client: Option<Client>,
    wanted: &[String],
) -> Environment {
    let (own, mut environment) = (client.map(keys_of).unwrap_or_default(), Environment::default());
    for (name, value) in all {
        let (word, text) = (name.to_string_lossy(), value.to_string_lossy());
        let is_allowed =
            || matches_any(NEEDED, &word) || matches_any(own, &word) || matches_any(wanted, &word);
        if is_withheld(&word, &text) && !is_allowed() {
            environment.passed.extend(harmless_part(&word, &text).map(|part| (name.clone(), part.into())));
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
        Client::ClaudeCode
            if std::env::var_os("CLAUDE_CODE_USE_BEDROCK").is_some_and(|on| on != "0" && !on.is_empty()) =>
        {
            &["ANTHROPIC_*", "CLAUDE_*", "AWS_*"]
        }
        Client::ClaudeCode => &["ANTHROPIC_*", "CLAUDE_*", "AWS_BEARER_TOKEN_BEDROCK"],
        Client::Codex => &["CODEX_*", "OPENAI_*"],
        Client::Gemini => &["GEMINI_*", "GOOGLE_API_KEY"],
        Client::Opencode => &[
            "OPENCODE_*",
            "ANTHROPIC_*",
            "OPENAI_*",
            "OPENROUTER_*",
            "GEMINI_*",
            "GOOGLE_GENERATIVE_AI_API_KEY",
            "GROQ_API_KEY",
            "DEEPSEEK_API_KEY",
            "MISTRAL_API_KEY",
            "XAI_API_KEY",
            "CEREBRAS_API_KEY",
            "TOGETHER_API_KEY",
            "FIREWORKS_API_KEY",
            "MOONSHOT_API_KEY",
            "AZURE_API_KEY",
            "AWS_BEARER_TOKEN_BEDROCK",
        ],
        Client::Cursor => &["CURSOR_*"],
        Client::Copilot => &["COPILOT_*"],
        Client::VsCode => &[],
    }
}
