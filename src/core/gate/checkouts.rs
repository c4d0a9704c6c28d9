//! Git passes over a file that the sandbox freezes, and goes on, which would leave a tree that is neither
//! branch's. So git is asked beforehand whether a command would change one.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Rulebook;
use super::protect::frozen_in_project;
use crate::core::shell::{Command, Script};
use crate::core::util::paths::{self, Zone};
use crate::core::util::{git, text};

/// If git takes longer, the command runs inside, and is told afterwards.
const PATIENCE: Duration = Duration::from_secs(2);
/// The options whose next word is not a commit to check out.
const WITH_VALUE: [&str; 9] = ["-b", "-B", "-c", "-C", "-m", "-s", "-X", "--create", "--orphan"];

/// The subcommands that can bring a fetched commit into the work tree.
const CHECKING_OUT: [&str; 7] = ["pull", "merge", "rebase", "reset", "switch", "checkout", "cherry-pick"];

/// Whether a script checks out what it fetches itself, in a project where git tracks a frozen file. Only once
/// that has been fetched can [`frozen_change`] tell.
pub fn is_unforeseen(root: &Path, script: &Script) -> bool {
    let subcommands = script.commands.iter().filter_map(|it| it.git_folder().and(it.words.get(1)));
    let mut since_fetch = subcommands.skip_while(|name| !matches!(name.as_str(), "fetch" | "pull"));
    let words: Vec<_> = ["ls-files", "--"].into_iter().chain(frozen_in_project()).collect();
    since_fetch.any(|name| CHECKING_OUT.contains(&name.as_str()))
        && git::ask_by(Instant::now() + PATIENCE, root, &git::outside_of(root), &words)
            .is_some_and(|tracked| !tracked.is_empty())
}

/// Which of a script's commands would change what is frozen, and so cannot run inside.
pub fn frozen_change(book: &Rulebook, script: &Script) -> Option<String> {
    let mut head = "HEAD";
    script.commands.iter().filter(|command| command.git_folder().is_some()).find_map(|command| {
        let what = need(book, command, head);
        if let [_, subcommand, rest @ ..] = command.words.as_slice()
            && let ("switch" | "checkout", [branch]) = (subcommand.as_str(), operands(rest).as_slice())
            && !rest.iter().any(|word| word == "--")
        {
            head = branch;
        }
        Some(format!("{} would change {}", command.label(), text::clip(&what?, 160)))
    })
}

/// `head` is what the commands before it have checked out.
fn need(book: &Rulebook, command: &Command, head: &str) -> Option<String> {
    let (root, folder) = (&book.places.project, command.git_folder()?);
    let [_, subcommand, rest @ ..] = command.words.as_slice() else { return None };
    let operands = Some(operands(rest)).filter(|_| paths::real(&folder).starts_with(root))?;
    if let ("worktree", ["remove" | "move", tree, ..]) = (subcommand.as_str(), operands.as_slice()) {
        let tree = paths::real(&folder.join(tree));
        let is_beside = book.places.zone(&tree) == Zone::Outside && tree.join(".git").is_file();
        return is_beside.then(|| format!("the folder that {} is in", tree.display()));
    }
    let is_thawed = |path: &PathBuf| {
        book.writable_inside
            .iter()
            .any(|open| open != root && open.starts_with(root) && path.starts_with(open))
    };
    let frozen: Vec<_> =
        frozen_in_project().map(|name| root.join(name)).filter(|path| !is_thawed(path)).collect();
    let deadline = Instant::now() + PATIENCE;
    // `diff-tree` reads no file of the work tree, and so runs no filter.
    let changed = |(how, from, to): (&str, String, String)| {
        let words = ["diff-tree", how, "-r", "--name-only", "--end-of-options", &from, &to, "--"];
        let words: Vec<_> = words.into_iter().chain(frozen.iter().filter_map(|path| path.to_str())).collect();
        let listed = git::ask_by(deadline, &folder, &git::outside_of(root), &words)?;
        String::from_utf8_lossy(&listed).lines().next().map(|file| format!("{file}, which is obeyed outside"))
    };
    // A branch that is only on the remote is made from it.
    let or_remotes = |(how, from, to): (&'static str, String, String)| {
        let is_known = || {
            git::ask_by(
                deadline,
                &folder,
                &git::outside_of(root),
                &["rev-parse", "-q", "--verify", "--end-of-options", &to],
            )
        };
        let is_remote = matches!(subcommand.as_str(), "switch" | "checkout")
            && is_known().is_some_and(|id| id.is_empty());
        (how, from, if is_remote { format!("origin/{to}") } else { to })
    };
    differences(head, subcommand, rest, &operands).into_iter().map(or_remotes).find_map(changed)
}

fn operands(words: &[String]) -> Vec<&str> {
    let before = [""].into_iter().chain(words.iter().map(String::as_str));
    let is_operand = |(word, before): &(&String, &str)| {
        (*word == "-" || !word.starts_with('-')) && !WITH_VALUE.contains(before)
    };
    words
        .iter()
        .zip(before)
        .filter(is_operand)
        .map(|(word, _)| if word == "-" { "@{-1}" } else { word })
        .collect()
}

/// What a subcommand brings into the work tree: how two commits are compared, and those.
fn differences(
    head: &str,
    subcommand: &str,
    words: &[String],
    operands: &[&str],
) -> Vec<(&'static str, String, String)> {
    let has = |options: &[&str]| words.iter().any(|word| options.contains(&word.as_str()));
    let between = |from: &str, to: &str| ("--no-renames", from.to_owned(), to.to_owned());
    let merged = |commit: &str| ("--merge-base", head.to_owned(), commit.to_owned());
    let picked = |commit: &&str| match commit.split_once("..") {
        Some((from, to)) => between(from, to),
        None => between(&format!("{commit}^"), commit),
    };
    match (subcommand, operands) {
        _ if has(&["--"]) => Vec::new(),
        ("switch" | "checkout", [commit]) | ("rebase", [commit, ..]) => vec![between(head, commit)],
        ("reset", [commit]) if has(&["--hard", "--keep", "--merge"]) => vec![between(head, commit)],
        ("merge", commits) => commits.iter().map(|commit| merged(commit)).collect(),
        ("pull", [remote, branch]) => vec![merged(&format!("{remote}/{branch}"))],
        ("pull", _) => vec![merged(&format!("{head}@{{upstream}}"))],
        ("cherry-pick" | "revert", commits) => commits.iter().map(picked).collect(),
        _ => Vec::new(),
    }
}
