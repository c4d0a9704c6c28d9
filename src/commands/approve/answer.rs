//! `approve grant` and `approve deny`.

use std::fmt;

use serde::Serialize;

use super::request::{Found, Request, desk, find};
use crate::commands::logs::LogArgs;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::approval::{Answer, Resolution};
use crate::core::home::Home;
use crate::core::model::{ActorId, RequestId};
use crate::core::session::{Desk, Pending};
use crate::core::signing::Signer;
use crate::core::state::Settled;
use crate::core::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// The request's id, or a unique prefix of it. At a terminal, leave it out to pick from a list
    request: Option<String>,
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

/// What a person decides.
#[derive(Clone, Copy)]
pub enum Ruling {
    Grant,
    Deny,
}

impl Ruling {
    fn answer(self) -> Answer {
        match self {
            Self::Grant => Answer::Granted,
            Self::Deny => Answer::Denied,
        }
    }
}

#[derive(Serialize)]
pub struct Answered {
    request_id: RequestId,
    status: Settled,
    /// Absent if the request was settled before this command.
    approver: Option<ActorId>,
    /// How many other approvers must still grant it.
    still_needed: usize,
}

pub fn run(ui: &mut Ui, args: &Args, ruling: Ruling) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let desk = desk(ui, &args.logs, &home)?;
    let found = match &args.request {
        Some(typed) => find(desk, typed)?,
        None => Found::Pending(Box::new(pick(ui, desk)?)),
    };
    let answered = match found {
        Found::Settled(request_id, status) => {
            Answered { request_id, status, approver: None, still_needed: 0 }
        }
        Found::Pending(pending) => {
            let request = Request::of(&pending)?;
            if !args.format.json || args.request.is_none() {
                request.render(ui)?;
                ui.flush()?;
            }
            // The picker showed only the start of the arguments.
            if args.request.is_none() && !ui.confirm(&format!("Sign this as {}?", ruling.answer()))? {
                return Err(CommandError::failed("nothing was signed"));
            }
            sign(&pending, &args.signer.signer(&home, pending.approvers())?, ruling, args.reason.clone())?
        }
    };
    Ok(ui.show(args.format, &answered, |ui, answered| ui.line(answered))?)
}

pub fn sign(
    pending: &Pending,
    signer: &Signer,
    ruling: Ruling,
    reason: Option<String>,
) -> Result<Answered, CommandError> {
    let still_needed =
        pending.answer(signer, ruling.answer(), reason, Resolution::LIFETIME)?.map_err(|why| {
            CommandError::new(Exit::NotAuthorised, format_args!("this answer will not count: {why}"))
                .hint(format_args!("the request is still open; pinned for it: {}", pending.approvers()))
        })?;
    let approver = Some(signer.id.clone());
    Ok(Answered { request_id: pending.id().clone(), status: ruling.answer().into(), approver, still_needed })
}

fn pick(ui: &Ui, mut desk: Desk) -> Result<Pending, CommandError> {
    if !ui.can_prompt() {
        return Err(
            CommandError::new(Exit::Usage, "name a request").hint("`lodestar approve list` shows their ids")
        );
    }
    if desk.pending.is_empty() {
        return Err(CommandError::new(Exit::NotFound, "nothing is waiting for a decision"));
    }
    let headline =
        |pending| Request::of(pending).map_or_else(|error| error.to_string(), |request| request.headline());
    let headlines: Vec<_> = desk.pending.iter().map(headline).collect();
    let picker =
        dialoguer::Select::new().with_prompt("Which request?").items(&headlines).default(0).report(false);
    let picked = picker.interact_opt().map_err(std::io::Error::from)?;
    picked.map(|at| desk.pending.swap_remove(at)).ok_or_else(|| CommandError::failed("nothing was signed"))
}

impl fmt::Display for Answered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { request_id, status, approver, still_needed } = self;
        let Some(approver) = approver else {
            return write!(f, "Request {request_id} was already {status}; nothing was signed.");
        };
        write!(f, "Request {request_id} {status} by {approver}.")?;
        if *still_needed > 0 {
            write!(f, " It still needs {}.", count(*still_needed, "other approver"))?;
        }
        Ok(())
    }
}
