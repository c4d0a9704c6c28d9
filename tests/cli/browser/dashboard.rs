//! The dashboard when things go wrong, pile up, or change under the reader.

use lodestar::internals::{Session, Status, Verdict};
use serde_json::json;

use super::chromium::Chromium;
use crate::report::{act, config};
use crate::rig::{Rig, call};
use crate::view::Served;

pub fn open(rig: &Rig, served: &Served) -> Chromium {
    let mut browser = Chromium::start(rig);
    browser.emulate(1400, 900, "light");
    browser.open(&served.url);
    browser.until("document.querySelector('#status').textContent == 'Live'");
    browser
}

/// A condition: the first element that matches has `words`, and nothing covers it or keeps it off the screen.
pub fn in_view(selector: &str, words: &str) -> String {
    format!(
        "(e => {{ const r = e?.getBoundingClientRect(); return !!r && e.textContent.includes({words:?}) \
         && e.contains(document.elementFromPoint(r.left + r.width / 2, r.top + r.height / 2)) }})\
         (document.querySelector({selector:?}))"
    )
}

fn read(session: &mut Session, words: &str) {
    act(session, "mcp.s.read", json!({"n": words}), "");
}

fn busy(rig: &Rig, id: &str, calls: usize) -> Session {
    let mut session = rig.session(id, config());
    (0..calls).for_each(|n| read(&mut session, &format!("{id} call {n}.")));
    session
}

fn press_enter(browser: &mut Chromium) {
    browser.send("Input.dispatchKeyEvent", json!({"type": "keyDown", "key": "Enter"}));
}

#[test]
#[ignore = "needs Chromium"]
fn a_stop_that_failed_says_so_until_one_succeeds() {
    let rig = Rig::new();
    let _session = busy(&rig, "s", 1);
    let served = Served::view(&rig);
    let mut browser = open(&rig, &served);
    let stop = |browser: &mut Chromium| ["#stop", "#really"].map(|button| browser.click(button));

    // The switch cannot be written while a folder has its name. It counts as thrown for as long as that lasts.
    let switch = rig.home.join(".lodestar/stopped.json");
    browser.eval("window.send = fetch, window.fetch = (url, how) => url.includes('overview') ? new Promise(go => (window.held ??= []).push(() => go(send(url, how)))) : send(url, how)");
    browser.until("!!window.held");
    std::fs::create_dir(&switch).unwrap();
    stop(&mut browser);
    browser.until(&in_view("#unstopped", "cannot write"));
    std::fs::remove_dir(&switch).unwrap();
    let mut other = busy(&rig, "later", 1);
    browser.eval("window.fetch = send, held.forEach(go => go())");
    browser.until("sessions.textContent.includes('later')");
    assert_eq!(browser.eval(&in_view("#unstopped", "Not stopped")), true);

    stop(&mut browser);
    browser.until(&format!("unstopped.hidden && {}", in_view("#stopped", "stopped from the dashboard")));
    assert!(matches!(other.propose(call("mcp.s.read", json!({}))), Verdict::Refused(_)));
    rig.run("guard resume").ok();
    browser.until("!document.querySelector('#stop').hidden");
    drop(served);
    stop(&mut browser);
    browser.until(&[in_view("#unstopped", "lodestar guard stop"), in_view("#status", "Offline")].join("&&"));
    browser.capture("Page.captureScreenshot", "dashboard-unstopped.png");
}

#[test]
#[ignore = "needs Chromium"]
fn a_hold_a_kill_file_a_stop_and_a_lost_log_show_wherever_the_page_is_scrolled_to() {
    let rig = Rig::new();
    let mut settings = config();
    settings["kill_files"] = json!(["HALT"]);
    let mut session = rig.session("s", settings);
    (0..80).for_each(|n| read(&mut session, &n.to_string()));
    let served = Served::view(&rig);
    let mut browser = open(&rig, &served);
    browser.until("scrollTo(0, 1500), scrollY == 1500");

    act(&mut session, "mcp.s.push", json!({"to": "there"}), "");
    browser.until(&in_view("#waiting", "1 waiting"));
    browser.click("#waiting");
    browser.until(&in_view("#facts .exact", "there"));
    browser.click("#back");
    let file = rig.write("HALT", "");
    browser.until(&[in_view(".kill-file", file.to_str().unwrap()), in_view("#status", "Stopped")].join("&&"));
    std::fs::remove_file(file).unwrap();
    browser.until(&in_view("#status", "Live"));
    rig.run("guard stop --reason leak").ok();
    browser.until(
        &[in_view("#stopped", "(leak)"), in_view("#status", "Stopped"), "scrollY > 1000".into()].join("&&"),
    );

    assert_eq!(browser.count("#verdict h2"), 1);
    std::fs::remove_file(session.place().records()).unwrap();
    browser.until(&in_view("#problem", "log is gone"));
    assert_eq!(browser.count("#verdict h2"), 0);
}

#[test]
#[ignore = "needs Chromium"]
fn the_hold_that_an_agent_waits_for_comes_first_and_each_says_where_it_is() {
    let mut rig = Rig::new();
    let mut old = busy(&rig, "old", 0);
    (0..22).for_each(|n| act(&mut old, "mcp.s.push", json!({"n": n}), ""));
    let mut settings = config();
    settings["approval_timeout_ms"] = 600_000.into();
    settings["approvals"] = json!({"authorized_keys": [rig.keygen("alice")]});
    rig.dir.set_file_name("other");
    rig.write("notes", "");
    let mut live = rig.session("live", settings);
    let _waits = live.propose(call("mcp.s.push", json!({"n": 21})));
    let served = Served::view(&rig);
    let mut browser = open(&rig, &served);
    browser.until(&[in_view(".hold", "The agent waits"), in_view("#verdict h2", "")].join("&&"));
    assert_eq!(browser.count(".hold"), 23);
    for (row, folder, session) in [(1, "/other", "live"), (2, "/app", "old")] {
        let row = format!(".hold:nth-child({row})");
        browser.until(&[in_view(&row, "21"), in_view(&row, folder), in_view(&row, session)].join("&&"));
        browser.click(&format!("{row} .where a"));
        browser.until(&in_view("#head", session));
    }
    browser.capture("Page.captureScreenshot", "dashboard-holds.png");
    browser.assert_untroubled(&served.origin());
}

#[test]
#[ignore = "needs Chromium"]
fn the_feed_has_the_right_rows_after_any_search() {
    let rig = Rig::new();
    let (_first, mut second) = (busy(&rig, "first", 3), busy(&rig, "second", 5));
    let served = Served::view(&rig);
    let mut browser = open(&rig, &served);
    browser.until("calls.children.length == 5");
    browser.click("#pause");
    read(&mut second, "while paused");
    browser.search("while paused");
    press_enter(&mut browser);
    browser.until("calls.children.length == 1");
    browser.eval("search.value = '', search.dispatchEvent(new Event('input', {bubbles: true}))");
    assert_eq!(browser.count("#calls .call"), 5);
    browser.click("#pause");
    browser.until("calls.children.length == 6");

    // The result is held up until the other session is shown.
    browser.eval("window.send = fetch, window.fetch = (url, how) => url.includes('/search') ? send(url, how).then(r => r.json()).then(rows => new Promise(go => (window.go = () => go({ok: true, json: () => rows})))) : send(url, how)");
    browser.search("call 1.");
    press_enter(&mut browser);
    browser.until("!!window.go");
    browser.click("#sessions a:nth-child(2)");
    browser.until("calls.textContent.includes('first call')");
    browser.eval("go()");
    assert_eq!(browser.eval("calls.textContent.includes('second')"), false);
    assert_eq!(browser.count("#calls .call"), 1);
    browser.assert_untroubled(&served.origin());
}

#[test]
#[ignore = "needs Chromium"]
fn focus_and_the_open_call_stay_where_they_are_as_a_session_goes_on() {
    let rig = Rig::new();
    let (mut session, _latest) = (busy(&rig, "busy", 20), busy(&rig, "latest", 1));
    let served = Served::view(&rig);
    let mut browser = open(&rig, &served);
    browser.eval("window.own = document.querySelector('#sessions a:nth-child(2)'), own.focus(), own.click()");
    read(&mut session, "one more");
    browser.until("calls.textContent.includes('one more') && own.textContent.includes('21 calls')");
    assert_eq!(browser.eval("document.activeElement == own && sessions.firstElementChild == own"), true);

    browser.eval("own = calls.children[2].querySelector('summary'), own.focus(), own.click()");
    let top = "Math.round(own.getBoundingClientRect().top / 4)";
    let before = browser.eval(top).as_i64().unwrap();
    act(&mut session, "mcp.s.push", json!({}), "");
    (0..120).for_each(|n| read(&mut session, &format!("flood {n}.")));
    browser.until("calls.textContent.includes('flood 119.') && !!document.querySelector('.hold')");
    assert_eq!(browser.eval("document.activeElement == own && own.parentNode.open"), true);
    let after = browser.eval(top).as_i64().unwrap();
    assert!((after - before).abs() <= 1, "{before} {after}");
}

#[test]
#[ignore = "needs Chromium"]
fn every_session_is_within_reach_and_an_empty_page_says_what_to_do() {
    let rig = Rig::new();
    let served = Served::view(&rig);
    let mut browser = open(&rig, &served);
    browser.until(&in_view("#nothing", "lodestar init"));
    browser.capture("Page.captureScreenshot", "dashboard-empty.png");
    for id in ["q1", "q2"] {
        rig.session(id, json!({"project_id": "quiet"})).idle();
    }
    (0..55).for_each(|n| rig.session(&format!("s{n}"), json!({"project_id": "loud"})).idle());
    browser.until("sessions.textContent.includes('s54') && sessions.textContent.includes('q2')");
    assert_eq!([browser.count("#sessions a"), browser.count("#nothing *")], [51, 0]);
    browser.click("#older");
    browser.until("sessions.children.length == 57");
    browser.eval("projects.value = 'quiet', projects.dispatchEvent(new Event('change'))");
    browser.until("sessions.children.length == 2");

    browser.new_tab();
    browser.open(&served.origin());
    browser.until("sessions.textContent.includes('s54')");
    let mistyped = Served::with(&rig, "--port 0 --project quite");
    browser.open(&mistyped.url);
    browser.until(&[in_view("#nothing", "for project quite"), in_view("#nothing", "loud, quiet")].join("&&"));
}

#[test]
#[ignore = "needs Chromium"]
fn a_search_for_failed_finds_a_call_as_it_fails_and_after_it_has_left_the_feed() {
    let rig = Rig::new();
    let mut session = busy(&rig, "s", 2);
    let Verdict::Permit(running) = session.propose(call("mcp.s.read", json!({"n": "doomed"}))) else {
        panic!()
    };
    let served = Served::view(&rig);
    let mut browser = open(&rig, &served);
    browser.until("calls.textContent.includes('doomed')");
    browser.search("failed");
    assert_eq!(browser.count("#calls .call"), 0);
    let _ = session.complete(running.spend().1, Status::Failure, None);
    browser.until("document.querySelectorAll('#calls .call:not([hidden])').length == 1");

    (0..210).for_each(|n| read(&mut session, &format!("later {n}.")));
    browser.until("calls.textContent.includes('later 209.') && !calls.textContent.includes('doomed')");
    press_enter(&mut browser);
    browser.until("calls.children.length == 1 && calls.textContent.includes('doomed')");
}
