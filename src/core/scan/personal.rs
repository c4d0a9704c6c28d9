//! What is looked for only on request: personal data and encoded blobs.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{ScanAction, ScanConfig};

pub(super) struct OptionalRule {
    pub name: &'static str,
    /// The key of the config that turns it on.
    pub group: fn(&ScanConfig) -> ScanAction,
    pattern: &'static str,
    /// How much of a match is the real thing, if any.
    check: fn(&[u8]) -> Option<usize>,
    compiled: OnceLock<Option<Regex>>,
}

pub(super) static RULES: [OptionalRule; 7] = [
    personal(
        "email",
        r"[[:alnum:]][[:word:].%+-]{0,63}@(?:[[:alnum:]-]{1,63}\.){1,8}[[:alpha:]]{2,24}\b",
        email,
    ),
    personal("card-number", r"\b[2-6][0-9]{3}(?:[ -]?[0-9]){9,15}\b", card),
    personal("iban", r"\b[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b", iban),
    personal("us-ssn", r"\b[0-8][0-9]{2}-[0-9]{2}-[0-9]{4}\b", social_security_number),
    personal(
        "phone",
        r"\B\+[1-9](?:[ .()-]{0,2}[0-9]){8,14}\b|(?:\([2-9][0-9]{2}\) ?|\b[2-9][0-9]{2}[ .-])[0-9]{3}[ .-][0-9]{4}\b",
        whole,
    ),
    OptionalRule::new("base64-blob", |config| config.encoded_blobs, r"[[:alnum:]+/]{100,}={0,2}", whole),
    OptionalRule::new(
        "hex-dump",
        |config| config.encoded_blobs,
        r"\b(?:[[:xdigit:]]{2}[ :]){31,}[[:xdigit:]]{2}\b",
        whole,
    ),
];

const fn personal(
    name: &'static str,
    pattern: &'static str,
    check: fn(&[u8]) -> Option<usize>,
) -> OptionalRule {
    OptionalRule::new(name, |config| config.personal_data, pattern, check)
}

impl OptionalRule {
    const fn new(
        name: &'static str,
        group: fn(&ScanConfig) -> ScanAction,
        pattern: &'static str,
        check: fn(&[u8]) -> Option<usize>,
    ) -> Self {
        Self { name, group, pattern, check, compiled: OnceLock::new() }
    }

    pub fn find_in<'a>(&'a self, text: &'a [u8]) -> impl Iterator<Item = Range<usize>> + 'a {
        let regex = self.compiled.get_or_init(|| RegexBuilder::new(self.pattern).unicode(false).build().ok());
        let matches = regex.iter().flat_map(|regex| regex.find_iter(text));
        matches.filter_map(|found| Some(found.start()..found.start() + (self.check)(found.as_bytes())?))
    }
}

fn whole(text: &[u8]) -> Option<usize> {
    Some(text.len())
}

/// Not an image for a dense screen (`logo@2x.png`), nor a Git remote.
fn email(text: &[u8]) -> Option<usize> {
    let is_image = [".png", ".jpg", ".svg", ".webp", ".gif"].iter().any(|end| text.ends_with(end.as_bytes()));
    (!is_image && !text.starts_with(b"git@")).then_some(text.len())
}

/// The longest start of `text` that ends with a group and is `valid`: an expiry date may follow a card.
fn longest_valid(text: &[u8], valid: impl Fn(&[u32]) -> bool) -> Option<usize> {
    let ends = (1..=text.len()).rev().filter(|&end| !text.get(end).is_some_and(u8::is_ascii_alphanumeric));
    ends.into_iter().find(|&end| {
        let values: Vec<u32> =
            text.iter().take(end).filter_map(|&byte| char::from(byte).to_digit(36)).collect();
        valid(&values)
    })
}

/// The Luhn check.
fn card(text: &[u8]) -> Option<usize> {
    longest_valid(text, |digits| {
        let weigh =
            |(place, digit): (usize, &u32)| if place % 2 == 1 { digit * 2 % 10 + digit / 5 } else { *digit };
        digits.len() >= 13 && digits.iter().rev().enumerate().map(weigh).sum::<u32>() % 10 == 0
    })
}

/// The check of ISO 13616: with its first four characters moved to the end, it is 1 modulo 97.
fn iban(text: &[u8]) -> Option<usize> {
    longest_valid(text, |values| {
        let moved = values.iter().skip(4).chain(values.iter().take(4));
        values.len() >= 15
            && moved.fold(0, |rest, value| (rest * if *value > 9 { 100 } else { 10 } + value) % 97) == 1
    })
}

/// No group is ever all zeros, and no number starts with 666.
fn social_security_number(text: &[u8]) -> Option<usize> {
    let mut groups = text.split(|&byte| byte == b'-');
    (!text.starts_with(b"666") && groups.all(|group| group.iter().any(|&digit| digit != b'0')))
        .then_some(text.len())
}
