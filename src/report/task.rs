//! The task that a session ran, if it ran one.

use serde::Serialize;

use super::outline::{Block, Cell};
use super::{Calls, WITHHELD};
use crate::core::log::state::CallState;
use crate::core::log::task::ObjectId;
use crate::task::{Phase, Task};

#[derive(Debug, Serialize)]
pub struct TaskStory {
    /// As far as the log tells. `work status` also checks the signatures and the target.
    pub stage: &'static str,
    pub goal: String,
    pub base: ObjectId,
    pub commit: Option<ObjectId>,
    pub tree: Option<ObjectId>,
    /// Each after its label.
    pub facts: Vec<(&'static str, String)>,
}

impl TaskStory {
    pub fn of(task: Task, calls: &Calls) -> Self {
        let gate = task.gate.as_ref();
        let asked = calls.stopped.iter().rfind(|call| call.action.tool.is_task_gate());
        let stage = match (&task.ending, asked.map(|call| (call.state, call.may_have_run))) {
            (Some(ending), _) => ending.kind.word(),
            _ if task.publication.is_some() => "published",
            (_, Some((CallState::Denied, _))) => "denied",
            (_, Some((CallState::Granted, _) | (_, true))) => "approved",
            _ if task.interruption.is_some() => "interrupted",
            _ if task.phase == Phase::Gate => "at the human gate",
            _ => task.phase.word(),
        };
        let (spec, candidate) = (&task.spec, task.candidate.as_ref());
        let why = task.ending.as_ref().map(|ending| &ending.reason).or(task.interruption.as_ref());
        let mut facts = Vec::from_iter(why.map(|reason| ("why", reason.clone())));
        facts.extend([("scope", spec.scope_text()), ("builder", spec.builder.to_string())]);
        let files = candidate.iter().flat_map(|candidate| &candidate.files);
        facts.extend(files.map(|file| (file.kind.word(), file.path.clone())));
        facts.extend(task.checks().map(|run| ("verified", format!("{} {run}", run.command))));
        facts.extend(
            task.review.iter().map(|review| ("review", format!("{review} ({})", spec.reviewer.kind))),
        );
        let risks = task.review.iter().flat_map(|review| &review.residual_risks);
        facts.extend(risks.map(|risk| ("risk", risk.clone())));
        facts.extend(asked.map(|call| ("approval", call.story())));
        facts.extend(task.cautions().into_iter().map(|caution| ("note", caution)));
        let receipts = gate.iter().flat_map(|gate| &gate.receipts);
        facts.extend(receipts.map(|(one, is_spent)| {
            ("receipt", format!("{}{}", one.body.action, if *is_spent { ", spent" } else { "" }))
        }));
        facts.extend(task.publication.iter().map(|publication| ("published", publication.to_string())));
        Self {
            stage,
            goal: spec.goal.clone(),
            base: spec.base.clone(),
            commit: candidate.map(|candidate| candidate.commit.clone()),
            tree: candidate.map(|candidate| candidate.tree.clone()),
            facts,
        }
    }

    pub(super) fn withhold(&mut self) {
        (self.goal, self.facts) = (WITHHELD.to_owned(), Vec::new());
    }

    pub(super) fn card(&self) -> Block {
        let hashes = [("base", Some(&self.base)), ("commit", self.commit.as_ref())];
        let hashes = hashes.into_iter().filter_map(|(label, id)| Some((label, Cell::Code(id?.to_string()))));
        let facts = self.facts.iter().map(|(label, fact)| (*label, Cell::Words(fact.clone())));
        let fields =
            [("goal", Cell::Words(self.goal.clone()))].into_iter().chain(hashes).chain(facts).collect();
        Block::Card { title: format!("Stage: {}", self.stage), fields }
    }
}
