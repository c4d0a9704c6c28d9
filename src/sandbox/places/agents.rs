//! An agent's own files.

use std::path::{Path, PathBuf};

use super::{Line, lines, spellings};
use crate::core::util::files;
use crate::sandbox::{Access, Reserved, Sandbox};

impl Sandbox {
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
}

/// A folder that cannot be made is only missing inside too.
fn made(line: &Line, path: PathBuf) -> PathBuf {
    if line.path.ends_with('/') && !path.exists() {
        let _ = files::create_folder(&path);
    }
    path
}
