//! The store that needs nothing installed: one redb file. It is open only for the length of a call,
//! under a lock, so any number of processes can share it. It is only an index, so one that cannot be
//! read is thrown away.

use std::collections::{BTreeMap, HashSet};
use std::error::Error;
use std::fs::File;
use std::os::unix::fs::FileExt as _;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use redb::{
    Database, ReadOnlyTable, ReadTransaction, ReadableDatabase as _, ReadableTable as _, TableDefinition,
    WriteTransaction,
};
use serde::de::DeserializeOwned;

use super::{Batch, Cursor, Dossier, Entry, Hit, Query, Reading, Sighting, Store, StoreError};
use crate::core::home::Home;
use crate::core::log::Place;
use crate::core::log::event::Revised;
use crate::core::model::Digest;
use crate::core::model::belief::{BeliefId, Citation, Topic};
use crate::core::util::files::{self, Stamp};

/// Changing what the tables mean changes this name, so that the index is built again.
const FILE: &str = "beliefs-1.redb";
const CACHE_BYTES: usize = 16 << 20;

/// Values are JSON unless a table says otherwise.
type Table<K, V = &'static [u8]> = TableDefinition<'static, K, V>;
/// A topic, and then a citation.
type ReadingKey<'a> = (u128, i64, &'a str, u64);

const CURSORS: Table<&str> = Table::new("cursors");
const ENTRIES: Table<u128> = Table::new("entries");
/// Whether a belief was observed, when it was last seen, and its words: all that a search reads.
const WORDS: Table<u128, (bool, i64, &[u8])> = Table::new("words");
const TOPICS: Table<(u128, u128), ()> = Table::new("topics");
const READINGS: Table<ReadingKey> = Table::new("readings");
/// By belief, and then by the hash of the value.
const MOVES: Table<(u128, [u8; 32])> = Table::new("moves");
const RELIANCES: Table<(u128, [u8; 32])> = Table::new("reliances");

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// The default store.
pub struct Embedded {
    folder: PathBuf,
}

impl Embedded {
    /// A store that keeps its files in `folder`.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into() }
    }

    /// The store of the project that a session belongs to.
    pub(crate) fn of(place: &Place, home: &Home) -> Self {
        Self::at(home.memory_index(&place.folder()))
    }

    /// Fills in all but the entries, which may have come from another store.
    pub(crate) fn annotate(&self, dossiers: &mut [Dossier]) -> Result<(), StoreError> {
        self.read(|reading| annotate(reading, dossiers))
    }

    /// Keeps moves that are in none of this machine's logs.
    pub(crate) fn keep_moves(&self, moves: &[Revised]) -> Result<(), StoreError> {
        if moves.is_empty() {
            return Ok(());
        }
        self.write(Vec::new(), moves).map(drop)
    }

    fn write(&self, batches: Vec<Batch>, more_moves: &[Revised]) -> Result<bool, StoreError> {
        self.locked(|path| {
            let database = Database::builder().set_cache_size(CACHE_BYTES).create(path)?;
            let writing = database.begin_write()?;
            let offered = batches.len();
            let batches = advance(&writing, batches)?;
            let all_taken = batches.len() == offered;
            let moves = batches.iter().flat_map(|batch| &batch.moves).chain(more_moves);
            file_under(&writing, MOVES, moves.map(|revised| (revised.belief(), revised)))?;
            let reliances = batches.iter().flat_map(|batch| &batch.reliances);
            file_under(&writing, RELIANCES, reliances.map(|(belief, reliance)| (*belief, reliance)))?;
            let sightings: Vec<_> = batches.into_iter().flat_map(|batch| batch.sightings).collect();
            add_readings(&writing, &sightings)?;
            add_entries(&writing, sightings)?;
            writing.commit()?;
            Ok(all_taken)
        })
    }

    fn locked<T>(&self, work: impl FnOnce(PathBuf) -> Outcome<T>) -> Result<T, StoreError> {
        let lock = || -> Outcome<File> {
            files::create_folder(&self.folder)?;
            let file = files::private().read(true).write(true).open(self.folder.join("lock"))?;
            file.lock()?;
            Ok(file)
        };
        lock().and_then(|lock| unless_changed(&lock, self.folder.join(FILE), work)).map_err(|cause| {
            StoreError {
                store: self.folder.display().to_string(),
                cause: format!("{cause}; `lodestar memory rebuild` makes it again from the logs").into(),
            }
        })
    }

    fn read<T: Default>(&self, work: impl FnOnce(&ReadTransaction) -> Outcome<T>) -> Result<T, StoreError> {
        self.locked(|path| {
            if !path.exists() {
                return Ok(T::default());
            }
            work(&Database::builder().set_cache_size(CACHE_BYTES).open_read_only(path)?.begin_read()?)
        })
    }
}

/// redb trusts what it reads, so a file that anything else has written to could give wrong answers.
/// `lock` holds the stamp that the file was last left with, and a file with another is thrown away.
fn unless_changed<T>(lock: &File, path: PathBuf, work: impl FnOnce(PathBuf) -> Outcome<T>) -> Outcome<T> {
    let stamp = || Digest::of(format!("{:?}", Stamp::of(&path))).to_string();
    let left = std::io::read_to_string(lock).unwrap_or_default();
    if left != stamp() {
        files::remove(&path)?;
    }
    let done = catch_unwind(AssertUnwindSafe(|| work(path.clone())))
        .unwrap_or_else(|_| Err("it is damaged".into()))?;
    if left != stamp() {
        lock.write_all_at(stamp().as_bytes(), 0)?;
    }
    Ok(done)
}

impl Store for Embedded {
    fn cursors(&self) -> Result<Vec<Cursor>, StoreError> {
        let cursors = self.read(|reading| {
            reading.open_table(CURSORS)?.iter()?.map(|row| parse(row?.1.value())).collect::<Outcome<_>>()
        });
        cursors.or_else(|_| self.clear().map(|()| Vec::new()))
    }

    fn absorb(&self, batches: Vec<Batch>) -> Result<bool, StoreError> {
        self.write(batches, &[])
    }

    fn clear(&self) -> Result<(), StoreError> {
        self.locked(|path| Ok(files::remove(&path).map(drop)?))
    }

    fn search(&self, query: &Query) -> Result<Vec<Hit>, StoreError> {
        self.read(|reading| {
            let beliefs_in = |table| -> Outcome<HashSet<u128>> {
                let table: ReadOnlyTable<(u128, [u8; 32]), &[u8]> = reading.open_table(table)?;
                table.iter()?.map(|row| Ok(row?.0.value().0)).collect()
            };
            let (moved, relied_on, mut hits) = (beliefs_in(MOVES)?, beliefs_in(RELIANCES)?, Vec::new());
            for row in reading.open_table(WORDS)?.iter()? {
                let (key, value) = row?;
                let (id, (is_observed, last_seen, words)) = (key.value(), value.value());
                hits.extend(query.score(words).map(|score| Hit {
                    id: BeliefId(id),
                    score,
                    last_seen,
                    is_hearsay: !is_observed && !moved.contains(&id),
                    is_relied_on: relied_on.contains(&id),
                }));
            }
            Ok(hits)
        })
    }

    fn about(&self, topics: &[Topic]) -> Result<Vec<BeliefId>, StoreError> {
        self.read(|reading| {
            let (table, mut ids) = (reading.open_table(TOPICS)?, Vec::new());
            for Topic(topic) in topics {
                for row in table.range((*topic, 0)..=(*topic, u128::MAX))? {
                    ids.push(BeliefId(row?.0.value().1));
                }
            }
            Ok(ids)
        })
    }

    fn dossiers(&self, ids: &[BeliefId]) -> Result<Vec<Dossier>, StoreError> {
        self.read(|reading| {
            let (entries, mut dossiers) = (reading.open_table(ENTRIES)?, Vec::with_capacity(ids.len()));
            for id in ids {
                dossiers.extend(
                    entries.get(id.0)?.map(|row| parse::<Entry>(row.value())).transpose()?.map(Dossier::from),
                );
            }
            annotate(reading, &mut dossiers)?;
            Ok(dossiers)
        })
    }
}

fn annotate(reading: &ReadTransaction, dossiers: &mut [Dossier]) -> Outcome<()> {
    let (moves, reliances) = (reading.open_table(MOVES)?, reading.open_table(RELIANCES)?);
    let readings = reading.open_table(READINGS)?;
    for dossier in dossiers {
        (dossier.next, dossier.latest) = readings_around(&readings, &dossier.entry)?;
        dossier.moves = filed_under(&moves, dossier.entry.id)?;
        dossier.reliances = filed_under(&reliances, dossier.entry.id)?;
    }
    Ok(())
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Outcome<T> {
    Ok(serde_json::from_slice(json)?)
}

/// Moves each cursor past the batch that starts at it, and returns those batches.
fn advance(writing: &WriteTransaction, batches: Vec<Batch>) -> Outcome<Vec<Batch>> {
    let (mut cursors, mut taken) = (writing.open_table(CURSORS)?, Vec::new());
    for batch in batches {
        let session = batch.cursor.session.as_str();
        let stands = cursors.get(session)?.map(|row| parse::<Cursor>(row.value())).transpose()?;
        if stands.map_or(0, |cursor| cursor.records()) == batch.after {
            cursors.insert(session, serde_json::to_vec(&batch.cursor)?.as_slice())?;
            taken.push(batch);
        }
    }
    Ok(taken)
}

fn file_under<T: serde::Serialize>(
    writing: &WriteTransaction,
    table: Table<(u128, [u8; 32])>,
    items: impl Iterator<Item = (BeliefId, T)>,
) -> Outcome<()> {
    let mut table = writing.open_table(table)?;
    for (belief, item) in items {
        let json = serde_json::to_vec(&item)?;
        table.insert((belief.0, *Digest::of(&json).bytes()), json.as_slice())?;
    }
    Ok(())
}

fn filed_under<T: DeserializeOwned>(
    table: &ReadOnlyTable<(u128, [u8; 32]), &'static [u8]>,
    belief: BeliefId,
) -> Outcome<Vec<T>> {
    table.range((belief.0, [0; 32])..=(belief.0, [u8::MAX; 32]))?.map(|row| parse(row?.1.value())).collect()
}

fn key_of(topic: Topic, record: &Citation) -> ReadingKey<'_> {
    (topic.0, record.at.timestamp().as_millisecond(), record.session.as_str(), record.seq)
}

fn add_readings(writing: &WriteTransaction, sightings: &[Sighting]) -> Outcome<()> {
    let mut table = writing.open_table(READINGS)?;
    for (topic, reading) in sightings.iter().filter_map(Sighting::reading) {
        table.insert(key_of(topic, &reading.record), serde_json::to_vec(&reading)?.as_slice())?;
    }
    Ok(())
}

fn readings_around(
    table: &ReadOnlyTable<ReadingKey<'static>, &'static [u8]>,
    entry: &Entry,
) -> Outcome<(Option<Reading>, Option<Reading>)> {
    let (Some(topic), Some(since)) = (entry.topic(), entry.standing_since()) else { return Ok((None, None)) };
    let (start, end) = ((topic.0, i64::MIN, "", 0), (topic.0, i64::MAX, "", 0));
    let after = Citation { seq: since.seq + 1, ..since.clone() };
    let next = table.range(key_of(topic, &after)..end)?.next().transpose()?;
    let latest = table.range(start..end)?.next_back().transpose()?;
    let [next, latest] = [next, latest].map(|row| row.map(|(_, value)| parse(value.value())).transpose());
    Ok((next?, latest?))
}

/// Writes each belief once, however often it was sighted, and in key order, which is the fastest.
fn add_entries(writing: &WriteTransaction, sightings: Vec<Sighting>) -> Outcome<()> {
    let mut merged = BTreeMap::<BeliefId, Sighting>::new();
    sightings.into_iter().for_each(|sighting| sighting.add_to(&mut merged));
    let (mut entries, mut index) = (writing.open_table(ENTRIES)?, writing.open_table(WORDS)?);
    let mut topics = writing.open_table(TOPICS)?;
    for (BeliefId(id), mut sighting) in merged {
        if let (Some(old), Some(row)) = (entries.get(id)?, index.get(id)?) {
            let old =
                Sighting { entry: parse(old.value())?, words: str::from_utf8(row.value().2)?.to_owned() };
            let new = std::mem::replace(&mut sighting, old);
            sighting.merge(new);
        }
        let Sighting { entry, words } = sighting;
        entries.insert(id, serde_json::to_vec(&entry)?.as_slice())?;
        let last_seen = entry.last_seen().timestamp().as_millisecond();
        index.insert(id, (entry.is_observed(), last_seen, words.as_bytes()))?;
        if let Some(Topic(topic)) = entry.topic() {
            topics.insert((topic, id), ())?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::Embedded;

    crate::core::firewall::memory::store::contract::contract!({
        let folder = tempfile::tempdir().unwrap();
        (Embedded::at(folder.path()), folder)
    });
}
