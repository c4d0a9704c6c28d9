//! The short and long ways to write a test.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Conditions, Glob, ValueTest};
use crate::core::util::pattern::{Sketch, levelled};

/// From here on a float, and so a policy's signed hash, cannot tell neighbouring integers apart.
const MAX_EXACT: f64 = 9_007_199_254_740_992.0;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline)]
pub struct Number(f64);

impl Number {
    pub(super) fn read(text: &str) -> Option<Self> {
        text.trim().parse().ok().filter(|number: &f64| !number.is_nan()).map(Self)
    }
}

impl TryFrom<f64> for Number {
    type Error = &'static str;

    fn try_from(number: f64) -> Result<Self, Self::Error> {
        let problem = "this number is too large to compare exactly; put it in quotes to match its digits";
        (number.abs() < MAX_EXACT).then_some(Self(number)).ok_or(problem)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "expected text, true, false, or a number below 2^53")]
pub enum Scalar {
    Flag(bool),
    Number(Number),
    Text(String),
}

impl Scalar {
    /// Servers often take `"5"` for 5 and `"true"` for true, so the type is not compared.
    pub(super) fn equals(&self, text: &str, ignore_case: bool) -> bool {
        match self {
            Self::Flag(flag) => text.eq_ignore_ascii_case(if *flag { "true" } else { "false" }),
            Self::Number(number) => Number::read(text) == Some(*number),
            Self::Text(own) => own == text || (ignore_case && levelled(own) == levelled(text)),
        }
    }

    pub(super) fn needs(&self) -> Sketch {
        match self {
            Self::Text(text) => Sketch::of_words([levelled(text).as_bytes()]),
            Self::Flag(_) | Self::Number(_) => Sketch::default(),
        }
    }
}

impl ValueTest {
    /// The short form: texts are globs, and anything else is compared whole.
    fn any_of<E: de::Error>(values: Vec<Scalar>) -> Result<Self, E> {
        let as_glob = |value: &Scalar| match value {
            Scalar::Text(text) => Some(Glob::from(text.clone())),
            Scalar::Flag(_) | Scalar::Number(_) => None,
        };
        let has_wildcard = |value: &Scalar| matches!(value, Scalar::Text(text) if text.contains('*'));
        match values.iter().map(as_glob).collect() {
            Some(glob) => Self::checked(Conditions { glob, ..Conditions::default() }),
            None if values.iter().any(has_wildcard) => {
                Err(E::custom("a list with globs holds only text; quote the other items"))
            }
            None => Self::checked(Conditions { one_of: Some(values), ..Conditions::default() }),
        }
    }

    fn checked<E: de::Error>(conditions: Conditions) -> Result<Self, E> {
        conditions.contradiction().map_or(Ok(Self(conditions)), |problem| Err(E::custom(problem)))
    }
}

impl Serialize for ValueTest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for ValueTest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyForm)
    }
}

struct AnyForm;

impl<'de> de::Visitor<'de> for AnyForm {
    type Value = ValueTest;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a glob, a number, a list, or keys such as `regex` and `max`")
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Result<ValueTest, E> {
        ValueTest::any_of(vec![Scalar::Flag(flag)])
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<ValueTest, E> {
        self.visit_f64(number as f64)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<ValueTest, E> {
        self.visit_f64(number as f64)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<ValueTest, E> {
        ValueTest::any_of(vec![Scalar::Number(number.try_into().map_err(E::custom)?)])
    }

    fn visit_str<E: de::Error>(self, glob: &str) -> Result<ValueTest, E> {
        ValueTest::any_of(vec![Scalar::Text(glob.to_owned())])
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<ValueTest, A::Error> {
        ValueTest::any_of(Vec::deserialize(SeqAccessDeserializer::new(items))?)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<ValueTest, A::Error> {
        ValueTest::checked(Conditions::deserialize(MapAccessDeserializer::new(map))?)
    }
}

impl JsonSchema for ValueTest {
    fn schema_name() -> Cow<'static, str> {
        "ValueTest".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let (scalar, conditions) =
            (generator.subschema_for::<Scalar>(), generator.subschema_for::<Conditions>());
        json_schema!({"anyOf": [scalar, {"type": "array", "items": scalar, "minItems": 1}, conditions]})
    }
}
