//! Making a report fit to share. Above the ceiling only the shape of a session is left: tools,
//! levels, verdicts, the names of rules, ids and times. A call is taken apart field by field, so
//! that a new field does not compile until someone has decided whether it may be shown.

use std::sync::Arc;

use super::{Asked, Entry, Gist, Report, Work};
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
        let Self { answers, rules, prompts, work, calls, incidents, weak_keys, withheld_above, .. } = self;
        *withheld_above = Some(ceiling);
        for remark in answers.log.faults.iter_mut().chain(&mut answers.log.notices) {
            for folder in [&place.root, home.root()] {
                *remark = remark.replace(&*folder.to_string_lossy(), "…");
            }
        }
        weak_keys.clear();
        calls.effects.hosts.clear();
        rules.iter_mut().for_each(|rules| rules.withhold(withhold));
        calls.listed_mut().for_each(withhold_call);
        prompts.iter_mut().for_each(|asked| asked.text = Gist::withheld());
        withhold_work(work);
        incidents.iter_mut().flat_map(|incident| &mut incident.detail).for_each(withhold);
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
        asked,
        denial,
        error,
        installs,
        seq: _,
        cause: _,
        action: _,
        state: _,
        may_have_run: _,
        held: _,
        earlier: _,
        twins: _,
        has_expired: _,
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
    *error = error.as_ref().map(|_| Gist::withheld());
    *asked = asked.as_deref().map(|asked| Arc::new(Asked { text: Gist::withheld(), ..asked.clone() }));
    denial.iter_mut().flat_map(|denial| &mut denial.reason).chain(installs).for_each(withhold);
    changes.iter_mut().flat_map(Changes::texts_mut).for_each(withhold);
    scan.blocked.iter_mut().for_each(withhold);
    findings.iter_mut().for_each(|finding| finding.withhold(withhold));
    if let Some(refusal) = refusal {
        refusal.withhold(withhold);
        refusal.reason = format!("{} {}", refusal.kind.word().replace('_', " "), refusal.reason);
    }
}

fn withhold_work(Work { files, files_left_out, commits, programs, caveats, .. }: &mut Work) {
    *files_left_out += std::mem::take(files).len() as u64;
    commits.iter_mut().flat_map(|commit| [&mut commit.how, &mut commit.subject]).for_each(withhold);
    programs.iter_mut().for_each(|program| withhold(&mut program.command));
    caveats.clear();
}

fn withhold_belief(belief: &mut Belief) {
    belief.claim = Claim::text(WITHHELD);
    belief.evidence.iter_mut().for_each(|evidence| evidence.origin = None);
    belief.history.iter_mut().for_each(|step| withhold(&mut step.reason));
    belief.ignored.clear();
    belief.decisions.clear();
}
