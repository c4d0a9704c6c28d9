use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use proptest::prelude::*;
use rand::SeedableRng as _;
use rand::rngs::Xoshiro256PlusPlus;
use serde_json::{Value, json};

use super::find::FORMATS;
use super::*;
use crate::core::model::ToolName;
use crate::core::testing::seeded;
use crate::core::util::json::Json;

/// Expands a template in the notation of `formats.txt`, so that no token stands in the source.
pub(crate) fn made_up(template: &str, seed: u64) -> String {
    const ALNUM: &str = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
    let template = template.replace("<uuid>", "<h8>-<h4>-<h4>-<h4>-<h12>");
    static SLOT: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| regex::Regex::new("<([aulhdwb])([0-9]+)>").unwrap());
    let fill = |slot: &regex::Captures| -> String {
        let alphabet = match &slot[1] {
            "a" => ALNUM.to_owned(),
            "u" => ALNUM[..36].to_uppercase(),
            "l" => ALNUM[..36].to_owned(),
            "h" => ALNUM[..16].to_owned(),
            "d" => ALNUM[..10].to_owned(),
            "w" => format!("{ALNUM}_-"),
            _ => format!("{ALNUM}+/"),
        };
        let draw = |_| char::from(alphabet.as_bytes()[rng.random_range(0..alphabet.len())]);
        (0..slot[2].parse().unwrap()).map(draw).collect()
    };
    SLOT.replace_all(&template, fill).into_owned()
}

fn token() -> String {
    made_up("ghp_<a36>", 1)
}

fn scanner_with(config: Value) -> Scanner {
    Scanner::new(serde_json::from_value(config).unwrap(), MaskKey::new(|| [7; 32]))
}

fn scanner() -> Scanner {
    scanner_with(json!({}))
}

/// What the agent would see of `message`, which must still be JSON.
fn delivered(scanner: &Scanner, message: &str) -> String {
    let json = Json::parse(message).unwrap();
    let seen = json.node().edited(&scanner.screen_result(json.node()).edits);
    Json::parse(seen.as_str()).unwrap();
    seen
}

fn screen_text(scanner: &Scanner, text: &str) -> Screened {
    scanner.screen_result(Json::of(&json!({ "text": text })).unwrap().node())
}

fn rules_in(scanner: &Scanner, text: &str) -> Vec<String> {
    screen_text(scanner, text).scanned.found.into_iter().map(|found| found.rule).collect()
}

fn url_encoded(text: &str) -> String {
    url::form_urlencoded::byte_serialize(text.as_bytes()).collect()
}

/// Checks that `secret` is gone from `text` when plain, in a JSON string, and in JSON in a string.
#[track_caller]
fn assert_masked(scanner: &Scanner, text: &str, secret: &str) {
    let once = json!({ "text": text }).to_string();
    let twice = json!({ "text": once }).to_string();
    let end = &secret[secret.len().saturating_sub(8)..];
    for seen in
        [scanner.redact_text(text).into_owned(), delivered(scanner, &once), delivered(scanner, &twice)]
    {
        assert!(seen.contains("[REDACTED:") && !seen.contains(end), "{text}\nbecame {seen}");
    }
}

mod results;
mod rules;
mod sent;
