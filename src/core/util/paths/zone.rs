//! Whose business a path is.

use std::path::Path;

use super::Places;

const SCRATCH: [&str; 7] = [
    "/tmp",
    "/var/tmp",
    "/dev/shm",
    "/var/folders",
    "/private/tmp",
    "/private/var/tmp",
    "/private/var/folders",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Zone {
    Project,
    /// A temporary folder.
    Scratch,
    Outside,
}

impl Places {
    /// Whether there is a project at all. An agent started in the home folder, or above it, does not
    /// own all of that.
    pub fn has_project(&self) -> bool {
        !self.user_home.starts_with(&self.project)
    }

    pub fn zone(&self, path: &Path) -> Zone {
        let (home, project) = (&self.user_home, &self.project);
        let is_within = |path: &Path, root: &str| {
            path.strip_prefix(root).is_ok_and(|rest| !rest.as_os_str().is_empty() && !rest.starts_with("*"))
        };
        // Work kept in a temporary folder is not scratch to the project beside it.
        let is_neighbour = || {
            let shared = project.parent().filter(|parent| path.starts_with(parent));
            shared.is_some_and(|parent| SCRATCH.iter().any(|root| is_within(parent, root)))
        };
        if path.starts_with(project) && self.has_project() {
            Zone::Project
        } else if project.starts_with(path) || home.starts_with(path) || path.starts_with(home) {
            Zone::Outside
        } else if SCRATCH.iter().any(|root| is_within(path, root)) && !is_neighbour() {
            Zone::Scratch
        } else {
            Zone::Outside
        }
    }
}
