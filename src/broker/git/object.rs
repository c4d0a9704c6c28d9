//! What is in a commit, a tag and a tree.

use super::id::Id;
use crate::core::util::words;

words!(Kind { Commit = "commit", Tag = "tag", Tree = "tree", Blob = "blob" });

const FOLDER: u32 = 0o040_000;
const SUBMODULE: u32 = 0o160_000;
const TYPE: u32 = 0o170_000;

#[derive(Clone, Debug)]
pub struct Commit {
    pub tree: Id,
    pub parents: Vec<Id>,
    pub author: String,
    /// When it was committed, by its own word.
    pub time: i64,
    pub subject: String,
}

pub struct Tag {
    pub object: Id,
    pub name: String,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Entry {
    pub mode: u32,
    pub id: Id,
}

impl Kind {
    pub fn of(word: &[u8]) -> Option<Self> {
        [Self::Commit, Self::Tag, Self::Tree, Self::Blob].into_iter().find(|it| it.word().as_bytes() == word)
    }
}

impl Commit {
    pub fn parse(mut text: &[u8]) -> Option<Self> {
        let tree = Id::of_hex(header(&mut text, "tree")?)?;
        let parents =
            std::iter::from_fn(|| header(&mut text, "parent")).map(Id::of_hex).collect::<Option<_>>()?;
        let (author, _) = person(header(&mut text, "author")?)?;
        let (_, time) = person(header(&mut text, "committer")?)?;
        let lines = text.split(|byte| *byte == b'\n');
        let subject = lines.skip_while(|line| !line.is_empty()).find(|line| !line.is_empty());
        let subject = String::from_utf8_lossy(subject.unwrap_or_default()).into_owned();
        Some(Self { tree, parents, author, time, subject })
    }
}

impl Tag {
    pub fn parse(mut text: &[u8]) -> Option<Self> {
        let object = Id::of_hex(header(&mut text, "object")?)?;
        Kind::of(header(&mut text, "type")?)?;
        Some(Self { object, name: String::from_utf8_lossy(header(&mut text, "tag")?).into_owned() })
    }
}

impl Entry {
    /// The entries of the tree `id`, with their names.
    pub fn all(id: Id, mut tree: &[u8]) -> Option<Vec<(&[u8], Self)>> {
        let mut entries = Vec::new();
        while !tree.is_empty() {
            let (mode, name) = (until(&mut tree, b' ')?, until(&mut tree, 0)?);
            let mode = u32::from_str_radix(str::from_utf8(mode).ok()?, 8).ok()?;
            entries.push((name, Self { mode, id: Id::of_bytes(tree.split_off(..id.bytes().len())?)? }));
        }
        Some(entries)
    }

    pub fn root(id: Id) -> Self {
        Self { mode: FOLDER, id }
    }

    pub fn is_folder(self) -> bool {
        self.mode & TYPE == FOLDER
    }

    /// Its id is then another repository's.
    pub fn is_submodule(self) -> bool {
        self.mode & TYPE == SUBMODULE
    }
}

/// For a fuzz target: how many of the three readers take `bytes`.
#[cfg(not(public_only))]
pub fn read_every_way(bytes: &[u8]) -> usize {
    let is_tree = Entry::all(Id::Sha1([0; 20]), bytes).is_some();
    [Commit::parse(bytes).is_some(), Tag::parse(bytes).is_some(), is_tree]
        .into_iter()
        .filter(|it| *it)
        .count()
}

/// Takes the next line off `text` if it is this header, and returns its value.
fn header<'a>(text: &mut &'a [u8], name: &str) -> Option<&'a [u8]> {
    let mut rest = text.strip_prefix(name.as_bytes())?.strip_prefix(b" ")?;
    until(&mut rest, b'\n').inspect(|_| *text = rest)
}

fn until<'a>(text: &mut &'a [u8], end: u8) -> Option<&'a [u8]> {
    text.split_off(..=memchr::memchr(end, text)?)?.strip_suffix(&[end])
}

/// The name and the time in `Name <address> 1700000000 +0000`.
fn person(line: &[u8]) -> Option<(String, i64)> {
    let line = String::from_utf8_lossy(line);
    let (name, time) = (line.split_once('<')?.0, line.rsplit_once('>')?.1.split_whitespace().next());
    Some((name.trim().to_owned(), time.and_then(|time| time.parse().ok()).unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    fn commit() -> String {
        let id = "c".repeat(40);
        format!(
            "tree {id}\nparent {id}\nauthor A B <a> 1 +0000\ncommitter C <c> 7 +0000\ngpgsig x\n \n y\n\nFix\n"
        )
    }

    #[test]
    fn a_commit_is_read_past_its_signature() {
        let read = Commit::parse(commit().as_bytes()).unwrap();
        assert_eq!((read.parents.len(), &*read.author, read.time, &*read.subject), (1, "A B", 7, "Fix"));
    }

    proptest! {
        #![proptest_config(seeded(1024))]

        #[test]
        fn nothing_may_stand_before_a_commit(before in "[ -~\n]{1,9}") {
            let text = format!("{before}{}", commit());
            prop_assert!(Commit::parse(text.as_bytes()).is_none() && Tag::parse(text.as_bytes()).is_none());
        }

        #[test]
        fn a_tree_is_read_whole_or_not_at_all(names in prop::collection::vec("[a-z ]{1,9}", 1..5), cut in 1..20usize) {
            let entry = |name: &String| [format!("100644 {name}\0").into_bytes(), vec![0; 20]].concat();
            let (tree, id) = (names.iter().flat_map(entry).collect::<Vec<_>>(), Id::Sha1([0; 20]));
            let read: Vec<_> = Entry::all(id, &tree).unwrap().into_iter().map(|(name, _)| name).collect();
            prop_assert_eq!(read, names.iter().map(String::as_bytes).collect::<Vec<_>>());
            prop_assert!(Entry::all(id, &tree[..tree.len() - cut]).is_none());
        }
    }
}
