use std::io;

use super::locate::MemoryArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::model::belief::{Belief, Evidence, Reliance, Revision};
use crate::core::util::text::{count, one_line};

/// Show one belief: its evidence, its history and the decisions that rest on it
#[derive(clap::Args)]
pub struct Args {
    /// The belief's id, or a unique prefix of it
    belief: String,
    #[command(flatten)]
    memory: MemoryArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let belief = args.memory.open(ui)?.find(&args.belief)?;
    Ok(ui.show(args.format, &belief, render)?)
}

pub fn render(ui: &mut Ui, belief: &Belief) -> io::Result<()> {
    ui.line(format_args!("Belief {}", belief.id))?;
    let decision = |reliance: &Reliance| {
        let flag = belief.flag().map(|flag| format!(" (flagged: this belief is {flag})")).unwrap_or_default();
        format!("{} {}: {}{flag}", reliance.decision, reliance.question, reliance.choice)
    };
    let fields = [
        ("claim", belief.claim.statement.clone()),
        ("state", belief.axes.to_string()),
        ("confidence", format!("{:.2}", belief.confidence)),
        ("scope", format!("{} ({})", belief.scope, belief.sensitivity)),
        ("evidence", lines(&belief.evidence, evidence)),
        ("opposed by", belief.opposed_by.map(|other| other.short()).unwrap_or_default()),
        ("history", lines(&belief.history, revision)),
        ("ignored", lines(&belief.ignored, String::clone)),
        ("decisions", lines(&belief.decisions, decision)),
    ];
    ui.fields(fields.into_iter().filter(|(_, value)| !value.is_empty()))
}

fn lines<T>(items: &[T], line: impl Fn(&T) -> String) -> String {
    items.iter().map(|item| one_line(&line(item)).into_owned()).collect::<Vec<_>>().join("\n")
}

fn evidence(item: &Evidence) -> String {
    let (times, last) = (count(item.times, "time"), &item.last);
    format!(
        "{} from {}, {times}, last at {} ({} record {})",
        item.quality,
        item.whence(),
        last.at,
        last.session,
        last.seq
    )
}

fn revision(step: &Revision) -> String {
    let by = step
        .signed_by
        .as_ref()
        .map_or(format!("by {}", step.mover), |approver| format!("signed by {approver}"));
    format!("{} {} to {}, {by}: {}", step.at, step.from, step.to, step.reason)
}
