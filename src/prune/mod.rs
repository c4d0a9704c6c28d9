//! Removing old sessions. What went, and the beliefs drawn from it, are on record in the project's
//! `memory` log before any file is touched, so an interrupted pruning loses nothing.

mod bound;
mod plan;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use bound::{Retention, Status};
pub use plan::{Asker, Plan, Spared, Terms, ToRemove};

use super::task::folder;
use crate::core::approval::Consent;
use crate::core::approval::signing::Signed;
use crate::core::firewall::memory::kept::Packet;
use crate::core::firewall::memory::store::{Batch, Embedded, Store as _};
use crate::core::firewall::memory::{MemoryError, intake};
use crate::core::home::Home;
use crate::core::log::event::{Kept, KeptProof, Pruned, Removed};
use crate::core::log::{Event, Fold, Log, LogError, Record, Tombstone, Vacant};
use crate::core::model::{ActorId, Digest, Sensitivity, Time};
use crate::core::util::files::{At as _, Format};

/// What the `memory` log already holds, so that taking up an interrupted pruning counts nothing twice.
#[derive(Default, Serialize, Deserialize)]
struct OnRecord {
    packets: BTreeSet<Digest>,
    /// The last line of the session that was last recorded as pruned.
    last_pruned: Option<Digest>,
}

impl Fold for OnRecord {
    const SNAPSHOT: &'static str = "pruning";

    fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::Kept(kept) => drop(self.packets.insert(kept.seal.body.content)),
            Event::Pruned(pruned) => self.last_pruned = Some(pruned.removed.head),
            _ => {}
        }
    }
}

impl Plan {
    /// Returns what went. A session that has been opened or written to since the plan was made is spared.
    pub fn carry_out(
        &mut self,
        home: &Home,
        consent: Option<Signed<Consent>>,
        mut progress: impl FnMut(u64, u64),
    ) -> Result<Vec<Removed>, MemoryError> {
        self.belongings.sweep(&self.memory).map_err(LogError::from)?;
        if self.doomed.is_empty() {
            return Ok(Vec::new());
        }
        let unsigned = || ActorId::lossy(if self.is_unasked { "lodestar" } else { "user" });
        let actor = consent.as_ref().map_or_else(unsigned, |signed| signed.signature.signer_id.clone());
        let mut pruner = Pruner { log: Log::open(self.memory.clone(), home.clone())?, home, actor, consent };
        let (total, mut removed) = (self.doomed.len() as u64, Vec::new());
        for (done, doomed) in (0..).zip(std::mem::take(&mut self.doomed)) {
            progress(done, total);
            if pruner.prune(&doomed, self)? {
                removed.push(doomed.removed);
            } else {
                let reason = "it has been used since it was listed".to_owned();
                self.spared.push(Spared { session: doomed.place.session, reason });
            }
        }
        // The index still holds the words of what was removed. The next question builds it again.
        Embedded::of(&self.memory, home).clear()?;
        Ok(removed)
    }
}

struct Pruner<'a> {
    log: Log<OnRecord>,
    home: &'a Home,
    actor: ActorId,
    consent: Option<Signed<Consent>>,
}

impl Pruner<'_> {
    fn prune(&mut self, doomed: &ToRemove, plan: &Plan) -> Result<bool, LogError> {
        let ToRemove { place, removed, length, had_read_untrusted } = doomed;
        let Some(vacant) = Vacant::take(place)? else { return Ok(false) };
        if vacant.length()? != Some(*length) {
            return Ok(false);
        }
        let is_damaged = !removed.faults.is_empty();
        intake::draw_from(place, self.home, is_damaged, |batch| self.keep(batch))?;
        let mut log = self.log.lock()?;
        if log.state().last_pruned != Some(removed.head) {
            let pruned = Pruned { removed: removed.clone(), consent: self.consent.clone() };
            log.append(&self.actor, Time::now(), Event::Pruned(Box::new(pruned)))?;
        }
        log.sync()?;
        drop(log);
        self.log.seal()?;
        // Only the log says where it is.
        folder::of(place, self.home).iter().try_for_each(|own| folder::remove(own))?;
        let tombstone =
            Tombstone { format: Format, at: Time::now(), had_read_untrusted: *had_read_untrusted };
        vacant.remove(self.home, removed.genesis, &tombstone, &plan.belongings)?;
        Ok(true)
    }

    fn keep(&mut self, batch: Batch) -> Result<(), LogError> {
        let (project, path) = (self.log.place().project.clone(), self.log.place().records());
        let mut log = self.log.lock()?;
        for revised in batch.moves {
            log.append(&self.actor, Time::now(), Event::Revised(Box::new(revised)))?;
        }
        let Some(packet) = Packet::of(batch.sightings, batch.reliances) else { return Ok(()) };
        let packed = packet.pack().at("write", &path)?;
        let digest = Digest::of(packed.raw());
        if log.state().packets.contains(&digest) {
            return Ok(());
        }
        let kept = Kept {
            seal: log.sign(KeptProof { project, session: batch.cursor.session, content: digest })?,
            sensitivity: packet.sensitivity().unwrap_or(Sensitivity::Secret),
            content: log.store(packed.node())?,
        };
        log.append(&self.actor, Time::now(), Event::Kept(Box::new(kept))).map(drop)
    }
}
