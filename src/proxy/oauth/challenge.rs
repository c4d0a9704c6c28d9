//! What a server asks for in `WWW-Authenticate`.

use reqwest::header::{HeaderMap, WWW_AUTHENTICATE};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Challenge {
    pub resource_metadata: Option<String>,
    pub scopes: Vec<String>,
    pub error: Option<String>,
}

impl Challenge {
    /// The first `Bearer` challenge, among any others.
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        headers.get_all(WWW_AUTHENTICATE).iter().find_map(|value| Self::parse(value.to_str().ok()?))
    }

    pub fn wants_more_scope(&self) -> bool {
        self.error.as_deref() == Some("insufficient_scope")
    }

    /// Wider than the grammar: servers leave URLs unquoted, and commas out.
    fn parse(mut rest: &str) -> Option<Self> {
        let mut found = None::<Self>;
        loop {
            rest = rest.trim_start_matches([' ', '\t', ',']);
            let (word, after) = rest.split_at(rest.find([' ', '\t', ',', '=']).unwrap_or(rest.len()));
            let Some(after) = after.trim_start().strip_prefix('=') else {
                if word.is_empty() || found.is_some() {
                    return found;
                }
                (found, rest) = (word.eq_ignore_ascii_case("bearer").then(Self::default), after);
                continue;
            };
            let (value, after) = value(after.trim_start());
            rest = after;
            match (&mut found, word.to_ascii_lowercase().as_str()) {
                (Some(found), "resource_metadata") => found.resource_metadata = Some(value),
                (Some(found), "scope") => found.scopes = value.split_whitespace().map(Into::into).collect(),
                (Some(found), "error") => found.error = Some(value),
                _ => {}
            }
        }
    }
}

/// A parameter's value, and what follows it.
fn value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_at(text.find([' ', '\t', ',']).unwrap_or(text.len()));
        return (value.to_owned(), rest);
    };
    let (mut value, mut chars) = (String::new(), quoted.chars());
    while let Some(next) = chars.next().filter(|&next| next != '"') {
        value.extend(if next == '\\' { chars.next() } else { Some(next) });
    }
    (value, chars.as_str())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_the_bearer_challenge_is_read() {
        let header = r#"Negotiate YII=, Basic realm="a, Bearer scope=x", bearer Scope = "read write",resource_metadata=https://h/m?a=b, DPoP scope="other""#;
        let challenge = Challenge::parse(header).unwrap();
        assert_eq!(challenge.scopes, ["read", "write"]);
        assert_eq!(challenge.resource_metadata.as_deref(), Some("https://h/m?a=b"));
        assert_eq!(Challenge::parse("Bearer"), Some(Challenge::default()));
        assert_eq!(Challenge::parse(r#"Basic realm="Bearer""#), None);
    }

    proptest! {
        #![proptest_config(crate::core::testing::seeded(256))]
        #[test]
        fn a_quoted_value_is_read_back_and_hides_nothing(text in r#"[a-c=,\\" ]{0,12}"#) {
            let quoted = text.replace('\\', r"\\").replace('"', r#"\""#);
            let challenge = Challenge::parse(&format!(r#"Bearer error="{quoted}", scope=s {text}"#)).unwrap();
            prop_assert_eq!(challenge.error, Some(text));
            prop_assert_eq!(challenge.scopes, ["s"]);
        }
    }
}
