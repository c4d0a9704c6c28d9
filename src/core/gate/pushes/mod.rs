//! Where a shell call's pushes would go. The words of `git push` do not say: the branch that is checked
//! out and the repository's settings do, and either can change after a person has answered.

mod effect;
mod forecast;
mod outgoing;
mod plain;
mod route;

use std::time::{Duration, Instant};

pub use effect::{Push, RefChange, RefKind, RefUpdate};
pub use forecast::LFS_UPLOAD;
use route::Route;

use super::{Facts, Rulebook};
use crate::core::model::Level;
use crate::core::shell::{Command, Risk, UNKNOWN};
use crate::core::util::paths::{Access, Touch};
use crate::core::util::text::clip;

const PATIENCE: Duration = Duration::from_secs(5);
/// More than a person would put in one line.
const MAX_PUSHES: usize = 16;
const MAX_SHOWN: usize = 200;

/// The subcommands that leave the checked-out branch and the settings as they are.
const KEEP_BRANCH: &str = "add commit fetch pull push rm mv restore reset merge revert cherry-pick tag";
/// Those that may check another branch out, and do no more.
const SWITCH_BRANCH: &str = "checkout switch rebase stash";
/// A line that has one of these may give git another repository, or other settings.
const VARIABLES: [&str; 5] = ["GIT_", "HOME=", "PATH=", "env -", "unset "];

#[derive(Default)]
pub struct Pushes {
    /// The refs and address of each push that could be worked out.
    pub found: Vec<String>,
    /// Whether some push could go elsewhere.
    pub is_unresolved: bool,
    /// Whether some push could not be worked out at all.
    has_unread: bool,
    /// The same as `found`.
    routes: Vec<Route>,
    /// The commits and files that they would send now.
    outgoing: Vec<String>,
}

impl Pushes {
    /// This asks git, if the call has a push in it.
    pub fn of(book: &Rulebook, facts: &Facts) -> Self {
        let shell = facts.shell.as_ref().filter(|_| !facts.call.tool.is_effect());
        let commands = shell.map_or(&[][..], |shell| &shell.script.commands);
        let is_push = |it: &&Command| subcommand(it) == Some("push") || it.rule() == Risk::Push.word();
        let all: Vec<_> = commands.iter().filter(is_push).collect();
        if all.is_empty() || all.len() > MAX_PUSHES {
            return Self { is_unresolved: !all.is_empty(), ..Self::default() };
        }
        let text = facts.call.arguments.node().get_text("command").unwrap_or_default();
        let sets_variables = VARIABLES.iter().any(|name| text.contains(name));
        let (mut pushes, deadline) = (Self::default(), Instant::now() + PATIENCE);
        for push in all {
            let is_other = |other: &&Command| !std::ptr::eq(*other, push);
            let branch = commands.iter().take_while(is_other).filter_map(checked_out).last();
            let routes = Route::all(push, branch, &book.places.project, deadline);
            pushes.is_unresolved |= routes.is_none();
            pushes.has_unread |= routes.is_none();
            let mut earlier = commands.iter().take_while(is_other);
            let may_commit = earlier.any(|other| other.level() > Level::L0 && !is_push(&other));
            for mut route in routes.into_iter().flatten() {
                let mut others = commands.iter().filter(is_other);
                let may_change =
                    sets_variables || others.any(|other| may_redirect(other, route.follows_head));
                let doubt = if may_change { ", unless the rest of the line changes that" } else { "" };
                pushes.is_unresolved |= may_change || !route.is_exact();
                pushes.found.push(format!("{}{doubt}", book.scanner.redact_text(&route.to_string())));
                // A dry run pushes nothing.
                if push.level() >= Level::L4 {
                    let lines = route.look_at_commits(may_commit, &book.places.project);
                    let shown = |line: &String| clip(&book.scanner.redact_text(line), MAX_SHOWN).into_owned();
                    pushes.outgoing.extend(lines.iter().map(shown));
                    pushes.routes.push(route);
                }
            }
        }
        pushes
    }

    /// What the approver is shown. A grant serves no call of which this differs.
    pub fn shown(&self) -> Vec<String> {
        [&self.found[..], &self.outgoing].concat()
    }
}

/// The branch that a command plainly leaves checked out.
fn checked_out(command: &Command) -> Option<&str> {
    let words = command.words.iter().skip(2).map(String::as_str).filter(|word| !lists("-q --quiet", word));
    let name = match (subcommand(command)?, words.collect::<Vec<_>>().as_slice()) {
        ("checkout", ["-b" | "-B" | "-qb" | "-qB", name, ..])
        | ("switch", ["-c" | "-C" | "-qc" | "-qC" | "--create" | "--force-create", name, ..]) => *name,
        ("branch", ["-m" | "-M", name]) | ("switch", [name]) => *name,
        ("checkout", [name]) if !name.contains('.') => *name,
        _ => return None,
    };
    (!name.starts_with('-') && !name.contains(UNKNOWN)).then_some(name)
}

/// Whether another command of the same line could send a push elsewhere.
fn may_redirect(other: &Command, follows_head: bool) -> bool {
    let is_gits = |touch: &Touch| {
        let mut names = touch.named.iter().chain(&touch.real);
        names.any(|name| name == ".git" || name == ".gitconfig") || touch.named.ends_with("git/config")
    };
    if other.touches.iter().any(|touch| touch.access == Access::Write && is_gits(touch)) {
        return true;
    }
    let mut words = other.words.iter().flat_map(|word| word.split_whitespace());
    match subcommand(other) {
        _ if other.level() == Level::L0 => false,
        Some(name) if lists(KEEP_BRANCH, name) => {
            follows_head && words.any(|word| word.starts_with("--set-u") || (name, word) == ("push", "-u"))
        }
        Some(name) => follows_head || !lists(SWITCH_BRANCH, name),
        None => follows_head || words.any(|word| word == "git"),
    }
}

fn subcommand(command: &Command) -> Option<&str> {
    command
        .words
        .get(1)
        .filter(|_| command.words.first().is_some_and(|program| program == "git"))
        .map(String::as_str)
}

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
