//! Finding who issues a server's tokens: RFC 9728, then RFC 8414 or OpenID Connect.

use reqwest::StatusCode;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use url::Url;

use super::fetch::{self, vetted};
use super::{Challenge, OAuthError};
use crate::net::http::{self, HttpError};
use crate::proxy::remote::{EITHER, EVENTS, Endpoint, JSON};

/// Many servers let `initialize` and `ping` through, and none is changed by this.
const PROBE: &str = r#"{"jsonrpc":"2.0","id":0,"method":"tools/list"}"#;

#[derive(Deserialize)]
pub struct Resource {
    /// The name that tokens are bound to, as the server spells it.
    pub resource: String,
    #[serde(default)]
    authorization_servers: Vec<String>,
    pub scopes_supported: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Authority {
    pub issuer: String,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub revocation_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

pub fn lists(list: &Option<Vec<String>>, word: &str) -> bool {
    list.iter().flatten().any(|own| own == word)
}

/// What the server says to a request with no token, if it refuses it.
pub fn probe(endpoint: &Endpoint) -> Result<Option<Challenge>, OAuthError> {
    let url = &endpoint.url;
    let client = http::blocking(url).map_err(|error| fetch::unreachable(url, error))?;
    let post = client.post(url.clone()).header(ACCEPT, EITHER).header(CONTENT_TYPE, JSON).body(PROBE);
    for request in [post, client.get(url.clone()).header(ACCEPT, EVENTS)] {
        let answer = request.headers(endpoint.headers.clone()).send();
        let answer = answer.map_err(|error| fetch::unreachable(url, HttpError::from(error)))?;
        match answer.status() {
            StatusCode::UNAUTHORIZED => return Ok(Some(Challenge::of(answer.headers()).unwrap_or_default())),
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => {}
            _ => return Ok(Challenge::of(answer.headers())),
        }
    }
    Ok(None)
}

pub fn discover(server: &Url, challenge: Option<&Challenge>) -> Result<(Resource, Authority), OAuthError> {
    let named = challenge.and_then(|challenge| challenge.resource_metadata.clone());
    let (origin, path) = parts(server);
    let root = format!("{origin}/.well-known/oauth-protected-resource");
    let resource = match first::<Resource>(named.into_iter().chain([format!("{root}{path}"), root]), server)?
    {
        Some(resource) => resource,
        None if challenge.is_none() => return Err(OAuthError::NotAsked),
        // Before 2025-06-18 a server was its own issuer.
        None => Resource {
            resource: format!("{origin}{path}"),
            authorization_servers: vec![origin],
            scopes_supported: None,
        },
    };
    if !covers(&resource.resource, server) {
        let other = resource.resource;
        return Err(OAuthError::Unsafe(format!("the server asks for a token meant for another, {other}")));
    }
    let issuer = resource.authorization_servers.first();
    let issuer =
        issuer.ok_or_else(|| OAuthError::Unusable("the server names no authorization server".into()))?;
    let authority = authority(issuer, server)?;
    Ok((resource, authority))
}

fn authority(issuer: &str, server: &Url) -> Result<Authority, OAuthError> {
    let (origin, path) = parts(&vetted(issuer, server)?);
    let places = [
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    let authority = first::<Authority>(places, server)?.ok_or_else(|| {
        let next = "if the server takes a token of yours instead, give that in an `Authorization` header";
        OAuthError::Unusable(format!("{issuer} publishes no OAuth metadata; {next}"))
    })?;
    // Some libraries add a slash to one spelling of an issuer and not to the other.
    if authority.issuer.trim_end_matches('/') != issuer.trim_end_matches('/') {
        let other = authority.issuer;
        return Err(OAuthError::Unsafe(format!(
            "the metadata at {issuer} is that of another issuer, {other}"
        )));
    }
    let optional =
        [&authority.authorization_endpoint, &authority.registration_endpoint, &authority.revocation_endpoint];
    for address in optional.into_iter().flatten().chain([&authority.token_endpoint]) {
        vetted(address, server)?;
    }
    Ok(authority)
}

fn first<T: DeserializeOwned>(
    places: impl IntoIterator<Item = String>,
    server: &Url,
) -> Result<Option<T>, OAuthError> {
    places.into_iter().find_map(|place| fetch::document(&place, server).transpose()).transpose()
}

fn parts(url: &Url) -> (String, String) {
    (url.origin().ascii_serialization(), url.path().trim_end_matches('/').to_owned())
}

/// Whether `resource` names the server, or something that it is part of.
fn covers(resource: &str, server: &Url) -> bool {
    let Ok(resource) = Url::parse(resource) else { return false };
    let ((origin, path), (own_origin, own_path)) = (parts(&resource), parts(server));
    origin == own_origin && format!("{own_path}/").starts_with(&format!("{path}/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_asked_for_only_in_the_servers_own_name() {
        let server = "https://a.example/team/mcp?key=1".parse().unwrap();
        for (resource, is_own) in [
            ("https://a.example/team/mcp", true),
            ("https://A.example:443/team/", true),
            ("https://a.example", true),
            ("https://a.example/te", false),
            ("https://a.example/other/mcp", false),
            ("https://a.example:8443/team/mcp", false),
            ("https://b.example/team/mcp", false),
        ] {
            assert_eq!(covers(resource, &server), is_own, "{resource}");
        }
    }
}
