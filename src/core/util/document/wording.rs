//! The parsers' errors, in the words of someone who writes a config.

use crate::core::util::text;

/// Rewords the errors that a glob written without quotes, or a key left empty, gives in YAML.
pub fn plain_yaml(message: String) -> String {
    let is_unquoted =
        ["unknown anchor", "unit value", "null into string"].iter().any(|sign| message.contains(sign));
    match message.as_str() {
        _ if is_unquoted => {
            "a value is missing here, or starts with `*`, `!` or `~` and needs quotes".to_owned()
        }
        _ if message.contains("breached: Depth") => "this is nested past the limit of 64 levels".to_owned(),
        "expected mapping start" => "expected keys with values here, or `{}` for none".to_owned(),
        "expected sequence start" => "expected a list here, or `[]` for none".to_owned(),
        _ => message,
    }
}

/// Serde's words, and what someone who writes a config calls the same thing.
const PLAIN_WORDS: [(&str, &str); 12] = [
    ("missing field", "missing key"),
    ("expected u8", "expected a whole number from 0 to 255"),
    ("expected i64", "expected a whole number"),
    ("invalid u32", "expected a whole number, without quotes"),
    ("invalid u64", "expected a whole number, without quotes"),
    ("invalid boolean (strict mode expects true/false)", "expected true or false"),
    ("expected u32", "expected a whole number, 0 or more"),
    ("expected u64", "expected a whole number, 0 or more"),
    ("expected usize", "expected a whole number, 0 or more"),
    ("expected f64", "expected a number"),
    ("expected a sequence", "expected a list"),
    ("expected a boolean", "expected true or false"),
];

/// Turns serde's "unknown field `x`, expected one of …" into a suggestion.
pub fn suggest(message: &str) -> String {
    let parts = [("unknown field `", "key"), ("unknown variant `", "value")]
        .into_iter()
        .find_map(|(prefix, noun)| Some((noun, message.strip_prefix(prefix)?.split_once("`, expected ")?)));
    let Some((noun, (typed, expected))) = parts else {
        if ["expected value", "key must be a string"].contains(&message) {
            return format!("{message}; JSON takes no comments, single quotes or bare words");
        }
        return PLAIN_WORDS
            .iter()
            .fold(message.to_owned(), |message, (own, plain)| message.replace(own, plain));
    };
    let words = expected.trim_start_matches("one of ").split([',', ' ', '`']);
    match text::closest(typed, words.filter(|word| !word.is_empty() && *word != "or")) {
        Some(word) => format!("unknown {noun} `{typed}`; did you mean `{word}`?"),
        None => format!("unknown {noun} `{typed}`; expected {expected}"),
    }
}
