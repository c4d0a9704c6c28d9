//! Whose signature counts: the approvers pinned on file, or on a session's record.

use std::path::Path;

use super::CommandError;
use super::logs::LogArgs;
use crate::core::approval::Approvers;
use crate::core::config::{Accepted, Project, users_approvers};
use crate::core::home::Home;
use crate::core::log::rules_of;

/// Whose signature a loosening needs: the keys pinned by the accepted copy of `config` (by default,
/// the project's), or else the user's own, or else those by which the latest session was judged.
pub fn approvers_in_force(home: &Home, config: Option<&Path>) -> Result<Approvers, CommandError> {
    let pinned = approvers_on_file(home, config)?;
    Ok(if pinned.is_empty() { of_latest_session(home).unwrap_or_default() } else { pinned })
}

/// As [`approvers_in_force`], without looking at any session.
pub fn approvers_on_file(home: &Home, config: Option<&Path>) -> Result<Approvers, CommandError> {
    let project = Project::here(home)?;
    let config = config.map(Path::to_owned).or(project.config);
    let accepted = config.map(|path| Accepted::find_unless_damaged(home, &project.identity, &path));
    let texts = accepted.transpose()?.flatten().map(|accepted| accepted.texts);
    Ok(texts.map_or_else(|| users_approvers(home), |texts| texts.approvers(home))?)
}

fn of_latest_session(home: &Home) -> Option<Approvers> {
    Some(rules_of(&LogArgs::default().session(home, None).ok()?)?.approvers)
}
