//! Whether a line's pushes surely do no more than move branches that can be named beforehand.

use super::effect::BRANCHES;
use super::route::{Refs, Route};
use super::{Pushes, VARIABLES, checked_out, lists, may_redirect, subcommand};
use crate::core::gate::Unclassed;
use crate::core::model::Level;
use crate::core::shell::{Command, Risk, UNKNOWN};
use crate::core::util::paths::Access;

/// With no other words, `git branch` and `git remote` only list.
const LISTING: &str = "--show-current -v -vv -a -r --list";
/// Git looks for a short name under these too.
const FOLDERS: [&str; 4] = ["refs/", "heads/", "tags/", "remotes/"];
/// The ways to have the shell name the branch that is checked out.
const OWN_BRANCH: [&str; 2] = ["$(git branch --show-current)", "$(git rev-parse --abbrev-ref HEAD)"];

impl Pushes {
    /// Each address, with the branches that are pushed there. If the line `is_brokered`, a push that goes
    /// anywhere else is held when it is made, so what other programs might do to it need not be feared.
    pub(in crate::core::gate) fn plain(
        &self,
        commands: &[Command],
        text: &str,
        is_brokered: bool,
    ) -> Result<Vec<(&str, Vec<&str>)>, Unclassed> {
        let pushes = commands.iter().filter(|command| subcommand(command) == Some("push"));
        let mut words = pushes.flat_map(|push| push.words.iter().skip(2));
        if words.clone().any(|word| is_bare_force(word)) {
            return Err(Unclassed::NotPlainPush);
        }
        let is_named = !words.any(|word| word.contains(UNKNOWN))
            || (is_brokered && OWN_BRANCH.iter().any(|own| text.contains(own)));
        if self.has_unread || !is_named || VARIABLES.iter().any(|name| text.contains(name)) {
            return Err(Unclassed::UnsettledPush);
        }
        let mut all = Vec::new();
        for route in &self.routes {
            let names = branches(route, is_brokered)?;
            if commands.iter().any(|other| may_move(other, route, is_brokered)) {
                return Err(Unclassed::UnsettledPush);
            }
            all.extend(route.addresses.iter().map(|address| (address.as_str(), names.clone())));
        }
        if all.is_empty() { Err(Unclassed::UnsettledPush) } else { Ok(all) }
    }
}

/// A lease that names the commit to expect can name any.
fn is_bare_force(word: &str) -> bool {
    match word.strip_prefix("--") {
        Some(long) => long == "force" || (long.starts_with("force-with-lease=") && long.contains(':')),
        None => word.starts_with('+') || (word.starts_with('-') && word.contains('f')),
    }
}

fn branches(route: &Route, is_brokered: bool) -> Result<Vec<&str>, Unclassed> {
    let is_on = |key: &str, off: &str| {
        let mut values =
            route.extras.split(", ").filter_map(|extra| extra.strip_prefix(key)?.strip_prefix('='));
        values.any(|value| !lists(off, value))
    };
    let pushes_submodules =
        is_on("push.recursesubmodules", "no false check") || is_on("submodule.recurse", "no false");
    if route.follows_tags
        || is_on("push.followtags", "no false")
        || !route.options.is_empty()
        || (pushes_submodules && !is_brokered)
    {
        return Err(Unclassed::NotPlainPush);
    }
    let mut names = Vec::new();
    for one in &route.moves {
        let Refs::One { from, to } = &one.refs else { return Err(Unclassed::NotPlainPush) };
        names.push(match to.strip_prefix(BRANCHES) {
            Some(name) => name,
            None if FOLDERS.iter().any(|folder| to.starts_with(folder)) => {
                return Err(Unclassed::NotPlainPush);
            }
            None if from.starts_with(BRANCHES) => to,
            None if from.starts_with("refs/") => return Err(Unclassed::NotPlainPush),
            // Only a ref that is not there yet, which could turn out to be a tag.
            None if is_brokered && from == to => to,
            None => return Err(Unclassed::UnsettledPush),
        });
    }
    Ok(names)
}

/// Whether `other` could send a push elsewhere than its route says, unseen.
fn may_move(other: &Command, route: &Route, is_brokered: bool) -> bool {
    let rest = || other.words.iter().skip(2);
    let is_harmless = match subcommand(other) {
        _ if other.touches.iter().any(|touch| touch.access == Access::Write) => false,
        // A push that sets an upstream sets it to where it goes, and that has been looked at.
        Some("push") => true,
        Some("branch" | "remote") if rest().all(|word| lists(LISTING, word)) => true,
        Some("rebase") => rest().count() == 1 && !rest().any(|word| word.contains(UNKNOWN)),
        Some("stash") => !rest().any(|word| word == "branch" || word.contains(UNKNOWN)),
        // A tag could take the place of a branch that is pushed by its short name.
        Some("tag") => return !is_brokered,
        // If it fails, the push is of another branch.
        Some(_) => is_brokered && checked_out(other).is_some() && !route.extras.contains("push.default"),
        None => other.level() == Level::L1 || other.rule() == Risk::ForgeWrite.word() || is_brokered,
    };
    !is_harmless && may_redirect(other, route.follows_head && !(is_brokered && subcommand(other).is_none()))
}
