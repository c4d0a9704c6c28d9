//! Publishing what one source said. Like a batch of records, a batch of beliefs is one statement that
//! takes effect only where its cursor stands.

use std::collections::BTreeMap;

use super::{Shared, belief_in, key};
use crate::core::firewall::memory::store::{Batch, Cursor, Sighting};
use crate::core::log::event::{Move, Revised};
use crate::core::log::hash_of;
use crate::core::model::Digest;
use crate::core::model::belief::BeliefId;
use crate::team::TeamError;

const PUBLISH: &str = "
    with moved as (
        insert into lodestar.cursors as old (source, session, records, body, signature)
        select $2, $5, $7, $8, $9
        where $6::bigint = 0 or exists (select from lodestar.cursors where source = $2 and session = $5)
        on conflict (source, session) do update set records = $7, body = $8, signature = $9 where old.records = $6
        returning 1
    ), believed as (
        insert into lodestar.beliefs (project, source, folder, host, belief, topic, observed, last_seen, words, body, signature)
        select $1, $2, $3, $4, batch.* from moved,
            unnest($10::bytea[], $11::bytea[], $12::bool[], $13::bigint[], $14::text[], $15::text[], $16::text[]) batch
        on conflict (project, belief, source) do update set observed = excluded.observed,
            last_seen = excluded.last_seen, words = excluded.words, body = excluded.body, signature = excluded.signature
    ), read as (
        insert into lodestar.readings (project, source, folder, host, topic, at, session, seq, body, signature)
        select $1, $2, $3, $4, batch.* from moved,
            unnest($17::bytea[], $18::bigint[], $19::text[], $20::bigint[], $21::text[], $22::text[]) batch
        on conflict do nothing
    ), remarked as (
        insert into lodestar.remarks (project, source, folder, belief, is_move, digest, body)
        select $1, $2, $3, batch.* from moved, unnest($23::bytea[], $24::bool[], $25::bytea[], $26::text[]) batch
        on conflict do nothing
    )
    select from moved";

/// Rows as columns, for `unnest`.
type Beliefs =
    (Vec<Vec<u8>>, Vec<Option<Vec<u8>>>, Vec<bool>, Vec<i64>, Vec<String>, Vec<String>, Vec<String>);
type Readings = (Vec<Vec<u8>>, Vec<i64>, Vec<String>, Vec<i64>, Vec<String>, Vec<String>);
type Remarks = (Vec<Vec<u8>>, Vec<bool>, Vec<Vec<u8>>, Vec<String>);

impl Shared {
    /// A cursor says how sensitive its log is, so one that this machine did not sign is not gone by.
    pub(super) fn own_cursors(&self) -> Result<Vec<Cursor>, TeamError> {
        let select = "select body, signature, records from lodestar.cursors where source = $1";
        let mut cursors = Vec::new();
        for row in self.team.database()?.query(select, &[&self.source])? {
            let (body, signature, records): (_, _, i64) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
            let is_own = self.host.is_own_word(&self.cursor_role(), body, signature);
            let cursor = serde_json::from_str::<Cursor>(body)
                .ok()
                .filter(|cursor| is_own && cursor.records() as i64 == records);
            cursors.push(cursor.ok_or_else(|| {
                let source = &self.source;
                TeamError::Refused(format!(
                    "its row for `{source}` in lodestar.cursors was changed; delete the row"
                ))
            })?);
        }
        Ok(cursors)
    }

    pub(super) fn publish(&self, mut batch: Batch) -> Result<bool, TeamError> {
        // What a log keeps of pruned sessions was shared by them, or was never meant to be.
        let is_first_told = |sighting: &Sighting| {
            sighting.entry.evidence.iter().all(|item| item.last.session == batch.cursor.session)
        };
        batch
            .sightings
            .retain(|sighting| sighting.entry.sensitivity <= self.ceiling && is_first_told(sighting));
        if batch.cursor.extractor.sensitivity() > self.ceiling {
            batch.cursor.extractor.forget_calls();
        }
        let (readings, remarks) = (self.readings_of(&batch.sightings)?, self.remarks_of(&batch)?);
        let beliefs = self.beliefs_of(batch.sightings)?;
        let (cursor, signature) = self.host.attest(&self.cursor_role(), &batch.cursor)?;
        let (session, after, records) =
            (batch.cursor.session.as_str(), batch.after as i64, batch.cursor.records() as i64);
        #[rustfmt::skip]
        let moved = self.team.database()?.query(PUBLISH, &[
            &self.project.as_str(), &self.source, &self.folder, &self.host.id(),
            &session, &after, &records, &cursor, &signature,
            &beliefs.0, &beliefs.1, &beliefs.2, &beliefs.3, &beliefs.4, &beliefs.5, &beliefs.6,
            &readings.0, &readings.1, &readings.2, &readings.3, &readings.4, &readings.5,
            &remarks.0, &remarks.1, &remarks.2, &remarks.3,
        ])?;
        Ok(!moved.is_empty())
    }

    pub(super) fn retract(&self) -> Result<(), TeamError> {
        let delete = "with a as (delete from lodestar.beliefs where project = $1 and source = $2),
                           b as (delete from lodestar.readings where project = $1 and source = $2),
                           c as (delete from lodestar.remarks where project = $1 and source = $2)
                      delete from lodestar.cursors where source = $2";
        self.team.database()?.query(delete, &[&self.project.as_str(), &self.source]).map(drop)
    }

    /// Each belief once, with what this source has said of it before.
    fn beliefs_of(&self, sightings: Vec<Sighting>) -> Result<Beliefs, TeamError> {
        let (mut merged, role) = (BTreeMap::new(), self.entry_role());
        sightings.into_iter().for_each(|sighting| sighting.add_to(&mut merged));
        let ids: Vec<_> = merged.keys().map(|id| key(id.0)).collect();
        let select = "select old.* from unnest($2::bytea[]) wanted (id), lateral (
                          select belief, words, body, signature from lodestar.beliefs
                          where project = $1 and belief = wanted.id and source = $3 limit 1) old";
        for row in self.team.database()?.query(select, &[&self.project.as_str(), &ids, &self.source])? {
            let (id, words, body, signature) =
                (belief_in(&row)?, row.try_get(1)?, row.try_get(2)?, row.try_get(3)?);
            // Signing what the database made up would make it this machine's word.
            let entry =
                serde_json::from_str(body).ok().filter(|_| self.host.is_own_word(&role, body, signature));
            if let Some(old) = entry.map(|entry| Sighting { entry, words }).filter(|old| old.entry.id == id) {
                old.add_to(&mut merged);
            }
        }
        let row = |Sighting { entry, words }| {
            let (body, signature) = self.host.attest(&role, &entry)?;
            let (topic, last_seen) =
                (entry.topic().map(|topic| key(topic.0)), entry.last_seen().timestamp().as_millisecond());
            Ok((key(entry.id.0), topic, entry.is_observed(), last_seen, words, body, signature))
        };
        merged.into_values().map(row).collect()
    }

    fn readings_of(&self, sightings: &[Sighting]) -> Result<Readings, TeamError> {
        let rows = sightings.iter().filter_map(Sighting::reading).map(|(topic, reading)| {
            let ((body, signature), record) =
                (self.host.attest(&self.reading_role(topic), &reading)?, reading.record);
            let at = record.at.timestamp().as_millisecond();
            Ok((key(topic.0), at, record.session.to_string(), record.seq as i64, body, signature))
        });
        rows.collect()
    }

    /// Above the ceiling a move goes without its reason, and so without its signature: a quarantine
    /// still holds everywhere, and a promotion only here.
    fn remarks_of(&self, batch: &Batch) -> Result<Remarks, TeamError> {
        let is_above = batch.cursor.extractor.sensitivity() > self.ceiling;
        let travelling = |revised: &Revised| match is_above {
            true => Revised {
                body: Move { reason: hash_of(&revised.body.reason), ..revised.body.clone() },
                signature: None,
            },
            false => revised.clone(),
        };
        let row = |BeliefId(id), is_move, body: String| {
            (key(id), is_move, Digest::of(&body).bytes().to_vec(), body)
        };
        let moves = batch
            .moves
            .iter()
            .map(|revised| Ok(row(revised.body.belief, true, serde_json::to_string(&travelling(revised))?)));
        let reliances = batch.reliances.iter().filter(|_| !is_above);
        moves
            .chain(reliances.map(|(id, reliance)| Ok(row(*id, false, serde_json::to_string(reliance)?))))
            .collect()
    }
}
