//! The report's page with a long session, and on paper.

use super::*;
use crate::rig::Ran;

#[test]
#[ignore = "needs Chromium"]
fn every_call_of_a_long_session_can_be_found() {
    let rig = Rig::new();
    let mut session = rig.session("s", config());
    for number in 0..1500 {
        let Verdict::Permit(permit) =
            session.propose(call("mcp.s.read", json!({"path": format!("f{number}.rs")})))
        else {
            panic!("a read was refused");
        };
        let status = if number == 900 { Status::Failure } else { Status::Success };
        let _ = session.complete(permit.spend().1, status, Some(Json::of(&"no such file").unwrap().node()));
    }
    let (mut browser, shown) =
        (open_report(&rig, ""), "calls.querySelector('details:not([hidden]) .gist').textContent");
    browser.search("F750.rs");
    assert_eq!((browser.count("#calls .call"), browser.eval(shown)), (1.into(), "path: f750.rs".into()));
    browser.search("no such file");
    assert_eq!((browser.count("#calls .call"), browser.eval(shown)), (1.into(), "path: f900.rs".into()));
    browser.search(".rs");
    browser.click("[value=failed]");
    assert_eq!((browser.count("#calls .call"), browser.eval(shown)), (1.into(), "path: f900.rs".into()));
    browser.assert_untroubled("file://");
}

#[test]
#[ignore = "needs Chromium and pdftotext"]
fn paper_has_file_names_and_whole_commands() {
    let rig = Rig::new();
    let mut session = rig.session("s", json!({"policy": {"builtin": true}}));
    let file = rig.dir.join(format!("{}needle.rs", "a-long-folder-name/".repeat(8)));
    act(&mut session, "builtin.read", json!({"file_path": file}), "");
    act(
        &mut session,
        "builtin.shell",
        json!({"command": format!("echo {}last-word", "word ".repeat(60))}),
        "",
    );
    open_report(&rig, "").capture("Page.printToPDF", "paper.pdf");
    let pdf = format!("{}/paper.pdf", env!("CARGO_TARGET_TMPDIR"));
    let text = Ran::of(rig.program("pdftotext").args(["-raw", &pdf, "-"]), "").ok();
    let timeline: String =
        text.split_once("Timeline").unwrap().1.split("Beliefs").next().unwrap().split_whitespace().collect();
    assert!(timeline.contains("needle.rs") && timeline.contains("wordlast"), "{text}");
    assert!(!timeline.contains(rig.dir.to_str().unwrap()), "{text}");
}
