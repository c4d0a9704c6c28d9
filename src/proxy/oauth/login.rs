//! A login from start to end: discover, register, send a person to the browser, and keep the tokens.

use std::time::Duration;

use oauth2::{AuthUrl, CsrfToken, PkceCodeChallenge, RedirectUrl, RevocationUrl, Scope, TokenUrl};
use url::Url;

use super::callback::{Answer, Callback};
use super::discovery::{self, Authority, Resource, lists};
use super::registration::Client;
use super::tokens::Login;
use super::{OAuthError, Record, Store};
use crate::core::config::OAuthConfig;
use crate::proxy::remote::Endpoint;

const PATIENCE: Duration = Duration::from_secs(600);
/// Some issuers give a refresh token only when asked for this.
const OFFLINE: &str = "offline_access";

/// A login whose issuer has been found and checked.
pub struct Flow<'a> {
    store: &'a Store,
    settings: OAuthConfig,
    resource: Resource,
    authority: Authority,
    scopes: Vec<String>,
}

impl<'a> Flow<'a> {
    /// `settings` have had their variables filled in.
    pub fn discover(
        endpoint: &Endpoint,
        store: &'a Store,
        settings: OAuthConfig,
    ) -> Result<Self, OAuthError> {
        super::fetch::vetted(&endpoint.origin(), &endpoint.url)?;
        // A damaged record is what logging in again is for.
        let (earlier, asked) = store.read().ok().flatten().map_or((None, None), |own| (own.login, own.asked));
        let challenge = discovery::probe(endpoint)?;
        let (resource, authority) =
            discovery::discover(&endpoint.url, challenge.as_ref().or(asked.as_ref()))?;
        let (same, moved): (Vec<_>, Vec<_>) =
            earlier.into_iter().partition(|own| own.issuer == authority.issuer);
        if let Some(old) = moved.iter().find(|old| settings.client_id.as_ref() == Some(&old.client.client_id))
            && settings.client_secret.is_some()
        {
            return Err(OAuthError::Unsafe(format!(
                "this client's secret is for {}, and the server now names {}; if that is right, log out first",
                old.issuer, authority.issuer
            )));
        }
        let mut scopes = settings.scopes.clone();
        if scopes.is_empty() {
            // A step up keeps what was granted before, or calls would take turns to fail.
            scopes.extend(same.into_iter().flat_map(|login| login.scopes));
            scopes.extend(challenge.into_iter().chain(asked).flat_map(|challenge| challenge.scopes));
        }
        if scopes.is_empty() {
            scopes.extend(resource.scopes_supported.iter().flatten().cloned());
        }
        scopes.sort();
        scopes.dedup();
        Ok(Self { store, settings, resource, authority, scopes })
    }

    /// The authorization code grant. `visit` is given the page on which a person agrees, its issuer and
    /// the scopes.
    pub fn for_person(
        mut self,
        visit: impl FnOnce(&Url, &str, &[String]),
        pasted: impl Iterator<Item = String> + Send + 'static,
    ) -> Result<Record, OAuthError> {
        let Authority { issuer, authorization_endpoint, scopes_supported, .. } = &self.authority;
        let page = authorization_endpoint.clone().and_then(|page| AuthUrl::new(page).ok());
        let page = page.ok_or_else(|| OAuthError::Unusable(format!("{issuer} has no page to log in on")))?;
        if !lists(&self.authority.code_challenge_methods_supported, "S256") {
            return Err(OAuthError::Unsafe(format!("{issuer} does not say that it supports PKCE with S256")));
        }
        if lists(scopes_supported, OFFLINE)
            && !self.scopes.is_empty()
            && !self.scopes.contains(&OFFLINE.into())
        {
            self.scopes.push(OFFLINE.to_owned());
        }
        let callback = Callback::bind(self.settings.redirect_uri.as_deref())?;
        let redirect = RedirectUrl::new(callback.address.clone()).map_err(unusable)?;
        let client = match self.given_client() {
            Some(client) => client,
            None => Client::register(&self.authority, &callback.address, &self.scopes)?,
        };
        let mut login = self.login(client, false)?;
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let client = login.oauth_client().set_auth_uri(page).set_redirect_uri(redirect.clone());
        let (url, state) = client
            .authorize_url(CsrfToken::new_random)
            .add_scopes(self.scopes.iter().cloned().map(Scope::new))
            .set_pkce_challenge(challenge)
            .add_extra_param("resource", &self.resource.resource)
            .url();
        visit(&url, &login.issuer, &login.scopes);
        let code = self.code_in(callback.wait(state.secret(), pasted, PATIENCE)?)?;
        login.redeem(code, verifier, redirect)?;
        self.keep(login)
    }

    /// The client credentials grant.
    pub fn for_machine(self) -> Result<Record, OAuthError> {
        let client = self.given_client().filter(|client| client.secret().is_some());
        let client =
            client.ok_or_else(|| unusable("a login with no person needs a client's id and secret"))?;
        let mut login = self.login(client, true)?;
        login.ask_as_machine()?;
        self.keep(login)
    }

    fn given_client(&self) -> Option<Client> {
        let OAuthConfig { client_id, client_secret, .. } = &self.settings;
        Some(Client::given(client_id.clone()?, client_secret.clone(), &self.authority))
    }

    fn login(&self, client: Client, is_machine: bool) -> Result<Login, OAuthError> {
        let revocation = self.authority.revocation_endpoint.clone();
        Ok(Login {
            issuer: self.authority.issuer.clone(),
            token_endpoint: TokenUrl::new(self.authority.token_endpoint.clone()).map_err(unusable)?,
            revocation_endpoint: revocation.and_then(|address| RevocationUrl::new(address).ok()),
            resource: self.resource.resource.clone(),
            client,
            is_machine,
            scopes: self.scopes.clone(),
            tokens: None,
        })
    }

    /// By RFC 9207, nothing is taken from an answer, not even its error, until its issuer is right.
    fn code_in(&self, mut answer: Answer) -> Result<String, OAuthError> {
        let issuer = &self.authority.issuer;
        match answer.get("iss") {
            Some(named) if named != issuer => {
                return Err(OAuthError::Unsafe(format!("the answer came from {named}, not from {issuer}")));
            }
            None if self.authority.authorization_response_iss_parameter_supported == Some(true) => {
                return Err(OAuthError::Unsafe(format!("the answer lacks the `iss` that {issuer} promises")));
            }
            _ => {}
        }
        if let Some(code) = answer.remove("error") {
            return Err(OAuthError::Refused { code, description: answer.remove("error_description") });
        }
        answer.remove("code").ok_or_else(|| unusable("the browser came back with no code"))
    }

    fn keep(&self, login: Login) -> Result<Record, OAuthError> {
        let record = self.store.record(Some(login), None);
        self.store.lock()?.write(&record)?;
        Ok(record)
    }
}

/// Forgets a login, and says whether its issuer has also withdrawn the tokens.
pub fn log_out(store: &Store) -> Result<bool, OAuthError> {
    let lock = store.lock()?;
    let login = store.read().ok().flatten().and_then(|record| record.login);
    lock.remove()?;
    Ok(login.is_some_and(|login| login.revoke()))
}

fn unusable(what: impl ToString) -> OAuthError {
    OAuthError::Unusable(what.to_string())
}
