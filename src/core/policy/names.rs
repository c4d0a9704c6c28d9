//! Patterns over tool names.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::core::util::pattern::{BadPattern, List, Sketch, is_literal, levelled, stars};

/// Whole tool names such as `mcp.git.*`, where `*` stands for any text. `!` makes an exception.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct ToolPatterns(pub List<String>);

impl ToolPatterns {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn listed(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str).filter(|pattern| !pattern.starts_with('!'))
    }

    pub fn exceptions(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|pattern| pattern.strip_prefix('!'))
    }

    /// With nothing listed, every name but the exceptions is admitted.
    pub fn admit(&self, name: &str) -> bool {
        (self.listed().any(|pattern| stars(pattern, name)) || self.listed().next().is_none())
            && !self.exceptions().any(|pattern| stars(pattern, name))
    }

    pub fn name_effects(&self) -> bool {
        self.listed().any(|pattern| pattern.starts_with("effect"))
    }

    pub fn needs(&self) -> Vec<Sketch> {
        self.listed().map(|pattern| Sketch::of_words(levelled(pattern).split('*'))).collect()
    }
}

/// A tool's own name, without `mcp.<server>.` or `builtin.`, as a glob with `*`, `?`, `[a-z]` and `{a,b}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct BareName(String);

impl BareName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_literal(&self) -> bool {
        is_literal(&self.0) && !self.0.starts_with('!')
    }

    pub fn fits(&self, name: &str) -> bool {
        // A glob's `*` stops at a slash, and a server may put one in a name.
        if name.contains('/') {
            return fast_glob::glob_match(self.0.replace('/', "\0"), name.replace('/', "\0"));
        }
        fast_glob::glob_match(&self.0, name)
    }

    pub fn needs(&self) -> Sketch {
        Sketch::of_glob(&levelled(&self.0))
    }
}

impl TryFrom<String> for BareName {
    type Error = BadPattern;

    fn try_from(glob: String) -> Result<Self, BadPattern> {
        BadPattern::check_glob(&glob, &glob)?;
        Ok(Self(glob))
    }
}
