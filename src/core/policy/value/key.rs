//! Finding the arguments that a rule names.

use serde::{Deserialize, Serialize};

use crate::core::util::json::{Kind, Node};
use crate::core::util::pattern::{BadPattern, levelled, stars};

/// `name`, `outer.inner`, `to|cc`, `*_id` or `**.name`.
/// Lists are entered without a word; `\.` is a dot in a name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ArgumentKey {
    written: String,
    steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Step {
    exact: String,
    folded: String,
}

/// The values under a key.
#[derive(Default)]
pub struct Found<'a> {
    pub exact: Vec<Node<'a>>,
    /// Under the same key in another letter case, which servers written in Go read as the key itself.
    pub respelt: Vec<Node<'a>>,
    /// Whether some element of a list on the way lacks the key.
    pub has_gaps: bool,
}

impl ArgumentKey {
    pub fn as_str(&self) -> &str {
        &self.written
    }

    pub fn find<'a>(&self, arguments: Node<'a>) -> Found<'a> {
        let mut found = Found::default();
        found.search(&self.steps, arguments, true);
        found
    }

    /// The folded patterns for the top-level arguments that this looks into.
    pub fn outermost(&self) -> impl Iterator<Item = &str> {
        self.steps.first().into_iter().flat_map(|step| step.folded.split('|'))
    }
}

impl<'a> Found<'a> {
    fn search(&mut self, steps: &[Step], value: Node<'a>, is_exact: bool) {
        match (steps.split_first(), value.kind()) {
            (_, Kind::Array) => {
                for item in value.items() {
                    let before = self.exact.len();
                    self.search(steps, item, is_exact);
                    let at_any_depth = steps.first().is_some_and(Step::is_any_depth);
                    self.has_gaps |= is_exact && !at_any_depth && self.exact.len() == before;
                }
            }
            (Some((step, rest)), kind) if step.is_any_depth() => {
                if !rest.is_empty() || kind != Kind::Object {
                    self.search(rest, value, is_exact);
                }
                value.members().for_each(|(_, inner)| self.search(steps, inner, is_exact));
            }
            (Some((step, rest)), _) => {
                for (key, inner) in value.members() {
                    let key = key.text().unwrap_or_default();
                    if fits(&step.exact, &key) {
                        self.search(rest, inner, is_exact);
                    } else if fits(&step.folded, &levelled(&key)) {
                        self.search(rest, inner, false);
                    }
                }
            }
            (None, _) if is_exact => self.exact.push(value),
            (None, _) => self.respelt.push(value),
        }
    }
}

fn fits(alternatives: &str, key: &str) -> bool {
    alternatives.split('|').any(|pattern| stars(pattern, key))
}

impl Step {
    fn is_any_depth(&self) -> bool {
        self.exact == "**"
    }
}

impl TryFrom<String> for ArgumentKey {
    type Error = BadPattern;

    fn try_from(written: String) -> Result<Self, BadPattern> {
        let step = |name: &str| {
            let exact = name.trim_end_matches("[]").trim_end_matches("[*]").replace('\0', ".");
            Step { folded: levelled(&exact).into_owned(), exact }
        };
        let steps: Vec<_> = written.replace("\\.", "\0").split('.').map(step).collect();
        if steps.iter().any(|step| step.exact.is_empty() || step.exact.ends_with(']')) {
            return Err(BadPattern::new(
                &written,
                "names no argument; write `name`, `outer.inner` or `list[].inner`",
            ));
        }
        if steps.iter().filter(|step| step.is_any_depth()).count() > 1 {
            return Err(BadPattern::new(&written, "has `**` twice; keep one"));
        }
        Ok(Self { written, steps })
    }
}

impl From<ArgumentKey> for String {
    fn from(key: ArgumentKey) -> Self {
        key.written
    }
}
