//! Standing grants, as the approver sees them.

use std::io;

use owo_colors::Style;

use crate::commands::logs::LogArgs;
use crate::commands::{CommandError, Ui};
use crate::core::approval::signing::Signed;
use crate::core::approval::{Standing, StandingFolder};
use crate::core::home::Home;
use crate::core::model::Time;
use crate::core::util::text;

pub fn list(logs: &LogArgs, home: &Home) -> Result<Vec<Standing>, CommandError> {
    let mut grants: Vec<_> = live(&shelves(logs, home)?)?.into_iter().map(|grant| grant.body).collect();
    grants.sort_by_key(|grant| grant.made);
    Ok(grants)
}

pub fn render(ui: &mut Ui, grant: &Standing) -> io::Result<()> {
    let id = ui.paint(&grant.id, Style::new().green().bold());
    let left = text::duration(grant.expires.since(Time::now()));
    ui.line(format_args!(
        "{id}  {}  (by {}, {left} left)",
        text::one_line(grant.tool.as_str()),
        grant.approver
    ))?;
    match grant.targets.as_deref() {
        None => ui.fields([("targets", "any that provenance vouches for".to_owned())])?,
        Some([]) => ui.fields([("targets", "the call names none".to_owned())])?,
        Some(targets) => ui.fields(targets.iter().map(|target| ("target", target.clone())))?,
    }
    ui.fields(grant.manner.iter().map(|manner| ("with", manner.clone())))?;
    let sessions = grant.session.as_ref().map_or("every session", |session| session.as_str());
    ui.fields([("session", format!("{} / {sessions}", grant.project))])
}

pub fn shelves<'a>(logs: &LogArgs, home: &'a Home) -> Result<Vec<StandingFolder<'a>>, CommandError> {
    Ok(logs
        .everywhere(home)?
        .project_folders()?
        .iter()
        .map(|folder| StandingFolder::new(folder, home))
        .collect())
}

pub fn live(shelves: &[StandingFolder]) -> Result<Vec<Signed<Standing>>, CommandError> {
    Ok(shelves
        .iter()
        .map(|standing_folder| standing_folder.live(Time::now()))
        .collect::<Result<Vec<_>, _>>()?
        .concat())
}
