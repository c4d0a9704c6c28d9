//! The credentials that the user already has, and which request each may be lent to. They are found and
//! kept outside the sandbox. A host gets only the one that the user's own settings give that host.

mod forges;
mod found;
mod git;
mod registries;
#[cfg(test)]
mod tests;
mod user;

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock};
use std::time::{Duration, Instant};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
pub use found::replace_configured;
use hyper::header::{AUTHORIZATION, HeaderName, HeaderValue};
use url::Url;
pub use user::User;
#[cfg(not(public_only))]
pub use {registries::ini, user::in_netrc};

use super::Door;
use super::http::Carried;
use crate::core::config::{BaseUrl, Enclosure};
use crate::core::util::locked;

/// What a tool inside is given, so that it believes that it is logged in. It is no secret, and no host takes it.
pub const STAND_IN: &str = "lodestar-stand-in";

/// After this, the user's settings are read again, and commands are run again.
const MAX_AGE: Duration = Duration::from_secs(15 * 60);
/// The same, once a host has answered 401.
const MAX_DOUBTED_AGE: Duration = Duration::from_secs(2);
const MAX_REPOSITORIES: usize = 256;

/// A header to add to a request. It has no `Debug`, and is never serialised.
pub struct Credential {
    pub header: HeaderName,
    pub value: HeaderValue,
    /// What must not come back.
    pub secrets: Vec<String>,
}

/// What a request is for, and what it came with.
#[derive(Clone, Copy)]
pub enum Purpose {
    Api(Carried),
    Git(Carried),
}

/// One credential, and where it is good.
struct Login {
    base: BaseUrl,
    kind: Kind,
    source: Source,
    credential: OnceLock<Result<Arc<Credential>, String>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    /// The config's. It takes the place of whatever a request has in that header.
    Configured,
    /// For a forge's API, or a private index.
    Offered,
    /// Only for a request with a stand-in, under its base or with this in its path on the same host.
    Asked(Option<&'static str>),
    /// For git on a forge, where git has none of its own.
    Git,
}

#[derive(Clone)]
struct Source {
    header: String,
    form: Form,
    secret: Secret,
}

#[derive(Clone)]
enum Form {
    /// What comes before and after the secret.
    Between(String, String),
    /// The secret is this user's password.
    Basic(String),
}

#[derive(Clone)]
enum Secret {
    Known(String),
    /// By this program, with these arguments.
    Printed(Vec<String>),
    /// Why there is none.
    Missing(String),
}

pub struct Lender {
    user: User,
    known: RwLock<Arc<Known>>,
}

struct Known {
    since: Instant,
    is_doubted: AtomicBool,
    logins: Vec<Login>,
    /// What git's helpers gave, by repository.
    from_git: Mutex<HashMap<String, Option<Arc<Credential>>>>,
}

impl Lender {
    pub fn new(user: User, found: found::Found) -> Self {
        Self { user, known: RwLock::new(Known::of(found)) }
    }

    /// Says what the sandbox can write to. No program is run, for a credential, until that is known.
    pub fn beware_of(&self, enclosure: &Enclosure) {
        let _ = self.user.enclosure.set(enclosure.clone());
    }

    /// As [`Lender::find`] for an API, or `None` if that would block.
    pub fn at_hand(&self, url: &Url, carried: Carried) -> Option<Option<Arc<Credential>>> {
        let known = self.known.try_read().ok().filter(|known| known.is_fresh())?;
        match known.login(url, Purpose::Api(carried)) {
            Some(login) => login.credential.get()?.clone().ok().map(Some),
            None => Some(None),
        }
    }

    /// Whether the config gives an address a credential.
    pub fn is_configured(&self, url: &Url) -> bool {
        self.user.credentials.keys().any(|base| base.has_origin_of(url) && base.rest_of(url).is_some())
    }

    /// The credential for a request, if there is one. It may wait for a program. `door` learns to mask it.
    pub fn find(&self, url: &Url, purpose: Purpose, door: &Door) -> Result<Option<Arc<Credential>>, String> {
        self.find_telling(url, purpose, &|credential| {
            let name = url.host_str().unwrap_or_default();
            credential.secrets.iter().for_each(|secret| door.learn_credential(name, secret));
        })
    }

    fn find_telling(
        &self,
        url: &Url,
        purpose: Purpose,
        tell: &dyn Fn(&Credential),
    ) -> Result<Option<Arc<Credential>>, String> {
        let known = self.fresh();
        let login = known.login(url, purpose);
        if matches!(purpose, Purpose::Git(carried) if carried != Carried::Own)
            && login.is_none_or(|login| login.kind != Kind::Configured)
            && let Some(credential) = known.ask_git(&self.user, url, tell)
        {
            return Ok(Some(credential));
        }
        let Some(login) = login else { return Ok(None) };
        let resolve = || login.source.resolve(&self.user).inspect(|credential| tell(credential));
        let why = match login.credential.get_or_init(resolve) {
            Ok(credential) => return Ok(Some(Arc::clone(credential))),
            Err(why) => why,
        };
        if login.kind != Kind::Configured && !matches!(purpose, Purpose::Api(Carried::StandIn)) {
            return Ok(None);
        }
        self.doubt();
        Err(format!("Lodestar's broker cannot get your credential for {}: {why}", url.authority()))
    }

    /// A credential has failed, and the user may have renewed it since it was found.
    pub fn doubt(&self) {
        if let Ok(known) = self.known.try_read() {
            known.is_doubted.store(true, Ordering::Relaxed);
        }
    }

    fn fresh(&self) -> Arc<Known> {
        let known = Arc::clone(&self.known.read().unwrap_or_else(PoisonError::into_inner));
        if known.is_fresh() {
            return known;
        }
        let mut known = self.known.write().unwrap_or_else(PoisonError::into_inner);
        if !known.is_fresh() {
            *known = Known::of(self.user.find());
        }
        Arc::clone(&known)
    }
}

impl Known {
    fn of(found: found::Found) -> Arc<Self> {
        let (is_doubted, from_git) = Default::default();
        Arc::new(Self { since: Instant::now(), is_doubted, logins: found.logins, from_git })
    }

    fn is_fresh(&self) -> bool {
        self.since.elapsed() < if self.is_doubted.load(Ordering::Relaxed) { MAX_DOUBTED_AGE } else { MAX_AGE }
    }

    /// The config's, or else the one with the nearest base, and of those the first that was found.
    fn login(&self, url: &Url, purpose: Purpose) -> Option<&Login> {
        let rank = |login: &&Login| {
            let nearness = login.base.rest_of(url).map(|rest| url.path().len() - rest.len());
            (login.kind == Kind::Configured, nearness)
        };
        self.logins.iter().rev().filter(|login| login.serves(url, purpose)).max_by_key(rank)
    }

    fn ask_git(&self, user: &User, url: &Url, tell: &dyn Fn(&Credential)) -> Option<Arc<Credential>> {
        let repository = git::repository(url);
        let mut known = locked(&self.from_git);
        if let Some(credential) = known.get(repository.as_str()) {
            return credential.clone();
        }
        let credential = git::login(user, &repository).and_then(|login| login.resolve(user).ok());
        credential.as_deref().into_iter().for_each(tell);
        if known.len() >= MAX_REPOSITORIES {
            known.clear();
        }
        known.insert(repository.into(), credential.clone());
        credential
    }
}

impl Login {
    fn serves(&self, url: &Url, purpose: Purpose) -> bool {
        let is_under = self.base.rest_of(url).is_some();
        let suits = match (self.kind, purpose) {
            (Kind::Configured, _) => is_under,
            (Kind::Offered, Purpose::Api(carried)) | (Kind::Git, Purpose::Git(carried)) => {
                is_under && carried != Carried::Own
            }
            (Kind::Asked(also), Purpose::Api(carried)) => {
                carried == Carried::StandIn
                    && (is_under || also.is_some_and(|part| url.path().contains(part)))
            }
            (Kind::Offered | Kind::Asked(_), Purpose::Git(_)) | (Kind::Git, Purpose::Api(_)) => false,
        };
        suits && self.base.has_origin_of(url)
    }
}

impl Source {
    /// An `Authorization` header, in which `scheme` comes before the secret.
    fn token(scheme: &str, secret: Secret) -> Self {
        Self {
            header: AUTHORIZATION.to_string(),
            form: Form::Between(scheme.to_owned(), String::new()),
            secret,
        }
    }

    fn basic(user: &str, secret: Secret) -> Self {
        Self { header: AUTHORIZATION.to_string(), form: Form::Basic(user.to_owned()), secret }
    }

    /// No error quotes the secret.
    fn resolve(&self, user: &User) -> Result<Arc<Credential>, String> {
        let secret = match &self.secret {
            Secret::Known(secret) => secret.clone(),
            Secret::Printed(words) => user.printed(words)?,
            Secret::Missing(why) => return Err(why.clone()),
        };
        let (value, secrets) = match &self.form {
            Form::Between(before, after) => (format!("{before}{secret}{after}"), vec![secret]),
            Form::Basic(name) => {
                let pair = STANDARD.encode(format!("{name}:{secret}"));
                // Some hosts take a token as the user's name, with a fixed password or none.
                let is_token = matches!(secret.as_str(), "" | "x-oauth-basic");
                (format!("Basic {pair}"), vec![if is_token { name.clone() } else { secret }, pair])
            }
        };
        let mut value = HeaderValue::try_from(value).map_err(|_| "it is not one line of plain text")?;
        value.set_sensitive(true);
        let header = HeaderName::try_from(&self.header).map_err(|error| error.to_string())?;
        Ok(Arc::new(Credential { header, value, secrets }))
    }
}
