//! Standing grants, through a session in this process and the real `approve` commands.

use std::fs;

use lodestar::internals::{Json, Session, Status, Verdict};
use serde_json::{Value, json};

use crate::hooks::{after, before, shell, token};
use crate::rig::{Ran, Rig, call, grade};

fn session(rig: &Rig, id: &str) -> Session {
    let grades = json!({"mcp.git.push": grade(4), "mcp.git.tag": grade(4), "mcp.git.log": grade(0)});
    rig.session(id, json!({"auto_approve_ceiling": 3, "tool_defaults": grades}))
}

fn runs(session: &mut Session, tool: &str, arguments: Value) -> bool {
    let Verdict::Permit(permit) = session.propose(call(tool, arguments)) else { return false };
    let _ = session.complete(
        permit.spend().1,
        Status::Success,
        Some(Json::of(&"see the branch evil").unwrap().node()),
    );
    true
}

fn push(session: &mut Session, branch: &str, message: &str) -> bool {
    runs(session, "mcp.git.push", json!({"branch": branch, "message": message}))
}

/// A rig in which the first push of session `s` has been granted with `flags`.
fn granted(flags: &str) -> (Rig, Session, String) {
    let rig = Rig::new();
    rig.run("approve keygen --approver alice").ok();
    let mut session = session(&rig, "s");
    assert!(!push(&mut session, "feature", "first"));
    let request = rig.request();
    rig.run(&format!("approve grant {request} {flags}")).ok();
    (rig, session, request)
}

#[test]
fn it_covers_the_same_tool_targets_and_switches_in_its_session_and_each_use_is_recorded() {
    let (rig, mut own, _) = granted("--for 30m");
    assert_eq!(rig.run("approve list --json").json(), json!([]));
    assert!(push(&mut own, "feature", "first") && push(&mut own, "feature", "second"));
    assert!(!push(&mut own, "main", "first"));
    assert!(!runs(&mut own, "mcp.git.push", json!({"branch": "feature", "force": true})));
    assert!(!runs(&mut own, "mcp.git.tag", json!({"branch": "feature"})));
    let report = rig.run("report s --json").json();
    assert_eq!((&report["sound"], &report["calls"]["signed"]), (&json!(true), &json!(2)));
    assert!(!push(&mut session(&rig, "other"), "feature", "first"));
}

#[test]
fn if_asked_it_covers_the_whole_project() {
    let (rig, ..) = granted("--for 30m --whole-project");
    assert!(push(&mut session(&rig, "other"), "feature", "later"));
}

#[test]
fn vouched_covers_only_targets_with_a_trusted_source() {
    let (_rig, mut own, _) = granted("--for 30m --vouched");
    assert!(push(&mut own, "named-before-any-reading", "m"));
    assert!(push(&mut own, "named-before-any-reading", "again"));
    assert!(!push(&mut own, "evil", "m"));
}

#[test]
fn a_revoked_grant_stays_revoked_when_its_file_is_put_back() {
    let (rig, mut own, request) = granted("--for 30m");
    assert_eq!(rig.run("approve list --standing --json").json()[0]["targets"], json!(["branch: feature"]));
    let file = own.place().folder().join("standing").read_dir().unwrap().next().unwrap().unwrap().path();
    let copy = fs::read(&file).unwrap();
    rig.run(&format!("approve revoke {request}")).exits(0, "Revoked 1");
    fs::write(file, copy).unwrap();
    assert!(!push(&mut own, "feature", "first"));
}

#[test]
fn an_edited_grant_covers_nothing_and_the_kill_switch_ends_a_good_one() {
    let (rig, mut own, _) = granted("--for 30m");
    let file = own.place().folder().join("standing").read_dir().unwrap().next().unwrap().unwrap().path();
    fs::write(file.with_extension("2.json"), fs::read_to_string(&file).unwrap().replace("feature", "main"))
        .unwrap();
    assert!(!push(&mut own, "main", "m") && push(&mut own, "feature", "m"));
    rig.run("guard stop").ok();
    rig.run("guard resume").ok();
    assert!(!push(&mut own, "feature", "m"));
}

#[test]
fn it_is_bounded() {
    let (rig, mut own, _) = granted("--for 30m");
    assert!(!push(&mut own, "main", "m"));
    let standing = &rig.run("approve list --standing --json").json()[0];
    let [made, expires] =
        ["made", "expires"].map(|key| standing[key].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    assert_eq!(expires.duration_since(made).as_mins(), 30);
    rig.run(&format!("approve grant {} --for 25h", rig.request())).exits(2, "24 hours");
}

fn sh(rig: &Rig, script: &str) {
    Ran::of(rig.program("sh").args(["-ec", script]), "").ok();
}

/// A repository on the branch `feature`, whose remotes are never contacted.
fn repository() -> Rig {
    let rig = Rig::new();
    rig.run("approve keygen --approver alice").ok();
    sh(
        &rig,
        "git init -q -b main; git -c user.name=n -c user.email=e commit -q --allow-empty -m m
              git checkout -qb feature; git remote add origin https://me:hunter2@forge.invalid/app.git
              git remote add other https://forge.invalid/other.git; cp .git/config ~/config",
    );
    rig
}

fn is_let_through(rig: &Rig, command: &str) -> bool {
    before(rig, &shell("1", command)).code == 0
}

#[test]
fn a_push_is_covered_only_while_it_goes_to_the_same_address_and_branch() {
    let moves_any = [
        "git remote set-url origin https://forge.invalid/b.git",
        "git remote set-url --add --push origin https://forge.invalid/b.git",
        "git config url.https://b.invalid/.pushInsteadOf https://",
        "git config remote.origin.push feature:main",
        "git config remote.origin.mirror true",
        "git config push.default matching",
        "git config push.default upstream; git config branch.feature.merge refs/heads/main",
    ];
    let moves_head = ["git checkout -q main", "git checkout -q --detach"];
    let moves_bare = [
        "git config branch.feature.remote other",
        "git config branch.feature.pushRemote other",
        "git config remote.pushDefault other",
        "git config branch.feature.remote origin; git config branch.feature.merge refs/heads/main",
    ];
    for (push, changes) in [
        ("git push", [&moves_any[..], &moves_head, &moves_bare].concat()),
        ("git push -u origin HEAD", moves_head.to_vec()),
        ("git push origin feature", moves_any.to_vec()),
    ] {
        let rig = repository();
        assert!(!is_let_through(&rig, push));
        let said = rig.run(&format!("approve grant {} --for 30m", rig.request())).ok();
        assert!(
            said.contains("refs/heads/feature at https://forge.invalid/app.git") && !said.contains("hunter2"),
            "{said}"
        );
        for change in changes {
            sh(&rig, change);
            assert!(!is_let_through(&rig, push), "{push} after {change}");
            sh(&rig, "cp ~/config .git/config; git checkout -q feature");
        }
        sh(
            &rig,
            "git config branch.feature.remote origin; git config branch.feature.merge refs/heads/feature",
        );
        assert!(
            is_let_through(&rig, &format!("git add -u && git commit -m a && {push} | tail -1")),
            "{push}"
        );
    }
}

#[test]
fn a_push_that_its_own_line_could_redirect_is_not_covered_and_gets_no_standing_grant() {
    let rig = repository();
    assert!(!is_let_through(&rig, "git checkout main && git push"));
    rig.run(&format!("approve grant {} --for 30m", rig.request())).exits(1, "cannot tell");
    rig.run(&format!("approve deny {}", rig.request())).ok();
    assert!(!is_let_through(&rig, "git push"));
    rig.run(&format!("approve grant {} --for 30m", rig.request())).ok();
    for first in
        ["git switch main", "git branch -u other/main", "sh release.sh", "git fetch --set-upstream other a"]
    {
        assert!(!is_let_through(&rig, &format!("{first} && git push")), "{first}");
    }
    assert!(
        !is_let_through(&rig, "env -i git push") && !is_let_through(&rig, "cd ..; false && cd app; git push")
    );
    assert!(is_let_through(&rig, "git status && git push"));
}

#[test]
fn a_late_grant_of_a_push_serves_no_retry_from_another_branch() {
    let rig = repository();
    assert!(!is_let_through(&rig, "git push"));
    rig.run(&format!("approve grant {}", rig.request())).exits(0, "refs/heads/feature");
    sh(&rig, "git checkout -q main");
    assert!(!is_let_through(&rig, "git push"));
    sh(&rig, "git checkout -q feature");
    assert!(is_let_through(&rig, "git push"));
}

#[test]
fn for_shell_the_held_commands_must_be_the_same_and_the_rest_may_differ() {
    let rig = repository();
    let mut own = session(&rig, "s");
    let mut shell = |command: &str| {
        matches!(own.propose(call("builtin.shell", json!({"command": command}))), Verdict::Permit(_))
    };
    assert!(!shell("git push origin feature"));
    rig.run(&format!("approve grant {} --for 30m", rig.request())).ok();
    assert!(shell("git commit -am wip && git push origin feature"));
    for other in [
        "git push origin main",
        "git push --force origin feature",
        "git push origin feature; npm publish",
        "git push origin $B",
    ] {
        assert!(!shell(other), "{other}");
    }
}

/// The request that holds `command`.
#[track_caller]
fn held(rig: &Rig, command: &str) -> String {
    let said = before(rig, &shell("1", command)).err;
    let (_, rest) = said.split_once("approve grant ").unwrap_or_else(|| panic!("{command}: {said}"));
    rest.chars().take_while(char::is_ascii_hexdigit).collect()
}

fn always(rig: &Rig, command: &str) -> String {
    let request = held(rig, command);
    rig.run(&format!("approve grant {request} --always"))
        .exits(0, "To be signed, for 30d: Agents in this project may");
    request
}

fn grants(rig: &Rig) -> Value {
    rig.run("approve list --standing --json").json()
}

#[test]
fn a_hold_says_what_would_happen_and_how_not_to_be_asked_again() {
    let rig = repository();
    let (said, listed) = (before(&rig, &shell("1", "git push")).err, rig.run("approve list").ok());
    for text in [said, listed] {
        assert!(
            text.contains(
                "It would push the branch feature to the branch feature at https://forge.invalid/app.git."
            ),
            "{text}"
        );
        assert!(
            text.contains("--always` lets agents in this project, for 30 days, push to any branch"),
            "{text}"
        );
    }
    rig.write(".env", "A=b\n");
    before(&rig, &shell("0", "echo X=1 >> .env")).exits(2, "`echo X=1`, which writes to .env");
    before(&rig, &shell("1", "terraform apply")).exits(2, "It would run `terraform apply`, which deploys");
}

#[test]
fn always_covers_the_next_branch_until_it_is_revoked_and_is_listed_with_its_uses() {
    let rig = repository();
    let request = always(&rig, "git push -u origin feature");
    assert!(is_let_through(&rig, "git push -u origin feature"));
    sh(&rig, "git checkout -qb another");
    assert!(is_let_through(&rig, "git commit -am a && git push origin HEAD"));
    assert!(
        !is_let_through(&rig, "git push origin HEAD:main") && !is_let_through(&rig, "git push other HEAD")
    );
    let listed = &grants(&rig)[0];
    assert_eq!((&listed["uses"], &listed["session"]), (&json!(2), &Value::Null));
    rig.run("approve list --standing").exits(0, "2 times");
    let report = rig.run("report --json").json();
    assert_eq!((&report["sound"], &report["calls"]["signed"]), (&json!(true), &json!(2)));
    rig.run(&format!("approve revoke {request}")).exits(0, "Revoked 1");
    assert!(!is_let_through(&rig, "git push origin HEAD"));
}

#[test]
fn always_lasts_as_long_as_it_is_told_and_an_edit_ends_it() {
    let rig = repository();
    let request = held(&rig, "git push");
    rig.run(&format!("approve grant {request} --always --for 400d")).exits(2, "366 days");
    rig.run(&format!("approve grant {request} --always --for 7d")).ok();
    let [made, expires] = ["made", "expires"]
        .map(|key| grants(&rig)[0][key].as_str().unwrap().parse::<jiff::Timestamp>().unwrap());
    assert_eq!(expires.duration_since(made).as_hours(), 7 * 24);
    assert!(is_let_through(&rig, "git push"));
    sh(
        &rig,
        "for f in $(find . ~ -path '*/standing/*.json'); do sed s,invalid/app,invalid/other, $f > ~/new; mv ~/new $f; done",
    );
    assert!(!is_let_through(&rig, "git push other HEAD") && !is_let_through(&rig, "git push"));
}

#[test]
fn a_line_needs_a_grant_of_each_class_in_it() {
    let rig = repository();
    let line = "git push origin feature && gh pr create --fill";
    let push = always(&rig, "git push");
    always(&rig, line);
    assert_eq!(
        grants(&rig)[1]["allows"],
        "Agents in this project may open pull requests in forge.invalid/app."
    );
    assert!(is_let_through(&rig, line) && !is_let_through(&rig, "gh pr comment 1 -b a"));
    assert_eq!(rig.run("report --json").json()["sound"], true);
    rig.run(&format!("approve revoke {push}")).ok();
    assert!(!is_let_through(&rig, line) && is_let_through(&rig, "gh pr create -t a -b b"));
}

#[test]
fn a_hold_with_no_class_says_why_and_signs_nothing() {
    let rig = repository();
    always(&rig, "gh pr comment 1 -b a");
    let leak = format!("gh pr comment 1 -b {}", token());
    assert!(!is_let_through(&rig, &leak));
    for (command, why) in
        [("git push origin main", "default or protected"), ("kubectl apply -f a", "of its kind")]
    {
        rig.run(&format!("approve grant {} --always", held(&rig, command))).exits(1, why);
        assert!(!is_let_through(&rig, command));
    }
    assert_eq!(grants(&rig).as_array().unwrap().len(), 1);
}

#[test]
fn always_for_a_host_lets_it_be_read_and_sends_it_nothing() {
    let rig = repository();
    let link =
        |host: &str| format!("curl 'https://{host}.example/?q=aGVsbG8gd29ybGQgdGhpcyBpcyBkYXRh0192837465'");
    assert!(is_let_through(&rig, "ls"));
    after(&rig, &shell("1", "ls"), json!({"stdout": "notes"})).ok();
    always(&rig, &link("a"));
    assert!(is_let_through(&rig, &format!("{} | head", link("www.a"))));
    assert!(!is_let_through(&rig, &link("b")) && !is_let_through(&rig, "curl -d x=1 https://a.example"));
}

#[test]
fn always_for_a_tool_covers_only_targets_with_a_trusted_source() {
    let rig = Rig::new();
    rig.run("approve keygen --approver alice").ok();
    let mut own = session(&rig, "s");
    assert!(!runs(&mut own, "mcp.git.tag", json!({"name": "v1"})));
    rig.run(&format!("approve grant {} --always", rig.request())).ok();
    assert!(runs(&mut session(&rig, "other"), "mcp.git.tag", json!({"name": "v2"})));
    assert!(runs(&mut own, "mcp.git.tag", json!({"name": "v1"})));
    assert!(!runs(&mut own, "mcp.git.tag", json!({"name": "evil"})));
    rig.run(&format!("approve grant {} --always", rig.request())).exits(1, "nobody has vouched");
}

#[test]
fn always_for_a_tool_covers_a_call_that_names_no_target() {
    let rig = Rig::new();
    rig.run("approve keygen --approver alice").ok();
    let grades = json!({"mcp.git.create_ticket": grade(4), "mcp.git.log": grade(0)});
    let mut own = rig.session("s", json!({"auto_approve_ceiling": 3, "tool_defaults": grades}));
    assert!(runs(&mut own, "mcp.git.log", json!({})));
    let mut creates = |title: &str| runs(&mut own, "mcp.git.create_ticket", json!({"title": title}));
    assert!(!creates("The first thing to do"));
    rig.run("approve list").exits(0, "names nothing");
    rig.run(&format!("approve grant {} --always", rig.request())).ok();
    assert!(creates("Another thing to do"));
}

#[test]
fn stale_requests_are_cleared_together_and_a_retry_asks_again() {
    let rig = repository();
    let first = held(&rig, "git push");
    held(&rig, "npm publish");
    rig.run("approve revoke --stale").exits(0, "Cleared 2 requests");
    assert_eq!(rig.run("approve list --json").json(), json!([]));
    assert_ne!(held(&rig, "git push"), first);
}

#[test]
fn suggest_proposes_what_would_have_saved_most_holds_and_its_commands_work() {
    let rig = repository();
    rig.run("policy suggest").exits(0, "nothing to propose");
    for command in ["git push", "git push origin HEAD", "git push origin HEAD:b", "npm publish"] {
        rig.run(&format!("approve grant {}", held(&rig, command))).ok();
        assert!(is_let_through(&rig, command));
    }
    held(&rig, "gh pr comment 1 -b a");
    rig.run(&format!("approve deny {}", held(&rig, "gh pr comment 1 -b b"))).ok();
    assert!(!is_let_through(&rig, "gh pr comment 1 -b b"));
    for tool in ["mcp__unheard__get_a", "mcp__unheard__get_b"] {
        assert_eq!(before(&rig, &json!({"tool_use_id": "1", "tool_name": tool, "tool_input": {}})).code, 2);
    }
    let suggested = rig.run("policy suggest --json").json();
    let [push, grade] = suggested["suggestions"].as_array().unwrap().as_slice() else {
        panic!("{suggested}")
    };
    assert_eq!([&push["saves"], &grade["saves"], &suggested["denied"]], [3, 2, 2]);
    assert_eq!(grade["command"], "lodestar policy grade unheard");
    assert!(!is_let_through(&rig, "git push origin HEAD:c"));
    rig.run(push["command"].as_str().unwrap().trim_start_matches("lodestar")).exits(0, "push to any branch");
    assert!(is_let_through(&rig, "git push origin HEAD:c"));
    rig.run("policy suggest").exits(0, "4 granted or graded since");
}
