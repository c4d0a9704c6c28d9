//! Appending to a log that other processes append to as well.

use std::fs::{File, TryLockError};
use std::io::Write as _;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::content::ContentWriter;
use super::event::{Checkpoint, Gap, Recovered, Started};
use super::head::Head;
use super::line::{Buffers, Record, decode};
use super::snapshot::{Fold, Folded};
use super::{Content, Event, LogError, Place, Tombstone};
use crate::core::approval::signing::{PrivateKey, Signed, Signer, Statement};
use crate::core::home::Home;
use crate::core::model::{ActorId, SessionId, Time, TraceContext};
use crate::core::util::files::{self, At as _, Format};
use crate::core::util::json::{Edit, Json, Node};

/// The most records that a busy door leaves unsealed.
const SEAL_EVERY: u64 = 1024;

/// Far longer than a door keeps a log locked.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

/// Called with each record as it is appended, while the log is locked.
pub type Tap = std::sync::Arc<dyn Fn(&Place, &Record) + Send + Sync>;

/// An open log, and the fold `S` of everything in it.
pub struct Log<S> {
    pub tap: Option<Tap>,
    place: Place,
    home: Home,
    path: PathBuf,
    file: File,
    content: ContentWriter,
    folded: Folded<S>,
    buffers: Buffers,
    sealer: Signer,
    /// Records that this process has appended since it last sealed.
    unsealed: u64,
    /// Held by a door that lasts, so that the session is not pruned under it.
    occupancy: Option<files::Lock>,
}

/// The log while no other process can append, with every record so far folded in.
pub struct Locked<'a, S: Fold>(&'a mut Log<S>);

impl<S: Fold> Log<S> {
    /// Opens a session's log, starting it if it is new.
    pub fn open(place: Place, home: Home) -> Result<Self, LogError> {
        if place.is_copy(&home) {
            return Err(LogError::Copy(place.session));
        }
        // Appending would seal what is left, and the loss would no longer show.
        if place.session == SessionId::of_memory() {
            super::check_memory(&place, &home)?;
        }
        let sealer =
            Signer { id: ActorId::lossy("lodestar"), key: PrivateKey::read_or_create(&home.log_key())? };
        let path = place.records();
        if !path.exists() {
            prepare_folder(&place, &home)?;
        }
        let file = files::private().read(true).append(true).open(&path).at("open", &path)?;
        let (content, folded) = (ContentWriter::new(&place), Folded::load(&place, &file));
        let mut log = Self {
            place,
            home,
            path,
            file,
            content,
            folded,
            buffers: Buffers::default(),
            sealer,
            unsealed: 0,
            occupancy: None,
            tap: None,
        };
        log.lock()?.check_head()?;
        Ok(log)
    }

    /// Keeps the session from being pruned for as long as this is open.
    pub fn occupy(&mut self) -> Result<(), LogError> {
        self.occupancy = Some(super::pruning::occupy(&self.place)?);
        Ok(())
    }

    pub fn place(&self) -> &Place {
        &self.place
    }

    /// The fold as of the last time that the log was locked.
    pub fn state(&self) -> &S {
        &self.folded.state
    }

    /// The last record that this process appended.
    pub fn last_appended(&self) -> Option<Event> {
        decode(self.buffers.line.trim_ascii_end(), 0).ok().map(|(record, _)| record.event)
    }

    /// Waits for the other writers, then reads what they wrote.
    pub fn lock(&mut self) -> Result<Locked<'_, S>, LogError> {
        self.file.lock().at("lock", &self.path)?;
        let mut locked = Locked(self);
        locked.catch_up()?;
        if locked.0.unsealed >= SEAL_EVERY {
            locked.seal()?;
        }
        Ok(locked)
    }

    /// Signs a checkpoint over whatever this process has appended since its last one.
    pub fn seal(&mut self) -> Result<(), LogError> {
        if self.unsealed == 0 { Ok(()) } else { self.lock()?.seal() }
    }
}

impl<S: Fold> Locked<'_, S> {
    pub fn state(&self) -> &S {
        self.0.state()
    }

    pub fn place(&self) -> &Place {
        self.0.place()
    }

    /// Keeps a value, which must already be redacted, for a record to refer to.
    pub fn store(&mut self, value: Node) -> Result<Content, LogError> {
        self.0.content.store(value)
    }

    /// Stores `value` as `edits` change it.
    pub fn store_edited(&mut self, value: Node, edits: &[Edit]) -> Result<Content, LogError> {
        if edits.is_empty() {
            return self.store(value);
        }
        self.0.content.store_text(value.edited(edits))
    }

    pub fn append(&mut self, actor: &ActorId, time: Time, event: Event) -> Result<(), LogError> {
        let log = &mut *self.0;
        let before = log.folded.tip;
        let record = Record { seq: before.records, time, actor: actor.clone(), event, offset: before.end };
        let after = before.encode(&record, &mut log.buffers).at("write", &log.path)?;
        // If this fails part-way, the next writer finds a torn line and recovers it.
        log.file.write_all(&log.buffers.line).at("write", &log.path)?;
        log.folded.advance(&record, after);
        log.unsealed += 1;
        log.tap.iter().for_each(|tap| tap(log.place(), &record));
        Ok(())
    }

    /// Signs with the key that seals this user's logs.
    pub fn sign<T: Statement>(&self, body: T) -> Result<Signed<T>, LogError> {
        Ok(self.0.sealer.sign(body)?)
    }

    /// Waits until everything appended would survive a power cut.
    pub fn sync(&mut self) -> Result<(), LogError> {
        self.0.content.sync()?;
        Ok(self.0.file.sync_data().at("sync", &self.0.path)?)
    }

    fn append_own(&mut self, event: Event) -> Result<(), LogError> {
        self.append(&self.0.sealer.id.clone(), Time::now(), event)
    }

    fn catch_up(&mut self) -> Result<(), LogError> {
        let log = &mut *self.0;
        let length = files::length(&log.file).at("read", &log.path)?;
        let length = length
            .filter(|length| *length >= log.folded.tip.end)
            .ok_or_else(|| LogError::Lost(log.path.clone()))?;
        let torn = if length > log.folded.tip.end { log.folded.catch_up(&log.place)? } else { Vec::new() };
        if torn.is_empty() { self.start() } else { self.recover(&torn) }
    }

    fn start(&mut self) -> Result<(), LogError> {
        if self.0.folded.tip.records > 0 {
            return Ok(());
        }
        let is_here = |path: &PathBuf| {
            Head::read(path).is_ok_and(|head| head.is_some_and(|head| head.root == self.0.place.root))
        };
        let replaces = Head::paths(&self.0.home, &self.0.place)?.iter().any(is_here)
            || Tombstone::of(&self.0.place)?.is_some_and(|pruned| pruned.had_read_untrusted);
        self.append_own(Event::Started(Started {
            format: Format,
            project: self.0.place.project.clone(),
            session: self.0.place.session.clone(),
            lodestar: env!("CARGO_PKG_VERSION").to_owned(),
            nonce: hex::encode(rand::random::<[u8; 8]>()),
            trace: TraceContext::from_env(),
            replaces,
        }))
    }

    /// Moves a torn line into a record, so that the file is whole NDJSON again and nothing is lost.
    fn recover(&mut self, torn: &[u8]) -> Result<(), LogError> {
        let text = Json::of(&String::from_utf8_lossy(torn)).unwrap_or_default();
        let fragment = self.store(text.node())?;
        self.0.file.set_len(self.0.folded.tip.end).at("repair", &self.0.path)?;
        self.start()?;
        self.append_own(Event::Recovered(Recovered { fragment }))
    }

    /// Sealing a log that was cut would move its head and hide the cut, so that is recorded first.
    fn check_head(&mut self) -> Result<(), LogError> {
        match Head::read(&self.head_path())? {
            Some(Head { tip, .. }) if !tip.is_in(&self.0.file) => {
                self.append_own(Event::Gap(Gap { sealed_records: tip.records, sealed_head: tip.hash }))?;
                self.seal()
            }
            Some(_) => Ok(()),
            None => self.write_head(),
        }
    }

    fn seal(&mut self) -> Result<(), LogError> {
        let (tip, sealer) = (self.0.folded.tip, &self.0.sealer);
        let signed =
            sealer.sign(Checkpoint { records: tip.records, head: tip.hash, key: sealer.key.public() })?;
        self.append_own(Event::Checkpoint(Box::new(signed)))?;
        self.write_head()?;
        self.0.unsealed = 0;
        self.0.folded.save(&self.0.place);
        Ok(())
    }

    fn write_head(&self) -> Result<(), LogError> {
        let Place { root, session, .. } = self.0.place.clone();
        Ok(Head { format: Format, root, session, tip: self.0.folded.tip }.write(&self.head_path())?)
    }

    fn head_path(&self) -> PathBuf {
        Head::path(&self.0.home, &self.0.place, self.0.folded.genesis)
    }
}

impl<S: Fold> Drop for Locked<'_, S> {
    fn drop(&mut self) {
        // Closing the file unlocks it too, so a failure here holds others up no longer than this process lives.
        let _ = self.0.file.unlock();
    }
}

/// Keeps every door from a log, for one who must act on its present state without writing to it.
pub fn exclude_doors(place: &Place) -> Result<files::Lock, LogError> {
    let (path, start) = (place.records(), Instant::now());
    let file = File::open(&path).at("open", &path)?;
    while start.elapsed() < LOCK_PATIENCE {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            other => return Ok(other.at("lock", &path).map(|()| files::Lock(file))?),
        }
    }
    Err(LogError::Busy(path))
}

/// Logs hold the project's text, so their folder is private and tells git to ignore it.
fn prepare_folder(place: &Place, home: &Home) -> Result<(), LogError> {
    let ignore = place.folder().join(".gitignore");
    if !ignore.exists() {
        files::replace(&ignore, b"*\n")?;
    }
    Ok(home.log_roots().add(&place.root)?)
}
