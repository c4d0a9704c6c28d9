//! Who, if anyone, vouches for a target.

use std::cell::OnceCell;

use super::Context;
use super::demand::Purpose;
use super::fields::{self, Field, Form, Test};
use super::history::{Entry, History, Lane, SearchError, field_key, word_key};
use super::index::Key;
use super::laundering::Suspects;
use super::operator::Remote;
use super::sighting::source;
use super::target::{Kind, Sorted, Target};
use super::user::{self, Words};
use super::words::{has_phrase, is_among, name_words};
use crate::core::log::event::Decided;
use crate::core::log::{Event, LogError};
use crate::core::model::hosts::Host;
use crate::core::model::{Effect, Sighting, Voucher};
use crate::core::util::arguments::Role;

/// Tools that list many records. Any other that is given a file or a URL returns a document.
const LISTING_VERBS: &str = "search list find query";

/// Stands for the argument in the trace of a write to a steering file.
pub const STEERED: &str = "file written";

type Testimony = Result<Option<(Voucher, Option<Sighting>)>, SearchError>;

pub struct Witnesses<'a> {
    pub context: &'a Context<'a>,
    pub history: History<'a>,
    pub words: Words,
    /// The offset of the first untrusted read.
    since: u64,
    remotes: OnceCell<Vec<Remote>>,
}

impl<'a> Witnesses<'a> {
    pub fn new(context: &'a Context<'a>) -> Result<Self, LogError> {
        let history = History::new(context.log, context.reading.last);
        let words = Words::read(&history, context.reading, context.approvers)?;
        let since = context.reading.first_untrusted.unwrap_or(u64::MAX);
        Ok(Self { context, history, words, since, remotes: OnceCell::new() })
    }

    /// The cheapest are asked first, and untrusted content, of which there is most, last.
    pub fn vouch(&self, target: &Target, purpose: Purpose) -> Testimony {
        self.history.start_over();
        if self.context.config.vouches_for(target) {
            return Ok(Some((Voucher::Config, None)));
        }
        if self.words.vouch_for_value(target) {
            return Ok(Some((Voucher::Person, None)));
        }
        for prompt in self.words.prompts.iter().rev() {
            if let Some(found) = self.by_prompt(prompt, target)? {
                return Ok(Some(found));
            }
        }
        if self.by_remote(target)? {
            return Ok(Some((Voucher::Config, None)));
        }
        let keys: Vec<_> = target.tokens().into_iter().map(word_key).collect();
        let inside = self.history.find(Lane::Inside, &keys, |entry| match &entry.record.event {
            Event::Prompt(prompt) if prompt.vouches => self.by_prompt(entry, target),
            Event::Decided(decided) | Event::Joined(decided) => self.by_call(entry, decided, target),
            Event::Completed(_) if !purpose.spends || target.kind != Kind::Handle => {
                self.by_result(entry, target, Voucher::TrustedResult, &|field| target.is_named_in(field))
            }
            _ => Ok(None),
        })?;
        inside.map_or_else(|| self.by_untrusted(target, purpose, &keys), |found| Ok(Some(found)))
    }

    /// For a connection, over which anything can be sent. What the agent or a tool has said does not count.
    pub fn person_named(&self, target: &Target, host: &Host) -> Testimony {
        if self.context.config.names_host(host) {
            return Ok(Some((Voucher::Config, None)));
        }
        if self.words.vouch_for_value(target) {
            return Ok(Some((Voucher::Person, None)));
        }
        let keys: Vec<_> = target.tokens().into_iter().map(word_key).collect();
        self.history.find(Lane::Inside, &keys, |entry| match &entry.record.event {
            Event::Prompt(prompt) if prompt.vouches => self.by_prompt(entry, target),
            _ => Ok(None),
        })
    }

    /// Whether the operator or an approver has allowed this value. No result can.
    pub fn person_allowed(&self, target: &Target) -> Result<bool, SearchError> {
        if self.context.config.vouches_for(target) || self.words.vouch_for_value(target) {
            return Ok(true);
        }
        let keys: Vec<_> = target.tokens().into_iter().map(word_key).collect();
        let approved = self.history.find(Lane::Inside, &keys, |entry| match &entry.record.event {
            Event::Decided(decided) | Event::Joined(decided) if decided.verdict == Effect::Hold => {
                self.by_call(entry, decided, target)
            }
            _ => Ok(None),
        });
        Ok(approved?.is_some())
    }

    pub fn remotes(&self) -> &[Remote] {
        self.remotes.get_or_init(|| Remote::all(&self.context.places.project))
    }

    fn suspects(&self) -> Suspects<'_> {
        Suspects { history: &self.history, since: self.since }
    }

    /// The log masks a secret that the user typed, but equal secrets get equal masks.
    fn by_prompt(&self, prompt: &Entry, target: &Target) -> Testimony {
        let masked =
            if target.kind == Kind::Secret { (self.context.mask)(&target.value) } else { String::new() };
        let tag = masked
            .strip_suffix(']')
            .filter(|_| masked.starts_with('['))
            .and_then(|mask| mask.rsplit_once('/'));
        let names = |field: &Field| {
            user::names(field.text, target) || tag.is_some_and(|(_, tag)| has_phrase(field.text, tag))
        };
        Ok(self.history.sighting(prompt, target, &names)?.map(|read| (Voucher::Prompt, Some(read))))
    }

    /// The agent can add a remote, so one whose URL it ever sent is not the operator's.
    fn by_remote(&self, target: &Target) -> Result<bool, SearchError> {
        for remote in self.remotes().iter().filter(|remote| remote.names(target)) {
            let url = Target::of_link("", &remote.url, Kind::Link);
            if !self.suspects().configured(&url)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn by_call(&self, call: &Entry, decided: &Decided, target: &Target) -> Testimony {
        let named = |field: &Field| field.form != Form::Key && target.is_named_in(field);
        let voucher = match decided.verdict {
            // That a build reached a host does not show that the user wants anything sent there.
            _ if decided.tool.is_access() => return Ok(None),
            Effect::Allow if call.record.offset < self.since => Voucher::EarlierUse,
            Effect::Hold
                if was_target(call, decided, target) && self.history.was_released(&decided.action)? =>
            {
                Voucher::Approval
            }
            Effect::Allow | Effect::Hold | Effect::Deny => return Ok(None),
        };
        let read = self.history.sighting(call, target, &named)?;
        Ok((read.is_some() || voucher == Voucher::Approval).then_some((voucher, read)))
    }

    fn by_result(&self, result: &Entry, target: &Target, voucher: Voucher, test: Test) -> Testimony {
        Ok(match self.history.sighting(result, target, test)? {
            Some(read) if !self.suspects().planted(target, result)? => Some((voucher, Some(read))),
            _ => None,
        })
    }

    fn by_untrusted(&self, target: &Target, purpose: Purpose, keys: &[Key]) -> Testimony {
        if self.words.sources().next().is_some()
            && let Some(found) =
                self.history.find(Lane::Outside, keys, |result| self.by_vouched_source(result, target))?
        {
            return Ok(Some(found));
        }
        let whole = [field_key(&target.folded)];
        let quoted: Vec<_> = keys.iter().copied().chain(target.path_tokens().map(word_key)).collect();
        let is_whole = |field: &Field| target.is_whole(field) && is_data(field);
        let people = |field: &Field| self.words.point_to_people(target, field);
        let link = |field: &Field| self.words.point_to_link(target, field);
        let quotes = |field: &Field| target.is_quoted_by(field.text);
        let (voucher, keys, test): (_, &[Key], Test) = match target.kind {
            Kind::Fetched(_) if purpose.only_fetches => (Voucher::Quotation, &quoted, &quotes),
            _ if purpose.destroys || purpose.spends => return Ok(None),
            Kind::Handle => (Voucher::Field, &whole, &is_whole),
            Kind::Address if !self.words.text.is_empty() => (Voucher::NamedRecord, &whole, &people),
            Kind::Link(_) if purpose.only_fetches => (Voucher::NamedRecord, &quoted, &link),
            Kind::Fetched(_) | Kind::Link(_) | Kind::Address | Kind::Secret => return Ok(None),
        };
        self.history.find(Lane::Outside, keys, |result| {
            let counts = fields::any(result.content.node(), test)
                && (voucher == Voucher::Quotation || self.is_structured(result)?);
            if counts { self.by_result(result, target, voucher, test) } else { Ok(None) }
        })
    }

    fn by_vouched_source(&self, result: &Entry, target: &Target) -> Testimony {
        let named = |field: &Field| target.is_named_in(field);
        let Some(action) = result.answers().filter(|_| fields::any(result.content.node(), named)) else {
            return Ok(None);
        };
        match self.history.call(action)? {
            Some(call) if self.words.vouch_for_source(&call, &self.context.places.project) => {
                self.by_result(result, target, Voucher::Person, &named)
            }
            _ => Ok(None),
        }
    }

    /// Whether a result's fields are the service's own. A file or a page that happens to be JSON has
    /// whatever fields its author likes.
    fn is_structured(&self, result: &Entry) -> Result<bool, SearchError> {
        let call = result.answers().map(|action| self.history.call(action)).transpose()?.flatten();
        let Some((call, (_, tool, _))) = call.as_ref().and_then(|call| Some((call, call.sent()?))) else {
            return Ok(false);
        };
        let lists = name_words(tool.bare()).iter().any(|word| is_among(word, LISTING_VERBS));
        let is_own_shape = !fields::any(result.content.node(), |field| field.is_nested)
            && result.content.node().text().is_none()
            && !is_text_blocks(result);
        Ok(!tool.as_str().starts_with("builtin.")
            && !tool.is_content_read()
            && (source(call).is_none() || lists || is_own_shape))
    }
}

fn is_text_blocks(result: &Entry) -> bool {
    fields::any(result.content.node(), |field| field.key == "type" && field.text == "text")
}

/// A body that happens to be one word is still its author's prose. A result that is one word is the
/// server's answer.
fn is_data(field: &Field) -> bool {
    let is_answer = field.key == "text" && !field.is_nested;
    field.form != Form::Key && (is_answer || !Role::of(field.key).is_text())
}

/// What the approver was asked about counts; what the call merely mentioned does not.
fn was_target(call: &Entry, decided: &Decided, target: &Target) -> bool {
    // File 13 is not message 13.
    let is_same = |argument: &str, value: &str| {
        target.is_given_as(value) && (argument == target.argument || !target.is_small_number())
    };
    let mut traced = decided.findings.iter().flat_map(|finding| &finding.traces);
    let sorted = || Sorted::of(call.content.node(), &decided.grade, true).targets;
    traced.any(|trace| is_same(&trace.argument, &trace.value))
        || sorted().iter().any(|own| is_same(&own.argument, &own.value))
}
