//! The controller's own bare repository, which no worker can write. It borrows the source's
//! objects, and holds only the candidates.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read as _, Write};
use std::os::unix::ffi::{OsStrExt as _, OsStringExt as _};
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use super::WorkError;
use super::source::Source;
use crate::core::log::task::{ChangeKind, ObjectId};
use crate::core::model::Time;
use crate::core::util::files::{self, At as _};
use crate::core::util::git::{Git, GitError, items};

pub const CANDIDATE: &str = "refs/heads/candidate";

/// It outranks every `.gitattributes`, so files are copied byte for byte and no diff is hidden.
const ATTRIBUTES: &str = "* -text -ident !eol !filter !working-tree-encoding !diff\n";

const LINK: &str = "120000";
const SUBMODULE: &str = "160000";
const FOLDER: &str = "040000";

pub struct Store {
    pub path: PathBuf,
}

/// A file, link or folder that differs between two commits.
#[derive(Debug)]
pub struct Difference {
    pub path: PathBuf,
    pub kind: ChangeKind,
    old_mode: String,
    new_mode: String,
}

impl Difference {
    pub fn is_folder(&self) -> bool {
        self.old_mode == FOLDER || self.new_mode == FOLDER
    }

    pub fn is_link(&self) -> bool {
        self.new_mode == LINK
    }

    pub fn is_submodule(&self) -> bool {
        self.old_mode == SUBMODULE || self.new_mode == SUBMODULE
    }
}

/// A commit to make: the tree of `start`, less `removed`, with `written` as they are under `root`.
pub struct Edits<'a> {
    pub start: &'a ObjectId,
    pub root: &'a Path,
    pub removed: &'a [PathBuf],
    pub written: &'a [PathBuf],
}

impl Store {
    pub fn of(task_folder: &Path) -> Self {
        Self { path: task_folder.join("candidate.git") }
    }

    pub fn create(&self, source: &Source, base: &ObjectId) -> Result<(), WorkError> {
        lay_out(&self.path, base, &source.objects(), true)?;
        for (name, text) in [("shallow", source.file("shallow")), ("info/exclude", source.excluded())] {
            if !text.is_empty() {
                files::replace(&self.path.join(name), &text)?;
            }
        }
        Ok(())
    }

    pub fn git(&self) -> Git {
        Git::sealed(&self.path)
    }

    pub fn tree_of(&self, commit: &ObjectId) -> Result<ObjectId, WorkError> {
        Ok(self.git().words("rev-parse --verify").arg(format!("{commit}^{{tree}}")).id()?)
    }

    /// `fast-import` takes the bytes that it is given, with no index, filter or hook in between.
    pub fn commit(&self, edits: &Edits, parent: &ObjectId, message: &str) -> Result<ObjectId, WorkError> {
        // Only one controller runs at a time, so a lock here was left by one that was killed.
        files::remove(&self.path.join(format!("{CANDIDATE}.lock")))?;
        let (tree, now) = (self.tree_of(edits.start)?, Time::now().timestamp().as_second());
        let import =
            self.git().set("fastimport.unpackLimit", "0").words("fast-import --quiet --force --done");
        let printed = import.fed(&[0], |input| {
            writeln!(
                input,
                "commit {CANDIDATE}\nmark :1\ncommitter Lodestar <lodestar@localhost> {now} +0000"
            )?;
            writeln!(input, "data {}\n{message}\nfrom {parent}\nM {FOLDER} {tree} \"\"", message.len())?;
            edits.removed.iter().try_for_each(|path| writeln!(input, "D {}", quoted(path)))?;
            for path in edits.written {
                send(input, edits.root, path).at("read", path).map_err(io::Error::other)?;
            }
            writeln!(input, "\nget-mark :1\ndone")
        })?;
        let commit = String::from_utf8_lossy(&printed).trim().parse();
        commit.map_err(|said| GitError::Failed { doing: "fast-import".to_owned(), said }.into())
    }

    pub fn differences(&self, old: &ObjectId, new: &ObjectId) -> Result<Vec<Difference>, WorkError> {
        let listed = self.between("diff-tree -r -t -z --no-renames", old, new).bytes()?;
        let (mut items, mut found) = (items(&listed), Vec::new());
        while let (Some(fields), Some(path)) = (items.next(), items.next()) {
            let fields = String::from_utf8_lossy(fields);
            let mut modes = fields.trim_start_matches(':').split(' ').map(str::to_owned);
            let kind = match fields.chars().last() {
                Some('A') => ChangeKind::Added,
                Some('D') => ChangeKind::Deleted,
                _ => ChangeKind::Modified,
            };
            let (old_mode, new_mode) = (modes.next().unwrap_or_default(), modes.next().unwrap_or_default());
            found.push(Difference { path: OsStr::from_bytes(path).into(), kind, old_mode, new_mode });
        }
        Ok(found)
    }

    /// Every path of a commit, folders included, as `-z` prints them.
    pub fn paths(&self, commit: &ObjectId) -> Result<Vec<u8>, WorkError> {
        Ok(self.git().words("ls-tree -r -t -z --name-only").arg(commit.as_str()).bytes()?)
    }

    /// Git would call a file binary, and show none of it, for one NUL in a comment. Here only a
    /// change that is largely unreadable is left out, and the diff says so.
    pub fn diff(&self, old: &ObjectId, new: &ObjectId) -> Result<String, WorkError> {
        let patch = self
            .between("diff-tree -r -p --text --no-renames --no-ext-diff --no-textconv", old, new)
            .bytes()?;
        let starts: Vec<_> = memchr::memmem::find_iter(&patch, b"\ndiff --git ").map(|at| at + 1).collect();
        let spans = [0].iter().chain(&starts).zip(starts.iter().copied().chain([patch.len()]));
        Ok(spans.filter_map(|(start, end)| patch.get(*start..end)).map(readable).collect())
    }

    /// Hashes the candidates' objects again, and checks that `commit` has this tree and this parent.
    pub fn check(&self, commit: &ObjectId, tree: &ObjectId, parent: &ObjectId) -> Result<bool, WorkError> {
        let packs = files::list(&self.path.join("objects/pack"))?;
        for index in packs.iter().filter(|path| path.extension() == Some("idx".as_ref())) {
            self.git().words("verify-pack").arg(index).bytes()?;
        }
        let asked = self.git().words("rev-parse").arg(CANDIDATE).arg(format!("{commit}^{{tree}}"));
        Ok(asked.arg(format!("{commit}^@")).text()? == format!("{commit}\n{tree}\n{parent}"))
    }

    fn between(&self, words: &str, old: &ObjectId, new: &ObjectId) -> Git {
        self.git().set("core.quotePath", "false").words(words).arg(old.as_str()).arg(new.as_str())
    }
}

/// Writes the few files that make a folder a repository, which borrows the objects of `lenders`.
pub(super) fn lay_out(
    git_dir: &Path,
    head: &ObjectId,
    lenders: &[PathBuf],
    is_bare: bool,
) -> Result<(), WorkError> {
    let format = if head.as_str().len() == 40 { "sha1" } else { "sha256" };
    let config = format!(
        "[core]\n\trepositoryformatversion = 1\n\tbare = {is_bare}\n[extensions]\n\tobjectformat = {format}\n\
         [user]\n\tname = Lodestar\n\temail = lodestar@localhost\n"
    );
    let alternates: Vec<u8> =
        lenders.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\n"].concat()).collect();
    let written: [(&str, &[u8]); 5] = [
        ("config", config.as_bytes()),
        ("objects/info/alternates", &alternates),
        ("info/attributes", ATTRIBUTES.as_bytes()),
        (CANDIDATE, &format!("{head}\n").into_bytes()),
        ("HEAD", &format!("ref: {CANDIDATE}\n").into_bytes()),
    ];
    Ok(written.into_iter().try_for_each(|(name, bytes)| files::replace(&git_dir.join(name), bytes))?)
}

fn send(input: &mut dyn Write, root: &Path, path: &Path) -> io::Result<()> {
    let (full, name) = (root.join(path), quoted(path));
    let meta = fs::symlink_metadata(&full)?;
    if meta.is_symlink() {
        let target = fs::read_link(&full)?.into_os_string().into_vec();
        writeln!(input, "M {LINK} inline {name}\ndata {}", target.len())?;
        input.write_all(&target)?;
    } else {
        let mode = if meta.mode() & 0o100 == 0 { "100644" } else { "100755" };
        writeln!(input, "M {mode} inline {name}\ndata {}", meta.len())?;
        if io::copy(&mut File::open(&full)?.take(meta.len()), input)? != meta.len() {
            return Err(io::Error::other("it changed while it was read"));
        }
    }
    writeln!(input)
}

/// Any name at all, as a C string that cannot end the line.
fn quoted(path: &Path) -> String {
    let spelt = |byte: &u8| match byte {
        b'/' | b'.' | b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' => char::from(*byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", path.as_os_str().as_bytes().iter().map(spelt).collect::<String>())
}

/// One file's part of a diff.
fn readable(part: &[u8]) -> String {
    let (head, body) = part.split_at(memchr::memmem::find(part, b"\n@@ ").map_or(part.len(), |at| at + 1));
    let text = String::from_utf8_lossy(body);
    let is_junk = |c: &char| *c == char::REPLACEMENT_CHARACTER || (c.is_control() && !c.is_whitespace());
    let is_binary = body.contains(&0) && text.chars().filter(is_junk).count() * 4 > text.chars().count();
    let shown = if is_binary {
        format!("(binary: {} bytes of change are not shown)\n", body.len()).into()
    } else {
        text
    };
    format!("{}{shown}", String::from_utf8_lossy(head))
}
