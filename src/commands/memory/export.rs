use std::path::PathBuf;

use super::locate::MemoryArgs;
use super::recall::Bounds;
use crate::commands::{CommandError, Ui};
use crate::core::files::{self, At as _};
use crate::core::firewall::exchange::{self, System};
use crate::core::firewall::recall::Reach;
use crate::core::model::Time;
use crate::core::text::count;

/// Write the beliefs that are supported, clean and fresh as records of mem0, Letta or Zep
#[derive(clap::Args)]
pub struct Args {
    /// `mem0`, `letta` or `zep`
    #[arg(short, long, value_name = "SYSTEM", default_value = "mem0", value_parser = super::word::<System>)]
    format: System,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Accepted for consistency: an export is always JSON
    #[arg(long, hide = true)]
    json: bool,
    #[command(flatten)]
    bounds: Bounds,
    #[command(flatten)]
    memory: MemoryArgs,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let beliefs = args.memory.open(ui)?.recall("", &args.bounds.policy(Reach::Trusted, usize::MAX))?.beliefs;
    let file = exchange::export(args.format, &beliefs, Time::now());
    let Some(path) = &args.out else { return Ok(ui.json(&file)?) };
    files::write_json(&std::path::absolute(path).at("find", path)?, &file)?;
    ui.note(format_args!("Wrote {} to {}.", count(beliefs.len(), "belief"), path.display()));
    Ok(())
}
