//! A config and its policy as text: the unit that is read, compared, accepted and put in force.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Accepted, Config, ConfigError};
use crate::core::approval::Approvers;
use crate::core::home::Home;
use crate::core::model::Digest;
use crate::core::policy::{Policy, PolicyDocument};
use crate::core::util::document::{Document, DocumentError};
use crate::core::util::paths::Places;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Texts {
    pub config: Document,
    pub policy: Option<Document>,
}

impl Texts {
    /// The files as they are on disk. `path` must be absolute.
    pub fn read(path: &Path) -> Result<Self, ConfigError> {
        Self::read_by(Document::read, path)
    }

    /// As [`Texts::read`], for files that a cloned repository could have brought.
    pub(super) fn read_ordinary(path: &Path) -> Result<Self, ConfigError> {
        Self::read_by(Document::read_ordinary, path)
    }

    fn read_by(read: fn(&Path) -> Result<Document, DocumentError>, path: &Path) -> Result<Self, ConfigError> {
        let config = read(path)?;
        let policy = policy_path(&Config::parse(&config)?, path).map(|path| read(&path)).transpose()?;
        Ok(Self { config, policy })
    }

    /// A config at `path` that asks for the built-in profile.
    pub fn builtin(path: PathBuf) -> Self {
        let text = format!("{:#}\n", serde_json::json!({"policy": {"builtin": true}}));
        Self { config: Document { path, text }, policy: None }
    }

    /// The same texts, as the config at `path` and the policy that it would name.
    pub(super) fn moved_to(mut self, path: &Path) -> Self {
        if self.config.path != path {
            path.clone_into(&mut self.config.path);
            let moved = Config::parse(&self.config).ok().and_then(|config| policy_path(&config, path));
            self.policy = self.policy.zip(moved).map(|(policy, path)| Document { path, ..policy });
        }
        self
    }

    pub fn documents(&self) -> impl Iterator<Item = &Document> {
        std::iter::once(&self.config).chain(&self.policy)
    }

    pub fn digest(&self) -> Digest {
        Digest::of(self.documents().map(|document| document.text.as_str()).collect::<Vec<_>>().join("\0"))
    }

    /// Whether the files on disk still say this, however git has ended their lines.
    pub fn is_current(&self) -> bool {
        self.documents().all(|document| {
            Document::read_ordinary(&document.path)
                .is_ok_and(|now| now.text.lines().eq(document.text.lines()))
        })
    }

    /// Fails unless both can be put in force.
    pub fn check(&self, home: &Home, places: &Places) -> Result<(), ConfigError> {
        self.parse(places)?;
        self.check_signature(home)
    }

    pub(super) fn check_signature(&self, home: &Home) -> Result<(), ConfigError> {
        let Some(file) = &self.policy else { return Ok(()) };
        let admitted = file.parse::<PolicyDocument>()?.admit(&self.approvers(home)?, !self.needs_signature());
        admitted.map_err(|why| ConfigError::Unverified { path: file.path.clone(), why })
    }

    pub(super) fn needs_signature(&self) -> bool {
        Config::parse(&self.config).ok().and_then(|config| config.policy).is_none_or(|it| !it.allow_unsigned)
    }

    /// Whose signatures count under this config: its own pins, or else the user's.
    pub fn approvers(&self, home: &Home) -> Result<Approvers, ConfigError> {
        let own = Config::parse(&self.config)?.approvals.authorized_keys;
        if own.is_empty() { users_approvers(home) } else { Ok(own) }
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
            let pinned = self.approvers(home).ok()?;
            Some(new.verify(&pinned).is_ok() && new.may_follow(&old) && !replaced.contains(&new.digest()?))
        };
        self.config == newer.config && follows() == Some(true)
    }

    /// Whether `other` differs only in an earlier edition of the policy, or in one of `replaced`.
    pub(super) fn is_later_than(&self, other: &Self, replaced: &[Digest]) -> bool {
        let precedes = || {
            let (own, other) = (self.policy_document()?, other.policy_document()?);
            Some((other.id == own.id && !other.may_follow(&own)) || replaced.contains(&other.digest()?))
        };
        self.config == other.config && precedes() == Some(true)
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

/// Those that the user's own config pins, or else the ones pinned in their home.
pub fn users_approvers(home: &Home) -> Result<Approvers, ConfigError> {
    let accepted = Accepted::unless_damaged(Accepted::read(home, &home.config()))?;
    let config = accepted.map(|accepted| Config::parse(&accepted.texts.config));
    Ok(config.transpose()?.unwrap_or_default().approvals.authorized_keys.or_of_user(home)?)
}

fn policy_path(config: &Config, config_path: &Path) -> Option<PathBuf> {
    Some(config_path.parent()?.join(config.policy.as_ref()?.file.as_ref()?))
}
