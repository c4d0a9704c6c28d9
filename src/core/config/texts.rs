//! A config and its policy as text: the unit that is read, compared, accepted and put in force.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Config, ConfigError};
use crate::core::document::Document;
use crate::core::home::Home;
use crate::core::model::Digest;
use crate::core::paths::Places;
use crate::core::policy::{Policy, PolicyDocument};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Texts {
    pub config: Document,
    pub policy: Option<Document>,
}

impl Texts {
    /// The files as they are on disk. `path` must be absolute.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        let config = Document::read(path)?;
        let policy =
            policy_path(&Config::parse(&config)?, path).map(|path| Document::read(&path)).transpose()?;
        Ok(Self { config, policy })
    }

    pub fn documents(&self) -> impl Iterator<Item = &Document> {
        std::iter::once(&self.config).chain(&self.policy)
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.documents().map(|document| document.text.as_str()).collect::<Vec<_>>().join("\0"))
    }

    /// Whether the files on disk still say this.
    pub fn is_current(&self) -> bool {
        self.documents().all(|document| Document::read(&document.path).is_ok_and(|now| now == *document))
    }

    /// Parses both, and checks the policy's signature.
    pub fn load(&self, home: &Home, places: &Places) -> Result<(Config, Policy), ConfigError> {
        let config = Config::parse(&self.config)?;
        let policy = match (&self.policy, &config.policy) {
            (Some(document), Some(wanted)) => {
                Policy::new(checked_policy(document, &config, wanted.allow_unsigned, home)?, places)
            }
            (None, Some(_)) => Policy::builtin(),
            (_, None) => Policy::ceiling(config.auto_approve_ceiling),
        };
        Ok((config, policy))
    }

    /// Whether `newer` differs only in a policy that a key pinned here has signed.
    pub fn is_superseded_by(&self, newer: &Self, home: &Home) -> bool {
        let is_signed = |policy| {
            Config::parse(&self.config)
                .is_ok_and(|config| checked_policy(policy, &config, false, home).is_ok())
        };
        self.config == newer.config && newer.policy.as_ref().is_some_and(is_signed)
    }
}

fn policy_path(config: &Config, config_path: &Path) -> Option<PathBuf> {
    Some(config_path.parent()?.join(config.policy.as_ref()?.file.as_ref()?))
}

fn checked_policy(
    file: &Document,
    config: &Config,
    allow_unsigned: bool,
    home: &Home,
) -> Result<PolicyDocument, ConfigError> {
    let policy: PolicyDocument = file.parse()?;
    match policy.admit(&config.approvals.authorized_keys.or_of_user(home)?, allow_unsigned) {
        Ok(()) => Ok(policy),
        Err(why) => Err(ConfigError::Unverified { path: file.path.clone(), why }),
    }
}
