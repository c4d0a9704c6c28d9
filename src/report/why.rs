//! One action's story, from the observations that its arguments came from to its outcome.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufRead as _, BufReader};
use std::sync::Arc;

use memchr::memmem::Finder;
use serde::Serialize;

use super::ledger::Ledger;
use super::{Calls, Detail, Entry, installs};
use crate::core::firewall::memory::extract::id_of_content;
use crate::core::firewall::memory::store::Store;
use crate::core::firewall::memory::{Memory, MemoryError};
use crate::core::firewall::provenance;
use crate::core::home::Home;
use crate::core::log::event::{Decided, Declared, RulesApplied};
use crate::core::log::state::Accounts;
use crate::core::log::{ContentReader, Event, LogError, Logs, Place, Reader, Record, by_prefix};
use crate::core::model::belief::{Belief, BeliefId};
use crate::core::model::{ActionId, DecisionId, Effect, Finding, ProjectId, SessionId, Trace, Voucher};
use crate::core::util::files::At as _;

#[derive(Debug, Serialize)]
pub struct Why {
    pub project: ProjectId,
    pub session: SessionId,
    /// The story in ordinary words.
    pub explanation: String,
    /// What the user had last asked for.
    pub prompt: Option<String>,
    /// Where each value came from, and nothing else that the session read.
    pub cites: Vec<Trace>,
    /// The decision that the agent declared for the call, if it did.
    pub declared: Option<Declared>,
    /// What the cited results said, and what the declared decision rests on, as each stands now.
    pub beliefs: Vec<Belief>,
    /// What its command did that the broker judged: the first and the last few.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub effects: Vec<Entry>,
    #[serde(flatten)]
    pub entry: Entry,
}

/// The action whose id, or whose request's id, starts with `typed`.
pub fn find(logs: &Logs, typed: &str) -> Result<(Place, ActionId), LogError> {
    let mut found = Vec::new();
    for place in logs.sessions()? {
        found.extend(
            actions_in(&place, typed)?
                .into_iter()
                .map(|Named { id, action, .. }| (id, (place.clone(), action))),
        );
    }
    // A denied call that ran anyway is named twice.
    found.sort_by(|(one, _), (other, _)| one.cmp(other));
    found.dedup_by(|(one, _), (other, _)| one == other);
    Ok(by_prefix("action", typed, found, |(id, _)| id)?.1)
}

/// The text of a shell call.
pub fn command_of(place: &Place, action: &ActionId) -> Option<String> {
    let arguments = ContentReader::new(place).json(&decision_on(place, action).ok()??.arguments).ok()?;
    Some(arguments.node().get_text("command")?.into_owned())
}

fn decision_on(place: &Place, action: &ActionId) -> Result<Option<Box<Decided>>, LogError> {
    let mut found = actions_in(place, action.as_str())?.into_iter().filter(|found| found.action == *action);
    Ok(found.find_map(|found| found.decided))
}

/// An id of an action, or of its request.
struct Named {
    id: String,
    action: ActionId,
    decided: Option<Box<Decided>>,
}

/// Only the lines that have the id are parsed, so that looking through many sessions stays quick.
fn actions_in(place: &Place, typed: &str) -> Result<Vec<Named>, LogError> {
    let (path, opening) = (place.records(), format!(":\"{typed}"));
    let (finder, mut found, mut offset) = (Finder::new(&opening), Vec::new(), 0);
    for line in BufReader::new(File::open(&path).at("open", &path)?).split(b'\n') {
        let line = line.at("read", &path)?;
        let record = finder.find(&line).and_then(|_| Reader::record_at(place, offset).ok());
        found.extend(record.and_then(|record| match record.event {
            Event::Decided(call) => Some(Named {
                id: call.action.to_string(),
                action: call.action.clone(),
                decided: Some(Box::new(call)),
            }),
            Event::Unpermitted(ran) => {
                Some(Named { id: ran.action.to_string(), action: ran.action, decided: None })
            }
            Event::Requested(held) => {
                Some(Named { id: held.request.to_string(), action: held.action, decided: None })
            }
            _ => None,
        }));
        offset += line.len() as u64 + 1;
    }
    Ok(found)
}

/// What one pass over the log gathers about an action.
struct Gathered {
    rules: Vec<RulesApplied>,
    prompt: Option<Record>,
    call: Option<Record>,
    /// The call of which the action is an attempt, and its effects.
    entry: Option<Entry>,
    effects: Vec<Entry>,
    declarations: HashMap<DecisionId, u64>,
}

impl Why {
    pub fn read(
        place: &Place,
        home: &Home,
        store: Option<Arc<dyn Store>>,
        action: &ActionId,
    ) -> Result<Self, MemoryError> {
        let missing = || LogError::NotFound { what: "action", typed: action.to_string() };
        let mut contents = ContentReader::new(place);
        let Gathered { rules, prompt, call, entry, effects, declarations } = gather(place, home, action)?;
        let entry = entry.ok_or_else(missing)?;
        let (Some(Record { event: Event::Decided(decided), offset, .. }), Some(rules)) = (call, rules.last())
        else {
            return Err(missing().into());
        };
        let arguments = contents.json(&decided.arguments)?;
        let cites = provenance::citations(place, offset, &decided, arguments.node(), &rules.project_root)?;
        let event_at = |offset: &u64| Reader::record_at(place, *offset).map(|record| record.event);
        let cited: BTreeSet<_> = cites.iter().filter_map(|trace| Some(trace.read.as_ref()?.seq)).collect();
        let mut ids = Vec::new();
        for seq in cited {
            ids.extend(
                Reader::record_numbered(place, seq)?.and_then(|record| belief_in(&record.event, rules)),
            );
        }
        let declared = decided.decision.as_ref().and_then(|decision| declarations.get(decision));
        let declared = match declared.map(event_at).transpose()? {
            Some(Event::Declared(declared)) => Some(declared),
            _ => None,
        };
        ids.extend(declared.iter().flat_map(|declared| declared.beliefs.iter().copied()));
        let beliefs = if ids.is_empty() {
            Vec::new()
        } else {
            Memory::open(place, home, rules.approvers.clone(), store)?.get(&ids)?
        };
        let prompt = prompt
            .as_ref()
            .and_then(|record| record.event.content())
            .map(|text| contents.json(text))
            .transpose()?;
        Ok(Self {
            project: place.project.clone(),
            session: place.session.clone(),
            explanation: explain(&entry, &cites),
            prompt: prompt.and_then(|text| Some(text.node().text()?.into_owned())),
            cites,
            declared,
            beliefs,
            effects,
            entry,
        })
    }
}

fn gather(place: &Place, home: &Home, action: &ActionId) -> Result<Gathered, LogError> {
    let (mut reader, mut ledger) = (Reader::open(place)?, Ledger::new(place, Accounts::with_routine()));
    let (mut rules, mut prompt, mut call, mut declarations) = (Vec::new(), None, None, HashMap::new());
    let detail = Detail { rows: 0, calls: Detail::BRIEF.calls, ..Detail::ALL };
    let (mut calls, mut own) = (Calls::new(detail), None::<Entry>);
    let done = &mut |entry: Entry| {
        let stands_for = own.is_none() && entry.earlier.iter().chain(&entry.twins).any(|it| it == action);
        if entry.action.id == *action || stands_for {
            own = Some(entry);
        } else if entry.cause.as_ref() == Some(action) {
            calls.add(entry);
        }
    };
    while let Some(record) = reader.read()? {
        ledger.apply(&record, &rules, done);
        match &record.event {
            Event::Declared(own) if call.is_none() => {
                declarations.insert(own.decision.clone(), record.offset);
            }
            Event::RulesApplied(applied) => rules.push(applied.clone()),
            Event::Prompt(said) if said.vouches && call.is_none() => prompt = Some(record),
            Event::Decided(decided) if decided.action == *action => call = Some(record),
            Event::Unpermitted(ran) if ran.action == *action && call.is_none() => {
                call = Some(Record { event: Event::Decided(ran.as_denied()), ..record })
            }
            _ => {}
        }
    }
    ledger.finish(home, done);
    // It comes before its effects, so the list keeps it.
    let id = own.as_ref().map(|entry| entry.action.id.clone());
    own.into_iter().for_each(|it| {
        calls.add(Entry { installs: installs::of(&it, &mut ContentReader::new(place)), ..it })
    });
    let timeline = calls.finish(ledger, &rules, (place, home), detail).timeline;
    let (mut entry, effects): (Vec<_>, _) =
        timeline.iter().cloned().partition(|it| Some(&it.action.id) == id.as_ref());
    Ok(Gathered { rules, prompt, call, entry: entry.pop(), effects, declarations })
}

fn belief_in(event: &Event, rules: &RulesApplied) -> Option<BeliefId> {
    let source = match event {
        Event::Completed(done) => &done.tool,
        Event::Observed(observed) => &observed.source,
        _ => return None,
    };
    Some(id_of_content(&rules.scope, source, event.content()?))
}

fn explain(entry: &Entry, cites: &[Trace]) -> String {
    let origin = |trace: &Trace| match (trace.vouched_by, &trace.read) {
        (Some(voucher @ (Voucher::Prompt | Voucher::Config | Voucher::Person)), _)
        | (Some(voucher), None) => {
            format!("`{}` {}.", trace.value, voucher.phrase())
        }
        (Some(voucher), Some(read)) => format!("`{}` {}: {}.", trace.value, voucher.phrase(), read.place()),
        (None, Some(read)) => format!(
            "It took `{}` from {}, which a third party could have written.",
            trace.value,
            read.place()
        ),
        (None, None) => {
            format!("Nothing that it had read or been told has `{}` in that spelling.", trace.value)
        }
    };
    let tool = &entry.action.tool;
    let mut sentences = vec![match &entry.cause {
        Some(cause) => format!("The command of action {cause} had the effect {tool}."),
        None if tool.is_effect() => format!("A confined program had the effect {tool}."),
        None => format!("The agent called {tool}."),
    }];
    sentences.extend(cites.iter().take(3).map(origin));
    sentences.extend(
        cites.is_empty().then(|| "None of its arguments stands in an earlier prompt or result.".to_owned()),
    );
    let findings = &entry.decision.findings;
    sentences.push(match entry.decision.verdict {
        Effect::Allow => "No rule objected.".to_owned(),
        Effect::Hold => format!(
            "Lodestar asked for a person's decision, because {}.",
            Finding::reasons(findings, Effect::Hold)
        ),
        Effect::Deny => format!("Lodestar refused it, because {}.", Finding::reasons(findings, Effect::Deny)),
    });
    sentences.push(format!("What became of it: {}.", entry.story()));
    sentences.join(" ")
}
