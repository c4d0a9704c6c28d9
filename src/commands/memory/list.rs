use std::io;

use super::locate::MemoryArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::firewall::memory::store::Query;
use crate::core::model::belief::{Axes, Belief, Freshness, Position, Retrieval, Security};
use crate::core::util::text::{clip, count};

/// How many beliefs a terminal is shown unless more are asked for.
const SCREENFUL: usize = 50;

/// List beliefs in every state, the latest first
#[derive(clap::Args)]
pub struct Args {
    /// Only those in this state
    #[arg(long, value_name = "STATE", value_parser = super::position())]
    only: Vec<Position>,
    /// The most to list [default: 50 on a terminal, and otherwise all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    memory: MemoryArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let memory = args.memory.open(ui)?;
    let mut hits = memory.search(&Query::default())?;
    hits.sort_by_key(|hit| std::cmp::Reverse(hit.last_seen));
    let limit =
        args.limit.unwrap_or(if ui.is_terminal() && !args.format.json { SCREENFUL } else { usize::MAX });
    let beliefs = memory
        .first(&hits, limit, |belief| args.only.iter().all(|only| belief.axes.along(*only) == *only))?;
    ui.show(args.format, &beliefs, |ui, beliefs| match beliefs.as_slice() {
        [] if hits.is_empty() => ui.line("Nothing is believed here yet."),
        [] => ui.line(format_args!("None of the {} is in that state.", count(hits.len(), "belief"))),
        beliefs => table(ui, beliefs),
    })?;
    if beliefs.len() == limit && hits.len() > limit {
        ui.note(format_args!(
            "These are {limit} of {}; `--limit N` lists more.",
            count(hits.len(), "belief")
        ));
    }
    Ok(())
}

pub fn table(ui: &mut Ui, beliefs: &[Belief]) -> io::Result<()> {
    let width = if ui.is_terminal() { 100 } else { usize::MAX };
    let row = |belief: &Belief| {
        [
            belief.id.short(),
            standing(belief.axes),
            format!("{:.2}", belief.confidence),
            clip(&belief.claim.statement, width).into_owned(),
            clip(&belief.source(), width / 2).into_owned(),
        ]
    };
    ui.table(["Belief", "State", "Confidence", "Claim", "Source"], beliefs.iter().map(row))
}

/// The truth, and whatever else is out of the ordinary.
fn standing(axes: Axes) -> String {
    let is_usual = matches!(axes.retrieval, Retrieval::Normal | Retrieval::Restricted);
    let words = [
        Some(axes.truth.word()),
        (axes.security != Security::Clean).then_some(axes.security.word()),
        (!is_usual).then_some(axes.retrieval.word()),
        (axes.freshness != Freshness::Fresh).then_some(axes.freshness.word()),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
