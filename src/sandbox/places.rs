//! The well-known places of `places.txt`, as rules.

use std::ffi::OsStr;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use super::git::config::GitConfig;
use super::settings::Format;
use super::{Access, Network, Reserved, Rule, Sandbox, SandboxError, profile};
use crate::core::config::Setup;
use crate::core::gate::protect;
use crate::core::util::document::Document;
use crate::core::util::paths::Search;
use crate::core::util::{files, paths};

/// A bound on the files of settings that include one another.
const MAX_SETTINGS: usize = 128;

#[derive(Clone, Copy)]
struct Line {
    /// The agent that it is for. Empty if it is for every command.
    agent: &'static str,
    kind: &'static str,
    path: &'static str,
    /// A variable, or whatever else its kind takes.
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
        let named = std::env::var_os(self.more.filter(|_| !matches!(self.kind, "blank" | "only"))?)?;
        Some(PathBuf::from(named)).filter(|path| path.is_absolute())
    }

    fn format(&self) -> Option<Format> {
        match self.kind {
            "lines" => Some(Format::Lines(None)),
            "only" => Some(Format::Lines(self.more)),
            "toml" => Some(Format::Toml),
            "xml" => Some(Format::Xml),
            "git" => Some(Format::Git),
            "shell" => Some(Format::Shell),
            _ => None,
        }
    }
}

impl Sandbox {
    pub(super) fn add_usual_places(&mut self) {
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

    pub(super) fn hide_credentials(&mut self, stores: &[PathBuf]) {
        let own = lines().filter(|line| matches!(line.kind, "hidden" | "private"));
        let own: Vec<_> =
            own.flat_map(|line| line.moved().into_iter().chain([self.expanded(line.path)])).collect();
        let moves = self.moves();
        let hidden: Vec<_> = stores.iter().chain(&own).flat_map(|path| spellings(&moves, path)).collect();
        for path in &hidden {
            self.hide(path);
        }
        for line in usual().filter(|line| line.kind == "blank") {
            for path in spellings(&moves, &self.expanded(line.path)) {
                let blank = Access::Blank(line.more.unwrap_or_default().to_owned());
                self.add(&path, if path.is_file() { blank } else { Access::Hidden });
            }
        }
        for (path, format, text, shown) in self.settings() {
            // What a shell reads may be a store that is hidden whole.
            let is_store = || hidden.iter().any(|store| paths::real(store) == paths::real(&path));
            let is_replaced = match format {
                Format::Shell => shown != text && !is_store(),
                _ => shown != text || hidden.contains(&path),
            };
            if is_replaced {
                self.add(path, Access::Blank(shown));
            }
        }
    }

    /// Where tools' settings may be.
    pub(super) fn settings_files(&self) -> Vec<(PathBuf, Format)> {
        let moves = self.moves();
        let files = |line: Line| {
            let paths = spellings(&moves, &self.expanded(line.path)).into_iter().chain(line.moved());
            Some(paths.zip(std::iter::repeat(line.format()?)))
        };
        usual().filter(|line| line.format().is_some()).filter_map(files).flatten().collect()
    }

    /// Each of those files that is there, with its format, its text, and that text without its logins.
    fn settings(&self) -> Vec<(PathBuf, Format, String, String)> {
        let (mut unread, mut found) = (self.settings_files(), Vec::<(PathBuf, _, _, _)>::new());
        while let Some((path, format)) = unread.pop().filter(|_| found.len() < MAX_SETTINGS) {
            let Some(text) = path.is_file().then(|| Document::text_if_ordinary(&path)).flatten() else {
                continue;
            };
            if let Some(config) = matches!(format, Format::Git).then(|| GitConfig::parse(&text)).flatten() {
                let includes =
                    config.entries().filter(|(key, _)| key.starts_with("include") && key.ends_with(".path"));
                let beside = |named| path.with_file_name("").join(self.expanded(named));
                unread.extend(includes.filter_map(|(_, named)| Some((beside(named?), format))));
            }
            if matches!(format, Format::Shell) {
                // What is in the project is its own, and git must not see it changed.
                let is_new = |file: &PathBuf| {
                    *file != path
                        && !found.iter().any(|(own, ..)| own == file)
                        && !(self.places.has_project() && paths::real(file).starts_with(&self.places.project))
                };
                let named = profile::sourced(&text).map(|named| self.expanded(&named));
                unread.splice(..0, named.filter(is_new).map(|file| (file, format)));
            }
            let shown = format.without_logins(&text);
            found.push((path, format, text, shown));
        }
        found
    }

    /// Adds a text to the settings that are shown at `path`, which need not be there.
    pub fn append(&mut self, path: impl Into<PathBuf>, text: &str) -> &mut Self {
        let path = path.into();
        let shown = match self.rules.iter().rfind(|rule| rule.path == path).map(|rule| &rule.access) {
            Some(Access::Blank(shown)) => shown.clone(),
            Some(Access::Hidden) => String::new(),
            _ => Document::text_if_ordinary(&path).map(|own| own + "\n").unwrap_or_default(),
        };
        self.add(path, Access::Blank(shown + text))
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
        for path in protect::frozen_in_project() {
            self.freeze(folder.join(path));
        }
    }

    /// Keeps a command from putting a program where one outside would be started by name. The project's own
    /// top folder is passed over, since `git` or `node` may be the name of anything there.
    pub(super) fn freeze_started(&mut self, setup: &Setup) {
        let opened = setup.config.sandbox.writable(&setup.places);
        let search = Search::own(&setup.places, &setup.project.cwd, &opened);
        for folder in search.writable().filter(|folder| !setup.project.cwd.starts_with(folder)) {
            for line in usual().filter(|line| line.kind == "started") {
                for name in line.more.unwrap_or_default().split_whitespace().chain([line.path]) {
                    self.freeze(folder.join(name));
                }
            }
        }
    }

    /// Lets a project's install step write the hooks that it keeps among frozen files.
    pub(super) fn copy_installed_hooks(&mut self, root: &Path) {
        for folder in usual().filter(|line| line.kind == "copied").map(|line| root.join(line.path)) {
            if folder.parent().is_some_and(|frozen| frozen.is_dir() && !frozen.is_symlink()) {
                // As the step would leave it, so that git does not see it.
                let _ = std::fs::create_dir(&folder)
                    .and_then(|()| std::fs::write(folder.join(".gitignore"), "*"));
                self.add(folder, Access::Copied);
            }
        }
    }

    /// A tool that cannot link from its store into the project would make another there, and the same tool
    /// outside would then refuse what it installed. It is told to use the one that it does outside.
    pub(super) fn name_stores(&mut self) {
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

    /// Lets an agent use its own files and login.
    pub fn agent(&mut self, name: &str, cwd: &Path) -> &mut Self {
        for (line, path) in self.agents_places(|line| line.agent == name, cwd) {
            match line.kind {
                "private" => self.rules.retain(|rule| rule.path != path || !rule.access.hides()),
                "empty" => drop(self.add(path, Access::Empty)),
                "scratch" => drop(self.add(made(&line, path), Access::Scratch)),
                "saved" => drop(self.write(made(&line, path))),
                _ => {}
            }
        }
        self
    }

    /// For the commands of an agent that is itself outside, and was started in `cwd`. Shows what it keeps for
    /// them to read.
    pub fn beside_agent(&mut self, cwd: &Path) {
        for (_, path) in self.agents_places(|line| line.kind == "shown", cwd) {
            self.read(path);
        }
    }

    /// Makes the frozen files that such an agent writes itself, so that none of its own is set aside.
    pub fn reserve_agents_files(cwd: &Path) -> Vec<Reserved> {
        let is_needed =
            |line: &Line| line.kind == "reserved" && line.more.and_then(std::env::var_os).is_some();
        let names = lines().filter(is_needed).map(|line| line.path);
        names.filter_map(|name| Reserved::ignored_file(cwd, name, "{}\n")).collect()
    }

    fn agents_places(&self, is_wanted: impl Fn(&Line) -> bool, cwd: &Path) -> Vec<(Line, PathBuf)> {
        let folder = cwd.to_string_lossy().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let moves = self.moves();
        let place = |line: Line| {
            let named = self.expanded(&line.path.replace("{folder}", &folder));
            (line, spellings(&moves, &named).pop().unwrap_or(named))
        };
        lines().filter(|line| !line.agent.is_empty() && is_wanted(line)).map(place).collect()
    }

    /// Puts a private folder in the place of the user's home, with only toolchains and caches in it.
    pub fn empty_home(&mut self) -> &mut Self {
        self.add(self.places.user_home.clone(), Access::Empty)
    }

    /// As [`Sandbox::empty_home`], and makes `folder` the command's home. Tools are told where their
    /// toolchains and caches are, and find those and their settings in it too.
    pub fn private_home(&mut self, folder: impl Into<PathBuf>) -> &mut Self {
        let moves = self.moves();
        for line in usual().filter(|line| matches!(line.kind, "cache" | "apart" | "toolchain")) {
            let path = self.place(&line, &moves);
            if let Some(variable) = line.more.filter(|_| path.exists()) {
                self.set(variable, path);
            }
        }
        let folder = folder.into();
        for (path, .., shown) in
            self.settings().into_iter().filter(|(_, format, ..)| !matches!(format, Format::Shell))
        {
            // A tool whose settings cannot be copied is only without them. Git's would name the user.
            let own = path.strip_prefix(&self.places.user_home).ok().map(|rest| folder.join(rest));
            if let Some(own) = own.filter(|own| !own.ends_with(".gitconfig") && !own.ends_with("git/config"))
            {
                let _ = files::create_folder(&own.with_file_name("")).map(|()| std::fs::write(own, shown));
            }
        }
        for line in usual().filter(|line| line.kind == "cache") {
            let own = line.path.strip_prefix("~/").map(|rest| (self.place(&line, &moves), folder.join(rest)));
            self.aliases.extend(own);
        }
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

    fn place(&self, line: &Line, moves: &[(PathBuf, PathBuf)]) -> PathBuf {
        let named = self.expanded(line.path);
        line.moved().or_else(|| spellings(moves, &named).pop()).unwrap_or(named)
    }

    /// The folders that a variable has moved: from where, and to where.
    fn moves(&self) -> Vec<(PathBuf, PathBuf)> {
        let folders = lines().filter(|line| matches!(line.kind, "scratch" | "cache" | "moved"));
        folders
            .filter_map(|line| Some((line.moved()?, line.path)))
            .map(|(to, from)| (self.expanded(from), to))
            .collect()
    }

    fn spellings(&self, path: &Path) -> Vec<PathBuf> {
        spellings(&self.moves(), path)
    }
}

/// Whether a frozen file is empty, or has only settings that start nothing and allow nothing.
#[cfg(target_os = "linux")]
pub(super) fn says_only_what_is_harmless(path: &Path) -> bool {
    fn are_harmless(settings: &serde_json::Value, starts: &str) -> bool {
        let is_harmless = |(name, value): (&String, _)| match name.starts_with('[') {
            true => are_harmless(value, starts),
            false => starts.split(' ').any(|start| name.starts_with(start)),
        };
        settings.as_object().is_some_and(|all| all.iter().all(is_harmless))
    }
    let line = usual().find(|line| line.kind == "harmless" && path.ends_with(line.path));
    line.and_then(|line| line.more).zip(Document::text_if_ordinary(path)).is_some_and(|(starts, text)| {
        let settings: Result<Option<serde_json::Value>, _> =
            jsonc_parser::parse_to_serde_value(&text, &Default::default());
        settings.is_ok_and(|settings| settings.is_none_or(|settings| are_harmless(&settings, starts)))
    })
}

/// A folder that cannot be made is only missing inside too.
fn made(line: &Line, path: PathBuf) -> PathBuf {
    if line.path.ends_with('/') && !path.exists() {
        let _ = files::create_folder(&path);
    }
    path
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
    let usual = "empty kept moved hidden blank cache apart store toolchain frozen started copied harmless default unset agent service";
    for line in lines().filter(|line| line.format().is_none()) {
        let known = if line.agent.is_empty() { usual } else { "scratch private empty saved shown reserved" };
        assert!(known.split(' ').any(|kind| kind == line.kind), "{} {}", line.kind, line.path);
    }
}
