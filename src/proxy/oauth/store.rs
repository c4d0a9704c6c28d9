//! Logins on disk, in `$LODESTAR_HOME`, which no governed call may read. Each is found by its server's
//! URL and never by its name, so renaming or repointing a server cannot send a token elsewhere.

use std::fs::{File, TryLockError};
use std::io;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use url::Url;

use super::Challenge;
use super::tokens::Login;
use crate::core::home::Home;
use crate::core::model::{Digest, ServerName, Time};
use crate::core::util::files::{self, At as _, FileError, Format, Stamp};
use crate::core::util::words;

/// Longer than any holder of the lock may wait for the network.
const LOCK_WAIT: Duration = Duration::from_secs(45);
const LOCK_POLL: Duration = Duration::from_millis(10);

#[derive(Clone)]
pub struct Store {
    path: PathBuf,
    server: ServerName,
    url: Url,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    format: Format<1>,
    /// The name that the server was last used by.
    pub server: ServerName,
    pub url: Url,
    pub login: Option<Login>,
    /// What the server last refused a proxy for, which the next login should satisfy.
    pub asked: Option<Challenge>,
}

words!(Standing {
    Active = "active",
    /// There is a login, and the server wants more than it allows.
    Insufficient = "insufficient",
    Needed = "needed",
});

/// The right to change a record.
pub(super) struct Lock<'a> {
    store: &'a Store,
    _file: File,
}

impl Store {
    pub fn new(home: &Home, server: &ServerName, url: &Url) -> Self {
        let name = hex::encode(Digest::of(url.as_str().trim_end_matches('/')).bytes());
        Self { path: home.logins().join(format!("{name}.json")), server: server.clone(), url: url.clone() }
    }

    pub fn all(home: &Home) -> Result<Vec<Record>, FileError> {
        let paths = files::list(&home.logins())?;
        let records = paths.iter().filter(|path| path.extension() == Some("json".as_ref()));
        records.filter_map(|path| files::read_json(path).transpose()).collect()
    }

    pub fn read(&self) -> Result<Option<Record>, FileError> {
        files::read_json(&self.path)
    }

    pub fn server(&self) -> &ServerName {
        &self.server
    }

    pub fn stamp(&self) -> Stamp {
        Stamp::of(&self.path)
    }

    /// Notes what the server asks for, or with `None` that it is content.
    pub fn note(&self, asked: Option<Challenge>) -> Result<(), FileError> {
        let lock = self.lock()?;
        let earlier = self.read()?;
        if earlier.as_ref().is_some_and(|earlier| earlier.asked == asked && earlier.server == self.server) {
            return Ok(());
        }
        match (earlier.and_then(|earlier| earlier.login), asked) {
            (None, None) => lock.remove(),
            (login, asked) => lock.write(&self.record(login, asked)),
        }
    }

    pub(super) fn record(&self, login: Option<Login>, asked: Option<Challenge>) -> Record {
        Record { format: Format, server: self.server.clone(), url: self.url.clone(), login, asked }
    }

    pub(super) fn lock(&self) -> Result<Lock<'_>, FileError> {
        let path = self.path.with_extension("lock");
        path.parent().map_or(Ok(()), files::create_folder)?;
        let file = files::private().append(true).open(&path).at("open", &path)?;
        let deadline = Instant::now() + LOCK_WAIT;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Lock { store: self, _file: file }),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(LOCK_POLL),
                Err(error) => return Err(io::Error::from(error)).at("lock", &path),
            }
        }
    }
}

impl Lock<'_> {
    /// It is synced: the refresh token that it replaces may no longer work.
    pub fn write(&self, record: &Record) -> Result<(), FileError> {
        let path = &self.store.path;
        files::write_json(path, record)?;
        File::open(path).and_then(|file| file.sync_all()).at("write", path)
    }

    pub fn remove(&self) -> Result<(), FileError> {
        files::remove(&self.store.path).map(drop)
    }
}

impl Record {
    pub fn standing(&self) -> Standing {
        let is_live = |login: &Login| {
            let tokens = login.tokens.as_ref();
            login.can_be_renewed()
                || tokens.is_some_and(|tokens| tokens.expires_at.is_none_or(|at| at > Time::now()))
        };
        match (self.login.as_ref().is_some_and(is_live), &self.asked) {
            (true, None) => Standing::Active,
            (true, Some(asked)) if asked.wants_more_scope() => Standing::Insufficient,
            _ => Standing::Needed,
        }
    }
}
