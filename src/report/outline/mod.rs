//! The report's wording and order, written once for every format. Any text in a
//! block may come from outside: each renderer escapes all of it.

mod answers;
mod period;
mod story;

use std::collections::HashSet;

pub use answers::answers;
pub use period::{period, period_answers, period_summary, sessions};
pub use story::{prompt, story};

use super::clock::{self, Clock};
use super::{Asked, BeliefRow, Beliefs, Calls, Check, Entry, Excerpt, Hits, Report, Totals, hits::kind_of};
use crate::core::model::belief::Position;
use crate::core::model::{BlastRadius, Grade, Level, Reversibility, Sensitivity};
use crate::core::util::text::{clip, clip_middle, count, duration};
use crate::undo::diff::File;

/// How much of a call a row of the timeline has, unless all is wanted.
const ROW_CHARS: usize = 100;
/// How many of the rules that spoke are listed.
pub const TOP_RULES: usize = 20;

#[derive(Clone)]
pub enum Block {
    Title(String),
    Heading(&'static str),
    /// One of the opening questions.
    Answer {
        check: Check,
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
    /// Each with its diff, if it has one.
    Files(Vec<File>),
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
    /// Somebody's own words, in which nothing is markup.
    Quote(String),
}

impl Cell {
    pub fn text(&self) -> &str {
        match self {
            Self::Words(text) | Self::Code(text) | Self::Quote(text) => text,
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
    blocks.extend(withheld(report.withheld_above));
    blocks.extend(task(report));
    blocks.extend(story(report));
    blocks.extend(section("Held or denied", cards(&report.calls.stopped, |call| card(call, report.clock()))));
    blocks.extend(incidents(report));
    blocks.extend(section("Timeline", timeline(report)));
    blocks.extend(beliefs(&report.beliefs));
    blocks.extend(hits(&report.hits));
    blocks.extend(advice(report));
    blocks.extend(rules(report));
    blocks
}

pub fn task(report: &Report) -> Vec<Block> {
    section("Task", report.task.iter().map(super::TaskStory::card).collect()).collect()
}

pub fn incidents(report: &Report) -> Vec<Block> {
    let clock = report.clock();
    let rows = table(&["Time", "What happened"], &report.incidents, |one| {
        vec![words(clock.time(one.at)), words(one.story())]
    });
    section("Incidents", rows).collect()
}

/// What an operator might do something about.
pub fn advice(report: &Report) -> Vec<Block> {
    let weak_keys = report.weak_keys.iter().map(|weak| Block::Paragraph(format!("Note that {weak}.")));
    section("Most used tools", most_used(&report.calls))
        .chain(section("Ungraded tools", ungraded(&report.calls)))
        .chain(section("Unprotected keys", weak_keys.collect()))
        .collect()
}

/// A section with nothing in it is left out.
fn section(heading: &'static str, body: Vec<Block>) -> impl Iterator<Item = Block> {
    (!body.is_empty()).then_some(Block::Heading(heading)).into_iter().chain(body)
}

fn summary(report: &Report) -> String {
    let agents: Vec<_> = report.agents.iter().map(|agent| agent.as_str()).collect();
    let by = if agents.is_empty() { String::new() } else { format!(" by {}", agents.join(", ")) };
    let (calls, lasted) = (count(report.calls.total, "call"), duration(report.last.since(report.started)));
    match report.answers.log.records {
        0 => "Nothing of this session could be read.".to_owned(),
        _ => format!(
            "{calls}{by} in {lasted}, from {}{}.",
            clock::date(report.started),
            states(report.calls.totals)
        ),
    }
}

fn states(Totals(counts): Totals) -> String {
    if counts.total() == 0 { String::new() } else { format!(": {counts}") }
}

/// What the session was judged by.
pub fn rules(report: &Report) -> Vec<Block> {
    let mut rules: Vec<_> = (report.rules.iter())
        .map(|rules| {
            let config = rules.config.as_deref().unwrap_or("the built-in profile");
            let mode = if rules.observing { " Observe mode was on." } else { "" };
            let packs: String = rules.packs.iter().map(|pack| format!(", the pack `{pack}`")).collect();
            format!(
                "Judged by {config}, policy `{}`{packs}.{mode} Approvers: {}.",
                rules.policy, rules.approvers
            )
        })
        .collect();
    rules.dedup();
    section("Rules", rules.into_iter().map(Block::Paragraph).collect()).collect()
}

pub fn withheld(ceiling: Option<Sensitivity>) -> Option<Block> {
    let what = "prompts, arguments, results, reasons, paths and diffs";
    ceiling.map(|ceiling| Block::Paragraph(format!("Content above `{ceiling}` is withheld: {what}.")))
}

fn cards<T>(items: &Excerpt<T>, card: impl Fn(&T) -> Block) -> Vec<Block> {
    let gap = (items.omitted() > 0).then(|| Block::Paragraph(left_out(items)));
    items.first().map(&card).chain(gap).chain(items.last().map(&card)).collect()
}

fn card(entry: &Entry, clock: Clock) -> Block {
    let title = format!("{} {}: {}", clock.time(entry.action.at), entry.action.tool, entry.story());
    Block::Card { title, fields: facts(entry) }
}

fn facts(entry: &Entry) -> Vec<(&'static str, Cell)> {
    let mut fields = vec![("arguments", code(entry.arguments.text()))];
    fields
        .extend(entry.objections().map(|it| ("why", words(format!("{}: {}", kind_of(it.stage), it.reason)))));
    fields.extend(entry.sources().map(|trace| ("source", words(trace))));
    fields.extend(entry.scan_story().map(|story| ("result", words(story))));
    fields.extend(entry.changes.iter().map(|changes| ("changed", code(changes))));
    fields.extend((!entry.earlier.is_empty()).then(|| ("attempts", words(entry.earlier.len() + 1))));
    fields.push(("action", code(&entry.action.id)));
    fields.extend(entry.cause.as_ref().map(|cause| ("caused by", code(cause))));
    fields.extend(entry.request.as_ref().map(|request| ("request", code(request))));
    fields
}

/// What a grade says, to someone who does not know the levels.
pub fn risk(grade: &Grade) -> String {
    let level = match grade.level {
        Level::L0 => "Only reads",
        Level::L1 | Level::L2 => "Low risk",
        Level::L3 => "Makes a change",
        Level::L4 => "High risk",
        Level::L5 => "Prohibited",
    };
    let reach = (grade.blast_radius == BlastRadius::External).then_some("; reaches outside the project");
    let lasts = (grade.reversibility == Reversibility::Irreversible).then_some("; cannot be taken back");
    format!("{level} ({}){}{}", grade.level, reach.unwrap_or_default(), lasts.unwrap_or_default())
}

/// A run of calls that follow one prompt, with nothing left out between them.
pub struct Turn<'a> {
    /// How many calls are left out before it.
    pub gap: u64,
    pub calls: Vec<&'a Entry>,
}

impl Turn<'_> {
    pub fn asked(&self) -> Option<&Asked> {
        self.calls.first()?.asked.as_deref()
    }
}

pub fn turns(timeline: &Excerpt<Entry>) -> Vec<Turn<'_>> {
    let prompt = |call: &Entry| call.asked.as_ref().map(|asked| asked.seq);
    let (mut turns, seam) = (Vec::<Turn>::new(), timeline.first().count());
    for (at, call) in timeline.iter().enumerate() {
        let gap = if at == seam { timeline.omitted() } else { 0 };
        let goes_on =
            |turn: &&mut Turn| gap == 0 && turn.calls.first().is_some_and(|it| prompt(it) == prompt(call));
        match turns.last_mut().filter(goes_on) {
            Some(turn) => turn.calls.push(call),
            None => turns.push(Turn { gap, calls: vec![call] }),
        }
    }
    turns
}

fn timeline(report: &Report) -> Vec<Block> {
    let (clock, chars) = (report.clock(), if report.is_whole { usize::MAX } else { ROW_CHARS });
    let row = |entry: &&Entry| {
        let action = &entry.action;
        let id = action.id.as_str().get(..8).unwrap_or(action.id.as_str());
        let scan = entry.scan_story().map(|story| format!("; {story}")).unwrap_or_default();
        let changes = entry.changes.as_ref().map(|changes| format!("; {changes}")).unwrap_or_default();
        let (what, end) =
            (code(clip_middle(entry.subject(), chars)), words(entry.story() + &scan + &changes));
        vec![words(clock.time(action.at)), code(id), code(&action.tool), what, end]
    };
    let mut blocks = Vec::new();
    for turn in turns(&report.calls.timeline) {
        blocks.extend((turn.gap > 0).then(|| Block::Paragraph(left_out(&report.calls.timeline))));
        blocks.extend(turn.asked().map(|asked| Block::Card {
            title: format!("After the prompt of {}", clock.time(asked.at)),
            fields: vec![("asked", Cell::Quote(clip(prompt(asked).text(), 2 * ROW_CHARS).into_owned()))],
        }));
        blocks
            .extend(whole_table(&["Time", "Action", "Tool", "What", "Outcome"], turn.calls.iter().map(row)));
    }
    blocks
}

/// Only where the timeline no longer shows every call.
fn most_used(calls: &Calls) -> Vec<Block> {
    let mut tools: Vec<_> = calls.tools.iter().filter(|_| calls.timeline.omitted() > 0).collect();
    tools.sort_by_key(|(_, used)| std::cmp::Reverse(used.calls));
    let rows = tools.iter().take(20);
    let rows =
        rows.map(|(tool, used)| vec![code(tool), words(used.level), words(used.calls), words(used.ran)]);
    whole_table(&["Tool", "Level", "Calls", "Let through"], rows)
}

fn hits(hits: &Hits) -> Vec<Block> {
    let findings = hits.findings().into_iter().map(|(kind, count)| vec![words(kind), words(count)]);
    let rules = hits.rules().into_iter().take(TOP_RULES).map(|hit| {
        let said = [hit.said.allowed, hit.said.held, hit.said.denied].map(words);
        [code(hit.rule), words(kind_of(hit.stage))].into_iter().chain(said).collect()
    });
    section("Findings", whole_table(&["Kind", "Count"], findings))
        .chain(section("Rule hits", whole_table(&["Rule", "Kind", "Allowed", "Held", "Denied"], rules)))
        .collect()
}

pub fn beliefs_summary(beliefs: &Beliefs) -> String {
    let when = match beliefs.current {
        true => "Each is shown as it stands now.",
        false => "Each is shown as it was adopted; `--all` or `lodestar memory show` has what became of it.",
    };
    format!(
        "A belief is a claim that the session came by. Supported, as Lodestar saw them happen: {}. Unverified, as a \
         document or a tool only said them: {}. {when}",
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
    let mut blocks = Vec::new();
    for (title, list) in beliefs.lists() {
        blocks.extend(table(&["Belief", title, "State", "Source", "Evidence", "Confidence"], list, row));
    }
    for block in &mut blocks {
        // The same claim is one belief, however often the session came by it.
        if let Block::Table { rows, .. } = block {
            let mut seen = HashSet::new();
            rows.retain(|row| seen.insert(row.first().map(|id| id.text().to_owned())));
        }
    }
    let summary = (!blocks.is_empty()).then(|| Block::Paragraph(beliefs_summary(beliefs)));
    section("Beliefs", summary.into_iter().chain(blocks).collect()).collect()
}

fn ungraded(calls: &Calls) -> Vec<Block> {
    let tools = calls.tools.iter().filter(|(_, used)| used.ungraded);
    let rows: Vec<_> =
        tools.map(|(tool, used)| vec![code(tool), words(used.calls), words(used.ran)]).collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let advice = "Nobody has said how risky these tools are, so each was taken to make a lasting change outside the \
                  project (L3). Grade them under `tool_defaults`; `lodestar policy grade` proposes how.";
    vec![
        Block::Paragraph(advice.to_owned()),
        Block::Table { header: vec!["Tool", "Calls", "Let through"], rows },
    ]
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
