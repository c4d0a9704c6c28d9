//! The distributed trace that a call or a session is part of, as W3C Trace Context writes it.

use serde::{Deserialize, Serialize};

/// The specification's limit on what must be passed on.
const MAX_STATE_BYTES: usize = 512;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TraceContext {
    pub parent: TraceParent,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct TraceParent {
    pub trace: [u8; 16],
    pub span: [u8; 8],
    flags: u8,
}

impl TraceContext {
    /// From a `traceparent` and a `tracestate`. As the specification asks, one that is not valid is ignored.
    pub fn parse(parent: &str, state: Option<&str>) -> Option<Box<Self>> {
        let is_valid = |state: &&str| {
            let is_member = |member: &str| member.trim().is_empty() || member.contains('=');
            (1..=MAX_STATE_BYTES).contains(&state.len())
                && state.bytes().all(|byte| matches!(byte, b' '..=b'~'))
                && state.split(',').all(is_member)
        };
        Some(Box::new(Self {
            parent: TraceParent::parse(parent)?,
            state: state.filter(is_valid).map(Into::into),
        }))
    }

    /// The trace that this process was started in, as CI systems pass it.
    pub fn from_env() -> Option<Box<Self>> {
        Self::parse(&std::env::var("TRACEPARENT").ok()?, std::env::var("TRACESTATE").ok().as_deref())
    }
}

impl TraceParent {
    fn parse(text: &str) -> Option<Self> {
        fn field<const N: usize>(digits: Option<&str>) -> Option<[u8; N]> {
            let is_lower_hex =
                |digits: &&str| digits.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
            hex::decode_to_array(digits.filter(is_lower_hex)?).ok()
        }
        let mut fields = text.trim().split('-');
        let ([version], trace) = (field(fields.next())?, field(fields.next())?);
        let (span, [flags]) = (field(fields.next())?, field(fields.next())?);
        // A later version may add fields.
        let is_whole = version != 0xff && (version > 0 || fields.next().is_none());
        (is_whole && trace != [0; 16] && span != [0; 8]).then_some(Self { trace, span, flags })
    }
}

impl TryFrom<String> for TraceParent {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("it is not a traceparent")
    }
}

impl From<TraceParent> for String {
    fn from(TraceParent { trace, span, flags }: TraceParent) -> Self {
        format!("00-{}-{}-{flags:02x}", hex::encode(trace), hex::encode(span))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    const VALID: &str = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01";

    #[test]
    fn what_the_specification_forbids_is_ignored() {
        let later = format!("01{}-more", &VALID[2..]);
        assert_eq!(TraceParent::parse(&later).map(String::from).as_deref(), Some(VALID));
        for text in [
            VALID.to_uppercase(),
            format!("{VALID}-more"),
            VALID.replacen("00", "ff", 1),
            VALID.replace("b7ad6b7169203331", "0000000000000000"),
            VALID.replace("0af7", "0af"),
        ] {
            assert_eq!(TraceParent::parse(&text), None, "{text}");
        }
        let state = |state| TraceContext::parse(VALID, Some(state)).unwrap().state;
        assert_eq!(["a=1, b=2", "a=1\n", "prose"].map(state), [Some("a=1, b=2".to_owned()), None, None]);
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn whatever_is_accepted_is_written_back_the_same(text in "00-[0-9a-g]{31,32}-[0-9a-f]{16}-0[01]|.{0,60}") {
            prop_assert!(TraceParent::parse(&text).is_none_or(|parent| String::from(parent) == text));
        }
    }
}
