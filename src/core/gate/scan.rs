//! The stage that looks at what a call carries.

use super::{Facts, Rulebook};
use crate::core::model::{BuiltinRule, Effect, Finding, Stage};

const MASK_WRITTEN: &str = "the arguments contain a `[REDACTED:…]` mask that Lodestar put in place of a secret, \
    and writing it would destroy the real value. Change only the lines around the mask, with an edit that leaves \
    it out, or ask the user to make this change. A token that a service issued can be sent back to it by a line \
    that has only `curl`, without `-L` or variables";

pub(super) fn judge(book: &Rulebook, facts: &Facts, findings: &mut Vec<Finding>) {
    let carried = &facts.carried;
    if !carried.secrets.is_empty() && facts.grade.reaches_outside() {
        let reason = format!("it would send a secret ({}) out of the project", carried.secrets.join(", "));
        findings.push(Finding::new(
            Stage::Scan,
            book.scanner.config().outgoing_secrets,
            BuiltinRule::SecretGoingOut,
            reason,
        ));
    }
    if facts.handling.unmasks {
        let reason = "a masked token goes back to the service that issued it";
        findings.push(Finding::new(Stage::Scan, Effect::Allow, BuiltinRule::MaskReturned, reason));
    } else if carried.has_issued_mask && facts.grade.may_write() {
        let doubt =
            book.scanner.key_fault().map(|fault| format!(". Every mask counts, since Lodestar {fault}"));
        let reason = format!("{MASK_WRITTEN}{}", doubt.unwrap_or_default());
        findings.push(Finding::new(Stage::Scan, Effect::Deny, BuiltinRule::MaskWritten, reason));
    }
    findings.extend(book.scanner.argument_injection(&facts.call.tool, facts.call.arguments.node()));
}

/// Any stage may quote the arguments, and reasons are recorded and shown.
pub(super) fn redact(book: &Rulebook, facts: &Facts, findings: &mut [Finding]) {
    for finding in findings {
        let traced = finding.traces.iter_mut().flat_map(|trace| [&mut trace.argument, &mut trace.value]);
        for text in traced.chain([&mut finding.reason]) {
            book.scanner.redact_quotation(&facts.carried, facts.call.arguments.node(), text);
        }
    }
}
