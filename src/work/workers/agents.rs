//! The coding agents. Each gets a new home with the user's sign-in, their choice of model and
//! Lodestar's hooks, and none of their servers, plugins or history.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::invocation::{Brief, Invocation, variable};
use crate::core::home::Home;
use crate::core::log::task::WorkerKind;
use crate::core::util::files::{self, At as _};
use crate::core::util::paths::Places;
use crate::hooks::Client;
use crate::hooks::settings::{SettingsFile, codex_home, find_program, opencode_home};
use crate::setup::install::Wiring;
use crate::work::WorkError;

pub struct Agent {
    pub kind: WorkerKind,
    pub client: Client,
    program: &'static str,
    /// Any one of these signs in.
    keys: &'static [&'static str],
    /// Other variables that it is given. One that ends in `_URL` names its model's host.
    variables: &'static [&'static str],
    /// Its settings and its stored sign-in, from a home folder.
    settings: &'static str,
    login: &'static str,
    /// Those of the user's settings that choose a model.
    kept: &'static [&'static str],
    /// Where its model is, unless the user says otherwise. The hosts that renew a sign-in are left
    /// out where renewing it in a copy would sign the user out.
    hosts: &'static [&'static str],
}

impl Agent {
    pub const ALL: [Self; 4] = [
        Self {
            kind: WorkerKind::ClaudeCode,
            client: Client::ClaudeCode,
            program: "claude",
            keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
            variables: &["ANTHROPIC_BASE_URL", "ANTHROPIC_MODEL"],
            settings: ".claude/settings.json",
            login: ".claude/.credentials.json",
            kept: &["model"],
            hosts: &["api.anthropic.com"],
        },
        Self {
            kind: WorkerKind::Codex,
            client: Client::Codex,
            program: "codex",
            keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
            variables: &["OPENAI_BASE_URL"],
            settings: ".codex/config.toml",
            login: ".codex/auth.json",
            kept: &[
                "model",
                "model_provider",
                "model_providers",
                "model_reasoning_effort",
                "openai_base_url",
            ],
            hosts: &["api.openai.com", "chatgpt.com"],
        },
        Self {
            kind: WorkerKind::Gemini,
            client: Client::Gemini,
            program: "gemini",
            keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            variables: &["GOOGLE_GEMINI_BASE_URL", "GOOGLE_CLOUD_PROJECT", "GEMINI_MODEL"],
            settings: ".gemini/settings.json",
            login: ".gemini/oauth_creds.json",
            kept: &["model"],
            hosts: &[
                "generativelanguage.googleapis.com",
                "cloudcode-pa.googleapis.com",
                "oauth2.googleapis.com",
            ],
        },
        Self {
            kind: WorkerKind::Opencode,
            client: Client::Opencode,
            program: "opencode",
            keys: &["OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"],
            variables: &[],
            settings: ".config/opencode/opencode.json",
            login: ".local/share/opencode/auth.json",
            kept: &["model", "small_model", "provider"],
            hosts: &["opencode.ai", "api.anthropic.com", "api.openai.com", "openrouter.ai"],
        },
    ];

    pub fn of(kind: WorkerKind) -> Option<&'static Self> {
        Self::ALL.iter().find(|agent| agent.kind == kind)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|agent| agent.kind.word() == name || agent.program == name)
    }

    pub fn choose(home: &Home, avoid: Option<WorkerKind>) -> Result<&'static Self, WorkError> {
        let usable = Self::ALL.iter().filter(|agent| agent.check(home, false).is_ok());
        usable.min_by_key(|agent| Some(agent.kind) == avoid).ok_or_else(|| {
            let advice = "name a program with `cmd:PROGRAM`, or see `lodestar doctor`";
            WorkError::Unable(format!("`auto` found no agent that is installed and signed in; {advice}"))
        })
    }

    /// Its program, or why it cannot be used.
    pub fn check(&self, home: &Home, may_sign_in_otherwise: bool) -> Result<PathBuf, String> {
        let program =
            find_program(self.program).ok_or_else(|| format!("`{}` is not installed", self.program))?;
        let has_provider = !providers(&self.users_settings(home)).is_empty();
        let has_key = self.keys.iter().any(|name| variable(name).is_some());
        if may_sign_in_otherwise || has_provider || has_key || self.users(self.login, home).is_file() {
            return Ok(program);
        }
        Err(format!(
            "`{}` is not signed in; sign in with it, or set {}",
            self.program,
            self.keys.join(" or ")
        ))
    }

    /// Where the user keeps a file that a new home has at `usual`.
    fn users(&self, usual: &str, home: &Home) -> PathBuf {
        let places = Places { user_home: home.user().to_owned(), project: home.user().to_owned() };
        let moved = match self.client {
            Client::ClaudeCode => variable("CLAUDE_CONFIG_DIR").map(|(_, folder)| folder.into()),
            Client::Codex => Some(codex_home(&places)),
            Client::Opencode if usual == self.settings => Some(opencode_home(&places)),
            Client::Opencode => {
                variable("XDG_DATA_HOME").map(|(_, folder)| Path::new(&folder).join("opencode"))
            }
            Client::Gemini | Client::Cursor | Client::Copilot | Client::VsCode => None,
        };
        moved
            .zip(Path::new(usual).file_name())
            .map_or_else(|| home.user().join(usual), |(folder, name)| folder.join(name))
    }

    fn users_settings(&self, home: &Home) -> Value {
        let path = self.users(self.settings, home);
        let path = if path.exists() { path } else { path.with_extension("jsonc") };
        let own = SettingsFile::read(&path).map(|file| file.value).unwrap_or_default();
        self.kept.iter().filter_map(|key| Some((*key, own.get(key)?.clone()))).collect()
    }

    /// Furnishes the private home.
    pub fn prepare(&self, home: &Home, brief: &Brief) -> Result<Invocation, WorkError> {
        let program = self.check(home, true).map_err(WorkError::Unable)?;
        let (login, mut settings) = (self.users(self.login, home), self.users_settings(home));
        let stored = files::optional(std::fs::read(&login)).at("read", &login)?;
        stored.iter().try_for_each(|bytes| files::replace(&brief.private_home.join(self.login), bytes))?;

        let mut how = Invocation { words: vec![program.display().to_string()], ..Invocation::default() };
        let signed_in = stored.as_deref().and_then(|bytes| serde_json::from_slice(bytes).ok());
        [&signed_in.unwrap_or_default(), &settings]
            .into_iter()
            .for_each(|own| secrets_in(own, &mut how.tokens));
        let named = providers(&settings);
        let names = self.keys.iter().chain(self.variables).copied();
        how.variables.extend(
            names.chain(named.iter().filter_map(|provider| provider.key.as_deref())).filter_map(variable),
        );
        let urls =
            how.variables.iter().filter(|(name, _)| name.ends_with("_URL")).map(|(_, url)| url.as_str());
        how.hosts = urls
            .chain(named.iter().filter_map(|provider| provider.url.as_deref()))
            .filter_map(host_of)
            .collect();
        if how.hosts.is_empty() || self.client == Client::Opencode {
            how.hosts.extend(self.hosts.iter().map(|host| format!("{host}:443")));
        }

        let file = brief.private_home.join(self.settings);
        let (added, hooks) = match self.client {
            Client::Codex => {
                (how.codex(brief, &settings, stored.is_some()), file.with_file_name("hooks.json"))
            }
            Client::Gemini => (how.gemini(brief), file.clone()),
            Client::Opencode => (how.opencode(brief), file.with_file_name("plugins/lodestar.js")),
            Client::ClaudeCode | Client::Cursor | Client::Copilot | Client::VsCode => {
                (how.claude(brief, &file), file.clone())
            }
        };
        if let (Some(own), Value::Object(added)) = (settings.as_object_mut(), added) {
            own.extend(added);
        }
        how.words.extend(brief.model.map(|model| format!("--model={model}")));
        let places =
            Places { user_home: brief.private_home.to_owned(), project: brief.private_home.to_owned() };
        let lodestar = std::env::current_exe().at("find", Path::new("this program"))?;
        let wiring =
            Wiring { except: &[], places: &places, program: &lodestar.to_string_lossy(), hold: brief.hold };
        wiring.furnish(self.client, (&file, settings), &hooks)?;
        how.frozen = vec![file, hooks];
        how.frozen.dedup();
        Ok(how)
    }
}

/// The variables that hold the keys of the model services which the user's settings for an agent name.
pub fn provider_keys(client: Client, home: &Home) -> Vec<String> {
    let agent = Agent::ALL.iter().find(|agent| agent.client == client);
    let named = agent.into_iter().flat_map(|agent| providers(&agent.users_settings(home)));
    named.filter_map(|provider| provider.key).collect()
}

/// A model service that the user's settings name.
struct Provider {
    url: Option<String>,
    /// The variable that holds its key.
    key: Option<String>,
}

fn providers(settings: &Value) -> Vec<Provider> {
    let text = |value: &Value, pointer: &str| Some(value.pointer(pointer)?.as_str()?.to_owned());
    let chosen =
        text(settings, "/model_provider").and_then(|name| settings.get("model_providers")?.get(name));
    let codex = chosen.map(|own| Provider { url: text(own, "/base_url"), key: text(own, "/env_key") });
    let plain = text(settings, "/openai_base_url").map(|url| Provider { url: Some(url), key: None });
    let opencode =
        settings.get("provider").and_then(Value::as_object).into_iter().flatten().map(|(_, own)| {
            let key = text(own, "/options/apiKey");
            let key = key.and_then(|key| Some(key.strip_prefix("{env:")?.strip_suffix('}')?.to_owned()));
            Provider { url: text(own, "/options/baseURL"), key }
        });
    codex.into_iter().chain(plain).chain(opencode).collect()
}

/// OpenCode calls its tokens `access` and `refresh`.
fn secrets_in(value: &Value, found: &mut Vec<String>) {
    let is_secret = |name: &str| {
        ["key", "token", "access", "refresh"].iter().any(|ending| name.to_lowercase().ends_with(ending))
    };
    for (name, inner) in value.as_object().into_iter().flatten() {
        // `env_key` and `{env:NAME}` only name a variable.
        let text = inner.as_str().filter(|text| name != "env_key" && !text.starts_with('{'));
        found.extend(text.filter(|_| is_secret(name)).map(str::to_owned));
        secrets_in(inner, found);
    }
}

fn host_of(url: &str) -> Option<String> {
    let url = url::Url::parse(url).ok()?;
    Some(format!("{}:{}", url.host_str()?, url.port_or_known_default()?))
}
