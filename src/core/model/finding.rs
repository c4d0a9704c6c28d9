//! What a stage of the gate has to say about a call.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ActorId, Scope, Sensitivity, Trace};
use crate::core::util::words;

words!(
    /// Ordered: of several findings, the strictest decides.
    Effect { Allow = "allow", Hold = "hold", Deny = "deny" }
);

words!(
    /// The gate's stages, in the order in which they speak.
    Stage {
        /// The gate itself failed, or the call was past a limit.
        Error = "error",
        KillSwitch = "kill_switch",
        /// The tool is not as it was pinned.
        Pin = "pin",
        SelfProtection = "self_protection",
        Floor = "floor",
        Scan = "scan",
        Limit = "limit",
        Policy = "policy",
        Provenance = "provenance",
        Sentinel = "sentinel",
    }
);

words!(
    /// The gate's own rules. Others are named by the operator, or by a stage's own list.
    BuiltinRule {
        /// No rule of the policy matches.
        NoMatch = "no-match",
        Stopped = "stopped",
        ChangedTool = "changed-tool",
        Keys = "keys",
        Governance = "governance",
        ClientSettings = "client-settings",
        UncommittedSettings = "uncommitted-settings",
        Undoable = "undoable",
        NoSnapshot = "no-snapshot",
        TaskScope = "task-scope",
        TooManyPaths = "too-many-paths",
        L4 = "L4",
        L5 = "L5",
        OutsideSandbox = "outside-sandbox",
        ShadowedProgram = "shadowed-program",
        CredentialStore = "credential-store",
        SecretFile = "secret-file",
        ValuesMasked = "values-masked",
        MaskReturned = "mask-returned",
        MaskWritten = "mask-written",
        ArgumentInjection = "argument-injection",
        History = "history",
        Vouched = "vouched",
        Unvouched = "unvouched",
        UnvouchedPackage = "unvouched-package",
        NoTarget = "no-target",
        TooManyTargets = "too-many-targets",
        Steering = "steering",
        AgentMemory = "agent-memory",
        OverconfidentClass = "overconfident-class",
        SandboxStopped = "sandbox.stopped",
        KnownHost = "known-host",
        UnknownHost = "unknown-host",
        Telemetry = "telemetry",
        UnseenPush = "unseen-push",
        OwnPort = "own-port",
        Foretold = "foretold",
        SecretGoingOut = "secret-going-out",
    }
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub stage: Stage,
    pub effect: Effect,
    /// The rule or detector behind it, as a short stable name.
    pub rule: String,
    /// For the agent and the approver. It may quote arguments: escape it for display.
    pub reason: String,
    /// Who may clear a hold.
    #[serde(default, skip_serializing_if = "Authority::is_unset")]
    pub authority: Authority,
    /// The pack that requires it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pack: Option<String>,
    /// What observe mode kept this finding from doing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub waived: Option<Effect>,
    /// Where the values in question came from. For people only: these quote untrusted content.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub traces: Vec<Trace>,
}

impl Finding {
    pub fn new(stage: Stage, effect: Effect, rule: BuiltinRule, reason: impl Into<String>) -> Self {
        Self::named(stage, effect, rule.word(), reason)
    }

    /// Whether it is of that rule, and not of one that the operator has given the same name.
    pub fn is(&self, rule: BuiltinRule) -> bool {
        self.rule == rule.word()
            && (rule == BuiltinRule::NoMatch || !matches!(self.stage, Stage::Policy | Stage::Limit))
    }

    pub fn named(stage: Stage, effect: Effect, rule: impl Into<String>, reason: impl Into<String>) -> Self {
        Self {
            stage,
            effect,
            rule: rule.into(),
            reason: reason.into(),
            authority: Authority::default(),
            pack: None,
            waived: None,
            traces: Vec::new(),
        }
    }

    #[must_use]
    pub fn of_pack(self, pack: &str) -> Self {
        Self { reason: format!("{} (pack {pack})", self.reason), pack: Some(pack.to_owned()), ..self }
    }

    /// The finding as it would have been outside observe mode.
    pub fn enforced(&self) -> Self {
        Self { effect: self.unwaived_effect(), waived: None, ..self.clone() }
    }

    pub fn unwaived_effect(&self) -> Effect {
        self.waived.unwrap_or(self.effect)
    }

    /// The first of the strictest of `findings` or, if nothing objects, the policy's.
    pub fn deciding(findings: &[Self]) -> Option<&Self> {
        findings.iter().rev().max_by_key(|finding| {
            (finding.effect, finding.effect == Effect::Allow && finding.stage == Stage::Policy)
        })
    }

    /// The bars that an approver must meet to clear all of `findings`.
    pub fn bars(findings: &[Self]) -> Vec<Authority> {
        findings.iter().map(|finding| finding.authority.clone()).filter(|bar| !bar.is_unset()).collect()
    }

    /// Those that tell a person anything. That no rule matches does not, where no rule could have
    /// changed the verdict: at L4, which the floor holds, and in what the floor or self-protection denies.
    pub fn news(findings: &[Self]) -> impl Iterator<Item = &Self> {
        let is_forbidden = findings.iter().any(|finding| {
            matches!(finding.stage, Stage::Floor | Stage::SelfProtection) && finding.effect == Effect::Deny
        });
        findings.iter().filter(move |finding| {
            !finding.is(BuiltinRule::NoMatch) || !(is_forbidden || finding.effect == Effect::Hold)
        })
    }

    /// The reasons of those `findings` that have `effect`, as one text.
    pub fn reasons(findings: &[Self], effect: Effect) -> String {
        let chosen = Self::news(findings).filter(|finding| finding.effect == effect);
        chosen.map(|finding| finding.reason.trim_end_matches('.')).collect::<Vec<_>>().join("; ")
    }
}

/// The bar that a rule sets for approvers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Authority {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_trust_baseline: Option<Baseline>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sensitivity_clearance: Option<Sensitivity>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Scope>,
    /// The only approvers whose answer counts, by the names that their keys are pinned under.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub approvers: Vec<ActorId>,
    /// How many different keys must grant it. By default, one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_approvers: Option<std::num::NonZeroU8>,
}

impl Authority {
    pub fn is_unset(&self) -> bool {
        *self == Self::default()
    }

    /// `ana or ben`, if it is reserved for them.
    pub fn named(&self) -> Option<String> {
        let names: Vec<_> = self.approvers.iter().map(ActorId::as_str).collect();
        (!names.is_empty()).then(|| names.join(" or "))
    }
}

impl fmt::Display for Authority {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.named().map(|names| format!("the signature of {names}")),
            self.min_trust_baseline.map(|baseline| format!("trust baseline {}", baseline.0)),
            self.sensitivity_clearance.map(|clearance| format!("clearance {clearance}")),
            self.scope.as_ref().map(|scope| format!("scope {scope}")),
            self.min_approvers.map(|number| crate::core::util::text::count(number.get(), "approver")),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// How far an approver is trusted, from 0 to 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(extend("minimum" = 0, "maximum" = 1))]
pub struct Baseline(f64);

impl TryFrom<f64> for Baseline {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let valid = (0.0..=1.0).contains(&number);
        valid.then_some(Self(number)).ok_or_else(|| format!("a trust baseline is from 0 to 1, not {number}"))
    }
}
