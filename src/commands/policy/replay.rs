use std::io;

use serde::Serialize;

use super::trial::RulesArgs;
use crate::commands::logs::LogArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui, progress};
use crate::core::util::text;
use crate::replay::{self, Change};

/// More changes than this are only counted, unless JSON is asked for.
const SHOWN: usize = 200;

/// Show which recorded calls a policy would decide otherwise
///
/// The policy, limits, egress rules and provenance are asked again; what the other stages found
/// stands. Nothing is run or recorded.
#[derive(clap::Args)]
pub struct Args {
    /// The sessions' ids, or unique prefixes [default: the latest]
    #[arg(value_name = "SESSION")]
    sessions: Vec<String>,
    /// Every session of the project
    #[arg(long, conflicts_with = "sessions")]
    all: bool,
    /// Exit 1 if any call would be decided otherwise
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    rules: RulesArgs,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Default, Serialize)]
struct Replayed {
    policy: String,
    sessions: usize,
    calls: u64,
    changes: Vec<Change>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let mut trial = args.rules.trial()?;
    let places = args.logs.sessions(&trial.setup.home, &args.sessions, args.all)?;
    let mut replayed =
        Replayed { policy: trial.setup.policy.label(), sessions: places.len(), ..Replayed::default() };
    let compare = |place| replay::compare(&mut trial.book, place, &mut replayed.changes);
    replayed.calls = progress::during("Replaying", || places.iter().map(compare).sum::<Result<u64, _>>())?;
    ui.show(args.format, &replayed, render)?;
    if args.check && !replayed.changes.is_empty() { Err(CommandError::quiet(Exit::Failed)) } else { Ok(()) }
}

fn render(ui: &mut Ui, Replayed { policy, sessions, calls, changes }: &Replayed) -> io::Result<()> {
    if !changes.is_empty() {
        let row = |change: &Change| {
            let arguments = text::clip(&change.arguments.node().compact(), 80).into_owned();
            let verdicts = format!("{} -> {}", change.was, change.now);
            [change.action.to_string(), change.tool.to_string(), arguments, verdicts, change.rule.clone()]
        };
        ui.table(["Action", "Tool", "Arguments", "Verdict", "Rule"], changes.iter().take(SHOWN).map(row))?;
    }
    if changes.len() > SHOWN {
        ui.line(format_args!("… and {} more; `--json` lists them all.", changes.len() - SHOWN))?;
    }
    let looser = changes.iter().filter(|change| change.now < change.was).count();
    let outcome = match changes.len() {
        0 => "none would be decided otherwise".to_owned(),
        changed => format!("{} stricter, {looser} looser", changed - looser),
    };
    let (calls, sessions) = (text::count(*calls, "call"), text::count(*sessions, "session"));
    ui.line(format_args!("{calls} in {sessions} under policy {}: {outcome}.", text::one_line(policy)))
}
