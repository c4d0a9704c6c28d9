//! What the text around a name says of its value: a table's cell, a form's field, a line of a file of
//! secrets, or a list of checksums.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt as _;

use memchr::memmem;

use super::assigned::Value;
use super::is_dotenv;
use super::secrecy::{JUDGED, SHORTEST, is_chosen, is_constant_name, is_generated, is_placeholder, kind_of};
use super::words::{after, is_one_of, parts, run, skip_backslashes};
use crate::core::util::json::Node;

/// How far along a line, in either direction, anything is looked for.
const NEAR: usize = 160;

/// Arguments that say which field of a form is filled, and those that say with what.
const LABELS: [&str; 8] =
    ["element", "selector", "locator", "target", "label", "field", "placeholder", "name"];
const TYPED: [&str; 3] = ["text", "value", "keys"];
/// How a browser's driver echoes what it typed, and shows it in a snapshot.
const ECHOES: [&str; 4] = [").fill(", ").pressSequentially(", ").type(", "]: "];

/// `text` past the line that parts two cells of a table, drawn or spelt as a JSON escape.
pub(super) fn past_border(text: &[u8]) -> Option<&[u8]> {
    match (text, skip_backslashes(text)) {
        ([b'|', b'|', ..], _) => None,
        ([b'|', rest @ ..] | [0xe2, 0x94 | 0x95, _, rest @ ..], _) => Some(rest),
        ([b'\\', ..], [b'u', b'2', b'5', b'0'..=b'7', _, rest @ ..]) => Some(rest),
        _ => None,
    }
}

/// Whether what follows the name at `name` is a cell, rather than the next command of a pipeline.
pub(super) fn is_row(text: &[u8], name: Range<usize>) -> bool {
    let (before, rest) = (line_before(text, name.start).trim_ascii_end(), line_after(text, name.end));
    let is_drawn = !rest.trim_ascii_start().starts_with(b"|");
    let is_first = before.is_empty() && is_constant_name(text.get(name).unwrap_or_default());
    is_drawn || is_first || before.ends_with(b"|")
}

/// Whether the member `key` of `arguments` is typed into a field for a password.
pub(super) fn is_typed_password(arguments: Node, key: Node) -> bool {
    let is_for_password = |label: &&str| {
        // A `name` beside a `text` is as often a title.
        let label =
            arguments.get_text(label).filter(|it| it.len() <= NEAR && (*label != "name" || key.is("value")));
        let is_word =
            |word: &[u8]| is_one_of(word, "password passwd pwd passphrase passcode pin cvv cvc otp");
        label.is_some_and(|label| parts(label.as_bytes()).any(is_word))
    };
    TYPED.iter().any(|typed| key.is(typed)) && LABELS.iter().any(is_for_password)
}

/// Whether `spelling` may have such a member.
pub(super) fn may_type(spelling: &[u8]) -> bool {
    spelling.len() <= 64 * NEAR
        && memmem::find(spelling, b"\"text\"").or(memmem::find(spelling, b"\"value\"")).is_some()
}

/// What a browser is said to have typed into the field whose label has the word at `at`.
pub(super) fn echoed_password(text: &[u8], at: usize) -> Option<Range<usize>> {
    after(text.get(at..)?, "password")?;
    let line = line_after(text, at);
    let is_field = || memmem::find(line_before(text, at), b"textbox ").is_some();
    let echoes = ECHOES.iter().filter(|echo| echo.starts_with(')') || is_field());
    let start = echoes.filter_map(|echo| Some(memmem::find(line, echo.as_bytes())? + echo.len())).min()?;
    let value = Value::at(text.get(at + start..)?, JUDGED)?;
    let is_literal = value.quoted || is_field();
    (is_literal && value.text.len() >= SHORTEST && !is_placeholder(value.text)).then(|| value.span_in(text))
}

/// The whole value of `NAME=value`, spaces and all, on a line that a search quotes from a `.env` file.
pub(super) fn quoted_setting(text: &[u8], name: Range<usize>) -> Option<Range<usize>> {
    let before = line_before(text, name.start);
    let before = before.strip_suffix(b"export ").unwrap_or(before).trim_ascii_end().strip_suffix(b":")?;
    let place = before.rsplit(|byte| matches!(byte, b'/' | b'"' | b' ')).next()?;
    let file = place.split(|&byte| byte == b':').next()?;
    let is_example =
        parts(file).any(|part| is_one_of(part, "example sample template tmpl tpl dist defaults schema"));
    if !is_dotenv(OsStr::from_bytes(file).as_ref()) || is_example {
        return None;
    }
    let rest = text.get(name.end + 1..)?;
    let opening = rest.len() - skip_backslashes(rest).len();
    let opening = if matches!(rest.get(opening), Some(b'"' | b'\'')) { opening + 1 } else { 0 };
    let value =
        run(rest.get(opening..)?, usize::MAX, |byte| byte >= b' ' && !matches!(byte, b'"' | b'\'' | b'\\'));
    let start = name.end + 1 + opening;
    (value.len() >= SHORTEST && !is_placeholder(value.get(..JUDGED).unwrap_or(value)))
        .then_some(start..start + value.len())
}

/// A value that may be a secret, whatever its name, on the line that a search quotes after the `.env` at `at`.
pub(super) fn unnamed_setting(text: &[u8], at: usize) -> Option<Range<usize>> {
    let is_before_sign = |byte: u8| byte.is_ascii_alphanumeric() || b"._-: ".contains(&byte);
    let lead = run(text.get(at..)?, JUDGED, is_before_sign);
    let end = Some(at + lead.len()).filter(|end| text.get(*end) == Some(&b'='))?;
    let name =
        lead.rsplit(|byte| matches!(byte, b':' | b' ')).next().filter(|name| kind_of(name).is_none())?;
    let span = quoted_setting(text, end - name.len()..end)?;
    may_be_secret(text.get(span.clone())?).then_some(span)
}

/// Of a setting whose name does not say so.
pub(super) fn may_be_secret(value: &[u8]) -> bool {
    let value = value.get(..JUDGED).unwrap_or(value);
    is_generated(value)
        || (is_chosen(value, true) && value.iter().any(u8::is_ascii_uppercase) && !value.contains(&b' '))
}

/// Whether `value` is the checksum of a package whose name only sounds like a secret's, as in a lock
/// file's `FirebaseAuth: <sha1>`: by the name's style, or by a like line beside it.
pub(super) fn is_checksum(text: &[u8], name: &[u8], value: Range<usize>) -> bool {
    let digits = text.get(value.clone()).unwrap_or_default();
    if !matches!(digits.len(), 40 | 64) || !digits.iter().all(u8::is_ascii_hexdigit) || name.contains(&b'_') {
        return false;
    }
    let is_alike = |line: &[u8]| {
        let line = line.split(|&byte| matches!(byte, b'"' | b'\\')).rfind(|part| part.len() > digits.len());
        let mut words =
            line.unwrap_or_default().trim_ascii_end().rsplit(|&byte| byte == b' ' || byte == b'\t');
        let (hash, name) =
            (words.next().unwrap_or_default(), words.next().and_then(|it| it.strip_suffix(b":")));
        let is_of_login =
            |name| kind_of(name).is_some() || parts(name).any(|it| is_one_of(it, "id key user salt"));
        hash.len() == digits.len()
            && hash.iter().all(u8::is_ascii_hexdigit)
            && name.is_some_and(|name| !is_of_login(name))
    };
    let (own, rest) = (line_before(text, value.start), text.get(value.end..).unwrap_or_default());
    let earlier = text.get(..value.start - own.len()).unwrap_or_default();
    let previous =
        earlier.strip_suffix(b"\n").or(earlier.strip_suffix(b"\\n")).map(|it| line_before(it, it.len()));
    let next = rest.strip_prefix(b"\n").or(rest.strip_prefix(b"\\n")).map(|it| line_after(it, 0));
    let is_class = matches!(name, [b'A'..=b'Z', .., b'A', b'u', b't', b'h']) && !name.contains(&b'-');
    (is_class && digits.len() == 40 && !name.ends_with(b"BasicAuth"))
        || previous.into_iter().chain(next).any(is_alike)
}

/// The nearest part of the line before `at`. A line break may be spelt out.
fn line_before(text: &[u8], at: usize) -> &[u8] {
    let near = text.get(at.saturating_sub(NEAR)..at).unwrap_or_default();
    let starts =
        [memchr::memrchr(b'\n', near).map(|at| at + 1), memmem::rfind(near, b"\\n").map(|at| at + 2)];
    near.split_at(starts.into_iter().flatten().max().unwrap_or(0)).1
}

fn line_after(text: &[u8], at: usize) -> &[u8] {
    let near = run(text.get(at..).unwrap_or_default(), NEAR, |byte| byte != b'\n');
    near.split_at(memmem::find(near, b"\\n").unwrap_or(near.len())).0
}
