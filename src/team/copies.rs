//! Other machines' logs, fetched into the user's home as ordinary logs, so that every reader works on
//! them unchanged.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use tokio_postgres::Row;

use super::copy::Copy;
use super::database::Parameters;
use super::feed::Head;
use super::{Host, Team, TeamError, answers};
use crate::core::log::state::{Accounts, State, Tally, Unrecorded};
use crate::core::log::{self, Copied, Place, Tip};
use crate::core::model::{ActorId, Digest, ProjectId, SessionId, Time};
use crate::core::util::files::{self, At as _, OtherFormat};
use crate::core::util::text::count;

/// A copy that nobody has asked for in this long is deleted.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 60 * 60);
pub(super) const COLUMNS: &str =
    "id, host, genesis, project, session, records, head, signature, updated, held_until > now()";

/// Which of the team's logs. Each is answered from an index.
#[derive(Clone, Copy)]
pub enum Want<'a> {
    /// Those with an open request.
    Held,
    /// Those whose session's id starts so, or the one with this [`Listed::full_name`].
    Session(&'a str),
    /// Those with an action or request whose id starts so.
    Action(&'a str),
    /// The last so many to be written to.
    Latest(u32),
    Since(Time),
}

/// A log as the database lists it.
pub struct Listed {
    /// Where its copy is, once it has been fetched.
    pub place: Place,
    pub(super) id: i64,
    genesis: String,
    pub(super) records: i64,
    /// None unless its machine signed it, for this row.
    pub(super) head: Option<Head>,
    /// If a later Lodestar wrote its head.
    pub(super) other_format: Option<OtherFormat>,
    updated: SystemTime,
    is_held: bool,
}

impl Listed {
    /// Tells it from others with its session's id, which a config may fix for every machine.
    pub fn full_name(&self) -> String {
        full_name(&self.place, &self.genesis)
    }

    /// What the machine calls itself.
    pub fn machine(&self) -> Option<&ActorId> {
        self.head.as_ref().map(|head| &head.machine)
    }

    /// As of its latest record, with the states of its calls if its machine keeps them.
    pub fn totals(&self) -> Option<(&Tally, Option<Accounts>)> {
        let head = self.head.as_ref()?;
        let mut accounts = head.accounts.clone();
        accounts.iter_mut().for_each(|it| it.settle(&Unrecorded::default(), Time::now(), &mut |_| {}));
        Some((&head.tally, accounts))
    }
}

impl Team {
    /// The logs that are not on this machine, the one last written to at the end.
    pub fn list(&self, want: Want, project: Option<&ProjectId>) -> Result<Vec<Listed>, TeamError> {
        let (database, project) = (self.database()?, project.map(ProjectId::as_str));
        let select = |condition: &str, limit: u32, more: Parameters| {
            let sql = format!(
                "select {COLUMNS} from lodestar.logs where ($1::text is null or project = $1) and records > 0
                 and {condition} order by updated desc limit {limit}"
            );
            database.query(&sql, &[&[&project as _], more].concat())
        };
        let rows = match want {
            Want::Held => select("held_until > now()", u32::MAX, &[]),
            Want::Session(start) => match start.split_once('/') {
                Some((session, log)) => {
                    select("session = $2 and starts_with(genesis, $3)", 64, &[&session, &log])
                }
                None => {
                    let whole = format!("session-{start}");
                    let condition = "(session between $2 and $3 or session between $4 and $5)";
                    select(condition, 64, &[&start, &last_with(start), &whole, &last_with(&whole)])
                }
            },
            Want::Action(start) => select(
                "id = any(array(select log from lodestar.events where name between $2 and $3 order by name limit 8))",
                8,
                &[&start, &last_with(start)],
            ),
            Want::Latest(limit) => select("session <> $2", limit, &[&SessionId::of_memory().as_str()]),
            Want::Since(time) => select("updated >= $2", u32::MAX, &[&SystemTime::from(time)]),
        }?;
        let (own, roots) = (self.host()?, self.home.log_roots().all()?);
        let mut listed = rows.iter().rev().map(|row| self.listed(row)).collect::<Result<Vec<_>, _>>()?;
        listed.retain(|Listed { place, head, .. }| {
            let Some(head) = head.as_ref().filter(|head| Host::id_of(&head.key) == own.id()) else {
                return true;
            };
            // Runners may share one key, and one session id.
            !roots.iter().any(|root| {
                log::genesis(&Place { root: root.clone(), ..place.clone() }) == Some(head.genesis)
            })
        });
        Ok(listed)
    }

    /// Lists logs, and brings their copies up to date.
    pub fn fetch(&self, want: Want, project: Option<&ProjectId>) -> Result<Vec<Place>, TeamError> {
        self.list(want, project)?.into_iter().map(|listed| self.copy(listed, false)).collect()
    }

    /// Brings a copy up to date. With `afresh`, the rows that it has already are checked again too.
    pub fn copy(&self, mut listed: Listed, afresh: bool) -> Result<Place, TeamError> {
        let (database, place) = (self.database()?, listed.place.clone());
        if !place.folder().exists() {
            self.evict();
            files::create_folder(&place.folder())?;
        }
        let path = place.root.join(".lock");
        let lock = files::private().write(true).open(&path).at("open", &path)?;
        lock.lock().and_then(|()| lock.set_modified(SystemTime::now())).at("lock", &path)?;
        let before = Copied::of(&place, &self.home)?.unwrap_or_default();
        if (listed.records as u64) < before.tip.records {
            // Another reader may have fetched more since this was listed.
            let rows = database
                .query(&format!("select {COLUMNS} from lodestar.logs where id = $1"), &[&listed.id])?;
            listed = rows.first().map(|row| self.listed(row)).transpose()?.unwrap_or(listed);
        }
        let mut copy = Copy::open(&place, before.tip)?;
        let fault = copy.extend(&database, &listed, if afresh { Tip::default() } else { before.tip })?;
        let mut notices =
            listed.head.as_ref().map(|head| self.notices(head)).transpose()?.unwrap_or_default();
        notices.extend(fault.is_some().then(|| format!("its full name is `{}`", listed.full_name())));
        let after = Copied {
            row: listed.id,
            tip: copy.tip,
            machine: listed.machine().cloned(),
            person: listed.head.as_ref().and_then(|head| head.person.clone()),
            faults: fault.into_iter().collect(),
            notices,
            ..Copied::default()
        };
        if after != before {
            after.save(&place)?;
            copy.records.set_modified(listed.updated).at("write", &place.records())?;
            log::snapshot::<State>(&place)?;
        }
        if listed.is_held {
            answers::fetch(&database, listed.id, &place)?;
        }
        Ok(place)
    }

    pub(super) fn listed(&self, row: &Row) -> Result<Listed, TeamError> {
        let text = |column: usize| row.try_get::<_, &str>(column);
        let (host, genesis, head, signature) = (text(1)?, text(2)?, text(6)?, text(7)?);
        let place = Place {
            root: self.copies().join(Digest::of(format!("{host} {genesis}")).short()),
            project: ProjectId::lossy(text(3)?),
            session: SessionId::lossy(text(4)?),
        };
        let other_format = OtherFormat::of(head.as_bytes());
        let head = serde_json::from_str(head).ok().filter(|signed: &Head| {
            (Host::id_of(&signed.key).as_str(), signed.genesis.to_string().as_str()) == (host, genesis)
                && (&signed.project, &signed.session) == (&place.project, &place.session)
                && Host::is_word_of(&signed.key, Head::ROLE, head, signature)
        });
        let records = head.as_ref().map_or(row.try_get(5)?, |head| head.tip.records as i64);
        let is_held = row.try_get::<_, Option<bool>>(9)?.unwrap_or_default();
        Ok(Listed {
            place,
            id: row.try_get(0)?,
            genesis: genesis.to_owned(),
            records,
            head,
            other_format,
            updated: row.try_get(8)?,
            is_held,
        })
    }

    fn notices(&self, head: &Head) -> Result<Vec<String>, TeamError> {
        let origin = if self.host()?.trusts(&head.key) {
            format!("mirrored from {}, whose key is pinned and signs all of it", head.machine)
        } else {
            format!(
                "mirrored from {}, whose key is not in `trusted_hosts`, so anyone who can write to the database could have made it",
                head.machine
            )
        };
        let withheld = (head.withheld > 0)
            .then(|| format!("the content of {} stayed on that machine", count(head.withheld, "record")));
        Ok([origin].into_iter().chain(withheld).collect())
    }

    fn copies(&self) -> PathBuf {
        self.folder().join("copies")
    }

    /// Once a day at most. Copies only save time, so failing to delete one is no error.
    fn evict(&self) {
        let age = |path: PathBuf| path.metadata().ok()?.modified().ok()?.elapsed().ok();
        let swept = self.copies().join(".swept");
        if age(swept.clone()).is_none_or(|age| age > KEPT_FOR / 7) && files::replace(&swept, b"").is_ok() {
            let roots = files::list(&self.copies()).unwrap_or_default();
            for root in roots.iter().filter(|root| age(root.join(".lock")).is_some_and(|age| age > KEPT_FOR))
            {
                let _ = std::fs::remove_dir_all(root);
            }
        }
    }
}

pub(super) fn full_name(place: &Place, genesis: &str) -> String {
    let start: String = genesis.chars().filter(char::is_ascii_hexdigit).take(8).collect();
    format!("{}/{start}", place.session)
}

/// The last text that starts with `start`, in the order of bytes.
pub(super) fn last_with(start: &str) -> String {
    format!("{start}{}", char::MAX)
}
