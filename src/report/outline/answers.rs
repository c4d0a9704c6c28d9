//! The three questions that a report opens with, in words that need no manual.

use super::Block;
use crate::core::util::text::{clip_middle, count};
use crate::report::{Beliefs, Calls, Check, Report};

pub(super) const QUESTIONS: [&str; 3] =
    ["Did anything run without permission?", "Did anything untrusted become trusted?", "Is the log intact?"];
const DAMAGED: &str = "Not known. The log is damaged, so it may not tell all.";
/// How many calls the first answer names.
const NAMED: usize = 5;

pub fn answers(report: &Report) -> [Block; 3] {
    let ([first, second, third], [permitted, unlaundered, intact]) = (QUESTIONS, report.answers.checks);
    let block = |question, check, (answer, details)| Block::Answer { check, question, answer, details };
    [
        block(first, permitted, permission(report, permitted)),
        block(second, unlaundered, trust(&report.beliefs, unlaundered)),
        block(third, intact, integrity(report, intact)),
    ]
}

fn permission(report: &Report, check: Check) -> (String, Vec<String>) {
    let Calls { unsigned, unpinned, released, confinement, .. } = &report.calls;
    let answer = match check {
        Check::Failed => format!("Yes: {}.", count(unsigned.total(), "call")),
        Check::Unknown if unpinned.is_empty() => DAMAGED.to_owned(),
        Check::Unknown => "Not known. A key that signed is no longer pinned.".to_owned(),
        Check::Passed if *released == 0 => "No. Nothing that was let through needed a signature.".to_owned(),
        Check::Passed => {
            format!("No. {} needed a person's signature, which verifies.", count(*released, "call"))
        }
    };
    let named = unsigned.iter().take(NAMED).map(|call| {
        let (tool, id, subject) = (&call.action.tool, &call.action.id, clip_middle(call.subject(), 80));
        format!("{tool} `{subject}`: {} (action {id}).", call.story())
    });
    let more = unsigned.total().saturating_sub(NAMED as u64);
    let gone = |name| format!("A call was granted in the name of {name}, by a key that is no longer pinned.");
    let observing = "Observe mode was on: most rules only took notes, and stopped nothing.";
    let details = named
        .chain((more > 0).then(|| format!("And {more} more.")))
        .chain(unpinned.iter().map(gone))
        .chain(report.rules.iter().any(|rules| rules.observing).then(|| observing.to_owned()))
        .chain(confinement.sentences());
    (answer, details.collect())
}

fn trust(beliefs: &Beliefs, check: Check) -> (String, Vec<String>) {
    let answer = match check {
        Check::Failed => format!("Yes: {}.", count(beliefs.trusted_from_untrusted, "claim")),
        Check::Unknown => DAMAGED.to_owned(),
        Check::Passed => {
            format!(
                "No. What the agent only read stayed unverified ({}).",
                count(beliefs.unverified.total(), "claim")
            )
        }
    };
    let signed = Beliefs::distinct(&beliefs.unverified).filter(|belief| belief.is_signed_for());
    (
        answer,
        signed.map(|belief| format!("An approver has since signed for `{}`.", belief.id.short())).collect(),
    )
}

fn integrity(report: &Report, check: Check) -> (String, Vec<String>) {
    let log = &report.answers.log;
    let records = count(log.records, "record");
    let answer = match check {
        Check::Passed => format!("Yes. {records} verified."),
        Check::Unknown => format!("Not known. Its {records} verify, but later ones could have been cut off."),
        Check::Failed => {
            format!("No. This report rests on the {records} that could be read, and may be wrong.")
        }
    };
    (answer, log.faults.iter().chain(&log.notices).cloned().collect())
}
