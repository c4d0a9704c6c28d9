use std::fs;
use std::os::unix::fs::PermissionsExt as _;

use lodestar::guard::ActorId;
use lodestar::internals::{
    Answer, Approver, Content, Desk, Json, Logs, PrivateKey, Resolution, Session, Signer, Verdict,
};
use serde_json::{Value, json};

use crate::hooks::token;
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
fn authority_claimed_by_flags_is_accepted_and_confers_nothing() {
    let rig = Rig::new();
    let mut session = session(&rig, json!([rig.keygen("alice")]));
    rig.keygen("eve");
    assert!(!pushes(&mut session));
    let grant = |name: &str| {
        let claims = "--clearance secret --trust-baseline 1 --scope global";
        rig.run(&format!("approve grant {} --key {}/{name}.key {claims}", rig.request(), rig.home.display()))
    };
    grant("eve").exits(4, "no key is pinned for eve");
    assert!(!pushes(&mut session));
    grant("alice").exits(0, "pinned with the key");
    assert!(pushes(&mut session));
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
        let mut pending = Desk::read(&logs, &session.setup().home).unwrap().pending.remove(0);
        assert!(pending.request.masked);
        pending.request.arguments = view(&pending.request.arguments);
        pending.answer(&alice, Answer::Granted, None, Resolution::LIFETIME).unwrap().unwrap();

        assert_eq!(matches!(session.propose(push()), Verdict::Permit(_)), counts);
        assert_eq!(rig.records().iter().any(|record| record["type"] == "approval.rejected@1"), !counts);
    }
}
