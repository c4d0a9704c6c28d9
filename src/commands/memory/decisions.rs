use serde::Serialize;

use super::locate::MemoryArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::firewall::memory::store::Query;
use crate::core::model::belief::{BeliefId, Position, Reliance};
use crate::core::util::text::clip;

/// List the declared decisions that rest on a belief which is now refuted, superseded or suspect
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    memory: MemoryArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Flagged<'a> {
    #[serde(flatten)]
    reliance: &'a Reliance,
    belief: BeliefId,
    statement: &'a str,
    flag: Position,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let memory = args.memory.open(ui)?;
    let mut hits = memory.search(&Query::default())?;
    hits.retain(|hit| hit.is_relied_on);
    let beliefs = memory.first(&hits, usize::MAX, |_| true)?;
    let mut flagged = Vec::new();
    for (belief, flag) in beliefs.iter().filter_map(|belief| Some((belief, belief.flag()?))) {
        let statement = &belief.claim.statement;
        flagged.extend(belief.decisions.iter().map(|reliance| Flagged {
            reliance,
            belief: belief.id,
            statement,
            flag,
        }));
    }
    flagged.sort_by_key(|row| &row.reliance.record);
    Ok(ui.show(args.format, &flagged, |ui, flagged| {
        if flagged.is_empty() {
            return ui.line("No decision rests on a flagged belief.");
        }
        ui.table(["Decision", "Made", "Choice", "Belief", "Now", "Claim"], flagged.iter().map(cells))
    })?)
}

fn cells(row: &Flagged) -> [String; 6] {
    let Reliance { decision, question, choice, record } = row.reliance;
    [
        decision.to_string(),
        record.at.to_string(),
        format!("{question}: {choice}"),
        row.belief.short(),
        row.flag.to_string(),
        clip(row.statement, 100).into_owned(),
    ]
}
