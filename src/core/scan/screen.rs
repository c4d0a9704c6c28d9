//! Scanning a JSON value, and turning what is found into edits of it.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use super::find::{Findings, Hit};
use super::{Care, ScanAction, Scanner, assigned, context, decode, mask, truncate};
use crate::core::util::json::{Edit, Kind, Node};

/// The member in which a file's bytes travel as base64.
pub(super) const BLOB: &str = "blob";

/// A longer text names no variable, and would be read again for each item of its value.
const LONGEST_NAME: usize = 256;

/// In a list of more values, each object of up to [`ROW_BYTES`] is first scanned as it was spelt, as a whole
/// result is. One secret then does not have every cell of a table read apart.
const TABLE_VALUES: usize = 10_000;
const ROW_BYTES: usize = 4096;

/// What a scan of a result came to. All of it is empty for a clean one.
#[derive(Debug, Default)]
pub struct Screened {
    /// What to change before the agent sees it.
    pub edits: Vec<Edit>,
    /// What to change before it is recorded: also the secrets that the config lets through.
    pub record_edits: Vec<Edit>,
    pub scanned: Scanned,
}

/// How much a door can keep from the agent. Some clients take no replacement for some content.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Screening {
    Full,
    /// All of the content, but no part of it.
    BlockOnly,
    Nothing,
}

/// What the log says of a scan.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Scanned {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub found: Vec<Found>,
    /// The signs of injection, by name. Any makes the content suspicious.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signs: Vec<String>,
    /// Why the agent must not see the content at all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocked: Option<String>,
}

impl Scanned {
    pub fn is_clean(&self) -> bool {
        *self == Self::default()
    }

    /// Takes in what an earlier scan of the same content found.
    pub fn merge(&mut self, earlier: Self) {
        self.add(&earlier.found);
        self.blocked = self.blocked.take().or(earlier.blocked);
    }

    pub(super) fn add(&mut self, more: &[Found]) {
        for found in more {
            match self.found.iter_mut().find(|own| (&own.rule, own.action) == (&found.rule, found.action)) {
                Some(own) => own.count += found.count,
                None => self.found.push(found.clone()),
            }
        }
    }

    /// What was really done, by a door that can do no more than `most`.
    pub fn applied(mut self, most: Screening) -> Self {
        if most == Screening::Nothing || (most == Screening::BlockOnly && self.blocked.is_none()) {
            self.found.iter_mut().for_each(|found| found.action = ScanAction::Pass);
            self.blocked = None;
        }
        self
    }
}

impl fmt::Display for Scanned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found =
            self.found.iter().map(|Found { rule, count, action }| format!("{count} × {rule} ({action})"));
        let signs = self.signs.iter().map(|sign| format!("a sign of injection ({sign})"));
        f.write_str(&found.chain(signs).collect::<Vec<_>>().join(", "))
    }
}

/// How often one rule matched, and what was done.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub rule: String,
    pub count: usize,
    pub action: ScanAction,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Content {
    Result,
    Arguments,
    /// Arguments that may leave the project, in which base64 and hex are decoded too.
    Outgoing,
}

/// The reading of one value, string by string.
pub(super) struct Reading<'s> {
    scanner: &'s Scanner,
    content: Content,
    care: &'s Care,
    /// Whether a value whose spelling is clean need not be read.
    trusts_spelling: bool,
    /// Each edit that would mask something, in order, with its rule.
    pub marks: Vec<(Edit, &'s str)>,
    pub signs: Vec<&'static str>,
    pub has_issued_mask: bool,
}

impl Scanner {
    /// Scans a result, and applies the cap on its size.
    pub fn screen_result(&self, content: Node) -> Screened {
        self.screen_with(content, &Care::default())
    }

    /// The same, with the care that its call asks for.
    pub fn screen_with(&self, content: Node, care: &Care) -> Screened {
        let mut screened = self.screened(self.read(content, Content::Result, care));
        truncate::apply_cap(&self.config, content, &mut screened);
        screened
    }

    /// Scans every key and value, at any depth.
    pub fn screen(&self, content: Node) -> Screened {
        self.screened(self.read(content, Content::Result, &Care::default()))
    }

    fn screened(&self, reading: Reading) -> Screened {
        let mut screened = Screened::default();
        let mut counts = BTreeMap::new();
        for (edit, rule) in reading.marks {
            *counts.entry(rule).or_insert(0) += 1;
            screened.edits.extend((self.action(rule) >= ScanAction::Redact).then(|| edit.clone()));
            screened.record_edits.extend(self.is_kept_out_of_records(rule).then_some(edit));
        }
        let found = counts.into_iter().map(|(rule, count)| Found {
            rule: rule.to_owned(),
            count,
            action: self.action(rule),
        });
        let found: Vec<_> = found.filter(|found| found.action != ScanAction::Off).collect();
        let signs = reading.signs.into_iter().map(str::to_owned).collect();
        screened.scanned = Scanned { blocked: self.reason_to_block(&found), found, signs };
        screened
    }

    pub(super) fn reason_to_block(&self, found: &[Found]) -> Option<String> {
        let describe =
            |found: &Found| match self.custom(&found.rule).and_then(|custom| custom.message.as_ref()) {
                Some(message) => format!("{} ({message})", found.rule),
                None => found.rule.clone(),
            };
        let rules: Vec<_> =
            found.iter().filter(|found| found.action == ScanAction::Block).map(describe).collect();
        (!rules.is_empty())
            .then(|| format!("the result was withheld because it contains: {}", rules.join(", ")))
    }

    pub(super) fn read<'s>(&'s self, value: Node, content: Content, care: &'s Care) -> Reading<'s> {
        let spelling = value.raw().as_bytes();
        let is_read_in_full = match content {
            Content::Result => !care.adds_nothing(),
            Content::Arguments => context::may_type(spelling),
            Content::Outgoing => true,
        };
        let trusts_spelling = !is_read_in_full && !self.reads_every_string;
        let mut reading = Reading {
            scanner: self,
            content,
            care,
            trusts_spelling,
            marks: Vec::new(),
            signs: Vec::new(),
            has_issued_mask: false,
        };
        if !trusts_spelling || !self.is_plainly_clean(spelling) {
            reading.value(None, value);
        }
        reading
    }

    fn is_plainly_clean(&self, spelling: &[u8]) -> bool {
        Findings::in_text(spelling).is_empty()
            && self.known.iter().all(|known| known.plain_part.find(spelling).is_none())
    }

    /// The secrets behind up to `layers` layers of base64, hex or URL encoding.
    fn encoded_secrets<'s>(&'s self, text: &[u8], layers: u8, hits: &mut Vec<Hit<'s>>) {
        let mut look = |span, plain: &[u8]| {
            // Most readings are noise, in which half the bytes are not ASCII.
            if !plain.as_chunks::<4>().0.array_windows::<2>().any(|pair| pair.as_flattened().is_ascii()) {
                return;
            }
            let mut inner: Vec<Hit> = Findings::in_text(plain).secrets;
            inner.retain(|hit| hit.rule != assigned::WEAK);
            inner.extend(self.known_secrets(plain));
            self.find_custom(plain, |custom| custom.is_secret, &mut inner);
            if inner.is_empty() && layers > 1 && plain.iter().rev().take(12).all(u8::is_ascii) {
                self.encoded_secrets(plain, layers - 1, &mut inner);
            }
            hits.extend(inner.first().map(|hit| Hit { span, rule: hit.rule }));
        };
        decode::for_each_reading(text, &mut look);
        if memchr::memchr(b'%', text).is_none() {
            return;
        }
        for (span, word) in decode::long_runs(text, 12, |byte| byte.is_ascii_graphic()) {
            decode::Unescaped::of(word).into_iter().for_each(|plain| look(span.clone(), &plain.text));
        }
    }
}

impl<'s> Reading<'s> {
    /// Reads `value`, which stands under `name`.
    fn value(&mut self, name: Option<Node>, value: Node) {
        match value.kind() {
            _ if !value.has_string() && !self.scanner.reads_every_string => {}
            Kind::Object => {
                for (key, member) in value.members() {
                    self.scalar(None, key);
                    // `{"name": "DB_PASSWORD", "value": …}` is an assignment too.
                    let is_value = key.is("value") || key.is("Value");
                    let named = ["name", "Name", "key", "Key"]
                        .into_iter()
                        .filter(|_| is_value)
                        .find_map(|key| value.get(key))
                        .filter(|name| name.span().len() <= LONGEST_NAME);
                    let marks = self.marks.len();
                    self.value(named.or(Some(key)), member);
                    if self.content != Content::Result
                        && self.marks.len() == marks
                        && context::is_typed_password(value, key)
                    {
                        self.typed(member);
                    }
                }
            }
            Kind::Array => {
                let mut flag = None;
                let is_table = self.trusts_spelling && value.values_inside() > TABLE_VALUES;
                for item in value.items() {
                    let is_row = is_table && item.kind() == Kind::Object && item.span().len() <= ROW_BYTES;
                    if !is_row || !self.scanner.is_plainly_clean(item.raw().as_bytes()) {
                        self.value(flag.or(name), item);
                    }
                    flag = item.raw().starts_with("\"--").then_some(item);
                }
            }
            Kind::String => self.scalar(name, value),
            Kind::Number if self.scanner.reads_every_string => self.number(value),
            Kind::Number | Kind::Null | Kind::Bool => {}
        }
    }

    fn scalar(&mut self, name: Option<Node>, string: Node) {
        let (scanner, text) = (self.scanner, string.text().unwrap_or_default());
        let name = name.and_then(Node::text).unwrap_or_default();
        if name == BLOB && self.blob(string, &text) {
            return;
        }
        let mut hits = self.find(&text);
        hits.extend(assigned::member(&name, &text).map(|(span, rule)| Hit { span, rule }));
        if truncate::is_binary(&name, &text) {
            hits.retain(|hit| scanner.is_secret(hit.rule));
        }
        if self.content == Content::Outgoing {
            let mut encoded = Vec::new();
            scanner.encoded_secrets(text.as_bytes(), 2, &mut encoded);
            // A run that only holds a secret found already need not be masked whole.
            hits = scanner.settle(hits);
            encoded.retain(|outer| !repeats(&hits, outer));
            hits.extend(encoded);
        }
        let hits = scanner.settle(hits);
        for hit in hits.iter().filter(|hit| self.care.keeps_tokens() && scanner.is_secret(hit.rule)) {
            self.care
                .keep(&scanner.mask(&text, hit), text.as_bytes().get(hit.span.clone()).unwrap_or_default());
        }
        let spans = string.spans_of(hits.iter().map(|hit| hit.span.clone()));
        self.marks.extend(
            hits.iter()
                .zip(spans)
                .map(|(hit, span)| (Edit { span, text: scanner.mask(&text, hit) }, hit.rule)),
        );
    }

    fn typed(&mut self, string: Node) {
        let text = string.text().unwrap_or_default();
        let Some(rule) = assigned::typed(&text) else { return };
        let hit = Hit { span: 0..text.len(), rule };
        for span in string.spans_of(std::iter::once(hit.span.clone())) {
            self.marks.push((Edit { span, text: self.scanner.mask(&text, &hit) }, rule));
        }
    }

    fn find(&mut self, text: &str) -> Vec<Hit<'s>> {
        let (scanner, found) = (self.scanner, Findings::in_text(text.as_bytes()));
        let mut tags = found.masks.iter().filter_map(|&at| mask::tag_at(text.as_bytes(), at));
        self.has_issued_mask = self.has_issued_mask || tags.any(|tag| scanner.key.issued(&tag));
        for sign in found.signs {
            self.signs.extend((!self.signs.contains(&sign)).then_some(sign));
        }
        scanner.hits(text.as_bytes(), [found.secrets, self.care.hits(text.as_bytes())].concat())
    }

    /// Reads a text file that travels as base64, and encodes it again if it holds something.
    fn blob(&mut self, string: Node, digits: &str) -> bool {
        let Some(file) = decode::base64(digits.as_bytes()).and_then(|bytes| String::from_utf8(bytes).ok())
        else {
            return false;
        };
        let hits = self.find(&file);
        if let Some(hit) = hits.iter().max_by_key(|hit| self.scanner.action(hit.rule)) {
            let text = format!("\"{}\"", STANDARD.encode(&*self.scanner.redact_text(&file)));
            self.marks.push((Edit { span: string.span(), text }, hit.rule));
        }
        true
    }

    /// A card number may be written as a number. Its mask can only be a string.
    fn number(&mut self, number: Node) {
        let hits = self.scanner.hits(number.raw().as_bytes(), Vec::new());
        if let Some(hit) = hits.iter().find(|hit| hit.span.len() == number.raw().len()) {
            let text = format!("\"{}\"", self.scanner.mask(number.raw(), hit));
            self.marks.push((Edit { span: number.span(), text }, hit.rule));
        }
    }
}

/// Whether `hit` overlaps one of `settled`, which are in order and apart, of the same rule.
fn repeats(settled: &[Hit], hit: &Hit) -> bool {
    let next = settled.partition_point(|own| own.span.end <= hit.span.start);
    settled.get(next).is_some_and(|own| own.span.start < hit.span.end && own.rule == hit.rule)
}
