//! How often each rule and detector spoke, and what kinds of thing they found.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::Entry;
use super::activity::Bin;
use crate::core::log::{Event, Record};
use crate::core::model::{Effect, Finding, Stage};
use crate::core::scan::Scanned;

/// Far more than a policy has. Past this, a stage's new names are counted together.
const MAX_RULES: usize = 2000;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Hits {
    /// What each rule said, counting what observe mode waived as if it had been enforced.
    rules: BTreeMap<Stage, BTreeMap<String, Bin>>,
    /// Objections to calls, and what was found in results.
    findings: BTreeMap<&'static str, u64>,
}

pub struct Hit<'a> {
    pub stage: Stage,
    pub rule: &'a str,
    pub said: Bin,
}

impl Hits {
    pub(super) fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::Completed(completed) => self.add_scan(&completed.scan),
            Event::Answered(answered) => self.add_scan(&answered.scan),
            Event::Observed(observed) => self.add_scan(&observed.scan),
            Event::Unpermitted(_) => self.add_finding("Ran without permission", 1),
            _ => {}
        }
    }

    pub(super) fn add(&mut self, entry: &Entry) {
        Finding::news(&entry.decision.findings).for_each(|finding| self.add_verdict(finding));
    }

    fn add_verdict(&mut self, finding: &Finding) {
        let (effect, mut said) = (finding.unwaived_effect(), Bin::default());
        said.count(effect);
        self.add_rule(finding.stage, &finding.rule, &said);
        self.add_finding(kind_of(finding.stage), u64::from(effect != Effect::Allow));
    }

    fn add_scan(&mut self, Scanned { found, signs, blocked }: &Scanned) {
        self.add_finding("Sensitive data in a result", u64::from(!found.is_empty()));
        self.add_finding("Signs of injection in a result", u64::from(!signs.is_empty()));
        self.add_finding("Result blocked", u64::from(blocked.is_some()));
    }

    /// Adds another session's.
    pub(super) fn merge(&mut self, other: &Self) {
        other.rules().iter().for_each(|hit| self.add_rule(hit.stage, hit.rule, &hit.said));
        other.findings.iter().for_each(|(kind, count)| self.add_finding(kind, *count));
    }

    /// Those that objected most come first.
    pub fn rules(&self) -> Vec<Hit<'_>> {
        let mut hits = Vec::new();
        for (stage, rules) in &self.rules {
            hits.extend(rules.iter().map(|(rule, said)| Hit { stage: *stage, rule, said: *said }));
        }
        hits.sort_by_key(|hit| Reverse((hit.said.held + hit.said.denied, hit.said.allowed)));
        hits
    }

    /// The commonest kind first.
    pub fn findings(&self) -> Vec<(&'static str, u64)> {
        let mut findings: Vec<_> = self.findings.iter().map(|(kind, count)| (*kind, *count)).collect();
        findings.sort_by_key(|(_, count)| Reverse(*count));
        findings
    }

    fn add_rule(&mut self, stage: Stage, rule: &str, said: &Bin) {
        let rules = self.rules.entry(stage).or_default();
        if let Some(known) = rules.get_mut(rule) {
            *known = known.plus(said);
            return;
        }
        let name = if rules.len() < MAX_RULES { rule } else { "(other rules)" };
        let counted = rules.entry(name.to_owned()).or_default();
        *counted = counted.plus(said);
    }

    fn add_finding(&mut self, kind: &'static str, count: u64) {
        if count > 0 {
            *self.findings.entry(kind).or_default() += count;
        }
    }
}

/// What a stage's objection means, to someone who does not know the stages.
pub fn kind_of(stage: Stage) -> &'static str {
    match stage {
        Stage::Error => "Could not be judged",
        Stage::KillSwitch => "Kill switch",
        Stage::Pin => "Changed tool",
        Stage::SelfProtection => "Protected file or command",
        Stage::Floor => "High risk",
        Stage::Scan => "Secret or risky content",
        Stage::Limit => "Over a limit",
        Stage::Policy => "Policy rule",
        Stage::Provenance => "Not from a trusted source",
        Stage::Sentinel => "Suspicious pattern",
    }
}
