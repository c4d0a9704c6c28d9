//! A remote server's entry, in any client's spelling.

use serde_json::{Map, Value};

const URL_KEYS: [&str; 2] = ["httpUrl", "url"];
const HEADER_KEYS: [&str; 2] = ["headers", "http_headers"];
/// Codex names variables where others write placeholders.
const VARIABLE_HEADERS: &str = "env_http_headers";
const VARIABLE_TOKEN: &str = "bearer_token_env_var";
/// Settings that say who logs in and for what. A client's registration does not carry over.
const OWN_LOGIN: [&str; 5] = ["oauth", "auth", "scopes", "oauth_resource", "authProviderType"];
const HELPERS: [&str; 2] = ["headersHelper", "http_headers_helper"];

pub struct RemoteEntry {
    pub url: String,
    /// Names and values, with the client's placeholders in them.
    pub headers: Vec<(String, String)>,
    /// Names, each with the variable that holds its value. One that is not set is not sent.
    pub variable_headers: Vec<(String, String)>,
    /// The variable that holds a bearer token.
    pub token_variable: Option<String>,
}

impl RemoteEntry {
    /// An error says why `guard wrap` could not do all that the entry does.
    pub fn of(entry: &Value) -> Result<Self, &'static str> {
        let url = Self::url_of(entry).ok_or("it has no command and no address")?;
        let is_http =
            ["http://", "https://", "$", "{"].iter().any(|start| url.to_ascii_lowercase().starts_with(start));
        if !is_http || entry.get("type").is_some_and(|kind| kind == "ws") {
            return Err("it is not reached over HTTP");
        }
        if HELPERS.iter().any(|key| entry.get(key).is_some()) {
            return Err("a program makes its headers");
        }
        if OWN_LOGIN.iter().filter_map(|key| entry.get(key)).any(says_something) {
            return Err("it has OAuth settings of its own");
        }
        let pairs = |key: &str| {
            let members = entry.get(key).and_then(Value::as_object).into_iter().flatten();
            let pair = |(name, value): (&String, &Value)| Some((name.clone(), value.as_str()?.to_owned()));
            members.map(pair).collect::<Option<Vec<_>>>().ok_or("a header's value is not text")
        };
        Ok(Self {
            url: url.to_owned(),
            headers: HEADER_KEYS.map(pairs).into_iter().collect::<Result<Vec<_>, _>>()?.concat(),
            variable_headers: pairs(VARIABLE_HEADERS)?,
            token_variable: entry.get(VARIABLE_TOKEN).and_then(Value::as_str).map(str::to_owned),
        })
    }

    /// With `${NAME}` for each variable.
    pub fn all_headers(self) -> Vec<(String, String)> {
        let optional = self.variable_headers.into_iter().map(|(name, it)| (name, format!("${{{it}:-}}")));
        let token = self.token_variable.map(|it| ("Authorization".to_owned(), format!("Bearer ${{{it}}}")));
        self.headers.into_iter().chain(optional).chain(token).collect()
    }

    pub fn url_of(entry: &Value) -> Option<&str> {
        URL_KEYS.iter().find_map(|key| entry.get(key)?.as_str())
    }

    pub fn has_headers(entry: &Value) -> bool {
        HEADER_KEYS.iter().chain(&[VARIABLE_HEADERS, VARIABLE_TOKEN]).any(|key| entry.get(key).is_some())
    }

    /// Removes what only a remote entry may have.
    pub fn clear(entry: &mut Map<String, Value>) {
        let keys = [&URL_KEYS[..], &HEADER_KEYS, &OWN_LOGIN, &[VARIABLE_HEADERS, VARIABLE_TOKEN]].concat();
        entry.retain(|key, _| !keys.contains(&key.as_str()));
    }
}

/// More than switching OAuth on or off.
fn says_something(setting: &Value) -> bool {
    match setting {
        Value::Null | Value::Bool(_) => false,
        Value::Object(members) => members.keys().any(|key| key != "enabled"),
        Value::Array(items) => !items.is_empty(),
        Value::Number(_) | Value::String(_) => true,
    }
}
