//! Secrets with no shape of their own, known by what they are assigned to: a variable, a member,
//! a flag or a header.
//!
//! Source code names keys and tokens on every page and seldom holds one, so the name must mean a
//! secret and the value must not look like code, a placeholder or words.

use std::ops::Range;

use super::secrecy::{
    JUDGED, Kind, SHORTEST, is_chosen, is_code, is_constant_name, is_generated, is_placeholder, is_secret,
    is_stock, is_token_byte, is_type, is_weak, kind_of,
};
use super::words::{after, is_one_of, parts, run, skip_backslashes, skip_space};
use super::{context, header};

/// One of these is in every name that [`kind_of`] accepts, and in those of the headers with credentials.
pub(super) const KEYWORDS: [&str; 9] =
    ["key", "pass", "pwd", "secret", "token", "auth", "credential", "signature=", "cookie"];

const PASSWORD: &str = "assigned-password";
pub(super) const SECRET: &str = "assigned-secret";
pub(super) const HEADER: &str = "authorization-header";
/// A short or plain word where a password goes. Manuals and tests are full of them, so by default
/// it is only kept out of the records: it changes no result and holds no call.
pub(super) const WEAK: &str = "weak-password";
pub(super) const RULES: [&str; 6] =
    [PASSWORD, SECRET, HEADER, super::address::RULE, super::command::RULE, WEAK];

const LONGEST_NAME: usize = 64;

impl Kind {
    fn rule(self) -> &'static str {
        match self {
            Self::Password => PASSWORD,
            Self::Generated => SECRET,
        }
    }

    /// The rule under which `value` is a secret of this kind.
    fn judge(self, value: &[u8], is_setting: bool) -> Option<&'static str> {
        let weak = || (self == Self::Password && is_weak(value)).then_some(WEAK);
        is_secret(self, value, is_setting).then(|| self.rule()).or_else(weak)
    }
}

/// The secret assigned to the name that has a keyword at `keyword`, and its rule.
pub(super) fn after_name(text: &[u8], keyword: Range<usize>) -> Option<(Range<usize>, &'static str)> {
    // Tests fill in passwords with the very same words, so an echo is only kept out of the records.
    assigned_to(text, keyword.clone())
        .or_else(|| Some((context::echoed_password(text, keyword.start)?, WEAK)))
}

fn assigned_to(text: &[u8], keyword: Range<usize>) -> Option<(Range<usize>, &'static str)> {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let end = keyword.start + run(text.get(keyword.start..)?, LONGEST_NAME, is_name_byte).len();
    let (rest, link) = past_separator(text.get(end..)?)?;
    let name = name_ending_at(text, keyword.start, end)?;
    let unquoted = past_quote(rest).unwrap_or(rest);
    // After a bare `=`, the next name could be part of the value, and each would read it again.
    let is_header = link == Link::Loose || unquoted.len() < rest.len();
    if let Some(span) = is_header.then(|| header::credential(name, unquoted)).flatten() {
        let start = text.len() - unquoted.len();
        return Some((start + span.start..start + span.end, HEADER));
    }
    let is_flag = name.starts_with(b"--");
    let is_constant = is_constant_name(name);
    let place = end - name.len()..end;
    if let Some(span) = (link == Link::Tight).then(|| context::quoted_setting(text, place.clone())).flatten()
    {
        return Some((span, kind_of(name)?.rule()));
    }
    let only_generated = match link {
        Link::Cell if name.eq_ignore_ascii_case(b"key") => return None,
        Link::Cell => !context::is_row(text, place),
        Link::Space if !is_flag => name.contains(&b'_').then_some(true)?,
        Link::Comma if !is_flag => is_constant.then_some(true)?,
        _ if name.eq_ignore_ascii_case(b"key") => return None,
        // A test runner's verdict, as in `--- PASS: TestParse/2`.
        _ if matches!(name, b"PASS" | b"Pass")
            && text.get(end) == Some(&b':')
            && past_quote(rest).is_none() =>
        {
            return None;
        }
        _ => false,
    };
    let value = Value::at(rest, JUDGED).filter(|value| value.text.len() >= SHORTEST)?;
    let is_setting = is_flag || is_constant || link == Link::Tight && !value.quoted;
    if !value.quoted
        && (name.ends_with(value.text) || is_type(value.text, rest) || is_code(value.text, is_setting))
    {
        return None;
    }
    let kind = kind_of(name)?;
    let is_field = || matches!(text.get(..end - name.len()), Some([.., b'"' | b'\'' | b'&' | b'?' | b';']));
    let is_literal = value.quoted || is_flag || link == Link::Tight && (is_constant || is_field());
    let rule = match only_generated {
        // In a list of names, one that starts like the last is another name.
        true if link == Link::Space && parts(name).next() == parts(value.text).next() => None,
        true => is_generated(value.text).then(|| kind.rule()),
        false => kind.judge(value.text, is_setting).filter(|&rule| rule != WEAK || is_literal),
    }?;
    let span = Value::at(rest, usize::MAX)?.span_in(text);
    (link != Link::Loose || !context::is_checksum(text, name, span.clone())).then_some((span, rule))
}

/// The name that ends at `end`. In `AWS::ApiKey` and `arn:…:secret:name` it is only a step of a path.
fn name_ending_at(text: &[u8], keyword: usize, end: usize) -> Option<&[u8]> {
    let in_name = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
    let start = keyword - text.get(..keyword)?.iter().rev().take(LONGEST_NAME).take_while(in_name).count();
    match (text.get(..start)?, text.get(end..)?) {
        ([.., b':', b':'], [b'"' | b'\\', ..])
        | ([.., b':'], [b':', b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z', ..]) => None,
        ([.., b'\\'], _) if start < keyword => text.get(start + 1..end),
        _ => text.get(start..end),
    }
}

/// The secret in `value` when it stands under `name`, and its rule.
pub(super) fn member(name: &str, value: &str) -> Option<(Range<usize>, &'static str)> {
    if let Some(span) = header::credential(name.as_bytes(), value.as_bytes()) {
        return Some((span, HEADER));
    }
    let judged = value.as_bytes().get(..JUDGED).unwrap_or(value.as_bytes());
    let kind = (judged.len() >= SHORTEST && !value.contains(' ') && !name.contains("::"))
        .then(|| kind_of(name.as_bytes()))??;
    Some((0..value.len(), kind.judge(judged, is_constant_name(name.as_bytes()) || name.starts_with("--"))?))
}

/// The rule for a value that is typed into a field for a password.
pub(super) fn typed(value: &str) -> Option<&'static str> {
    let judged = value.as_bytes().get(..JUDGED).unwrap_or(value.as_bytes());
    let is_plain = judged.len() >= SHORTEST && !is_placeholder(judged);
    Kind::Password.judge(judged, false).or(is_plain.then_some(WEAK))
}

/// The credential after `Bearer` or `Basic`, which ends at `at`.
pub(super) fn after_scheme(text: &[u8], at: usize) -> Option<Range<usize>> {
    let value = run(text.get(at..)?, JUDGED, is_token_byte);
    let is_basic = || {
        let pair = super::decode::base64(value).filter(|pair| pair.iter().all(u8::is_ascii_graphic));
        pair.is_some_and(|pair| {
            pair.splitn(2, |&byte| byte == b':')
                .nth(1)
                .is_some_and(|pw| is_chosen(pw, false) || is_generated(pw))
        })
    };
    let is_bearer = text.get(at.checked_sub(2)?).is_some_and(|byte| byte.eq_ignore_ascii_case(&b'r'));
    let accepted = value.len() >= 12 && if is_bearer { is_generated(value) } else { is_basic() };
    accepted.then(|| at..at + run(text.split_at(at).1, usize::MAX, is_token_byte).len())
}

/// `rule` if a value that stands where a password goes looks like one, and [`WEAK`] if it only may be.
pub(super) fn grade_password(value: &[u8], rule: &'static str) -> Option<&'static str> {
    let is_strong = !is_stock(value) && is_secret(Kind::Password, value, true);
    is_strong.then_some(rule).or(is_weak(value).then_some(WEAK))
}

/// What joins a name to its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// `=` with no space around it, as in an environment, a URL or a connection string.
    Tight,
    Loose,
    Space,
    Comma,
    /// The line between two cells of a table.
    Cell,
}

/// What follows the separator at the start of `text`, if one is there.
fn past_separator(text: &[u8]) -> Option<(&[u8], Link)> {
    let closed = past_quote(text).map(|rest| rest.strip_prefix(b"]").unwrap_or(rest));
    let next = skip_blanks(closed.unwrap_or(text));
    let (rest, link) = match next {
        [b'=', b'=', ..] | [b':', b':', ..] => return None,
        [b'=', b'>', rest @ ..] | [b':', b'=', rest @ ..] | [b'>', rest @ ..] => (rest, Link::Loose),
        [b'=', rest @ ..] if next.len() == text.len() => return Some((skip_blanks(rest), Link::Tight)),
        [b'=', rest @ ..] => (rest, Link::Loose),
        [b':', rest @ ..] => (past_type(rest).unwrap_or(rest), Link::Loose),
        [b',', rest @ ..] if closed.is_some() => {
            past_value_key(rest).map_or((skip_space(rest), Link::Comma), |rest| (rest, Link::Loose))
        }
        _ if let Some(rest) = context::past_border(next) => (rest, Link::Cell),
        _ => match past_value_key(next) {
            Some(rest) => (rest, Link::Loose),
            None if next.len() < text.len() && closed.is_none() => (next, Link::Space),
            None => return None,
        },
    };
    let rest = skip_blanks(rest);
    // A formatter moves a long literal to the next line, and a list opens before its first item.
    let literal = skip_space(rest.strip_prefix(b"[").unwrap_or(rest));
    Some((if past_quote(literal).is_some() { literal } else { rest }, link))
}

/// Past the `&str =` of `KEY: &str = "…"`.
fn past_type(text: &[u8]) -> Option<&[u8]> {
    let text = skip_blanks(text);
    let name = run(text, 8, |byte| byte.is_ascii_alphabetic() || byte == b'&');
    is_one_of(name, "str &str string").then(|| skip_blanks(text.split_at(name.len()).1).strip_prefix(b"="))?
}

/// Past the `value:` of a pair written as `name: DB_PASSWORD`, `value: …`.
fn past_value_key(text: &[u8]) -> Option<&[u8]> {
    let text = skip_space(text);
    let text = after(past_quote(text).unwrap_or(text), "value")?;
    let text = skip_blanks(past_quote(text).unwrap_or(text));
    text.strip_prefix(b":").or(text.strip_prefix(b"="))
}

fn past_quote(text: &[u8]) -> Option<&[u8]> {
    match skip_backslashes(text) {
        [b'"' | b'\'', rest @ ..] => Some(rest),
        _ => None,
    }
}

fn skip_blanks(text: &[u8]) -> &[u8] {
    text.split_at(run(text, 64, |byte| byte == b' ' || byte == b'\t').len()).1
}

#[derive(Clone, Copy)]
pub(super) struct Value<'a> {
    pub text: &'a [u8],
    /// How far its start is from the end of the whole text.
    from_end: usize,
    pub quoted: bool,
}

impl<'a> Value<'a> {
    /// The first `limit` bytes of the value that starts `text`. Quoted text with a space is prose.
    pub fn at(text: &'a [u8], limit: usize) -> Option<Self> {
        let Some(inside) = past_quote(text) else { return Some(Self::bare(text, limit)) };
        let opening = text.split_at(text.len() - inside.len()).0;
        let mut length = 0;
        while let Some(rest) =
            inside.get(length..).filter(|rest| length < limit && !rest.starts_with(opening))
        {
            let escaped = skip_backslashes(rest);
            match (rest, escaped) {
                ([b' ', ..], _) => return None,
                ([] | [0..b' ', ..], _) | ([b'\\', ..], [b'n' | b'r' | b't' | b' ', ..] | []) => break,
                _ => length += rest.len() - escaped.len() + 1,
            }
        }
        Some(Self { text: inside.get(..length)?, from_end: inside.len(), quoted: true })
    }

    pub fn span_in(&self, whole: &[u8]) -> Range<usize> {
        let start = whole.len() - self.from_end;
        start..start + self.text.len()
    }

    /// What is before and after the byte at `at`.
    pub fn split_at(self, at: usize) -> (Self, Self) {
        let (before, after) = (self.text.split_at(at).0, self.text.split_at(at + 1).1);
        (Self { text: before, ..self }, Self { text: after, from_end: self.from_end - at - 1, ..self })
    }

    fn bare(text: &'a [u8], limit: usize) -> Self {
        let mut value = run(text, limit, |byte| {
            byte.is_ascii_graphic()
                && !matches!(byte, b'"' | b'\'' | b'`' | b'\\' | b'<' | b'>' | b',' | b';')
        });
        // In a query, `&name=` starts the next parameter.
        let is_parameter = |at: &usize| {
            let next = value.get(at + 1..).unwrap_or_default();
            let name = run(next, LONGEST_NAME, |byte| is_token_byte(byte) && byte != b'=');
            next.get(name.len()) == Some(&b'=') || name == b"amp"
        };
        if let Some(at) = memchr::memchr_iter(b'&', value).find(is_parameter) {
            value = value.split_at(at).0;
        }
        if !value.iter().any(|byte| matches!(byte, b'(' | b'[' | b'{')) {
            while let [rest @ .., b')' | b']' | b'}' | b'.'] = value {
                value = rest;
            }
        }
        Self { text: value, from_end: text.len(), quoted: false }
    }
}
