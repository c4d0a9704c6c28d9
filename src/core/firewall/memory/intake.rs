//! Carrying what the logs say to a store, a bounded batch at a time.

use super::MemoryError;
use super::extract::Extractor;
use super::kept::Packet;
use super::store::{Batch, Cursor, Store, StoreError};
use crate::core::approval::signing::PrivateKey;
use crate::core::home::Home;
use crate::core::log::{self, ContentReader, Event, LogError, Place, Reader, Record, Tip};
use crate::core::model::SessionId;
use crate::core::model::belief::Reliance;

/// Roughly how much is held in memory before it is handed to the store.
const BATCH_BYTES: usize = 32 << 20;
const SIGHTING_BYTES: usize = 600;

/// Gives a store whatever one log has gained.
pub fn take_in(place: &Place, home: &Home, store: &dyn Store) -> Result<(), MemoryError> {
    loop {
        let cursor = store.cursors()?.into_iter().find(|cursor| cursor.session == place.session);
        let mut intake = Intake::new(store, home);
        let taken = intake.take(place, resumed(cursor, place, home), &mut Vec::new());
        intake.flush()?;
        if intake.all_taken {
            return taken;
        }
    }
}

pub(super) fn resumed(cursor: Option<Cursor>, place: &Place, home: &Home) -> Cursor {
    let tip = cursor.as_ref().map(|cursor| cursor.tip).unwrap_or_default();
    // A log gets its head just after its first record, so until its second it is too soon to tell.
    cursor.filter(|cursor| cursor.records() >= 2).unwrap_or_else(|| {
        // Any repository can bring a log of this fixed name for the user to append to.
        let first_hand = place.session != SessionId::of_memory() && log::is_own(place, home);
        Cursor { tip, ..start_of(place, first_hand) }
    })
}

/// Records on their way from the logs to the store.
pub(super) struct Intake<'a> {
    store: &'a dyn Store,
    home: &'a Home,
    batches: Vec<Batch>,
    bytes: usize,
    pub(super) all_taken: bool,
}

impl<'a> Intake<'a> {
    pub(super) fn new(store: &'a dyn Store, home: &'a Home) -> Self {
        Self { store, home, batches: Vec::new(), bytes: 0, all_taken: true }
    }

    pub(super) fn take(
        &mut self,
        place: &Place,
        cursor: Cursor,
        unread: &mut Vec<LogError>,
    ) -> Result<(), MemoryError> {
        if place.records().metadata().is_ok_and(|meta| meta.len() == cursor.tip.end) {
            return Ok(());
        }
        let (mut reader, mut content) = (Reader::resume(place, cursor.tip)?, ContentReader::new(place));
        let mut batch = batch_after(cursor);
        let ended = loop {
            let record = match reader.read() {
                Ok(Some(record)) => record,
                ended => break ended,
            };
            batch.cursor.tip = reader.tip();
            if let Err(error) = self.add(place, &mut batch, record, &mut content) {
                unread.extend(
                    unread.iter().all(|known| known.to_string() != error.to_string()).then_some(error),
                );
            }
            if self.bytes > BATCH_BYTES {
                let next = batch_after(batch.cursor.clone());
                self.batches.push(std::mem::replace(&mut batch, next));
                self.flush()?;
            }
        };
        self.batches.extend((batch.cursor.records() > batch.after).then_some(batch));
        Ok(ended.map(drop)?)
    }

    fn add(
        &mut self,
        place: &Place,
        batch: &mut Batch,
        record: Record,
        content: &mut ContentReader,
    ) -> Result<(), LogError> {
        let known = batch.sightings.len();
        let added = match &record.event {
            Event::Kept(kept) => {
                let own_key = PrivateKey::read(&self.home.log_key()).ok().map(|key| key.public());
                let packet = Packet::open(kept, place, own_key.as_ref(), content)?;
                packet.map(|packet| packet.add_to(batch)).ok_or_else(|| LogError::Unsealed(place.records()))
            }
            _ => draw(batch, record, content),
        };
        self.bytes += weight(batch, known);
        added
    }

    pub(super) fn flush(&mut self) -> Result<(), StoreError> {
        if !self.batches.is_empty() {
            self.all_taken &= self.store.absorb(std::mem::take(&mut self.batches))?;
        }
        self.bytes = 0;
        Ok(())
    }
}

fn batch_after(cursor: Cursor) -> Batch {
    Batch { after: cursor.records(), cursor, sightings: Vec::new(), moves: Vec::new(), reliances: Vec::new() }
}

fn start_of(place: &Place, first_hand: bool) -> Cursor {
    Cursor {
        session: place.session.clone(),
        tip: Tip::default(),
        extractor: Extractor::new(place, first_hand),
    }
}

/// Roughly how much memory the sightings after the first `known` take.
fn weight(batch: &Batch, known: usize) -> usize {
    batch.sightings.iter().skip(known).map(|sighting| SIGHTING_BYTES + 2 * sighting.words.len()).sum()
}

/// Adds what one record says.
fn draw(batch: &mut Batch, record: Record, content: &mut ContentReader) -> Result<(), LogError> {
    for draft in batch.cursor.extractor.read(&record) {
        batch.sightings.push(draft.resolve(content)?);
    }
    let cited = batch.cursor.extractor.cite(&record);
    match record.event {
        Event::Revised(revised) => batch.moves.push(*revised),
        Event::Declared(declared) => {
            let (decision, question, choice) = (declared.decision, declared.question, declared.choice);
            let reliance = Reliance { decision, question, choice, record: cited };
            batch.reliances.extend(declared.beliefs.into_iter().map(|belief| (belief, reliance.clone())));
        }
        _ => {}
    }
    Ok(())
}

/// Hands `take` all that a store would draw from one session. A log that is known to be damaged
/// gives what can be read of it.
pub fn draw_from(
    place: &Place,
    home: &Home,
    is_damaged: bool,
    mut take: impl FnMut(Batch) -> Result<(), LogError>,
) -> Result<(), LogError> {
    let (mut reader, mut content) = (Reader::open(place)?, ContentReader::new(place));
    let (mut batch, mut bytes) = (batch_after(start_of(place, log::is_own(place, home))), 0);
    while let Some(record) = reader.read().or_else(|error| if is_damaged { Ok(None) } else { Err(error) })? {
        let known = batch.sightings.len();
        draw(&mut batch, record, &mut content)
            .or_else(|error| if is_damaged { Ok(()) } else { Err(error) })?;
        bytes += weight(&batch, known);
        if bytes > BATCH_BYTES {
            let next = batch_after(batch.cursor.clone());
            take(std::mem::replace(&mut batch, next))?;
            bytes = 0;
        }
    }
    take(batch)
}
