//! Searching what a session has recorded, at a cost that does not grow with it.
//!
//! Nothing is indexed when it is recorded. The first search that needs a lane indexes what has
//! gathered there, and the last few records are simply read.

use std::cell::{Cell, OnceCell, RefCell};
use std::fs::File;
use std::rc::Rc;

use super::fields;
use super::index::{Index, Key, Stretch};
use super::words::{INDEXED_PIECE, lowered, parts, pieces, readings, skeleton, tokens};
use crate::core::log::{Content, ContentReader, Event, LogError, Place, Reader, Record, Tip};
use crate::core::model::{ActionId, Effect, Grade, OutputTrust, ToolName};
use crate::core::util::json::Json;

/// Records are indexed in stretches of about this size, content included.
const STRETCH_BYTES: u64 = 48 << 10;
/// How many stretches one value's search may read, and how many bytes of them are kept at hand.
const STRETCHES_READ: usize = 96;
const CACHE_BYTES: u64 = 8 << 20;
/// A longer value is not an id or a name.
const FIELD_BYTES: usize = 256;

#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error(transparent)]
    Log(#[from] LogError),
    #[error("it occurs too often in this session to be traced")]
    TooCommon,
}

/// What is trusted is small and what is not is large, so they are indexed apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lane {
    /// Prompts, calls, approvals and trusted results.
    Inside,
    /// Everything that a third party may have written.
    Outside,
}

/// A record, with its arguments or result read back.
pub struct Entry {
    pub record: Record,
    pub content: Json,
}

type Entries = Rc<Vec<Rc<Entry>>>;

struct IndexedLane {
    /// None while the whole lane is less than a stretch.
    index: Option<Index>,
    /// What is not indexed yet.
    tail: Entries,
}

/// A session's log, up to one record.
pub struct History<'a> {
    place: &'a Place,
    /// The offset of the last record that counts. A replay's log, and its index, go on past it.
    last: u64,
    shelves: [OnceCell<IndexedLane>; 2],
    cache: RefCell<Vec<(Lane, Stretch, Entries)>>,
    reads_left: Cell<usize>,
}

pub fn word_key(word: &str) -> Key {
    Key::new(b'w', word.strip_prefix("www.").unwrap_or(word))
}

/// The key of a field that is this folded text and nothing else.
pub fn field_key(text: &str) -> Key {
    Key::new(b'f', text.trim().trim_start_matches(['#', '@']))
}

/// The key of some letters that the agent sent.
pub fn sent_key(letters: &str) -> Key {
    Key::new(b's', letters)
}

impl<'a> History<'a> {
    pub fn new(place: &'a Place, last: u64) -> Self {
        Self {
            place,
            last,
            shelves: Default::default(),
            cache: RefCell::default(),
            reads_left: STRETCHES_READ.into(),
        }
    }

    pub fn place(&self) -> &Place {
        self.place
    }

    /// Gives the next value a full allowance of reading.
    pub fn start_over(&self) {
        self.reads_left.set(STRETCHES_READ);
    }

    /// The one record at `offset`.
    pub fn entry_at(&self, offset: u64) -> Result<Entry, LogError> {
        let record = Reader::record_at(self.place, offset)?;
        let content = record.event.content().map(|content| ContentReader::new(self.place).json(content));
        Ok(Entry { content: content.transpose()?.unwrap_or_default(), record })
    }

    /// The first answer that `look` gives, oldest first, among the entries that may have all `keys`.
    pub fn find<T>(
        &self,
        lane: Lane,
        keys: &[Key],
        mut look: impl FnMut(&Rc<Entry>) -> Result<Option<T>, SearchError>,
    ) -> Result<Option<T>, SearchError> {
        let indexed = self.indexed(lane)?;
        let mut search = |entries: &Entries| {
            let mut answers = entries.iter().filter(|entry| entry.record.offset <= self.last).map(&mut look);
            answers.find_map(Result::transpose).transpose()
        };
        if let Some(index) = &indexed.index
            && let Some((key, columns)) = rarest(index, keys)?
        {
            let mut previous = None;
            for column in columns {
                let Some(stretch) = index.stretch(column, key).map_err(LogError::from)? else { continue };
                if stretch.start.end > self.last {
                    break;
                }
                if previous.replace(stretch) != Some(stretch)
                    && let Some(found) = search(&self.load(lane, stretch)?)?
                {
                    return Ok(Some(found));
                }
            }
        }
        search(&indexed.tail)
    }

    /// The record of an action's call.
    pub fn call(&self, action: &ActionId) -> Result<Option<Rc<Entry>>, SearchError> {
        self.find(Lane::Inside, &[Key::new(b'a', action.as_str())], |entry| {
            Ok(entry.sent().filter(|(own, ..)| *own == action).map(|_| Rc::clone(entry)))
        })
    }

    /// Whether a person let a held action through.
    pub fn was_released(&self, action: &ActionId) -> Result<bool, SearchError> {
        let found = self.find(Lane::Inside, &[Key::new(b'r', action.as_str())], |entry| {
            Ok(matches!(&entry.record.event, Event::Released(released) if released.action == *action)
                .then_some(()))
        });
        Ok(found?.is_some())
    }

    fn indexed(&self, lane: Lane) -> Result<&IndexedLane, LogError> {
        let [inside, outside] = &self.shelves;
        let cell = if lane == Lane::Inside { inside } else { outside };
        match cell.get() {
            Some(indexed) => Ok(indexed),
            None => self.catch_up(lane).map(|indexed| cell.get_or_init(|| indexed)),
        }
    }

    /// Indexes every whole stretch that is not indexed yet.
    fn catch_up(&self, lane: Lane) -> Result<IndexedLane, LogError> {
        let path = self.place.beside(if lane == Lane::Inside { "inside-index" } else { "outside-index" });
        let is_in_log = |tip: &Tip| File::open(self.place.records()).is_ok_and(|log| tip.is_in(&log));
        let mut index = path.exists().then(|| Index::open(path.clone(), is_in_log)).transpose()?;
        let mut start = index.as_ref().map(Index::tip).unwrap_or_default();
        loop {
            let (entries, end, bytes) =
                self.read(lane, start, |tip, bytes| tip.end <= self.last && bytes < STRETCH_BYTES)?;
            if bytes < STRETCH_BYTES {
                index.as_mut().map(Index::save).transpose()?;
                return Ok(IndexedLane { index, tail: entries });
            }
            let open = match &mut index {
                Some(open) => open,
                none => none.insert(Index::open(path.clone(), is_in_log)?),
            };
            // Another process may have made the index since this one looked.
            if open.tip() == start {
                open.add(end, |add| entries.iter().for_each(|entry| entry.keys(add)))?;
            }
            start = open.tip();
        }
    }

    /// A lane's entries from `start` for as long as `goes_on`, the tip after them, and the bytes read.
    fn read(
        &self,
        lane: Lane,
        start: Tip,
        goes_on: impl Fn(Tip, u64) -> bool,
    ) -> Result<(Entries, Tip, u64), LogError> {
        let (mut reader, mut contents) = (Reader::resume(self.place, start)?, ContentReader::new(self.place));
        let (mut entries, mut bytes) = (Vec::new(), 0);
        while goes_on(reader.tip(), bytes)
            && let Some(record) = reader.read()?
        {
            bytes += reader.line().len() as u64;
            if Lane::of(&record.event) == Some(lane) {
                bytes += record.event.content().map_or(0, Content::size);
                let content = record.event.content().map(|content| contents.json(content)).transpose()?;
                entries.push(Rc::new(Entry { record, content: content.unwrap_or_default() }));
            }
        }
        Ok((Rc::new(entries), reader.tip(), bytes))
    }

    fn load(&self, lane: Lane, stretch: Stretch) -> Result<Entries, SearchError> {
        let mut cache = self.cache.borrow_mut();
        if let Some((_, _, entries)) = cache.iter().find(|(own, kept, _)| (*own, *kept) == (lane, stretch)) {
            return Ok(Rc::clone(entries));
        }
        self.reads_left.set(self.reads_left.get().checked_sub(1).ok_or(SearchError::TooCommon)?);
        let (entries, ..) = self.read(lane, stretch.start, |tip, _| tip.end < stretch.end)?;
        let size = |entries: &Entries| {
            STRETCH_BYTES + entries.iter().map(|entry| entry.content.raw().len() as u64).sum::<u64>()
        };
        if cache.iter().map(|(_, _, entries)| size(entries)).sum::<u64>() > CACHE_BYTES {
            cache.clear();
        }
        cache.push((lane, stretch, Rc::clone(&entries)));
        Ok(entries)
    }
}

/// The key which the fewest filters may hold, and those filters.
fn rarest(index: &Index, keys: &[Key]) -> Result<Option<(Key, Vec<u64>)>, LogError> {
    let hints = keys.iter().take(8).map(|key| index.columns(*key).map(|columns| (*key, columns)));
    Ok(hints.collect::<Result<Vec<_>, _>>()?.into_iter().min_by_key(|(_, columns)| columns.len()))
}

impl Lane {
    fn of(event: &Event) -> Option<Self> {
        match event {
            Event::Completed(done) if done.trust == OutputTrust::Trusted => Some(Self::Inside),
            Event::Prompt(_)
            | Event::Decided(_)
            | Event::Joined(_)
            | Event::Unpermitted(_)
            | Event::Released(_) => Some(Self::Inside),
            Event::Completed(_) | Event::Observed(_) => Some(Self::Outside),
            _ => None,
        }
    }
}

impl Entry {
    /// The call, if these are arguments that the agent sent, whatever became of them.
    pub fn sent(&self) -> Option<(&ActionId, &ToolName, &Grade)> {
        match &self.record.event {
            Event::Decided(call) | Event::Joined(call) => Some((&call.action, &call.tool, &call.grade)),
            Event::Unpermitted(call) => Some((&call.action, &call.tool, &call.grade)),
            _ => None,
        }
    }

    pub fn is_untrusted(&self) -> bool {
        Lane::of(&self.record.event) == Some(Lane::Outside)
    }

    /// Whether the agent was shown this, rather than said it or was told it by the user.
    pub fn is_result(&self) -> bool {
        matches!(self.record.event, Event::Completed(_) | Event::Observed(_))
    }

    /// The action that this is the result of.
    pub fn answers(&self) -> Option<&ActionId> {
        match &self.record.event {
            Event::Completed(completed) => Some(&completed.action),
            _ => None,
        }
    }

    fn keys(&self, add: &mut dyn FnMut(Key)) {
        self.sent().into_iter().for_each(|(action, ..)| add(Key::new(b'a', action.as_str())));
        match &self.record.event {
            Event::Released(released) => add(Key::new(b'r', released.action.as_str())),
            Event::Decided(decided) | Event::Joined(decided) if decided.verdict == Effect::Hold => {
                let traces = decided.findings.iter().flat_map(|finding| &finding.traces);
                traces.for_each(|trace| tokens(&lowered(&trace.value)).map(word_key).for_each(&mut *add));
            }
            _ => {}
        }
        fields::for_each(self.content.node(), |field| {
            let folded = lowered(field.text);
            let has_mail = folded.contains('@');
            tokens(&folded).for_each(|token| {
                add(word_key(token));
                // The host of an address, and the package of `name@version`.
                if has_mail && let Some((name, host)) = token.rsplit_once('@') {
                    add(word_key(name));
                    add(word_key(host));
                }
            });
            if self.is_result() {
                let is_compound = |token: &&str| !token.bytes().skip(1).all(|byte| byte.is_ascii_lowercase());
                let inner = tokens(field.text).filter(is_compound).flat_map(pieces);
                inner.filter(|piece| piece.len() >= INDEXED_PIECE).for_each(|it| add(word_key(&lowered(it))));
            }
            if folded.len() <= FIELD_BYTES {
                add(field_key(&folded));
            }
            if self.sent().is_some() {
                for reading in readings(field.text) {
                    parts(&lowered(&reading)).for_each(|part| add(sent_key(part)));
                    reading
                        .lines()
                        .filter(|line| line.len() <= FIELD_BYTES)
                        .for_each(|line| add(sent_key(&skeleton(line))));
                }
            }
        });
    }
}
