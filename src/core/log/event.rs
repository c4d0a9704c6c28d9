//! Every kind of record. A type's name carries its version: a change that an older reader would
//! misread needs a new one, while a new optional field does not.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Content;
pub use super::changed::{Changed, ChangedFile, Changes, Commit, How};
pub use super::memory::{Assertion, Declared, Emitted, Move, Noted, Recalled, Revised};
pub use super::pruning::{Kept, KeptProof, Pruned, Removed};
pub use super::sandbox::{
    Connection, Enforced, Limits, Masked, Occupant, SandboxEntered, SandboxLeft, SandboxRan,
};
use crate::core::approval::signing::{PublicKey, Signed, Statement};
use crate::core::approval::{Approvers, Class, Consent, Likeness, Resolution, Standing, Vouch};
use crate::core::model::calibration::{Calibration, Stated};
use crate::core::model::{
    ActionId, ActorId, Authority, BuiltinRule, DecisionId, Digest, Effect, Finding, Fingerprint, Forecast,
    Grade, Handling, Level, Outlook, OutputTrust, Pinnable, ProjectId, Refusal, RequestId, Scope,
    Sensitivity, ServerName, SessionId, Stage, Status, Time, ToolName, TraceContext,
};
use crate::core::policy::Charge;
use crate::core::scan::{Hint, Scanned};
use crate::core::util::files::Format;
use crate::core::util::lineage::Process;
use crate::core::util::words;

macro_rules! events {
    ($($name:literal => $variant:ident($payload:ty)),+ $(,)?) => {
        /// Serialises as its payload alone.
        #[derive(Clone, Debug, Serialize)]
        #[serde(untagged)]
        pub enum Event { $($variant($payload)),+ }

        impl Event {
            /// The record's `type`.
            pub fn name(&self) -> &'static str {
                match self { $(Self::$variant(_) => $name),+ }
            }

            /// `None` for a type that this build does not know.
            pub(super) fn parse(name: &str, payload: &str) -> Option<serde_json::Result<Self>> {
                match name {
                    $($name => Some(serde_json::from_str(payload).map(Self::$variant)),)+
                    _ => None,
                }
            }
        }
    };
}

events! {
    "session.started@1" => Started(Started),
    "session.ended@1" => Ended(Ended),
    "session.inherited@1" => Inherited(Box<Inherited>),
    "rules.applied@1" => RulesApplied(RulesApplied),
    "rules.kept@1" => RulesKept(RulesKept),
    "action.decided@1" => Decided(Decided),
    // A second door's judgement of an action that a hook has let through.
    "action.joined@1" => Joined(Decided),
    "action.released@1" => Released(Released),
    "action.resumed@1" => Resumed(Resumed),
    "action.refused@1" => Refused(Refusal),
    "action.completed@1" => Completed(Completed),
    "action.unpermitted@1" => Unpermitted(Unpermitted),
    "files.changed@1" => Changed(Box<Changed>),
    "prompt.recorded@1" => Prompt(Prompt),
    "turn.ended@1" => TurnEnded(TurnEnded),
    "approval.requested@1" => Requested(Requested),
    "approval.granted@1" => Granted(Signed<Resolution>),
    "approval.denied@1" => Denied(Signed<Resolution>),
    "approval.rejected@1" => Rejected(Rejected),
    "provenance.vouched@1" => Vouched(Signed<Vouch>),
    "content.observed@1" => Observed(Observed),
    "content.answered@1" => Answered(Answered),
    "belief.noted@1" => Noted(Noted),
    "belief.recalled@1" => Recalled(Recalled),
    "belief.revised@1" => Revised(Box<Revised>),
    "belief.kept@1" => Kept(Box<Kept>),
    "decision.declared@1" => Declared(Declared),
    "calibration.computed@1" => Calibrated(Box<Calibrated>),
    "debug.emitted@1" => Emitted(Emitted),
    "server.noted@1" => Server(ServerNote),
    "tool.noted@1" => Tool(ToolNote),
    "sandbox.entered@1" => SandboxEntered(Box<SandboxEntered>),
    "sandbox.connection@1" => Connection(Box<Connection>),
    "sandbox.ran@1" => SandboxRan(SandboxRan),
    "sandbox.masked@1" => Masked(Masked),
    "sandbox.left@1" => SandboxLeft(SandboxLeft),
    "task.advanced@1" => Task(Box<crate::core::log::task::Step>),
    "log.checkpoint@1" => Checkpoint(Box<Signed<Checkpoint>>),
    "log.recovered@1" => Recovered(Recovered),
    "log.gap@1" => Gap(Gap),
    "log.pruned@1" => Pruned(Box<Pruned>),
}

impl Event {
    /// The arguments or result that the record holds.
    pub fn content(&self) -> Option<&Content> {
        match self {
            Self::Decided(Decided { arguments, .. }) | Self::Requested(Requested { arguments, .. }) => {
                Some(arguments)
            }
            Self::Completed(completed) => completed.output.as_ref(),
            Self::Joined(joined) => Some(&joined.arguments),
            Self::Unpermitted(unpermitted) => Some(&unpermitted.arguments),
            Self::Prompt(prompt) => Some(&prompt.content),
            Self::Observed(observed) => Some(&observed.content),
            Self::Answered(answered) => Some(&answered.content),
            Self::Emitted(emitted) => Some(&emitted.payload),
            Self::Kept(kept) => Some(&kept.content),
            Self::Task(step) => step.content(),
            Self::Recovered(recovered) => Some(&recovered.fragment),
            _ => None,
        }
    }
}

/// The first record of every log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Started {
    pub format: Format<1>,
    pub project: ProjectId,
    pub session: SessionId,
    pub lodestar: String,
    /// Makes this line, whose hash identifies the log, unlike any other.
    pub nonce: String,
    /// The distributed trace that the first door was started in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<Box<TraceContext>>,
    /// Whether the session had a log here before, which is gone and may have held untrusted content.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaces: bool,
}

/// A long-running door closed in good order. Others may still append.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ended {
    pub door: String,
}

/// The agent has in mind what it read in another session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inherited {
    /// None if it is not known which.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<SessionId>,
    /// Whether its log could not be read, so that `untrusted` is assumed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unreadable: bool,
    /// Whether untrusted content was read there.
    pub untrusted: bool,
    /// Of the most sensitive belief that was recalled there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sensitivity: Option<Sensitivity>,
    /// What the sentinels follow there. In each, `calls` is how many calls ago it was set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub marks: Vec<super::Mark>,
}

impl fmt::Display for Inherited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.from {
            Some(session) => write!(f, "what was read in session {session} counts here too")?,
            None => f.write_str("what was read in an earlier session counts here too")?,
        }
        f.write_str(match (self.unreadable, self.untrusted) {
            (true, _) => "; its log could not be read, so that is taken to be untrusted content",
            (false, true) => ", untrusted content included",
            (false, false) => "",
        })
    }
}

/// The rules by which a door judges from here on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RulesApplied {
    pub door: String,
    /// Of the config, the policy and the pinned keys together.
    pub digest: Digest,
    /// The config file, or none for the built-in profile.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<String>,
    pub policy: String,
    /// Each as `name@version`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packs: Vec<String>,
    /// Whether observe mode is on.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub observing: bool,
    pub project_root: String,
    /// Where the door runs.
    #[serde(default)]
    pub cwd: String,
    pub scope: Scope,
    pub sensitivity: Sensitivity,
    pub approvers: Approvers,
    /// Of the secret variables that the door masks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub secrets: Vec<Hint>,
}

/// The rules changed on disk, and the change is not in force.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RulesKept {
    pub reason: String,
}

/// A call was proposed and judged. If it was allowed, this was written before it ran.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decided {
    pub action: ActionId,
    pub tool: ToolName,
    pub arguments: Content,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    /// Left by a hook, so that a later process can tell the call by its arguments.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mark: Option<String>,
    /// Left by a hook too, so that a later one can tell whether this is what ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aim: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cwd: Option<String>,
    /// The declared decision that the call carries out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub decision: Option<DecisionId>,
    pub grade: Grade,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ungraded: bool,
    pub verdict: Effect,
    pub findings: Vec<Finding>,
    /// The limits that it counts against once it runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub charges: Vec<Charge>,
    /// The confidences behind it, if it carries out a declared decision.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stated: Option<Vec<Stated>>,
    /// The distributed trace that the caller made it in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trace: Option<Box<TraceContext>>,
    /// For an effect, the action whose command had it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<ActionId>,
    /// Which of that action's forecasts let it through.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub foretold: Option<usize>,
    /// The effects that its permit serves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forecasts: Vec<Forecast>,
    #[serde(default, skip_serializing_if = "Handling::is_usual")]
    pub handling: Handling,
}

impl Decided {
    /// Whether it is an effect of the kind that any build has, and that nobody need look at.
    pub fn is_routine(&self) -> bool {
        let is_quiet = |finding: &Finding| {
            finding.unwaived_effect() == Effect::Allow || finding.is(BuiltinRule::Telemetry)
        };
        self.tool.is_effect() && self.grade.level < Level::L4 && self.findings.iter().all(is_quiet)
    }

    /// `None` unless a hook judged it.
    pub fn hooked(&self) -> Option<Hooked> {
        let (tool, call_id) = (self.tool.clone(), self.call_id.clone());
        Some(Hooked {
            tool,
            call_id,
            mark: self.mark.clone()?,
            aim: self.aim.clone(),
            trust: self.grade.output,
            changes_files: self.grade.changes_files(),
            handling: self.handling.clone(),
        })
    }
}

/// What a later hook needs in order to pair a result with its call.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hooked {
    pub tool: ToolName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    pub mark: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aim: Option<String>,
    pub trust: OutputTrust,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changes_files: bool,
    #[serde(default, skip_serializing_if = "Handling::is_usual")]
    pub handling: Handling,
}

/// A held call was judged again and let through. This spends the request's grant.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Released {
    pub action: ActionId,
    pub request: RequestId,
    pub approvers: Vec<ActorId>,
    /// Set if standing grants let it through. A call with no request of its own then names the one
    /// that the first grant was made from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub standing: Option<Box<StandingUse>>,
    /// Repeated from a hook's decision, since any number of calls may have come between.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hooked: Option<Box<Hooked>>,
    /// The limits that it counts against once it runs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub charges: Vec<Charge>,
    pub findings: Vec<Finding>,
    /// The effects that its permit serves.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub forecasts: Vec<Forecast>,
}

/// A call, and the standing grants that cover it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StandingUse {
    pub call: Fingerprint,
    pub likeness: Likeness,
    pub grants: Vec<Signed<Standing>>,
}

/// A running call that had stopped to ask something was judged again, and went on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resumed {
    pub action: ActionId,
    pub tool: ToolName,
}

/// A call that was let through ended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Completed {
    pub action: ActionId,
    pub tool: ToolName,
    pub status: Status,
    pub duration_ms: u64,
    pub trust: OutputTrust,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Content>,
    /// What the scanner found, masked or cut.
    #[serde(default, skip_serializing_if = "Scanned::is_clean")]
    pub scan: Scanned,
}

/// A client reported the result of a call that was refused, or never judged. Its `action.completed`
/// record follows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unpermitted {
    /// The refused action, or else a new one.
    pub action: ActionId,
    pub tool: ToolName,
    pub arguments: Content,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub call_id: Option<String>,
    pub grade: Grade,
}

impl Unpermitted {
    /// What stands in for the decision on a call that had none.
    pub fn as_denied(&self) -> Decided {
        Decided {
            stated: None,
            trace: None,
            cause: None,
            foretold: None,
            handling: Handling::default(),
            forecasts: Vec::new(),
            decision: None,
            action: self.action.clone(),
            tool: self.tool.clone(),
            arguments: self.arguments.clone(),
            call_id: self.call_id.clone(),
            mark: None,
            aim: None,
            cwd: None,
            grade: self.grade.clone(),
            ungraded: false,
            verdict: Effect::Deny,
            findings: vec![Finding::named(
                Stage::Error,
                Effect::Deny,
                "unjudged",
                "no hook saw it before it ran",
            )],
            charges: Vec::new(),
        }
    }
}

/// A client reported a prompt.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Prompt {
    /// A JSON string.
    pub content: Content,
    /// Whether it counts as the user's own words.
    pub vouches: bool,
    /// Why it does not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sender: Option<Process>,
    /// Whether the sender is taken to be the session's client.
    pub sent_by_client: bool,
}

/// The agent handed back to the user while calls were still open.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TurnEnded {
    pub unreported: Vec<ActionId>,
}

/// A person is asked to decide a call. Identical retries share the request.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Requested {
    pub request: RequestId,
    pub action: ActionId,
    /// For an effect, the action whose command had it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<ActionId>,
    pub call: Fingerprint,
    pub arguments: Content,
    /// Whether secrets in `arguments` are masked. The fingerprint covers the real ones.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub masked: bool,
    pub grade: Grade,
    /// The findings that hold it.
    pub holds: Vec<Finding>,
    /// What a standing grant for it would cover, if there can be one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub likeness: Option<Box<Likeness>>,
    #[serde(default, skip_serializing_if = "Outlook::is_empty")]
    pub outlook: Box<Outlook>,
    /// Where its pushes go, and their commits. A grant serves no retry that would push anything else.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pushes: Vec<String>,
    /// The keys that the door's config pins. If there are none, the user's own count.
    pub approvers: Approvers,
    /// The key of a door that asks on its own terminal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terminal_key: Option<PublicKey>,
    /// Where the call's relative paths start.
    pub folder: String,
    /// When the caller stops waiting. A later grant serves its retry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deadline: Option<Time>,
    /// When the request lapses.
    pub expires: Time,
    /// The last throw of the kill switch before it. Another ends it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_stop: Option<Time>,
}

impl Requested {
    pub fn bars(&self) -> Vec<Authority> {
        Finding::bars(&self.holds)
    }

    /// What `--always` would sign.
    pub fn classes(&self) -> &[Class] {
        self.likeness.as_ref().map_or(&[], |likeness| &likeness.classes)
    }

    /// How not to be asked again.
    pub fn remedy(&self) -> String {
        self.outlook.remedy(&self.request, self.likeness.as_deref())
    }
}

/// Something was left in the mailbox that does not count.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rejected {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<RequestId>,
    /// Who it claimed to be from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approver: Option<ActorId>,
    pub reason: String,
    /// The answer, if all that is wrong with it is that no call came for it in time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub late: Option<Box<Signed<Resolution>>>,
}

/// What a model or a person answered a server that asked.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answered {
    pub recipient: ToolName,
    pub channel: String,
    pub content: Content,
    /// What the scanner found or masked.
    #[serde(default, skip_serializing_if = "Scanned::is_clean")]
    pub scan: Scanned,
}

/// Content that reached the agent without a call having asked for it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Observed {
    pub source: ToolName,
    pub channel: String,
    pub content: Content,
    /// What the scanner found, masked or cut.
    #[serde(default, skip_serializing_if = "Scanned::is_clean")]
    pub scan: Scanned,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ServerNote {
    pub server: ServerName,
    pub event: ServerEvent,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub detail: String,
    /// The revision of MCP that it has started with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protocol: Option<String>,
}

words!(ServerEvent { Started = "started", Failed = "failed", Exited = "exited", Misbehaved = "misbehaved" });

/// Something about a tool's definition, or a server's instructions, that a person should know.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ToolNote {
    #[serde(flatten)]
    pub subject: Pinnable,
    pub event: ToolEvent,
    /// The signs of injection in it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signs: Vec<String>,
    /// Another server's tool, whose name it could be taken for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resembles: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub consent: Option<Box<Signed<Consent>>>,
}

words!(ToolEvent { Flagged = "flagged", Changed = "changed", Accepted = "accepted" });

impl fmt::Display for ToolNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.event {
            ToolEvent::Flagged => "is suspicious",
            ToolEvent::Changed => {
                "is not as it was pinned, and is withheld until `lodestar policy pins` accepts it"
            }
            ToolEvent::Accepted => "changed, and that was accepted",
        };
        write!(f, "{} {what}", self.subject)?;
        if let Some(consent) = &self.consent {
            write!(f, " by {}", consent.signature.signer_id)?;
        }
        if !self.signs.is_empty() {
            write!(f, "; it shows signs of injection ({})", self.signs.join(", "))?;
        }
        self.resembles.iter().try_for_each(|other| write!(f, "; its name looks like that of {other}"))
    }
}

/// Confidence was set against outcomes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Calibrated {
    pub windows: Vec<Window>,
    pub calibration: Calibration,
}

/// The first so many records of a session.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Window {
    pub session: SessionId,
    pub records: u64,
}

/// Vouches for every line before it, through the hash of the last.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    pub records: u64,
    pub head: Digest,
    pub key: PublicKey,
}

impl Statement for Checkpoint {
    const KIND: &'static str = "log.checkpoint@1";
}

/// A writer died part-way through a line. The fragment, on which nothing can have acted, moved here.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recovered {
    pub fragment: Content,
}

/// A writer found that the log no longer reached its last seal. It stays in the chain for good.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gap {
    pub sealed_records: u64,
    pub sealed_head: Digest,
}
