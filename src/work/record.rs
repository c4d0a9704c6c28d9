//! Finding tasks among the logs, and keeping up with one.

use std::fs::{File, TryLockError};
use std::path::Path;
use std::time::{Duration, Instant};

use super::WorkError;
use crate::core::home::Home;
use crate::core::log::task::Step;
use crate::core::log::{self, Event, LogError, Logs, Place, Reader, Record, by_prefix};
use crate::core::model::{Digest, SessionId};
use crate::core::util::files::{self, At as _};
use crate::task::Task;

/// A task, as far as its log has been read.
pub struct Tracked {
    pub place: Place,
    pub task: Task,
    /// The hash of the line that holds the review.
    pub(super) evidence: Option<Digest>,
    reader: Reader,
}

impl Tracked {
    /// `None` for a session that is no task.
    pub fn read(place: &Place) -> Result<Option<Self>, LogError> {
        let mut reader = Reader::open(place)?;
        let Some(task) = Task::find(&mut reader)? else { return Ok(None) };
        let mut tracked = Self { place: place.clone(), task, evidence: None, reader };
        tracked.catch_up(|_| {}).map(|()| Some(tracked))
    }

    pub fn id(&self) -> &SessionId {
        &self.place.session
    }

    pub(super) fn catch_up(&mut self, mut visit: impl FnMut(&Record)) -> Result<(), LogError> {
        while let Some(record) = self.reader.read()? {
            if matches!(&record.event, Event::Task(step) if matches!(&**step, Step::Ran(run) if run.review.is_some()))
            {
                self.evidence = Some(self.reader.tip().hash);
            }
            self.task.apply(&record);
            visit(&record);
        }
        Ok(())
    }

    /// Whether a controller is at work on it now.
    pub fn is_running(&self) -> bool {
        let file = File::open(self.place.beside("lock"));
        file.is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}

/// The right to advance a task. The kernel takes it back however its holder dies.
pub(super) fn lock(place: &Place, patience: Duration) -> Result<File, WorkError> {
    let (path, since) = (place.beside("lock"), Instant::now());
    files::create_folder(&place.folder())?;
    let file = files::private().write(true).open(&path).at("open", &path)?;
    loop {
        match file.try_lock() {
            Ok(()) => return Ok(file),
            Err(TryLockError::Error(error)) => Err(error).at("lock", &path)?,
            Err(TryLockError::WouldBlock) if since.elapsed() > patience => {
                return Err(WorkError::Busy(place.session.clone()));
            }
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
        }
    }
}

/// The tasks in some logs.
pub struct Tasks<'a> {
    pub logs: &'a Logs,
    pub home: &'a Home,
}

impl Tasks<'_> {
    /// A log that came with a cloned repository names commands to run and a folder to remove, so
    /// only those that this user wrote count.
    fn places(&self) -> Result<Vec<Place>, LogError> {
        let mut places = self.logs.sessions()?;
        places.retain(|place| {
            place.session.as_str().starts_with(Task::PREFIX) && log::is_own(place, self.home)
        });
        Ok(places)
    }

    /// Oldest first, and then why any others cannot be read.
    pub fn all(&self) -> Result<(Vec<Tracked>, Vec<LogError>), LogError> {
        let (mut tasks, mut unreadable) = (Vec::new(), Vec::new());
        for place in self.places()? {
            match Tracked::read(&place) {
                Ok(task) => tasks.extend(task),
                Err(error) => unreadable.push(error),
            }
        }
        tasks.sort_by_key(|tracked| tracked.task.opened);
        Ok((tasks, unreadable))
    }

    /// The task that `typed` names, or else the latest of the repository that `cwd` is in, or else
    /// the latest of all.
    pub fn find(&self, typed: Option<&str>, cwd: &Path) -> Result<Tracked, WorkError> {
        let Some(typed) = typed else {
            // If the last one written cannot be read, it may be the one that is meant.
            self.places()?.last().map(Tracked::read).transpose()?;
            let tasks = self.all()?.0.into_iter();
            return tasks
                .max_by_key(|one| cwd.starts_with(&one.task.spec.repository))
                .ok_or(WorkError::NoTasks);
        };
        let missing = || LogError::NotFound { what: "task", typed: typed.to_owned() };
        let place = match by_prefix("task", &whole_id(typed), self.places()?, |place| place.session.as_str())
        {
            Err(LogError::NotFound { .. }) => Err(missing()),
            found => found,
        };
        Ok(Tracked::read(&place?)?.ok_or_else(missing)?)
    }
}

pub(super) fn whole_id(typed: &str) -> String {
    format!("{}{}", Task::PREFIX, typed.strip_prefix(Task::PREFIX).unwrap_or(typed))
}
