//! From a proposed call to its verdict, and on through its rounds.

use std::borrow::Cow;

use super::ledger::Ledger;
use super::{Held, Session, SessionError, Verdict};
use crate::core::gate::{Permit, Permitted, Ruling, Running, Submission};
use crate::core::log::Event;
use crate::core::model::{Call, Refusal, RefusalKind, RequestId, Status, ToolName};

/// The most values and keys in one call's arguments. Every stage looks at each, and no model writes so many.
const MAX_VALUES: usize = 250_000;

impl Session {
    /// Judges a call that this door would run, and records the decision.
    pub fn propose(&mut self, call: Call) -> Verdict {
        self.decide(call, false, None)
    }

    /// The same, for a call that the client runs after this process has gone, and then
    /// [reports](super::Reports::report).
    pub fn propose_for_client(&mut self, call: Call) -> Verdict {
        self.decide(call, true, None)
    }

    /// Judges anew the call that `request` was made for. Whoever else does the same, it is let through
    /// at most once, since that closes the request.
    pub fn take_up(&mut self, call: Call, request: &RequestId) -> Verdict {
        self.decide(call, false, Some(request))
    }

    /// Records a message that could not be judged, and words its refusal.
    pub fn refuse(&mut self, tool: Option<&ToolName>, kind: RefusalKind, reason: &str) -> Refusal {
        self.ledger.refuse(tool, kind, reason)
    }

    /// Judges a running call again before it goes on, as the same action: its approval stands, and
    /// it is not counted twice. If it may not go on, its outcome is recorded as unknown.
    pub fn renew(&mut self, call: Permitted, running: Running) -> Result<(Permitted, Running), Box<Refusal>> {
        let (tool, is_withheld) = (call.tool.clone(), self.offered.withholds(&call.tool));
        let ruling = self.ledger.guarded(|ledger| {
            if !call.is_of(&running) {
                return Ok(Ruling::Denied(Refusal::new(
                    RefusalKind::GuardError,
                    "it is another action's call",
                )));
            }
            ledger.rules.refresh()?;
            ledger.rule_on(Submission::resumed(ledger.rules.book(), call), is_withheld)
        });
        let refusal = match ruling {
            Ok(Ruling::Permit(permit)) => return Ok((permit.spend().0, running)),
            Ok(Ruling::Denied(refusal)) => self.refuse(Some(&tool), refusal.kind, &refusal.reason),
            Ok(Ruling::Held(_)) => self.refuse(Some(&tool), RefusalKind::ApprovalRequired, "make it again"),
            Err(refusal) => *refusal,
        };
        let refusal = refusal.of(&tool, &running.action);
        let _nothing_to_deliver = self.complete(running, Status::Unknown, None);
        Err(Box::new(refusal))
    }

    fn decide(&mut self, call: Call, is_reported: bool, request: Option<&RequestId>) -> Verdict {
        if call.arguments.node().values_inside() > MAX_VALUES {
            let reason = format!(
                "its arguments are past the limit of {MAX_VALUES} values; split it into smaller calls, or put \
                 the data in a file"
            );
            return Verdict::Refused(self.refuse(Some(&call.tool), RefusalKind::InvalidRequest, &reason));
        }
        let (tool, is_withheld) = (call.tool.clone(), self.offered.withholds(&call.tool));
        let verdict = self.ledger.guarded(|ledger| {
            ledger.rules.refresh()?;
            let call = ledger.labelled(call);
            self.related.inherit_before(ledger, &call)?;
            ledger.enrol()?;
            let book = ledger.rules.book();
            let case =
                Submission::proposed(book, call, is_reported).covered(book, |losses| ledger.cover(losses));
            Ok(match (ledger.rule_on(case, is_withheld)?, request) {
                (Ruling::Denied(refusal), _) => Verdict::Refused(refusal),
                (Ruling::Permit(permit), None) => Verdict::Permit(permit),
                (Ruling::Permit(permit), Some(request)) => ledger.permit_in_place_of(request, permit)?,
                (Ruling::Held(hold), None) => {
                    let held = Held::new(hold, ledger.patience());
                    ledger.turn(is_withheld)?.settle_new(held)?
                }
                (Ruling::Held(hold), Some(request)) => {
                    let held = Held::new(hold, ledger.patience()).bound_to(request.clone());
                    ledger.turn(is_withheld)?.settle(held)?
                }
            })
        });
        self.snapshot_before(
            verdict.unwrap_or_else(|refusal| Verdict::Refused(Refusal { tool: Some(tool), ..*refusal })),
        )
    }
}

impl Ledger {
    fn permit_in_place_of(&mut self, request: &RequestId, permit: Permit) -> Result<Verdict, SessionError> {
        let ended = self.turn(false)?.take_over(request, "its call was judged again, and needed no grant")?;
        let Some(ended) = ended else { return Ok(Verdict::Permit(permit)) };
        let (_, running) = permit.spend();
        let refusal = ended.of(&running.tool, &running.action);
        self.record(Event::Refused(refusal.clone()))?;
        Ok(Verdict::Refused(refusal))
    }

    pub(super) fn rule_on(&mut self, case: Submission, is_withheld: bool) -> Result<Ruling, SessionError> {
        let mut log = self.log.lock()?;
        self.rules.record(&mut log, &self.actor, self.door)?;
        Ok(case.judge(self.rules.book(), &mut log, is_withheld).record(&self.actor)?)
    }

    /// Masks what the log says of a call beside its arguments. Equal ids stay equal.
    pub(super) fn labelled(&self, mut call: Call) -> Call {
        let masked = |text: &str| match self.screen().text(text) {
            Cow::Owned(masked) => Some(masked),
            Cow::Borrowed(_) => None,
        };
        call.masked_cwd = call.cwd.as_ref().and_then(|cwd| masked(&cwd.to_string_lossy()));
        call.call_id = call.call_id.as_deref().and_then(masked).or(call.call_id);
        call
    }
}
