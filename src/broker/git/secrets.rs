//! Scanning every object that a push sends: files, their names, and the messages of commits and tags.

use std::collections::{BTreeSet, HashSet};

use super::Fault;
use super::id::Id;
use super::object::{Commit, Entry, Kind, Tag};
use super::store::{MAX_WHOLE, Store};
use crate::broker::scanning::{Scan, Window};
use crate::core::model::Digest;

const MAX_PATH: usize = 4096;
/// One is enough to hold a push, and more would not be read.
const MAX_SECRETS: usize = 50;
/// How many of the commits that a push builds on are searched for a secret.
const MAX_BASES: usize = 8;

#[derive(Default)]
pub struct Scanned {
    /// The kind and place of each secret.
    pub secrets: BTreeSet<String>,
    /// The commits that have one.
    pub telling: HashSet<Id>,
    /// How many objects no ref leads to. Git sends those of a ref that it has itself rejected.
    pub unreached: usize,
}

/// Its kind, and the digest of its text.
type Secret = (String, Digest);

struct Walk<'a> {
    store: &'a mut Store,
    scan: Scan<'a>,
    seen: HashSet<Id>,
    /// The commits that are built on, and not sent.
    bases: Vec<Id>,
    /// The secrets in files, by their paths.
    in_files: Vec<(Vec<u8>, Vec<Secret>)>,
    scanned: Scanned,
}

/// A secret that the same file had before the push is at the remote already, and does not count.
pub fn scan(store: &mut Store, tips: &[Id], scan: Scan) -> Result<Scanned, Fault> {
    let (seen, bases, in_files, scanned) = Default::default();
    let mut walk = Walk { store, scan, seen, bases, in_files, scanned };
    walk.from(tips.to_vec())?;
    let mut others: Vec<_> = walk.store.sent.difference(&walk.seen).copied().collect();
    others.sort();
    walk.scanned.unreached = others.len();
    walk.from(others)?;
    for (path, mut found) in std::mem::take(&mut walk.in_files) {
        for base in walk.bases.clone() {
            let Some(file) = walk.file_in(base, &path)? else { continue };
            let earlier: HashSet<_> = walk.read(file)?.found.into_iter().collect();
            found.retain(|secret| !earlier.contains(secret));
        }
        walk.note(&found, &String::from_utf8_lossy(&path));
    }
    Ok(walk.scanned)
}

#[derive(Default)]
struct Object {
    kind: Option<Kind>,
    /// Empty for a file.
    text: Vec<u8>,
    found: Vec<Secret>,
}

impl Walk<'_> {
    fn from(&mut self, ids: Vec<Id>) -> Result<(), Fault> {
        let mut unread: Vec<_> = ids.into_iter().map(|id| (id, Vec::new())).collect();
        while let Some((id, path)) = unread.pop() {
            if !self.store.sent.contains(&id) || !self.seen.insert(id) {
                continue;
            }
            let Object { kind, text, found } = self.read(id)?;
            match kind.ok_or(Fault::Damaged(id))? {
                Kind::Blob if found.is_empty() => {}
                Kind::Blob if !path.is_empty() => self.in_files.push((path, found)),
                Kind::Blob => self.note(&found, &format!("the file {}", id.short())),
                Kind::Tag => {
                    self.note(&found, &format!("the tag {}", id.short()));
                    unread.push((Tag::parse(&text).ok_or(Fault::Damaged(id))?.object, path));
                }
                Kind::Commit => {
                    self.note(&found, &format!("the message of {}", id.short()));
                    self.scanned.telling.extend((!found.is_empty()).then_some(id));
                    let Commit { tree, parents, .. } = Commit::parse(&text).ok_or(Fault::Damaged(id))?;
                    let bases = parents.iter().filter(|parent| !self.store.sent.contains(parent));
                    self.bases.extend(bases.take(MAX_BASES - self.bases.len()));
                    unread.extend(parents.into_iter().chain([tree]).map(|id| (id, Vec::new())));
                }
                Kind::Tree => {
                    self.note(&found, &format!("a file's name, in the tree {}", id.short()));
                    for (name, entry) in Entry::all(id, &text).ok_or(Fault::Damaged(id))? {
                        if self.store.sent.contains(&entry.id) && !self.seen.contains(&entry.id) {
                            unread.push((entry.id, joined(&path, name)?));
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn read(&mut self, id: Id) -> Result<Object, Fault> {
        let (mut object, mut window, mut is_too_large) = (Object::default(), Window::default(), false);
        let mut known = HashSet::new();
        object.kind = self.store.stream(id, |kind, size, piece| {
            object
                .found
                .extend(window.scan(piece, self.scan).into_iter().filter(|(_, value)| known.insert(*value)));
            is_too_large = kind != Kind::Blob && size > MAX_WHOLE;
            object.text.extend(if kind == Kind::Blob || is_too_large { &[] } else { piece });
        })?;
        if is_too_large {
            return Err(Fault::Limit(format!("{} MiB in a commit, a tag or a tree", MAX_WHOLE >> 20)));
        }
        Ok(object)
    }

    fn file_in(&mut self, commit: Id, path: &[u8]) -> Result<Option<Id>, Fault> {
        let mut at = self.store.commit(commit)?.map(|(_, commit)| commit.tree);
        for name in path.split(|byte| *byte == b'/') {
            let Some(id) = at else { break };
            let tree = self.store.tree(id)?.unwrap_or_default();
            let mut entries = Entry::all(id, &tree).into_iter().flatten();
            at = entries.find(|(own, _)| *own == name).map(|(_, entry)| entry.id);
        }
        Ok(at)
    }

    fn note(&mut self, found: &[Secret], place: &str) {
        let secrets = &mut self.scanned.secrets;
        let room = MAX_SECRETS - secrets.len();
        secrets.extend(found.iter().take(room).map(|(rule, _)| format!("{rule} in {place}")));
    }
}

pub fn joined(folder: &[u8], name: &[u8]) -> Result<Vec<u8>, Fault> {
    if folder.len() + name.len() > MAX_PATH {
        return Err(Fault::Limit(format!("{MAX_PATH} bytes in a path")));
    }
    Ok(if folder.is_empty() { name.to_vec() } else { [folder, b"/", name].concat() })
}
