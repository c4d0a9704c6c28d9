//! Building, verifying and reviewing. Each step passes the gate, is paid for from the budget, and
//! starts from an exact copy.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde_json::json;

use super::cleaner::Cleaner;
use super::copy::Copy;
use super::inspect::{self, Derived};
use super::source::Source;
use super::store::Store;
use super::submodules::Submodule;
use super::workers::{self, Finished, Job, Launched, Site};
use super::{Controller, Progress, Tasks, Violation, WorkError, installed, prompts, set_up, verdict};
use crate::core::home::stop::KillSwitch;
use crate::core::log::Logs;
use crate::core::log::task::{
    Candidate, Check, Decision, EndingKind, Review, Role, Run, Step, Worker, WorkerKind,
};
use crate::core::model::{Call, Refusal, RefusalKind, Status, ToolName};
use crate::core::session::Author;
use crate::core::util::files::{self, At as _};
use crate::core::util::json::Json;
use crate::core::util::lineage::Process;
use crate::core::util::process::describe;
use crate::core::util::text::duration;
use crate::task::folder::remove;
use crate::task::{Phase, Task};

const TICK: Duration = Duration::from_millis(50);
/// How much of the end of an output is scanned, and how much of that is kept.
const SCANNED_BYTES: usize = 1 << 20;
const KEPT_BYTES: usize = 32 << 10;
/// A copy of this many files is removed in the background: on some disks that takes longer than making it.
const LARGE_COPY: usize = 2000;

/// The files of one controller's run. Dropping it removes all but the candidates.
pub struct Bench {
    source: Source,
    store: Store,
    copy: Copy,
    cleaner: Cleaner,
    untracked: Vec<PathBuf>,
    plain_path: Option<(PathBuf, Cleaner)>,
}

/// A run that has not been recorded yet.
struct Outcome {
    finished: Finished,
    fault: Option<String>,
    took: Duration,
    secrets: Vec<(String, String)>,
}

impl Bench {
    pub fn new(controller: &mut Controller) -> Result<Self, WorkError> {
        let Task { spec, folder, candidate, .. } = controller.task();
        let (source, store) = (Source::around(&spec.repository)?, Store::of(folder));
        // Each run has a folder of its own, since Git may still be writing in that of a killed one.
        for stale in files::list(folder)?.iter().filter(|path| **path != store.path) {
            let _ = remove(stale);
        }
        if candidate.is_none() {
            store.create(&source, &spec.base)?;
        }
        let scratch = folder.join(format!("run-{:08x}", rand::random::<u32>()));
        let cleaner = Cleaner::removing(&scratch).at("run", "/bin/sh".as_ref())?;
        let untracked = source.untracked()?;
        let packages = installed::among(&source.root, &untracked);
        let copy = Copy::within(&scratch, &source, packages, Submodule::all(&source, &spec.base)?);
        let plain_path = workers::plain_link(&copy.root, &source.root);
        // These are the user's only words. What hooks report later also quotes test output.
        let words = format!("{}\n{}", spec.goal, spec.scope_text());
        controller
            .session
            .reports()
            .record_prompt(&words, Author::User, Some(Process::this()))
            .map_err(WorkError::Refused)?;
        Ok(Self { source, store, copy, cleaner, untracked, plain_path })
    }

    pub fn build(&mut self, controller: &mut Controller) -> Result<(), WorkError> {
        let (place, task) = (controller.tracked.place.clone(), controller.task().clone());
        let spec = &task.spec;
        if let Some(reason) = task.exhausted(Role::Builder) {
            return controller.end(EndingKind::Failed, &reason);
        }
        self.copy
            .reset(&self.store, task.candidate.as_ref().map_or(&spec.base, |candidate| &candidate.commit))?;
        if !self.set_up(controller)? {
            return Ok(());
        } else if let Some(reason) = controller.task().exhausted(Role::Builder) {
            return controller.end(EndingKind::Failed, &reason);
        } else if spec.set_up.is_some() {
            self.copy.note_set_up(&self.store)?;
        }
        let input = prompts::for_builder(&place, &task, workers::is_agent(&spec.builder))?;
        let job = Job { role: Role::Builder, worker: &spec.builder, input };
        let outcome = self.run(controller, job, &spec.builder.to_string(), None)?;
        outcome.record(controller, Role::Builder, spec.builder.to_string(), None)?;
        if controller.task().ending.is_some() {
            return Ok(());
        }
        // A builder that failed may also have broken its bounds, and is then not run again.
        let derived =
            inspect::derive(spec, &self.store, &mut self.copy, &prompts::commit_message(&place, &task));
        let derived = derived.and_then(|derived| Ok(inspect::check_secrets(derived, &outcome.secrets)?));
        match derived {
            Ok(_) | Err(WorkError::Violation(Violation::Empty)) if outcome.fault.is_some() => Ok(()),
            derived => self.adopt(controller, derived?),
        }
    }

    fn adopt(&self, controller: &mut Controller, derived: Derived) -> Result<(), WorkError> {
        let Derived { commit, tree, files, diff } = derived;
        let (place, spec) = (&controller.tracked.place, &controller.task().spec);
        let logs = Logs { roots: vec![place.root.clone()], project: Some(place.project.clone()) };
        let (mut blocked_before, mut is_reroll) = (Vec::new(), false);
        for other in (Tasks { logs: &logs, home: &controller.setup.home }).all()?.0 {
            let Task { candidate: Some(theirs), review: Some(review), spec: asked, .. } = &other.task else {
                continue;
            };
            if theirs.tree == tree && review.decision == Decision::Block {
                blocked_before.push(format!("{}: {}", other.id(), review.reason));
                is_reroll |= (&asked.goal, &asked.reviewer) == (&spec.goal, &spec.reviewer);
            }
        }
        if is_reroll {
            let reason = format!(
                "this reviewer has already blocked these same files, in {}",
                blocked_before.join("; ")
            );
            return controller.end(EndingKind::Blocked, &reason);
        }
        let shown = controller.session.screen().text(&diff);
        let (masked, diff) = (shown != diff, controller.session.task_steps().store_text(&shown)?);
        controller.advance(Step::Derived(Candidate { commit, tree, files, diff, masked, blocked_before }))
    }

    pub fn verify(&mut self, controller: &mut Controller) -> Result<(), WorkError> {
        let task = controller.task().clone();
        self.show(&task)?;
        if !self.set_up(controller)? {
            return Ok(());
        }
        for check in &task.spec.verify {
            if !self.passes(controller, Role::Verifier, check)? {
                return Ok(());
            }
        }
        let changes = self.copy.changes()?;
        let altered = changes.rewritten.iter().map(|(path, _)| path).chain(&changes.removed);
        controller.advance(Step::Verified {
            altered: altered.take(20).map(|path| path.display().to_string()).collect(),
        })
    }

    /// Returns whether the step that it is for can go on. If not, the task's record says what comes next.
    fn set_up(&self, controller: &mut Controller) -> Result<bool, WorkError> {
        let task = controller.task().clone();
        let is_proposed = task.spec.set_up.as_ref().is_some_and(|set_up| set_up.proposed);
        for command in task.set_up_commands() {
            if (is_proposed && set_up::is_needless(command, &self.copy.root))
                || self.passes(controller, Role::SetUp, command)?
            {
                continue;
            }
            match (task.phase, &task.candidate) {
                _ if controller.task().ending.is_some() => return Ok(false),
                // The last attempt has broken it, which is for the builder to mend.
                (Phase::Build, Some(_)) => {}
                (Phase::Build, None) if !is_proposed => {
                    return Err(WorkError::Unable(format!(
                        "the set-up `{command}` failed before anything was changed; `lodestar work show` has its \
                         output, and `--setup-host` opens a host to it"
                    )));
                }
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    /// Runs one command of the set-up or the verification, and records how it ended.
    fn passes(&self, controller: &mut Controller, role: Role, check: &Check) -> Result<bool, WorkError> {
        if let Some(reason) = controller.task().exhausted(role) {
            return controller.end(EndingKind::Failed, &reason).map(|()| false);
        }
        let worker = &Worker { command: check.command.clone(), ..Worker::of(WorkerKind::Cmd) };
        let job = Job { role, worker, input: String::new() };
        let outcome = self.run(controller, job, &check.to_string(), check.timeout_seconds)?;
        outcome.record(controller, role, check.to_string(), None)?;
        Ok(outcome.fault.is_none() && controller.task().ending.is_none())
    }

    pub fn review(&mut self, controller: &mut Controller) -> Result<(), WorkError> {
        let (place, task) = (controller.tracked.place.clone(), controller.task().clone());
        if let Some(reason) = task.exhausted(Role::Reviewer) {
            return controller.end(EndingKind::Failed, &reason);
        }
        let (candidate, reviewer) = (self.show(&task)?, &task.spec.reviewer);
        let input = prompts::for_reviewer(
            &place,
            &task,
            candidate,
            &self.store.diff(&task.spec.base, &candidate.commit)?,
        )?;
        let job = Job { role: Role::Reviewer, worker: reviewer, input: input.clone() };
        let mut outcome = self.run(controller, job, &reviewer.to_string(), None)?;
        // A block stands however the reviewer ended. An approval needs it to have ended well.
        let review = match verdict::find(&outcome.finished.answer, &input, candidate) {
            Ok(review) => {
                Some(review).filter(|review| review.decision == Decision::Block || outcome.fault.is_none())
            }
            Err(why) => {
                outcome.fault.get_or_insert_with(|| why.to_owned());
                None
            }
        };
        let mask = |text: &String| controller.session.screen().text(text).into_owned();
        let review = review.map(|review| Review {
            reason: mask(&review.reason),
            residual_risks: review.residual_risks.iter().map(mask).collect(),
            ..review
        });
        outcome.record(controller, Role::Reviewer, reviewer.to_string(), review)
    }

    /// Makes the copy exactly the candidate.
    fn show<'t>(&mut self, task: &'t Task) -> Result<&'t Candidate, WorkError> {
        let candidate = task.candidate.as_ref().ok_or(Violation::Empty)?;
        self.copy.reset(&self.store, &candidate.commit).map(|()| candidate)
    }

    /// When this returns, no process of the job is left.
    fn run(
        &self,
        controller: &mut Controller,
        job: Job,
        command: &str,
        timeout: Option<u64>,
    ) -> Result<Outcome, WorkError> {
        let (role, is_agent, [build, verify, review]) =
            (job.role, workers::is_agent(job.worker), ToolName::TASK_STEPS);
        let tool = match controller.task().phase {
            Phase::Build => build,
            Phase::Verify => verify,
            Phase::Review | Phase::Gate => review,
        };
        let running = controller
            .permit(Call::new(tool.into(), Json::of(&json!({"command": command})).unwrap_or_default()))?;
        let Controller { setup, tracked, .. } = &*controller;
        let (task, hooked) = (&tracked.task, tracked.task.prompts_hooked);
        let left = Duration::from_secs(task.spec.budget.seconds)
            .saturating_sub(Duration::from_millis(task.used.duration_ms));
        let limit = timeout.map_or(left, |seconds| left.min(Duration::from_secs(seconds)));
        let site = Site {
            setup,
            place: &tracked.place,
            task,
            source: &self.source,
            copy: &self.copy,
            untracked: &self.untracked,
            plain_path: self.plain_path.as_ref().map(|(link, _)| link.as_path()),
        };
        let (launched, since) = (site.launch(job), Instant::now());
        let ran = launched.and_then(|mut launched| {
            controller.advance(Step::Launched { role, command: command.to_owned() })?;
            let fault = watch(controller, &mut launched, role, limit);
            let secrets = std::mem::take(&mut launched.secrets);
            let finished = launched.finish()?;
            let fault = fault?.or_else(|| finished.reports_failure.then(|| "reported an error".to_owned()));
            Ok(Outcome { finished, fault, took: since.elapsed(), secrets })
        });
        let status = if ran.as_ref().is_ok_and(|outcome| outcome.fault.is_none()) {
            Status::Success
        } else {
            Status::Failure
        };
        drop(controller.session.complete(running, status, None));
        controller.session.task_steps().withdraw_requests("the worker that made it has ended")?;
        controller.catch_up()?;
        if is_agent && status == Status::Success && controller.task().prompts_hooked == hooked {
            let why = format!(
                "the {role} ran without Lodestar's hooks, so its work is not used; `lodestar doctor` checks them"
            );
            return Err(WorkError::Unable(why));
        }
        ran
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        if self.copy.size() >= LARGE_COPY {
            self.cleaner.dismiss();
        }
    }
}

/// Waits for a job, and returns what was wrong with how it ended.
fn watch(
    controller: &mut Controller,
    launched: &mut Launched,
    role: Role,
    limit: Duration,
) -> Result<Option<String>, WorkError> {
    let (setup, since) = (&controller.setup, Instant::now());
    let kill_switch = KillSwitch::new(&setup.home, &setup.cwd, &setup.config.kill_files);
    loop {
        let status = launched.wait(TICK)?;
        // Ctrl-C reaches the worker too, and its death then is no fault of its own.
        if controller.interrupt.load(Ordering::Relaxed) {
            return Err(WorkError::Interrupted);
        } else if let Some(status) = status {
            return Ok((!status.success()).then(|| describe(status)));
        }
        controller.catch_up()?;
        (controller.progress)(Progress::Waiting { on: role, so_far: since.elapsed() });
        if let Some(reason) = kill_switch.reason() {
            return Err(WorkError::Refused(Box::new(Refusal::new(RefusalKind::KillSwitch, reason))));
        } else if controller.task().ending.is_some() {
            return Ok(Some("was stopped".to_owned()));
        } else if since.elapsed() >= limit {
            return Ok(Some(format!("ran out of time after {}", duration(since.elapsed()))));
        }
    }
}

impl Outcome {
    fn record(
        &self,
        controller: &mut Controller,
        role: Role,
        command: String,
        review: Option<Review>,
    ) -> Result<(), WorkError> {
        let Finished { answer, errors, cost_usd, .. } = &self.finished;
        // An agent's notices matter only when it has failed.
        let parts = [answer.as_str(), if self.fault.is_some() { errors } else { "" }];
        let text = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n");
        let masked = controller.session.screen().text(end_of(&text, SCANNED_BYTES));
        let kept = end_of(&masked, KEPT_BYTES);
        let notice = if kept.len() < masked.len() { "[earlier output is left out]\n" } else { "" };
        let output = controller.session.task_steps().store_text(&format!("{notice}{kept}"))?;
        let (fault, duration_ms) = (self.fault.clone(), self.took.as_millis() as u64);
        controller.advance(Step::Ran(Run {
            role,
            command,
            fault,
            duration_ms,
            cost_usd: *cost_usd,
            output,
            review,
        }))
    }
}

fn end_of(text: &str, bytes: usize) -> &str {
    text.split_at(text.ceil_char_boundary(text.len().saturating_sub(bytes))).1
}
