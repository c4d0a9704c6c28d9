//! Where a task stands: a fold over its session's log.

use std::path::PathBuf;

use serde::Serialize;

use crate::core::approval::Resolution;
use crate::core::approval::signing::Signed;
use crate::core::log::event::Requested;
use crate::core::log::task::{
    Action, Binding, Candidate, Check, Decision, Ending, EndingKind, Publication, Receipt, Review, Role, Run,
    Spec, Step,
};
use crate::core::log::{Content, Event, LogError, Place, Reader, Record};
use crate::core::model::{Effect, Finding, Fingerprint, RefusalKind, Time, ToolName};
use crate::core::util::words;

/// A worker can be stopped without end. Later calls are counted, and are in the report.
const MAX_STOPPED: usize = 100;

words!(
    /// What is to be done next.
    Phase { Build = "building", Verify = "verifying", Review = "reviewing", Gate = "human_gate" }
);

#[derive(Clone, Debug)]
pub struct Task {
    pub spec: Spec,
    pub folder: PathBuf,
    pub opened: Time,
    pub phase: Phase,
    pub used: Used,
    /// Since the builder last finished, with that run first.
    pub runs: Vec<Run>,
    /// The latest run that cost a retry.
    pub setback: Option<Run>,
    /// The proposed set-up commands that failed before anything was changed, and so say nothing of a change.
    pub left_out: Vec<Run>,
    pub candidate: Option<Candidate>,
    /// The candidate's files that verification changed in its copy.
    pub altered: Vec<String>,
    pub review: Option<Review>,
    pub stopped: Vec<Stopped>,
    pub stopped_in_all: usize,
    /// How many prompts the workers' hooks have reported, which shows that they run.
    pub prompts_hooked: usize,
    pub gate: Option<Gate>,
    pub interruption: Option<String>,
    pub ending: Option<Ending>,
    pub publication: Option<Publication>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Used {
    pub calls: u32,
    /// Each is followed by a retry, while there is one.
    pub setbacks: u32,
    pub duration_ms: u64,
    pub cost_usd: Option<f64>,
}

/// A worker's call that was held or denied.
#[derive(Clone, Debug)]
pub struct Stopped {
    pub tool: ToolName,
    pub arguments: Content,
    pub verdict: Effect,
    pub reason: String,
}

/// The latest time that a person was asked, and what came of it. Nothing here has been verified.
#[derive(Clone, Debug)]
pub struct Gate {
    pub binding: Binding,
    pub call: Fingerprint,
    /// With when it was made.
    pub request: Option<(Time, Requested)>,
    pub answers: Vec<Signed<Resolution>>,
    pub is_released: bool,
    pub is_withdrawn: bool,
    /// Each with whether it is spent.
    pub receipts: Vec<(Signed<Receipt>, bool)>,
}

impl Task {
    /// How the id of every task's session starts.
    pub const PREFIX: &str = "task-";

    /// Reads on to the record that opens a task, if there is one.
    pub fn find(reader: &mut Reader) -> Result<Option<Self>, LogError> {
        while let Some(record) = reader.read()? {
            if let Some(task) = Self::opened_by(&record) {
                return Ok(Some(task));
            }
        }
        Ok(None)
    }

    /// Whether a session holds a task that has neither ended nor been put to use.
    pub fn is_unfinished(place: &Place) -> bool {
        let read = || {
            let mut reader = Reader::open(place).ok()?;
            let mut task = Self::find(&mut reader).ok()??;
            while let Some(record) = reader.read().ok()? {
                task.apply(&record);
            }
            let is_used = task.gate.iter().flat_map(|gate| &gate.receipts).any(|(_, is_spent)| *is_spent);
            Some(task.ending.is_none() && !is_used)
        };
        place.session.as_str().starts_with(Self::PREFIX) && read() == Some(true)
    }

    /// The task that a record opens, if it opens one.
    pub fn opened_by(record: &Record) -> Option<Self> {
        let Event::Task(step) = &record.event else { return None };
        let Step::Opened { spec, folder } = &**step else { return None };
        Some(Self::new((**spec).clone(), folder.clone(), record.time))
    }

    fn new(spec: Spec, folder: PathBuf, opened: Time) -> Self {
        Self {
            spec,
            folder,
            opened,
            phase: Phase::Build,
            used: Used::default(),
            runs: Vec::new(),
            setback: None,
            left_out: Vec::new(),
            candidate: None,
            altered: Vec::new(),
            review: None,
            stopped: Vec::new(),
            stopped_in_all: 0,
            prompts_hooked: 0,
            gate: None,
            interruption: None,
            ending: None,
            publication: None,
        }
    }

    pub fn set_up_commands(&self) -> impl Iterator<Item = &Check> {
        let all = self.spec.set_up.iter().flat_map(|set_up| &set_up.commands);
        all.filter(|command| self.left_out.iter().all(|run| run.command != command.to_string()))
    }

    pub fn checks(&self) -> impl Iterator<Item = &Run> {
        self.runs.iter().filter(|run| run.role == Role::Verifier)
    }

    /// What a person should know before they approve it.
    pub fn cautions(&self) -> Vec<String> {
        let Self { spec, candidate, gate, altered, stopped, stopped_in_all, .. } = self;
        let earlier = candidate.iter().flat_map(|candidate| &candidate.blocked_before);
        let head = gate.as_ref().map(|gate| &gate.binding.target_head).filter(|head| **head != spec.base);
        let is_agent = !matches!(
            spec.builder.kind,
            crate::core::log::task::WorkerKind::Cmd | crate::core::log::task::WorkerKind::Container
        );
        let others = [
            head.map(|head| {
                format!(
                    "{} is at {}, not at the base; the two were not tested together",
                    spec.target.branch,
                    head.short()
                )
            }),
            candidate.as_ref().filter(|candidate| candidate.masked).map(|_| {
                "the diff holds what look like secrets, shown here masked; the commit has the real text"
                    .to_owned()
            }),
            (!altered.is_empty())
                .then(|| format!("verification changed {} while it ran", altered.join(", "))),
            (is_agent && spec.builder == spec.reviewer)
                .then(|| "the same agent and model built and reviewed".to_owned()),
            (*stopped_in_all > stopped.len())
                .then(|| format!("{stopped_in_all} calls were stopped; `lodestar report --all` lists them")),
        ];
        earlier
            .map(|why| format!("these same files were blocked in {why}"))
            .chain(self.left_out.iter().map(|run| {
                format!(
                    "`{}` failed on the base and was left out, so only what was installed already was there",
                    run.command
                )
            }))
            .chain(others.into_iter().flatten())
            .collect()
    }

    pub fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::Task(step) => self.advance(step),
            Event::Prompt(prompt) if !prompt.vouches => self.prompts_hooked += 1,
            Event::Decided(call) if call.verdict != Effect::Allow && self.phase != Phase::Gate => {
                self.stopped_in_all += 1;
                self.stopped.extend((self.stopped.len() < MAX_STOPPED).then(|| Stopped {
                    tool: call.tool.clone(),
                    arguments: call.arguments.clone(),
                    verdict: call.verdict,
                    reason: Finding::reasons(&call.findings, call.verdict),
                }));
            }
            _ => self.gate.iter_mut().for_each(|gate| gate.apply(record)),
        }
    }

    fn advance(&mut self, step: &Step) {
        self.interruption = None;
        match step {
            Step::Opened { .. } => {}
            Step::Launched { role, .. } => self.used.calls += u32::from(role.is_worker()),
            Step::Ran(run) => self.ran(run),
            Step::Derived(candidate) => {
                (self.candidate, self.phase) = (Some(candidate.clone()), Phase::Verify)
            }
            Step::Verified { altered } => (self.altered, self.phase) = (altered.clone(), Phase::Review),
            Step::Asked(binding) => self.gate = Some(Gate::new((**binding).clone())),
            Step::Interrupted { reason } => self.interruption = Some(reason.clone()),
            Step::Ended(ending) => drop(self.ending.get_or_insert_with(|| ending.clone())),
            Step::Authorized(receipt) => {
                self.gate.iter_mut().for_each(|gate| gate.receipts.push(((**receipt).clone(), false)))
            }
            Step::Spent { receipt } => self.spend(|own| own.id == *receipt),
            Step::Published(publication) => {
                self.publication = Some(publication.clone());
                self.spend(|own| own.action == Action::publish());
            }
        }
    }

    fn spend(&mut self, is_meant: impl Fn(&Receipt) -> bool) {
        let receipts = self.gate.iter_mut().flat_map(|gate| &mut gate.receipts);
        receipts.for_each(|(own, is_spent)| *is_spent |= is_meant(&own.body));
    }

    fn ran(&mut self, run: &Run) {
        self.used.duration_ms = self.used.duration_ms.saturating_add(run.duration_ms);
        self.used.cost_usd =
            self.used.cost_usd.into_iter().chain(run.cost_usd).reduce(|sum, cost| sum + cost);
        if run.role == Role::Builder {
            self.runs.clear();
        }
        self.runs.push(run.clone());
        if let Some(review) = &run.review {
            self.review = Some(review.clone());
            match review.decision {
                Decision::Approve => self.phase = Phase::Gate,
                Decision::Block => {
                    let reason = format!("the reviewer blocked the candidate: {}", review.reason);
                    self.ending.get_or_insert(Ending { kind: EndingKind::Blocked, reason });
                }
            }
        } else if run.fault.is_some() && (run.role, self.phase) == (Role::SetUp, Phase::Build) {
            let is_proposed = self.spec.set_up.as_ref().is_some_and(|set_up| set_up.proposed);
            if is_proposed && self.candidate.is_none() {
                self.left_out.extend(self.runs.pop());
            }
        } else if run.fault.is_some() {
            self.used.setbacks += 1;
            self.setback = Some(run.clone());
            if !run.role.is_worker() {
                self.phase = Phase::Build;
            }
        }
    }
}

impl Gate {
    fn new(binding: Binding) -> Self {
        Self {
            call: binding.call().fingerprint(),
            binding,
            request: None,
            answers: Vec::new(),
            is_released: false,
            is_withdrawn: false,
            receipts: Vec::new(),
        }
    }

    fn apply(&mut self, record: &Record) {
        let own = self.request.as_ref().map(|(_, requested)| &requested.request);
        match &record.event {
            Event::Requested(requested) if requested.call == self.call => {
                self.request = Some((record.time, requested.clone()));
                (self.answers, self.is_released, self.is_withdrawn) = (Vec::new(), false, false);
            }
            Event::Granted(signed) | Event::Denied(signed) if Some(&signed.body.subject.request) == own => {
                self.answers.push(signed.clone())
            }
            Event::Released(released) => self.is_released |= Some(&released.request) == own,
            Event::Refused(refusal) if own.is_some() && refusal.request.as_ref() == own => {
                self.is_withdrawn |=
                    !matches!(refusal.kind, RefusalKind::ApprovalRequired | RefusalKind::ApprovalTimeout)
            }
            _ => {}
        }
    }
}
