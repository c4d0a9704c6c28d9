//! From a proposed call to its verdict.

use std::borrow::Cow;

use super::join::first_sighting;
use super::{HOOK_DOOR, Held, Session, SessionError, Verdict};
use crate::core::gate::{self, Facts, Moment, Permit, Pushes};
use crate::core::log::Event;
use crate::core::log::event::Decided;
use crate::core::model::{ActionId, Call, Effect, Refusal, RefusalKind, Time, ToolName};

impl Session {
    /// Judges a call and records the decision.
    pub fn propose(&mut self, call: Call) -> Verdict {
        let tool = call.tool.clone();
        if self.withholds(&tool) {
            let reason =
                "its definition changed since it was pinned; a person reviews it with `lodestar policy pins`";
            return Verdict::Refused(self.refuse(Some(&tool), RefusalKind::PolicyDenied, reason));
        }
        self.guarded(|session| session.decide(call))
            .unwrap_or_else(|refusal| Verdict::Refused(Refusal { tool: Some(tool), ..*refusal }))
    }

    /// Records a message that could not be judged, and words its refusal.
    pub fn refuse(&mut self, tool: Option<&ToolName>, kind: RefusalKind, reason: &str) -> Refusal {
        let refusal = Refusal { tool: tool.cloned(), ..Refusal::new(kind, self.screen_text(reason)) };
        // The message is refused whether or not that can be recorded.
        let _ = self.record(Event::Refused(refusal.clone()));
        refusal
    }

    /// Masks what the log says of a call beside its arguments. Equal ids stay equal.
    pub(super) fn labelled(&self, mut call: Call) -> Call {
        let masked = |text: &str| match self.screen_text(text) {
            Cow::Owned(masked) => Some(masked),
            Cow::Borrowed(_) => None,
        };
        call.masked_cwd = call.cwd.as_ref().and_then(|cwd| masked(&cwd.to_string_lossy()));
        call.call_id = call.call_id.as_deref().and_then(masked).or(call.call_id);
        call
    }

    fn decide(&mut self, call: Call) -> Result<Verdict, SessionError> {
        self.rules.refresh()?;
        let call = self.labelled(call);
        self.inherit_before(&call)?;
        self.enrol()?;
        let book = self.rules.book();
        let facts = Facts::of(book, &call);
        let pushes = Pushes::of(book, &facts);

        let mut log = self.log.lock()?;
        self.rules.record(&mut log, &self.actor, self.door)?;
        let now = Time::now();
        let first = first_sighting(log.state(), self.door, &call, now);
        if first.is_some() {
            self.searches = 0;
        }
        let judgement = gate::judge(
            book,
            &facts,
            &Moment { state: log.state(), log: Some(log.place()), now, stopped: book.kill_switch.reason() },
        );
        let judgement = judgement.already_charged(first.as_ref().map_or(&[], |first| &first.charges));
        let action = first.as_ref().map_or_else(ActionId::random, |first| first.action.clone());
        let trust = facts.grade.output;
        let is_held = judgement.effect() == Effect::Hold;
        let edits = if is_held { &facts.carried.edits_if_held } else { &facts.carried.edits };
        let arguments = log.store_edited(call.arguments.node(), edits)?;
        let masked = !edits.is_empty();
        let decided = Decided {
            action: action.clone(),
            tool: call.tool.clone(),
            arguments,
            call_id: call.call_id.clone(),
            mark: (self.door == HOOK_DOOR).then(|| call.mark()),
            decision: call.grounds.as_ref().map(|grounds| grounds.decision.clone()),
            cwd: call.shown_cwd(),
            grade: facts.grade.clone(),
            ungraded: !facts.graded,
            verdict: judgement.effect(),
            findings: judgement.findings().to_vec(),
            charges: judgement.charges().to_vec(),
            stated: call.grounds.as_ref().map(|grounds| grounds.stated()),
            trace: call.trace.clone(),
        };
        let to_hold =
            is_held.then(|| (decided.clone(), judgement.likeness(book, &facts, &pushes, log.state())));
        let event = if first.is_some() { Event::Joined(decided) } else { Event::Decided(decided) };
        let receipt = log.append(&self.actor, now, event)?;
        drop(log);

        if let Some(clearance) = judgement.clear() {
            return Ok(Verdict::Permit(Permit::mint(clearance, receipt, action, call, trust)));
        }
        let Some((decided, likeness)) = to_hold else {
            return Ok(Verdict::Refused(judgement.denial().of(&call.tool, &action)));
        };
        let held = Held::new(call, decided, masked, likeness, pushes, self.patience());
        match first.and_then(|first| first.granted) {
            Some(granted) => self.settle_granted(held, &granted),
            None => self.settle(held),
        }
    }
}
