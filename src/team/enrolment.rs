//! A door's part in mirroring: it enrols its session, sees that a mirror runs, and sends the rest
//! itself before it exits.

use std::fs::File;
use std::io::{self, Write as _};
use std::os::unix::process::CommandExt as _;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::mirror::{self, Mirror};
use super::outbox::Entry;
use super::{Address, Team, TeamError};
use crate::core::config::{Enrolled, Persistence, Postgres, TeamClient, TeamFault};
use crate::core::firewall::memory::store::Store;
use crate::core::home::Home;
use crate::core::log::Place;
use crate::core::model::Sensitivity;

/// How often a door that keeps running checks that its mirror does too.
const RECHECK_AFTER: Duration = Duration::from_secs(1);
/// How long a door that is leaving waits for the database. The mirror goes on after that.
const FLUSH_PATIENCE: Duration = Duration::from_secs(10);
/// All that the mirror takes from its door's environment.
const INHERITED: [&str; 5] =
    ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "LD_LIBRARY_PATH", "LODESTAR_SYSTEM"];

static HAS_COMMANDS: AtomicBool = AtomicBool::new(false);

pub struct Enrolment {
    team: Arc<Team>,
    entry: Entry,
    _held: File,
    checked: Instant,
}

/// What a door tells the mirror that it starts. It goes by a pipe, since others can read a
/// process's arguments and environment.
#[derive(Serialize, Deserialize)]
struct Orders {
    config: Postgres,
    connection_string: String,
}

impl Enrolment {
    /// Says that this program has `team mirror`, so that the mirror can be a process, which outlives a
    /// hook or a killed proxy. In any other program it is a thread.
    pub fn use_own_command() {
        HAS_COMMANDS.store(true, Ordering::Relaxed);
    }

    /// The body of `team mirror`.
    pub fn obey(orders: impl io::Read, home: Home) -> Result<(), TeamError> {
        let Orders { config, connection_string } = serde_json::from_reader(orders)?;
        let address = Address::parse(&connection_string)
            .map_err(|why| TeamError::Address { variable: config.variable().to_owned(), why })?;
        // Where cores are short, the agent's calls come first.
        let _ = rustix::process::nice(5);
        mirror::run(Team::at(address, config, home, Team::PATIENT))
    }
}

/// The client that reaches PostgreSQL.
pub struct PostgresClient;

impl TeamClient for PostgresClient {
    fn enrol(&self, config: &Postgres, home: &Home, place: &Place) -> Result<Box<dyn Enrolled>, TeamFault> {
        let team = Team::of(config, home, Team::BRIEF)?;
        let (entry, _held) = team.enrol(place).map_err(TeamError::from)?;
        start_mirror(&team);
        Ok(Box::new(Enrolment { team, entry, _held, checked: Instant::now() }))
    }

    fn password(&self, config: &Postgres, home: &Home) -> Option<String> {
        Address::find(config.variable(), home).ok()?.password().map(str::to_owned)
    }
}

impl Enrolled for Enrolment {
    fn fits(&self, persistence: &Persistence, place: &Place) -> bool {
        persistence.postgres() == Some(&self.team.config) && self.entry.place == *place
    }

    fn tend(&mut self) {
        if self.checked.elapsed() >= RECHECK_AFTER {
            start_mirror(&self.team);
            self.checked = Instant::now();
        }
    }

    fn flush(&self) -> Result<(), TeamFault> {
        let (team, entry, (sender, done)) = (Arc::clone(&self.team), self.entry.clone(), mpsc::channel());
        let _ = thread::Builder::new()
            .spawn(move || sender.send(Mirror::new(team).and_then(|own| own.flush(&entry))));
        let late = |_| TeamError::Unreachable("it did not take the whole log in time".to_owned());
        let flushed = done.recv_timeout(FLUSH_PATIENCE).map_err(late).and_then(|flushed| flushed);
        Ok(flushed.map(drop).inspect_err(|_| start_mirror(&self.team))?)
    }

    fn store(&self, sensitivity: Sensitivity) -> Result<Arc<dyn Store>, TeamFault> {
        Ok(self.team.store(&self.entry.place, sensitivity)?)
    }
}

impl From<TeamError> for TeamFault {
    fn from(error: TeamError) -> Self {
        Self(error.into())
    }
}

/// If none can be started, the session stays in the outbox for the next door.
fn start_mirror(team: &Team) {
    if team.is_mirroring() || (HAS_COMMANDS.load(Ordering::Relaxed) && start_process(team).is_ok()) {
        return;
    }
    let own = Team::at(team.address.clone(), team.config.clone(), team.home.clone(), Team::PATIENT);
    let _ = thread::Builder::new().name("mirror".into()).spawn(move || mirror::run(own));
}

fn start_process(team: &Team) -> io::Result<()> {
    let inherited = INHERITED.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?)));
    // A client waits for whatever holds its hook's output open.
    let mut child = Command::new(std::env::current_exe()?)
        .args(["team", "mirror"])
        .env_clear()
        .envs(inherited)
        .envs([("HOME", team.home.user()), ("LODESTAR_HOME", team.home.root())])
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    let config = Postgres::in_variable(team.config.variable()).map_err(io::Error::other)?;
    let orders = serde_json::to_vec(&Orders { config, connection_string: team.address.reveal().to_owned() })?;
    let told = child.stdin.take().map_or(Ok(()), |mut input| input.write_all(&orders));
    thread::Builder::new().spawn(move || child.wait())?;
    told
}
