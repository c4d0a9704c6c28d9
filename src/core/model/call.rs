//! A call that an agent wants to make, and the ways in which it can end.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::belief::Grounds;
use super::{ActionId, Digest, Finding, RequestId, Stage, ToolName, TraceContext};
use crate::core::util::json::Json;
use crate::core::util::{paths, words};

/// Arguments of a shell call that a model words afresh on every retry, and that run nothing.
const COSMETIC_SHELL_ARGUMENTS: [&str; 2] = ["description", "timeout"];

#[derive(Clone, Debug)]
pub struct Call {
    pub tool: ToolName,
    pub arguments: Json,
    /// The client's own id for the call, by which two doors can tell that they saw the same one.
    pub call_id: Option<String>,
    /// Where relative paths start, if not at the project's root.
    pub cwd: Option<PathBuf>,
    /// How `cwd` is recorded, if its name has a secret in it.
    pub masked_cwd: Option<String>,
    /// The decision that the call was declared to carry out, and how its beliefs stand now.
    pub grounds: Option<Box<Grounds>>,
    /// The distributed trace that the caller made it in.
    pub trace: Option<Box<TraceContext>>,
    /// For an effect, the action whose command had it.
    pub cause: Option<ActionId>,
    /// Whether it is a command that runs in its conversation's sandbox, unless it is signed to run outside.
    pub is_confined: bool,
    /// Whether its door masks the result, should it succeed, before the model sees any of it.
    pub is_masked: bool,
    /// Whether its door can put a token in place of its mask, unseen by the model.
    pub unmasks: bool,
}

impl Call {
    pub fn new(tool: ToolName, arguments: Json) -> Self {
        Self {
            tool,
            arguments,
            call_id: None,
            cwd: None,
            masked_cwd: None,
            grounds: None,
            trace: None,
            cause: None,
            is_confined: false,
            is_masked: false,
            unmasks: false,
        }
    }

    /// For a door that itself hands the tool its arguments, and the agent the result.
    #[must_use]
    pub fn relayed(self) -> Self {
        Self { is_masked: true, unmasks: true, ..self }
    }

    /// A short digest of the arguments. It pairs reports of one call, and never stands in for a
    /// [`Fingerprint`].
    pub fn mark(&self) -> String {
        self.arguments.node().digest().short()
    }

    /// A short digest of what the call acts on: its command, files or address. A client may fill in other
    /// arguments between judging a call and reporting it.
    pub fn aim(&self) -> Option<String> {
        let (arguments, cwd) = (self.arguments.node(), self.cwd.as_deref().unwrap_or("".as_ref()));
        let aim = match (arguments.get_text("command"), arguments.get_text("path")) {
            (Some(command), _) => Digest::of(command.trim()),
            (None, Some(path)) => Digest::of(paths::normal(&cwd.join(&*path)).as_os_str().as_encoded_bytes()),
            (None, None) => arguments.get("path").or_else(|| arguments.get("url"))?.digest(),
        };
        Some(aim.short())
    }

    /// Different folders get different masks, so this still tells them apart.
    pub fn shown_cwd(&self) -> Option<String> {
        self.masked_cwd.clone().or_else(|| Some(self.cwd.as_ref()?.to_string_lossy().into_owned()))
    }

    pub fn fingerprint(&self) -> Fingerprint {
        let cosmetic: &[&str] =
            if self.tool.as_str() == ToolName::SHELL { &COSMETIC_SHELL_ARGUMENTS } else { &[] };
        Fingerprint {
            tool: self.tool.clone(),
            arguments_digest: self.arguments.node().digest_without(cosmetic),
            cwd: self.shown_cwd(),
            outside: false,
        }
    }
}

/// What the gate relied on being done about a call's secrets. Whichever process sees its output must do it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Handling {
    /// It shows a `.env` file, whose values are to be masked.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub masks_settings: bool,
    /// A digest of the one service that it talks to, if that may issue tokens.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issuer: Option<String>,
    /// Its masks are of that service's tokens, which are to be put back.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unmasks: bool,
}

impl Handling {
    pub fn is_usual(&self) -> bool {
        *self == Self::default()
    }
}

/// An effect that a command says it will have. The command's permit serves one whose arguments fit these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    pub tool: ToolName,
    pub arguments: serde_json::Map<String, serde_json::Value>,
}

/// A hold in plain words. They may quote the call: escape them for display.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outlook {
    /// One sentence on what would happen.
    pub summary: String,
    /// How not to be asked again, other than by a grant of its classes.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub advice: String,
}

impl Outlook {
    pub(crate) fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// What makes two calls the same call. An approval covers exactly one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fingerprint {
    pub tool: ToolName,
    pub arguments_digest: Digest,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// Whether it is to run outside the sandbox. That is for the gate to say.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outside: bool,
}

words!(
    /// How a call that was let through ended.
    Status {
        Success = "success",
        Failure = "failure",
        /// A command ran to its end, and its client does not pass on the exit status.
        Ended = "ended",
        /// It was sent, and no answer came: it may or may not have had its effect.
        Unknown = "unknown",
    }
);

words!(
/// What stopped a call.
RefusalKind {
    /// A rule or another stage of the gate denies it.
    PolicyDenied = "policy_denied",
    /// A person has stopped every call.
    KillSwitch = "kill_switch",
    /// It is held, and a grant will serve one retry.
    ApprovalRequired = "approval_required",
    /// A person said no.
    ApprovalDenied = "approval_denied",
    /// It was held, and nobody answered in time.
    ApprovalTimeout = "approval_timeout",
    /// Its caller withdrew it.
    Cancelled = "cancelled",
    /// The message was malformed, ambiguous or past a limit, so it could not be judged.
    InvalidRequest = "invalid_request",
    /// There is no such tool.
    ToolNotAdvertised = "tool_not_advertised",
    /// Something that the call requires is not so, or stopped being so while it was held.
    PreconditionFailed = "precondition_failed",
    /// It was let through, and could not be carried out.
    ExecutionFailed = "execution_failed",
    /// The call ran, and its result was kept from the agent.
    ResultBlocked = "result_blocked",
    /// Lodestar could not judge or record the call.
    GuardError = "guard_error",
});

impl RefusalKind {
    /// Whether a held call's caller has only gone for now, so that a late grant serves its retry.
    pub(crate) fn leaves_request_open(self) -> bool {
        matches!(self, Self::ApprovalRequired | Self::ApprovalTimeout)
    }

    /// For a call that these findings deny.
    pub(crate) fn of_denial(findings: &[Finding]) -> Self {
        let is_stopped = findings.iter().any(|finding| finding.stage == Stage::KillSwitch);
        if is_stopped { Self::KillSwitch } else { Self::PolicyDenied }
    }
}

/// Why the agent does not get what it asked for. Its `Display` is the text for the agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Refusal {
    /// What stopped it.
    pub kind: RefusalKind,
    /// Why, in words.
    pub reason: String,
    /// The tool, if the message was a call to one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<ToolName>,
    /// For `lodestar why`, if the call was judged.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<ActionId>,
    /// For `lodestar approve`, if the call was held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<RequestId>,
    /// What a person can do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next_step: Option<String>,
}

impl Refusal {
    /// This failure, as the reason for keeping a call's result from the agent.
    #[must_use]
    pub(crate) fn unrecorded(self) -> Self {
        Self {
            reason: format!("the call ran, but its result could not be recorded: {}", self.reason),
            ..self
        }
    }

    pub(crate) fn new(kind: RefusalKind, reason: impl Into<String>) -> Self {
        Self { kind, reason: reason.into(), tool: None, action: None, request: None, next_step: None }
    }

    /// The same refusal, naming the action that it ends.
    pub(crate) fn of(self, tool: &ToolName, action: &ActionId) -> Self {
        Self { tool: Some(tool.clone()), action: Some(action.clone()), ..self }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use crate::core::util::text::{lines, one_line};
        let subject = self.tool.as_ref().map_or("this message".into(), |tool| one_line(tool.as_str()));
        write!(f, "Lodestar stopped {subject} ({}): {}", self.kind, lines(&self.reason))?;
        if let Some(next_step) = &self.next_step {
            write!(f, "\n{next_step}")?;
        }
        match (&self.request, &self.action) {
            (Some(request), Some(action)) => write!(f, "\n[request {request}, action {action}]"),
            (_, Some(action)) => write!(f, "\n[action {action}]"),
            (_, None) => Ok(()),
        }
    }
}
