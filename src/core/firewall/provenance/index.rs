//! Which stretches of a log may hold a word: a Bloom filter for each, on disk.
//!
//! The filters of 64 stretches are interleaved, a bit each in every cell, so one small read asks all
//! 64. The index only says where to look; what counts is then read from the log, and checked against
//! its hashes. It can be deleted at any time.

use std::fs::File;
use std::os::unix::fs::FileExt as _;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::core::files::{self, At as _, FileError, Format};
use crate::core::log::Tip;

/// Filters in a group: the bits of a cell.
const COLUMNS: u64 = 64;
/// A key's bits all lie in one block of 64 cells.
const BLOCK_BYTES: usize = 512;
const BLOCKS: u64 = 1024;
const TABLE_BYTES: usize = BLOCKS as usize * BLOCK_BYTES;
/// Room for the header, and for each stretch's place in the log.
const SLOT_BYTES: usize = 256;
const GROUP_BYTES: u64 = TABLE_BYTES as u64 + COLUMNS * SLOT_BYTES as u64;
/// With this many keys, a filter gives about one wrong hint in 5,000.
const KEYS_PER_COLUMN: usize = 4096;
const PROBES: u32 = 6;

/// The hash of a word, in one of several name spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(u64);

impl Key {
    /// FNV-1a with a final mix. It is spelt out because it must never change under a file.
    pub fn new(space: u8, word: &str) -> Self {
        let step = |hash: u64, byte: u8| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let hash = word.bytes().fold(step(0xcbf2_9ce4_8422_2325, space), step);
        let hash = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self(hash ^ (hash >> 29))
    }

    fn block(self) -> u64 {
        (self.0 >> 48) % BLOCKS
    }

    fn cells(self) -> impl Iterator<Item = usize> {
        (0..PROBES).map(move |probe| (self.0 >> (6 * probe)) as usize % 64)
    }
}

/// The records from `start` up to the offset `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    pub start: Tip,
    pub end: u64,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Header {
    format: Format<1>,
    columns: u64,
    /// Where indexing has got to.
    tip: Tip,
}

/// An index that no other process can change while this is open.
pub struct Index {
    path: PathBuf,
    file: File,
    header: Header,
    /// The last group's filters while they are being added to.
    table: Vec<u8>,
}

impl Index {
    /// Starts afresh unless the file is whole, and `is_in_log` knows where it had got to.
    pub fn open(path: PathBuf, is_in_log: impl FnOnce(&Tip) -> bool) -> Result<Self, FileError> {
        // A reader who may not write beside the log builds an index of their own.
        let file = files::private().read(true).write(true).open(&path).or_else(|_| tempfile::tempfile());
        let file = file.at("open", &path)?;
        file.lock().at("lock", &path)?;
        let length = file.metadata().at("read", &path)?.len();
        let mut index = Self { path, file, header: Header::default(), table: Vec::new() };
        let is_whole = |header: &Header| length >= group_start(header.columns.div_ceil(COLUMNS));
        match index.read_slot::<Header>(0).ok().filter(is_whole).filter(|header| is_in_log(&header.tip)) {
            Some(header) => index.header = header,
            None => index.file.set_len(0).at("write", &index.path)?,
        }
        Ok(index)
    }

    pub fn tip(&self) -> Tip {
        self.header.tip
    }

    /// Adds the records from the tip up to `end`, whose keys `keys` passes to its argument. Call
    /// [`Index::save`] after the last.
    pub fn add(&mut self, end: Tip, keys: impl FnOnce(&mut dyn FnMut(Key))) -> Result<(), FileError> {
        let stretch = Stretch { start: self.header.tip, end: end.end };
        let (mut count, mut written) = (0, self.open_column(stretch));
        keys(&mut |key| {
            if count == KEYS_PER_COLUMN && written.is_ok() {
                (count, written) = (0, self.open_column(stretch));
            }
            count += usize::from(self.insert(key));
        });
        self.header.tip = end;
        written
    }

    /// The header goes last, so a crash leaves at worst some needless hints.
    pub fn save(&mut self) -> Result<(), FileError> {
        if self.table.is_empty() {
            return Ok(());
        }
        self.write_table()?;
        self.write_slot(0, &self.header)
    }

    /// The filters that may hold `key`, oldest first.
    pub fn columns(&self, key: Key) -> Result<Vec<u64>, FileError> {
        let (mut found, mut block) = (Vec::new(), [0; BLOCK_BYTES]);
        for group in 0..self.header.columns.div_ceil(COLUMNS) {
            let at = table_start(group) + key.block() * BLOCK_BYTES as u64;
            self.file.read_exact_at(&mut block, at).at("read", &self.path)?;
            let cell = |cell: usize| block.as_chunks().0.get(cell).copied().map_or(0, u64::from_le_bytes);
            let hits = key.cells().map(cell).fold(u64::MAX, |all, cell| all & cell);
            found.extend((0..COLUMNS).filter(|bit| hits >> bit & 1 == 1).map(|bit| group * COLUMNS + bit));
        }
        found.retain(|column| *column < self.header.columns);
        Ok(found)
    }

    pub fn stretch(&self, column: u64) -> Result<Stretch, FileError> {
        self.read_slot(slot_start(column))
    }

    fn open_column(&mut self, stretch: Stretch) -> Result<(), FileError> {
        let column = self.header.columns;
        if column.is_multiple_of(COLUMNS) {
            self.write_table()?;
            self.table = vec![0; TABLE_BYTES];
        } else if self.table.is_empty() {
            self.table = vec![0; TABLE_BYTES];
            self.file.read_exact_at(&mut self.table, table_start(column / COLUMNS)).at("read", &self.path)?;
        }
        self.header.columns += 1;
        self.write_slot(slot_start(column), &stretch)
    }

    /// Whether the key was new to the last filter.
    fn insert(&mut self, key: Key) -> bool {
        let column = (self.header.columns.saturating_sub(1) % COLUMNS) as usize;
        let (first, bit) = (key.block() as usize * BLOCK_BYTES + column / 8, 1 << (column % 8));
        key.cells().fold(false, |is_new, cell| {
            let byte = self.table.get_mut(first + cell * 8);
            byte.is_some_and(|byte| std::mem::replace(byte, *byte | bit) & bit == 0) || is_new
        })
    }

    fn write_table(&mut self) -> Result<(), FileError> {
        let group = self.header.columns.saturating_sub(1) / COLUMNS;
        self.file.write_all_at(&std::mem::take(&mut self.table), table_start(group)).at("write", &self.path)
    }

    fn read_slot<T: DeserializeOwned>(&self, at: u64) -> Result<T, FileError> {
        let mut slot = [0; SLOT_BYTES];
        self.file
            .read_exact_at(&mut slot, at)
            .and_then(|()| Ok(serde_json::from_slice(&slot)?))
            .at("read", &self.path)
    }

    fn write_slot(&self, at: u64, value: &impl Serialize) -> Result<(), FileError> {
        let mut slot = [b' '; SLOT_BYTES];
        let spelt = serde_json::to_writer(slot.as_mut_slice(), value).map_err(std::io::Error::from);
        spelt.and_then(|()| self.file.write_all_at(&slot, at)).at("write", &self.path)
    }
}

fn group_start(group: u64) -> u64 {
    SLOT_BYTES as u64 + group.saturating_mul(GROUP_BYTES)
}

fn slot_start(column: u64) -> u64 {
    group_start(column / COLUMNS) + column % COLUMNS * SLOT_BYTES as u64
}

fn table_start(group: u64) -> u64 {
    group_start(group) + COLUMNS * SLOT_BYTES as u64
}
