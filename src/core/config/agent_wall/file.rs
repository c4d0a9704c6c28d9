//! The file as Agent Wall 0.1 defines it, with its defaults. An unknown key is an error.

use std::collections::BTreeMap;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};

use serde::Deserialize;

use crate::core::model::hosts::HostPattern;
use crate::core::policy::{Limit, ToolPatterns, Window};
use crate::core::scan::InjectionSensitivity;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct File {
    pub version: NonZeroU32,
    #[serde(default)]
    pub mode: Mode,
    #[serde(default)]
    pub default_action: Action,
    pub global_rate_limit: Option<RateLimit>,
    pub rules: Vec<Rule>,
    #[serde(default)]
    pub response_scanning: ResponseScanning,
    #[serde(default)]
    pub security: Security,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    #[default]
    Standard,
    Strict,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Allow,
    Deny,
    #[default]
    Prompt,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RateLimit {
    max_calls: NonZeroU32,
    window_seconds: Window,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Rule {
    pub name: String,
    pub tool: String,
    #[serde(rename = "match", default)]
    pub matches: Match,
    pub action: Action,
    pub message: Option<String>,
    pub rate_limit: Option<RateLimit>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Match {
    pub arguments: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct ResponseScanning {
    pub enabled: OnByDefault,
    pub max_response_size: usize,
    pub oversize_action: Option<OversizeAction>,
    pub detect_secrets: OnByDefault,
    #[serde(rename = "detectPII")]
    pub detect_pii: bool,
    pub base64_action: Option<ResponseAction>,
    pub max_patterns: Option<NonZeroUsize>,
    pub patterns: Vec<ResponsePattern>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OversizeAction {
    Block,
    Redact,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ResponseAction {
    Pass,
    Redact,
    Block,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResponsePattern {
    pub name: String,
    pub pattern: String,
    pub action: ResponseAction,
    pub flags: Option<String>,
    pub message: Option<String>,
    pub category: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Security {
    pub injection_detection: InjectionDetection,
    pub egress_control: EgressControl,
    pub kill_switch: KillSwitch,
    pub chain_detection: ChainDetection,
    /// Lodestar's own log is signed either way.
    pub signing: bool,
    pub signing_key: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct InjectionDetection {
    pub enabled: OnByDefault,
    pub sensitivity: Option<InjectionSensitivity>,
    pub custom_patterns: Vec<String>,
    pub exclude_tools: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct EgressControl {
    pub enabled: OnByDefault,
    pub allowed_domains: Vec<HostPattern>,
    pub blocked_domains: Vec<HostPattern>,
    #[serde(rename = "blockPrivateIPs")]
    pub block_private_ips: OnByDefault,
    pub block_metadata_endpoints: OnByDefault,
    pub exclude_tools: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct KillSwitch {
    pub enabled: OnByDefault,
    pub check_file: OnByDefault,
    pub kill_file_names: Option<Vec<String>>,
    /// The files are looked at before every call, which is sooner than any interval.
    #[serde(rename = "pollIntervalMs")]
    _poll_interval_ms: Option<NonZeroU64>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct ChainDetection {
    pub enabled: OnByDefault,
    pub window_size: Option<NonZeroU64>,
    pub window_ms: Option<NonZeroU64>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(transparent)]
pub struct OnByDefault(pub bool);

impl Default for OnByDefault {
    fn default() -> Self {
        Self(true)
    }
}

impl From<&RateLimit> for Limit {
    fn from(rate: &RateLimit) -> Self {
        Self {
            max_calls: rate.max_calls,
            window_seconds: Some(rate.window_seconds),
            tool: ToolPatterns::default(),
        }
    }
}
