//! The gate: one function that every door, probe and dry run judges a call by.

mod admit;
mod checkouts;
mod class;
mod connect;
mod cover;
mod dotenv;
mod facts;
mod firewall;
mod folders;
mod foretold;
mod futile;
mod issuer;
mod likeness;
mod mirrors;
mod outlook;
mod outside;
mod permit;
pub mod protect;
mod pushes;
pub mod routes;
mod rulebook;
mod rules;
mod scan;
mod scope;
mod shell;
mod sweep;
#[cfg(test)]
mod tests;
pub mod writes;

#[cfg(not(public_only))]
pub use admit::Judgement;
pub use admit::{Grant, HeldCall, OnHold, Ruling, Submission};
pub use checkouts::{frozen_change, is_unforeseen};
use class::Unclassed;
pub use class::{does_more, has_class};
pub use connect::{Connect, TELEMETRY};
pub use cover::{Cover, Losses, Writes};
pub use facts::Facts;
pub use folders::folders as server_folders;
pub use outside::ASKING;
pub use permit::{Permit, Permitted, Running};
pub use pushes::{LFS_UPLOAD, Push, Pushes, RefChange, RefKind, RefUpdate};
pub use rulebook::Rulebook;
pub use rules::rejudge;
pub use shell::ShellFacts;

use super::log::Place;
use super::log::state::State;
use super::model::{Effect, Finding, Level, Refusal, RefusalKind, Stage, Time};
use super::policy::Charge;
use super::util::paths::MAX_PATHS;
use crate::core::model::BuiltinRule;

/// The session, and the world, at the moment of a call.
pub struct Moment<'a> {
    pub state: &'a State,
    /// The log that `state` is a fold of, if there is a session. No later record in it is looked at.
    pub log: Option<&'a Place>,
    pub now: Time,
    /// Why the kill switch is on, if it is.
    pub stopped: Option<String>,
    /// Whether the tool's latest definition is not the one that was pinned.
    pub is_withheld: bool,
}

/// Asks every stage. Each can only tighten: the strictest finding decides, and all are kept.
pub fn judge(book: &Rulebook, facts: &Facts, moment: &Moment) -> Findings {
    let mut findings = Vec::with_capacity(2);
    findings.extend(kill_switch(moment));
    findings.extend(pin(moment));
    book.protected.judge(&book.places, facts, &mut findings);
    findings.extend(scope::judge(book, facts));
    if let Some(shell) = &facts.shell {
        shell.judge(&mut findings);
    }
    findings.extend(floor(facts));
    findings.extend(outside::judge(book, facts));
    scan::judge(book, facts, &mut findings);
    firewall::provenance(book, facts, moment, &mut findings);
    firewall::sentinels(book, facts, moment, &mut findings);
    let charges = rules::judge(book, facts, moment, &mut findings);
    connect::judge(book, facts, moment, &mut findings);
    findings.extend(overconfidence(facts));
    let foretold = foretold::serve(facts, moment, &mut findings);
    rules::waive(book.mode, &mut findings);
    scan::redact(book, facts, &mut findings);
    let mut judgement = Findings { findings, charges, foretold };
    rules::tighten(book, facts, moment, &mut judgement);
    judgement
}

fn kill_switch(moment: &Moment) -> Option<Finding> {
    moment
        .stopped
        .as_ref()
        .map(|reason| Finding::new(Stage::KillSwitch, Effect::Deny, BuiltinRule::Stopped, reason))
}

fn pin(moment: &Moment) -> Option<Finding> {
    let reason =
        "its definition changed since it was pinned; a person reviews it with `lodestar policy pins`";
    moment.is_withheld.then(|| Finding::new(Stage::Pin, Effect::Deny, BuiltinRule::ChangedTool, reason))
}

/// Acting on a class of belief that has been found to be wrong more often than it says.
fn overconfidence(facts: &Facts) -> Option<Finding> {
    let grounds = facts.call.grounds.as_deref().filter(|_| facts.grade.level >= Level::L3)?;
    let class = grounds
        .beliefs
        .iter()
        .map(|belief| &belief.class)
        .find(|class| grounds.overconfident.contains(class))?;
    let reason = format!(
        "its decision rests on a belief of the class `{class}`, which calibration found overconfident"
    );
    Some(Finding::new(Stage::Sentinel, Effect::Hold, BuiltinRule::OverconfidentClass, reason))
}

/// What no rule can lift.
fn floor(facts: &Facts) -> Option<Finding> {
    if facts.names_too_many {
        let reason = format!(
            "it is past the limit of {MAX_PATHS} paths, or 64 MiB of them; split it into smaller calls"
        );
        return Some(Finding::new(Stage::Floor, Effect::Deny, BuiltinRule::TooManyPaths, reason));
    }
    let (effect, rule, reason) = match facts.grade.level {
        Level::L0 | Level::L1 | Level::L2 | Level::L3 => return None,
        _ if facts.shell.as_ref().is_some_and(ShellFacts::explains_level) => return None,
        Level::L4 => (
            Effect::Hold,
            BuiltinRule::L4,
            "it is graded L4 (external or shared), which always needs a signature",
        ),
        Level::L5 => (Effect::Deny, BuiltinRule::L5, "it is graded L5 (prohibited)"),
    };
    Some(Finding::new(Stage::Floor, effect, rule, reason))
}

/// Every finding on one call. They say what would happen, and lead to no permit: only a [`Judgement`] does.
///
/// ```compile_fail,E0599
/// fn shortcut(findings: lodestar::internals::Findings, actor: &lodestar::guard::ActorId) {
///     let _ = findings.record(actor);
/// }
/// ```
#[derive(Debug)]
#[must_use]
pub struct Findings {
    findings: Vec<Finding>,
    charges: Vec<Charge>,
    /// Which forecast of its cause an effect is served by.
    foretold: Option<usize>,
}

impl Findings {
    pub fn all(&self) -> &[Finding] {
        &self.findings
    }

    pub fn deciding(&self) -> Option<&Finding> {
        Finding::deciding(&self.findings)
    }

    /// The limits that the call counts against if it runs.
    pub fn charges(&self) -> &[Charge] {
        &self.charges
    }

    /// For a call that another door has already counted against these limits.
    fn discount(&mut self, paid: &[Charge]) {
        self.findings.retain(|finding| !paid.iter().any(|charge| charge.gave(finding)));
        self.charges.retain(|charge| !paid.contains(charge));
    }

    pub fn effect(&self) -> Effect {
        self.findings.iter().map(|finding| finding.effect).max().unwrap_or(Effect::Deny)
    }

    /// The findings that a person must overrule.
    pub fn holds(&self) -> Vec<Finding> {
        self.findings.iter().filter(|finding| finding.effect == Effect::Hold).cloned().collect()
    }

    /// Whether the call is held to run outside the sandbox.
    pub fn leaves_sandbox(&self) -> bool {
        self.findings.iter().any(|finding| finding.is(BuiltinRule::OutsideSandbox))
    }

    /// What the agent is told if this denies.
    pub fn denial(&self) -> Refusal {
        Refusal::new(RefusalKind::of_denial(&self.findings), Finding::reasons(&self.findings, Effect::Deny))
    }
}
