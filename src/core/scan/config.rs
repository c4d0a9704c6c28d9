//! The `scanning` key of the config.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::{assigned, personal};
use crate::core::model::Effect;
use crate::core::util::text::closest;
use crate::core::util::words;

/// What is looked for in results and arguments, and what is done about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScanConfig {
    /// Credentials in results. Whatever is chosen, they are masked in the log.
    pub secrets: ScanAction,
    /// Email addresses, phone numbers, card numbers, IBANs and US social security numbers in results.
    pub personal_data: ScanAction,
    /// Runs of 100 or more base64 characters, and dumps of 32 or more hex bytes, in results.
    pub encoded_blobs: ScanAction,
    /// Another action for single rules, by name: `private-key`, `card-number`, `email`, ….
    #[serde(deserialize_with = "known_rules")]
    pub rules: BTreeMap<String, ScanAction>,
    /// Your own patterns for results.
    pub patterns: Vec<CustomPattern>,
    /// The most bytes of text in one result; 0 sets no cap.
    pub max_result_bytes: usize,
    /// What happens to a result past the cap.
    pub oversize: Oversize,
    /// What happens to a call that would carry a secret out of the project.
    pub outgoing_secrets: Effect,
    /// When present, a call is denied if its arguments show signs of prompt injection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub argument_injection: Option<ArgumentInjection>,
}

impl Default for ScanConfig {
    fn default() -> Self {
        Self {
            secrets: ScanAction::Redact,
            personal_data: ScanAction::Off,
            encoded_blobs: ScanAction::Off,
            rules: BTreeMap::new(),
            patterns: Vec::new(),
            max_result_bytes: 0,
            oversize: Oversize::Truncate,
            outgoing_secrets: Effect::Hold,
            argument_injection: None,
        }
    }
}

/// The least that a pack lets be done about what is found. Its keys are those of a config's `scanning`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ScanBounds {
    secrets: Option<ScanAction>,
    personal_data: Option<ScanAction>,
    encoded_blobs: Option<ScanAction>,
    #[serde(deserialize_with = "known_rules")]
    rules: BTreeMap<String, ScanAction>,
    /// The formats of your own secrets.
    pub patterns: Vec<CustomPattern>,
    outgoing_secrets: Option<Effect>,
}

impl ScanConfig {
    pub(super) fn custom(&self, rule: &str) -> Option<&CustomPattern> {
        self.patterns.iter().find(|custom| custom.name == rule)
    }

    pub(super) fn action(&self, rule: &str) -> ScanAction {
        let optional = || personal::RULES.iter().find(|own| own.name == rule).map(|own| (own.group)(self));
        let shipped = if rule == assigned::WEAK { ScanAction::Off } else { self.secrets };
        let named = self.rules.get(rule).copied();
        named.or_else(|| Some(self.custom(rule)?.action)).or_else(optional).unwrap_or(shipped)
    }

    /// Does at least what `bounds` ask about each thing that is found.
    pub fn raise_to(&mut self, bounds: &ScanBounds) {
        let [secrets, personal_data, encoded_blobs] =
            [bounds.secrets, bounds.personal_data, bounds.encoded_blobs]
                .map(|it| it.unwrap_or(ScanAction::Off));
        let (rules, patterns) = (bounds.rules.clone(), bounds.patterns.clone());
        let least = Self { secrets, personal_data, encoded_blobs, rules, patterns, ..Self::default() };
        // A name can be given an action by `rules`, or by a pattern that goes by it.
        let is_bounded = |name: &&String| least.custom(name).is_some() || is_known(name);
        let own = self.rules.keys().chain(self.patterns.iter().map(|custom| &custom.name)).filter(is_bounded);
        let raised = |name: &String| (name.clone(), self.action(name).max(least.action(name)));
        let raised: Vec<_> = own.chain(least.rules.keys()).map(raised).collect();
        self.rules.extend(raised);
        self.secrets = self.secrets.max(secrets);
        self.personal_data = self.personal_data.max(personal_data);
        self.encoded_blobs = self.encoded_blobs.max(encoded_blobs);
        self.outgoing_secrets = self.outgoing_secrets.max(bounds.outgoing_secrets.unwrap_or(Effect::Allow));
        // A pattern that takes a shipped rule's name would otherwise keep that rule's finds from being secrets.
        self.patterns.iter_mut().for_each(|own| own.is_secret |= is_known(&own.name));
        self.patterns.extend(least.patterns.into_iter().map(|own| CustomPattern { is_secret: true, ..own }));
    }

    /// This, masking or blocking whatever `other` does as well.
    pub fn tightened_by(&self, other: Option<&Self>) -> Self {
        let Some(other) = other else { return self.clone() };
        let is_new = |new: &&CustomPattern| new.action >= ScanAction::Redact && !self.patterns.contains(new);
        let mut rules = self.rules.clone();
        rules.extend(other.rules.clone().into_iter().filter(|(_, action)| *action == ScanAction::Block));
        Self {
            secrets: self.secrets.max(other.secrets),
            personal_data: self.personal_data.max(other.personal_data),
            encoded_blobs: self.encoded_blobs.max(other.encoded_blobs),
            patterns: self.patterns.iter().chain(other.patterns.iter().filter(is_new)).cloned().collect(),
            rules,
            ..self.clone()
        }
    }
}

fn is_known(name: &str) -> bool {
    ["env-", super::CREDENTIAL].iter().any(|start| name.starts_with(start))
        || super::rule_names().any(|known| known == name)
}

/// A misspelt name would load and never match.
fn known_rules<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, ScanAction>, D::Error> {
    let rules = BTreeMap::<String, ScanAction>::deserialize(deserializer)?;
    let Some(unknown) = rules.keys().find(|name| !is_known(name)) else { return Ok(rules) };
    let hint = closest(unknown, super::rule_names()).map(|likely| format!("; did you mean `{likely}`?"));
    Err(D::Error::custom(format!("no scanning rule is named `{unknown}`{}", hint.unwrap_or_default())))
}

words!(
    /// What is done with something found in a result.
    ScanAction {
        /// Deliver it and say nothing.
        Off = "off",
        /// Deliver it, and record that it was found.
        Pass = "pass",
        /// Put a mask in its place.
        Redact = "redact",
        /// Withhold the whole result.
        Block = "block",
    }
);

words!(Oversize { Truncate = "truncate", Block = "block" });

words!(
    /// Each level looks for more, and is wrong more often.
    InjectionSensitivity { Low = "low", Medium = "medium", High = "high" }
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CustomPattern {
    /// Shown in the mask and the report.
    pub name: String,
    pub pattern: Pattern,
    pub action: ScanAction,
    /// Told to the agent when the pattern blocks a result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Whether what it finds counts as a secret, which only a pack can say.
    #[serde(skip)]
    pub is_secret: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ArgumentInjection {
    pub sensitivity: InjectionSensitivity,
    /// Your own signs.
    pub patterns: Vec<Pattern>,
    /// Tools whose arguments are not checked, by full or bare name.
    pub exclude_tools: Vec<String>,
}

impl Default for ArgumentInjection {
    fn default() -> Self {
        Self { sensitivity: InjectionSensitivity::Medium, patterns: Vec::new(), exclude_tools: Vec::new() }
    }
}

/// A regular expression. It matches in linear time, so it has no look-around or back-references.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String")]
pub struct Pattern {
    written: String,
    /// What every match starts with, if that is known. A text without it needs nothing compiled.
    start: String,
    compiled: OnceLock<Option<Regex>>,
}

/// A pack's pattern as it is stored: known to compile, so that a hook need not try.
#[derive(Serialize, Deserialize)]
pub struct CheckedPattern {
    name: String,
    pattern: String,
    start: String,
    action: ScanAction,
    message: Option<String>,
}

impl CustomPattern {
    pub fn checked(&self) -> CheckedPattern {
        let Self { name, pattern: Pattern { written: pattern, .. }, action, message, .. } = self.clone();
        let starts = regex_syntax::parse(&pattern).ok();
        let starts = starts.map(|syntax| regex_syntax::hir::literal::Extractor::new().extract(&syntax));
        let start = starts.as_ref().and_then(|all| all.longest_common_prefix()?.utf8_chunks().next());
        let start = start.map(|start| start.valid().to_owned()).unwrap_or_default();
        CheckedPattern { name, pattern, start, action, message }
    }
}

impl From<CheckedPattern> for CustomPattern {
    fn from(CheckedPattern { name, pattern, start, action, message }: CheckedPattern) -> Self {
        Self {
            name,
            pattern: Pattern { written: pattern, start, compiled: OnceLock::new() },
            action,
            message,
            is_secret: true,
        }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the pattern `{pattern}` cannot be used: {cause}")]
pub struct BadPattern {
    pattern: String,
    cause: String,
}

impl Pattern {
    /// Where it matches. One that no longer compiles takes in the whole text.
    pub(super) fn find_in<'a>(&'a self, text: &'a str) -> impl Iterator<Item = Range<usize>> {
        let compile = || self.compiled.get_or_init(|| Regex::new(&self.written).ok()).as_ref();
        let regex = text.contains(&self.start).then(compile);
        let found = regex.flatten().into_iter().flat_map(|regex| regex.find_iter(text));
        found.map(|found| found.range()).chain(matches!(regex, Some(None)).then_some(0..text.len()))
    }

    /// A pattern with JavaScript's flags, of which `i`, `m` and `s` change what matches.
    pub fn with_flags(pattern: &str, flags: &str) -> Result<Self, BadPattern> {
        let flags: String = "ims".chars().filter(|flag| flags.contains(*flag)).collect();
        Self::try_from(if flags.is_empty() { pattern.to_owned() } else { format!("(?{flags}){pattern}") })
    }
}

impl TryFrom<String> for Pattern {
    type Error = BadPattern;

    fn try_from(pattern: String) -> Result<Self, BadPattern> {
        let compiled =
            |regex| Self { written: pattern.clone(), start: String::new(), compiled: Some(regex).into() };
        Regex::new(&pattern).map(compiled).map_err(|error| {
            // The lines before the last draw the pattern with a caret under it.
            let drawn = error.to_string();
            let cause = drawn.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
            BadPattern { pattern, cause }
        })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.written
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.written == other.written
    }
}
