use serde_json::json;

use super::*;
use crate::core::shell::tests::Bench;

/// Each entry's first name and lines.
fn entries() -> impl Iterator<Item = (&'static str, std::str::Lines<'static>)> {
    SHIPPED.iter().flat_map(|file| file.split("\n\n")).map(|entry| {
        let mut lines = entry.lines();
        let first = lines.next().unwrap().split(' ').next().unwrap();
        (&first[1..first.len() - 1], lines)
    })
}

#[test]
fn every_entry_parses_and_no_name_has_two() {
    for (name, mut lines) in entries() {
        let program = lines.try_fold(Program::default(), Program::with_line);
        assert_eq!(program.and_then(|program| program.check()), Ok(()), "{name}");
    }
    let mut seen = std::collections::HashSet::new();
    let headings = SHIPPED.iter().flat_map(|file| file.lines()).filter(|line| line.starts_with('['));
    headings.flat_map(|line| line.split(' ')).for_each(|name| assert!(seen.insert(name), "{name}"));
}

#[test]
fn a_line_that_is_not_known_is_refused() {
    for line in ["deploys: up", "deploy up", "value -n", "language cobol", "remote control", ""] {
        assert!(Program::default().with_line(line).is_err(), "{line}");
    }
}

#[test]
fn a_configured_program_that_could_never_fit_is_refused() {
    let parse = serde_json::from_value::<Catalogue>;
    let rule = |when| json!({"a": {"rules": [{"when": when, "does": "deploy"}]}});
    let settings =
        [json!({"bin/a": {}}), json!({"a": {"values": ["env"]}}), json!({"a": {"variables": ["A"]}})];
    for programs in ["up | down", "up|--force", "-f|up", "$ up", "!"].map(rule).into_iter().chain(settings) {
        assert!(parse(programs.clone()).is_err(), "{programs}");
    }
    assert!(parse(rule("up|do?wn|db:*!db:ls .. $ !-n -X|--method=PUT|POST")).is_ok());
}

/// Every rule's example, as a command.
pub fn examples() -> impl Iterator<Item = String> {
    let of = |name, line: &str| Some(format!("{name}{}", line.split_once('~')?.1));
    entries().flat_map(move |(name, lines)| lines.filter_map(move |line| of(name, line)))
}

#[test]
fn every_rule_that_stops_has_an_example_and_every_example_gets_its_rule() {
    let bench = Bench::new();
    let mut wrong = Vec::new();
    for (name, lines) in entries() {
        for line in lines.filter(|line| !line.starts_with("like ")) {
            let rule = Program::default().with_line(line).unwrap().rules.pop();
            let Some(Rule { does: Does::Risk(risk), .. }) = rule else { continue };
            let Some((_, example)) = line.split_once('~') else {
                assert!(risk.level() < Level::L4, "{name} {line}");
                continue;
            };
            let script = bench.analyse(&format!("{name}{example}"));
            if script.strictest().unwrap().rule() != risk.word() {
                wrong.push(format!("{name} {line}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
}
