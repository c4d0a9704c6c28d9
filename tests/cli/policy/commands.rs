use std::fs;

use lodestar::internals::{Cases, Config, PolicyDocument};
use schemars::schema_for;
use serde_json::json;

use super::{governed, server};
use crate::client::{Client, refusal};
use crate::generated::assert_current;
use crate::proxy::proxy;
use crate::rig::{Ran, Rig, call};

const ALLOW_ALL: &str = "# kept\nid: p\nversion: '1'\nrules:\n- {match: {}, effect: allow, reason: r}\n";

#[test]
fn the_generated_schemas_match_the_types() {
    for (name, schema) in [
        ("config", schema_for!(Config)),
        ("policy", schema_for!(PolicyDocument)),
        ("cases", schema_for!(Cases)),
        ("pack-rules", lodestar::internals::PackRules::schema()),
    ] {
        assert_current(&format!("docs/schemas/{name}.schema.json"), &format!("{:#}\n", schema.as_value()));
    }
}

#[test]
fn the_starting_policy_is_sound_and_is_never_overwritten() {
    let rig = Rig::new();
    rig.write(".lodestar/config.json", "{\n  \"project_id\": \"mine\"\n}\n");
    rig.run("policy init").exits(0, "lodestar policy trust");
    rig.run("policy check").exits(0, "no problems");
    rig.run("policy explain -t write -a path=/srv/notes.txt").exits(0, "hold by `write-outside-project`");
    rig.run("policy explain -t write -a path=src/a.rs").exits(0, "allow by `local-work`");
    rig.run("policy trust").ok();
    rig.run("policy init").exits(1, "--force");
    assert!(fs::read_to_string(rig.dir.join(".lodestar/config.json")).unwrap().contains("mine"));
}

#[test]
fn explain_takes_a_bare_name_for_the_one_server_that_grades_it() {
    let rig = Rig::new();
    let servers = ["a", "b"].map(|name| json!({"name": name, "command": name}));
    let grades = json!({"mcp.b.push": crate::rig::grade(4)});
    rig.write("c.json", json!({"downstream_servers": servers, "tool_defaults": grades}));
    rig.run("policy explain -c c.json -t push").exits(0, "hold by `L4`");
    rig.run("policy explain -c c.json -t pull").exits(0, "no door names a tool like that");
}

#[test]
fn check_places_errors_and_shadowed_rules() {
    let rig = Rig::new();
    rig.write("p.yaml", format!("{ALLOW_ALL}- {{match: {{paths: .env}}, effect: deny, reason: r}}"));
    rig.run("policy check p.yaml").exits(1, "p.yaml:6:3: `rule-2` is shadowed by `rule-1`");
    rig.write(
        "p.json",
        "{\"id\": \"p\", \"version\": \"1\", \"rules\": [\n {\"match\": {\"path\": \"a\"}}]}",
    );
    rig.run("policy check p.json").exits(1, "p.json:2:18: unknown key `path`; did you mean `paths`?");
    rig.run("policy check none.yaml").exits(3, "does not exist");
}

#[test]
fn check_names_an_allow_that_the_floor_overrules() {
    let rig = Rig::new();
    let check = |matches: &str| {
        rig.write("p.yaml", ALLOW_ALL.replace("match: {}", &format!("match: {matches}")));
        rig.run("policy check p.yaml")
    };
    check("{command: git push}")
        .exits(1, "p.yaml:5:3: `rule-1` cannot take effect for `git push`, which is L4");
    check("{any_of: [{command: [ls, 'git push origin topic/*']}]}").exits(1, "--always");
    check("{command: 'git push*'}").exits(1, "cannot take effect");
    check("{tool: effect.publish}").exits(1, "always needs a signature");
    check("{command: lodestar guard resume}").exits(1, "always denied");
    check("{command: [git, 'git push --dry-run', git restore, 'curl -X POST', 'npm run *']}").ok();
}

#[test]
fn check_holds_rules_against_the_real_tool_list() {
    let rig = Rig::new();
    governed(&rig, &server(&rig), "- {match: {tool: mcp.s.write_fil}, effect: deny, reason: r}", json!({}))
        .finish();
    rig.run("policy check -c proxy.config.json").ok();
    rig.run("policy check -c proxy.config.json --servers").exits(1, "did you mean `write_file`?");
}

#[test]
fn test_fails_on_another_verdict_or_another_rule() {
    let rig = Rig::new();
    let run = |case: &str| {
        rig.write(
            "cases.yaml",
            format!("cases:\n- {{tool: builtin.read, arguments: {{path: ~/.ssh/a}}, {case}}}"),
        );
        rig.run("policy test cases.yaml")
    };
    run("expect: deny, rule: credential-store").exits(0, "1 passed, 0 failed");
    run("expect: allow").exits(1, "deny by `credential-store`");
    run("expect: deny, rule: mine").exits(1, "0 passed, 1 failed");
}

#[test]
fn a_door_takes_only_the_policy_that_a_pinned_key_signed() {
    let as_json =
        json!({"id": "p", "version": "1", "rules": [{"match": {}, "effect": "allow", "reason": "r"}]});
    for (file, text) in [("p.yaml", ALLOW_ALL.to_owned()), ("p.json", as_json.to_string())] {
        let rig = Rig::new();
        let (mock, path) = (server(&rig), rig.write(file, &text));
        let settings =
            json!({"policy": {"file": file}, "approvals": {"authorized_keys": [rig.keygen("alice")]}});
        let door = || proxy(&rig, &[mock.config()], settings.clone());
        let sign = |name| {
            rig.run(&format!("policy sign -c proxy.config.json --key {}/{name}.key", rig.home.display()))
        };
        Ran::of(&mut door(), "").exits(1, "not signed");
        rig.keygen("bob");
        sign("bob").exits(0, "not pinned");
        Ran::of(&mut door(), "").exits(1, "not pinned");

        sign("alice").ok();
        rig.run("policy verify -c proxy.config.json").exits(0, "signed by alice");
        assert_eq!(refusal(&Client::connect(&mut door()).call("s__fetch", json!({}))), None);
        let signed = fs::read_to_string(&path).unwrap();
        assert!(
            signed.starts_with("# kept") == text.starts_with("# kept") && !signed.contains("\"bob\""),
            "{signed}"
        );

        rig.write(file, signed.replace("allow", "deny"));
        rig.run("policy verify -c proxy.config.json").exits(1, "changed after it was signed");
        Ran::of(&mut door(), "").exits(1, "changed after it was signed");
    }
}

fn record_work(rig: &Rig) {
    let mut agent =
        governed(rig, &server(rig), "- {match: {paths: vault}, effect: deny, reason: r}", json!({}));
    for path in ["src/a", "src/b", "src/c", "src/d", "app/[id]/e ", "vault/f"] {
        agent.call("s__read_file", json!({"path": path, "encoding": "utf8"}));
    }
    agent.call("s__fetch", json!({"url": "https://docs.example/a"}));
    agent.finish();
}

#[test]
fn replay_lists_only_the_calls_that_would_change() {
    let rig = Rig::new();
    record_work(&rig);
    rig.run("policy replay --check --policy policy.yaml").exits(0, "7 calls in 1 session");
    let limited = "- {name: few, match: {paths: .}, effect: allow, reason: r, limit: {max_calls: 4}}";
    rig.write("new.yaml", ALLOW_ALL.replace("rules:", &format!("rules:\n{limited}")));
    let replayed = rig.run("policy replay --policy new.yaml --json").json();
    let [change] = &replayed["changes"].as_array().unwrap()[..] else { panic!("{replayed:#}") };
    assert_eq!([&change["was"], &change["now"], &change["rule"]], ["allow", "deny", "limit.few"]);
    rig.write("new.yaml", ALLOW_ALL);
    rig.run("policy replay --check --policy new.yaml").exits(1, "0 stricter, 1 looser");
}

#[test]
fn a_draft_allows_what_was_done_and_little_more() {
    let rig = Rig::new();
    record_work(&rig);
    rig.run("policy init --out draft.yaml --from-log").ok();
    rig.run("policy check draft.yaml").ok();
    rig.run("policy replay --check --policy draft.yaml").ok();
    let verdict = |call| {
        rig.run(&format!("policy explain --policy draft.yaml --json -t mcp.s.{call}")).json()["verdict"]
            .take()
    };
    assert_eq!(verdict("read_file -a path=src/new -a encoding=utf8"), "allow");
    for call in [
        "read_file -a path=README -a encoding=utf8",
        "read_file -a path=src/a",
        "fetch -a url=https://b.example",
        "write_file",
    ] {
        assert_eq!(verdict(call), "deny", "{call}");
    }
}

#[test]
fn a_draft_lists_shell_commands_one_by_one() {
    let rig = Rig::new();
    let mut session = rig.session("s", json!({"auto_approve_ceiling": 3}));
    drop(session.propose(call("builtin.shell", json!({"command": "git status && cargo test > out.txt"}))));
    session.close();
    rig.run("policy init --out draft.yaml --from-log").ok();
    rig.run("policy replay --check --policy draft.yaml").ok();
    let verdict = |command: &str| {
        let args = [
            "policy",
            "explain",
            "--policy=draft.yaml",
            "--json",
            "-tshell",
            &format!("-acommand={command}"),
        ];
        Ran::of(&mut rig.command(&args), "").json()["verdict"].take()
    };
    assert_eq!(["git status -s", "git commit", "git status; make"].map(verdict), ["allow", "deny", "deny"]);
}

#[test]
fn grade_proposes_and_changes_nothing_until_confirmed() {
    let rig = Rig::new();
    let mock = server(&rig);
    let config = rig.write("c.json", json!({"downstream_servers": [mock.config()]}));
    let before = fs::read_to_string(&config).unwrap();
    rig.run("policy grade -c c.json").exits(0, "mcp.s.push\tL4");
    rig.run("policy grade -c c.json --write").exits(2, "--yes");
    assert_eq!(fs::read_to_string(&config).unwrap(), before);
    rig.run("policy grade -c c.json --write --yes").exits(0, "Added 4 grades");
    rig.run("policy grade -c c.json").exits(0, "Every tool has a grade");
    assert_eq!(mock.calls(), [""; 0]);
}

#[test]
fn explain_and_approve_show_each_shell_command_with_its_grade() {
    let rig = Rig::new();
    let text = "make && CI=1 git -C app push";
    let explained = Ran::of(&mut rig.command(&["policy", "explain", "--command", text]), "").ok();
    let payload = json!({"session_id": "s", "hook_event_name": "PreToolUse", "cwd": rig.dir,
        "tool_name": "Bash", "tool_use_id": "a", "tool_input": {"command": text}});
    Ran::of(&mut rig.command(&["guard", "hook", "claude-code"]), &payload.to_string()).exits(2, "git push");
    for shown in [explained, rig.run(&format!("approve show {}", rig.request())).ok()] {
        let words = shown.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(words.contains("runs L3 local make runs L4 push git push"), "{shown}");
    }
}

#[test]
fn a_value_of_the_wrong_type_in_yaml_is_named_placed_and_its_fix_given() {
    let rig = Rig::new();
    for (lines, expected) in [
        ("match: {arguments: {n: {max: \"100\"}}}", "4:34: `max` must be a number; remove the quotes"),
        (
            "match: {required_level_lte: '2'}",
            "`required_level_lte` must be a whole number; remove the quotes",
        ),
        ("match: {}\n    limit:\n      max_calls: many", "6:18: `max_calls` must be a whole number"),
        ("match: {destructive: yes}", "`destructive` must be `true` or `false`; for example, `true`"),
        ("match: everything", "`match` must have keys with values"),
        ("match: {all_of: 3}", "`all_of`: invalid type: integer `3`, expected one item or a list"),
        ("match:\n      all_of: # each\n        - 3", "each item of `all_of` must have keys"),
        ("match: {}\n    name: [a]", "`name` must be one piece of text"),
    ] {
        let text = format!("id: p\nversion: '1'\nrules:\n  - {lines}\n    effect: allow\n    reason: r\n");
        for text in [text.clone(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            rig.write("p.yaml", text);
            rig.run("policy check p.yaml").exits(1, expected);
        }
    }
}
