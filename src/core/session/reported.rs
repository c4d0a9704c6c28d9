//! What a client reports to a hook, which runs nothing itself: prompts, results and the ends of turns.

use std::time::Instant;

use super::ledger::Ledger;
use super::{Contents, Delivery, SessionError};
use crate::core::gate::{Facts, Running};
use crate::core::log::event::{Prompt, TurnEnded, Unpermitted};
use crate::core::log::state::{Calls, HookedCall, Phase};
use crate::core::log::{ContentReader, Event, Place, Reader};
use crate::core::model::{ActionId, Call, Handling, Refusal, RefusalKind, Status, Time, ToolName};
use crate::core::scan::Screening;
use crate::core::util::json::{Json, Node};
use crate::core::util::lineage::Process;

/// Who wrote a prompt, as far as the client tells.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    User,
    /// The client or the agent, as with the notice that a background task has ended.
    Machine,
}

/// The part of a session that takes a client's word for what has happened.
pub struct Reports<'a> {
    pub(super) ledger: &'a mut Ledger,
}

impl Reports<'_> {
    /// Records a prompt, and whether it can be taken for the user's own words.
    pub fn record_prompt(
        &mut self,
        text: &str,
        author: Author,
        sender: Option<Process>,
    ) -> Result<(), Box<Refusal>> {
        self.ledger.guarded(|ledger| {
            let text = ledger.screen().text(text);
            let (mut log, now) = (ledger.log.lock()?, Time::now());
            let calls = &log.state().calls;
            let sent_by_client = is_client(calls, sender);
            let doubt = if !sent_by_client {
                Some("it came from a process other than the client".to_owned())
            } else if author == Author::Machine || is_scheduled(calls, log.place(), &text) {
                Some("the user did not type it".to_owned())
            } else {
                let running = calls.recent().find(|call| call.may_be_running(now));
                running.map(|call| format!("it came while {} was running", call.tool))
            };
            let content = log.store(Json::of(&text).unwrap_or_default().node())?;
            let prompt = Prompt { content, vouches: doubt.is_none(), doubt, sender, sent_by_client };
            log.append(&ledger.actor, now, Event::Prompt(prompt))?;
            Ok(())
        })
    }

    /// The agent has handed back to the user, so no call that is still open is running a command.
    pub fn end_turn(&mut self, sender: Option<Process>) -> Result<(), Box<Refusal>> {
        self.ledger.guarded(|ledger| {
            let (mut log, now) = (ledger.log.lock()?, Time::now());
            let calls = &log.state().calls;
            let running = calls.recent().filter(|call| call.may_be_running(now));
            let running: Vec<_> = running.cloned().collect();
            if !running.is_empty() && is_client(calls, sender) {
                let unreported = running.iter().map(|call| call.action.clone()).collect();
                log.append(&ledger.actor, now, Event::TurnEnded(TurnEnded { unreported }))?;
                drop(log);
                for call in running.iter().filter(|call| call.changes_files) {
                    ledger.snapshot_after(&call.action, &call.tool, false);
                }
            }
            Ok(())
        })
    }

    /// Whether a call to `tool` has been let through, and has no outcome yet.
    pub fn awaits(&mut self, tool: &str) -> Result<bool, Box<Refusal>> {
        self.ledger.guarded(|ledger| {
            let log = ledger.log.lock()?;
            Ok(log.state().calls.recent().any(|call| call.tool.as_str() == tool && call.phase.is_open()))
        })
    }

    /// Whether a hook is still to report on an action.
    pub fn is_open(&mut self, action: &ActionId) -> bool {
        let is_it = |call: &HookedCall| call.action == *action && call.may_be_running(Time::now());
        self.ledger.log.lock().is_ok_and(|log| log.state().calls.recent().any(is_it))
    }

    /// Whether a person signed for that very call, and no standing grant stood in.
    pub fn was_granted_in_person(&mut self, action: &ActionId) -> bool {
        let is_it = |call: &HookedCall| {
            call.action == *action && call.granted.as_ref().is_some_and(|request| !request.answers.is_empty())
        };
        self.ledger.log.lock().is_ok_and(|log| log.state().calls.recent().any(is_it))
    }

    /// What is to be done about the secrets of an action's command. A command whose action is not known could be
    /// any that is running, so it is masked as strictly as any, and is given no token.
    pub fn handling(&mut self, action: Option<&ActionId>) -> Result<Handling, SessionError> {
        let (log, now) = (self.ledger.log.lock()?, Time::now());
        let calls = &log.state().calls;
        let own = calls.recent().find(|call| Some(&call.action) == action).map(|call| call.handling.clone());
        let masks_settings =
            calls.recent().any(|call| call.handling.masks_settings && call.may_be_running(now));
        Ok(own.unwrap_or(Handling { masks_settings, ..Handling::default() }))
    }

    /// The latest shell call that may still be running.
    pub fn running_command(&mut self) -> Option<ActionId> {
        let (log, now) = (self.ledger.log.lock().ok()?, Time::now());
        let mut running = log.state().calls.recent().filter(|call| call.may_be_running(now));
        running.find(|call| call.tool.as_str() == ToolName::SHELL).map(|call| call.action.clone())
    }

    /// For a client that can show the model a call's output without reporting it, as that of a command
    /// which is still running. Whatever such a call has said is taken to have been read.
    pub fn assume_open_calls_read(&mut self) -> Result<(), Box<Refusal>> {
        let open = self.ledger.guarded(|ledger| {
            let log = ledger.log.lock()?;
            let (state, is_unread) =
                (log.state(), |call: &&HookedCall| call.phase.is_open() && call.trust.is_untrusted());
            let call =
                state.calls.recent().find(is_unread).filter(|_| state.reading.first_untrusted.is_none());
            Ok(call.map(|call| call.tool.clone()))
        })?;
        let mut contents = Contents { ledger: self.ledger };
        match open.map(|tool| contents.observe(&tool, "unreported output", Json::default().node())) {
            Some(Delivery::Blocked(refusal)) => Err(Box::new(refusal)),
            _ => Ok(()),
        }
    }

    /// Records how a call that an earlier process judged has ended. The agent has read the result
    /// even if the call was never permitted, so it is recorded then too, and flagged.
    pub fn report(
        &mut self,
        call: &Call,
        status: Status,
        output: Option<Node>,
        screening: Screening,
    ) -> Delivery {
        let call = self.ledger.labelled(call.clone());
        let known = self
            .ledger
            .guarded(|ledger| Ok(reported_call(&ledger.log.lock()?.state().calls, &call).cloned()));
        let (rewritten, known) = match known {
            Ok(Some(known)) if known.was_rewritten_as(&call) => (Some(known), None),
            Ok(known) => (None, known),
            Err(refusal) => return Delivery::Blocked(refusal.unrecorded()),
        };
        let delivery = match self.ledger.guarded(|ledger| resume(ledger, &call, known)) {
            Ok(Some(running)) => self.ledger.complete_as(running, status, output, screening),
            Ok(None) => output.map_or(Delivery::Unchanged, |output| self.ledger.screen().content(output)),
            Err(refusal) => Delivery::Blocked(refusal.unrecorded()),
        };
        if let Some(judged) = rewritten {
            let reason = "another hook, or the client, changed it after it was judged, and ran that instead";
            self.ledger.abandon(running(judged), RefusalKind::PreconditionFailed, reason);
        }
        delivery
    }
}

fn running(HookedCall { action, tool, trust, since, changes_files, handling, .. }: HookedCall) -> Running {
    let since = Instant::now().checked_sub(Time::now().since(since)).unwrap_or_else(Instant::now);
    Running { action, tool, trust, since, changes_files, handling }
}

/// `None` if another door has recorded the outcome.
fn resume(
    ledger: &mut Ledger,
    call: &Call,
    known: Option<HookedCall>,
) -> Result<Option<Running>, SessionError> {
    let action = match known {
        Some(known) if known.phase.is_open() => return Ok(Some(running(known))),
        Some(HookedCall { phase: Phase::Ended, joined: true, .. }) => return Ok(None),
        Some(HookedCall { phase: Phase::Stopped, action, .. }) => action,
        _ => ActionId::random(),
    };
    let facts = Facts::of(ledger.rules.book(), call.clone());
    let grade = facts.grade.clone();
    let running = Running {
        action: action.clone(),
        tool: call.tool.clone(),
        trust: grade.output,
        since: Instant::now(),
        changes_files: grade.changes_files(),
        handling: facts.handling.clone(),
    };
    let mut log = ledger.log.lock()?;
    let arguments = log.store_edited(call.arguments.node(), &facts.carried.edits)?;
    let unpermitted =
        Unpermitted { action, tool: call.tool.clone(), arguments, call_id: call.call_id.clone(), grade };
    log.append(&ledger.actor, Time::now(), Event::Unpermitted(unpermitted))?;
    Ok(Some(running))
}

/// While the process that sent the user's earlier prompts lives, no other speaks for the user.
fn is_client(calls: &Calls, sender: Option<Process>) -> bool {
    calls.client.is_none_or(|client| Some(client) == sender || !client.is_alive())
}

/// Whether the agent wrote this prompt earlier, for the client to send at a set time.
fn is_scheduled(calls: &Calls, place: &Place, prompt: &str) -> bool {
    let scheduled = |offset: &u64| {
        let record = Reader::record_at(place, *offset).ok()?;
        let arguments = ContentReader::new(place).json(record.event.content()?).ok()?;
        Some(arguments.node().get_text("prompt")?.trim().to_owned())
    };
    calls.scheduled.iter().filter_map(scheduled).any(|text| !text.is_empty() && prompt.contains(&text))
}

/// By id, or for a client that gives none, by arguments. Of identical calls an open one comes first.
fn reported_call<'a>(calls: &'a Calls, call: &Call) -> Option<&'a HookedCall> {
    let mark = call.call_id.is_none().then(|| call.mark());
    let same = || {
        calls.recent().filter(|known| {
            known.tool == call.tool && known.id == call.call_id && mark.iter().all(|mark| known.mark == *mark)
        })
    };
    same().find(|known| known.phase.is_open()).or_else(|| same().next())
}
