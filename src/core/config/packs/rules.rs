//! A pack's rules: as its author writes them, and as they are kept for doors to read.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead as _, BufReader, Seek as _, Write as _};
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::core::approval::{Approvers, ClassKind};
use crate::core::config::{Persistence, Protect, SandboxConfig};
use crate::core::model::hosts::HostPattern;
use crate::core::model::{Authority, Effect, Grade};
use crate::core::policy::{Limit, PolicyDocument, Rule, RulePlaces, StoredPolicy};
use crate::core::scan::{CheckedPattern, CustomPattern, ScanBounds};
use crate::core::shell::Catalogue;
use crate::core::util::document::{Document, DocumentError};
use crate::core::util::files::Format;
use crate::core::util::words;

/// The rules of a Lodestar pack. A config can tighten them, and never loosen them.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
#[schemars(rename = "PackRules")]
pub(super) struct Settings {
    /// For editors; Lodestar ignores it.
    #[serde(rename = "$schema")]
    _schema: Option<String>,
    policy: Option<PolicyFile>,
    /// Grades, by tool name or glob. A config can only make them stricter.
    pub tool_defaults: Arc<BTreeMap<String, Grade>>,
    /// What shell programs do, by name, in addition to the shipped catalogue.
    pub programs: Catalogue,
    pub egress: EgressBounds,
    pub protect: Protect,
    pub sandbox: SandboxConfig,
    pub scanning: ScanBounds,
    pub limits: Vec<Limit>,
    pub approvals: PackApprovals,
    /// The team's database, in place of any that a config names.
    pub persistence: Option<Persistence>,
    /// The lists to which no config may add.
    pub closed: Vec<Closable>,
}

/// What its rules hold or deny stays so. A rule that allows is an exception to those after it, and no more.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PolicyFile {
    /// A policy document in JSON or YAML, from the pack's folder.
    file: PathBuf,
}

/// As a config's `egress`, and applied beside it. What is left out is not limited.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct EgressBounds {
    pub allowed_domains: Vec<HostPattern>,
    pub blocked_domains: Vec<HostPattern>,
    pub allowed_internal: Vec<HostPattern>,
    pub loopback: Option<Effect>,
    pub private: Option<Effect>,
    pub link_local: Option<Effect>,
    pub metadata: Option<Effect>,
    pub except_tools: Vec<String>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub(super) struct PackApprovals {
    /// Approvers beside each user's own. The pack's rules can reserve holds for them.
    pub authorized_keys: Approvers,
    /// Branches that `approve grant --always` never covers. `*` stands for any text.
    pub protected_branches: Vec<String>,
    pub always: Always,
}

/// What `approve grant --always` may cover.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Always {
    /// The kinds of class that it may sign. By default, all.
    pub classes: Option<Vec<ClassKind>>,
    /// How many days such a grant counts for at most.
    pub max_days: Option<NonZeroU16>,
}

words!(Closable {
    AllowRead = "sandbox.allow_read",
    AllowWrite = "sandbox.allow_write",
    AllowEnv = "sandbox.allow_env",
    AllowHosts = "sandbox.allow_hosts",
    Except = "protect.except",
    Writable = "protect.writable",
});

/// The first line of the stored form. The policy follows it.
#[derive(Serialize, Deserialize)]
struct Head<T> {
    /// It also stands for how the policy's index is made.
    format: Format<1>,
    settings: T,
    /// Those of `scanning.patterns`, which a door would otherwise have to compile.
    patterns: Vec<CheckedPattern>,
}

#[derive(Clone, Debug)]
pub struct PackRules {
    pub(super) settings: Arc<Settings>,
    pub(super) policy: Arc<StoredPolicy>,
}

/// A pack's rules, checked and ready to be stored.
pub struct Compiled {
    pub rules: PackRules,
    pub stored: Vec<u8>,
    file: Document,
    /// The policy's file and its rules as they were written.
    pub policy: Option<(Document, Vec<Rule>)>,
}

impl Compiled {
    /// What it was made from.
    pub fn files(&self) -> impl Iterator<Item = &Document> {
        std::iter::once(&self.file).chain(self.policy.as_ref().map(|(file, _)| file))
    }
}

impl PackRules {
    /// Checks the rules file of the pack named `pack`. `read` reads another of its files.
    pub fn compile(
        pack: &str,
        file: &Document,
        read: impl Fn(&Path) -> Result<Document, DocumentError>,
    ) -> Result<Compiled, DocumentError> {
        let settings: Settings = file.parse()?;
        let policy_file = settings.policy.as_ref().map(|policy| read(&policy.file)).transpose()?;
        let rules = policy_file.as_ref().map(Document::parse::<PolicyDocument>).transpose()?;
        let rules = rules.unwrap_or_default().rules;
        if let Some((near, message)) = settings.approvals.mistake() {
            return Err(file.mistake_at(file.text.rfind(near).unwrap_or(0), message));
        }
        let unmeetable = |(at, rule)| Some((at, settings.approvals.objection_to(rule)?));
        if let Some(((at, message), file)) =
            rules.iter().enumerate().find_map(unmeetable).zip(policy_file.as_ref())
        {
            return Err(RulePlaces::of(file).mistake(at, message));
        }
        let mut written: Value = file.parse()?;
        if let Some(key) = valueless(&written) {
            let message = format!("`{key}` has no value; give one or remove the key");
            return Err(file.mistake_at(file.text.find(key).unwrap_or(0), message));
        }
        written.get_mut("scanning").and_then(Value::as_object_mut).and_then(|keys| keys.remove("patterns"));
        let patterns = settings.scanning.patterns.iter().map(CustomPattern::checked).collect();
        let encode = || {
            let head = serde_json::to_vec(&Head { format: Format, settings: written, patterns })?;
            let stored = [head, b"\n".to_vec(), StoredPolicy::encode(pack, &rules)?].concat();
            let mut copy = tempfile::tempfile()?;
            copy.write_all(&stored).and_then(|()| copy.rewind())?;
            Ok((Self::open(copy, crc32fast::hash(&stored))?, stored))
        };
        let (own, stored) = encode().map_err(|why: io::Error| file.mistake_at(0, why.to_string()))?;
        Ok(Compiled { rules: own, stored, file: file.clone(), policy: policy_file.map(|file| (file, rules)) })
    }

    /// Reads the stored form, all of which must have this CRC-32. The policy is left in the file.
    pub(super) fn open(file: File, sum: u32) -> io::Result<Self> {
        let (mut reader, mut line) = (BufReader::with_capacity(16 << 10, &file), Vec::new());
        let mut hasher = crc32fast::Hasher::new();
        reader.read_until(b'\n', &mut line)?;
        hasher.update(&line);
        while let more @ [_, ..] = reader.fill_buf()? {
            let length = more.len();
            hasher.update(more);
            reader.consume(length);
        }
        if hasher.finalize() != sum {
            return Err(io::Error::other("it is not as it was locked"));
        }
        let Head::<Settings> { mut settings, patterns, .. } = serde_json::from_slice(&line)?;
        settings.scanning.patterns = patterns.into_iter().map(Into::into).collect();
        Ok(Self {
            settings: Arc::new(settings),
            policy: Arc::new(StoredPolicy::new(file, line.len() as u64)),
        })
    }

    pub fn approvers(&self) -> &Approvers {
        &self.settings.approvals.authorized_keys
    }

    /// For editors.
    #[cfg(not(public_only))]
    pub fn schema() -> schemars::Schema {
        schemars::schema_for!(Settings)
    }
}

/// A key with nothing after it is a slip, and must not drop what it was meant to require.
fn valueless(value: &Value) -> Option<&str> {
    value.as_object()?.iter().find_map(|(key, own)| if own.is_null() { Some(&**key) } else { valueless(own) })
}

impl PackApprovals {
    /// A word of the file near the mistake, and the message.
    fn mistake(&self) -> Option<(&str, String)> {
        let keys = &self.authorized_keys;
        keys.0.iter().find_map(|pin| {
            let problem = if pin.states_authority() {
                "has more than a name and a key; a pack's rule names its approvers instead"
            } else if keys.get(&pin.actor_id) != Some(pin) {
                "is listed twice; give each key a name of its own"
            } else {
                return None;
            };
            Some((pin.actor_id.as_str(), format!("the approver `{}` {problem}", pin.actor_id)))
        })
    }

    /// Anyone can pin keys of their own, with any standing, so only the pack's own keys can make a bar.
    fn objection_to(&self, rule: &Rule) -> Option<String> {
        let bar = rule.approval.as_ref()?.required_authority.as_ref().filter(|bar| !bar.is_unset())?;
        let (approvers, min_approvers) = (bar.approvers.clone(), bar.min_approvers);
        if approvers.is_empty() || *bar != (Authority { approvers, min_approvers, ..Authority::default() }) {
            return Some(
                "in a pack, `required_authority` has `approvers`, and perhaps `min_approvers`".into(),
            );
        }
        match bar.approvers.iter().find(|name| self.authorized_keys.get(name).is_none()) {
            Some(name) => {
                Some(format!("`{name}` has no key; add it to the pack's `approvals.authorized_keys`"))
            }
            None => (min_approvers.map_or(1, |least| least.get().into()) > bar.approvers.len())
                .then(|| "`min_approvers` is more than `approvers` names; name more, or lower it".into()),
        }
    }
}
