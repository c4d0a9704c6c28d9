use serde_json::{Value, json};

use super::*;
use crate::core::config::Setup;
use crate::core::model::Effect::{Allow, Deny, Hold};
use crate::core::testing::{World, call, grade};

pub(super) fn judged(setup: &Setup, tool: &str, arguments: Value) -> Findings {
    let (book, call) = (Rulebook::new(setup).unwrap(), call(tool, arguments));
    let moment = Moment {
        state: &State::default(),
        log: None,
        now: Time::now(),
        stopped: book.kill_switch.reason(),
        is_withheld: false,
    };
    judge(&book, &Facts::of(&book, call.clone()), &moment)
}

fn by_level(world: &World, mut config: Value) -> [Effect; 6] {
    config["tool_defaults"] = (0..6).map(|level| (format!("mcp.s.l{level}"), grade(level))).collect();
    let setup = world.setup(config);
    [0, 1, 2, 3, 4, 5].map(|level| judged(&setup, &format!("mcp.s.l{level}"), json!({})).effect())
}

fn under_one_rule(effect: &str) -> [Effect; 6] {
    let world = World::new();
    world.write(
        "p.json",
        json!({"id": "p", "version": "1", "rules": [{"match": {}, "effect": effect, "reason": "r"}]}),
    );
    by_level(&world, json!({"policy": {"file": "p.json", "allow_unsigned": true}}))
}

fn on_file(setup: &Setup, tool: &str, path: &str) -> Effect {
    judged(setup, tool, json!({"path": path})).effect()
}

#[test]
fn no_rule_lifts_the_floor_and_a_stricter_rule_survives_it() {
    assert_eq!(under_one_rule("allow"), [Allow, Allow, Allow, Allow, Hold, Deny]);
    assert_eq!(under_one_rule("require_approval"), [Hold, Hold, Hold, Hold, Hold, Deny]);
    assert_eq!(under_one_rule("deny"), [Deny; 6]);
}

#[test]
fn between_the_ceiling_and_l4_calls_are_denied() {
    assert_eq!(by_level(&World::new(), json!({})), [Allow, Allow, Allow, Deny, Hold, Deny]);
    assert_eq!(
        by_level(&World::new(), json!({"auto_approve_ceiling": 0})),
        [Allow, Deny, Deny, Deny, Hold, Deny]
    );
}

#[test]
fn the_built_in_profile_holds_a_tool_that_nobody_graded() {
    let world = World::new();
    assert_eq!(judged(&world.builtin(), "mcp.s.anything", json!({})).effect(), Hold);
    assert_eq!(on_file(&world.builtin(), "builtin.write", "src/main.rs"), Allow);
}

#[test]
fn every_finding_is_kept_when_one_denies() {
    let world = World::new();
    let setup = world.setup(json!({"tool_defaults": {"mcp.s.push": grade(4)}}));
    world.write(".agent-wall-kill", "");
    let judgement = judged(&setup, "mcp.s.push", json!({}));
    let stages: Vec<_> = judgement.all().iter().map(|finding| finding.stage).collect();
    assert_eq!(stages[..2], [Stage::KillSwitch, Stage::Floor]);
    assert!(stages.contains(&Stage::Policy));
    assert_eq!(judgement.denial().kind, RefusalKind::KillSwitch);
}

#[test]
fn governing_files_can_be_read_but_not_changed() {
    let world = World::new();
    let setup = world.setup(json!({"auto_approve_ceiling": 3, "log_root": "logs"}));
    let paths = [
        "proxy.config.json",
        "logs/app/s.ndjson",
        ".lodestar/config.json",
        "sub/.Claude/settings.json",
        "~/.claude.json",
    ];
    for path in paths {
        assert_eq!(on_file(&setup, "builtin.write", path), Deny, "{path}");
        assert_eq!(on_file(&setup, "builtin.read", path), Allow, "{path}");
    }
    assert_eq!(on_file(&setup, "builtin.write", "logs/server.log"), Allow);
}

#[test]
fn keys_cannot_be_read_by_any_spelling_or_from_above() {
    let world = World::new();
    world.home.outside_keys().add(&world.project.join("alice")).unwrap();
    std::os::unix::fs::symlink(world.home.root(), world.project.join("link")).unwrap();
    let setup = world.builtin();
    for path in ["~/.lodestar/keys/a", "../home/.lodestar/a", "link/a", "alice"] {
        assert_eq!(on_file(&setup, "builtin.read", path), Deny, "{path}");
    }
    assert_eq!(on_file(&setup, "builtin.grep", "~"), Deny);
    assert_eq!(on_file(&setup, "builtin.list", "~"), Allow);
}

#[test]
fn credential_stores_are_denied_and_secret_files_held() {
    let world = World::new();
    world.write(".env", "A=1");
    std::os::unix::fs::symlink(".env", world.project.join("notes.txt")).unwrap();
    let setup = world.builtin();
    let read = |path| on_file(&setup, "builtin.read", path);
    assert_eq!(["~/.ssh/id_ed25519", "~/.aws/credentials", "~/.cargo/credentials.toml"].map(read), [Deny; 3]);
    assert_eq!([".env", "notes.txt", "api/.env.production", "tls/key.pem"].map(read), [Hold; 4]);
    assert_eq!(
        [".env.example", "~/.ssh/id_ed25519.pub", "~/.cargo/config.toml", "src/env.rs", "tls/pubkey.pem"]
            .map(read),
        [Allow; 5]
    );
    assert_eq!([".env", "new/.env"].map(|path| on_file(&setup, "builtin.write", path)), [Hold, Allow]);
}

#[test]
fn an_operator_can_except_a_secret_file_but_not_the_keys() {
    let world = World::new();
    let setup =
        world.setup(json!({"protect": {"secret_files": ["vault/"], "except": [".env.test", "~/.lodestar"]}}));
    let read = |path| on_file(&setup, "builtin.read", path);
    assert_eq!([".env.test", ".env", "vault/a", "~/.lodestar/a"].map(read), [Allow, Hold, Hold, Deny]);
}

#[test]
fn judging_a_record_again_keeps_only_what_cannot_be_worked_out_afresh() {
    let (book, call) =
        (Rulebook::new(&World::new().builtin()).unwrap(), call("builtin.read", json!({"path": "a"})));
    let moment =
        Moment { state: &State::default(), log: None, now: Time::now(), stopped: None, is_withheld: false };
    let again = |stage| {
        let judgement = rejudge(&book, &call, &moment, &[Finding::named(stage, Effect::Deny, "old", "r")]);
        judgement.deciding().unwrap().effect
    };
    assert_eq!([Stage::Policy, Stage::Limit, Stage::Sentinel].map(again), [Allow, Allow, Deny]);
}

#[test]
fn a_rule_that_gets_its_own_example_wrong_does_not_load() {
    let world = World::new();
    let loads = |tool: &str| {
        let rules =
            json!([{"match": {"tool": "a"}, "effect": "deny", "reason": "r", "examples": [{"tool": tool}]}]);
        world.write("p.json", json!({"id": "p", "version": "1", "rules": rules}));
        Rulebook::new(&world.setup(json!({"policy": {"file": "p.json", "allow_unsigned": true}}))).is_ok()
    };
    assert_eq!(["a", "b"].map(loads), [true, false]);
}

#[test]
fn a_command_with_a_word_known_only_at_run_time_gets_no_standing_grant() {
    let book = Rulebook::new(&World::new().builtin()).unwrap();
    let has_likeness = |command: &str| {
        let (call, state) = (call("builtin.shell", json!({"command": command})), State::default());
        let (facts, moment) = (
            Facts::of(&book, call.clone()),
            Moment { state: &state, log: None, now: Time::now(), stopped: None, is_withheld: false },
        );
        judge(&book, &facts, &moment).likeness(&book, &facts, &Pushes::default(), &state).is_some()
    };
    assert_eq!(["git push origin a", "git push origin $BRANCH"].map(has_likeness), [true, false]);
}
