//! Agent Wall's `agent-wall.yaml`, translated into Lodestar's own rules and settings. Nothing else
//! knows that format.

mod audit;
mod file;
mod pattern;
mod rules;
mod settings;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;

pub use audit::AuditFile;

use crate::core::firewall::sentinels::{Sentinel, SequenceConfig};
use crate::core::model::hosts::Egress;
use crate::core::policy::{Limit, PolicyDocument};
use crate::core::scan::ScanConfig;
use crate::core::util::document::{Document, DocumentError};

/// In the order in which they are tried in each folder.
pub const FILE_NAMES: [&str; 4] =
    ["agent-wall.yaml", "agent-wall.yml", ".agent-wall.yaml", ".agent-wall.yml"];

/// What one file asks for.
#[derive(Debug)]
pub struct AgentWall {
    pub limits: Vec<Limit>,
    pub egress: Egress,
    pub scanning: ScanConfig,
    pub kill_files: Vec<String>,
    pub sentinels: Vec<Sentinel>,
    pub sequences: SequenceConfig,
    pub remainder: Remainder,
}

/// The parts for which the config has no key.
#[derive(Clone, Debug)]
pub struct Remainder {
    pub policy: PolicyDocument,
    /// The key for the signatures in the audit file.
    pub signing_key: Option<String>,
}

impl AgentWall {
    /// Whether a file is in this format rather than Lodestar's: it has one of the usual names, or a
    /// `version`, `rules` with no `effect`, and no `id`.
    pub fn recognises(document: &Document) -> bool {
        #[derive(Deserialize)]
        struct Top {
            id: Option<IgnoredAny>,
            version: Option<IgnoredAny>,
            rules: Option<Vec<Rule>>,
        }
        #[derive(Deserialize)]
        struct Rule {
            effect: Option<IgnoredAny>,
        }
        let lack_effects = |rules: Vec<Rule>| rules.iter().all(|rule| rule.effect.is_none());
        let has_line = |key: &str| document.text.lines().any(|line| line.starts_with(key));
        // A file with a slip in it should still get this format's error.
        let has_keys = || match document.parse_yaml() {
            Ok(Top { id, version, rules }) => version.and(rules).is_some_and(lack_effects) && id.is_none(),
            Err(_) => has_line("version:") && !has_line("id:"),
        };
        FILE_NAMES.iter().any(|name| document.path.ends_with(name))
            || (document.text.contains("version") && document.text.contains("rules") && has_keys())
    }

    /// The nearest file, from `cwd` upward, for which `exists` holds.
    pub fn find(cwd: &Path, exists: impl Fn(&Path) -> bool) -> Option<PathBuf> {
        cwd.ancestors().flat_map(|folder| FILE_NAMES.map(|name| folder.join(name))).find(|path| exists(path))
    }

    pub fn translate(document: &Document) -> Result<Self, DocumentError> {
        let file: file::File = document.parse_yaml()?;
        let placed = |Untranslatable { near, message }| {
            document.mistake_at(document.text.find(&near).unwrap_or(0), message)
        };
        settings::refuse_unhonoured(&file).map_err(placed)?;
        let rules = rules::translate(&file).map_err(placed)?;
        let policy = PolicyDocument::new("agent-wall", file.version.to_string(), rules);
        Ok(Self {
            limits: file.global_rate_limit.iter().map(Limit::from).collect(),
            egress: settings::egress(&file.security.egress_control),
            scanning: settings::scanning(&file.response_scanning, &file.security.injection_detection)
                .map_err(placed)?,
            kill_files: settings::kill_files(&file.security.kill_switch),
            sentinels: settings::sentinels(&file.security.chain_detection),
            sequences: settings::sequences(&file.security.chain_detection),
            remainder: Remainder {
                policy,
                signing_key: file.security.signing_key.filter(|_| file.security.signing),
            },
        })
    }
}

/// Something that a file asks for and cannot have.
struct Untranslatable {
    /// Text of the file at the place.
    near: String,
    message: String,
}

impl Untranslatable {
    fn new(near: &str, message: impl ToString) -> Self {
        Self { near: near.to_owned(), message: message.to_string() }
    }
}
