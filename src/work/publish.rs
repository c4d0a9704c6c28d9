//! Pushing an approved candidate to a new branch.

use super::approval::{Denial, Reason};
use super::forge::{Forge, Request};
use super::prompts::{fenced, subject};
use super::remote::Remote;
use super::source::Source;
use super::store::Store;
use super::{Controller, WorkError};
use crate::core::log::task::{Action, Binding, Publication, Step};
use crate::core::model::SessionId;
use crate::core::util::text::count;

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

#[derive(Clone, Copy)]
pub struct PublishOptions {
    pub pull_request: bool,
    /// Commits beneath the candidate that the remote lacks may go with it.
    pub with_unpushed: bool,
}

impl Controller<'_> {
    /// Doing it again changes nothing, except to open a pull request that is still wanted.
    pub fn publish(&mut self, branch: &Branch, options: PublishOptions) -> Result<Publication, WorkError> {
        let earlier = self
            .task()
            .publication
            .clone()
            .filter(|done| done.branch == branch.0 && self.task().ending.is_none());
        let is_wanted =
            options.pull_request && earlier.as_ref().is_none_or(|done| done.pull_request.is_none());
        let forge = is_wanted.then(|| self.forge(earlier.as_ref())).transpose()?.flatten();
        let mut publication = match earlier {
            Some(done) => done,
            None => self.push(branch, options.with_unpushed)?,
        };
        if let Some(forge) = forge {
            publication.pull_request = Some(self.open_pull_request(&forge, &publication)?);
            self.advance(Step::Published(publication.clone()))?;
        }
        Ok(publication)
    }

    /// Found before anything is pushed. `None` if there is no remote, which pushing then says.
    fn forge(&self, pushed: Option<&Publication>) -> Result<Option<Forge>, WorkError> {
        let approved = self.task().gate.as_ref().and_then(|gate| gate.binding.target.url.as_ref());
        let Some(url) = pushed.map(|done| &done.url).or(approved) else { return Ok(None) };
        Forge::of(url, &Source::around(&self.task().spec.repository)?)?.map(Some).map_err(|said| {
            WorkError::Unable(format!(
                "a pull request is opened with `gh`, which cannot use the remote ({}){}; see `gh auth status`, or \
                 leave out `--pr`",
                self.session.screen().text(&said),
                if pushed.is_some() { "" } else { ", so nothing was pushed" }
            ))
        })
    }

    fn push(&mut self, branch: &Branch, with_unpushed: bool) -> Result<Publication, WorkError> {
        let action = Action::publish();
        let Binding { base, commit, target, .. } = self.authorization(&action)?.binding;
        let source = Source::around(&self.task().spec.repository)?;
        let store = Store::of(&self.task().folder);
        let Some(remote) = Remote::of(&source, &store, &target) else {
            let id = self.tracked.id();
            return Err(WorkError::Unable(format!(
                "the repository has no remote; add one, and `lodestar work resume {id}` asks again"
            )));
        };
        let (reference, listed) = (branch.reference(), remote.branches()?);
        let lines = listed.lines().filter_map(|line| line.split_once('\t'));
        if branch.0 == target.branch
            || lines.clone().any(|line| line == (&format!("ref: {reference}"), "HEAD"))
        {
            return Err(Reason::BranchNotAllowed
                .because(format_args!("`{}` is the default branch or the task's target", branch.0))
                .into());
        }
        // Finding the candidate there already is what a crash after the push leaves.
        if lines.clone().any(|(at, name)| name == reference && at != commit.as_str()) {
            let message = format!(
                "`{}` exists on the remote, and no branch is ever overwritten; name another with `--branch`",
                branch.0
            );
            return Err(Reason::BranchNotAllowed.because(message).into());
        }
        let heads = lines.filter_map(|(at, _)| at.parse().ok());
        let unpushed = if with_unpushed { 0 } else { remote.lacks(&base, heads)? };
        if unpushed > 0 {
            return Err(WorkError::Unable(format!(
                "the candidate rests on {} that {} lacks, and that this task's review did not cover; push `{}` \
                 first, or add `--with-unpushed`",
                count(unpushed, "commit"),
                remote.shown,
                target.branch
            )));
        }
        if self.receipt_for(&action).is_none() {
            self.authorize(&action)?;
        }
        remote.push(&commit, &reference)?;
        let publication =
            Publication { url: remote.shown, branch: branch.0.clone(), commit, pull_request: None };
        self.advance(Step::Published(publication.clone())).map(|()| publication)
    }

    fn open_pull_request(&self, forge: &Forge, publication: &Publication) -> Result<String, WorkError> {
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

        let base = Some(task.spec.target.branch.as_str()).filter(|branch| *branch != "HEAD");
        let request = Request { branch: &publication.branch, base, title: &subject(task), body: &body };
        let masked = |said: String| self.session.screen().text(&said).into_owned();
        forge.open(&request)?.map(masked).map_err(|said| {
            WorkError::Unable(format!(
                "{} was pushed, but `gh` opened no pull request: {}; run this again to retry",
                publication.branch,
                masked(said)
            ))
        })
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
