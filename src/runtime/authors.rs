//! Who wrote a prompt.
//!
//! The threat: a tool hands the model's words to a queue, and a worker starts an agent with them long after the
//! tool has returned. No client can follow that, but the gate has seen the words before.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;

use super::gate::Gate;
use crate::core::model::Refusal;
use crate::core::session::Author;
use crate::core::util::json::Node;

/// Of more texts, the oldest are forgotten.
const MAX_TEXTS: usize = 4096;
/// A text is known by this many of its first bytes, and its length.
const START: usize = 256;
/// A person may well repeat a shorter phrase, such as a search's.
const SENTENCE: usize = 5;

/// The texts that the model has given to tools.
#[derive(Default)]
pub struct Written(VecDeque<(String, usize)>);

impl Written {
    pub fn note(&mut self, arguments: Node) {
        arguments.for_each_leaf(&mut |leaf| {
            let text = leaf.value.text().unwrap_or_default();
            let text = text.trim();
            let start = text.get(..text.floor_char_boundary(START)).unwrap_or_default();
            // One word is a name or an address, which a person repeats in order to vouch for it.
            if start.contains(char::is_whitespace) {
                self.0.drain(..usize::from(self.0.len() == MAX_TEXTS));
                self.0.push_back((start.to_owned(), text.len()));
            }
        });
    }

    /// `prompt` without the parts that the model wrote, if it has any.
    fn taken_from(&self, prompt: &str) -> Option<String> {
        let is_telling = |(start, length): &&(String, usize)| {
            let is_address = |word: &str| word.trim_end_matches(['.', ':']).contains(['@', '/', '.', ':']);
            let words = || start.split_whitespace();
            2 * length >= prompt.len() || words().count() >= SENTENCE || words().any(is_address)
        };
        let texts: HashSet<_> = self.0.iter().filter(is_telling).collect();
        let places = |(start, length): &(String, usize)| {
            prompt.match_indices(start.as_str()).map(|(at, _)| at..at + length).collect::<Vec<Range<_>>>()
        };
        let mut parts: Vec<_> = texts.into_iter().flat_map(places).collect();
        parts.sort_by_key(|part| part.start);
        let (mut rest, mut end) = (String::new(), 0);
        for part in &parts {
            rest.extend(prompt.get(end..part.start).map(|between| format!("{between} … ")));
            end = end.max(prompt.ceil_char_boundary(part.end));
        }
        (!parts.is_empty()).then(|| rest + prompt.get(end..).unwrap_or_default())
    }
}

impl Gate {
    /// One that repeats the model is recorded as a machine's, and then the rest of it as the user's.
    pub(super) fn prompt(&mut self, text: &str, author: Author) -> Result<(), Box<Refusal>> {
        let rest = (author == Author::User).then(|| self.written.taken_from(text)).flatten();
        let mut reports = self.session.reports();
        reports.record_prompt(text, if rest.is_some() { Author::Machine } else { author }, None)?;
        let rest = rest.filter(|rest| rest.contains(char::is_alphanumeric));
        rest.map_or(Ok(()), |rest| reports.record_prompt(&rest, Author::User, None))
    }
}
