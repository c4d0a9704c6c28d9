use std::collections::BTreeSet;

use serde_json::json;

use super::standing::{live, shelves};
use crate::commands::logs::LogArgs;
use crate::commands::signer::SignerArgs;
use crate::commands::team::Orders;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::log::by_prefix;
use crate::core::log::state::Settled;
use crate::core::model::{RequestId, Time};
use crate::core::session::{Pending, RecentRequests};
use crate::core::util::text;

/// Take back a grant that no call has used, or end a standing one. This only tightens, so on this machine it needs no key
#[derive(clap::Args)]
pub struct Args {
    /// The grant's id, or a unique prefix of it
    #[arg(required_unless_present_any = ["all", "stale"])]
    grant: Option<String>,
    /// Revoke every grant that is unspent or standing
    #[arg(long, conflicts_with = "grant")]
    all: bool,
    /// Clear every request that no agent waits for. A retry asks again
    #[arg(long, conflicts_with_all = ["grant", "all"])]
    stale: bool,
    /// On every machine of the team. This needs an approver's key
    #[arg(long, conflicts_with_all = ["stale", "project", "log_root"])]
    team: bool,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

/// Closes those that no agent waits for, and says which.
pub fn clear_stale<'a>(all: impl IntoIterator<Item = &'a Pending>) -> Result<Vec<RequestId>, CommandError> {
    let mut cleared = Vec::new();
    for pending in all.into_iter().filter(|pending| pending.is_stale(Time::now())) {
        cleared.extend(pending.clear()?.then(|| pending.id().clone()));
    }
    Ok(cleared)
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let shelves = shelves(&args.logs, &home)?;
    let recent = RecentRequests::read(&args.logs.everywhere(&home)?, &home)?;
    recent.unreadable.iter().for_each(|error| ui.warn(error));
    if args.stale {
        let cleared = clear_stale(&recent.pending)?;
        let requests = text::count(cleared.len(), "request");
        return Ok(ui.done(args.format, json!({"cleared": cleared}), format_args!("Cleared {requests}."))?);
    }
    let standing = live(&shelves)?.into_iter().map(|grant| grant.body.id);
    let mut ids: BTreeSet<_> =
        standing.chain(recent.unspent.iter().map(|grant| grant.request.clone())).collect();
    if args.team {
        return Orders::open(&args.signer, args.format)?.revoke(ui, args.grant.as_deref(), ids);
    }
    if let Some(typed) = &args.grant {
        let spent =
            recent.settled.iter().filter(|(_, how)| *how == Settled::Granted).map(|(id, _)| id.clone());
        let known: BTreeSet<_> = spent.chain(ids).collect();
        ids = [by_prefix("grant", typed, known, |id| id.as_str())?].into();
    }
    let mut revoked = BTreeSet::new();
    for standing_folder in &shelves {
        for grant in
            standing_folder.live(Time::now())?.into_iter().filter(|grant| ids.contains(&grant.body.id))
        {
            standing_folder.revoke(&grant)?;
            revoked.insert(grant.body.id);
        }
    }
    // A copy of another machine's log is not what its door reads.
    for grant in
        recent.unspent.iter().filter(|grant| ids.contains(&grant.request) && !grant.place.is_copy(&home))
    {
        if grant.revoke(&home)? {
            revoked.insert(grant.request.clone());
        }
    }
    if let Some(id) = ids.first().filter(|_| args.grant.is_some() && revoked.is_empty()) {
        return Err(CommandError::failed(format_args!("request {id} has no unspent grant on this machine"))
            .hint("`lodestar report` tells what became of the call; `lodestar work cancel` ends a task"));
    }
    let grants = text::count(revoked.len(), "grant");
    Ok(ui.done(args.format, json!({"revoked": revoked}), format_args!("Revoked {grants}."))?)
}
