//! A pack's policy as it is kept on disk: indexed once, so that a hook parses only the rules that might match.
//!
//! It is a line of JSON, the index, where each rule's text ends, and those texts.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::index::Reads;
use super::matching::Candidate;
use super::{Match, Rule, RuleEffect, Subject};
use crate::core::model::{Effect, Finding, ToolName};
use crate::core::util::paths::Places;
use crate::core::util::pattern::Sketch;

/// A rule's number, or where its text ends.
const NUMBER: usize = size_of::<u32>();
/// A sketch that a call must have, and the rule that needs it.
const ENTRY: usize = Sketch::BYTES + NUMBER;

#[derive(Debug, Serialize, Deserialize)]
struct Head {
    rules: usize,
    /// How many of the rules hide tools. They come first, since they apply wherever they were written.
    hiding: usize,
    entries: usize,
    reads: Reads,
    /// A line for each folder that a rule's paths start at: the rule's number, a space and the folder.
    stems: String,
}

#[derive(Debug)]
pub struct StoredPolicy {
    head: Head,
    bytes: Vec<u8>,
    entries: Range<usize>,
    ends: Range<usize>,
}

impl StoredPolicy {
    /// Each rule is named after its pack, so that no other layer's rule can pass for it.
    pub fn encode(pack: &str, rules: &[Rule]) -> serde_json::Result<Vec<u8>> {
        let named = |(at, rule): (usize, &Rule)| Rule {
            name: Some(format!("{pack}/{}", rule.label(at))),
            examples: Vec::new(),
            ..rule.clone()
        };
        let (hiding, others): (Vec<_>, Vec<_>) =
            rules.iter().enumerate().map(named).partition(|rule| rule.effect == RuleEffect::Hide);
        let (mut reads, mut stems) = (Reads::default(), String::new());
        let (mut entries, mut ends, mut texts) = (Vec::new(), Vec::new(), Vec::new());
        for (number, rule) in (0_u32..).zip(hiding.iter().chain(&others)) {
            for sketch in reads.needs(&rule.matches) {
                entries.extend(sketch.to_bytes().into_iter().chain(number.to_le_bytes()));
            }
            // A stem that would break its line is given as none, which counts as a link.
            let line = |stem: String| format!("{number} {}\n", if stem.contains('\n') { "" } else { &stem });
            stems.extend(rule.matches.stems().into_iter().map(line));
            serde_json::to_writer(&mut texts, rule)?;
            ends.extend((texts.len() as u32).to_le_bytes());
        }
        let head = Head { rules: rules.len(), hiding: hiding.len(), entries: entries.len(), reads, stems };
        Ok([serde_json::to_vec(&head)?, b"\n".to_vec(), entries, ends, texts].concat())
    }

    /// What [`StoredPolicy::encode`] made, which starts at `start` in `bytes`.
    pub fn decode(bytes: Vec<u8>, start: usize) -> Option<Self> {
        let line_end = start + memchr::memchr(b'\n', bytes.get(start..)?)?;
        let head: Head = serde_json::from_slice(bytes.get(start..line_end)?).ok()?;
        let entries = line_end + 1..(line_end + 1).checked_add(head.entries)?;
        let ends = entries.end..entries.end.checked_add(head.rules.checked_mul(NUMBER)?)?;
        (ends.end <= bytes.len()).then_some(Self { head, bytes, entries, ends })
    }

    fn parse(&self, number: usize) -> Option<Rule> {
        let ends = self.bytes.get(self.ends.clone())?.as_chunks().0;
        let end = |number: usize| Some(self.ends.end + u32::from_le_bytes(*ends.get(number)?) as usize);
        let start = number.checked_sub(1).map_or(Some(self.ends.end), end)?;
        serde_json::from_slice(self.bytes.get(start..end(number)?)?).ok()
    }

    /// The rules that the index does not rule out for a call with this sketch.
    fn possible(&self, sketch: Sketch) -> impl Iterator<Item = usize> {
        let entries = self.bytes.get(self.entries.clone()).unwrap_or_default().as_chunks::<ENTRY>().0;
        entries.iter().filter_map(move |entry| {
            let (needed, number) = (Sketch::from_bytes(entry.first_chunk()?), entry.last_chunk()?);
            sketch.has(&needed).then(|| u32::from_le_bytes(*number) as usize)
        })
    }

    /// The rules that name a folder which is a link here. The index knows only the name, and a call may
    /// go straight to where it leads.
    fn linked(&self, places: &Places) -> Vec<usize> {
        let mut is_link: HashMap<&str, Option<bool>> = HashMap::new();
        let mut passes_link = |stem| {
            let ends = str::match_indices(stem, '/').skip(1).map(|(at, _)| at).chain([stem.len()]);
            let found = ends.filter_map(|end| stem.get(..end)).map_while(|folder| {
                *is_link.entry(folder).or_insert_with(|| {
                    let path = match folder.split_once('/') {
                        Some(("~", rest)) => places.user_home.join(rest),
                        Some((".", rest)) => places.project.join(rest),
                        _ => folder.into(),
                    };
                    path.symlink_metadata().ok().map(|about| about.is_symlink())
                })
            });
            stem.is_empty() || found.into_iter().any(|is_link| is_link)
        };
        let lines = self.head.stems.split('\n').filter_map(|line| line.split_once(' '));
        lines.filter(|(_, stem)| passes_link(*stem)).filter_map(|(number, _)| number.parse().ok()).collect()
    }
}

/// A pack's policy in one project. It only objects: a rule that allows is an exception to those after it.
pub struct PackPolicy {
    pack: String,
    stored: Arc<StoredPolicy>,
    places: Places,
    parsed: OnceLock<Vec<OnceLock<Box<Rule>>>>,
    linked: OnceLock<Vec<usize>>,
}

impl PackPolicy {
    pub fn new(pack: &str, stored: Arc<StoredPolicy>, places: &Places) -> Self {
        let (parsed, linked) = Default::default();
        Self { pack: pack.to_owned(), stored, places: places.clone(), parsed, linked }
    }

    /// The first rule that matches, with its finding unless it allows.
    pub fn decide(&self, subject: &Subject<'_>) -> Option<(Option<Finding>, &Rule)> {
        let candidate = Candidate::new(subject);
        let mut numbers: Vec<_> = self.stored.possible(self.stored.head.reads.sketch(&candidate)).collect();
        if !subject.touches.is_empty() {
            numbers.extend(self.linked.get_or_init(|| self.stored.linked(&self.places)));
            numbers.sort_unstable();
        }
        numbers.dedup();
        let rule =
            numbers.into_iter().filter_map(|at| self.rule(at)).find(|rule| rule.decides(&candidate))?;
        let objection = Some(rule.finding(0)).filter(|finding| finding.effect != Effect::Allow);
        Some((objection.map(|finding| finding.of_pack(&self.pack)), rule))
    }

    pub fn hides(&self, tool: &ToolName) -> bool {
        (0..self.stored.head.hiding).filter_map(|at| self.rule(at)).any(|rule| rule.matches.names(tool))
    }

    fn rule(&self, number: usize) -> Option<&Rule> {
        let slots = self.parsed.get_or_init(|| vec![OnceLock::new(); self.stored.head.rules]);
        let unreadable = || {
            let reason = format!("a rule cannot be read; `lodestar pack update {}` mends it", self.pack);
            Rule::new(format!("{}/unreadable", self.pack), Match::default(), RuleEffect::Deny, reason)
        };
        Some(slots.get(number)?.get_or_init(|| {
            let mut rule = self.stored.parse(number).unwrap_or_else(unreadable);
            rule.matches.follow_links(&self.places);
            Box::new(rule)
        }))
    }
}
