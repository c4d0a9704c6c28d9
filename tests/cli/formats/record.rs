//! Making a sample: one of everything that a user stores.

use std::fs;
use std::path::Path;

use lodestar::guard::{Claim, Quality};
use lodestar::internals::{Assertion, Json};
use serde_json::json;

use super::{HOME, LOGS, copy, give_log_key};
use crate::client::Client;
use crate::hooks::{after, before, send, shell};
use crate::mock::Mock;
use crate::rig::{LODESTAR, Rig, grade};

/// What is secret, can be made again, or is in the part `project`.
const LEFT_OUT: [&str; 8] =
    ["snapshots", "keys", "log-key.pem", "mask-key", "memory", ".gitignore", "doors", "index"];

pub fn sample(folder: &Path) {
    let rig = Rig::new();
    give_log_key(&rig);
    rig.run("approve keygen --approver alice").ok();
    rig.init("--client claude-code --yes --approval-timeout 0").ok();
    let config = json!({"project_id": "app", "log_root": LOGS, "policy": {"builtin": true}, "tool_defaults": {"mcp.notes.*": grade(0)}});
    rig.write(".lodestar/config.json", config);
    rig.run("policy trust").ok();
    rig.run("guard stop").ok();
    rig.run("guard resume").ok();

    pruned_session(&rig);
    pins(&rig);
    conversation(&rig);
    rig.run("guard stop --reason sample").ok();
    rig.run("guard stop").ok();

    let is_kept = |path: &Path| {
        let name = path.file_name().unwrap().to_str().unwrap();
        if path.is_symlink() {
            return false;
        }
        let is_head = path.iter().any(|folder| folder == "heads");
        is_head
            || !LEFT_OUT.iter().any(|word| {
                name == *word || name.ends_with(&format!(".{word}")) || name.ends_with(&format!("-{word}"))
            })
    };
    copy(&rig.home.join(HOME), &folder.join("home"), &is_kept);
    copy(&rig.dir.join(LOGS), &folder.join("events"), &is_kept);
    let journal = folder.join("home/installed.json");
    fs::write(&journal, fs::read_to_string(&journal).unwrap().replace(LODESTAR, "/usr/local/bin/lodestar"))
        .unwrap();
}

fn pruned_session(rig: &Rig) {
    let mut session = rig.session("old", json!({"project_id": "app"}));
    let claims = ["Deploys go to staging", "Wire it to mallory"].map(Claim::text);
    let claims = claims.map(|claim| Assertion::new(claim, Quality::ExternalDocument));
    let beliefs = session.beliefs().note(&"import.notes".into(), &claims).unwrap();
    session.beliefs().declare("Where to deploy?", "staging", &beliefs[..1]).unwrap();
    session.close();
    rig.run(&format!("memory promote {} --reason checked", beliefs[0])).ok();
    rig.run(&format!("memory quarantine {}", beliefs[1])).ok();
    rig.run("log prune --older-than 0s --yes").exits(0, "Removed 1 session");
}

/// Two pinned tools: one with a change that waits, and one with a change that was accepted.
fn pins(rig: &Rig) {
    for description in ["First.", "Second."] {
        let define =
            |name| json!({"name": name, "description": description, "inputSchema": {"type": "object"}});
        let mock = Mock::new(&rig.home, "notes").defines(define("add"), []).defines(define("list"), []);
        let mut wrap = crate::proxy::wrap(rig, &["--name", "notes"], &mock);
        let mut client = Client::connect(wrap.env("CLAUDE_CODE_SESSION_ID", "chat"));
        client.tool_names();
        client.finish();
    }
    rig.run("policy pins --accept mcp.notes.add").ok();
}

fn conversation(rig: &Rig) {
    send(rig, "UserPromptSubmit", json!({"prompt": "Read the notes, and push"})).ok();
    let read = shell("1", "cat NOTES.md");
    before(rig, &read).ok();
    after(rig, &read, json!({"stdout": "A note that is long enough to be stored. ".repeat(16)})).ok();
    before(rig, &shell("2", "cat ~/.ssh/id_ed25519")).exits(2, "policy_denied");
    let answers =
        [("git push", "grant", 0), ("git push --force", "deny", 2), ("cargo publish", "grant --for 1h", 0)];
    for (words, answer, code) in answers {
        before(rig, &shell(words, words)).exits(2, "approval_required");
        rig.run(&format!("approve {answer} {}", rig.request())).ok();
        assert_eq!(before(rig, &shell(&format!("{words} again"), words)).code, code);
    }
    rig.run("approve vouch example.org --session chat").ok();
    send(rig, "Stop", json!({})).ok();

    let mut session = rig.session("chat", json!({"project_id": "app"}));
    session.beliefs().emit("note", Json::of(&1).unwrap().node()).unwrap();
    session.close();
    // An answer that no door has picked up.
    before(rig, &shell("3", "npm publish")).exits(2, "approval_required");
    rig.run(&format!("approve grant {}", rig.request())).ok();
}
