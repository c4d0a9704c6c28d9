//! The door for an agent's built-in tools: the client starts a hook before and after each call.
//! [`adapters`] translate each client's payloads, and [`Hook`] takes them to the session.

mod adapters;
mod confined;
mod door;
pub mod embedded;
mod events;
pub mod files;
pub mod managed;
mod masks;
mod once;
mod origin;
pub mod pass;
mod past;
mod payload;
pub mod prefix;
pub mod prompts;
mod proxied;
mod replies;
pub mod settings;
pub mod shells;
pub mod switches;
mod tools;
pub mod variables;
mod wake;

pub use adapters::GEMINI_MARK;
pub use door::{Answer, Hook, PROBE_SESSION};
pub use origin::CONNECTOR;
pub use wake::WAKE_FLAG;

use crate::sandbox::bridge::Services;

/// What serves a sandbox from outside: this door, and the broker.
pub const SERVICES: Services = Services { hook_server: Hook::serve_confined, broker: crate::broker::prepare };

/// An agent whose built-in tools can be governed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
pub enum Client {
    ClaudeCode,
    Codex,
    Gemini,
    Opencode,
    Cursor,
    Copilot,
    #[value(name = "vscode")]
    VsCode,
}

impl Client {
    /// Whether its own prompts can be answered.
    pub fn takes_answers(self) -> bool {
        !matches!(self, Self::Cursor | Self::VsCode)
    }

    /// As it is typed after `guard hook`.
    pub fn name(self) -> &'static str {
        match self {
            Self::ClaudeCode => "claude-code",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Cursor => "cursor",
            Self::Copilot => "copilot",
            Self::VsCode => "vscode",
        }
    }
}

impl std::fmt::Display for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(self.name())
    }
}
