use super::request::{Request, desk};
use crate::commands::logs::LogArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;

/// List the calls that are waiting for a decision, oldest first
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let mut requests = Vec::new();
    for pending in desk(ui, &args.logs, &Home::from_env()?)?.pending {
        match Request::of(&pending) {
            Ok(request) => requests.push(request),
            Err(error) => ui.warn(format_args!("request {} cannot be shown: {error}", pending.id())),
        }
    }
    Ok(ui.show(args.format, &requests, |ui, requests| {
        if requests.is_empty() {
            return ui.line("Nothing is waiting for a decision.");
        }
        for request in requests {
            request.render(ui)?;
            ui.line("")?;
        }
        ui.line("Decide with `lodestar approve grant ID` or `lodestar approve deny ID`; a few digits of the id will do.")
    })?)
}
