//! From the text of a path to the file that it names.

use std::path::{Component, Path, PathBuf};

use super::{Access, Touch};

/// As many links as Linux follows in one lookup.
const MAX_LINKS: u32 = 40;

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
        let absolute = match text.strip_prefix('~') {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => {
                self.user_home.join(rest.trim_start_matches('/'))
            }
            _ => cwd.join(text),
        };
        Touch { named: normal(&absolute), real: real(&absolute), access, recursive: false }
    }
}

/// An absolute path with `.` and `..` worked out as text.
pub fn normal(path: &Path) -> PathBuf {
    let mut out = PathBuf::new();
    walk(path, &mut out, &mut 0);
    out
}

/// An absolute path with links followed, as far as it exists. A dangling link is followed too,
/// since a write through it creates its target.
pub fn real(path: &Path) -> PathBuf {
    let mut out = PathBuf::new();
    walk(path, &mut out, &mut { MAX_LINKS });
    out
}

fn walk(path: &Path, out: &mut PathBuf, links_left: &mut u32) {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => drop(out.pop()),
            Component::RootDir | Component::Prefix(_) => out.push(component),
            Component::Normal(name) => {
                out.push(name);
                if *links_left > 0
                    && let Ok(target) = out.read_link()
                {
                    *links_left -= 1;
                    out.pop();
                    walk(&target, out, links_left);
                }
            }
        }
    }
}
