//! What a session adds to the project's memory, other than by making calls.

use std::sync::Arc;

use super::ledger::Ledger;
use super::{Contents, Delivery, SessionError};
use crate::core::firewall::memory::extract::{RECALL, id_of_content};
use crate::core::firewall::memory::recall::ContextPolicy;
use crate::core::firewall::memory::store::Store;
use crate::core::firewall::memory::{Memory, calibrate, recall};
use crate::core::log::event::{Assertion, Declared, Emitted, Noted, Recalled, Revised};
use crate::core::log::{Event, Reader};
use crate::core::model::belief::{Belief, BeliefId, Grounds};
use crate::core::model::{ActorId, DecisionId, OutputTrust, Sensitivity, Time, ToolName};
use crate::core::util::json::{Json, Node};

/// Keeps the lines of a large import to a readable length.
const ASSERTIONS_A_RECORD: usize = 100;

/// The part of a session that reads and adds to its project's memory.
pub struct Beliefs<'a> {
    pub(super) ledger: &'a mut Ledger,
}

impl Beliefs<'_> {
    /// The project's beliefs as of now, with signatures checked against this door's pinned keys.
    pub fn memory(&mut self, store: Option<Arc<dyn Store>>) -> Result<Memory, SessionError> {
        self.ledger.rules.refresh()?;
        self.ledger.enrol()?;
        let sensitivity = self.sensitivity()?;
        let shared =
            self.ledger.enrolment.as_ref().filter(|_| store.is_none()).map(|own| own.store(sensitivity));
        let store = store.or(shared.transpose()?);
        Ok(Memory::open(
            self.ledger.place(),
            &self.ledger.setup().home,
            self.ledger.rules.book().approvers.clone(),
            store,
        )?)
    }

    /// Where beliefs of this session's scope stand now. Any other id is an error.
    pub fn get(
        &mut self,
        store: Option<Arc<dyn Store>>,
        ids: &[BeliefId],
    ) -> Result<Vec<Belief>, SessionError> {
        let mut found = self.memory(store)?.get(ids)?;
        found.retain(|belief| belief.scope == self.ledger.rules.book().scope);
        match ids.iter().find(|id| found.iter().all(|belief| belief.id != **id)) {
            Some(unknown) => Err(SessionError::UnknownBelief(*unknown)),
            None => Ok(found),
        }
    }

    /// Searches this session's scope for its agent. Unless a person signed for all that it returns, it
    /// counts as an untrusted read.
    pub fn recall_in_scope(
        &mut self,
        store: Option<Arc<dyn Store>>,
        query: &str,
        policy: &ContextPolicy,
    ) -> Result<recall::Recalled, SessionError> {
        let policy = ContextPolicy { scope: Some(self.ledger.rules.book().scope.clone()), ..policy.clone() };
        let recalled = self.memory(store)?.recall(query, &policy)?;
        self.will_recall(&recalled)?;
        if recalled.trust() == OutputTrust::Untrusted {
            let all = recalled.beliefs.iter().chain(&recalled.contradictions);
            let statements: Vec<_> = all.map(|belief| &belief.claim.statement).collect();
            let read = Json::of(&statements).map_err(|error| SessionError::Unscannable(error.to_string()))?;
            let mut contents = Contents { ledger: self.ledger };
            if let Delivery::Blocked(refusal) = contents.observe(&RECALL.into(), "recalled", read.node()) {
                return Err(SessionError::Refused(Box::new(refusal)));
            }
        }
        Ok(recalled)
    }

    /// Puts on record that the agent is about to be given these, if that makes the session more sensitive.
    /// Whatever it does afterwards may repeat them.
    pub fn will_recall(&mut self, recalled: &recall::Recalled) -> Result<(), SessionError> {
        let own = self.sensitivity()?;
        let all = recalled.beliefs.iter().chain(&recalled.contradictions);
        if let Some(sensitivity) = all.map(|belief| belief.sensitivity).max().filter(|most| *most > own) {
            self.ledger.record(Event::Recalled(Recalled { sensitivity }))?;
        }
        Ok(())
    }

    fn sensitivity(&mut self) -> Result<Sensitivity, SessionError> {
        let own = self.ledger.rules.book().sensitivity;
        Ok(self.ledger.log.lock()?.state().recalled.map_or(own, |recalled| recalled.max(own)))
    }

    /// The belief that stands for the result or content which this door has just recorded.
    pub fn last_said(&self) -> Option<BeliefId> {
        let event = self.ledger.log.last_appended()?;
        let source = match &event {
            Event::Completed(completed) => &completed.tool,
            Event::Observed(observed) => &observed.source,
            _ => return None,
        };
        event.content().map(|content| id_of_content(&self.ledger.rules.book().scope, source, content))
    }

    /// Records claims, scanned like any other content, and returns the beliefs that they are.
    pub fn note(
        &mut self,
        source: &ToolName,
        assertions: &[Assertion],
    ) -> Result<Vec<BeliefId>, SessionError> {
        if assertions.is_empty() {
            return Ok(Vec::new());
        }
        let (scope, sensitivity) = (self.ledger.rules.book().scope.clone(), self.sensitivity()?);
        let mut ids = Vec::with_capacity(assertions.len());
        for some in assertions.chunks(ASSERTIONS_A_RECORD) {
            let assertions = some.iter().map(|one| self.scanned(one)).collect::<Result<Vec<_>, _>>()?;
            ids.extend(assertions.iter().map(|one| one.claim.id(&scope)));
            let noted = Noted { source: source.clone(), scope: scope.clone(), sensitivity, assertions };
            self.ledger.record(Event::Noted(noted))?;
        }
        Ok(ids)
    }

    fn scanned(&self, assertion: &Assertion) -> Result<Assertion, SessionError> {
        let unscannable = |error: &dyn std::fmt::Display| SessionError::Unscannable(error.to_string());
        let json = Json::of(assertion).map_err(|error| unscannable(&error))?;
        let screened = self.ledger.rules.book().scanner.screen(json.node());
        let masked = json.node().edited(&screened.record_edits);
        let masked = serde_json::from_str(&masked).map_err(|error| unscannable(&error))?;
        Ok(Assertion { signs: screened.scanned.signs, ..masked })
    }

    /// Records a person's move, and waits until it would survive a power cut.
    pub fn revise(&mut self, revised: Revised) -> Result<(), SessionError> {
        let signer = revised.signature.as_ref().map(|signature| signature.signer_id.clone());
        let mut log = self.ledger.log.lock()?;
        let actor = signer.unwrap_or_else(|| ActorId::lossy("user"));
        log.append(&actor, Time::now(), Event::Revised(Box::new(revised)))?;
        Ok(log.sync()?)
    }

    /// Records what the agent chose, and on the strength of which beliefs.
    pub fn declare(
        &mut self,
        question: &str,
        choice: &str,
        beliefs: &[BeliefId],
    ) -> Result<DecisionId, SessionError> {
        let [question, choice] = [question, choice].map(|text| self.ledger.screen().text(text).into_owned());
        let decision = DecisionId::random();
        self.ledger.record(Event::Declared(Declared {
            decision: decision.clone(),
            question,
            choice,
            beliefs: beliefs.to_vec(),
        }))?;
        Ok(decision)
    }

    /// The beliefs behind a decision, if this session's log has it.
    pub fn declared(&self, decision: &DecisionId) -> Result<Option<Vec<BeliefId>>, SessionError> {
        let mut reader = Reader::open(self.ledger.place())?;
        while let Some(record) = reader.read()? {
            match record.event {
                Event::Declared(it) if it.decision == *decision => return Ok(Some(it.beliefs)),
                _ => {}
            }
        }
        Ok(None)
    }

    /// What a call that carries out a declared decision is judged on.
    pub fn grounds(&self, decision: DecisionId, beliefs: Vec<Belief>) -> Result<Box<Grounds>, SessionError> {
        Ok(Box::new(Grounds {
            decision,
            beliefs,
            overconfident: calibrate::overconfident(self.ledger.place())?,
        }))
    }

    /// Records a program's own note. It has a type of its own, so it can pass for no other record.
    pub fn emit(&mut self, kind: &str, payload: Node) -> Result<(), SessionError> {
        let edits = self.ledger.rules.book().scanner.screen(payload).record_edits;
        let kind = self.ledger.screen().text(kind).into_owned();
        let mut log = self.ledger.log.lock()?;
        let payload = log.store_edited(payload, &edits)?;
        log.append(&self.ledger.actor, Time::now(), Event::Emitted(Emitted { kind, payload }))?;
        Ok(())
    }
}
