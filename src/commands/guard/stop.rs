use serde_json::json;

use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::home::stop::Stop;
use crate::core::scan::Scanner;

/// Throw the kill switch: every door refuses its next call, and every hold ends
#[derive(clap::Args)]
pub struct Args {
    /// Why. It reaches the agents and the logs
    #[arg(short, long)]
    reason: Option<String>,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: Args) -> Result<(), CommandError> {
    let reason = args.reason.map(|reason| Scanner::shipped().redact_text(&reason).into_owned());
    Stop::throw(&Home::from_env()?, reason)?;
    let sentence =
        "Stopped. Every call is refused until `lodestar guard resume`; calls already running go on.";
    Ok(ui.done(args.format, json!({"stopped": true}), sentence)?)
}
