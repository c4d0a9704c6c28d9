//! Picking calls out of a session, for `log show` and the dashboard's search.

use regex::bytes::{Regex, RegexBuilder};

use super::Entry;
use crate::core::log::state::CallState;
use crate::core::log::{ContentReader, Event, Record};
use crate::core::model::{Effect, ToolName};
use crate::core::util::pattern::stars;
use crate::core::util::words;

words!(
    /// What a page's filter can show. A call that was held is in the group of its end too.
    Group { Ran = "ran", Failed = "failed", Unknown = "unknown", Held = "held", Denied = "denied" }
);

impl Group {
    pub fn of(entry: &Entry) -> impl Iterator<Item = Self> {
        let by_state: &[Self] = match entry.state {
            CallState::Ran | CallState::Granted if entry.may_have_run => &[Self::Ran],
            CallState::Unpermitted => &[Self::Ran, Self::Denied],
            CallState::Failed => &[Self::Failed],
            CallState::Unknown => &[Self::Unknown],
            CallState::Denied => &[Self::Denied],
            CallState::Ran | CallState::Granted | CallState::Waiting | CallState::Lapsed => &[],
        };
        by_state.iter().copied().chain(entry.held.then_some(Self::Held))
    }
}

/// An empty part picks everything.
#[derive(Default)]
pub struct Filter {
    /// Of records.
    pub verdicts: Vec<Effect>,
    /// Of calls.
    pub group: Option<Group>,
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

    /// Here the text may also be in the words for what became of the call, or in its error.
    pub(super) fn admits(&self, entry: &Entry, content: &mut ContentReader) -> bool {
        let findings = entry.decision.findings.iter().flat_map(|finding| [&*finding.rule, &*finding.reason]);
        let ids = entry.earlier.iter().chain([&entry.action.id]).map(|id| id.as_str());
        let mut stored = entry.error.iter().chain([&entry.arguments]).filter_map(|gist| gist.content());
        self.group.is_none_or(|wanted| Group::of(entry).any(|group| group == wanted))
            && (self.finds(ids.chain([entry.action.tool.as_str()]).chain(findings))
                || self.finds([&*entry.story()])
                || stored.any(|stored| content.bytes(stored).is_ok_and(|bytes| self.is_in(bytes))))
    }

    /// Whether a record starts the story of a call that is wanted.
    pub fn picks(&self, record: &Record, content: &mut ContentReader) -> bool {
        match &record.event {
            Event::Decided(call) | Event::Joined(call) if self.names(call.verdict, Some(&call.tool)) => {
                let findings = call.findings.iter().flat_map(|finding| [&*finding.rule, &*finding.reason]);
                self.finds([call.tool.as_str(), call.action.as_str()].into_iter().chain(findings))
                    || content.bytes(&call.arguments).is_ok_and(|bytes| self.is_in(bytes))
            }
            Event::Unpermitted(call) if self.names(Effect::Deny, Some(&call.tool)) => {
                self.finds([call.tool.as_str(), call.action.as_str()])
                    || content.bytes(&call.arguments).is_ok_and(|bytes| self.is_in(bytes))
            }
            // A message that was refused before it could be judged.
            Event::Refused(refusal) if refusal.action.is_none() => {
                self.names(Effect::Deny, refusal.tool.as_ref()) && self.finds([&*refusal.reason])
            }
            _ => false,
        }
    }

    fn names(&self, verdict: Effect, tool: Option<&ToolName>) -> bool {
        let fits =
            |glob: &String| tool.is_some_and(|tool| stars(glob, tool.as_str()) || stars(glob, tool.bare()));
        (self.verdicts.is_empty() || self.verdicts.contains(&verdict))
            && (self.tools.is_empty() || self.tools.iter().any(fits))
    }

    fn finds<'a>(&self, texts: impl IntoIterator<Item = &'a str>) -> bool {
        texts.into_iter().any(|text| self.is_in(text.as_bytes()))
    }

    fn is_in(&self, bytes: &[u8]) -> bool {
        self.text.as_ref().is_none_or(|text| text.is_match(bytes))
    }
}
