//! A task's remote, reached from the controller's repository as it would be from the user's. This is the
//! only place where Lodestar writes to one, and it has no way to say force, delete, tag or merge.

use std::path::Path;

use super::WorkError;
use super::source::Source;
use super::store::Store;
use crate::core::log::task::{ObjectId, Target};
use crate::core::util::git::{Git, GitError};

/// The settings that say how to reach a remote and sign in to it.
const TRANSPORT: &str = r"^(credential\.|http\.|ssh\.|protocol\.|core\.(sshcommand|askpass|gitproxy)$)";

pub struct Remote<'a> {
    store: &'a Store,
    /// Perhaps with a password.
    url: String,
    /// Without it.
    pub shown: String,
    settings: Vec<(String, String)>,
    tracked_heads: Vec<String>,
}

impl<'a> Remote<'a> {
    /// `None` if the task has none.
    pub fn of(source: &Source, store: &'a Store, target: &Target) -> Option<Self> {
        let (name, shown) = target.remote.as_ref().zip(target.url.clone())?;
        let url = source.push_url(name)?;
        // The user's files apply in the store too, but for what they include only for the repository.
        let transport = |git: Git| git.settings(TRANSPORT).unwrap_or_default();
        let (wanted, had) = (transport(Git::users(&source.root)), transport(users_in(&store.path)));
        let shared = wanted.iter().zip(&had).take_while(|(wanted, had)| wanted == had).count();
        // Git has rewritten the address once already. Of several rewrites the longest counts.
        let pinned = ["insteadOf", "pushInsteadOf"].map(|key| (format!("url.{url}.{key}"), url.clone()));
        let settings = wanted.into_iter().skip(shared).chain(pinned).collect();
        Some(Self { store, url, shown, settings, tracked_heads: source.tracked_heads(name) })
    }

    /// Its branches and its default one, as `git ls-remote --symref` prints them.
    pub fn branches(&self) -> Result<String, WorkError> {
        self.run(self.git().words("ls-remote --symref --").arg(&self.url).arg("HEAD").arg("refs/heads/*"))
    }

    /// How many commits, of `commit` and those before it, are on none of its branches, which are at `heads`.
    pub fn lacks(&self, commit: &ObjectId, heads: impl Iterator<Item = ObjectId>) -> Result<u64, WorkError> {
        let heads: Vec<_> = heads.map(|head| head.to_string()).chain(self.tracked_heads.clone()).collect();
        let asked = self.store.git().words("rev-list --count --ignore-missing --stdin").arg(commit.as_str());
        let count = asked.fed(&[0], |input| heads.iter().try_for_each(|head| writeln!(input, "^{head}")))?;
        let said = String::from_utf8_lossy(&count).trim().to_owned();
        said.parse().map_err(|_| GitError::Failed { doing: "rev-list".to_owned(), said }.into())
    }

    pub fn push(&self, commit: &ObjectId, reference: &str) -> Result<(), WorkError> {
        // A push option can ask a forge to merge, so any that the user has set are cleared.
        let git = self.git().set("push.pushOption", "");
        let push = git.words("push --quiet --no-verify --no-follow-tags --no-recurse-submodules --");
        self.run(push.arg(&self.url).arg(format!("{commit}:{reference}"))).map(drop)
    }

    fn git(&self) -> Git {
        self.settings
            .iter()
            .fold(users_in(&self.store.path).online(), |git, (key, value)| git.set(key, value))
    }

    fn run(&self, git: Git) -> Result<String, WorkError> {
        git.text().map_err(|mut error| {
            if let GitError::Failed { said, .. } = &mut error {
                *said = said.replace(&self.url, &self.shown);
            }
            error.into()
        })
    }
}

fn users_in(git_dir: &Path) -> Git {
    Git::users(git_dir).env("GIT_DIR", git_dir)
}
