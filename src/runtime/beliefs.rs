//! What the client adds to the project's memory, and asks of it.

use super::calls::edits_of;
use super::gate::{Gate, said};
use super::reply::Reply;
use crate::core::firewall::memory::recall::ContextPolicy;
use crate::core::log::event::Assertion;
use crate::core::model::belief::{BeliefId, Grounds};
use crate::core::model::{DecisionId, ToolName};
use crate::core::session::SessionError;
use crate::core::util::json::Json;
use crate::proxy::wire::Id;

impl Gate {
    pub(super) fn observe(
        &mut self,
        id: &Id,
        source: &ToolName,
        content: Option<Json>,
        claims: &[Assertion],
        echoes: bool,
    ) -> Result<Reply, String> {
        let mut reply = Reply::new("observed", Some(id));
        if let Some(content) = &content {
            let edits = edits_of(self.session.contents().observe(source, "ingested", content.node()))
                .map_err(said)?;
            let belief = self.session.beliefs().last_said();
            reply = reply.with("said", belief).with_content("content", content.node(), &edits, echoes);
        }
        Ok(reply.with("claims", self.session.beliefs().note(source, claims).map_err(said)?))
    }

    pub(super) fn decide(
        &mut self,
        id: &Id,
        question: &str,
        choice: &str,
        beliefs: Vec<BeliefId>,
    ) -> Result<Reply, SessionError> {
        self.session.beliefs().get(None, &beliefs)?;
        let decision = self.session.beliefs().declare(question, choice, &beliefs)?;
        self.decisions.insert(decision.clone(), beliefs);
        Ok(Reply::new("decided", Some(id)).with("decision", decision))
    }

    pub(super) fn recall(
        &mut self,
        id: &Id,
        query: &str,
        policy: &ContextPolicy,
    ) -> Result<Reply, SessionError> {
        let recalled = self.session.beliefs().recall_in_scope(None, query, policy)?;
        Ok(Reply::new("recalled", Some(id))
            .with("beliefs", recalled.beliefs)
            .with("contradictions", recalled.contradictions)
            .with("unverified_withheld", recalled.unverified_withheld))
    }

    /// How the beliefs behind a decision stand now. It may be from before a restart.
    pub(super) fn grounds(&mut self, decision: DecisionId) -> Result<Box<Grounds>, String> {
        let mut memory = self.session.beliefs();
        let ids = match self.decisions.get(&decision) {
            Some(ids) => Some(ids.clone()),
            None => memory.declared(&decision).map_err(said)?,
        };
        let ids =
            ids.ok_or_else(|| format!("this session has no decision {decision}; use an id from `decided`"))?;
        let beliefs = memory.get(None, &ids).map_err(said)?;
        memory.grounds(decision, beliefs).map_err(said)
    }
}
