//! The commits that an action made, by the lines that git added to the log of `HEAD`.

use crate::core::log::event::{Changes, Commit};
use crate::core::util::text::clip;
use crate::undo::{Change, Part, State, Store};

const SUBJECT_CHARS: usize = 200;

pub fn made_in(store: &Store, changes: &[Change]) -> Vec<Commit> {
    let text = |state: Option<State>| state.and_then(|state| store.bytes(&state).ok()).unwrap_or_default();
    let mut commits = Vec::new();
    for change in changes.iter().filter(|it| it.part == Part::Reflog && it.path.ends_with("logs/HEAD")) {
        let (before, after) = (text(change.before), text(change.after));
        // A log that was rewritten, as by `git gc`, has no lines that can be told to be new.
        let added = String::from_utf8_lossy(after.strip_prefix(&before[..]).unwrap_or_default());
        commits.extend(added.lines().filter_map(commit_in));
    }
    commits.truncate(Changes::MAX_COMMITS);
    commits
}

/// A line is `OLD NEW WHO WHEN`, a tab, and `HOW: SUBJECT`.
fn commit_in(line: &str) -> Option<Commit> {
    let (ids, message) = line.split_once('\t')?;
    let (id, (how, subject)) = (ids.split(' ').nth(1)?, message.split_once(": ")?);
    let is_made = ["commit", "cherry-pick", "revert", "am"].contains(&how.split(' ').next()?)
        || ["(pick)", "(squash)", "(fixup)", "(reword)", "(continue)"].iter().any(|step| how.ends_with(step))
        || subject.starts_with("Merge made by");
    let short = |text| clip(text, SUBJECT_CHARS).into_owned();
    (is_made && id.bytes().all(|byte| byte.is_ascii_hexdigit())).then(|| Commit {
        id: short(id),
        how: short(how),
        subject: short(subject),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moving_head_makes_no_commit() {
        let is_commit =
            |message: &str| commit_in(&format!("0a 1b A <a@b.example> 1 +0000\t{message}")).is_some();
        let made = [
            "commit: Add",
            "commit (amend): Add",
            "rebase (pick): Add",
            "merge x: Merge made by the 'ort' strategy.",
        ];
        let moved = [
            "checkout: moving from a to b",
            "reset: moving to HEAD~",
            "pull: Fast-forward",
            "rebase (finish): returning",
        ];
        assert!(made.into_iter().all(is_commit) && !moved.into_iter().any(is_commit));
    }
}
