//! Reads a line as JSON-RPC. Whatever another parser could read differently is invalid.

use std::fmt;

use super::ambiguity::check_keys;
use super::{Line, Salvage, code};
use crate::core::util::json::{self, Json, Kind, Node};

const ENVELOPE_KEYS: [&str; 6] = ["jsonrpc", "id", "method", "params", "result", "error"];
/// The keys of `params` that decide what a request does.
const PARAMS_KEYS: [&str; 6] = ["name", "arguments", "_meta", "uri", "ref", "task"];
const MAX_METHOD: usize = 128;
const MAX_ID: usize = 1000;
const MAX_BATCH: usize = 1000;
const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A request id or a progress token as its owner spelt it: `1` is not `"1"`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Id(Box<str>);

impl Id {
    pub fn of(node: Node) -> Option<Self> {
        let fits = matches!(node.kind(), Kind::String | Kind::Number) && node.raw().len() <= MAX_ID;
        fits.then(|| Self(node.raw().into()))
    }

    pub fn spelling(&self) -> &str {
        &self.0
    }

    /// Whether `node` names this id, however its string is escaped.
    pub fn is(&self, node: Node) -> bool {
        match self.0.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inner) => node.is(&json::unescape(inner)),
            None => node.raw() == &*self.0,
        }
    }

    /// The number, if this could be an id that the proxy minted.
    pub fn minted(&self) -> Option<u64> {
        self.0.parse().ok()
    }
}

impl From<u64> for Id {
    fn from(number: u64) -> Self {
        Self(number.to_string().into())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// `params` is always an object if it is there.
#[derive(Debug)]
pub enum Message {
    Request {
        id: Id,
        method: String,
        params: Option<Json>,
    },
    Notification {
        method: String,
        params: Option<Json>,
    },
    /// Only an error can lack an id: its sender could not read what it was sent.
    Response {
        id: Option<Id>,
        answer: Answer,
    },
}

#[derive(Debug)]
pub enum Answer {
    Result(Json),
    Error(Json),
}

impl Answer {
    pub fn body(&self) -> &Json {
        let (Self::Result(body) | Self::Error(body)) = self;
        body
    }
}

#[derive(Debug)]
pub struct Invalid {
    pub code: i32,
    pub reason: String,
    pub salvage: Salvage,
    /// The start of the line, for the operator.
    pub excerpt: String,
}

#[derive(Debug)]
pub enum Parsed {
    Blank,
    One(Result<Message, Box<Invalid>>),
    Batch(Vec<Result<Message, Box<Invalid>>>),
}

pub fn parse(line: Line) -> Parsed {
    let mut bytes = match line {
        Line::Whole(bytes) => bytes,
        Line::Oversize(salvage) => {
            let reason = json::Fault::TooLarge.to_string();
            let invalid = Invalid { code: code::INVALID_REQUEST, reason, salvage, excerpt: String::new() };
            return Parsed::One(Err(Box::new(invalid)));
        }
    };
    if bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) {
        bytes.drain(..BYTE_ORDER_MARK.len());
    }
    bytes.truncate(bytes.trim_ascii_end().len());
    if bytes.is_empty() {
        return Parsed::Blank;
    }
    match read_json(bytes) {
        Ok(json) if json.node().items().next().is_some() => {
            Parsed::Batch(json.node().items().map(message).collect())
        }
        Ok(json) => Parsed::One(message(json.node())),
        Err(invalid) => Parsed::One(Err(invalid)),
    }
}

fn read_json(bytes: Vec<u8>) -> Result<Json, Box<Invalid>> {
    if memchr::memchr(b'\r', &bytes).is_some() {
        let reason = "the message holds a bare carriage return, where some readers would end the line";
        return Err(invalid(code::INVALID_REQUEST, reason, &bytes));
    }
    let text = String::from_utf8(bytes)
        .map_err(|error| invalid(code::PARSE, "the message is not UTF-8", error.as_bytes()))?;
    Json::parse_messages(text, MAX_BATCH).map_err(|(error, text)| {
        let malformed = matches!(error.fault, json::Fault::Expected(_) | json::Fault::BadString);
        invalid(
            if malformed { code::PARSE } else { code::INVALID_REQUEST },
            &error.to_string(),
            text.as_bytes(),
        )
    })
}

fn invalid(code: i32, reason: &str, line: &[u8]) -> Box<Invalid> {
    // A cut could leave half a secret that no scanner knows, so a long line is not quoted at all.
    let excerpt = if line.len() <= 2000 { String::from_utf8_lossy(line).into_owned() } else { String::new() };
    Box::new(Invalid { code, reason: reason.to_owned(), salvage: Salvage::of(line), excerpt })
}

fn message(envelope: Node) -> Result<Message, Box<Invalid>> {
    classify(envelope).map_err(|reason| invalid(code::INVALID_REQUEST, &reason, envelope.raw().as_bytes()))
}

fn classify(envelope: Node) -> Result<Message, String> {
    let mut members = [None; ENVELOPE_KEYS.len()];
    let mut has_others = false;
    for (key, value) in envelope.members() {
        let key = key.text().unwrap_or_default();
        match ENVELOPE_KEYS.iter().zip(&mut members).find(|(name, _)| **name == key) {
            Some((_, member)) => {
                *member = Some(value).filter(|value| value.kind() != Kind::Null || key == "result")
            }
            None => has_others = true,
        }
    }
    if has_others {
        check_keys(envelope, &ENVELOPE_KEYS)?;
    }
    let [version, id, method, params, result, error] = members;
    if !version.is_some_and(|version| version.is("2.0")) {
        return Err(r#"a message must be an object with "jsonrpc": "2.0""#.to_owned());
    }
    let id = id.map(|id| Id::of(id).ok_or("an id must be a short string or a number")).transpose()?;
    match (method, result, error) {
        (Some(method), None, None) => request(id, method, params),
        (None, Some(result), None) if id.is_some() => {
            Ok(Message::Response { id, answer: Answer::Result(result.to_json()) })
        }
        (None, result, Some(error)) if result.is_none_or(|result| result.kind() == Kind::Null) => {
            Ok(Message::Response { id, answer: Answer::Error(error.to_json()) })
        }
        _ => {
            Err("a message must have exactly one of a method, a result with its id, and an error".to_owned())
        }
    }
}

fn request(id: Option<Id>, method: Node, params: Option<Node>) -> Result<Message, String> {
    let is_plain = |name: &str| name.len() <= MAX_METHOD && name.bytes().all(|byte| byte.is_ascii_graphic());
    let method = method.text().filter(|name| is_plain(name)).ok_or("a method must be a short ASCII name")?;
    if params.is_some_and(|params| params.kind() != Kind::Object) {
        return Err("params must be an object".to_owned());
    }
    params.map_or(Ok(()), |params| check_keys(params, &PARAMS_KEYS))?;
    let (method, params) = (method.into_owned(), params.map(Node::to_json));
    Ok(match id {
        Some(id) => Message::Request { id, method, params },
        None => Message::Notification { method, params },
    })
}
