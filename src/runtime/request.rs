//! Reads a line as one of the client's messages. Arguments and results keep their bytes.

use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::core::firewall::memory::recall::{ContextPolicy, Reach};
use crate::core::log::event::Assertion;
use crate::core::model::belief::{BeliefId, Claim, Quality};
use crate::core::model::{ActionId, DecisionId, Grade, RequestId};
use crate::core::session::{Author, REQUEST_LIFETIME};
use crate::core::util::json::{Json, Kind, MAX_BYTES, Node};
use crate::core::util::text::{clip, closest};
use crate::hooks::embedded;
use crate::proxy::wire::{Id, Line, Salvage};

/// The longest name of a tool or a source, and the longest `correlation_id`, in bytes.
const MAX_NAME: usize = 1000;
/// Longer than this is as good as for ever, and might not fit a clock.
const LONGEST_RUN: Duration = Duration::from_secs(365 * 24 * 60 * 60);

pub enum Message {
    Blank,
    Shutdown,
    Request(Id, Request),
    /// Word of the call that has this id.
    End(Id, End),
}

pub enum Request {
    Register { name: String, grade: Option<Grade>, is_embedded: bool },
    Prompt { text: String, author: Author },
    Govern(Govern, Manner),
    Resume(Resume, Manner),
    Withdraw(RequestId),
    Observe { source: String, content: Option<Json>, claims: Vec<Assertion>, echoes: bool },
    Decide { question: String, choice: String, beliefs: Vec<BeliefId> },
    Emit { kind: String, payload: Json },
    Recall { query: String, policy: ContextPolicy },
    Belief(BeliefId),
}

pub struct Govern {
    pub tool: String,
    pub arguments: Json,
    /// Whether the tool and its arguments are as Claude Code names them.
    pub is_embedded: bool,
    pub cwd: Option<PathBuf>,
    pub call_id: Option<String>,
    pub decision: Option<DecisionId>,
}

pub struct Resume {
    pub request: RequestId,
    pub action: Option<ActionId>,
    pub arguments: Option<Json>,
    pub answer: Option<Answer>,
}

#[derive(Deserialize)]
#[serde(tag = "verdict", rename_all = "snake_case", deny_unknown_fields)]
pub enum Answer {
    Grant { reason: Option<String> },
    Deny { reason: Option<String> },
}

/// How the client wants a call served.
#[derive(Clone, Copy)]
pub struct Manner {
    /// For a person, if it is held.
    pub wait: Duration,
    /// For the tool, if not the config's. Zero is for ever.
    pub timeout: Option<Duration>,
    /// Whether the client is sent back what it sent, though it is unchanged.
    pub echoes: bool,
}

pub enum End {
    Result { output: Json, has_failed: bool, observed: Vec<Assertion>, documents: Vec<Json> },
    Error { message: Json, attributes: Json },
    Skipped(String),
    Cancelled,
}

/// A line that is no message, and whom it was from if that can be told.
pub struct BadLine {
    pub id: Option<Id>,
    pub why: String,
}

pub fn read(line: Line) -> Result<Message, BadLine> {
    let bad = |salvage: Salvage, why| BadLine { id: salvage.id().cloned(), why };
    let mut bytes = match line {
        Line::Whole(bytes) => bytes,
        Line::Oversize(salvage) => {
            return Err(bad(
                salvage,
                format!("the line is longer than the limit of {} MiB", MAX_BYTES >> 20),
            ));
        }
    };
    if bytes.starts_with("\u{feff}".as_bytes()) {
        bytes.drain(..'\u{feff}'.len_utf8());
    }
    if bytes.trim_ascii().is_empty() {
        return Ok(Message::Blank);
    }
    let text = String::from_utf8(bytes)
        .map_err(|error| bad(Salvage::of(error.as_bytes()), "the line is not UTF-8".to_owned()))?;
    let json = Json::parse_messages(text, usize::MAX).map_err(|(error, text)| {
        bad(Salvage::of(text.as_bytes()), format!("the line is not JSON: {error}"))
    })?;
    let mut fields = Fields { object: json.node(), known: Vec::with_capacity(12) };
    let id = fields.get("id").and_then(Id::of);
    let message = fields.message(id.clone()).and_then(|message| fields.check_rest().map(|()| message));
    message.map_err(|why| BadLine { id, why })
}

/// A message's members, and the names of those that its type has.
struct Fields<'a> {
    object: Node<'a>,
    known: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    fn message(&mut self, id: Option<Id>) -> Result<Message, String> {
        if self.object.kind() != Kind::Object {
            return Err("a message is a JSON object".to_owned());
        }
        let kind = self.text("type")?;
        if kind == "shutdown" {
            return Ok(Message::Shutdown);
        }
        let id = id.ok_or("give `id`, as a number or a short string")?;
        Ok(match self.end(&kind)? {
            Some(end) => Message::End(id, end),
            None => Message::Request(id, self.request(&kind)?),
        })
    }

    fn end(&mut self, kind: &str) -> Result<Option<End>, String> {
        Ok(Some(match kind {
            "tool_result" => End::Result {
                output: self.any("output")?,
                has_failed: self.optional("failed")?.unwrap_or(false),
                observed: self.claims("observed", Quality::DirectObservation)?,
                documents: self.documents()?,
            },
            "tool_error" => {
                End::Error { message: self.string("message")?.to_json(), attributes: self.any("attributes")? }
            }
            "tool_skipped" => End::Skipped(self.text("reason")?),
            "cancel" => End::Cancelled,
            _ => return Ok(None),
        }))
    }

    fn request(&mut self, kind: &str) -> Result<Request, String> {
        Ok(match kind {
            "register_tool" => Request::Register {
                name: self.name("name")?,
                grade: self.grade()?,
                is_embedded: self.client()?,
            },
            "prompt" => self.prompt()?,
            "govern" => Request::Govern(self.govern()?, self.manner()?),
            "resume" => Request::Resume(self.resume()?, self.manner()?),
            "withdraw" => Request::Withdraw(self.required("request_id")?),
            "observe" => self.observe()?,
            "decide" => Request::Decide {
                question: self.text("question")?,
                choice: self.text("choice")?,
                beliefs: self.optional("beliefs")?.unwrap_or_default(),
            },
            "emit" => Request::Emit { kind: self.name("kind")?, payload: self.any("payload")? },
            "recall" => self.recall()?,
            "belief" => Request::Belief(self.required("belief")?),
            other => return Err(format!("there is no message of type {:?}", clip(other, 40))),
        })
    }

    fn prompt(&mut self) -> Result<Request, String> {
        let (text, author) = (self.text("text")?, self.author()?);
        let is_machines = self.client()? && embedded::is_machines(&text);
        Ok(Request::Prompt { text, author: if is_machines { Author::Machine } else { author } })
    }

    fn govern(&mut self) -> Result<Govern, String> {
        let cwd = self.optional::<PathBuf>("cwd")?;
        if cwd.as_ref().is_some_and(|cwd| cwd.is_relative()) {
            return Err("`cwd` must be absolute".to_owned());
        }
        Ok(Govern {
            tool: self.name("tool")?,
            arguments: self.arguments()?.unwrap_or_default(),
            is_embedded: self.client()?,
            cwd,
            call_id: self.get("correlation_id").map(|_| self.name("correlation_id")).transpose()?,
            decision: self.optional("decision")?,
        })
    }

    fn resume(&mut self) -> Result<Resume, String> {
        Ok(Resume {
            request: self.required("request_id")?,
            action: self.optional("action_id")?,
            arguments: self.arguments()?,
            answer: self.optional("answer")?,
        })
    }

    fn manner(&mut self) -> Result<Manner, String> {
        let mut time =
            |key, most| Ok::<_, String>(self.optional(key)?.map(|ms| Duration::from_millis(ms).min(most)));
        let (wait, timeout) = (time("wait_ms", REQUEST_LIFETIME)?, time("timeout_ms", LONGEST_RUN)?);
        Ok(Manner { wait: wait.unwrap_or_default(), timeout, echoes: self.echoes()? })
    }

    fn observe(&mut self) -> Result<Request, String> {
        let content = self.get("content").map(Node::to_json);
        let quality = match self.optional("quality")?.unwrap_or(Quality::ExternalDocument) {
            Quality::DirectObservation if content.is_some() => {
                return Err("what was only read is no `direct_observation`; leave out `content`".to_owned());
            }
            own @ (Quality::DirectObservation | Quality::ModelInference | Quality::ExternalDocument) => own,
            Quality::ToolResult | Quality::HumanAssertion | Quality::SyntheticProbe => {
                return Err(
                    "`quality` is external_document, model_inference or direct_observation".to_owned()
                );
            }
        };
        let (source, claims) = (self.name("source")?, self.claims("claims", quality)?);
        Ok(Request::Observe { source, content, claims, echoes: self.echoes()? })
    }

    fn recall(&mut self) -> Result<Request, String> {
        let usual = ContextPolicy::default();
        let policy = ContextPolicy {
            reach: if self.optional("unverified")? == Some(true) {
                Reach::Unverified
            } else {
                Reach::Trusted
            },
            ceiling: self.optional("ceiling")?.unwrap_or(usual.ceiling),
            limit: self.optional("limit")?.unwrap_or(usual.limit),
            scope: None,
        };
        Ok(Request::Recall { query: self.optional("query")?.unwrap_or_default(), policy })
    }

    fn grade(&mut self) -> Result<Option<Grade>, String> {
        match (self.optional("level")?, self.optional("grade")?) {
            (Some(_), Some(_)) => Err("give `level` or `grade`, not both".to_owned()),
            (level, grade) => Ok(level.map(Grade::usual).or(grade)),
        }
    }

    fn client(&mut self) -> Result<bool, String> {
        match self.get("client") {
            Some(client) if !client.is("claude-code") => Err("`client` can only be claude-code".to_owned()),
            client => Ok(client.is_some()),
        }
    }

    fn author(&mut self) -> Result<Author, String> {
        match self.get("author") {
            Some(author) if author.is("machine") => Ok(Author::Machine),
            Some(author) if !author.is("user") => Err("`author` is user or machine".to_owned()),
            _ => Ok(Author::User),
        }
    }

    fn echoes(&mut self) -> Result<bool, String> {
        Ok(self.optional("echo")?.unwrap_or(true))
    }

    fn arguments(&mut self) -> Result<Option<Json>, String> {
        Ok(self.of_kind("args", Kind::Object, "an object")?.map(Node::to_json))
    }

    fn documents(&mut self) -> Result<Vec<Json>, String> {
        let documents = self.of_kind("documents", Kind::Array, "a list")?;
        Ok(documents.into_iter().flat_map(Node::items).map(Node::to_json).collect())
    }

    fn claims(&mut self, key: &'static str, quality: Quality) -> Result<Vec<Assertion>, String> {
        let claims: Vec<Claimed> = self.optional(key)?.unwrap_or_default();
        claims.into_iter().map(|claimed| claimed.assertion(quality)).collect()
    }

    /// Null is the same as nothing.
    fn get(&mut self, key: &'static str) -> Option<Node<'a>> {
        self.known.push(key);
        self.object.get(key).filter(|value| value.kind() != Kind::Null)
    }

    fn any(&mut self, key: &'static str) -> Result<Json, String> {
        self.get(key).map_or_else(|| Json::of(&()).map_err(|error| error.to_string()), |it| Ok(it.to_json()))
    }

    fn of_kind(&mut self, key: &'static str, kind: Kind, words: &str) -> Result<Option<Node<'a>>, String> {
        match self.get(key) {
            Some(value) if value.kind() != kind => Err(format!("`{key}` must be {words}")),
            value => Ok(value),
        }
    }

    fn string(&mut self, key: &'static str) -> Result<Node<'a>, String> {
        self.of_kind(key, Kind::String, "a string")?.ok_or_else(|| format!("give `{key}`"))
    }

    fn text(&mut self, key: &'static str) -> Result<String, String> {
        Ok(self.string(key)?.text().unwrap_or_default().into_owned())
    }

    fn name(&mut self, key: &'static str) -> Result<String, String> {
        let name = Some(self.text(key)?).filter(|name| (1..=MAX_NAME).contains(&name.len()));
        name.ok_or_else(|| format!("`{key}` must have 1 to {MAX_NAME} bytes"))
    }

    fn optional<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>, String> {
        let value = self.get(key).map(|value| serde_json::from_str(value.raw())).transpose();
        value.map_err(|error| format!("`{key}`: {}", clip(&error.to_string(), 300)))
    }

    fn required<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<T, String> {
        self.optional(key)?.ok_or_else(|| format!("give `{key}`"))
    }

    /// A misspelt field must not pass for one that was left out.
    fn check_rest(&self) -> Result<(), String> {
        let mut keys = self.object.members().filter_map(|(key, _)| key.text());
        let Some(key) = keys.find(|key| !self.known.contains(&&**key)) else { return Ok(()) };
        let key = clip(&key, 40);
        let hint = closest(&key, self.known.iter().copied()).map(|like| format!("; did you mean `{like}`?"));
        Err(format!("this message has no field {key:?}{}", hint.unwrap_or_default()))
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Claimed {
    statement: Option<String>,
    subject: Option<String>,
    relation: Option<String>,
    object: Option<String>,
    origin: Option<String>,
}

impl Claimed {
    fn assertion(self, quality: Quality) -> Result<Assertion, String> {
        let claim = match (self.statement, self.subject, self.relation, self.object) {
            (Some(statement), None, None, None) => Claim::text(statement),
            (None, Some(subject), Some(relation), Some(object)) => Claim::fact(subject, relation, object),
            _ => return Err("a claim has a `statement`, or a `subject`, `relation` and `object`".to_owned()),
        };
        Ok(Assertion { origin: self.origin, ..Assertion::new(claim, quality) })
    }
}
