//! Checking again, from the log alone, that each release had a grant of its own.

use std::collections::{HashMap, HashSet};

use crate::core::approval::signing::Signed;
use crate::core::approval::{Answer, Approver, Approvers, Resolution, Subject, Verified};
use crate::core::log::event::{Released, RulesApplied};
use crate::core::log::{Event, Place, Record};
use crate::core::model::{ActorId, Authority, Finding, RequestId, Time, ToolName};

#[derive(Clone)]
pub(super) struct Signatures {
    pub place: Place,
    open: HashMap<RequestId, AskedFor>,
}

#[derive(Clone)]
struct AskedFor {
    expires: Time,
    subject: Subject,
    bars: Vec<Authority>,
    grants: Vec<Signed<Resolution>>,
}

impl Signatures {
    pub fn new(place: &Place) -> Self {
        Self { place: place.clone(), open: HashMap::new() }
    }

    pub fn apply(&mut self, record: &Record) {
        match &record.event {
            Event::Requested(requested) => {
                // Requests that lapsed unanswered would otherwise pile up. Sweeping only as the map doubles keeps it cheap.
                if self.open.len() == self.open.capacity() {
                    self.open.retain(|_, request| request.expires >= record.time);
                    self.open.reserve(self.open.len());
                }
                let Place { project, session, .. } = self.place.clone();
                let subject = Subject {
                    project,
                    session,
                    request: requested.request.clone(),
                    call: requested.call.clone(),
                };
                self.open.insert(
                    requested.request.clone(),
                    AskedFor {
                        expires: requested.expires,
                        subject,
                        bars: requested.bars(),
                        grants: Vec::new(),
                    },
                );
            }
            Event::Granted(signed) if signed.body.verdict == Answer::Granted => {
                if let Some(request) = self.open.get_mut(&signed.body.subject.request) {
                    request.grants.push(signed.clone());
                }
            }
            _ => {}
        }
    }

    /// Those whose signatures really cover a release of `tool`, by any rules then on record, if they are as
    /// many as it needs. It uses the request up.
    pub fn spend(
        &mut self,
        released: &Released,
        tool: &ToolName,
        rules: &[RulesApplied],
        at: Time,
    ) -> Vec<Approver> {
        let (mut checked, asked) = (Vec::new(), self.open.remove(&released.request));
        let mut add = |approver: &ActorId, check: &dyn Fn(&Approvers) -> Option<Verified>| {
            let mut pins = rules.iter().rev().map(|rules| &rules.approvers);
            checked.extend(pins.find_map(|pins| Some((check(pins)?, pins.get(approver)?.clone()))));
        };
        let mut bars = Finding::bars(&released.findings);
        if let Some(used) = released.standing.as_ref().filter(|used| used.call.tool == *tool) {
            let Place { project, session, .. } = self.place.clone();
            let subject =
                Subject { project, session, request: released.request.clone(), call: used.call.clone() };
            for grant in &used.grants {
                let (grants, call) = ((grant, &used.grants[..]), (&subject, &used.likeness));
                add(&grant.body.approver, &|pins| {
                    Verified::check_standing(grants, call, &bars, pins, at).ok()
                });
            }
        }
        // A standing grant names the request that it was made from, which may be another call's.
        let is_own =
            |asked: &AskedFor| released.standing.as_ref().is_none_or(|used| used.call == asked.subject.call);
        match asked {
            Some(asked) if !is_own(&asked) => drop(self.open.insert(released.request.clone(), asked)),
            Some(AskedFor { subject, bars: own, grants, .. }) if subject.call.tool == *tool => {
                for grant in &grants {
                    add(&grant.body.approver, &|pins| Verified::check(grant, &subject, &own, pins, at).ok());
                }
                bars = own;
            }
            _ => {}
        }
        let (verified, mut signers): (Vec<_>, Vec<Approver>) = checked.into_iter().unzip();
        let mut named = HashSet::new();
        signers.retain(|signer| named.insert(signer.actor_id.clone()));
        if Verified::shortfall(&verified, &bars) == 0 { signers } else { Vec::new() }
    }
}
