//! What may be sent to a server.

use super::Frame;
use crate::core::gate::Permitted;
use crate::core::util::json::Node;

/// A frame for a server. One that acts or brings content becomes this only with the call that a permit
/// handed over:
///
/// ```compile_fail,E0423
/// use lodestar::internals::{Frame, ServerFrame};
/// fn unjudged(call: Frame) -> ServerFrame {
///     ServerFrame(call)
/// }
/// ```
#[derive(Debug)]
pub struct ServerFrame(Frame);

impl ServerFrame {
    /// `write` puts an envelope around the arguments that were judged. The call is only borrowed, since one
    /// action can take several rounds.
    pub fn permitted(call: &Permitted, write: impl FnOnce(Node) -> Frame) -> Self {
        Self(write(call.outgoing()))
    }

    /// None if the frame needs a permit.
    pub fn unjudged(frame: Frame) -> Option<Self> {
        frame.needs_no_permit.then_some(Self(frame))
    }

    pub fn into_frame(self) -> Frame {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_that_acts_cannot_leave_unjudged() {
        let leaves = |method| ServerFrame::unjudged(Frame::own(Some(&1.into()), method, "{}")).is_some();
        assert_eq!(
            ["tools/call", "prompts/get", "resources/read", "ping"].map(leaves),
            [false, false, false, true]
        );
        assert!(ServerFrame::unjudged(Frame::batch([])).is_none());
    }
}
