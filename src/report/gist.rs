//! Stored content, cut to a size that can be read.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use serde::Serialize;

use super::{Detail, WITHHELD};
use crate::core::log::{Content, ContentReader};
use crate::core::util::json::{Json, Kind, Node};
use crate::core::util::text::{clip, clip_middle, ends};

/// How much a line keeps of any value but a command.
const VALUE_CHARS: usize = 200;
/// Shared evenly among a call's fields, so that a long body cannot push an address out of sight.
const FIELDS_CHARS: usize = 2400;
const MAX_FIELDS: usize = 24;
const COMMAND: &str = "command";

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
    /// All of it, or else its start.
    pub value: String,
    /// The bytes cut from between `value` and `end`.
    pub left_out: usize,
    pub end: String,
    /// For a line, with paths given from the project's root.
    short: String,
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

    /// One argument, as the line has it.
    pub fn short(&self, name: &str) -> Option<&str> {
        self.fields().iter().find(|field| field.name == name).map(|field| &*field.short)
    }

    pub(super) fn content(&self) -> Option<&Content> {
        self.0.0.as_ref()
    }

    /// Damaged content is already a fault among the report's answers.
    pub(super) fn json(&self, reader: &mut ContentReader) -> Option<Json> {
        reader.json(self.content()?).ok()
    }

    /// Every argument by name. `root` is the project's.
    pub(super) fn read_arguments(&self, reader: &mut ContentReader, root: Option<&str>, detail: Detail) {
        self.read(reader, |arguments| {
            let fields = Field::some_of(arguments, root.filter(|root| root.len() > 1), detail);
            if fields.is_empty() {
                return Summary::of(&clip(&whole(arguments), VALUE_CHARS));
            }
            let pairs: Vec<_> =
                fields.iter().map(|field| format!("{}: {}", field.name, field.short)).collect();
            Summary { line: pairs.join(", "), fields }
        });
    }

    /// What a prompt or a result says, however its client wraps that. An exit code comes first.
    pub(super) fn read_text(&self, reader: &mut ContentReader, detail: Detail) {
        self.read(reader, |said| {
            let (mut codes, mut texts) = (Vec::new(), Vec::new());
            said.for_each_leaf(&mut |leaf| {
                let key = leaf.key.and_then(Node::text).unwrap_or_default();
                match leaf.value.kind() {
                    Kind::String if key != "type" => texts.extend(leaf.value.text()),
                    Kind::Number if key.starts_with("exit") || key == "code" => {
                        codes.push(Cow::Owned(format!("{key}: {}", leaf.value.raw())));
                    }
                    _ => {}
                }
            });
            let lines: Vec<_> =
                codes.iter().chain(&texts).map(|it| it.trim()).filter(|it| !it.is_empty()).collect();
            Summary::of(&clip_middle(&lines.join("\n"), detail.chars))
        });
    }

    fn read(&self, reader: &mut ContentReader, summarise: impl Fn(Node) -> Summary) {
        self.0.1.get_or_init(|| match self.json(reader) {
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
        Self { line: line.to_owned(), fields: Vec::new() }
    }
}

impl Field {
    /// The members of an object, with nothing cut.
    pub fn all_of(arguments: Node) -> Vec<Self> {
        arguments.members().map(|(name, value)| Self::new(&whole(name), &whole(value), usize::MAX)).collect()
    }

    fn some_of(arguments: Node, root: Option<&str>, detail: Detail) -> Vec<Self> {
        let count = arguments.members().count();
        let (most, share) = match detail.chars {
            usize::MAX => (usize::MAX, usize::MAX),
            _ => (MAX_FIELDS, FIELDS_CHARS / count.clamp(1, MAX_FIELDS)),
        };
        let field = |(name, value): (Node, Node)| {
            let (name, value) = (whole(name), whole(value));
            let (chars, in_line) =
                if name == COMMAND { (detail.chars, detail.chars) } else { (share, VALUE_CHARS) };
            let short = root.map_or(Cow::Borrowed(&*value), |root| within(root, &name, &value));
            Self {
                short: clip_middle(&short, in_line.min(chars)).into_owned(),
                ..Self::new(&name, &value, chars)
            }
        };
        let more = format!("and {} more", count.saturating_sub(most));
        let rest = (count > most).then(|| Self { short: more.clone(), ..Self::new("…", &more, share) });
        arguments.members().take(most).map(field).chain(rest).collect()
    }

    /// With at most `chars` characters of its value.
    pub fn new(name: &str, whole: &str, chars: usize) -> Self {
        let (value, end) = ends(whole, chars).unwrap_or((whole, ""));
        let (name, left_out) = (clip(name, chars).into_owned(), whole.len() - value.len() - end.len());
        Self { name, value: value.to_owned(), left_out, end: end.to_owned(), short: String::new() }
    }
}

fn whole(value: Node<'_>) -> Cow<'_, str> {
    value.text().unwrap_or_else(|| value.compact())
}

/// A path, or the paths in a command, as seen from `root`. A command that goes elsewhere is left as it is.
fn within<'v>(root: &str, name: &str, value: &'v str) -> Cow<'v, str> {
    if !value.contains(root) {
        return value.into();
    }
    if name != COMMAND {
        return match value.strip_prefix(root) {
            Some("" | "/") => ".",
            rest => rest.and_then(|rest| rest.strip_prefix('/')).unwrap_or(value),
        }
        .into();
    }
    let command = value.strip_prefix(&format!("cd {root} && ")).unwrap_or(value);
    if command.contains("cd ") || command.contains("pushd ") {
        return value.into();
    }
    [' ', '"', '\'', '='].iter().fold(command.into(), |text, before| {
        text.replace(&format!("{before}{root}/"), &format!("{before}./")).into()
    })
}
