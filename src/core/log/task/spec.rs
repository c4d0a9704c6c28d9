//! What a task was asked to do, fixed when it opens.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::core::util::pattern::levelled;
use crate::core::util::words;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    /// Free text, which grants nothing.
    pub goal: String,
    pub repository: PathBuf,
    pub base: ObjectId,
    pub target: Target,
    pub scope: Vec<ScopePath>,
    pub builder: Worker,
    pub reviewer: Worker,
    #[serde(default, rename = "setup", skip_serializing_if = "Option::is_none")]
    pub set_up: Option<SetUp>,
    pub verify: Vec<Check>,
    /// What an approval lets be done with the candidate.
    pub actions: Vec<Action>,
    pub budget: Budget,
    pub reach: Reach,
    /// The config that was named, if one was.
    pub config: Option<PathBuf>,
}

impl Spec {
    /// Whether a path, relative to the repository's root, may be changed.
    pub fn allows(&self, path: &Path) -> bool {
        self.scope.iter().any(|allowed| allowed.covers(path))
    }

    pub fn scope_text(&self) -> String {
        self.scope.iter().map(ScopePath::as_str).collect::<Vec<_>>().join(", ")
    }
}

/// Where the change is meant to go.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub branch: String,
    /// The name of the remote that it is published to.
    pub remote: Option<String>,
    /// Where that remote pushes, without credentials.
    pub url: Option<String>,
}

words!(WorkerKind {
    ClaudeCode = "claude-code",
    Codex = "codex",
    Opencode = "opencode",
    Gemini = "gemini",
    Cmd = "cmd",
    Container = "container",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Worker {
    pub kind: WorkerKind,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub command: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// By digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpus: Option<String>,
}

impl Worker {
    pub fn of(kind: WorkerKind) -> Self {
        Self { kind, command: Vec::new(), model: None, image: None, memory: None, cpus: None }
    }
}

/// As it is typed after `--builder`.
impl fmt::Display for Worker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words: Vec<_> = self.image.iter().chain(&self.command).cloned().collect();
        match &self.model {
            _ if !words.is_empty() => write!(f, "{}:{}", self.kind, typed(&words)),
            Some(model) => write!(f, "{} ({model})", self.kind),
            None => write!(f, "{}", self.kind),
        }
    }
}

/// What installs the project's dependencies in the copy: before the builder, and again before the checks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SetUp {
    pub commands: Vec<Check>,
    /// Whether they were chosen from the project's files, and not by a person.
    pub proposed: bool,
    /// The registries that they, and the builder, may reach.
    pub hosts: Vec<String>,
}

/// One command of the set-up or the verification.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub command: Vec<String>,
    pub timeout_seconds: Option<u64>,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&typed(&self.command))
    }
}

fn typed(words: &[String]) -> String {
    shlex::try_join(words.iter().map(String::as_str)).unwrap_or_else(|_| words.join(" "))
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Budget {
    /// Launches of the builder and the reviewer together.
    pub calls: u32,
    pub retries: u32,
    /// Of workers and verification. Waiting for a person costs none.
    pub seconds: u64,
    pub cost_usd: Option<f64>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { calls: 8, retries: 2, seconds: 1800, cost_usd: None }
    }
}

/// What the sandbox lets through beyond its defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Reach {
    /// For the builder and the reviewer.
    pub hosts: Vec<String>,
    pub verify_hosts: Vec<String>,
    pub read: Vec<PathBuf>,
    /// The names of variables that the builder and the reviewer are given.
    pub env: Vec<String>,
}

macro_rules! checked {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

checked!(
    /// The whole hash of a commit or a tree, so never an option or a name that can move.
    ObjectId
);
checked!(
    /// Something that is done with an approved candidate, such as `merge`.
    Action
);
checked!(
    /// A file or folder of the repository, or `.` for all of it. It is matched letter for letter.
    ScopePath
);

impl std::str::FromStr for ObjectId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_hash = matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_hash.then(|| Self(text.to_ascii_lowercase())).ok_or_else(|| format!("{text:?} is not a Git hash"))
    }
}

impl ObjectId {
    pub fn short(&self) -> &str {
        self.0.split_at(12).0
    }
}

impl std::str::FromStr for Action {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let is_plain =
            |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"._-".contains(&byte);
        ((2..=80).contains(&text.len()) && text.bytes().all(is_plain))
            .then(|| Self(text.to_owned()))
            .ok_or_else(|| format!("{text:?} is not an action: use 2 to 80 of a-z, 0-9, `.`, `_` and `-`"))
    }
}

impl Action {
    pub fn merge() -> Self {
        Self("merge".to_owned())
    }

    /// The one action that Lodestar carries out itself.
    pub fn publish() -> Self {
        Self("publish".to_owned())
    }
}

impl std::str::FromStr for ScopePath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let tree = text.strip_suffix("/**").unwrap_or(text);
        let names: Vec<_> = tree.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        let why = if text.trim().is_empty() {
            "it is empty; `.` is the whole repository"
        } else if text.starts_with('/') || names.contains(&"..") {
            "give it from the repository's root, without `..`"
        } else if names.iter().any(|name| Self::is_git(name)) {
            "Git's own files are never in scope"
        } else if tree.contains(['*', '\0']) {
            "name a file or a folder, not a pattern"
        } else {
            return Ok(Self(if names.is_empty() { ".".to_owned() } else { names.join("/") }));
        };
        Err(format!("{text:?} cannot be in the scope: {why}"))
    }
}

impl ScopePath {
    pub fn covers(&self, path: &Path) -> bool {
        self.0 == "." || path.starts_with(&self.0)
    }

    /// Whether some file system takes this name for `.git`.
    pub fn is_git(name: &str) -> bool {
        levelled(name)
            .split(['\\', ':'])
            .any(|part| matches!(part.trim_end_matches(['.', ' ']), ".git" | "git~1"))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    #[test]
    fn a_scope_covers_whole_names_beneath_it() {
        for typed in ["src", "./src/", "src/**", "src//."] {
            let scope: ScopePath = typed.parse().unwrap();
            let covers =
                ["src", "src/a/b", "src2/a", "Src/a", "a/src"].map(|path| scope.covers(path.as_ref()));
            assert_eq!(covers, [true, true, false, false, false], "{typed}");
        }
        for typed in ["", "/etc", "/**", "../x", "a/../b", ".git", "a/.GIT/hooks", ".git.", "src/*.rs"] {
            assert!(typed.parse::<ScopePath>().is_err(), "{typed}");
        }
    }

    #[test]
    fn an_action_has_one_spelling() {
        for typed in ["Merge", "merge ", "me\u{200b}rge", "m\u{435}rge", "m"] {
            assert!(typed.parse::<Action>().is_err(), "{typed}");
        }
        assert_eq!("merge".parse(), Ok(Action::merge()));
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_scope_stays_inside_and_reads_back(typed in r"(\.|/|a|\.git|\*| ){0,8}") {
            if let Ok(scope) = typed.parse::<ScopePath>() {
                prop_assert!(crate::core::util::paths::normal(&Path::new("/r").join(scope.as_str())).starts_with("/r"));
                prop_assert!(scope.as_str().trim().is_empty() || scope.as_str().parse() == Ok(scope.clone()));
            }
        }
    }
}
