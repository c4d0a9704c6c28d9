//! The `persistence` key.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::core::model::{ActorId, Sensitivity};
use crate::core::approval::signing::PublicKey;

/// Where logs and beliefs go besides this machine.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(tag = "backend", rename_all = "snake_case", deny_unknown_fields)]
pub enum Persistence {
    /// Nowhere. This is the default.
    #[serde(alias = "local")]
    Memory {},
    /// To a PostgreSQL database that a team shares.
    Postgres(Postgres),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Postgres {
    /// The environment variable that holds the connection string.
    connection_string_env: Variable,
    /// Content more sensitive than this stays on its machine. By default, `internal`.
    #[serde(default)]
    pub sensitivity_ceiling: Sensitivity,
    /// The machines whose observations count as observed here. `lodestar team status` prints one's entry.
    #[serde(default)]
    pub trusted_hosts: Vec<TrustedHost>,
}

/// A machine, by the key that signs its logs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TrustedHost {
    pub name: ActorId,
    pub public_key: PublicKey,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
struct Variable(String);

impl TryFrom<String> for Variable {
    type Error = &'static str;

    /// The mistake to expect is the connection string itself, so the text is not repeated.
    fn try_from(name: String) -> Result<Self, Self::Error> {
        let is_name =
            !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        is_name
            .then_some(Self(name))
            .ok_or("give the name of an environment variable, such as LODESTAR_DATABASE")
    }
}

impl Default for Persistence {
    fn default() -> Self {
        Self::Memory {}
    }
}

impl Persistence {
    pub fn postgres(&self) -> Option<&Postgres> {
        match self {
            Self::Memory {} => None,
            Self::Postgres(postgres) => Some(postgres),
        }
    }

    /// Why an agent that is started from this environment would have the connection string, if it would.
    pub fn exposure(&self) -> Option<String> {
        let variable =
            self.variable().filter(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))?;
        Some(format!("${variable} is set, so an agent's commands can read the team's connection string"))
    }

    /// The variable that nothing governed may be given.
    pub fn variable(&self) -> Option<&str> {
        self.postgres().map(Postgres::variable)
    }
}

impl Postgres {
    /// The defaults, with the connection string in `variable`.
    pub fn in_variable(variable: &str) -> Result<Self, &'static str> {
        let connection_string_env = variable.to_owned().try_into()?;
        Ok(Self {
            connection_string_env,
            sensitivity_ceiling: Sensitivity::default(),
            trusted_hosts: Vec::new(),
        })
    }

    pub fn variable(&self) -> &str {
        &self.connection_string_env.0
    }
}
