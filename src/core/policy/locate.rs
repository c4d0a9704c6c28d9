//! Where a rule stands in its file.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_saphyr::Spanned;

use crate::core::util::document::{Document, DocumentError};
use crate::core::util::json::Json;

/// The line and column at which each of a policy's rules starts.
pub struct RulePlaces<'a> {
    document: &'a Document,
    starts: Vec<(usize, usize)>,
}

impl<'a> RulePlaces<'a> {
    pub fn of(document: &'a Document) -> Self {
        Self { document, starts: in_json(&document.text).or_else(|| in_yaml(document)).unwrap_or_default() }
    }

    /// The line and column of the rule at `at`.
    pub fn start(&self, at: usize) -> Option<(usize, usize)> {
        self.starts.get(at).copied()
    }

    /// How many rules the file has.
    pub fn count(&self) -> usize {
        self.starts.len()
    }

    pub fn mistake(&self, at: usize, message: String) -> DocumentError {
        let (line, column) = self.start(at).unwrap_or((1, 1));
        self.document.mistake(line, column, message)
    }
}

fn in_json(text: &str) -> Option<Vec<(usize, usize)>> {
    let json = Json::parse(text).ok()?;
    let (mut read, mut line, mut column) = (0, 1, 1);
    let start = |offset: usize| {
        for c in text.get(read..offset).unwrap_or_default().chars() {
            (line, column) = if c == '\n' { (line + 1, 1) } else { (line, column + 1) };
        }
        read = offset;
        (line, column)
    };
    Some(json.node().get("rules")?.items().map(|rule| rule.span().start).map(start).collect())
}

fn in_yaml(document: &Document) -> Option<Vec<(usize, usize)>> {
    #[derive(Deserialize)]
    struct Top {
        rules: Vec<Spanned<IgnoredAny>>,
    }
    let places = document.parse_yaml::<Top>().ok()?.rules.into_iter().map(|rule| rule.referenced);
    Some(places.map(|place| (place.line() as usize, place.column() as usize)).collect())
}
