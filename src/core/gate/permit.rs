//! Leave to run one call. Only [`Judgement::record`](super::Judgement::record) mints it.

use std::time::Instant;

use super::{Facts, Writes};
use crate::core::model::{ActionId, BuiltinRule, Call, Finding, Handling, OutputTrust, ToolName};
use crate::core::util::json::{Json, Node};

/// Leave to run one call, once. It cannot be copied:
///
/// ```compile_fail,E0382
/// fn twice(permit: lodestar::internals::Permit) {
///     let _ = (permit.spend(), permit.spend());
/// }
/// ```
///
/// Nor can it be made outside the gate:
///
/// ```compile_fail,E0624
/// let forge = lodestar::internals::Permit::mint;
/// ```
#[derive(Debug)]
#[must_use = "a dropped permit leaves an allowed action with no outcome"]
pub struct Permit {
    call: Permitted,
    running: Running,
    writes: Option<Box<Writes>>,
}

/// The call that a permit was for, exactly as it was judged. A door takes the arguments from here.
///
/// ```compile_fail,E0451
/// use lodestar::internals::{Call, Permitted};
/// fn forge(call: Call, like: Permitted) -> Permitted {
///     Permitted { call, ..like }
/// }
/// ```
#[derive(Debug)]
pub struct Permitted {
    pub(super) call: Call,
    pub(super) action: ActionId,
    /// The holds that a person lifted.
    pub(super) overruled: Vec<Finding>,
    pub(super) unmasked: Option<Json>,
}

/// A call that was let through and has not ended yet. This is only the handle on its outcome.
#[derive(Debug)]
#[must_use = "hand this to `Session::complete`, or the action has no outcome"]
pub struct Running {
    pub action: ActionId,
    pub tool: ToolName,
    pub(in crate::core) trust: OutputTrust,
    pub(in crate::core) since: Instant,
    pub(in crate::core) changes_files: bool,
    pub(in crate::core) handling: Handling,
}

impl Permit {
    pub(super) fn mint(action: ActionId, facts: Facts, overruled: Vec<Finding>) -> Self {
        let (handling, unmasked) = (facts.handling.clone(), facts.unmasked.clone());
        let (trust, writes, call) = (facts.grade.output, facts.writes().map(Box::new), facts.into_call());
        let running = Running {
            action: action.clone(),
            tool: call.tool.clone(),
            trust,
            since: Instant::now(),
            changes_files: writes.is_some(),
            handling,
        };
        Self { call: Permitted { call, action, overruled, unmasked }, running, writes }
    }

    /// `None` for a call that changes no file.
    pub(in crate::core) fn writes(&self) -> Option<(&Running, &Writes)> {
        Some((&self.running, self.writes.as_deref()?))
    }

    pub fn spend(self) -> (Permitted, Running) {
        (self.call, self.running)
    }
}

impl Running {
    /// Whether its result is safe to show only as `Session::complete` masks it.
    pub fn shows_settings(&self) -> bool {
        self.handling.masks_settings
    }
}

impl Permitted {
    /// The arguments that the tool gets: those judged, with its own tokens in place of their masks.
    pub fn outgoing(&self) -> Node<'_> {
        self.unmasked.as_ref().unwrap_or(&self.call.arguments).node()
    }

    pub fn is_unmasked(&self) -> bool {
        self.unmasked.is_some()
    }

    /// Whether a person had to sign for it.
    pub fn was_signed(&self) -> bool {
        !self.overruled.is_empty()
    }

    pub fn action(&self) -> &ActionId {
        &self.action
    }

    /// Whether a person has signed that it runs outside the sandbox.
    pub fn leaves_sandbox(&self) -> bool {
        self.overruled.iter().any(|hold| hold.is(BuiltinRule::OutsideSandbox))
    }

    pub fn is_of(&self, running: &Running) -> bool {
        self.action == running.action
    }
}

impl std::ops::Deref for Permitted {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.call
    }
}
