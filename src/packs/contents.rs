//! A pack's files in memory. Whatever their source, they come in by one door, which has the limits.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Read, Write as _};
use std::os::unix::fs::{OpenOptionsExt as _, PermissionsExt as _};
use std::path::{Component, Path};

use super::AddError;
use crate::core::model::Digest;
use crate::core::util::files::{At as _, FileError};
use crate::core::util::pattern::levelled;
use crate::core::util::text;
use crate::harness::pack::{MANIFEST_FILE, starter_files};

pub const MAX_FILES: usize = 2000;
/// Of all the files together.
pub const MAX_BYTES: u64 = 16 << 20;
/// There is room for each file's header.
pub const MAX_ARCHIVE: u64 = MAX_BYTES + (MAX_FILES as u64) * 4096;
const MAX_NAME: usize = 240;

#[derive(Clone, Debug, PartialEq)]
struct File {
    bytes: Vec<u8>,
    is_executable: bool,
}

/// Ordinary files, by their paths inside the pack.
#[derive(Debug, Default)]
pub struct Contents {
    files: BTreeMap<String, File>,
    /// Their paths, as a file system that ignores letter case would tell them apart.
    taken: BTreeSet<String>,
    size: u64,
}

impl Contents {
    pub fn add(&mut self, path: &Path, mode: u32, content: impl Read) -> Result<(), AddError> {
        let name = inside(path)?;
        if !self.taken.insert(levelled(&name).into_owned()) {
            return Err(unfit(path, "is there twice, if letter case is ignored"));
        }
        let mut bytes = Vec::new();
        self.size += content.take(MAX_BYTES - self.size + 1).read_to_end(&mut bytes).at("read", path)? as u64;
        if self.size > MAX_BYTES || self.files.len() == MAX_FILES {
            return Err(too_large());
        }
        self.files.insert(name, File { bytes, is_executable: mode & 0o100 != 0 });
        Ok(())
    }

    /// All but git's own folder, as a signature covers them.
    pub fn of_folder(root: &Path) -> Result<Self, AddError> {
        if !root.join(MANIFEST_FILE).exists() {
            return Err(no_manifest());
        }
        let (mut contents, mut folders) = (Self::default(), vec![root.to_owned()]);
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(&folder).at("list", &folder)? {
                let path = entry.at("list", &folder)?.path();
                let (about, own) = (path.symlink_metadata().at("read", &path)?, path.strip_prefix(root));
                match own.unwrap_or(&path) {
                    own if own == Path::new(".git") => {}
                    _ if about.is_dir() => folders.push(path),
                    own if about.is_file() => contents.add(
                        own,
                        about.permissions().mode(),
                        fs::File::open(&path).at("read", &path)?,
                    )?,
                    own => return Err(not_ordinary(own)),
                }
            }
        }
        Ok(contents)
    }

    pub fn of_starter(name: &str) -> Result<Self, AddError> {
        let mut contents = Self::default();
        starter_files(name).try_for_each(|(path, bytes)| contents.add(path, 0, bytes)).map(|()| contents)
    }

    pub fn of_archive_at(path: &Path) -> Result<Self, AddError> {
        if path.metadata().is_ok_and(|about| !about.is_file()) {
            return Err(not_ordinary(path));
        }
        Self::of_archive(&read_archive(fs::File::open(path).at("read", path)?)?)
    }

    /// A tar archive, perhaps gzipped. The pack may be in one folder at its top, as npm puts it.
    pub fn of_archive(bytes: &[u8]) -> Result<Self, AddError> {
        let is_zipped = bytes.starts_with(&[0x1f, 0x8b]);
        let unzipped =
            is_zipped.then(|| read_archive(flate2::read::MultiGzDecoder::new(bytes))).transpose()?;
        let (mut archive, mut contents) =
            (tar::Archive::new(unzipped.as_deref().unwrap_or(bytes)), Self::default());
        for entry in archive.entries().map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            let (path, kind) = (entry.path().map_err(unreadable)?.into_owned(), entry.header().entry_type());
            if kind.is_file() {
                contents.add(&path, entry.header().mode().unwrap_or_default(), entry)?;
            } else if kind.is_dir() && path.components().any(|part| part != Component::CurDir) {
                inside(&path)?;
            } else if !kind.is_dir() && !kind.is_pax_global_extensions() {
                return Err(not_ordinary(&path));
            }
        }
        let top = contents.files.keys().next().and_then(|first| Some(first.split_once('/')?.0.to_owned()));
        let Some(top) = top.filter(|_| !contents.files.contains_key(MANIFEST_FILE)) else {
            return Ok(contents);
        };
        let mut inner = Self::default();
        for (name, File { bytes, is_executable }) in &contents.files {
            let own = Path::new(name).strip_prefix(&top).map_err(|_| no_manifest())?;
            inner.add(own, mode(*is_executable), &bytes[..])?;
        }
        Ok(inner)
    }

    pub fn to_archive(&self) -> io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        for (name, File { bytes, is_executable }) in &self.files {
            let mut header = tar::Header::new_gnu();
            header.set_size(bytes.len() as u64);
            header.set_mode(mode(*is_executable));
            archive.append_data(&mut header, name, &bytes[..])?;
        }
        archive.into_inner()
    }

    /// `folder` must have none of them yet.
    pub fn write_to(&self, folder: &Path) -> Result<(), FileError> {
        self.files.iter().try_for_each(|(name, File { bytes, is_executable })| {
            let (path, mut options) = (folder.join(name), fs::File::options());
            options.write(true).create_new(true).mode(mode(*is_executable));
            let made = fs::create_dir_all(path.parent().unwrap_or(folder));
            made.and_then(|()| options.open(&path)?.write_all(bytes)).at("write", Path::new(name))
        })
    }

    pub(super) fn check_manifest(&self) -> Result<(), AddError> {
        self.files.contains_key(MANIFEST_FILE).then_some(()).ok_or_else(no_manifest)
    }

    /// The same for the same files, from whichever source.
    pub fn digest(&self) -> Digest {
        let line = |(name, file): (&String, &File)| format!("{}  {name}\n", Digest::of(&file.bytes));
        Digest::of(self.files.iter().map(line).collect::<String>())
    }

    /// Each path that differs from `old`, with `added`, `changed` or `removed`.
    pub fn changes<'a>(&'a self, old: &'a Self) -> Vec<(&'a str, &'static str)> {
        let names: BTreeSet<_> = self.files.keys().chain(old.files.keys()).collect();
        let change = |name: &'a String| match (old.files.get(name), self.files.get(name)) {
            (None, _) => Some((name.as_str(), "added")),
            (_, None) => Some((name.as_str(), "removed")),
            (old, new) => (old != new).then_some((name.as_str(), "changed")),
        };
        names.into_iter().filter_map(change).collect()
    }
}

/// No more of it is read, or unzipped, than a pack could need.
pub fn read_archive(stream: impl Read) -> Result<Vec<u8>, AddError> {
    let mut bytes = Vec::new();
    let length = stream.take(MAX_ARCHIVE + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if length as u64 > MAX_ARCHIVE { Err(too_large()) } else { Ok(bytes) }
}

/// The path as plain names joined by slashes.
fn inside(path: &Path) -> Result<String, AddError> {
    let mut names = Vec::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        let Component::Normal(name) = part else {
            return Err(unfit(path, "reaches outside the pack's folder"));
        };
        let is_plain = |name: &&str| !name.contains(|c: char| c.is_control() || c == '\\');
        names.push(name.to_str().filter(is_plain).ok_or_else(|| unfit(path, "has no plain name"))?);
    }
    match names.join("/") {
        _ if names.iter().any(|name| levelled(name) == ".git") => Err(unfit(path, "is git's own")),
        name if name.is_empty() || name.len() > MAX_NAME => Err(unfit(path, "has too long a name, or none")),
        name => Ok(name),
    }
}

fn mode(is_executable: bool) -> u32 {
    if is_executable { 0o755 } else { 0o644 }
}

fn unfit(path: &Path, problem: &str) -> AddError {
    let path = path.to_string_lossy();
    AddError::Unfit(format!("the pack is refused: `{}` {problem}", text::one_line(&text::clip(&path, 120))))
}

pub fn not_ordinary(path: &Path) -> AddError {
    unfit(path, "is a link or a special file, and a pack has only ordinary files")
}

pub fn too_large() -> AddError {
    let limit = format!("{MAX_FILES} files, or {} MiB in all", MAX_BYTES >> 20);
    AddError::Unfit(format!("the pack is refused: it is past the limit of {limit}"))
}

fn no_manifest() -> AddError {
    AddError::Unfit(format!("this is no pack: it has no {MANIFEST_FILE} at its top"))
}

fn unreadable(error: io::Error) -> AddError {
    let cause = text::one_line(&text::clip(&error.to_string(), 120)).into_owned();
    AddError::Unfit(format!("the pack cannot be read as a tar archive: {cause}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn no_name_that_is_taken_leads_out_of_the_folder(name in r"(\.\.|\.|/|a|\\|\.git){1,6}") {
            if let Ok(own) = inside(Path::new(&name)) {
                prop_assert!(own.split('/').all(|part| !["", ".", "..", ".git"].contains(&part)));
            }
        }

        #[test]
        fn an_archive_gives_back_its_files_and_a_damaged_one_never_panics(
            files in prop::collection::btree_map("[a-c]{1,120}\\.x", any::<Vec<u8>>(), 0..4),
            (at, byte) in any::<(prop::sample::Index, u8)>(),
        ) {
            let mut contents = Contents::default();
            files.iter().for_each(|(name, bytes)| contents.add(name.as_ref(), 0o755, &bytes[..]).unwrap());
            let mut archive = contents.to_archive().unwrap();
            prop_assert_eq!(Contents::of_archive(&archive).unwrap().files, contents.files);
            *at.get_mut(&mut archive) = byte;
            let _ = Contents::of_archive(&archive);
        }
    }
}
