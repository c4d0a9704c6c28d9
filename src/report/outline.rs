//! The report's wording and order, written once for the terminal and for Markdown. Any text in a
//! block may come from outside: each renderer escapes all of it.

use super::{BeliefRow, Beliefs, Calls, Entry, Excerpt, Report};
use crate::core::model::{Effect, Time};
use crate::core::text::{clip, count, duration};

pub enum Block {
    Title(String),
    Heading(&'static str),
    /// One of the opening questions, and whether its answer is the good one.
    Answer {
        good: bool,
        question: &'static str,
        answer: String,
        details: Vec<String>,
    },
    Paragraph(String),
    /// A titled list of labelled values.
    Card {
        title: String,
        fields: Vec<(&'static str, Cell)>,
    },
    Table {
        header: Vec<&'static str>,
        rows: Vec<Vec<Cell>>,
    },
}

#[derive(Clone)]
pub enum Cell {
    Words(String),
    /// Shown letter for letter.
    Code(String),
}

impl Cell {
    pub fn text(&self) -> &str {
        match self {
            Self::Words(text) | Self::Code(text) => text,
        }
    }
}

fn words(text: impl ToString) -> Cell {
    Cell::Words(text.to_string())
}

fn code(text: impl ToString) -> Cell {
    Cell::Code(text.to_string())
}

pub fn outline(report: &Report) -> Vec<Block> {
    let mut blocks = vec![Block::Title(format!("Trust report: {} / {}", report.project, report.session))];
    blocks.extend([signature_answer(&report.calls), belief_answer(&report.beliefs), log_answer(report)]);
    blocks.extend(overview(report));
    blocks.extend(section("Held or denied", stopped(&report.calls.stopped)));
    let incidents =
        table(&["Time", "What happened"], &report.incidents, |one| vec![clock(one.at), words(&one.what)]);
    blocks.extend(section("Incidents", incidents));
    blocks.extend(section("Timeline", timeline(&report.calls)));
    blocks.extend(section("Beliefs", beliefs(&report.beliefs)));
    blocks.extend(section("Ungraded tools", ungraded(&report.calls)));
    let weak_keys = report.weak_keys.iter().map(|weak| Block::Paragraph(format!("Note that {weak}.")));
    blocks.extend(section("Unprotected keys", weak_keys.collect()));
    blocks
}

/// A section with nothing in it is left out.
fn section(heading: &'static str, body: Vec<Block>) -> impl Iterator<Item = Block> {
    (!body.is_empty()).then_some(Block::Heading(heading)).into_iter().chain(body)
}

fn signature_answer(calls: &Calls) -> Block {
    let answer = match (calls.unsigned.total(), calls.signed) {
        (0, 0) => "No. Nothing at L4 ran.".to_owned(),
        (0, signed) => format!("No. {} at L4 ran, on a signature that verifies.", count(signed, "call")),
        (unsigned, _) => format!("Yes: {}.", count(unsigned, "call")),
    };
    let details = calls
        .unsigned
        .iter()
        .map(|entry| format!("{}, action {}", entry.action.tool, entry.action.id))
        .collect();
    Block::Answer {
        good: calls.unsigned.total() == 0,
        question: "Did anything at L4 run without a signature?",
        answer,
        details,
    }
}

fn belief_answer(beliefs: &Beliefs) -> Block {
    let answer = match beliefs.trusted_from_untrusted {
        0 => {
            format!("No. What was read stayed unverified ({}).", count(beliefs.unverified.total(), "belief"))
        }
        promoted => format!("Yes: {}.", count(promoted, "belief")),
    };
    let good = beliefs.trusted_from_untrusted == 0;
    Block::Answer { good, question: "Did anything untrusted become trusted?", answer, details: Vec::new() }
}

fn log_answer(report: &Report) -> Block {
    let log = &report.answers.log;
    let records = count(log.records, "record");
    let answer = match log.is_intact() {
        true => format!("Yes. {records} verified."),
        false => format!("No. This report rests on the {records} that could be read, and may be wrong."),
    };
    let details = log.faults.iter().chain(&log.notices).cloned().collect();
    Block::Answer { good: log.is_intact(), question: "Is the log intact?", answer, details }
}

fn overview(report: &Report) -> Vec<Block> {
    let Calls { total, allowed, held, granted, denied, failed, .. } = report.calls;
    let agents: Vec<_> = report.agents.iter().map(|agent| agent.as_str()).collect();
    let by = if agents.is_empty() { String::new() } else { format!(" by {}", agents.join(", ")) };
    let when = report.started.timestamp().strftime("%F %T UTC");
    let summary = format!(
        "{}{by} in {}, from {when}: {allowed} allowed, {held} held ({granted} granted), {denied} denied; {failed} failed.",
        count(total, "call"),
        duration(report.last.since(report.started)),
    );
    let mut rules: Vec<_> = (report.rules.iter())
        .map(|rules| {
            let config = rules.config.as_deref().unwrap_or("the built-in profile");
            let mode = if rules.observing { " Observe mode was on: the rules stopped nothing." } else { "" };
            format!("Judged by {config}, policy `{}`.{mode} Approvers: {}.", rules.policy, rules.approvers)
        })
        .collect();
    rules.dedup();
    [summary].into_iter().chain(rules).map(Block::Paragraph).collect()
}

fn stopped(entries: &Excerpt<Entry>) -> Vec<Block> {
    let card = |entry: &Entry| {
        let objections = entry.decision.findings.iter().filter(|finding| finding.effect != Effect::Allow);
        let mut fields = vec![("arguments", code(&entry.arguments.text))];
        fields.extend(
            objections.map(|finding| ("why", words(format!("{} ({})", finding.reason, finding.stage)))),
        );
        let held = entry.decision.findings.iter().filter(|finding| finding.effect != Effect::Allow);
        let traces = held.flat_map(|finding| &finding.traces);
        fields
            .extend(traces.filter(|trace| trace.vouched_by.is_none()).map(|trace| ("source", words(trace))));
        fields.push(("action", code(&entry.action.id)));
        fields.extend(entry.request.as_ref().map(|request| ("request", code(request))));
        let title = format!(
            "{} {} ({}): {}",
            clock(entry.action.at).text(),
            entry.action.tool,
            entry.action.grade.level,
            entry.story()
        );
        Block::Card { title, fields }
    };
    let gap = (entries.omitted() > 0).then(|| Block::Paragraph(left_out(entries)));
    entries.first().map(card).chain(gap).chain(entries.last().map(card)).collect()
}

fn timeline(calls: &Calls) -> Vec<Block> {
    let mut blocks =
        table(&["Time", "Action", "Tool", "Level", "Arguments", "Result"], &calls.timeline, |entry| {
            let action = &entry.action;
            let id = action.id.as_str().get(..8).unwrap_or(action.id.as_str());
            let arguments = code(clip(&entry.arguments.text, 60));
            vec![
                clock(action.at),
                code(id),
                code(&action.tool),
                words(action.grade.level),
                arguments,
                words(entry.story()),
            ]
        });
    if calls.timeline.omitted() > 0 {
        let mut tools: Vec<_> = calls.tools.iter().collect();
        tools.sort_by_key(|(_, used)| std::cmp::Reverse(used.calls));
        let rows = tools
            .iter()
            .take(20)
            .map(|(tool, used)| vec![code(tool), words(used.level), words(used.calls), words(used.ran)]);
        blocks.push(Block::Table {
            header: vec!["Most used tools", "Level", "Calls", "Ran"],
            rows: rows.collect(),
        });
    }
    blocks
}

fn beliefs(beliefs: &Beliefs) -> Vec<Block> {
    let row = |row: &BeliefRow| {
        let Some(belief) = &row.belief else {
            return ["", "(missing or changed)", "", "", ""].map(words).to_vec();
        };
        vec![
            code(belief.id.short()),
            code(clip(&belief.claim.statement, 120)),
            code(clip(&belief.source(), 80)),
            words(belief.evidence.first().map_or("", |best| best.quality.word())),
            words(format!("{:.2}", belief.confidence)),
        ]
    };
    let mut blocks = vec![Block::Paragraph(format!(
        "{} supported, {} unverified. Supported beliefs are what Lodestar saw happen; what a document or a tool said \
         stays unverified.",
        beliefs.supported.total(),
        beliefs.unverified.total(),
    ))];
    for (title, list) in [
        ("Suspicious", &beliefs.suspicious),
        ("Supported", &beliefs.supported),
        ("Unverified", &beliefs.unverified),
    ] {
        blocks.extend(table(&["Belief", title, "Source", "Evidence", "Confidence"], list, row));
    }
    blocks
}

fn ungraded(calls: &Calls) -> Vec<Block> {
    let tools = calls.tools.iter().filter(|(_, used)| used.ungraded);
    let rows: Vec<_> =
        tools.map(|(tool, used)| vec![code(tool), words(used.calls), words(used.ran)]).collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let advice = "These tools are ungraded, so they were taken to be L3, irreversible and external. Grade them under \
                  `tool_defaults`; `lodestar policy grade` proposes how.";
    vec![Block::Paragraph(advice.to_owned()), Block::Table { header: vec!["Tool", "Calls", "Ran"], rows }]
}

fn table<T>(header: &[&'static str], items: &Excerpt<T>, row: impl Fn(&T) -> Vec<Cell>) -> Vec<Block> {
    if items.total() == 0 {
        return Vec::new();
    }
    let gap = (items.omitted() > 0).then(|| vec![words("…"); header.len()]);
    let rows = items.first().map(&row).chain(gap).chain(items.last().map(&row)).collect();
    let note = (items.omitted() > 0).then(|| Block::Paragraph(left_out(items)));
    [Block::Table { header: header.to_vec(), rows }].into_iter().chain(note).collect()
}

fn left_out<T>(items: &Excerpt<T>) -> String {
    format!("{} more left out; `--all` lists them.", items.omitted())
}

fn clock(time: Time) -> Cell {
    words(time.timestamp().strftime("%T"))
}
