//! The one process that may advance a task. It keeps no state of its own: it reads what is next
//! from the log, does that, and records it, so it can be killed at any moment and started again.

use std::fs::File;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::approval::Approval;
use super::plan::Plan;
use super::record::lock;
use super::source::Source;
use super::steps::Bench;
use super::store::Store;
use super::{Tracked, WorkError, rules};
use crate::core::config::{Project, Setup};
use crate::core::gate::Running;
use crate::core::home::Home;
use crate::core::log::task::{Binding, Ending, EndingKind, Role, Step};
use crate::core::log::{Place, Record};
use crate::core::model::{Call, Door, Status, Time};
use crate::core::session::Session;
use crate::core::util::files;
use crate::task::{Phase, Task, folder};

/// Long enough for another command's turn at the lock, which is not a run.
const BRIEF_WAIT: Duration = Duration::from_secs(3);
/// For a running controller to notice that its task was cancelled.
const CANCEL_WAIT: Duration = Duration::from_secs(60);

pub enum Progress<'a> {
    /// Each new record of the task's log, a worker's calls included.
    Recorded(&'a Record),
    Waiting {
        on: Role,
        so_far: Duration,
    },
}

pub struct Controller<'a> {
    /// The repository's rules, as the user has them.
    pub(super) setup: Setup,
    pub(super) session: Session,
    pub(super) tracked: Tracked,
    pub(super) progress: &'a mut dyn FnMut(Progress),
    /// Set this, as from a signal, to stop the worker and leave the task to be resumed.
    pub interrupt: Arc<AtomicBool>,
    _lock: File,
}

impl<'a> Controller<'a> {
    pub fn open(plan: Plan, progress: &'a mut dyn FnMut(Progress)) -> Result<Self, WorkError> {
        let Plan { spec, place, folder, setup, .. } = plan;
        let (held, mut session) = (lock(&place, Duration::ZERO)?, join(&setup, &place)?);
        if Tracked::read(&place)?.is_some() {
            return Err(WorkError::Busy(place.session));
        }
        session.task_steps().advance_task(Step::Opened { spec: Box::new(spec), folder })?;
        let tracked = Tracked::read(&place)?.ok_or(WorkError::NoTasks)?;
        Ok(Self { setup, session, tracked, progress, interrupt: Arc::default(), _lock: held })
    }

    /// Takes over a task that no other process is running.
    pub fn take(
        home: &Home,
        tracked: Tracked,
        progress: &'a mut dyn FnMut(Progress),
    ) -> Result<Self, WorkError> {
        let (held, setup) = (lock(&tracked.place, BRIEF_WAIT)?, rules::of_task(home, &tracked.task.spec)?);
        super::approval::check_log(&tracked, home)?;
        let session = join(&setup, &tracked.place)?;
        let mut controller =
            Self { setup, session, tracked, progress, interrupt: Arc::default(), _lock: held };
        controller.catch_up()?;
        Ok(controller)
    }

    pub fn tracked(&self) -> &Tracked {
        &self.tracked
    }

    pub(super) fn task(&self) -> &Task {
        &self.tracked.task
    }

    /// Runs until the task has ended or is at the human gate. After an error it can be resumed.
    pub fn run(&mut self) -> Result<(), WorkError> {
        let ran = self.work().and_then(|()| self.ask());
        match ran {
            Err(WorkError::Violation(violation)) => self.end(EndingKind::Failed, &violation.to_string()),
            Err(error) => {
                let reason = self.session.screen().text(&error.to_string()).into_owned();
                // The error is what matters, whether or not it can be recorded.
                let _ = self.advance(Step::Interrupted { reason });
                Err(error)
            }
            Ok(()) => Ok(()),
        }
    }

    fn work(&mut self) -> Result<(), WorkError> {
        if self.task().ending.is_some() || self.task().phase == Phase::Gate {
            return Ok(());
        }
        let mut bench = Bench::new(self)?;
        while self.task().ending.is_none() {
            match self.task().phase {
                Phase::Build => bench.build(self)?,
                Phase::Verify => bench.verify(self)?,
                Phase::Review => bench.review(self)?,
                Phase::Gate => break,
            }
        }
        Ok(())
    }

    /// Puts the candidate before a person, unless it is before them already or they have answered.
    fn ask(&mut self) -> Result<(), WorkError> {
        if self.task().ending.is_some() {
            return Ok(());
        }
        match self.settle()? {
            Approval::Waiting { .. } | Approval::Denied(_) => return Ok(()),
            Approval::Granted { .. } if !self.has_lost_receipt() => return Ok(()),
            Approval::Granted { .. } | Approval::Unasked | Approval::Lapsed(_) => {}
        }
        let binding = self.tracked.binding(&Source::around(&self.task().spec.repository)?)?;
        self.session.task_steps().withdraw_requests("the task is put before a person afresh")?;
        self.advance(Step::Asked(Box::new(binding.clone())))?;
        let verdict = self.propose(&binding)?;
        match self.task().gate.as_ref().and_then(|gate| gate.request.as_ref()) {
            Some(_) => Ok(()),
            None => verdict,
        }
    }

    /// Puts a person's answer on the record, and has the gate judge the call again by it.
    pub(super) fn settle(&mut self) -> Result<Approval, WorkError> {
        let approval = self.tracked.approval(&self.setup)?;
        let Some(gate) = self.task().gate.clone().filter(|gate| !gate.is_released) else {
            return Ok(approval);
        };
        match &approval {
            Approval::Granted { .. } => self.propose(&gate.binding)??,
            Approval::Denied(reason) => {
                drop(self.propose(&gate.binding)?);
                self.end(EndingKind::Denied, reason)?;
            }
            Approval::Unasked | Approval::Waiting { .. } | Approval::Lapsed(_) => {}
        }
        Ok(approval)
    }

    /// The inner result is whether the gate let the call through.
    fn propose(&mut self, binding: &Binding) -> Result<Result<(), WorkError>, WorkError> {
        let verdict = self.permit(binding.call());
        let verdict = verdict.map(|running| drop(self.session.complete(running, Status::Success, None)));
        self.session.idle();
        self.catch_up().map(|()| verdict)
    }

    pub(super) fn permit(&mut self, call: Call) -> Result<Running, WorkError> {
        let permit = self.session.propose(call).impatient().wait(&mut self.session, || false);
        permit.map(|permit| permit.spend().1).map_err(WorkError::Refused)
    }

    /// A receipt that expired unspent is replaced only on a new approval.
    fn has_lost_receipt(&self) -> bool {
        let mut receipts = self.task().gate.iter().flat_map(|gate| &gate.receipts);
        receipts.any(|(receipt, is_spent)| !is_spent && receipt.body.expires <= Time::now())
    }

    pub(super) fn advance(&mut self, step: Step) -> Result<(), WorkError> {
        self.session.task_steps().advance_task(step)?;
        self.catch_up()
    }

    pub(super) fn catch_up(&mut self) -> Result<(), WorkError> {
        Ok(self.tracked.catch_up(|record| (self.progress)(Progress::Recorded(record)))?)
    }

    pub(super) fn end(&mut self, kind: EndingKind, reason: &str) -> Result<(), WorkError> {
        self.session.task_steps().withdraw_requests("its task has ended")?;
        let reason = self.session.screen().text(reason).into_owned();
        self.advance(Step::Ended(Ending { kind, reason }))
    }

    /// Stops a task wherever it stands, ends any approval that it has, and removes its files.
    pub fn cancel(home: &Home, tracked: &mut Tracked, reason: &str) -> Result<(), WorkError> {
        // A task can be cancelled even when its rules can no longer be loaded.
        let spec = &tracked.task.spec;
        let setup = rules::of_task(home, spec)
            .unwrap_or_else(|_| Setup::builtin(home.clone(), Project::around(&spec.repository, home)));
        let mut session = join(&setup, &tracked.place)?;
        if tracked.task.ending.is_none() {
            let reason = session.screen().text(reason).into_owned();
            session.task_steps().advance_task(Step::Ended(Ending { kind: EndingKind::Cancelled, reason }))?;
        }
        let _held = lock(&tracked.place, CANCEL_WAIT)?;
        session.task_steps().withdraw_requests("its task was cancelled")?;
        session.idle();
        folder::of(&tracked.place, home).iter().try_for_each(|own| folder::remove(own))?;
        Ok(tracked.catch_up(|_| {})?)
    }
}

impl Drop for Controller<'_> {
    fn drop(&mut self) {
        self.session.idle();
        // What has not reached a team's database is sent in the background.
        let _ = self.session.flush();
        let Task { ending, candidate, folder, .. } = self.task();
        if ending.is_some() && candidate.is_none() {
            // There is nothing in it to look at. A large copy may still be on its way out.
            let _ = folder::remove(&Store::of(folder).path).map(|()| std::fs::remove_dir(folder));
        }
    }
}

fn join(setup: &Setup, place: &Place) -> Result<Session, WorkError> {
    files::create_folder(&place.folder())?;
    Ok(Session::open(rules::for_controller(setup.clone(), place), place.session.clone(), Door::Work)?)
}
