//! Making a report fit to share. Above the ceiling only the shape of a session is left: tools,
//! levels, verdicts, the names of rules, ids and times. A call is taken apart field by field, so
//! that a new field does not compile until someone has decided whether it may be shown.

use super::{Entry, Gist, Report};
use crate::core::home::Home;
use crate::core::log::Place;
use crate::core::log::event::Changes;
use crate::core::model::Sensitivity;
use crate::core::model::belief::{Belief, Claim};
use crate::core::model::chain::Decision;

pub const WITHHELD: &str = "(withheld)";

impl Report {
    /// That of the most sensitive rules or recall on record. A log too damaged to have any is taken as secret.
    pub fn sensitivity(&self) -> Sensitivity {
        self.rules
            .iter()
            .map(|rules| rules.sensitivity)
            .chain(self.recalled)
            .max()
            .unwrap_or(Sensitivity::Secret)
    }

    /// Takes out the session's content if it is above `ceiling`.
    pub fn limit_to(&mut self, ceiling: Sensitivity, place: &Place, home: &Home) {
        // A belief can be more sensitive than this session, if another saw it too.
        let is_above = self.sensitivity() > ceiling;
        for belief in self.beliefs.listed_mut().filter(|belief| is_above || belief.sensitivity > ceiling) {
            withhold_belief(belief);
        }
        if !is_above {
            return;
        }
        self.task.iter_mut().for_each(super::TaskStory::withhold);
        let Self { answers, rules, calls, incidents, weak_keys, withheld_above, .. } = self;
        *withheld_above = Some(ceiling);
        for remark in answers.log.faults.iter_mut().chain(&mut answers.log.notices) {
            for folder in [&place.root, home.root()] {
                *remark = remark.replace(&*folder.to_string_lossy(), "…");
            }
        }
        weak_keys.clear();
        calls.effects.hosts.clear();
        rules.iter_mut().for_each(|rules| rules.withhold(withhold));
        calls
            .unsigned
            .iter_mut()
            .chain(calls.stopped.iter_mut())
            .chain(calls.timeline.iter_mut())
            .for_each(withhold_call);
        incidents.iter_mut().for_each(|incident| incident.what = format!("{} {WITHHELD}", incident.kind));
    }
}

fn withhold(text: &mut String) {
    WITHHELD.clone_into(text);
}

fn withhold_call(entry: &mut Entry) {
    let Entry {
        arguments,
        decision,
        refusal,
        scan,
        changes,
        seq: _,
        cause: _,
        action: _,
        fate: _,
        request: _,
        granted_by: _,
        unpinned: _,
        signers: _,
        standing: _,
        outcome: _,
        sandbox: _,
    } = entry;
    let Decision { findings, action: _, verdict: _ } = decision;
    *arguments = Gist::withheld();
    changes.iter_mut().flat_map(Changes::texts_mut).for_each(withhold);
    scan.blocked.iter_mut().for_each(withhold);
    findings.iter_mut().for_each(|finding| finding.withhold(withhold));
    if let Some(refusal) = refusal {
        refusal.withhold(withhold);
        refusal.reason = format!("{} {}", refusal.kind, refusal.reason);
    }
}

fn withhold_belief(belief: &mut Belief) {
    belief.claim = Claim::text(WITHHELD);
    belief.evidence.iter_mut().for_each(|evidence| evidence.origin = None);
    belief.history.iter_mut().for_each(|step| withhold(&mut step.reason));
    belief.ignored.clear();
    belief.decisions.clear();
}
