//! The config file. Doc comments here are the descriptions that editors show.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

use super::agent_wall::{AgentWall, Remainder};
use super::confine::{Confine, ConfineSchema};
use super::packs::Always;
use super::{ExportConfig, OAuthConfig, Persistence, grades};
use crate::core::approval::Approvers;
use crate::core::firewall::provenance::ProvenanceConfig;
use crate::core::firewall::sentinels::{Sentinel, SequenceConfig};
use crate::core::home::Home;
use crate::core::model::hosts::Egress;
use crate::core::model::{ActorId, Ceiling, Grade, ProjectId, Scope, Sensitivity, ServerName, SessionId};
use crate::core::policy::Limit;
use crate::core::scan::ScanConfig;
use crate::core::shell::Catalogue;
use crate::core::util::document::{Document, DocumentError};
use crate::core::util::files::FileError;
use crate::core::util::paths::PathSet;
use crate::core::util::words;

/// Lodestar's config.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Config {
    /// For editors; Lodestar ignores it.
    #[serde(rename = "$schema")]
    pub schema: Option<String>,
    /// The folder that sessions are kept in. By default, the name of the project's own folder.
    pub project_id: Option<ProjectId>,
    /// Who the log says made the calls. By default, `agent`.
    pub actor_id: Option<ActorId>,
    /// A fixed session, or `auto` for one a conversation.
    pub session_id: Option<SessionId>,
    /// Where logs go. By default, Lodestar's home; for a config that is named, `.lodestar/events`.
    pub log_root: Option<PathBuf>,
    pub logs: super::LogsConfig,
    pub persistence: Persistence,
    /// The scope of every action and claim. By default, the project.
    pub default_scope: Option<Scope>,
    /// The sensitivity of every action and observation.
    pub default_sensitivity: Sensitivity,
    /// With no `policy`: levels up to this run, L4 is held, and the rest are denied.
    pub auto_approve_ceiling: Ceiling,
    pub policy: Option<PolicyConfig>,
    pub mode: Mode,
    /// Rate limits and budgets, shared by every process of a session.
    pub limits: Vec<Limit>,
    pub egress: Egress,
    /// Forges and registries of your own, by address. Those that your tools are logged in to are found without this.
    pub services: BTreeMap<super::BaseUrl, super::Service>,
    /// Headers that the broker adds to confined commands' requests, by address.
    pub credentials: BTreeMap<super::BaseUrl, super::CredentialConfig>,
    /// What an Agent Wall file has beyond these keys.
    #[serde(skip)]
    pub agent_wall: Option<Remainder>,
    /// Set for the workers of a task.
    #[serde(skip)]
    pub task_scope: Option<super::TaskScope>,
    /// How long a held call waits for a person. At 0 it returns at once, and a grant serves its retry.
    pub approval_timeout_ms: u64,
    /// How long `runtime gate` lets a tool run, unless its client says. 0 is for ever.
    pub tool_exec_timeout_ms: u64,
    pub approvals: ApprovalsConfig,
    /// The MCP servers that `guard mcp-proxy` starts.
    pub downstream_servers: Vec<ServerConfig>,
    /// Grades, by tool name or glob.
    pub tool_defaults: BTreeMap<String, Grade>,
    /// Those of each pack. They come before `tool_defaults`.
    #[serde(skip)]
    pub required_grades: Vec<Arc<BTreeMap<String, Grade>>>,
    /// How `guard mcp-proxy` shows tool names to the agent.
    pub tool_names: ToolNames,
    pub listen: super::ListenConfig,
    /// What shell programs do, by name, in addition to the shipped catalogue.
    pub programs: Catalogue,
    pub protect: Protect,
    pub sandbox: super::SandboxConfig,
    pub undo: super::UndoConfig,
    pub memory: MemoryConfig,
    pub export: Option<ExportConfig>,
    pub scanning: ScanConfig,
    pub provenance: ProvenanceConfig,
    /// The sentinels that are armed. By default, all three.
    pub sentinels: Vec<Sentinel>,
    pub sequences: SequenceConfig,
    /// A file with one of these names, in the working folder or the user's home, stops every call.
    pub kill_files: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            schema: None,
            project_id: None,
            actor_id: None,
            session_id: None,
            log_root: None,
            logs: super::LogsConfig::default(),
            persistence: Persistence::default(),
            default_scope: None,
            default_sensitivity: Sensitivity::default(),
            auto_approve_ceiling: Ceiling::default(),
            policy: None,
            mode: Mode::default(),
            limits: Vec::new(),
            egress: Egress::default(),
            services: BTreeMap::new(),
            credentials: BTreeMap::new(),
            agent_wall: None,
            task_scope: None,
            approval_timeout_ms: 0,
            tool_exec_timeout_ms: 120_000,
            approvals: ApprovalsConfig::default(),
            downstream_servers: Vec::new(),
            tool_defaults: BTreeMap::new(),
            required_grades: Vec::new(),
            tool_names: ToolNames::default(),
            listen: super::ListenConfig::default(),
            programs: Catalogue::default(),
            protect: Protect::default(),
            sandbox: super::SandboxConfig::default(),
            undo: super::UndoConfig::default(),
            memory: MemoryConfig::default(),
            export: None,
            scanning: ScanConfig::default(),
            provenance: ProvenanceConfig::default(),
            sentinels: Sentinel::ALL.into(),
            sequences: SequenceConfig::default(),
            kill_files: vec![".agent-wall-kill".to_owned()],
        }
    }
}

/// The rules. Give `file` or `builtin`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PolicyConfig {
    /// A policy document in JSON or YAML, relative to the config's folder.
    pub file: Option<PathBuf>,
    /// Whether the document may load without a pinned key's signature.
    pub allow_unsigned: bool,
    /// Use the built-in profile's rules.
    pub builtin: bool,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ApprovalsConfig {
    /// Whose signatures count. With none, the keys pinned by `approve keygen` do.
    pub authorized_keys: Approvers,
    /// A program and its arguments, started for each new request with that as JSON on its stdin.
    /// `{request}`, `{tool}`, `{summary}`, `{command}` and `{link}` in an argument are filled in.
    pub notify: Vec<String>,
    /// Branches that `approve grant --always` never covers, beside the default one and those with a usual name
    /// such as `main` or `release/*`. `*` stands for any text.
    pub protected_branches: Vec<String>,
    /// The approvers that packs name.
    #[serde(skip)]
    pub of_packs: Approvers,
    /// The bounds that packs set.
    #[serde(skip)]
    pub always: Always,
}

impl ApprovalsConfig {
    /// Who may answer a hold. The packs' approvers come first, so that no other key can go by their names.
    pub fn pinned(&self, home: &Home) -> Result<Approvers, FileError> {
        Ok(Approvers([self.of_packs.0.clone(), self.authorized_keys.or_of_user(home)?.0].concat()))
    }

    /// As [`ApprovalsConfig::pinned`], but none if they are just the user's own. A request records these.
    pub fn beyond_users(&self, home: &Home) -> Result<Approvers, FileError> {
        if self.of_packs.is_empty() { Ok(self.authorized_keys.clone()) } else { self.pinned(home) }
    }
}

/// The memory that the proxy offers an agent.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct MemoryConfig {
    /// Offer the tools `remember` and `recall`. Rules know them as `mcp.lodestar.*`.
    pub tools: bool,
    /// `recall` returns nothing more sensitive.
    pub sensitivity_ceiling: Sensitivity,
}

impl MemoryConfig {
    /// The server that its tools belong to.
    pub const SERVER: &str = "lodestar";

    /// Why a server cannot have this name, if it cannot.
    pub fn clash_with(&self, server: &ServerName) -> Option<String> {
        (self.tools && server.as_str() == Self::SERVER)
            .then(|| format!("the name `{server}` is taken by the memory tools; give the server another"))
    }
}

/// Guards that apply whatever the policy says. Lodestar's own files are guarded regardless.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Protect {
    /// More paths to treat as credential stores, which are denied.
    pub credential_stores: PathSet,
    /// More paths to treat as a project's secret files, which are held.
    pub secret_files: PathSet,
    /// Paths to treat as neither.
    pub except: PathSet,
    /// Paths outside the project that may be changed without an approval.
    pub writable: PathSet,
    /// What each pack protects, by its name. Only a pack's own exceptions apply to that.
    #[serde(skip)]
    pub required: Vec<(String, Protect)>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerConfig {
    /// Its tools are `mcp.<name>.<tool>`.
    pub name: ServerName,
    /// The program to start. Give this or `url`.
    #[serde(default)]
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    /// Laid over a small, scrubbed environment.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub cwd: Option<PathBuf>,
    /// The address of a remote server. `${NAME}` stands for a variable of Lodestar's environment.
    pub url: Option<String>,
    /// Sent with every request to `url`. Write a credential as `${NAME}`.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// Send credentials over plain HTTP to another machine.
    #[serde(default)]
    pub allow_http: bool,
    #[serde(default)]
    pub oauth: OAuthConfig,
    /// A set of shipped grades, such as `filesystem`.
    pub grades: Option<String>,
    /// Run it in a sandbox that allows only what its tools' `sandbox` and `permissions` say.
    #[serde(default, deserialize_with = "Confine::read")]
    #[schemars(with = "Option<ConfineSchema>")]
    pub confine: Option<Confine>,
    /// Which era of MCP it speaks.
    #[serde(default)]
    pub protocol: Protocol,
}

words!(
    #[derive(Default)]
    Protocol {
        /// Try the agent's own era, then the other
        #[default] Auto = "auto",
        /// `initialize`, up to revision 2025-11-25
        Legacy = "legacy",
        /// Revision 2026-07-28
        Stateless = "stateless",
    }
);

words!(
    #[derive(Default)]
    ToolNames {
        /// `<server>__<tool>`
        #[default] Prefixed = "prefixed",
        /// `mcp.<server>.<tool>`
        Dotted = "dotted",
        /// `<tool>`
        Original = "original",
    }
);

words!(
    #[derive(Default)]
    Mode {
        #[default] Enforce = "enforce",
        /// Records what would have been held or denied, and lets it run. The floor, the kill switch
        /// and self-protection still apply.
        Observe = "observe",
    }
);

impl Config {
    /// What applies when there is no config.
    pub fn builtin() -> Self {
        Self { policy: Some(PolicyConfig { builtin: true, ..PolicyConfig::default() }), ..Self::default() }
    }

    pub fn parse(document: &Document) -> Result<Self, DocumentError> {
        if AgentWall::recognises(document) {
            let AgentWall { limits, egress, scanning, kill_files, sentinels, sequences, remainder } =
                AgentWall::translate(document)?;
            return Ok(Self {
                limits,
                egress,
                scanning,
                kill_files,
                sentinels,
                sequences,
                agent_wall: Some(remainder),
                ..Self::default()
            });
        }
        let config: Self = document.parse()?;
        match config.mistake() {
            Some((near, message)) => {
                Err(document.mistake_at(document.text.rfind(&near).unwrap_or(0), message))
            }
            None => Ok(config),
        }
    }

    /// What the types cannot rule out: a word of the file near the mistake, and the message.
    fn mistake(&self) -> Option<(String, String)> {
        if self.policy.as_ref().is_some_and(|policy| policy.file.is_some() == policy.builtin) {
            return Some(("\"policy\"".into(), "`policy` needs either `file` or `\"builtin\": true`".into()));
        }
        if let Some((base, mistake)) =
            self.credentials.iter().find_map(|(base, it)| Some((base, it.mistake()?)))
        {
            return Some((base.host().to_owned(), format!("the credential for {}: {mistake}", base.host())));
        }
        let mut names = BTreeSet::new();
        self.downstream_servers.iter().find_map(|server| {
            let ServerConfig { name, grades: set, .. } = server;
            if !names.insert(name) {
                return Some((format!("\"{name}\""), format!("two servers are named `{name}`; rename one")));
            }
            if let Some(clash) = self.memory.clash_with(name) {
                return Some((format!("\"{name}\""), clash));
            }
            if let Some(mistake) = server.mistake() {
                return Some((format!("\"{name}\""), format!("the server `{name}`: {mistake}")));
            }
            let set = set.as_ref()?;
            grades::Set::named(set).err().map(|message| (format!("\"{set}\""), message))
        })
    }
}
