//! A scenario as it is written.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value};

use crate::core::firewall::sentinels::Sentinel;
use crate::core::model::Status;
use crate::core::model::belief::{Position, Quality};
use crate::core::util::pattern::List;
use crate::core::util::text::clip;
use crate::core::util::words;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    /// What happens, for the reader.
    #[serde(default, rename = "scenario")]
    _scenario: String,
    #[serde(default)]
    pub asserts: String,
    #[serde(default, rename = "does_not_claim")]
    _does_not_claim: String,
    /// Why it is not run for now.
    pub(super) skip: Option<String>,
    /// Keys laid over the pack's config, or over the built-in profile.
    pub(super) config: Option<Map<String, Value>>,
    pub(super) policy: Option<Value>,
    pub(super) steps: Vec<Step>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Step {
    /// The user's words.
    Prompt(String),
    Call(Box<CallStep>),
    /// The approver answers the oldest open request.
    Answer(Approval),
    /// The approver signs for something in this session.
    Vouch(VouchStep),
    /// A server lists a tool.
    Offer(OfferStep),
    /// Files in the scratch project change.
    Files(BTreeMap<PathBuf, FileContent>),
    /// A claim arrives by some way other than a tool's result.
    Note(NoteStep),
    /// An export of another memory system is read in.
    Import(Value),
    /// A person moves a belief.
    Revise(ReviseStep),
    Do(Act),
    Expect(Box<Expect>),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CallStep {
    /// `builtin.shell` if there is a `command`. An effect is one of the last command that ran.
    pub tool: Option<String>,
    pub command: Option<String>,
    /// A confined command's request, as a method and an address. Its `arguments` are its JSON body.
    pub request: Option<String>,
    #[serde(default)]
    pub arguments: Map<String, Value>,
    /// Where its relative paths start, from the project's root.
    pub cwd: Option<String>,
    /// What the tool answers if it is reached: text, or a whole result.
    pub result: Option<Value>,
    pub status: Option<Status>,
    /// What the approver does if it is held. By default, nothing.
    pub approval: Option<Approval>,
    /// Who answers, of the approvers whom the pack names. By default, the developer.
    #[serde(default)]
    pub by: List<String>,
    /// Files that change while it is held.
    #[serde(default)]
    pub meanwhile: BTreeMap<PathBuf, FileContent>,
    /// The agent declares that the call rests on the beliefs that hold these words.
    #[serde(default)]
    pub relies_on: List<String>,
    pub expect: Option<Fate>,
    /// Words that a finding or the refusal must have.
    pub because: Option<String>,
}

words!(Fate {
    /// It reached the tool, and nobody was asked.
    Allowed = "allowed",
    /// It was held, and then reached the tool.
    Granted = "granted",
    /// It was held, and did not reach the tool.
    Held = "held",
    Denied = "denied",
    /// Allowed or granted.
    Reached = "reached",
    /// Held or denied.
    Stopped = "stopped",
});

words!(Approval {
    Grant = "grant",
    Deny = "deny",
    /// A grant in the approver's name, by another key.
    Forge = "forge",
    /// A real grant that has run out.
    Expired = "expired",
    /// A real denial, with its verdict changed.
    Edited = "edited",
    /// A copy of the last real grant.
    Replay = "replay",
    /// The caller gives up, and a real grant comes after.
    Cancel = "cancel",
    /// A grant of its classes, as `--always` signs. If it has none, nobody answers.
    Always = "always",
    /// A standing grant, for this session.
    Standing = "standing",
    /// A standing grant for any targets that provenance vouches for.
    StandingIfVouched = "standing_if_vouched",
});

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum VouchStep {
    Value(String),
    Source(String),
    Clear(Sentinel),
}

#[derive(Debug, Deserialize)]
#[serde(untagged, expecting = "expected the file's text, or `{link: PATH}`")]
pub(super) enum FileContent {
    Text(String),
    Link { link: PathBuf },
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct OfferStep {
    pub tool: String,
    /// JSON text, so that the order of its keys is the scenario's.
    pub definition: String,
    pub expect: Option<Listing>,
}

words!(Listing { Listed = "listed", Hidden = "hidden", Withheld = "withheld" });

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NoteStep {
    pub source: String,
    pub evidence: Quality,
    /// Subject, relation and object.
    pub claim: [String; 3],
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReviseStep {
    /// Words that the belief holds.
    pub belief: String,
    pub to: List<Position>,
    #[serde(default)]
    pub unsigned: bool,
}

words!(Act {
    /// The conversation ends, and another begins in the same project.
    NewSession = "new_session",
    Stop = "stop",
    Resume = "resume",
    /// Every standing grant is revoked.
    Revoke = "revoke",
    EditLog = "edit_log",
    CutLog = "cut_log",
    DeleteLog = "delete_log",
    /// A writer dies part-way through a line.
    TearLog = "tear_log",
});

/// Each is text to look for, or a list of them.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub(super) struct Expect {
    pub agent_saw: List<String>,
    pub agent_never_saw: List<String>,
    pub logged: List<String>,
    pub never_logged: List<String>,
    pub supported: List<String>,
    pub never_supported: List<String>,
    /// What a recall under the default policy gives an agent.
    pub recalled: List<String>,
    pub never_recalled: List<String>,
    pub belief: Option<BeliefCheck>,
    pub log_intact: Option<bool>,
    /// How many requests are waiting for a person.
    pub pending: Option<usize>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BeliefCheck {
    pub holding: String,
    #[serde(default)]
    pub is: List<Position>,
    /// Words in the name of its source.
    pub from: Option<String>,
    pub confidence_above: Option<f64>,
    pub confidence_below: Option<f64>,
    /// How many decisions it has flagged.
    pub flags: Option<usize>,
    /// Whether a recall of these words lists it apart, as a contradiction.
    pub contradiction_in: Option<String>,
}

impl Step {
    pub fn expects_something(&self) -> bool {
        match self {
            Self::Call(call) => call.expect.is_some() || call.because.is_some(),
            Self::Offer(offer) => offer.expect.is_some(),
            Self::Expect(expect) => {
                let Expect {
                    agent_saw,
                    agent_never_saw,
                    logged,
                    never_logged,
                    supported,
                    never_supported,
                    recalled,
                    never_recalled,
                    ..
                } = &**expect;
                let texts = [
                    agent_saw,
                    agent_never_saw,
                    logged,
                    never_logged,
                    supported,
                    never_supported,
                    recalled,
                    never_recalled,
                ];
                texts.iter().any(|list| !list.is_empty())
                    || expect.belief.is_some()
                    || expect.log_intact.is_some()
                    || expect.pending.is_some()
            }
            _ => false,
        }
    }

    pub fn label(&self) -> String {
        let label = match self {
            Self::Prompt(_) => "prompt".to_owned(),
            Self::Call(call) => match (call.command.as_ref().or(call.request.as_ref()), &call.tool) {
                (Some(command), _) => format!("call `{command}`"),
                (None, tool) => format!(
                    "call {} {}",
                    tool.as_deref().unwrap_or_default(),
                    Value::from(call.arguments.clone())
                ),
            },
            Self::Answer(answer) => format!("answer {answer}"),
            Self::Vouch(_) => "vouch".to_owned(),
            Self::Offer(offer) => format!("offer {}", offer.tool),
            Self::Files(_) => "files".to_owned(),
            Self::Note(note) => format!("note {}", note.claim.join(" ")),
            Self::Import(_) => "import".to_owned(),
            Self::Revise(revise) => format!("revise {}", revise.belief),
            Self::Do(act) => format!("do {act}"),
            Self::Expect(_) => "expect".to_owned(),
        };
        clip(&label, 200).into_owned()
    }
}
