//! Sessions and their requests, for a process that looks again and again. A look costs a few `stat`s, however
//! many sessions there are.
//!
//! Each look is at the folders of logs, the latest sessions, and those with an open request. A new session
//! changes its folder, and so does a new request, since its door touches the folder. That an old session has
//! gone on without one is noticed by a sweep of them all, which is the rarer the more there are.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::{Duration, Instant, SystemTime};

use super::hold::REQUEST_LIFETIME;
use super::waiter::Waits;
use super::{Pending, RecentRequests};
use crate::core::approval::{StandingFolder, mailbox};
use crate::core::home::Home;
use crate::core::log::state::Settled;
use crate::core::log::{LogError, Logs, Place};
use crate::core::model::{RequestId, Time};
use crate::core::util::files::Stamp;

/// How many sessions count as the latest.
const LATEST: usize = 16;
const BETWEEN_SWEEPS_PER_SESSION: Duration = Duration::from_millis(6);
/// With more folders than this, looks are spaced out too.
const FEW_FOLDERS: usize = 16;
const BETWEEN_LOOKS_PER_FOLDER: Duration = Duration::from_millis(8);
/// No file changes when a request or a grant expires, or a waiting hook is killed.
const REREAD_AWAITED: Duration = Duration::from_secs(1);
const REREAD_OTHERS: Duration = Duration::from_secs(15);

pub struct Lookout {
    home: Home,
    folders: HashMap<PathBuf, Stamp>,
    /// The one last written to is at the end.
    sessions: Vec<Sighting>,
    looked: Option<Instant>,
    swept: Option<Instant>,
}

/// A session as it was last seen.
pub struct Sighting {
    pub place: Place,
    /// Of its log.
    stamp: Stamp,
    /// When it was last written to, and its length.
    rank: Option<(SystemTime, u64)>,
    requests: RecentRequests,
    /// When `requests` were read, and the state then of the other files that they depend on.
    read: Option<(Instant, Vec<Stamp>)>,
}

/// Changes whenever a session's log does, or its requests may have.
pub type Version = (Stamp, Option<Instant>);

impl Lookout {
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone(), folders: HashMap::new(), sessions: Vec::new(), looked: None, swept: None }
    }

    /// Whether it is too soon for another look.
    pub fn is_resting(&self) -> bool {
        is_within(self.looked, BETWEEN_LOOKS_PER_FOLDER, self.folders.len().saturating_sub(FEW_FOLDERS))
    }

    pub fn look(&mut self, logs: &Logs) -> Result<(), LogError> {
        self.list(logs)?;
        let (first_latest, mut has_moved) = (self.sessions.len().saturating_sub(LATEST), false);
        for (at, session) in self.sessions.iter_mut().enumerate() {
            if at >= first_latest || session.is_open() {
                has_moved |= session.look(&self.home);
            }
        }
        if has_moved {
            self.sessions.sort_by_key(|session| session.rank);
        }
        self.looked = Some(Instant::now());
        Ok(())
    }

    /// Has the next look read the open requests again.
    pub fn forget(&mut self) {
        self.looked = None;
        self.sessions.iter_mut().filter(|session| session.is_open()).for_each(|session| session.read = None);
    }

    /// The latest first.
    pub fn sessions(&self) -> impl Iterator<Item = &Sighting> {
        self.sessions.iter().rev()
    }

    /// Oldest first.
    pub fn pending(&self) -> Vec<&Pending> {
        let mut all: Vec<_> = self.sessions.iter().flat_map(|session| &session.requests.pending).collect();
        all.sort_by_key(|pending| pending.made);
        all
    }

    pub fn settled(&self, request: &RequestId) -> Option<Settled> {
        let mut all = self.sessions().flat_map(|session| &session.requests.settled);
        all.find(|(id, _)| id == request).map(|(_, how)| *how)
    }

    /// Why some recent sessions' requests are not known.
    pub fn unreadable(&self) -> impl Iterator<Item = &LogError> {
        self.sessions().flat_map(|session| &session.requests.unreadable)
    }

    /// Goes through the folders that have changed, or through all if a sweep is due.
    fn list(&mut self, logs: &Logs) -> Result<(), LogError> {
        let stamped = |folder: PathBuf| (folder.clone(), Stamp::of(&folder));
        let folders: HashMap<_, _> = logs.project_folders()?.into_iter().map(stamped).collect();
        let sweeps = !is_within(self.swept, BETWEEN_SWEEPS_PER_SESSION, self.sessions.len());
        let differs = |folder: &&PathBuf| sweeps || folders.get(*folder) != self.folders.get(*folder);
        let changed: HashSet<_> =
            folders.keys().chain(self.folders.keys()).filter(differs).cloned().collect();
        if changed.is_empty() {
            return Ok(());
        }
        let mut places = Vec::new();
        for folder in changed.iter().filter(|folder| folders.contains_key(*folder)) {
            places.extend(Logs::sessions_in(folder)?);
        }
        let taken = self.sessions.extract_if(.., |session| changed.contains(&session.place.folder()));
        let mut known: HashMap<_, _> = taken.map(|it| (it.place.records().into_os_string(), it)).collect();
        for place in places {
            let mut session =
                known.remove(place.records().as_os_str()).unwrap_or_else(|| Sighting::new(place));
            session.look(&self.home);
            self.sessions.push(session);
        }
        self.sessions.sort_by_key(|session| session.rank);
        (self.folders, self.swept) = (folders, if sweeps { Some(Instant::now()) } else { self.swept });
        Ok(())
    }
}

impl Sighting {
    fn new(place: Place) -> Self {
        Self { place, stamp: Stamp::default(), rank: None, requests: RecentRequests::default(), read: None }
    }

    pub fn version(&self) -> Version {
        (self.stamp, self.read.as_ref().map(|(when, _)| *when))
    }

    /// Whether its requests can change while its log does not.
    fn is_open(&self) -> bool {
        let RecentRequests { pending, unspent, granted_late, unreadable, .. } = &self.requests;
        !(pending.is_empty() && unspent.is_empty() && granted_late.is_empty() && unreadable.is_empty())
    }

    /// Returns whether its log has changed.
    fn look(&mut self, home: &Home) -> bool {
        let stamp = Stamp::of(&self.place.records());
        let has_changed = std::mem::replace(&mut self.stamp, stamp) != stamp;
        if has_changed {
            self.rank = self.place.rank();
        }
        if has_changed || (self.is_open() && !self.is_current(home)) {
            let age = self.rank.and_then(|(written, _)| written.elapsed().ok());
            (self.read, self.requests) = (None, RecentRequests::default());
            if self.rank.is_some() && age < Some(REQUEST_LIFETIME) {
                self.read = Some((Instant::now(), self.beside(home)));
                self.requests = RecentRequests::of(&self.place, home);
            }
        }
        has_changed
    }

    fn is_current(&self, home: &Home) -> bool {
        let is_awaited = self.requests.pending.iter().any(|pending| pending.time_left(Time::now()).is_some());
        let lasts = if is_awaited { REREAD_AWAITED } else { REREAD_OTHERS };
        self.read
            .as_ref()
            .is_some_and(|(when, beside)| when.elapsed() < lasts && *beside == self.beside(home))
    }

    fn beside(&self, home: &Home) -> Vec<Stamp> {
        let (place, standing) = (&self.place, StandingFolder::new(&self.place.folder(), home));
        let paths = [
            place.mailbox(),
            mailbox::revocations(&place.mailbox()),
            Waits::folder(place),
            standing.path().to_owned(),
            home.last_stop(),
            home.approvers(),
        ];
        paths.iter().map(|path| Stamp::of(path)).collect()
    }
}

/// Whether `count` times `each` has yet to pass.
fn is_within(since: Option<Instant>, each: Duration, count: usize) -> bool {
    since.is_some_and(|since| since.elapsed() < each.saturating_mul(count.try_into().unwrap_or(u32::MAX)))
}
