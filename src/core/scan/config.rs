//! The `scanning` key of the config.

use std::collections::BTreeMap;

use regex::Regex;
use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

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

impl ScanConfig {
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

/// A misspelt name would load and never match.
fn known_rules<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<String, ScanAction>, D::Error> {
    let rules = BTreeMap::<String, ScanAction>::deserialize(deserializer)?;
    let is_known = |name: &str| {
        ["env-", super::CREDENTIAL].iter().any(|start| name.starts_with(start))
            || super::rule_names().any(|known| known == name)
    };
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
pub struct Pattern(pub(super) Regex);

#[derive(Debug, thiserror::Error)]
#[error("the pattern `{pattern}` cannot be used: {cause}")]
pub struct BadPattern {
    pattern: String,
    cause: String,
}

impl Pattern {
    /// A pattern with JavaScript's flags, of which `i`, `m` and `s` change what matches.
    pub fn with_flags(pattern: &str, flags: &str) -> Result<Self, BadPattern> {
        let flags: String = "ims".chars().filter(|flag| flags.contains(*flag)).collect();
        Self::try_from(if flags.is_empty() { pattern.to_owned() } else { format!("(?{flags}){pattern}") })
    }
}

impl TryFrom<String> for Pattern {
    type Error = BadPattern;

    fn try_from(pattern: String) -> Result<Self, BadPattern> {
        Regex::new(&pattern).map(Self).map_err(|error| {
            // The lines before the last draw the pattern with a caret under it.
            let drawn = error.to_string();
            let cause = drawn.lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned();
            BadPattern { pattern, cause }
        })
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.as_str().to_owned()
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}
