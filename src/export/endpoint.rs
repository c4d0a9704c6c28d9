//! Where an export goes and how: what the user asked for, and for the rest the standard variables.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::variables::Variable;
use super::{ExportError, Variables};
use crate::core::config::Encoding;
use crate::core::scan::is_credential_name;
use crate::net::http::{self, Certificates};

const DEFAULT_ENDPOINT: &str = "http://localhost:4318";
const TRACES_PATH: &str = "v1/traces";
const EVENTS_PATH: &str = "v1/events";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// What flags or a config ask for.
#[derive(Clone, Default)]
pub struct Wanted {
    pub url: Option<Url>,
    pub protocol: Option<Encoding>,
    pub headers: Vec<Header>,
}

#[derive(Clone)]
pub struct Header {
    pub name: String,
    pub value: String,
    /// It is a credential, whatever its name.
    pub is_secret: bool,
}

pub struct Endpoint {
    pub(super) url: Url,
    pub(super) protocol: Encoding,
    pub(super) headers: HeaderMap,
    pub(super) gzip: bool,
    pub(super) timeout: Duration,
    pub(super) certificates: Certificates,
}

impl Endpoint {
    /// An OTLP collector.
    pub fn for_traces(wanted: Wanted, variables: &Variables) -> Result<Self, ExportError> {
        let standard = variables.exporter("ENDPOINT").map(standard_url);
        let (url, none) = (wanted.url.map(traces_url), Variables::default());
        // Variables that describe one collector, its credentials above all, are not for another.
        let is_other = url.as_ref().zip(standard.as_ref()).is_some_and(|(url, standard)| {
            !standard.as_ref().is_ok_and(|standard| standard.origin() == url.origin())
        });
        let variables = if is_other { &none } else { variables };
        let default = || standard_url(Variable { name: "the default endpoint", value: DEFAULT_ENDPOINT });
        let url = url.map(Ok).or(standard).unwrap_or_else(default)?;

        let listed = variables.exporter("HEADERS").map(Variable::pairs).transpose()?.unwrap_or_default();
        let listed = listed.into_iter().map(|(name, value)| Header { name, value, is_secret: false });
        let protocol =
            wanted.protocol.or_else(|| variables.or_unset(variables.exporter("PROTOCOL"), protocol));
        let timeout = variables.or_unset(variables.exporter("TIMEOUT"), Variable::number::<u32>);
        Ok(Self {
            protocol: protocol.unwrap_or_default(),
            gzip: variables.or_unset(variables.exporter("COMPRESSION"), is_gzip).unwrap_or(false),
            // By the specification, 0 sets no limit.
            timeout: timeout.map_or(DEFAULT_TIMEOUT, |ms| {
                Duration::from_millis(if ms == 0 { u32::MAX } else { ms }.into())
            }),
            certificates: certificates(variables)?,
            ..Self::at(url, listed.chain(wanted.headers))?
        })
    }

    /// A receiver of NDJSON, to which OpenTelemetry's variables do not apply.
    pub fn for_records(url: Url, headers: Vec<Header>) -> Result<Self, ExportError> {
        Self::at(if url.path() == "/" { below(url, EVENTS_PATH) } else { url }, headers)
    }

    fn at(url: Url, headers: impl IntoIterator<Item = Header>) -> Result<Self, ExportError> {
        let keep_private = |what: String| {
            let origin = url.origin().ascii_serialization();
            if http::is_confidential(&url) { Ok(()) } else { Err(ExportError::InClear { what, origin }) }
        };
        if url.password().is_some()
            || !url.username().is_empty()
            || url.query_pairs().any(|(name, _)| is_credential_name(&name))
        {
            keep_private("the endpoint".to_owned())?;
        }
        let mut map = HeaderMap::new();
        for Header { name, value, is_secret } in headers {
            let name = HeaderName::try_from(name)
                .map_err(|_| ExportError::invalid("a header's name", "use letters, digits and `-`"))?;
            let mut value = HeaderValue::try_from(value).map_err(|_| {
                ExportError::invalid(
                    format_args!("the header `{name}`"),
                    "it has a line break or a control character",
                )
            })?;
            if is_secret || is_credential_name(name.as_str()) {
                keep_private(format!("the header `{name}`"))?;
                value.set_sensitive(true);
            }
            map.insert(name, value);
        }
        let (protocol, certificates) = Default::default();
        Ok(Self { url, protocol, headers: map, gzip: false, timeout: DEFAULT_TIMEOUT, certificates })
    }
}

/// Less the user, password and query, any of which may be a credential.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.url.origin().ascii_serialization(), self.url.path())
    }
}

/// The variable for traces is the whole address, and the general one is its base.
fn standard_url(variable: Variable) -> Result<Url, ExportError> {
    let url = crate::core::config::endpoint(variable.value).map_err(|why| variable.mistake(why))?;
    Ok(if variable.name.contains("_TRACES_") { url } else { below(url, TRACES_PATH) })
}

fn traces_url(url: Url) -> Url {
    if url.path().trim_end_matches('/').ends_with(TRACES_PATH) { url } else { below(url, TRACES_PATH) }
}

fn below(mut url: Url, path: &str) -> Url {
    url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
    url
}

fn protocol(variable: Variable) -> Result<Encoding, ExportError> {
    serde_json::from_value(variable.value.to_lowercase().into()).map_err(|_| {
        variable.mistake(
            "Lodestar speaks `http/protobuf` and `http/json`, not gRPC; a collector usually takes them on port 4318",
        )
    })
}

fn is_gzip(variable: Variable) -> Result<bool, ExportError> {
    match variable.value.to_lowercase().as_str() {
        "gzip" => Ok(true),
        "none" => Ok(false),
        _ => Err(variable.mistake("it must be `gzip` or `none`")),
    }
}

fn certificates(variables: &Variables) -> Result<Certificates, ExportError> {
    let file = |variable: Variable| PathBuf::from(variable.value);
    let identity = match (variables.exporter("CLIENT_CERTIFICATE"), variables.exporter("CLIENT_KEY")) {
        (Some(chain), Some(key)) => Some((file(chain), file(key))),
        (None, None) => None,
        (Some(alone), None) | (None, Some(alone)) => {
            return Err(alone.mistake("a client's certificate and its key must both be set"));
        }
    };
    Ok(Certificates { roots: variables.exporter("CERTIFICATE").map(file), identity })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint(url: Option<&str>, variables: &[(&str, &str)]) -> Result<Endpoint, ExportError> {
        let variables =
            variables.iter().map(|(name, value)| (format!("OTEL_EXPORTER_OTLP_{name}"), (*value).to_owned()));
        Endpoint::for_traces(
            Wanted { url: url.map(|url| url.parse().unwrap()), ..Wanted::default() },
            &variables.collect(),
        )
    }

    #[test]
    fn the_address_follows_the_specification() {
        let base = ("ENDPOINT", "https://a.example/otlp/");
        for (url, variables, expected) in [
            (None, vec![], "http://localhost:4318/v1/traces"),
            (None, vec![base, ("TRACES_ENDPOINT", "")], "https://a.example/otlp/v1/traces"),
            (None, vec![base, ("TRACES_ENDPOINT", "https://b.example")], "https://b.example/"),
            (Some("https://c.example"), vec![base], "https://c.example/v1/traces"),
            (Some("https://u:p@c.example/v1/traces?key=k"), vec![], "https://c.example/v1/traces"),
        ] {
            assert_eq!(endpoint(url, &variables).unwrap().to_string(), expected);
        }
    }

    #[test]
    fn one_collectors_settings_are_not_used_for_another() {
        let variables = [("ENDPOINT", "https://a.example"), ("HEADERS", "authorization=Basic%20eA==")];
        assert_eq!(
            endpoint(Some("https://a.example/x"), &variables).unwrap().headers["authorization"],
            "Basic eA=="
        );
        assert!(endpoint(Some("https://b.example"), &variables).unwrap().headers.is_empty());
    }

    #[test]
    fn a_mistake_is_named_and_no_credential_is_quoted() {
        for (variables, words) in [
            (vec![("ENDPOINT", "collector:4318")], "OTEL_EXPORTER_OTLP_ENDPOINT is not valid"),
            (vec![("HEADERS", "Bearer hunter2")], "key=value"),
            (vec![("HEADERS", "Authorization: Basic hunter2==")], "a header's name"),
            (vec![("HEADERS", "a=hunter2%0d%0ab: c")], "line break"),
            (vec![("CLIENT_KEY", "k.pem")], "both"),
            (vec![("ENDPOINT", "http://a.example"), ("HEADERS", "x-api-key=hunter2")], "in clear"),
            (vec![("ENDPOINT", "http://hunter2@a.example")], "in clear"),
            (vec![("ENDPOINT", "http://a.example?api_key=hunter2")], "in clear"),
            (vec![("ENDPOINT", "http://u:hunter2@a.example")], "in clear"),
        ] {
            let message = endpoint(None, &variables).err().unwrap().to_string();
            assert!(message.contains(words) && !message.contains("hunter2"), "{message}");
        }
        assert!(
            endpoint(None, &[("ENDPOINT", "http://a.example"), ("HEADERS", "x-scope-orgid=team")]).is_ok()
        );
    }
}
