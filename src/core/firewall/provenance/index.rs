//! Which stretches of a log may hold a word: a Bloom filter for each, on disk.
//!
//! The filters of 64 stretches are interleaved, a bit each in every cell, so one small read asks all
//! 64. The index only says where to look; what counts is then read from the log, and checked against
//! its hashes. It can be deleted at any time.
//!
//! A hint that is missing could hide that the agent planted a value, so every piece of the file ends
//! in a checksum, and an index with a bad piece is emptied.

use std::fs::File;
use std::ops::RangeInclusive;
use std::os::unix::fs::FileExt as _;
use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::core::log::Tip;
use crate::core::util::files::{self, At as _, FileError, Format};

/// Filters in a group: the bits of a cell.
const COLUMNS: u64 = 64;
/// A key's bits all lie in one block of cells.
const CELLS: u64 = 63;
const BLOCK_BYTES: usize = 512;
const BLOCKS: u64 = 1024;
const TABLE_BYTES: usize = BLOCKS as usize * BLOCK_BYTES;
/// Room for the header, and for each stretch's place in the log.
const SLOT_BYTES: usize = 256;
const GROUP_BYTES: u64 = TABLE_BYTES as u64 + COLUMNS * SLOT_BYTES as u64;
/// With this many keys, a filter gives about one wrong hint in 250.
const KEYS_PER_COLUMN: usize = 4096;
/// Past this many, a stretch's keys are dealt out to its filters by rank, so that one filter is asked
/// for a key. Were a thousand asked, one of them would always give a wrong hint.
const UNRANKED_KEYS: usize = 8 * KEYS_PER_COLUMN;
/// So many are ranked at a time, which bounds the memory.
const BATCH_KEYS: usize = 2 << 20;
const PROBES: u32 = 6;
const CHECKSUM_BYTES: usize = 4;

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

    /// An order that says nothing of its block or cells.
    fn rank(self) -> u32 {
        (self.0.wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32
    }

    fn block(self) -> u64 {
        (self.0 >> 48) % BLOCKS
    }

    fn cells(self) -> impl Iterator<Item = usize> {
        (0..PROBES).map(move |probe| ((self.0 >> (6 * probe)) % CELLS) as usize)
    }
}

/// The records from `start` up to the offset `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stretch {
    pub start: Tip,
    pub end: u64,
}

/// What one filter is for.
#[derive(Clone, Serialize, Deserialize)]
struct Column {
    stretch: Stretch,
    ranks: RangeInclusive<u32>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Header {
    format: Format<5>,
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
    /// Starts afresh unless the header is whole, and `is_in_log` knows where it had got to.
    pub fn open(path: PathBuf, is_in_log: impl FnOnce(&Tip) -> bool) -> Result<Self, FileError> {
        // A reader who may not write beside the log builds an index of their own.
        let file = files::private().read(true).write(true).open(&path).or_else(|_| tempfile::tempfile());
        let file = file.at("open", &path)?;
        file.lock().at("lock", &path)?;
        let mut index = Self { path, file, header: Header::default(), table: Vec::new() };
        match index.read_slot::<Header>(0).ok().filter(|header| is_in_log(&header.tip)) {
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
        let (mut batch, mut written) = (Vec::with_capacity(UNRANKED_KEYS), Ok(()));
        keys(&mut |key| {
            if batch.len() == BATCH_KEYS {
                written = std::mem::replace(&mut written, Ok(()))
                    .and_then(|()| self.add_batch(stretch, &mut batch));
                batch.clear();
            }
            batch.push(key);
        });
        self.header.tip = end;
        written.and_then(|()| self.add_batch(stretch, &mut batch))
    }

    fn add_batch(&mut self, stretch: Stretch, keys: &mut Vec<Key>) -> Result<(), FileError> {
        if keys.len() > UNRANKED_KEYS {
            keys.sort_unstable_by_key(|key| key.rank());
            keys.dedup();
            for part in keys.chunks(KEYS_PER_COLUMN) {
                let [first, last] = [part.first(), part.last()].map(|key| key.map_or(0, |key| key.rank()));
                self.open_column(&Column { stretch, ranks: first..=last })?;
                for key in part {
                    self.insert(*key);
                }
            }
            return Ok(());
        }
        let (column, mut count) = (Column { stretch, ranks: 0..=u32::MAX }, 0);
        self.open_column(&column)?;
        for key in keys {
            if count == KEYS_PER_COLUMN {
                self.open_column(&column)?;
                count = 0;
            }
            count += usize::from(self.insert(*key));
        }
        Ok(())
    }

    /// The header goes last, so after a crash it does not fit the table.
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
            self.read::<BLOCK_BYTES>(&mut block, at, self.columns_in(group))?;
            let cell = |cell: usize| block.as_chunks().0.get(cell).copied().map_or(0, u64::from_le_bytes);
            let hits = key.cells().map(cell).fold(u64::MAX, |all, cell| all & cell);
            found.extend((0..COLUMNS).filter(|bit| hits >> bit & 1 == 1).map(|bit| group * COLUMNS + bit));
        }
        Ok(found)
    }

    /// The stretch that a filter's hint for `key` leads to, unless the key cannot be in that filter.
    pub fn stretch(&self, column: u64, key: Key) -> Result<Option<Stretch>, FileError> {
        let Column { stretch, ranks } = self.read_slot(slot_start(column))?;
        Ok(ranks.contains(&key.rank()).then_some(stretch))
    }

    fn open_column(&mut self, own: &Column) -> Result<(), FileError> {
        let column = self.header.columns;
        if column.is_multiple_of(COLUMNS) {
            self.write_table()?;
            self.table = vec![0; TABLE_BYTES];
        } else if self.table.is_empty() {
            let (mut table, group) = (vec![0; TABLE_BYTES], column / COLUMNS);
            self.read::<BLOCK_BYTES>(&mut table, table_start(group), self.columns_in(group))?;
            self.table = table;
        }
        self.header.columns += 1;
        self.write_slot(slot_start(column), own)
    }

    /// Whether the key was new to the last filter.
    fn insert(&mut self, key: Key) -> bool {
        let column = (self.header.columns.saturating_sub(1) % COLUMNS) as usize;
        let (first, bit) = (key.block() as usize * BLOCK_BYTES + column / 8, 1 << (column % 8));
        // No branch depends on a bit, since none could be predicted.
        let mut was_set = bit;
        for cell in key.cells() {
            if let Some(byte) = self.table.get_mut(first + cell * 8) {
                was_set &= std::mem::replace(byte, *byte | bit);
            }
        }
        was_set == 0
    }

    fn write_table(&mut self) -> Result<(), FileError> {
        let group = self.header.columns.saturating_sub(1) / COLUMNS;
        let mut table = std::mem::take(&mut self.table);
        self.write::<BLOCK_BYTES>(&mut table, table_start(group), self.columns_in(group))
    }

    /// A table's checksums cover this, so that an older table does not pass under a newer header.
    fn columns_in(&self, group: u64) -> u64 {
        (self.header.columns - group * COLUMNS).min(COLUMNS)
    }

    fn read_slot<T: DeserializeOwned>(&self, at: u64) -> Result<T, FileError> {
        let mut slot = [0; SLOT_BYTES];
        self.read::<SLOT_BYTES>(&mut slot, at, 0)?;
        serde_json::from_slice(slot.split_at(SLOT_BYTES - CHECKSUM_BYTES).0).at("read", &self.path)
    }

    fn write_slot(&self, at: u64, value: &impl Serialize) -> Result<(), FileError> {
        let mut slot = [b' '; SLOT_BYTES];
        serde_json::to_writer(slot.split_at_mut(SLOT_BYTES - CHECKSUM_BYTES).0, value)
            .at("write", &self.path)?;
        self.write::<SLOT_BYTES>(&mut slot, at, 0)
    }

    fn read<const PIECE: usize>(&self, pieces: &mut [u8], at: u64, salt: u64) -> Result<(), FileError> {
        let is_sound = |(piece, at): (&[u8], u64)| piece.ends_with(&checksum(piece, at, salt));
        if self.file.read_exact_at(pieces, at).is_ok()
            && pieces.chunks(PIECE).zip((at..).step_by(PIECE)).all(is_sound)
        {
            return Ok(());
        }
        self.file.set_len(0).and(Err(std::io::Error::other("it is damaged"))).at("read", &self.path)
    }

    fn write<const PIECE: usize>(&self, pieces: &mut [u8], at: u64, salt: u64) -> Result<(), FileError> {
        for (piece, at) in pieces.chunks_mut(PIECE).zip((at..).step_by(PIECE)) {
            let sum = checksum(piece, at, salt);
            piece.split_at_mut(PIECE - CHECKSUM_BYTES).1.copy_from_slice(&sum);
        }
        self.file.write_all_at(pieces, at).at("write", &self.path)
    }
}

/// Runs a search again if it fails, since an index that it found damaged is then built afresh. There
/// is one for each lane.
pub fn mending<T, E>(search: impl Fn() -> Result<T, E>) -> Result<T, E> {
    search().or_else(|_| search()).or_else(|_| search())
}

/// Of a piece, less the room for this at its end, and of where it lies.
fn checksum(piece: &[u8], at: u64, salt: u64) -> [u8; CHECKSUM_BYTES] {
    let mut hasher = crc32fast::Hasher::new();
    for part in [&at.to_le_bytes(), &salt.to_le_bytes(), piece.split_at(piece.len() - CHECKSUM_BYTES).0] {
        hasher.update(part);
    }
    hasher.finalize().to_le_bytes()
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

#[cfg(test)]
mod tests {
    use super::*;

    fn key(stretch: u64, word: u64) -> Key {
        Key::new(b'w', &format!("{stretch}x{word}"))
    }

    fn tip(end: u64) -> Tip {
        Tip { end, ..Tip::default() }
    }

    /// Stretch `n` runs from offset `n` to the next.
    fn extend(path: &std::path::Path, stretches: std::ops::Range<u64>, words: u64) -> Index {
        let mut index = Index::open(path.to_owned(), |_| true).unwrap();
        for n in stretches {
            index.add(tip(n + 1), |add| (0..words).for_each(|word| add(key(n, word)))).unwrap();
        }
        index.save().map(|()| index).unwrap()
    }

    fn starts(index: &Index, key: Key) -> Vec<u64> {
        index
            .columns(key)
            .unwrap()
            .into_iter()
            .filter_map(|column| Some(index.stretch(column, key).unwrap()?.start.end))
            .collect()
    }

    #[test]
    fn a_word_leads_to_its_own_stretch_and_no_other_however_often_the_index_is_reopened() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("index");
        for stretches in [0..3, 3..70, 70..131] {
            extend(&path, stretches, 40);
        }
        let index = extend(&path, 131..132, 2 * KEYS_PER_COLUMN as u64 + 100);
        assert_eq!(index.header.columns, 134, "a large stretch gets more filters");
        assert!((0..132).all(|n| starts(&index, key(n, 7)) == [n]));
        assert!((0..200).flat_map(|word| starts(&index, key(999, word))).count() < 6, "few hints are wrong");
    }

    #[test]
    fn a_huge_stretch_has_all_its_words_and_gives_no_more_wrong_hints_than_a_small_one() {
        let folder = tempfile::tempdir().unwrap();
        let words = 100 * KEYS_PER_COLUMN as u64;
        let index = extend(&folder.path().join("index"), 0..1, words);
        assert!((0..words).step_by(97).all(|word| starts(&index, key(0, word)).contains(&0)));
        assert!((0..500).flat_map(|word| starts(&index, key(999, word))).count() < 10);
    }

    #[test]
    fn a_table_from_before_the_last_save_is_not_believed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("index");
        extend(&path, 0..1, 1);
        let old = std::fs::read(&path).unwrap();
        let index = extend(&path, 1..2, 1);
        index.file.write_all_at(&old[table_start(0) as usize..], table_start(0)).unwrap();
        assert!(index.columns(key(1, 0)).is_err() && path.metadata().unwrap().len() == 0);
    }
}
