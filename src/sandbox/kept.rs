//! Frozen files that a person has signed for. Whoever puts one in its place leaves a *mark* in Lodestar's home
//! first, by which every running sandbox knows not to set it aside.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read as _;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;
use std::time::Duration;

use rustix::fs::{CWD, Dir, Mode, OFlags, openat};

use crate::core::model::Digest;
use crate::core::util::files::{self, FileError};

/// More than a person would read.
const MAX_ENTRIES: usize = 64;
const MAX_BYTES: u64 = 64 << 10;
/// How long a mark counts.
const LIFETIME: Duration = Duration::from_secs(60);

/// The texts of files, by their paths from the folder that they were read in.
pub type Texts = BTreeMap<String, String>;

/// The file at `path`, or each one in that folder. `None` unless all are short texts that have no other name and
/// are `is_fit`. Commands may be changing them, so no link is followed.
pub fn texts(path: &Path, is_fit: &dyn Fn(&File) -> bool) -> Option<Texts> {
    let (mut found, mut entries) = (Texts::new(), 0);
    let mut unread = vec![(String::new(), open(CWD, path)?)];
    while let Some((name, file)) = unread.pop() {
        let meta = file.metadata().ok()?;
        if meta.is_dir() {
            for entry in Dir::read_from(&file).ok()? {
                let own = entry.ok()?.file_name().to_str().ok()?.to_owned();
                entries += 1;
                if entries > MAX_ENTRIES {
                    return None;
                } else if own != "." && own != ".." {
                    unread.push((format!("{name}/{own}"), open(file.as_fd(), own.as_ref())?));
                }
            }
        } else {
            let mut text = String::new();
            let is_plain = meta.is_file() && meta.nlink() == 1 && is_fit(&file);
            let length = is_plain.then(|| file.take(MAX_BYTES).read_to_string(&mut text))?.ok()?;
            found.insert(name, ((length as u64) < MAX_BYTES).then_some(text)?);
        }
    }
    Some(found)
}

fn open(folder: BorrowedFd, name: &Path) -> Option<File> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    openat(folder, name, flags, Mode::empty()).ok().map(File::from)
}

pub(super) fn digest(path: &Path, texts: &Texts) -> Digest {
    let texts = serde_json::to_vec(texts).unwrap_or_default();
    Digest::of([path.as_os_str().as_encoded_bytes(), b"\0", &texts].concat())
}

fn is_fresh(mark: &File) -> bool {
    mark.metadata()
        .and_then(|meta| meta.modified())
        .is_ok_and(|at| at.elapsed().unwrap_or_default() < LIFETIME)
}

/// Says, in the folder `marks`, that `texts` may be at `path`.
pub fn mark(marks: &Path, path: &Path, texts: &Texts) -> Result<(), FileError> {
    for old in files::list(marks)?.iter().filter(|old| File::open(old).is_ok_and(|mark| !is_fresh(&mark))) {
        files::remove(old)?;
    }
    files::replace(&marks.join(digest(path, texts).to_string()), b"")
}

#[cfg(target_os = "linux")]
pub(super) fn is_marked(marks: &File, path: &Path, texts: &Texts) -> bool {
    open(marks.as_fd(), digest(path, texts).to_string().as_ref()).is_some_and(|mark| is_fresh(&mark))
}
