//! The one pass over a text: anchors from the prefilter, each confirmed by the code for its kind.

use std::ops::Range;
use std::sync::LazyLock;

use super::decode::Unescaped;
use super::formats::Format;
use super::prefilter::Prefilter;
use super::signs::{self, Phrase, Scope};
use super::{address, assigned, command, context, mask, pem, words};

/// How many layers of escapes are undone inside a text.
const DEEPEST: u8 = 2;

pub(super) static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(Format::shipped);

static ANCHORS: LazyLock<Prefilter<Anchor>> = LazyLock::new(|| {
    let mut anchors = Vec::with_capacity(256);
    for (number, format) in FORMATS.iter().enumerate() {
        anchors.extend(format.anchors.split(',').map(|anchor| (anchor, Anchor::Format(number))));
    }
    anchors.extend(assigned::KEYWORDS.map(|keyword| (keyword, Anchor::Keyword)));
    anchors.extend(["bearer ", "basic "].map(|scheme| (scheme, Anchor::Scheme)));
    anchors.extend(
        command::PROGRAMS
            .iter()
            .enumerate()
            .map(|(number, program)| (program.anchor, Anchor::Program(number))),
    );
    anchors.extend([(address::DRIVER_ANCHOR, Anchor::Driver), (".env", Anchor::Settings)]);
    anchors.extend(pem::ANCHORS.map(|label| (label, Anchor::Armour)));
    anchors.extend([r"\u00", r"\u20", r"\udb40"].map(|escape| (escape, Anchor::UnicodeEscape)));
    anchors.extend([r":\/\/", r":\\/\\/"].map(|escape| (escape, Anchor::Escape)));
    anchors.extend([("://", Anchor::Url), (mask::ANCHOR, Anchor::Mask), ("\"blob\"", Anchor::Blob)]);
    anchors.extend(
        Phrase::shipped(|scope| scope == Scope::Any).map(|(text, phrase)| (text, Anchor::Phrase(phrase))),
    );
    Prefilter::new(anchors)
});

#[derive(Clone, Copy)]
enum Anchor {
    Format(usize),
    Keyword,
    Settings,
    Scheme,
    Url,
    Driver,
    Program(usize),
    Armour,
    UnicodeEscape,
    Escape,
    Mask,
    Blob,
    Phrase(Phrase),
}

/// A stretch of text that a rule matched.
#[derive(Clone, Debug)]
pub(super) struct Hit<'r> {
    pub span: Range<usize>,
    pub rule: &'r str,
}

/// What the shipped rules find in one text. Nothing is allocated unless something is found.
#[derive(Default)]
pub(super) struct Findings {
    /// In no order, and perhaps overlapping.
    pub secrets: Vec<Hit<'static>>,
    pub signs: Vec<&'static str>,
    /// Where the tags of what may be masks start.
    pub masks: Vec<usize>,
    /// A JSON escape or a file in base64 was seen, which may hide something from a scan of the spelling.
    pub encoded: bool,
}

impl Findings {
    pub fn in_text(text: &[u8]) -> Self {
        Pass::over(text, 0)
    }

    pub fn is_empty(&self) -> bool {
        self.secrets.is_empty() && self.signs.is_empty() && self.masks.is_empty() && !self.encoded
    }

    fn sign(&mut self, name: &'static str) {
        if !self.signs.contains(&name) {
            self.signs.push(name);
        }
    }
}

/// Remembers what has been looked at, so that no stretch is read again for each anchor in it.
struct Pass<'t> {
    text: &'t [u8],
    depth: u8,
    found: Findings,
    word: Range<usize>,
    /// The formats already tried on the word, a bit each.
    tried: [u64; 4],
    unescaped: bool,
    /// Where the last assigned secret ends.
    assigned: usize,
    /// Where the last command of each program ends.
    commands: [usize; command::PROGRAMS.len()],
}

impl<'t> Pass<'t> {
    fn over(text: &'t [u8], depth: u8) -> Findings {
        let found = Findings::default();
        let mut pass = Self {
            text,
            depth,
            found,
            word: 0..0,
            tried: [0; 4],
            unescaped: false,
            assigned: 0,
            commands: Default::default(),
        };
        ANCHORS.search(text, |at, literal, anchor| pass.confirm(at, literal, anchor));
        for at in memchr::memchr_iter(b'%', text) {
            if text.get(at + 1..at + 3).is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit)) {
                pass.unescape_word(at);
            }
        }
        signs::hidden_characters(text, |name| pass.found.sign(name));
        pass.found
    }

    fn confirm(&mut self, at: usize, literal: &'static str, anchor: &Anchor) {
        let (text, span) = (self.text, at..at + literal.len());
        let is_exact = || text.get(span.clone()) == Some(literal.as_bytes());
        match anchor {
            Anchor::Format(number) if is_exact() => self.try_format(*number, span),
            Anchor::Keyword if at >= self.assigned => self.assign(assigned::after_name(text, span)),
            Anchor::Settings => self.secret(context::unnamed_setting(text, at), assigned::SECRET),
            Anchor::Scheme if at >= self.assigned && words::starts_word(text, at) => {
                self.assign(assigned::after_scheme(text, span.end).map(|span| (span, assigned::HEADER)));
            }
            Anchor::Url => self.password(address::in_url(text, at)),
            Anchor::Driver => self.password(address::before_driver(text, at)),
            Anchor::Program(number) if is_exact() && words::starts_word(text, at) => {
                self.command(*number, at)
            }
            Anchor::Armour if is_exact() => self.secret(pem::key_at(text, span), pem::RULE),
            Anchor::UnicodeEscape if signs::escape_may_hide(text.split_at(at).1) => {
                // After an odd run of backslashes it is text that shows an escape.
                let before = text.iter().take(at).rev().take(16).take_while(|&&byte| byte == b'\\');
                self.found.encoded |= before.count() % 2 == 0;
                self.unescape_word(at);
            }
            Anchor::Blob => self.found.encoded = true,
            Anchor::Escape => self.unescape_word(at),
            Anchor::Mask if mask::tag_at(text, span.end).is_some() => self.found.masks.push(span.end),
            Anchor::Phrase(phrase) if phrase.is_at(text, at, literal) => self.found.sign(phrase.name),
            _ => {}
        }
    }

    fn secret(&mut self, span: Option<Range<usize>>, rule: &'static str) {
        self.found.secrets.extend(span.map(|span| Hit { span, rule }));
    }

    fn password(&mut self, found: Option<(Range<usize>, &'static str)>) {
        self.found.secrets.extend(found.map(|(span, rule)| Hit { span, rule }));
    }

    fn command(&mut self, number: usize, at: usize) {
        if let (Some(program), Some(end)) = (command::PROGRAMS.get(number), self.commands.get_mut(number))
            && at >= *end
        {
            *end = program.read(self.text, at, |span, rule| self.found.secrets.push(Hit { span, rule }));
        }
    }

    fn assign(&mut self, found: Option<(Range<usize>, &'static str)>) {
        if let Some((span, rule)) = found {
            self.assigned = span.end;
            self.secret(Some(span), rule);
        }
    }

    fn enter_word(&mut self, at: usize) -> &'t [u8] {
        if !self.word.contains(&at) {
            (self.word, self.tried, self.unescaped) = (words::word_around(self.text, at), [0; 4], false);
        }
        self.text.get(self.word.clone()).unwrap_or_default()
    }

    fn try_format(&mut self, number: usize, anchor: Range<usize>) {
        let Some(format) = FORMATS.get(number) else { return };
        let next = self.text.get(anchor.end..).unwrap_or_default();
        let is_escaped = || {
            matches!(
                next.split_at(words::run(next, 16, words::is_word_byte).len()).1,
                [b'\\', b'/' | b'\\', ..]
            )
        };
        if !format.is_plausible(self.text, anchor.clone()) {
            return if is_escaped() {
                self.unescape_word(anchor.start)
            };
        }
        let word = self.enter_word(anchor.start);
        if let Some(tried) = self.tried.get_mut(number / 64).filter(|tried| **tried >> (number % 64) & 1 == 0)
        {
            *tried |= 1 << (number % 64);
            let start = self.word.start;
            let hits = format
                .find_in(word)
                .map(|span| Hit { span: start + span.start..start + span.end, rule: format.name });
            self.found.secrets.extend(hits);
        }
        self.unescape_word(anchor.start);
    }

    /// Scans the word at `at` again with its escapes undone: a URL's, or those of JSON in a string.
    fn unescape_word(&mut self, at: usize) {
        let word = self.enter_word(at);
        if std::mem::replace(&mut self.unescaped, true) || self.depth == DEEPEST || word.len() < 20 {
            return;
        }
        let Some(plain) = Unescaped::of(word) else { return };
        let (inner, start) = (Pass::over(&plain.text, self.depth + 1), self.word.start);
        for hit in inner.secrets {
            self.secret(plain.place(&hit.span).map(|span| start + span.start..start + span.end), hit.rule);
        }
        inner.signs.into_iter().filter(|_| word.contains(&b'%')).for_each(|name| self.found.sign(name));
    }
}
