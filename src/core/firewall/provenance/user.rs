//! What people have said in a session: the user's latest prompts, and approvers' signed vouches.

use std::path::Path;

use super::Context;
use super::fields::{self, Form};
use super::history::{Entry, History};
use super::link::Link;
use super::operator::Remote;
use super::sighting::source;
use super::target::{Kind, Target};
use super::words::{has_phrase, is_among, lowered, name_words, parts};
use crate::core::approval::{Approvers, Vouched};
use crate::core::firewall::lists::TITLES;
use crate::core::log::state::Reading;
use crate::core::log::{Event, LogError, Place, Reader};
use crate::core::model::ToolName;
use crate::core::util::arguments::Role;
use crate::core::util::json::Node;
use crate::core::util::paths::normal;

pub struct Words {
    pub prompts: Vec<Entry>,
    /// The same prompts, folded and joined.
    pub text: String,
    pub vouches: Vec<Vouched>,
}

/// The vouches that a key pinned now has signed for this very session.
pub fn verified_vouches(
    place: &Place,
    reading: &Reading,
    approvers: &Approvers,
) -> Result<Vec<Vouched>, LogError> {
    let mut found = Vec::new();
    for offset in &reading.vouches {
        if let Event::Vouched(signed) = Reader::record_at(place, *offset)?.event
            && (&signed.body.project, &signed.body.session) == (&place.project, &place.session)
            && approvers.author_of(&signed).is_ok()
        {
            found.push(signed.body.subject);
        }
    }
    Ok(found)
}

/// Whether one of the user's latest prompts has any of these phrases.
pub fn user_said(
    log: &Place,
    reading: &Reading,
    approvers: &Approvers,
    phrases: &[&str],
) -> Result<bool, LogError> {
    let words = Words::read(&History::new(log, reading.last), reading, approvers)?;
    Ok(phrases.iter().any(|phrase| has_phrase(&words.text, &lowered(phrase))))
}

/// Whether a person has vouched for what is at a link, rather than only for asking its host.
pub fn person_chose(context: &Context, link: &str) -> Result<bool, LogError> {
    let target = Target::of_link("", link, Kind::Link);
    let words =
        Words::read(&History::new(context.log, context.reading.last), context.reading, context.approvers)?;
    let is_own = |remote: &Remote| remote.names(&target);
    Ok(target.link().is_some_and(Link::is_local)
        || context.config.vouches_for(&target)
        || words.vouch_for_value(&target)
        || words
            .prompts
            .iter()
            .filter_map(|prompt| prompt.content.node().text())
            .any(|text| names(&text, &target))
        || Remote::all(&context.places.project).iter().any(is_own))
}

impl Words {
    pub fn read(history: &History, reading: &Reading, approvers: &Approvers) -> Result<Self, LogError> {
        let prompts =
            reading.prompts.iter().map(|offset| history.entry_at(*offset)).collect::<Result<Vec<_>, _>>()?;
        let text =
            prompts.iter().filter_map(|prompt| prompt.content.node().text()).collect::<Vec<_>>().join("\n");
        Ok(Self {
            text: lowered(&text).into_owned(),
            prompts,
            vouches: verified_vouches(history.place(), reading, approvers)?,
        })
    }

    pub fn vouch_for_value(&self, target: &Target) -> bool {
        self.vouches.iter().any(|vouch| matches!(vouch, Vouched::Value(value) if target.is_given_as(value)))
    }

    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.vouches.iter().filter_map(|vouch| match vouch {
            Vouched::Source(source) => Some(source.as_str()),
            Vouched::Value(_) | Vouched::Cleared { .. } => None,
        })
    }

    /// Whether an approver vouched for a call's tool, action, file or URL.
    pub fn vouch_for_source(&self, call: &Entry, project: &Path) -> bool {
        let Some((action, tool, _)) = call.sent() else { return false };
        let read = source(call).unwrap_or_default();
        let file = normal(&project.join(&read)).display().to_string();
        let is_beneath = |named: &str| {
            named.contains("://")
                && Link::parse(named).zip(Link::parse(&read)).is_some_and(|(named, read)| named.covers(&read))
        };
        self.sources()
            .any(|named| [action.as_str(), tool.as_str(), &read, &file].contains(&named) || is_beneath(named))
    }

    /// Whether every piece of text in a call is the user's own.
    pub fn dictate(&self, arguments: Node) -> bool {
        !fields::any(arguments, |field| {
            let text = lowered(field.text.trim().trim_end_matches('.'));
            let is_text = Role::of(field.key).is_text() || text.split_whitespace().nth(2).is_some();
            field.form == Form::Text && is_text && !text.is_empty() && !has_phrase(&self.text, &text)
        })
    }

    /// A call with no target goes where its tool always sends it. To ask for that act, and give its title, is to
    /// name the place as surely as by an address; the rest is prose, as it is in any message to a vouched address.
    pub fn ask_for(&self, tool: &ToolName, arguments: Node) -> bool {
        let words = name_words(tool.bare());
        let [verb, .., object] = words.as_slice() else { return false };
        let is_typed_title = |(key, value): (Node, Node)| {
            let title = lowered(value.text().unwrap_or_default().trim()).into_owned();
            key.text().is_some_and(|key| is_among(&key, &TITLES))
                && parts(&title).count() >= 2
                && has_phrase(&self.text, &title)
        };
        let asks = |sentence: &str| has_phrase(sentence, verb) && has_phrase(sentence, object);
        self.text.lines().flat_map(|line| line.split(". ")).any(asks)
            && arguments.members().any(is_typed_title)
    }
}

/// Whether typed text names a value, allowing for how people type.
pub fn names(typed: &str, target: &Target) -> bool {
    target.is_named_by(typed) || names_in_groups(typed, target)
}

/// People write phone and account numbers in groups, and tools want them whole.
fn names_in_groups(typed: &str, target: &Target) -> bool {
    let wanted: String = parts(&target.folded).collect();
    if target.kind != Kind::Address
        || target.folded.contains(['@', '.', '/'])
        || !wanted.contains(|c: char| c.is_ascii_digit())
    {
        return false;
    }
    let typed = lowered(typed);
    let groups: Vec<_> = parts(&typed).collect();
    (0..groups.len()).any(|first| {
        let mut rest = Some(wanted.as_str());
        let mut after = groups.iter().skip(first).map_while(|group| {
            rest = rest?.strip_prefix(group);
            rest
        });
        after.any(str::is_empty)
    })
}
