//! Files that Lodestar itself writes: private to the user, and never seen half written, even after a
//! power cut.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write as _};
use std::os::unix::fs::{DirBuilderExt as _, MetadataExt as _, OpenOptionsExt as _};
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde::de::DeserializeOwned;

#[derive(Debug, thiserror::Error)]
#[error("cannot {doing} {}: {cause}", .path.display())]
pub struct FileError {
    pub doing: &'static str,
    pub path: PathBuf,
    pub cause: io::Error,
}

impl FileError {
    /// Whether the file is whole, and a later Lodestar's.
    pub fn is_other_format(&self) -> bool {
        self.cause.get_ref().is_some_and(|cause| cause.is::<OtherFormat>())
    }

    /// Whether the file could be read, and is not what any Lodestar writes.
    pub fn is_damage(&self) -> bool {
        self.cause.kind() == io::ErrorKind::InvalidData
    }
}

/// Adds what was being done, and to which file, to an error.
pub trait At<T> {
    fn at(self, doing: &'static str, path: &Path) -> Result<T, FileError>;
}

impl<T, E: Into<io::Error>> At<T> for Result<T, E> {
    fn at(self, doing: &'static str, path: &Path) -> Result<T, FileError> {
        self.map_err(|cause| FileError { doing, path: path.to_owned(), cause: cause.into() })
    }
}

/// `None` where the error is only that the file is not there.
pub fn optional<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Ok(value) => Ok(Some(value)),
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(error) => Err(error),
    }
}

pub fn create_folder(path: &Path) -> Result<(), FileError> {
    DirBuilder::new().recursive(true).mode(0o700).create(path).at("create", path)
}

/// Options that create a file which only the user can read.
pub fn private() -> OpenOptions {
    let mut options = File::options();
    options.mode(0o600).create(true);
    options
}

/// Replaces a file in one step, making its folder if need be.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    staged(path, bytes)?.persist(path).at("write", path)?;
    sync_folder_of(path)
}

/// Makes `path` a link to `target` in one step, whatever it was.
pub fn link(path: &Path, target: &Path) -> Result<(), FileError> {
    let folder = folder_of(path);
    create_folder(folder)?;
    let staged = tempfile::Builder::new().make_in(folder, |at| std::os::unix::fs::symlink(target, at));
    staged.at("write in", folder)?.into_temp_path().persist(path).at("write", path)
}

/// As [`replace`], for a file of the user's: a link stays a link, and the file keeps its permissions.
pub fn rewrite(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    let target = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let staged = staged(&target, bytes)?;
    if let Ok(before) = fs::metadata(&target) {
        staged.as_file().set_permissions(before.permissions()).at("write", &target)?;
    }
    staged.persist(&target).at("write", &target)?;
    sync_folder_of(&target)
}

/// Creates a file in one step. It fails if the file is already there.
pub fn create_new(path: &Path, bytes: &[u8]) -> Result<(), FileError> {
    staged(path, bytes)?.persist_noclobber(path).at("create", path)?;
    sync_folder_of(path)
}

fn staged(path: &Path, bytes: &[u8]) -> Result<tempfile::NamedTempFile, FileError> {
    let file = written_beside(path, bytes)?;
    file.as_file().sync_all().at("write", path)?;
    Ok(file)
}

fn written_beside(path: &Path, bytes: &[u8]) -> Result<tempfile::NamedTempFile, FileError> {
    let folder = folder_of(path);
    create_folder(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder).at("write in", folder)?;
    file.write_all(bytes).at("write", path)?;
    Ok(file)
}

/// New files of one folder, which wait for the disk once instead of twice each.
#[derive(Default)]
pub struct Unsynced(Vec<PathBuf>);

impl Unsynced {
    /// For more files than this, it is quicker to wait for all that their file system has to write.
    const FEW: usize = 128;

    pub fn write_json(&mut self, path: &Path, value: &impl Serialize) -> Result<(), FileError> {
        written_beside(path, as_json(path, value)?.as_bytes())?.persist(path).at("write", path)?;
        self.0.push(path.to_owned());
        Ok(())
    }

    pub fn sync(self) -> Result<(), FileError> {
        let Some(first) = self.0.first() else { return Ok(()) };
        if self.0.len() > Self::FEW {
            return sync_file_system(first).at("sync", first);
        }
        self.0
            .iter()
            .try_for_each(|path| File::open(path).and_then(|file| file.sync_all()).at("sync", path))?;
        sync_folder_of(first)
    }
}

#[cfg(target_os = "linux")]
fn sync_file_system(of: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(File::open(of)?)?)
}

#[cfg(not(target_os = "linux"))]
fn sync_file_system(of: &Path) -> io::Result<()> {
    rustix::fs::sync();
    File::open(of)?.sync_all()
}

/// Waits until a new name would survive a power cut. Some file systems cannot sync a folder.
pub fn sync_folder_of(path: &Path) -> Result<(), FileError> {
    match File::open(folder_of(path)).and_then(|folder| folder.sync_all()) {
        Err(error) if matches!(error.kind(), io::ErrorKind::InvalidInput | io::ErrorKind::Unsupported) => {
            Ok(())
        }
        synced => synced.at("sync the folder of", path),
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

pub fn write_json(path: &Path, value: &impl Serialize) -> Result<(), FileError> {
    replace(path, as_json(path, value)?.as_bytes())
}

fn as_json(path: &Path, value: &impl Serialize) -> Result<String, FileError> {
    Ok(serde_json::to_string_pretty(value).at("write", path)? + "\n")
}

/// A file written by [`write_json`], if it is there.
pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, FileError> {
    let bytes = optional(fs::read(path)).at("read", path)?;
    bytes
        .map(|bytes| serde_json::from_slice(&bytes).map_err(|error| explained(error, &bytes)))
        .transpose()
        .at("read", path)
}

/// The text of an ordinary file, of any size. Opening a named pipe would wait for ever.
pub fn ordinary_text(path: &Path) -> Option<String> {
    path.is_file().then(|| fs::read_to_string(path).ok())?
}

/// A file whose first format is its bytes alone. Any later one is JSON, with a `format`.
pub fn read_bare(path: &Path) -> Result<Vec<u8>, FileError> {
    let bytes = fs::read(path).at("read", path)?;
    OtherFormat::of(&bytes).map_or(Ok(bytes), |newer| Err(io::Error::other(newer))).at("read", path)
}

/// Removes a file, and says whether it was there.
pub fn remove(path: &Path) -> Result<bool, FileError> {
    optional(fs::remove_file(path)).map(|removed| removed.is_some()).at("remove", path)
}

/// What is in a folder, sorted, less hidden and half-written files. A missing folder is empty.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>, FileError> {
    let mut paths = Vec::new();
    for entry in optional(fs::read_dir(folder)).at("list", folder)?.into_iter().flatten() {
        let entry = entry.at("list", folder)?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            paths.push(entry.path());
        }
    }
    paths.sort();
    Ok(paths)
}

/// The length of an open file, or `None` if it has been deleted. The times are not asked for: once
/// they have been read, Linux journals a new one on the very next write, which doubles its cost.
#[cfg(target_os = "linux")]
pub fn length(file: &fs::File) -> io::Result<Option<u64>> {
    use rustix::fs::{AtFlags, StatxFlags, statx};
    let found = statx(file, c"", AtFlags::EMPTY_PATH, StatxFlags::SIZE | StatxFlags::NLINK)?;
    Ok((found.stx_nlink > 0).then_some(found.stx_size))
}

/// The length of an open file, or `None` if it has been deleted.
#[cfg(not(target_os = "linux"))]
pub fn length(file: &fs::File) -> io::Result<Option<u64>> {
    file.metadata().map(|meta| (meta.nlink() > 0).then_some(meta.len()))
}

/// A file that its holder has locked. Closing it would not be enough to let go, because a process
/// that is being started holds a copy for a moment.
pub struct Lock(pub File);

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = self.0.unlock();
    }
}

/// Waits for the lock on a file, which is made if need be and can be read and written.
pub fn lock(path: &Path) -> Result<Lock, FileError> {
    let file = private().read(true).write(true).open(path).at("write", path)?;
    file.lock().at("lock", path).map(|()| Lock(file))
}

/// Enough of a file's metadata to notice that it changed, appeared or went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(Option<(u64, u64, i64, i64)>);

impl Stamp {
    pub fn of(path: &Path) -> Self {
        Self(fs::metadata(path).ok().map(|meta| (meta.ino(), meta.len(), meta.ctime(), meta.ctime_nsec())))
    }

    /// Whether this is the file of `earlier` with more in it, as an append leaves it.
    pub fn is_longer_than(&self, earlier: &Self) -> bool {
        let is_same_and_longer = |(inode, length, ..): (u64, u64, i64, i64)| {
            earlier.0.is_none_or(|(then, shorter, ..)| inode == then && length > shorter)
        };
        self.0.is_some_and(is_same_and_longer)
    }
}

/// The version of a stored format. Reading a newer one fails, by name, instead of misreading it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, serde::Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub struct Format<const VERSION: u32>;

impl<const VERSION: u32> TryFrom<u32> for Format<VERSION> {
    type Error = OtherFormat;

    fn try_from(found: u32) -> Result<Self, OtherFormat> {
        (found == VERSION).then_some(Self).ok_or(OtherFormat(found))
    }
}

impl<const VERSION: u32> From<Format<VERSION>> for u32 {
    fn from(_: Format<VERSION>) -> Self {
        VERSION
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("it is in format {0}, which this Lodestar does not read; upgrade Lodestar")]
pub struct OtherFormat(u32);

impl OtherFormat {
    /// What a JSON object that could not be read says of itself, if that is not the first format.
    /// Its shape may differ so much that its reader never got as far as its `format`.
    pub fn of(json: &[u8]) -> Option<Self> {
        #[derive(serde::Deserialize)]
        struct Versioned {
            format: u32,
        }
        let found = serde_json::Deserializer::from_slice(json).into_iter::<Versioned>().next()?.ok()?.format;
        (found > 1).then_some(Self(found))
    }
}

/// Why stored JSON could not be read, by name if that is its format.
pub fn explained(error: serde_json::Error, json: &[u8]) -> io::Error {
    let damaged = || format!("it is damaged ({error}); `lodestar doctor` says how to mend that");
    OtherFormat::of(json)
        .map_or_else(|| io::Error::new(io::ErrorKind::InvalidData, damaged()), io::Error::other)
}
