//! A server that wants a login, and is its own authorization server. Refresh tokens are good once.

use std::io::{BufRead as _, BufReader};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};

use lodestar::internals::blocking_client;
use oauth2::{PkceCodeChallenge, PkceCodeVerifier};
use serde_json::{Value, json};
use url::Url;

use super::plain;
use super::site::{Reply, Request, Site};
use crate::rig::Ran;

pub struct Issuer {
    pub site: Site,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// The number of the newest tokens.
    pub issued: u32,
    /// Older access tokens are refused.
    pub oldest_good: u32,
    pub life: Option<u64>,
    /// What the token endpoint answers in place of tokens.
    pub outage: Option<(u16, Value)>,
    /// The scope that a call needs.
    pub needs: Option<&'static str>,
    /// Laid over the issuer's metadata.
    pub metadata: Value,
    scopes: String,
    challenge: String,
}

pub fn access(number: u32) -> String {
    format!("plain-access-words-{number}")
}

impl Issuer {
    pub fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let own = Arc::clone(&state);
        Self { site: Site::start(move |request| own.lock().unwrap().serve(request)), state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn expire(&self) {
        let mut state = self.state();
        state.oldest_good = state.issued + 1;
    }

    pub fn renewals(&self) -> usize {
        self.site.seen(|request| request.fields.contains_key("refresh_token")).len()
    }
}

impl State {
    fn serve(&mut self, request: &Request) -> Reply {
        let (origin, field) =
            (request.origin(), |name: &str| request.fields.get(name).cloned().unwrap_or_default());
        match request.path.as_str() {
            "/about" => Reply::json(
                200,
                &json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]}),
            ),
            "/.well-known/oauth-authorization-server" => {
                let mut metadata = json!({"issuer": origin, "code_challenge_methods_supported": ["S256"]});
                for name in ["authorization", "token", "registration"] {
                    metadata[format!("{name}_endpoint")] = format!("{origin}/{name}").into();
                }
                metadata
                    .as_object_mut()
                    .unwrap()
                    .extend(self.metadata.as_object().cloned().unwrap_or_default());
                Reply::json(200, &metadata)
            }
            "/registration" => Reply::json(201, &json!({"client_id": "registered"})),
            "/authorization" => {
                (self.scopes, self.challenge) = (field("scope"), field("code_challenge"));
                let back = [("code", "c".to_owned()), ("state", field("state")), ("iss", origin)];
                Reply::status(302)
                    .with("Location", Url::parse_with_params(&field("redirect_uri"), back).unwrap().as_str())
            }
            "/token" => {
                let is_proven = match field("grant_type").as_str() {
                    "refresh_token" => field("refresh_token") == format!("refresh-{}", self.issued),
                    "client_credentials" => request.header("authorization").is_some(),
                    _ => {
                        let verifier = PkceCodeVerifier::new(field("code_verifier"));
                        PkceCodeChallenge::from_code_verifier_sha256(&verifier).as_str() == self.challenge
                    }
                };
                self.issue(is_proven && field("resource") == format!("{origin}/mcp"))
            }
            "/mcp" => self.guard(request),
            _ => Reply::status(404),
        }
    }

    fn issue(&mut self, is_proven: bool) -> Reply {
        let refusal = (!is_proven).then(|| (400, json!({"error": "invalid_grant"})));
        if let Some((status, body)) = self.outage.clone().or(refusal) {
            return Reply::json(status, &body);
        }
        self.issued += 1;
        let (access, refresh) = (access(self.issued), format!("refresh-{}", self.issued));
        let tokens = json!({"token_type": "Bearer", "access_token": access, "refresh_token": refresh, "expires_in": self.life});
        Reply::json(200, &tokens)
    }

    fn guard(&self, request: &Request) -> Reply {
        let is_good = |number| request.header("authorization") == Some(&format!("Bearer {}", access(number)));
        let challenge =
            |rest: &str| format!(r#"Bearer resource_metadata="{}/about", {rest}"#, request.origin());
        match self.needs.filter(|scope| request.rpc() == "tools/call" && !self.scopes.contains(scope)) {
            _ if !(self.oldest_good..=self.issued).any(is_good) => {
                Reply::status(401).with("WWW-Authenticate", &challenge(r#"scope="read""#))
            }
            Some(scope) => Reply::status(403).with(
                "WWW-Authenticate",
                &challenge(&format!(r#"error="insufficient_scope", scope="{scope}""#)),
            ),
            None => plain(request),
        }
    }
}

/// Fetches a page, and returns where it redirects to.
pub fn visit(page: &str) -> Option<String> {
    let page: Url = page.parse().unwrap();
    let response = blocking_client(&page).unwrap().get(page).send().unwrap();
    Some(response.headers().get("location")?.to_str().unwrap().to_owned())
}

/// Runs `guard login`. `browser` is given the page to open, and returns what to paste.
pub fn log_in_by(command: &mut Command, browser: impl FnOnce(&str) -> Option<String>) -> Ran {
    use std::io::Write as _;
    command.arg("--no-browser").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (mut browser, mut err) = (Some(browser), String::new());
    for line in BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap) {
        let pasted = browser.take_if(|_| line.starts_with("  http")).and_then(|browser| browser(line.trim()));
        pasted.into_iter().for_each(|address| writeln!(child.stdin.as_ref().unwrap(), "{address}").unwrap());
        err += &(line + "\n");
    }
    let output = child.wait_with_output().unwrap();
    Ran { code: output.status.code().unwrap(), out: String::from_utf8(output.stdout).unwrap(), err }
}

/// The same, with a person who agrees.
pub fn log_in(command: &mut Command) -> Ran {
    log_in_by(command, |page| visit(&visit(page).unwrap()))
}
