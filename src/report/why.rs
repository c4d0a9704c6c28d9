//! One action's story, from the observations that its arguments came from to its outcome.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufRead as _, BufReader};
use std::sync::Arc;

use memchr::memmem::Finder;
use serde::Serialize;

use super::actions::Ledger;
use super::{Entry, ROWS_AT_EACH_END};
use crate::core::firewall::memory::extract::id_of_content;
use crate::core::firewall::memory::store::Store;
use crate::core::firewall::memory::{Memory, MemoryError};
use crate::core::firewall::provenance;
use crate::core::home::Home;
use crate::core::log::event::{Decided, Declared, RulesApplied};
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
#[derive(Default)]
struct Gathered {
    rules: Vec<RulesApplied>,
    prompt: Option<Record>,
    call: Option<Record>,
    /// Where each record before the call is, by its `seq`.
    offsets: Vec<u64>,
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
        let (mut ledger, mut contents) = (Ledger::new(place, ROWS_AT_EACH_END), ContentReader::new(place));
        ledger.lists_routine = true;
        let Gathered { rules, prompt, call, offsets, declarations } = gather(place, action, &mut ledger)?;
        let timeline = ledger.finish(&mut contents, &rules, home).timeline;
        let entry = timeline.iter().find(|entry| entry.action.id == *action).cloned().ok_or_else(missing)?;
        let effects = timeline.iter().filter(|entry| entry.cause.as_ref() == Some(action)).cloned().collect();
        let (Some(Record { event: Event::Decided(decided), offset, .. }), Some(rules)) = (call, rules.last())
        else {
            return Err(missing().into());
        };
        let arguments = contents.json(&decided.arguments)?;
        let cites = provenance::citations(place, offset, &decided, arguments.node(), &rules.project_root)?;
        let event_at = |offset: &u64| Reader::record_at(place, *offset).map(|record| record.event);
        let cited: BTreeSet<_> = cites.iter().filter_map(|trace| Some(trace.read.as_ref()?.seq)).collect();
        let mut ids = Vec::new();
        for offset in cited.into_iter().filter_map(|seq| offsets.get(usize::try_from(seq).ok()?)) {
            ids.extend(belief_in(&event_at(offset)?, rules));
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

fn gather(place: &Place, action: &ActionId, ledger: &mut Ledger) -> Result<Gathered, LogError> {
    let (mut reader, mut gathered) = (Reader::open(place)?, Gathered::default());
    let cause = decision_on(place, action)?.and_then(|decided| decided.cause);
    let is_related = |other: &Decided| {
        other.action == *action
            || other.cause.as_ref() == Some(action)
            || Some(&other.action) == cause.as_ref()
    };
    while let Some(record) = reader.read()? {
        // The ledger follows requests and signatures, and is shown no unrelated call.
        if !matches!(&record.event, Event::Decided(other) if !is_related(other)) {
            ledger.apply(&record, &gathered.rules);
        }
        gathered.offsets.extend(gathered.call.is_none().then_some(record.offset));
        match &record.event {
            Event::Declared(own) if gathered.call.is_none() => {
                gathered.declarations.insert(own.decision.clone(), record.offset);
            }
            Event::RulesApplied(rules) => gathered.rules.push(rules.clone()),
            Event::Prompt(prompt) if prompt.vouches && gathered.call.is_none() => {
                gathered.prompt = Some(record)
            }
            Event::Decided(call) if call.action == *action => gathered.call = Some(record),
            _ => {}
        }
    }
    Ok(gathered)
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
        Effect::Allow => "No stage of the gate objected.".to_owned(),
        Effect::Hold => format!(
            "Lodestar asked for a person's decision, because {}.",
            Finding::reasons(findings, Effect::Hold)
        ),
        Effect::Deny => format!("Lodestar refused it, because {}.", Finding::reasons(findings, Effect::Deny)),
    });
    sentences.push(format!("In the end it was {}.", entry.story()));
    sentences.join(" ")
}
