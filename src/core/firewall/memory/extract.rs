//! The claims that log records stand for. That a call ran, and how it ended, is something Lodestar
//! saw. What it said is only somebody's words, even from a trusted tool.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::store::{Entry, Sighting, words_of};
use crate::core::log::event::{Assertion, ChangedFile, Completed};
use crate::core::log::{Content, ContentReader, Event, LogError, Place, Record};
use crate::core::model::belief::{BeliefId, Citation, Claim, Evidence, Quality};
use crate::core::model::{
    ActionId, Digest, Effect, Scope, ScopeLevel, Sensitivity, SessionId, Status, Time, ToolName,
};
use crate::core::util::json::{Kind, Node};
use crate::core::util::text::clip;

/// The tools by which an agent uses this memory. Their results are not claims: recalling a belief
/// must not make a copy that its quarantine would miss.
pub const REMEMBER: &str = "mcp.lodestar.remember";
pub const RECALL: &str = "mcp.lodestar.recall";

/// The source of what is seen to change in a project.
const SNAPSHOTS: &str = "lodestar.snapshots";

/// More calls than an agent has running at once.
const OPEN_CALLS: usize = 128;
/// How much of a document its belief quotes.
const QUOTED_CHARS: usize = 200;
/// The arguments that say where content came from, the most telling first.
const ORIGIN_ARGUMENTS: [&str; 8] =
    ["url", "uri", "file_path", "path", "filePath", "command", "query", "pattern"];

/// Reads one log in order. It is small, and can be saved and resumed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Extractor {
    session: SessionId,
    scope: Arc<Scope>,
    sensitivity: Sensitivity,
    /// Whether the log's word on what was seen is taken.
    first_hand: bool,
    /// The latest time so far, so that a clock set back cannot reorder a session's observations.
    clock: Time,
    open: VecDeque<(ActionId, Asked)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Asked {
    arguments: Content,
    cwd: Option<String>,
}

/// A claim whose words have not been worked out yet, which may take reading stored content.
#[derive(Clone, Debug)]
pub struct Draft {
    pub quality: Quality,
    /// The signs of injection in what it was drawn from.
    pub signs: Vec<String>,
    source: ToolName,
    scope: Arc<Scope>,
    sensitivity: Sensitivity,
    record: Citation,
    matter: Matter,
}

#[derive(Clone, Debug)]
enum Matter {
    Call(Status),
    Command(Status, Asked),
    File(ChangedFile),
    Said(Content, Option<Asked>),
    Noted(Box<Assertion>),
}

/// The belief that stands for what a source said. The same words from the same tool are one belief,
/// wherever they were read.
pub fn id_of_content(scope: &Scope, source: &ToolName, content: &Content) -> BeliefId {
    BeliefId::of(scope, &["said", source.as_str(), &content.digest().to_string()])
}

impl Extractor {
    /// Unless `first_hand`, everything in the log counts as a document.
    pub fn new(place: &Place, first_hand: bool) -> Self {
        Self {
            session: place.session.clone(),
            scope: Arc::new(Scope { level: ScopeLevel::Project, identifier: place.project.to_string() }),
            sensitivity: Sensitivity::Public,
            first_hand,
            clock: Time::default(),
            open: VecDeque::new(),
        }
    }

    /// The highest of the rules read so far.
    pub fn sensitivity(&self) -> Sensitivity {
        self.sensitivity
    }

    /// Drops the arguments of the calls that have not ended, for a copy that leaves this machine.
    pub fn forget_calls(&mut self) {
        self.open.clear();
    }

    pub fn cite(&self, record: &Record) -> Citation {
        Citation { at: self.clock.max(record.time), session: self.session.clone(), seq: record.seq }
    }

    /// Takes the next record, and returns the claims in it.
    pub fn read(&mut self, record: &Record) -> Vec<Draft> {
        self.clock = self.clock.max(record.time);
        match &record.event {
            Event::RulesApplied(rules) => {
                self.scope = Arc::new(rules.scope.clone());
                self.sensitivity = self.sensitivity.max(rules.sensitivity);
            }
            Event::Recalled(recalled) => self.sensitivity = self.sensitivity.max(recalled.sensitivity),
            Event::Decided(decided) if decided.is_routine() => {}
            Event::Completed(completed)
                if completed.tool.is_effect()
                    && self.open.iter().all(|(action, _)| *action != completed.action) => {}
            Event::Decided(decided) if decided.verdict != Effect::Deny => {
                if self.open.len() == OPEN_CALLS {
                    self.open.pop_front();
                }
                let request = Asked { arguments: decided.arguments.clone(), cwd: decided.cwd.clone() };
                self.open.push_back((decided.action.clone(), request));
            }
            Event::Completed(completed) => return self.of_call(record, completed),
            Event::Changed(changed) if changed.changes.doubt.is_none() => {
                let draft = |file: &ChangedFile| {
                    self.draft(record, &SNAPSHOTS.into(), Quality::ToolResult, Matter::File(file.clone()))
                };
                return changed.changes.files.iter().map(draft).collect();
            }
            Event::Observed(observed) if observed.source.as_str() != RECALL => {
                let said = Matter::Said(observed.content.clone(), None);
                let draft = self.draft(record, &observed.source, Quality::ExternalDocument, said);
                return vec![Draft { signs: observed.scan.signs.clone(), ..draft }];
            }
            Event::Noted(noted) => {
                let scope = Arc::new(noted.scope.clone());
                let draft = |assertion: &Assertion| Draft {
                    signs: assertion.signs.clone(),
                    scope: Arc::clone(&scope),
                    sensitivity: noted.sensitivity,
                    ..self.draft(
                        record,
                        &noted.source,
                        assertion.quality,
                        Matter::Noted(assertion.clone().into()),
                    )
                };
                return noted.assertions.iter().map(draft).collect();
            }
            _ => {}
        }
        Vec::new()
    }

    fn of_call(&mut self, record: &Record, completed: &Completed) -> Vec<Draft> {
        let at = self.open.iter().rposition(|(action, _)| *action == completed.action);
        let request = at.and_then(|at| self.open.remove(at)).map(|(_, request)| request);
        let (tool, mut drafts) = (&completed.tool, Vec::with_capacity(2));
        if [REMEMBER, RECALL].contains(&tool.as_str()) {
            return drafts;
        }
        if completed.status != Status::Unknown {
            let ran = match request.clone().filter(|_| tool.as_str() == ToolName::SHELL) {
                Some(request) => Matter::Command(completed.status, request),
                None => Matter::Call(completed.status),
            };
            drafts.push(self.draft(record, tool, Quality::ToolResult, ran));
        }
        if let Some(output) = &completed.output {
            let said =
                self.draft(record, tool, Quality::ExternalDocument, Matter::Said(output.clone(), request));
            drafts.push(Draft { signs: completed.scan.signs.clone(), ..said });
        }
        drafts
    }

    fn draft(&self, record: &Record, source: &ToolName, quality: Quality, matter: Matter) -> Draft {
        Draft {
            quality: if self.first_hand { quality } else { quality.max(Quality::ExternalDocument) },
            signs: Vec::new(),
            source: source.clone(),
            scope: Arc::clone(&self.scope),
            sensitivity: self.sensitivity,
            record: self.cite(record),
            matter,
        }
    }
}

/// What a draft comes to once its content has been read.
struct Worded {
    claim: Claim,
    class: Option<String>,
    origin: Option<String>,
    /// The words of the whole document, of which the claim quotes only the start.
    document: String,
}

impl Draft {
    pub fn resolve(self, reader: &mut ContentReader) -> Result<Sighting, LogError> {
        let Worded { claim, class, origin, document } = self.word(reader)?;
        let id = match &self.matter {
            Matter::Said(content, _) => id_of_content(&self.scope, &self.source, content),
            Matter::Call(_) | Matter::Command(..) | Matter::File(_) | Matter::Noted(_) => {
                claim.id(&self.scope)
            }
        };
        let words = words_of([&claim.statement, origin.as_deref().unwrap_or_default()]) + &document;
        let Self { quality, signs, source, scope, sensitivity, record, matter } = self;
        let entry = Entry {
            id,
            claim,
            scope: Scope::clone(&scope),
            sensitivity,
            class: class.map_or_else(|| source.to_string(), |class| format!("{source}::{class}")),
            evidence: vec![Evidence {
                quality,
                source,
                origin,
                first: record.clone(),
                last: record,
                times: 1,
                relayed: false,
            }],
            signs: signs.into_iter().collect(),
            stale: matches!(matter, Matter::Noted(assertion) if assertion.stale),
        };
        Ok(Sighting { entry, words })
    }

    fn word(&self, reader: &mut ContentReader) -> Result<Worded, LogError> {
        let plain = |claim, class: &str| Worded {
            claim,
            class: Some(class.to_owned()),
            origin: None,
            document: String::new(),
        };
        Ok(match &self.matter {
            Matter::Call(status) => {
                plain(Claim::text(format!("{} was called, and ended in {status}", self.source)), "call")
            }
            Matter::Command(status, Asked { arguments, cwd }) => {
                let arguments = reader.json(arguments)?;
                let command = arguments.node().get_text("command").unwrap_or_default();
                plain(
                    Claim::fact(name_of(&command, cwd.as_deref()), "was last reported as", how(*status)),
                    "command",
                )
            }
            Matter::File(ChangedFile { path, how }) => {
                plain(Claim::fact(file_name_of(path), "was last seen", how.word()), "file")
            }
            Matter::Said(content, request) => {
                let arguments =
                    request.as_ref().map(|request| reader.json(&request.arguments)).transpose()?;
                let origin = arguments.and_then(|arguments| origin_in(arguments.node()));
                Worded { origin, ..self.quote(reader.json(content)?.node()) }
            }
            Matter::Noted(assertion) => {
                let Assertion { claim, class, origin, .. } = Assertion::clone(assertion);
                Worded { claim, class, origin, document: String::new() }
            }
        })
    }

    /// Quotes how the longest text in a result starts.
    fn quote(&self, result: Node) -> Worded {
        let mut texts = Vec::new();
        result.for_each_leaf(&mut |leaf| {
            let is_label = leaf.key.is_some_and(|key| key.is("type"));
            texts.extend(
                (leaf.value.kind() == Kind::String && !is_label).then(|| leaf.value.text()).flatten(),
            );
        });
        let longest = texts.iter().max_by_key(|text| text.len()).cloned().unwrap_or_else(|| result.compact());
        Worded {
            claim: Claim::text(format!("{} said: {}", self.source, clip(longest.trim(), QUOTED_CHARS))),
            class: Some("said".to_owned()),
            origin: None,
            document: words_of(texts.iter().map(AsRef::as_ref)),
        }
    }
}

fn how(status: Status) -> &'static str {
    match status {
        Status::Success => "a success",
        Status::Failure => "a failure",
        Status::Ended | Status::Unknown => "ended, with no exit status",
    }
}

fn origin_in(arguments: Node) -> Option<String> {
    let origin = ORIGIN_ARGUMENTS.iter().find_map(|name| arguments.get_text(name))?;
    Some(clip(&origin, QUOTED_CHARS).into_owned())
}

/// A command's text is the agent's, and this name goes into a supported belief, so it spells out
/// only a program, subcommands and flags. A hash stands for the rest, and for the folder.
fn name_of(command: &str, cwd: Option<&str>) -> String {
    let is_plain = |word: &&str| {
        word.len() <= 16 && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
    };
    let words: Vec<_> = command.split_whitespace().collect();
    let shown: Vec<_> = words.iter().copied().take(3).take_while(is_plain).collect();
    let (is_whole, shown) = (shown.len() == words.len(), shown.join(" "));
    let hash = || Digest::of(format!("{}\0{}", command.trim(), cwd.unwrap_or_default())).short();
    match (is_whole, cwd) {
        (true, None) => format!("command `{shown}`"),
        (true, Some(_)) => format!("command `{shown}` (#{})", hash()),
        (false, _) => format!("command `{shown} …` (#{})", hash()),
    }
}

/// So is a file's name. It is spelt out only if it is too short and plain to carry a sentence.
fn file_name_of(path: &str) -> String {
    let is_plain = path.len() <= 48
        && path.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte))
        && path.split(['/', '.', '_', '-']).count() <= 6;
    if is_plain { format!("file `{path}`") } else { format!("a file (#{})", Digest::of(path).short()) }
}
