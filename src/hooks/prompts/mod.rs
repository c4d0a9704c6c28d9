//! Answering a client's own permission prompt, so that nobody is asked what Lodestar has settled.
//!
//! A permitted call needs a [`Ground`] to go unasked, and the client's [`stance`] must leave the question to
//! Lodestar. Some clients take the answer with the call's verdict. Others ask in a later event, which finds
//! it in the [`notes`].

pub mod briefing;
mod ground;
pub mod notes;
mod stance;

pub use ground::Ground;
pub use stance::Question;

/// Which of a client's own prompts a hook answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
pub enum Answers {
    /// Those about a call that a person has signed
    Signed,
    /// Also those about confined commands, reads, and edits that can be undone
    Safe,
}

impl Answers {
    /// As it is typed after `--answer`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Signed => "signed",
            Self::Safe => "safe",
        }
    }
}

/// What a client shows while its hook runs, if it takes only a text that is fixed beforehand.
pub const WAITING: &str =
    "Lodestar: if this waits, sign it with `lodestar approve watch` in another terminal";
