//! The copy of a config that the user has read and accepted. It lives in their home, so neither a
//! cloned repository nor an edit in the project can loosen the rules.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Texts;
use crate::core::approval::Consent;
use crate::core::files::{self, FileError, Format};
use crate::core::home::Home;
use crate::core::model::Digest;
use crate::core::signing::Signed;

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
    pub fn read(home: &Home, config: &Path) -> Result<Option<Self>, FileError> {
        files::read_json(&home.accepted(config))
    }

    /// Puts `texts` in force, for running doors too.
    pub fn save(home: &Home, texts: Texts, consent: Option<Signed<Consent>>) -> Result<(), FileError> {
        let earlier = Self::read(home, &texts.config.path)?;
        let replaced = earlier.map(|earlier| earlier.texts.retired_by(&texts, earlier.replaced));
        let accepted = Self { format: Format, texts, consent, replaced: replaced.unwrap_or_default() };
        files::write_json(&home.accepted(&accepted.texts.config.path), &accepted)
    }

    /// Whether a door that starts now would use the files as they are on disk.
    pub fn admits_files(&self, home: &Home) -> bool {
        let is_signed = |now| self.texts.is_superseded_by(&now, &self.replaced, home);
        self.texts.is_current() || Texts::read(&self.texts.config.path).is_ok_and(is_signed)
    }

    /// Accepts that a config is gone.
    pub fn forget(home: &Home, config: &Path) -> Result<(), FileError> {
        files::remove(&home.accepted(config)).map(drop)
    }
}
