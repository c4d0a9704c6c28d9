//! Sending one log. A batch and the head that covers it are one statement, which takes effect only
//! if the database stands where the batch starts. So whoever dies, and however many send at once,
//! each record arrives once and in order.

use std::fs::File;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::database::Database;
use super::outbox::Entry;
use super::roster::Commands;
use super::{Host, TeamError};
use crate::core::approval::signing::PublicKey;
use crate::core::log::event::Checkpoint;
use crate::core::log::state::{Accounts, State, Tally};
use crate::core::log::{self, Content, ContentReader, Event, LogError, Place, Reader, Record, Secrecy, Tip};
use crate::core::model::{ActorId, Digest, ProjectId, Sensitivity, SessionId, Time};
use crate::core::util::files::{At as _, Format, OtherFormat};

const BATCH_BYTES: usize = 2 << 20;

/// Notified when a session's requests change.
pub const HOLDS: &str = "lodestar_holds";

const APPEND: &str = "
    with moved as (
        update lodestar.logs set records = $3, head = $4, signature = $5, updated = now(),
            held_until = case when $6 then $7 else held_until end
        where id = $1 and records = $2 and signature = $8 returning id
    ), added as (
        insert into lodestar.events (log, seq, name, line, content)
        select id, $9::bigint + n - 1, name, line, content
        from moved, unnest($10::text[], $11::text[], $12::bytea[]) with ordinality as batch (name, line, content, n)
        on conflict do nothing
    )
    select case when $6 then pg_notify($13, '') end from moved";

/// How far a log has been mirrored. Its host signs it, so a reader can tell a cut tail, and the host
/// can resume from it without the database being able to lower the log's sensitivity.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Head {
    format: Format<1>,
    pub key: PublicKey,
    pub machine: ActorId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub person: Option<ActorId>,
    pub project: ProjectId,
    pub session: SessionId,
    pub genesis: Digest,
    /// In the local log.
    source: Tip,
    /// In the mirrored one, which differs from the first record that was withheld.
    pub tip: Tip,
    secrecy: Secrecy,
    /// How many records went without their content.
    pub withheld: u64,
    pub tally: Tally,
    #[serde(default)]
    pub commands: Commands,
    /// Absent if the log's first records were sent without them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accounts: Option<Accounts>,
}

impl Head {
    pub const ROLE: &str = "head";
}

pub struct Feed {
    /// The log's row.
    pub id: i64,
    pub head: Head,
    /// The row's `records` and `signature` as they were last seen.
    stands: (i64, String),
    /// When the last open request lapses.
    pub held_until: Option<Time>,
}

#[derive(Default)]
struct Batch {
    names: Vec<Option<String>>,
    lines: Vec<String>,
    contents: Vec<Option<Vec<u8>>>,
    bytes: usize,
    touches_holds: bool,
}

impl Feed {
    /// None until the log has a record.
    pub fn open(
        database: &Database,
        host: &Host,
        place: &Place,
        person: Option<ActorId>,
    ) -> Result<Option<Self>, TeamError> {
        let mut reader = Reader::open(place)?;
        let Some(_) = reader.read()? else { return Ok(None) };
        let (genesis, pin) = (reader.tip().hash, host.pin());
        let rows = database.query(
            "insert into lodestar.logs as old (host, genesis, project, session) values ($1, $2, $3, $4)
             on conflict (host, genesis) do update set records = old.records returning id, records, head, signature",
            &[&host.id(), &genesis.to_string(), &place.project.as_str(), &place.session.as_str()],
        )?;
        let row = rows.first().ok_or_else(|| TeamError::Refused("it kept no row for the log".to_owned()))?;
        let (text, signature): (&str, String) = (row.try_get(2)?, row.try_get(3)?);
        let later =
            OtherFormat::of(text.as_bytes()).filter(|_| host.is_own_word(Head::ROLE, text, &signature));
        later.map_or(Ok(()), |later| Err(TeamError::OtherFormat(later)))?;
        let signed = serde_json::from_str::<Head>(text).ok();
        let signed =
            signed.filter(|head| head.genesis == genesis && host.is_own_word(Head::ROLE, text, &signature));
        // With no head of its own to go by it starts again, and the rows that are there stay.
        let head = signed.unwrap_or(Head {
            format: Format,
            key: pin.public_key,
            machine: pin.name,
            person,
            project: place.project.clone(),
            session: place.session.clone(),
            genesis,
            source: Tip::default(),
            tip: Tip::default(),
            secrecy: Secrecy::default(),
            withheld: 0,
            tally: Tally::default(),
            commands: Commands::default(),
            accounts: Some(Accounts::default()),
        });
        let path = place.records();
        if head.source.records > 0 && !head.source.is_in(&File::open(&path).at("open", &path)?) {
            return Err(TeamError::Diverged(path));
        }
        Ok(Some(Self {
            id: row.try_get(0)?,
            head,
            stands: (row.try_get(1)?, signature),
            held_until: held_until(place)?,
        }))
    }

    /// Sends one batch, and returns whether the log had no more.
    pub fn send(&mut self, database: &Database, host: &Host, entry: &Entry) -> Result<bool, TeamError> {
        let (place, mut head, mut batch) = (&entry.place, self.head.clone(), Batch::default());
        let (mut reader, mut content) = (Reader::resume(place, head.source)?, ContentReader::new(place));
        // A door enrols before it writes, so this is read after the log's length was.
        let (end, ceiling) =
            (place.records().metadata().at("read", &place.records())?.len(), entry.lowest_ceiling());
        while batch.bytes < BATCH_BYTES && head.source.end < end {
            match reader.read() {
                Ok(Some(record)) => batch.add(head.take(record, &reader, ceiling, host)?, &mut content)?,
                // What comes before the damage is sent first.
                Err(error) if batch.lines.is_empty() => return Err(error.into()),
                Ok(None) | Err(_) => break,
            }
        }
        if batch.lines.is_empty() {
            return Ok(true);
        }
        let held = if batch.touches_holds { held_until(place)? } else { self.held_until };
        let ((text, signature), records) = (host.attest(Head::ROLE, &head)?, head.tip.records as i64);
        let moved = database.query(
            APPEND,
            &[
                &self.id,
                &self.stands.0,
                &records,
                &text,
                &signature,
                &batch.touches_holds,
                &held.map(SystemTime::from),
                &self.stands.1,
                &(self.head.tip.records as i64),
                &batch.names,
                &batch.lines,
                &batch.contents,
                &HOLDS,
            ],
        )?;
        if moved.is_empty() {
            // Another sender got there first.
            *self = Self::open(database, host, place, head.person)?
                .ok_or_else(|| LogError::Lost(place.records()))?;
            return Ok(false);
        }
        (self.head, self.stands, self.held_until) = (head, (records, signature), held);
        Ok(self.head.source.end >= end)
    }
}

impl Head {
    /// Moves past the record that `reader` has just read, and returns it and its line as they travel.
    fn take(
        &mut self,
        mut record: Record,
        reader: &Reader,
        ceiling: Sensitivity,
        host: &Host,
    ) -> Result<(Record, String), TeamError> {
        // What is kept of pruned sessions may be of some that were never shared.
        let is_above = self.secrecy.of(&record) > ceiling || matches!(record.event, Event::Kept(_));
        let is_verbatim = !is_above && self.tip == self.source;
        self.source = reader.tip();
        self.tally.apply(&record);
        self.commands.apply(&record.event);
        self.accounts.iter_mut().for_each(|accounts| accounts.apply(&record, &mut |_| {}));
        if is_verbatim {
            self.tip = self.source;
            return Ok((record, String::from_utf8_lossy(reader.line().trim_ascii_end()).into_owned()));
        }
        if is_above {
            self.withheld += 1;
            record.event = log::withhold(record.event);
        } else if let Event::Checkpoint(signed) = &mut record.event {
            let (records, head) = (self.tip.records, self.tip.hash);
            **signed = host.signer().sign(Checkpoint { records, head, key: self.key.clone() })?;
            // A second sender must come to the same line.
            signed.signature.at = record.time;
        }
        let line = self.tip.extend(&record).map_err(serde_json::Error::io)?;
        Ok((record, line))
    }
}

impl Batch {
    fn add(&mut self, (record, line): (Record, String), reader: &mut ContentReader) -> Result<(), LogError> {
        let stored = record.event.content().filter(|content| matches!(content, Content::Stored { .. }));
        let content = match stored.map(|content| reader.bytes(content)) {
            // The record goes without it, and whoever verifies the log is told.
            None | Some(Err(LogError::BadContent(_))) => None,
            Some(bytes) => Some(bytes?.to_vec()),
        };
        self.touches_holds |= match &record.event {
            Event::Requested(_) | Event::Granted(_) | Event::Denied(_) | Event::Released(_) => true,
            Event::Refused(refusal) => refusal.request.is_some(),
            _ => false,
        };
        self.names.push(match &record.event {
            Event::Decided(decided) => Some(decided.action.to_string()),
            Event::Requested(requested) => Some(requested.request.to_string()),
            _ => None,
        });
        self.bytes += line.len() + content.as_ref().map_or(0, Vec::len);
        self.lines.push(line);
        self.contents.push(content);
        Ok(())
    }
}

fn held_until(place: &Place) -> Result<Option<Time>, LogError> {
    match log::fold::<State>(place) {
        Ok(state) => Ok(state.requests.open().map(|open| open.expires).max()),
        // No door can release anything in it.
        Err(LogError::Damaged { .. }) => Ok(None),
        Err(error) => Err(error),
    }
}
