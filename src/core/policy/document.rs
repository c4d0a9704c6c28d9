//! A policy as it is written.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::matching::Candidate;
use super::{Example, Limit, Match, Subject};
use crate::core::approval::signing::Signature;
use crate::core::model::{ActorId, Authority, Effect, Finding, Stage};
use crate::core::util::pattern::{Lean, List};
use crate::core::util::words;

/// A Lodestar policy: rules, of which the first that matches a call decides it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PolicyDocument {
    /// Where an editor finds this file's schema.
    #[serde(rename = "$schema", default, skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    #[serde(deserialize_with = "filled")]
    pub id: String,
    #[serde(deserialize_with = "filled")]
    pub version: String,
    pub rules: Vec<Rule>,
    /// Written by `lodestar policy sign`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signed_by: Option<ActorId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(remote = "Self", deny_unknown_fields)]
#[schemars(rename = "Rule")]
pub struct Rule {
    /// What the log and messages call this rule.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    #[serde(rename = "match")]
    pub matches: Match,
    pub effect: RuleEffect,
    /// Shown to the agent and the approver.
    pub reason: String,
    /// Only with `require_approval`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Approval>,
    /// Past it, a call that this rule decides is denied; no later rule is tried. It needs `name`.
    #[serde(default, skip_serializing_if = "List::is_empty")]
    pub limit: List<Limit>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<Example>,
}

words!(RuleEffect {
    Allow = "allow",
    RequireApproval = "require_approval",
    Deny = "deny",
    /// Denies, and keeps the tool off the agent's list. It applies wherever the rule stands.
    Hide = "hide",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Approval {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub required_authority: Option<Authority>,
}

impl PolicyDocument {
    pub fn new(id: impl Into<String>, version: impl Into<String>, rules: Vec<Rule>) -> Self {
        Self { id: id.into(), version: version.into(), rules, ..Self::default() }
    }
}

impl Rule {
    pub fn new(
        name: impl Into<String>,
        matches: Match,
        effect: RuleEffect,
        reason: impl Into<String>,
    ) -> Self {
        Self {
            name: Some(name.into()),
            matches,
            effect,
            reason: reason.into(),
            approval: None,
            limit: List::default(),
            examples: Vec::new(),
        }
    }

    /// Its name or, failing that, its place in the list.
    pub fn label(&self, at: usize) -> String {
        self.name.clone().unwrap_or_else(|| format!("rule-{}", at + 1))
    }

    /// Whether it matches a call, whatever the rules before it do.
    pub fn applies_to<'a>(&self, subjects: impl Iterator<Item = Subject<'a>>) -> bool {
        let lean = self.effect.lean();
        lean.holds(subjects, |subject| self.matches.holds(&Candidate::new(&subject), lean))
    }

    /// Whether it decides a call that no rule before it has.
    pub(super) fn decides(&self, candidate: &Candidate<'_>) -> bool {
        let is_meant = !candidate.subject.is_minor_effect()
            || self.effect == RuleEffect::Hide
            || self.matches.concerns_effects();
        is_meant && self.matches.holds(candidate, self.effect.lean())
    }

    pub(super) fn finding(&self, at: usize) -> Finding {
        let authority = self.approval.as_ref().and_then(|approval| approval.required_authority.clone());
        let authority = authority.unwrap_or_default();
        let reserved = authority.named().map(|names| format!("; only {names} can approve it"));
        let reason = self.reason.clone() + &reserved.unwrap_or_default();
        Finding { authority, ..Finding::named(Stage::Policy, self.effect.into(), self.label(at), reason) }
    }

    fn contradiction(&self) -> Option<&'static str> {
        if self.approval.is_some() && self.effect != RuleEffect::RequireApproval {
            Some("`approval` needs `effect: require_approval`; change the effect or remove the key")
        } else if self.effect == RuleEffect::Hide && !self.matches.is_by_name_alone() {
            Some("a tool is listed before any call is made, so `hide` matches only on `tool`; use `deny`")
        } else if !self.limit.is_empty() && self.name.is_none() {
            Some("calls are counted under the rule's name, so `limit` needs `name`; add one")
        } else if !self.limit.is_empty() && Effect::from(self.effect) == Effect::Deny {
            Some("this rule lets no call through, so `limit` has nothing to count; use `effect: allow`")
        } else if self.reason.trim().is_empty() {
            Some("`reason` is empty; say why, for the agent and the approver")
        } else {
            None
        }
    }
}

impl<'de> Deserialize<'de> for Rule {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let rule = Self::deserialize(deserializer)?;
        rule.contradiction().map_or(Ok(rule), |problem| Err(serde::de::Error::custom(problem)))
    }
}

impl Serialize for Rule {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, serializer)
    }
}

impl RuleEffect {
    pub(super) fn lean(self) -> Lean {
        if self == Self::Allow { Lean::Narrow } else { Lean::Wide }
    }
}

impl From<RuleEffect> for Effect {
    fn from(effect: RuleEffect) -> Self {
        match effect {
            RuleEffect::Allow => Self::Allow,
            RuleEffect::RequireApproval => Self::Hold,
            RuleEffect::Deny | RuleEffect::Hide => Self::Deny,
        }
    }
}

fn filled<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let text = String::deserialize(deserializer)?;
    if text.is_empty() {
        Err(serde::de::Error::custom("`id` and `version` cannot be empty"))
    } else {
        Ok(text)
    }
}

/// For an optional key: `paths:` with nothing after it is a slip, and must not widen the rule.
pub(super) fn given<'de, D: serde::Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    let value = Option::deserialize(deserializer)?;
    value
        .map(Some)
        .ok_or_else(|| serde::de::Error::custom("this key has no value; give one or remove the key"))
}
