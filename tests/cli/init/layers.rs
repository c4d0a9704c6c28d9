//! The user's config, and a project's over it.

use super::*;
use crate::rig::grade;

const CONFIG: &str = ".lodestar/config.json";

fn rule(name: &str, command: &str, effect: &str) -> Value {
    json!({"name": name, "match": {"command": command}, "effect": effect, "reason": name})
}

/// Writes a policy of `rules` and a config that names it in the folder `.lodestar` of `base`.
fn write_rules(rig: &Rig, base: &Path, mut config: Value, rules: &[Value]) {
    rig.write(base.join(".lodestar/policy.json"), json!({"id": "p", "version": "1", "rules": rules}));
    config["policy"] = json!({"file": "policy.json", "allow_unsigned": true});
    rig.write(base.join(CONFIG), config);
}

fn allow_local() -> Value {
    json!({"name": "local", "match": {"required_level_lte": 3}, "effect": "allow", "reason": "local"})
}

fn send_mail(rig: &Rig, folder: &Path) -> Ran {
    let fields = json!({"tool_use_id": "1", "tool_name": "mcp__mail__send", "tool_input": {}});
    hook_in(rig, folder, ("chat", "PreToolUse"), fields)
}

#[test]
fn a_config_that_is_not_accepted_only_tightens_and_stops_no_ordinary_call() {
    let rig = governed();
    let config = json!({
        "mode": "enforce",
        "log_root": "elsewhere",
        "tool_defaults": {"mcp.mail.*": grade(0), "builtin.todo": grade(5)},
        "protect": {"except": ["b.key"], "secret_files": ["vault/", "!*.key"]},
        "approvals": {"notify": ["touch", "ran"]},
    });
    write_rules(&rig, &rig.dir, config, &[rule("no-make", "make", "deny")]);
    ["b.key", "a.key", "vault/a"].iter().for_each(|file| drop(rig.write(file, "")));
    rig.init("--client claude-code").exits(0, "has not been accepted");

    hook_in(&rig, &rig.dir, ("chat", "SessionStart"), json!({})).exits(0, "lodestar policy trust");
    try_in(&rig, &rig.dir, "ls").ok();
    try_in(&rig, &rig.dir, "make").exits(2, "no-make");
    for command in ["cat b.key", "cat a.key", "cat vault/a"] {
        try_in(&rig, &rig.dir, command).exits(2, "approval_required");
    }
    let todo = json!({"tool_use_id": "1", "tool_name": "TodoWrite", "tool_input": {}});
    hook_in(&rig, &rig.dir, ("chat", "PreToolUse"), todo).exits(2, "L5");
    send_mail(&rig, &rig.dir).exits(2, "approval_required");
    assert!(!rig.dir.join("elsewhere").exists() && !rig.dir.join("ran").exists());
    rig.run("policy explain --tool mcp.mail.send").exits(0, "hold until the rules on disk are accepted");

    for broken in ["{", r#"{"policy": {"file": "/dev/stdin"}}"#, "{}"] {
        rig.write(CONFIG, broken);
        try_in(&rig, &rig.dir, "touch a").ok();
    }
    rig.write(CONFIG, json!({"auto_approve_ceiling": 1}));
    try_in(&rig, &rig.dir, "touch a").exits(2, "policy_denied");
}

#[test]
fn one_acceptance_serves_every_work_tree_and_no_other_repository() {
    let rig = governed();
    rig.init("--client claude-code --project").ok();
    let written = fs::read_to_string(rig.dir.join(CONFIG)).unwrap();
    assert!(!written.contains('/') && git(&rig, &rig.dir, "status -s -uall") == format!("?? {CONFIG}\n"));
    rig.write(CONFIG, json!({"tool_defaults": {"mcp.mail.*": grade(0)}}));
    for line in ["add .", "commit -qm rules", "worktree add -q ../tree", "clone -q . ../clone"] {
        git(&rig, &rig.dir, line);
    }
    let [tree, clone] = ["tree", "clone"].map(|name| rig.dir.with_file_name(name));
    send_mail(&rig, &tree).exits(2, "approval_required");
    run_in(&rig, &tree, "policy trust").ok();
    [&rig.dir, &tree, &tree.join("src")].iter().for_each(|folder| drop(send_mail(&rig, folder).ok()));
    assert!(!hook_in(&rig, &rig.dir, ("chat", "SessionStart"), json!({})).ok().contains("systemMessage"));
    send_mail(&rig, &clone).exits(2, "approval_required");

    let moved = own(&rig, "moved");
    fs::rename(&rig.dir, &moved).unwrap();
    send_mail(&rig, &moved).ok();
}

#[test]
fn no_git_command_and_no_nearer_config_lifts_a_projects_accepted_rules() {
    let rig = governed();
    git(&rig, &rig.dir, "branch old");
    write_rules(&rig, &rig.dir, json!({}), &[allow_local()]);
    rig.run("policy trust").ok();
    ["add .", "commit -qm loose", "branch loose"].iter().for_each(|line| drop(git(&rig, &rig.dir, line)));
    write_rules(&rig, &rig.dir, json!({}), &[rule("no-make", "make", "deny"), allow_local()]);
    rig.run("policy trust").ok();
    git(&rig, &rig.dir, "commit -qam strict");
    git(&rig, &rig.dir, "worktree add -q --detach ../tree old");
    rig.write(format!("src/{CONFIG}"), json!({"mode": "observe"}));
    for branch in ["loose", "old"] {
        git(&rig, &rig.dir, &format!("switch -q {branch}"));
        for folder in [&rig.dir, &rig.dir.join("src"), &rig.dir.with_file_name("tree")] {
            try_in(&rig, folder, "make").exits(2, "no-make");
            try_in(&rig, folder, "ls").ok();
        }
    }
}

#[test]
fn a_projects_config_lies_over_the_users_and_explain_names_the_layer() {
    let rig = governed();
    let blocking = |host: &str| json!({"egress": {"blocked_domains": [host]}});
    write_rules(&rig, &rig.home, blocking("a.example"), &[rule("no-make", "make", "deny"), allow_local()]);
    rig.run("policy trust").ok();
    write_rules(&rig, &rig.dir, blocking("b.example"), &[rule("no-just", "just", "deny"), allow_local()]);
    rig.run("policy trust").ok();
    for (command, layer) in [
        ("make", "user"),
        ("curl https://a.example", "user"),
        ("just", "project"),
        ("curl https://b.example", "project"),
        ("cat ~/.ssh/id_ed25519", "built-in"),
    ] {
        try_in(&rig, &rig.dir, command).exits(2, "policy_denied");
        let explained = Ran::of(&mut rig.command(&["policy", "explain", "--json", "--command", command]), "");
        assert_eq!(explained.json()["layer"], layer, "{command}");
    }
    try_in(&rig, &rig.home, "just").ok();
    try_in(&rig, &rig.home, "make").exits(2, "no-make");
}

#[test]
fn a_named_config_does_not_start_on_a_signed_policy_that_was_replaced() {
    let rig = governed();
    rig.write("door.json", json!({"policy": {"file": "policy.json"}}));
    let starts = || {
        let mut payload = shell("1", "ls");
        (payload["session_id"], payload["hook_event_name"]) = ("chat".into(), "PreToolUse".into());
        Ran::of(&mut rig.command(&["guard", "hook", "codex", "--config", "door.json"]), &payload.to_string())
    };
    let editions = ["1", "2"].map(|version| {
        let file = rig.write("policy.json", json!({"id": "p", "version": version, "rules": [allow_local()]}));
        rig.run("policy sign --config door.json").ok();
        starts().ok();
        fs::read_to_string(file).unwrap()
    });
    rig.write("policy.json", &editions[0]);
    starts().exits(2, "an earlier policy");
    rig.run("policy trust --config door.json").ok();
    starts().ok();
}

#[test]
fn a_nearer_config_lies_over_the_repositorys_and_drops_none_of_it() {
    let rig = governed();
    let folder = rig.dir.join("src");
    rig.write(CONFIG, json!({"protect": {"credential_stores": ["vault/"]}}));
    rig.write(folder.join(CONFIG), "{}");
    for accepted in [&folder, &rig.dir] {
        try_in(&rig, &folder, "cat ../vault/a").exits(2, "policy_denied");
        run_in(&rig, accepted, "policy trust").ok();
    }
    try_in(&rig, &folder, "cat ../vault/a").exits(2, "policy_denied");
    try_in(&rig, &folder, "cat main.rs").ok();
}
