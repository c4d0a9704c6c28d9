//! How an agent reaches its model, as the user has set that up: in variables, in the agent's settings, or
//! with a cloud's own tools. A key is given only together with the address that it is meant for.

mod clouds;
mod providers;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Map, Value};
use url::Url;

use super::agents::Agent;
use super::invocation::Invocation;
use super::services::{Cloud, GEMINI_ON_VERTEX, SERVICES, Service, variables_of};
use crate::core::util::files::{self, At as _};
use crate::core::util::paths::Places;
use crate::hooks::Client;
use crate::hooks::settings::SettingsFile;
use crate::proxy::environment::matches_any;
use crate::work::WorkError;
use crate::work::registries::destination;
use crate::work::source::Source;
use clouds::GOOGLES_LOGIN;

/// Claude Code's setting for a command that prints its key, and the variable that takes the key inside.
const HELPER: &str = "apiKeyHelper";
const HELPED: &str = "LODESTAR_MODEL_KEY";
const MANAGED: &str = "/etc/claude-code/managed-settings.json";

pub struct SignIn {
    agent: &'static Agent,
    places: Places,
    /// The variables that the agent would have if the user started it.
    variables: BTreeMap<String, String>,
    /// Its settings, the project's over the user's.
    settings: Map<String, Value>,
}

impl SignIn {
    /// Fails if the project chooses a service, and the user has not said that the agent may trust it.
    pub fn of(agent: &'static Agent, user_home: &Path, source: Option<&Source>) -> Result<Self, String> {
        let project = source.map_or(user_home, |source| &source.root).to_owned();
        let places = Places { user_home: user_home.to_owned(), project };
        let own = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let mut found = Self { agent, variables: own.collect(), settings: Map::new(), places };
        let users = found.places.in_home(agent.settings);
        found.add(read(&if users.exists() { users } else { users.with_extension("jsonc") }));
        match agent.client {
            Client::ClaudeCode => found.add_claudes(source)?,
            Client::Codex => {
                let chosen =
                    found.text("/profile").and_then(|name| found.settings.get("profiles")?.get(name));
                found.add(chosen.cloned().unwrap_or_default());
            }
            Client::Gemini => found.add_geminis(),
            Client::Opencode | Client::Cursor | Client::Copilot | Client::VsCode => {}
        }
        found.variables.retain(|_, value| !value.is_empty());
        Ok(found)
    }

    fn add(&mut self, settings: Value) {
        self.variables.extend(variables_in(&settings).filter(|_| self.agent.client == Client::ClaudeCode));
        self.settings.extend(settings.as_object().cloned().unwrap_or_default());
    }

    /// A file that came with the repository could send the user's key anywhere, or name any helper.
    fn add_claudes(&mut self, source: Option<&Source>) -> Result<(), String> {
        let (state, root) = (read(&self.places.in_home(".claude.json")), self.places.project.clone());
        let has_accepted =
            |folder: &Path| state.get("projects")?.get(folder.to_str()?)?.get("hasTrustDialogAccepted");
        let is_trusted = root.ancestors().any(|folder| has_accepted(folder) == Some(&true.into()));
        let chooses = |name: &str| SERVICES.iter().any(|it| it.address == name || it.switch == Some(name));
        for (source, name) in
            source.into_iter().flat_map(|it| ["settings.json", "settings.local.json"].map(|name| (it, name)))
        {
            let path = Path::new(".claude").join(name);
            let settings = read(&root.join(&path));
            if is_trusted || (root.join(&path).exists() && source.is_users_own(&path)) {
                self.add(settings);
            } else if variables_in(&settings).any(|(name, _)| chooses(&name)) {
                return Err(format!(
                    "{} chooses where Claude Code's model is, and your key would go there; if that is right, run \
                     `claude` in the repository once and trust the folder",
                    root.join(path).display()
                ));
            }
        }
        self.add(read(MANAGED.as_ref()));
        if let Some(key) = state.get("primaryApiKey").and_then(Value::as_str).filter(|_| !self.has_key()) {
            self.variables.insert("ANTHROPIC_API_KEY".to_owned(), key.to_owned());
        }
        Ok(())
    }

    fn add_geminis(&mut self) {
        let files = [self.places.in_home(".gemini/.env"), self.places.user_home.join(".env")];
        for (name, value) in
            assignments(&files.iter().find_map(|path| files::ordinary_text(path)).unwrap_or_default())
        {
            self.variables.entry(name).or_insert(value);
        }
        match self.text("/security/auth/selectedType") {
            Some("vertex-ai") => drop(self.variables.insert(GEMINI_ON_VERTEX.to_owned(), "true".to_owned())),
            Some("oauth-personal") if self.login().is_file() => {
                self.variables.retain(|name, _| !name.ends_with("_API_KEY") && name != GEMINI_ON_VERTEX);
            }
            _ => {}
        }
    }

    fn text(&self, pointer: &str) -> Option<&str> {
        let (key, rest) =
            pointer.get(1..)?.split_at(pointer.get(1..)?.find('/').unwrap_or(pointer.len() - 1));
        self.settings.get(key)?.pointer(rest)?.as_str()
    }

    fn service(&self) -> &'static Service {
        let is_on = |name: &str| self.variables.get(name).is_some_and(|on| !matches!(&**on, "0" | "false"));
        let [usual, ..] = &SERVICES;
        let mut own = SERVICES.iter().filter(|service| service.client == self.agent.client);
        own.find(|service| service.switch.is_none_or(is_on)).unwrap_or(usual)
    }

    fn login(&self) -> PathBuf {
        self.places.in_home(self.agent.login)
    }

    fn has_key(&self) -> bool {
        self.service().keys.iter().any(|name| self.variables.contains_key(*name))
    }

    /// Says what would sign it in, unless something does. Nothing is run.
    pub fn check(&self) -> Result<(), String> {
        let service = self.service();
        let is_stored = match service.cloud {
            Some(Cloud::Aws) => ["credentials", "config"].iter().any(|name| self.aws_file(name).is_file()),
            Some(Cloud::Google) => self.googles_login().is_file(),
            None => service.switch.is_none() && self.login().is_file(),
        };
        if is_stored || self.has_key() || self.settings.contains_key(HELPER) || !self.providers().is_empty() {
            return Ok(());
        }
        Err(format!("sign in with it, or set {}", service.keys.join(" or ")))
    }

    /// Puts the sign-in in the private home and in `how`, and returns the settings that choose a model.
    pub fn give(mut self, how: &mut Invocation, private_home: &Path) -> Result<Value, WorkError> {
        let (agent, service, mut hosts) = (self.agent, self.service(), Vec::new());
        let mut kept: Map<_, _> =
            self.settings.clone().into_iter().filter(|(key, _)| agent.kept.contains(&&**key)).collect();
        kept.get_mut("provider").into_iter().for_each(|providers| self.fill(providers));
        let stored = match service.cloud.filter(|_| !self.has_key()) {
            Some(Cloud::Aws) => self.add_aws_profile().map(|()| None)?,
            Some(Cloud::Google) => {
                hosts.push("oauth2.googleapis.com:443".to_owned());
                Some((self.googles_login(), GOOGLES_LOGIN))
            }
            None => service.switch.is_none().then(|| (self.login(), agent.login)),
        };
        if let Some((path, usual)) = stored
            && let Some(bytes) = files::optional(std::fs::read(&path)).at("read", &path)?
        {
            files::replace(&private_home.join(usual), &bytes)?;
            secrets_in(&serde_json::from_slice(&bytes).unwrap_or_default(), &mut how.tokens);
            how.has_login = true;
        }
        let mut kept = Value::Object(kept);
        secrets_in(&kept, &mut how.tokens);
        if let Some((helper, kept)) = self.text("/apiKeyHelper").zip(kept.as_object_mut()) {
            let key =
                self.output_of(Command::new("/bin/sh").args(["-c", helper]), "Claude Code's `apiKeyHelper`")?;
            how.variables.push((HELPED.to_owned(), key));
            kept.insert(HELPER.to_owned(), format!("printf %s \"${HELPED}\"").into());
        }

        let (named, keys) =
            (service.switch.into_iter().chain([service.address]).collect::<Vec<_>>(), self.provider_keys());
        let lists = [&named, service.keys, service.variables, variables_of(agent.client)];
        let is_given =
            |name: &String| lists.iter().any(|list| matches_any(list, name)) || keys.contains(name);
        how.variables.extend(self.variables.clone().into_iter().filter(|(name, _)| is_given(name)));
        how.hosts.extend(hosts.into_iter().chain(self.model_hosts()?));
        Ok(kept)
    }

    /// Where its model is, each with its port.
    pub fn model_hosts(&self) -> Result<Vec<String>, WorkError> {
        let (agent, service, mut hosts) = (self.agent, self.service(), Vec::new());
        let urls = self.providers().into_iter().filter_map(|provider| provider.url);
        let mut has_address = false;
        for url in urls.chain(self.variables.get(service.address).cloned()) {
            let host = Url::parse(&url).ok().as_ref().and_then(destination);
            let unknown =
                || WorkError::Unable(format!("the address that {} has for its model is no URL", agent.kind));
            hosts.push(host.ok_or_else(unknown)?);
            has_address = true;
        }
        if !has_address || agent.client == Client::Opencode {
            hosts.extend(service.hosts.iter().map(|host| format!("{}:443", self.host(host))));
        }
        Ok(hosts)
    }

    fn host(&self, written: &str) -> String {
        let mut parts = written.split(['{', '}']);
        let [before, names, after] = [(); 3].map(|()| parts.next().unwrap_or_default());
        let value = names.split('|').find_map(|name| self.variables.get(name)).map(String::as_str);
        [before, value.or(names.rsplit('|').next()).unwrap_or_default(), after].concat()
    }

    /// Runs a command of the user's, outside the sandbox and never in the copy.
    fn output_of(&self, command: &mut Command, called: &str) -> Result<String, WorkError> {
        command
            .envs(&self.variables)
            .current_dir(&self.places.project)
            .stdin(Stdio::null())
            .stderr(Stdio::inherit());
        let printed = command.output().ok().filter(|output| output.status.success());
        let printed = printed.map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned());
        let failed = || WorkError::Unable(format!("{called} gave no key; run it yourself to see why"));
        printed.filter(|text| !text.is_empty()).ok_or_else(failed)
    }
}

fn read(path: &Path) -> Value {
    SettingsFile::read(path).map(|file| file.value).unwrap_or_default()
}

fn variables_in(settings: &Value) -> impl Iterator<Item = (String, String)> {
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let named = settings.get("env").and_then(Value::as_object).into_iter().flatten();
    named.map(move |(name, value)| (name.clone(), text(value)))
}

/// The lines of a text that are `NAME=value`, as a shell or an INI file has them.
fn assignments(text: &str) -> Vec<(String, String)> {
    let lines = text.lines().map(|line| line.trim_start_matches('\u{feff}').trim());
    let pairs = lines.filter(|line| !line.starts_with(['#', ';'])).filter_map(|line| line.split_once('='));
    let clean = |(name, value): (&str, &str)| {
        let value = value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']);
        (name.trim_start_matches("export ").trim().to_owned(), value.to_owned())
    };
    pairs.map(clean).collect()
}

/// OpenCode calls its tokens `access` and `refresh`.
fn secrets_in(value: &Value, found: &mut Vec<String>) {
    let is_secret = |name: &str| {
        ["key", "token", "secret", "access", "refresh"]
            .iter()
            .any(|ending| name.to_lowercase().ends_with(ending))
    };
    for (name, inner) in value.as_object().into_iter().flatten() {
        // `env_key` only names a variable.
        found.extend(inner.as_str().filter(|_| name != "env_key" && is_secret(name)).map(str::to_owned));
        secrets_in(inner, found);
    }
}
