//! Stored content in a line or two.

use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::WITHHELD;
use crate::core::log::{Content, ContentReader};
use crate::core::util::json::Node;
use crate::core::util::text::clip;

/// How much of one value a line keeps.
const VALUE_CHARS: usize = 200;
const LINE_CHARS: usize = 600;
/// Shared evenly among a call's fields, so that a long body cannot push an address out of sight.
const FIELDS_CHARS: usize = 2400;
const MAX_FIELDS: usize = 24;

/// Content that is read only if its row is still in the report at the end, and then only once,
/// however many reports a projection gives.
#[derive(Clone, Debug)]
pub struct Gist(Arc<(Option<Content>, OnceLock<Summary>)>);

#[derive(Debug, Default)]
struct Summary {
    line: String,
    fields: Vec<Field>,
}

/// One argument of a call.
#[derive(Debug)]
pub struct Field {
    pub name: String,
    pub value: String,
    /// The bytes cut from the end of the value.
    pub left_out: usize,
}

impl Gist {
    pub fn later(content: &Content) -> Self {
        Self(Arc::new((Some(content.clone()), OnceLock::new())))
    }

    pub fn withheld() -> Self {
        Self(Arc::new((None, Summary::of(WITHHELD).into())))
    }

    pub fn text(&self) -> &str {
        self.0.1.get().map_or("", |summary| &summary.line)
    }

    /// Empty unless the content is an object that could be read.
    pub fn fields(&self) -> &[Field] {
        self.0.1.get().map_or(&[], |summary| &summary.fields)
    }

    /// Every argument by name, with long values cut short.
    pub fn read_arguments(&self, reader: &mut ContentReader) {
        self.read(reader, |arguments| {
            let fields = Field::some_of(arguments);
            if fields.is_empty() {
                return Summary::of(&words(arguments));
            }
            let pair = |field: &Field| format!("{}: {}", field.name, clip(&field.value, VALUE_CHARS));
            let line = fields.iter().map(pair).collect::<Vec<_>>().join(", ");
            Summary { fields, ..Summary::of(&line) }
        });
    }

    /// Damaged content is already a fault among the report's answers.
    fn read(&self, reader: &mut ContentReader, summarise: impl Fn(Node) -> Summary) {
        let (content, summary) = &*self.0;
        summary.get_or_init(|| match content.as_ref().and_then(|content| reader.json(content).ok()) {
            Some(json) => summarise(json.node()),
            None => Summary::of("(missing or changed)"),
        });
    }
}

impl Serialize for Gist {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.text())
    }
}

impl Summary {
    fn of(line: &str) -> Self {
        Self { line: clip(line, LINE_CHARS).into_owned(), fields: Vec::new() }
    }
}

impl Field {
    /// The members of an object, with nothing cut.
    pub fn all_of(arguments: Node) -> Vec<Self> {
        arguments.members().map(|(name, value)| Self::new(name, value, usize::MAX)).collect()
    }

    fn some_of(arguments: Node) -> Vec<Self> {
        let count = arguments.members().count();
        let share = FIELDS_CHARS / count.clamp(1, MAX_FIELDS);
        let kept = arguments.members().take(MAX_FIELDS).map(|(name, value)| Self::new(name, value, share));
        let rest = (count > MAX_FIELDS).then(|| Self {
            name: "…".to_owned(),
            value: format!("and {} more", count - MAX_FIELDS),
            left_out: 0,
        });
        kept.chain(rest).collect()
    }

    fn new(name: Node, value: Node, chars: usize) -> Self {
        let whole = value.text().unwrap_or_else(|| value.compact());
        let value: String = whole.chars().take(chars).collect();
        let name = clip(&name.text().unwrap_or_default(), chars).into_owned();
        Self { name, left_out: whole.len() - value.len(), value }
    }
}

fn words(value: Node) -> String {
    clip(&value.text().unwrap_or_else(|| value.compact()), VALUE_CHARS).into_owned()
}
