//! The token of a stored login, as a running proxy uses it.

use tokio::sync::Mutex;
use tokio::task::spawn_blocking;

use crate::core::util::files::Stamp;
use crate::proxy::oauth::{self, Challenge, OAuthError, Record, Store, Tokens};

pub struct Bearer {
    store: Store,
    /// Whether a login that was made under another name is left alone.
    is_bound: bool,
    /// The file is watched, so that a login, a logout or another process's renewal takes effect at once.
    seen: Mutex<Option<Seen>>,
}

struct Seen {
    stamp: Stamp,
    tokens: Option<Tokens>,
    asked: Option<Challenge>,
}

impl Bearer {
    pub fn new(store: Store) -> Self {
        Self { store, is_bound: false, seen: Mutex::default() }
    }

    pub fn bound_to_its_name(self) -> Self {
        Self { is_bound: true, ..self }
    }

    fn is_withheld(&self, record: &Record) -> bool {
        self.is_bound && record.login.is_some() && record.server != *self.store.server()
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// A token that could not be renewed early is tried all the same, since it may still be good.
    pub async fn current(&self) -> Option<Tokens> {
        let mut seen = self.seen.lock().await;
        let stamp = self.store.stamp();
        if seen.as_ref().is_none_or(|seen| seen.stamp != stamp) {
            let record = self.store.read().ok().flatten().filter(|record| !self.is_withheld(record));
            let (login, asked) = record.map_or((None, None), |record| (record.login, record.asked));
            *seen = Some(Seen { stamp, tokens: login.and_then(|login| login.tokens), asked });
        }
        let tokens = seen.as_ref()?.tokens.clone()?;
        if tokens.is_due() {
            Some(self.renewed(&tokens).await.ok().flatten().unwrap_or(tokens))
        } else {
            Some(tokens)
        }
    }

    /// It runs to its end even if the request that wanted it is cancelled, so no new token is lost.
    pub async fn renewed(&self, stale: &Tokens) -> Result<Option<Tokens>, OAuthError> {
        let (store, stale) = (self.store.clone(), stale.clone());
        let renewal = spawn_blocking(move || oauth::renew(&store, &stale)).await;
        renewal.unwrap_or_else(|error| Err(OAuthError::Unusable(error.to_string())))
    }

    /// Leaves what the server asks for where `guard login` and `doctor` find it. Neither depends on that.
    pub async fn note(&self, asked: Option<Challenge>) {
        if self.store.read().ok().flatten().is_some_and(|record| self.is_withheld(&record)) {
            return;
        }
        let store = self.store.clone();
        let _ = spawn_blocking(move || store.note(asked)).await;
    }

    /// Whether an earlier refusal is on file that an accepted request disproves.
    pub async fn was_refused(&self) -> bool {
        let seen = self.seen.lock().await;
        seen.as_ref().and_then(|seen| seen.asked.as_ref()).is_some_and(|asked| !asked.wants_more_scope())
    }
}
