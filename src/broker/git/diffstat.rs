//! Which files differ between two trees, and by how many lines.

use std::collections::BTreeMap;

use similar::{ChangeTag, TextDiff};

use super::Fault;
use super::id::Id;
use super::object::{Entry, Kind};
use super::secrets::joined;
use super::store::Store;
use crate::core::util::text::count;

const MAX_LISTED: usize = 200;
/// Of the files and folders that differ. A few small trees can stand for very many.
const MAX_COMPARED: usize = 200_000;
/// Lines are not counted in a larger file.
const MAX_TEXT: u64 = 1 << 20;

#[derive(Default)]
pub struct Diffstat {
    pub lines: Vec<String>,
    files: usize,
}

/// `old` is `None` for a history that starts with this push.
pub fn between(store: &mut Store, old: Option<Id>, new: Id) -> Result<Diffstat, Fault> {
    let (mut stat, mut compared) = (Diffstat::default(), 0);
    let mut unread = vec![(Vec::new(), [old.map(Entry::root), Some(Entry::root(new))])];
    while let Some((path, pair)) = unread.pop().filter(|_| compared < MAX_COMPARED) {
        compared += 1;
        let files = pair.map(|side| side.filter(|entry| !entry.is_folder()));
        if files != [None; 2] {
            stat.add(store, &path, files)?;
        }
        let mut inner: BTreeMap<_, [Option<Entry>; 2]> = BTreeMap::new();
        for (is_new, Entry { id, .. }) in sides(pair).filter(|(_, entry)| entry.is_folder()) {
            // A folder that is not at hand is not sent either, so the remote has it.
            let tree = store.tree(id)?.unwrap_or_default();
            for (name, entry) in Entry::all(id, &tree).ok_or(Fault::Damaged(id))? {
                let [old, new] = inner.entry(joined(&path, name)?).or_default();
                *if is_new { new } else { old } = Some(entry);
            }
        }
        unread.extend(
            inner.into_iter().rev().filter(|(_, [old, new])| old != new).take(MAX_COMPARED - compared),
        );
    }
    let more = if compared < MAX_COMPARED { "and" } else { "and over" };
    let unlisted = stat.files.saturating_sub(MAX_LISTED);
    stat.lines.extend((unlisted > 0).then(|| format!("{more} {unlisted} more")));
    Ok(stat)
}

fn sides([old, new]: [Option<Entry>; 2]) -> impl Iterator<Item = (bool, Entry)> {
    old.map(|old| (false, old)).into_iter().chain(new.map(|new| (true, new)))
}

impl Diffstat {
    pub fn total(&self) -> String {
        count(self.files, "file")
    }

    fn add(&mut self, store: &mut Store, path: &[u8], [old, new]: [Option<Entry>; 2]) -> Result<(), Fault> {
        self.files += 1;
        if self.files > MAX_LISTED {
            return Ok(());
        }
        let how = match (old, new) {
            (None, _) => "new, ".to_owned(),
            (_, None) => "deleted, ".to_owned(),
            (Some(old), Some(new)) if old.mode != new.mode => format!("mode {:o}, ", new.mode),
            _ => String::new(),
        };
        let size = match (text(store, old)?, text(store, new)?) {
            _ if new.or(old).is_some_and(Entry::is_submodule) => "a submodule".to_owned(),
            (Some(old), Some(new)) => {
                let diff = TextDiff::from_lines(&old, &new);
                let lines = |tag| diff.iter_all_changes().filter(|change| change.tag() == tag).count();
                format!("+{} -{}", lines(ChangeTag::Insert), lines(ChangeTag::Delete))
            }
            _ => "lines not counted".to_owned(),
        };
        self.lines.push(format!("{} ({how}{size})", String::from_utf8_lossy(path)));
        Ok(())
    }
}

/// `None` for a file that is binary, large or not at hand.
fn text(store: &mut Store, entry: Option<Entry>) -> Result<Option<String>, Fault> {
    let Some(entry) = entry.filter(|entry| !entry.is_submodule()) else { return Ok(Some(String::new())) };
    let file =
        store.load(entry.id, MAX_TEXT)?.filter(|(kind, bytes)| *kind == Kind::Blob && !bytes.contains(&0));
    Ok(file.map(|(_, bytes)| String::from_utf8_lossy(&bytes).into_owned()))
}
