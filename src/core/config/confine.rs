//! A server's `confine`.

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer};

use crate::core::model::hosts::Destination;

/// What a confined server gets beyond what its tools' grades give.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Confine {
    /// Files and folders that it may write to.
    pub allow_write: Vec<String>,
    /// Files and folders that it may read.
    pub allow_read: Vec<String>,
    /// The only hosts that it may reach.
    pub allow_hosts: Vec<Destination>,
}

/// `true`, or what it gets besides.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "it only describes the schema")]
pub enum ConfineSchema {
    Switch(bool),
    With(Confine),
}

impl Confine {
    /// Reads `true`, `false` or an object.
    pub fn read<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Self>, D::Error> {
        struct Either;
        impl<'de> Visitor<'de> for Either {
            type Value = Option<Confine>;

            fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.write_str("`true`, `false`, or an object with `allow_write`, `allow_read` or `allow_hosts`")
            }

            fn visit_bool<E>(self, is_on: bool) -> Result<Self::Value, E> {
                Ok(is_on.then(Confine::default))
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                Confine::deserialize(MapAccessDeserializer::new(map)).map(Some)
            }
        }
        input.deserialize_any(Either)
    }
}
