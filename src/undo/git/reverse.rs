//! Taking one change out of git's files when later ones must stay. Each function is given a file as it was
//! `before` the change, `after` it, and `now`.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs;
use std::path::Path;

use super::index::{self, Entry};
use super::{Scratch, packed_refs};
use crate::core::util::files::At as _;
use crate::undo::{Result, Store};

pub enum Index {
    /// Nothing else has changed, so the earlier file will do.
    AsBefore,
    AsItIs,
    Merged(Vec<u8>),
    /// The path that was staged again since, if the index could be read.
    Conflict(Option<String>),
}

/// If it `is_built_on`, an entry that is already as it was is a conflict too.
pub fn index(store: &Store, [before, after, now]: [&[u8]; 3], is_built_on: bool) -> Result<Index> {
    let [Some(was), Some(became), Some(is)] = [before, after, now].map(index::entries) else {
        return Ok(if after == now { Index::AsBefore } else { Index::Conflict(None) });
    };
    if became == is {
        return Ok(Index::AsBefore);
    }
    let name_length = was.iter().chain(&became).chain(&is).next().map_or(20, |entry| entry.object.len());
    let [was, became, is] = [&was, &became, &is].map(|entries| {
        let stages = entries.chunk_by(|one, other| one.path == other.path);
        stages
            .filter_map(|stages| Some((&*stages.first()?.path, stages)))
            .collect::<BTreeMap<&[u8], &[Entry]>>()
    });
    let mut orders = Vec::new();
    for path in was.keys().chain(became.keys()).collect::<BTreeSet<_>>() {
        if was.get(path) == became.get(path) || (was.get(path) == is.get(path) && !is_built_on) {
            continue;
        }
        if became.get(path) != is.get(path) {
            return Ok(Index::Conflict(Some(String::from_utf8_lossy(path).into_owned())));
        }
        // A mode of 0 removes every stage.
        let stages = was.get(path).into_iter().copied().flatten();
        let stages = stages.map(|it| format!("{:o} {} {}\t", it.mode, hex::encode(it.object), it.stage));
        for start in [format!("0 {} 0\t", "00".repeat(name_length))].into_iter().chain(stages) {
            orders.extend([start.as_bytes(), path, b"\0"].concat());
        }
    }
    if orders.is_empty() {
        return Ok(Index::AsItIs);
    }
    let scratch = Scratch::new(store, name_length)?;
    let file = scratch.path().join("index");
    if !now.is_empty() {
        fs::write(&file, now).at("write", &file)?;
    }
    scratch.git().words("update-index -z --index-info").fed(&[0], |input| input.write_all(&orders))?;
    Ok(Index::Merged(fs::read(&file).at("read", &file)?))
}

/// A reflog less the lines that the change added, and with those that it dropped. The stash is one.
pub fn reflog([before, after, now]: [&[u8]; 3]) -> Vec<u8> {
    // Dropping a line rewrites the first word of the next.
    fn gist(line: &[u8]) -> &[u8] {
        line.splitn(2, |byte| *byte == b' ').last().unwrap_or(line)
    }
    let [before, after, mut now] =
        [before, after, now].map(|text| text.split_inclusive(|byte| *byte == b'\n').collect::<Vec<_>>());
    let [was, became, is] =
        [&before, &after, &now].map(|lines| lines.iter().map(|line| gist(line)).collect::<HashSet<_>>());
    now.retain(|line| was.contains(gist(line)) || !became.contains(gist(line)));
    let (mut merged, mut now) = (Vec::new(), now.into_iter().peekable());
    for line in before {
        if is.contains(gist(line)) {
            merged.extend(now.next_if(|next| was.contains(gist(next))));
        } else if !became.contains(gist(line)) {
            merged.push(line);
        }
    }
    merged.into_iter().chain(now).flatten().copied().collect()
}

/// The loose ref that names the last object in a reflog.
pub fn tip_of(reflog: &[u8]) -> Option<Vec<u8>> {
    let last = reflog.trim_ascii_end().rsplit(|byte| *byte == b'\n').next()?;
    Some([last.split(|byte| *byte == b' ').nth(1)?, b"\n"].concat())
}

/// The loose file of each packed ref.
pub fn unpacked(text: &[u8]) -> BTreeMap<std::path::PathBuf, Vec<u8>> {
    packed_refs(text).into_iter().map(|(name, object)| (name.to_owned(), [object, b"\n"].concat())).collect()
}

/// A `packed-refs` file less some refs. A line that starts with `^` belongs to the one before it.
pub fn without_refs(text: &[u8], is_dropped: impl Fn(&Path) -> bool) -> Vec<u8> {
    let mut is_kept = true;
    let lines = text.split_inclusive(|byte| *byte == b'\n').filter(|line| {
        if !line.starts_with(b"^") {
            is_kept = !packed_refs(line).into_keys().any(&is_dropped);
        }
        is_kept
    });
    lines.flatten().copied().collect()
}
