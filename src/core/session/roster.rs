//! The sessions of one client that does not say which conversation a call belongs to. They may all
//! feed one model, so they inherit from each other.
//!
//! A roster is a folder in the user's home with a file for each session, which says where its log is,
//! and is locked for as long as a door serves it.

use std::collections::HashMap;
use std::fs::File;
use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::join::Related;
use super::ledger::Ledger;
use super::{Relatives, SessionError};
use crate::core::home::Home;
use crate::core::log::Place;
use crate::core::model::{Call, Digest, Level};
use crate::core::util::files::{self, At as _, FileError, Lock};
use crate::core::util::lineage::Process;

/// How long after its last sign of life a client may come back for a session that it did not end.
const RETURNS_WITHIN: Duration = Duration::from_secs(24 * 60 * 60);

pub struct Roster(PathBuf);

/// A session's file in a roster. It stays when this is dropped, unlocked.
pub struct Membership {
    _lock: Lock,
}

/// The other sessions that a client process has going, with each one's log as it was last looked at.
pub(super) struct Siblings {
    roster: Roster,
    _own: Membership,
    seen: HashMap<PathBuf, Sibling>,
}

struct Sibling {
    place: Option<Place>,
    log: Option<File>,
    length: Option<u64>,
}

impl Roster {
    /// For the clients that are known only as `name`, such as those that share a token.
    pub fn named(home: &Home, name: &str) -> Self {
        Self(home.rosters().join("named").join(Digest::of(name).short()))
    }

    /// For one client process. The rosters of those that have gone are removed.
    fn of_process(home: &Home, client: Process) -> Result<Self, FileError> {
        let all = home.rosters().join("processes");
        for folder in files::list(&all)? {
            let pid = folder.file_name().and_then(|name| name.to_str()?.split('-').next()?.parse().ok());
            if !pid.is_some_and(Process::exists) && !files::list(&folder)?.iter().any(|it| is_served(it)) {
                let _ = std::fs::remove_dir_all(&folder);
            }
        }
        Ok(Self(all.join(format!("{}-{}", client.pid, client.started))))
    }

    /// The file is locked before it can be seen, or it would pass for that of a session that has ended.
    pub fn enter(&self, place: &Place) -> Result<Membership, FileError> {
        files::create_folder(&self.0)?;
        let entry = self.entry(place);
        let mut draft = tempfile::Builder::new().prefix(".").tempfile_in(&self.0).at("write", &entry)?;
        draft.write_all(&serde_json::to_vec(place).at("write", &entry)?).at("write", &entry)?;
        draft.as_file().lock().at("lock", &entry)?;
        let file = draft.persist(&entry).map_err(|error| error.error).at("write", &entry)?;
        Ok(Membership { _lock: Lock(file) })
    }

    /// For a session that its client has said it is done with.
    pub fn remove(&self, place: &Place) -> Result<(), FileError> {
        files::remove(&self.entry(place)).map(drop)
    }

    fn entry(&self, place: &Place) -> PathBuf {
        self.0.join(Digest::of(place.records().as_os_str().as_encoded_bytes()).short())
    }
}

impl Relatives<'_> {
    /// From now on, inherits from every other session of this client process before each call.
    pub fn join_client(&mut self, client: Process) -> Result<(), SessionError> {
        let roster = Roster::of_process(&self.ledger.setup().home, client)?;
        let own = roster.enter(self.ledger.place())?;
        let ended: Vec<_> = files::list(&roster.0)?.into_iter().filter(|entry| !is_served(entry)).collect();
        self.related.siblings = Some(Siblings { roster, _own: own, seen: HashMap::new() });
        self.inherit_from_siblings()?;
        // The others find what those read in this session now.
        Ok(ended.iter().try_for_each(|entry| files::remove(entry).map(drop))?)
    }

    /// Inherits from each session of a roster that was cut off lately, since the client that begins
    /// this one may be coming back for any of them.
    pub fn inherit_interrupted(&mut self, roster: &Roster) -> Result<(), SessionError> {
        let is_recent = |path: &Path| {
            let age = path
                .metadata()
                .and_then(|meta| meta.modified())
                .map(|at| SystemTime::now().duration_since(at));
            age.is_ok_and(|age| age.unwrap_or_default() < RETURNS_WITHIN)
        };
        for entry in files::list(&roster.0)?.into_iter().filter(|entry| !is_served(entry)) {
            let place = place_in(&entry);
            if is_recent(&entry) || place.as_ref().is_some_and(|place| is_recent(&place.records())) {
                self.inherit(place.as_ref())?;
            } else {
                files::remove(&entry)?;
            }
        }
        Ok(())
    }

    fn inherit_from_siblings(&mut self) -> Result<(), SessionError> {
        let Some(mut siblings) = self.related.siblings.take() else { return Ok(()) };
        let inherited = siblings.catch_up(self);
        self.related.siblings = Some(siblings);
        inherited
    }
}

impl Related {
    /// Once a session has read untrusted text, nothing more that it could inherit bears on a mere read.
    pub(super) fn inherit_before(&mut self, ledger: &mut Ledger, call: &Call) -> Result<(), SessionError> {
        let only_reads = || {
            let grade = ledger.rules.book().grades.of_call(&call.tool, call.arguments.node());
            grade.is_some_and(|grade| {
                grade.level < Level::L3 && !grade.may_write() && !grade.reaches_outside()
            })
        };
        if self.siblings.is_none() || (ledger.log.state().reading.first_untrusted.is_some() && only_reads()) {
            return Ok(());
        }
        Relatives { ledger, related: self }.inherit_from_siblings()
    }
}

impl Siblings {
    /// A log is folded only if it has changed.
    fn catch_up(&mut self, heir: &mut Relatives) -> Result<(), SessionError> {
        let mut seen = std::mem::take(&mut self.seen);
        for entry in files::list(&self.roster.0)? {
            let known = seen.remove(&entry);
            let is_new = known.is_none();
            let mut sibling = known.unwrap_or_else(|| {
                let place = place_in(&entry);
                Sibling {
                    log: place.as_ref().and_then(|it| File::open(it.records()).ok()),
                    place,
                    length: None,
                }
            });
            let length = sibling.log.as_ref().and_then(|log| files::length(log).ok()?);
            if std::mem::replace(&mut sibling.length, length) != length || is_new {
                heir.inherit(sibling.place.as_ref())?;
            }
            self.seen.insert(entry, sibling);
        }
        Ok(())
    }
}

fn place_in(entry: &Path) -> Option<Place> {
    files::read_json(entry).ok()?
}

fn is_served(entry: &Path) -> bool {
    File::open(entry).map(Lock).is_ok_and(|file| file.0.try_lock_shared().is_err())
}
