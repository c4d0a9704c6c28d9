//! What the dashboard knows, whatever asks for it.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use askama::Template;
use serde::Serialize;

use super::ViewError;
use super::watch::{Feed, Update, Watch};
use crate::core::firewall::memory::store::Store;
use crate::core::home::Home;
use crate::core::home::stop::{KillSwitch, Stop};
use crate::core::log::state::{State, Tally};
use crate::core::log::{self, LogError, Logs, Place, Reader};
use crate::core::model::{Digest, Effect, ProjectId, SessionId};
use crate::core::session::{Pending, RecentRequests};
use crate::core::util::files::Stamp;
use crate::report::html::{self, filters};
use crate::report::{Field, Filter, Report, calls_in};

/// Sessions kept up to date at once, one for each open tab or so.
const MAX_WATCHED: usize = 4;
const LISTED_SESSIONS: usize = 50;
const LISTED_HOLDS: usize = 20;
/// Arguments are shown whole or not at all, since a part could pass for the whole.
const SHOWN_ARGUMENT_BYTES: u64 = 16 << 10;

/// Asked afresh each time, since new log roots appear while the dashboard runs.
pub type FindLogs = Box<dyn Fn() -> Result<Logs, String> + Send + Sync>;

/// The store of a session's beliefs, if that is not the embedded one.
pub type FindStore = Box<dyn Fn(&Place) -> Option<Arc<dyn Store>> + Send + Sync>;

pub struct Board {
    home: Home,
    find_logs: FindLogs,
    find_store: FindStore,
    tallies: Mutex<HashMap<String, (Stamp, Option<Tally>)>>,
    /// The one last asked for is at the back.
    watched: Mutex<VecDeque<Watch>>,
}

#[derive(Serialize)]
pub struct SessionRow {
    key: String,
    project: ProjectId,
    session: SessionId,
    /// Absent if the log cannot be read.
    #[serde(flatten)]
    tally: Option<Tally>,
}

/// What stands around any one session's panels.
#[derive(Serialize)]
pub struct Overview {
    latest: Option<String>,
    /// Why everything is stopped, if it is.
    stopped: Option<String>,
    sessions: String,
    holds: String,
}

#[derive(Template)]
#[template(path = "view/sessions.html")]
struct Sessions<'a> {
    rows: &'a [SessionRow],
}

#[derive(Template)]
#[template(path = "view/holds.html")]
struct Holds<'a> {
    pending: &'a [Pending],
}

impl Holds<'_> {
    fn listed(&self) -> impl Iterator<Item = &Pending> {
        self.pending.iter().take(LISTED_HOLDS)
    }

    fn unlisted(&self) -> usize {
        self.pending.len().saturating_sub(LISTED_HOLDS)
    }

    fn arguments(pending: &Pending) -> Option<Vec<Field>> {
        let is_small = pending.request.arguments.size() <= SHOWN_ARGUMENT_BYTES;
        let arguments = is_small.then(|| pending.arguments())?.ok()?;
        Some(Field::all_of(arguments.node())).filter(|fields| !fields.is_empty() || arguments.raw() == "{}")
    }
}

/// A request names a session by this, so that no path is ever made from what it sends. Two log roots
/// can have a project and a session of the same names.
pub fn key_of(place: &Place) -> String {
    Digest::of(place.records().as_os_str().as_encoded_bytes()).short()
}

/// Both caches can be rebuilt, so a panic elsewhere is no reason to stop answering.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Board {
    pub fn new(home: Home, find_logs: FindLogs, find_store: FindStore) -> Self {
        Self { home, find_logs, find_store, tallies: Mutex::default(), watched: Mutex::default() }
    }

    /// The latest first.
    pub fn sessions(&self, limit: usize) -> Result<Vec<SessionRow>, ViewError> {
        let row = |place: Place| SessionRow {
            key: key_of(&place),
            tally: self.tally(&place),
            project: place.project,
            session: place.session,
        };
        let places = self.logs()?.sessions()?.into_iter().rev();
        Ok(places.filter(|place| place.session != SessionId::of_memory()).take(limit).map(row).collect())
    }

    pub fn overview(&self) -> Result<Overview, ViewError> {
        let (rows, recent) =
            (self.sessions(LISTED_SESSIONS)?, RecentRequests::read(&self.logs()?, &self.home)?);
        Ok(Overview {
            latest: rows.first().map(|row| row.key.clone()),
            stopped: KillSwitch::new(&self.home, self.home.user(), &[]).reason(),
            sessions: html::finish(&Sessions { rows: &rows }),
            holds: html::finish(&Holds { pending: &recent.pending }),
        })
    }

    pub fn panels(&self, key: &str, seen: &str) -> Result<Update, ViewError> {
        let place = self.place(key)?;
        let mut watched = lock(&self.watched);
        let known =
            watched.iter().position(|watch| *watch.place() == place).and_then(|at| watched.remove(at));
        let mut watch = known.unwrap_or_else(|| Watch::new(&place));
        let update = watch.update(&self.home, seen, || self.tally(&place))?;
        if watched.len() == MAX_WATCHED {
            watched.pop_front();
        }
        watched.push_back(watch);
        Ok(update)
    }

    /// The feed's rows for those calls of the whole session that match.
    pub fn search(&self, key: &str, text: &str, verdict: Option<Effect>) -> Result<String, ViewError> {
        let (place, mut filter) = (self.place(key)?, Filter::containing(text)?);
        filter.verdicts.extend(verdict);
        let calls = calls_in(&place, &self.home, Reader::open(&place)?, &filter, html::ROWS_AT_EACH_END);
        Ok(Feed::of(&calls))
    }

    /// Read and verified afresh, as `lodestar report` would.
    pub fn report(&self, key: &str, rows: usize) -> Result<Report, ViewError> {
        let place = self.place(key)?;
        let mut report = Report::read(&place, &self.home, rows)?;
        // If this fails, the report says that its beliefs are as they were adopted.
        let _ = report.update_beliefs(&place, &self.home, (self.find_store)(&place), false);
        Ok(report)
    }

    pub fn stop(&self) -> Result<(), ViewError> {
        Ok(Stop::throw(&self.home, Some("stopped from the dashboard".to_owned())).map_err(LogError::from)?)
    }

    fn logs(&self) -> Result<Logs, ViewError> {
        (self.find_logs)().map_err(ViewError::Find)
    }

    fn place(&self, key: &str) -> Result<Place, ViewError> {
        self.logs()?.sessions()?.into_iter().rfind(|place| key_of(place) == key).ok_or(ViewError::NoSession)
    }

    fn tally(&self, place: &Place) -> Option<Tally> {
        let (key, stamp) = (key_of(place), Stamp::of(&place.records()));
        let known = lock(&self.tallies).get(&key).filter(|(then, _)| *then == stamp).map(|(_, tally)| *tally);
        known.unwrap_or_else(|| {
            let tally = log::fold::<State>(place).ok().map(|state| state.tally);
            lock(&self.tallies).insert(key, (stamp, tally));
            tally
        })
    }
}
