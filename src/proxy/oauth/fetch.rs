//! Requests to the addresses that a server names, which are checked first, since it could name any.

use std::io::Read as _;

use oauth2::http::{Request, Response};
use reqwest::header::{ACCEPT, LOCATION};
use serde::de::DeserializeOwned;
use url::Url;

use super::OAuthError;
use crate::core::model::hosts::{Host, HostClass};
use crate::net::http::{self, HttpError};

const MAX_BODY: u64 = 1 << 20;
const MAX_REDIRECTS: usize = 3;

/// An address named on behalf of `server`. It must be encrypted, and no nearer to this machine than
/// the server is: otherwise any server could aim requests at local services.
pub fn vetted(address: &str, server: &Url) -> Result<Url, OAuthError> {
    let refused = |why| OAuthError::Unsafe(format!("the login would use {address}, which {why}"));
    let url = Url::parse(address).map_err(|_| refused("is not a URL"))?;
    if !http::is_confidential(&url) {
        return Err(refused("is not https"));
    }
    let class = |url: &Url| url.host_str().and_then(Host::parse).map(|host| host.class());
    match (class(&url), class(server)) {
        (Some(HostClass::Public), _)
        | (Some(HostClass::Private), Some(HostClass::Private | HostClass::Loopback))
        | (Some(HostClass::Loopback), Some(HostClass::Loopback)) => Ok(url),
        _ => Err(refused("is more local than the server itself")),
    }
}

/// A public JSON document, or `None` if there is none of that shape there.
pub fn document<T: DeserializeOwned>(address: &str, server: &Url) -> Result<Option<T>, OAuthError> {
    let mut url = vetted(address, server)?;
    for _ in 0..=MAX_REDIRECTS {
        let request = Request::get(url.as_str()).header(ACCEPT, "application/json").body(Vec::new());
        let response = send(request.map_err(|error| unreachable(&url, error))?)?;
        let status = response.status();
        if status.is_server_error() {
            return Err(unreachable(&url, format_args!("it answered {status}")));
        }
        let location = response.headers().get(LOCATION).filter(|_| status.is_redirection());
        match location.and_then(|location| url.join(location.to_str().ok()?).ok()) {
            Some(next) => url = vetted(next.as_str(), server)?,
            None => return Ok(serde_json::from_slice(response.body()).ok().filter(|_| status.is_success())),
        }
    }
    Ok(None)
}

/// One exchange, with no redirect followed.
pub fn send(request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, OAuthError> {
    let request = reqwest::blocking::Request::try_from(request)
        .map_err(|error| OAuthError::Unusable(HttpError::from(error).to_string()))?;
    let url = request.url().clone();
    let client = http::blocking(&url).map_err(|error| unreachable(&url, error))?;
    let answer = client.execute(request).map_err(|error| unreachable(&url, HttpError::from(error)))?;
    let mut response = Response::new(Vec::new());
    (*response.status_mut(), *response.headers_mut()) = (answer.status(), answer.headers().clone());
    answer.take(MAX_BODY).read_to_end(response.body_mut()).map_err(|error| unreachable(&url, error))?;
    Ok(response)
}

pub fn unreachable(url: &Url, cause: impl std::fmt::Display) -> OAuthError {
    OAuthError::Unreachable { origin: url.origin().ascii_serialization(), cause: cause.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_cannot_name_an_address_more_local_than_its_own() {
        let (public, local) = ("https://mcp.example.com/mcp", "http://127.0.0.1:9/mcp");
        for (address, server, is_allowed) in [
            ("https://login.example.net/token", public, true),
            ("http://login.example.net/token", public, false),
            ("http://127.0.0.1:1/token", public, false),
            ("https://10.0.0.1/token", public, false),
            ("http://localhost:1/token", local, true),
            ("https://login.corp.internal/", "https://mcp.corp.internal/", true),
            ("https://169.254.169.254/", local, false),
            ("file:///etc/passwd", local, false),
            ("javascript:alert(1)", public, false),
        ] {
            assert_eq!(vetted(address, &server.parse().unwrap()).is_ok(), is_allowed, "{address}");
        }
    }
}
