//! A change to a file, as a person reads it.

use std::time::Duration;

use serde::Serialize;

use super::{Change, Kind, Part, State, Store, UndoError, history, shown};
use crate::core::log::event::How;
use crate::core::scan::{Scanner, is_dotenv};
use crate::core::util::text;

/// No larger file is compared.
const MAX_COMPARED: u64 = 1 << 20;
/// How many files' contents are in memory at a time.
const BATCH: usize = 128;

#[derive(Clone, Debug, Serialize)]
pub struct File {
    pub path: String,
    pub how: How,
    /// What a diff would not show.
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

/// Has the secrets of the tree's `.env` files masked in whatever file they were copied or moved to.
pub fn learn_settings(store: &Store, changes: &[Change], scanner: &mut Scanner) -> Result<(), UndoError> {
    let (present, mut states) = (store.states(|state| state.kind == Kind::File)?, Vec::new());
    let earlier = changes.iter().filter_map(|change| Some((&change.path, change.before.as_ref()?)));
    for (_, state) in present.iter().chain(earlier).filter(|(path, _)| is_dotenv(path)) {
        states.extend((state.kind == Kind::File && state.size <= MAX_COMPARED).then_some(*state));
    }
    for state in &states {
        scanner.learn_settings(&String::from_utf8_lossy(&store.bytes(state)?));
    }
    Ok(())
}

/// With no scanner, as it is.
pub fn masked(scanner: Option<&Scanner>, text: &str) -> String {
    scanner.map_or(text.into(), |scanner| scanner.redact_text(text)).into_owned()
}

impl File {
    pub fn of(change: &Change, scanner: Option<&Scanner>) -> Self {
        let states = || change.before.iter().chain(&change.after);
        let note = match (change.before, change.after) {
            _ if let Some(why) = states().find_map(|it| it.kind.why_unkept()) => {
                Some(format!("in no snapshot, because {why}"))
            }
            _ if states().any(|it| it.kind == Kind::Link) => Some("a link".to_owned()),
            (Some(before), Some(after)) if before.mode != after.mode && change.part == Part::File => {
                Some(format!("mode {:o} to {:o}", before.mode, after.mode))
            }
            _ => in_git(change).map(str::to_owned),
        };
        let slash = if states().all(|it| it.kind == Kind::Folder) { "/" } else { "" };
        Self {
            path: masked(scanner, &shown(&change.path)) + slash,
            how: history::how(change),
            note,
            diff: None,
        }
    }

    pub fn with_diffs(
        store: &Store,
        changes: &[Change],
        scanner: Option<&Scanner>,
    ) -> Result<Vec<Self>, UndoError> {
        let mut files: Vec<_> = changes.iter().map(|change| Self::of(change, scanner)).collect();
        for (changes, files) in changes.chunks(BATCH).zip(files.chunks_mut(BATCH)) {
            add_diffs(store, changes, files, scanner)?;
        }
        Ok(files)
    }
}

/// What one of git's files is to those who use git.
fn in_git(Change { path, part, .. }: &Change) -> Option<&'static str> {
    let is_under = |folder| path.ancestors().any(|above| above.ends_with(folder));
    match part {
        Part::Index => Some("what is staged"),
        Part::Ref | Part::Reflog if path.ends_with("refs/stash") => Some("the stash"),
        Part::Ref if is_under("refs/heads") => Some("a branch"),
        Part::Ref if is_under("refs/tags") => Some("a tag"),
        Part::Ref if is_under("refs/remotes") => Some("a remote's branch, as last fetched"),
        Part::Ref if path.ends_with("HEAD") => Some("what is checked out"),
        _ => None,
    }
}

fn add_diffs(
    store: &Store,
    changes: &[Change],
    files: &mut [File],
    scanner: Option<&Scanner>,
) -> Result<(), UndoError> {
    let has_bytes = |state: &State| matches!(state.kind, Kind::File | Kind::Link);
    let is_comparable = |change: &Change| {
        !matches!(change.part, Part::Index | Part::Object)
            && change
                .before
                .iter()
                .chain(&change.after)
                .all(|it| it.kind.is_kept() && it.size <= MAX_COMPARED)
    };
    let sides = |change: &Change| [change.before, change.after].map(|side| side.filter(has_bytes));
    let states: Vec<_> = changes.iter().filter(|it| is_comparable(it)).flat_map(sides).flatten().collect();
    let mut texts = Vec::new();
    store.each_content(&states, |_, content| {
        let mut bytes = Vec::new();
        content.write_to(&mut bytes).map_err(|_| UndoError::Lost)?;
        texts.push((!bytes.contains(&0)).then(|| String::from_utf8_lossy(&bytes).into_owned()));
        Ok(())
    })?;
    let mut texts = texts.into_iter();
    for (change, file) in changes.iter().zip(files) {
        // Each side is masked whole, since a secret may span more lines than a diff shows.
        let mask = |text: String| match scanner.filter(|_| is_dotenv(&change.path)) {
            Some(scanner) => scanner.redact_settings(&text),
            None => masked(scanner, &text),
        };
        let text =
            |side: Option<State>| side.map_or(Some(String::new()), |_| texts.next().flatten().map(mask));
        match is_comparable(change).then(|| sides(change).map(text)) {
            Some([Some(old), Some(new)]) => {
                let diff =
                    similar::TextDiff::configure().timeout(Duration::from_secs(1)).diff_lines(&old, &new);
                file.diff = (old != new).then(|| diff.unified_diff().to_string());
            }
            _ if change.part == Part::File && file.note.is_none() => {
                let sizes = sides(change).into_iter().flatten().map(|it| text::size(it.size));
                file.note = Some(format!("not compared; {}", sizes.collect::<Vec<_>>().join(" to ")));
            }
            _ => {}
        }
    }
    Ok(())
}
