//! `approve grant` and `approve deny`.

use std::io;
use std::time::Duration;

use serde::Serialize;

use super::lookup::{Found, find, recent};
use super::request::RequestView;
use super::standing;
use crate::commands::logs::LogArgs;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui, team, when};
use crate::core::approval::signing::Signer;
use crate::core::approval::{Answer, Class, Rejection, Standing};
use crate::core::home::Home;
use crate::core::log::by_prefix;
use crate::core::log::event::Requested;
use crate::core::log::state::Settled;
use crate::core::model::{ActorId, RequestId, Time};
use crate::core::scan::Scanner;
use crate::core::session::{PastRequest, Pending, RecentRequests, Uncounted};
use crate::core::util::text::{self, count};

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

#[derive(clap::Args)]
pub struct GrantArgs {
    #[command(flatten)]
    pub answer: Args,
    /// Also grant every call of its class in this project, for 30 days: pushes to topic branches, say
    #[arg(long, conflicts_with_all = ["whole_project", "vouched"])]
    always: bool,
    /// Also grant calls with the same tool and targets in this session, for this long: 30m, 2h. With --always:
    /// how long that lasts, such as 7d
    #[arg(long = "for", value_name = "TIME", value_parser = when::length)]
    lifetime: Option<Duration>,
    /// With --for: in every session of the project
    #[arg(long, requires = "lifetime")]
    whole_project: bool,
    /// With --for: for any targets that provenance vouches for
    #[arg(long, requires = "lifetime")]
    vouched: bool,
}

impl GrantArgs {
    pub fn ruling(&self) -> Result<Resolved, CommandError> {
        let Self { always, whole_project, vouched, .. } = *self;
        let unfit = |why| Err(CommandError::new(Exit::Usage, why));
        match self.lifetime {
            None if always => Ok(Resolved::Always(Standing::CLASS_LIFETIME)),
            None => Ok(Resolved::Grant),
            Some(Duration::ZERO) => unfit("`--for` needs more time than none"),
            Some(lifetime) if always && lifetime > Standing::MAX_CLASS_LIFETIME => {
                unfit("a grant with `--always` lasts 366 days at most")
            }
            Some(lifetime) if always => Ok(Resolved::Always(lifetime)),
            Some(lifetime) if lifetime > Standing::MAX_LIFETIME => {
                unfit("without `--always`, a standing grant lasts 24 hours at most")
            }
            Some(lifetime) => Ok(Resolved::Standing { lifetime, whole_project, vouched }),
        }
    }
}

/// What a person decides.
#[derive(Clone, Copy)]
pub enum Resolved {
    Grant,
    Standing { lifetime: Duration, whole_project: bool, vouched: bool },
    Always(Duration),
    Deny,
}

impl Resolved {
    fn answer(self) -> Answer {
        match self {
            Self::Grant | Self::Standing { .. } | Self::Always(_) => Answer::Granted,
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
    standing: Option<Standing>,
    /// What the answer does not settle by itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

pub fn run(ui: &mut Ui, args: &Args, ruling: Resolved) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let recent = recent(ui, &args.logs, &home, args.request.as_deref())?;
    let found = match &args.request {
        Some(typed) => match (find(recent, typed), ruling) {
            (Ok(Found::Settled(id, Settled::Granted | Settled::Withdrawn)), Resolved::Always(lifetime)) => {
                return always_afterwards(ui, args, &home, id.as_str(), lifetime);
            }
            (Err(error), Resolved::Always(lifetime)) if error.is_not_found() => {
                return always_afterwards(ui, args, &home, typed, lifetime);
            }
            (found, _) => found?,
        },
        None => Found::Pending(Box::new(pick(ui, recent)?)),
    };
    let answered = match found {
        Found::Settled(request_id, status) => Answered::too_late(request_id, status, ruling),
        Found::Pending(pending) => {
            let request = RequestView::of(&pending)?;
            if !args.format.json || args.request.is_none() {
                ui.preview(args.format, |ui| request.render(ui))?;
            }
            if let Resolved::Always(lifetime) = ruling {
                announce(ui, args.format, &pending.request, lifetime)?;
            }
            // The picker showed only the start of the arguments.
            if args.request.is_none() && !ui.confirm(&format!("Sign this as {}?", ruling.answer()))? {
                return Err(CommandError::failed("nothing was signed"));
            }
            sign(
                &pending,
                &home,
                &args.signer.signer(&home, pending.approvers())?,
                ruling,
                args.reason.clone(),
            )?
        }
    };
    Ok(ui.show(args.format, &answered, |ui, answered| answered.render(ui))?)
}

/// `--always` for a request that no longer waits, as `policy suggest` proposes.
fn always_afterwards(
    ui: &mut Ui,
    args: &Args,
    home: &Home,
    typed: &str,
    lifetime: Duration,
) -> Result<(), CommandError> {
    let (all, _) = PastRequest::all(&args.logs.everywhere(home)?, home, Time::default())?;
    let past = by_prefix("request", typed, all, |past| past.request.request.as_str())?;
    let request_id = past.request.request.clone();
    let answered = if past.is_denied {
        Answered::too_late(request_id, Settled::Denied, Resolved::Always(lifetime))
    } else {
        announce(ui, args.format, &past.request, lifetime)?;
        let signer = args.signer.signer(home, &past.approvers(home)?)?;
        let grant = past.grant(home, &signer, lifetime)?.map_err(|why| {
            CommandError::new(Exit::NotAuthorised, format_args!("this grant would not count: {why}"))
        })?;
        let note = Some("That call no longer waits, so this serves later ones.".to_owned());
        let (approver, standing) = (Some(signer.id), Some(grant));
        Answered { request_id, status: Settled::Granted, approver, still_needed: 0, standing, note }
    };
    Ok(ui.show(args.format, &answered, |ui, answered| answered.render(ui))?)
}

/// Says what `--always` is about to sign.
fn announce(
    ui: &mut Ui,
    format: JsonFlag,
    request: &Requested,
    lifetime: Duration,
) -> Result<(), CommandError> {
    let sentence = standing::sentence(classes(request)?);
    let lifetime = request.likeness.as_ref().map_or(lifetime, |likeness| likeness.bounded(lifetime));
    let line = format!("To be signed, for {}: {sentence}", text::duration(lifetime));
    Ok(ui.preview(format, |ui| ui.line(text::one_line(&line)))?)
}

fn classes(request: &Requested) -> Result<&[Class], CommandError> {
    match request.classes() {
        [] => {
            let why = text::one_line(&request.outlook.advice);
            let words = format!("this call has no class, so nothing was signed. {why}");
            Err(CommandError::failed(words.trim_end_matches(['.', ' '])).hint(format_args!(
                "while it waits, `lodestar approve grant {}` grants it once",
                request.request
            )))
        }
        classes => Ok(classes),
    }
}

pub fn sign(
    pending: &Pending,
    home: &Home,
    signer: &Signer,
    ruling: Resolved,
    reason: Option<String>,
) -> Result<Answered, CommandError> {
    // It is recorded as it is signed, so it can only be masked before.
    let reason = reason.map(|reason| Scanner::shipped().redact_text(&reason).into_owned());
    let (checked, standing) = match ruling {
        Resolved::Grant | Resolved::Deny => {
            (pending.answer(signer, ruling.answer(), reason, pending.answer_lifetime())?, None)
        }
        // The database could have changed what it covers, and could keep back its revocation.
        Resolved::Standing { .. } | Resolved::Always(_) if pending.place.is_copy(home) => {
            return Err(CommandError::failed(
                "a standing grant can be made only on the machine that holds the call",
            )
            .hint("grant it once, without `--for` or `--always`"));
        }
        Resolved::Always(lifetime) => {
            classes(&pending.request)?;
            let grant = pending
                .always(&signer.id, lifetime)
                .ok_or_else(|| CommandError::failed("nothing was signed"))?;
            (pending.grant_standing(signer, grant.clone())?, Some(grant))
        }
        Resolved::Standing { lifetime, whole_project, vouched } => {
            let mut grant = pending.standing(&signer.id, lifetime).ok_or_else(|| {
                CommandError::failed("a task, or a call that carries a secret, runs something known only at run time or pushes where Lodestar cannot tell, gets no standing grant")
                    .hint("grant it once, without `--for`")
            })?;
            grant.session.take_if(|_| whole_project);
            grant.targets.take_if(|_| vouched);
            (pending.grant_standing(signer, grant.clone())?, Some(grant))
        }
    };
    team::post_answers(&pending.place, home)?;
    let request_id = pending.id().clone();
    let still_needed = match checked {
        Ok(still_needed) => still_needed,
        Err(Uncounted::Settled(status)) => return Ok(Answered::too_late(request_id, status, ruling)),
        Err(Uncounted::Rejected(why)) => {
            let error =
                CommandError::new(Exit::NotAuthorised, format_args!("this answer will not count: {why}"));
            return Err(match why {
                Rejection::NotPending => error.hint("`lodestar report` tells what became of it"),
                _ => error
                    .hint(format_args!("the request is still open; pinned for it: {}", pending.approvers())),
            });
        }
    };
    let sent = "It was sent to the machine that holds the call, where another answer may have come first.";
    let note = pending.place.is_copy(home).then(|| sent.to_owned());
    let approver = Some(signer.id.clone());
    Ok(Answered { request_id, status: ruling.answer().into(), approver, still_needed, standing, note })
}

fn pick(ui: &Ui, mut recent: RecentRequests) -> Result<Pending, CommandError> {
    if !ui.can_prompt() {
        return Err(
            CommandError::new(Exit::Usage, "name a request").hint("`lodestar approve list` shows their ids")
        );
    }
    if recent.pending.is_empty() {
        return Err(CommandError::new(Exit::NotFound, "nothing is waiting for a decision"));
    }
    let headline = |pending| {
        RequestView::of(pending).map_or_else(|error| error.to_string(), |request| request.headline())
    };
    let headlines: Vec<_> = recent.pending.iter().map(headline).collect();
    let picker =
        dialoguer::Select::new().with_prompt("Which request?").items(&headlines).default(0).report(false);
    let picked = picker.interact_opt().map_err(io::Error::from)?;
    picked.map(|at| recent.pending.swap_remove(at)).ok_or_else(|| CommandError::failed("nothing was signed"))
}

impl Answered {
    fn too_late(request_id: RequestId, status: Settled, ruling: Resolved) -> Self {
        let note = matches!((status, ruling), (Settled::Granted, Resolved::Deny)).then(|| {
            format!(
                "If the call has not run yet, `lodestar approve revoke {request_id}` takes the grant back."
            )
        });
        Self { request_id, status, approver: None, still_needed: 0, standing: None, note }
    }

    pub fn render(&self, ui: &mut Ui) -> io::Result<()> {
        let Self { request_id, status, approver, still_needed, standing, note } = self;
        match approver {
            Some(approver) => ui.line(format_args!("Request {request_id} {status} by {approver}."))?,
            None => {
                ui.line(format_args!("Request {request_id} was already {status}; nothing was signed."))?
            }
        }
        note.iter().try_for_each(|note| ui.line(note))?;
        if *still_needed > 0 {
            ui.line(format_args!("It still needs {}.", count(*still_needed, "other approver")))?;
        }
        let Some(grant) = standing else { return Ok(()) };
        ui.line(format_args!(
            "Until `lodestar approve revoke {request_id}`, or its time is up, this stands:"
        ))?;
        standing::render(ui, grant, None)
    }
}
