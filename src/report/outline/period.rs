//! The wording of a report on many sessions.

use super::answers::QUESTIONS;
use super::{Block, cards, code, facts, hits, section, states, whole_table, withheld, words};
use crate::core::util::text::count;
use crate::report::Check;
use crate::report::clock::date;
use crate::report::period::{Period, SessionRow, Stopped};

pub fn period(period: &Period) -> Vec<Block> {
    let card = |Stopped { project, session, call }: &Stopped| {
        let fields = facts(call).into_iter().chain([("session", code(format!("{project} / {session}")))]);
        let title = format!("{} {}: {}", date(call.action.at), call.action.tool, call.story());
        Block::Card { title, fields: fields.collect() }
    };
    let mut blocks = vec![Block::Title(format!("Trust report since {}", date(period.since)))];
    blocks.extend(period_answers(period));
    blocks.extend(period_summary(period));
    blocks.extend(sessions(period));
    blocks.extend(section("Held or denied", cards(&period.stopped, card)));
    blocks.extend(hits(&period.hits));
    blocks
}

/// The three opening questions, each naming the sessions whose check did not pass.
pub fn period_answers(period: &Period) -> [Block; 3] {
    let answer = |at: usize, question, [good, bad]: [&str; 2]| {
        let of = |row: &SessionRow| row.answers.checks.get(at).copied().unwrap_or(Check::Unknown);
        let check = period.sessions.iter().map(of).max().unwrap_or(Check::Passed);
        let (all, worst) =
            (count(period.sessions.len(), "session"), period.sessions.iter().filter(|row| of(row) == check));
        let answer = match check {
            Check::Passed => format!("{good}. {all} checked."),
            Check::Unknown => format!("Not known, in {} of {all}.", worst.count()),
            Check::Failed => format!("{bad}, in {} of {all}.", worst.count()),
        };
        let name =
            |row: &SessionRow| format!("`{}` in {}: {}.", row.session, row.project, remarks(row).join("; "));
        let named = period.sessions.iter().filter(|row| of(row) != Check::Passed).map(name);
        let details = named.chain(period.confinement.sentences().filter(|_| at == 0)).collect();
        Block::Answer { check, question, answer, details }
    };
    let [first, second, third] = QUESTIONS;
    [answer(0, first, ["No", "Yes"]), answer(1, second, ["No", "Yes"]), answer(2, third, ["Yes", "No"])]
}

/// What a reader should know of a session without opening it.
fn remarks(SessionRow { answers, observing, task, .. }: &SessionRow) -> Vec<String> {
    let remarks = [
        (matches!(answers.checks, [Check::Failed, ..]), "a call ran without permission"),
        (answers.signer_unpinned, "a key that signed is no longer pinned"),
        (answers.untrusted_became_trusted, "something untrusted became trusted"),
        (!answers.log_intact, "the log is damaged or gone"),
        (answers.log.end_unknown, "the end of the log cannot be checked here"),
        (*observing, "observe mode was on"),
    ];
    let remarks = remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark.to_owned());
    remarks.chain(task.map(|stage| format!("task: {stage}"))).collect()
}

pub fn period_summary(period: &Period) -> Vec<Block> {
    let (calls, sessions) = (count(period.totals.0.total(), "call"), count(period.sessions.len(), "session"));
    let summary = Block::Paragraph(format!("{calls} in {sessions}{}.", states(period.totals)));
    [summary].into_iter().chain(withheld(period.withheld_above)).collect()
}

pub fn sessions(period: &Period) -> Vec<Block> {
    let rows = period.sessions.iter().map(|row| {
        let started = if row.answers.log.records == 0 { "?".to_owned() } else { date(row.started) };
        let checks = match row.answers.checks.into_iter().max() {
            Some(Check::Passed) => "pass",
            Some(Check::Failed) => "FAIL",
            Some(Check::Unknown) | None => "unknown",
        };
        let checks =
            words([checks.to_owned()].into_iter().chain(remarks(row)).collect::<Vec<_>>().join("; "));
        let counts = row.totals.0;
        vec![
            words(started),
            code(&row.project),
            code(&row.session),
            checks,
            words(counts.total()),
            words(counts),
        ]
    });
    section("Sessions", whole_table(&["Started", "Project", "Session", "Checks", "Calls", "Outcomes"], rows))
        .collect()
}
