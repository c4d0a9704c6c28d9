//! Writes the gate's messages. A large value is shared with the line that it came in, not copied.

use serde::Serialize;

use crate::core::model::{ActionId, Refusal, RefusalKind};
use crate::core::util::json::{Edit, Node};
use crate::proxy::wire::{Frame, Id};

#[must_use]
pub struct Reply(Frame);

impl Reply {
    pub fn new(kind: &str, id: Option<&Id>) -> Self {
        let mut frame = Frame::default();
        frame.text(r#"{"type":""#).text(kind).text("\"");
        if let Some(id) = id {
            frame.text(r#","id":"#).text(id.spelling());
        }
        Self(frame)
    }

    pub fn error(id: Option<&Id>, message: &str) -> Self {
        Self::new("error", id).with("message", message)
    }

    pub fn completed(id: &Id, action: &ActionId, has_failed: bool) -> Self {
        Self::result(id, "completed").with("action_id", action).with("failed", has_failed.then_some(true))
    }

    /// For a call that has not run. It is pending if a grant can still release it.
    pub fn stopped(id: &Id, refusal: &Refusal) -> Self {
        Self::result(id, if is_pending(refusal) { "pending_approval" } else { "rejected" }).because(refusal)
    }

    /// For a call that ran or may have, and has no output to give.
    pub fn failed(id: &Id, refusal: &Refusal) -> Self {
        Self::result(id, "failed").because(refusal)
    }

    /// For a call whose tool raised an error. Lodestar did not stop it, so `reason` stands alone.
    pub fn unfinished(id: &Id, action: &ActionId, reason: &str) -> Self {
        let reply = Self::result(id, "failed").with("action_id", action);
        reply.with("kind", RefusalKind::ExecutionFailed).with("reason", reason).with("message", reason)
    }

    pub fn unknown(id: &Id, action: &ActionId, why: &str) -> Self {
        Self::unfinished(id, action, &format!("{why}, so it may or may not have had its effect"))
    }

    fn result(id: &Id, phase: &str) -> Self {
        Self::new("govern_result", Some(id)).with("phase", phase)
    }

    fn because(self, refusal: &Refusal) -> Self {
        let is_unregistered = refusal.kind == RefusalKind::ToolNotAdvertised;
        self.with("action_id", &refusal.action)
            .with("request_id", &refusal.request)
            .with("kind", if is_unregistered { "unregistered_tool" } else { refusal.kind.word() })
            .with("reason", &refusal.reason)
            .with("message", refusal.to_string())
    }

    /// Adds a field, unless it is null.
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        if let Some(json) = serde_json::to_string(&value).ok().filter(|json| json != "null") {
            self.key(key).text(&json);
        }
        self
    }

    /// Adds a value as it was spelt but for `edits`, unless it is unchanged and the client wants no echo.
    pub fn with_content(mut self, key: &str, value: Node, edits: &[Edit], echoes: bool) -> Self {
        if echoes || !edits.is_empty() {
            self.key(key).edited(value, edits);
        }
        self
    }

    pub fn frame(self) -> Frame {
        self.0.closed()
    }

    fn key(&mut self, key: &str) -> &mut Frame {
        self.0.text(",\"").text(key).text("\":")
    }
}

pub fn is_pending(refusal: &Refusal) -> bool {
    refusal.kind.leaves_request_open() && refusal.request.is_some()
}
