//! Ask once: a command's permit serves the effects that its text foretold, and no others.

use serde_json::{Map, Value};

use super::{Facts, Findings, Moment, Pushes, Rulebook, writes};
use crate::core::firewall::provenance::package_links;
use crate::core::log::{Event, Reader};
use crate::core::model::hosts::Egress;
use crate::core::model::{
    BuiltinRule, Effect, EffectTool, Finding, Forecast, Level, Stage, ToolName, Voucher,
};
use crate::core::shell::Command;

/// A command with more is asked about the rest.
const MAX_FORECASTS: usize = 64;
/// They do what their words say, and no more.
const PLAIN_PROGRAMS: &str = "curl wget git tar unzip gunzip gzip xz zstd mkdir mktemp cp mv rm ln touch chmod \
                              tee cat echo printf head tail grep sed sort jq";

/// What a shell call says that it will do. This goes on record when the call is let through.
pub(super) fn forecasts(
    book: &Rulebook,
    facts: &Facts,
    pushes: &Pushes,
    findings: &Findings,
) -> Vec<Forecast> {
    if facts.call.tool.as_str() != ToolName::SHELL {
        return Vec::new();
    }
    let hosts = (!opens_way_out(facts, findings)).then(|| hosts(facts)).into_iter().flatten();
    let all = pushes.forecasts().chain(writes::forecasts(facts, &book.places.project)).chain(hosts);
    // What is masked in the call must not be on record here.
    let is_clean = |forecast: &Forecast| {
        serde_json::to_string(forecast).is_ok_and(|text| book.scanner.redact_text(&text) == text)
    };
    all.filter(is_clean).take(MAX_FORECASTS).collect()
}

/// For a command that no person saw, since a grant of its classes let it through. Its text may not show all
/// that a write carries, and never shows the repository of a GraphQL mutation.
pub(super) fn keep_within_classes(forecasts: &mut Vec<Forecast>) {
    forecasts.retain(|it| it.arguments.get("path").is_none_or(|path| path != "graphql"));
    for write in forecasts.iter_mut().filter(|it| it.tool.is(EffectTool::Write)) {
        write.arguments.insert("may_do_more".to_owned(), Value::Null);
    }
}

/// A link that is quoted from a page may be fetched, since that tells its host nothing. Another program on the
/// same line could tell it anything.
fn opens_way_out(facts: &Facts, findings: &Findings) -> bool {
    let mut traces = findings.all().iter().flat_map(|finding| &finding.traces);
    let is_plain = |name: &String| PLAIN_PROGRAMS.split(' ').any(|plain| plain == name);
    let runs_code =
        |command: &Command| command.level() > Level::L1 && !command.words.first().is_none_or(is_plain);
    findings.effect() == Effect::Allow
        && traces.any(|trace| trace.vouched_by == Some(Voucher::Quotation))
        && facts.shell.iter().flat_map(|shell| &shell.script.commands).any(runs_code)
}

/// Only those that provenance has judged. A link among some program's arguments could have been read anywhere.
fn hosts(facts: &Facts) -> impl Iterator<Item = Forecast> {
    let commands = facts.shell.iter().flat_map(|shell| &shell.script.commands);
    let registries = commands.flat_map(package_links).flat_map(|link| link.hosts());
    facts.hosts.iter().map(|contact| contact.host.clone()).chain(registries).map(|host| Forecast {
        tool: EffectTool::Connect.into(),
        arguments: Map::from_iter([("host".to_owned(), host.as_str().into())]),
    })
}

/// Lifts the holds on an effect that its command's permit has answered, and returns the number of the forecast
/// that this uses up. A log that cannot be read answers nothing.
pub(super) fn serve(facts: &Facts, moment: &Moment, findings: &mut Vec<Finding>) -> Option<usize> {
    let (call, cause) = (&facts.call, facts.call.cause.as_ref()?);
    let is_stopped =
        |finding: &&Finding| finding.effect == Effect::Hold || finding.is(BuiltinRule::Telemetry);
    findings.iter().find(is_stopped)?;
    let permit = moment.state.forecasts.of(cause)?;
    let (forecasts, signed) = match Reader::record_at(moment.log?, permit.offset).ok()?.event {
        Event::Decided(allowed) => (allowed.forecasts, None),
        Event::Released(released) => (released.forecasts, Some(released.findings)),
        _ => return None,
    };
    let arguments: Value = serde_json::from_str(call.arguments.raw()).ok()?;
    // A command may connect to a host any number of times.
    let is_lasting = call.tool.is(EffectTool::Connect);
    let (number, _) = forecasts.iter().enumerate().find(|(number, forecast)| {
        forecast.tool == call.tool
            && (is_lasting || !permit.spent.contains(number))
            && arguments.as_object().is_some_and(|own| members_fit(&forecast.arguments, own))
    })?;
    let is_answered = |finding: &Finding| {
        let is_unknown = finding.is(BuiltinRule::UnknownHost) || finding.is(BuiltinRule::Telemetry);
        is_unknown || signed.as_ref().is_some_and(|signed| was_signed_for(finding, signed))
    };
    // An effect that waits anyway is shown with all that stands against it.
    if !findings.iter().filter(is_stopped).all(is_answered) {
        return None;
    }
    findings
        .iter_mut()
        .filter(|finding| is_stopped(&&**finding))
        .for_each(|finding| finding.effect = Effect::Allow);
    findings.retain(|finding| !finding.is(BuiltinRule::UnknownHost) && !finding.is(BuiltinRule::Telemetry));
    let how = if signed.is_some() { "signed for" } else { "allowed" };
    let reason = format!("action {cause} foretold it, and was {how}");
    findings.push(Finding::new(Stage::Provenance, Effect::Allow, BuiltinRule::Foretold, reason));
    Some(number)
}

/// The approver saw what the command would do and to whom, and met its bars. They did not see what it would
/// carry, so a secret or a sentinel's suspicion is asked about anew.
fn was_signed_for(hold: &Finding, signed: &[Finding]) -> bool {
    let held = || signed.iter().filter(|finding| finding.effect == Effect::Hold);
    let was_seen = match hold.stage {
        _ if hold.is(BuiltinRule::UnseenPush) => false,
        Stage::Floor => held().any(|own| own.stage == Stage::Floor),
        Stage::Provenance | Stage::Policy => true,
        Stage::Scan => Egress::made(hold) && held().any(|own| own.rule == hold.rule),
        Stage::Error
        | Stage::KillSwitch
        | Stage::Pin
        | Stage::SelfProtection
        | Stage::Limit
        | Stage::Sentinel => false,
    };
    was_seen && (hold.authority.is_unset() || held().any(|own| own.authority == hold.authority))
}

fn members_fit(foretold: &Map<String, Value>, own: &Map<String, Value>) -> bool {
    foretold.iter().all(|(name, value)| fits(value, own.get(name).unwrap_or(&Value::Null)))
}

/// An effect may have members that were not foretold, and fewer items in a list.
fn fits(foretold: &Value, own: &Value) -> bool {
    match (foretold, own) {
        (Value::Object(foretold), Value::Object(own)) => members_fit(foretold, own),
        (Value::Array(foretold), Value::Array(own)) => {
            own.iter().all(|item| foretold.iter().any(|one| fits(one, item)))
        }
        _ => foretold == own,
    }
}
