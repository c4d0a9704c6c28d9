//! The copy of a config that the user has read and accepted. It lives in their home, so neither a
//! cloned repository nor an edit in the project can loosen the rules.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Texts;
use crate::core::approval::Consent;
use crate::core::files::{self, FileError, Format};
use crate::core::home::Home;
use crate::core::signing::Signed;

#[derive(Debug, Serialize, Deserialize)]
pub struct Accepted {
    format: Format<1>,
    pub texts: Texts,
    /// Who agreed to it, where an approver was pinned.
    pub consent: Option<Signed<Consent>>,
}

impl Accepted {
    pub fn read(home: &Home, config: &Path) -> Result<Option<Self>, FileError> {
        files::read_json(&home.accepted(config))
    }

    /// Puts `texts` in force, for running doors too.
    pub fn save(home: &Home, texts: Texts, consent: Option<Signed<Consent>>) -> Result<(), FileError> {
        files::write_json(&home.accepted(&texts.config.path), &Self { format: Format, texts, consent })
    }

    /// Accepts that a config is gone.
    pub fn forget(home: &Home, config: &Path) -> Result<(), FileError> {
        files::remove(&home.accepted(config)).map(drop)
    }
}
