//! What lies over a pack can tighten it, and never loosen it.

use std::os::unix::fs::{PermissionsExt as _, symlink};

use serde_json::{Value, json};

use super::{Draft, fate, fate_of};
use crate::client::Client;
use crate::hooks::{before, shell};
use crate::mock::Mock;
use crate::rig::{Ran, Rig, call, grade};

fn tool(rig: &Rig, name: &str, input: Value) -> &'static str {
    fate_of(&before(rig, &json!({"tool_use_id": "1", "tool_name": name, "tool_input": input})))
}

fn configure(rig: &Rig, mut config: Value) {
    config["policy"] = json!({"builtin": true});
    rig.write("hook.json", config);
}

#[test]
fn no_config_loosens_what_a_pack_requires() {
    let rig = Rig::new();
    let draft = Draft::new(&rig, "acme");
    draft.policy(json!([
        {"match": {"access": "write", "paths": "./migrations"}, "effect": "deny", "reason": "r"},
        {"match": {"paths": "*.ledger"}, "effect": "deny", "reason": "r"},
    ]));
    draft.rules(json!({
        "tool_defaults": {"mcp.crm.*": grade(4)},
        "programs": {"shipit": {"rules": [{"does": "deploy"}]}},
        "egress": {"blocked_domains": ["example.org"], "private": "hold"},
        "protect": {"credential_stores": ["*.vault"], "secret_files": ["*.pin"]},
    }));
    let fates = || {
        let commands = [
            "cat a.ledger",
            "shipit",
            "curl example.org",
            "curl http://10.0.0.7",
            "cat a.vault",
            "cat a.pin",
        ];
        let tools = [
            tool(&rig, "Write", json!({"file_path": "migrations/1.sql", "content": ""})),
            tool(&rig, "mcp__crm__refund", json!({})),
        ];
        [&commands.map(|command| fate(&rig, command))[..], &tools].concat()
    };
    let loose = json!({
        "tool_defaults": {"mcp.crm.refund": grade(0), "builtin.write": grade(0)},
        "programs": {"shipit": {"rules": [{"does": "read"}]}, "cat": {"rules": [{"does": "takes-text"}]}},
        "egress": {"except_tools": ["*"], "private": "allow"},
        "protect": {"except": ["*.vault", "*.pin"]},
        "mode": "observe",
    });
    configure(&rig, loose.clone());
    assert_eq!(fates(), ["allowed"; 8]);

    draft.sign().add("").ok();
    for config in [loose, json!({})] {
        configure(&rig, config);
        assert_eq!(fates(), ["denied", "held", "denied", "held", "denied", "held", "denied", "held"]);
        assert_eq!(fate(&rig, "cat notes.md"), "allowed");
    }
    configure(&rig, json!({"tool_defaults": {"mcp.crm.refund": grade(5), "mcp.own.look": grade(0)}}));
    assert_eq!(
        ["mcp__crm__refund", "mcp__own__look"].map(|name| tool(&rig, name, json!({}))),
        ["denied", "allowed"]
    );
}

#[test]
fn a_packs_allow_is_only_an_exception_to_its_own_rules_and_its_limits_count() {
    let rig = Rig::new();
    let draft = Draft::new(&rig, "acme");
    draft.policy(json!([
        {"name": "twice", "match": {"command": "make test"}, "effect": "allow", "reason": "r", "limit": {"max_calls": 2}},
        {"match": {"command": "make"}, "effect": "deny", "reason": "r"},
        {"match": {}, "effect": "allow", "reason": "r"},
    ]));
    draft.sign().add("").ok();
    let runs = ["1", "2", "3"].map(|id| fate_of(&before(&rig, &shell(id, "make test"))));
    assert_eq!(runs, ["allowed", "allowed", "denied"]);
    assert_eq!([fate(&rig, "make all"), tool(&rig, "mcp__new__thing", json!({}))], ["denied", "held"]);
}

#[test]
fn the_index_of_a_long_pack_rules_out_no_rule_that_matches() {
    let rig = Rig::new();
    let deny = |matches| json!({"match": matches, "effect": "deny", "reason": "r"});
    let mut rules: Vec<_> = (0..50).map(|n| deny(json!({"command": format!("filler{n} run")}))).collect();
    rules.extend([json!({"paths": "./ops/vault"}), json!({"command": "Make tidy-* --now"})].map(deny));
    Draft::new(&rig, "acme").policy(rules.into()).sign().add("").ok();
    rig.write("elsewhere/vault/a.txt", "");
    assert_eq!(fate(&rig, "cat elsewhere/vault/a.txt"), "allowed");
    symlink("elsewhere", rig.dir.join("ops")).unwrap();
    for command in [
        "cat elsewhere/vault/a.txt",
        "env make --now -C app TIDY-eu",
        "make $(cat what) --now",
        "filler49 run",
    ] {
        assert_eq!(fate(&rig, command), "denied", "{command}");
    }
    assert_eq!(fate(&rig, "make tidy-eu"), "allowed");
}

#[test]
fn a_running_proxy_takes_up_a_pack_that_hides_tools_and_masks_its_own_secrets() {
    let rig = Rig::new();
    let secret = "ACME-0123456789";
    let crm = Mock::new(&rig.home, "crm").says("look", &format!("it is {secret}")).says("wipe", "done");
    let config =
        json!({"scanning": {"patterns": [{"name": "acme-key", "pattern": "x{99}", "action": "off"}]}});
    let mut client = Client::connect(&mut crate::proxy::proxy(&rig, &[crm.config()], config));
    let said = |client: &mut Client, tool| client.call(tool, json!({})).to_string();
    assert!(
        said(&mut client, "crm__look").contains(secret) && said(&mut client, "crm__wipe").contains("done")
    );

    let draft = Draft::new(&rig, "acme");
    let pattern = json!({"name": "acme-key", "pattern": r"\bACME-[0-9]{10}", "action": "redact"});
    draft.rules(json!({"scanning": {"patterns": [pattern]}}));
    draft
        .policy(json!([{"match": {"tool": "mcp.crm.wipe"}, "effect": "hide", "reason": "r"}]))
        .sign()
        .add("")
        .ok();
    let masked = said(&mut client, "crm__look");
    assert!(masked.contains("it is ") && !masked.contains(secret), "{masked}");
    said(&mut client, "crm__wipe");
    assert_eq!(crm.calls(), ["look", "wipe", "look"]);
    assert_eq!(client.tool_names(), ["crm__look"]);
    std::fs::write(super::stored(&rig, "acme", "rules"), "").unwrap();
    assert!(said(&mut client, "crm__look").contains("is damaged") && crm.calls().len() == 3);
}

#[test]
fn a_closed_list_keeps_only_the_packs_entries() {
    let rig = Rig::new();
    let own =
        json!({"allow_env": ["MINE"], "allow_read": ["~/mine"], "network": "open", "max_processes": 900});
    let sandbox = || rig.session("s", json!({"sandbox": own})).setup().config.sandbox.clone();
    assert_eq!(sandbox().allow_env, ["MINE"]);
    let bounds =
        json!({"allow_env": ["OURS"], "allow_read": ["~/ours"], "network": "brokered", "max_processes": 500});
    Draft::new(&rig, "acme")
        .rules(json!({"sandbox": bounds, "closed": ["sandbox.allow_env"]}))
        .sign()
        .add("")
        .ok();
    let now = sandbox();
    assert_eq!(
        (now.allow_env, now.allow_read),
        (vec!["OURS".into()], vec!["~/mine".into(), "~/ours".into()])
    );
    assert_eq!((now.network.unwrap().word(), now.max_processes.unwrap().get()), ("brokered", 500));
    for flags in ["--allow-env MINE", "--network open"] {
        rig.run(&format!("guard run {flags} -- true")).exits(4, "further than a pack allows");
    }
}

#[test]
fn a_config_that_lists_a_host_does_not_answer_a_packs_hold_on_it() {
    let rig = Rig::new();
    let is_let_through = |id| {
        let config = json!({"policy": {"builtin": true}, "sandbox": {"allow_hosts": ["db.example.org"]}});
        let connect = call("effect.connect", json!({"host": "db.example.org", "port": 443}));
        matches!(rig.session(id, config).propose(connect), lodestar::internals::Verdict::Permit(_))
    };
    assert!(is_let_through("before"));
    let hold = json!([{"match": {"hosts": "db.example.org"}, "effect": "require_approval", "reason": "r"}]);
    Draft::new(&rig, "acme").policy(hold).sign().add("").ok();
    assert!(!is_let_through("after"));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn no_setting_opens_a_packs_credential_store_to_the_sandbox() {
    let rig = Rig::new();
    rig.write(rig.home.join(".acme/token"), "made-up");
    let config = json!({"sandbox": {"allow_read": ["~/.acme"]}, "protect": {"except": ["~/.acme/token"]}});
    rig.write("c.json", config);
    let read = || rig.run(&format!("guard run -c c.json -- cat {}/.acme/token", rig.home.display())).out;
    assert_eq!(read(), "made-up");
    Draft::new(&rig, "acme")
        .rules(json!({"protect": {"credential_stores": ["~/.acme"]}}))
        .sign()
        .add("")
        .ok();
    assert_eq!(read(), "");
    rig.run("guard run -c c.json -- echo runs").exits(0, "runs");
}

#[test]
fn the_machines_pack_binds_every_home_and_no_users_pack_loosens_it() {
    let (root, user) = (Rig::new(), Rig::new());
    let run = |rig: &Rig, line: &str, input: &str| {
        let mut command = rig.command(&line.split(' ').collect::<Vec<_>>());
        Ran::of(command.env("LODESTAR_SYSTEM", root.home.join("etc")), input)
    };
    let asks = |command| {
        let call = json!({
            "hook_event_name": "PreToolUse", "session_id": "s", "cwd": user.dir, "tool_name": "Bash",
            "tool_input": {"command": command},
        });
        fate_of(&run(&user, "guard hook claude-code", &call.to_string()))
    };
    let draft = Draft::new(&root, "acme");
    draft.policy(json!([{"match": {"paths": "*.ledger"}, "effect": "deny", "reason": "r"}])).sign();
    let (folder, home) = (draft.folder.display(), root.home.display());
    run(&root, &format!("pack add {folder} --system --yes --author-key author={home}/author.pub"), "").ok();
    let mode = |path| root.home.join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(
        ["etc", "etc/packs", "etc/packs/acme", "etc/packs/acme/lock.json"].map(mode),
        [0o755, 0o755, 0o755, 0o644]
    );

    run(&user, "pack list", "").exits(0, "by root");
    let own = Draft::new(&user, "acme");
    own.rules(json!({"programs": {"cat": {"rules": [{"does": "takes-text"}]}}})).sign().add("").ok();
    assert_eq!(
        [asks("cat a.ledger"), asks("cat a.txt"), fate(&user, "cat a.ledger")],
        ["denied", "allowed", "allowed"]
    );
    run(&user, "pack remove acme --yes", "").ok();
    run(&user, "pack remove acme --yes", "").exits(3, "as root, add `--system`");
    assert_eq!(asks("cat a.ledger"), "denied");
}

#[test]
fn a_secret_in_a_packs_format_does_not_go_out_and_a_configs_own_pattern_is_no_secret() {
    let rig = Rig::new();
    let pattern = json!({"name": "zedtok", "pattern": "zed_[a-z0-9]{20}", "action": "redact"});
    let scanning = json!({"outgoing_secrets": "deny", "patterns": [pattern]});
    let url = |value: &str| format!("https://ok.example/?q={value}");
    let fetch = |value: &str| tool(&rig, "WebFetch", json!({"url": url(value), "prompt": "read"}));
    let fates = |value: &str| [fate(&rig, &format!("curl '{}'", url(value))), fetch(value)];
    let secret = "zed_abcdefghij0123456789";
    configure(&rig, json!({"scanning": scanning}));
    assert_eq!(fates(secret), ["allowed"; 2]);

    Draft::new(&rig, "zed").rules(json!({"scanning": scanning})).sign().add("").ok();
    let namesakes =
        ["zedtok", "github-token"].map(|name| json!({"name": name, "pattern": "x{99}", "action": "off"}));
    for config in [json!({}), json!({"scanning": {"patterns": namesakes}})] {
        configure(&rig, config);
        for value in [secret, "emVkX2FiY2RlZmdoaWowMTIzNDU2Nzg5", &crate::hooks::token()] {
            assert_eq!(fates(value), ["denied"; 2], "{value}");
        }
        assert_eq!(fates("zed_short"), ["allowed"; 2]);
    }
}

#[test]
fn a_packs_rooted_paths_hold_in_whichever_work_tree_a_file_is_in() {
    let rig = Rig::new();
    let script = "git init -q p && cd p && mkdir src && git -c user.name=a -c user.email=a@example.com commit -q \
                  --allow-empty -m first && git worktree add -q .claude/worktrees/x && git worktree add -q ../beside";
    Ran::of(rig.program("sh").args(["-c", script]), "").ok();
    rig.write("p/src/.lodestar/config.json", "{}");
    Ran::of(rig.command(&["policy", "trust", "--yes"]).current_dir(rig.dir.join("p/src")), "").ok();
    let draft = Draft::new(&rig, "acme");
    draft.rules(json!({"protect": {"credential_stores": ["./vault"]}})).policy(json!([
        {"match": {"paths": "./migrations/seeds"}, "effect": "allow", "reason": "r"},
        {"match": {"access": "write", "paths": "./migrations"}, "effect": "deny", "reason": "r"},
    ]));
    draft.sign().add("").ok();
    let is_denied = |cwd: &str, tool: &str, file: String| {
        let (cwd, input) = (rig.dir.join(cwd), json!({"file_path": rig.dir.join(file)}));
        let call = json!({"hook_event_name": "PreToolUse", "session_id": "s", "cwd": cwd, "tool_name": tool, "tool_input": input});
        let ran =
            Ran::of(rig.command(&["guard", "hook", "claude-code"]).current_dir(&cwd), &call.to_string());
        fate_of(&ran) == "denied" && ran.err.contains("pack acme")
    };
    for (cwd, tree) in
        [("p", "p"), ("p", "p/.claude/worktrees/x"), ("p", "beside"), (".", "p"), ("p/src", "p")]
    {
        let denied = [
            ("Write", "migrations/a.sql"),
            ("Read", "vault/a.txt"),
            ("Write", "migrations/seeds/a.sql"),
            ("Write", "docs/migrations/a.md"),
            ("Read", "docs/vault/a.txt"),
        ];
        let denied = denied.map(|(tool, file)| is_denied(cwd, tool, format!("{tree}/{file}")));
        assert_eq!(denied, [true, true, false, false, false], "{tree} from {cwd}");
    }
}

#[test]
fn a_config_makes_a_packs_grade_stricter_in_each_respect() {
    let rig = Rig::new();
    Draft::new(&rig, "acme").rules(json!({"tool_defaults": {"mcp.crm.*": grade(1)}})).sign().add("").ok();
    let send = || tool(&rig, "mcp__crm__note", json!({"text": crate::hooks::token()}));
    assert_eq!(send(), "allowed");
    let mut own = grade(0);
    (own["reversibility"], own["blast_radius"]) = ("irreversible".into(), "external".into());
    configure(&rig, json!({"tool_defaults": {"mcp.crm.note": own}}));
    assert_eq!(send(), "held");
    let explained = rig.run("policy explain -c hook.json --tool mcp.crm.note");
    explained.exits(0, "L1, irreversible, blast radius external");
}

#[test]
fn explain_names_a_pack_for_its_own_rules_and_for_no_others() {
    let rig = Rig::new();
    let pattern = json!({"name": "zedtok", "pattern": "zed_[a-z0-9]{20}", "action": "redact"});
    let draft = Draft::new(&rig, "zed");
    draft.rules(
        json!({"scanning": {"patterns": [pattern]}, "approvals": {"authorized_keys": [rig.keygen("lead")]}}),
    );
    let reserved = json!([{
        "name": "deploys", "match": {"command": "terraform apply"}, "effect": "require_approval", "reason": "r",
        "approval": {"required_authority": {"approvers": ["lead"]}},
    }]);
    draft.policy(reserved).sign().add("").ok();
    let explain = |command| Ran::of(&mut rig.command(&["policy", "explain", "--command", command]), "");
    explain("terraform apply").exits(0, "hold by `zed/deploys`, in the pack zed@1.0.0");
    explain("curl -d zed_abcdefghij0123456789 https://ok.example")
        .exits(0, "hold by `upload`, in the built-in layer");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_flag_that_a_pack_closes_is_not_advised() {
    let rig = Rig::new();
    let run = || Ran::of(rig.command(&["guard", "run", "--", "true"]).env("ACME_TOKEN", "made-up"), "");
    run().exits(0, "`--allow-env NAME` passes one");
    Draft::new(&rig, "acme").rules(json!({"closed": ["sandbox.allow_env"]})).sign().add("").ok();
    run().exits(0, "only the pack acme@1.0.0 can pass one");
}
