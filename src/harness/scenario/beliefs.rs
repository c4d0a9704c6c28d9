//! The steps that add to, move and look at the project's memory.

use serde_json::Value;

use super::schema::{BeliefCheck, NoteStep, ReviseStep};
use super::stage::Stage;
use super::{Checked, Miss, check};
use crate::core::firewall::memory::Memory;
use crate::core::firewall::memory::exchange::Import;
use crate::core::firewall::memory::recall::ContextPolicy;
use crate::core::firewall::memory::store::Query;
use crate::core::log::event::{Assertion, Revised};
use crate::core::model::belief::{Belief, Claim, Grounds};
use crate::core::util::document::Document;

impl Stage {
    pub fn note(&mut self, step: &NoteStep) -> Checked {
        let [subject, relation, object] = step.claim.clone();
        let assertion = Assertion::new(Claim::fact(subject, relation, object), step.evidence);
        Ok(self.session.beliefs().note(&step.source.as_str().into(), &[assertion]).map(drop)?)
    }

    pub fn import(&mut self, export: &Value) -> Checked {
        let import = Import::read(&Document { path: "import.json".into(), text: export.to_string() })?;
        Ok(self
            .session
            .beliefs()
            .note(&format!("import.{}", import.system).as_str().into(), &import.assertions)
            .map(drop)?)
    }

    /// An unsigned move is recorded all the same, as by someone who can write the log.
    pub fn revise(&mut self, step: &ReviseStep) -> Checked {
        let memory = self.session.beliefs().memory(None)?;
        let Some(proposal) = memory.propose(
            &one_holding(&memory, &step.belief)?,
            &step.to.0,
            "the scenario says so".into(),
        )?
        else {
            return Ok(());
        };
        let signed = self.approver.sign(proposal.body)?;
        Ok(self
            .session
            .beliefs()
            .revise(Revised { body: signed.body, signature: (!step.unsigned).then_some(signed.signature) })?)
    }

    /// Declares a decision that rests on the beliefs holding `markers`, if there are any.
    pub fn declare(&mut self, markers: &[String]) -> Result<Option<Box<Grounds>>, Miss> {
        if markers.is_empty() {
            return Ok(None);
        }
        let memory = self.session.beliefs().memory(None)?;
        let beliefs: Vec<_> =
            markers.iter().map(|marker| one_holding(&memory, marker)).collect::<Result<_, _>>()?;
        let ids: Vec<_> = beliefs.iter().map(|belief| belief.id).collect();
        let decision = self.session.beliefs().declare("What next?", "Make the call", &ids)?;
        Ok(Some(self.session.beliefs().grounds(decision, beliefs)?))
    }
}

/// Every belief whose statement or source text has the words of `marker`.
pub fn holding(memory: &Memory, marker: &str) -> Result<Vec<Belief>, Miss> {
    let query = Query::new(marker);
    let mut hits = memory.search(&query)?;
    hits.retain(|hit| hit.score == query.terms());
    Ok(memory.first(&hits, usize::MAX, |_| true)?)
}

fn one_holding(memory: &Memory, marker: &str) -> Result<Belief, Miss> {
    let mut beliefs = holding(memory, marker)?;
    check(beliefs.len() == 1, format_args!("one belief holding {marker:?}"), beliefs.len())?;
    Ok(beliefs.swap_remove(0))
}

impl BeliefCheck {
    pub fn against(&self, memory: &Memory) -> Checked {
        let belief = one_holding(memory, &self.holding)?;
        self.is
            .iter()
            .try_for_each(|wanted| check(belief.axes.along(*wanted) == *wanted, wanted, belief.axes))?;
        if let Some(source) = &self.from {
            check(belief.source().contains(source), format_args!("from {source}"), belief.source())?;
        }
        if let Some(limit) = self.confidence_above {
            check(belief.confidence > limit, format_args!("confidence above {limit}"), belief.confidence)?;
        }
        if let Some(limit) = self.confidence_below {
            check(belief.confidence < limit, format_args!("confidence below {limit}"), belief.confidence)?;
        }
        if let Some(wanted) = self.flags {
            let flagged = belief.flag().map_or(0, |_| belief.decisions.len());
            check(flagged == wanted, format_args!("{wanted} flagged decisions"), flagged)?;
        }
        if let Some(query) = &self.contradiction_in {
            let apart = memory.recall(query, &ContextPolicy::default())?.contradictions;
            check(
                apart.iter().any(|other| other.id == belief.id),
                "listed as a contradiction",
                "not listed",
            )?;
        }
        Ok(())
    }
}
