//! The HTTP headers that repeat parts of a stateless request. They are always made from the body,
//! and those that come in are checked against it, so that nothing between the two ends can act on
//! one while the gate judges the other.

use std::borrow::Cow;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::{Frame, meta};
use crate::core::util::json::{Json, Kind, Node};
use crate::core::util::text::clip;

pub const VERSION: &str = "mcp-protocol-version";
const METHOD: &str = "mcp-method";
const NAME: &str = "mcp-name";
const MARK: &str = "x-mcp-header";
const ENCODED: (&str, &str) = ("=?base64?", "?=");

/// Headers by their names, which are in lower case.
pub type Headers = Vec<(String, String)>;

/// What an HTTP transport must know about a frame for a server.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Label {
    /// A response has none.
    pub method: Option<String>,
    /// The id, if this is a request.
    pub request: Option<u64>,
    /// The request that this cancels.
    pub cancels: Option<u64>,
    pub stateless: bool,
    pub headers: Headers,
}

impl Label {
    /// `revision` is the one agreed with a legacy server, and `schema` that of the tool called.
    pub fn of(frame: &Frame, revision: Option<&str>, schema: Option<Node>) -> Self {
        Self::of_message(frame.to_json().node(), revision, schema)
    }

    pub(in crate::proxy) fn of_message(message: Node, revision: Option<&str>, schema: Option<Node>) -> Self {
        let method = message.get_text("method");
        let params = message.get("params").map(Node::to_json).unwrap_or_default();
        let stated = meta::get(params.node(), meta::VERSION).and_then(Node::text);
        let stated = stated.filter(|version| version == meta::STATELESS);
        let revision = stated.as_deref().or(revision).filter(|_| method.as_deref() != Some("initialize"));
        let mut headers: Headers =
            revision.map(|revision| (VERSION.to_owned(), encode(revision))).into_iter().collect();
        if let (Some(method), Some(_)) = (&method, &stated) {
            let values = standard(method, params.node()).chain(marked_values(&params, schema));
            headers.extend(values.filter_map(|(name, value)| Some((name, encode(&value?)))));
        }
        let cancelled = params.node().get("requestId");
        Self {
            request: message.get("id").filter(|_| method.is_some()).and_then(Node::as_number),
            cancels: cancelled
                .filter(|_| method.as_deref() == Some("notifications/cancelled"))
                .and_then(Node::as_number),
            stateless: stated.is_some(),
            method: method.map(Cow::into_owned),
            headers,
        }
    }
}

/// A header's name, and the text that the body gives it.
type Mirrored<'a> = (String, Option<Cow<'a, str>>);

fn standard<'a>(method: &'a str, params: Node<'a>) -> impl Iterator<Item = Mirrored<'a>> {
    let key = match method {
        "tools/call" | "prompts/get" => Some("name"),
        "resources/read" => Some("uri"),
        "tasks/get" | "tasks/update" | "tasks/cancel" => Some("taskId"),
        _ => None,
    };
    let name = key.map(|key| (NAME.to_owned(), params.get_text(key)));
    [(METHOD.to_owned(), Some(method.into()))].into_iter().chain(name)
}

fn marked_values<'a>(params: &'a Json, schema: Option<Node>) -> Vec<Mirrored<'a>> {
    let marks = schema.and_then(|schema| marks(schema).ok()).unwrap_or_default();
    let values = marks.into_iter().map(|(name, path)| {
        let arguments = params.node().get("arguments");
        let value = arguments.and_then(|root| path.iter().try_fold(root, |holder, key| holder.get(key)));
        let text = value.and_then(|value| match value.kind() {
            Kind::String => value.text(),
            Kind::Number => Some(decimal(value.raw())),
            Kind::Bool => Some(value.raw().into()),
            Kind::Null | Kind::Array | Kind::Object => None,
        });
        (format!("mcp-param-{name}"), text)
    });
    values.collect()
}

/// `42.0` is the integer 42.
fn decimal(number: &str) -> Cow<'_, str> {
    let whole = number.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
    whole.map_or(number, |(whole, _)| whole).into()
}

/// Refuses a stateless request whose standard headers are missing, or say something else.
pub fn check_standard(headers: &Headers, method: &str, params: Node) -> Result<(), String> {
    let version = (VERSION.to_owned(), meta::get(params, meta::VERSION).and_then(Node::text));
    [version].into_iter().chain(standard(method, params)).try_for_each(|value| check(headers, value))
}

/// The same, for the arguments that a tool's `schema` marks.
pub fn check_marked(headers: &Headers, params: &Json, schema: Option<Node>) -> Result<(), String> {
    marked_values(params, schema).into_iter().try_for_each(|value| check(headers, value))
}

fn check(headers: &Headers, (name, expected): Mirrored) -> Result<(), String> {
    let mut given = headers.iter().filter(|(key, _)| *key == name).map(|(_, value)| decode(value.trim()));
    let fault = match (given.next(), given.next(), expected) {
        (None, _, None) => return Ok(()),
        (None, _, Some(_)) => "is missing",
        (Some(_), Some(_), _) => "is given twice",
        (Some(None), _, _) => "is neither plain ASCII nor valid Base64",
        (Some(Some(given)), _, Some(expected)) if given == expected => return Ok(()),
        (Some(Some(given)), _, Some(expected))
            if expected.parse::<i64>().is_ok() && decimal(&given) == expected =>
        {
            return Ok(());
        }
        (Some(Some(_)), _, _) => "does not say what the body does",
    };
    Err(format!("the header {name} {fault}"))
}

/// Each header that a tool's input schema asks for, in lower case, with the way to its argument.
pub fn marks(schema: Node) -> Result<Vec<(String, Vec<String>)>, String> {
    let mut found = Vec::new();
    collect_marks(schema, Some(Vec::new()), &mut found)?;
    found.sort_unstable();
    match found.array_windows().find(|[a, b]| a.0 == b.0) {
        Some([(name, _), _]) => Err(format!("it has the {MARK} {name:?} twice")),
        None => Ok(found),
    }
}

/// `path` is absent in a part of the schema that `properties` alone does not lead to.
fn collect_marks(
    schema: Node,
    path: Option<Vec<String>>,
    found: &mut Vec<(String, Vec<String>)>,
) -> Result<(), String> {
    for (key, value) in schema.members() {
        match &*key.text().unwrap_or_default() {
            MARK => found.push(mark(value, schema, path.as_deref())?),
            "properties" => value.members().try_for_each(|(name, property)| {
                let name = name.text().unwrap_or_default().into_owned();
                let path = path.as_ref().map(|path| path.iter().cloned().chain([name]).collect());
                collect_marks(property, path, found)
            })?,
            "default" | "const" | "enum" | "examples" => {}
            _ => collect_marks(value, None, found)?,
        }
    }
    schema.items().try_for_each(|item| collect_marks(item, None, found))
}

fn mark(name: Node, property: Node, path: Option<&[String]>) -> Result<(String, Vec<String>), String> {
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(&byte);
    let fault = |what: &str| format!("its {MARK} {} {what}", clip(name.raw(), 64));
    let text = name.text().filter(|text| !text.is_empty() && text.bytes().all(is_token));
    let text = text.ok_or_else(|| fault("cannot be part of a header's name"))?;
    let path = path.filter(|path| !path.is_empty()).ok_or_else(|| fault("is not on a plain property"))?;
    let kinds = property.get("type").into_iter().flat_map(Node::descendants).filter_map(Node::text);
    let kinds: Vec<_> = kinds.filter(|kind| kind != "null").collect();
    if kinds.is_empty() || !kinds.iter().all(|kind| matches!(&**kind, "string" | "integer" | "boolean")) {
        return Err(fault("is not on a string, an integer or a boolean"));
    }
    Ok((text.to_ascii_lowercase(), path.to_vec()))
}

fn is_plain(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_graphic() || byte == b' ')
}

fn encoded_part(text: &str) -> Option<&str> {
    text.strip_prefix(ENCODED.0)?.strip_suffix(ENCODED.1)
}

fn encode(text: &str) -> String {
    if is_plain(text) && text.trim() == text && encoded_part(text).is_none() {
        return text.to_owned();
    }
    format!("{}{}{}", ENCODED.0, STANDARD.encode(text), ENCODED.1)
}

fn decode(value: &str) -> Option<String> {
    match encoded_part(value) {
        Some(encoded) => String::from_utf8(STANDARD.decode(encoded).ok()?).ok(),
        None => value.split('\t').all(is_plain).then(|| value.to_owned()),
    }
}
