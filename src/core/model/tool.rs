//! The name that config, policy and log know a tool by.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ServerName;
use crate::core::util::words;

words!(
    /// What a confined command can do that is judged as it happens.
    EffectTool {
        /// It connects to a host.
        Connect = "effect.connect",
        /// It reads from a service, with the user's credential.
        Read = "effect.read",
        /// It reads what is not the project's, with the user's credential.
        Borrow = "effect.borrow",
        /// It has a commit or a tag signed.
        Sign = "effect.sign",
        /// It updates the refs of a git remote.
        Push = "effect.push",
        /// It writes to a service's API.
        Write = "effect.write",
        /// It publishes a package.
        Publish = "effect.publish",
        /// It leaves something that git, an agent or an editor will obey outside the sandbox.
        Keep = "effect.keep",
    }
);

/// `mcp.<server>.<tool>`, `builtin.<tool>`, `resource.<server>` or `prompt.<server>`; a library
/// caller may use any other name. The tool part is a server's own text: escape it for display.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ToolName(Arc<str>);

impl ToolName {
    /// The shell of any client. Its `command` argument is parsed, and each command in it graded.
    pub(crate) const SHELL: &str = "builtin.shell";
    /// Accepting a task's candidate, which waits for a person.
    pub(crate) const TASK_GATE: &str = "work.accept";
    /// Starting a task's builder, its verification and its reviewer.
    pub(crate) const TASK_STEPS: [&str; 3] = ["work.build", "work.verify", "work.review"];

    pub(crate) fn mcp(server: &ServerName, tool: &str) -> Self {
        Self(format!("mcp.{server}.{tool}").into())
    }

    pub(crate) fn builtin(tool: &str) -> Self {
        Self(format!("builtin.{tool}").into())
    }

    /// Reading one of a server's resources. It has a namespace of its own so that no server can
    /// give a tool this name, and with it this grade.
    pub(crate) fn resource(server: &ServerName) -> Self {
        Self(format!("resource.{server}").into())
    }

    /// Getting one of a server's prompts.
    pub(crate) fn prompt(server: &ServerName) -> Self {
        Self(format!("prompt.{server}").into())
    }

    /// The whole name.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether two names differ only as clients make them differ, by putting `_` for punctuation.
    pub(crate) fn is_respelling(one: &str, other: &str) -> bool {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        one.chars().map(plain).eq(other.chars().map(plain))
    }

    /// The server and its own name for the tool.
    pub(crate) fn as_mcp(&self) -> Option<(&str, &str)> {
        self.0.strip_prefix("mcp.")?.split_once('.')
    }

    /// The server and the method, if this is a request of MCP's.
    pub(crate) fn mcp_request(&self) -> Option<(&str, &'static str)> {
        let read = |prefix, method| Some((self.0.strip_prefix(prefix)?, method));
        let call = self.as_mcp().map(|(server, _)| (server, "tools/call"));
        call.or_else(|| read("resource.", "resources/read")).or_else(|| read("prompt.", "prompts/get"))
    }

    /// Whether this fetches a resource or a prompt rather than calling a tool.
    pub(crate) fn is_content_read(&self) -> bool {
        self.0.starts_with("resource.") || self.0.starts_with("prompt.")
    }

    /// Whether this is something that a command did, rather than a call of the agent's own.
    pub(crate) fn is_effect(&self) -> bool {
        self.0.starts_with("effect.")
    }

    pub(crate) fn is(&self, effect: EffectTool) -> bool {
        self.as_str() == effect.word()
    }

    /// Whether this is an effect that only reaches a host or reads from it, as any build does.
    pub(crate) fn is_access(&self) -> bool {
        self.is(EffectTool::Connect) || self.is(EffectTool::Read)
    }

    pub(crate) fn is_task_gate(&self) -> bool {
        self.as_str() == Self::TASK_GATE
    }

    pub(crate) fn is_task_step(&self) -> bool {
        Self::TASK_STEPS.contains(&self.as_str())
    }

    /// The name without its namespace and server.
    pub fn bare(&self) -> &str {
        self.as_mcp().map(|(_, tool)| tool).or(self.0.strip_prefix("builtin.")).unwrap_or(&self.0)
    }
}

impl From<&str> for ToolName {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl From<EffectTool> for ToolName {
    fn from(tool: EffectTool) -> Self {
        tool.word().into()
    }
}

impl fmt::Display for ToolName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What is pinned. The server's name is the configured one, never what it calls itself.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Pinnable {
    pub server: String,
    /// With none, the server's instructions.
    pub tool: Option<String>,
}

impl fmt::Display for Pinnable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.tool {
            Some(tool) => write!(f, "mcp.{}.{tool}", self.server),
            None => write!(f, "{}:instructions", self.server),
        }
    }
}
