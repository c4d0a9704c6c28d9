use super::lookup::{Found, find, recent};
use super::request::RequestView;
use crate::commands::logs::LogArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::home::Home;

/// Show a held call: its tool, its exact arguments and why it was held
#[derive(clap::Args)]
pub struct Args {
    /// The request's id, or a unique prefix of it
    request: String,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    match find(recent(ui, &args.logs, &Home::from_env()?, Some(&args.request))?, &args.request)? {
        Found::Pending(pending) => {
            Ok(ui.show(args.format, &RequestView::of(&pending)?, |ui, request| request.render(ui))?)
        }
        Found::Settled(id, how) => {
            Err(CommandError::new(Exit::NotFound, format_args!("request {id} was already {how}"))
                .hint("`lodestar report` tells what became of it"))
        }
    }
}
