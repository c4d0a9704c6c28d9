//! The limits of a client's own sandbox, where Lodestar's takes its place. A command gets what both allow.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Access, Network, Sandbox};
use crate::core::util::paths::layout::Layout;
use crate::core::util::{files, paths};

/// The sandbox makes these anew.
const OWN_FOLDERS: [&str; 3] = ["/dev", "/proc", "/run"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// The last one that a path is in decides.
    pub paths: Vec<(PathBuf, Limit)>,
    pub has_network: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Limit {
    Hidden,
    Read,
    Write,
}

impl Bounds {
    fn at(&self, path: &Path) -> Limit {
        self.paths.iter().rfind(|(own, _)| path.starts_with(own)).map_or(Limit::Hidden, |(_, limit)| *limit)
    }

    /// What to hide for `path` to be hidden, but for what is allowed within it.
    fn to_hide(&self, path: &Path) -> Vec<PathBuf> {
        if self.at(path) != Limit::Hidden || OWN_FOLDERS.iter().any(|own| path.starts_with(own)) {
            return Vec::new();
        }
        if !self.paths.iter().any(|(own, _)| own.starts_with(path) && self.at(own) != Limit::Hidden) {
            return vec![path.to_owned()];
        }
        // What a link leads to is hidden, or not, where it really is.
        let inside = files::list(path).unwrap_or_default().into_iter().filter(|entry| !entry.is_symlink());
        inside.flat_map(|entry| self.to_hide(&entry)).collect()
    }
}

impl Sandbox {
    pub fn narrow(&mut self, bounds: &Bounds) {
        let paths = bounds.paths.iter().map(|(path, limit)| (paths::real(path), *limit)).collect();
        let (bounds, usual) = (Bounds { paths, ..*bounds }, Layout::of(&self.rules));
        if !bounds.has_network {
            self.network = Network::None;
        }
        self.rules.retain_mut(|rule| {
            rule.access = match (&rule.access, bounds.at(&paths::real(&rule.path))) {
                (Access::Hidden | Access::Blank(_) | Access::Frozen | Access::Empty | Access::Devices, _) => {
                    return true;
                }
                (_, Limit::Hidden) => return rule.path.parent().is_none(),
                (Access::Socket, _) => return bounds.has_network,
                // Without a network, the sockets of programs outside are out of reach too.
                (Access::Write, Limit::Write) if !bounds.has_network => Access::Shared,
                (Access::Read | Access::Kept, _) | (_, Limit::Write) => return true,
                (_, Limit::Read) => Access::Read,
            };
            true
        });
        for (path, _) in &bounds.paths {
            match bounds.at(path) {
                Limit::Write if *usual.access(path) == Access::Write => {
                    if !self.rules.iter().any(|rule| paths::real(&rule.path) == *path) {
                        self.add(path, Access::Shared);
                    }
                }
                Limit::Write => {}
                Limit::Read => _ = self.freeze(path),
                Limit::Hidden if !path.exists() => _ = self.freeze(path),
                Limit::Hidden => bounds.to_hide(path).into_iter().for_each(|path| _ = self.hide(path)),
            }
        }
    }
}
