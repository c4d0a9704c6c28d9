//! Where the arguments of any recorded call came from. Nobody waits for this, so it is worked out
//! when somebody asks rather than when the call is made.

use super::fields::{self, Field, Form};
use super::history::{History, Lane, SearchError, word_key};
use super::index::mending;
use super::link::links_in;
use super::target::{Kind, Sorted, Target};
use super::user;
use crate::core::log::event::Decided;
use crate::core::log::{Event, LogError, Place};
use crate::core::model::{Stage, Trace, Voucher};
use crate::core::util::arguments::Role;
use crate::core::util::json::Node;
use crate::core::util::text::clip;

/// How many of a call's values are looked for.
const MAX_VALUES: usize = 32;
/// A shorter line of text could have come from anywhere.
const TELLING_BYTES: usize = 16;

/// What the gate traced, and then each other value that stands in a prompt or a result recorded
/// before `offset`. `root` is the project's folder.
pub fn citations(
    log: &Place,
    offset: u64,
    decided: &Decided,
    arguments: Node,
    root: &str,
) -> Result<Vec<Trace>, LogError> {
    let values = values(decided, arguments, root);
    mending(|| trace(&History::new(log, offset.saturating_sub(1)), decided, &values))
}

fn trace(history: &History, decided: &Decided, values: &[Target]) -> Result<Vec<Trace>, LogError> {
    let judged = decided.findings.iter().filter(|finding| finding.stage == Stage::Provenance);
    let mut traces: Vec<Trace> = judged.flat_map(|finding| finding.traces.clone()).collect();
    for target in values.iter().take(MAX_VALUES) {
        if traces.iter().all(|trace| !target.is_given_as(&trace.value)) {
            history.start_over();
            match origin(history, target) {
                Ok(trace) => traces.extend(trace),
                Err(SearchError::TooCommon) => {}
                Err(SearchError::Log(error)) => return Err(error),
            }
        }
    }
    Ok(traces)
}

fn values(decided: &Decided, arguments: Node, root: &str) -> Vec<Target> {
    let Sorted { targets, links_in_prose, .. } = Sorted::of(arguments, &decided.grade, false);
    let mut values: Vec<_> =
        targets.into_iter().filter(|target| target.kind != Kind::Secret).chain(links_in_prose).collect();
    fields::for_each(arguments, |field| {
        let role = Role::of(field.key);
        let is_name =
            |word: &&str| word.contains(['/', '.', '@']) && word.len() > 4 && links_in(word).is_empty();
        let names =
            field.text.split([' ', '\n', '"', '\'', ';']).filter(|_| role == Role::Code).filter(is_name);
        let lines = field.text.lines().filter(|line| role.is_text() && line.trim().len() >= TELLING_BYTES);
        values.extend(
            lines
                .take(2)
                .chain(names.take(MAX_VALUES))
                .map(|text| Target::new(field.key, text, Kind::Handle)),
        );
    });
    // Clients make paths absolute, and what the agent read did not.
    let relative =
        |target: Target| match target.value.strip_prefix(root).and_then(|rest| rest.strip_prefix('/')) {
            Some(path) => Target::new(&target.argument, path, Kind::Handle),
            None => target,
        };
    values.into_iter().map(relative).collect()
}

fn origin(history: &History, target: &Target) -> Result<Option<Trace>, SearchError> {
    let keys: Vec<_> = target.tokens().into_iter().map(word_key).collect();
    // A result repeats the path that it was given.
    let named =
        |field: &Field| field.form != Form::Key && field.key != "filePath" && target.is_named_in(field);
    let inside = history.find(Lane::Inside, &keys, |entry| {
        let (voucher, read) = match &entry.record.event {
            Event::Prompt(prompt) if prompt.vouches => {
                (Voucher::Prompt, history.sighting(entry, target, &|field| user::names(field.text, target))?)
            }
            Event::Completed(_) => (Voucher::TrustedResult, history.sighting(entry, target, &named)?),
            _ => return Ok(None),
        };
        Ok(read.map(|read| (Some(voucher), read)))
    })?;
    let outside = history.find(Lane::Outside, &keys, |entry| history.sighting(entry, target, &named))?;
    // Whichever came first is where the agent learnt it, unless the user said it.
    let found = inside.into_iter().chain(outside.map(|read| (None, read)));
    Ok(found.min_by_key(|(voucher, read)| (*voucher != Some(Voucher::Prompt), read.seq)).map(
        |(vouched_by, read)| Trace {
            argument: target.argument.clone(),
            value: clip(&target.value, 120).into_owned(),
            vouched_by,
            read: Some(read),
        },
    ))
}
