//! Whether a name means a secret, and whether a value could be one.

use super::words::{is_one_of, is_random, parts, run, share_in_words};

/// A value is judged by this much of its start, which bounds the work for each keyword.
pub(super) const JUDGED: usize = 80;

/// Nothing shorter is taken for a password.
pub(super) const SHORTEST: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A person may have chosen it, so it can be short and have words in it.
    Password,
    Generated,
}

/// What a name says of its value. Its last words decide: `token_url` and `page_token` name no secret.
pub(super) fn kind_of(name: &[u8]) -> Option<Kind> {
    const TRAILING: &str = "value hex base b prod production live dev staging old new primary secondary";
    const OF_KEYS: &str = "api access secret private priv account signing sign encryption encrypt master license \
        licence auth app application client service subscription shared session admin role deploy webhook hmac jwt";
    const OF_CURSORS: &str = "page next continuation pagination paging cursor sync resume progress idempotency \
        client request csrf xsrf cancel cancellation lock change delta skip start starting key public task \
        verification confirmation dkim update import action unit product";

    let mut words =
        parts(name).rev().skip_while(|word| word.iter().all(u8::is_ascii_digit) || is_one_of(word, TRAILING));
    let last = words.next()?;
    let last = last.strip_suffix(b"s").filter(|stem| !stem.ends_with(b"s")).unwrap_or(last);
    let before = words.next().unwrap_or_default();
    // In `PGPASSWORD` and `apikey` the word before is not set apart.
    let stem = |suffix: &str| {
        let (stem, end) = last.split_at_checked(last.len().checked_sub(suffix.len())?)?;
        end.eq_ignore_ascii_case(suffix.as_bytes()).then_some(if stem.is_empty() { before } else { stem })
    };
    if ["password", "passwd", "passphrase"].into_iter().any(|suffix| stem(suffix).is_some())
        || is_one_of(last, "pass pwd")
    {
        return Some(Kind::Password);
    }
    let is_secret = match (stem("key"), stem("token")) {
        (Some(of), _) if is_constant_name(name) && !of.is_empty() => !is_one_of(
            of,
            "public pub publishable site gpg pgp cache partition sort primary idempotency test",
        ),
        (Some(of), _) => is_one_of(of, OF_KEYS),
        (_, Some(of)) => {
            !is_one_of(of, OF_CURSORS) && !words.next().is_some_and(|word| is_one_of(word, "next"))
        }
        _ if is_one_of(last, "signature") => is_one_of(before, "amz goog"),
        _ => stem("secret").is_some() || is_one_of(last, "auth authorization credential"),
    };
    is_secret.then_some(Kind::Generated)
}

pub(super) fn is_constant_name(name: &[u8]) -> bool {
    !name.iter().any(u8::is_ascii_lowercase)
}

/// Whether an unquoted value, which starts `rest`, is the type in `KEY: Type = …` or `key: Type,`.
pub(super) fn is_type(value: &[u8], rest: &[u8]) -> bool {
    match rest.get(value.len()..).unwrap_or_default() {
        [b' ', b'=', ..] => true,
        [b',', ..] => value.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b'_'),
        _ => false,
    }
}

/// Whether an unquoted value is an expression rather than a literal.
pub(super) fn is_code(value: &[u8], is_setting: bool) -> bool {
    let name = run(value, JUDGED, |byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
    let is_path = name.contains(&b'.') && share_in_words(name) >= if is_setting { 50 } else { 40 };
    match value.get(name.len()) {
        Some(b'(' | b'[' | b'{' | b':') => name.len() < 8 || share_in_words(name) >= 50,
        Some(b'!') if value.ends_with(b"!(") => true,
        Some(b'*' | b'&' | b'!' | b'@' | b'-') if name.is_empty() => {
            !is_setting || share_in_words(value) >= 66
        }
        _ => {
            is_path || !is_setting && name.len() == value.len() && name.contains(&b'_') && !is_generated(name)
        }
    }
}

pub(super) fn is_secret(kind: Kind, value: &[u8], is_setting: bool) -> bool {
    match kind {
        Kind::Password => is_chosen(value, is_setting) || is_generated(value),
        // Some frameworks draw their keys from every printable character.
        Kind::Generated => {
            is_generated(value)
                || value.len() >= 32
                    && value.iter().any(is_symbol)
                    && !is_placeholder(value)
                    && is_noise(value)
        }
    }
}

pub(super) fn is_token_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
        || matches!(byte, b'_' | b'-' | b'.' | b'+' | b'/' | b'=' | b'~' | b'%' | b'|')
}

fn is_symbol(byte: &u8) -> bool {
    matches!(byte, b'!' | b'@' | b'#' | b'$' | b'^' | b'&' | b'*')
}

pub(super) fn is_generated(value: &[u8]) -> bool {
    value.len() >= 16
        && value.iter().all(|&byte| is_token_byte(byte) || byte == b'\\')
        && is_noise(value)
        && !is_placeholder(value)
        && !names_a_secret(value)
}

/// Whether a value ends as the name of a secret, or of its type, does: `Ed25519PrivateKey`.
fn names_a_secret(value: &[u8]) -> bool {
    let mut words = parts(value).rev();
    let is_noun = |word: &[u8]| ["Key", "Token", "Passphrase"].iter().any(|noun| noun.as_bytes() == word);
    words.next().is_some_and(is_noun) && words.next().is_some_and(|word| share_in_words(word) == 100)
}

/// Random, with at least one long stretch that no separator breaks, unlike `x86_64-v3.tar.gz`.
fn is_noise(value: &[u8]) -> bool {
    let stretches = value.split(|byte| matches!(byte, b'_' | b'-' | b'.' | b'/' | b':' | b'|'));
    let is_mixed =
        |stretch: &[u8]| stretch.len() >= 10 && (parts(stretch).count() >= 3 || stretch.len() >= 12);
    let is_small_letters =
        value.iter().all(|&byte| byte.is_ascii_lowercase() || matches!(byte, b'_' | b'-' | b'.' | b'/'));
    let is_phrase = is_small_letters && parts(value).count() >= 3;
    !is_phrase && is_random(value) && stretches.into_iter().any(is_mixed)
}

/// Whether a value could be a password that someone chose. In a program, rather than a setting, one
/// that says what it is (`password123`) is a fixture.
pub(super) fn is_chosen(value: &[u8], is_setting: bool) -> bool {
    let is_strengthened = value.iter().any(|byte| byte.is_ascii_digit() || is_symbol(byte));
    let is_fixture =
        || parts(value).any(|part| is_one_of(part, "test testing pass password passwd secret foo bar"));
    let is_strong = || value.iter().any(u8::is_ascii_uppercase) && value.iter().any(u8::is_ascii_digit);
    value.len() >= 8
        && value.iter().filter(|byte| byte.is_ascii_alphabetic()).count() >= 3
        && value.is_ascii()
        && is_strengthened
        && !is_placeholder(value)
        && (is_setting || is_strong() || !is_fixture())
}

/// Whether a value could be a password though nothing shows it. It has none of a shell's operators,
/// which a mask would hide from an approver.
pub(super) fn is_weak(value: &[u8]) -> bool {
    let is_plain =
        |byte: &u8| !byte.is_ascii() || byte.is_ascii_alphanumeric() || b"_-.+/=%!@#*^~$".contains(byte);
    value.len() >= SHORTEST
        && value.iter().all(is_plain)
        && !value.starts_with(b"-")
        && !is_stock(value)
        && !is_placeholder(value)
}

/// Whether a value is what manuals put where a password goes, or a setting that is none.
pub(super) fn is_stock(value: &[u8]) -> bool {
    const NOUNS: [&str; 4] = ["password", "passwd", "pass", "secret"];
    const WHOSE: &str = "my some the db db_ user user_ mysecret proxy";
    const OTHERS: &str =
        "tiger opensesame postgres root admin guest test token port host true false null none string";
    let is_noun = |noun: &&str| {
        let parts = value.len().checked_sub(noun.len()).map(|at| value.split_at(at));
        parts
            .is_some_and(|(whose, end)| is_one_of(end, noun) && (whose.is_empty() || is_one_of(whose, WHOSE)))
    };
    NOUNS.iter().any(is_noun) || is_one_of(value, OTHERS)
}

/// Whether a value stands for a secret that is kept elsewhere: a variable, a template, a path, a mask.
pub(super) fn is_placeholder(value: &[u8]) -> bool {
    const MARKS: [&str; 10] = ["${", "$(", "{{", "#{", "%(", "%s", "***", "...", "://", "\\x"];
    const WORDS: &str =
        "your example placeholder redacted changeme dummy fake sample here anonymous xxx xxxx";
    let is_variable =
        |name: &[u8]| name.iter().all(|&byte| byte.is_ascii_alphanumeric() || b"_.:%->".contains(&byte));
    let opens_like_one = match value {
        [b'$' | b'%', rest @ ..] => {
            let name = run(rest, JUDGED, |byte| !matches!(byte, b'[' | b'('));
            is_variable(name) && (name.len() == rest.len() || share_in_words(name) >= 50)
        }
        [b'&', b'l', b't', ..] => true,
        [b'<' | b'{' | b'[' | b'(' | b'^', ..] | [b'.' | b'~', b'/' | b'.', ..] => true,
        [b'/', ..] => share_in_words(value) >= 50,
        _ => false,
    };
    opens_like_one
        || (0..value.len())
            .any(|at| MARKS.iter().any(|mark| value.split_at(at).1.starts_with(mark.as_bytes())))
        || parts(value).any(|part| is_one_of(part, WORDS) && 8 * part.len() >= value.len())
}
