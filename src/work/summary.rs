//! Where a task stands, and what to do about it.

use std::path::PathBuf;

use serde::Serialize;

use super::approval::Approval;
use super::store::Store;
use super::{Tracked, WorkError, rules};
use crate::core::home::Home;
use crate::core::log::task::{Action, Budget, EndingKind, ObjectId, Publication, ScopePath, Target};
use crate::core::model::{ActorId, ProjectId, RequestId, SessionId, Time};
use crate::core::util::words;
use crate::task::{Phase, Used};

words!(State {
    Building = "building",
    Verifying = "verifying",
    Reviewing = "reviewing",
    Interrupted = "interrupted",
    HumanGate = "human_gate",
    Approved = "approved",
    /// The request or its approval no longer counts.
    Lapsed = "lapsed",
    Published = "published",
    /// A receipt was spent, and the approval has since lapsed, as it does after a merge.
    Done = "done",
    Denied = "denied",
    Blocked = "blocked",
    Failed = "failed",
    Cancelled = "cancelled",
});

#[derive(Serialize)]
pub struct Summary {
    pub task_id: SessionId,
    pub project: ProjectId,
    pub state: State,
    /// Why it is in that state, where that is not plain.
    pub reason: Option<String>,
    pub goal: String,
    pub repository: PathBuf,
    pub scope: Vec<ScopePath>,
    pub base: ObjectId,
    pub target: Target,
    pub commit: Option<ObjectId>,
    pub tree: Option<ObjectId>,
    /// The repository that the candidate can be fetched from.
    pub candidate_repository: Option<PathBuf>,
    pub builder: String,
    pub reviewer: String,
    pub actions: Vec<Action>,
    pub budget: Budget,
    pub used: Used,
    pub request_id: Option<RequestId>,
    pub approved_by: Vec<ActorId>,
    pub approval_expires: Option<Time>,
    pub receipts: Vec<Issued>,
    pub published: Option<Publication>,
    pub opened: Time,
    pub next_step: Option<String>,
}

#[derive(Serialize)]
pub struct Issued {
    pub id: String,
    pub action: Action,
    pub spent: bool,
}

impl Summary {
    /// `is_running` is whether a controller is at work on the task.
    pub fn of(tracked: &Tracked, home: &Home, is_running: bool) -> Self {
        let (id, task) = (tracked.id(), &tracked.task);
        let (spec, candidate, gate) = (task.spec.clone(), task.candidate.as_ref(), task.gate.as_ref());
        let receipts = gate.iter().flat_map(|gate| &gate.receipts).map(|(receipt, spent)| Issued {
            id: receipt.body.id.clone(),
            action: receipt.body.action.clone(),
            spent: *spent,
        });
        let mut summary = Self {
            task_id: id.clone(),
            project: tracked.place.project.clone(),
            state: State::Interrupted,
            reason: task.interruption.clone(),
            builder: spec.builder.to_string(),
            reviewer: spec.reviewer.to_string(),
            goal: spec.goal,
            repository: spec.repository,
            scope: spec.scope,
            base: spec.base,
            target: gate.map_or(spec.target, |gate| gate.binding.target.clone()),
            commit: candidate.map(|candidate| candidate.commit.clone()),
            tree: candidate.map(|candidate| candidate.tree.clone()),
            candidate_repository: candidate
                .map(|_| Store::of(&task.folder).path)
                .filter(|path| path.exists()),
            actions: spec.actions,
            budget: spec.budget,
            used: task.used,
            request_id: gate.and_then(|gate| gate.request.as_ref()).map(|(_, asked)| asked.request.clone()),
            approved_by: Vec::new(),
            approval_expires: None,
            receipts: receipts.collect(),
            published: task.publication.clone(),
            opened: task.opened,
            next_step: Some(format!("`lodestar work resume {id}` continues it")),
        };
        match (&task.ending, task.phase) {
            (Some(ending), _) => summary.ended(ending.kind, &ending.reason),
            (None, Phase::Gate) => {
                let setup = rules::of_task(home, &task.spec).map_err(WorkError::from);
                match setup.and_then(|setup| tracked.approval(&setup)) {
                    Ok(approval) => summary.at_gate(approval),
                    Err(error) => summary.reason = Some(error.to_string()),
                }
            }
            (None, _) if !is_running => {}
            (None, Phase::Build) => summary.running(State::Building),
            (None, Phase::Verify) => summary.running(State::Verifying),
            (None, Phase::Review) => summary.running(State::Reviewing),
        }
        summary
    }

    fn running(&mut self, state: State) {
        (self.state, self.reason) = (state, None);
        self.next_step = Some(format!("`lodestar work cancel {}` stops it", self.task_id));
    }

    fn ended(&mut self, kind: EndingKind, reason: &str) {
        (self.reason, self.next_step) = (Some(reason.to_owned()), None);
        self.state = match kind {
            EndingKind::Failed => State::Failed,
            EndingKind::Blocked => State::Blocked,
            EndingKind::Denied => State::Denied,
            EndingKind::Cancelled => State::Cancelled,
        };
    }

    fn at_gate(&mut self, approval: Approval) {
        let id = self.task_id.clone();
        match approval {
            Approval::Unasked => {}
            Approval::Denied(reason) => self.ended(EndingKind::Denied, &reason),
            Approval::Waiting { request, has_approver } => {
                let first =
                    if has_approver { "" } else { "`lodestar approve keygen --approver NAME` once, then " };
                self.state = State::HumanGate;
                self.next_step = Some(format!(
                    "read it with `lodestar work show {id}`\ndecide with {first}`lodestar approve grant {request}` or `lodestar approve deny {request}`"
                ));
            }
            Approval::Lapsed(denial) => {
                (self.state, self.reason) = (State::Lapsed, Some(denial.message));
                self.next_step = Some(format!("`lodestar work resume {id}` asks again"));
            }
            Approval::Granted { grants, expires } => {
                (self.state, self.approval_expires) = (State::Approved, Some(expires));
                self.approved_by = grants.into_iter().map(|grant| grant.body.approver).collect();
                let open = self
                    .actions
                    .iter()
                    .filter(|action| self.receipts.iter().all(|one| one.action != **action));
                let command = |action: &Action| match *action == Action::publish() {
                    true => format!("`lodestar work publish {id}`"),
                    false => format!("`lodestar work authorize {action} {id}`"),
                };
                self.next_step =
                    Some(open.map(command).collect::<Vec<_>>().join(" or ")).filter(|text| !text.is_empty());
            }
        }
        if self.state == State::Lapsed && self.receipts.iter().any(|receipt| receipt.spent) {
            (self.state, self.reason, self.next_step) = (State::Done, None, None);
        }
        if self.published.is_some() && matches!(self.state, State::Approved | State::Done) {
            self.state = State::Published;
        }
    }
}
