//! Who settles a held call. Whoever it is, the answer is signed, and is checked like any other.

use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use super::Error;
use crate::core::approval::signing::{PrivateKey, Signer};
use crate::core::approval::{self, Approver};
use crate::core::config::Setup;
use crate::core::model::ActorId;

/// The wait that a request announces while a callback has it. The callback itself is not timed.
const CALLBACK_PATIENCE: Duration = Duration::from_secs(24 * 60 * 60);

/// A call that waits for a person.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Hold {
    /// The tool.
    pub tool: String,
    /// Exactly what a grant covers. It is the agent's text: escape it for display.
    pub arguments: Value,
    /// Why it is held.
    pub reason: String,
}

/// What a person said.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    /// Run it, once.
    Grant,
    /// Do not. The reason reaches the agent.
    Deny(String),
}

/// The key with which a callback's answers are signed.
pub struct ApproverKey(Signer);

impl ApproverKey {
    /// A key that lasts as long as this value.
    pub fn generate(approver: ActorId) -> Self {
        Self(Signer { id: approver, key: PrivateKey::generate() })
    }

    /// A key that `lodestar approve keygen` made, without a passphrase.
    pub fn read(approver: ActorId, file: &Path) -> Result<Self, Error> {
        Ok(Self(Signer { id: approver, key: PrivateKey::read(file).map_err(Error::guard)? }))
    }
}

/// How held calls are settled.
pub struct Resolver {
    patience: Duration,
    callback: Option<Callback>,
}

struct Callback {
    signer: Signer,
    ask: Box<dyn Fn(&Hold) -> Answer + Send + Sync>,
}

impl Resolver {
    /// Waits this long for `lodestar approve grant` or `deny`, by a key that the config or the user pins.
    pub fn second_terminal(timeout: Duration) -> Self {
        Self { patience: timeout, callback: None }
    }

    /// Has the program ask a person in its own way. `key` is pinned for this session, beside any others.
    pub fn callback(key: ApproverKey, ask: impl Fn(&Hold) -> Answer + Send + Sync + 'static) -> Self {
        Self { patience: CALLBACK_PATIENCE, callback: Some(Callback { signer: key.0, ask: Box::new(ask) }) }
    }

    pub(super) fn attach(&self, setup: Setup) -> Setup {
        let timeout = self.patience.as_millis().try_into().unwrap_or(u64::MAX);
        let setup = setup.adjusted(move |config| config.approval_timeout_ms = timeout);
        match &self.callback {
            Some(Callback { signer, .. }) => {
                setup.pinning(Approver::new(signer.id.clone(), signer.key.public()))
            }
            None => setup,
        }
    }

    /// The callback's answer and whose it is, if there is a callback.
    pub(super) fn ask(&self, hold: &Hold) -> Option<(&Signer, approval::Answer, Option<String>)> {
        let Callback { signer, ask } = self.callback.as_ref()?;
        Some(match ask(hold) {
            Answer::Grant => (signer, approval::Answer::Granted, None),
            Answer::Deny(reason) => (signer, approval::Answer::Denied, Some(reason)),
        })
    }
}
