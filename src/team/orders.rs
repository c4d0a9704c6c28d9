//! What an approver signs for every machine of a team: a stop, its end, or a revocation.
//!
//! Orders are a set, so neither their sequence nor a second copy matters. A stop is in force until a
//! resumption names that very stop, and a revocation reaches only what came before it. A machine keeps
//! each order that it has heard, and puts it back if the database loses it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::answers::ANSWERS;
use super::database::Database;
use super::{Team, TeamError};
use crate::core::approval::signing::{PublicKey, Signed, Signer, Statement};
use crate::core::approval::{Approver, Approvers, StandingFolder, mailbox};
use crate::core::config::LayerKind;
use crate::core::config::packs::Packs;
use crate::core::home::Home;
use crate::core::home::stop::{Stop, TeamStop};
use crate::core::log::Logs;
use crate::core::model::{ActorId, Digest, RequestId, Time};
use crate::core::session::RecentRequests;
use crate::core::util::files::{self, Format};

/// As many as fit in the part of a row that is read.
const STOPS_AT_ONCE: usize = 512;
/// The file of [`Heard`], in the team's folder.
pub(super) const HEARD: &str = "orders.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Order {
    team: String,
    approver: ActorId,
    made: Time,
    act: Act,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Act {
    Stop {
        reason: Option<String>,
    },
    /// Each stop goes by the hash that was signed.
    Resume {
        stops: Vec<Digest>,
    },
    Revoke {
        grant: RequestId,
    },
    RevokeAll,
}

impl Statement for Order {
    const KIND: &'static str = "team.order@1";
}

/// The orders whose signatures this machine has checked.
#[derive(Default, Serialize, Deserialize)]
pub struct Heard {
    format: Format<1>,
    /// The team's id as it was first seen.
    pub(super) team: Option<String>,
    orders: Vec<Signed<Order>>,
}

impl Heard {
    /// The stops that are in force, by their hashes.
    pub fn stops(&self) -> BTreeMap<Digest, TeamStop> {
        let (mut stops, mut ended) = (BTreeMap::new(), BTreeSet::<Digest>::new());
        for Signed { body: Order { approver, made, act, .. }, signature } in &self.orders {
            match act {
                Act::Stop { reason } => drop(stops.insert(
                    signature.payload_hash,
                    TeamStop { format: Format, by: approver.clone(), at: *made, reason: reason.clone() },
                )),
                Act::Resume { stops } => ended.extend(stops),
                Act::Revoke { .. } | Act::RevokeAll => {}
            }
        }
        stops.retain(|stop, _| !ended.contains(stop));
        stops
    }

    /// The latest of them.
    pub fn stop(&self) -> Option<TeamStop> {
        self.stops().into_values().max_by_key(|stop| stop.at)
    }

    fn hashes(&self) -> BTreeSet<Digest> {
        self.orders.iter().map(|order| order.signature.payload_hash).collect()
    }
}

impl Team {
    /// This does not connect.
    pub fn heard(&self) -> Result<Heard, TeamError> {
        Ok(files::read_json(&self.heard_file())?.unwrap_or_default())
    }

    /// Takes up the orders that one of `keys` has signed, and carries them out.
    pub fn hear(&self, keys: &[PublicKey]) -> Result<Heard, TeamError> {
        let (database, before) = (self.database()?, self.heard()?);
        let team = before.team.clone().map_or_else(|| id_in(&database), Ok)?;
        let mut posted = read(&database, &team, keys, &before)?;
        let is_lost = |order: &&Signed<Order>| {
            order.body.team == team && !posted.contains_key(&order.signature.payload_hash)
        };
        let lost: Vec<_> = before.orders.iter().filter(is_lost).collect();

        let _turn = take_turn(&self.folder())?;
        if self.is_left() {
            return Ok(Heard::default());
        }
        let mut heard = self.heard()?;
        let known = heard.hashes();
        posted.retain(|hash, _| !known.contains(hash));
        let is_changed = heard.team.replace(team).is_none() || !posted.is_empty();
        heard.orders.extend(posted.values().cloned());
        // What is not yet saved is carried out again after a crash.
        TeamStop::set(&self.home, &self.address.id(), heard.stop().as_ref())?;
        let stops = heard.stops();
        if posted.keys().any(|hash| stops.contains_key(hash)) {
            Stop::end_earlier_grants(&self.home)?;
        }
        revoke(&self.home, &posted.values().map(|order| &order.body).collect::<Vec<_>>())?;
        if is_changed {
            files::write_json(&self.heard_file(), &heard)?;
        }
        post(&database, &lost)?;
        Ok(heard)
    }

    /// Signs an order and posts it.
    pub fn give(&self, signer: &Signer, act: Act) -> Result<(), TeamError> {
        let team = self.id()?;
        let order = signer.sign(Order { team, approver: signer.id.clone(), made: Time::now(), act })?;
        post(&*self.database()?, &[&order])
    }

    /// The order that ends every stop which a machine has obeyed or may yet, unless there is none. Other
    /// machines may pin approvers that are not among `own`.
    pub fn resumption(&self, own: &[PublicKey]) -> Result<Option<Act>, TeamError> {
        let (members, mut all) = (self.members()?, self.hear(own)?);
        let (database, team) = (self.database()?, self.id()?);
        let members = members.iter().filter_map(|member| member.word.as_ref());
        let mut keys: Vec<_> = members.clone().flat_map(|word| word.obeys.iter().cloned()).collect();
        keys.sort_by_cached_key(ToString::to_string);
        keys.dedup();
        // Only a resumption that counts here shows that a stop has ended.
        let others = read(&database, &team, &keys, &Heard::default())?.into_values();
        all.orders.extend(others.filter(|order| matches!(order.body.act, Act::Stop { .. })));
        let obeyed = members.flat_map(|word| word.stops.iter().copied());
        let stops: BTreeSet<_> = all.stops().into_keys().chain(obeyed).collect();
        Ok((!stops.is_empty())
            .then(|| Act::Resume { stops: stops.into_iter().take(STOPS_AT_ONCE).collect() }))
    }

    /// The ids of the team's requests that start so. A grant goes by its request's.
    pub fn requests_starting(&self, start: &str) -> Result<Vec<RequestId>, TeamError> {
        let sql = "select distinct name from lodestar.events
                   where name between $1 and $2 and line like '%\"approval.requested@%' limit 8";
        let rows = self.database()?.query(sql, &[&start, &super::copies::last_with(start)])?;
        Ok(rows.iter().filter_map(|row| row.try_get::<_, &str>(0).ok()?.parse().ok()).collect())
    }

    /// The id that this machine's orders name.
    pub(super) fn id(&self) -> Result<String, TeamError> {
        self.heard()?.team.map_or_else(|| id_in(&*self.database()?), Ok)
    }

    /// Fails if the database has another id than when it was first seen, as after it is made anew.
    pub fn check_same(&self) -> Result<(), TeamError> {
        if self.id()? == id_in(&*self.database()?)? { Ok(()) } else { Err(TeamError::Replaced) }
    }

    /// Takes the database for the team's, whatever its id was before.
    pub fn adopt(&self) -> Result<(), TeamError> {
        let (team, _turn) = (id_in(&*self.database()?)?, take_turn(&self.folder())?);
        Ok(files::write_json(&self.heard_file(), &Heard { team: Some(team), ..self.heard()? })?)
    }

    pub(super) fn heard_file(&self) -> PathBuf {
        self.folder().join(HEARD)
    }
}

/// Keeps others from changing what has been heard of the team with this folder.
pub(super) fn take_turn(folder: &Path) -> Result<files::Lock, TeamError> {
    files::create_folder(folder)?;
    Ok(files::lock(&folder.join(".orders.lock"))?)
}

/// Whose orders count: the approvers that the machine's packs name, or else the user's packs, or else those
/// who are `pinned` to answer a held call. Under a pack, a person's own key answers only their own calls.
pub fn commanders<'a>(packs: &Packs, pinned: impl IntoIterator<Item = &'a Approver>) -> Approvers {
    let of_machine = packs.singly().filter(|one| one.iter().all(|pack| pack.kind == LayerKind::Machine));
    let of_machine = Approvers(of_machine.flat_map(|one| one.approvers().0).collect());
    let pinned = Approvers(pinned.into_iter().filter(|pin| !pin.is_terminal()).cloned().collect());
    [of_machine, packs.approvers()].into_iter().find(|named| !named.is_empty()).unwrap_or(pinned)
}

pub fn keys_of(approvers: &Approvers) -> Vec<PublicKey> {
    let keys = approvers.0.iter().map(|pin| (pin.public_key.to_string(), pin.public_key.clone()));
    keys.collect::<BTreeMap<_, _>>().into_values().collect()
}

/// Changes whenever an order is posted or deleted.
pub(super) type Stamp = (i64, i64);

pub(super) fn stamp(database: &Database) -> Result<Stamp, TeamError> {
    let rows = database.query("select count(*), coalesce(max(id), 0) from lodestar.orders", &[])?;
    rows.first().map_or(Ok((0, 0)), |row| Ok((row.try_get(0)?, row.try_get(1)?)))
}

fn id_in(database: &Database) -> Result<String, TeamError> {
    let rows = database.query("select left(id, 64) from lodestar.team order by 1 limit 1", &[])?;
    let row =
        rows.first().ok_or_else(|| TeamError::Refused("the table `lodestar.team` is empty".to_owned()))?;
    Ok(row.try_get(0)?)
}

/// The posted orders for `team` that one of `keys` signed, or that are just as they were `heard`.
fn read(
    database: &Database,
    team: &str,
    keys: &[PublicKey],
    heard: &Heard,
) -> Result<BTreeMap<Digest, Signed<Order>>, TeamError> {
    let page = "select id, left(letter, 65536) from lodestar.orders where id > $1 order by id limit 256";
    let known = heard.orders.iter().map(serde_json::to_string).collect::<Result<BTreeSet<_>, _>>()?;
    let (mut orders, mut after) = (BTreeMap::new(), i64::MIN);
    loop {
        let rows = database.query(page, &[&after])?;
        let Some(last) = rows.last() else { return Ok(orders) };
        after = last.try_get(0)?;
        for row in &rows {
            let letter: &str = row.try_get(1)?;
            let counts = |order: &Signed<Order>| {
                order.body.team == team
                    && (known.contains(letter) || keys.iter().any(|key| order.verify(key).is_ok()))
            };
            let order = serde_json::from_str(letter).ok().filter(counts);
            orders.extend(order.map(|order| (order.signature.payload_hash, order)));
        }
    }
}

fn post(database: &Database, orders: &[&Signed<Order>]) -> Result<(), TeamError> {
    if orders.is_empty() {
        return Ok(());
    }
    let letters = orders.iter().map(serde_json::to_string).collect::<Result<Vec<_>, _>>()?;
    let sql = "with posted as (insert into lodestar.orders (letter) select unnest($1::text[]))
               select pg_notify($2, '')";
    database.query(sql, &[&letters, &ANSWERS]).map(drop)
}

/// Ends the standing grants and closes the requests that these orders reach. A request that has no grant
/// yet is closed too, since one may be on its way. A stop that has ended meanwhile still ends what came
/// before it.
fn revoke(home: &Home, orders: &[&Order]) -> Result<(), TeamError> {
    if orders.is_empty() {
        return Ok(());
    }
    let is_reached = |id: &RequestId, made: Time| {
        orders.iter().any(|order| match &order.act {
            Act::Revoke { grant } => grant == id,
            Act::RevokeAll | Act::Stop { .. } => made <= order.made,
            Act::Resume { .. } => false,
        })
    };
    let logs = Logs { roots: home.log_roots().all()?, project: None };
    for folder in logs.project_folders()? {
        let shelf = StandingFolder::new(&folder, home);
        let mut reached = shelf.live(Time::now())?;
        reached.retain(|grant| is_reached(&grant.body.id, grant.body.made));
        reached.iter().try_for_each(|grant| shelf.revoke(grant))?;
    }
    let RecentRequests { pending, unspent, .. } = RecentRequests::read(&logs, home)?;
    let open = pending.iter().map(|open| (&open.place, open.id(), open.made));
    let granted = unspent.iter().map(|grant| (&grant.place, &grant.request, grant.made));
    let mut reached = open.chain(granted).filter(|(_, id, made)| is_reached(id, *made));
    Ok(reached.try_for_each(|(place, id, _)| mailbox::revoke(&place.mailbox(), id))?)
}
