//! Git passes over a file that the sandbox freezes, and goes on, which would leave a tree that is neither
//! branch's. So git is asked beforehand whether a command would change one.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::Rulebook;
use super::protect::frozen_in_project;
use crate::core::shell::Command;
use crate::core::util::{git, paths};

/// If git takes longer, the command runs inside, and is told afterwards.
const PATIENCE: Duration = Duration::from_secs(2);
/// The options whose next word is not a commit to check out.
const WITH_VALUE: [&str; 9] = ["-b", "-B", "-c", "-C", "-m", "-s", "-X", "--create", "--orphan"];

/// The first frozen file of the project that `command` would change.
pub(super) fn frozen_file(book: &Rulebook, command: &Command) -> Option<String> {
    let (root, folder) = (&book.places.project, command.git_folder()?);
    let ranges = ranges(&command.words).filter(|_| paths::real(&folder).starts_with(root))?;
    let frozen: Vec<PathBuf> = frozen_in_project().map(|name| root.join(name)).collect();
    let is_thawed = |path: &&PathBuf| {
        book.writable_inside
            .iter()
            .any(|open| open != root && open.starts_with(root) && path.starts_with(open))
    };
    let frozen: Vec<_> = frozen
        .iter()
        .filter(|path| !is_thawed(path))
        .map(PathBuf::as_path)
        .filter_map(Path::to_str)
        .collect();
    let deadline = Instant::now() + PATIENCE;
    let changed = |range: &String| {
        let words =
            [&["diff", "--name-only", "--no-renames", "--end-of-options", range, "--"], frozen.as_slice()]
                .concat();
        let listed = git::ask_by(deadline, &folder, &git::outside_of(root), &words)?;
        String::from_utf8_lossy(&listed).lines().next().map(str::to_owned)
    };
    ranges.iter().find_map(changed)
}

/// The differences that a command brings into the work tree, as `git diff` names them.
fn ranges(words: &[String]) -> Option<Vec<String>> {
    let [_, subcommand, rest @ ..] = words else { return None };
    let has = |options: &[&str]| rest.iter().any(|word| options.contains(&word.as_str()));
    let before = [subcommand].into_iter().chain(rest);
    let operands = rest.iter().zip(before).filter(|(word, before)| {
        (*word == "-" || !word.starts_with('-')) && !WITH_VALUE.contains(&before.as_str())
    });
    let operands: Vec<_> = operands.map(|(word, _)| if word == "-" { "@{-1}" } else { word }).collect();
    Some(match (subcommand.as_str(), operands.as_slice()) {
        _ if has(&["--"]) => return None,
        // A branch that is only on the remote is made from it.
        ("switch" | "checkout", [commit]) => {
            vec![format!("HEAD..{commit}"), format!("HEAD..origin/{commit}")]
        }
        ("rebase", [commit, ..]) => vec![format!("HEAD..{commit}")],
        ("reset", [commit]) if has(&["--hard", "--keep", "--merge"]) => vec![format!("HEAD..{commit}")],
        ("merge", commits) => commits.iter().map(|commit| format!("HEAD...{commit}")).collect(),
        ("pull", [remote, branch]) => vec![format!("HEAD...{remote}/{branch}")],
        ("pull", _) => vec!["HEAD...@{upstream}".to_owned()],
        ("cherry-pick" | "revert", commits) => {
            let range = |commit: &&str| {
                if commit.contains("..") { (*commit).to_owned() } else { format!("{commit}^!") }
            };
            commits.iter().map(range).collect()
        }
        _ => return None,
    })
}
