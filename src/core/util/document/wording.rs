//! The parsers' errors, in the words of someone who writes a config.

use crate::core::util::text;

/// Rewords an error in YAML. `before` and `after` are the text on either side of its place.
pub fn plain_yaml(message: &str, before: &str, after: &str) -> String {
    let subject = || match key_before(before) {
        Some((key, false)) => format!("`{key}`"),
        Some((key, true)) => format!("each item of `{key}`"),
        None => "this".to_owned(),
    };
    if ["unknown anchor", "unit value", "null into string"].iter().any(|sign| message.contains(sign)) {
        let slip = "a value is missing here, or starts with `*`, `!` or `~` and needs quotes";
        return key_before(before).map_or(slip.to_owned(), |(key, _)| format!("`{key}`: {slip}"));
    }
    if message.contains("breached: Depth") {
        return "this is nested past the limit of 64 levels".to_owned();
    }
    if let Some((wanted, example)) = scalar_wanted(message) {
        let quoted = after.strip_prefix(['"', '\'']).and_then(|rest| rest.split(['"', '\'']).next());
        let is_only_quoted = quoted.is_some_and(|text| match example {
            "true" => text.parse::<bool>().is_ok(),
            _ => text.parse::<f64>().is_ok(),
        });
        let fix =
            if is_only_quoted { "remove the quotes".to_owned() } else { format!("for example, `{example}`") };
        return format!("{} must be {wanted}; {fix}", subject());
    }
    match message {
        "expected mapping start" => format!("{} must have keys with values, or `{{}}` for none", subject()),
        "expected sequence start" => format!("{} must be a list; put it in `[` and `]`", subject()),
        "expected string scalar" if after.starts_with(['[', '{', '-']) => {
            format!("{} must be one piece of text; give one value, in quotes if it has brackets", subject())
        }
        "expected string scalar" => format!("{} must be one piece of text, with no keys under it", subject()),
        _ if message.starts_with("invalid type") || message.starts_with("invalid value") => {
            // A value that may take several forms is placed at its own key, unless it has keys itself.
            let is_key = |key: &&str| key.chars().all(|c| c.is_alphanumeric() || c == '_');
            let own = after.split_once(':').map(|(key, _)| key).filter(is_key);
            let key = own.filter(|_| !message.starts_with("invalid type: map"));
            let key = key.or_else(|| Some(key_before(before)?.0));
            let prefix = key.map(|key| format!("`{key}`: ")).unwrap_or_default();
            prefix + &suggest(message)
        }
        _ => suggest(message),
    }
}

/// What the YAML parser wanted, and an example, if it says that a number or a boolean is invalid.
fn scalar_wanted(message: &str) -> Option<(&'static str, &'static str)> {
    Some(match message.strip_prefix("invalid ")?.split(' ').next()? {
        "boolean" => ("`true` or `false`", "true"),
        "floating" => ("a number", "2.5"),
        "i8" | "i16" | "i32" | "i64" | "i128" | "isize" => ("a whole number", "3"),
        "u8" => ("a whole number from 0 to 255", "3"),
        "u16" => ("a whole number from 0 to 65535", "3"),
        "u32" | "u64" | "u128" | "usize" => ("a whole number, 0 or more", "3"),
        _ => return None,
    })
}

/// The key whose value starts where `text` ends, and whether that is an item of its list.
fn key_before(text: &str) -> Option<(&str, bool)> {
    let uncommented = |line| str::split(line, " #").next().unwrap_or_default().trim();
    let mut lines = text.lines().rev().map(uncommented).filter(|it| !it.is_empty() && !it.starts_with('#'));
    let last = lines.next()?;
    let (holder, is_item) = match last.chars().next_back()? {
        ':' => (last, false),
        '[' | ',' => (last.rsplit_once('[')?.0.trim_end(), true),
        // Past an item with keys of its own, there is no telling by this means whose list it is.
        '-' => (lines.find(|line| !line.starts_with('-') || line.contains(':'))?, true),
        _ => return None,
    };
    let key = holder.strip_suffix(':')?.rsplit([' ', '{', ',']).next()?.trim_matches(['"', '\'']);
    (!key.is_empty()).then_some((key, is_item))
}

/// Serde's words, and what someone who writes a config calls the same thing.
const PLAIN_WORDS: [(&str, &str); 9] = [
    ("missing field", "missing key"),
    ("expected u8", "expected a whole number from 0 to 255"),
    ("expected i64", "expected a whole number"),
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
