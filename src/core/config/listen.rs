//! The settings of `guard mcp-proxy --listen`.

use std::collections::BTreeMap;
use std::num::{NonZeroU64, NonZeroUsize};

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::core::model::ActorId;

const IDLE_TIMEOUT_MS: NonZeroU64 = NonZeroU64::new(30 * 60 * 1000).unwrap();
const MAX_CLIENTS: NonZeroUsize = NonZeroUsize::new(256).unwrap();

/// For `guard mcp-proxy --listen`. It is read once, at start-up.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ListenConfig {
    /// A bearer token for each actor, as `${VARIABLE}`. The log names the actor.
    pub tokens: BTreeMap<ActorId, Variable>,
    /// Web pages that may call, such as `https://app.example.com`.
    pub allowed_origins: Vec<Origin>,
    /// How long a client with no request or stream open keeps its servers. By default, 30 minutes.
    pub idle_timeout_ms: NonZeroU64,
    /// The most clients that one actor may have at once. Each has its own copy of every server.
    pub max_clients: NonZeroUsize,
}

impl Default for ListenConfig {
    fn default() -> Self {
        Self {
            tokens: BTreeMap::new(),
            allowed_origins: Vec::new(),
            idle_timeout_ms: IDLE_TIMEOUT_MS,
            max_clients: MAX_CLIENTS,
        }
    }
}

/// `${NAME}`. Agents may read a config, so it holds no token itself.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Variable(pub String);

impl TryFrom<String> for Variable {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let name = text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
        name.filter(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
            .map(|name| Self(name.to_owned()))
            .ok_or("a config holds no token: put it in an environment variable, and write `${NAME}` here")
    }
}

/// A scheme, a host and perhaps a port.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Origin(pub String);

impl TryFrom<String> for Origin {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let url = Url::parse(&text).ok().filter(|url| matches!(url.path(), "" | "/") && !text.contains('*'));
        // `Url::origin` is opaque for the schemes of editors and browser extensions.
        let spelt = |url: Url| {
            let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
            Some(Self(format!("{}://{}{port}", url.scheme(), url.host_str()?)))
        };
        url.and_then(spelt).ok_or("an origin is like `https://app.example.com`, with no path or wildcard")
    }
}
