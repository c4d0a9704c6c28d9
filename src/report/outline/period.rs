//! The wording of a report on many sessions.

use super::{
    Block, INTACT, LAUNDERED, UNSIGNED, cards, code, date, facts, headline, hits, section, verdicts,
    whole_table, withheld, words,
};
use crate::core::util::text::count;
use crate::report::period::{Period, SessionRow, Stopped};

pub fn period(period: &Period) -> Vec<Block> {
    let card = |Stopped { project, session, call }: &Stopped| {
        let fields = facts(call).into_iter().chain([("session", code(format!("{project} / {session}")))]);
        Block::Card {
            title: format!("{} {}", date(call.action.at), headline(call)),
            fields: fields.collect(),
        }
    };
    let mut blocks = vec![Block::Title(format!("Trust report since {}", date(period.since)))];
    blocks.extend(period_answers(period));
    blocks.extend(period_summary(period));
    blocks.extend(sessions(period));
    blocks.extend(section("Held or denied", cards(&period.stopped, card)));
    blocks.extend(hits(&period.hits));
    blocks
}

/// The three opening questions, each naming the sessions that have the bad answer.
pub fn period_answers(period: &Period) -> [Block; 3] {
    let answer = |question, [good, bad]: [&str; 2], is_bad: fn(&SessionRow) -> bool| {
        let name = |row: &SessionRow| format!("`{}` in {}", row.session, row.project);
        let details: Vec<_> = period.sessions.iter().filter(|row| is_bad(row)).map(name).collect();
        let all = count(period.sessions.len(), "session");
        let answer = match details.len() {
            0 => format!("{good}. {all} checked."),
            some => format!("{bad}, in {some} of {all}."),
        };
        Block::Answer { good: details.is_empty(), question, answer, details }
    };
    let is_certain = period.sessions.iter().any(|row| row.answers.l4_ran_unsigned);
    let unsigned = if is_certain { "Yes" } else { "Not known: a key that signed is no longer pinned" };
    let mut first =
        answer(UNSIGNED, ["No", unsigned], |row| row.answers.l4_ran_unsigned || row.answers.signer_unpinned);
    if let Block::Answer { details, .. } = &mut first {
        details.extend(period.confinement.sentences());
    }
    [
        first,
        answer(LAUNDERED, ["No", "Yes"], |row| row.answers.untrusted_became_trusted),
        answer(INTACT, ["Yes", "No"], |row| !row.answers.log_intact),
    ]
}

pub fn period_summary(period: &Period) -> Vec<Block> {
    let (calls, sessions) = (count(period.totals.calls, "call"), count(period.sessions.len(), "session"));
    let summary = Block::Paragraph(format!("{calls} in {sessions}: {}.", verdicts(period.totals)));
    [summary].into_iter().chain(withheld(period.withheld_above)).collect()
}

pub fn sessions(period: &Period) -> Vec<Block> {
    let rows = period.sessions.iter().map(|row| {
        let started = if row.answers.log.records == 0 { "?".to_owned() } else { date(row.started) };
        let counts = [row.totals.calls, row.totals.held, row.totals.granted, row.totals.denied].map(words);
        let checks = words(if row.sound { "pass" } else { "FAIL" });
        [words(started), code(&row.project), code(&row.session), checks].into_iter().chain(counts).collect()
    });
    let header = ["Started", "Project", "Session", "Checks", "Calls", "Held", "Granted", "Denied"];
    section("Sessions", whole_table(&header, rows)).collect()
}
