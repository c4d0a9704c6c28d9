//! The hosts whose requests the broker reads, beyond those that it knows or finds.

use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::core::util::words;

const SECRET: &str = "{secret}";

words!(
    /// The API that a host speaks.
    Service {
        /// GitHub, or GitHub Enterprise
        GitHub = "github",
        /// GitLab
        GitLab = "gitlab",
        /// An npm registry
        Npm = "npm",
        /// A Python package index
        Pypi = "pypi",
        /// A Cargo registry
        Cargo = "cargo",
        /// Any other: all but GET, HEAD and OPTIONS is a write
        Other = "other",
    }
);

/// A host, perhaps with a port and a path, and all that lies under it. It is HTTPS unless it starts with `http://`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct BaseUrl(Url);

/// A header that the broker adds to a host's requests. Commands in the sandbox never see its value.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CredentialConfig {
    /// The variable that holds the secret. In the sandbox it holds a stand-in. Give this or `command`.
    pub variable: Option<String>,
    /// A program and its arguments, which print the secret. It runs outside the sandbox, in your home folder.
    pub command: Vec<String>,
    pub header: String,
    /// The header's value. By default `Bearer {secret}` for `Authorization`, and otherwise `{secret}`.
    pub value: Option<String>,
    /// Requests to let through as reads, such as `POST /v1/search`. `*` is one segment, and `**` any number.
    pub reads: Vec<String>,
}

impl Default for CredentialConfig {
    fn default() -> Self {
        let header = "Authorization".to_owned();
        Self { variable: None, command: Vec::new(), header, value: None, reads: Vec::new() }
    }
}

impl CredentialConfig {
    /// What comes before and after the secret in the header.
    pub fn around_secret(&self) -> (&str, &str) {
        let usual = if self.header.eq_ignore_ascii_case("authorization") { "Bearer " } else { "" };
        self.value.as_deref().and_then(|value| value.split_once(SECRET)).unwrap_or((usual, ""))
    }

    /// Why these settings cannot be used, if they cannot.
    pub(super) fn mistake(&self) -> Option<String> {
        let is_name = |name: &str| {
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let is_request = |line: &&String| {
            line.split_once(" /").is_some_and(|(method, path)| {
                is_name(method) && method == method.to_uppercase() && !path.contains([' ', '?'])
            })
        };
        if self.variable.is_some() != self.command.is_empty() {
            Some("it needs either a `variable` or a `command`".to_owned())
        } else if self.variable.as_deref().is_some_and(|name| !is_name(name)) {
            Some("its `variable` must be only a name, such as `API_TOKEN`".to_owned())
        } else if !is_name(&self.header) {
            Some("its `header` must be only a name, such as `X-Api-Key`".to_owned())
        } else if self.value.as_ref().is_some_and(|value| value.matches(SECRET).count() != 1) {
            Some(format!("its `value` must have `{SECRET}` in it once, as in `Bearer {SECRET}`"))
        } else {
            let line = self.reads.iter().find(|line| !is_request(line))?;
            Some(format!("`{line}` is not a method and a path; write one such as `POST /v1/search`"))
        }
    }
}

impl BaseUrl {
    /// `None` unless it is an HTTP address. A login, a query and a fragment are dropped.
    pub fn parse(text: &str) -> Option<Self> {
        let url = Self::whole(text)?;
        let path = url.path().trim_end_matches('/');
        Url::parse(&format!("{}{path}/", url.origin().ascii_serialization())).ok().map(Self)
    }

    fn whole(text: &str) -> Option<Url> {
        let scheme = if text.contains("://") { "" } else { "https://" };
        Url::parse(&format!("{scheme}{text}")).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
    }

    pub fn url(&self) -> &Url {
        &self.0
    }

    pub fn host(&self) -> &str {
        self.0.host_str().unwrap_or_default()
    }

    /// Another path on the same host.
    #[must_use]
    pub fn at(&self, path: &str) -> Self {
        let mut url = self.0.clone();
        url.set_path(path);
        Self(url)
    }

    /// The rest of `url`'s path, if that lies under this one's. Nothing else is compared.
    pub fn rest_of<'u>(&self, url: &'u Url) -> Option<&'u str> {
        let rest = url.path().strip_prefix(self.0.path().trim_end_matches('/'))?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// Whether `url` has this scheme, host and port.
    pub fn has_origin_of(&self, url: &Url) -> bool {
        (self.0.scheme(), self.0.host_str(), self.0.port()) == (url.scheme(), url.host_str(), url.port())
    }
}

impl TryFrom<String> for BaseUrl {
    type Error = &'static str;

    /// The error does not quote the text, which may hold a credential.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        let is_bare = |url: Url| !url.authority().contains(['@', '*']) && url.query().is_none();
        Self::parse(&text).filter(|_| Self::whole(&text).is_some_and(is_bare)).ok_or(
            "this is not one host; write `api.example.com` or `example.com:8443/api`, with no login or wildcard",
        )
    }
}
