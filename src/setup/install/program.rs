//! The path by which hooks start this program. A hook whose program is gone refuses every call.

use std::io;
use std::path::{Path, PathBuf};

use super::find_program;
use crate::core::util::paths;
use crate::core::util::pattern::stars;

/// Where `npx`, `pnpm dlx`, `bunx`, `uvx` and `pipx run` keep what they run once.
const CACHES: [&str; 9] = [
    "*/_npx/*",
    "*/pnpm/dlx/*",
    "*/bunx-*/node_modules/*",
    "*/archive-v0/*",
    "*/uv/environments-v*",
    "*/.cache/pipx/*",
    "*/Caches/pipx/*",
    "*/pipx/.cache/*",
    "*/.cache/uv/*",
];

/// This program, by the name that is likeliest to outlast an upgrade. A package manager keeps a link on
/// the `PATH`, and removes the file that it led to. npm's leads to a launcher, which no hook should wait for.
pub fn lasting_program() -> io::Result<PathBuf> {
    let own = std::env::current_exe()?;
    let real = paths::real(&own);
    if CACHES.iter().any(|cache| stars(cache, &real.to_string_lossy())) {
        return Err(io::Error::other(format!(
            "{} is in a cache, and hooks would refuse every call once that is cleared; install it first, with \
             `uv tool install`, `pipx install` or `npm install --global`",
            own.display()
        )));
    }
    let typed = std::env::args_os().next().map(PathBuf::from).unwrap_or_default();
    let as_typed = match typed.components().count() {
        1 => find_program(&typed.to_string_lossy()),
        _ => std::path::absolute(&typed).ok().map(|path| paths::normal(&path)),
    };
    let mut names = [find_program("lodestar"), without_version(&real), as_typed].into_iter().flatten();
    Ok(names.find(|name| paths::real(name) == real).unwrap_or(own))
}

/// pnpm keeps a package in `.pnpm/NAME@VERSION/node_modules`, and links to it from `.pnpm/node_modules`.
fn without_version(path: &Path) -> Option<PathBuf> {
    let versioned =
        path.ancestors().find(|folder| folder.parent().is_some_and(|it| it.ends_with(".pnpm")))?;
    Some(versioned.parent()?.join(path.strip_prefix(versioned).ok()?))
}
