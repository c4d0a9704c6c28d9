//! Secrets with no shape of their own, known by what they are assigned to: a variable, a member,
//! a flag, a header or the user of a URL.
//!
//! Source code names keys and tokens on every page and seldom holds one, so the name must mean a
//! secret and the value must not look like code, a placeholder or words.

use std::ops::Range;

use super::secrecy::{
    JUDGED, Kind, is_chosen, is_code, is_constant_name, is_generated, is_placeholder, is_secret,
    is_token_byte, is_type, kind_of,
};
use super::words::{after, is_one_of, parts, run, skip_backslashes, skip_space};

/// One of these is in every name that [`kind_of`] accepts.
pub(super) const KEYWORDS: [&str; 8] =
    ["key", "pass", "pwd", "secret", "token", "auth", "credential", "signature="];

const PASSWORD: &str = "assigned-password";
const SECRET: &str = "assigned-secret";
pub(super) const HEADER: &str = "authorization-header";
pub(super) const URL: &str = "url-password";
pub(super) const RULES: [&str; 4] = [PASSWORD, SECRET, HEADER, URL];

const LONGEST_NAME: usize = 64;

impl Kind {
    fn rule(self) -> &'static str {
        match self {
            Self::Password => PASSWORD,
            Self::Generated => SECRET,
        }
    }
}

/// The secret assigned to the name that has a keyword at `keyword`, and its rule.
pub(super) fn after_name(text: &[u8], keyword: Range<usize>) -> Option<(Range<usize>, &'static str)> {
    let is_name_byte = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    let end = keyword.start + run(text.get(keyword.start..)?, LONGEST_NAME, is_name_byte).len();
    let (rest, link) = past_separator(text.get(end..)?)?;
    let name = name_ending_at(text, keyword.start, end)?;
    let is_flag = name.starts_with(b"--");
    let is_constant = is_constant_name(name);
    let only_generated = match link {
        Link::Space if !is_flag => name.contains(&b'_').then_some(true)?,
        Link::Comma if !is_flag => is_constant.then_some(true)?,
        _ if name.eq_ignore_ascii_case(b"key") => return None,
        _ => false,
    };
    let value = Value::at(rest, JUDGED).filter(|value| value.text.len() >= 8)?;
    let is_setting = is_flag || is_constant || link == Link::Tight && !value.quoted;
    if !value.quoted
        && (name.ends_with(value.text) || is_type(value.text, rest) || is_code(value.text, is_setting))
    {
        return None;
    }
    let kind = kind_of(name)?;
    let accepted =
        if only_generated { is_generated(value.text) } else { is_secret(kind, value.text, is_setting) };
    let whole = accepted.then(|| Value::at(rest, usize::MAX))??;
    let start = text.len() - whole.from_end;
    Some((start..start + whole.text.len(), kind.rule()))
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

/// The rule under which the whole of `value` is a secret when it stands under `name`.
pub(super) fn member(name: &str, value: &str) -> Option<&'static str> {
    let judged = value.as_bytes().get(..JUDGED).unwrap_or(value.as_bytes());
    let kind = (judged.len() >= 8 && !value.contains(' ') && !name.contains("::"))
        .then(|| kind_of(name.as_bytes()))??;
    is_secret(kind, judged, is_constant_name(name.as_bytes()) || name.starts_with("--")).then(|| kind.rule())
}

/// Whether an environment variable's name says that its value is a secret.
pub fn is_secret_name(name: &str) -> bool {
    kind_of(name.as_bytes()).is_some()
        || parts(name.as_bytes()).next_back().is_some_and(|last| is_one_of(last, "pat"))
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

/// The password in the URL whose `://` is at `at`.
pub(super) fn in_url(text: &[u8], at: usize) -> Option<Range<usize>> {
    let ends_authority =
        |byte: u8| byte <= b' ' || matches!(byte, b'/' | b'"' | b'\'' | b'`' | b'\\' | b'<' | b'>' | b',');
    let authority = run(text.get(at + 3..)?, 512, |byte| !ends_authority(byte));
    let user_info = authority.get(..memchr::memrchr(b'@', authority)?)?;
    let colon = memchr::memchr(b':', user_info);
    let start = colon.map_or(0, |colon| colon + 1);
    let (user, password) = (user_info.get(..colon.unwrap_or(0))?, user_info.get(start..)?);
    let scheme = parts(text.get(at.saturating_sub(16)..at)?).next_back()?;
    let is_web = ["http", "https", "ftp", "ssh", "ws", "wss", "git", "file"]
        .iter()
        .any(|web| scheme.ends_with(web.as_bytes()));
    let accepted = match colon {
        None => is_web && is_generated(password),
        Some(_) if is_web => is_chosen(password, true) || is_generated(password),
        Some(_) => {
            password.len() >= 4
                && password != user
                && !is_placeholder(password)
                && !is_one_of(password, STOCK_PASSWORDS)
        }
    };
    // In `://:method:user@` the colons do not set off a password.
    let has_method = user.is_empty() && password.contains(&b':');
    (accepted && !user.contains(&b'[') && !has_method).then_some(at + 3 + start..at + 3 + user_info.len())
}

/// What manuals put where a password goes.
const STOCK_PASSWORDS: &str = "pass passwd password secret mypass mypassword mysecret dbpass dbpassword db_password \
    userpass tiger postgres root admin guest test token port host";

/// What joins a name to its value.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Link {
    /// `=` with no space around it, as in an environment, a URL or a connection string.
    Tight,
    Loose,
    Space,
    Comma,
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

struct Value<'a> {
    text: &'a [u8],
    /// How far its start is from the end of the whole text.
    from_end: usize,
    quoted: bool,
}

impl<'a> Value<'a> {
    /// The first `limit` bytes of the value that starts `text`. Quoted text with a space is prose.
    fn at(text: &'a [u8], limit: usize) -> Option<Self> {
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
