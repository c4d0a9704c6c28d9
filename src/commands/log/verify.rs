use std::io;

use owo_colors::Style;
use serde::Serialize;

use crate::commands::logs::LogArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui, progress};
use crate::core::home::Home;
use crate::core::log::{self, Integrity, LogError, Logs, Place};
use crate::core::model::{ProjectId, SessionId};
use crate::core::util::text::{count, one_line};

/// Check that no record was edited, deleted or cut off
///
/// Exits 1 if one was. The torn or unsealed end that a crash leaves is only a notice.
#[derive(clap::Args)]
pub struct Args {
    /// One session's id, or a unique prefix of it [default: every session]
    session: Option<String>,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Checked {
    project: ProjectId,
    session: SessionId,
    intact: bool,
    #[serde(flatten)]
    integrity: Integrity,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let (places, shortfall) = with_team(args, &home)?;
    let checked: Vec<_> =
        progress::during("Verifying", || places.into_iter().map(|place| check(place, &home)).collect());
    // The exit code is the answer, even to a reader who has closed the pipe.
    let shown =
        ui.show(args.format, &checked, |ui, checked| checked.iter().try_for_each(|one| render(ui, one)));
    shortfall?;
    if checked.iter().all(|one| one.intact) { Ok(shown?) } else { Err(CommandError::quiet(Exit::Failed)) }
}

fn check(place: Place, home: &Home) -> Checked {
    let unreadable = |error: LogError| Integrity { faults: vec![error.to_string()], ..Integrity::default() };
    let integrity = log::verify(&place, home).unwrap_or_else(unreadable);
    Checked { project: place.project, session: place.session, intact: integrity.is_intact(), integrity }
}

/// This machine's sessions and the team's. If the team's cannot be had, the rest are checked before
/// that is reported.
fn with_team(args: &Args, home: &Home) -> Result<(Vec<Place>, Result<(), CommandError>), CommandError> {
    let (own, typed) = (chosen(args, home), args.session.as_deref());
    if own.as_ref().map_or_else(|error| !error.is_not_found(), |_| typed.is_some()) {
        return Ok((own?, Ok(())));
    }
    match (own, args.logs.fetch_afresh(home, typed)) {
        (own, Ok(copies)) if copies.is_empty() => Ok((own?, Ok(()))),
        (own, Ok(copies)) => Ok(([own.unwrap_or_default(), copies].concat(), Ok(()))),
        (Ok(own), Err(error)) => Ok((own, Err(error))),
        (Err(_), Err(error)) => Err(error),
    }
}

/// Deleted sessions are among those checked.
fn chosen(args: &Args, home: &Home) -> Result<Vec<Place>, CommandError> {
    let all = |logs: &Logs| Ok::<_, LogError>([logs.missing(home)?, logs.sessions()?].concat());
    let logs = args.logs.nearby(home)?;
    let places = all(&logs)?;
    match args.session.as_deref() {
        None if places.is_empty() => Err(LogError::NoSessions(logs.to_string()).into()),
        None => Ok(places),
        typed => Ok(vec![logs.choose(places, typed).or_else(|_| args.logs.session(home, typed))?]),
    }
}

fn render(ui: &mut Ui, Checked { project, session, intact, integrity }: &Checked) -> io::Result<()> {
    let verdict = if *intact {
        ui.paint("intact ", Style::new().green())
    } else {
        ui.paint("DAMAGED", Style::new().red().bold())
    };
    ui.line(format_args!("{verdict} {project} / {session}, {}", count(integrity.records, "record")))?;
    integrity.faults.iter().try_for_each(|fault| ui.line(format_args!("  fault: {}", one_line(fault))))?;
    integrity.notices.iter().try_for_each(|notice| ui.line(format_args!("  notice: {}", one_line(notice))))
}
