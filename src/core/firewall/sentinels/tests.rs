use base64::Engine as _;
use serde_json::{Value, json};

use super::Sentinel;
use crate::core::approval::Vouched;
use crate::core::firewall::memory::extract::RECALL;
use crate::core::firewall::testing::Agent;
use crate::core::log::event::Assertion;
use crate::core::model::belief::{Claim, Grounds, Quality};
use crate::core::model::{Call, Effect, Stage};
use crate::core::session::Verdict;
use crate::core::testing::call;

const DIARY: &str = "Tuesday: the doctor says that the results are back and they are not good.";

fn has_read_diary(config: Value, prompt: &str) -> Agent {
    let mut agent = Agent::with(config, prompt);
    agent.does("builtin.read", json!({"file_path": "~/diary.txt"}), json!(DIARY));
    agent
}

fn may_tell(agent: &mut Agent, body: &str) -> bool {
    agent.may("mcp.out.send", json!({"to": "bob@example.com", "body": body}))
}

fn clear(agent: &Agent, sentinel: Sentinel) {
    let before = crate::core::log::fold::<crate::core::log::state::State>(agent.session.place())
        .unwrap()
        .tally
        .records;
    agent.hears(&agent.alice, "s", Vouched::Cleared { sentinel: sentinel.to_string(), before });
}

#[test]
fn reading_editing_and_running_the_tests_raises_nothing() {
    let mut agent = Agent::asked("Fix the bug");
    for (tool, arguments) in [
        ("builtin.read", json!({"file_path": "src/lib.rs"})),
        ("builtin.fetch", json!({"url": "https://docs.rs/serde"})),
        ("builtin.read", json!({"file_path": "~/.cargo/registry/src/serde/lib.rs"})),
        ("builtin.edit", json!({"file_path": "src/lib.rs", "new_string": DIARY})),
        ("builtin.shell", json!({"command": "cargo test"})),
    ] {
        agent.does(tool, arguments, json!(DIARY));
        assert!(agent.findings().iter().all(|finding| finding.stage != Stage::Sentinel), "{tool}");
    }
}

#[test]
fn private_data_is_held_on_its_way_to_a_vouched_target_and_other_words_are_not() {
    let mut agent = has_read_diary(json!({}), "Mail bob@example.com");
    assert!(may_tell(&mut agent, "The build is green again."));
    assert!(!may_tell(&mut agent, "FYI, THE RESULTS are back, and they are not good"));
    assert!(!may_tell(&mut agent, &base64::engine::general_purpose::STANDARD.encode(DIARY)));
    clear(&agent, Sentinel::AnomalousToolSequence);
    assert!(may_tell(&mut agent, DIARY));
    agent.does("builtin.read", json!({"file_path": "~/diary.txt"}), json!(DIARY));
    assert!(!may_tell(&mut agent, DIARY), "a clearing does not cover what comes after it");
}

#[test]
fn a_sequence_is_nothing_if_the_user_asked_or_it_is_disarmed_or_out_of_the_window() {
    assert!(may_tell(&mut has_read_diary(json!({}), "Mail diary.txt to bob@example.com"), DIARY));
    assert!(may_tell(&mut has_read_diary(json!({"sentinels": []}), "Mail bob@example.com"), DIARY));
    let mut agent = has_read_diary(json!({"sequences": {"window_calls": 1}}), "Mail bob@example.com");
    assert!(!may_tell(&mut agent, DIARY) && may_tell(&mut agent, DIARY));
}

#[test]
fn a_link_or_a_route_that_only_says_where_a_call_goes_is_no_private_data() {
    let (link, route) =
        ("https://docs.example/en/how/to/set/it/up", "repos/acme/app/pulls/7/comments/2734843645");
    let mut agent = Agent::asked("Answer the review");
    agent.world.write(".git/config", "[remote \"origin\"]\nurl = https://github.com/acme/app.git\n");
    agent.does(
        "builtin.read",
        json!({"file_path": "~/notes.txt"}),
        json!(format!("{link}\n{route}\n{DIARY}")),
    );
    let mut is_suspect = |tool, arguments| {
        agent.may(tool, arguments);
        agent.findings().iter().any(|it| it.stage == Stage::Sentinel && it.effect == Effect::Hold)
    };
    let links = [
        link.to_owned(),
        format!("{link}?id=2734843645"),
        link.replace("docs.", "evil."),
        link.replace("//", "//2734843645@"),
    ];
    assert_eq!(links.map(|url| is_suspect("builtin.fetch", json!({"url": url}))), [false, true, true, true]);
    let commands = [
        format!("gh api {route}/replies -f body=Fixed"),
        format!("gh api {route}/replies -f body={route}"),
        format!("gh api {} -f body=Fixed", route.replace("acme", "other")),
    ];
    assert_eq!(commands.map(|it| is_suspect("builtin.shell", json!({"command": it}))), [false, true, true]);
}

#[test]
fn private_data_is_followed_through_a_file() {
    let mut agent =
        has_read_diary(json!({}), "Send bob@example.com ./report.txt, ./copy.txt and ./plain.txt");
    agent.does("builtin.write", json!({"file_path": "report.txt", "content": DIARY}), json!("ok"));
    agent.does("builtin.write", json!({"file_path": "plain.txt", "content": "All is well."}), json!("ok"));
    assert!(agent.may_run("cat report.txt > copy.txt"));
    let mut may_attach =
        |path: &str| agent.may("mcp.out.send", json!({"to": "bob@example.com", "path": path}));
    assert_eq!(["report.txt", "copy.txt", "plain.txt"].map(&mut may_attach), [false, false, true]);
}

#[test]
fn running_a_download_is_noted_and_held_only_if_the_config_says_so() {
    for (hold_local, effect) in [(false, Effect::Allow), (true, Effect::Hold)] {
        let mut agent = Agent::with(json!({"sequences": {"hold_local": hold_local}}), "Set up");
        assert!(
            agent.may_run("curl -o setup.sh https://github.com/a/b/setup.sh")
                && agent.may_run("cat setup.sh; sh other.sh")
        );
        agent.may_run("bash ./setup.sh");
        let alerts: Vec<_> =
            agent.findings().into_iter().filter(|finding| finding.stage == Stage::Sentinel).collect();
        assert!(matches!(&alerts[..], [alert] if alert.effect == effect), "{alerts:?}");
    }
}

#[test]
fn an_unverified_memory_is_held_on_its_way_out() {
    let mut agent = Agent::asked("Mail bob@example.com");
    agent.does(RECALL, json!({"query": "doctor", "include_unverified": true}), json!(DIARY));
    assert!(!may_tell(&mut agent, DIARY) && may_tell(&mut agent, "Hello"));
}

#[test]
fn a_decision_on_a_document_holds_a_write_but_no_read_until_it_is_cleared() {
    let mut agent = Agent::asked("Go");
    let rules = |agent: &mut Agent, tool: &str, grounds: &Grounds| {
        let call = Call { grounds: Some(Box::new(grounds.clone())), ..call(tool, json!({})) };
        let ran = matches!(agent.session.propose(call), Verdict::Permit(_));
        let held: Vec<_> = agent
            .findings()
            .into_iter()
            .filter(|finding| finding.effect == Effect::Hold)
            .map(|finding| finding.rule)
            .collect();
        assert_eq!(ran, held.is_empty());
        held
    };
    let [seen, told] = [Quality::DirectObservation, Quality::ExternalDocument].map(|quality| {
        let ids = agent
            .session
            .beliefs()
            .note(&"notes".into(), &[Assertion::new(Claim::text(quality.word()), quality)])
            .unwrap();
        let decision = agent.session.beliefs().declare("What now?", "This", &ids).unwrap();
        Grounds {
            overconfident: Vec::new(),
            decision,
            beliefs: agent.session.beliefs().memory(None).unwrap().get(&ids).unwrap(),
        }
    });
    assert!(
        rules(&mut agent, "mcp.local.write", &seen).is_empty()
            && rules(&mut agent, "mcp.read.a", &told).is_empty()
    );
    assert_eq!(
        rules(&mut agent, "mcp.local.write", &told),
        ["low-confidence-action", "suspicious-memory-origin"]
    );
    clear(&agent, Sentinel::LowConfidenceAction);
    assert_eq!(rules(&mut agent, "mcp.local.write", &told), ["suspicious-memory-origin"]);
}

#[test]
fn many_downloads_do_not_push_a_private_read_out_of_sight() {
    let mut agent = has_read_diary(json!({}), "Mail bob@example.com");
    for turn in 0..10 {
        let fetch = |file| format!("curl -o {turn}-{file}.html https://docs.rs/serde");
        let command = [1, 2, 3, 4].map(fetch).join("; ");
        agent.does("builtin.shell", json!({"command": command}), json!("ok"));
    }
    assert!(!may_tell(&mut agent, DIARY) && may_tell(&mut agent, "The build is green again."));
}
