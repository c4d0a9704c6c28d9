//! Who is governed. Each machine signs a row about itself as its sessions are mirrored.

use serde::{Deserialize, Serialize};

use super::copies::COLUMNS;
use super::database::Database;
use super::{Host, Team, TeamError};
use crate::core::approval::signing::PublicKey;
use crate::core::log::Event;
use crate::core::log::event::Occupant;
use crate::core::model::{ActorId, Digest, Time, ToolName};
use crate::core::util::files::Format;

const ROLE: &str = "member";

/// What a machine says of itself.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Word {
    format: Format<1>,
    key: PublicKey,
    machine: ActorId,
    /// Lodestar's.
    pub version: String,
    pub latest: Sighting,
    /// The team and the keys whose orders it takes, and the stops that it is under.
    team: Option<String>,
    pub(super) obeys: Vec<PublicKey>,
    pub stops: Vec<Digest>,
}

/// What a machine's latest session shows.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    pub at: Time,
    pub person: Option<ActorId>,
    /// Each as `name@version`.
    pub packs: Vec<String>,
    pub observing: bool,
    /// Whether its latest command was. None until one has run.
    pub confined: Option<bool>,
}

pub struct Member {
    /// A digest of its key.
    pub host: String,
    pub machine: Option<ActorId>,
    /// Whether that key is in `trusted_hosts`, or is this machine's.
    pub is_trusted: bool,
    pub seen: Option<Time>,
    /// None where only its logs are known, or its row is not as it signed it.
    pub word: Option<Word>,
}

/// Follows a log's records, to tell whether its commands are confined.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Commands {
    /// Whether the whole agent is in a sandbox.
    is_enclosed: bool,
    /// How many have started by way of the sandbox, and not ended.
    running: u32,
    pub(super) confined: Option<bool>,
}

impl Commands {
    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::SandboxEntered(entered) if entered.occupant == Some(Occupant::Agent) => {
                (self.is_enclosed, self.confined) = (true, Some(true));
            }
            Event::SandboxLeft(_) => self.is_enclosed = false,
            Event::SandboxRan(ran) => {
                (self.running, self.confined) =
                    (self.running.saturating_add(ran.action.is_some().into()), Some(true));
            }
            Event::Completed(ended) if ended.tool.as_str() == ToolName::SHELL => {
                self.confined = Some(self.is_enclosed || self.running > 0);
                self.running = self.running.saturating_sub(1);
            }
            _ => {}
        }
    }
}

impl Team {
    /// The one that was last seen comes first.
    pub fn members(&self) -> Result<Vec<Member>, TeamError> {
        let (database, own) = (self.database()?, self.host()?);
        let mut members = Vec::new();
        let member = |host: &str, machine, seen, word| Member {
            host: host.to_owned(),
            is_trusted: Option::is_some(&machine) && own.trusted_ids().contains(&host),
            machine,
            seen,
            word,
        };
        let sql = "select left(host, 64), left(body, 65536), left(signature, 4096) from lodestar.members";
        for row in database.query(sql, &[])? {
            let host = row.try_get(0)?;
            let word = Word::signed(host, row.try_get(1)?, row.try_get(2)?);
            let (machine, seen) = word.as_ref().map(|word| (word.machine.clone(), word.latest.at)).unzip();
            members.push(member(host, machine, seen, word));
        }
        let others = format!(
            "select {COLUMNS} from lodestar.logs where id in (
                 select distinct on (host) id from lodestar.logs
                 where records > 0 and host not in (select host from lodestar.members) order by host, updated desc)"
        );
        for row in database.query(&others, &[])? {
            let log = self.listed(&row)?;
            members.push(member(
                row.try_get(1)?,
                log.machine().cloned(),
                log.head.as_ref().map(|head| head.tally.last),
                None,
            ));
        }
        members.sort_by_key(|member| std::cmp::Reverse(member.seen));
        Ok(members)
    }

    /// How many of the `members` say that they take orders from `key`.
    pub fn obeying(&self, members: &[Member], key: &PublicKey) -> Result<usize, TeamError> {
        let (team, words) = (Some(self.id()?), members.iter().filter_map(|member| member.word.as_ref()));
        Ok(words.filter(|word| word.team == team && word.obeys.contains(key)).count())
    }

    /// Brings this machine's row up to date with the orders that it has heard, and with `news`: a session,
    /// and whose orders count in it. A machine that has had no session has no row.
    pub(super) fn report(
        &self,
        (database, host): (&Database, &Host),
        news: Option<(Sighting, Vec<PublicKey>)>,
    ) -> Result<(), TeamError> {
        let (pin, heard) = (host.pin(), self.heard()?);
        let sql =
            "select left(body, 65536), signature from lodestar.members where host = $1 and machine = $2";
        let rows = database.query(sql, &[&host.id(), &pin.name.as_str()])?;
        let before =
            rows.first().and_then(|row| Word::signed(host.id(), row.try_get(0).ok()?, row.try_get(1).ok()?));
        let (latest, obeys) = match (before.clone(), news) {
            (Some(before), Some((new, obeys))) if before.latest.at <= new.at => {
                (Sighting { confined: new.confined.or(before.latest.confined), ..new }, obeys)
            }
            (Some(before), _) => (before.latest, before.obeys),
            (None, Some(news)) => news,
            (None, None) => return Ok(()),
        };
        let word = Word {
            format: Format,
            key: pin.public_key,
            machine: pin.name,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            latest,
            stops: heard.stops().into_keys().collect(),
            team: heard.team,
            obeys,
        };
        if before.as_ref() == Some(&word) {
            return Ok(());
        }
        let (body, signature) = host.attest(ROLE, &word)?;
        let sql = "insert into lodestar.members (host, machine, body, signature) values ($1, $2, $3, $4)
                   on conflict (host, machine) do update set body = $3, signature = $4, updated = now()";
        database.query(sql, &[&host.id(), &word.machine.as_str(), &body, &signature]).map(drop)
    }
}

impl Word {
    fn signed(host: &str, body: &str, signature: &str) -> Option<Self> {
        let is_its = |word: &Self| {
            Host::id_of(&word.key) == host && Host::is_word_of(&word.key, ROLE, body, signature)
        };
        serde_json::from_str(body).ok().filter(is_its)
    }
}
