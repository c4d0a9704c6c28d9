//! Whether a person's approval of a task holds, now. It is worked out afresh from the signatures
//! each time, and nothing is written.

use serde::Serialize;

use super::source::Source;
use super::store::Store;
use super::{Tracked, WorkError, rules};
use crate::core::approval::signing::Signed;
use crate::core::approval::{Answer, Resolution, Subject, Verified, mailbox};
use crate::core::config::Setup;
use crate::core::home::Home;
use crate::core::home::stop::{KillSwitch, Stop};
use crate::core::log::task::{Action, Binding, EndingKind};
use crate::core::log::{self, Place};
use crate::core::model::{RequestId, Time};
use crate::core::util::words;
use crate::task::Gate;

words!(Reason {
    NotApproved = "not_approved",
    Denied = "denied",
    Ended = "task_ended",
    Expired = "expired",
    KillSwitch = "kill_switch",
    TargetMoved = "target_moved",
    Tampered = "tampered",
    ActionNotApproved = "action_not_approved",
    AlreadyUsed = "already_used",
    BranchNotAllowed = "branch_not_allowed",
    BadReceipt = "bad_receipt",
});

/// Why something is not authorised.
#[derive(Clone, Debug, Serialize, thiserror::Error)]
#[error("not authorised: {message}")]
pub struct Denial {
    pub reason_code: Reason,
    pub message: String,
}

impl Reason {
    pub fn because(self, message: impl ToString) -> Denial {
        Denial { reason_code: self, message: message.to_string() }
    }
}

pub enum Approval {
    Unasked,
    Waiting {
        request: RequestId,
        has_approver: bool,
    },
    /// Asking again may mend it.
    Lapsed(Denial),
    Denied(String),
    Granted {
        grants: Vec<Signed<Resolution>>,
        expires: Time,
    },
}

/// Proof that an action may be carried out on exactly this state. Only a check makes one.
#[derive(Serialize)]
#[non_exhaustive]
pub struct Authorization {
    pub action: Action,
    #[serde(flatten)]
    pub binding: Binding,
    pub approvals: Vec<Signed<Resolution>>,
    pub expires: Time,
}

impl Tracked {
    /// What a person would be asked to sign if they were asked now.
    pub(super) fn binding(&self, source: &Source) -> Result<Binding, WorkError> {
        let spec = &self.task.spec;
        let (branch, remote) = (&spec.target.branch, spec.target.remote.clone());
        let gone = || WorkError::Unable(format!("the target branch `{branch}` no longer exists"));
        let unreviewed = || Reason::NotApproved.because("the task has no reviewed candidate");
        let (candidate, evidence) = self.task.candidate.as_ref().zip(self.evidence).ok_or_else(unreviewed)?;
        Ok(Binding {
            task: self.id().clone(),
            repository: spec.repository.display().to_string(),
            base: spec.base.clone(),
            commit: candidate.commit.clone(),
            tree: candidate.tree.clone(),
            target: source.target(branch.clone(), remote)?,
            target_head: source.head_of(branch).ok_or_else(gone)?,
            evidence,
            actions: spec.actions.clone(),
        })
    }

    /// `setup` says whose keys count.
    pub(super) fn approval(&self, setup: &Setup) -> Result<Approval, WorkError> {
        let Some((gate, (made, request))) =
            self.task.gate.as_ref().and_then(|gate| Some((gate, gate.request.as_ref()?)))
        else {
            return Ok(Approval::Unasked);
        };
        let (now, approvers) = (Time::now(), setup.config.approvals.pinned(&setup.home)?);
        let Place { project, session, .. } = self.place.clone();
        let (subject, bars) = (
            Subject { project, session, request: request.request.clone(), call: gate.call.clone() },
            request.bars(),
        );
        let posted =
            mailbox::read(&self.place.mailbox())?.into_iter().filter_map(|letter| letter.content.ok());
        let answers: Vec<_> = gate.answers.iter().cloned().chain(posted).collect();
        let valid_at = |when: Time, verdict: Answer| {
            let check = |signed| {
                Verified::check(signed, &subject, &bars, &approvers, when)
                    .ok()
                    .map(|proof| (signed.clone(), proof))
            };
            answers
                .iter()
                .filter(|signed| signed.body.verdict == verdict)
                .filter_map(check)
                .unzip::<_, _, Vec<_>, Vec<_>>()
        };
        // A denial never expires.
        if let Some(Resolution { approver, reason, .. }) =
            valid_at(Time::default(), Answer::Denied).0.first().map(|signed| &signed.body)
        {
            let why = reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
            return Ok(Approval::Denied(format!("{approver} denied it{why}")));
        }
        let (grants, proofs) = valid_at(now, Answer::Granted);
        let lapse = if Stop::last(&setup.home)?.is_some_and(|stop| stop >= *made) {
            Some(Reason::KillSwitch.because("the kill switch was thrown after a person was asked"))
        } else if request.approvers != setup.config.approvals.beyond_users(&setup.home)? {
            // A config that was named is read as it is now, and may have been given a key since.
            Some(Reason::NotApproved.because("the config pins other approvers than when a person was asked"))
        } else if request.expires <= now {
            Some(
                Reason::Expired.because(format_args!(
                    "the request, and any approval of it, expired at {}",
                    request.expires
                )),
            )
        } else if gate.is_withdrawn
            || mailbox::is_revoked(&self.place.mailbox(), &request.request)?
            || (gate.is_released && Verified::shortfall(&proofs, &bars) > 0)
        {
            Some(Reason::Expired.because("the request is closed, and no approval of it counts any longer"))
        } else {
            self.drift(gate).err()
        };
        Ok(match lapse {
            Some(denial) => Approval::Lapsed(denial),
            None if Verified::shortfall(&proofs, &bars) > 0 => {
                Approval::Waiting { request: subject.request, has_approver: !approvers.is_empty() }
            }
            None => {
                let expires = grants.iter().map(|grant| grant.body.expires).fold(request.expires, Time::min);
                Approval::Granted { grants, expires }
            }
        })
    }

    /// How the world differs from what the person was shown.
    fn drift(&self, gate: &Gate) -> Result<(), Denial> {
        let now = Source::around(&self.task.spec.repository).and_then(|source| self.binding(&source));
        let (now, then) = (now.map_err(|error| Reason::TargetMoved.because(error))?, &gate.binding);
        if now.target_head != then.target_head {
            let (branch, from, to) = (&then.target.branch, then.target_head.short(), now.target_head.short());
            Err(Reason::TargetMoved.because(format_args!(
                "the target `{branch}` has moved from {from} to {to} since a person was asked"
            )))
        } else if now.target != then.target {
            Err(Reason::TargetMoved.because("the remote is not the one that a person was asked about"))
        } else if now != *then {
            Err(Reason::Tampered.because("the evidence is not what a person was asked about"))
        } else {
            Ok(())
        }
    }

    /// Checks the log, the signatures, the candidate's objects and the target's head.
    pub fn authorization(&self, home: &Home, action: &Action) -> Result<Authorization, WorkError> {
        let (id, task) = (self.id(), &self.task);
        check_log(self, home)?;
        let setup = rules::of_task(home, &task.spec)?;
        if let Some(ending) = &task.ending {
            let reason = if ending.kind == EndingKind::Denied { Reason::Denied } else { Reason::Ended };
            return Err(reason
                .because(format_args!("{id} has ended ({}): {}", ending.kind, ending.reason))
                .into());
        }
        if !task.spec.actions.contains(action) {
            let listed: Vec<_> = task.spec.actions.iter().map(Action::as_str).collect();
            let message =
                format!("`{action}` is not among the actions of {id}, which are {}", listed.join(", "));
            return Err(Reason::ActionNotApproved.because(message).into());
        }
        if let Some(reason) = KillSwitch::new(home, &setup.cwd, &setup.config.kill_files).reason() {
            return Err(Reason::KillSwitch.because(reason).into());
        }
        let denial = match (self.approval(&setup)?, &task.gate) {
            (Approval::Granted { grants, expires }, Some(gate)) => {
                check_candidate(&Store::of(&task.folder), &gate.binding)?;
                if !gate
                    .receipts
                    .iter()
                    .any(|(receipt, is_spent)| *is_spent && receipt.body.action == *action)
                {
                    return Ok(Authorization {
                        action: action.clone(),
                        binding: gate.binding.clone(),
                        approvals: grants,
                        expires,
                    });
                }
                Reason::AlreadyUsed.because(format_args!("the approval has been used for `{action}` already"))
            }
            (Approval::Waiting { request, .. }, _) => Reason::NotApproved.because(format_args!(
                "{id} has not been approved; a person reads it with `lodestar approve show {request}`"
            )),
            (Approval::Lapsed(denial), _) => Denial {
                message: format!("{}; `lodestar work resume {id}` asks again", denial.message),
                ..denial
            },
            (Approval::Denied(reason), _) => Reason::Denied.because(reason),
            (Approval::Unasked | Approval::Granted { .. }, _) => {
                Reason::NotApproved.because(format_args!("{id} has not reached the human gate"))
            }
        };
        Err(denial.into())
    }
}

pub(super) fn check_log(tracked: &Tracked, home: &Home) -> Result<(), WorkError> {
    match log::verify(&tracked.place, home)?.faults.first() {
        Some(fault) => Err(Reason::Tampered
            .because(format_args!("the log of {} is not intact: {fault}", tracked.id()))
            .into()),
        None => Ok(()),
    }
}

fn check_candidate(store: &Store, binding: &Binding) -> Result<(), Denial> {
    let is_whole = store.check(&binding.commit, &binding.tree, &binding.base).unwrap_or(false);
    let changed = || {
        Reason::Tampered
            .because(format_args!("{} no longer holds the candidate that was approved", store.path.display()))
    };
    is_whole.then_some(()).ok_or_else(changed)
}
