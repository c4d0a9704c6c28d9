//! Credentials in HTTP headers whose values have several words.

use std::ops::Range;

use super::secrecy::{JUDGED, is_generated, is_token_byte};
use super::words::{is_one_of, parts, run};

/// Browsers keep no cookie longer than this.
const LONGEST_COOKIES: usize = 4096;

/// Where the credential is in `value`, the text that starts with the value of the header `name`.
pub(super) fn credential(name: &[u8], value: &[u8]) -> Option<Range<usize>> {
    match parts(name).next_back()? {
        last if is_one_of(last, "authorization") => after_any_scheme(value),
        last if is_one_of(last, "cookie") => session_cookies(value),
        _ => None,
    }
}

/// After `token`, `ApiKey`, `Bot` and the like. `Bearer` and `Basic` are found without the name.
fn after_any_scheme(value: &[u8]) -> Option<Range<usize>> {
    let scheme = run(value, 16, |byte| byte.is_ascii_alphabetic() || byte == b'-');
    let rest =
        value.get(scheme.len()..)?.strip_prefix(b" ").filter(|_| !is_one_of(scheme, "bearer basic"))?;
    let start = scheme.len() + 1;
    is_generated(run(rest, JUDGED, is_token_byte))
        .then(|| start..start + run(rest, usize::MAX, is_token_byte).len())
}

/// From the first to the last cookie that is named as a login is.
fn session_cookies(value: &[u8]) -> Option<Range<usize>> {
    let (mut at, mut found) = (0, None::<Range<usize>>);
    while at < LONGEST_COOKIES {
        let name = run(value.get(at..)?, 64, |byte| is_token_byte(byte) && byte != b'=');
        let Some(rest) = value.get(at + name.len()..)?.strip_prefix(b"=") else { break };
        let own = run(rest, LONGEST_COOKIES, is_token_byte);
        let span = at + name.len() + 1..at + name.len() + 1 + own.len();
        let is_login =
            parts(name).any(|part| is_one_of(part, "session sessionid sess sid jsessionid phpsessid"));
        if is_login && is_generated(own.get(..JUDGED).unwrap_or(own)) {
            found = Some(found.map_or(span.start, |first| first.start)..span.end);
        }
        if !rest.split_at(own.len()).1.starts_with(b"; ") {
            break;
        }
        at = span.end + 2;
    }
    found
}
