//! Text that arrives in pieces, such as a command's output. A piece may end in the middle of a secret, so
//! the end of a line is kept back for a while, and what has been passed on of a line is read again with the rest.

use memchr::{memchr, memmem, memrchr, memrchr2};

use super::find::{Findings, Hit};
use super::screen::Found;
use super::words::is_base64_byte;
use super::{Care, ScanAction, Scanned, Scanner, pem};

/// How much of a line is read again, and how much of a very long one is kept back.
const OVERLAP: usize = 4 << 10;
/// A line that is longer is passed on in parts.
const LONGEST_LINE: usize = 256 << 10;
/// A word that is still being written could be a secret once it is this long.
const SHORTEST_SECRET: usize = 8;

/// What must be remembered between pieces.
#[derive(Default)]
pub struct Stream {
    text: Vec<u8>,
    /// How much of `text` has been passed on.
    passed: usize,
    /// As it stood at the start of `text`.
    key: Key,
    /// What was masked, until someone takes it.
    pub scanned: Scanned,
    is_blocked: bool,
    care: Care,
}

/// How much of what has arrived to pass on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upto {
    LastLine,
    /// For a writer that has paused, as at a prompt.
    LastWord,
    End,
}

/// Only a private key spans lines.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Key {
    #[default]
    Outside,
    Opened,
    Inside,
}

impl Stream {
    pub fn with(care: Care) -> Self {
        Self { care, ..Self::default() }
    }

    /// Whether anything is being kept back.
    pub fn has_rest(&self) -> bool {
        self.passed < self.text.len()
    }

    fn end(&self, upto: Upto) -> usize {
        let (all, after) = (self.text.len(), |at: Option<usize>| at.map_or(0, |at| at + 1));
        let end = match upto {
            Upto::LastLine => after(memrchr2(b'\n', b'\r', &self.text)),
            Upto::LastWord => {
                let word = after(self.text.iter().rposition(u8::is_ascii_whitespace));
                if all - word.max(self.passed) < SHORTEST_SECRET { all } else { word }
            }
            Upto::End => all,
        };
        if all - end > LONGEST_LINE { all - OVERLAP } else { end.max(self.passed) }
    }
}

impl Scanner {
    /// As [`Scanner::redact_text`], for the next whole lines of a stream.
    pub fn redact_lines(&self, stream: &mut Stream, lines: &str) -> String {
        stream.text.extend(lines.as_bytes());
        let masked = self.advance(stream, stream.text.len(), &|rule| self.is_kept_out_of_records(rule));
        String::from_utf8_lossy(&masked).into_owned()
    }

    /// Takes the next `bytes` of output, and returns what an agent may now be shown. From a piece that
    /// the config blocks, that is the reason, and then nothing.
    pub fn screen_stream(&self, stream: &mut Stream, bytes: &[u8], upto: Upto) -> Vec<u8> {
        if stream.is_blocked {
            return Vec::new();
        }
        stream.text.extend(bytes);
        let masked = self.advance(stream, stream.end(upto), &|rule| self.action(rule) >= ScanAction::Redact);
        let Some(reason) = self.reason_to_block(&stream.scanned.found) else { return masked };
        let said = format!("Lodestar: {reason}\n").into_bytes();
        (stream.is_blocked, stream.passed, stream.scanned.blocked) = (true, stream.text.len(), Some(reason));
        said
    }

    fn advance(&self, stream: &mut Stream, end: usize, is_masked: &dyn Fn(&str) -> bool) -> Vec<u8> {
        let (text, mut at) = (&stream.text, stream.passed);
        if end == at {
            return Vec::new();
        }
        let mut hits = Findings::in_text(text).secrets;
        key_lines(text, stream.key, &mut hits);
        hits.extend(stream.care.hits(text));
        let mut out = Vec::with_capacity(end - at);
        for Hit { span, rule } in self.settle(self.hits(text, hits)) {
            if span.end > at && span.start < end && is_masked(rule) {
                out.extend(text.get(at..span.start).unwrap_or_default());
                let secret = text.get(span.clone()).unwrap_or_default();
                let mask = self.key.mask(rule, secret);
                if stream.care.keeps_tokens() && self.is_secret(rule) {
                    stream.care.keep(&mask, secret);
                }
                out.extend(mask.as_bytes());
                stream.scanned.add(&[Found { rule: rule.to_owned(), count: 1, action: self.action(rule) }]);
                at = span.end;
            }
        }
        let end = end.max(at);
        out.extend(text.get(at..end).unwrap_or_default());
        let line = memrchr(b'\n', text.split_at(end).0).map_or(0, |at| at + 1);
        stream.key = key_lines(text.split_at(line).0, stream.key, &mut Vec::new());
        let kept = line.max(end.saturating_sub(OVERLAP));
        stream.text.drain(..kept);
        stream.passed = end - kept;
        out
    }
}

/// Finds the lines of a private key, whose armour may have come earlier. Returns how things stand after them.
fn key_lines(text: &[u8], mut key: Key, hits: &mut Vec<Hit>) -> Key {
    let mut start = 0;
    while start < text.len() {
        if key == Key::Outside {
            let rest = text.split_at(start).1;
            let Some(label) = memmem::find(rest, b"PRIVATE KEY") else { break };
            start += memrchr(b'\n', rest.split_at(label).0).map_or(0, |at| at + 1);
        }
        let rest = text.split_at(start).1;
        let whole = rest.split_at(memchr(b'\n', rest).map_or(rest.len(), |at| at + 1)).0;
        let line = whole.trim_ascii_end();
        let has = |words: &str| memmem::find(line, words.as_bytes()).is_some();
        let word = line.rsplit(u8::is_ascii_whitespace).next().unwrap_or_default();
        let is_digits = !word.is_empty() && word.iter().all(|byte| is_base64_byte(*byte) || *byte == b'=');
        let is_long = word.len() >= pem::KEY_LINE;
        if is_digits && (key == Key::Inside || (key == Key::Opened && is_long)) {
            hits.push(Hit { span: start + line.len() - word.len()..start + line.len(), rule: pem::RULE });
        }
        key = match key {
            _ if has("-----BEGIN") && has("PRIVATE KEY") && !has("-----END") => Key::Opened,
            Key::Opened | Key::Inside if is_digits && is_long => Key::Inside,
            Key::Opened if line.is_empty() || has(": ") => Key::Opened,
            _ => Key::Outside,
        };
        start += whole.len();
    }
    key
}
