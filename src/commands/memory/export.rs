use std::path::PathBuf;

use super::locate::MemoryArgs;
use super::recall::Bounds;
use crate::commands::words::OneOf;
use crate::commands::{CommandError, Ui};
use crate::core::firewall::memory::exchange::{self, System};
use crate::core::firewall::memory::recall::Reach;
use crate::core::model::Time;

/// Write the beliefs that are supported, clean and fresh as records of mem0, Letta or Zep
#[derive(clap::Args)]
pub struct Args {
    /// Whose records to write
    #[arg(short, long, default_value = "mem0", value_parser = OneOf::new([System::Mem0, System::Letta, System::Zep], System::word))]
    format: System,
    /// Write to this file instead of stdout
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// An export is always JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    bounds: Bounds,
    #[command(flatten)]
    memory: MemoryArgs,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let beliefs = args.memory.open(ui)?.recall("", &args.bounds.policy(Reach::Trusted, usize::MAX))?.beliefs;
    if beliefs.is_empty() {
        ui.warn("no belief is supported, clean and fresh; `lodestar memory list` shows the others");
    }
    let file = exchange::export(args.format, &beliefs, Time::now());
    ui.deliver(args.out.as_deref(), |out| Ok(out.json(&file)?))
}
