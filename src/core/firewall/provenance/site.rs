//! What a site knows already: the links that it was asked for, those that were quoted, and its own pages.
//! Telling it any of that again tells it nothing but which the agent chose.

use std::rc::Rc;

use super::fields::{self, Field};
use super::history::{Entry, Lane, SearchError, word_key};
use super::link::{Link, links_in};
use super::sighting::source;
use super::target::{Kind, Target};
use super::witness::Witnesses;
use super::words::{lowered, occurrences, tokens};
use crate::core::firewall::request::Request;
use crate::core::log::Event;
use crate::core::model::{ActionId, Effect, Sighting, ToolName};
use crate::core::shell;

/// How many links to one host are remembered, and how many quoted ones are checked for one purpose.
const MAX_LINKS: usize = 1024;
const MAX_CHECKED: usize = 4;

pub struct Site<'a> {
    witnesses: &'a Witnesses<'a>,
    pub visits: Vec<Visit>,
    quoted: Vec<(String, Link, Rc<Entry>)>,
}

/// A call that was let through, and whose whole result is the site's answer.
pub struct Visit {
    action: ActionId,
    pub url: String,
    link: Link,
}

impl<'a> Site<'a> {
    /// What cannot be found within a search's allowance is not known, which only tightens.
    pub fn of(witnesses: &'a Witnesses<'a>, link: &Link) -> Result<Self, SearchError> {
        let (history, host) = (&witnesses.history, link.host.as_str());
        let keys: Vec<_> = tokens(host).map(word_key).collect();
        let names_host = |text: &str| lowered(text).contains(host);
        let (mut visits, mut quoted) = (Vec::new(), Vec::new());
        history.start_over();
        as_far_as_it_goes(history.find(Lane::Inside, &keys, |call| {
            if let Event::Decided(decided) = &call.record.event
                && decided.verdict != Effect::Deny
                && names_host(call.content.raw())
                && let Some(url) = fetched_by(witnesses, call)
                && let Some(own) = Link::parse(&url).filter(|own| own.is_on_server_of(link))
                && (decided.verdict == Effect::Allow || history.was_released(&decided.action)?)
            {
                visits.push(Visit { action: decided.action.clone(), url, link: own });
            }
            Ok((visits.len() >= MAX_LINKS).then_some(()))
        }))?;
        history.start_over();
        as_far_as_it_goes(history.find(Lane::Outside, &keys, |result| {
            Ok(fields::find(result.content.node(), &mut |field| {
                for url in field.text.lines().filter(|line| names_host(line)).flat_map(links_in) {
                    let own = Link::parse(&url).filter(|own| own.is_on_server_of(link));
                    quoted.extend(own.map(|own| (url, own, Rc::clone(result))));
                }
                (quoted.len() >= MAX_LINKS).then_some(())
            }))
        }))?;
        Ok(Self { witnesses, visits, quoted })
    }

    /// Whether one of the links to it, which the agent did not make up, passes `test`.
    pub fn has_link(&self, test: impl Fn(&Link) -> bool) -> Result<bool, SearchError> {
        if self.visits.iter().any(|visit| test(&visit.link)) {
            return Ok(true);
        }
        for (url, _, result) in self.quoted.iter().filter(|(_, link, _)| test(link)).take(MAX_CHECKED) {
            self.witnesses.history.start_over();
            if !self.witnesses.suspects().planted(&Target::of_link("", url, Kind::Fetched), result)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn visit_behind(&self, result: &Entry) -> Option<&Visit> {
        self.visits.iter().find(|visit| Some(&visit.action) == result.answers())
    }

    /// Whether one of its own pages has this very text, and not because the agent put it there.
    pub fn has_served(&self, text: &str) -> Result<bool, SearchError> {
        if self.visits.is_empty() {
            return Ok(false);
        }
        let (history, value) = (&self.witnesses.history, Target::new("", text, Kind::Address));
        let keys: Vec<_> = value.tokens().into_iter().map(word_key).collect();
        let has = |field: &Field| occurrences(field.text, text).next().is_some();
        history.start_over();
        as_far_as_it_goes(history.find(Lane::Outside, &keys, |page| {
            let is_there = self.visit_behind(page).is_some() && fields::any(page.content.node(), has);
            Ok((is_there && !self.witnesses.suspects().planted(&value, page)?).then_some(()))
        }))
        .map(|found| found.is_some())
    }

    /// Where a page that `counts` links to the target, in full or from its own address.
    pub fn links_to(
        &self,
        target: &Target,
        counts: impl Fn(&Visit) -> bool,
    ) -> Result<Option<Sighting>, SearchError> {
        let Some(last) = target.path_tokens().last().filter(|_| self.visits.iter().any(&counts)) else {
            return Ok(None);
        };
        let history = &self.witnesses.history;
        history.start_over();
        as_far_as_it_goes(history.find(Lane::Outside, &[word_key(last)], |page| {
            let Some(visit) = self.visit_behind(page).filter(|visit| counts(visit)) else { return Ok(None) };
            let leads_there = |reference: &&str| {
                lowered(reference).contains(last)
                    && Link::resolved(&visit.url, reference).any(|link| Some(&link) == target.link())
            };
            let found = fields::find(page.content.node(), &mut |field| {
                references(field.text).find(leads_there).map(|it| Target::new("", it, Kind::Handle))
            });
            match found {
                Some(reference) if !self.witnesses.suspects().planted(&reference, page)? => {
                    history.sighting(page, &reference, &|field| field.text.contains(&reference.value))
                }
                _ => Ok(None),
            }
        }))
    }
}

/// The link that a call fetched, if its result can hold nothing from this machine or another site.
pub fn fetched_by(witnesses: &Witnesses, call: &Entry) -> Option<String> {
    let (_, tool, grade) = call.sent()?;
    if tool.as_str() != ToolName::SHELL {
        let mut links = 0;
        fields::for_each(call.content.node(), |field| links += links_in(field.text).len());
        return source(call).filter(|_| grade.reaches_outside() && !tool.is_effect() && links <= 1);
    }
    let (text, context) = (call.content.node().get_text("command")?, witnesses.context);
    let script = shell::analyse(&text, &context.places.project, context.places, context.programs);
    match Request::alone_in(&text, &script)?.as_slice() {
        [request] if request.urls.len() == 1 && request.sends_only_links() && !request.adds_text => {
            request.urls.first().map(|url| (*url).to_owned())
        }
        _ => None,
    }
}

/// What could be the address in a link, in HTML, Markdown, JSON or a header.
fn references(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c: char| c.is_whitespace() || "\"'`<>()[]\\".contains(c));
    words.map(|word| word.strip_prefix("href=").unwrap_or(word).trim_end_matches(['.', ',', ';', ':']))
}

fn as_far_as_it_goes<T>(search: Result<Option<T>, SearchError>) -> Result<Option<T>, SearchError> {
    match search {
        Err(SearchError::TooCommon) => Ok(None),
        found => found,
    }
}
