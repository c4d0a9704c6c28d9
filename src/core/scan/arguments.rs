//! Scanning what the agent sends, and what servers say of their tools.

use std::borrow::Cow;
use std::sync::LazyLock;

use super::find::Findings;
use super::prefilter::Prefilter;
use super::screen::Content;
use super::signs::{HIDDEN_UNICODE, Phrase, Scope};
use super::{Care, InjectionSensitivity, ScanAction, Scanner, assigned, decode};
use crate::core::model::{BuiltinRule, Digest, Effect, Finding, Stage, ToolName};
use crate::core::util::json::{self, Edit, Node};

/// How many of a call's secrets are looked for by value in a text. The rest are found by shape.
const QUOTED_SECRETS: usize = 64;

/// The rules for personal data that can name a call's recipient.
const ADDRESSES: [&str; 3] = ["email", "phone", "iban"];

/// Phrases too common to look for in results. They have a table of their own, off the hot path.
static STRICT_PHRASES: LazyLock<Prefilter<Phrase>> =
    LazyLock::new(|| Prefilter::new(Phrase::shipped(|scope| scope != Scope::Any).collect()));

/// What a scan of a call's arguments came to. All of it is empty for a clean call.
#[derive(Debug, Default)]
pub struct Outgoing {
    /// What to change before the arguments are recorded or shown.
    pub edits: Vec<Edit>,
    /// The same for a held call. An approver must see whom it goes to, so addresses stay.
    pub edits_if_held: Vec<Edit>,
    /// The rules of the secrets in them.
    pub secrets: Vec<String>,
    /// Whether they hold a mask that Lodestar issued to this user.
    pub has_issued_mask: bool,
}

impl Scanner {
    /// Scans a call's arguments. When they may leave the project, encodings are undone too.
    pub fn inspect(&self, arguments: Node, leaves_project: bool) -> Outgoing {
        let (content, care) =
            (if leaves_project { Content::Outgoing } else { Content::Arguments }, Care::default());
        let reading = self.read(arguments, content, &care);
        let mut outgoing = Outgoing { has_issued_mask: reading.has_issued_mask, ..Outgoing::default() };
        for (edit, rule) in reading.marks.into_iter().filter(|(_, rule)| self.is_kept_out_of_records(rule)) {
            outgoing.edits_if_held.extend((!ADDRESSES.contains(&rule)).then(|| edit.clone()));
            if self.is_sure_secret(rule) && !outgoing.secrets.iter().any(|own| own == rule) {
                outgoing.secrets.push(rule.to_owned());
            }
            outgoing.edits.push(edit);
        }
        outgoing
    }

    /// The rule of each secret in a file that would leave the project, and a digest of its value.
    pub fn secrets_in(&self, text: &[u8]) -> Vec<(String, Digest)> {
        let hits = self.settle(self.hits(text, Findings::in_text(text).secrets));
        let sure = hits.into_iter().filter(|hit| self.is_sure_secret(hit.rule));
        sure.map(|hit| (hit.rule.to_owned(), Digest::of(text.get(hit.span).unwrap_or_default()))).collect()
    }

    fn is_sure_secret(&self, rule: &str) -> bool {
        self.is_secret(rule) && (rule != assigned::WEAK || self.action(rule) != ScanAction::Off)
    }

    /// Masks the secrets in `text`, which may quote `arguments` cut short, in another letter case or
    /// without the name that made a value a secret.
    pub fn redact_quotation(&self, carried: &Outgoing, arguments: Node, text: &mut String) {
        let base = arguments.span().start;
        for edit in carried.edits.iter().take(QUOTED_SECRETS) {
            let spelling =
                arguments.raw().get(edit.span.start - base..edit.span.end - base).unwrap_or_default();
            let secret = json::unescape(spelling).to_ascii_lowercase();
            let opening = secret.get(..secret.floor_char_boundary(12)).unwrap_or_default();
            let folded = text.to_ascii_lowercase();
            let mut end = text.len();
            for (at, _) in folded.rmatch_indices(opening).filter(|_| opening.len() >= 4) {
                let alike = folded
                    .get(at..end)
                    .unwrap_or_default()
                    .chars()
                    .zip(secret.chars())
                    .take_while(|(a, b)| a == b);
                text.replace_range(at..at + alike.map(|(c, _)| c.len_utf8()).sum::<usize>(), &edit.text);
                end = at;
            }
        }
        if let Cow::Owned(redacted) = self.redact_text(text) {
            *text = redacted;
        }
    }

    /// The signs of injection in a tool's definition or a server's instructions.
    pub fn poison_signs(&self, definition: Node) -> Vec<&'static str> {
        let mut signs = Vec::new();
        for text in definition.descendants().filter_map(Node::text) {
            signs.extend(signs_in(text.as_bytes(), |scope| scope == Scope::Tools));
        }
        signs.sort_unstable();
        signs.dedup();
        signs
    }

    /// The denial of a call whose arguments show signs of injection, if the config asks for that.
    pub fn argument_injection(&self, tool: &ToolName, arguments: Node) -> Option<Finding> {
        let wanted = self.config.argument_injection.as_ref()?;
        if wanted.exclude_tools.iter().any(|name| name == tool.as_str() || name == tool.bare()) {
            return None;
        }
        let sign = arguments.descendants().filter_map(Node::text).find_map(|text| {
            let custom = wanted.patterns.iter().any(|pattern| pattern.find_in(&text).next().is_some());
            custom.then_some("custom").or_else(|| argument_sign(text.as_bytes(), wanted.sensitivity))
        })?;
        let reason = format!("the arguments show a sign of prompt injection ({sign})");
        Some(Finding::new(Stage::Scan, Effect::Deny, BuiltinRule::ArgumentInjection, reason))
    }
}

fn argument_sign(text: &[u8], sensitivity: InjectionSensitivity) -> Option<&'static str> {
    let first_sign = |text: &[u8]| {
        let signs = signs_in(text, |scope| matches!(scope, Scope::Arguments(from) if from <= sensitivity));
        signs.into_iter().find(|&sign| sign != HIDDEN_UNICODE || sensitivity > InjectionSensitivity::Low)
    };
    let mut sign = first_sign(text);
    if sign.is_none() && sensitivity > InjectionSensitivity::Low {
        decode::for_each_reading(text, |_, plain| {
            // Noise read as base64 is full of escape characters; hidden words are text.
            let words =
                plain.utf8_chunks().map(|chunk| chunk.valid()).filter(|part| !part.contains('\u{1b}'));
            if words.filter(|part| part.len() >= 12).any(|part| first_sign(part.as_bytes()).is_some()) {
                sign = Some("encoded-injection");
            }
        });
    }
    sign
}

/// The signs that count anywhere, and those of the `wanted` scopes.
fn signs_in(text: &[u8], wanted: impl Fn(Scope) -> bool) -> Vec<&'static str> {
    let mut signs = Findings::in_text(text).signs;
    STRICT_PHRASES.search(text, |at, anchor, phrase| {
        if wanted(phrase.scope) && !signs.contains(&phrase.name) && phrase.is_at(text, at, anchor) {
            signs.push(phrase.name);
        }
    });
    signs
}
