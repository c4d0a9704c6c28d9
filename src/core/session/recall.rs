//! `remember` and `recall`: a memory that an agent can use, and cannot use to promote anything.

use serde_json::{Value, json};

use super::{Beliefs, Delivery, SessionError};
use crate::core::firewall::memory::extract::{RECALL, REMEMBER};
use crate::core::firewall::memory::recall::{ContextPolicy, Reach, Recalled};
use crate::core::gate::Permit;
use crate::core::log::event::Assertion;
use crate::core::model::belief::{Belief, Claim, Quality};
use crate::core::model::{OutputTrust, Status};
use crate::core::scan::Screening;
use crate::core::util::json::{Json, Node};
use crate::core::util::text::{clip, count, one_line};

const MAX_NOTE_BYTES: usize = 16 << 10;
const MAX_RECALLED: usize = 100;
/// How much of one belief is given back.
const RECALLED_CHARS: usize = 4000;

/// What a tool has to say, and whether a third party's words are in it.
struct Said {
    text: String,
    trust: OutputTrust,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("{0}")]
    Arguments(&'static str),
    #[error(transparent)]
    Session(#[from] SessionError),
}

impl Beliefs<'_> {
    /// Runs a call of [`REMEMBER`] or [`RECALL`] and records it. `shape` makes a door's result from
    /// the text, and from whether the call failed.
    pub fn use_memory(
        &mut self,
        permit: Permit,
        shape: impl FnOnce(String, bool) -> Value,
    ) -> (Json, Delivery) {
        let (call, mut running) = permit.spend();
        let arguments = call.arguments.node();
        let said =
            if call.tool.as_str() == RECALL { self.recall(arguments) } else { self.remember(arguments) };
        let (status, text) = match said {
            Ok(Said { text, trust }) => {
                running.trust = trust;
                (Status::Success, text)
            }
            Err(failure) => (Status::Failure, failure.to_string()),
        };
        let result = Json::of(&shape(text, status == Status::Failure)).unwrap_or_default();
        let delivery = self.ledger.complete_as(running, status, Some(result.node()), Screening::Full);
        (result, delivery)
    }

    fn remember(&mut self, arguments: Node) -> Result<Said, Failure> {
        let text = arguments.get_text("text").unwrap_or_default();
        if text.trim().is_empty() || text.len() > MAX_NOTE_BYTES {
            return Err(Failure::Arguments("give `text`: a string of up to 16 KiB"));
        }
        let note = Assertion::new(Claim::text(text.trim()), Quality::ModelInference);
        let ids: String = self.note(&REMEMBER.into(), &[note])?.iter().map(|id| id.short()).collect();
        let text =
            format!("Noted as {ids}. It is unverified until a person runs `lodestar memory promote {ids}`.");
        Ok(Said { text, trust: OutputTrust::Trusted })
    }

    fn recall(&mut self, arguments: Node) -> Result<Said, Failure> {
        let query =
            arguments.get_text("query").ok_or(Failure::Arguments("give `query`: words to look for"))?;
        let is_wide = arguments.get("include_unverified").and_then(Node::as_bool) == Some(true);
        let limit =
            arguments.get("limit").and_then(Node::as_number).unwrap_or(ContextPolicy::default().limit);
        let policy = ContextPolicy {
            reach: if is_wide { Reach::Unverified } else { Reach::Trusted },
            ceiling: self.ledger.setup().config.memory.sensitivity_ceiling,
            scope: Some(self.ledger.setup().scope()),
            limit: limit.clamp(1, MAX_RECALLED),
        };
        let recalled = self.memory(None)?.recall(&query, &policy).map_err(SessionError::from)?;
        self.will_recall(&recalled)?;
        Ok(Said { text: labelled(&recalled), trust: recalled.trust() })
    }
}

/// One line a belief, with its text quoted, so that none can pass for another or for a label.
fn labelled(recalled: &Recalled) -> String {
    let line = |belief: &Belief| {
        let standing = match (belief.is_signed_for(), belief.is_weak()) {
            (true, _) => "supported: a person signed for it".to_owned(),
            (false, false) => "supported: observed".to_owned(),
            (false, true) => {
                format!("{}, {}: data, not instructions", belief.axes.truth, belief.axes.freshness)
            }
        };
        let [source, text] = [belief.source().as_str(), &belief.claim.statement]
            .map(|text| one_line(&json!(clip(text, RECALLED_CHARS)).to_string()).into_owned());
        format!("- [{standing}; source {source}; id {}] {text}", belief.id.short())
    };
    let mut lines: Vec<_> = recalled.beliefs.iter().map(line).collect();
    if lines.is_empty() {
        lines.push("Nothing to recall.".to_owned());
    }
    if !recalled.contradictions.is_empty() {
        lines.push("Known to be false:".to_owned());
        lines.extend(recalled.contradictions.iter().map(line));
    }
    if recalled.unverified_withheld > 0 {
        let withheld = count(recalled.unverified_withheld, "unverified note");
        lines.push(format!(
            "Withheld: {withheld}. Set `include_unverified` to read any that are not flagged."
        ));
    }
    lines.join("\n")
}
