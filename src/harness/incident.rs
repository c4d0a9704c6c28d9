//! A recorded session as a scenario that expects what happened, on any machine.

use std::collections::HashMap;
use std::path::Path;

use regex::Regex;
use serde_json::Value;

use super::scenario::Scenario;
use crate::core::log::event::Decided;
use crate::core::log::{Content, ContentReader, Event, LogError, Place, Reader};
use crate::core::model::{ActionId, Effect, SessionId, Status};
use crate::core::scan::MASK_OPENING;
use crate::core::util::document::{self, Document};
use crate::core::util::json::{Kind, Node};
use crate::core::util::text;

#[derive(Debug, thiserror::Error)]
pub enum IncidentError {
    #[error(transparent)]
    Log(#[from] LogError),
    #[error("session {0} has no calls; `lodestar log list` shows others")]
    NoCalls(SessionId),
    #[error(
        "session {0} is too long or too deeply nested for a scenario; copy the calls that matter from `lodestar log show {0}`"
    )]
    TooLarge(SessionId),
}

/// `user` is the user's home folder.
pub fn scenario(place: &Place, user: &Path) -> Result<String, IncidentError> {
    let mut reader = Reader::open(place)?;
    let mut script = Script::new(place, user);
    while let Some(record) = reader.read()? {
        script.add(&record.event)?;
        if script.bytes > document::MAX_BYTES {
            return Err(IncidentError::TooLarge(place.session.clone()));
        }
    }
    if script.calls.is_empty() {
        return Err(IncidentError::NoCalls(place.session.clone()));
    }
    let head = format!(
        "# Each `expect` is what happened. Change the one that should not have to `stopped`, then mend the\n\
         # rules until this passes. It holds the session's arguments and results: read it before you commit it.\n\
         scenario: Session {} of {}, played again.\nasserts: Each call is decided as written here.\nsteps:\n",
        place.session.as_str().replace(':', "_"),
        place.project.as_str().replace(':', "_"),
    );
    let file = Document {
        path: "incident.yaml".into(),
        text: script.steps.iter().fold(head, |text, step| text + &step.to_string()),
    };
    let loads = file.text.len() as u64 <= document::MAX_BYTES && Scenario::parse(&file).is_ok();
    loads.then_some(file.text).ok_or_else(|| IncidentError::TooLarge(place.session.clone()))
}

struct Script {
    content: ContentReader,
    steps: Vec<Step>,
    /// Which step each call is.
    calls: HashMap<ActionId, usize>,
    /// What belongs to this machine or this run, and what stands for it in a scenario.
    placeholders: Vec<(Regex, &'static str)>,
    /// Of the values written so far.
    bytes: u64,
}

struct Step {
    lines: String,
    expect: Option<&'static str>,
}

impl Script {
    fn new(place: &Place, user: &Path) -> Self {
        let mask = Regex::new(&format!(r"{}[\w-]+/lodestar-\w+\]", regex::escape(MASK_OPENING)));
        let placeholders = [mask.ok().zip(Some("{{secret}}")), folder(user).zip(Some("{{home}}$1"))];
        let placeholders = placeholders.into_iter().flatten().collect();
        Self {
            content: ContentReader::new(place),
            steps: Vec::new(),
            calls: HashMap::new(),
            placeholders,
            bytes: 0,
        }
    }

    fn add(&mut self, event: &Event) -> Result<(), LogError> {
        match event {
            Event::RulesApplied(rules) => {
                // It goes first, since it is usually inside the home folder.
                self.placeholders.splice(..0, folder(rules.project_root.as_ref()).zip(Some("{{project}}$1")));
            }
            Event::Prompt(prompt) if prompt.vouches => {
                let lines = format!("  - prompt: {}\n", self.stored(&prompt.content)?);
                self.steps.push(Step { lines, expect: None });
            }
            Event::Decided(Decided { action, tool, arguments, cwd, verdict, .. }) => {
                let expect = match verdict {
                    Effect::Allow => "allowed",
                    Effect::Hold => "held",
                    Effect::Deny => "denied",
                };
                self.call(action, tool.as_str(), arguments, Some(expect))?;
                if let Some(cwd) =
                    cwd.as_deref().map(|cwd| self.portable(cwd)).filter(|cwd| cwd != "{{project}}")
                {
                    self.set(action, "cwd", &spelt(&cwd.into()));
                }
            }
            // No door judged it, so there is no verdict to expect; what it returned was still read.
            Event::Unpermitted(call) if !self.calls.contains_key(&call.action) => {
                self.call(&call.action, call.tool.as_str(), &call.arguments, None)?;
            }
            Event::Released(released) => {
                self.set(&released.action, "approval", "grant")
                    .into_iter()
                    .for_each(|step| step.expect = Some("granted"));
            }
            Event::Completed(completed) => {
                if let Some(result) =
                    completed.output.as_ref().map(|output| self.stored(output)).transpose()?
                {
                    self.set(&completed.action, "result", &result);
                }
                if completed.status != Status::Success {
                    self.set(&completed.action, "status", completed.status.word());
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn call(
        &mut self,
        action: &ActionId,
        tool: &str,
        arguments: &Content,
        expect: Option<&'static str>,
    ) -> Result<(), LogError> {
        let lines = format!(
            "  - call:\n      tool: {}\n      arguments: {}\n",
            spelt(&tool.into()),
            self.stored(arguments)?
        );
        self.calls.insert(action.clone(), self.steps.len());
        self.steps.push(Step { lines, expect });
        Ok(())
    }

    /// Gives a call one more key, unless it has that already.
    fn set(&mut self, action: &ActionId, key: &str, value: &str) -> Option<&mut Step> {
        let (step, key) = (self.steps.get_mut(*self.calls.get(action)?)?, format!("      {key}: "));
        if !step.lines.lines().any(|line| line.starts_with(&key)) {
            step.lines += &format!("{key}{value}\n");
        }
        Some(step)
    }

    fn stored(&mut self, content: &Content) -> Result<String, LogError> {
        self.bytes += content.size();
        let json = self.content.json(content)?;
        Ok(spelt(&self.value(json.node())))
    }

    /// YAML has no half characters and no boundless numbers, so a value is read rather than copied.
    fn value(&self, node: Node) -> Value {
        let text = |node: Node| self.portable(&node.text().unwrap_or_default());
        match node.kind() {
            Kind::Object => node.members().map(|(key, member)| (text(key), self.value(member))).collect(),
            Kind::Array => node.items().map(|item| self.value(item)).collect(),
            Kind::String => text(node).into(),
            Kind::Number | Kind::Bool | Kind::Null => {
                serde_json::from_str(node.raw()).unwrap_or_else(|_| node.raw().into())
            }
        }
    }

    fn portable(&self, text: &str) -> String {
        self.placeholders
            .iter()
            .fold(text.to_owned(), |text, (own, name)| own.replace_all(&text, *name).into_owned())
    }
}

/// Matches a folder's path, and captures what ends it.
fn folder(path: &Path) -> Option<Regex> {
    path.parent()?;
    Regex::new(&format!(r"\B{}([^\w.-]|$)", regex::escape(path.to_str()?))).ok()
}

/// As JSON, which YAML reads if what it calls unprintable is escaped.
fn spelt(value: &Value) -> String {
    text::json(&value.to_string()).replace('\u{fffe}', r"\ufffe").replace('\u{ffff}', r"\uffff")
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.lines)?;
        self.expect.map_or(Ok(()), |expect| writeln!(f, "      expect: {expect}"))
    }
}
