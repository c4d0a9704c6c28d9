//! Knowing a secret again without keeping it. A door knows the secret variables of its environment. Whoever
//! later shows the files that its agent wrote has another environment, and must mask the same values.

use serde::{Deserialize, Serialize};

use super::Scanner;
use super::find::Hit;

/// A secret's length, and the keyed tag that its masks end in.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hint {
    rule: String,
    length: usize,
    tag: String,
}

impl Scanner {
    pub fn hints(&self) -> Vec<Hint> {
        let hint = |rule: &str, value: &[u8]| {
            Some(Hint {
                rule: rule.to_owned(),
                length: value.len(),
                tag: self.tag(str::from_utf8(value).ok()?),
            })
        };
        self.known.iter().filter_map(|known| hint(&known.rule, known.value.needle())).collect()
    }

    /// Each costs a hash for every word that is scanned, so this is not for a door.
    pub fn take_hints(&mut self, hints: &[Hint]) {
        let own = self.hints();
        for hint in hints.iter().filter(|hint| !own.contains(hint)) {
            self.hinted.extend((!self.hinted.contains(hint)).then(|| hint.clone()));
        }
    }

    /// A value is looked for wherever no letter or digit comes before it.
    pub(super) fn hinted_secrets<'s>(&'s self, text: &[u8]) -> Vec<Hit<'s>> {
        let is_start = |at: &usize| {
            !at.checked_sub(1).and_then(|it| text.get(it)).is_some_and(u8::is_ascii_alphanumeric)
        };
        let mut hits = Vec::new();
        for Hint { rule, length, tag } in &self.hinted {
            let spans = (0..text.len()).filter(is_start).map(|at| at..at.saturating_add(*length));
            let is_it = |value: &[u8]| !value.starts_with(b" ") && self.key.is_tag_of(tag, value);
            hits.extend(
                spans.filter(|span| text.get(span.clone()).is_some_and(is_it)).map(|span| Hit { span, rule }),
            );
        }
        hits
    }
}
