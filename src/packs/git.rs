//! A pack's files from a git repository. They are read from its objects: nothing is checked out, so no
//! filter, hook or submodule comes into it.

use std::ffi::OsStr;
use std::io::{self, Read as _, Seek as _};
use std::os::unix::ffi::OsStrExt as _;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::contents::{MAX_BYTES, MAX_FILES, not_ordinary, too_large};
use super::{AddError, Contents};
use crate::core::util::files::{self, At as _};
use crate::core::util::git::{Git, GitError, items};
use crate::core::util::text;

/// Of the one commit that is fetched, which may have more in it than the pack.
const MAX_FETCHED: u64 = 128 << 20;
const PATIENCE: Duration = Duration::from_secs(120);
/// Not `ext`, which is a command.
const PROTOCOLS: &str = "https:http:ssh:git:file";
/// A line for each file, of a mode, an id, a size and a name.
const MAX_LISTING: u64 = MAX_FILES as u64 * 400;

pub fn fetch(url: &str, revision: &str, folder: Option<&str>) -> Result<Contents, AddError> {
    let scratch = tempfile::tempdir().at("write in", &std::env::temp_dir())?;
    let repository = scratch.path();
    Git::sealed(repository).words("init --quiet --bare --template=").bytes()?;
    match download(repository, url, revision, true) {
        // A plain web server cannot leave out the history.
        Err(AddError::Fetch(said)) if said.contains("shallow") => download(repository, url, revision, false)?,
        other => other?,
    }
    let listing = list(repository, &format!("FETCH_HEAD:{}", folder.unwrap_or_default()))?;
    let blobs = items(&listing).map(Blob::parse).collect::<Result<Vec<_>, _>>()?;
    if blobs.len() > MAX_FILES
        || blobs.iter().map(|blob| blob.size.min(MAX_BYTES + 1)).sum::<u64>() > MAX_BYTES
    {
        return Err(too_large());
    }
    let asked = |input: &mut dyn io::Write| blobs.iter().try_for_each(|blob| writeln!(input, "{}", blob.id));
    let printed = Git::sealed(repository).words("cat-file --batch=").fed(&[0], asked)?;
    // Each comes between an empty line and a line break.
    let (mut contents, mut rest) = (Contents::default(), &printed[..]);
    for Blob { mode, size, path, .. } in blobs {
        let (own, after) = rest.split_at_checked(size as usize + 2).ok_or_else(unreadable)?;
        contents.add(path, mode, own.get(1..=size as usize).unwrap_or_default())?;
        rest = after;
    }
    Ok(contents)
}

/// With the user's own settings, which say how to sign in.
fn download(repository: &Path, url: &str, revision: &str, is_shallow: bool) -> Result<(), AddError> {
    let git = Git::users(repository).env("GIT_DIR", repository).env("GIT_ALLOW_PROTOCOL", PROTOCOLS);
    let git = git.set("fetch.unpackLimit", "1").words("fetch --quiet --no-tags --no-recurse-submodules");
    let git = if is_shallow { git.arg("--depth=1") } else { git };
    let mut said = tempfile::tempfile().at("write in", repository)?;
    let mut command = git.arg("--").arg(url).arg(revision).into_command();
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(said.try_clone().at("write in", repository)?);
    let (mut child, deadline) = (command.spawn().map_err(GitError::NotRun)?, Instant::now() + PATIENCE);
    let fetched = || {
        let folders = [repository.join("objects/pack"), repository.join("objects")];
        let all = folders.iter().flat_map(|folder| files::list(folder).unwrap_or_default());
        all.filter_map(|file| file.metadata().ok()).map(|about| about.len()).sum::<u64>()
    };
    let status = loop {
        let status = child.try_wait().map_err(GitError::NotRun)?;
        let overrun = match status {
            _ if fetched() > MAX_FETCHED => {
                format!("the repository is past the limit of {} MiB", MAX_FETCHED >> 20)
            }
            Some(status) => break status,
            None if Instant::now() > deadline => {
                format!("there was no end to it in {}", text::duration(PATIENCE))
            }
            None => {
                std::thread::sleep(Duration::from_millis(10));
                continue;
            }
        };
        let _ = child.kill().and_then(|()| child.wait());
        return Err(AddError::Fetch(format!("cannot fetch {url}: {overrun}")));
    };
    let mut words = Vec::new();
    let _ = said.rewind().and_then(|()| said.take(1000).read_to_end(&mut words));
    let words = String::from_utf8_lossy(&words);
    let cause = words.lines().next().unwrap_or_default().trim_start_matches("fatal: ");
    let way = if cause.contains("remote ref") { "; name a branch, a tag or a whole commit id" } else { "" };
    status.success().then_some(()).ok_or_else(|| AddError::Fetch(format!("cannot fetch {url}: {cause}{way}")))
}

/// A few small trees can stand for billions of files, so git is not waited for past the limit.
fn list(repository: &Path, tree: &str) -> Result<Vec<u8>, AddError> {
    let mut command = Git::sealed(repository).words("ls-tree -r -l -z").arg(tree).into_command();
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().map_err(GitError::NotRun)?;
    let mut listing = Vec::new();
    let read = child.stdout.take().map(|output| output.take(MAX_LISTING + 1).read_to_end(&mut listing));
    let status = child.wait().map_err(GitError::NotRun)?;
    match read {
        _ if listing.len() as u64 > MAX_LISTING => Err(too_large()),
        Some(Ok(_)) if status.success() => Ok(listing),
        _ => Err(AddError::Fetch("that revision has no such folder".to_owned())),
    }
}

struct Blob<'a> {
    mode: u32,
    id: &'a str,
    size: u64,
    path: &'a Path,
}

impl<'a> Blob<'a> {
    fn parse(line: &'a [u8]) -> Result<Self, AddError> {
        let (about, name) = line.split_at(memchr::memchr(b'\t', line).ok_or_else(unreadable)?);
        let path = Path::new(OsStr::from_bytes(name.get(1..).unwrap_or_default()));
        let words: Vec<_> = str::from_utf8(about).unwrap_or_default().split_whitespace().collect();
        let (mode, id, size) = match words[..] {
            ["100644", "blob", id, size] => (0o644, id, size),
            ["100755", "blob", id, size] => (0o755, id, size),
            _ => return Err(not_ordinary(path)),
        };
        Ok(Self { mode, id, size: size.parse().map_err(|_| unreadable())?, path })
    }
}

fn unreadable() -> AddError {
    AddError::Fetch("the repository's objects cannot be read".to_owned())
}
