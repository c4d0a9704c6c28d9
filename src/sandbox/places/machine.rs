//! What every sandbox has of the machine: its folders, caches, programs, variables and local services.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use super::{spellings, usual};
use crate::core::gate::protect;
use crate::core::util::{files, paths};
use crate::sandbox::{Access, Network, Rule, Sandbox, SandboxError, system};

impl Sandbox {
    pub(in crate::sandbox) fn add_usual_places(&mut self) {
        self.add("/dev", Access::Devices);
        let moves = self.moves();
        for line in usual() {
            match line.kind {
                "empty" => drop(self.add(line.path, Access::Empty)),
                "kept" | "toolchain" => drop(self.keep(self.place(&line, &moves))),
                "cache" => drop(self.add(self.place(&line, &moves), Access::Cache)),
                "apart" => self.rules.extend(line.moved().map(|path| Rule { path, access: Access::Cache })),
                "default" if std::env::var_os(line.path).is_none() => {
                    self.set(line.path, line.more.unwrap_or_default())
                }
                "unset" | "agent" => drop(self.variables.insert(line.path.into(), None)),
                _ => {}
            }
        }
        self.keep_programs(&std::env::var_os("PATH").unwrap_or_default());
        for path in std::env::current_exe().into_iter().chain([self.places.user_home.clone()]) {
            self.keep(path);
        }
        let own = usual().filter(|line| line.kind == "frozen").map(|line| line.path);
        for path in protect::governing_files().chain(own).filter(|path| path.starts_with("~/")) {
            for path in spellings(&moves, &self.expanded(path)) {
                self.freeze(path);
            }
        }
    }

    /// Lets through the variables among `names` that would be taken out, with the sockets that they lead
    /// to. A pattern stands for none of them.
    pub fn allow_variables(&mut self, names: &[String]) -> Result<&mut Self, SandboxError> {
        for line in usual().filter(|line| names.iter().any(|name| name.eq_ignore_ascii_case(line.path))) {
            match (line.kind, line.more) {
                ("unset", Some(why)) => return Err(SandboxError::Withheld { name: line.path, why }),
                ("agent", _) => {
                    if let Some(socket) = std::env::var_os(line.path).map(|path| paths::real(path.as_ref())) {
                        self.unhide(&socket, &socket);
                        self.set(line.path, &socket);
                        self.add(&socket, Access::Read).add(socket, Access::Socket);
                    }
                }
                _ => drop(self.variables.remove(OsStr::new(line.path))),
            }
        }
        Ok(self)
    }

    /// The sockets of this machine's databases, if their ports can be reached too.
    pub(in crate::sandbox) fn local_services(&self) -> Vec<Rule> {
        if matches!(self.network, Network::None | Network::Hosts(_)) && !self.network.has_all_loopback() {
            return Vec::new();
        }
        let (mut found, mut listening) = (Vec::new(), None);
        for line in usual().filter(|line| line.kind == "service") {
            let Some(start) = line.path.strip_suffix('*') else {
                found.push(line.path.into());
                continue;
            };
            let sockets = listening.get_or_insert_with(system::sockets).iter();
            found.extend(sockets.filter(|path| path.to_string_lossy().starts_with(start)).cloned());
        }
        found.into_iter().map(|path| Rule { path, access: Access::Socket }).collect()
    }

    /// A tool that cannot link from its store into the project would make another there, and the same tool
    /// outside would then refuse what it installed. It is told to use the one that it does outside.
    pub(in crate::sandbox) fn name_stores(&mut self) {
        let device = |path: &Path| path.metadata().ok().map(|meta| meta.dev());
        if device(&self.places.user_home) != device(&self.places.project) {
            return;
        }
        let place = |path| self.spellings(&self.expanded(path)).pop();
        let stores = usual().filter(|line| line.kind == "store").filter_map(|line| {
            let (setting, store) = line.more?.split_once('=')?;
            let file = place(line.path)
                .filter(|file| !files::ordinary_text(file).is_some_and(|own| own.contains(setting)))?;
            Some((file, format!("{setting}={}\n", place(store)?.display())))
        });
        for (file, setting) in stores.collect::<Vec<_>>() {
            self.append(file, &setting);
        }
    }

    /// Keeps the folders of a `PATH` in sight, with the rest of what was installed beside a `bin`.
    fn keep_programs(&mut self, search: &OsStr) {
        let local = self.places.user_home.join(".local");
        for folder in std::env::split_paths(search).filter(|folder| folder.is_absolute()) {
            let is_installation = |parent: &&Path| {
                (folder.ends_with("bin") || folder.ends_with(".bin")) && !local.starts_with(parent)
            };
            for path in folder.parent().filter(is_installation).into_iter().chain([folder.as_path()]) {
                self.keep(path);
            }
        }
    }
}

/// The file that a command's first word stands for.
pub(in crate::sandbox) fn find_program(word: &Path, search: Option<&OsStr>, cwd: &Path) -> Option<PathBuf> {
    if word.components().count() > 1 {
        return Some(cwd.join(word)).filter(|path| path.is_file());
    }
    std::env::split_paths(search?).map(|folder| cwd.join(folder).join(word)).find(|path| path.is_file())
}

/// A file, and the packages that it was installed among.
pub(in crate::sandbox) fn with_packages(file: PathBuf) -> impl Iterator<Item = PathBuf> {
    let holds_packages =
        |folder: &&Path| folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists();
    let packages = [&file, &paths::real(&file)]
        .map(|path| path.ancestors().filter(holds_packages).last().map(Path::to_owned));
    packages.into_iter().flatten().chain([file])
}
