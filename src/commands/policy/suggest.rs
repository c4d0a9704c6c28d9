use std::io;

use owo_colors::Style;
use serde::Serialize;

use super::source::ConfigArg;
use crate::commands::approve::standing;
use crate::commands::logs::LogArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui, progress, when};
use crate::core::approval::Class;
use crate::core::config::grades::Grades;
use crate::core::home::Home;
use crate::core::model::{ProjectId, ServerName, Time};
use crate::core::session::PastRequest;
use crate::core::util::text::{count, one_line};

/// Propose the few grants and grades that would have saved most holds
///
/// It reads the logs of the project that you are in, or else of all. Nothing is changed.
#[derive(clap::Args)]
pub struct Args {
    /// How far back to look: `7d`, `12h`, or a date and time in UTC
    #[arg(long, value_name = "WHEN", value_parser = when::moment, default_value = "30d")]
    since: Time,
    /// How many to propose at most
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Default, Serialize)]
struct Suggested {
    holds: usize,
    suggestions: Vec<Suggestion>,
    /// The holds that a grant or a grade made since then would now spare.
    already_spared: usize,
    /// Those that were denied, or whose like was.
    denied: usize,
    without_class: usize,
}

#[derive(Serialize)]
struct Suggestion {
    project: ProjectId,
    saves: usize,
    proposal: String,
    command: String,
}

/// Something that a person can do once.
#[derive(Clone, PartialEq)]
enum Step {
    Grade(ServerName),
    Grant(Class),
}

/// A hold, with the steps that would spare it and have not been taken.
struct Need<'a> {
    past: &'a PastRequest,
    steps: Vec<Step>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    args.logs.warn_if_none_fit(ui, &home)?;
    let logs = args.logs.nearby(&home)?;
    let (mut all, unreadable) =
        progress::during("Reading the logs", || PastRequest::all(&logs, &home, args.since))?;
    unreadable.iter().for_each(|error| ui.warn(error));
    all.retain(|past| !past.request.call.tool.is_task_gate());
    let grades = Grades::new(&ConfigArg::default().draft(None)?.config);
    let live = standing::live(&standing::shelves(&args.logs, &home)?)?;
    let is_taken = |past: &PastRequest, step: &Step| match step {
        Step::Grade(_) => grades.of(&past.request.call.tool).is_some(),
        Step::Grant(class) => live
            .iter()
            .any(|grant| grant.body.project == past.place.project && grant.body.classes.contains(class)),
    };
    let refused: Vec<_> = all.iter().filter(|past| past.is_denied).map(|past| (past, steps(past))).collect();
    let (mut suggested, mut needs) = (Suggested { holds: all.len(), ..Suggested::default() }, Vec::new());
    for past in &all {
        let mut steps = steps(past);
        // A grade says what a tool does, whatever was thought of one call to it.
        let is_refused = refused.iter().any(|(other, theirs)| {
            other.place.project == past.place.project
                && steps.iter().any(|step| matches!(step, Step::Grant(_)) && theirs.contains(step))
        });
        if past.is_denied || is_refused {
            suggested.denied += 1;
        } else if steps.is_empty() {
            suggested.without_class += 1;
        } else {
            steps.retain(|step| !is_taken(past, step));
            suggested.already_spared += usize::from(steps.is_empty());
            needs.extend((!steps.is_empty()).then_some(Need { past, steps }));
        }
    }
    suggested.suggestions = std::iter::from_fn(|| best(&mut needs)).take(args.top).collect();
    Ok(ui.show(args.format, &suggested, render)?)
}

fn steps(past: &PastRequest) -> Vec<Step> {
    let request = &past.request;
    let server =
        request.call.tool.as_mcp().filter(|_| past.is_ungraded).and_then(|(name, _)| name.parse().ok());
    match server {
        Some(server) => vec![Step::Grade(server)],
        None => request.classes().iter().cloned().map(Step::Grant).collect(),
    }
}

/// The one command that spares most of `needs` for each step that it takes. Those are taken out.
fn best(needs: &mut Vec<Need>) -> Option<Suggestion> {
    let is_beside = |one: &Need, other: &Need| one.past.place.project == other.past.place.project;
    let mut distinct: Vec<&Need> = Vec::new();
    for need in needs.iter().rev() {
        let is_new = !distinct.iter().any(|other| is_beside(need, other) && other.steps == need.steps);
        distinct.extend(is_new.then_some(need));
    }
    let saves = |one: &Need| {
        let is_spared =
            |other: &&Need| is_beside(one, other) && other.steps.iter().all(|it| one.steps.contains(it));
        needs.iter().filter(is_spared).count()
    };
    let scored = distinct.into_iter().map(|need| (saves(need), need));
    let (saves, need) = scored.max_by_key(|(saves, need)| (saves / need.steps.len().max(1), *saves))?;
    let (past, steps) = (need.past, need.steps.clone());
    let (proposal, command) = match steps.as_slice() {
        [Step::Grade(server)] => (
            format!(
                "Grade the tools of the server `{server}`. Those that act on others will still need a grant."
            ),
            format!("lodestar policy grade {server}"),
        ),
        _ => {
            let class = |step: &Step| if let Step::Grant(class) = step { Some(class.clone()) } else { None };
            let classes: Vec<_> = steps.iter().filter_map(class).collect();
            (
                standing::sentence(&classes),
                format!("lodestar approve grant {} --always", past.request.request),
            )
        }
    };
    for other in needs.iter_mut().filter(|other| other.past.place.project == past.place.project) {
        other.steps.retain(|step| !steps.contains(step));
    }
    needs.retain(|other| !other.steps.is_empty());
    Some(Suggestion { project: past.place.project.clone(), saves, proposal, command })
}

fn render(ui: &mut Ui, suggested: &Suggested) -> io::Result<()> {
    let Suggested { holds, suggestions, already_spared, denied, without_class } = suggested;
    if *holds == 0 {
        return ui.line("No call was held in that time, so there is nothing to propose.");
    }
    for Suggestion { project, saves, proposal, command } in suggestions {
        let saves = ui.paint(count(*saves, "hold"), Style::new().bold());
        ui.line(format_args!("{saves} in {project}: {}", one_line(proposal)))?;
        ui.line(format_args!("    {command}\n"))?;
    }
    let saved: usize = suggestions.iter().map(|suggestion| suggestion.saves).sum();
    let parts = [
        (saved, "that these would have saved, at most"),
        (*already_spared, "granted or graded since"),
        (*denied, "of a kind that was denied"),
        (*without_class, "with no class"),
        (holds - saved - already_spared - denied - without_class, "for which `--top` shows more"),
    ];
    let parts =
        parts.iter().filter(|(number, _)| *number > 0).map(|(number, what)| format!("{number} {what}"));
    ui.line(format_args!("{}: {}.", count(*holds, "hold"), parts.collect::<Vec<_>>().join("; ")))
}
