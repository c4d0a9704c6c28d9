//! Names that are checked once, at construction. Most become file names or parts of commands that
//! a person is told to type, so none can hold a slash or a control character. Only the two that
//! people choose, and never have to type, can hold a space.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A text that cannot be an id.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{text:?} is not a valid {what}: use 1 to {MAX_LENGTH} letters, digits or `{punctuation}`, starting with a letter, digit or `_`"
)]
pub struct BadId {
    what: &'static str,
    text: String,
    punctuation: &'static str,
}

const MAX_LENGTH: usize = 128;

fn is_valid(text: &str, punctuation: &str) -> bool {
    text.len() <= MAX_LENGTH
        && text.starts_with(starts_id)
        && text.chars().all(|c| c.is_alphanumeric() || punctuation.contains(c))
}

fn starts_id(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn make_valid(text: &str, punctuation: &str) -> String {
    let kept = text.trim_start_matches(|c| !starts_id(c)).chars();
    let mut id: String = kept
        .map(|c| if c.is_alphanumeric() || (punctuation.contains(c) && c != ' ') { c } else { '_' })
        .collect();
    id.truncate(id.floor_char_boundary(MAX_LENGTH));
    if id.is_empty() { "_".to_owned() } else { id }
}

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $what:literal, $punctuation:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(Arc<str>);

        impl $name {
            /// The nearest valid id to any text.
            pub fn lossy(text: &str) -> Self {
                Self(make_valid(text, $punctuation).into())
            }

            /// As it is written.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl std::str::FromStr for $name {
            type Err = BadId;

            fn from_str(text: &str) -> Result<Self, BadId> {
                if is_valid(text, $punctuation) {
                    return Ok(Self(text.into()));
                }
                Err(BadId { what: $what, text: text.chars().take(80).collect(), punctuation: $punctuation })
            }
        }

        impl TryFrom<String> for $name {
            type Error = BadId;

            fn try_from(text: String) -> Result<Self, BadId> {
                text.parse()
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "minLength": 1, "maxLength": MAX_LENGTH})
            }
        }
    };
}

id!(
    /// The folder that a project's sessions are kept in.
    ProjectId, "project id", "_-. :@+"
);
id!(
    /// One agent conversation, and the name of its log.
    SessionId, "session id", "_-.:@+"
);
id!(
    /// An agent, an approver or a part of Lodestar.
    ActorId, "actor id", "_-. :@+"
);
id!(
    /// One proposed call.
    ActionId, "action id", "-"
);
id!(
    /// One choice that an agent declared.
    DecisionId, "decision id", "-"
);
id!(
    /// One request for a person's decision.
    RequestId, "request id", "-"
);
id!(
    /// The operator's name for a server. It has no dot, so `mcp.<server>.<tool>` splits one way.
    ServerName, "server name", "_-"
);

/// Random from the first digit, so that a short prefix is enough to type.
fn random_hex() -> Arc<str> {
    hex::encode(rand::random::<[u8; 8]>()).into()
}

impl SessionId {
    /// The log in which a project's imports and revisions are recorded.
    pub(crate) fn of_memory() -> Self {
        Self("memory".into())
    }

    /// A new one.
    pub fn random() -> Self {
        Self(format!("session-{}", uuid::Builder::from_random_bytes(rand::random()).into_uuid()).into())
    }
}

impl ActionId {
    pub(crate) fn random() -> Self {
        Self(random_hex())
    }
}

impl DecisionId {
    pub(crate) fn random() -> Self {
        Self(random_hex())
    }
}

impl RequestId {
    pub(crate) fn random() -> Self {
        Self(random_hex())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    #[test]
    fn an_id_cannot_leave_its_folder_or_pass_for_a_flag() {
        for text in ["", "..", "../x", "a/b", ".hidden", "-rf", " a", "a\n"] {
            assert!(text.parse::<ProjectId>().is_err(), "{text:?}");
        }
        assert!("agent:claude-code".parse::<ActorId>().is_ok());
        assert!("My Project".parse::<ProjectId>().is_ok());
        assert!("a b".parse::<SessionId>().is_err());
    }

    proptest! {
        #![proptest_config(seeded(128))]

        #[test]
        fn any_text_has_a_valid_nearest_id(text in ".{0,200}") {
            let id = SessionId::lossy(&text);
            prop_assert_eq!(id.as_str().parse::<SessionId>(), Ok(id));
        }
    }
}
