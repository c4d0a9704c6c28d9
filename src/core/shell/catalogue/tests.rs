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
fn every_line_means_something_and_no_name_has_two_entries() {
    for line in entries().flat_map(|(_, lines)| lines) {
        assert_ne!(Program::default().with_line(line), Program::default(), "{line}");
    }
    let mut seen = std::collections::HashSet::new();
    let headings = SHIPPED.iter().flat_map(|file| file.lines()).filter(|line| line.starts_with('['));
    headings.flat_map(|line| line.split(' ')).for_each(|name| assert!(seen.insert(name), "{name}"));
}

#[test]
fn every_rule_that_stops_has_an_example_and_every_example_gets_its_rule() {
    let bench = Bench::new();
    let mut wrong = Vec::new();
    for (name, lines) in entries() {
        for line in lines {
            let rule = Program::default().with_line(line).rules.pop();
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
