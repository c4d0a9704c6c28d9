//! Graded tools that look for themselves, and so yield supported beliefs.

use std::fs::File;
use std::io::{ErrorKind, Read as _};
use std::path::{Path, PathBuf};

use serde_json::json;

use super::{BoxError, Invocation, Output, Tool};
use crate::core::model::belief::Claim;
use crate::core::model::{Digest, Grade, Level};
use crate::core::util::git::Git;
use crate::core::util::paths;

const MAX_FILE_BYTES: u64 = 8 << 20;

/// `builtin.read`, at L0: the text of the file at `path`, which must be under the root and at most 8 MiB.
/// It observes the file's hash, or that there is no such file.
pub fn read_file() -> Tool {
    Tool::new("builtin.read", Grade::usual(Level::L0), |call| {
        let path = path_under_root(&call, "path")?;
        let Some(bytes) = contents(&path)? else {
            let missing = Output::new(format!("there is no file {}", call.text("path")?)).failed(true);
            return Ok(missing.observing(file_claim(&call, &path, None)));
        };
        Ok(Output::new(String::from_utf8_lossy(&bytes)).observing(file_claim(&call, &path, Some(&bytes))))
    })
}

/// `builtin.write`, at L3: puts `content` in the file at `path`, which must be under the root and at most
/// 8 MiB. It observes the file's new hash.
pub fn write_file() -> Tool {
    Tool::new("builtin.write", Grade::usual(Level::L3), |call| {
        let (path, content) = (path_under_root(&call, "path")?, call.text("content")?);
        within_limit(&path, content.len())?;
        std::fs::create_dir_all(path.parent().unwrap_or(&call.root))?;
        std::fs::write(&path, content)?;
        let written = Output::new(json!({"bytes": content.len()}));
        Ok(written.observing(file_claim(&call, &path, Some(content.as_bytes()))))
    })
}

/// `git.status`, at L0: the branch of the repository at the root, and whether it has changes. It observes both.
pub fn git_status() -> Tool {
    Tool::new("git.status", Grade::usual(Level::L0), |call| {
        let status = Git::status(&call.root)?.words("--porcelain=v2 --branch").text()?;
        let header = |name| status.lines().find_map(|line| line.strip_prefix(name)).unwrap_or_default();
        let (branch, commit) = (header("# branch.head "), header("# branch.oid "));
        let changes = status.lines().filter(|line| !line.starts_with('#')).count();
        Ok(Output::new(json!({"branch": branch, "commit": commit, "changes": changes}))
            .observing(Claim::fact("the repository", "is on branch", branch))
            .observing(Claim::fact(format!("branch {branch}"), "is at commit", commit))
            .observing(Claim::fact("the work tree", "is", if changes == 0 { "clean" } else { "changed" })))
    })
}

/// Where an argument leads once links are followed. The gate reads `~` as the user's home, so no tool may
/// read it as a name.
fn path_under_root(call: &Invocation, argument: &str) -> Result<PathBuf, BoxError> {
    let typed = call.text(argument)?;
    let path = paths::real(&call.root.join(typed));
    if typed.starts_with('~') || !path.starts_with(&call.root) {
        return Err(format!("{typed} is outside {}", call.root.display()).into());
    }
    Ok(path)
}

fn contents(path: &Path) -> Result<Option<Vec<u8>>, BoxError> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        // Opening a pipe would wait for ever.
        Ok(meta) if !meta.is_file() => return Err(format!("{} is not a file", path.display()).into()),
        Ok(_) => {}
        Err(error) => return Err(error.into()),
    }
    let mut bytes = Vec::new();
    within_limit(path, File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)?)?;
    Ok(Some(bytes))
}

fn within_limit(path: &Path, bytes: usize) -> Result<(), BoxError> {
    if bytes as u64 > MAX_FILE_BYTES {
        return Err(
            format!("{} is larger than the limit of {} MiB", path.display(), MAX_FILE_BYTES >> 20).into()
        );
    }
    Ok(())
}

fn file_claim(call: &Invocation, path: &Path, contents: Option<&[u8]>) -> Claim {
    let name = path.strip_prefix(&call.root).unwrap_or(path).display();
    let state =
        contents.map_or("missing".to_owned(), |bytes| format!("present, with SHA-256 {}", Digest::of(bytes)));
    Claim::fact(format!("file {name}"), "is", state)
}
