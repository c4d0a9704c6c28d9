//! Keeping a project's logs within a size, unasked. A door only starts that, once a day and in a process
//! of its own. Under the default bound, nothing goes until two weeks after the user was first told.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};

use crate::core::config::{LogsConfig, Setup};
use crate::core::home::Home;
use crate::core::log::{self, Event, Fold, Place, Record, Tombstone};
use crate::core::model::{Digest, SessionId, Time};
use crate::core::util::files::{self, At as _, FileError, Format, Lock};
use crate::core::util::process;
use crate::core::util::text::{count, size};

const DAY: Duration = Duration::from_hours(24);
const NOTICE: Duration = Duration::from_hours(14 * 24);

const WISH: &str = "wish";
const STATUS: &str = "status.json";
const TOLD: &str = "told.json";

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bound {
    pub prunes: bool,
    pub max_bytes: u64,
    pub keep_days: u32,
}

/// The bound of one config that writes to the project's logs. Its file's time is when a door last looked.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
struct Wish {
    format: Format<1>,
    /// `None` for the configs that are found.
    named: Option<PathBuf>,
    bound: Bound,
}

/// What the last look came to.
#[derive(Default, Serialize, Deserialize)]
pub struct Status {
    pub format: Format<1>,
    /// Of the sessions that were left.
    pub bytes: u64,
    /// How many of them go once the user has had notice.
    pub waiting: usize,
    pub failure: Option<String>,
}

/// What is kept in the user's home about one project's bound.
pub struct Retention {
    /// The project's `memory` log.
    memory: Place,
    folder: PathBuf,
}

impl From<LogsConfig> for Bound {
    fn from(config: LogsConfig) -> Self {
        Self { prunes: config.prune, max_bytes: config.max_size.bytes(), keep_days: config.keep_days }
    }
}

impl Bound {
    /// Sessions with no record since then may go.
    pub fn cutoff(self) -> Time {
        let then = Time::now().timestamp().checked_sub(DAY.saturating_mul(self.keep_days));
        then.map(Time::from).unwrap_or_default()
    }

    fn is_default(self) -> bool {
        self == LogsConfig::default().into()
    }
}

impl Retention {
    pub fn new(memory: Place, home: &Home) -> Self {
        Self { folder: home.retention(&memory.folder()), memory }
    }

    pub fn of(setup: &Setup) -> Self {
        let memory =
            Place { root: setup.log_root(), project: setup.project_id(), session: SessionId::of_memory() };
        Self::new(memory, &setup.home)
    }

    /// Notes this door's bound, and starts a look if a day has passed. The door's `own` session stays, since
    /// it may be an old one that is being resumed. A failure only puts the look off.
    pub fn start_if_due(setup: &Setup, own: Option<&SessionId>) {
        // What a sandbox asks for is not the user's wish.
        if setup.guest.is_some() {
            return;
        }
        let retention = Self::of(setup);
        if !retention.claim_look(setup).unwrap_or(false) {
            return;
        }
        let (Ok(program), Place { root, project, .. }) = (std::env::current_exe(), &retention.memory) else {
            return;
        };
        let mut command = Command::new(program);
        command.args(["log", "prune", "--to-bound"]).arg(format!("--project={project}"));
        command.arg("--log-root").arg(root).args(own.map(|own| format!("--resumed={own}")));
        process::start_unattended(command.env("LODESTAR_HOME", setup.home.root()));
    }

    fn claim_look(&self, setup: &Setup) -> Result<bool, FileError> {
        let named = setup.named.as_ref().and_then(|path| std::path::absolute(path).ok());
        let name = Digest::of(named.as_deref().unwrap_or(Path::new("")).as_os_str().as_encoded_bytes());
        let path = self.folder.join(name.short()).with_extension(WISH);
        let wish = Wish { format: Format, named, bound: setup.config.logs.into() };
        if files::read_json(&path).ok().flatten().as_ref() != Some(&wish) {
            return files::write_json(&path, &wish).map(|()| false);
        }
        let file = File::open(&path).at("open", &path)?;
        let looked = file.metadata().and_then(|about| about.modified()).at("read", &path)?;
        if !wish.bound.prunes || looked.elapsed().is_ok_and(|age| age < DAY) {
            return Ok(false);
        }
        file.set_modified(SystemTime::now()).map(|()| true).at("write", &path)
    }

    /// `None` while another process is looking.
    pub fn lock(&self) -> Result<Option<Lock>, FileError> {
        let path = self.folder.join("lock");
        files::create_folder(&self.folder)?;
        let file = files::private().write(true).open(&path).at("open", &path)?;
        Ok(file.try_lock().is_ok().then_some(Lock(file)))
    }

    /// The most that any config of the project keeps. `None` if no door has said.
    pub fn bound(&self) -> Result<Option<Bound>, FileError> {
        Ok(self.wished()?.into_iter().reduce(|a, b| Bound {
            prunes: a.prunes && b.prunes,
            max_bytes: a.max_bytes.max(b.max_bytes),
            keep_days: a.keep_days.max(b.keep_days),
        }))
    }

    fn wished(&self) -> Result<Vec<Bound>, FileError> {
        let mut bounds = Vec::new();
        for path in files::list(&self.folder)?.iter().filter(|path| path.extension() == Some(WISH.as_ref())) {
            let wish = files::read_json::<Wish>(path)?;
            bounds.extend(wish.filter(|it| it.named.as_deref().is_none_or(Path::exists)).map(|it| it.bound));
        }
        Ok(bounds)
    }

    /// Whether the user chose the bound, or was told of the default long enough ago.
    pub fn has_had_notice(&self) -> Result<bool, FileError> {
        Ok(!self.wished()?.into_iter().any(Bound::is_default)
            || self.told().is_some_and(|told| Time::now().since(told) >= NOTICE))
    }

    pub fn save(&self, status: &Status) -> Result<(), FileError> {
        files::write_json(&self.folder.join(STATUS), status)
    }

    pub fn status(&self) -> Status {
        files::read_json(&self.folder.join(STATUS)).ok().flatten().unwrap_or_default()
    }

    fn told(&self) -> Option<Time> {
        files::read_json(&self.folder.join(TOLD)).ok()?
    }

    /// What is about to go, if anything is. The caller must show it: the notice runs from the first time.
    pub fn warning(&self) -> Option<String> {
        let Status { bytes, waiting, .. } = Some(self.status()).filter(|status| status.waiting > 0)?;
        let bound = self.bound().ok()?.filter(|bound| bound.prunes)?;
        let told = self.told().unwrap_or_else(|| {
            let now = Time::now();
            // Unless this is saved, the notice has not begun.
            let _ = files::write_json(&self.folder.join(TOLD), &now);
            now
        });
        Some(format!(
            "the logs of {} take {}, past their bound of {}. From {} on, the oldest that are unused for {} days \
             will be pruned, starting with {}. To keep them, set `logs.prune` to false or raise `logs.max_size`",
            self.memory.project,
            size(bytes),
            size(bound.max_bytes),
            day(told.plus(NOTICE)),
            bound.keep_days,
            count(waiting, "session"),
        ))
    }

    /// What has been pruned so far, by a person or by the bound.
    pub fn account(&self) -> Option<String> {
        let memory = Some(&self.memory).filter(|memory| Tombstone::is_any_beside(memory))?;
        let Removals { sessions, bytes, newest, at } = log::fold(memory).ok()?;
        Some(format!(
            "pruning has removed {} of {} ({}), none used after {}, the last on {}; `lodestar log show memory` \
             lists them",
            count(sessions, "session"),
            self.memory.project,
            size(bytes),
            day(newest),
            day(at?),
        ))
    }
}

#[derive(Default, Serialize, Deserialize)]
struct Removals {
    sessions: usize,
    bytes: u64,
    /// The latest record in any of them.
    newest: Time,
    at: Option<Time>,
}

impl Fold for Removals {
    const SNAPSHOT: &'static str = "removals";

    fn apply(&mut self, record: &Record) {
        if let Event::Pruned(pruned) = &record.event {
            self.sessions += 1;
            self.bytes = self.bytes.saturating_add(pruned.removed.bytes);
            (self.newest, self.at) = (self.newest.max(pruned.removed.last), Some(record.time));
        }
    }
}

fn day(time: Time) -> String {
    time.timestamp().strftime("%F").to_string()
}
