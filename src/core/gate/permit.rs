//! The only way from a judgement to a call that may run.

use std::time::Instant;

use super::Judgement;
use crate::core::approval::{Answer, Verified};
use crate::core::log::Receipt;
use crate::core::model::{ActionId, Call, Effect, Finding, Fingerprint, OutputTrust, Stage, ToolName};

/// Proof that the gate has no objection left.
#[derive(Debug)]
pub struct Clearance(());

impl Judgement {
    /// Clears a call that nothing holds or denies.
    pub fn clear(&self) -> Option<Clearance> {
        (self.effect() == Effect::Allow).then_some(Clearance(()))
    }

    /// What stands against a running call that did not when it started. It has been counted against
    /// its limits, and its arguments cannot come from anything that was read after them.
    pub(in crate::core) fn new_since(mut self, running: &Running) -> Self {
        let is_settled = |finding: &Finding| match finding.stage {
            Stage::Limit => true,
            Stage::Provenance | Stage::Sentinel => finding.effect == Effect::Hold,
            Stage::Error
            | Stage::KillSwitch
            | Stage::SelfProtection
            | Stage::Floor
            | Stage::Scan
            | Stage::Policy => {
                let is_same = |old: &Finding| {
                    (old.stage, &old.rule, &old.authority)
                        == (finding.stage, &finding.rule, &finding.authority)
                };
                finding.effect == Effect::Hold && running.overruled.iter().any(is_same)
            }
        };
        self.findings
            .iter_mut()
            .filter(|finding| is_settled(finding))
            .for_each(|it| it.effect = Effect::Allow);
        self
    }

    /// Clears a held call on the strength of enough grants for exactly that call. No grant lifts a denial.
    pub fn clear_by(&self, call: &Fingerprint, answers: &[Verified]) -> Option<Clearance> {
        let grants = |answer: &Verified| {
            let resolution = answer.resolution();
            resolution.verdict == Answer::Granted && resolution.subject.call == *call
        };
        let is_enough = Verified::shortfall(answers, &Finding::bars(self.findings())) == 0;
        (self.effect() != Effect::Deny && is_enough && answers.iter().all(grants)).then_some(Clearance(()))
    }
}

/// Leave to run one call, once. It cannot be made without the gate's clearance and the log's
/// receipt, and it cannot be copied:
///
/// ```compile_fail,E0382
/// fn twice(permit: lodestar::internals::Permit) {
///     let _ = (permit.spend(), permit.spend());
/// }
/// ```
///
/// ```compile_fail,E0451
/// use lodestar::internals::{Call, Permit, Running};
/// fn forge(call: Call, running: Running) -> Permit {
///     Permit { call, running }
/// }
/// ```
#[derive(Debug)]
#[must_use = "a dropped permit leaves an allowed action with no outcome"]
pub struct Permit {
    call: Call,
    running: Running,
}

impl Permit {
    pub(in crate::core) fn mint(
        _: Clearance,
        _: Receipt,
        action: ActionId,
        call: Call,
        trust: OutputTrust,
    ) -> Self {
        let running =
            Running { action, tool: call.tool.clone(), trust, since: Instant::now(), overruled: Vec::new() };
        Self { call, running }
    }

    pub(in crate::core) fn overruling(mut self, holds: Vec<Finding>) -> Self {
        self.running.overruled = holds;
        self
    }

    /// Leave for a running call to go on.
    pub(in crate::core) fn renew(_: Clearance, _: Receipt, call: Call, running: Running) -> Self {
        Self { call, running }
    }

    /// The call as it was judged, and the handle by which its outcome is recorded.
    pub fn spend(self) -> (Call, Running) {
        (self.call, self.running)
    }
}

/// A call that was let through and has not ended yet.
#[derive(Debug)]
#[must_use = "hand this to `Session::complete`, or the action has no outcome"]
pub struct Running {
    pub action: ActionId,
    pub tool: ToolName,
    pub(in crate::core) trust: OutputTrust,
    pub(in crate::core) since: Instant,
    /// The holds that a person lifted.
    pub(in crate::core) overruled: Vec<Finding>,
}
