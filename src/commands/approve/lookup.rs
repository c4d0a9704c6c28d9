//! Finding a request by its id, here or on another machine of the team.

use crate::commands::logs::LogArgs;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::log::by_prefix;
use crate::core::log::state::Settled;
use crate::core::model::RequestId;
use crate::core::session::{Pending, RecentRequests};
use crate::team::copies::Want;

/// With fewer digits than this, an id could fit something by chance.
const SHORT_ID: usize = 8;

/// The requests of every project, or of those that the flags name.
/// Of a team's, only those that may be `typed` are fetched.
pub fn recent(
    ui: &mut Ui,
    logs: &LogArgs,
    home: &Home,
    typed: Option<&str>,
) -> Result<RecentRequests, CommandError> {
    let mut found = logs.everywhere(home)?;
    let mut recent = RecentRequests::read(&found, home)?;
    // A few digits may start another machine's request as well, and too many actions to look among.
    let is_brief = typed.is_none_or(|typed| typed.len() < SHORT_ID);
    for want in is_brief.then_some(Want::Held).into_iter().chain(typed.map(Want::Action)) {
        if matches!(want, Want::Action(typed) if has(&recent, typed)) {
            break;
        }
        match logs.fetch(home, want) {
            Ok(copies) if copies.roots.is_empty() => {}
            Ok(copies) => {
                found.roots.extend(copies.roots);
                found.roots.sort();
                found.roots.dedup();
                recent = RecentRequests::read(&found, home)?;
            }
            // It may well be there.
            Err(error) if typed.is_some_and(|typed| !has(&recent, typed)) => {
                return Err(error.hint("this machine has no such request, and nothing was signed; try again when the database answers"));
            }
            Err(error) => {
                ui.warn(format_args!("other machines' requests are left out: {error}"));
                break;
            }
        }
    }
    recent.unreadable.iter().for_each(|error| ui.warn(error));
    Ok(recent)
}

pub enum Found {
    Pending(Box<Pending>),
    Settled(RequestId, Settled),
}

/// A refusal names both the request and its action, so either id will do while it waits.
pub fn find(recent: RecentRequests, typed: &str) -> Result<Found, CommandError> {
    let is_request = has(&recent, typed);
    let pending = recent.pending.into_iter().map(|pending| Found::Pending(Box::new(pending)));
    let all = pending.chain(recent.settled.into_iter().map(|(id, how)| Found::Settled(id, how)));
    Ok(by_prefix("request", typed, all, |found| match found {
        Found::Pending(pending) if is_request || typed.len() < SHORT_ID => pending.id().as_str(),
        Found::Pending(pending) => pending.request.action.as_str(),
        Found::Settled(id, _) => id.as_str(),
    })?)
}

fn has(recent: &RecentRequests, typed: &str) -> bool {
    let mut ids = recent.pending.iter().map(Pending::id).chain(recent.settled.iter().map(|(id, _)| id));
    ids.any(|id| id.as_str().starts_with(typed))
}
