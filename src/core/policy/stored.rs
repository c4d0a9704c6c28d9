//! A pack's policy as it is kept on disk: indexed once, so that a hook parses only the rules that might match.
//!
//! It is two lengths, a head in JSON, a table, and each rule's JSON. The table is the index, and then where each
//! rule ends. Filling memory costs a hook more than reading does, so only what is needed is kept.

use std::collections::HashMap;
use std::fs::File;
use std::os::unix::fs::FileExt as _;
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
    file: File,
    /// Where it starts in the file.
    start: u64,
    index: OnceLock<Option<Index>>,
}

#[derive(Debug)]
struct Index {
    head: Head,
    table: Vec<u8>,
    /// Where the first rule starts in the file.
    texts: u64,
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
        let (head, table) = (serde_json::to_vec(&head)?, [entries, ends].concat());
        let lengths = [&head, &table].map(|part| (part.len() as u32).to_le_bytes()).concat();
        Ok([lengths, head, table, texts].concat())
    }

    /// What [`StoredPolicy::encode`] made, which is at `start` in `file`. Nothing is read yet.
    pub fn new(file: File, start: u64) -> Self {
        Self { file, start, index: OnceLock::new() }
    }

    fn read(&self, at: u64, length: u32) -> Option<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        self.file.read_exact_at(&mut bytes, at).ok().map(|()| bytes)
    }

    fn index(&self) -> Option<&Index> {
        let read = || {
            let lengths = self.read(self.start, 2 * NUMBER as u32)?;
            let [head, table] =
                [lengths.first_chunk()?, lengths.last_chunk()?].map(|it| u32::from_le_bytes(*it));
            let at = self.start + lengths.len() as u64;
            Some(Index {
                head: serde_json::from_slice(&self.read(at, head)?).ok()?,
                table: self.read(at + u64::from(head), table)?,
                texts: at + u64::from(head) + u64::from(table),
            })
        };
        self.index.get_or_init(read).as_ref()
    }

    fn parse(&self, number: usize) -> Option<Rule> {
        let Index { head, table, texts } = self.index()?;
        let end =
            |number: usize| Some(u32::from_le_bytes(*table.get(head.entries..)?.as_chunks().0.get(number)?));
        let start = number.checked_sub(1).map_or(Some(0), end)?;
        serde_json::from_slice(&self.read(texts + u64::from(start), end(number)?.checked_sub(start)?)?).ok()
    }
}

impl Index {
    /// The rules that the index does not rule out for a call with this sketch.
    fn possible(&self, sketch: Sketch) -> impl Iterator<Item = usize> {
        let entries = self.table.get(..self.head.entries).unwrap_or_default().as_chunks::<ENTRY>().0;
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
    parsed: OnceLock<Vec<OnceLock<Option<Box<Rule>>>>>,
    unreadable: OnceLock<Box<Rule>>,
    linked: OnceLock<Vec<usize>>,
}

impl PackPolicy {
    pub fn new(pack: &str, stored: Arc<StoredPolicy>, places: &Places) -> Self {
        let (parsed, unreadable, linked) = Default::default();
        Self { pack: pack.to_owned(), stored, places: places.clone(), parsed, unreadable, linked }
    }

    /// The first rule that matches, with its finding unless it allows.
    pub fn decide(&self, subject: &Subject<'_>) -> Option<(Option<Finding>, &Rule)> {
        let rule = match self.stored.index() {
            Some(index) => self.first_match(index, &Candidate::new(subject))?,
            None => self.unreadable(),
        };
        let objection = Some(rule.finding(0)).filter(|finding| finding.effect != Effect::Allow);
        Some((objection.map(|finding| finding.of_pack(&self.pack)), rule))
    }

    pub fn hides(&self, tool: &ToolName) -> bool {
        let hides = |index: &Index| (0..index.head.hiding).any(|at| self.rule(index, at).matches.names(tool));
        self.stored.index().is_none_or(hides)
    }

    fn first_match(&self, index: &Index, candidate: &Candidate<'_>) -> Option<&Rule> {
        let mut numbers: Vec<_> = index.possible(index.head.reads.sketch(candidate)).collect();
        if !candidate.subject.touches.is_empty() {
            numbers.extend(self.linked.get_or_init(|| index.linked(&self.places)));
            numbers.sort_unstable();
        }
        numbers.dedup();
        let mut rules = numbers.into_iter().map(|at| self.rule(index, at));
        rules.find(|rule| std::ptr::eq(*rule, self.unreadable()) || rule.decides(candidate))
    }

    fn rule(&self, index: &Index, number: usize) -> &Rule {
        let slots = self.parsed.get_or_init(|| vec![OnceLock::new(); index.head.rules]);
        let parse = || {
            let mut rule = self.stored.parse(number)?;
            rule.matches.follow_links(&self.places);
            Some(Box::new(rule))
        };
        slots
            .get(number)
            .and_then(|slot| slot.get_or_init(parse).as_deref())
            .unwrap_or_else(|| self.unreadable())
    }

    /// What stands in for a rule that cannot be read. It denies every call.
    fn unreadable(&self) -> &Rule {
        self.unreadable.get_or_init(|| {
            let reason = "a rule cannot be read; a person runs `lodestar pack list`";
            Rule::new(format!("{}/unreadable", self.pack), Match::default(), RuleEffect::Deny, reason).into()
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Packs that were added earlier have indexes made so. If this changes, so must their format's number.
    #[test]
    fn the_stored_index_is_made_as_it_always_was() {
        let matches = [
            r#"{"tool": "mcp.crm.*", "arguments": {"to": "*@Example.com", "sql": {"regex": "drop table"}}}"#,
            r#"{"command": "Git push --force", "paths": ["~/notes/*.md", "vault"], "hosts": "example.com"}"#,
        ];
        let rule = |text| Rule::new("r", serde_json::from_str(text).unwrap(), RuleEffect::Deny, "why");
        assert_eq!(crc32fast::hash(&StoredPolicy::encode("p", &matches.map(rule)).unwrap()), 4_036_149_327);
    }
}
