//! Tests on an argument's value.

mod key;
mod text;
mod written;

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use key::ArgumentKey;
pub use text::{Expression, Glob};
pub use written::{Number, Scalar};

use super::document::given;
use crate::core::util::json::{Kind, Node};
use crate::core::util::pattern::{Lean, List, Sketch, levelled};
use crate::core::util::words;

/// A longer value is not sketched.
const MAX_SKETCHED: usize = 1024;

/// A glob, number or boolean; a list of them, of which one must fit; or these keys, which must all hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ValueTest(pub Conditions);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Conditions {
    #[serde(skip_serializing_if = "List::is_empty")]
    pub glob: List<Glob>,
    #[serde(skip_serializing_if = "List::is_empty")]
    pub regex: List<Expression>,
    /// One of these values, with no wildcards.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub one_of: Option<Vec<Scalar>>,
    /// A number that is at least this.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub min: Option<Number>,
    /// A number that is at most this.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub max: Option<Number>,
    /// Whether the argument is given at all.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub present: Option<bool>,
    /// How much of a list must fit. By default `every` in a rule that allows, and otherwise `any`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub elements: Option<Elements>,
    /// By default false in a rule that allows, and otherwise true.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ignore_case: Option<bool>,
}

words!(Elements { Any = "any", Every = "every" });

impl ValueTest {
    pub(super) fn holds(&self, key: &ArgumentKey, arguments: Node<'_>, lean: Lean) -> bool {
        let (test, found) = (&self.0, key.find(arguments));
        let is_given = |values: &[Node<'_>]| values.iter().any(|value| value.kind() != Kind::Null);
        let (exact, respelt) = (is_given(&found.exact), is_given(&found.respelt));
        match (test.present, lean) {
            (Some(false), Lean::Wide) => return !exact || found.has_gaps,
            (Some(false), Lean::Narrow) => return !exact && !respelt,
            (Some(true), _) if !exact && (!respelt || lean == Lean::Narrow) => return false,
            _ => {}
        }
        let share = test.elements.map_or(lean, |elements| match elements {
            Elements::Any => Lean::Wide,
            Elements::Every => Lean::Narrow,
        });
        let fit = |values: &[Node<'_>]| share.holds(values, |value| test.fits(*value, lean));
        let exact_fit = fit(&found.exact) && !(found.has_gaps && share == Lean::Narrow);
        match lean {
            Lean::Wide => exact_fit || fit(&found.respelt),
            Lean::Narrow => exact_fit && (found.respelt.is_empty() || fit(&found.respelt)),
        }
    }

    /// Sketches, one of which the [sketch] of a fitting value has.
    pub(super) fn needs(&self) -> Vec<Sketch> {
        let test = &self.0;
        if !test.glob.is_empty() {
            test.glob.iter().map(Glob::needs).collect()
        } else if !test.regex.is_empty() {
            test.regex.iter().map(Expression::needs).collect()
        } else {
            test.one_of.iter().flatten().map(Scalar::needs).collect()
        }
    }
}

impl Conditions {
    fn fits(&self, value: Node<'_>, lean: Lean) -> bool {
        if value.kind() != Kind::Object {
            return self.fits_scalar(value, lean);
        }
        // An object where a plain value was expected (`{"$ne": "x"}`) earns no allow and escapes no deny.
        let mut fits = self.tests_nothing();
        if lean == Lean::Wide {
            value.for_each_leaf(&mut |leaf| fits |= self.fits_scalar(leaf.value, lean));
        }
        fits
    }

    fn fits_scalar(&self, value: Node<'_>, lean: Lean) -> bool {
        let text = text_of(value);
        let is_wide = lean == Lean::Wide;
        let ignore_case = self.ignore_case.unwrap_or(is_wide);
        let in_regex = |regex: &Expression| regex.fits(&text, ignore_case).unwrap_or(is_wide);
        (self.glob.is_empty() || self.glob.iter().any(|glob| glob.fits(&text, ignore_case)))
            && (self.regex.is_empty() || self.regex.iter().any(in_regex))
            && self.one_of.as_ref().is_none_or(|all| all.iter().any(|one| one.equals(&text, ignore_case)))
            && self.in_range(&text).unwrap_or(is_wide && value.kind() != Kind::Null)
    }

    /// None if there is a range and the value is not a number, since a tool may still read it as one.
    fn in_range(&self, text: &str) -> Option<bool> {
        if self.min.is_none() && self.max.is_none() {
            return Some(true);
        }
        let number = Number::read(text)?;
        Some(self.min.is_none_or(|min| number >= min) && self.max.is_none_or(|max| number <= max))
    }

    fn tests_nothing(&self) -> bool {
        self.glob.is_empty()
            && self.regex.is_empty()
            && self.one_of.is_none()
            && self.min.or(self.max).is_none()
    }

    fn contradiction(&self) -> Option<&'static str> {
        match (self.present, self.min, self.max) {
            (None, ..) if self.tests_nothing() => {
                Some("this tests nothing; give `glob`, `regex`, `one_of`, `min`, `max` or `present`")
            }
            (Some(false), ..) if !self.tests_nothing() => {
                Some("an argument that is not present has no value to test")
            }
            (_, Some(min), Some(max)) if min > max => Some("`min` is above `max`, so no number fits"),
            _ if self.one_of.as_ref().is_some_and(Vec::is_empty) => {
                Some("`one_of` is empty, so no value fits")
            }
            _ => None,
        }
    }
}

/// The sketch of all the text in a value, both folded and as it stands.
pub(super) fn sketch(value: Node<'_>) -> Sketch {
    if value.raw().len() > MAX_SKETCHED {
        return Sketch::FULL;
    }
    let mut sketch = Sketch::default();
    value.for_each_leaf(&mut |leaf| {
        let text = text_of(leaf.value);
        sketch = sketch.with(Sketch::of(&levelled(&text)));
        if !text.is_ascii() {
            sketch = sketch.with(Sketch::of(&text.to_ascii_lowercase()));
        }
    });
    sketch
}

fn text_of(value: Node<'_>) -> Cow<'_, str> {
    value.text().unwrap_or(Cow::Borrowed(value.raw()))
}
