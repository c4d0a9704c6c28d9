use std::fs;
use std::os::unix::fs::PermissionsExt as _;

use lodestar::guard::ActorId;
use lodestar::internals::{
    Answer, Approver, Content, Json, Logs, PrivateKey, RecentRequests, Resolution, Session, Signer, Verdict,
};
use serde_json::{Value, json};

use crate::hooks::{before, shell, token};
use crate::rig::{Rig, call, grade};

fn session(rig: &Rig, pins: Value) -> Session {
    let config = json!({
        "project_id": "my-project",
        "approvals": {"authorized_keys": pins},
        "tool_defaults": {"mcp.git.push": grade(4)},
    });
    rig.session("s", config)
}

fn pushes(session: &mut Session) -> bool {
    matches!(
        session.propose(call("mcp.git.push", json!({"branch": "main\u{1b}[2K\u{202e}"}))),
        Verdict::Permit(_)
    )
}

#[test]
fn the_three_lines_of_the_guide_release_a_call() {
    let rig = Rig::new();
    let pin = rig.run("approve keygen --approver alice --out ~/.lodestar/alice").json();
    let key = rig.home.join(".lodestar/alice.key");
    assert_eq!(key.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let mut session = session(&rig, json!([pin]));
    assert!(!pushes(&mut session));

    let listed = rig.run("approve list --project my-project").ok();
    assert!(
        listed.contains("mcp.git.push") && listed.contains("L4") && listed.contains(r"main\u001b[2K\u{202e}"),
        "{listed}"
    );
    rig.run(&format!(
        "approve grant {} --approver alice --key {} --project my-project",
        rig.request(),
        key.display()
    ))
    .ok();
    assert_eq!(rig.run("approve list --json").json(), json!([]));
    assert!(pushes(&mut session));
    assert!(!pushes(&mut session));
}

#[test]
fn keygen_never_overwrites() {
    let rig = Rig::new();
    rig.keygen("alice");
    let before = fs::read(rig.home.join("alice.key")).unwrap();
    rig.run("approve keygen --approver alice --out ~/alice").exits(1, "never overwritten");
    assert_eq!(fs::read(rig.home.join("alice.key")).unwrap(), before);
}

#[test]
fn a_key_made_after_the_hold_serves_a_door_that_pins_none_from_any_folder() {
    let rig = Rig::new();
    let mut session = session(&rig, json!([]));
    assert!(!pushes(&mut session));
    let request = rig.request();
    rig.run(&format!("approve grant {request}")).exits(4, "approve keygen");
    rig.run("approve keygen --approver alice").ok();
    crate::rig::Ran::of(rig.command(&["approve", "grant", &request[..5]]).current_dir("/"), "").ok();
    assert!(pushes(&mut session));
}

#[test]
fn a_strangers_grant_exits_4_releases_nothing_and_is_recorded() {
    let rig = Rig::new();
    let mut session = session(&rig, json!([rig.keygen("alice")]));
    rig.keygen("eve");
    assert!(!pushes(&mut session));
    rig.answer("grant", &rig.request(), "eve").exits(4, "no key is pinned for eve");
    assert!(!pushes(&mut session));
    assert!(rig.records().iter().any(|record| record["type"] == "approval.rejected@1"));
    rig.answer("grant", &rig.request(), "alice").ok();
    assert!(pushes(&mut session));
}

#[test]
fn a_grant_can_be_revoked_until_it_is_spent_and_putting_it_back_revives_nothing() {
    for is_recorded in [false, true] {
        let rig = Rig::new();
        let mut session = session(&rig, json!([rig.keygen("alice")]));
        assert!(!pushes(&mut session));
        let request = rig.request();
        rig.run(&format!("approve revoke {request}")).exits(3, "no grant");
        rig.answer("grant", &request, "alice").exits(0, "serves its retry");
        let letter = session.place().mailbox().read_dir().unwrap().next().unwrap().unwrap().path();
        let copy = fs::read(&letter).unwrap();
        if is_recorded {
            drop(session.propose(call("mcp.git.push", json!({}))));
        }
        rig.answer("deny", &request, "alice").exits(0, "approve revoke");
        rig.run(&format!("approve revoke {}", &request[..6])).exits(0, "Revoked 1 grant");
        assert!(!pushes(&mut session));
        fs::write(letter, copy).unwrap();
        assert!(!pushes(&mut session));
        rig.run("report").exits(0, "was revoked");

        let listed = rig.run("approve list --json").json();
        let again = listed.as_array().unwrap().last().unwrap()["request_id"].as_str().unwrap();
        rig.answer("grant", again, "alice").ok();
        assert!(pushes(&mut session));
        rig.run(&format!("approve revoke {again}")).exits(1, "no unspent grant");
    }
}

#[test]
fn a_grant_by_a_key_that_was_swapped_in_and_out_fails_the_report() {
    for swaps_before_the_session in [false, true] {
        let (rig, thief) = (Rig::new(), Rig::new());
        let pins = |rig: &Rig| rig.home.join(".lodestar/approvers.json");
        for user in [&rig, &thief] {
            user.run("approve keygen --approver alice").ok();
        }
        let real = fs::read(pins(&rig)).unwrap();
        let push = || before(&rig, &shell("1", "git push")).code;
        if !swaps_before_the_session {
            assert_eq!(push(), 2);
        }
        fs::copy(pins(&thief), pins(&rig)).unwrap();
        assert_eq!(push(), 2);
        rig.run(&format!(
            "approve grant {} --key {}/.lodestar/keys/alice.key",
            rig.request(),
            thief.home.display()
        ))
        .ok();
        assert_eq!(push(), 0);
        let report = rig.run("report --check").ok();
        assert_eq!(report.contains("The pinned keys changed"), !swaps_before_the_session, "{report}");

        fs::write(pins(&rig), real).unwrap();
        rig.run("report --check").exits(1, "granted by a key that is NO LONGER PINNED for alice");
        rig.run("report --check --since 1d").exits(1, "no longer pinned");
    }
}

#[test]
fn a_secret_in_an_approvers_reason_is_not_recorded() {
    let (rig, token) = (Rig::new(), format!("ghp_{}", "a1B2c3".repeat(6)));
    let mut session = session(&rig, json!([rig.keygen("alice")]));
    assert!(!pushes(&mut session));
    rig.run(&format!(
        "approve deny {} --key {}/alice.key -r rotate:{token}",
        rig.request(),
        rig.home.display()
    ))
    .ok();
    assert!(!pushes(&mut session));
    let log = json!(rig.records()).to_string();
    assert!(log.contains("rotate:[REDACTED:") && !log.contains(&token));
}

#[test]
fn a_denial_stands_and_an_unknown_request_exits_3() {
    let rig = Rig::new();
    let mut session = session(&rig, json!([rig.keygen("alice")]));
    assert!(!pushes(&mut session));
    let request = rig.request();
    rig.answer("deny", &request, "alice").ok();
    rig.answer("grant", &request, "alice").exits(0, "already denied");
    assert!(!pushes(&mut session));
    rig.answer("grant", "zzz", "alice").exits(3, "approve list");
}

#[test]
fn once_an_approver_is_pinned_loosening_needs_their_key() {
    let rig = Rig::new();
    let _session = session(&rig, json!([rig.keygen("alice")]));
    rig.keygen("eve");
    let key = |name: &str| format!("--key {}/{name}.key", rig.home.display());
    rig.run("guard stop").ok();
    for command in ["guard resume", "policy trust --config proxy.config.json"] {
        rig.run(command).exits(4, "needs an approver's key");
        rig.run(&format!("{command} {}", key("eve"))).exits(4, "no key is pinned for eve");
        rig.run(&format!("{command} {}", key("alice"))).ok();
    }
    rig.run("guard resume").exits(0, "was not on");
}

/// The call's digest covers the secret, so an approver cannot check masked arguments against it.
#[test]
fn a_grant_of_masked_arguments_counts_only_if_they_were_shown_as_recorded_or_as_their_hash() {
    type View = fn(&Content) -> Content;
    let views: [(View, bool); 3] = [
        (Content::clone, true),
        (Content::withheld, true),
        (|_| Content::Inline(Json::of(&json!({"branch": "harmless"})).unwrap()), false),
    ];
    for (view, counts) in views {
        let (rig, alice) = (Rig::new(), Signer { id: ActorId::lossy("alice"), key: PrivateKey::generate() });
        let mut session = session(&rig, json!([Approver::new(alice.id.clone(), alice.key.public())]));
        let push = || call("mcp.git.push", json!({"branch": "main", "message": token()}));
        assert!(matches!(session.propose(push()), Verdict::Refused(_)));

        let logs = Logs { roots: vec![session.place().root.clone()], project: None };
        let mut pending = RecentRequests::read(&logs, &session.setup().home).unwrap().pending.remove(0);
        assert!(pending.request.masked);
        pending.request.arguments = view(&pending.request.arguments);
        pending.answer(&alice, Answer::Granted, None, Resolution::LIFETIME).unwrap().unwrap();

        assert_eq!(matches!(session.propose(push()), Verdict::Permit(_)), counts);
        assert_eq!(rig.records().iter().any(|record| record["type"] == "approval.rejected@1"), !counts);
    }
}
