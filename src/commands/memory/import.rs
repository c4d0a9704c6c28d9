use std::path::PathBuf;

use serde::Serialize;

use super::locate::{self, Located, MemoryArgs};
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui, progress, words};
use crate::core::firewall::memory::exchange::{Import, Skipped, System};
use crate::core::model::belief::BeliefId;
use crate::core::model::{Scope, Sensitivity};
use crate::core::util::document::Document;
use crate::core::util::json;
use crate::core::util::text::count;

/// How many skipped records are named in text. JSON has them all.
const NAMED: usize = 50;

/// Read an export of mem0, Letta or Zep. All of it is unverified
#[derive(clap::Args)]
pub struct Args {
    /// A JSON export, or a Letta agent file
    file: PathBuf,
    /// What the memories belong to, such as `user:alice` [default: the project's scope]
    #[arg(long, value_name = "LEVEL:NAME", value_parser = locate::scope)]
    scope: Option<Scope>,
    /// How sensitive they are [default: the config's `default_sensitivity`]
    #[arg(long, value_name = "LEVEL", value_parser = words::sensitivity())]
    sensitivity: Option<Sensitivity>,
    #[command(flatten)]
    memory: MemoryArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Imported {
    source: System,
    imported: usize,
    skipped: Vec<Skipped>,
    has_other_pages: bool,
    beliefs: Vec<BeliefId>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let Import { system, assertions, skipped, has_other_pages } =
        Import::read(&Document::read_up_to(&args.file, json::MAX_BYTES as u64)?)?;
    let (located, scope, sensitivity) = (args.memory.locate()?, args.scope.clone(), args.sensitivity);
    let setup = located.setup.adjusted(move |config| {
        config.default_scope = scope.clone().or(config.default_scope.take());
        config.default_sensitivity = sensitivity.unwrap_or(config.default_sensitivity);
    });
    let located = Located { setup, ..located };
    let mut session = located.session()?;
    let source = format!("import.{system}").as_str().into();
    let beliefs = progress::during("Importing", || session.beliefs().note(&source, &assertions))?;
    super::locate::finish(&mut session)?;
    drop(assertions);
    // Indexing now spares the first recall the wait.
    located.open(ui)?;

    let imported = Imported { source: system, imported: beliefs.len(), skipped, has_other_pages, beliefs };
    if has_other_pages {
        let file = args.file.display();
        ui.warn(format_args!(
            "{file} is one page of a longer reply; fetch the others from {system}, and import each"
        ));
    }
    ui.show(args.format, &imported, |ui, imported| {
        for Skipped { record, line, id, reason } in imported.skipped.iter().take(NAMED) {
            let id = id.as_ref().map(|id| format!(" ({})", session.screen().text(id))).unwrap_or_default();
            ui.warn(format_args!("{}:{line}: skipped record {record}{id}: {reason}", args.file.display()));
        }
        let skipped = match imported.skipped.len() {
            0 => String::new(),
            many if many > NAMED => format!(", and skipped {many}; `--json` names them all"),
            some => format!(", and skipped {some}"),
        };
        ui.line(format_args!(
            "Imported {} from {system} as unverified{skipped}.",
            count(imported.imported, "record")
        ))
    })?;
    if imported.imported == 0 && !imported.skipped.is_empty() {
        Err(CommandError::quiet(Exit::Failed))
    } else {
        Ok(())
    }
}
