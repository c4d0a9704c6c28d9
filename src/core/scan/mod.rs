//! Finds secrets, personal data and signs of prompt injection, and masks what must not be seen.
//!
//! Nearly every message is clean, so that case is made cheap: one pass over the message as it was
//! spelt, with no copy and no regular expression compiled. Only a message in which that pass finds
//! something is decoded and read string by string.

mod address;
mod arguments;
mod assigned;
mod care;
mod command;
mod config;
mod context;
mod decode;
mod find;
mod formats;
mod header;
mod hints;
mod mask;
mod names;
mod pem;
mod personal;
mod prefilter;
mod screen;
mod secrecy;
mod setup;
mod signs;
mod stream;
#[cfg(test)]
pub(crate) mod tests;
mod truncate;
mod words;

use std::borrow::Cow;

use memchr::memmem::Finder;

pub use arguments::Outgoing;
pub use care::{Care, is_dotenv, masks_in};
pub use config::{
    ArgumentInjection, CheckedPattern, CustomPattern, InjectionSensitivity, Oversize, Pattern, ScanAction,
    ScanBounds, ScanConfig,
};
pub use decode::for_each_decoding;
use find::{Findings, Hit};
pub use hints::Hint;
pub use mask::{MaskKey, OPENING as MASK_OPENING};
pub use names::{is_credential, is_credential_name, names_password, names_secret_itself};
pub use screen::{Scanned, Screened, Screening};
pub use stream::{Stream, Upto};
pub use words::{is_pronounceable, parts as word_parts};

/// How the rule for a remote server's credential starts.
const CREDENTIAL: &str = "credential-";
const MAX_RENEWALS: usize = 64;

/// Whether a value is as long and as random as a token that a machine made.
pub fn looks_generated(value: &str) -> bool {
    secrecy::is_generated(value.as_bytes())
}

/// The one redactor. It is free to build: rules are loaded by the first scan.
pub struct Scanner {
    config: ScanConfig,
    key: MaskKey,
    known: Vec<KnownSecret>,
    hinted: Vec<Hint>,
    /// Where the tokens that services have issued are kept.
    issued: Option<std::path::PathBuf>,
    /// Whether any rule is on that the pass over a message's spelling cannot stand in for.
    reads_every_string: bool,
}

/// The value of a secret environment variable, or of a credential.
struct KnownSecret {
    rule: String,
    value: Finder<'static>,
    /// Its longest part that JSON writers leave unescaped.
    plain_part: Finder<'static>,
}

impl Scanner {
    pub fn new(config: ScanConfig, key: MaskKey) -> Self {
        let mut scanner = Self {
            config,
            key,
            known: Vec::new(),
            hinted: Vec::new(),
            issued: None,
            reads_every_string: false,
        };
        scanner.reads_every_string =
            !scanner.config.patterns.is_empty() || scanner.optional_rules().next().is_some();
        scanner
    }

    pub fn config(&self) -> &ScanConfig {
        &self.config
    }

    /// Treats the value of a server's environment variable as a secret wherever it appears, if its
    /// name says that it is one. Short values, and paths to where a secret is kept, are not.
    pub fn learn_variable(&mut self, name: &str, value: &str) {
        let value = value.trim();
        if value.len() < 8 || !names_secret_itself(name) {
            return;
        }
        let is_path = ["/", "./", "~/"].iter().any(|start| value.starts_with(start))
            && words::share_in_words(value.as_bytes()) >= 50;
        let is_one_word = value.len() < 12 && value.bytes().all(|byte| byte.is_ascii_lowercase());
        if !is_path && !is_one_word {
            self.learn(format!("env-{name}"), value);
        }
    }

    /// Treats what a remote server is sent as a secret wherever it appears. Of a token that keeps
    /// being renewed, the oldest values are let go.
    pub fn learn_credential(&mut self, name: &str, value: &str) {
        let rule = format!("{CREDENTIAL}{name}");
        let mut earlier = self.known.iter().enumerate().filter(|(_, known)| known.rule == rule);
        if let Some(((oldest, _), _)) = earlier.next().zip(earlier.nth(MAX_RENEWALS)) {
            self.known.remove(oldest);
        }
        if value.len() >= 8 {
            self.learn(rule, value);
        }
    }

    /// Takes over the credentials that an `earlier` scanner was taught.
    pub fn inherit(&mut self, earlier: &mut Self) {
        self.known.extend(earlier.known.extract_if(.., |known| known.rule.starts_with(CREDENTIAL)));
    }

    fn learn(&mut self, rule: String, value: &str) {
        if self.known.iter().any(|known| known.value.needle() == value.as_bytes()) {
            return;
        }
        let parts = value.split(|c: char| !c.is_ascii_graphic() || matches!(c, '"' | '\\' | '/'));
        self.known.push(KnownSecret {
            rule,
            value: Finder::new(value).into_owned(),
            plain_part: Finder::new(parts.max_by_key(|part| part.len()).unwrap_or_default()).into_owned(),
        });
    }

    /// `text` as it may be recorded or shown: every secret masked, whatever the config lets through.
    pub fn redact_text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let hits = self.hits(text.as_bytes(), Findings::in_text(text.as_bytes()).secrets);
        let mut masked =
            self.settle(hits).into_iter().filter(|hit| self.is_kept_out_of_records(hit.rule)).peekable();
        if masked.peek().is_none() {
            return Cow::Borrowed(text);
        }
        let (mut out, mut at) = (String::with_capacity(text.len()), 0);
        for hit in masked {
            out.push_str(text.get(at..hit.span.start).unwrap_or_default());
            out.push_str(&self.mask(text, &hit));
            at = hit.span.end;
        }
        out.push_str(text.get(at..).unwrap_or_default());
        Cow::Owned(out)
    }

    /// What any mask of `secret` ends in.
    pub fn tag(&self, secret: &str) -> String {
        let mask = self.key.mask("", secret.as_bytes());
        mask.trim_end_matches(']').rsplit('/').next().unwrap_or_default().to_owned()
    }

    pub fn redact_path(&self, path: &std::path::Path) -> String {
        self.redact_text(&path.to_string_lossy()).into_owned()
    }

    fn mask(&self, text: &str, hit: &Hit) -> String {
        self.key.mask(hit.rule, text.as_bytes().get(hit.span.clone()).unwrap_or_default())
    }

    /// What the shipped rules found in `text`, with what this scanner's own rules find.
    fn hits<'s>(&'s self, text: &[u8], mut hits: Vec<Hit<'s>>) -> Vec<Hit<'s>> {
        hits.extend(self.known_secrets(text).chain(self.hinted_secrets(text)));
        if self.reads_every_string {
            for rule in self.optional_rules() {
                hits.extend(rule.find_in(text).map(|span| Hit { span, rule: rule.name }));
            }
            self.find_custom(text, |_| true, &mut hits);
        }
        hits
    }

    /// Adds what the `wanted` ones of the config's and the packs' patterns find.
    fn find_custom<'s>(&'s self, text: &[u8], wanted: fn(&CustomPattern) -> bool, hits: &mut Vec<Hit<'s>>) {
        for custom in self.config.patterns.iter().filter(|it| it.action != ScanAction::Off && wanted(it)) {
            let mut start = 0;
            for part in text.utf8_chunks() {
                let matches = custom.pattern.find_in(part.valid()).filter(|found| !found.is_empty());
                let spans = matches.map(|found| start + found.start..start + found.end);
                hits.extend(spans.map(|span| Hit { span, rule: &custom.name }));
                start += part.valid().len() + part.invalid().len();
            }
        }
    }

    fn known_secrets<'s>(&'s self, text: &[u8]) -> impl Iterator<Item = Hit<'s>> {
        self.known.iter().flat_map(move |known| {
            let length = known.value.needle().len();
            known.value.find_iter(text).map(move |at| Hit { span: at..at + length, rule: &known.rule })
        })
    }

    /// Puts hits in order and joins those that overlap, under the strictest and then the most
    /// telling of their rules.
    fn settle<'s>(&self, mut hits: Vec<Hit<'s>>) -> Vec<Hit<'s>> {
        let rank = |rule: &str| {
            (
                self.action(rule),
                self.is_secret(rule),
                !assigned::RULES.contains(&rule),
                rule != assigned::WEAK,
            )
        };
        hits.sort_by_key(|hit| hit.span.start);
        hits.dedup_by(|next, kept| {
            let overlaps = next.span.start < kept.span.end;
            if overlaps {
                kept.span.end = kept.span.end.max(next.span.end);
                kept.rule = if rank(next.rule) > rank(kept.rule) { next.rule } else { kept.rule };
            }
            overlaps
        });
        hits
    }

    fn optional_rules(&self) -> impl Iterator<Item = &'static personal::OptionalRule> {
        personal::RULES.iter().filter(|rule| self.action(rule.name) != ScanAction::Off)
    }

    fn custom(&self, rule: &str) -> Option<&CustomPattern> {
        self.config.custom(rule)
    }

    fn action(&self, rule: &str) -> ScanAction {
        self.config.action(rule)
    }

    fn is_secret(&self, rule: &str) -> bool {
        let is_of_pack = || self.config.patterns.iter().any(|own| own.is_secret && own.name == rule);
        (self.custom(rule).is_none() || is_of_pack()) && personal::RULES.iter().all(|own| own.name != rule)
    }

    fn is_kept_out_of_records(&self, rule: &str) -> bool {
        self.is_secret(rule) || self.action(rule) >= ScanAction::Redact
    }
}

/// The name of every shipped rule.
fn rule_names<'a>() -> impl Iterator<Item = &'a str> {
    let formats = find::FORMATS.iter().map(|format| format.name);
    formats
        .chain(personal::RULES.iter().map(|rule| rule.name))
        .chain(assigned::RULES)
        .chain([pem::RULE, care::SETTING])
}

/// The lines of a shipped data file that are not blank or comments.
fn data_lines(file: &'static str) -> impl Iterator<Item = &'static str> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}
