//! How the templates write numbers, times and prose.

use std::fmt::Display;

use askama::filters::{Html, Safe, escape};
use askama::{Result, Values, filter_fn};

use crate::core::model::Time;
use crate::report::clock;

/// `12,345`.
#[filter_fn]
pub fn number(value: impl Display, _: &dyn Values) -> Result<String> {
    let digits = value.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    Ok(groups.join(","))
}

#[filter_fn]
pub fn date(time: &Time, _: &dyn Values) -> Result<String> {
    Ok(clock::date(*time))
}

/// Text in which a pair of backticks marks code, as it does in Lodestar's messages.
#[filter_fn]
pub fn prose(text: impl Display, _: &dyn Values) -> Result<Safe<String>> {
    let escaped = escape(text, Html)?.to_string();
    if escaped.matches('`').count() % 2 == 1 || escaped.contains("``") {
        return Ok(Safe(escaped));
    }
    let span = |(at, part): (usize, &str)| {
        if at % 2 == 1 { format!("<code>{part}</code>") } else { part.to_owned() }
    };
    Ok(Safe(escaped.split('`').enumerate().map(span).collect()))
}
