//! The settings of a server that is reached over HTTP.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::{Protocol, ServerConfig};
use crate::core::model::ServerName;

/// How `guard login` presents itself. Most servers need none of this.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct OAuthConfig {
    /// A client that you registered, or the URL of its metadata document. By default, one is registered.
    pub client_id: Option<String>,
    /// That client's secret, as `${NAME}`.
    pub client_secret: Option<String>,
    /// The address on this machine that the client was registered with.
    pub redirect_uri: Option<String>,
    /// What to ask for, in place of what the server asks for.
    pub scopes: Vec<String>,
}

/// An error does not quote `text`, which may hold a credential.
pub fn remote_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "its `url` must be a whole address that starts with https:// or http://".to_owned())
}

impl ServerConfig {
    /// A server with no settings yet.
    pub fn named(name: ServerName) -> Self {
        Self {
            name,
            command: String::new(),
            args: Vec::new(),
            env: BTreeMap::new(),
            cwd: None,
            url: None,
            headers: BTreeMap::new(),
            allow_http: false,
            oauth: OAuthConfig::default(),
            grades: None,
            confine: None,
            protocol: Protocol::default(),
        }
    }

    /// Why these settings describe neither a program nor a remote server, if they do not.
    pub fn mistake(&self) -> Option<String> {
        let first =
            |keys: &[(&'static str, bool)]| keys.iter().find(|(_, is_set)| *is_set).map(|(key, _)| *key);
        let Some(url) = &self.url else {
            let has_oauth = self.oauth != OAuthConfig::default();
            let stray = first(&[
                ("headers", !self.headers.is_empty()),
                ("oauth", has_oauth),
                ("allow_http", self.allow_http),
            ]);
            return match stray {
                _ if self.command.is_empty() => Some("it needs a `command` or a `url`".to_owned()),
                stray => stray.map(|key| format!("`{key}` is for a server with a `url`")),
            };
        };
        let stray = first(&[
            ("command", !self.command.is_empty()),
            ("args", !self.args.is_empty()),
            ("env", !self.env.is_empty()),
            ("cwd", self.cwd.is_some()),
            ("confine", self.confine.is_some()),
        ]);
        let stray = stray.map(|key| format!("it has a `url`, so it cannot have `{key}`"));
        stray.or_else(|| remote_url(url).err().filter(|_| !url.contains("${")))
    }
}
