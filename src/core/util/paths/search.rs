//! A `PATH`, and which of its folders an agent can put a program in. An active virtual environment is the
//! usual one: it comes first, so a file there would be run in the place of any installed program.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::{Places, Zone, normal, real};
use crate::core::util::repository::{main_folder, tree_around};

pub struct Search<'a> {
    places: &'a Places,
    cwd: &'a Path,
    /// What can be written beyond the project and the temporary folders.
    opened: &'a [PathBuf],
    /// The repositories of the project and of `cwd`. Each of their work trees can be written.
    repositories: Vec<PathBuf>,
    folders: Vec<PathBuf>,
}

impl<'a> Search<'a> {
    /// This process's, for a command that starts in `cwd`.
    pub fn own(places: &'a Places, cwd: &'a Path, opened: &'a [PathBuf]) -> Self {
        Self::new(&std::env::var_os("PATH").unwrap_or_default(), places, cwd, opened)
    }

    fn new(text: &OsStr, places: &'a Places, cwd: &'a Path, opened: &'a [PathBuf]) -> Self {
        let trees = [cwd, &places.project].into_iter().filter_map(tree_around);
        let repositories =
            trees.filter(|tree| !places.user_home.starts_with(tree)).map(main_folder).collect();
        Self { places, cwd, opened, repositories, folders: std::env::split_paths(text).collect() }
    }

    /// The folders that an agent can write to.
    pub fn writable(&self) -> impl Iterator<Item = PathBuf> {
        let folders = self.folders.iter().filter(|folder| self.is_writable(folder));
        folders.map(|folder| normal(&self.cwd.join(folder)))
    }

    /// The `PATH` without them.
    pub fn installed(&self) -> OsString {
        let folders = std::env::join_paths(self.folders.iter().filter(|folder| !self.is_writable(folder)));
        // An empty one stands for the working folder.
        folders.ok().filter(|text| !text.is_empty()).unwrap_or_else(|| "/usr/bin:/bin".into())
    }

    /// The file that a program's bare name leads to, if an agent could have written it.
    pub fn planted(&self, name: &str) -> Option<PathBuf> {
        let is_there = |path: &PathBuf| self.cwd.join(path).is_file();
        let program = self.folders.iter().map(|folder| folder.join(name)).find(is_there)?;
        let is_in_writable = program.parent().is_some_and(|folder| self.is_writable(folder));
        let program = normal(&self.cwd.join(program));
        if is_in_writable {
            Some(program)
        } else {
            Some(real(&program)).filter(|file| self.is_writable(file))
        }
    }

    /// A relative path leads somewhere else after each `cd`.
    fn is_writable(&self, path: &Path) -> bool {
        let is_open = |path: &PathBuf| {
            self.places.zone(path) != Zone::Outside
                || self.opened.iter().any(|opened| path.starts_with(opened))
                || tree_around(path).is_some_and(|tree| self.repositories.contains(&main_folder(tree)))
        };
        !path.is_absolute() || [normal(path), real(path)].iter().any(is_open)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_an_agent_can_write_is_told_apart_however_the_path_leads_there() {
        let world = crate::core::testing::World::new();
        let (places, project) = (world.builtin().places, &world.project);
        let home = &places.user_home;
        for file in [".venv/bin/aws", "tools/own", "../home/bin/aws", "../home/bin/ssh", "../home/open/kind"]
        {
            world.write(file, "");
        }
        std::os::unix::fs::symlink(project.join("tools"), home.join("linked")).unwrap();
        std::os::unix::fs::symlink(project.join("tools/own"), home.join("bin/mine")).unwrap();
        let folders = [project.join(".venv/bin"), home.join("bin"), home.join("linked"), home.join("open")];
        let others = ["", "node_modules/.bin", "/tmp/none/bin", "/usr/bin"].map(PathBuf::from);
        let (text, opened) =
            (std::env::join_paths(folders.iter().chain(&others)).unwrap(), [home.join("open")]);
        let search = Search::new(&text, &places, project, &opened);

        assert_eq!(search.installed(), *format!("{}/bin:/usr/bin", home.display()));
        assert!(search.writable().any(|folder| folder == project.join("node_modules/.bin")));
        assert_eq!(search.planted("aws"), Some(project.join(".venv/bin/aws")));
        assert_eq!(search.planted("mine"), Some(project.join("tools/own")));
        assert_eq!(["ssh", "none"].map(|name| search.planted(name)), [None, None]);
        assert_eq!(Search::new(".".as_ref(), &places, project, &[]).installed(), "/usr/bin:/bin");
    }
}
