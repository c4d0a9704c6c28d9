//! Stored content in a line or two.

use serde::Serialize;

use crate::core::json::{Json, Node};
use crate::core::log::{Content, ContentReader};
use crate::core::text::clip;

/// How much of one value a gist keeps.
const VALUE_CHARS: usize = 200;
const GIST_CHARS: usize = 600;

/// Content that is read only if its row is still in the report at the end.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Gist {
    #[serde(skip)]
    content: Content,
    pub text: String,
}

impl Gist {
    pub fn later(content: &Content) -> Self {
        Self { content: content.clone(), text: String::new() }
    }

    /// Every argument by name, with long values cut short.
    pub fn read_arguments(&mut self, reader: &mut ContentReader) {
        self.read(reader, |arguments| {
            let pairs: Vec<_> =
                arguments.members().map(|(key, value)| format!("{}: {}", words(key), words(value))).collect();
            if pairs.is_empty() { words(arguments) } else { pairs.join(", ") }
        });
    }

    /// Damaged content is already a fault among the report's answers.
    fn read(&mut self, reader: &mut ContentReader, summarise: impl Fn(Node) -> String) {
        let summary = reader
            .json(&self.content)
            .map(|json: Json| clip(&summarise(json.node()), GIST_CHARS).into_owned());
        self.text = summary.unwrap_or_else(|_| "(missing or changed)".to_owned());
    }
}

fn words(value: Node) -> String {
    clip(&value.text().unwrap_or_else(|| value.compact()), VALUE_CHARS).into_owned()
}
