//! The config's `export` key.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use url::Url;

use crate::core::model::Sensitivity;
use crate::core::util::words;

/// The OpenTelemetry collector that the proxy sends its sessions to as they go. The standard
/// `OTEL_*` variables fill in what is left out, and give the headers.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ExportConfig {
    /// Its OTLP/HTTP address, such as `http://localhost:4318`.
    #[serde(deserialize_with = "some_endpoint")]
    #[schemars(with = "Option<String>")]
    pub endpoint: Option<Url>,
    pub protocol: Option<Encoding>,
    /// More sensitive content leaves only as a hash.
    pub sensitivity_ceiling: Sensitivity,
}

words!(
    #[derive(Default)]
    Encoding {
        #[default] Protobuf = "http/protobuf",
        Json = "http/json",
    }
);

/// An address that an export can be posted to.
pub fn endpoint(typed: &str) -> Result<Url, &'static str> {
    let url = Url::parse(typed).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or("an endpoint is an http:// or https:// address, such as http://localhost:4318")
}

fn some_endpoint<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Url>, D::Error> {
    Option::<String>::deserialize(deserializer)?
        .as_deref()
        .map(endpoint)
        .transpose()
        .map_err(serde::de::Error::custom)
}
