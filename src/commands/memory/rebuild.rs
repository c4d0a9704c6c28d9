use serde_json::json;

use super::locate::MemoryArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::firewall::memory::MemoryError;
use crate::core::firewall::memory::store::{Embedded, Query, Store as _};
use crate::core::util::text::count;

/// Throw the index of beliefs away, and make it again from the logs
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    memory: MemoryArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let located = args.memory.locate()?;
    Embedded::of(&located.place, &located.setup.home).clear().map_err(MemoryError::from)?;
    let beliefs = located.open(ui)?.search(&Query::default())?.len();
    let sentence = format!("Rebuilt {} from {}.", count(beliefs, "belief"), located.place.folder().display());
    Ok(ui.done(args.format, json!({"project": located.place.project, "beliefs": beliefs}), sentence)?)
}
