//! Pushing an approved candidate to a new branch. This is the only place where Lodestar writes to
//! a remote, and it has no way to say force, delete, tag or merge.

use std::io::Write as _;
use std::path::Path;
use std::process::{Command, Stdio};

use super::approval::{Denial, Reason};
use super::git::Git;
use super::prompts::{fenced, subject};
use super::source::Source;
use super::store::Store;
use super::{Controller, WorkError};
use crate::core::files::At as _;
use crate::core::model::SessionId;
use crate::core::task::{Action, Binding, Publication, Step};
use crate::hooks::settings::find_program;

pub const PREFIX: &str = "lodestar/";

/// A name under [`PREFIX`] that can be read as nothing else.
#[derive(Debug, PartialEq, Eq)]
pub struct Branch(String);

impl Branch {
    /// By default it is named for the task.
    pub fn new(typed: Option<&str>, task: &SessionId) -> Result<Self, Denial> {
        let name = typed.map_or_else(|| format!("{PREFIX}{task}"), str::to_owned);
        let is_plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
                && !(part.contains("..") || part.ends_with('.') || part.ends_with(".lock"))
        };
        if name.len() <= 200 && name.strip_prefix(PREFIX).is_some_and(|rest| rest.split('/').all(is_plain)) {
            return Ok(Self(name));
        }
        Err(Reason::BranchNotAllowed.because(format_args!(
            "a candidate goes only to a branch under `{PREFIX}`, named with letters, digits, `.`, `_` and `-`; {name:?} is not one"
        )))
    }

    fn reference(&self) -> String {
        format!("refs/heads/{}", self.0)
    }
}

impl Controller<'_> {
    /// Doing it again changes nothing, except to open a pull request that is still wanted.
    pub fn publish(&mut self, branch: &Branch, wants_pull_request: bool) -> Result<Publication, WorkError> {
        let gh = find_program("gh").filter(|_| wants_pull_request);
        if wants_pull_request && gh.is_none() {
            return Err(WorkError::Unable(
                "a pull request is opened with `gh`, which is not installed; nothing was pushed".to_owned(),
            ));
        }
        let earlier = self
            .task()
            .publication
            .clone()
            .filter(|done| done.branch == branch.0 && self.task().ending.is_none());
        let mut publication = match earlier {
            Some(done) => done,
            None => self.push(branch)?,
        };
        if let Some(gh) = gh.filter(|_| publication.pull_request.is_none()) {
            publication.pull_request = Some(self.open_pull_request(&gh, &publication)?);
            self.advance(Step::Published(publication.clone()))?;
        }
        Ok(publication)
    }

    fn push(&mut self, branch: &Branch) -> Result<Publication, WorkError> {
        let action = Action::publish();
        let Binding { commit, target, .. } = self.authorization(&action)?.binding;
        let source = Source::around(&self.task().spec.repository)?;
        let (Some(url), Some(shown)) =
            (target.remote.as_ref().and_then(|name| source.push_url(name)), target.url)
        else {
            let id = self.tracked.id();
            return Err(WorkError::Unable(format!(
                "the repository has no remote; add one, and `lodestar work resume {id}` asks again"
            )));
        };
        let (store, reference) = (Store::of(&self.task().folder), branch.reference());
        let listed = remote_git(&store, &source)
            .words("ls-remote --symref --")
            .arg(&url)
            .arg("HEAD")
            .arg(&reference)
            .text();
        let listed = listed.map_err(|error| hiding(error, &url, &shown))?;
        let mut lines = listed.lines().filter_map(|line| line.split_once('\t'));
        if branch.0 == target.branch
            || lines.clone().any(|line| line == (&format!("ref: {reference}"), "HEAD"))
        {
            return Err(Reason::BranchNotAllowed
                .because(format_args!("`{}` is the default branch or the task's target", branch.0))
                .into());
        }
        // Finding the candidate there already is what a crash after the push leaves.
        if lines.any(|(at, name)| name == reference && at != commit.as_str()) {
            let message = format!(
                "`{}` exists on the remote, and no branch is ever overwritten; name another with `--branch`",
                branch.0
            );
            return Err(Reason::BranchNotAllowed.because(message).into());
        }
        if self.receipt_for(&action).is_none() {
            self.authorize(&action)?;
        }
        // A push option can ask a forge to merge, so any that the user has set are cleared.
        let push = remote_git(&store, &source)
            .set("push.pushOption=")
            .words("push --quiet --no-verify --no-follow-tags --no-recurse-submodules --");
        push.arg(&url)
            .arg(format!("{commit}:{reference}"))
            .bytes()
            .map_err(|error| hiding(error, &url, &shown))?;
        let publication = Publication { url: shown, branch: branch.0.clone(), commit, pull_request: None };
        self.advance(Step::Published(publication.clone())).map(|()| publication)
    }

    fn open_pull_request(&self, gh: &Path, publication: &Publication) -> Result<String, WorkError> {
        let (task, id) = (self.task(), self.tracked.id());
        let checks: Vec<_> = task.checks().map(|run| format!("Passed: {}", run.command)).collect();
        let review =
            task.review.iter().map(|review| format!("Reviewer ({}): {review}", task.spec.reviewer.kind));
        let found: Vec<_> = checks.into_iter().chain(review).collect();
        let body = format!(
            "{}\n{}\nLodestar {id}, commit {}.\n",
            fenced(&task.spec.goal),
            fenced(&found.join("\n")),
            publication.commit
        );

        let mut command = Command::new(gh);
        command.args(["pr", "create", "--repo", &publication.url, "--head", &publication.branch]);
        command.args(
            ["--base", &task.spec.target.branch].into_iter().filter(|_| task.spec.target.branch != "HEAD"),
        );
        command
            .args(["--title", &subject(task), "--body-file", "-"])
            .env("GH_PROMPT_DISABLED", "1")
            .current_dir(&task.folder);
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .at("run", gh)?;
        // If it stops reading, its exit status says why.
        let _ = child.stdin.take().map(|mut input| input.write_all(body.as_bytes()));
        let output = child.wait_with_output().at("run", gh)?;
        let said =
            |bytes: &[u8]| self.session.screen_text(String::from_utf8_lossy(bytes).trim()).into_owned();
        if output.status.success() {
            return Ok(said(&output.stdout).lines().last().unwrap_or_default().to_owned());
        }
        Err(WorkError::Unable(format!(
            "{} was pushed, but `gh` opened no pull request: {}; run this again to retry",
            publication.branch,
            said(&output.stderr)
        )))
    }
}

/// Git in the controller's repository, signing in as it would in the user's.
fn remote_git(store: &Store, source: &Source) -> Git {
    let already: usize =
        std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    let git = Git::users(&store.path).env("GIT_DIR", &store.path);
    source.transport_settings().into_iter().zip(already..).fold(git, |git, ((key, value), at)| {
        let git = git.env(&format!("GIT_CONFIG_KEY_{at}"), key).env(&format!("GIT_CONFIG_VALUE_{at}"), value);
        git.env("GIT_CONFIG_COUNT", (at + 1).to_string())
    })
}

fn hiding(error: WorkError, url: &str, shown: &str) -> WorkError {
    match error {
        WorkError::Git { doing, said } => WorkError::Git { doing, said: said.replace(url, shown) },
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_branch_cannot_leave_its_prefix_or_be_a_refspec() {
        let task = SessionId::lossy("task-1");
        assert_eq!(Branch::new(None, &task).unwrap().reference(), "refs/heads/lodestar/task-1");
        assert!(Branch::new(Some("lodestar/fix/a_1.2"), &task).is_ok());
        let escapes = "main lodestar lodestar/ Lodestar/a lodestar/../main lodestar//a lodestar/a:main +lodestar/a \
                       lodestar/* lodestar/a.lock lodestar/-a refs/heads/lodestar/a lodestar/a^{} lodestar/\u{430}";
        assert!(escapes.split_whitespace().all(|typed| Branch::new(Some(typed), &task).is_err()));
    }
}
