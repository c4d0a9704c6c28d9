//! An author signs rules, and an approver answers holds.

use serde_json::{Value, json};

use super::{Draft, fate};
use crate::hooks::{before, shell};
use crate::rig::Rig;

/// A developer with a key of their own, and a pack that reserves `make stage` for `lead`.
fn team(rig: &Rig) -> Draft<'_> {
    rig.run("approve keygen --approver dev").ok();
    let draft = Draft::new(rig, "acme");
    draft.rules(json!({"approvals": {"authorized_keys": [rig.keygen("lead")]}}));
    draft.policy(json!([{
        "name": "deploy", "match": {"command": "make stage"}, "effect": "require_approval", "reason": "r",
        "approval": {"required_authority": {"approvers": ["lead"]}},
    }]));
    draft.sign().add("").exits(0, "lead, who can answer your holds");
    draft
}

#[test]
fn a_developer_approves_an_ordinary_hold_and_only_a_named_approver_a_reserved_one() {
    let rig = Rig::new();
    team(&rig);
    assert_eq!(fate(&rig, "git push"), "held");
    rig.answer("grant", &rig.request(), "author").exits(4, "no key is pinned for author");
    rig.run(&format!("approve grant {}", rig.request())).ok();
    assert_eq!(fate(&rig, "git push"), "allowed");

    before(&rig, &shell("1", "make stage")).exits(2, "only lead can approve it");
    for flags in ["", "--for 1h"] {
        rig.run(&format!("approve grant {} {flags}", rig.request())).exits(4, "the signature of lead");
        assert_eq!(fate(&rig, "make stage"), "held");
    }
    rig.answer("grant", &rig.request(), "lead").ok();
    assert_eq!(fate(&rig, "make stage"), "allowed");
}

#[test]
fn no_key_or_rule_of_a_developers_passes_for_the_packs() {
    let rig = Rig::new();
    team(&rig);
    let mut own = rig.keygen("own");
    own["actor_id"] = "lead".into();
    let twin = json!({"name": "acme/deploy", "match": {}, "effect": "require_approval", "reason": "r"});
    rig.write("p.json", json!({"id": "p", "version": "1", "rules": [twin]}));
    let policy = json!({"file": "p.json", "allow_unsigned": true});
    rig.write("hook.json", json!({"policy": policy, "approvals": {"authorized_keys": [own]}}));
    assert_eq!(fate(&rig, "make stage"), "held");
    let grant =
        format!("approve grant {} --approver lead --key {}/own.key", rig.request(), rig.home.display());
    rig.run(&grant).exits(4, "not made by the pinned key");
    assert_eq!(fate(&rig, "make stage"), "held");

    let other = Draft::new(&rig, "aaa");
    other
        .rules(json!({"approvals": {"authorized_keys": [own]}}))
        .sign()
        .add("")
        .exits(1, "another key for the approver");
}

#[test]
fn a_hold_for_two_named_approvers_needs_both() {
    let rig = Rig::new();
    let draft = Draft::new(&rig, "acme");
    draft.rules(
        json!({"approvals": {"authorized_keys": (["lead", "deputy", "other"].map(|it| rig.keygen(it)))}}),
    );
    let bar = json!({"required_authority": {"approvers": ["lead", "deputy"], "min_approvers": 2}});
    draft.policy(
        json!([{"match": {"command": "make"}, "effect": "require_approval", "reason": "r", "approval": bar}]),
    );
    let step = |target: &str, by: &[&str], expect: &str| json!({"call": {"command": format!("make {target}"), "approval": "grant", "by": by, "expect": expect}});
    let steps = [
        step("a", &["lead"], "held"),
        step("b", &["lead", "other"], "held"),
        step("c", &["lead", "deputy"], "granted"),
    ];
    draft.write("probe.yaml", json!({"steps": steps}));
    rig.run(&format!("harness run --pack {}", draft.folder.display())).exits(0, "1 passed");
}

#[test]
fn an_approver_cannot_change_the_pack() {
    let rig = Rig::new();
    team(&rig).denying("make nothing").version("2.0.0").sign_with("lead");
    rig.run("pack update --yes").exits(1, "stays as it is");
    rig.run(&format!("pack remove acme --yes --key {}/lead.key", rig.home.display())).exits(4, "pinned");
    assert_eq!(fate(&rig, "make stage"), "held");
}

#[test]
fn a_pack_bounds_what_always_covers_and_for_how_long() {
    let rig = Rig::new();
    rig.run("approve keygen --approver dev").ok();
    let ask = |tool: &str| {
        super::fate_of(&before(&rig, &json!({"tool_use_id": "1", "tool_name": tool, "tool_input": {}})))
    };
    let always = || rig.run(&format!("approve grant {} --always --for 90d --json", rig.request()));
    let draft = Draft::new(&rig, "acme");
    draft.rules(json!({"approvals": {"always": {"max_days": 2}}})).sign().add("").ok();
    assert_eq!(ask("mcp__crm__look"), "held");
    let grant: Value = always().json()["standing"].take();
    let time = |key| grant[key].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert_eq!(time("expires").duration_since(time("made")).as_hours(), 48);
    assert_eq!(ask("mcp__crm__look"), "allowed");

    draft.rules(json!({"approvals": {"always": {"classes": ["push"]}}})).version("1.1.0").sign().add("").ok();
    assert_eq!(ask("mcp__crm__look"), "held");
    always().exits(1, "a pack does not let a call of its kind be allowed for good");
}
