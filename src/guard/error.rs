use crate::core::model::belief::BeliefId;
use crate::core::model::{Refusal, RefusalKind};
use crate::core::session::SessionError;

/// Any error of a tool's own.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a step of the loop did not happen. The text of a refusal is fit to give to the model.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The call was stopped, or its result was kept back.
    #[error("{0}")]
    Refused(Box<Refusal>),
    /// The call needs a person, and no [`Resolver`](super::Resolver) settled it.
    #[error("{0}")]
    Held(Box<Refusal>),
    /// The tool ran, and failed. The text is redacted.
    #[error("{tool} failed: {message}")]
    Tool {
        /// Which.
        tool: String,
        /// What it said.
        message: String,
    },
    /// The id is not of any belief in this project and scope.
    #[error("there is no belief {0} in this scope; use an id from a reply or a recall")]
    UnknownBelief(BeliefId),
    /// Lodestar could not read its rules, or keep its record.
    #[error(transparent)]
    Guard(BoxError),
}

impl Error {
    pub(super) fn of(error: SessionError) -> Self {
        match error {
            SessionError::UnknownBelief(id) => Self::UnknownBelief(id),
            SessionError::Refused(refusal) => (*refusal).into(),
            other => Self::guard(other),
        }
    }

    pub(super) fn guard(cause: impl Into<BoxError>) -> Self {
        Self::Guard(cause.into())
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        let is_held = refusal.kind == RefusalKind::ApprovalRequired;
        if is_held { Self::Held(refusal.into()) } else { Self::Refused(refusal.into()) }
    }
}
