use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use serde::Serialize;

use crate::commands::logs::LogArgs;
use crate::commands::progress::Progress;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::log::Place;
use crate::core::model::{ActorId, ProjectId, SessionId};
use crate::prune::Retention;
use crate::report::{Listing, clock};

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
    listing: Option<Listing>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let logs = if args.all { args.logs.everywhere(&home)? } else { args.logs.nearby(&home)? };
    let (mut rows, places, mut progress) =
        (Vec::new(), logs.sessions_or_missing(&home)?, Progress::new("Reading the logs"));
    let total = places.len() as u64;
    let memory = |place: &Place| (place.folder(), Place { session: SessionId::of_memory(), ..place.clone() });
    let memories: BTreeMap<_, _> = places.iter().map(memory).collect();
    for place in places {
        progress.reach(rows.len() as u64, total);
        let listing = Listing::read(&place, &home).inspect_err(|error| ui.warn(error)).ok();
        rows.push(Row {
            file: Some(place.records()),
            machine: None,
            full_name: None,
            project: place.project,
            session: place.session,
            listing,
        });
    }
    drop(progress);
    for retention in memories.into_values().map(|memory| Retention::new(memory, &home)) {
        retention.warning().iter().for_each(|warning| ui.warn(warning));
        retention.account().iter().for_each(|account| ui.note(format_args!("note: {account}")));
    }
    match args.logs.list_team(&home, args.all) {
        Ok(listed) if listed.is_empty() => {}
        Ok(listed) => {
            let ids = rows.iter().map(|row| &row.session).chain(listed.iter().map(|log| &log.place.session));
            let mut seen = HashSet::new();
            let repeated: HashSet<_> = ids.filter(|id| !seen.insert(*id)).cloned().collect();
            rows.extend(listed.into_iter().map(|log| {
                let full_name = repeated.contains(&log.place.session).then(|| log.full_name());
                let (listing, machine) = (
                    log.totals().map(|(tally, accounts)| Listing::new(tally, accounts)),
                    log.machine().cloned(),
                );
                Row {
                    project: log.place.project,
                    session: log.place.session,
                    full_name,
                    file: None,
                    machine,
                    listing,
                }
            }));
            rows.sort_by_key(|row| row.listing.map(|listing| listing.last));
        }
        Err(error) => ui.warn(format_args!("other machines' sessions are left out: {error}")),
    }
    Ok(ui.show(args.format, &rows, |ui, rows| {
        if rows.is_empty() {
            return ui.line(format_args!("No session has been recorded in {logs}."));
        }
        ui.table(["Session", "Project", "Started", "Calls", "Outcomes"], rows.iter().map(cells))
    })?)
}

fn cells(row: &Row) -> [String; 5] {
    let known = |text: Option<String>| text.unwrap_or_else(|| "?".to_owned());
    let counts = row.listing.and_then(|listing| listing.totals).map(|totals| totals.0);
    [
        row.full_name.clone().unwrap_or_else(|| row.session.to_string()),
        row.machine
            .as_ref()
            .map_or_else(|| row.project.to_string(), |machine| format!("{} on {machine}", row.project)),
        known(row.listing.map(|listing| clock::date(listing.started))),
        known(counts.map(|counts| counts.total().to_string())),
        known(counts.map(|counts| counts.to_string())),
    ]
}
