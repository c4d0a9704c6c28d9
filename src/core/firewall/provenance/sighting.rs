//! Saying where a value was read.

use super::fields::{self, Field, Form, Test};
use super::history::{Entry, History, Lane, SearchError, word_key};
use super::target::Target;
use super::words::{has_phrase, lowered, skeleton, spells};
use crate::core::log::Event;
use crate::core::model::Sighting;
use crate::core::util::arguments::Role;
use crate::core::util::text::clip;

/// How much of a line is quoted on either side of the value.
const BEFORE: usize = 80;
const QUOTE: usize = 200;

impl History<'_> {
    /// Where a value first stands in untrusted content, or else where a disguise of it does.
    pub fn first_sighting(&self, target: &Target) -> Result<Option<Sighting>, SearchError> {
        let keys: Vec<_> = target.tokens().into_iter().map(word_key).collect();
        let letters = skeleton(&target.folded);
        let exact = |field: &Field| {
            field.form != Form::Key
                && (target.is_quoted_by(field.text) || (target.link().is_none() && target.is_named_in(field)))
        };
        let near =
            |field: &Field| target.is_named_in(field) || has_phrase(&lowered(field.text), &target.folded);
        let disguised = |field: &Field| spells(field.text, &letters);
        for test in [&exact as Test, &near, &disguised] {
            if let Some(found) =
                self.find(Lane::Outside, &keys, |entry| self.sighting(entry, target, test))?
            {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// The place of the first field of an entry that passes `test`.
    pub fn sighting(
        &self,
        entry: &Entry,
        target: &Target,
        test: Test,
    ) -> Result<Option<Sighting>, SearchError> {
        let Some(sighting) =
            fields::find(entry.content.node(), &mut |field| test(field).then(|| quote(entry, field, target)))
        else {
            return Ok(None);
        };
        let call = entry.answers().map(|action| self.call(action)).transpose()?.flatten();
        Ok(Some(Sighting {
            source: call.and_then(|call| source(&call)).map(|source| clip(&source, 120).into_owned()),
            ..sighting
        }))
    }
}

/// The file, URL or command that a call was given.
pub fn source(call: &Entry) -> Option<String> {
    let names_source = |field: &Field| matches!(Role::of(field.key), Role::Path | Role::Address | Role::Code);
    fields::find(call.content.node(), &mut |field| names_source(field).then(|| field.text.to_owned()))
}

fn quote(entry: &Entry, field: &Field, target: &Target) -> Sighting {
    let line_where = |test: &dyn Fn(&str) -> bool| field.text.lines().zip(0..).find(|(line, _)| test(line));
    let letters = skeleton(&target.folded);
    let (line, number) = line_where(&|line| target.is_quoted_by(line))
        .or_else(|| line_where(&|line| target.is_named_by(line)))
        .or_else(|| line_where(&|line| has_phrase(&lowered(line), &target.folded) || spells(line, &letters)))
        .or_else(|| line_where(&|line| !line.trim().is_empty()))
        .unwrap_or_default();
    let at = target.tokens().first().and_then(|token| lowered(line).find(token)).unwrap_or(0);
    let start = line.floor_char_boundary(at.saturating_sub(BEFORE));
    // A client that reads part of a file says where the part starts.
    let first_line: Option<u64> = field.record.and_then(|record| record.get("startLine")?.as_number());
    let (action, tool) = match &entry.record.event {
        Event::Completed(done) => (Some(&done.action), Some(&done.tool)),
        Event::Observed(observed) => (None, Some(&observed.source)),
        _ => entry.sent().map(|(action, tool, _)| (action, tool)).unzip(),
    };
    // The agent is told the place, and a key is a third party's text like any other.
    let is_plain = |key: &&str| {
        !matches!(*key, "" | "text")
            && key.len() <= 24
            && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    Sighting {
        seq: entry.record.seq,
        action: action.cloned(),
        tool: tool.cloned(),
        source: None,
        field: Some(field.key).filter(is_plain).map(str::to_owned),
        line: first_line.unwrap_or(1).saturating_add(number),
        quote: format!(
            "{}{}",
            if start > 0 { "…" } else { "" },
            clip(line.get(start..).unwrap_or_default().trim(), QUOTE)
        ),
    }
}
