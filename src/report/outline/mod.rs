//! The report's wording and order, written once for every format. Any text in a
//! block may come from outside: each renderer escapes all of it.

mod period;

pub use period::{period, period_answers, period_summary, sessions};

use super::period::Totals;
use super::{BeliefRow, Beliefs, Calls, Entry, Excerpt, Hits, Report};
use crate::core::model::belief::Position;
use crate::core::model::{Sensitivity, Time};
use crate::core::util::text::{clip, count, duration};

const UNSIGNED: &str = "Did anything at L4 run without a signature?";
const LAUNDERED: &str = "Did anything untrusted become trusted?";
const INTACT: &str = "Is the log intact?";
/// How many of the rules that spoke are listed.
pub const TOP_RULES: usize = 20;

#[derive(Clone)]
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
    blocks.extend(answers(report));
    blocks.push(Block::Paragraph(summary(report)));
    blocks.extend(circumstances(report));
    blocks.extend(task(report));
    blocks.extend(section("Held or denied", cards(&report.calls.stopped, card)));
    blocks.extend(incidents(report));
    blocks.extend(section("Timeline", timeline(&report.calls)));
    blocks.extend(beliefs(&report.beliefs));
    blocks.extend(hits(&report.hits));
    blocks.extend(advice(report));
    blocks
}

/// The three questions that a report opens with.
pub fn answers(report: &Report) -> [Block; 3] {
    [signature_answer(&report.calls), belief_answer(&report.beliefs), log_answer(report)]
}

pub fn task(report: &Report) -> Vec<Block> {
    section("Task", report.task.iter().map(super::TaskStory::card).collect()).collect()
}

pub fn incidents(report: &Report) -> Vec<Block> {
    let rows =
        table(&["Time", "What happened"], &report.incidents, |one| vec![clock(one.at), words(&one.what)]);
    section("Incidents", rows).collect()
}

/// What an operator might do something about.
pub fn advice(report: &Report) -> Vec<Block> {
    let weak_keys = report.weak_keys.iter().map(|weak| Block::Paragraph(format!("Note that {weak}.")));
    let hosts = report.calls.effects.hosts.iter().map(|(host, commands)| vec![code(host), words(commands)]);
    section("Hosts reached", whole_table(&["Host", "Commands"], hosts))
        .chain(section("Most used tools", most_used(&report.calls)))
        .chain(section("Ungraded tools", ungraded(&report.calls)))
        .chain(section("Unprotected keys", weak_keys.collect()))
        .collect()
}

/// A section with nothing in it is left out.
fn section(heading: &'static str, body: Vec<Block>) -> impl Iterator<Item = Block> {
    (!body.is_empty()).then_some(Block::Heading(heading)).into_iter().chain(body)
}

fn signature_answer(calls: &Calls) -> Block {
    let answer = match (calls.unsigned.total(), calls.signed) {
        (0, _) if !calls.unpinned.is_empty() => {
            "Not known. A key that signed is no longer pinned.".to_owned()
        }
        (0, 0) => "No. Nothing at L4 ran.".to_owned(),
        (0, signed) => format!("No. {} at L4 ran, on a signature that verifies.", count(signed, "call")),
        (unsigned, _) => format!("Yes: {}.", count(unsigned, "call")),
    };
    let unpermitted = (calls.unpermitted > 0).then(|| {
        format!("{} ran without being permitted; see the incidents.", count(calls.unpermitted, "call"))
    });
    let details = calls
        .unsigned
        .iter()
        .map(|entry| format!("{}, action {}", entry.action.tool, entry.action.id))
        .chain(calls.unpinned.iter().map(|name| {
            format!("A call was granted in the name of {name}, by a key that is no longer pinned.")
        }))
        .chain(unpermitted)
        .chain(calls.confinement.sentences())
        .chain(calls.effects.summary())
        .collect();
    Block::Answer {
        good: calls.unsigned.total() == 0 && calls.unpinned.is_empty(),
        question: UNSIGNED,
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
    let details = Beliefs::distinct(&beliefs.unverified).filter(|belief| belief.is_signed_for());
    let details = details.map(|belief| format!("An approver has since signed for `{}`.", belief.id.short()));
    Block::Answer { good, question: LAUNDERED, answer, details: details.collect() }
}

fn log_answer(report: &Report) -> Block {
    let log = &report.answers.log;
    let records = count(log.records, "record");
    let answer = match log.is_intact() {
        true => format!("Yes. {records} verified."),
        false => format!("No. This report rests on the {records} that could be read, and may be wrong."),
    };
    let details = log.faults.iter().chain(&log.notices).cloned().collect();
    Block::Answer { good: log.is_intact(), question: INTACT, answer, details }
}

fn summary(report: &Report) -> String {
    let agents: Vec<_> = report.agents.iter().map(|agent| agent.as_str()).collect();
    let by = if agents.is_empty() { String::new() } else { format!(" by {}", agents.join(", ")) };
    let (calls, lasted) = (count(report.calls.total, "call"), duration(report.last.since(report.started)));
    format!("{calls}{by} in {lasted}, from {}: {}.", date(report.started), verdicts(Totals::of(report)))
}

fn verdicts(Totals { allowed, held, granted, denied, failed, .. }: Totals) -> String {
    format!("{allowed} allowed, {held} held ({granted} granted), {denied} denied; {failed} failed")
}

/// What the session was judged by, and what a reader should know before relying on the rest.
pub fn circumstances(report: &Report) -> Vec<Block> {
    let mut rules: Vec<_> = (report.rules.iter())
        .map(|rules| {
            let config = rules.config.as_deref().unwrap_or("the built-in profile");
            let mode = if rules.observing { " Observe mode was on: the rules stopped nothing." } else { "" };
            format!("Judged by {config}, policy `{}`.{mode} Approvers: {}.", rules.policy, rules.approvers)
        })
        .collect();
    rules.dedup();
    rules.into_iter().map(Block::Paragraph).chain(withheld(report.withheld_above)).collect()
}

fn withheld(ceiling: Option<Sensitivity>) -> Option<Block> {
    let what = "arguments, results, reasons and paths";
    ceiling.map(|ceiling| Block::Paragraph(format!("Content above `{ceiling}` is withheld: {what}.")))
}

fn cards<T>(items: &Excerpt<T>, card: impl Fn(&T) -> Block) -> Vec<Block> {
    let gap = (items.omitted() > 0).then(|| Block::Paragraph(left_out(items)));
    items.first().map(&card).chain(gap).chain(items.last().map(&card)).collect()
}

fn card(entry: &Entry) -> Block {
    Block::Card {
        title: format!("{} {}", clock(entry.action.at).text(), headline(entry)),
        fields: facts(entry),
    }
}

fn headline(entry: &Entry) -> String {
    format!("{} ({}): {}", entry.action.tool, entry.action.grade.level, entry.story())
}

fn facts(entry: &Entry) -> Vec<(&'static str, Cell)> {
    let mut fields = vec![("arguments", code(entry.arguments.text()))];
    fields.extend(
        entry.objections().map(|finding| ("why", words(format!("{} ({})", finding.reason, finding.stage)))),
    );
    fields.extend(entry.sources().map(|trace| ("source", words(trace))));
    fields.extend(entry.scan_story().map(|story| ("result", words(story))));
    fields.extend(entry.changes.iter().map(|changes| ("changed", code(changes))));
    fields.push(("action", code(&entry.action.id)));
    fields.extend(entry.cause.as_ref().map(|cause| ("caused by", code(cause))));
    fields.extend(entry.request.as_ref().map(|request| ("request", code(request))));
    fields
}

fn timeline(calls: &Calls) -> Vec<Block> {
    table(&["Time", "Action", "Tool", "Level", "Arguments", "Result"], &calls.timeline, |entry| {
        let action = &entry.action;
        let id = action.id.as_str().get(..8).unwrap_or(action.id.as_str());
        let scan = entry.scan_story().map(|story| format!("; {story}")).unwrap_or_default();
        let changes = entry.changes.as_ref().map(|changes| format!("; {changes}")).unwrap_or_default();
        vec![
            clock(action.at),
            code(id),
            code(&action.tool),
            words(action.grade.level),
            code(clip(entry.arguments.text(), 60)),
            words(entry.story() + &scan + &changes),
        ]
    })
}

/// Only where the timeline no longer shows every call.
fn most_used(calls: &Calls) -> Vec<Block> {
    let mut tools: Vec<_> = calls.tools.iter().filter(|_| calls.timeline.omitted() > 0).collect();
    tools.sort_by_key(|(_, used)| std::cmp::Reverse(used.calls));
    let rows = tools.iter().take(20);
    let rows =
        rows.map(|(tool, used)| vec![code(tool), words(used.level), words(used.calls), words(used.ran)]);
    whole_table(&["Tool", "Level", "Calls", "Ran"], rows)
}

fn hits(hits: &Hits) -> Vec<Block> {
    let findings = hits.findings().into_iter().map(|(kind, count)| vec![words(kind), words(count)]);
    let rules = hits.rules().into_iter().take(TOP_RULES).map(|hit| {
        let said = [hit.said.allowed, hit.said.held, hit.said.denied].map(words);
        [code(hit.rule), words(hit.stage)].into_iter().chain(said).collect()
    });
    section("Findings", whole_table(&["Kind", "Count"], findings))
        .chain(section("Rule hits", whole_table(&["Rule", "Stage", "Allowed", "Held", "Denied"], rules)))
        .collect()
}

pub fn beliefs_summary(beliefs: &Beliefs) -> String {
    let when = match beliefs.current {
        true => "Each is shown as it stands now.",
        false => "Each is shown as it was adopted; `--all` or `lodestar memory show` has what became of it.",
    };
    format!(
        "{} adopted as supported, {} as unverified. Supported beliefs are what Lodestar saw happen; what a document or a \
         tool said stays unverified. {when}",
        beliefs.supported.total(),
        beliefs.unverified.total(),
    )
}

fn beliefs(beliefs: &Beliefs) -> Vec<Block> {
    let row = |row: &BeliefRow| {
        let Some(belief) = &row.belief else {
            return ["", "(missing or changed)", "", "", "", ""].map(words).to_vec();
        };
        let state = [belief.axes.truth.to_string()].into_iter();
        let flag =
            belief.flag().filter(|flag| !matches!(flag, Position::Truth(_))).map(|flag| flag.to_string());
        vec![
            code(belief.id.short()),
            code(clip(&belief.claim.statement, 120)),
            words(state.chain(flag).collect::<Vec<_>>().join(", ")),
            code(clip(&belief.source(), 80)),
            words(belief.evidence.first().map_or("", |best| best.quality.word())),
            words(format!("{:.2}", belief.confidence)),
        ]
    };
    let mut blocks = vec![Block::Paragraph(beliefs_summary(beliefs))];
    for (title, list) in beliefs.lists() {
        blocks.extend(table(&["Belief", title, "State", "Source", "Evidence", "Confidence"], list, row));
    }
    section("Beliefs", blocks).collect()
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

fn whole_table(header: &[&'static str], rows: impl Iterator<Item = Vec<Cell>>) -> Vec<Block> {
    let rows: Vec<_> = rows.collect();
    if rows.is_empty() { Vec::new() } else { vec![Block::Table { header: header.to_vec(), rows }] }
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

fn date(time: Time) -> String {
    time.timestamp().strftime("%F %T UTC").to_string()
}

fn clock(time: Time) -> Cell {
    words(time.timestamp().strftime("%T"))
}
