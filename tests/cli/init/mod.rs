//! `init`, and undoing it.

mod doctor;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt as _, symlink};
use std::path::{Path, PathBuf};

use lodestar::internals::{Entry, SettingsFile};
use serde_json::{Value, json};

use crate::hooks::token;
use crate::rig::{LODESTAR, Ran, Rig};
use crate::terminal::Terminal;

const EVERY_CLIENT: &str = "--client claude-code,codex,gemini,opencode,cursor,claude-desktop,vscode";

fn read(rig: &Rig, path: impl AsRef<Path>) -> Value {
    SettingsFile::read(&rig.dir.join(path)).unwrap().value
}

/// Every file and folder of the project and the home, but for Lodestar's own home.
fn everything(rig: &Rig) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![rig.dir.clone(), rig.home.clone()]);
    while let Some(folder) = folders.pop() {
        let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
        for path in paths.filter(|path| *path != rig.home.join(".lodestar")) {
            folders.extend(path.is_dir().then(|| path.clone()));
            found.insert(path.clone(), fs::read(path).ok());
        }
    }
    found
}

/// Settings as people leave them: comments, unknown keys, other hooks, CRLF and a byte order mark.
fn lived_in() -> Rig {
    let rig = Rig::new();
    let server =
        json!({"command": "npx", "args": ["-y", "mail"], "env": {"MAIL_TOKEN": token(), "URL": "${URL}"}});
    rig.write(
        ".mcp.json",
        format!("{:#}", json!({"mcpServers": {"my mail": server, "far": {"url": "https://example.org"}}})),
    );
    let own_hook = json!([{"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint"}]}]);
    rig.write(".claude/settings.json", json!({"theme": "dark", "hooks": {"PreToolUse": own_hook}}));
    rig.write(
        rig.home.join(".claude.json"),
        json!({"projects": {rig.dir.to_str().unwrap(): {"mcpServers": {"own": {"command": "own"}}}}}),
    );
    rig.write(".gemini/settings.json", "\u{feff}{\r\n  // mine\r\n  \"mcpServers\": {\"a\": {\"command\": \"a\", \"timeout\": 5000}}\r\n}\r\n");
    rig.write(
        "opencode.jsonc",
        "{\"mcp\": {\"a\": {\"type\": \"local\", \"command\": [\"a\", /* mine */ \"-v\"],},},}",
    );
    rig.write(
        rig.home.join(".codex/config.toml"),
        "# mine\r\nsince = 2026-01-01\r\n[mcp_servers.a]\r\ncommand = 'a' # mine too\r\nargs = ['-v']\r\n",
    );
    rig.write(
        ".vscode/mcp.json",
        json!({"inputs": [], "servers": {"a": {"command": "a", "args": ["${workspaceFolder}"]}}}),
    );
    rig
}

#[test]
fn init_wraps_servers_in_place_and_keeps_everything_else() {
    let rig = lived_in();
    let shown = rig.run(&format!("init {EVERY_CLIENT}")).ok();
    assert!(shown.contains("+++ ") && shown.contains("MAIL_TOKEN") && !shown.contains(&token()), "{shown}");

    let servers = &read(&rig, ".mcp.json")["mcpServers"];
    let args = "guard wrap --name my_mail --allow-env MAIL_TOKEN --allow-env URL -- npx -y mail"
        .split(' ')
        .collect::<Vec<_>>();
    assert_eq!(
        servers["my mail"],
        json!({"command": LODESTAR, "args": args, "env": {"MAIL_TOKEN": token(), "URL": "${URL}"}})
    );
    assert_eq!(
        servers["far"]["args"],
        json!(["guard", "wrap", "--name", "far", "--url", "https://example.org"])
    );
    let claude = read(&rig, ".claude/settings.json");
    assert_eq!(
        (&claude["theme"], &claude["hooks"]["PreToolUse"][0]["matcher"]),
        (&json!("dark"), &json!("Bash"))
    );
    let codex = &read(&rig, rig.home.join(".codex/config.toml"))["mcp_servers"]["a"];
    assert_eq!((&codex["required"], &codex["tool_timeout_sec"]), (&json!(true), &json!(300)));
    assert_eq!(read(&rig, ".gemini/settings.json")["mcpServers"]["a"]["timeout"], 180_000);
    assert_eq!(
        read(&rig, "opencode.jsonc")["mcp"]["a"]["command"],
        json!([LODESTAR, "guard", "wrap", "--name", "a", "--", "a", "-v"])
    );
    for (path, words) in [
        (rig.dir.join(".gemini/settings.json"), "// mine\r\n"),
        (rig.dir.join("opencode.jsonc"), "/* mine */"),
        (rig.home.join(".codex/config.toml"), "# mine too\r\n"),
        (rig.home.join(".claude.json"), LODESTAR),
        (rig.dir.join(".vscode/mcp.json"), LODESTAR),
    ] {
        assert!(fs::read_to_string(&path).unwrap().contains(words), "{path:?}");
    }
    assert_eq!(read(&rig, ".lodestar/config.json")["approval_timeout_ms"], 120_000);
    rig.run(&format!("doctor {EVERY_CLIENT}")).ok();
}

#[test]
fn a_second_init_changes_nothing_and_undo_restores_every_byte() {
    let rig = lived_in();
    let original = everything(&rig);
    rig.run(&format!("init {EVERY_CLIENT}")).ok();
    let wired = everything(&rig);
    rig.run(&format!("init {EVERY_CLIENT}")).exits(0, "Nothing to change");
    assert_eq!(everything(&rig), wired);

    rig.run(&format!("init {EVERY_CLIENT} --approval-timeout 900000")).ok();
    assert_eq!(read(&rig, ".claude/settings.json")["hooks"]["PreToolUse"][1]["hooks"][0]["timeout"], 960);
    rig.run(&format!("doctor {EVERY_CLIENT}")).ok();
    rig.run("init --undo").exits(0, "Undone");
    assert_eq!(everything(&rig), original);
    rig.run("init --undo").exits(0, "Nothing to undo");
}

#[test]
fn undo_keeps_what_the_user_changed_since() {
    let rig = lived_in();
    let (mut servers, mut settings) = (read(&rig, ".mcp.json"), read(&rig, ".claude/settings.json"));
    rig.run("init --client claude-code").ok();
    let add_flag = |servers: &mut Value| {
        servers["mcpServers"]["my mail"]["args"].as_array_mut().unwrap().push("--name".into())
    };
    let (mut new_servers, mut new_settings) = (read(&rig, ".mcp.json"), read(&rig, ".claude/settings.json"));
    [&mut servers, &mut new_servers].into_iter().for_each(add_flag);
    (settings["theme"], new_settings["theme"]) = ("light".into(), "light".into());
    rig.write(".mcp.json", new_servers);
    rig.write(".claude/settings.json", new_settings);

    rig.run("init --undo").ok();
    assert_eq!((read(&rig, ".mcp.json"), read(&rig, ".claude/settings.json")), (servers, settings));
}

#[test]
fn the_users_own_settings_are_restored_with_the_last_project_that_relies_on_them() {
    let rig = Rig::new();
    let (other, hooks) =
        (rig.write("../other/README.md", "").with_file_name(""), rig.home.join(".codex/hooks.json"));
    rig.run("init --client codex").ok();
    Ran::of(rig.command(&["init", "--client", "codex"]).current_dir(&other), "").ok();
    rig.run("init --undo").ok();
    assert!(hooks.exists());
    Ran::of(rig.command(&["init", "--undo"]).current_dir(&other), "").ok();
    assert!(!hooks.exists());
}

#[test]
fn a_file_that_cannot_be_read_stops_init_before_anything_is_written() {
    for (folder, text, words) in [
        (".gemini", "{\n  \"a\": 1\n  \"b\": 2}", "settings.json:2"),
        (".gemini", "[]", "must be an object"),
        (".gemini", r#"{"hooks": []}"#, "`hooks` should be an object"),
        (".gemini", r#"{"mcpServers": {"a": {"command": "a", "timeout": "5"}}}"#, "`a.timeout` should"),
        (".claude", "{/* mine */}", "ignores a file with comments"),
    ] {
        let rig = lived_in();
        rig.write(format!("{folder}/settings.json"), text);
        let original = everything(&rig);
        rig.run(&format!("init {EVERY_CLIENT}")).exits(1, words);
        assert_eq!(everything(&rig), original);
    }
}

#[test]
fn a_linked_private_file_stays_linked_and_private() {
    let rig = Rig::new();
    let target =
        rig.write(rig.home.join("dotfiles/mcp.json"), json!({"mcpServers": {"a": {"command": "a"}}}));
    fs::set_permissions(&target, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&target, rig.dir.join(".mcp.json")).unwrap();
    rig.run("init").ok();
    assert!(rig.dir.join(".mcp.json").is_symlink() && fs::read_to_string(&target).unwrap().contains("wrap"));
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn an_installed_hook_stops_calls_when_its_program_is_gone() {
    let rig = Rig::new();
    rig.run(&format!("init {EVERY_CLIENT}")).ok();
    for (file, place) in [
        (".claude/settings.json", "/hooks/PreToolUse/0/hooks/0/command"),
        ("../home/.codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command"),
        (".gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command"),
        (".cursor/hooks.json", "/hooks/preToolUse/0/command"),
    ] {
        let line =
            read(&rig, file).pointer(place).unwrap().as_str().unwrap().replace(LODESTAR, "/gone/lodestar");
        Ran::of(rig.program("sh").args(["-c", &line]), "{}").exits(2, "/gone/lodestar");
    }
}

#[test]
fn at_a_terminal_init_asks_first_and_its_key_has_a_passphrase() {
    let rig = Rig::new();
    let init = |answer: &str| {
        let mut terminal =
            Terminal::start(&rig.command(&["init", "--client", "claude-code", "--approver", "alice"]));
        terminal.shows("Make these changes?");
        terminal.press(answer);
        terminal
    };
    assert_eq!(init("n\r").exit_code(), Some(1));
    assert!(everything(&rig).is_empty());

    let mut terminal = init("y\r");
    for prompt in ["Passphrase for the new key", "Once more"] {
        terminal.shows(prompt);
        terminal.type_secret("open sesame");
    }
    assert_eq!(terminal.exit_code(), Some(0));
    assert!(!rig.run("doctor --client claude-code").ok().contains("no passphrase"));

    // Loosening now needs the passphrase, which nobody can type here.
    rig.run("init --undo").exits(4, "passphrase");
    rig.write(".lodestar/config.json", json!({"mode": "observe"}));
    rig.run("init --client claude-code").exits(4, "passphrase");
    fs::remove_file(rig.dir.join(".lodestar/config.json")).unwrap();
    rig.run("init --client claude-code").ok();
    assert_eq!(read(&rig, ".lodestar/config.json")["policy"], json!({"builtin": true}));
}

#[test]
fn servers_are_found_wherever_a_variable_has_put_a_clients_settings() {
    let entry = json!({"a": {"command": "a"}});
    for (client, variable, value, file, key) in [
        ("claude-code", "CLAUDE_CONFIG_DIR", "moved", "moved/.claude.json", "mcpServers"),
        ("gemini", "GEMINI_CLI_HOME", "moved", "moved/.gemini/settings.json", "mcpServers"),
        ("opencode", "OPENCODE_CONFIG_DIR", "moved", "moved/opencode.jsonc", "mcp"),
        ("opencode", "OPENCODE_CONFIG", "own.json", "own.json", "mcp"),
        ("opencode", "XDG_CONFIG_HOME", "moved", "moved/opencode/config.json", "mcp"),
        ("opencode", "UNRELATED", "", ".opencode/opencode.json", "mcp"),
    ] {
        let rig = Rig::new();
        let file = rig.write(rig.home.join(file), json!({key: entry}));
        let run =
            |verb| Ran::of(rig.command(&[verb, "--client", client]).env(variable, rig.home.join(value)), "");
        run("doctor").exits(1, "`a` is not wrapped");
        run("init").ok();
        assert_eq!(read(&rig, file)[key]["a"]["command"], LODESTAR, "{variable}");
    }
}

#[test]
fn half_an_emoji_in_a_clients_history_is_kept() {
    let rig = Rig::new();
    let history = r#""history": ["cut \ud83d", "whole \ud83d\ude00", "\\ud83d", "\ude00"]"#;
    let text = format!(r#"{{{history}, "mcpServers": {{"a": {{"command": "a"}}}}}}"#);
    let file = rig.write(rig.home.join(".claude.json"), text);
    rig.run("init --client claude-code").ok();
    let text = fs::read_to_string(file).unwrap();
    assert!(text.contains(history) && text.contains("wrap"), "{text}");
}

#[test]
fn an_entry_is_understood_whatever_switch_its_proxy_is_given() {
    for door in ["wrap", "mcp-proxy"] {
        let help = Rig::new().run(&format!("guard {door} -h")).ok();
        let options = help.lines().map(str::trim_start).filter(|line| line.starts_with('-'));
        let switches =
            options.filter_map(|line| line.split("  ").next().filter(|names| !names.contains('<')));
        for switch in
            switches.flat_map(|names| names.split(", ")).filter(|name| !["-h", "--help"].contains(name))
        {
            let entry = json!({"command": LODESTAR, "args": ["guard", door, switch, "-c", "own.json"]});
            assert_eq!(Entry::of("a", &entry).proxy().unwrap().config, Some("own.json".into()), "{switch}");
        }
    }
}
