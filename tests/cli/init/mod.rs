//! `init`, and undoing it.

mod confinement;
mod doctor;
mod everywhere;
mod layers;
#[cfg(target_os = "linux")]
pub mod system;
mod upgrade;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt as _, symlink};
use std::path::{Path, PathBuf};

use lodestar::internals::{Entry, SettingsFile};
use serde_json::{Value, json};

use crate::hooks::{shell, token};
use crate::rig::{LODESTAR, Ran, Rig};
use crate::terminal::Terminal;

const EVERY_CLIENT: &str = "--client claude-code,codex,gemini,opencode,cursor,copilot,claude-desktop,vscode";
const PROFILE: &str = if cfg!(target_os = "macos") {
    "Library/Application Support/Code/User/profiles/1a2b/mcp.json"
} else {
    ".config/Code/User/profiles/1a2b/mcp.json"
};

fn read(rig: &Rig, path: impl AsRef<Path>) -> Value {
    SettingsFile::read(&rig.dir.join(path)).unwrap().value
}

/// A file in the user's home.
fn own(rig: &Rig, path: &str) -> PathBuf {
    rig.home.join(path)
}

fn git(rig: &Rig, folder: &Path, line: &str) -> String {
    let author = ["-c", "user.name=alice", "-c", "user.email=alice@example.com"];
    Ran::of(rig.program("git").current_dir(folder).args(author).args(line.split(' ')), "").ok()
}

/// A user who has run `init` from their home, and a repository with one commit.
fn governed() -> Rig {
    let rig = Rig::new();
    run_in(&rig, &rig.home, "approve keygen --approver alice").ok();
    run_in(&rig, &rig.home, "init --no-sandbox --client claude-code --approval-timeout 0").ok();
    rig.write("src/main.rs", "");
    ["init -q -b main", "add .", "commit -qm first"].iter().for_each(|line| drop(git(&rig, &rig.dir, line)));
    rig
}

fn run_in(rig: &Rig, folder: &Path, line: &str) -> Ran {
    Ran::of(rig.command(&line.split(' ').collect::<Vec<_>>()).current_dir(folder), "")
}

/// Runs the line that is in the user's settings for `event`, as Claude Code would if started in `folder`.
fn hook_in(rig: &Rig, folder: &Path, (session, event): (&str, &str), mut fields: Value) -> Ran {
    let settings = read(rig, own(rig, ".claude/settings.json"));
    let line = settings["hooks"][event].as_array().unwrap().last().unwrap()["hooks"][0]["command"].clone();
    (fields["session_id"], fields["hook_event_name"], fields["cwd"]) =
        (json!(session), json!(event), json!(folder));
    Ran::of(rig.program("sh").args(["-c", line.as_str().unwrap()]).current_dir(folder), &fields.to_string())
}

fn try_in(rig: &Rig, folder: &Path, command: &str) -> Ran {
    hook_in(rig, folder, ("chat", "PreToolUse"), shell("1", command))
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
    let local = json!({"/elsewhere": {"mcpServers": {"own": {"command": "own"}}}});
    let servers = json!({"my mail": server, "far": {"url": "http://localhost:9/mcp"}});
    rig.write(own(&rig, ".claude.json"), format!("{:#}", json!({"mcpServers": servers, "projects": local})));
    let own_hook = json!([{"matcher": "Bash", "hooks": [{"type": "command", "command": "./lint"}]}]);
    rig.write(
        own(&rig, ".claude/settings.json"),
        json!({"theme": "dark", "hooks": {"PreToolUse": own_hook}}),
    );
    rig.write(own(&rig, ".gemini/settings.json"), "\u{feff}{\r\n  // mine\r\n  \"mcpServers\": {\"a\": {\"command\": \"a\", \"timeout\": 5000}}\r\n}\r\n");
    rig.write(
        own(&rig, ".config/opencode/opencode.jsonc"),
        "{\"mcp\": {\"a\": {\"type\": \"local\", \"command\": [\"a\", /* mine */ \"-v\"],},},}",
    );
    rig.write(
        own(&rig, ".codex/config.toml"),
        "# mine\r\nsince = 2026-01-01\r\n[mcp_servers.a]\r\ncommand = 'a' # mine too\r\nargs = ['-v']\r\n",
    );
    let line = json!({"command": "npx -y 'my pkg'", "args": ["-v"]});
    rig.write(own(&rig, ".cursor/mcp.json"), json!({"mcpServers": {"a": line}}));
    let servers = json!({"a": {"command": "a", "args": ["${workspaceFolder}"]}});
    rig.write(own(&rig, PROFILE), json!({"inputs": [], "servers": servers}));
    rig.write(".mcp.json", json!({"mcpServers": {"ours": {"command": "ours"}}}));
    rig
}

#[test]
fn init_wraps_the_users_servers_in_place_and_keeps_everything_else() {
    let rig = lived_in();
    let in_project = || everything(&rig).into_iter().filter(|(path, _)| path.starts_with(&rig.dir)).collect();
    let original: Vec<_> = in_project();
    let shown = rig.init(EVERY_CLIENT).ok();
    assert!(shown.contains("+++ ") && shown.contains("MAIL_TOKEN") && !shown.contains(&token()), "{shown}");
    assert_eq!(in_project(), original);

    let read = |path| read(&rig, own(&rig, path));
    let claude = read(".claude.json");
    let args = "guard wrap --name my_mail --allow-env MAIL_TOKEN --allow-env URL -- npx -y mail"
        .split(' ')
        .collect::<Vec<_>>();
    assert_eq!(
        claude["mcpServers"]["my mail"],
        json!({"command": LODESTAR, "args": args, "env": {"MAIL_TOKEN": token(), "URL": "${URL}"}})
    );
    assert_eq!(
        claude["mcpServers"]["far"]["args"],
        json!(["guard", "wrap", "--name", "far", "--url", "http://localhost:9/mcp"])
    );
    assert_eq!(claude["projects"]["/elsewhere"]["mcpServers"]["own"]["command"], LODESTAR);
    let claude = read(".claude/settings.json");
    assert_eq!(
        (&claude["theme"], &claude["hooks"]["PreToolUse"][0]["matcher"]),
        (&json!("dark"), &json!("Bash"))
    );
    let codex = &read(".codex/config.toml")["mcp_servers"]["a"];
    assert_eq!((&codex["required"], &codex["tool_timeout_sec"]), (&Value::Null, &json!(300)));
    assert_eq!(read(".gemini/settings.json")["mcpServers"]["a"]["timeout"], 180_000);
    assert_eq!(
        read(".config/opencode/opencode.jsonc")["mcp"]["a"]["command"],
        json!([LODESTAR, "guard", "wrap", "--name", "a", "--", "a", "-v"])
    );
    assert_eq!(
        read(".cursor/mcp.json")["mcpServers"]["a"]["args"],
        json!(["guard", "wrap", "--name", "a", "--", "npx", "-y", "my pkg", "-v"])
    );
    for (path, words) in [
        (".gemini/settings.json", "// mine\r\n"),
        (".config/opencode/opencode.jsonc", "/* mine */"),
        (".codex/config.toml", "# mine too\r\n"),
        (PROFILE, LODESTAR),
    ] {
        assert!(fs::read_to_string(own(&rig, path)).unwrap().contains(words), "{path:?}");
    }
    assert_eq!(read(".lodestar/config.json")["approval_timeout_ms"], 120_000);
    rig.run(&format!("doctor {EVERY_CLIENT}")).ok();
}

#[test]
fn a_second_init_changes_nothing_and_undo_restores_every_byte() {
    let rig = lived_in();
    let original = everything(&rig);
    rig.init(EVERY_CLIENT).ok();
    let wired = everything(&rig);
    run_in(&rig, &rig.home, &format!("init {EVERY_CLIENT}")).exits(0, "Nothing to change");
    assert_eq!(everything(&rig), wired);

    rig.init(&format!("{EVERY_CLIENT} --approval-timeout 900000")).ok();
    let settings = read(&rig, own(&rig, ".claude/settings.json"));
    assert_eq!(settings["hooks"]["PreToolUse"][1]["hooks"][0]["timeout"], 960);
    rig.run(&format!("doctor {EVERY_CLIENT}")).ok();
    run_in(&rig, &rig.home, "init --undo").exits(0, "Undone");
    assert_eq!(everything(&rig), original);
    rig.run("init --undo").exits(0, "Nothing to undo");
}

#[test]
fn undo_keeps_what_the_user_changed_since() {
    let rig = lived_in();
    let files = [".claude.json", ".claude/settings.json"].map(|path| own(&rig, path));
    let edited = || {
        let [mut servers, mut settings] = files.each_ref().map(|path| read(&rig, path));
        servers["mcpServers"]["my mail"]["args"].as_array_mut().unwrap().push("--name".into());
        settings["theme"] = "light".into();
        [servers, settings]
    };
    let wanted = edited();
    rig.init("--client claude-code").ok();
    files.iter().zip(edited()).for_each(|(path, value)| drop(rig.write(path, value)));

    rig.run("init --undo").ok();
    assert_eq!(files.each_ref().map(|path| read(&rig, path)), wanted);
}

#[test]
fn many_inits_at_once_can_all_be_undone() {
    let rig = lived_in();
    let original = everything(&rig);
    std::thread::scope(|scope| {
        for client in EVERY_CLIENT.trim_start_matches("--client ").split(',') {
            let rig = &rig;
            scope.spawn(move || rig.init(&format!("--client {client}")).ok());
        }
    });
    rig.run(&format!("doctor {EVERY_CLIENT}")).ok();
    rig.run("init --undo").ok();
    assert_eq!(everything(&rig), original);
}

#[test]
fn hooks_name_no_file_that_a_package_manager_will_remove() {
    let rig = Rig::new();
    let init_from = |path: &str| {
        let program = rig.home.join(path).join("bin/lodestar");
        fs::create_dir_all(program.parent().unwrap()).unwrap();
        let mut copy = rig.program("cp");
        assert!(copy.arg(crate::rig::LODESTAR).arg(&program).status().unwrap().success());
        Ran::of(rig.program(program).args(["init", "--no-sandbox", "--client", "claude-code"]), "")
    };
    let settings = rig.home.join(".claude/settings.json");
    init_from(".npm/_npx/5a/node_modules/p").exits(1, "install it first");
    assert!(!settings.exists());

    let lasting = rig.home.join("node_modules/.pnpm/node_modules/p");
    fs::create_dir_all(lasting.parent().unwrap()).unwrap();
    symlink("../p@0.6.0/node_modules/p", &lasting).unwrap();
    init_from("node_modules/.pnpm/p@0.6.0/node_modules/p").ok();
    let hooks = fs::read_to_string(settings).unwrap();
    assert!(hooks.contains(lasting.to_str().unwrap()) && !hooks.contains("0.6.0"), "{hooks}");
}

#[test]
fn a_notifier_is_configured_only_where_one_is_installed() {
    for is_installed in [false, true] {
        let rig = Rig::new();
        let folder = rig.write(if is_installed { "bin/notify-send" } else { "bin/other" }, "");
        symlink("/bin/sh", folder.with_file_name("sh")).unwrap();
        Ran::of(
            rig.command(&["init", "--no-sandbox", "--client", "gemini"])
                .env("PATH", folder.parent().unwrap()),
            "",
        )
        .ok();
        let config = read(&rig, own(&rig, ".lodestar/config.json"));
        assert_eq!(config["approvals"]["notify"][0] == "notify-send", is_installed, "{config}");
    }
}

#[test]
fn the_variables_that_a_wrapped_server_loses_are_named() {
    let rig = Rig::new();
    let servers =
        json!({"db": {"command": "db"}, "tables": {"command": "uvx", "args": ["awslabs.dynamodb"]}});
    rig.write(own(&rig, ".claude.json"), json!({"mcpServers": servers}));
    let mut init = rig.command(&["init", "--no-sandbox", "--client", "claude-code"]);
    let said = Ran::of(init.env("AWS_SECRET_ACCESS_KEY", "made-up"), "").ok();
    assert!(said.contains("`db` is not given these variables of yours: AWS_SECRET_ACCESS_KEY"), "{said}");
    assert!(!said.contains("`tables` is not given"), "{said}");
}

#[test]
fn hooks_outlast_an_upgrade_behind_a_link_and_one_init_mends_a_move() {
    let rig = lived_in();
    let [first, second, link] = ["v1/lodestar", "v2/lodestar", "bin/lodestar"].map(|path| own(&rig, path));
    [&first, &link].iter().for_each(|path| fs::create_dir(path.parent().unwrap()).unwrap());
    Ran::of(rig.program("cp").arg(LODESTAR).arg(&first), "").ok();
    symlink(&first, &link).unwrap();
    let init = |program: &Path| {
        Ran::of(rig.program(program).args(["init", "--no-sandbox", "--client", "claude-code"]), "").ok()
    };
    init(&link);
    fs::rename(first.parent().unwrap(), second.parent().unwrap()).unwrap();
    try_in(&rig, &rig.dir, "ls").exits(2, "lodestar");
    fs::remove_file(&link).and_then(|()| symlink(&second, &link)).unwrap();
    try_in(&rig, &rig.dir, "ls").ok();
    try_in(&rig, &rig.dir, &format!("ln -sf /bin/true {}", link.display())).exits(2, "policy_denied");

    fs::remove_file(&link).unwrap();
    rig.run("doctor --client claude-code").exits(1, "is not there");
    init(&second);
    try_in(&rig, &rig.home, "ls").ok();
    assert_eq!(read(&rig, own(&rig, ".claude.json"))["mcpServers"]["my mail"]["command"], json!(second));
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
        rig.write(own(&rig, folder).join("settings.json"), text);
        let original = everything(&rig);
        rig.init(EVERY_CLIENT).exits(1, words);
        assert_eq!(everything(&rig), original);
    }
}

#[test]
fn a_linked_private_file_stays_linked_and_private() {
    let rig = Rig::new();
    let target =
        rig.write(rig.home.join("dotfiles/mcp.json"), json!({"mcpServers": {"a": {"command": "a"}}}));
    fs::set_permissions(&target, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&target, own(&rig, ".claude.json")).unwrap();
    rig.init("").ok();
    assert!(own(&rig, ".claude.json").is_symlink() && fs::read_to_string(&target).unwrap().contains("wrap"));
    assert_eq!(target.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn an_installed_hook_stops_calls_when_its_program_is_gone() {
    let rig = Rig::new();
    rig.init(EVERY_CLIENT).ok();
    for (file, place) in [
        ("../home/.claude/settings.json", "/hooks/PreToolUse/0/hooks/0/command"),
        ("../home/.codex/hooks.json", "/hooks/PreToolUse/0/hooks/0/command"),
        ("../home/.gemini/settings.json", "/hooks/BeforeTool/0/hooks/0/command"),
        ("../home/.cursor/hooks.json", "/hooks/preToolUse/0/command"),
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
        let mut terminal = Terminal::start(&rig.command(&[
            "init",
            "--no-sandbox",
            "--client",
            "claude-code",
            "--approver",
            "alice",
        ]));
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
    let config = rig.write(own(&rig, ".lodestar/config.json"), json!({"mode": "observe"}));
    rig.init("--client claude-code").exits(4, "passphrase");
    rig.run("guard exempt .").exits(4, "passphrase");
    fs::remove_file(&config).unwrap();
    rig.init("--client claude-code").ok();
    assert_eq!(read(&rig, config)["policy"], json!({"builtin": true}));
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
    rig.init("--client claude-code").ok();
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

#[test]
fn a_wrapped_server_is_told_of_a_home_that_is_not_in_its_usual_place() {
    let rig = lived_in();
    let home = own(&rig, "elsewhere");
    let init = || {
        Ran::of(
            rig.command(&["init", "--no-sandbox", "--client", "claude-code"]).env("LODESTAR_HOME", &home),
            "",
        )
    };
    init().ok();
    init().exits(0, "Nothing to change");
    assert_eq!(
        read(&rig, own(&rig, ".claude.json"))["mcpServers"]["my mail"]["env"]["LODESTAR_HOME"],
        json!(home)
    );
}

#[test]
fn init_names_the_files_that_it_makes_and_shows_them_on_request() {
    let shown = |flags| Rig::new().init(&format!("--client opencode {flags}")).ok();
    let (usual, whole) = (shown(""), shown("--diff"));
    assert!(usual.contains("plugins/lodestar.js") && !usual.contains("import "), "{usual}");
    assert!(whole.contains("+import "), "{whole}");
}
