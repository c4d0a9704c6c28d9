//! Who, if anyone, vouches for a target.

use std::cell::{Cell, OnceCell};

use super::Context;
use super::demand::{Leeway, Purpose};
use super::fields::{self, Field, Form, Test};
use super::history::{Entry, History, Lane, SearchError, field_key, word_key};
use super::index::Key;
use super::laundering::Suspects;
use super::operator::Remote;
use super::sighting::source;
use super::site::Site;
use super::target::{Kind, Sorted, Target};
use super::user::{self, Words};
use super::words::{has_phrase, is_among, name_words};
use crate::core::firewall::lists::LISTING_VERBS;
use crate::core::log::event::Decided;
use crate::core::log::{Event, LogError};
use crate::core::model::hosts::Host;
use crate::core::model::{Effect, Sighting, Voucher};
use crate::core::util::arguments::Role;

/// Stands for the argument in the trace of a write to a steering file.
pub const STEERED: &str = "file written";

/// The one tool whose result is the user speaking.
const USERS_ANSWER: &str = "builtin.ask_user";

pub type Testimony = Result<Option<(Voucher, Option<Sighting>)>, SearchError>;

pub struct Witnesses<'a> {
    pub context: &'a Context<'a>,
    pub history: History<'a>,
    pub words: Words,
    /// The offset of the first untrusted read.
    since: u64,
    remotes: OnceCell<Vec<Remote>>,
    /// How many of the call's links have passed for being plain.
    pub plain_links: Cell<usize>,
}

impl<'a> Witnesses<'a> {
    pub fn new(context: &'a Context<'a>) -> Result<Self, LogError> {
        let history = History::new(context.log, context.reading.last);
        let words = Words::read(&history, context.reading, context.approvers)?;
        let since = context.reading.first_untrusted.unwrap_or(u64::MAX);
        Ok(Self { context, history, words, since, remotes: OnceCell::new(), plain_links: Cell::new(0) })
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
            // To have read a thing, or written to it, is not to want it gone.
            Event::Decided(decided) | Event::Joined(decided)
                if decided.grade.destructive || !purpose.destroys =>
            {
                self.by_call(entry, decided, target)
            }
            Event::Completed(done) if purpose.destroys && done.tool.as_str() != USERS_ANSWER => Ok(None),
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

    pub fn suspects(&self) -> Suspects<'_> {
        Suspects { history: &self.history, since: self.since }
    }

    /// The log masks a secret that the user typed, but equal secrets get equal masks.
    fn by_prompt(&self, prompt: &Entry, target: &Target) -> Testimony {
        let tag = (target.kind == Kind::Secret).then(|| (self.context.tag)(&target.value));
        let names = |field: &Field| {
            user::names(field.text, target) || tag.as_ref().is_some_and(|tag| has_phrase(field.text, tag))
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

    pub fn by_result(&self, result: &Entry, target: &Target, voucher: Voucher, test: Test) -> Testimony {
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
        let by_field = || match target.kind {
            Kind::Handle if !purpose.destroys && !purpose.spends => self.by_field(target),
            _ => Ok(None),
        };
        match purpose.leeway {
            Leeway::None => by_field(),
            _ if target.has_detour() => Ok(None),
            Leeway::Quoted => self.by_quotation(target, None),
            Leeway::Read { shows_fragment } => {
                self.by_reading(target, target.fragment().filter(|_| shows_fragment))
            }
            Leeway::PageLink => self.by_named_page(target),
            Leeway::OwnDetail => self.by_named_file(target)?.map_or_else(by_field, |found| Ok(Some(found))),
            Leeway::Copied => self.by_named_record(target),
        }
    }

    fn by_field(&self, target: &Target) -> Testimony {
        let is_whole = |field: &Field| target.is_whole(field) && is_data(field);
        self.history.find(Lane::Outside, &[field_key(&target.folded)], |result| {
            let counts = fields::any(result.content.node(), is_whole) && self.is_structured(result)?;
            if counts { self.by_result(result, target, Voucher::Field, &is_whole) } else { Ok(None) }
        })
    }

    fn by_quotation(&self, target: &Target, fragment: Option<&str>) -> Testimony {
        if !matches!(target.kind, Kind::Fetched(_)) {
            return Ok(None);
        }
        let keys: Vec<_> = target.tokens().into_iter().chain(target.path_tokens()).map(word_key).collect();
        let quotes = |field: &Field| {
            target.is_quoted_by(field.text)
                && fragment.is_none_or(|it| field.text.contains(&format!("#{it}")))
        };
        self.history
            .find(Lane::Outside, &keys, |result| self.by_result(result, target, Voucher::Quotation, &quotes))
    }

    /// Reading is no risk by itself, so a link passes if nothing that was read can be in it.
    fn by_reading(&self, target: &Target, fragment: Option<&str>) -> Testimony {
        let Kind::Fetched(link) = &target.kind else { return Ok(None) };
        if let Some(found) = self.by_quotation(target, fragment)? {
            return Ok(Some(found));
        }
        let site = Site::of(self, link)?;
        if fragment.is_none() {
            if site.has_link(|earlier| link == earlier || link.is_next_after(earlier))? {
                return Ok(Some((Voucher::NextPage, None)));
            }
            if let Some(read) = site.links_to(target, |_| true)? {
                return Ok(Some((Voucher::Quotation, Some(read))));
            }
        }
        Ok(self.is_plain(&site, link, fragment)?.then_some((Voucher::PlainLink, None)))
    }

    fn by_vouched_source(&self, result: &Entry, target: &Target) -> Testimony {
        let named = |field: &Field| target.is_named_in(field);
        match self.call_behind(result, &named)? {
            Some(call) if self.words.vouch_for_source(&call, &self.context.places.project) => {
                self.by_result(result, target, Voucher::Person, &named)
            }
            _ => Ok(None),
        }
    }

    /// Whether a result's fields are the service's own. A file or a page that happens to be JSON has
    /// whatever fields its author likes.
    pub fn is_structured(&self, result: &Entry) -> Result<bool, SearchError> {
        let call = result.answers().map(|action| self.history.call(action)).transpose()?.flatten();
        let Some((call, (_, tool, _))) = call.as_ref().and_then(|call| Some((call, call.sent()?))) else {
            return Ok(false);
        };
        let lists = name_words(tool.bare()).iter().any(|word| is_among(word, &LISTING_VERBS));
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
