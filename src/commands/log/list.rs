use std::path::PathBuf;

use serde::Serialize;

use crate::commands::logs::LogArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::log;
use crate::core::model::{ProjectId, SessionId};
use crate::core::state::{State, Tally};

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
    file: PathBuf,
    /// Absent if the log cannot be read.
    #[serde(flatten)]
    tally: Option<Tally>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let logs = if args.all { args.logs.everywhere(&home)? } else { args.logs.nearby(&home)? };
    let mut rows = Vec::new();
    for place in logs.sessions()? {
        let tally =
            log::fold::<State>(&place).inspect_err(|error| ui.warn(error)).ok().map(|state| state.tally);
        rows.push(Row { file: place.records(), project: place.project, session: place.session, tally });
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
        row.session.to_string(),
        row.project.to_string(),
        cell(|tally| tally.started.to_string()),
        cell(|tally| tally.calls.to_string()),
        cell(|tally| tally.held.to_string()),
        cell(|tally| tally.denied.to_string()),
    ]
}
