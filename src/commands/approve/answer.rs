//! `approve grant` and `approve deny`.

use serde::Serialize;

use super::request::{Found, Request, desk, find};
use crate::commands::logs::LogArgs;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::approval::{Answer, Resolution};
use crate::core::home::Home;
use crate::core::model::{ActorId, RequestId};
use crate::core::state::Settled;

#[derive(clap::Args)]
pub struct Args {
    /// The request's id, or a unique prefix of it
    request: String,
    /// Why. It is recorded, and a denial's reason reaches the agent
    #[arg(short, long)]
    reason: Option<String>,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Answered {
    request_id: RequestId,
    status: Settled,
    /// Absent if the request was settled before this command.
    approver: Option<ActorId>,
}

pub fn run(ui: &mut Ui, args: &Args, answer: Answer) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let answered = match find(desk(ui, &args.logs, &home)?, &args.request)? {
        Found::Settled(request_id, status) => Answered { request_id, status, approver: None },
        Found::Pending(pending) => {
            let request = Request::of(&pending)?;
            if !args.format.json {
                request.render(ui)?;
                ui.flush()?;
            }
            let signer = args.signer.signer(&home, pending.approvers())?;
            pending.answer(&signer, answer, args.reason.clone(), Resolution::LIFETIME)?.map_err(|why| {
                CommandError::new(Exit::NotAuthorised, format_args!("this answer will not count: {why}"))
                    .hint(format_args!("the request is still open; pinned for it: {}", pending.approvers()))
            })?;
            Answered { request_id: pending.id().clone(), status: answer.into(), approver: Some(signer.id) }
        }
    };
    Ok(ui.show(args.format, &answered, |ui, Answered { request_id, status, approver }| match approver {
        Some(approver) => ui.line(format_args!("Request {request_id} {status} by {approver}.")),
        None => ui.line(format_args!("Request {request_id} was already {status}; nothing was signed.")),
    })?)
}
