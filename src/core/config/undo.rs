//! The `undo` key.

use schemars::JsonSchema;
use serde::Deserialize;

use super::sandbox::Size;
use crate::core::util::paths::PathSet;

/// The snapshots that `lodestar undo` goes back to.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct UndoConfig {
    /// Take them. Without them nothing can be undone, and discards are held.
    pub snapshots: bool,
    /// Hold a discard, a reset, a clean, a rebase or the deletion of a branch, although a snapshot covers it.
    pub hold_discards: bool,
    /// More build output and dependencies. They are in no snapshot, and a call may destroy them unasked.
    pub leave_out: PathSet,
    /// How long a change can be undone for.
    pub max_age_days: u32,
    /// How much one work tree's snapshots may take.
    pub max_size: Size,
    /// No larger file is kept.
    pub max_file_size: Size,
}

impl Default for UndoConfig {
    fn default() -> Self {
        Self {
            snapshots: true,
            hold_discards: false,
            leave_out: PathSet::default(),
            max_age_days: 14,
            max_size: Size(4 << 30),
            max_file_size: Size(256 << 20),
        }
    }
}
