//! What a sandbox leaves among the user's files, and what it keeps from being left.

use std::fmt;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::core::util::{files, paths, repository, text};

/// A command that has this many files set aside is not stopped by that, so its sandbox is ended.
pub const MAX_SET_ASIDE: usize = 40;

/// Something that a confined command did, and that does not hold outside.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Leftover {
    /// The new name of a file that something outside would have obeyed.
    SetAside(PathBuf),
    /// One of git's settings.
    KeptInside(String),
    /// The setting that names the folder of hooks, in the layout's copied config of that number.
    HooksPath { config: usize, folder: String },
}

impl fmt::Display for Leftover {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::SetAside(path) => write!(
                f,
                "a file that would be obeyed outside the sandbox appeared while it ran, and is now {}; even if you \
                 made it, read it before you rename it, from outside and while nothing runs inside",
                text::one_line(&path.to_string_lossy())
            ),
            Self::HooksPath { .. } => Self::KeptInside(super::git::HOOKS_PATH.to_owned()).fmt(f),
            Self::KeptInside(key) => write!(
                f,
                "git's setting `{}` was changed only for this sandbox, since it could have git run a program \
                 outside; to keep it, set it outside",
                text::one_line(text::clip(key, 120).as_ref())
            ),
        }
    }
}

/// Renames a file or folder, so that nothing is lost and nothing is run, and returns its new name.
pub fn set_aside(path: &Path) -> Option<PathBuf> {
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{:08x}.from-sandbox", rand::random::<u32>()));
    fs::rename(path, &name).ok().map(|()| name.into())
}

/// A file or folder that was made only to be mounted on. Dropping this removes it, unless it has been used.
#[derive(Debug)]
pub struct Reserved {
    file: Option<(PathBuf, &'static str)>,
    /// Innermost first.
    folders: Vec<PathBuf>,
}

impl Reserved {
    pub fn folder(path: &Path) -> Option<Self> {
        let missing = path.ancestors().take_while(|folder| folder.symlink_metadata().is_err());
        let made = Self { file: None, folders: missing.map(Path::to_owned).collect() };
        fs::create_dir_all(path).ok().map(|()| made)
    }

    /// Makes the file `name` in `folder`, and has git ignore it. `None` if something is there, or a link leads there.
    pub fn ignored_file(folder: &Path, name: &str, text: &'static str) -> Option<Self> {
        let path = &Some(folder.join(name)).filter(|path| path.symlink_metadata().is_err())?;
        ignore(folder, name)?;
        let mut made = Self::folder(path.parent().filter(|folder| !folder.is_symlink())?)?;
        std::io::Write::write_all(&mut fs::File::create_new(path).ok()?, text.as_bytes()).ok()?;
        made.file = Some((path.to_owned(), text));
        Some(made)
    }
}

impl Drop for Reserved {
    fn drop(&mut self) {
        let is_unused =
            |(path, text): &(PathBuf, &str)| files::ordinary_text(path).is_some_and(|now| now == *text);
        let _ = self.file.take().filter(is_unused).map(|(path, _)| fs::remove_file(path));
        self.folders.iter().for_each(|folder| drop(fs::remove_dir(folder)));
    }
}

/// Has the repository around `folder` ignore the files of a name.
fn ignore(folder: &Path, name: &str) -> Option<()> {
    let list = repository::shared(repository::tree_around(folder)?).join("info/exclude");
    // An earlier command could have left a link, to have a line added to another file.
    let list = Some(list).filter(|list| paths::real(list) == *list)?;
    let (old, line) = (files::ordinary_text(&list).unwrap_or_default(), format!("**/{name}"));
    let new = old.lines().chain([line.as_str(), ""]).collect::<Vec<_>>().join("\n");
    (old.lines().any(|own| own == line) || files::rewrite(&list, new.as_bytes()).is_ok()).then_some(())
}
