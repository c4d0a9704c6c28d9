//! `lodestar.probe-pack.json`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::core::approval::signing::Signature;
use crate::core::model::{ActorId, Digest};
use crate::core::util::document::{Document, DocumentError};

pub const FILE: &str = "lodestar.probe-pack.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub name: Name,
    pub version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    pub spec_version: SpecVersion,
    pub source_type: SourceType,
    pub coverage_areas: Vec<String>,
    pub invariants: Vec<String>,
    /// A config in the pack for its scenarios to run against, instead of the user's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub config: Option<PathBuf>,
    /// The file with the rules that the pack puts in force when it is added. Its scenarios run under them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rules: Option<PathBuf>,
    pub probes: Vec<Listed>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub author_id: Option<ActorId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub content_digest: Option<ContentDigest>,
    /// Of the rest of the manifest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listed {
    pub name: Name,
    pub file: PathBuf,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum SpecVersion {
    #[serde(rename = "1")]
    One,
}

/// Where the pack was published. Lodestar runs it from a folder whichever it is.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SourceType {
    Local,
    Npm,
    Git,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "algorithm", rename_all = "lowercase", deny_unknown_fields)]
pub enum ContentDigest {
    Sha256 { files: Vec<FileDigest> },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileDigest {
    pub path: PathBuf,
    pub sha256: Digest,
}

/// Lower-case words joined by hyphens.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let is_word = |word: &str| {
            !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit())
        };
        if name.split('-').all(is_word) {
            return Ok(Self(name));
        }
        Err(format!(
            "{name:?} is not a name: use lower-case words joined by hyphens, such as `no-force-push`"
        ))
    }
}

impl Manifest {
    pub fn parse(document: &Document) -> Result<Self, DocumentError> {
        let manifest: Self = document.parse_json()?;
        if manifest.probes.is_empty() {
            return Err(mistake(document, "probes", "a pack needs at least one probe"));
        }
        if manifest.rules.is_some() && !manifest.version.chars().all(|c| c.is_ascii_graphic()) {
            return Err(mistake(document, "version", "a version is one word, such as `1.2.0`"));
        }
        let mut names = BTreeSet::new();
        match manifest.probes.iter().find(|probe| !names.insert(&probe.name)) {
            Some(twin) => Err(mistake(
                document,
                twin.name.as_str(),
                format!("two probes are named `{}`", twin.name.as_str()),
            )),
            None => Ok(manifest),
        }
    }

    /// What its signature covers.
    pub fn unsigned(&self) -> Self {
        Self { signature: None, ..self.clone() }
    }
}

/// An error placed at the last mention of a string in the manifest.
pub fn mistake(document: &Document, near: &str, message: impl Into<String>) -> DocumentError {
    document.mistake_at(document.text.rfind(&crate::core::util::json::quote(near)).unwrap_or(0), message)
}
