//! Who Lodestar is to an authorization server: a client that the operator registered, or one that it
//! registers itself (RFC 7591).

use oauth2::http::Request;
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::discovery::{Authority, lists};
use super::{OAuthError, fetch};
use crate::proxy::remote::JSON;

const PUBLIC: &str = "none";
const IN_HEADER: &str = "client_secret_basic";
const IN_BODY: &str = "client_secret_post";

#[derive(Clone, Serialize, Deserialize)]
pub struct Client {
    pub client_id: String,
    client_secret: Option<String>,
    token_endpoint_auth_method: Option<String>,
}

#[derive(Deserialize)]
struct Refusal {
    error: String,
    error_description: Option<String>,
}

impl Client {
    pub fn given(id: String, secret: Option<String>, authority: &Authority) -> Self {
        let method = if secret.is_some() { method(authority, &[IN_HEADER, IN_BODY]) } else { PUBLIC };
        Self { client_id: id, client_secret: secret, token_endpoint_auth_method: Some(method.to_owned()) }
    }

    /// Every login registers anew. A kept registration that its server has forgotten fails only in
    /// the browser, where nothing can notice it.
    pub fn register(authority: &Authority, redirect: &str, scopes: &[String]) -> Result<Self, OAuthError> {
        let address = authority.registration_endpoint.as_ref();
        let address = address.ok_or_else(|| OAuthError::NoClient(authority.issuer.clone()))?;
        let method = method(authority, &[PUBLIC, IN_HEADER, IN_BODY]);
        let mut metadata = json!({
            "client_name": "Lodestar",
            "application_type": "native",
            "redirect_uris": [redirect],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": method,
        });
        if let Some(members) = metadata.as_object_mut().filter(|_| !scopes.is_empty()) {
            members.insert("scope".to_owned(), scopes.join(" ").into());
        }
        let request = Request::post(address).header(CONTENT_TYPE, JSON).header(ACCEPT, JSON);
        let request = request.body(metadata.to_string().into_bytes());
        let response = fetch::send(request.map_err(|error| OAuthError::Unusable(error.to_string()))?)?;
        if let Ok(Refusal { error, error_description }) = serde_json::from_slice(response.body()) {
            return Err(OAuthError::Refused { code: error, description: error_description });
        }
        let client = serde_json::from_slice::<Self>(response.body()).ok();
        let mut client = client
            .filter(|_| response.status().is_success())
            .ok_or_else(|| OAuthError::NoClient(authority.issuer.clone()))?;
        client.token_endpoint_auth_method.get_or_insert_with(|| method.to_owned());
        Ok(client)
    }

    pub fn secret(&self) -> Option<&String> {
        self.client_secret.as_ref().filter(|_| self.token_endpoint_auth_method.as_deref() != Some(PUBLIC))
    }

    pub fn sends_secret_in_body(&self) -> bool {
        self.token_endpoint_auth_method.as_deref() == Some(IN_BODY)
    }
}

/// A server that lists none takes the header, by RFC 8414.
fn method(authority: &Authority, preferred: &[&'static str]) -> &'static str {
    let offered = &authority.token_endpoint_auth_methods_supported;
    preferred.iter().find(|method| lists(offered, method)).unwrap_or(&IN_HEADER)
}
