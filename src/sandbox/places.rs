//! The well-known places of `places.txt`, as rules.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::{Access, Network, Rule, Sandbox, SandboxError, npmrc};
use crate::core::gate::protect;
use crate::core::util::{files, paths};

#[derive(Clone, Copy)]
struct Line {
    /// The agent that it is for. Empty if it is for every command.
    agent: &'static str,
    kind: &'static str,
    path: &'static str,
    /// A variable, a blank file's text, or a reason.
    more: Option<&'static str>,
}

fn lines() -> impl Iterator<Item = Line> {
    let mut agent = "";
    include_str!("places.txt").lines().filter(|line| !line.starts_with('#')).filter_map(move |line| {
        if let Some(names) = line.strip_prefix('[') {
            agent = names.trim_end_matches(']');
            return None;
        }
        let mut words = line.splitn(3, ' ');
        Some(Line { agent, kind: words.next()?, path: words.next()?, more: words.next() })
    })
}

fn usual() -> impl Iterator<Item = Line> {
    lines().take_while(|line| line.agent.is_empty())
}

impl Line {
    /// Where its variable puts it.
    fn moved(&self) -> Option<PathBuf> {
        let named = std::env::var_os(self.more.filter(|_| self.kind != "blank")?)?;
        Some(PathBuf::from(named)).filter(|path| path.is_absolute())
    }
}

impl Sandbox {
    pub(super) fn add_usual_places(&mut self) {
        self.add("/dev", Access::Devices);
        for line in usual() {
            match line.kind {
                "empty" => drop(self.add(line.path, Access::Empty)),
                "kept" | "toolchain" => drop(self.keep(self.place(&line))),
                "scratch" => drop(self.add(self.made(&line, self.place(&line)), Access::Scratch)),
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
            for path in self.spellings(&self.expanded(path)) {
                self.freeze(path);
            }
        }
    }

    pub(super) fn hide_credentials(&mut self, stores: &[PathBuf]) {
        let own = usual().filter(|line| line.kind == "hidden");
        let own: Vec<_> =
            own.flat_map(|line| line.moved().into_iter().chain([self.expanded(line.path)])).collect();
        let moves = self.moves();
        for path in stores.iter().chain(&own).flat_map(|path| spellings(&moves, path)) {
            self.hide(path);
        }
        for line in usual().filter(|line| line.kind == "blank") {
            for path in spellings(&moves, &self.expanded(line.path)) {
                self.add(path, Access::Blank(line.more.unwrap_or_default().to_owned()));
            }
        }
        for path in usual()
            .filter(|line| line.kind == "npmrc")
            .map(|line| self.expanded(line.path))
            .collect::<Vec<_>>()
        {
            self.add(&path, Access::Blank(npmrc::settings(&path)));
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
    pub(super) fn local_services(&self) -> Vec<Rule> {
        if matches!(self.network, Network::None | Network::Hosts(_)) && !self.network.has_all_loopback() {
            return Vec::new();
        }
        let (mut found, mut listening) = (Vec::new(), None);
        for line in usual().filter(|line| line.kind == "service") {
            let Some(start) = line.path.strip_suffix('*') else {
                found.push(line.path.into());
                continue;
            };
            let sockets = listening.get_or_insert_with(super::system::sockets).iter();
            found.extend(sockets.filter(|path| path.to_string_lossy().starts_with(start)).cloned());
        }
        found.into_iter().map(|path| Rule { path, access: Access::Socket }).collect()
    }

    /// Freezes the files in a project's folder that git, an agent or an editor would obey unasked.
    pub(super) fn freeze_steering(&mut self, folder: &Path) {
        let own = usual().filter(|line| line.kind == "frozen").map(|line| line.path);
        for path in protect::governing_files().chain(own).filter(|path| !path.starts_with(['~', '/'])) {
            self.freeze(folder.join(path.trim_start_matches("**/").trim_start_matches("./")));
        }
    }

    /// Lets an agent use its own files and login.
    pub fn agent(&mut self, name: &str, cwd: &Path) -> &mut Self {
        let folder = cwd.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        for line in lines().filter(|line| !name.is_empty() && line.agent == name) {
            let named = self.expanded(&line.path.replace("{folder}", &folder));
            let path = self.made(&line, self.spellings(&named).pop().unwrap_or(named));
            self.add(path, if line.kind == "saved" { Access::Write } else { Access::Scratch });
        }
        self
    }

    /// Puts a private folder in the place of the user's home, with only toolchains and caches in it.
    pub fn empty_home(&mut self) -> &mut Self {
        self.add(self.places.user_home.clone(), Access::Empty)
    }

    /// As [`Sandbox::empty_home`], and makes `folder` the command's home. Tools are told where their
    /// toolchains and caches are.
    pub fn private_home(&mut self, folder: impl Into<PathBuf>) -> &mut Self {
        for line in usual().filter(|line| matches!(line.kind, "scratch" | "toolchain")) {
            let path = self.place(&line);
            if let Some(variable) = line.more.filter(|_| path.exists()) {
                self.set(variable, path);
            }
        }
        let folder = folder.into();
        self.set("HOME", &folder);
        self.empty_home().write(folder)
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

    fn expanded(&self, path: &str) -> PathBuf {
        let path = path.trim_end_matches('/');
        path.strip_prefix("~/").map_or_else(|| path.into(), |rest| self.places.user_home.join(rest))
    }

    fn place(&self, line: &Line) -> PathBuf {
        line.moved().unwrap_or_else(|| self.expanded(line.path))
    }

    /// A folder that cannot be made is only missing inside too.
    fn made(&self, line: &Line, path: PathBuf) -> PathBuf {
        if line.path.ends_with('/') && !path.exists() {
            let _ = files::create_folder(&path);
        }
        path
    }

    /// The folders that a variable has moved: from where, and to where.
    fn moves(&self) -> Vec<(PathBuf, PathBuf)> {
        let scratch = lines().filter(|line| line.kind == "scratch");
        let moved = scratch.filter_map(|line| Some((line.moved()?, line.path)));
        moved.map(|(to, from)| (self.expanded(from), to)).collect()
    }

    fn spellings(&self, path: &Path) -> Vec<PathBuf> {
        spellings(&self.moves(), path)
    }
}

/// The file that a command's first word stands for.
pub(super) fn find_program(word: &Path, search: Option<&OsStr>, cwd: &Path) -> Option<PathBuf> {
    if word.components().count() > 1 {
        return Some(cwd.join(word)).filter(|path| path.is_file());
    }
    std::env::split_paths(search?).map(|folder| cwd.join(folder).join(word)).find(|path| path.is_file())
}

/// A file, and the packages that it was installed among.
pub(super) fn with_packages(file: PathBuf) -> impl Iterator<Item = PathBuf> {
    let holds_packages =
        |folder: &&Path| folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists();
    let packages = [&file, &paths::real(&file)]
        .map(|path| path.ancestors().filter(holds_packages).last().map(Path::to_owned));
    packages.into_iter().flatten().chain([file])
}

/// A path, and then where it is if its folder has been moved.
fn spellings(moves: &[(PathBuf, PathBuf)], path: &Path) -> Vec<PathBuf> {
    let moved = moves.iter().filter_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)));
    [path.to_owned()].into_iter().chain(moved.map(|path| path.components().collect())).collect()
}

#[test]
fn every_line_is_of_a_known_kind() {
    let kinds = [
        "empty",
        "kept",
        "hidden",
        "blank",
        "npmrc",
        "scratch",
        "toolchain",
        "frozen",
        "unset",
        "agent",
        "service",
    ];
    for line in lines() {
        let known: &[&str] = if line.agent.is_empty() { &kinds } else { &["scratch", "saved"] };
        assert!(known.contains(&line.kind), "{} {}", line.kind, line.path);
    }
}
