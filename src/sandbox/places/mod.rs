//! The well-known places of `places.txt`, and where each is on this machine. Each module makes rules of some.

mod agents;
mod home;
mod logins;
mod machine;
mod project;

use std::path::{Path, PathBuf};

pub(super) use machine::{find_program, with_packages};
pub use project::hook_folders;
#[cfg(target_os = "linux")]
pub(super) use project::says_only_what_is_harmless;

use super::Sandbox;
use super::settings::Format;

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
    include_str!("../places.txt").lines().filter(|line| !line.starts_with('#')).filter_map(move |line| {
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

/// A path, and then where it is if its folder has been moved.
fn spellings(moves: &[(PathBuf, PathBuf)], path: &Path) -> Vec<PathBuf> {
    let moved = moves.iter().filter_map(|(from, to)| Some(to.join(path.strip_prefix(from).ok()?)));
    [path.to_owned()].into_iter().chain(moved.map(|path| path.components().collect())).collect()
}

#[test]
fn every_line_is_of_a_known_kind() {
    let usual = "empty kept moved hidden blank cache apart store toolchain frozen started hooks copied harmless default unset agent service";
    for line in lines().filter(|line| line.format().is_none()) {
        let known = if line.agent.is_empty() { usual } else { "scratch private empty saved shown reserved" };
        assert!(known.split(' ').any(|kind| kind == line.kind), "{} {}", line.kind, line.path);
    }
}
