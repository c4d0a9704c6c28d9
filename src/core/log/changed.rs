//! The record of what an action did to the project's files.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::core::model::ActionId;
use crate::core::util::text::count;
use crate::core::util::words;

/// What the snapshots around an action found that it had changed. It names files, and holds nothing of them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Changes {
    pub total: u64,
    /// The first of them.
    pub files: Vec<ChangedFile>,
    /// The first of the commits that it made.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<Commit>,
    /// Why these may not be the action's changes, or not all of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub doubt: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Changed {
    pub action: ActionId,
    #[serde(flatten)]
    pub changes: Changes,
    /// For an undo, the actions that it took back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undoes: Vec<ActionId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ChangedFile {
    /// From the root of the work tree, or whole if it is in a linked one.
    pub path: String,
    pub how: How,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    /// How git says that it was made, such as `commit (amend)`.
    pub how: String,
    pub subject: String,
}

words!(How { Added = "added", Modified = "modified", Removed = "removed" });

impl ChangedFile {
    /// Whether it is a branch or the index, which commits stand for. Git's settings and hooks are files like any other.
    pub fn is_gits_own(&self) -> bool {
        let mut below = Path::new(&self.path).iter().skip_while(|part| *part != ".git").skip(1);
        below.clone().all(|part| part != "hooks")
            && below.any(|part| ["refs", "objects", "HEAD", "index"].iter().any(|own| part == *own))
    }
}

impl Changes {
    pub const MAX_FILES: usize = 20;
    pub const MAX_COMMITS: usize = 100;

    /// Takes in what the same action changed in another work tree.
    pub fn add(&mut self, more: Self) {
        self.total += more.total;
        self.files.extend(more.files);
        self.files.truncate(Self::MAX_FILES);
        self.commits.extend(more.commits);
        self.doubt = self.doubt.take().or(more.doubt);
    }

    /// Each text that comes from outside.
    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let commits = self.commits.iter_mut().flat_map(|commit| [&mut commit.how, &mut commit.subject]);
        self.files.iter_mut().map(|file| &mut file.path).chain(commits).chain(&mut self.doubt)
    }
}

impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const NAMED: usize = 3;
        let is_told = |file: &&ChangedFile| self.commits.is_empty() || !file.is_gits_own();
        let untold = self.files.iter().filter(|file| !is_told(file)).count();
        let files = self.files.iter().filter(is_told).take(NAMED).map(|it| format!("{} {}", it.how, it.path));
        let mut named: Vec<_> = files.collect();
        let more = self.total.saturating_sub((named.len() + untold) as u64);
        named.extend(
            (!self.commits.is_empty()).then(|| format!("made {}", count(self.commits.len(), "commit"))),
        );
        match more {
            _ if self.total == 0 => f.write_str("no change was seen")?,
            0 => f.write_str(&named.join(", "))?,
            more => write!(f, "{}, and {}", named.join(", "), count(more, "other change"))?,
        }
        self.doubt.iter().try_for_each(|doubt| write!(f, " ({doubt})"))
    }
}

impl fmt::Display for Changed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.undoes.as_slice() {
            [] => write!(f, "{}: {}", self.action, self.changes),
            [only] => write!(f, "{} took back {only}: {}", self.action, self.changes),
            many => write!(f, "{} took back {}: {}", self.action, count(many.len(), "action"), self.changes),
        }
    }
}
