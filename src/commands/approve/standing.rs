//! Standing grants, as the approver sees them.

use std::io;

use owo_colors::Style;
use serde::Serialize;

use crate::commands::logs::LogArgs;
use crate::commands::{CommandError, Ui};
use crate::core::approval::signing::Signed;
use crate::core::approval::{Class, Standing, StandingFolder};
use crate::core::home::Home;
use crate::core::log::Event;
use crate::core::model::Time;
use crate::core::session::records_since;
use crate::core::util::text;

#[derive(Serialize)]
pub struct Listed {
    #[serde(flatten)]
    pub grant: Standing,
    /// What a grant of classes allows.
    #[serde(skip_serializing_if = "Option::is_none")]
    allows: Option<String>,
    #[serde(flatten)]
    pub usage: Usage,
}

/// The calls that a grant has let through, by the logs that are kept.
#[derive(Default, Serialize)]
pub struct Usage {
    uses: u64,
    last_used: Option<Time>,
}

pub fn list(ui: &mut Ui, logs: &LogArgs, home: &Home) -> Result<Vec<Listed>, CommandError> {
    let listed = |Signed { body: grant, .. }: Signed<Standing>| {
        let allows = (!grant.classes.is_empty()).then(|| sentence(&grant.classes));
        Listed { grant, allows, usage: Usage::default() }
    };
    let mut all: Vec<_> = live(&shelves(logs, home)?)?.into_iter().map(listed).collect();
    all.sort_by_key(|listed| listed.grant.made);
    let Some(since) = all.first().map(|listed| listed.grant.made) else { return Ok(all) };
    let unreadable = records_since(&logs.everywhere(home)?, since, |_, record| {
        let Event::Released(released) = record.event else { return };
        let used = released.standing.iter().flat_map(|used| &used.grants);
        for Listed { usage, .. } in all.iter_mut().filter(|it| used.clone().any(|one| one.body == it.grant)) {
            *usage = Usage { uses: usage.uses + 1, last_used: usage.last_used.max(Some(record.time)) };
        }
    })?;
    unreadable.iter().for_each(|error| ui.warn(format_args!("uses may be missing: {error}")));
    Ok(all)
}

pub fn sentence(classes: &[Class]) -> String {
    format!("Agents in this project may {}.", Class::phrase(classes))
}

pub fn render(ui: &mut Ui, grant: &Standing, usage: Option<&Usage>) -> io::Result<()> {
    let id = ui.paint(&grant.id, Style::new().green().bold());
    // Thirty days less a moment are still thirty days.
    let left = grant.expires.since(Time::now());
    let left = text::duration(left + left / 1000);
    let what = if grant.classes.is_empty() { text::one_line(grant.tool.as_str()) } else { "always".into() };
    ui.line(format_args!("{id}  {what}  (by {}, {left} left)", grant.approver))?;
    match grant.targets.as_deref() {
        _ if !grant.classes.is_empty() => {
            ui.fields([("allows", text::one_line(&sentence(&grant.classes)).into_owned())])?;
        }
        None => ui.fields([("targets", "any that provenance vouches for".to_owned())])?,
        Some([]) => ui.fields([("targets", "the call names none".to_owned())])?,
        Some(targets) => ui.fields(targets.iter().map(|target| ("target", target.clone())))?,
    }
    ui.fields(grant.manner.iter().map(|manner| ("with", manner.clone())))?;
    let sessions = grant.session.as_ref().map_or("every session", |session| session.as_str());
    ui.fields([("session", format!("{} / {sessions}", grant.project))])?;
    ui.fields(usage.map(|Usage { uses, last_used }| match last_used.map(|last| Time::now().since(last)) {
        Some(ago) => ("used", format!("{}, last {} ago", text::count(*uses, "time"), text::duration(ago))),
        None => ("used", "not yet".to_owned()),
    }))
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
