//! The files that an argument names, and whether harming them is the project's own business.

use std::path::{Path, PathBuf};

use super::{Site, Stream, Walker};
use crate::core::shell::catalogue::Role;
use crate::core::shell::syntax::HOLE;
use crate::core::shell::{Command, Risk, Target, TargetKind, shown};
pub(super) use crate::core::util::paths::Zone;
use crate::core::util::paths::{self, Access, Manner, Touch};

pub const TEMPORARY: &str = "/tmp";
const HARMLESS_DEVICES: [&str; 9] =
    ["null", "zero", "stdin", "stdout", "stderr", "tty", "random", "urandom", "fd"];
const WILDCARDS: [char; 3] = ['*', '?', '['];

/// No longer path can be opened.
const MAX_PATH: usize = 4096;
const FUEL_PER_TOUCH: usize = 128;

impl Walker<'_> {
    /// Records that `command` uses `text` as a file, and raises its risk if that does harm.
    pub(super) fn touch(&mut self, command: &mut Command, text: &str, role: Role) {
        let access = match role {
            Role::List => Access::List,
            Role::Read | Role::ReadTree => Access::Read,
            _ => Access::Write,
        };
        if text.is_empty() || text == "-" || self.is_device(command, text, access) {
            return;
        }
        if access == Access::Write {
            command.raise(if self.site == Site::Remote { Risk::RemoteCommand } else { Risk::Local }, None);
        }
        if self.site != Site::Here {
            // Secrets are secrets on any machine, and a container's root holds all its data.
            match role {
                Role::Read | Role::ReadTree => self.mention(command, text, access),
                Role::Delete if matches!(text, "/" | "/*") => command.raise(Risk::DeleteData, Some(text)),
                _ => {}
            }
            return;
        }
        for path in self.absolute(text) {
            if !self.spend(FUEL_PER_TOUCH + 4 * path.len()) {
                return;
            }
            if path.starts_with(HOLE) || path.len() > MAX_PATH {
                if role == Role::Delete {
                    command.raise(Risk::DeleteOutside, Some(&path));
                }
                // Whatever the folder is, the rest of the name may be telling.
                let rest = path.rsplit(HOLE).next().filter(|rest| rest.len() > 1 && rest.len() < MAX_PATH);
                let guess = rest.map(|rest| format!("~/{rest}")).filter(|_| access == Access::Read);
                command.touches.extend(guess.map(|guess| self.places.touch(&guess, Path::new("/"), access)));
                continue;
            }
            for touch in self.reached(&path.replace(HOLE, "*"), access, role) {
                if !self.may_be_listed(text, &touch) {
                    continue;
                }
                if let Some(risk) = self.harm(&touch, role, path.ends_with('/')) {
                    command.raise(risk, Some(&touch.named.to_string_lossy()));
                }
                command.touches.push(touch);
            }
        }
    }

    fn is_device(&self, command: &mut Command, text: &str, access: Access) -> bool {
        let Some(device) = text.strip_prefix("/dev/").filter(|rest| !rest.contains("..")) else {
            return false;
        };
        let mut parts = device.split('/');
        match parts.next().unwrap_or_default() {
            "shm" => return false,
            "tcp" | "udp" => {
                let value = shown(parts.next().unwrap_or_default());
                let target = Target { kind: TargetKind::Host, value, sends: true };
                command.raise(if target.is_loopback() { Risk::Local } else { Risk::Upload }, Some(text));
                command.targets.push(target);
            }
            name if access == Access::Write && !HARMLESS_DEVICES.contains(&name) => {
                command.raise(Risk::Disk, Some(text));
            }
            _ => {}
        }
        true
    }

    /// `text` from each folder that the shell may be in.
    pub(super) fn absolute(&self, text: &str) -> Vec<String> {
        let text = if text.starts_with("~/") { self.tilde(text) } else { text.to_owned() };
        match text.starts_with(['/', HOLE]) {
            true => vec![text],
            false => self.folders.iter().map(|folder| format!("{folder}/{text}")).collect(),
        }
    }

    pub(super) fn likeliest(&self, text: &str) -> PathBuf {
        paths::normal(Path::new(self.absolute(text).first().map_or("", String::as_str)))
    }

    /// A pattern counts as written too, since the script may yet create what it matches.
    fn reached(&mut self, path: &str, access: Access, role: Role) -> Vec<Touch> {
        let deep = matches!(role, Role::ReadTree | Role::EditTree | Role::Delete);
        let mut names = vec![(path.to_owned(), deep)];
        if access != Access::List && path.contains(WILDCARDS) {
            names.extend(self.matches(path).into_iter().map(|name| (name, deep)));
            let stem = path.trim_end_matches('*');
            let folder = stem.trim_end_matches(['*', '/']);
            if !stem.ends_with('/') {
                names.extend((stem != path).then(|| (stem.to_owned(), false)));
            } else if path.contains("/**") || !self.places.user_home.starts_with(folder) {
                let is_outside = self.zone(&paths::real(Path::new(folder))) == Zone::Outside;
                names.extend(is_outside.then(|| (format!("{folder}/"), true)));
            }
        }
        let manner = match role {
            Role::Create => Manner::Adds,
            Role::Delete => Manner::Removes,
            _ => Manner::Changes,
        };
        let touch = |(name, deep): (String, bool)| {
            let touch = self.places.touch(&name, Path::new("/"), access);
            Touch { recursive: deep && !touch.real.is_file(), manner, ..touch }
        };
        names.into_iter().map(touch).collect()
    }

    /// The files that a pattern matches now. `**` is followed into hidden folders, one level down.
    fn matches(&mut self, pattern: &str) -> Vec<String> {
        let mut found = vec![String::new()];
        let mut is_search = false;
        for part in pattern.split('/').filter(|part| !part.is_empty()) {
            if !part.contains(WILDCARDS) {
                found.iter_mut().for_each(|path| path.extend(["/", part]));
                continue;
            }
            let folders = std::mem::take(&mut found);
            if part == "**" {
                is_search = true;
                found.clone_from(&folders);
            }
            let part = if part == "**" { ".*" } else { part };
            let hidden_too = part.starts_with('.') || (is_search && part != "*");
            let fits = matcher(part);
            for folder in folders {
                for entry in std::fs::read_dir(format!("{folder}/")).into_iter().flatten().flatten() {
                    let name = entry.file_name().to_string_lossy().into_owned();
                    if !self.spend(16) {
                        return Vec::new();
                    }
                    if (hidden_too || !name.starts_with('.')) && fits(&name) {
                        found.push(format!("{folder}/{name}"));
                    }
                }
            }
        }
        found.retain(|path| Path::new(path).symlink_metadata().is_ok());
        self.spend(found.len() * FUEL_PER_TOUCH);
        found
    }

    pub(super) fn zone(&self, path: &Path) -> Zone {
        self.places.zone(path)
    }

    /// What a deletion risks. The gate judges other writes, as it does those of any tool.
    fn harm(&self, touch: &Touch, role: Role, through_link: bool) -> Option<Risk> {
        if role != Role::Delete {
            return None;
        }
        // Deleting a link leaves what it points to.
        let link = touch.named.parent().zip(touch.named.file_name()).filter(|_| !through_link);
        let link = link.map(|(folder, name)| paths::real(folder).join(name));
        let path = link.filter(|link| link.is_symlink()).unwrap_or_else(|| touch.real.clone());
        let everything = |rest: &Path| ["", "*", ".git"].iter().any(|all| rest == Path::new(all));
        match self.zone(&path) {
            Zone::Outside => Some(Risk::DeleteOutside),
            Zone::Scratch => None,
            Zone::Project => {
                let rest = path.strip_prefix(&self.places.project).ok()?;
                let is_history = rest.starts_with(".git/objects") || rest.starts_with(".git/refs");
                (everything(rest) || is_history).then_some(Risk::DiscardWork)
            }
        }
    }

    /// `cp`, `ln` and `mv`: the last operand is the destination, unless an option gave one.
    pub(super) fn transfer(
        &mut self,
        command: &mut Command,
        sources: &[&str],
        destination: &str,
        role: Role,
    ) {
        let folder = self.likeliest(destination);
        let is_folder =
            sources.len() > 1 || destination.ends_with('/') || folder.is_dir() || self.made.contains(&folder);
        let stays = self.zone(&folder) == Zone::Project;
        for source in sources {
            if !self.spend(destination.len()) {
                return;
            }
            let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
            let new = if is_folder { format!("{destination}/{name}") } else { destination.to_owned() };
            let before = command.touches.len();
            self.touch(command, source, Role::ReadTree);
            match role {
                Role::Move if stays => {
                    let reads = command.touches.iter().skip(before);
                    let writes: Vec<_> = reads
                        .map(|read| Touch { access: Access::Write, manner: Manner::Removes, ..read.clone() })
                        .collect();
                    command.touches.extend(writes);
                }
                Role::Move => self.touch(command, source, Role::Delete),
                _ => {}
            }
            let before = command.touches.len();
            self.touch(command, &new, Role::Overwrite);
            // A folder put in another's place replaces what is beneath that.
            if name != "." && self.likeliest(source).is_dir() {
                command.touches.iter_mut().skip(before).for_each(|touch| touch.recursive = true);
            }
            // `cp -r a/. b` and `rsync a/ b` put what is in `a` straight into `b`.
            if name == "." || (source.ends_with('/') && command.words.first().is_some_and(|w| w == "rsync")) {
                self.fill(command, destination);
            }
            let content = self.content(source);
            self.remember(&new, content, false);
        }
    }

    /// Files whose names are not known go into `folder`, so any file beneath it may be replaced. That
    /// is not held against the folders that hold everything, or all unpacking would be refused.
    pub(super) fn fill(&mut self, command: &mut Command, folder: &str) {
        let before = command.touches.len();
        self.touch(command, folder, Role::Create);
        let (home, project) = (&self.places.user_home, &self.places.project);
        for touch in command.touches.iter_mut().skip(before) {
            touch.recursive =
                !project.starts_with(&touch.real) && !home.join(".local").starts_with(&touch.real);
        }
    }

    pub(super) fn remember(&mut self, file: &str, content: Stream, append: bool) {
        let path = self.likeliest(file);
        let old = self.written.remove(&path).filter(|_| append);
        let content = Stream::joined(old.into_iter().chain([content]).collect());
        self.spend(content.text().len() / 16);
        self.written.insert(path, content);
    }

    /// What reading `file` gives.
    pub(super) fn content(&self, file: &str) -> Stream {
        let written = (!self.written.is_empty()).then(|| self.written.get(&self.likeliest(file))).flatten();
        written.cloned().unwrap_or_else(|| Stream::File(file.into()))
    }

    pub(super) fn change_folder(&mut self, to: &str) {
        self.variables.set("OLDPWD", self.folders.iter().take(1).cloned().collect());
        let known = |path: String| match path.starts_with(HOLE) || path.len() > MAX_PATH {
            true => HOLE.to_string(),
            false => paths::normal(Path::new(&path)).to_string_lossy().into_owned(),
        };
        let folders = self.absolute(to).into_iter().map(known).collect();
        self.folders.clear();
        self.may_be_in(folders);
        self.spend(self.folders.iter().map(String::len).sum());
    }
}

/// A glob that cannot be read could stand for any name.
fn matcher(pattern: &str) -> Box<dyn Fn(&str) -> bool + '_> {
    if !pattern.contains(['?', '[']) {
        return Box::new(move |name| crate::core::shell::pattern::wildcard(pattern, name));
    }
    // At the start of a glob, `!` would negate it.
    let glob = if pattern.starts_with('!') { format!("\\{pattern}") } else { pattern.to_owned() };
    let is_unreadable = fast_glob::validate(&glob).is_err();
    Box::new(move |name| is_unreadable || fast_glob::glob_match(&glob, name))
}
