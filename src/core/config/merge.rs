//! Several configs as one. Each lies over those before it.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{Config, ConfigError, Texts};
use crate::core::policy::Policy;
use crate::core::util::document::Document;
use crate::core::util::paths::Places;

/// Objects are merged key by key and lists are joined, but for these, which a later config replaces
/// whole. `/*` stands for each member.
const REPLACED: &[&str] = &[
    "/approvals/authorized_keys",
    "/approvals/notify",
    "/credentials/*",
    "/default_scope",
    "/downstream_servers",
    "/egress/allowed_domains",
    "/export",
    "/kill_files",
    "/listen",
    "/persistence",
    "/policy",
    "/programs/*",
    "/sentinels",
    "/tool_defaults/*",
];

/// The keys by which a config says which policy decides.
const POLICY_KEYS: [&str; 2] = ["policy", "auto_approve_ceiling"];

#[derive(Clone)]
pub(super) struct Merged {
    pub config: Config,
    /// That of the last config to give one.
    pub policy: Arc<Policy>,
    pub policy_file: Option<Document>,
    /// The policy files of the configs before that one. What their rules hold or deny stays so.
    pub outer_policies: Vec<Arc<Policy>>,
}

impl Merged {
    pub fn builtin() -> Self {
        Self::alone(Config::builtin(), Policy::builtin(), None)
    }

    pub fn of<'a>(layers: impl IntoIterator<Item = &'a Texts>, places: &Places) -> Result<Self, ConfigError> {
        let mut below: Option<(&Texts, Self, Option<Value>)> = None;
        for texts in layers {
            let (config, policy) = texts.parse(places)?;
            let own = Self::alone(config, policy, texts.policy.clone());
            below = Some(match below {
                // An Agent Wall file is in another format, and stands alone.
                Some((earlier, under, keys)) if own.is_json() && under.is_json() => {
                    let mut keys = keys.map_or_else(|| earlier.config.parse(), Ok)?;
                    (texts, own.over(under, &mut keys, texts)?, Some(keys))
                }
                _ => (texts, own, None),
            });
        }
        Ok(below.map_or_else(Self::builtin, |(_, merged, _)| merged))
    }

    fn alone(config: Config, policy: Policy, policy_file: Option<Document>) -> Self {
        Self { config, policy: Arc::new(policy), policy_file, outer_policies: Vec::new() }
    }

    fn is_json(&self) -> bool {
        self.config.agent_wall.is_none()
    }

    /// `keys` are what `under` says, and become what both do.
    fn over(self, mut under: Self, keys: &mut Value, texts: &Texts) -> Result<Self, ConfigError> {
        let own: Value = texts.config.parse()?;
        let gives = |key: &&str| own.get(key).is_some_and(|value| !value.is_null());
        if texts.policy.is_some() || POLICY_KEYS.iter().any(gives) {
            keys.as_object_mut()
                .into_iter()
                .for_each(|keys| keys.retain(|key, _| !POLICY_KEYS.contains(&&**key)));
            under.outer_policies.extend(under.policy_file.is_some().then_some(under.policy));
            under = Self { outer_policies: under.outer_policies, ..self };
        }
        lay_over(keys, own, "");
        let config = Config::parse(&Document { path: texts.config.path.clone(), text: keys.to_string() })?;
        Ok(Self { config, ..under })
    }
}

/// `at` is where `under` is in the config, as a JSON pointer.
fn lay_over(under: &mut Value, over: Value, at: &str) {
    match (under, over) {
        (Value::Object(under), Value::Object(over)) => lay_members_over(under, over, at),
        (Value::Array(under), Value::Array(mut over)) => {
            over.retain(|item| !under.contains(item));
            under.extend(over);
        }
        (under, over) => *under = over,
    }
}

fn lay_members_over(under: &mut Map<String, Value>, over: Map<String, Value>, at: &str) {
    let replaces_each = REPLACED.iter().any(|listed| listed.strip_suffix("/*") == Some(at));
    for (key, value) in over {
        let within = format!("{at}/{key}");
        match under.get_mut(&key) {
            Some(old) if !replaces_each && !REPLACED.contains(&within.as_str()) => {
                lay_over(old, value, &within)
            }
            _ => drop(under.insert(key, value)),
        }
    }
}
