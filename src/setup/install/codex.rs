//! Codex skips, without a word, any hook whose hash is not in its config.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::hooks::{Installed, events, installed};
use super::{InstallError, Plan, member, set};
use crate::core::model::Digest;
use crate::hooks::{Client, managed};

/// How Codex's config knows one hook.
pub struct Identity {
    key: String,
    hash: String,
}

impl Identity {
    pub fn of(file: &Path, event: &str, hook: &Installed) -> Self {
        let words =
            event.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase()));
        let event: String = words.skip(1).collect();
        let mut handler = json!({"async": false, "timeout": 600});
        for (key, value) in hook.handler.as_object().into_iter().flatten() {
            set(&mut handler, key, value.clone());
        }
        let mut group = hook.group.clone();
        set(&mut group, "hooks", json!([handler]));
        set(&mut group, "event_name", event.as_str());
        let canonical = serde_json_canonicalizer::to_string(&group).unwrap_or_default();
        let (at, index) = hook.place;
        Self {
            key: format!("{}:{event}:{at}:{index}", file.display()),
            hash: format!("sha256:{}", Digest::of(canonical)),
        }
    }

    pub fn is_trusted(&self, config: &Value) -> bool {
        config.pointer("/hooks/state").and_then(|states| states.get(&self.key)).is_some_and(|state| {
            state.get("trusted_hash") == Some(&json!(self.hash))
                && state.get("enabled") != Some(&json!(false))
        })
    }
}

/// An administrator's hooks need none.
pub fn needs_trust(hooks: &Path) -> bool {
    managed::file(Client::Codex).is_none_or(|managed| managed != hooks)
}

pub fn config_beside(hooks: &Path) -> PathBuf {
    hooks.with_file_name("config.toml")
}

/// Trusts Lodestar's own hooks in a file, and no others.
pub(super) fn trust(hooks: &Path, plan: &mut Plan) -> Result<(), InstallError> {
    let settings = plan.settings(hooks)?.value;
    let identities = events(Client::Codex)
        .iter()
        .flat_map(|(event, _)| installed(&settings, event).map(|hook| Identity::of(hooks, event, &hook)));
    plan.edit(&config_beside(hooks), |config| {
        let states = member(member(config, "hooks", json!({}))?, "state", json!({}))?;
        identities.for_each(|Identity { key, hash }| set(states, &key, json!({"trusted_hash": hash})));
        Ok(())
    })
}
