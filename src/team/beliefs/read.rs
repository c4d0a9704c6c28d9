//! Reading beliefs from a database that anyone may have written to. A row counts as observed only if
//! a trusted machine signed it. Any other is hearsay, and can only add to what speaks for caution.

use std::collections::HashMap;
use std::collections::hash_map::Entry as Slot;

use super::{Shared, belief_in, key};
use crate::core::firewall::memory::store::{Dossier, Entry, Hit, Query, Reading};
use crate::core::log::event::Revised;
use crate::core::model::belief::{BeliefId, Quality, Topic};
use crate::team::TeamError;

/// Only the needles that a belief has come back, and not its words, which may be a whole document's.
const SEARCH: &str = "
    select belief, string_agg(found, ''), bool_or(observed and host = any($4)), max(last_seen) from (
        select belief, observed, host, last_seen,
            array_to_string(array(select needle from unnest($3::text[]) needle where strpos(words, needle) > 0), '') found
        from lodestar.beliefs where project = $1 and folder <> $2 offset 0
    ) every where found <> '' or cardinality($3) = 0 group by belief";

/// For a search that is made here: the words of the beliefs that a person has moved, and of the latest.
const CANDIDATES: &str = "
    with theirs as not materialized (
        select belief, words, observed and host = any($3), last_seen from lodestar.beliefs
        where project = $1 and folder <> $2)
    select * from theirs where belief in (select belief from lodestar.remarks where project = $1 and is_move)
    union all (select * from theirs order by last_seen desc limit 2000)";
/// A belief keeps only a few sources, so of thousands the trusted and the latest are enough.
const ENTRIES: &str = "
    select best.* from unnest($3::bytea[]) wanted (id), lateral (
        select body, signature from lodestar.beliefs where project = $1 and belief = wanted.id and folder <> $2
        order by host = any($4) desc, observed desc, last_seen desc limit 16) best";

const READINGS: &str = "
    select wanted.n, found.* from unnest($4::bytea[], $5::bigint[], $6::text[], $7::bigint[])
        with ordinality wanted (topic, at, session, seq, n),
    lateral (
        (select body, signature from lodestar.readings r
         where project = $1 and folder <> $2 and host = any($3) and r.topic = wanted.topic
             and (r.at, r.session, r.seq) > (wanted.at, wanted.session collate \"C\", wanted.seq)
         order by r.at, r.session, r.seq limit 1)
        union all
        (select body, signature from lodestar.readings r
         where project = $1 and folder <> $2 and host = any($3) and r.topic = wanted.topic
         order by r.at desc, r.session desc, r.seq desc limit 1)
    ) found";

impl Shared {
    /// `own` and the matches here, as one list.
    pub(super) fn search_with(&self, own: Vec<Hit>, query: &Query) -> Result<Vec<Hit>, TeamError> {
        let (database, project) = (self.team.database()?, self.project.as_str());
        let mut hits: HashMap<_, _> = own.into_iter().map(|hit| (hit.id, hit)).collect();
        let trusted = self.host.trusted_ids();
        let rows = match self.is_discreet && query.terms() > 0 {
            true => database.query(CANDIDATES, &[&project, &self.skipped, &trusted]),
            false => database.query(SEARCH, &[&project, &self.skipped, &query.needles(), &trusted]),
        };
        for row in rows? {
            let Some(score) = query.score(row.try_get::<_, &str>(1)?.as_bytes()) else { continue };
            let (id, is_observed, last_seen): (_, bool, _) =
                (belief_in(&row)?, row.try_get(2)?, row.try_get(3)?);
            let hit =
                hits.entry(id).or_insert(Hit { id, score, last_seen, is_hearsay: true, is_relied_on: false });
            (hit.score, hit.last_seen) = (hit.score.max(score), hit.last_seen.max(last_seen));
            hit.is_hearsay &= !is_observed;
        }
        for row in database
            .query("select distinct belief, is_move from lodestar.remarks where project = $1", &[&project])?
        {
            if let (Some(hit), is_move) = (hits.get_mut(&belief_in(&row)?), row.try_get::<_, bool>(1)?) {
                hit.is_hearsay &= !is_move;
                hit.is_relied_on |= !is_move;
            }
        }
        Ok(hits.into_values().collect())
    }

    pub(super) fn on_topics(&self, topics: &[Topic]) -> Result<Vec<BeliefId>, TeamError> {
        let topics: Vec<_> = topics.iter().map(|topic| key(topic.0)).collect();
        let select = "select distinct belief from lodestar.beliefs where project = $1 and folder <> $2 and topic = any($3)";
        self.team
            .database()?
            .query(select, &[&self.project.as_str(), &self.skipped, &topics])?
            .iter()
            .map(belief_in)
            .collect()
    }

    /// These beliefs in the order asked, from `own` and the rows here, with no moves or readings yet.
    pub(super) fn merged_with(&self, own: Vec<Entry>, ids: &[BeliefId]) -> Result<Vec<Dossier>, TeamError> {
        let (mut keys, role): (Vec<_>, _) = (ids.iter().map(|id| key(id.0)).collect(), self.entry_role());
        keys.sort();
        keys.dedup();
        let (mut trusted, mut relayed) = (Vec::new(), Vec::new());
        let parameters =
            [&self.project.as_str() as _, &self.skipped as _, &keys as _, &self.host.trusted_ids() as _];
        for row in self.team.database()?.query(ENTRIES, &parameters)? {
            let (body, signature) = (row.try_get(0)?, row.try_get(1)?);
            match serde_json::from_str(body) {
                Ok(entry) if self.host.is_trusted_word(&role, body, signature) => trusted.push(entry),
                Ok(entry) => relayed.extend(as_hearsay(entry)),
                Err(_) => {}
            }
        }
        let mut entries = HashMap::<BeliefId, Entry>::new();
        // The first to come fixes the claim, so it is the most trusted.
        for entry in own.into_iter().chain(trusted).chain(relayed) {
            match entries.entry(entry.id) {
                Slot::Vacant(slot) => drop(slot.insert(entry)),
                Slot::Occupied(mut known) => add(known.get_mut(), entry),
            }
        }
        Ok(ids.iter().filter_map(|id| entries.get(id).cloned()).map(Dossier::from).collect())
    }

    /// Adds the moves, decisions and readings that are here, and returns the moves that were news.
    pub(super) fn annotate(&self, dossiers: &mut [Dossier]) -> Result<Vec<Revised>, TeamError> {
        let keys: Vec<_> = dossiers.iter().map(|dossier| key(dossier.entry.id.0)).collect();
        let select = "select belief, is_move, body from lodestar.remarks where project = $1 and folder <> $2 and belief = any($3)";
        let mut news = Vec::new();
        for row in self.team.database()?.query(select, &[&self.project.as_str(), &self.skipped, &keys])? {
            let (id, is_move, body): (_, bool, _) = (belief_in(&row)?, row.try_get(1)?, row.try_get(2)?);
            for dossier in dossiers.iter_mut().filter(|dossier| dossier.entry.id == id) {
                if is_move {
                    let is_news =
                        |revised: &Revised| revised.body.belief == id && !dossier.moves.contains(revised);
                    let revised = serde_json::from_str(body).ok().filter(is_news);
                    dossier.moves.extend(revised.clone());
                    news.extend(revised);
                } else {
                    let reliance = serde_json::from_str(body).ok();
                    dossier
                        .reliances
                        .extend(reliance.filter(|reliance| !dossier.reliances.contains(reliance)));
                }
            }
        }
        dossiers.iter_mut().for_each(keep_from_refreshing);
        self.add_readings(dossiers)?;
        Ok(news)
    }

    fn add_readings(&self, dossiers: &mut [Dossier]) -> Result<(), TeamError> {
        let mut wanted: Vec<_> = (dossiers.iter_mut())
            .filter_map(|dossier| {
                Some((dossier.entry.topic()?, dossier.entry.standing_since()?.clone(), dossier))
            })
            .collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let (topics, times, sessions, seqs): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = (wanted.iter())
            .map(|(topic, since, _)| {
                (
                    key(topic.0),
                    since.at.timestamp().as_millisecond(),
                    since.session.to_string(),
                    since.seq as i64,
                )
            })
            .collect();
        let (project, trusted) = (self.project.as_str(), self.host.trusted_ids());
        for row in self
            .team
            .database()?
            .query(READINGS, &[&project, &self.skipped, &trusted, &topics, &times, &sessions, &seqs])?
        {
            let (n, body, signature): (i64, _, _) = (row.try_get(0)?, row.try_get(1)?, row.try_get(2)?);
            let Some((topic, since, dossier)) = wanted.get_mut((n as usize).wrapping_sub(1)) else {
                continue;
            };
            let is_signed = self.host.is_trusted_word(&self.reading_role(*topic), body, signature);
            let Some(reading) = serde_json::from_str::<Reading>(body).ok().filter(|_| is_signed) else {
                continue;
            };
            if reading.record > *since
                && dossier.next.as_ref().is_none_or(|next| reading.record < next.record)
            {
                dossier.next = Some(reading.clone());
            }
            if dossier.latest.as_ref().is_none_or(|latest| reading.record > latest.record) {
                dossier.latest = Some(reading);
            }
        }
        Ok(())
    }
}

/// An entry that no trusted machine signed, as no more than a document.
fn as_hearsay(mut entry: Entry) -> Option<Entry> {
    // A quotation's id is of the whole result, which is not here to check it by.
    let is_quotation = entry.claim.predicate.is_none() && entry.claim.statement.contains(" said: ");
    entry.evidence.truncate(Entry::SOURCES_KEPT);
    for item in &mut entry.evidence {
        (item.quality, item.relayed) = (item.quality.max(Quality::ExternalDocument), true);
        for number in [&mut item.times, &mut item.first.seq, &mut item.last.seq] {
            *number = (*number).min(u32::MAX.into());
        }
    }
    let fits_its_id = is_quotation || entry.claim.id(&entry.scope) == entry.id;
    (fits_its_id && !entry.evidence.is_empty()).then_some(entry)
}

fn add(known: &mut Entry, mut other: Entry) {
    if other.evidence.iter().any(|item| item.relayed) {
        if other.claim != known.claim {
            return;
        }
        (other.class, other.stale) = (known.class.clone(), known.stale);
    }
    known.merge(other);
}

/// A row that anyone could have written must not keep fresh what a person once signed for.
fn keep_from_refreshing(dossier: &mut Dossier) {
    let signed = dossier.moves.iter().filter(|revised| revised.signature.is_some());
    let Some(signed_at) = signed.map(|revised| revised.body.at).min() else { return };
    for item in dossier.entry.evidence.iter_mut().filter(|item| item.relayed) {
        (item.first.at, item.last.at) = (item.first.at.min(signed_at), item.last.at.min(signed_at));
    }
}
