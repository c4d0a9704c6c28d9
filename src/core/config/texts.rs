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
        let (config, policy) = self.parse(places)?;
        if let Some((file, wanted)) = self.policy.as_ref().zip(config.policy.as_ref()) {
            let pinned = config.approvals.authorized_keys.or_of_user(home)?;
            let admitted = policy.document().admit(&pinned, wanted.allow_unsigned);
            admitted.map_err(|why| ConfigError::Unverified { path: file.path.clone(), why })?;
        }
        Ok((config, policy))
    }

    /// Parses both, whoever signed the policy.
    pub(super) fn parse(&self, places: &Places) -> Result<(Config, Policy), ConfigError> {
        let config = Config::parse(&self.config)?;
        let policy = match (&self.policy, &config.agent_wall, &config.policy) {
            (Some(file), ..) => Policy::new(file.parse()?, places),
            (None, Some(translated), _) => Policy::new(translated.policy.clone(), places),
            (None, None, Some(_)) => Policy::builtin(),
            (None, None, None) => Policy::ceiling(config.auto_approve_ceiling),
        };
        Ok((config, policy))
    }

    /// Whether `newer` differs only in a later edition of the policy, which a key pinned here has
    /// signed. `replaced` are the policies that were in force before this one.
    pub(super) fn is_superseded_by(&self, newer: &Self, replaced: &[Digest], home: &Home) -> bool {
        let follows = || {
            let (old, new) = (self.policy_document()?, newer.policy_document()?);
            let pinned = Config::parse(&self.config).ok()?.approvals.authorized_keys.or_of_user(home).ok()?;
            Some(new.verify(&pinned).is_ok() && new.may_follow(&old) && !replaced.contains(&new.digest()?))
        };
        self.config == newer.config && follows() == Some(true)
    }

    /// What `replaced` becomes when `newer` takes this one's place.
    pub(super) fn retired_by(&self, newer: &Self, mut replaced: Vec<Digest>) -> Vec<Digest> {
        let [old, new] = [self, newer].map(|texts| texts.policy_document()?.digest());
        replaced.extend(old);
        replaced.retain(|digest| Some(*digest) != new);
        replaced
    }

    fn policy_document(&self) -> Option<PolicyDocument> {
        self.policy.as_ref()?.parse().ok()
    }
}

fn policy_path(config: &Config, config_path: &Path) -> Option<PathBuf> {
    Some(config_path.parent()?.join(config.policy.as_ref()?.file.as_ref()?))
}
