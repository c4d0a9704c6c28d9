use serde_json::json;

use crate::commands::signer::SignerArgs;
use crate::commands::team::Orders;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::home::stop::Stop;
use crate::core::scan::Scanner;
use crate::core::util::text;

/// Throw the kill switch: every door refuses its next call, and every hold ends
#[derive(clap::Args)]
pub struct Args {
    /// Why. It reaches the agents and the logs
    #[arg(short, long)]
    reason: Option<String>,
    /// On every machine of the team. This needs an approver's key
    #[arg(long)]
    team: bool,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: Args) -> Result<(), CommandError> {
    let reason = args.reason.map(|reason| Scanner::shipped().redact_text(&reason).into_owned());
    if args.team {
        // A row is read only so far.
        let reason = reason.map(|reason| text::clip(&reason, 1000).into_owned());
        return Orders::open(&args.signer, args.format)?.stop(ui, reason);
    }
    Stop::throw(&Home::from_env()?, reason)?;
    let sentence =
        "Stopped. Every call is refused until `lodestar guard resume`; calls already running go on.";
    Ok(ui.done(args.format, json!({"stopped": true}), sentence)?)
}
