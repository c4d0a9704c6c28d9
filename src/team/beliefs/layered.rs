//! What a door or a command asks: this machine's own store, with the team's laid over it. Without the
//! team's there is no answer, since it may hold a quarantine.

use super::Shared;
use crate::core::firewall::memory::store::{Batch, Cursor, Dossier, Embedded, Hit, Query, Store, StoreError};
use crate::core::model::belief::{BeliefId, Topic};

pub struct Layered {
    pub own: Embedded,
    pub others: Shared,
}

impl Store for Layered {
    fn cursors(&self) -> Result<Vec<Cursor>, StoreError> {
        self.own.cursors()
    }

    fn absorb(&self, batches: Vec<Batch>) -> Result<bool, StoreError> {
        self.own.absorb(batches)
    }

    fn clear(&self) -> Result<(), StoreError> {
        self.own.clear()
    }

    fn search(&self, query: &Query) -> Result<Vec<Hit>, StoreError> {
        self.others.named(self.others.search_with(self.own.search(query)?, query))
    }

    fn about(&self, topics: &[Topic]) -> Result<Vec<BeliefId>, StoreError> {
        let mut ids = [self.own.about(topics)?, self.others.about(topics)?].concat();
        ids.sort();
        ids.dedup();
        Ok(ids)
    }

    fn dossiers(&self, ids: &[BeliefId]) -> Result<Vec<Dossier>, StoreError> {
        let own = self.own.dossiers(ids)?.into_iter().map(|dossier| dossier.entry).collect();
        let mut dossiers = self.others.named(self.others.merged_with(own, ids))?;
        self.own.annotate(&mut dossiers)?;
        let news = self.others.named(self.others.annotate(&mut dossiers))?;
        // Deleting a quarantine's row then lifts it on no machine that has seen it.
        self.own.keep_moves(&news)?;
        Ok(dossiers)
    }
}
