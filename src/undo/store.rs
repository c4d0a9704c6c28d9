//! One tree's snapshots: a redb file, open only under a lock and for the length of a step, so that any
//! number of processes share it. A write is one transaction, which happens whole or not at all.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::fs::TryLockError;
use std::io;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use redb::{
    CompactionMode, Database, DatabaseError, Durability, Key, ReadOnlyDatabase, ReadOnlyTable,
    ReadableDatabase as _, ReadableTable as _, StorageError, Table, TableDefinition, TableError, Value,
    WriteTransaction,
};
use serde::{Deserialize, Serialize};

use super::calls::Step;
use super::state::Stamp;
use super::{Change, Kind, Part, Result, State, Tree, UndoError};
use crate::core::model::{Digest, Time};
use crate::core::util::files::{self, At as _};

/// Changing what the tables mean changes this name.
const FILE: &str = "snapshots-1.redb";
pub const LOCK: &str = "lock";
const CACHE_BYTES: usize = 32 << 20;
/// Longer than a snapshot takes, and shorter than a client waits for its hook.
const LOCK_PATIENCE: Duration = Duration::from_secs(15);

type StoredStamp = (u64, i64, i64);
type StoredState<'a> = (u8, u32, u64, &'a [u8; 32], Option<&'a [u8; 20]>);
type StoredListing<'a> = (StoredStamp, Vec<(&'a [u8], StoredStamp, StoredState<'a>)>);
type StoredChanges<'a> = Vec<(&'a [u8], u8, Option<StoredState<'a>>, Option<StoredState<'a>>)>;

/// What each folder held when it was last seen, by its key.
const FOLDERS: TableDefinition<&[u8], StoredListing> = TableDefinition::new("folders");
/// Small files, by their digest.
const CONTENTS: TableDefinition<&[u8; 32], &[u8]> = TableDefinition::new("contents");
/// As JSON, numbered in order.
const STEPS: TableDefinition<u64, &[u8]> = TableDefinition::new("steps");
const CHANGES: TableDefinition<u64, StoredChanges> = TableDefinition::new("changes");
/// The object files that hold borrowed contents.
const LENDERS: TableDefinition<(), StoredChanges> = TableDefinition::new("lenders");
/// As JSON.
const USAGE: TableDefinition<(), &[u8]> = TableDefinition::new("usage");

#[derive(Default)]
pub struct Listing {
    pub stamp: Stamp,
    /// Sorted by name.
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub name: OsString,
    pub stamp: Stamp,
    pub state: State,
}

impl Listing {
    pub fn get(&self, name: &OsStr) -> Option<&Entry> {
        self.entries.get(self.entries.binary_search_by(|entry| entry.name.as_os_str().cmp(name)).ok()?)
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Usage {
    /// About how much of the disk the store takes.
    pub bytes: u64,
    pub tidied: Time,
    pub bytes_when_tidied: u64,
    #[serde(default)]
    pub forgotten: Option<Forgotten>,
}

/// The changes that were last let go, to keep within the store's age and size.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Forgotten {
    pub at: Time,
    /// When the latest of them was made.
    pub until: Time,
    pub was_for_size: bool,
}

pub struct Store {
    pub tree: Tree,
    /// Small contents that the next write will add.
    pub(super) fresh: HashMap<Digest, Vec<u8>>,
    /// By how much the store has grown since the last write.
    pub(super) grown: u64,
    /// Whether it has files whose names are not yet sure to survive a power cut.
    pub(super) has_new_files: bool,
    reader: OnceCell<Option<Reader>>,
    _lock: Option<files::Lock>,
}

struct Reader {
    folders: ReadOnlyTable<&'static [u8], StoredListing<'static>>,
    contents: ReadOnlyTable<&'static [u8; 32], &'static [u8]>,
    transaction: redb::ReadTransaction,
    _database: ReadOnlyDatabase,
}

pub struct Writer<'a> {
    folders: Table<'a, &'static [u8], StoredListing<'static>>,
    transaction: &'a WriteTransaction,
    pub usage: Usage,
}

type Redb<T> = Result<T, redb::Error>;

impl Store {
    pub fn open(tree: Tree) -> Result<Self> {
        files::create_folder(&tree.store)?;
        let store = Self::peek(tree)?;
        store.tree.remember()?;
        Ok(store)
    }

    /// Opens it if it is there, and makes nothing.
    pub(super) fn peek(tree: Tree) -> Result<Self> {
        let (_lock, (fresh, reader)) = (Self::lock(&tree)?, Default::default());
        Ok(Self { tree, fresh, grown: 0, has_new_files: false, reader, _lock })
    }

    /// `None` if there is no store.
    pub(super) fn lock(tree: &Tree) -> Result<Option<files::Lock>> {
        let (path, since) = (tree.store.join(LOCK), Instant::now());
        let file = files::optional(files::private().write(true).open(&path)).at("open", &path)?;
        while let Some(Err(error)) = file.as_ref().map(std::fs::File::try_lock) {
            match error {
                TryLockError::Error(error) => Err(error).at("lock", &path)?,
                TryLockError::WouldBlock if since.elapsed() > LOCK_PATIENCE => return Err(UndoError::Busy),
                TryLockError::WouldBlock => std::thread::sleep(Duration::from_millis(1)),
            }
        }
        Ok(file.map(files::Lock))
    }

    fn reader(&self) -> Redb<Option<&Reader>> {
        if let Some(reader) = self.reader.get() {
            return Ok(reader.as_ref());
        }
        let reader = Reader::open(&self.tree.store.join(FILE))?;
        Ok(self.reader.get_or_init(|| reader).as_ref())
    }

    fn read<K: Key + 'static, V: Value + 'static, T: Default>(
        &self,
        table: TableDefinition<K, V>,
        read: impl FnOnce(ReadOnlyTable<K, V>) -> Redb<T>,
    ) -> Result<T> {
        match self.reader()?.map(|reader| reader.transaction.open_table(table)) {
            None | Some(Err(TableError::TableDoesNotExist(_))) => Ok(T::default()),
            Some(table) => Ok(read(table.map_err(redb::Error::from)?)?),
        }
    }

    pub(super) fn listing(&self, folder: &Path) -> Result<Option<Listing>> {
        let Some(reader) = self.reader()? else { return Ok(None) };
        let row = reader.folders.get(bytes(folder)).map_err(redb::Error::from)?;
        Ok(row.map(|row| listing(row.value())))
    }

    /// What a path was last seen to be.
    pub(super) fn state(&self, path: &Path) -> Result<Option<State>> {
        let Some((folder, name)) = path.parent().zip(path.file_name()) else { return Ok(None) };
        Ok(self.listing(folder)?.and_then(|listing| Some(listing.get(name)?.state)))
    }

    pub(super) fn states(&self, wanted: impl Fn(&State) -> bool) -> Result<BTreeMap<PathBuf, State>> {
        self.read(FOLDERS, |table| {
            let mut all = Vec::new();
            for row in table.iter()? {
                let (folder, row) = row?;
                let (folder, entries) = (path(folder.value()), row.value().1);
                let entries =
                    entries.into_iter().map(|(name, _, it)| (name, state(it))).filter(|(_, it)| wanted(it));
                all.extend(entries.map(|(name, it)| (folder.join(path(name)), it)));
            }
            Ok(all.into_iter().collect())
        })
    }

    pub(super) fn small_content<T>(
        &self,
        digest: &Digest,
        take: impl FnOnce(&[u8]) -> T,
    ) -> Result<Option<T>> {
        if let Some(bytes) = self.fresh.get(digest) {
            return Ok(Some(take(bytes)));
        }
        let Some(reader) = self.reader()? else { return Ok(None) };
        Ok(reader.contents.get(digest.bytes()).map_err(redb::Error::from)?.map(|row| take(row.value())))
    }

    /// The latest first, for as long as they are `wanted`.
    pub(super) fn steps(&self, wanted: impl Fn(&Step) -> bool) -> Result<Vec<(u64, Step)>> {
        self.read(STEPS, |table| {
            let mut steps = Vec::new();
            for row in table.iter()?.rev() {
                let (number, step) = row?;
                let step = serde_json::from_slice(step.value()).map_err(io::Error::from)?;
                if !wanted(&step) {
                    break;
                }
                steps.push((number.value(), step));
            }
            Ok(steps)
        })
    }

    /// Sorted by path.
    pub(super) fn changes(&self, step: u64) -> Result<Vec<Change>> {
        self.read(CHANGES, |table| Ok(table.get(step)?.map(|row| changes(row.value())).unwrap_or_default()))
    }

    pub(super) fn lenders(&self) -> Result<Vec<Change>> {
        self.read(LENDERS, |table| Ok(table.get(())?.map(|row| changes(row.value())).unwrap_or_default()))
    }

    pub(super) fn usage(&self) -> Result<Usage> {
        let usage: Usage = self.read(USAGE, |table| {
            Ok(table.get(())?.and_then(|row| serde_json::from_slice(row.value()).ok()).unwrap_or_default())
        })?;
        Ok(Usage { bytes: usage.bytes + self.grown, ..usage })
    }

    /// When this returns, what `work` did and the contents that it refers to would survive a power cut.
    pub(super) fn write(&mut self, work: impl FnOnce(&mut Writer) -> Redb<()>) -> Result<()> {
        if std::mem::take(&mut self.has_new_files) {
            files::sync_folder_of(&self.large_content(&Digest::default()))?;
        }
        let (usage, database) = (self.usage()?, self.database()?);
        let fresh = &self.fresh;
        let write = || -> Redb<()> {
            let mut transaction = database.begin_write()?;
            // Closing makes it durable, and would sync the file again anyway.
            transaction.set_durability(Durability::None)?;
            {
                let mut contents = transaction.open_table(CONTENTS)?;
                for (digest, bytes) in fresh {
                    contents.insert(digest.bytes(), bytes.as_slice())?;
                }
            }
            {
                let mut writer =
                    Writer { folders: transaction.open_table(FOLDERS)?, transaction: &transaction, usage };
                work(&mut writer)?;
                transaction.open_table(USAGE)?.insert((), json(&writer.usage)?.as_slice())?;
            }
            Ok(transaction.commit()?)
        };
        write()?;
        database.close().map_err(redb::Error::from)?;
        (self.fresh, self.grown) = Default::default();
        Ok(())
    }

    /// Gives the disk back the room of what was removed.
    pub(super) fn compact(&mut self) -> Result<()> {
        Ok(self.database()?.compact(CompactionMode::Balanced).map(drop).map_err(redb::Error::from)?)
    }

    fn database(&mut self) -> Result<Database> {
        self.reader.take();
        let path = self.tree.store.join(FILE);
        files::private().write(true).open(&path).at("open", &path)?;
        Ok(Database::builder().set_cache_size(CACHE_BYTES).create(path).map_err(redb::Error::from)?)
    }
}

impl Reader {
    fn open(path: &Path) -> Redb<Option<Self>> {
        if !path.metadata().is_ok_and(|meta| meta.len() > 0) {
            return Ok(None);
        }
        let read = || Database::builder().set_cache_size(CACHE_BYTES).open_read_only(path);
        let opened = match read() {
            // A writer was killed. Opening it to write takes it back to its last commit.
            Err(DatabaseError::RepairAborted) => Database::open(path).map(drop).and_then(|()| read()),
            opened => opened,
        };
        let database = match opened {
            Err(DatabaseError::Storage(error)) if is_damage(&error) => {
                return Ok(std::fs::rename(path, path.with_extension("damaged")).map(|()| None)?);
            }
            opened => opened?,
        };
        let transaction = database.begin_read()?;
        let folders = match transaction.open_table(FOLDERS) {
            Err(TableError::TableDoesNotExist(_)) => return Ok(None),
            folders => folders?,
        };
        Ok(Some(Self {
            folders,
            contents: transaction.open_table(CONTENTS)?,
            transaction,
            _database: database,
        }))
    }
}

fn is_damage(error: &StorageError) -> bool {
    match error {
        StorageError::Io(error) => {
            matches!(error.kind(), io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof)
        }
        other => matches!(other, StorageError::Corrupted(_)),
    }
}

impl Writer<'_> {
    pub fn listing(&self, folder: &Path) -> Redb<Listing> {
        Ok(self.folders.get(bytes(folder))?.map(|row| listing(row.value())).unwrap_or_default())
    }

    pub fn set_listing(&mut self, folder: &Path, Listing { stamp, entries }: &Listing) -> Redb<()> {
        let stored = |Stamp(inode, written, changed): Stamp| (inode, written, changed);
        let entries =
            entries.iter().map(|it| (it.name.as_bytes(), stored(it.stamp), stored_state(&it.state)));
        Ok(self.folders.insert(bytes(folder), (stored(*stamp), entries.collect::<Vec<_>>())).map(drop)?)
    }

    /// Forgets what a folder holds, and what those in it hold.
    pub fn forget(&mut self, folder: &Path) -> Redb<()> {
        let mut left = vec![folder.to_owned()];
        while let Some(folder) = left.pop() {
            let Some(row) = self.folders.remove(bytes(&folder))? else { continue };
            let inner = listing(row.value()).entries.into_iter().filter(|entry| entry.state.is_folder());
            left.extend(inner.map(|entry| folder.join(entry.name)));
        }
        Ok(())
    }

    pub fn add_step(&mut self, step: &Step, changes: &[Change]) -> Redb<()> {
        let mut steps = self.transaction.open_table(STEPS)?;
        let number = steps.last()?.map_or(0, |(last, _)| last.value() + 1);
        steps.insert(number, json(step)?.as_slice())?;
        Ok(self.transaction.open_table(CHANGES)?.insert(number, stored_changes(changes)).map(drop)?)
    }

    pub fn set_lenders(&mut self, objects: &[Change]) -> Redb<()> {
        Ok(self.transaction.open_table(LENDERS)?.insert((), stored_changes(objects)).map(drop)?)
    }

    /// Removes the steps before `first`, and the small contents that are not `wanted`.
    pub fn retain(&mut self, first: u64, wanted: impl Fn(Digest) -> bool) -> Redb<()> {
        self.transaction.open_table(STEPS)?.retain(|number, _| number >= first)?;
        self.transaction.open_table(CHANGES)?.retain(|number, _| number >= first)?;
        Ok(self.transaction.open_table(CONTENTS)?.retain(|digest, _| wanted((*digest).into()))?)
    }
}

fn json(value: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok(serde_json::to_vec(value)?)
}

fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

fn path(bytes: &[u8]) -> &Path {
    OsStr::from_bytes(bytes).as_ref()
}

fn listing((stamp, entries): StoredListing) -> Listing {
    let read = |(inode, written, changed): StoredStamp| Stamp(inode, written, changed);
    let entry = |(name, stamp, it)| Entry { name: path(name).into(), stamp: read(stamp), state: state(it) };
    Listing { stamp: read(stamp), entries: entries.into_iter().map(entry).collect() }
}

fn state((kind, mode, size, digest, blob): StoredState) -> State {
    let kind = Kind::ALL.get(usize::from(kind)).copied().unwrap_or(Kind::Unreadable);
    State { kind, mode, size, digest: (*digest).into(), blob: blob.copied() }
}

fn stored_state(state: &State) -> StoredState<'_> {
    (state.kind as u8, state.mode, state.size, state.digest.bytes(), state.blob.as_ref())
}

fn changes(stored: StoredChanges) -> Vec<Change> {
    let all = stored.into_iter().map(|(key, part, before, after)| Change {
        path: path(key).to_owned(),
        part: Part::ALL.get(usize::from(part)).copied().unwrap_or(Part::Scratch),
        before: before.map(state),
        after: after.map(state),
    });
    all.collect()
}

fn stored_changes(changes: &[Change]) -> StoredChanges<'_> {
    let all = changes.iter().map(|Change { path, part, before, after }| {
        (bytes(path), *part as u8, before.as_ref().map(stored_state), after.as_ref().map(stored_state))
    });
    all.collect()
}
