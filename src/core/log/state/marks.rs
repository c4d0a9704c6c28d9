//! The calls that may turn out to be the start of a suspect sequence.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::core::log::{Event, Mark, Place, Record, Step};
use crate::core::model::{ActionId, Effect, Finding, Stage};

const MAX_MARKS: usize = 32;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Marks(VecDeque<Mark>);

impl Marks {
    /// The latest first.
    pub fn iter(&self) -> impl Iterator<Item = &Mark> {
        self.0.iter().rev()
    }

    /// Those that an `heir` lacks, as a `session.inherited` record holds them. These are the marks of the
    /// session at `place`, which has made `calls`.
    pub fn new_to(&self, heir: &Self, place: &Place, calls: u64) -> Vec<Mark> {
        let is_known = |mark: &Mark| {
            heir.iter().any(|own| own.is_same(mark) && (own.result.is_some() || mark.result.is_none()))
        };
        let handed_on = |mark: &Mark| Mark {
            calls: calls.saturating_sub(mark.calls),
            log: mark.log.clone().or_else(|| Some(place.clone())),
            ..mark.clone()
        };
        self.0.iter().filter(|mark| !is_known(mark)).map(handed_on).collect()
    }

    pub(super) fn apply(&mut self, record: &Record, calls: u64) {
        match &record.event {
            Event::Decided(call) if call.verdict == Effect::Allow => {
                self.add(record, calls, &call.action, &call.findings)
            }
            Event::Released(call) => self.add(record, calls, &call.action, &call.findings),
            Event::Inherited(inherited) => {
                for mark in &inherited.marks {
                    self.0.retain(|own| !own.is_same(mark));
                    self.make_room();
                    let calls = calls.saturating_sub(mark.calls);
                    self.0.push_back(Mark { seq: record.seq, calls, ..mark.clone() });
                }
            }
            Event::Completed(done) => {
                self.0
                    .iter_mut()
                    .filter(|mark| mark.action == done.action)
                    .for_each(|mark| mark.result = Some(record.offset));
            }
            _ => {}
        }
    }

    fn add(&mut self, record: &Record, calls: u64, action: &ActionId, findings: &[Finding]) {
        let steps = [
            Step::SecretRead,
            Step::PrivateRead,
            Step::Staged,
            Step::Downloaded,
            Step::Unchosen,
            Step::Recalled,
        ];
        for finding in findings.iter().filter(|finding| finding.stage == Stage::Sentinel) {
            let Some(step) = steps.into_iter().find(|step| step.word() == finding.rule) else { continue };
            for trace in &finding.traces {
                let (action, subject) = (action.clone(), trace.value.clone());
                let mark = Mark {
                    step,
                    action,
                    subject,
                    seq: record.seq,
                    calls,
                    time: record.time,
                    result: None,
                    log: None,
                };
                self.make_room();
                self.0.push_back(mark);
            }
        }
    }

    /// The oldest of the commonest step goes, so that many downloads cannot push out one secret.
    fn make_room(&mut self) {
        if self.0.len() < MAX_MARKS {
            return;
        }
        let alike = |step| self.0.iter().filter(|other| other.step == step).count();
        let commonest = self.0.iter().enumerate().rev().max_by_key(|(_, mark)| alike(mark.step));
        self.0.remove(commonest.map_or(0, |(at, _)| at));
    }
}
