//! The password in a URL or a connection string.

use std::ops::Range;

use super::assigned::{WEAK, grade_password};
use super::secrecy::{SHORTEST, is_generated, is_placeholder, is_stock};
use super::words::{parts, run};

pub(super) const RULE: &str = "url-password";

/// What follows `user:password` in the connection strings of Go's MySQL driver, which have no scheme.
pub(super) const DRIVER_ANCHOR: &str = "@tcp(";

const LONGEST_AUTHORITY: usize = 512;
const WEB: [&str; 8] = ["http", "https", "ftp", "ssh", "ws", "wss", "git", "file"];

type Password = (Range<usize>, &'static str);

/// The password in the URL whose `://` is at `at`, and its rule.
pub(super) fn in_url(text: &[u8], at: usize) -> Option<Password> {
    let rest = text.get(at + 3..)?;
    let authority = run(rest, LONGEST_AUTHORITY, |byte| is_in_url(byte) && !matches!(byte, b'/' | b','));
    let Some(end) = memchr::memrchr(b'@', authority) else {
        return unescaped(rest, authority).map(|(span, rule)| (at + 3 + span.start..at + 3 + span.end, rule));
    };
    let user_info = authority.get(..end)?;
    let scheme = parts(text.get(at.saturating_sub(16)..at)?).next_back()?;
    let is_web = WEB.iter().any(|web| scheme.ends_with(web.as_bytes()));
    let Some(colon) = memchr::memchr(b':', user_info) else {
        return (is_web && is_generated(user_info)).then_some((at + 3..at + 3 + end, RULE));
    };
    let (user, password) = (user_info.get(..colon)?, user_info.get(colon + 1..)?);
    // In `://:method:user@` the colons do not set off a password.
    if user.contains(&b'[') || user.is_empty() && password.contains(&b':') {
        return None;
    }
    let rule = if is_web { grade_password(password, RULE) } else { of_service(user, password) }?;
    Some((at + 3 + colon + 1..at + 3 + end, rule))
}

/// The password before the [`DRIVER_ANCHOR`] at `at`, and its rule.
pub(super) fn before_driver(text: &[u8], at: usize) -> Option<Password> {
    let start = at - text.get(..at)?.iter().rev().take(128).take_while(|&&byte| is_in_url(byte)).count();
    let user_info = text.get(start..at).filter(|info| memchr::memmem::find(info, b"://").is_none())?;
    let colon = memchr::memchr(b':', user_info)?;
    let rule = of_service(user_info.get(..colon)?, user_info.get(colon + 1..)?)?;
    Some((start + colon + 1..at, rule))
}

fn is_in_url(byte: u8) -> bool {
    byte > b' ' && !matches!(byte, b'"' | b'\'' | b'`' | b'\\' | b'<' | b'>')
}

/// A password with a bare `/` or `,`, as generated ones are pasted. What follows the colon is no port.
fn unescaped(rest: &[u8], authority: &[u8]) -> Option<Password> {
    let colon = memchr::memchr(b':', authority).filter(|_| !authority.contains(&b'['))?;
    let port = authority.get(colon + 1..)?;
    if port.iter().all(u8::is_ascii_digit) || is_placeholder(port) || is_stock(port) {
        return None;
    }
    let tail = run(rest.get(colon + 1..)?, 128, is_in_url);
    let password = tail.get(..memchr::memchr(b'@', tail)?)?;
    Some((colon + 1..colon + 1 + password.len(), grade_password(password, RULE)?))
}

/// Databases and queues are seldom shown with a made-up password, so a plain word counts.
fn of_service(user: &[u8], password: &[u8]) -> Option<&'static str> {
    let is_literal = password.len() >= SHORTEST && !is_placeholder(password) && !is_stock(password);
    is_literal.then_some(if password == user { WEAK } else { RULE })
}
