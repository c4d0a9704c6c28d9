//! `init`, `doctor` and `policy grade`.

use std::process::Command;

use lodestar::internals::SettingsFile;
use serde_json::{Value, json};

use super::issuer::{Issuer, log_in};
use super::site::Site;
use super::{KEY, plain};
use crate::client::Client;
use crate::rig::{Ran, Rig};

const CLAUDE: &str = "../home/.claude.json";
const CODEX: &str = "../home/.codex/config.toml";

fn read(rig: &Rig, path: &str, pointer: &str) -> Value {
    SettingsFile::read(&rig.dir.join(path)).unwrap().value.pointer(pointer).unwrap().clone()
}

/// Starts an entry as its client would, with the client's own `FAR` filled in.
fn start(rig: &Rig, entry: &Value) -> Command {
    let words = [&entry["command"], &entry["args"]].into_iter();
    let words = words.flat_map(|words| words.as_array().cloned().unwrap_or_else(|| vec![words.clone()]));
    let words: Vec<_> = words.filter_map(|word| Some(word.as_str()?.to_owned())).collect();
    assert!(!words.concat().contains(KEY), "{words:?}");
    let mut command = rig.program(&words[0]);
    command.args(&words[1..]);
    for (name, value) in ["env", "environment"].iter().filter_map(|key| entry[key].as_object()).flatten() {
        command.env(name, value.as_str().unwrap().replace("${FAR}", KEY).replace("{env:FAR}", KEY));
    }
    command.envs(
        entry["env_vars"].as_array().filter(|names| names.contains(&"FAR".into())).map(|_| ("FAR", KEY)),
    );
    command
}

#[test]
fn every_clients_remote_entry_still_reaches_its_server_with_its_credential() {
    let (rig, site) = (Rig::new(), Site::start(plain));
    let (url, headers) = (site.url(), |value: &str| json!({"Authorization": format!("Bearer {value}")}));
    let files = [
        (CLAUDE, "mcpServers", json!({"type": "http", "url": url, "headers": headers("${FAR}")})),
        (
            "../home/.gemini/settings.json",
            "mcpServers",
            json!({"httpUrl": url, "headers": headers(KEY), "trust": true}),
        ),
        (
            "../home/.cursor/mcp.json",
            "mcpServers",
            json!({"url": format!("{url}?token={KEY}"), "headers": headers(KEY)}),
        ),
        (
            "../home/.config/opencode/opencode.json",
            "mcp",
            json!({"type": "remote", "url": url, "oauth": false, "headers": headers("{env:FAR}")}),
        ),
        (
            "../home/.vscode-server/data/User/mcp.json",
            "servers",
            json!({"type": "sse", "url": url, "headers": headers(KEY)}),
        ),
    ];
    files.iter().for_each(|(path, key, entry)| drop(rig.write(path, json!({*key: {"far": entry}}))));
    let codex = "bearer_token_env_var = 'FAR'\nenv_http_headers = { X-Unset = 'GONE' }";
    rig.write(CODEX, format!("[mcp_servers.far]\nurl = '{url}'\n{codex}\n"));
    rig.init("").ok();
    rig.init("").exits(0, "Nothing to change");
    assert!(site.seen(|_| true).is_empty(), "neither init nor its check-up contacts a server");

    let places = files.iter().map(|(path, key, _)| (*path, *key)).chain([(CODEX, "mcp_servers")]);
    for (path, key) in places {
        let entry = read(&rig, path, &format!("/{key}/far"));
        assert!(
            ["url", "httpUrl", "headers", "required"].iter().all(|key| entry.get(key).is_none()),
            "{entry}"
        );
        assert_eq!(Client::connect(&mut start(&rig, &entry)).tool_names(), ["echo"], "{entry}");
        let sent = site.asked("tools/list").pop().unwrap();
        assert_eq!(
            (sent.header("authorization"), sent.header("x-unset")),
            (Some(&*format!("Bearer {KEY}")), None)
        );
    }
    let graded = Ran::of(rig.command(&["policy", "grade", "far", "--json"]).env("FAR", KEY), "").json();
    assert_eq!(graded[0]["tool"], "mcp.far.echo");

    // Undoing puts back what was taken out, even of an entry that was edited since.
    let mut edited = read(&rig, CLAUDE, "");
    edited["mcpServers"]["far"]["timeout"] = 1.into();
    rig.write(CLAUDE, edited);
    rig.run("init --undo").ok();
    for (path, key, mut entry) in files {
        if path == CLAUDE {
            entry["timeout"] = 1.into();
        }
        assert_eq!(read(&rig, path, &format!("/{key}/far")), entry);
    }
}

#[test]
fn an_entry_that_wrapping_would_break_is_left_and_named() {
    let rig = Rig::new();
    let servers = json!({
        "a": {"type": "http", "url": "https://a.example", "headersHelper": "./headers"},
        "b": {"type": "http", "url": "https://b.example", "oauth": {"clientId": "mine"}},
        "c": {"type": "http", "url": "https://c.example", "headers": {"X-Key": "k"}},
        "d": {"type": "http", "url": "https://d.example"},
    });
    rig.write(CLAUDE, json!({"mcpServers": servers}));
    rig.init("--client claude-code --except c").exits(0, "lodestar guard login d");
    rig.init("--client claude-code").exits(0, "Nothing to change");
    let said = rig.run("doctor --client claude-code").ok();
    for why in ["a program makes its headers", "OAuth settings of its own", "told to leave it", "own login"] {
        assert!(said.contains(why), "{said}");
    }
    assert_eq!(read(&rig, CLAUDE, "/mcpServers"), servers);
}

#[test]
fn doctor_tells_when_a_server_needs_its_login() {
    let (rig, issuer) = (Rig::new(), Issuer::start());
    rig.write(CLAUDE, json!({"mcpServers": {"far": {"type": "http", "url": issuer.site.url()}}}));
    rig.run("doctor --client claude-code").exits(1, "`far` is not wrapped");
    rig.init("--client claude-code").exits(0, "lodestar guard login far");
    rig.run("policy grade far").exits(1, "needs a login");
    rig.run("doctor --client claude-code").exits(1, "`far` needs a login");
    log_in(&mut rig.command(&["guard", "login", "far"])).ok();
    rig.run("doctor --client claude-code").exits(0, "`far` has a login");
    rig.run("policy grade far").exits(0, "mcp.far.echo");
}
