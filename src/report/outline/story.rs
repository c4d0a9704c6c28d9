//! What a reviewer asks next: what was wanted, what changed, what left the machine, and what failed.

use super::{Block, Cell, cards, code, section, table, whole_table, words};
use crate::core::model::ToolName;
use crate::core::util::text::{clip_middle, count};
use crate::report::{Asked, Calls, Entry, Report, Work};

pub fn story(report: &Report) -> Vec<Block> {
    let (Report { prompts, work, calls, .. }, clock) = (report, report.clock());
    let at = |call: &Entry| words(clock.time(call.action.at));
    let subject = |call: &Entry| code(call.subject());
    let asked = table(&["Time", "Prompt"], prompts, |asked| vec![words(clock.time(asked.at)), prompt(asked)]);
    let commits = table(&["Commit", "Subject", "Made by"], &work.commits, |commit| {
        vec![
            code(commit.id.get(..10).unwrap_or(&commit.id)),
            Cell::Quote(commit.subject.clone()),
            code(&commit.how),
        ]
    });
    let sent = table(&["Time", "What", "Permission and outcome"], &calls.sent, |call| {
        let unasked = if call.permission().is_none() { "needed no signature; " } else { "" };
        let is_command = call.action.tool.as_str() == ToolName::SHELL;
        let what =
            if is_command { subject(call) } else { code(format!("{} {}", call.action.tool, call.subject())) };
        vec![at(call), what, words(format!("{unasked}{}", call.story()))]
    });
    let installs = table(&["Packages", "Command", "Outcome"], &calls.installs, |call| {
        vec![code(call.installs.join(" ")), code(clip_middle(call.subject(), 200)), words(call.story())]
    });
    let failures = cards(&calls.failures, |call| {
        let said = call.error.as_ref().map(|error| error.text()).filter(|error| !error.is_empty());
        let error = said.map_or_else(|| words(format!("{}; no more was reported", call.story())), code);
        Block::Card {
            title: format!("{} {}", at(call).text(), call.action.tool),
            fields: vec![("call", subject(call)), ("error", error), ("action", code(&call.action.id))],
        }
    });
    let programs = table(&["Program", "End"], &work.programs, |program| {
        vec![code(&program.command), words(program.ended.as_deref().unwrap_or("not on record"))]
    });
    let unseen = "Not known: the files that a program changed by itself, other than through a call.";
    let unseen = (!programs.is_empty()).then(|| Block::Paragraph(unseen.to_owned()));
    section("What was asked", asked)
        .chain(section("Run in the sandbox", programs.into_iter().chain(unseen).collect()))
        .chain(section("Files changed", files(work)))
        .chain(section("Commits", commits))
        .chain(section("What left the machine", sent.into_iter().chain(hosts(calls)).collect()))
        .chain(section("Packages installed", installs))
        .chain(section("What failed", failures))
        .collect()
}

pub fn prompt(asked: &Asked) -> Cell {
    let doubt = if asked.by_user { "" } else { "(not known to be the user's words) " };
    Cell::Quote(format!("{doubt}{}", asked.text.text()))
}

fn files(Work { files, files_left_out, caveats, .. }: &Work) -> Vec<Block> {
    let more =
        (*files_left_out > 0).then(|| format!("{} not listed here.", count(*files_left_out, "changed file")));
    let notes = more.into_iter().chain(caveats.iter().cloned()).map(Block::Paragraph);
    (!files.is_empty()).then(|| Block::Files(files.clone())).into_iter().chain(notes).collect()
}

fn hosts(calls: &Calls) -> Vec<Block> {
    let hosts = calls.effects.hosts.iter().map(|(host, commands)| vec![code(host), words(commands)]);
    let mut blocks = whole_table(&["Host reached from the sandbox", "Commands"], hosts);
    blocks.extend(calls.effects.summary().map(Block::Paragraph));
    blocks
}
