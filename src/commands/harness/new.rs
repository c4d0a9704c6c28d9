use std::path::PathBuf;

use serde_json::json;

use crate::commands::logs::LogArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::home::Home;
use crate::harness::pack::STARTERS;
use crate::harness::{incident, scaffold};

/// Make a working pack in a new folder
#[derive(clap::Args)]
pub struct Args {
    /// The folder. Its last part names the pack, in lower-case words joined by hyphens
    name: PathBuf,
    /// Turn this recorded session, or the latest, into the pack's scenario
    #[arg(long, value_name = "SESSION", num_args = 0..=1)]
    from: Option<Option<String>>,
    /// Start from the rules and probes of this built-in pack
    #[arg(long, value_name = "PACK", value_parser = STARTERS, conflicts_with = "from")]
    like: Option<String>,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let name = scaffold::name(&args.name.file_name().unwrap_or_default().to_string_lossy());
    let name = name.map_err(|why| CommandError::new(Exit::Usage, why))?;
    if args.name.exists() {
        return Err(CommandError::failed(format_args!("{} already exists", args.name.display()))
            .hint("name a new folder"));
    }
    if let Some(starter) = &args.like {
        let (rules, pack) = (scaffold::copy(starter, &args.name, &name)?, args.name.display().to_string());
        let sentence =
            format!("Wrote {}. Run its probes with `lodestar harness run --pack {pack}`.", rules.display());
        return Ok(ui.done(
            args.format,
            json!({"pack": pack, "rules": rules.display().to_string()}),
            sentence,
        )?);
    }
    let recorded = |typed: &Option<String>| {
        let home = Home::from_env()?;
        incident::scenario(&args.logs.session(&home, typed.as_deref())?, home.user())
            .map_err(CommandError::failed)
    };
    let scenario = scaffold::create(&args.name, &name, args.from.as_ref().map(recorded).transpose()?)?;
    let (file, pack) = (scenario.display().to_string(), args.name.display().to_string());
    let sentence = format!("Wrote {file}. Run it with `lodestar harness run --pack {pack}`.");
    Ok(ui.done(args.format, json!({"pack": pack, "scenario": file}), sentence)?)
}
