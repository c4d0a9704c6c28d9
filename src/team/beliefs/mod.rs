//! Beliefs across a team. Each machine publishes what its logs said as signed rows, and reads the
//! others' rows over its own embedded store.

mod layered;
mod read;
mod write;

use std::os::unix::fs::MetadataExt as _;
use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

use layered::Layered;

use super::{Host, Team, TeamError};
use crate::core::firewall::memory::store::{Batch, Cursor, Dossier, Embedded, Hit, Query, Store, StoreError};
use crate::core::log::Place;
use crate::core::model::belief::{BeliefId, Topic};
use crate::core::model::{Digest, ProjectId, Sensitivity};

/// One project's beliefs in the database.
pub struct Shared {
    team: Arc<Team>,
    host: Arc<Host>,
    project: ProjectId,
    /// This machine's folder of the project's logs.
    folder: String,
    /// The folder whose rows are not read, since they are known at first hand.
    skipped: String,
    /// What the rows that it writes are filed under.
    source: String,
    /// Nothing more sensitive is written.
    ceiling: Sensitivity,
    /// What is searched for is above the ceiling, and is not sent.
    is_discreet: bool,
}

impl Team {
    /// The beliefs of the project that `session` belongs to: this machine's, and the rest of the team's.
    /// `asker` is how sensitive the words are that it will be searched for.
    pub fn store(self: &Arc<Self>, session: &Place, asker: Sensitivity) -> Result<Arc<dyn Store>, TeamError> {
        let shared = Shared::new(self, &Arc::new(self.host()?), session);
        let others = Shared { skipped: shared.folder.clone(), is_discreet: asker > shared.ceiling, ..shared };
        Ok(Arc::new(Layered { own: Embedded::of(session, &self.home), others }))
    }
}

impl Shared {
    pub fn new(team: &Arc<Team>, host: &Arc<Host>, session: &Place) -> Self {
        let folder = folder_id(host, &session.folder());
        Self {
            team: Arc::clone(team),
            host: Arc::clone(host),
            project: session.project.clone(),
            source: folder.clone(),
            folder,
            skipped: String::new(),
            ceiling: team.config.sensitivity_ceiling,
            is_discreet: false,
        }
    }

    /// For publishing one log, so that no two senders contend for a row.
    pub fn writing(self, source: String, ceiling: Sensitivity) -> Self {
        Self { source, ceiling, ..self }
    }

    fn entry_role(&self) -> String {
        format!("belief {}", self.project)
    }

    fn reading_role(&self, topic: Topic) -> String {
        format!("reading {} {:x}", self.project, topic.0)
    }

    fn cursor_role(&self) -> String {
        format!("cursor {}", self.source)
    }

    fn named<T>(&self, result: Result<T, TeamError>) -> Result<T, StoreError> {
        result.map_err(|cause| StoreError { store: "that the team shares".to_owned(), cause: cause.into() })
    }
}

impl Store for Shared {
    fn cursors(&self) -> Result<Vec<Cursor>, StoreError> {
        self.named(self.own_cursors())
    }

    fn absorb(&self, batches: Vec<Batch>) -> Result<bool, StoreError> {
        self.named(batches.into_iter().try_fold(true, |all, batch| Ok(self.publish(batch)? && all)))
    }

    fn clear(&self) -> Result<(), StoreError> {
        self.named(self.retract())
    }

    fn search(&self, query: &Query) -> Result<Vec<Hit>, StoreError> {
        self.named(self.search_with(Vec::new(), query))
    }

    fn about(&self, topics: &[Topic]) -> Result<Vec<BeliefId>, StoreError> {
        self.named(self.on_topics(topics))
    }

    fn dossiers(&self, ids: &[BeliefId]) -> Result<Vec<Dossier>, StoreError> {
        let mut dossiers = self.named(self.merged_with(Vec::new(), ids))?;
        self.named(self.annotate(&mut dossiers))?;
        Ok(dossiers)
    }
}

/// Runners share a key and a path, and a checkout may be made again, so this also says which folder of
/// that path it is. A folder that gets a new id only counts its earlier sightings twice, whereas two
/// with one id would each miss the other's poison and quarantines.
fn folder_id(host: &Host, folder: &Path) -> String {
    let made = folder.metadata().ok().map(|meta| {
        (
            meta.ino(),
            meta.created().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok()).unwrap_or_default(),
        )
    });
    let (inode, born) = made.unwrap_or_default();
    let (key, machine, born) = (host.id(), host.pin().name, born.as_nanos());
    Digest::of(format!("{key} {machine} {inode} {born} {}", folder.display())).short()
}

fn key(id: u128) -> Vec<u8> {
    id.to_be_bytes().to_vec()
}

fn belief_in(row: &tokio_postgres::Row) -> Result<BeliefId, TeamError> {
    Ok(BeliefId(row.try_get::<_, &[u8]>(0)?.try_into().map_or(0, u128::from_be_bytes)))
}

#[cfg(test)]
#[path = "../../../tests/cli/team/server.rs"]
#[allow(dead_code, reason = "the tests of the binary use the rest")]
mod server;

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::config::Postgres;
    use crate::core::home::Home;
    use crate::core::model::SessionId;
    use crate::team::Address;

    crate::core::firewall::memory::store::contract::contract!(#[test] #[ignore = "needs PostgreSQL"], {
        let (server, folder) = (server::Server::start(), tempfile::tempdir().unwrap());
        let (address, home) = (Address::parse(&server.url("owner")).unwrap(), Home::new(folder.path(), folder.path()));
        let team = Team::at(address, Postgres::in_variable("UNUSED").unwrap(), home, Team::PATIENT);
        let place = Place { root: "/".into(), project: ProjectId::lossy("app"), session: SessionId::lossy("a") };
        (Shared::new(&team, &Arc::new(team.host().unwrap()), &place), (server, folder))
    });
}
