//! One call, and the words for what became of it.

use std::sync::Arc;

use serde::Serialize;

use super::confinement::Enclosed;
use super::gist::Gist;
use crate::core::approval::Approver;
use crate::core::firewall::memory::chain;
use crate::core::log::Record;
use crate::core::log::event::{Changes, Decided};
use crate::core::log::state::{Account, CallState, Denial};
use crate::core::model::chain::{Action, Decision, Outcome};
use crate::core::model::{
    ActionId, ActorId, BlastRadius, Effect, Finding, Level, Refusal, RefusalKind, RequestId, Status, Time,
    ToolName, Trace,
};
use crate::core::scan::Scanned;

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub seq: u64,
    /// Of its latest attempt.
    pub action: Action,
    pub state: CallState,
    /// Whether it ran, or for all that is known may have.
    pub may_have_run: bool,
    /// Whether a person was asked.
    pub held: bool,
    pub arguments: Gist,
    /// For an effect, the action whose command had it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<ActionId>,
    /// The attempts that were held before this one.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<ActionId>,
    /// Identical calls that were waiting beside it, and that it stands for unless they go on by themselves.
    #[serde(skip)]
    pub(super) twins: Vec<ActionId>,
    #[serde(skip)]
    pub(super) has_expired: bool,
    /// The prompt that it follows.
    #[serde(skip)]
    pub asked: Option<Arc<Asked>>,
    pub decision: Decision,
    pub request: Option<RequestId>,
    /// Once it has been let through, only those whose signatures verify again.
    pub granted_by: Vec<ActorId>,
    /// Those of them whose keys are no longer pinned.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unpinned: Vec<ActorId>,
    #[serde(skip)]
    pub(super) signers: Vec<Approver>,
    /// Whether theirs were standing grants.
    pub standing: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub denial: Option<Denial>,
    /// What its agent was told, if it was held or let through and then did not run.
    pub refusal: Option<Refusal>,
    pub outcome: Option<Outcome>,
    /// What it said, if it failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Gist>,
    /// What the scanner found in its result.
    #[serde(skip_serializing_if = "Scanned::is_clean")]
    pub scan: Scanned,
    /// What it was seen to change in the project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// The packages that its command asks an installer for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub installs: Vec<String>,
    /// Whether it ran in a sandbox, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Enclosed>,
}

/// A prompt.
#[derive(Clone, Debug, Serialize)]
pub struct Asked {
    pub seq: u64,
    pub at: Time,
    pub text: Gist,
    /// Whether it counts as the user's own words.
    pub by_user: bool,
}

impl Entry {
    pub(super) fn new(record: &Record, decided: &Decided) -> Self {
        Self {
            seq: record.seq,
            action: chain::action(record, decided),
            state: CallState::Unknown,
            may_have_run: true,
            held: false,
            arguments: Gist::later(&decided.arguments),
            cause: decided.cause.clone(),
            earlier: Vec::new(),
            twins: Vec::new(),
            has_expired: false,
            asked: None,
            decision: chain::decision(decided),
            request: None,
            granted_by: Vec::new(),
            unpinned: Vec::new(),
            signers: Vec::new(),
            standing: false,
            denial: None,
            refusal: None,
            outcome: None,
            error: None,
            scan: Scanned::default(),
            changes: None,
            installs: Vec::new(),
            sandbox: None,
        }
    }

    pub(super) fn follow(&mut self, account: &Account) {
        (self.state, self.may_have_run, self.held) =
            (account.state(), account.may_have_run(), account.was_held);
        (self.denial, self.has_expired) = (account.denial().cloned(), account.is_expired());
        self.request = account.request().cloned().or(self.request.take());
        self.granted_by = match self.may_have_run {
            true => self.signers.iter().map(|signer| signer.actor_id.clone()).collect(),
            false => account.granted_by().to_vec(),
        };
    }

    /// Takes a second door's judgement where that is the stricter.
    pub(super) fn join(&mut self, second: &Decided) {
        if second.verdict > self.decision.verdict {
            (self.decision, self.action.grade) = (chain::decision(second), second.grade.clone());
        }
    }

    /// Whether it may have run without what the rules ask for.
    pub fn lacks_permission(&self) -> bool {
        let level = self.action.grade.level;
        let is_unsigned = (self.held || level == Level::L4) && self.granted_by.is_empty();
        self.may_have_run
            && (self.state == CallState::Unpermitted || is_unsigned || level > Level::L4 || self.was_waived())
    }

    /// Whether only observe mode let it through.
    pub fn was_waived(&self) -> bool {
        !self.held && self.decision.findings.iter().any(|finding| finding.waived.is_some())
    }

    /// Whether it may have changed something beyond the project.
    pub fn acted_outside(&self) -> bool {
        let grade = &self.action.grade;
        self.may_have_run && grade.level >= Level::L3 && grade.blast_radius == BlastRadius::External
    }

    /// The argument that says most: a command or a file, or else all of them.
    pub fn subject(&self) -> &str {
        let tool = &self.action.tool;
        let names: &[&str] = match tool.as_str() {
            ToolName::SHELL => &["command"],
            "builtin.read" | "builtin.write" | "builtin.edit" | "builtin.delete" => &["path", "file_path"],
            _ if tool.is_effect() => &["summary"],
            _ => &[],
        };
        names.iter().find_map(|name| self.arguments.short(name)).unwrap_or(self.arguments.text())
    }

    /// The values that it was stopped for, and where each was read.
    pub fn sources(&self) -> impl Iterator<Item = &Trace> {
        self.objections().flat_map(|finding| &finding.traces).filter(|trace| trace.vouched_by.is_none())
    }

    /// The findings that stopped it, or would have outside observe mode.
    pub fn objections(&self) -> impl Iterator<Item = &Finding> {
        Finding::news(&self.decision.findings).filter(|finding| finding.unwaived_effect() != Effect::Allow)
    }

    /// What the scanner made of its result, if anything.
    pub fn scan_story(&self) -> Option<String> {
        let blocked = if self.scan.blocked.is_some() { "; kept from the agent" } else { "" };
        (!self.scan.is_clean()).then(|| format!("{}{blocked}", self.scan).trim_start_matches("; ").to_owned())
    }

    /// What became of it, in a few words.
    pub fn story(&self) -> String {
        let reason = self.refusal.as_ref().map(|refusal| refusal.reason.as_str());
        let end = match self.state {
            CallState::Unpermitted => {
                let denial = self.denied().map(|denied| format!(", although {denied}"));
                return format!("ran WITHOUT permission{}", denial.unwrap_or_default());
            }
            CallState::Denied => return self.denied().unwrap_or_else(|| self.denied_by_rule()),
            CallState::Ran | CallState::Granted if self.scan.blocked.is_some() => {
                "ran; result blocked".to_owned()
            }
            CallState::Granted if !self.may_have_run => "not run, as no retry has used the grant".to_owned(),
            CallState::Ran | CallState::Granted => "ran".to_owned(),
            CallState::Failed if !self.may_have_run => {
                format!("failed to start: {}", reason.unwrap_or_default())
            }
            CallState::Failed => "failed".to_owned(),
            CallState::Unknown if self.outcome.as_ref().is_some_and(|it| it.status == Status::Unknown) => {
                "outcome unknown: it was sent, and no answer came".to_owned()
            }
            CallState::Unknown => {
                "outcome unknown: no result was reported, so it may not have run".to_owned()
            }
            CallState::Waiting if self.granted_by.is_empty() => "waiting for a person".to_owned(),
            CallState::Waiting => "waiting for another approver".to_owned(),
            CallState::Lapsed => match self.refusal.as_ref().map(|refusal| refusal.kind) {
                _ if self.has_expired => "lapsed: nobody answered in time".to_owned(),
                None | Some(RefusalKind::ApprovalRequired | RefusalKind::ApprovalTimeout) => {
                    "lapsed: its request was revoked, or ended by a stop".to_owned()
                }
                Some(_) => format!("lapsed: {}", reason.unwrap_or_default()),
            },
        };
        self.permission().map_or_else(|| end.clone(), |permission| format!("{permission}; {end}"))
    }

    /// What let it through, or would, if that was more than the rules.
    pub fn permission(&self) -> Option<String> {
        let name = |approver: &ActorId| match self.unpinned.contains(approver) {
            true => format!("a key that is NO LONGER PINNED for {approver}"),
            false => approver.to_string(),
        };
        let names = self.granted_by.iter().map(name).collect::<Vec<_>>().join(" and ");
        Some(match self.granted_by.is_empty() {
            true if self.state == CallState::Unpermitted => "never permitted".to_owned(),
            true if self.held && self.may_have_run => "released WITHOUT a valid signature".to_owned(),
            true if self.was_waived() && self.may_have_run => "allowed only by observe mode".to_owned(),
            true => return None,
            false if !self.held => format!("covered by the grant of its command, from {names}"),
            false if self.standing => format!("covered by a standing grant by {names}"),
            false => format!("granted by {names}"),
        })
    }

    fn denied(&self) -> Option<String> {
        let Denial { by, reason } = self.denial.as_ref()?;
        Some(
            reason.as_ref().map_or_else(|| format!("denied by {by}"), |why| format!("denied by {by}: {why}")),
        )
    }

    fn denied_by_rule(&self) -> String {
        let kind =
            self.refusal.as_ref().map_or(RefusalKind::of_denial(&self.decision.findings), |it| it.kind);
        let by = match kind {
            RefusalKind::KillSwitch => "the kill switch",
            RefusalKind::ApprovalDenied => "an approver",
            _ => "the rules",
        };
        format!("denied by {by}")
    }
}
