//! Getting, renewing and revoking tokens.

use std::time::Duration;

use oauth2::basic::{BasicClient, BasicErrorResponse, BasicTokenResponse, BasicTokenType};
use oauth2::{AccessToken, AuthType, AuthorizationCode, ClientId, ClientSecret, PkceCodeVerifier};
use oauth2::{RedirectUrl, RefreshToken, RequestTokenError, RevocationUrl, Scope};
use oauth2::{StandardRevocableToken, TokenResponse as _, TokenUrl};
use serde::{Deserialize, Serialize};

use super::registration::Client;
use super::{OAuthError, Store, fetch};
use crate::core::model::Time;

/// The most by which a token is renewed before it runs out.
const MARGIN: Duration = Duration::from_secs(60);
/// Refusals after which asking again cannot help.
const FINAL: [&str; 3] = ["invalid_grant", "invalid_client", "unauthorized_client"];

/// All that renewing needs, so that nothing which a server says later can redirect a refresh token.
#[derive(Clone, Serialize, Deserialize)]
pub struct Login {
    pub issuer: String,
    pub(super) token_endpoint: TokenUrl,
    pub(super) revocation_endpoint: Option<RevocationUrl>,
    pub(super) resource: String,
    pub(super) client: Client,
    /// Whether the client acts for itself, with no person behind it.
    pub(super) is_machine: bool,
    pub scopes: Vec<String>,
    /// Absent once the issuer has refused to renew them.
    pub tokens: Option<Tokens>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tokens {
    pub access: AccessToken,
    refresh: Option<RefreshToken>,
    pub expires_at: Option<Time>,
    renew_at: Option<Time>,
}

type Answer = Result<BasicTokenResponse, RequestTokenError<OAuthError, BasicErrorResponse>>;

impl Tokens {
    pub fn is_due(&self) -> bool {
        self.renew_at.is_some_and(|at| at <= Time::now())
    }
}

/// Tokens to use in place of `stale`, or none if only a new login gives any. Refresh tokens are often
/// good once, so one process renews under the lock, and those that waited find its result.
pub fn renew(store: &Store, stale: &Tokens) -> Result<Option<Tokens>, OAuthError> {
    let lock = store.lock()?;
    let Some(mut record) = store.read()? else { return Ok(None) };
    let Some(login) = &mut record.login else { return Ok(None) };
    let is_stale =
        |own: &Tokens| own.access.secret() == stale.access.secret() && own.renew_at == stale.renew_at;
    if !login.tokens.as_ref().is_some_and(is_stale) {
        return Ok(login.tokens.clone());
    }
    let outcome = match &stale.refresh {
        Some(refresh) => login.refresh(refresh),
        None if login.is_machine => login.ask_as_machine(),
        None => return Ok(None),
    };
    match outcome {
        Err(OAuthError::Refused { code, .. }) if FINAL.contains(&code.as_str()) => login.tokens = None,
        outcome => outcome?,
    }
    let tokens = login.tokens.clone();
    lock.write(&record)?;
    Ok(tokens)
}

impl Login {
    pub fn can_be_renewed(&self) -> bool {
        self.tokens.as_ref().is_some_and(|tokens| tokens.refresh.is_some() || self.is_machine)
    }

    pub(super) fn oauth_client(&self) -> BasicClient {
        let client = BasicClient::new(ClientId::new(self.client.client_id.clone()));
        let place =
            if self.client.sends_secret_in_body() { AuthType::RequestBody } else { AuthType::BasicAuth };
        match self.client.secret() {
            Some(secret) => client.set_client_secret(ClientSecret::new(secret.clone())).set_auth_type(place),
            None => client,
        }
    }

    pub(super) fn redeem(
        &mut self,
        code: String,
        verifier: PkceCodeVerifier,
        redirect: RedirectUrl,
    ) -> Result<(), OAuthError> {
        let client =
            self.oauth_client().set_token_uri(self.token_endpoint.clone()).set_redirect_uri(redirect);
        let request = client.exchange_code(AuthorizationCode::new(code)).set_pkce_verifier(verifier);
        self.take(request.add_extra_param("resource", &self.resource).request(&fetch::send))
    }

    pub(super) fn ask_as_machine(&mut self) -> Result<(), OAuthError> {
        let client = self.oauth_client().set_token_uri(self.token_endpoint.clone());
        let request =
            client.exchange_client_credentials().add_scopes(self.scopes.iter().cloned().map(Scope::new));
        self.take(request.add_extra_param("resource", &self.resource).request(&fetch::send))
    }

    fn refresh(&mut self, token: &RefreshToken) -> Result<(), OAuthError> {
        let client = self.oauth_client().set_token_uri(self.token_endpoint.clone());
        let request = client.exchange_refresh_token(token);
        self.take(request.add_extra_param("resource", &self.resource).request(&fetch::send))
    }

    /// Says whether the issuer has withdrawn the tokens.
    pub(super) fn revoke(&self) -> bool {
        let (Some(address), Some(tokens)) = (&self.revocation_endpoint, &self.tokens) else { return false };
        let token: StandardRevocableToken =
            tokens.refresh.as_ref().map_or_else(|| (&tokens.access).into(), Into::into);
        let client = self.oauth_client().set_revocation_url(address.clone());
        client.revoke_token(token).is_ok_and(|request| request.request(&fetch::send).is_ok())
    }

    fn take(&mut self, answer: Answer) -> Result<(), OAuthError> {
        let unusable = |what: &str| OAuthError::Unusable(format!("{} gave {what}", self.issuer));
        let answer = answer.map_err(|error| match error {
            RequestTokenError::Request(error) => error,
            RequestTokenError::ServerResponse(refusal) => OAuthError::Refused {
                code: refusal.error().to_string(),
                description: refusal.error_description().map(|text| self.without_secrets(text)),
            },
            // The answer may hold a token, so it is not quoted.
            RequestTokenError::Parse(..) | RequestTokenError::Other(_) => unusable("no token, and no reason"),
        })?;
        let access = answer.access_token().clone();
        let fits_a_header =
            !access.secret().is_empty() && access.secret().bytes().all(|byte| byte.is_ascii_graphic());
        if *answer.token_type() != BasicTokenType::Bearer || !fits_a_header {
            return Err(unusable("a token that is not a bearer token"));
        }
        if let Some(granted) = answer.scopes().filter(|granted| !granted.is_empty()) {
            self.scopes = granted.iter().map(|scope| scope.to_string()).collect();
        }
        let (now, life) = (Time::now(), answer.expires_in());
        self.tokens = Some(Tokens {
            access,
            refresh: answer.refresh_token().cloned().or_else(|| self.tokens.take()?.refresh),
            expires_at: life.map(|life| now.plus(life)),
            renew_at: life.map(|life| now.plus(life - MARGIN.min(life / 10))),
        });
        Ok(())
    }

    /// No scanner knows these two, since they go to the issuer alone.
    fn without_secrets(&self, text: &str) -> String {
        let refresh = self.tokens.as_ref().and_then(|tokens| Some(tokens.refresh.as_ref()?.secret()));
        let secrets = refresh.into_iter().chain(self.client.secret()).filter(|secret| !secret.is_empty());
        secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "…"))
    }
}
