//! Patterns over an argument's text.

use std::sync::OnceLock;

use regex::{Regex, RegexBuilder};
use regex_syntax::hir::{Hir, HirKind};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::core::util::pattern::{BadPattern, Sketch, levelled, stars};

/// The whole value, where `*` stands for any text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(from = "String", into = "String")]
#[schemars(with = "String", inline)]
pub struct Glob {
    written: String,
    folded: String,
}

impl Glob {
    pub fn as_str(&self) -> &str {
        &self.written
    }

    pub fn fits(&self, text: &str, ignore_case: bool) -> bool {
        stars(&self.written, text) || (ignore_case && stars(&self.folded, &levelled(text)))
    }

    pub fn needs(&self) -> Sketch {
        Sketch::of_words(self.folded.split('*'))
    }
}

impl From<String> for Glob {
    fn from(written: String) -> Self {
        Self { folded: levelled(&written).into_owned(), written }
    }
}

impl From<Glob> for String {
    fn from(glob: Glob) -> Self {
        glob.written
    }
}

/// A regular expression, found anywhere in the value unless `^` and `$` anchor it.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String", inline)]
pub struct Expression {
    written: String,
    needs: Sketch,
    /// Compiled when first needed: checking the syntax is enough at load.
    exact: OnceLock<Option<Regex>>,
    caseless: OnceLock<Option<Regex>>,
}

impl Expression {
    pub fn as_str(&self) -> &str {
        &self.written
    }

    /// None if the expression is too large to compile.
    pub fn fits(&self, text: &str, ignore_case: bool) -> Option<bool> {
        let compiled = if ignore_case { &self.caseless } else { &self.exact };
        let build = || RegexBuilder::new(&self.written).case_insensitive(ignore_case).build().ok();
        let regex = compiled.get_or_init(build).as_ref()?;
        Some(regex.is_match(text) || (ignore_case && !text.is_ascii() && regex.is_match(&levelled(text))))
    }

    pub fn needs(&self) -> Sketch {
        self.needs
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}

impl TryFrom<String> for Expression {
    type Error = BadPattern;

    fn try_from(written: String) -> Result<Self, BadPattern> {
        let syntax = regex_syntax::parse(&written).map_err(|error| {
            let error = error.to_string();
            let cause = error.rsplit("error: ").next().unwrap_or_default();
            BadPattern::new(&written, format!("is not a regular expression: {cause}"))
        })?;
        Ok(Self { needs: required(&syntax), written, exact: OnceLock::new(), caseless: OnceLock::new() })
    }
}

impl From<Expression> for String {
    fn from(expression: Expression) -> Self {
        expression.written
    }
}

/// The plain words that every match contains.
fn required(syntax: &Hir) -> Sketch {
    match syntax.kind() {
        HirKind::Literal(word) if word.0.is_ascii() => Sketch::of_words([word.0.to_ascii_lowercase()]),
        HirKind::Concat(parts) => parts.iter().map(required).fold(Sketch::default(), Sketch::with),
        HirKind::Capture(group) => required(&group.sub),
        _ => Sketch::default(),
    }
}
