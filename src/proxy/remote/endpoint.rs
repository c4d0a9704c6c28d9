//! Where a remote server is and what it is sent, with the variables filled in.

use std::ffi::OsStr;
use std::net::IpAddr;
use std::sync::OnceLock;

use percent_encoding::percent_decode_str;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::bearer::Bearer;
use crate::core::config::{OAuthConfig, ServerConfig, remote_url};
use crate::core::home::Home;
use crate::core::model::ServerName;
use crate::core::scan::{is_credential_name, looks_generated};
use crate::net::http::{self, HttpError};
use crate::proxy::environment::{Variables, expanded, references};
use crate::proxy::oauth::Store;

/// The transport sets these, whatever a config says.
const RESERVED: [&str; 9] = [
    "accept",
    "accept-encoding",
    "connection",
    "content-length",
    "content-type",
    "host",
    "last-event-id",
    "mcp-session-id",
    "transfer-encoding",
];

/// A secret that a server is sent, and so could send back.
#[derive(Clone)]
pub struct Credential {
    pub name: String,
    pub value: String,
}

impl std::fmt::Debug for Credential {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Credential").field(&self.name).finish_non_exhaustive()
    }
}

/// Every client of one proxy shares it, and with it the login.
pub struct Endpoint {
    pub name: ServerName,
    /// It may hold a credential: show only [`Endpoint::origin`].
    pub url: Url,
    pub headers: HeaderMap,
    pub(super) credentials: Vec<Credential>,
    /// Absent if the headers authorise, or a token would travel in clear.
    pub(super) bearer: Option<Bearer>,
    pinned: OnceLock<Vec<IpAddr>>,
}

impl Endpoint {
    /// An error is a clause about the server's settings, and quotes none of their values.
    pub fn new(server: &ServerConfig, home: &Home, variables: &Variables) -> Result<Self, String> {
        let written = server.url.as_deref().ok_or("it has no `url`")?;
        let mut url = remote_url(&filled("url", written, variables)?)?;
        url.set_fragment(None);
        let (mut headers, mut credentials) = (HeaderMap::new(), credentials_in_url(&url));
        credentials.extend(secret_variables("url", written, variables));
        for (name, written) in &server.headers {
            let value = filled("headers", written, variables)?;
            let key = HeaderName::try_from(name).map_err(|_| format!("`{name}` is no name for a header"))?;
            let mut sent = HeaderValue::try_from(&value)
                .map_err(|_| format!("its header `{name}` holds a line break or a control character"))?;
            sent.set_sensitive(true);
            if !value.is_empty() && !RESERVED.contains(&key.as_str()) {
                credentials.extend(credentials_in_header(name, &value));
                credentials.extend(secret_variables(name, written, variables));
                headers.insert(key, sent);
            }
        }
        let is_confidential = http::is_confidential(&url);
        if !is_confidential && !credentials.is_empty() && !server.allow_http {
            let next = "use https, or set `allow_http` (`--allow-http`) if that network is yours";
            return Err(format!("its credentials would cross the network in clear; {next}"));
        }
        let has_own = headers.contains_key(AUTHORIZATION) || url.password().is_some();
        let bearer = (is_confidential && !has_own).then(|| Bearer::new(Store::new(home, &server.name, &url)));
        Ok(Self { name: server.name.clone(), url, headers, credentials, bearer, pinned: OnceLock::new() })
    }

    /// The same, from this process's environment.
    pub fn of(server: &ServerConfig) -> Result<Self, String> {
        Self::new(
            server,
            &Home::from_env().map_err(|error| error.to_string())?,
            &std::env::vars_os().collect(),
        )
    }

    /// For a proxy whose command line came from inside a sandbox. Rules go by a server's name, so
    /// code in there may not use a login under a name of its own choosing.
    pub fn bound_to_its_name(self) -> Self {
        Self { bearer: self.bearer.map(Bearer::bound_to_its_name), ..self }
    }

    pub fn origin(&self) -> String {
        self.url.origin().ascii_serialization()
    }

    pub fn has_credentials(&self) -> bool {
        !self.credentials.is_empty()
    }

    /// Where its login is kept, if it can use one.
    pub fn store(&self) -> Option<&Store> {
        self.bearer.as_ref().map(Bearer::store)
    }

    /// Has every request go to one of these addresses, whatever its name resolves to later. Only the first
    /// call counts, and it must come before the first request.
    pub fn pin(&self, addresses: &[IpAddr]) {
        self.pinned.get_or_init(|| addresses.to_vec());
    }

    pub(super) fn client(&self) -> Result<reqwest::Client, HttpError> {
        self.pinned
            .get()
            .map_or_else(|| http::client(&self.url), |addresses| http::client_at(&self.url, addresses))
    }

    /// A server's OAuth settings with their variables filled in. Only a login needs them to be set.
    pub fn oauth(written: &OAuthConfig, variables: &Variables) -> Result<OAuthConfig, String> {
        let fill =
            |text: &Option<String>| text.as_ref().map(|text| filled("oauth", text, variables)).transpose();
        let (client_id, client_secret) = (fill(&written.client_id)?, fill(&written.client_secret)?);
        Ok(OAuthConfig { client_id, client_secret, ..written.clone() })
    }
}

/// A value read from a file often ends in a line break.
fn filled(key: &'static str, text: &str, variables: &Variables) -> Result<String, String> {
    let text = expanded(key, text, variables).map_err(|unset| unset.to_string())?;
    Ok(text.to_string_lossy().trim().to_owned())
}

fn credential(name: &str, value: &str) -> Credential {
    Credential { name: name.to_ascii_lowercase(), value: value.trim().to_owned() }
}

/// Whether a setting is a secret. An id is not, however random: masking a workspace's would garble results.
fn is_secret(name: &str, value: &str) -> bool {
    !name.to_ascii_uppercase().ends_with("ID") && (is_credential_name(name) || looks_generated(value))
}

/// Whether an address is safe to show, as in a list of processes.
pub fn is_public_url(url: &Url) -> bool {
    credentials_in_url(url).is_empty()
}

fn credentials_in_header(name: &str, value: &str) -> Vec<Credential> {
    let secrets = if name.eq_ignore_ascii_case("cookie") {
        value.split(';').filter_map(|cookie| Some(cookie.split_once('=')?.1)).collect()
    } else {
        // Without its scheme, as in `Bearer`.
        value.rsplit(' ').next().filter(|last| is_secret(name, last)).into_iter().collect::<Vec<_>>()
    };
    secrets.into_iter().map(|secret| credential(name, secret)).collect()
}

fn credentials_in_url(url: &Url) -> Vec<Credential> {
    let password = url.password().map(|password| percent_decode_str(password).decode_utf8_lossy());
    let query = url.query_pairs().filter(|(name, value)| is_secret(name, value)).map(|(_, value)| value);
    let path = url.path().split('/').filter(|part| looks_generated(part)).map(Into::into);
    password.into_iter().chain(query).chain(path).map(|secret| credential("url", &secret)).collect()
}

fn secret_variables(place: &str, written: &str, variables: &Variables) -> Vec<Credential> {
    let values =
        references(written).filter_map(|name| Some((name, variables.get(OsStr::new(name))?.to_str()?)));
    values.filter(|(name, value)| is_secret(name, value)).map(|(_, value)| credential(place, value)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn endpoint(mut server: Value) -> Result<Endpoint, String> {
        server["name"] = "s".into();
        let variables = [("PLAIN_TOKEN", "words and more\n"), ("TEAM", "acme-corporation"), ("TWO", "a\nb")];
        let variables = variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let home = Home::new("/nowhere".as_ref(), "/nowhere".as_ref());
        Endpoint::new(&serde_json::from_value(server).unwrap(), &home, &variables)
    }

    #[test]
    fn credentials_are_told_from_other_settings() {
        let headers = json!({
            "Authorization": "Bearer opaque-one",
            "X-Custom": "${PLAIN_TOKEN}",
            "X-Team": "${TEAM}",
            "X-Workspace-Id": "9fK2mQ7xZp4Lw8Rt3Vb6",
            "X-Optional": "${UNSET:-}",
            "Content-Length": "1",
        });
        let url = "https://h.example/s/Zk83hfQp0aLm29XcVb71/mcp?api_key=opaque-two&team=${TEAM}";
        let endpoint = endpoint(json!({"url": url, "headers": headers})).unwrap();
        let secrets: Vec<_> = endpoint.credentials.iter().map(|own| own.value.as_str()).collect();
        assert_eq!(secrets, ["opaque-two", "Zk83hfQp0aLm29XcVb71", "opaque-one", "words and more"]);
        assert_eq!(endpoint.headers.len(), 4);
        assert!(endpoint.store().is_none());
    }

    #[test]
    fn a_credential_does_not_travel_in_clear_unless_allowed() {
        let mut server = json!({"url": "http://mcp.internal/", "headers": {"X-Team": "a"}});
        assert!(endpoint(server.clone()).is_ok_and(|endpoint| endpoint.store().is_none()));
        server["headers"]["X-Api-Key"] = "k".into();
        assert!(endpoint(server.clone()).is_err_and(|error| error.contains("in clear")));
        server["allow_http"] = true.into();
        assert!(endpoint(server).is_ok());
    }

    #[test]
    fn a_variable_cannot_add_a_header() {
        let server = json!({"url": "https://h.example", "headers": {"A": "${TWO}"}});
        assert!(endpoint(server).is_err_and(|error| error.contains("line break")));
    }
}
