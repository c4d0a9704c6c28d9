use serde::Serialize;
use serde_json::Value;

use super::TeamArgs;
use crate::commands::progress::during;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::home::stop::TeamStop;
use crate::core::model::{ActorId, Sensitivity, Time};
use crate::core::util::text::{count, duration};
use crate::team::orders::keys_of;
use crate::team::roster::Member;
use crate::team::{SCHEMA_VERSION, TeamError};

/// List who is governed, and say whether the database answers and the mirror keeps up. Exits 1 if not
///
/// Like anything that connects, it creates or upgrades the tables if its role may.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    team: TeamArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Status {
    database: String,
    encrypted: bool,
    /// Absent if the database cannot be used.
    schema_version: Option<i32>,
    sensitivity_ceiling: Sensitivity,
    /// Absent if none is running.
    mirror_pid: Option<u32>,
    /// Sessions that are running, or that have not wholly arrived.
    sessions_enrolled: usize,
    trouble: Option<String>,
    /// This machine's entry for `trusted_hosts`.
    host: Value,
    /// The team's stop that this machine is under.
    stop: Option<TeamStop>,
    /// Absent if the database cannot be used.
    members: Option<Vec<Row>>,
}

/// What is absent is unknown.
#[derive(Serialize)]
struct Row {
    person: Option<ActorId>,
    machine: Option<ActorId>,
    host: String,
    trusted: bool,
    version: Option<String>,
    packs: Option<Vec<String>>,
    confined: Option<bool>,
    observing: Option<bool>,
    stopped: Option<bool>,
    last_seen: Option<Time>,
}

impl Row {
    const HEADER: [&str; 8] =
        ["Person", "Machine", "Key", "Version", "Packs", "Confined", "State", "Last seen"];

    fn of(Member { host, machine, is_trusted, seen, word }: Member) -> Self {
        let latest = word.as_ref().map(|word| &word.latest);
        Self {
            person: latest.and_then(|latest| latest.person.clone()),
            machine,
            host,
            trusted: is_trusted,
            version: word.as_ref().map(|word| word.version.clone()),
            packs: latest.map(|latest| latest.packs.clone()),
            confined: latest.and_then(|latest| latest.confined),
            observing: latest.map(|latest| latest.observing),
            stopped: word.as_ref().map(|word| !word.stops.is_empty()),
            last_seen: seen,
        }
    }

    fn cells(&self) -> [String; 8] {
        let state = self.stopped.zip(self.observing).map(|state| match state {
            (true, _) => "stopped",
            (false, true) => "observing",
            (false, false) => "enforcing",
        });
        [
            self.person.as_ref().map(ToString::to_string),
            self.machine.as_ref().map(ToString::to_string),
            Some(if self.trusted { "pinned" } else { "not pinned" }.to_owned()),
            self.version.clone(),
            self.packs.as_ref().map(|all| if all.is_empty() { "none".to_owned() } else { all.join(", ") }),
            self.confined.map(|is| if is { "yes" } else { "no" }.to_owned()),
            state.map(str::to_owned),
            self.last_seen.map(|at| format!("{} ago", duration(Time::now().since(at)))),
        ]
        .map(|cell| cell.unwrap_or_else(|| "unknown".to_owned()))
    }
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let team = args.team.team()?;
    let (checked, mirror_pid) = (during("Connecting", || team.check()), team.mirror_pid());
    let (schema_version, keys) =
        (checked.is_ok().then_some(SCHEMA_VERSION), keys_of(&args.team.commanders()?));
    let (members, trouble) = match checked.and_then(|()| team.hear(&keys)).and_then(|_| team.members()) {
        Ok(members) => (Some(members.into_iter().map(Row::of).collect()), team.check_same().err()),
        Err(error) => (None, Some(error)),
    };
    let status = Status {
        database: team.address.to_string(),
        encrypted: team.address.is_encrypted(),
        schema_version,
        sensitivity_ceiling: team.config.sensitivity_ceiling,
        mirror_pid,
        sessions_enrolled: team.outbox()?.len(),
        trouble: trouble
            .as_ref()
            .map(TeamError::to_string)
            .or(team.trouble().filter(|_| mirror_pid.is_some())),
        host: serde_json::to_value(team.host()?.pin()).map_err(CommandError::failed)?,
        stop: team.heard()?.stop(),
        members,
    };
    ui.show(args.format, &status, |ui, status| {
        let tls = if status.encrypted { "TLS" } else { "no TLS" };
        let schema =
            status.schema_version.map(|version| format!(", schema version {version}")).unwrap_or_default();
        let mirror = match (status.mirror_pid, count(status.sessions_enrolled, "session")) {
            (Some(pid), sessions) => format!("process {pid}, following {sessions}"),
            (None, _) if status.sessions_enrolled == 0 => "idle; everything has been sent".to_owned(),
            (None, sessions) => {
                format!("not running; `lodestar team sync` sends what is left of {sessions}")
            }
        };
        ui.fields([
            ("database", format!("{} ({tls}{schema})", status.database)),
            ("ceiling", status.sensitivity_ceiling.to_string()),
            ("mirror", mirror),
        ])?;
        ui.fields(status.trouble.clone().map(|trouble| ("trouble", trouble)))?;
        ui.fields(
            status.stop.iter().map(|stop| ("stopped", format!("the team's kill switch is on, {stop}"))),
        )?;
        match status.members.as_deref() {
            None => {}
            Some([]) => ui.line("\nNo machine has sent a session yet.")?,
            Some(rows) => ui.line("").and_then(|()| ui.table(Row::HEADER, rows.iter().map(Row::cells)))?,
        }
        ui.line(format_args!("\nThis machine's entry for `trusted_hosts`:\n{}", status.host))
    })?;
    status.trouble.map_or(Ok(()), |_| Err(CommandError::quiet(Exit::Failed)))
}
