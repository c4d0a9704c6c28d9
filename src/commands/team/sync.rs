use std::time::{Duration, Instant};

use serde::Serialize;

use super::TeamArgs;
use crate::commands::progress::Progress;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui, when};
use crate::core::config::Setup;
use crate::core::log::{self, Logs};
use crate::core::model::{ProjectId, SessionId};
use crate::core::util::text::{count, duration};
use crate::team::TeamError;
use crate::team::mirror::Mirror;
use crate::team::orders::keys_of;

const RETRY_AFTER: Duration = Duration::from_millis(250);

/// Send whatever the team's database does not have yet, and wait until it has. Exits 1 if it does not
///
/// It also takes up any stop or revocation. Make it the last step of a CI job.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    team: TeamArgs,
    /// Also the project's earlier sessions: those from before it was shared, or that the database has lost
    #[arg(long, conflicts_with = "url_env")]
    all: bool,
    /// How long to keep trying a database that cannot be reached
    #[arg(long, value_name = "SECONDS", default_value = "30", value_parser = when::seconds)]
    retry_for: Duration,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Sent {
    project: ProjectId,
    session: SessionId,
    /// How many of its records the database has.
    records: u64,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let team = args.team.team()?;
    if args.all {
        let setup = Setup::load(args.team.config.as_deref())?;
        if setup.config.persistence.postgres().is_none() {
            return Err(CommandError::new(
                Exit::Usage,
                "`--all` sends a project's sessions, and this one is not shared",
            )
            .hint("name its config with `--config`"));
        }
        let logs = Logs { roots: vec![setup.log_root()], project: Some(setup.project_id()) };
        for place in logs.sessions()?.iter().filter(|place| log::is_own(place, &setup.home)) {
            team.enrol(place)?;
        }
    }
    let (entries, mirror) = (team.outbox()?, Mirror::new(team)?);
    let (mut sent, mut failures, mut since) = (Vec::new(), 0, Instant::now());
    let mut progress = Progress::new("Sending sessions");
    for (done, entry) in (0..).zip(&entries) {
        progress.reach(done, entries.len() as u64);
        let mut is_told = false;
        let flushed = loop {
            match mirror.flush(entry) {
                Err(error @ TeamError::Unreachable(_)) if since.elapsed() >= args.retry_for => {
                    return Err(
                        CommandError::from(error).hint("nothing is lost; run this again when it is back")
                    );
                }
                Err(error @ TeamError::Unreachable(_)) => {
                    if !std::mem::replace(&mut is_told, true) {
                        ui.warn(format_args!("{error}; trying for {}", duration(args.retry_for)));
                    }
                    std::thread::sleep(RETRY_AFTER);
                }
                flushed => break flushed,
            }
        };
        since = Instant::now();
        let (project, session) = (entry.place.project.clone(), entry.place.session.clone());
        match flushed {
            Ok(records) => sent.push(Sent { project, session, records }),
            Err(error) => {
                ui.warn(format_args!("{project} / {session} was not sent: {error}"));
                failures += 1;
            }
        }
    }
    drop(progress);
    if let Err(error) = mirror.attend(&keys_of(&args.team.commanders()?)) {
        ui.warn(format_args!("a stop or a revocation may have been missed: {error}"));
    }
    ui.show(args.format, &sent, |ui, sent| match failures {
        0 => ui.line("The team's database has everything from this machine."),
        _ => ui.line(format_args!("Sent {}, and not {failures}.", count(sent.len(), "session"))),
    })?;
    if failures == 0 { Ok(()) } else { Err(CommandError::quiet(Exit::Failed)) }
}
