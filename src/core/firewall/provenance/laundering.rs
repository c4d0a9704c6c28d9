//! A result never vouches for what the agent itself put there.

use super::fields::{self, Field, Form};
use super::history::{Entry, History, Lane, SearchError, sent_key};
use super::index::Key;
use super::target::{Kind, Target};
use super::words::{lowered, parts, skeleton, spells};
use crate::core::model::{Grade, ToolName};
use crate::core::util::arguments::Role;

/// The calls that could have planted a value: those since the first untrusted read.
#[derive(Clone, Copy)]
pub struct Suspects<'a> {
    pub history: &'a History<'a>,
    pub since: u64,
}

impl Suspects<'_> {
    /// Whether `result` may have `target` only because the agent supplied it.
    pub fn planted(&self, target: &Target, result: &Entry) -> Result<bool, SearchError> {
        let before = result.record.offset;
        if before <= self.since {
            return Ok(false);
        }
        let own = result.answers().map(|action| self.history.call(action)).transpose()?.flatten();
        if let Some(own) = own.filter(|own| own.record.offset > self.since)
            && (carries(&own, target) || self.reads_back(&own)?)
        {
            return Ok(true);
        }
        Ok(self.sent(target, before)? || self.composed(target, before)?)
    }

    /// Whether any call before an offset carried the value, even one that was refused.
    fn sent(&self, target: &Target, before: u64) -> Result<bool, SearchError> {
        let value = essence(target);
        let by_parts: Vec<_> = parts(&value).map(sent_key).collect();
        let carried = |call: &Entry, _: &Grade| carries(call, target);
        Ok(self.any(&by_parts, before, carried)?
            || self.any(&[sent_key(&skeleton(&value))], before, carried)?)
    }

    /// Whether a remote's URL was ever given to something that can write git's config.
    pub fn configured(&self, url: &Target) -> Result<bool, SearchError> {
        let configures = |call: &Entry, grade: &Grade| {
            let text = call.content.raw();
            grade.may_write()
                && ["remote", "config", "clone"].iter().any(|word| text.contains(word))
                && carries(call, url)
        };
        self.any(&parts(&essence(url)).map(sent_key).collect::<Vec<_>>(), u64::MAX, configures)
    }

    /// Whether a call reads a file that the agent has written, whatever it wrote there and however.
    fn reads_back(&self, read: &Entry) -> Result<bool, SearchError> {
        let mut names = Vec::new();
        fields::for_each(read.content.node(), |field| {
            let name = field.text.rsplit('/').next().filter(|_| Role::of(field.key) == Role::Path);
            names.extend(name.map(|name| Target::new(field.key, name, Kind::Handle)));
        });
        for name in names.iter().filter(|name| !name.tokens().is_empty()) {
            let wrote = |call: &Entry, grade: &Grade| {
                let is_named = |field: &Field| {
                    !matches!(Role::of(field.key), Role::Content | Role::Prose) && name.is_named_in(field)
                };
                grade.may_write() && fields::any(call.content.node(), is_named)
            };
            if self.any(&parts(&name.folded).map(sent_key).collect::<Vec<_>>(), read.record.offset, wrote)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// `echo https://host/$(cat secret)` prints a link that was in no argument. Naming the host in
    /// anything but a plain fetch therefore spoils later quotations of it.
    fn composed(&self, target: &Target, before: u64) -> Result<bool, SearchError> {
        let Some(link) = target.link() else { return Ok(false) };
        let host = Target::new("", link.host.as_str(), Kind::Address);
        let composes = |call: &Entry, grade: &Grade| {
            let is_shell = call.sent().is_some_and(|(_, tool, _)| tool.as_str() == ToolName::SHELL);
            let computes = || !grade.reaches_outside() || call.content.raw().contains(['$', '`']);
            is_shell && computes() && carries(call, &host)
        };
        self.any(&parts(&host.folded).map(sent_key).collect::<Vec<_>>(), before, composes)
    }

    fn any(
        &self,
        keys: &[Key],
        before: u64,
        test: impl Fn(&Entry, &Grade) -> bool,
    ) -> Result<bool, SearchError> {
        let found = self.history.find(Lane::Inside, keys, |entry| {
            let is_suspect = |(_, _, grade)| entry.record.offset > self.since && test(entry, grade);
            Ok(if entry.record.offset >= before {
                Some(false)
            } else {
                entry.sent().is_some_and(is_suspect).then_some(true)
            })
        });
        Ok(found?.unwrap_or(false))
    }
}

/// The value without what a tool may add or drop.
fn essence(target: &Target) -> String {
    target.link().map_or_else(
        || target.folded.clone(),
        |link| lowered(&format!("{}/{}", link.host.as_str(), link.path())).into_owned(),
    )
}

/// Whether a call's arguments hold the value, in any spelling, or in pieces that follow each other.
fn carries(call: &Entry, target: &Target) -> bool {
    let (arguments, letters) = (call.content.node(), skeleton(&essence(target)));
    if target.is_small_number() {
        return fields::any(arguments, |field| target.is_named_in(field));
    }
    let mut joined = String::new();
    let in_one = fields::any(arguments, |field| {
        joined.extend((field.form != Form::Key).then_some(field.text).into_iter().chain([" "]));
        (target.link().is_none() && target.is_named_in(field)) || spells(field.text, &letters)
    });
    in_one || spells(&joined, &letters) || has_every_part(&joined, target)
}

/// `{"domain": "example.com", "user": "eve"}` holds an address in another order.
fn has_every_part(text: &str, target: &Target) -> bool {
    let text = lowered(text);
    target.kind == Kind::Address && parts(&target.folded).all(|part| parts(&text).any(|own| own == part))
}
