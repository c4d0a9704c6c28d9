//! Checking again, from the log alone, that each release had a grant of its own.

use std::collections::HashMap;

use crate::core::approval::signing::Signed;
use crate::core::approval::{Answer, Approver, Approvers, Resolution, Standing, Subject, Verified};
use crate::core::log::event::{Released, RulesApplied};
use crate::core::log::{Event, Place, Record};
use crate::core::model::{Authority, Finding, RequestId, Time, ToolName};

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

    /// Those whose signatures really cover a release of `tool`, by any rules then on record. It uses
    /// the request up.
    pub fn spend(
        &mut self,
        released: &Released,
        tool: &ToolName,
        rules: &[RulesApplied],
        at: Time,
    ) -> Vec<Approver> {
        let pins = || rules.iter().rev().map(|rules| &rules.approvers);
        if let Some(used) = &released.standing {
            let Place { project, session, .. } = self.place.clone();
            let subject =
                Subject { project, session, request: released.request.clone(), call: used.call.clone() };
            let bars = Finding::bars(&released.findings);
            let signer = |grant: &Signed<Standing>| {
                let counts = |pins: &&Approvers| {
                    Verified::check_standing(
                        (grant, &used.grants),
                        (&subject, &used.likeness),
                        &bars,
                        pins,
                        at,
                    )
                    .is_ok()
                };
                pins().find(counts)?.get(&grant.body.approver).filter(|_| used.call.tool == *tool).cloned()
            };
            let mut signers: Vec<_> = used.grants.iter().filter_map(signer).collect();
            signers.dedup_by(|one, other| one.actor_id == other.actor_id);
            return signers;
        }
        let Some(AskedFor { subject, bars, grants, .. }) = self.open.remove(&released.request) else {
            return Vec::new();
        };
        let signer = |grant: &Signed<Resolution>| {
            let counts = |pins: &&Approvers| Verified::check(grant, &subject, &bars, pins, at).is_ok();
            pins().find(counts)?.get(&grant.body.approver).filter(|_| subject.call.tool == *tool).cloned()
        };
        grants.iter().filter_map(signer).collect()
    }
}
