//! Recorded calls, put before the gate again.

use std::collections::HashMap;
use std::path::PathBuf;

use serde::Serialize;

use crate::core::gate::{self, Facts, Moment, Rulebook};
use crate::core::log::event::{Decided, RulesApplied};
use crate::core::log::state::State;
use crate::core::log::{ContentReader, Event, Fold as _, LogError, Place, Reader};
use crate::core::model::{ActionId, BuiltinRule, Call, Effect, Finding, SessionId, Time, ToolName};
use crate::core::policy::{Draft, Usage};
use crate::core::util::json::Json;

/// A call that the rules would now decide otherwise.
#[derive(Debug, Serialize)]
pub struct Change {
    pub session: SessionId,
    pub action: ActionId,
    pub time: Time,
    pub tool: ToolName,
    pub arguments: Json,
    /// In observe mode, what it would have been.
    pub was: Effect,
    pub now: Effect,
    pub rule: String,
    pub reason: String,
}

/// Judges a session's calls by `book`, adds those that differ to `changes`, and returns how many
/// calls there were.
pub fn compare(book: &mut Rulebook, place: &Place, changes: &mut Vec<Change>) -> Result<u64, LogError> {
    let (mut usage, mut calls) = (Usage::default(), 0);
    each_call(book, place, |book, seen| {
        let Seen { time, decided, call, is_release, state } = seen;
        // Limits count what these rules would have let through, not what did run.
        std::mem::swap(&mut state.usage, &mut usage);
        let moment = Moment { state, log: Some(place), now: time, stopped: None, is_withheld: false };
        let judgement = gate::rejudge(book, call, &moment, &decided.findings);
        std::mem::swap(&mut state.usage, &mut usage);
        let now = judgement.effect();
        if now == if is_release { Effect::Hold } else { Effect::Allow } {
            usage.add(judgement.charges(), time);
        }
        calls += u64::from(!is_release);
        let was = decided.findings.iter().map(Finding::unwaived_effect).max().unwrap_or(decided.verdict);
        if let Some(Finding { rule, reason, .. }) = judgement.deciding().filter(|_| now != was && !is_release)
        {
            changes.push(Change {
                session: place.session.clone(),
                action: decided.action.clone(),
                time,
                tool: call.tool.clone(),
                arguments: call.arguments.clone(),
                was,
                now,
                rule: rule.clone(),
                reason: reason.clone(),
            });
        }
    })?;
    Ok(calls)
}

/// Adds every call of a session that ran to `draft`.
pub fn learn(book: &mut Rulebook, place: &Place, draft: &mut Draft) -> Result<(), LogError> {
    each_call(book, place, |book, seen| {
        if seen.is_release || seen.decided.verdict == Effect::Allow {
            draft.add(Facts::of(book, seen.call.clone()).subjects(book));
            if seen.decided.findings.iter().any(|finding| finding.is(BuiltinRule::Undoable)) {
                draft.add(Facts::undoable(book, seen.call.clone()).subjects(book));
            }
        }
    })
}

struct Seen<'a> {
    time: Time,
    decided: &'a Decided,
    call: &'a Call,
    /// A held call is seen a second time if it was let through.
    is_release: bool,
    /// The session as it stood just before.
    state: &'a mut State,
}

fn each_call(
    book: &mut Rulebook,
    place: &Place,
    mut visit: impl FnMut(&Rulebook, Seen),
) -> Result<(), LogError> {
    let (mut reader, mut contents) = (Reader::open(place)?, ContentReader::new(place));
    let (mut held, mut state) = (HashMap::new(), State::default());
    while let Some(record) = reader.read()? {
        let time = record.time;
        match record.event.clone() {
            Event::RulesApplied(rules) => stand_where(book, rules),
            Event::Decided(decided) => {
                if !decided.ungraded {
                    book.grades.assume(&decided.tool, &decided.grade);
                }
                let cwd = decided.cwd.as_ref().map(PathBuf::from);
                let call = Call {
                    cwd,
                    cause: decided.cause.clone(),
                    ..Call::new(decided.tool.clone(), contents.json(&decided.arguments)?)
                };
                visit(
                    book,
                    Seen { time, decided: &decided, call: &call, is_release: false, state: &mut state },
                );
                if decided.verdict == Effect::Hold {
                    held.insert(decided.action.clone(), (decided, call));
                }
            }
            Event::Released(released) => {
                if let Some((decided, call)) = &held.remove(&released.action) {
                    visit(book, Seen { time, decided, call, is_release: true, state: &mut state });
                }
            }
            Event::Refused(refusal) => drop(refusal.action.and_then(|action| held.remove(&action))),
            _ => {}
        }
        state.apply(&record);
    }
    Ok(())
}

/// Relative paths and patterns mean what they meant to the door that made the record.
fn stand_where(book: &mut Rulebook, rules: RulesApplied) {
    (book.places.project, book.cwd) = (rules.project_root.into(), rules.cwd.into());
    (book.scope, book.sensitivity) = (rules.scope, rules.sensitivity);
}
