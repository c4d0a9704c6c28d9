//! The one sender that a user's doors share. It follows the logs in the outbox, brings back answers and
//! orders, outlasts an outage, and ends when it has nothing left to do. No door ever waits for it.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::Write as _;
use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::answers::{self, ANSWERS};
use super::beliefs::Shared;
use super::database::Database;
use super::feed::Feed;
use super::orders::{self, commanders, keys_of};
use super::outbox::Entry;
use super::roster::Sighting;
use super::{Host, Team, TeamError};
use crate::core::approval::signing::PublicKey;
use crate::core::config::packs::Packs;
use crate::core::firewall::memory::intake;
use crate::core::log::event::RulesApplied;
use crate::core::log::rules_of;
use crate::core::model::{Digest, Time};
use crate::core::util::files::{self, At as _, FileError};

/// How long records gather into a batch.
const PERIOD: Duration = Duration::from_millis(50);
/// The same for beliefs, which cost more to send and repeat themselves.
const BELIEF_PERIOD: Duration = Duration::from_millis(500);
/// How often answers and orders are looked for without a notification, which a pooler may not pass on.
const ANSWER_PERIOD: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(2);
/// How long a quiet session stays enrolled, so that each hook of a conversation does not start a mirror.
const LINGER: Duration = Duration::from_secs(60);

pub struct Mirror {
    team: Arc<Team>,
    host: Arc<Host>,
    /// By their file in the outbox.
    followed: BTreeMap<PathBuf, Followed>,
    /// The connection that what is known of the database came by.
    connection: Weak<Database>,
    known: Known,
    /// Why orders are not heard, or this machine's row is not kept. Logs are sent all the same.
    trouble: Option<String>,
}

/// What was last done over that connection, and need not be done again.
#[derive(Default)]
struct Known {
    /// The stamp of the orders, and the keys that they were checked against.
    heard: Option<(orders::Stamp, Vec<PublicKey>)>,
    reported: Option<Sighting>,
}

struct Followed {
    entry: Entry,
    feed: Option<Feed>,
    /// Those that the log was last judged by, and its length when they were looked up.
    rules: Option<(RulesApplied, Option<u64>)>,
    /// The log's length when all its records, and all its beliefs, had been sent.
    sent: Option<u64>,
    published: Option<u64>,
    published_at: Option<Instant>,
    grew_at: Instant,
    /// Why it is stuck, and when that was found.
    trouble: Option<(String, Instant)>,
}

/// Mirrors until the outbox is empty, unless another process is doing so.
pub fn run(team: Arc<Team>) -> Result<(), TeamError> {
    let path = team.mirror_file("lock");
    let mut mirror = Mirror::new(Arc::clone(&team))?;
    // A door that enrols while this is leaving sees the lock, so the outbox is read again without it.
    while mirror.read_outbox()? {
        let lock = files::private().write(true).open(&path).at("open", &path)?;
        if lock.try_lock().is_err() {
            break;
        }
        lock.set_len(0).and_then(|()| write!(&lock, "{}", std::process::id())).at("write", &path)?;
        mirror.follow()?;
    }
    Ok(())
}

impl Team {
    pub fn is_mirroring(&self) -> bool {
        File::open(self.mirror_file("lock")).is_ok_and(|lock| lock.try_lock_shared().is_err())
    }

    /// The process that the mirror runs in.
    pub fn mirror_pid(&self) -> Option<u32> {
        self.is_mirroring().then(|| std::fs::read_to_string(self.mirror_file("lock")).ok()?.parse().ok())?
    }

    /// Why the mirror is behind, if it is.
    pub fn trouble(&self) -> Option<String> {
        std::fs::read_to_string(self.mirror_file("trouble")).ok()
    }

    /// Each connection string has its own mirror, so that one with an old password keeps no other out.
    fn mirror_file(&self, extension: &str) -> PathBuf {
        self.folder().join(format!("{}.{extension}", Digest::of(self.address.reveal()).short()))
    }
}

impl Mirror {
    pub fn new(team: Arc<Team>) -> Result<Self, TeamError> {
        Ok(Self {
            host: Arc::new(team.host()?),
            team,
            followed: BTreeMap::new(),
            connection: Weak::new(),
            known: Known::default(),
            trouble: None,
        })
    }

    /// Sends all that one log has now, with its beliefs, and returns how many records have arrived.
    pub fn flush(&self, entry: &Entry) -> Result<u64, TeamError> {
        let (database, mut followed) = (self.team.database()?, Followed::new(entry.clone()));
        let Some(length) = followed.length() else { return Ok(0) };
        while !followed.advance(&database, self, length)? {}
        if !followed.is_held() {
            Entry::retire(&entry.path, || followed.is_done());
        }
        followed.look_up_rules();
        // The log has arrived, whatever becomes of this. The mirror tries again, and says what is wrong.
        let _ = self.keep_in_touch(&database, &[&followed], &mut Known::default());
        Ok(followed.feed.map_or(0, |feed| feed.head.tip.records))
    }

    /// Obeys the orders that one of `keys` has signed, and tells the team so.
    pub fn attend(&self, keys: &[PublicKey]) -> Result<(), TeamError> {
        self.team.hear(keys)?;
        self.team.report((&*self.team.database()?, &self.host), None)
    }

    /// Obeys the orders of those whom `logs` pin, and tells the team of the latest log.
    fn keep_in_touch(
        &self,
        database: &Database,
        logs: &[&Followed],
        known: &mut Known,
    ) -> Result<(), TeamError> {
        if self.team.is_left() {
            return Ok(());
        }
        let pinned =
            logs.iter().filter_map(|log| log.rules.as_ref()).flat_map(|(rules, _)| &rules.approvers.0);
        let keys = keys_of(&commanders(&Packs::in_force(&self.team.home)?, pinned));
        let heard = Some((orders::stamp(database)?, keys.clone()));
        if known.heard != heard || !self.team.heard_file().exists() {
            self.team.hear(&keys)?;
            *known = Known { heard, reported: None };
        }
        let latest = logs.iter().filter_map(|log| log.sighting()).max_by_key(|sighting| sighting.at);
        if known.reported != latest {
            self.team.report((database, &self.host), latest.clone().map(|latest| (latest, keys)))?;
            known.reported = latest;
        }
        Ok(())
    }

    /// An error means that trying again has not helped. The next door will try once more.
    fn follow(&mut self) -> Result<(), TeamError> {
        let (mut retry, mut asked, mut is_notified) = (PERIOD, Instant::now(), true);
        let (mut noted, mut hoped) = (self.team.trouble(), Instant::now());
        while self.read_outbox()? {
            let wants_answers = is_notified || asked.elapsed() >= ANSWER_PERIOD;
            let passed = self.pass(wants_answers);
            let stuck = self.followed.values().find_map(|log| Some(log.trouble.as_ref()?.0.clone()));
            let trouble = passed.as_ref().err().map(ToString::to_string).or(stuck).or(self.trouble.clone());
            if trouble != noted {
                let path = self.team.mirror_file("trouble");
                let _ = trouble
                    .as_ref()
                    .map_or_else(|| std::fs::remove_file(&path), |why| std::fs::write(&path, why));
                noted = trouble;
            }
            let is_refused = match &passed {
                Ok(_) => !self.followed.is_empty() && self.followed.values().all(|log| log.trouble.is_some()),
                Err(error) => !matches!(error, TeamError::Unreachable(_)),
            };
            if !is_refused {
                hoped = Instant::now();
            } else if hoped.elapsed() >= LINGER {
                return Err(TeamError::Refused(noted.unwrap_or_default()));
            }
            if wants_answers {
                asked = Instant::now();
            }
            is_notified = match passed {
                Ok((database, is_caught_up)) => {
                    retry = PERIOD;
                    database.is_notified_within(if is_caught_up { PERIOD } else { Duration::ZERO })
                }
                Err(_) => {
                    // Machines that lost the database together should not come back together.
                    std::thread::sleep(retry.mul_f64(rand::random_range(0.5..1.0)));
                    retry = LONGEST_RETRY.min(retry * 2);
                    true
                }
            };
        }
        Ok(())
    }

    /// Returns whether there is anything in it, but for what is a later Lodestar's to send.
    fn read_outbox(&mut self) -> Result<bool, FileError> {
        let paths: HashSet<_> = self.team.outbox_paths()?.into_iter().collect();
        self.followed.retain(|path, _| paths.contains(path));
        let mut foreign = 0;
        for path in &paths {
            match self.followed.get(path) {
                Some(log) if log.grew_at.elapsed() >= LINGER && !log.is_held() => {
                    Entry::retire(path, || log.is_done())
                }
                Some(_) => {}
                None => match Entry::read(path.clone()) {
                    Ok(Some(entry)) => drop(self.followed.insert(path.clone(), Followed::new(entry))),
                    Ok(None) => Entry::retire(path, || path.metadata().is_ok_and(|meta| meta.len() == 0)),
                    Err(_) => foreign += 1,
                },
            }
        }
        Ok(paths.len() > foreign)
    }

    /// Gives each log one turn. Also returns whether none has more to send.
    fn pass(&mut self, wants_answers: bool) -> Result<(Arc<Database>, bool), TeamError> {
        let database = self.team.database()?;
        if !self.connection.ptr_eq(&Arc::downgrade(&database)) {
            database.run(&format!("listen {ANSWERS}"))?;
            // It may have been restored from a backup, or be a standby that was behind.
            self.followed.values_mut().for_each(|log| *log = Followed::new(log.entry.clone()));
            (self.connection, self.known) = (Arc::downgrade(&database), Known::default());
        }
        // A stop must not wait behind a long log, nor a revocation behind the grant that it takes back.
        let is_unread = |log: &Followed| log.rules.is_none() && log.sent != log.length();
        if wants_answers || self.followed.values().any(is_unread) {
            self.followed.values_mut().for_each(Followed::look_up_rules);
            let mut known = std::mem::take(&mut self.known);
            let kept = self.keep_in_touch(&database, &self.followed.values().collect::<Vec<_>>(), &mut known);
            (self.known, self.trouble) = (known, kept.err().map(|error| error.to_string()));
        }
        let mut followed = std::mem::take(&mut self.followed);
        let turns = followed
            .values_mut()
            .try_fold(true, |all, log| Ok::<_, TeamError>(log.turn(&database, self)? && all));
        self.followed = followed;
        let is_caught_up = turns?;
        let held = self.followed.values().filter(|log| wants_answers && log.is_held());
        let held: Vec<_> = held.filter_map(|log| Some((log.feed.as_ref()?.id, &log.entry.place))).collect();
        if !held.is_empty() {
            answers::deliver(&database, &held)?;
        }
        Ok((database, is_caught_up))
    }
}

impl Followed {
    fn new(entry: Entry) -> Self {
        Self {
            entry,
            feed: None,
            rules: None,
            sent: None,
            published: None,
            published_at: None,
            grew_at: Instant::now(),
            trouble: None,
        }
    }

    fn length(&self) -> Option<u64> {
        self.entry.place.records().metadata().ok().map(|meta| meta.len())
    }

    fn look_up_rules(&mut self) {
        let length = self.length();
        if self.rules.as_ref().is_none_or(|(_, then)| *then != length) {
            self.rules = rules_of(&self.entry.place).map(|rules| (rules, length));
        }
    }

    fn sighting(&self) -> Option<Sighting> {
        let (head, (rules, _)) = (&self.feed.as_ref()?.head, self.rules.as_ref()?);
        Some(Sighting {
            at: head.tally.last,
            person: head.person.clone(),
            packs: rules.packs.clone(),
            observing: rules.observing,
            confined: head.commands.confined,
        })
    }

    fn is_done(&self) -> bool {
        self.length().is_none_or(|length| self.published == Some(length))
    }

    fn is_held(&self) -> bool {
        self.feed.as_ref().and_then(|feed| feed.held_until).is_some_and(|until| Time::now() < until)
    }

    /// One log's trouble keeps no other waiting; only a lost connection is an error.
    fn turn(&mut self, database: &Database, mirror: &Mirror) -> Result<bool, TeamError> {
        let is_resting = self.trouble.as_ref().is_some_and(|(_, since)| since.elapsed() < LONGEST_RETRY);
        let Some(length) = self.length().filter(|_| !is_resting) else { return Ok(true) };
        self.trouble = None;
        match self.advance(database, mirror, length) {
            Err(error) if database.is_open() => {
                (self.feed, self.trouble) = (None, Some((error.to_string(), Instant::now())));
                Ok(true)
            }
            other => other,
        }
    }

    /// Returns whether the records have caught up with `length`.
    fn advance(&mut self, database: &Database, mirror: &Mirror, length: u64) -> Result<bool, TeamError> {
        let place = &self.entry.place;
        if self.sent != Some(length) {
            self.grew_at = Instant::now();
            if self.feed.is_none() {
                self.feed = Feed::open(database, &mirror.host, place, mirror.team.person())?;
            }
            if let Some(feed) = &mut self.feed
                && !feed.send(database, &mirror.host, &self.entry)?
            {
                return Ok(false);
            }
            self.sent = Some(length);
        }
        if self.published != Some(length) && self.published_at.is_none_or(|at| at.elapsed() >= BELIEF_PERIOD)
        {
            if let Some(feed) = &self.feed {
                let (source, ceiling) = (feed.head.genesis.short(), self.entry.lowest_ceiling());
                let store = Shared::new(&mirror.team, &mirror.host, place).writing(source, ceiling);
                intake::take_in(place, &mirror.team.home, &store)?;
            }
            (self.published, self.published_at) = (Some(length), Some(Instant::now()));
        }
        Ok(true)
    }
}
