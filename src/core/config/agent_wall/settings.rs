//! `responseScanning` and `security`.

use std::num::NonZeroU64;

use super::Untranslatable;
use super::file::{
    ChainDetection, EgressControl, File, InjectionDetection, KillSwitch, OversizeAction, ResponseAction,
    ResponsePattern, ResponseScanning,
};
use crate::core::firewall::sentinels::{Sentinel, SequenceConfig};
use crate::core::model::Effect;
use crate::core::model::hosts::Egress;
use crate::core::scan::{
    ArgumentInjection, CustomPattern, InjectionSensitivity, Oversize, Pattern, ScanAction, ScanConfig,
};

const DEFAULT_MAX_PATTERNS: usize = 100;
const DEFAULT_WINDOW_CALLS: NonZeroU64 = NonZeroU64::new(20).unwrap();
const DEFAULT_WINDOW_MS: NonZeroU64 = NonZeroU64::new(60_000).unwrap();
const DEFAULT_KILL_FILE: &str = ".agent-wall-kill";

pub fn refuse_unhonoured(file: &File) -> Result<(), Untranslatable> {
    if file.version.get() != 1 {
        return Err(Untranslatable::new(
            "version",
            format!("version {} is unknown; Lodestar reads version 1", file.version),
        ));
    }
    Ok(())
}

pub fn egress(control: &EgressControl) -> Egress {
    let denied_if = |blocks: bool| if blocks && control.enabled.0 { Effect::Deny } else { Effect::Allow };
    let listed = |hosts: &Vec<_>| if control.enabled.0 { hosts.clone() } else { Vec::new() };
    let internal = denied_if(control.block_private_ips.0);
    Egress {
        required: Vec::new(),
        allowed_domains: listed(&control.allowed_domains),
        blocked_domains: listed(&control.blocked_domains),
        allowed_internal: Vec::new(),
        loopback: internal,
        private: internal,
        link_local: internal,
        // The metadata addresses are link-local too.
        metadata: internal.max(denied_if(control.block_metadata_endpoints.0)),
        except_tools: control.exclude_tools.clone(),
    }
}

pub fn sentinels(chains: &ChainDetection) -> Vec<Sentinel> {
    let is_armed = |sentinel: &Sentinel| chains.enabled.0 || *sentinel != Sentinel::AnomalousToolSequence;
    Sentinel::ALL.into_iter().filter(is_armed).collect()
}

/// Agent Wall's chains stop local steps too.
pub fn sequences(chains: &ChainDetection) -> SequenceConfig {
    SequenceConfig {
        window_calls: chains.window_size.unwrap_or(DEFAULT_WINDOW_CALLS),
        window_ms: Some(chains.window_ms.unwrap_or(DEFAULT_WINDOW_MS)),
        hold_local: true,
    }
}

pub fn kill_files(switch: &KillSwitch) -> Vec<String> {
    if !(switch.enabled.0 && switch.check_file.0) {
        return Vec::new();
    }
    switch.kill_file_names.clone().unwrap_or_else(|| vec![DEFAULT_KILL_FILE.to_owned()])
}

pub fn scanning(
    responses: &ResponseScanning,
    injection: &InjectionDetection,
) -> Result<ScanConfig, Untranslatable> {
    let argument_injection = injection.enabled.0.then(|| argument_injection(injection)).transpose()?;
    let mut config = ScanConfig { secrets: ScanAction::Off, argument_injection, ..ScanConfig::default() };
    if !responses.enabled.0 {
        return Ok(config);
    }
    let mut blocked = Vec::new();
    if responses.detect_secrets.0 {
        config.secrets = ScanAction::Redact;
        config.encoded_blobs = responses.base64_action.map_or(ScanAction::Off, ScanAction::from);
        config.rules.insert("hex-dump".to_owned(), ScanAction::Off);
        blocked.push("private-key");
    }
    if responses.detect_pii {
        config.personal_data = ScanAction::Redact;
        blocked.extend(["card-number", "us-ssn"]);
    }
    config.rules.extend(blocked.into_iter().map(|rule| (rule.to_owned(), ScanAction::Block)));
    config.max_result_bytes = responses.max_response_size;
    config.oversize = match responses.oversize_action {
        Some(OversizeAction::Block) => Oversize::Block,
        Some(OversizeAction::Redact) | None => Oversize::Truncate,
    };
    let most = responses.max_patterns.map_or(DEFAULT_MAX_PATTERNS, Into::into);
    if let Some(extra) = responses.patterns.get(most) {
        let message =
            format!("this pattern is past the {most} that `maxPatterns` allows; raise that, or remove some");
        return Err(Untranslatable::new(&extra.name, message));
    }
    config.patterns = responses.patterns.iter().map(custom_pattern).collect::<Result<_, _>>()?;
    Ok(config)
}

fn argument_injection(detection: &InjectionDetection) -> Result<ArgumentInjection, Untranslatable> {
    let pattern = |text: &String| {
        Pattern::with_flags(text, "i").map_err(|error| Untranslatable::new("customPatterns", error))
    };
    Ok(ArgumentInjection {
        sensitivity: detection.sensitivity.unwrap_or(InjectionSensitivity::Medium),
        patterns: detection.custom_patterns.iter().map(pattern).collect::<Result<_, _>>()?,
        exclude_tools: detection.exclude_tools.clone(),
    })
}

fn custom_pattern(own: &ResponsePattern) -> Result<CustomPattern, Untranslatable> {
    let pattern = Pattern::with_flags(&own.pattern, own.flags.as_deref().unwrap_or("gi"));
    Ok(CustomPattern {
        name: own
            .category
            .as_ref()
            .map_or_else(|| own.name.clone(), |category| format!("{category}-{}", own.name)),
        pattern: pattern.map_err(|error| Untranslatable::new(&own.name, error))?,
        action: own.action.into(),
        message: own.message.clone(),
        is_secret: false,
    })
}

impl From<ResponseAction> for ScanAction {
    fn from(action: ResponseAction) -> Self {
        match action {
            ResponseAction::Pass => Self::Pass,
            ResponseAction::Redact => Self::Redact,
            ResponseAction::Block => Self::Block,
        }
    }
}
