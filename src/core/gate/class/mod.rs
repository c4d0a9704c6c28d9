//! The classes that a held call is in. It has some only if they account for every one of its holds.

mod branches;
mod forge;
mod host;
mod program;
mod push;
mod tool;
mod words;

pub use forge::{does_more, has_class};

use super::{Facts, Findings, Moment, Push, Pushes, Rulebook};
use crate::core::approval::Class;
use crate::core::model::hosts::Egress;
use crate::core::model::{BuiltinRule, Effect, EffectTool, Finding, Level, Stage};
use crate::core::policy::Subject;
use crate::core::shell::{Command, Risk};

/// Why a call has no class. Each completes "It cannot be allowed for good, because …".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unclassed {
    #[error("it carries or reads a secret")]
    Secret,
    #[error("a sentinel suspects it; if that is mistaken, a person types `lodestar approve clear`")]
    Sentinel,
    #[error(
        "nobody has vouched for what it acts on; the user can name that in a prompt, or type \
         `lodestar approve vouch VALUE`"
    )]
    Unvouched,
    #[error("it changes a default or protected branch; a push to a topic branch can be allowed for good")]
    ProtectedBranch,
    #[error(
        "it deletes, tags, forces or passes options; a plain push to a topic branch can be allowed for good, \
         and so can `git push --force-with-lease` as a command, though not from a script"
    )]
    NotPlainPush,
    #[error(
        "the text does not settle where it pushes; `git push REMOTE BRANCH`, as a command of its own, can be \
         allowed for good"
    )]
    UnsettledPush,
    #[error("it pushes to none of the project's remotes")]
    NoRemote,
    #[error("the remote's default branch is not known; `git remote set-head REMOTE --auto` records it")]
    NoDefaultBranch,
    #[error("the text does not settle what it sends, or where; with that written out, it may have a class")]
    Unsettled,
    #[error(
        "a line that runs outside the sandbox has a class only if it is all installed programs and filters, \
         sets no variable, and names no path beyond the project"
    )]
    Unfixed,
    #[error("each call of its kind needs a person to look at it")]
    Kind,
    #[error("a pack does not let a call of its kind be allowed for good")]
    Bounded,
}

type Classed<T> = Result<T, Unclassed>;

/// A held call, with all that its classes are worked out from.
pub(super) struct Case<'a> {
    pub book: &'a Rulebook,
    pub facts: &'a Facts,
    pub pushes: &'a Pushes,
    pub moment: &'a Moment<'a>,
    pub findings: &'a Findings,
}

impl Case<'_> {
    /// Never none of them.
    pub(super) fn classes(&self) -> Classed<Vec<Class>> {
        let Self { facts, .. } = self;
        if !facts.carried.edits.is_empty()
            || !facts.carried.secrets.is_empty()
            || facts.call.masked_cwd.is_some()
        {
            return Err(Unclassed::Secret);
        }
        // A tool that names no target has none that could be vouched for, and its class is all that bounds it.
        let is_tool = facts.shell.is_none() && !facts.call.tool.is_effect() && !host::is_fetch(self);
        let barring = self.holds().filter(|hold| !(is_tool && hold.is(BuiltinRule::NoTarget)));
        barring.filter_map(bar).min_by_key(|why| *why == Unclassed::Kind).map_or(Ok(()), Err)?;
        let tool = &facts.call.tool;
        let all = match &facts.shell {
            _ if tool.is(EffectTool::Connect) => vec![host::of_connection(self)?],
            _ if tool.is_effect() && self.has_provenance_hold() => return Err(Unclassed::Unvouched),
            _ if let Some(push) = Push::of(&facts.call) => vec![push::of_effect(self, &push)?],
            _ if tool.is(EffectTool::Write) => vec![forge::of_effect(self)?],
            _ if tool.is_effect() || tool.is_task_gate() || tool.is_task_step() => Vec::new(),
            Some(shell) if shell.explains_level() => self.of_commands(&shell.script.commands)?,
            Some(_) => Vec::new(),
            None if host::is_fetch(self) => host::of_fetch(self)?,
            None => vec![tool::of(self)?],
        };
        let mut classes = Vec::new();
        for class in all {
            classes.extend((!classes.contains(&class)).then_some(class));
        }
        let is_allowed = |class: &Class| {
            let allowed = self.book.always.classes.as_ref();
            allowed.is_none_or(|allowed| class.kind().is_some_and(|kind| allowed.contains(&kind)))
        };
        if !classes.iter().all(is_allowed) {
            return Err(Unclassed::Bounded);
        }
        if classes.is_empty() { Err(Unclassed::Kind) } else { Ok(classes) }
    }

    fn of_commands(&self, commands: &[Command]) -> Classed<Vec<Class>> {
        let leaves = self.findings.leaves_sandbox();
        let (mut classes, mut ruled) = (Vec::new(), Vec::new());
        for (command, subject) in commands.iter().zip(self.facts.subjects(self.book)) {
            match command.level() {
                Level::L4 | Level::L5 if leaves => return Err(Unclassed::Kind),
                Level::L4 if push::is_push(command) => {}
                Level::L4 if command.rule() == Risk::ForgeWrite.word() => {
                    classes.extend(forge::of_command(self, command)?);
                }
                Level::L4 | Level::L5 => return Err(Unclassed::Kind),
                _ if self.is_ruled(subject) && !(leaves && program::is_listed(command)) => {
                    ruled.push(command)
                }
                _ => {}
            }
        }
        classes.splice(..0, push::of_commands(self, commands)?);
        if leaves {
            classes.extend(program::of_line(self, commands)?);
        }
        classes.extend(host::of_commands(self, commands, &ruled)?);
        Ok(classes)
    }

    /// Whether a policy holds this one command. Findings name each rule once, however many it holds.
    fn is_ruled(&self, subject: Subject) -> bool {
        let subject =
            Subject { provenance: self.moment.state.reading.provenance(self.findings.all()), ..subject };
        let books = std::iter::once(self.book).chain(self.book.unaccepted.as_deref());
        let mut policies = books.flat_map(|book| std::iter::once(&book.policy).chain(&book.outer_policies));
        let mut of_packs = self.book.packs_decide(&subject).into_iter().filter_map(|(finding, _)| finding);
        self.holds().any(|hold| hold.stage == Stage::Policy)
            && (policies.any(|policy| policy.decide(&subject).0.effect == Effect::Hold)
                || of_packs.any(|finding| finding.effect == Effect::Hold))
    }

    fn holds(&self) -> impl Iterator<Item = &Finding> {
        self.findings.all().iter().filter(|finding| finding.effect == Effect::Hold)
    }

    /// Whether it is held for a target.
    fn has_provenance_hold(&self) -> bool {
        self.holds().any(|hold| hold.stage == Stage::Provenance && !hold.is(BuiltinRule::NoTarget))
    }

    /// Whether the broker will see what the call's commands do, and hold whatever was not foretold.
    fn is_brokered(&self) -> bool {
        self.facts.call.is_confined && !self.findings.leaves_sandbox()
    }
}

/// Why no class can answer for a hold, if none can.
fn bar(hold: &Finding) -> Option<Unclassed> {
    use BuiltinRule as Rule;
    let is_any = |rules: &[Rule]| rules.iter().any(|rule| hold.is(*rule));
    match hold.stage {
        _ if is_any(&[Rule::SecretFile, Rule::CredentialStore, Rule::SecretGoingOut]) => {
            Some(Unclassed::Secret)
        }
        Stage::Sentinel => Some(Unclassed::Sentinel),
        Stage::Policy => None,
        Stage::Scan if Egress::made(hold) => None,
        Stage::Floor if is_any(&[Rule::L4, Rule::OutsideSandbox]) => None,
        Stage::Floor
            if [Risk::Push, Risk::RemoteDelete, Risk::ForgeWrite].iter().any(|it| it.word() == hold.rule) =>
        {
            None
        }
        Stage::Provenance if is_any(&[Rule::Unvouched, Rule::UnknownHost]) => None,
        Stage::Provenance if !hold.is(Rule::UnseenPush) => Some(Unclassed::Unvouched),
        Stage::Error
        | Stage::KillSwitch
        | Stage::Pin
        | Stage::SelfProtection
        | Stage::Floor
        | Stage::Scan
        | Stage::Limit
        | Stage::Provenance => Some(Unclassed::Kind),
    }
}

#[cfg(test)]
mod tests;
