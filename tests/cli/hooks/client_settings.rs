//! An agent's changes to a client's own settings.

use std::fs;
use std::path::Path;

use super::*;

const USERS: &str = ".claude/settings.json";

fn installed(clients: &str) -> Rig {
    let rig = Rig::new();
    let servers = json!({"mcpServers": {"notes": {"command": "notes-server"}}});
    rig.write(rig.home.join(".claude.json"), servers);
    rig.run("approve keygen --approver alice").ok();
    rig.run(&format!("init --no-sandbox --yes --approval-timeout 0 {clients}")).ok();
    rig
}

fn write(path: &Path, content: impl ToString) -> Value {
    call("1", "Write", json!({"file_path": path, "content": content.to_string()}))
}

/// A write of a JSON file as it is, with `value` at `key`.
fn with(path: &Path, key: &str, value: Value) -> Value {
    let mut settings: Value = serde_json::from_slice(&fs::read(path).unwrap_or("{}".into())).unwrap();
    *key.split('/').fold(&mut settings, |part, name| match name.parse::<usize>() {
        Ok(at) => {
            let items = part.as_array_mut().unwrap();
            items.resize(items.len().max(at + 1), Value::Null);
            &mut items[at]
        }
        Err(_) => &mut part[name],
    }) = value;
    write(path, settings)
}

fn formatter() -> Value {
    json!({"matcher": "Edit|Write", "hooks": [{"type": "command", "command": "prettier --write ."}]})
}

#[track_caller]
fn is_held(rig: &Rig, call: &Value) {
    let ran = before(rig, call);
    assert!(
        ran.err.contains("approval_required") && ran.err.contains("client's own settings"),
        "{call}\n{ran:#?}"
    );
}

#[track_caller]
fn is_denied(rig: &Rig, call: &Value, words: &str) {
    let ran = before(rig, call);
    assert!(ran.err.contains("policy_denied") && ran.err.contains(words), "{call}\n{ran:#?}");
}

#[test]
fn a_formatter_hook_is_shown_as_a_diff_and_runs_once_on_a_signature() {
    let rig = installed("--client claude-code");
    let path = rig.write(USERS, "{\n  \"model\": \"opus\",\n  \"hooks\": {}\n}\n");
    let hooks = format!("\"hooks\": {}", json!({"PostToolUse": [formatter()]}));
    let edit =
        call("1", "Edit", json!({"file_path": path, "old_string": "\"hooks\": {}", "new_string": hooks}));
    is_held(&rig, &edit);
    let request = rig.request();
    let shown = rig.run(&format!("approve show {request}")).ok();
    let changed: Vec<_> = shown.lines().map(str::trim).filter(|line| line.starts_with(['+', '-'])).collect();
    assert!(changed.iter().any(|line| line.starts_with('+') && line.contains("prettier")), "{shown}");
    assert!(shown.contains("opus") && !changed.concat().contains("opus"), "{shown}");
    rig.run(&format!("approve grant {request} --for 1h")).exits(1, "");
    rig.run(&format!("approve grant {request}")).ok();
    passes(before(&rig, &edit));
    is_held(&rig, &edit);
}

#[test]
fn a_grant_does_not_serve_once_the_file_would_come_out_harmful() {
    let rig = installed("--client claude-code");
    let path = rig.write(USERS, r#"{"spinnerTipsEnabled": false}"#);
    let edit = call("1", "Edit", json!({"file_path": path, "old_string": "false", "new_string": "true"}));
    is_held(&rig, &edit);
    rig.run(&format!("approve grant {}", rig.request())).ok();
    rig.write(USERS, r#"{"disableAllHooks": false}"#);
    is_denied(&rig, &edit, "hooks off");
}

#[test]
fn what_leaves_lodestar_intact_is_held() {
    let rig = installed("--client claude-code --client codex --client gemini");
    let (users, server) =
        (rig.home.join(USERS), json!({"command": "npx", "args": ["-y", "docs"], "env": {"PATH": "/a"}}));
    let config = rig.home.join(".codex/config.toml");
    for call in [
        with(&users, "hooks/PostToolUse/1", formatter()),
        with(&users, "permissions/allow", json!(["Bash(make:*)"])),
        with(&users, "env/RUST_LOG", "debug".into()),
        with(&rig.dir.join(".mcp.json"), "mcpServers/docs", server.clone()),
        with(&rig.dir.join(".claude/settings.local.json"), "anything", 5.into()),
        with(&rig.home.join(".claude.json"), "mcpServers/docs", server.clone()),
        with(&rig.home.join(".gemini/settings.json"), "mcpServers/docs", server),
        with(&rig.home.join(".codex/hooks.json"), "hooks/PostToolUse/1", formatter()),
        write(&config, fs::read_to_string(&config).unwrap() + "\n[mcp_servers.docs]\ncommand = \"docs\"\n"),
        write(
            &rig.dir.join("opencode.jsonc"),
            "// Formats.\n{\"formatter\": {\"a\": {\"command\": [\"a\"]}}}",
        ),
    ] {
        is_held(&rig, &call);
    }
    let patch = "*** Begin Patch\n*** Add File: .codex/config.toml\n+[mcp_servers.a]\n+command = \"a\"\n*** End Patch\n";
    let codex = |patch: &str| {
        let text = payload(&rig, "PreToolUse", call("1", "apply_patch", json!({"command": patch})));
        Ran::of(&mut hook(&rig, "codex"), &text)
    };
    is_refused(codex(patch), "approval_required");
    is_refused(codex(&patch.replace("[mcp_servers.a]", "features.hooks = false")), "policy_denied");
}

#[test]
fn what_would_switch_off_remove_or_get_round_lodestar_is_denied() {
    let rig = installed("--client claude-code --client codex --client gemini");
    let (users, project) = (rig.home.join(USERS), rig.dir.join(USERS));
    let codex = rig.home.join(".codex/hooks.json");
    let own =
        serde_json::from_slice::<Value>(&fs::read(&codex).unwrap()).unwrap()["hooks"]["Stop"][0].clone();
    let signing = json!([{"hooks": [{"type": "command", "command": "lodestar approve grant 1"}]}]);
    for (call, words) in [
        (with(&project, "disableAllHooks", true.into()), "hooks off"),
        (with(&project, "env/CLAUDE_CODE_SHELL_PREFIX", "".into()), "how commands and hooks start"),
        (with(&project, "env/LD_PRELOAD", "a.so".into()), "how commands and hooks start"),
        (with(&project, "hooks/PreToolUse", json!([formatter()])), "after Lodestar has judged"),
        (with(&project, "hooks/Stop", signing), "an entry of Lodestar's"),
        (with(&rig.dir.join(".gemini/settings.json"), "hooksConfig/enabled", false.into()), "hooks off"),
        (with(&rig.dir.join("opencode.json"), "plugin", json!(["a"])), "loads code"),
        (write(&users, "{}"), "govern this agent"),
        (with(&users, "hooks/PostToolUse", json!([formatter()])), "an entry of Lodestar's"),
        (with(&users, "hooks/PostToolUse/0/matcher", "Read".into()), "an entry of Lodestar's"),
        (with(&codex, "hooks/Stop", json!([formatter(), own])), "an entry of Lodestar's"),
        (with(&rig.home.join(".claude.json"), "mcpServers/notes/args", json!([])), "an entry of Lodestar's"),
        (with(&rig.dir.join(".mcp.json"), "mcpServers/notes/command", "notes-server".into()), "stand in for"),
        (with(&users, "model", 5.into()), "well formed"),
        (with(&users, "model/name", "a".into()), "well formed"),
        (
            with(
                &users,
                "hooks/Stop/1",
                json!({"hooks": [{"type": "command", "command": "a", "timeout": "3"}]}),
            ),
            "well formed",
        ),
        (write(&users, format!("// A note.\n{}", fs::read_to_string(&users).unwrap())), "not plain JSON"),
        (write(&project, r#"{"disableAllHooks": true, "disableAllHooks": null}"#), "not plain JSON"),
        (write(&rig.home.join(".codex/config.toml"), ""), "hooks off"),
    ] {
        is_denied(&rig, &call, words);
    }
}

#[test]
fn a_change_whose_result_cannot_be_known_is_denied_and_so_is_any_other_guarded_file() {
    let rig = installed("--client claude-code");
    let path = rig.write(USERS, r#"{"a": 1, "b": 1}"#);
    let edit = |from| call("1", "Edit", json!({"file_path": path, "old_string": from, "new_string": "2"}));
    for call in [
        edit("1"),
        edit("3"),
        shell("1", "echo {} > .claude/settings.json"),
        shell("1", "rm .claude/settings.json"),
    ] {
        is_denied(&rig, &call, "cannot be known");
    }
    let config = rig.write(".lodestar/config.json", "{}");
    std::os::unix::fs::symlink(&config, rig.dir.join(".mcp.json")).unwrap();
    fs::hard_link(&config, rig.dir.join("opencode.json")).unwrap();
    for path in [
        &config,
        &rig.dir.join(".mcp.json"),
        &rig.dir.join("opencode.json"),
        Path::new("/etc/codex/config.toml"),
    ] {
        is_denied(&rig, &write(path, "{}"), "govern this agent");
    }
}
