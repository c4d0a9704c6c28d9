//! The copy of a config that the user has read and accepted. It lives in their home, so neither a
//! cloned repository nor an edit in the project can loosen the rules.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{ConfigError, Identity, Texts};
use crate::core::approval::Consent;
use crate::core::approval::signing::Signed;
use crate::core::home::Home;
use crate::core::model::Digest;
use crate::core::util::files::{self, FileError, Format};

#[derive(Debug, Serialize, Deserialize)]
pub struct Accepted {
    format: Format<1>,
    pub texts: Texts,
    /// Who agreed to it, where an approver was pinned.
    pub consent: Option<Signed<Consent>>,
    /// The policies that were in force before this one. A signature does not bring one back.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replaced: Vec<Digest>,
}

impl Accepted {
    /// What was accepted under this very path.
    pub fn read(home: &Home, config: &Path) -> Result<Option<Self>, FileError> {
        files::read_json(&home.accepted(config))
    }

    /// What is accepted for a project's config, in whichever of its work trees: the copy that says what
    /// the file says, or else the latest.
    pub fn find(home: &Home, project: &Identity, config: &Path) -> Result<Option<Self>, FileError> {
        let mut copies = Vec::new();
        for spelling in project.spellings(config) {
            let copy = Self::read(home, &spelling)?;
            copies.extend(copy.map(|copy| Self { texts: copy.texts.moved_to(config), ..copy }));
        }
        let current = (copies.len() > 1).then(|| copies.iter().position(|copy| copy.texts.is_current()));
        Ok(match current.flatten() {
            Some(at) => copies.into_iter().nth(at),
            None => copies.into_iter().rev().max_by_key(|copy| copy.consent.as_ref().map(|it| it.body.at)),
        })
    }

    pub(super) fn exists(home: &Home, project: &Identity, config: &Path) -> bool {
        project.spellings(config).iter().any(|spelling| home.accepted(spelling).exists())
    }

    /// Puts `texts` in force, for running doors too. It takes the place of what was accepted in this
    /// work tree, and in any that is gone.
    pub fn save(
        home: &Home,
        project: &Identity,
        texts: Texts,
        consent: Option<Signed<Consent>>,
    ) -> Result<(), FileError> {
        let path = texts.config.path.clone();
        let earlier = Self::find_unless_damaged(home, project, &path)?;
        files::write_json(&home.accepted(&path), &Self::after(earlier, texts, consent))?;
        files::remove(&home.last_started(&path))?;
        if project.holds(&path) {
            project.remember_tree(home)?;
        }
        let is_stale =
            |other: &Path| !other.exists() || Self::read(home, other).is_err_and(|error| error.is_damage());
        for other in project.spellings(&path).iter().skip(1).filter(|other| is_stale(other)) {
            files::remove(&home.accepted(other))?;
        }
        Ok(())
    }

    /// As [`Accepted::find`], for a command that is about to write the copy again.
    pub fn find_unless_damaged(
        home: &Home,
        project: &Identity,
        config: &Path,
    ) -> Result<Option<Self>, FileError> {
        Self::unless_damaged(Self::find(home, project, config))
    }

    pub(super) fn unless_damaged(read: Result<Option<Self>, FileError>) -> Result<Option<Self>, FileError> {
        read.or_else(|error| if error.is_damage() { Ok(None) } else { Err(error) })
    }

    /// Whether a door that starts now would use the files as they are on disk.
    pub fn admits_files(&self, home: &Home) -> bool {
        let is_signed = |now| self.texts.is_superseded_by(&now, &self.replaced, home);
        self.texts.is_current() || Texts::read(&self.texts.config.path).is_ok_and(is_signed)
    }

    /// Accepts that a config is gone.
    pub fn forget(home: &Home, project: &Identity, config: &Path) -> Result<(), FileError> {
        project.spellings(config).iter().try_for_each(|path| files::remove(&home.accepted(path)).map(drop))
    }

    /// Notes the signed policy that a door with a named config runs under, and refuses one that has
    /// been replaced since: its signature holds for ever, so anyone could put the file back.
    pub(super) fn note_started(home: &Home, texts: &Texts) -> Result<(), ConfigError> {
        let Some(policy) = texts.policy.as_ref().filter(|_| texts.needs_signature()) else { return Ok(()) };
        let path = &texts.config.path;
        let file = home.last_started(path);
        let last =
            files::read_json::<Self>(&file)?.map_or_else(|| Self::read(home, path), |it| Ok(Some(it)))?;
        match last {
            Some(last) if last.texts == *texts => Ok(()),
            Some(last) if last.texts.is_later_than(texts, &last.replaced) => {
                Err(ConfigError::Replaced { policy: policy.path.clone(), config: path.clone() })
            }
            last => Ok(files::write_json(&file, &Self::after(last, texts.clone(), None))?),
        }
    }

    fn after(earlier: Option<Self>, texts: Texts, consent: Option<Signed<Consent>>) -> Self {
        let replaced = earlier.map(|earlier| earlier.texts.retired_by(&texts, earlier.replaced));
        Self { format: Format, texts, consent, replaced: replaced.unwrap_or_default() }
    }
}
