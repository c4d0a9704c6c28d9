use std::collections::HashSet;
use std::path::PathBuf;

use serde::Serialize;

use crate::commands::logs::LogArgs;
use crate::commands::progress::Progress;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::log;
use crate::core::log::state::{State, Tally};
use crate::core::model::{ActorId, ProjectId, SessionId};

/// List sessions, the latest last
#[derive(clap::Args)]
pub struct Args {
    /// Every project's sessions, not only those of the working folder
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Row {
    project: ProjectId,
    session: SessionId,
    /// What opens another machine's, if other sessions have its id.
    #[serde(skip_serializing_if = "Option::is_none")]
    full_name: Option<String>,
    /// Absent for another machine's.
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    machine: Option<ActorId>,
    /// Absent if the log cannot be read.
    #[serde(flatten)]
    tally: Option<Tally>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let logs = if args.all { args.logs.everywhere(&home)? } else { args.logs.nearby(&home)? };
    let (mut rows, places, mut progress) = (Vec::new(), logs.sessions()?, Progress::new("Reading the logs"));
    let total = places.len() as u64;
    for place in places {
        progress.reach(rows.len() as u64, total);
        let tally =
            log::fold::<State>(&place).inspect_err(|error| ui.warn(error)).ok().map(|state| state.tally);
        rows.push(Row {
            file: Some(place.records()),
            machine: None,
            full_name: None,
            project: place.project,
            session: place.session,
            tally,
        });
    }
    drop(progress);
    match args.logs.list_team(&home, args.all) {
        Ok(listed) if listed.is_empty() => {}
        Ok(listed) => {
            let ids = rows.iter().map(|row| &row.session).chain(listed.iter().map(|log| &log.place.session));
            let mut seen = HashSet::new();
            let repeated: HashSet<_> = ids.filter(|id| !seen.insert(*id)).cloned().collect();
            rows.extend(listed.into_iter().map(|log| {
                let full_name = repeated.contains(&log.place.session).then(|| log.full_name());
                let (tally, machine) = (log.tally(), log.machine().cloned());
                Row {
                    project: log.place.project,
                    session: log.place.session,
                    full_name,
                    file: None,
                    machine,
                    tally,
                }
            }));
            rows.sort_by_key(|row| row.tally.map(|tally| tally.last));
        }
        Err(error) => ui.warn(format_args!("other machines' sessions are left out: {error}")),
    }
    Ok(ui.show(args.format, &rows, |ui, rows| {
        if rows.is_empty() {
            return ui.line(format_args!("No session has been recorded in {logs}."));
        }
        ui.table(["Session", "Project", "Started", "Calls", "Held", "Denied"], rows.iter().map(cells))
    })?)
}

fn cells(row: &Row) -> [String; 6] {
    let cell = |value: fn(&Tally) -> String| row.tally.as_ref().map_or_else(|| "?".to_owned(), value);
    [
        row.full_name.clone().unwrap_or_else(|| row.session.to_string()),
        row.machine
            .as_ref()
            .map_or_else(|| row.project.to_string(), |machine| format!("{} on {machine}", row.project)),
        cell(|tally| tally.started.to_string()),
        cell(|tally| tally.calls.to_string()),
        cell(|tally| tally.held.to_string()),
        cell(|tally| tally.denied.to_string()),
    ]
}
