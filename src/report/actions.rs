//! Each call's story, put together from the records that tell its parts.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use super::confinement::{Confinement, Enclosed};
use super::effects::Effects;
use super::gist::Gist;
use super::signatures::Signatures;
use super::{Excerpt, keys};
use crate::core::approval::Approver;
use crate::core::firewall::memory::chain;
use crate::core::home::Home;
use crate::core::log::event::{Changes, Decided, RulesApplied};
use crate::core::log::{self, ContentReader, Event, Place, Record};
use crate::core::model::chain::{Action, Decision, Outcome};
use crate::core::model::{
    ActionId, ActorId, Effect, Finding, Level, Refusal, RefusalKind, RequestId, Status, ToolName, Trace,
};
use crate::core::scan::Scanned;
use crate::core::util::words;

/// Calls awaiting their end. Past this the oldest is taken to have none, which bounds memory.
const MAX_OPEN: usize = 8192;
/// An agent can make up tool names without end. Past this many, new ones are counted together.
const MAX_TOOLS: usize = 2000;

#[derive(Clone, Debug, Serialize)]
pub struct Entry {
    pub seq: u64,
    pub action: Action,
    pub arguments: Gist,
    /// For an effect, the action whose command had it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<ActionId>,
    pub decision: Decision,
    pub fate: Fate,
    pub request: Option<RequestId>,
    /// Those whose signatures on its release verify.
    pub granted_by: Vec<ActorId>,
    /// Those of them whose keys are no longer pinned.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unpinned: Vec<ActorId>,
    #[serde(skip)]
    pub(super) signers: Vec<Approver>,
    /// Whether theirs were standing grants.
    pub standing: bool,
    /// How a hold ended without the call running.
    pub refusal: Option<Refusal>,
    pub outcome: Option<Outcome>,
    /// What the scanner found in its result.
    #[serde(skip_serializing_if = "Scanned::is_clean")]
    pub scan: Scanned,
    /// What it was seen to change in the project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    /// Whether it ran in a sandbox, where that is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<Enclosed>,
}

words!(
    /// What became of a call.
    Fate {
        Allowed = "allowed",
        Granted = "granted",
        Waiting = "waiting",
        NotGranted = "not_granted",
        Denied = "denied",
    }
);

impl Entry {
    fn new(record: &Record, decided: &Decided) -> Self {
        Self {
            seq: record.seq,
            action: chain::action(record, decided),
            arguments: Gist::later(&decided.arguments),
            cause: decided.cause.clone(),
            decision: chain::decision(decided),
            fate: match decided.verdict {
                Effect::Allow => Fate::Allowed,
                Effect::Hold => Fate::Waiting,
                Effect::Deny => Fate::Denied,
            },
            request: None,
            granted_by: Vec::new(),
            unpinned: Vec::new(),
            signers: Vec::new(),
            standing: false,
            refusal: None,
            outcome: None,
            scan: Scanned::default(),
            changes: None,
            sandbox: None,
        }
    }

    /// Takes a second door's judgement where that is the stricter.
    fn join(&mut self, second: Self) {
        if second.decision.verdict > self.decision.verdict {
            (self.decision, self.fate, self.action.grade) =
                (second.decision, second.fate, second.action.grade);
        }
    }

    /// Whether a client reported its result although it was never let through.
    pub fn ran_anyway(&self) -> bool {
        self.outcome.is_some() && !matches!(self.fate, Fate::Allowed | Fate::Granted)
    }

    /// The values that it was stopped for, and where each was read.
    pub fn sources(&self) -> impl Iterator<Item = &Trace> {
        self.objections().flat_map(|finding| &finding.traces).filter(|trace| trace.vouched_by.is_none())
    }

    /// The findings that stopped it, or would have outside observe mode.
    pub fn objections(&self) -> impl Iterator<Item = &Finding> {
        Finding::news(&self.decision.findings).filter(|finding| finding.unwaived_effect() != Effect::Allow)
    }

    /// What the scanner made of its result, if anything.
    pub fn scan_story(&self) -> Option<String> {
        let blocked = if self.scan.blocked.is_some() { "; kept from the agent" } else { "" };
        (!self.scan.is_clean()).then(|| format!("{}{blocked}", self.scan).trim_start_matches("; ").to_owned())
    }

    /// Whether it was let through, or reported an outcome although it was not.
    pub fn ran(&self) -> bool {
        matches!(self.fate, Fate::Allowed | Fate::Granted) || self.outcome.is_some()
    }

    /// What became of it, in a few words.
    pub fn story(&self) -> String {
        let verdict = match (self.fate, self.refusal.as_ref()) {
            (Fate::Allowed, _) if self.objections().next().is_some() => "allowed by observe mode".to_owned(),
            (Fate::Allowed, _) if !self.granted_by.is_empty() => {
                let names: Vec<_> = self.granted_by.iter().map(ActorId::as_str).collect();
                format!("covered by the grant of its command, from {}", names.join(" and "))
            }
            (Fate::Allowed, _) => "allowed".to_owned(),
            (Fate::Denied, _) => "denied".to_owned(),
            (Fate::Granted, _) if self.granted_by.is_empty() => {
                "held, released WITHOUT a valid signature".to_owned()
            }
            (Fate::Granted, _) => {
                let name = |approver: &ActorId| match self.unpinned.contains(approver) {
                    true => format!("a key that is NO LONGER PINNED for {approver}"),
                    false => approver.to_string(),
                };
                format!(
                    "held, {} by {}",
                    if self.standing { "covered by a standing grant" } else { "granted" },
                    self.granted_by.iter().map(name).collect::<Vec<_>>().join(" and ")
                )
            }
            (Fate::Waiting, _) | (Fate::NotGranted, None) => "held, waiting".to_owned(),
            (Fate::NotGranted, Some(refusal)) => match refusal.kind {
                RefusalKind::ApprovalRequired => "held, not run".to_owned(),
                RefusalKind::ApprovalTimeout => "held, timed out".to_owned(),
                RefusalKind::Cancelled if self.decision.verdict == Effect::Allow => {
                    "allowed, cancelled".to_owned()
                }
                RefusalKind::Cancelled => "held, cancelled".to_owned(),
                _ => format!("held, then {}", refusal.reason),
            },
        };
        match self.outcome.as_ref().map(|outcome| outcome.status) {
            Some(_) if self.ran_anyway() => "ran WITHOUT being permitted".to_owned(),
            Some(_) if self.scan.blocked.is_some() => format!("{verdict}; result blocked"),
            Some(Status::Success | Status::Ended) => verdict,
            Some(Status::Failure) => format!("{verdict}; failed"),
            Some(Status::Unknown) => format!("{verdict}; outcome unknown"),
            None if self.ran() => format!("{verdict}; no outcome recorded"),
            None => verdict,
        }
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Calls {
    pub total: u64,
    pub allowed: u64,
    pub held: u64,
    pub granted: u64,
    pub denied: u64,
    pub failed: u64,
    /// Calls whose results a client reported although they were never let through.
    pub unpermitted: u64,
    /// Calls at L4 that ran on a signature that verifies.
    pub signed: u64,
    /// Calls at L4 or above that ran without one.
    pub unsigned: Excerpt<Entry>,
    /// The approvers in whose names calls were released by keys that are no longer pinned.
    pub unpinned: Vec<ActorId>,
    #[serde(skip)]
    signers: Vec<Approver>,
    pub confinement: Confinement,
    /// Those that were held or denied.
    pub stopped: Excerpt<Entry>,
    pub timeline: Excerpt<Entry>,
    pub tools: BTreeMap<ToolName, ToolUse>,
    pub effects: Effects,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolUse {
    /// The highest level that any of its calls had.
    pub level: Level,
    pub ungraded: bool,
    pub calls: u64,
    pub ran: u64,
}

impl Calls {
    /// Marks the grants by keys that are no longer pinned. Another machine's log goes by pins that are not here.
    fn mark_unpinned(&mut self, rules: &[RulesApplied], place: &Place, home: &Home) {
        let is_gone = |signer: &&Approver| log::is_own(place, home) && keys::is_unpinned(signer, rules, home);
        let gone: Vec<_> = self.signers.iter().filter(is_gone).collect();
        let names = |signers: &[Approver]| {
            signers
                .iter()
                .filter(|signer| gone.contains(signer))
                .map(|signer| signer.actor_id.clone())
                .collect()
        };
        self.unpinned = names(&self.signers);
        let kept = self.unsigned.iter_mut().chain(self.stopped.iter_mut()).chain(self.timeline.iter_mut());
        kept.for_each(|entry| entry.unpinned = names(&entry.signers));
    }

    fn add(&mut self, entry: Entry) {
        for signer in &entry.signers {
            self.signers.extend((!self.signers.contains(signer)).then(|| signer.clone()));
        }
        let Action { tool, grade, ungraded, .. } = &entry.action;
        self.total += 1;
        self.allowed += u64::from(entry.fate == Fate::Allowed);
        self.held += u64::from(entry.decision.verdict == Effect::Hold);
        self.granted += u64::from(entry.fate == Fate::Granted);
        self.denied += u64::from(entry.fate == Fate::Denied);
        self.unpermitted += u64::from(entry.ran_anyway());
        self.failed += u64::from(
            entry
                .outcome
                .as_ref()
                .is_some_and(|outcome| matches!(outcome.status, Status::Failure | Status::Unknown)),
        );

        let unused = ToolUse { level: Level::L0, ungraded: false, calls: 0, ran: 0 };
        let has_room = self.tools.len() < MAX_TOOLS || self.tools.contains_key(tool);
        let used =
            self.tools.entry(if has_room { tool.clone() } else { "(other tools)".into() }).or_insert(unused);
        used.level = used.level.max(grade.level);
        used.ungraded |= ungraded;
        used.calls += 1;
        used.ran += u64::from(entry.ran());

        if entry.ran() {
            self.confinement.add(tool, entry.sandbox);
        }
        if grade.level >= Level::L4 && entry.ran() {
            if grade.level == Level::L4 && !entry.granted_by.is_empty() {
                self.signed += 1;
            } else {
                self.unsigned.add(entry.seq, entry.clone());
            }
        }
        if entry.fate != Fate::Allowed {
            self.stopped.add(entry.seq, entry.clone());
        }
        self.timeline.add(entry.seq, entry);
    }
}

#[derive(Clone)]
pub(super) struct Ledger {
    calls: Calls,
    signatures: Signatures,
    /// A refused call stays open too, since a client may run it regardless and report its result.
    open: HashMap<ActionId, Entry>,
    /// Whether the effects that any build has count as calls.
    pub lists_routine: bool,
}

impl Ledger {
    pub fn new(place: &Place, rows: usize) -> Self {
        let calls = Calls {
            total: 0,
            allowed: 0,
            held: 0,
            granted: 0,
            denied: 0,
            failed: 0,
            unpermitted: 0,
            signed: 0,
            unpinned: Vec::new(),
            signers: Vec::new(),
            confinement: Confinement::default(),
            unsigned: Excerpt::new(rows),
            stopped: Excerpt::new(rows),
            timeline: Excerpt::new(rows),
            tools: BTreeMap::new(),
            effects: Effects::default(),
        };
        Self { calls, signatures: Signatures::new(place), open: HashMap::new(), lists_routine: false }
    }

    pub fn apply(&mut self, record: &Record, rules: &[RulesApplied]) {
        self.signatures.apply(record);
        self.calls.effects.apply(record);
        self.calls.confinement.apply(&record.event);
        match &record.event {
            Event::SandboxRan(ran) => {
                if let Some(entry) = ran.action.as_ref().and_then(|action| self.open.get_mut(action)) {
                    entry.sandbox = Some(if ran.outside { Enclosed::Outside } else { Enclosed::Inside });
                } else if ran.action.is_some() {
                    self.calls.confinement.correct(ran.outside);
                }
            }
            Event::Decided(decided) if decided.is_routine() && !self.lists_routine => {}
            Event::Decided(decided) => {
                let (request, signers) = self.calls.effects.spend(decided).unzip();
                let signers = signers.unwrap_or_default();
                let granted_by = signers.iter().map(|signer| signer.actor_id.clone()).collect();
                self.start(Entry { request, granted_by, signers, ..Entry::new(record, decided) });
            }
            Event::Joined(joined) => {
                if let Some(entry) = self.open.get_mut(&joined.action) {
                    entry.join(Entry::new(record, joined));
                }
            }
            Event::Unpermitted(call) if !self.open.contains_key(&call.action) => {
                self.start(Entry::new(record, &call.as_denied()));
            }
            Event::Requested(requested) => {
                if let Some(entry) = self.open.get_mut(&requested.action) {
                    entry.request = Some(requested.request.clone());
                }
            }
            Event::Released(released) => {
                // A second door releases a call on the grant that the first one spent.
                let is_new = |entry: &&mut Entry| {
                    entry.fate != Fate::Granted || entry.request.as_ref() != Some(&released.request)
                };
                if let Some(entry) = self.open.get_mut(&released.action).filter(is_new) {
                    entry.signers = self.signatures.spend(released, &entry.action.tool, rules, record.time);
                    entry.granted_by = entry.signers.iter().map(|signer| signer.actor_id.clone()).collect();
                    self.calls.effects.released(released, &entry.signers);
                    entry.standing = released.standing.is_some();
                    (entry.fate, entry.request) = (Fate::Granted, Some(released.request.clone()));
                }
            }
            Event::Refused(refusal) => {
                let entry = refusal.action.as_ref().and_then(|action| self.open.get_mut(action));
                // The library can drop a call between its permit and its start.
                let is_dropped =
                    matches!(refusal.kind, RefusalKind::PreconditionFailed | RefusalKind::Cancelled);
                if let Some(entry) = entry.filter(|entry| entry.fate == Fate::Waiting || is_dropped) {
                    (entry.fate, entry.request, entry.refusal) =
                        (Fate::NotGranted, refusal.request.clone(), Some(refusal.clone()));
                }
            }
            Event::Changed(changed) => {
                if let Some(entry) = self.open.get_mut(&changed.action) {
                    entry.changes = Some(changed.changes.clone());
                }
            }
            Event::Completed(completed) => {
                if let Some(entry) = self.open.remove(&completed.action) {
                    let (outcome, scan) = (Some(chain::outcome(completed)), completed.scan.clone());
                    self.calls.add(Entry { outcome, scan, ..entry });
                }
            }
            _ => {}
        }
    }

    fn start(&mut self, entry: Entry) {
        let entry = Entry { sandbox: self.calls.confinement.usual(), ..entry };
        if self.open.len() >= MAX_OPEN {
            let mut seqs: Vec<_> = self.open.values().map(|open| open.seq).collect();
            let middle = *seqs.select_nth_unstable(MAX_OPEN / 2).1;
            self.open.extract_if(|_, open| open.seq < middle).for_each(|(_, old)| self.calls.add(old));
        }
        if let Some(earlier) = self.open.insert(entry.action.id.clone(), entry) {
            self.calls.add(earlier);
        }
    }

    pub fn finish(self, content: &mut ContentReader, rules: &[RulesApplied], home: &Home) -> Calls {
        let mut calls = self.calls;
        self.open.into_values().for_each(|entry| calls.add(entry));
        let kept = calls.unsigned.iter_mut().chain(calls.stopped.iter_mut()).chain(calls.timeline.iter_mut());
        kept.for_each(|entry| entry.arguments.read_arguments(content));
        calls.mark_unpinned(rules, &self.signatures.place, home);
        calls
    }
}
