//! Gathering a log's records into what spans stand for: each call, and each run of the agent.

use std::collections::{HashMap, HashSet};

use crate::core::home::Home;
use crate::core::log::event::{Completed, Decided, ServerEvent};
use crate::core::log::state::{Account, Accounts, CallState, Change, Reading};
use crate::core::log::{Event, Place, Record, Secrecy};
use crate::core::model::{ActionId, ActorId, Effect, Provenance, Refusal, RequestId, Sensitivity, Time};
use crate::core::session::settle_accounts;

/// Calls awaiting their end. Past this the oldest is taken to have none, which bounds memory.
const MAX_OPEN: usize = 1024;
/// OpenTelemetry's usual limit on the events of a span.
const MAX_EVENTS: usize = 128;

pub(super) enum Story {
    Call(Box<Call>),
    Run(Run),
    Sequel(Sequel),
}

/// What became of a call after its own span had ended, as when a person answers with no retry.
pub(super) struct Sequel {
    pub action: ActionId,
    pub account: Account,
    /// The first record of the latest run.
    pub run: u64,
    pub seq: u64,
    pub time: Time,
}

/// What one record did to calls: an account that is now an action's, or the action that took its place.
type Changes = Vec<(ActionId, Result<Account, ActionId>)>;

fn keep(changes: &mut Changes) -> impl FnMut(Change) {
    |change| {
        changes.push(match change {
            Change::Now(action, account) => (action.clone(), Ok(account.clone())),
            Change::Retried { earlier, by } => (earlier.clone(), Err(by.clone())),
        })
    }
}

pub(super) struct Call {
    /// The revision of MCP that its server speaks, if a proxy has noted that.
    pub protocol: Option<String>,
    /// The first record of its run.
    pub run: u64,
    pub seq: u64,
    pub times: (Time, Time),
    pub actor: ActorId,
    /// Of two doors' judgements, the stricter.
    pub decided: Decided,
    pub provenance: Provenance,
    pub sensitivity: Sensitivity,
    /// Its client reported it although it was never let through.
    pub is_unpermitted: bool,
    /// None for a routine effect, and while a twin stands for it.
    pub state: Option<CallState>,
    /// The held actions whose place it takes.
    pub retry_of: Vec<ActionId>,
    pub request: Option<RequestId>,
    /// The records of its hold.
    pub steps: Vec<Record>,
    pub end: End,
}

pub(super) enum End {
    /// The log says no more of it, so far.
    Open,
    Denied,
    Refused(Refusal),
    Completed(Completed),
    /// The agent's turn ended without word of it.
    Unreported,
}

/// A stretch of a session that ends when a long-running door or a sandbox closes. A resumed
/// conversation has several.
pub(super) struct Run {
    pub seq: u64,
    pub times: (Time, Time),
    pub agent: Option<ActorId>,
    /// By verdict.
    pub calls: [u64; 3],
    pub sensitivity: Sensitivity,
    /// The records that belong to no call.
    pub events: Vec<(Record, Sensitivity)>,
    pub dropped_events: u32,
}

impl Run {
    /// A wrapped server that was never called leaves a run in which nothing happened.
    fn is_eventful(&self) -> bool {
        let is_routine = |event: &Event| match event {
            Event::Server(note) => note.event == ServerEvent::Started,
            Event::SandboxLeft(left) => left.set_aside.is_empty(),
            other => matches!(other, Event::RulesApplied(_) | Event::SandboxEntered(_)),
        };
        self.calls != [0; 3] || !self.events.iter().all(|(record, _)| is_routine(&record.event))
    }
}

#[derive(Default)]
pub(super) struct Stories {
    secrecy: Secrecy,
    reading: Reading,
    accounts: Accounts,
    /// The first record of the latest run, and the latest record.
    latest: (u64, u64, Time),
    run: Option<Run>,
    open: HashMap<ActionId, Call>,
    /// The revision of MCP that each server speaks.
    protocols: HashMap<String, String>,
    /// The last run, while none has been worth telling.
    quiet: Option<Run>,
    has_told: bool,
}

impl Stories {
    /// Takes the next record, and returns the stories that it ends.
    pub fn apply(&mut self, record: Record) -> Vec<Story> {
        let sensitivity = self.secrecy.of(&record);
        self.reading.apply(&record);
        if let Event::Server(note) = &record.event {
            self.protocols.extend(note.protocol.clone().map(|revision| (note.server.to_string(), revision)));
        }
        if matches!(record.event, Event::Checkpoint(_)) {
            return Vec::new();
        }
        let run = self.run.get_or_insert_with(|| Run {
            seq: record.seq,
            times: (record.time, record.time),
            agent: None,
            calls: [0; 3],
            sensitivity,
            events: Vec::new(),
            dropped_events: 0,
        });
        run.times.1 = run.times.1.max(record.time);
        self.latest = (run.seq, record.seq, record.time);
        if matches!(record.event, Event::Decided(_) | Event::RulesApplied(_)) {
            run.agent.get_or_insert_with(|| record.actor.clone());
            run.sensitivity = run.sensitivity.max(sensitivity);
        }
        if matches!(record.event, Event::Ended(_) | Event::SandboxLeft(_)) {
            if matches!(record.event, Event::SandboxLeft(_)) {
                self.note(record, sensitivity);
            }
            return self.end_run().into_iter().collect();
        }
        let time = record.time;
        let finish = |mut call: Call| {
            (call.times.1, call.sensitivity) = (call.times.1.max(time), call.sensitivity.max(sensitivity));
            Story::Call(Box::new(call))
        };
        let mut changes = Changes::new();
        self.accounts.apply(&record, &mut keep(&mut changes));
        let mut ended = self.take(record, sensitivity);
        let sequels = self.follow(changes, &mut ended);
        ended.into_iter().map(finish).chain(sequels).collect()
    }

    /// Gives the calls that have yet to be told their states, and returns a sequel for each of the others.
    fn follow(&mut self, changes: Changes, ended: &mut [Call]) -> Vec<Story> {
        let ((run, seq, time), mut sequels) = (self.latest, Vec::new());
        for (action, change) in changes {
            let mut change_untold = |action: &ActionId, change: &dyn Fn(&mut Call)| {
                let ending = ended.iter_mut().find(|call| call.decided.action == *action);
                ending.or(self.open.get_mut(action)).map(change).is_some()
            };
            let is_untold =
                change_untold(&action, &|call| call.state = change.as_ref().ok().map(Account::state));
            match change {
                _ if is_untold => {}
                Ok(account) if account.state() == CallState::Waiting => {}
                Ok(account) => sequels.push(Story::Sequel(Sequel { action, account, run, seq, time })),
                Err(by) => {
                    change_untold(&by, &|call| call.retry_of.push(action.clone()));
                    let held = self.run.as_mut().and_then(|run| run.calls.get_mut(Effect::Hold as usize));
                    held.into_iter().for_each(|held| *held = held.saturating_sub(1));
                }
            }
        }
        sequels
    }

    /// What has not ended, as it stands. A session in which nothing happened still has a run.
    pub fn rest(&mut self, place: &Place, home: &Home) -> Vec<Story> {
        let mut changes = Changes::new();
        settle_accounts(&mut self.accounts, place, home, &mut keep(&mut changes));
        // Only the last word on each counts.
        let mut seen = HashSet::new();
        changes.reverse();
        changes.retain(|(action, _)| seen.insert(action.clone()));
        self.latest.1 += 1;
        let sequels = self.follow(changes, &mut []);
        let mut calls: Vec<_> = self.open.drain().map(|(_, call)| call).collect();
        calls.sort_by_key(|call| call.seq);
        let run = self.end_run().or_else(|| self.quiet.take().filter(|_| !self.has_told).map(Story::Run));
        calls.into_iter().map(Box::new).map(Story::Call).chain(sequels).chain(run).collect()
    }

    fn end_run(&mut self) -> Option<Story> {
        let run = self.run.take()?;
        if !run.is_eventful() {
            self.quiet = Some(run);
            return None;
        }
        self.has_told = true;
        Some(Story::Run(run))
    }

    fn take(&mut self, record: Record, sensitivity: Sensitivity) -> Vec<Call> {
        let is_open = |action: &ActionId| self.open.contains_key(action);
        let ended = match &record.event {
            Event::Started(_) => None,
            Event::Decided(decided) => self.start(&record, decided.clone(), sensitivity),
            Event::Unpermitted(call) => self.start(&record, call.as_denied(), sensitivity),
            Event::Joined(joined) if is_open(&joined.action) => self.join(joined),
            Event::Completed(done) if is_open(&done.action) => {
                self.end(&done.action, End::Completed(done.clone()))
            }
            Event::Refused(refusal @ Refusal { action: Some(action), .. }) if is_open(action) => {
                self.end(action, End::Refused(refusal.clone()))
            }
            Event::TurnEnded(turn) => {
                return turn
                    .unreported
                    .iter()
                    .filter_map(|action| self.end(action, End::Unreported))
                    .collect();
            }
            _ => {
                self.note(record, sensitivity);
                None
            }
        };
        ended.into_iter().collect()
    }

    /// Returns a call that ends here: this one if it is denied, or else one that makes room for it.
    fn start(&mut self, record: &Record, decided: Decided, sensitivity: Sensitivity) -> Option<Call> {
        let run = self.run.as_mut()?;
        let is_unpermitted = matches!(record.event, Event::Unpermitted(_));
        run.calls
            .get_mut(decided.verdict as usize)
            .into_iter()
            .for_each(|calls| *calls += u64::from(!is_unpermitted));
        let call = Call {
            protocol: decided.tool.mcp_request().and_then(|(server, _)| self.protocols.get(server).cloned()),
            run: run.seq,
            seq: record.seq,
            times: (record.time, record.time),
            actor: record.actor.clone(),
            provenance: self.reading.provenance(&decided.findings),
            decided,
            sensitivity,
            is_unpermitted,
            state: None,
            retry_of: Vec::new(),
            request: None,
            steps: Vec::new(),
            end: End::Open,
        };
        if call.decided.verdict == Effect::Deny && !is_unpermitted {
            return Some(Call { end: End::Denied, ..call });
        }
        self.open.insert(call.decided.action.clone(), call).or_else(|| {
            let oldest =
                (self.open.len() > MAX_OPEN).then(|| self.open.values().min_by_key(|call| call.seq))??;
            self.open.remove(&oldest.decided.action.clone())
        })
    }

    /// Only the proxy is told of a trace context.
    fn join(&mut self, joined: &Decided) -> Option<Call> {
        let call = self.open.get_mut(&joined.action)?;
        call.decided.trace = joined.trace.clone();
        if joined.verdict > call.decided.verdict {
            (call.decided, call.provenance) = (joined.clone(), self.reading.provenance(&joined.findings));
        }
        (joined.verdict == Effect::Deny).then(|| self.end(&joined.action, End::Denied))?
    }

    fn end(&mut self, action: &ActionId, end: End) -> Option<Call> {
        self.open.remove(action).map(|call| Call { end, ..call })
    }

    /// Files a record under the call whose hold it is part of, or else under the run.
    fn note(&mut self, record: Record, sensitivity: Sensitivity) {
        let (action, request) = match &record.event {
            Event::Requested(requested) => (Some(&requested.action), Some(&requested.request)),
            Event::Released(released) => (Some(&released.action), Some(&released.request)),
            Event::Granted(signed) | Event::Denied(signed) => (None, Some(&signed.body.subject.request)),
            _ => (None, None),
        };
        let call = match (action, request) {
            (Some(action), _) => self.open.get_mut(action),
            (None, Some(_)) => self
                .open
                .values_mut()
                .filter(|call| call.request.as_ref() == request)
                .min_by_key(|call| call.seq),
            (None, None) => None,
        };
        match (call, &mut self.run) {
            (Some(call), _) if call.steps.len() < MAX_EVENTS => {
                (call.request, call.times.1) = (request.cloned(), call.times.1.max(record.time));
                call.sensitivity = call.sensitivity.max(sensitivity);
                call.steps.push(record);
            }
            (_, Some(run)) if run.events.len() < MAX_EVENTS => run.events.push((record, sensitivity)),
            (_, Some(run)) => run.dropped_events = run.dropped_events.saturating_add(1),
            (_, None) => {}
        }
    }
}
