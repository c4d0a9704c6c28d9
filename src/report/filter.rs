//! Picking calls out of a session, for `log show` and the dashboard's search.

use regex::bytes::{Regex, RegexBuilder};

use crate::core::log::{ContentReader, Event, Record};
use crate::core::model::{Effect, ToolName};
use crate::core::util::pattern::stars;

/// An empty part picks everything.
#[derive(Default)]
pub struct Filter {
    pub verdicts: Vec<Effect>,
    /// Whole or bare names, in which `*` stands for any text.
    pub tools: Vec<String>,
    text: Option<Regex>,
}

impl Filter {
    /// Calls with `text`, in any letter case, in their tool, id, arguments, rules or reasons.
    pub fn containing(text: &str) -> Result<Self, regex::Error> {
        // Arguments are searched as they are stored, where quotes and backslashes are escaped.
        let stored = text.replace('\\', r"\\").replace('"', "\\\"");
        let pattern = format!("{}|{}", regex::escape(text), regex::escape(&stored));
        let text = (!text.is_empty()).then(|| RegexBuilder::new(&pattern).case_insensitive(true).build());
        Ok(Self { text: text.transpose()?, ..Self::default() })
    }

    pub fn is_empty(&self) -> bool {
        self.verdicts.is_empty() && self.tools.is_empty() && self.text.is_none()
    }

    /// Whether a record starts the story of a call that is wanted.
    pub fn picks(&self, record: &Record, content: &mut ContentReader) -> bool {
        match &record.event {
            Event::Decided(call) | Event::Joined(call) if self.admits(call.verdict, Some(&call.tool)) => {
                let findings = call.findings.iter().flat_map(|finding| [&*finding.rule, &*finding.reason]);
                self.finds([call.tool.as_str(), call.action.as_str()].into_iter().chain(findings))
                    || content.bytes(&call.arguments).is_ok_and(|bytes| self.is_in(bytes))
            }
            Event::Unpermitted(call) if self.admits(Effect::Deny, Some(&call.tool)) => {
                self.finds([call.tool.as_str(), call.action.as_str()])
                    || content.bytes(&call.arguments).is_ok_and(|bytes| self.is_in(bytes))
            }
            // A message that was refused before it could be judged.
            Event::Refused(refusal) if refusal.action.is_none() => {
                self.admits(Effect::Deny, refusal.tool.as_ref()) && self.finds([&*refusal.reason])
            }
            _ => false,
        }
    }

    fn admits(&self, verdict: Effect, tool: Option<&ToolName>) -> bool {
        let names =
            |glob: &String| tool.is_some_and(|tool| stars(glob, tool.as_str()) || stars(glob, tool.bare()));
        (self.verdicts.is_empty() || self.verdicts.contains(&verdict))
            && (self.tools.is_empty() || self.tools.iter().any(names))
    }

    fn finds<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> bool {
        texts.into_iter().any(|text| self.is_in(text.as_bytes()))
    }

    fn is_in(&self, bytes: &[u8]) -> bool {
        self.text.as_ref().is_none_or(|text| text.is_match(bytes))
    }
}
