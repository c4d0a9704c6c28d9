//! Claude Code's calls where a program embeds it, and hears of them without a hook's process.

use std::path::Path;

use super::Client;
use super::adapters::claude::CONFIRMED_ONLY;
pub use super::adapters::claude::is_machines;
use super::adapters::{Tool, Use};
use crate::core::model::Call;
use crate::core::util::json::Json;

/// The call as config, policy and log know it. The program can mask its result, and cannot change its input.
pub fn call(name: &str, input: Json, cwd: &Path) -> Result<Call, String> {
    let used = Use { tool: Tool::common(name.into(), None), input, id: None };
    let call = used.call(Client::ClaudeCode, cwd).map_err(|error| error.to_string())?;
    Ok(Call { is_masked: true, ..call })
}

/// Whether the model is shown what a tool's successful call reports.
pub fn shows_result(name: &str) -> bool {
    !CONFIRMED_ONLY.contains(&name)
}
