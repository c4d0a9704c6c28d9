//! The variables that a server gets. Some clients hand their whole environment to every server, API
//! keys included, so the proxy passes on only what is meant for this one.

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};

use crate::core::config::{Guest, ServerConfig};
use crate::core::scan::{is_credential, is_credential_name};
use crate::core::util::{pattern, process};

/// What any program needs to find its tools, its user's locale, and its way through a company's
/// proxy and certificates. A `*` stands for any text, and letter case is ignored.
const BASICS: &[&str] = &[
    "HOME",
    "LOGNAME",
    "PATH",
    "SHELL",
    "TERM",
    "USER",
    "TMPDIR",
    "TZ",
    "LANG",
    "LANGUAGE",
    "LC_*",
    "XDG_*",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "NODE_USE_ENV_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "NODE_USE_SYSTEM_CA",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "*_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NPM_CONFIG_REGISTRY",
    "NPM_CONFIG_CAFILE",
    "PIP_INDEX_URL",
    "PIP_CERT",
    "UV_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "UV_NATIVE_TLS",
    "VIRTUAL_ENV",
    "JAVA_HOME",
    "DOTNET_ROOT",
    "CARGO_HOME",
    "RUSTUP_HOME",
    "NVM_DIR",
    "VOLTA_HOME",
    "PYENV_ROOT",
    "ASDF_DATA_DIR",
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
];
/// Words that do not say whose a variable or a server is.
const COMMON_WORDS: &[&str] =
    &["MCP", "SERVER", "API", "ACCESS", "CLIENT", "PERSONAL", "PRIVATE", "APP", "BOT", "ID", "URL"];
/// The agents' own credentials.
const AGENT_KEYS: &[&str] = &["ANTHROPIC_*", "CLAUDE_*", "OPENAI_*", "CODEX_*", "GEMINI_*", "CURSOR_*"];
/// An approver's key or the listening token would let a server approve or make calls itself.
const OWN: &str = "LODESTAR_*";

pub type Variables = BTreeMap<OsString, OsString>;

#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub passed: Variables,
    /// The names of credentials that were kept back.
    pub withheld: Vec<String>,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("its `{key}` uses ${{{name}}}, which is not set; set it where the client starts Lodestar")]
pub struct Unset {
    key: &'static str,
    name: String,
}

impl Environment {
    /// For a server in a config: the basics, and its own `env`.
    pub fn configured(server: &ServerConfig, own: &Variables) -> Result<Self, Unset> {
        Self::sifted(server, own, |name, _| matches_any(BASICS, name))
    }

    /// For a wrapped server, whose entry in the client's settings was written for it, not for
    /// Lodestar: everything but credentials that came down to it by chance. `wanted` names more.
    pub fn wrapped(
        server: &ServerConfig,
        own: &Variables,
        wanted: &[String],
        guest: Option<&Guest>,
    ) -> Result<Self, Unset> {
        let text = own.iter().filter_map(|(name, value)| Some((name.to_str()?, value.to_str()?)));
        let credentials: Vec<_> = text.filter(|(name, value)| is_credential(name, value)).collect();
        let inherited = match guest {
            Some(guest) => guest.inherited.as_ref().map(|names| names.iter().map(String::as_str).collect()),
            None if credentials.is_empty() => None,
            None => process::inherited(&credentials),
        };
        Self::wrapped_given(server, own, wanted, inherited.as_ref())
    }

    /// Keeps back variables that are meant for Lodestar itself, unless they are `wanted`.
    pub fn withhold(&mut self, pattern: &str, wanted: &[String]) {
        let is_own = |name: &str| matches(pattern, name) && !matches_any(wanted, name);
        let own = self.passed.extract_if(.., |name, _| is_own(&name.to_string_lossy()));
        self.withheld.extend(own.map(|(name, _)| name.to_string_lossy().into_owned()));
    }

    fn wrapped_given(
        server: &ServerConfig,
        own: &Variables,
        wanted: &[String],
        inherited: Option<&HashSet<&str>>,
    ) -> Result<Self, Unset> {
        Self::sifted(server, own, |name, value| {
            let is_stray =
                inherited.map_or_else(|| matches_any(AGENT_KEYS, name), |inherited| inherited.contains(name));
            let is_wanted =
                || matches_any(BASICS, name) || matches_any(wanted, name) || is_meant_for(server, name);
            !is_credential(name, value) || !is_stray || is_wanted()
        })
    }

    fn sifted(
        server: &ServerConfig,
        own: &Variables,
        passes: impl Fn(&str, &str) -> bool,
    ) -> Result<Self, Unset> {
        let mut environment = Self::default();
        for (name, value) in own {
            let (text_name, text_value) = (name.to_string_lossy(), value.to_string_lossy());
            if !matches(OWN, &text_name) && passes(&text_name, &text_value) {
                environment.passed.insert(name.clone(), value.clone());
            } else if is_credential(&text_name, &text_value) && !server.env.contains_key(&*text_name) {
                environment.withheld.push(text_name.into_owned());
            }
        }
        for (name, value) in &server.env {
            environment.passed.insert(name.into(), expanded("env", value, own)?);
        }
        Ok(environment)
    }
}

/// The credentials in this process's environment that a wrapped server would not get from a client
/// which was started with it.
pub fn kept_back(server: &ServerConfig, wanted: &[String]) -> Vec<String> {
    let own: Variables = std::env::vars_os().collect();
    let names = own.keys().filter_map(|name| name.to_str()).collect();
    Environment::wrapped_given(server, &own, wanted, Some(&names)).map(|it| it.withheld).unwrap_or_default()
}

/// The server with this process's variables in its command line, as a client would put them there.
pub fn with_variables(mut server: ServerConfig) -> ServerConfig {
    let own: Variables = std::env::vars_os().collect();
    for word in server.args.iter_mut().chain([&mut server.command]) {
        if let Ok(filled) = expanded("args", word, &own) {
            *word = filled.to_string_lossy().into_owned();
        }
    }
    server
}

/// The value of the setting `key`, with each `${NAME}` or `${NAME:-default}` replaced, so that a config
/// need hold no secret.
pub(super) fn expanded(key: &'static str, mut value: &str, own: &Variables) -> Result<OsString, Unset> {
    let mut out = OsString::new();
    while let Some((before, name, default, after)) = first_reference(value) {
        let set = own.get(OsStr::new(name)).filter(|set| default.is_none() || !set.is_empty());
        out.push(before);
        out.push(
            set.map(OsString::as_os_str)
                .or(default.map(OsStr::new))
                .ok_or_else(|| Unset { key, name: name.to_owned() })?,
        );
        value = after;
    }
    out.push(value);
    Ok(out)
}

/// The variables that a setting names.
pub(super) fn references(mut value: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (_, name, _, after) = first_reference(value)?;
        value = after;
        Some(name)
    })
}

/// What comes before, the name, its default, and what comes after.
fn first_reference(value: &str) -> Option<(&str, &str, Option<&str>, &str)> {
    let (before, rest) = value.split_once("${")?;
    let (inside, after) = rest.split_once('}')?;
    let (name, default) = inside.split_once(":-").unzip();
    Some((before, name.unwrap_or(inside), default, after))
}

/// Whether the operator's command line mentions the variable, as `docker run -e NAME` does, or its
/// first word is in the server's name or its package's, as with `GITHUB_TOKEN` and `github`. An
/// agent's own key is too easily matched by a name.
fn is_meant_for(server: &ServerConfig, name: &str) -> bool {
    let mut mentioned =
        server.args.iter().flat_map(|arg| arg.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let owner = words(name)
        .find(|word| !COMMON_WORDS.contains(&word.as_str()))
        .filter(|word| !is_credential_name(word));
    let packages =
        server.args.iter().filter(|arg| !arg.starts_with('-')).flat_map(|arg| arg.rsplit('/').next());
    let mut names = packages.chain([server.name.as_str()]).flat_map(words);
    let is_namesake = owner.is_some_and(|owner| {
        names.any(|word| word == owner || (owner.len() > 2 && word.starts_with(&owner)))
    });
    mentioned.any(|word| word == name) || (is_namesake && !matches_any(AGENT_KEYS, name))
}

fn words(name: &str) -> impl Iterator<Item = String> {
    name.split(['_', '-']).map(str::to_ascii_uppercase)
}

pub fn matches_any(patterns: &[impl AsRef<str>], name: &str) -> bool {
    patterns.iter().any(|pattern| matches(pattern.as_ref(), name))
}

fn matches(pattern: &str, name: &str) -> bool {
    pattern::stars(&pattern.to_ascii_uppercase(), &name.to_ascii_uppercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn server(name: &str, args: &[&str], env: &[(&str, &str)]) -> ServerConfig {
        let env: BTreeMap<_, _> = env.iter().copied().collect();
        serde_json::from_value(serde_json::json!({"name": name, "command": "x", "args": args, "env": env}))
            .unwrap()
    }

    fn variables(names: &[&str]) -> Variables {
        names
            .iter()
            .map(|name| name.split_once('=').unwrap_or((name, "v")))
            .map(|(name, value)| (name.into(), value.into()))
            .collect()
    }

    fn passed(environment: &Environment) -> Vec<&str> {
        environment.passed.keys().map(|name| name.to_str().unwrap()).collect()
    }

    #[test]
    fn a_configured_server_gets_network_settings_and_its_own_env_but_no_stray_token() {
        let own =
            variables(&["HTTPS_PROXY", "no_proxy", "NODE_EXTRA_CA_CERTS", "FAKE_TOKEN", "EDITOR", "MINE=m"]);
        let environment =
            Environment::configured(&server("s", &[], &[("GIVEN", "a ${MINE}$")]), &own).unwrap();
        assert_eq!(passed(&environment), ["GIVEN", "HTTPS_PROXY", "NODE_EXTRA_CA_CERTS", "no_proxy"]);
        assert_eq!(environment.passed[&OsString::from("GIVEN")], "a m$");
        assert_eq!(environment.withheld, ["FAKE_TOKEN"]);
    }

    #[test]
    fn a_variable_that_is_not_set_is_named() {
        let error =
            Environment::configured(&server("s", &[], &[("A", "${GONE}")]), &Variables::new()).unwrap_err();
        assert!(error.to_string().contains("${GONE}"));
    }

    #[test]
    fn a_wrapped_server_keeps_what_is_meant_for_it() {
        let names = [
            "AWS_SECRET_ACCESS_KEY",
            "DB=postgres://u:p@db/x",
            "EDITOR",
            "FROM_ENTRY_TOKEN",
            "GITHUB_TOKEN",
            "NAMED_KEY",
        ];
        let own = variables(&[&names[..], &["LODESTAR_APPROVER_KEY", "WANTED_TOKEN"]].concat());
        let inherited =
            HashSet::from(["AWS_SECRET_ACCESS_KEY", "DB", "GITHUB_TOKEN", "NAMED_KEY", "WANTED_TOKEN"]);
        let server = server("server-github", &["-e", "NAMED_KEY"], &[]);
        let wanted = ["WANTED_*".to_owned(), "LODESTAR_APPROVER_KEY".to_owned()];
        let environment = Environment::wrapped_given(&server, &own, &wanted, Some(&inherited)).unwrap();
        assert_eq!(
            passed(&environment),
            ["EDITOR", "FROM_ENTRY_TOKEN", "GITHUB_TOKEN", "NAMED_KEY", "WANTED_TOKEN"]
        );
        assert_eq!(environment.withheld, ["AWS_SECRET_ACCESS_KEY", "DB", "LODESTAR_APPROVER_KEY"]);
    }

    #[test]
    fn where_the_origin_is_unknown_only_the_agents_keys_are_withheld() {
        let own = variables(&["ANTHROPIC_API_KEY", "SLACK_TOKEN"]);
        let environment =
            Environment::wrapped_given(&server("anthropic", &[], &[]), &own, &[], None).unwrap();
        assert_eq!(passed(&environment), ["SLACK_TOKEN"]);
    }
}
