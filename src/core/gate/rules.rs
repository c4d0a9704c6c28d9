//! The stages that the operator writes: egress, limits and the policy.

use super::writes::Request;
use super::{Facts, Findings, Moment, Rulebook, connect, firewall, foretold};
use crate::core::config::Mode;
use crate::core::model::hosts::Egress;
use crate::core::model::{BuiltinRule, Call, Effect, Finding, Stage, ToolName};
use crate::core::policy::{Charge, Limit, Rule, Subject};

/// Adds their findings, and returns what the call is to be charged if it runs.
pub(super) fn judge(
    book: &Rulebook,
    facts: &Facts,
    moment: &Moment,
    findings: &mut Vec<Finding>,
) -> Vec<Charge> {
    let tool = &facts.call.tool;
    // A request goes over a connection whose host these rules have judged.
    findings.extend(book.egress.judge(tool, &facts.hosts).filter(|_| Request::of(&facts.call).is_none()));
    // Each rule speaks once, however many of a script's commands it decides.
    let (mut decided, mut rules) = (Vec::<Finding>::new(), Vec::<&Rule>::new());
    let provenance = moment.state.reading.provenance(findings);
    for subject in facts.subjects(book).map(|subject| Subject { provenance, ..subject }) {
        let outer = book.outer_policies.iter().map(|policy| policy.decide(&subject));
        let objections = outer.filter(|(finding, rule)| rule.is_some() && finding.effect != Effect::Allow);
        let own = std::iter::once(book.policy.decide(&subject)).chain(objections);
        let of_packs = book.packs_decide(&subject).into_iter().map(|(finding, rule)| (finding, Some(rule)));
        for (finding, rule) in of_packs.chain(own.map(|(finding, rule)| (Some(finding), rule))) {
            rules.extend(rule.filter(|rule| !rules.iter().any(|old| std::ptr::eq(*old, *rule))));
            let is_new = |new: &Finding| {
                let said = (&new.rule, new.effect, &new.authority, &new.pack);
                decided.iter().all(|old| (&old.rule, old.effect, &old.authority, &old.pack) != said)
            };
            if let Some(mut finding) = finding.filter(is_new) {
                if let Some(command) = subject.command.filter(|_| finding.effect != Effect::Allow) {
                    finding.reason = format!("{}: {}", command.label(), finding.reason);
                }
                decided.push(finding);
            }
        }
    }
    // A limit is for the agent's own calls, unless it or its rule names effects.
    let counts = |limit: &Limit| !tool.is_effect() || limit.tool.name_effects();
    let of_rule = rules.iter().flat_map(|rule| {
        let limits = rule.limit.iter().filter(|limit| counts(limit) || rule.matches.tool.name_effects());
        limits.map(|limit| (rule.name.as_deref(), limit))
    });
    let own = book.limits.iter().filter(|limit| counts(limit)).map(|limit| (None, limit));
    let metered = moment.state.usage.meter(own.chain(of_rule), tool, moment.now);
    findings.extend(metered.exceeded);
    findings.extend(decided);
    metered.charges
}

/// Adds the objections of the rules that can only tighten.
pub(super) fn tighten(book: &Rulebook, facts: &Facts, moment: &Moment, judgement: &mut Findings) {
    // A policy that nobody has accepted does not deny what it merely fails to mention: a cloned repository
    // must not stop ordinary work.
    if let Some(other) = &book.unaccepted {
        let is_meant = |new: &Finding| !new.is(BuiltinRule::NoMatch) || other.policy.is_ceiling();
        add_objections(other, facts, moment, judgement, |_, new| is_meant(new));
    }
    // Packs are asked again with their own idea of programs and built-in tools. An MCP tool that they do not
    // grade is the user's to grade.
    if let Some(packs) = book.required.as_ref().filter(|_| facts.call.tool.as_mcp().is_none()) {
        let is_their_grade = |facts: &Facts| {
            let mut commands = facts.shell.iter().flat_map(|shell| &shell.script.commands);
            packs.grades.written(&facts.call.tool).is_some()
                || commands.any(|it| it.words.first().is_some_and(|name| packs.programs.has_own(name)))
        };
        add_objections(packs, facts, moment, judgement, |facts, new| match new.stage {
            Stage::Floor => is_their_grade(facts),
            stage => stage == Stage::Limit || new.pack.is_some(),
        });
    }
}

/// Judges the call by `other` too, and keeps the objections that are meant. Nothing is lifted.
fn add_objections(
    other: &Rulebook,
    facts: &Facts,
    moment: &Moment,
    judgement: &mut Findings,
    is_meant: impl Fn(&Facts, &Finding) -> bool,
) {
    let facts_of = if facts.is_undoable { Facts::undoable } else { Facts::of };
    let facts = facts_of(other, facts.call.clone());
    let Findings { findings, charges, .. } = super::judge(other, &facts, moment);
    for new in findings.into_iter().filter(|new| new.effect != Effect::Allow && is_meant(&facts, new)) {
        judgement.findings.extend((!judgement.findings.contains(&new)).then_some(new));
    }
    for charge in charges {
        judgement.charges.extend((!judgement.charges.contains(&charge)).then_some(charge));
    }
}

/// What a recorded call would get under `book`'s egress, limits, policy and provenance, were they
/// enforced. The other stages' findings stand as recorded: they saw secrets, files and beliefs
/// that are no longer to be seen.
pub fn rejudge(book: &Rulebook, call: &Call, moment: &Moment, recorded: &[Finding]) -> Findings {
    let mut recorded = recorded.to_vec();
    let lift = recorded.extract_if(.., |finding| finding.is(BuiltinRule::Undoable)).last();
    let facts = Facts::of(book, call.clone());
    // The snapshot is taken to be there again, and counts as it would at a door.
    if let Some((lift, shell)) = lift.zip(facts.shell.as_ref()) {
        let undoable = Facts::undoable(book, call.clone());
        let lifted = rejudge_as(book, &undoable, moment, &[&recorded[..], &[lift]].concat());
        shell.judge(&mut recorded);
        let held = rejudge_as(book, &facts, moment, &recorded);
        let is_lifted = undoable.is_undoable && held.yields_to_snapshot() && lifted.effect() == Effect::Allow;
        return if is_lifted { lifted } else { held };
    }
    rejudge_as(book, &facts, moment, &recorded)
}

fn rejudge_as(book: &Rulebook, facts: &Facts, moment: &Moment, recorded: &[Finding]) -> Findings {
    let stands = |finding: &&Finding| {
        !matches!(finding.stage, Stage::Limit | Stage::Policy | Stage::Provenance) && !Egress::made(finding)
    };
    let mut findings = recorded.iter().filter(stands).map(Finding::enforced).collect();
    firewall::provenance(book, facts, moment, &mut findings);
    let charges = judge(book, facts, moment, &mut findings);
    connect::judge(book, facts, moment, &mut findings);
    let foretold = foretold::serve(facts, moment, &mut findings);
    Findings { findings, charges, foretold }
}

/// In observe mode, keeps each objection on record and takes away its force.
pub(super) fn waive(mode: Mode, findings: &mut [Finding]) {
    if mode == Mode::Enforce {
        return;
    }
    // A call that waits for a signature anyway keeps the bar that a rule sets for its approver.
    let is_held = findings.iter().any(|finding| finding.stage == Stage::Floor);
    for finding in findings {
        let yields = match finding.stage {
            Stage::Error | Stage::KillSwitch | Stage::Pin | Stage::SelfProtection | Stage::Floor => false,
            // Results are still masked, so writing a mask back would still destroy the secret.
            Stage::Scan => !finding.is(BuiltinRule::MaskWritten),
            Stage::Limit | Stage::Policy | Stage::Provenance | Stage::Sentinel => true,
        };
        if yields && finding.effect > if is_held { Effect::Hold } else { Effect::Allow } {
            finding.waived = Some(std::mem::replace(&mut finding.effect, Effect::Allow));
        }
    }
}

impl Rulebook {
    /// What each pack's policy says. A user can move the project's root, so the files of any other git work
    /// tree are judged from that tree's root as well.
    pub(super) fn packs_decide(&self, subject: &Subject<'_>) -> Vec<(Option<Finding>, &Rule)> {
        let mut decided: Vec<_> = self.packs.iter().filter_map(|policy| policy.decide(subject)).collect();
        if !self.packs.is_empty() {
            for (places, touches) in &subject.places.other_trees(subject.touches) {
                let there = Subject { places, touches, ..*subject };
                decided.extend(self.packs.iter().filter_map(|policy| policy.decide(&there)));
            }
        }
        decided
    }

    /// Whether a tool is kept off the agent's list.
    pub fn hides(&self, tool: &ToolName) -> bool {
        self.policy.hides(tool) || self.packs.iter().any(|policy| policy.hides(tool))
    }

    /// The first example that its rule gets wrong.
    pub fn failed_example(&self, rules: &[Rule]) -> Option<(usize, String)> {
        let rules = rules.iter().enumerate();
        let mut examples =
            rules.flat_map(|(at, rule)| rule.examples.iter().map(move |example| (at, rule, example)));
        examples.find_map(|(at, rule, example)| {
            let (call, wanted) = (example.call(), example.matches.unwrap_or(true));
            let wrong = if wanted { "does not match" } else { "matches" };
            (rule.applies_to(Facts::of(self, call.clone()).subjects(self)) != wanted).then(|| {
                let (label, tool, arguments) = (rule.label(at), &call.tool, call.arguments.raw());
                (
                    at,
                    format!("`{label}` {wrong} its example {tool} {arguments}; mend the rule or the example"),
                )
            })
        })
    }
}
