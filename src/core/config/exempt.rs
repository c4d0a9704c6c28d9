//! Folders in which the user has switched governance off, each on an approver's signature.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::packs::Store;
use super::{ConfigError, texts};
use crate::core::approval::Consent;
use crate::core::approval::signing::Signed;
use crate::core::home::Home;
use crate::core::model::Digest;
use crate::core::util::files::{self, FileError, Format};

/// It covers a client that is started in the folder, or below it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Exemption {
    format: Format<1>,
    /// Absolute, and free of links.
    pub folder: PathBuf,
    pub consent: Signed<Consent>,
}

impl Exemption {
    /// What an approver's consent is for.
    pub const ACT: &str = "guard exempt";

    /// What that consent must name.
    pub fn subject(folder: &Path) -> Digest {
        Digest::of(folder.as_os_str().as_encoded_bytes())
    }

    pub fn save(home: &Home, folder: PathBuf, consent: Signed<Consent>) -> Result<(), FileError> {
        files::write_json(&home.exemption(&folder), &Self { format: Format, folder, consent })
    }

    /// Says whether there was one for that very folder.
    pub fn remove(home: &Home, folder: &Path) -> Result<bool, FileError> {
        files::remove(&home.exemption(folder))
    }

    /// None counts on a machine that an administrator governs.
    pub fn is_allowed(home: &Home) -> bool {
        !home.is_managed() && Store::of_machine(home).is_none_or(|store| store.is_empty())
    }

    /// The one that covers `folder`. One that cannot be read, or that no pinned approver signed, covers nothing.
    pub fn covering(home: &Home, folder: &Path) -> Option<Self> {
        let mut folders =
            (home.exemptions().exists() && Self::is_allowed(home)).then(|| folder.ancestors())?;
        folders.find_map(|folder| Self::read(home, &home.exemption(folder)))
    }

    pub fn all(home: &Home) -> Result<Vec<Self>, ConfigError> {
        Ok(files::list(&home.exemptions())?
            .iter()
            .filter_map(|file| Self::read(home, file))
            .filter(|_| Self::is_allowed(home))
            .collect())
    }

    fn read(home: &Home, file: &Path) -> Option<Self> {
        let found: Self = files::read_json(file).ok()??;
        let Consent { act, subject, .. } = &found.consent.body;
        let is_for_it = act == Self::ACT
            && *subject == Self::subject(&found.folder)
            && file == home.exemption(&found.folder);
        (is_for_it && texts::users_approvers(home).ok()?.author_of(&found.consent).is_ok()).then_some(found)
    }
}

impl std::fmt::Display for Exemption {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (who, folder) = (&self.consent.signature.signer_id, self.folder.display());
        write!(f, "nothing is judged or recorded here, since {who} exempted {folder}")
    }
}
