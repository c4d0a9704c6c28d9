//! Skipping the rules that cannot match, so that a long policy costs little more than a short one.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::command::CommandPattern;
use super::matching::Candidate;
use super::{Match, Rule};
use crate::core::model::hosts::HostPattern;
use crate::core::util::pattern::{Sketch, levelled};

/// Up to this many rules, trying each is quicker than sketching the call.
const FEW_RULES: usize = 8;

/// For each rule, the text that a call must have somewhere for the rule to match.
#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    /// In the rules' order. A rule with alternatives has an entry for each.
    needs: Vec<(Sketch, usize)>,
    reads: Reads,
}

/// The parts of a call that some rule's entry was drawn from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Reads {
    names: bool,
    commands: bool,
    paths: bool,
    /// The folded names of top-level arguments, or `*` for all.
    keys: BTreeSet<String>,
}

impl Index {
    pub fn of(rules: &[Rule]) -> Self {
        let mut index = Self::default();
        for (at, rule) in rules.iter().enumerate() {
            let needs = if rules.len() > FEW_RULES { index.reads.needs(&rule.matches) } else { anything() };
            index.needs.extend(needs.into_iter().map(|sketch| (sketch, at)));
        }
        index
    }

    /// The places of the rules that may match, in order.
    pub fn possible(&self, candidate: &Candidate<'_>) -> impl Iterator<Item = usize> {
        let sketch = self.reads.sketch(candidate);
        let mut last = None;
        let entries = self.needs.iter().filter(move |(needed, _)| sketch.has(needed));
        entries.map(|(_, at)| *at).filter(move |at| last.replace(*at) != Some(*at))
    }
}

impl Reads {
    /// As [`needs`], noting what must be read of a call.
    pub fn needs(&mut self, matches: &Match) -> Vec<Sketch> {
        self.names = true;
        self.paths |= !matches.paths.is_empty();
        self.commands |= !matches.command.is_empty();
        let hosts = matches.hosts.iter().filter(|pattern| !pattern.is_exception());
        let mut conditions = vec![
            matches.tool.needs(),
            matches.bare_tool.iter().map(|name| name.needs()).collect(),
            matches.paths.needs(),
            matches.command.iter().map(CommandPattern::needs).collect(),
            hosts.map(HostPattern::needs).collect(),
            matches.any_of.iter().flat_map(|other| self.needs(other)).collect(),
        ];
        conditions.extend(matches.all_of.iter().map(|other| self.needs(other)));
        for (key, test) in matches.argument_tests() {
            self.keys
                .extend(key.outermost().map(|name| if name.contains('*') { "*" } else { name }.to_owned()));
            conditions.push(test.needs());
        }
        // All conditions must hold. Those without alternatives add up; of the rest, the most telling is kept.
        let (single, several): (Vec<_>, Vec<_>) = conditions.into_iter().partition(|needs| needs.len() <= 1);
        let shared = single.into_iter().flatten().fold(Sketch::default(), Sketch::with);
        let best = several.into_iter().max_by_key(|needs| needs.iter().map(Sketch::weight).min());
        best.unwrap_or_else(anything).into_iter().map(|sketch| sketch.with(shared)).collect()
    }

    pub fn sketch(&self, candidate: &Candidate<'_>) -> Sketch {
        let subject = candidate.subject;
        if !self.names {
            return Sketch::default();
        }
        let names = [subject.tool.as_str()]
            .into_iter()
            .chain(subject.hosts.iter().map(|contact| contact.host.as_str()));
        let mut sketch = names.map(|name| Sketch::of(&levelled(name))).fold(Sketch::default(), Sketch::with);
        if let Some(command) = subject.command.filter(|_| self.commands) {
            sketch = sketch.with(CommandPattern::sketch(command));
        }
        if self.paths {
            sketch = candidate.located().iter().map(|located| located.sketch()).fold(sketch, Sketch::with);
        }
        for (key, value) in subject.arguments.members() {
            if self.keys.contains("*") || self.keys.contains(&*levelled(&key.text().unwrap_or_default())) {
                sketch = sketch.with(super::value::sketch(value));
            }
        }
        sketch
    }
}

/// Sketches, one of which every call that `matches` takes in has.
pub(super) fn needs(matches: &Match) -> Vec<Sketch> {
    Reads::default().needs(matches)
}

fn anything() -> Vec<Sketch> {
    vec![Sketch::default()]
}
