//! The recent calls that a hook judged. A hook exits before its call runs, so the process that
//! reports the result, and a proxy that sees the same call, find it here.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{OpenRequest, Requests, push_bounded};
use crate::core::log::event::Hooked;
use crate::core::log::{Event, Record};
use crate::core::model::{ActionId, Call, Effect, Handling, OutputTrust, Refusal, Time, ToolName};
use crate::core::policy::Charge;
use crate::core::scan::Scanned;
use crate::core::util::lineage::Process;
use crate::core::util::words;

/// More calls than any client runs at once.
const MAX_RUNNING: usize = 64;
/// Of calls that are over, or that seem to be. A held call counts as one, and its release brings it back.
const MAX_OTHERS: usize = 8;
/// More scheduled prompts than a client keeps.
const MAX_SCHEDULED: usize = 64;
/// Longer than any client lets a command run.
pub const LONGEST_CALL: Duration = Duration::from_secs(15 * 60);

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Calls {
    recent: VecDeque<HookedCall>,
    /// The process that sent the last prompt which counted as the user's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub client: Option<Process>,
    /// Where the calls are by which the agent scheduled prompts for itself.
    #[serde(default, skip_serializing_if = "VecDeque::is_empty")]
    pub scheduled: VecDeque<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HookedCall {
    pub action: ActionId,
    pub tool: ToolName,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// See [`Call::mark`].
    pub mark: String,
    /// See [`Call::aim`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aim: Option<String>,
    pub since: Time,
    pub phase: Phase,
    #[serde(default, skip_serializing_if = "OutputTrust::is_untrusted")]
    pub trust: OutputTrust,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub changes_files: bool,
    #[serde(default, skip_serializing_if = "Handling::is_usual")]
    pub handling: Handling,
    /// Whether a second door has seen it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub joined: bool,
    /// The limits that it has been counted against.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub charges: Vec<Charge>,
    /// The request whose grant let it through, until a second door has relied on that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub granted: Option<Box<OpenRequest>>,
    /// What was masked in its output before the client saw it.
    #[serde(default, skip_serializing_if = "Scanned::is_clean")]
    pub masked: Scanned,
}

words!(Phase {
    /// Held or denied.
    Stopped = "stopped",
    Running = "running",
    /// Running still, although the client has since sent a prompt.
    Interrupted = "interrupted",
    /// The client has moved on without reporting its end, as when the user refuses it there.
    Abandoned = "abandoned",
    Ended = "ended",
});

impl Phase {
    /// Whether the call was let through and has no outcome.
    pub fn is_open(self) -> bool {
        self.may_be_running() || self == Self::Abandoned
    }

    fn may_be_running(self) -> bool {
        matches!(self, Self::Running | Self::Interrupted)
    }
}

impl HookedCall {
    /// Whether `reported` was let through as this call, and has come to act on something else.
    pub fn was_rewritten_as(&self, reported: &Call) -> bool {
        let aim = self.aim.as_ref().filter(|_| self.phase.is_open() && !self.joined);
        aim.is_some_and(|judged| reported.aim().is_some_and(|ran| ran != *judged))
    }

    pub fn may_be_running(&self, now: Time) -> bool {
        self.phase.may_be_running() && now.since(self.since) < LONGEST_CALL
    }
}

impl Calls {
    /// The latest first.
    pub fn recent(&self) -> impl Iterator<Item = &HookedCall> {
        self.recent.iter().rev()
    }

    /// The call that a hook has let through and that `call`, arriving at a second door, is.
    pub fn sighting(&self, call: &Call, now: Time) -> Option<&HookedCall> {
        let mark = std::cell::LazyCell::new(|| call.mark());
        let is_same = |known: &HookedCall| match (&known.id, &call.call_id) {
            (Some(first), Some(second)) => first == second,
            _ => ToolName::is_respelling(known.tool.as_str(), call.tool.as_str()),
        };
        let mut awaited = self.recent().filter(|known| !known.joined && known.may_be_running(now));
        awaited.find(|known| known.tool.as_mcp().is_some() && is_same(known) && known.mark == *mark)
    }

    /// What a hook counted an action against, before a second door saw it.
    pub fn charged(&self, action: &ActionId) -> &[Charge] {
        let joined = self.recent().find(|call| call.joined && call.action == *action);
        joined.map(|call| call.charges.as_slice()).unwrap_or_default()
    }

    /// `requests` must not have seen the record yet.
    pub(super) fn apply(&mut self, record: &Record, requests: &Requests) {
        match &record.event {
            Event::Decided(decided) => {
                let Some(hooked) = decided.hooked() else { return };
                if decided.tool.as_str() == "builtin.schedule" {
                    push_bounded(&mut self.scheduled, record.offset, MAX_SCHEDULED);
                }
                let phase = if decided.verdict == Effect::Allow { Phase::Running } else { Phase::Stopped };
                self.add(record, &decided.action, hooked, phase, &decided.charges);
            }
            Event::Released(released) => {
                if let Some(hooked) = released.hooked.as_deref() {
                    self.recent.retain(|call| call.action != released.action);
                    self.add(record, &released.action, hooked.clone(), Phase::Running, &released.charges);
                }
                if let Some(call) = self.find(&released.action).filter(|call| !call.joined) {
                    let request = requests.open().find(|open| open.id == released.request);
                    (call.phase, call.since) = (Phase::Running, record.time);
                    call.granted = request.cloned().map(Box::new);
                }
            }
            Event::Joined(joined) => {
                if let Some(call) = self.find(&joined.action) {
                    (call.joined, call.granted) = (true, None);
                }
                if joined.verdict == Effect::Deny {
                    self.end(&joined.action);
                }
            }
            // A second door's refusal is reported by the client, as if it were the call's result.
            Event::Refused(Refusal { action: Some(action), .. })
                if self
                    .recent()
                    .any(|call| call.action == *action && (call.joined || call.phase.is_open())) =>
            {
                self.end(action);
            }
            Event::Masked(masked) => {
                self.find(&masked.action).into_iter().for_each(|call| call.masked.merge(masked.scan.clone()));
            }
            Event::Completed(completed) => self.end(&completed.action),
            Event::Prompt(prompt) if prompt.sent_by_client => {
                self.client = prompt.sender.or(self.client);
                self.advance(Phase::Running, Phase::Interrupted);
            }
            Event::TurnEnded(_) => {
                self.advance(Phase::Running, Phase::Abandoned);
                self.advance(Phase::Interrupted, Phase::Abandoned);
            }
            _ => {}
        }
    }

    fn add(&mut self, record: &Record, action: &ActionId, hooked: Hooked, phase: Phase, charges: &[Charge]) {
        let Hooked { tool, call_id: id, mark, aim, trust, changes_files, handling } = hooked;
        let (action, since, charges) = (action.clone(), record.time, charges.to_vec());
        self.make_room();
        let call = HookedCall {
            action,
            tool,
            id,
            mark,
            aim,
            since,
            phase,
            trust,
            changes_files,
            handling,
            joined: false,
            charges,
            granted: None,
            masked: Scanned::default(),
        };
        self.recent.push_back(call);
    }

    fn find(&mut self, action: &ActionId) -> Option<&mut HookedCall> {
        self.recent.iter_mut().rfind(|call| call.action == *action)
    }

    /// A call that was made after a prompt, and has ended, shows that the client has moved on.
    fn end(&mut self, action: &ActionId) {
        let Some(call) = self.find(action) else { return };
        let is_of_new_turn = call.phase == Phase::Running;
        (call.phase, call.granted) = (Phase::Ended, None);
        if is_of_new_turn {
            self.advance(Phase::Interrupted, Phase::Abandoned);
        }
    }

    fn advance(&mut self, from: Phase, to: Phase) {
        self.recent.iter_mut().filter(|call| call.phase == from).for_each(|call| call.phase = to);
    }

    /// Calls with an outcome to come are counted apart, so that a run of others cannot push one out.
    fn make_room(&mut self) {
        self.keep_under(MAX_RUNNING, |phase| phase.may_be_running());
        self.keep_under(MAX_OTHERS, |phase| phase == Phase::Abandoned);
        self.keep_under(MAX_OTHERS, |phase| !phase.is_open());
    }

    fn keep_under(&mut self, limit: usize, is_counted: impl Fn(Phase) -> bool) {
        let count = self.recent.iter().filter(|call| is_counted(call.phase)).count();
        let mut surplus = (count + 1).saturating_sub(limit);
        self.recent.retain(|call| {
            let is_dropped = surplus > 0 && is_counted(call.phase);
            surplus -= usize::from(is_dropped);
            !is_dropped
        });
    }
}
