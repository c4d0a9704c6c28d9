//! A record in a few words.

use crate::core::log::event::Removed;
use crate::core::log::{Content, Event};
use crate::core::model::{Effect, Finding};
use crate::core::util::text::{clip, count, size};

pub fn summary(event: &Event) -> String {
    match event {
        Event::Started(started) => format!("{} / {}", started.project, started.session),
        Event::Ended(ended) => ended.door.clone(),
        Event::RulesApplied(rules) => {
            format!(
                "{}: {}, policy {}",
                rules.door,
                rules.config.as_deref().unwrap_or("no config"),
                rules.policy
            )
        }
        Event::Inherited(inherited) => inherited.to_string(),
        Event::RulesKept(kept) => kept.reason.clone(),
        Event::Decided(decided) => {
            let cause = decided.cause.as_ref().map(|cause| format!(" from {cause}")).unwrap_or_default();
            let call = format!(
                "{} {} {} {}{cause}",
                decided.action,
                decided.verdict,
                decided.tool,
                brief(&decided.arguments)
            );
            match decided.verdict {
                Effect::Allow => call,
                Effect::Hold | Effect::Deny => {
                    format!("{call}: {}", Finding::reasons(&decided.findings, decided.verdict))
                }
            }
        }
        Event::Released(released) => format!("{} on request {}", released.action, released.request),
        Event::Refused(refusal) => {
            let action = refusal.action.as_ref().map(|action| format!("{action} ")).unwrap_or_default();
            format!("{action}{}: {}", refusal.kind, refusal.reason)
        }
        Event::Completed(completed) => {
            let output = completed.output.as_ref().map(brief).unwrap_or_default();
            format!("{} {} in {} ms {output}", completed.action, completed.status, completed.duration_ms)
        }
        Event::Requested(requested) => format!("{} for action {}", requested.request, requested.action),
        Event::Granted(signed) | Event::Denied(signed) => {
            format!("{} by {}", signed.body.subject.request, signed.body.approver)
        }
        Event::Rejected(rejected) => rejected.reason.clone(),
        Event::Joined(call) => format!("{} {} {} at a second door", call.action, call.verdict, call.tool),
        Event::Unpermitted(call) => format!("{} {} ran without permission", call.action, call.tool),
        Event::Prompt(prompt) => match &prompt.doubt {
            None => "the user's prompt".to_owned(),
            Some(doubt) => format!("a prompt that vouches for nothing: {doubt}"),
        },
        Event::TurnEnded(turn) => {
            format!("{} never reported an end", count(turn.unreported.len(), "call"))
        }
        Event::Vouched(signed) => signed.body.subject.to_string(),
        Event::Resumed(resumed) => format!("{} went on", resumed.tool),
        Event::Answered(answered) => {
            format!("{} to {} {}", answered.channel, answered.recipient, brief(&answered.content))
        }
        Event::Observed(observed) => {
            format!("{} from {} {}", observed.channel, observed.source, brief(&observed.content))
        }
        Event::Noted(noted) => match noted.assertions.as_slice() {
            [only] => format!("from {}: {}", noted.source, clip(&only.claim.statement, 100)),
            many => format!("{} from {}", count(many.len(), "claim"), noted.source),
        },
        Event::Revised(revised) => {
            let to: Vec<_> = revised.body.to.iter().map(ToString::to_string).collect();
            format!("{} to {}: {}", revised.body.belief.short(), to.join(", "), revised.body.reason)
        }
        Event::Recalled(recalled) => format!("the session is {} from here on", recalled.sensitivity),
        Event::Declared(declared) => {
            format!("{} {}: {}", declared.decision, declared.question, declared.choice)
        }
        Event::Emitted(emitted) => format!("{} {}", emitted.kind, brief(&emitted.payload)),
        Event::Server(note) => format!("{} {} {}", note.server, note.event, note.detail),
        Event::SandboxEntered(entered) => format!("{}: {}", clip(&entered.command, 100), entered.enforced),
        Event::Connection(connection) => connection.to_string(),
        Event::SandboxRan(ran) => ran.to_string(),
        Event::Masked(masked) => format!("in the output of action {}: {}", masked.action, masked.scan),
        Event::SandboxLeft(left) => format!("the command {}", left.ended),
        Event::Changed(changed) => changed.to_string(),
        Event::Task(step) => step.to_string(),
        Event::Tool(note) => note.to_string(),
        Event::Calibrated(result) => count(result.calibration.sample_count, "sample"),
        Event::Checkpoint(signed) => format!("seals {}", count(signed.body.records, "record")),
        Event::Recovered(recovered) => format!("a torn line {}", brief(&recovered.fragment)),
        Event::Kept(kept) => format!("what was believed from {}", kept.seal.body.session),
        Event::Pruned(pruned) => {
            let Removed { session, records, bytes, last, faults, .. } = &pruned.removed;
            let damage = faults.first().map(|fault| format!("; it was damaged: {fault}")).unwrap_or_default();
            format!("{session}: {}, {}, last written {last}{damage}", count(*records, "record"), size(*bytes))
        }
        Event::Gap(gap) => {
            format!("the log no longer reached its seal at {}", count(gap.sealed_records, "record"))
        }
    }
}

fn brief(content: &Content) -> String {
    match content {
        Content::Inline(json) => clip(json.raw(), 100).into_owned(),
        Content::Stored { length, .. } => format!("({})", count(*length, "byte")),
    }
}
