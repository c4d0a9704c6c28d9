//! A record with its content replaced by hashes, for readers who must still follow the session: tools,
//! levels, verdicts, the names of rules, ids and times stay. Records are taken apart field by field, so
//! that a new field does not compile until someone has decided whether it may leave, and a kind of
//! record that is not listed leaves as a hash alone.

use super::event::{
    Completed, Decided, Emitted, Prompt, Rejected, Released, Requested, RulesApplied, StandingUse,
    Unpermitted,
};
use super::{Content, Event};
use crate::core::model::{Digest, Finding, Refusal};
use crate::core::util::json::Json;

pub fn withhold(mut event: Event) -> Event {
    match &mut event {
        // An answer is signed as it stands, and came by way of the team.
        Event::Started(_) | Event::Ended(_) | Event::Checkpoint(_) | Event::Gap(_) | Event::TurnEnded(_) => {}
        Event::RulesApplied(rules) => rules.withhold(hash),
        Event::Granted(_) | Event::Denied(_) | Event::Recalled(_) => {}
        Event::Decided(decided) | Event::Joined(decided) => withhold_decision(decided),
        Event::Requested(requested) => withhold_request(requested),
        Event::Released(Released {
            standing,
            hooked,
            charges,
            findings,
            forecasts,
            action: _,
            request: _,
            approvers: _,
        }) => {
            charges.clear();
            forecasts.iter_mut().for_each(|forecast| forecast.arguments.clear());
            hooked.iter_mut().for_each(|hooked| hooked.call_id = None);
            standing.iter_mut().for_each(|used| withhold_standing(used));
            findings.iter_mut().for_each(withhold_finding);
        }
        Event::Refused(refusal) => refusal.withhold(hash),
        Event::Completed(Completed {
            output,
            scan,
            action: _,
            tool: _,
            status: _,
            duration_ms: _,
            trust: _,
        }) => {
            *output = output.as_ref().map(Content::withheld);
            scan.blocked.iter_mut().for_each(hash);
        }
        Event::Unpermitted(Unpermitted { arguments, call_id, action: _, tool: _, grade: _ }) => {
            (*arguments, *call_id) = (arguments.withheld(), None);
        }
        Event::Prompt(Prompt { content, doubt, vouches: _, sender: _, sent_by_client: _ }) => {
            *content = inline(&hash_text(content.digest()));
            doubt.iter_mut().for_each(hash);
        }
        Event::Rejected(Rejected { reason: _, request: _, approver: _, late: _ }) => {}
        other => {
            let payload = Content::Inline(Json::of(other).unwrap_or_default()).withheld();
            return Event::Emitted(Emitted { kind: format!("withheld {}", other.name()), payload });
        }
    }
    event
}

/// What stands for a text that is withheld.
pub fn hash_of(text: &str) -> String {
    hash_text(Digest::of(text))
}

impl Content {
    /// What stands for it once it is withheld.
    pub fn withheld(&self) -> Self {
        inline(&serde_json::json!({"withheld_sha256": self.digest()}))
    }
}

fn inline(value: &impl serde::Serialize) -> Content {
    Content::Inline(Json::of(value).unwrap_or_default())
}

fn hash_text(digest: Digest) -> String {
    format!("(withheld, sha256 {digest})")
}

fn hash(text: &mut String) {
    *text = hash_of(text);
}

/// Puts something else in the place of a text: here its hash, and in a report a mark.
type Replace = fn(&mut String);

impl RulesApplied {
    pub(crate) fn withhold(&mut self, replace: Replace) {
        let RulesApplied {
            config,
            project_root,
            cwd,
            secrets,
            scope: _,
            door: _,
            digest: _,
            policy: _,
            observing: _,
            sensitivity: _,
            approvers: _,
            packs: _,
        } = self;
        [project_root, cwd].into_iter().chain(config).for_each(replace);
        secrets.clear();
    }
}

impl Finding {
    pub(crate) fn withhold(&mut self, replace: Replace) {
        let Self { reason, traces, rule: _, stage: _, effect: _, authority: _, pack: _, waived: _ } = self;
        replace(reason);
        traces.clear();
    }
}

impl Refusal {
    pub(crate) fn withhold(&mut self, replace: Replace) {
        let Self { reason, next_step, kind: _, tool: _, action: _, request: _ } = self;
        replace(reason);
        *next_step = None;
    }
}

fn withhold_decision(decided: &mut Decided) {
    let Decided {
        arguments,
        call_id,
        cwd,
        findings,
        charges,
        stated,
        action: _,
        tool: _,
        mark: _,
        aim,
        decision: _,
        grade: _,
        ungraded: _,
        verdict: _,
        trace: _,
        cause: _,
        foretold: _,
        forecasts,
        handling,
    } = decided;
    (handling.issuer, *aim) = (None, None);
    forecasts.clear();
    (*arguments, *call_id, *charges, *stated) = (arguments.withheld(), None, Vec::new(), None);
    cwd.iter_mut().for_each(hash);
    findings.iter_mut().for_each(withhold_finding);
}

/// The call's fingerprint stays, with its working folder, since that is what an answer signs.
fn withhold_request(requested: &mut Requested) {
    let Requested {
        arguments,
        masked,
        holds,
        likeness,
        outlook,
        pushes,
        folder,
        request: _,
        action: _,
        cause: _,
        call: _,
        grade: _,
        approvers: _,
        terminal_key: _,
        deadline: _,
        expires: _,
        last_stop: _,
    } = requested;
    (*arguments, *masked, *likeness) = (arguments.withheld(), true, None);
    **outlook = Default::default();
    pushes.iter_mut().chain([folder]).for_each(hash);
    holds.iter_mut().for_each(withhold_finding);
}

/// The signatures still verify, and still cover the call.
fn withhold_standing(used: &mut StandingUse) {
    let StandingUse { likeness, grants, call: _ } = used;
    *likeness = likeness.hashed();
    grants.iter_mut().for_each(|grant| grant.body = grant.body.hashed());
}

/// An approver on another machine is shown the reason alone, so it names the rule.
fn withhold_finding(finding: &mut Finding) {
    finding.withhold(hash);
    finding.reason = format!("{} rule `{}` {}", finding.stage, finding.rule, finding.reason);
}
