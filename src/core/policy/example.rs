//! Calls written out in a file, to hold a rule or a whole policy to what its author meant.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::core::model::{Call, Effect, ToolName};
use crate::core::util::json::Json;

/// A call that its rule must match, or must not. It is checked whenever the policy loads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Example {
    pub tool: String,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub arguments: Map<String, Value>,
    /// True unless given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matches: Option<bool>,
}

/// Cases for `lodestar policy test`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Cases {
    /// Where an editor finds this file's schema.
    #[serde(rename = "$schema", default)]
    _schema: Option<String>,
    pub cases: Vec<Case>,
}

/// A call, judged as the first of a session, and the verdict that it must get.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    #[serde(default)]
    pub name: Option<String>,
    pub tool: String,
    #[serde(default)]
    pub arguments: Map<String, Value>,
    pub expect: Effect,
    /// The rule or guard that must decide it.
    #[serde(default)]
    pub rule: Option<String>,
}

impl Example {
    pub fn call(&self) -> Call {
        call(&self.tool, &self.arguments)
    }
}

impl Case {
    pub fn call(&self) -> Call {
        call(&self.tool, &self.arguments)
    }
}

fn call(tool: &str, arguments: &Map<String, Value>) -> Call {
    // Both document readers stop at a nesting that the wire parser still takes.
    let arguments = Json::of(arguments).unwrap_or_default();
    Call::new(ToolName::from(tool), arguments)
}
