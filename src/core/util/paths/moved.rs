//! Places in the user's home that an environment variable can put elsewhere.

use std::path::{Path, PathBuf};

use super::{Places, real};

/// The usual place, the variable, and where the place is beneath the variable's value.
const MOVES: [(&str, &str, &str); 9] = [
    (".claude", "CLAUDE_CONFIG_DIR", ""),
    (".claude.json", "CLAUDE_CONFIG_DIR", ".claude.json"),
    (".codex", "CODEX_HOME", ""),
    (".copilot", "COPILOT_HOME", ""),
    (".gemini", "GEMINI_CLI_HOME", ".gemini"),
    (".opencode/opencode.json", "OPENCODE_CONFIG", ""),
    (".opencode", "OPENCODE_CONFIG_DIR", ""),
    (".config", "XDG_CONFIG_HOME", ""),
    (".local/share", "XDG_DATA_HOME", ""),
];

/// The places that this process's environment has moved.
pub struct Moves(Vec<(&'static str, PathBuf)>);

impl Moves {
    /// Each other place of what is usually at `path` in the home folder: a moved folder, and the rest.
    pub fn of<'a>(&'a self, path: &'a str) -> impl Iterator<Item = (&'a Path, &'a str)> {
        self.0.iter().filter_map(move |(usual, moved)| {
            let rest = path.strip_prefix(usual).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some((moved.as_path(), rest))
        })
    }

    /// Each other place of `path`, in full.
    pub fn paths<'a>(&'a self, path: &'a str) -> impl Iterator<Item = PathBuf> {
        self.of(path).map(|(moved, rest)| moved.iter().chain(Path::new(rest).iter().skip(1)).collect())
    }
}

impl Places {
    pub fn moves(&self) -> Moves {
        let moved = |(usual, variable, beneath): (&'static str, &str, &str)| {
            let named = std::env::var_os(variable).map(PathBuf::from).filter(|path| path.is_absolute())?;
            let path = Some(named.join(beneath)).filter(|path| *path != self.user_home.join(usual))?;
            Some((usual, real(&path)))
        };
        Moves(MOVES.into_iter().filter_map(moved).collect())
    }

    /// Where programs look for what is usually at `path` in the home folder.
    pub fn in_home(&self, path: &str) -> PathBuf {
        self.moves().paths(path).next().unwrap_or_else(|| self.user_home.join(path))
    }
}
