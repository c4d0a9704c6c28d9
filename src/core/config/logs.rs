//! The `logs` key.

use schemars::JsonSchema;
use serde::Deserialize;

use super::sandbox::Size;

/// The bound on one project's logs.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct LogsConfig {
    /// Prune the oldest sessions once the logs pass `max_size`. Without this, only `log prune` removes any.
    pub prune: bool,
    /// How much one project's sessions may take.
    pub max_size: Size,
    /// A session that was used within so many days stays, whatever the size.
    pub keep_days: u32,
}

impl Default for LogsConfig {
    fn default() -> Self {
        Self { prune: true, max_size: Size(1 << 30), keep_days: 180 }
    }
}
