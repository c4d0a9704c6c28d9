//! From the text of a path to the file that it names.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Component, Path, PathBuf};

use super::{Access, Manner, Touch};

/// As many links as Linux follows in one lookup.
pub(super) const MAX_LINKS: usize = 40;
/// The longest path that Linux looks up. A longer one works only if the tool tidies it first.
const MAX_LENGTH: usize = 4096;

/// Folders through which macOS shows the root again, though they are no links.
const ROOT_AGAIN: [&str; 2] = ["/System/Volumes/Data", "/.nofollow"];

/// The folders that give a path its meaning. All are absolute and free of links.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Places {
    /// What `~` stands for.
    pub user_home: PathBuf,
    /// The root of the project being worked on.
    pub project: PathBuf,
}

impl Places {
    /// What `text` names for a program running in `cwd`. The file need not exist.
    pub fn touch(&self, text: &str, cwd: &Path, access: Access) -> Touch {
        let absolute = self.expand_home(text).unwrap_or_else(|| cwd.join(text));
        let named = normal(&absolute);
        let real = self.real(if text.len() > MAX_LENGTH { &named } else { &absolute });
        Touch { named, real, access, recursive: false, manner: Manner::Changes }
    }

    /// `~`, or `~name` where the home folder bears that name.
    fn expand_home(&self, text: &str) -> Option<PathBuf> {
        let rest = text.strip_prefix('~')?;
        let (user, rest) = rest.split_once('/').unwrap_or((rest, ""));
        (user.is_empty() || self.user_home.ends_with(user))
            .then(|| self.user_home.join(rest.trim_start_matches('/')))
    }

    /// As [`real`], without asking the kernel about the folders known to be free of links.
    pub(super) fn real(&self, path: &Path) -> PathBuf {
        let known = [&self.project, &self.user_home]
            .into_iter()
            .find_map(|root| Some((root.as_path(), below(path, root)?)));
        let (root, rest) = known.unwrap_or((Path::new(""), path));
        Walk::from(root, MAX_LINKS).finish(rest)
    }
}

/// The rest of `path`, if it starts with `folder` as that is spelt. For resolved paths this is
/// [`Path::strip_prefix`], at a tenth of its cost.
pub fn below<'a>(path: &'a Path, folder: &Path) -> Option<&'a Path> {
    let folder = folder.as_os_str().as_bytes();
    let rest = path.as_os_str().as_bytes().strip_prefix(folder)?;
    let slashes = rest.iter().take_while(|byte| **byte == b'/').count();
    let is_at_boundary = slashes > 0 || rest.is_empty() || folder.ends_with(b"/");
    rest.get(slashes..)
        .filter(|_| is_at_boundary && !folder.is_empty())
        .map(|rest| Path::new(OsStr::from_bytes(rest)))
}

/// An absolute path with `.` and `..` worked out as text.
pub fn normal(path: &Path) -> PathBuf {
    Walk::from(Path::new(""), 0).finish(path)
}

/// An absolute path with links followed, as far as it exists. A dangling link is followed too,
/// since a write through it creates its target.
pub fn real(path: &Path) -> PathBuf {
    Walk::from(Path::new(""), MAX_LINKS).finish(path)
}

struct Walk {
    at: PathBuf,
    links_left: usize,
    /// How many of the last components cannot be looked up. Nothing beneath them is a link.
    missing: usize,
}

impl Walk {
    fn from(root: &Path, links_left: usize) -> Self {
        let mut at = PathBuf::with_capacity(128);
        at.push(root);
        Self { at, links_left, missing: 0 }
    }

    fn finish(mut self, path: &Path) -> PathBuf {
        self.follow(path);
        self.unalias_root();
        self.at
    }

    fn unalias_root(&mut self) {
        if self.links_left > 0 && ROOT_AGAIN.iter().any(|root| self.at.as_os_str().eq_ignore_ascii_case(root))
        {
            self.at.push("/");
            self.missing = 0;
        }
    }

    fn follow(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => {
                    self.at.pop();
                    self.missing = self.missing.saturating_sub(1);
                }
                Component::RootDir | Component::Prefix(_) => self.at.push(component),
                Component::Normal(name) => {
                    self.unalias_root();
                    self.at.push(name);
                    self.follow_link();
                }
            }
        }
    }

    fn follow_link(&mut self) {
        if self.missing > 0 || self.links_left == 0 {
            self.missing += 1;
            return;
        }
        match self.at.read_link() {
            Ok(target) => {
                self.links_left -= 1;
                self.at.pop();
                self.follow(&target);
            }
            Err(error) if error.kind() == ErrorKind::InvalidInput => {}
            Err(_) => self.missing = 1,
        }
    }
}
