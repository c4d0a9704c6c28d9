use std::io;

use owo_colors::Style;

use super::logs::LogArgs;
use super::ui::JsonFlag;
use super::{CommandError, Ui, progress};
use crate::core::firewall::memory::MemoryError;
use crate::core::home::Home;
use crate::core::log::{LogError, Place};
use crate::core::model::ActionId;
use crate::core::model::belief::Belief;
use crate::core::util::text::{clip, clip_middle, one_line};
use crate::report::why::{self, Why};
use crate::report::{clock, outline};
use crate::team::copies::Want;

/// Tell one action's story, from what the agent read to the outcome
#[derive(clap::Args)]
pub struct Args {
    /// The id of the action or of its request, or a unique prefix of it
    action: String,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let find = |logs| progress::during("Searching the logs", || why::find(&logs, &args.action));
    let found = match find(args.logs.nearby(&home)?) {
        Err(LogError::NotFound { .. }) => find(args.logs.everywhere(&home)?),
        found => found,
    };
    let found = match found {
        Err(LogError::NotFound { .. }) => find(args.logs.fetch(&home, Want::Action(&args.action))?),
        found => found,
    };
    let (place, action) = found
        .map_err(|error| CommandError::from(error).hint("`lodestar report` lists a session's actions"))?;
    let story = progress::during("Reading the log", || read(ui, &args.logs, &home, &place, &action))?;
    Ok(ui.show(args.format, &story, render)?)
}

/// A story is worth telling even while the team's beliefs cannot be had.
pub(super) fn read(
    ui: &mut Ui,
    logs: &LogArgs,
    home: &Home,
    place: &Place,
    action: &ActionId,
) -> Result<Why, MemoryError> {
    let store = logs.store(home, place);
    match (store.is_some(), Why::read(place, home, store, action)) {
        (true, Err(MemoryError::Store(error))) => {
            ui.warn(format_args!("beliefs are shown as this machine knows them, because {error}"));
            Why::read(place, home, None, action)
        }
        (_, story) => story,
    }
}

pub(super) fn render(ui: &mut Ui, why: &Why) -> io::Result<()> {
    let (entry, action) = (&why.entry, &why.entry.action);
    let id = ui.paint(&action.id, Style::new().yellow().bold());
    let tool = ui.paint(one_line(action.tool.as_str()), Style::new().bold());
    ui.line(format_args!("{id}  {tool}  {}\n", outline::risk(&action.grade)))?;
    ui.line(format_args!("{}\n", one_line(&why.explanation)))?;
    ui.fields(why.prompt.iter().map(|prompt| ("asked", clip(prompt, 400).into_owned())))?;
    ui.fields(why.cites.iter().map(|trace| ("observed", trace.to_string())))?;
    ui.fields(why.beliefs.iter().flat_map(belief_fields))?;
    ui.fields(
        why.declared.iter().map(|declared| ("decided", format!("{} {}", declared.question, declared.choice))),
    )?;
    ui.fields([("action", entry.arguments.text().to_owned())])?;
    ui.fields(entry.decision.findings.iter().map(|finding| {
        ("gate", format!("{}: {} ({}, {})", finding.effect, finding.reason, finding.stage, finding.rule))
    }))?;
    ui.fields(why.effects.iter().map(|effect| {
        let what =
            format!("{} {} {}", effect.action.id, effect.action.tool, clip(effect.arguments.text(), 120));
        ("effect", format!("{what}: {}", effect.story()))
    }))?;
    ui.fields(entry.earlier.iter().map(|earlier| ("tried", format!("earlier, as action {earlier}"))))?;
    ui.fields(entry.error.iter().map(|error| ("error", clip_middle(error.text(), 2000).into_owned())))?;
    ui.fields(entry.request.iter().map(|request| ("request", request.to_string())))?;
    ui.fields(entry.changes.iter().map(|changes| ("changed", one_line(&changes.to_string()).into_owned())))?;
    ui.fields([
        ("outcome", entry.story()),
        ("session", format!("{} / {}, at {}", why.project, why.session, clock::date(action.at))),
    ])
}

fn belief_fields(belief: &Belief) -> Vec<(&'static str, String)> {
    let mut fields = vec![("claim", one_line(&clip(&belief.claim.statement, 160)).into_owned())];
    fields.extend(
        belief
            .evidence
            .iter()
            .take(3)
            .map(|evidence| ("evidence", format!("{}, from {}", evidence.quality, evidence.whence()))),
    );
    fields.push((
        "belief",
        format!("{}: {}; confidence {:.2}", belief.id.short(), belief.axes, belief.confidence),
    ));
    fields.extend(
        belief
            .history
            .iter()
            .map(|step| ("revised", format!("{} to {}: {}", step.from, step.to, step.reason))),
    );
    fields
}
