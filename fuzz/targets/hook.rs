//! A conversation of payloads, one a line, after a line that names the client. The hook answers each
//! without a panic, and leaves logs that verify. A hook only judges: nothing is run.
#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use lodestar::internals::{Answers, Client, Hook, Json, Logs, verify_log};
use lodestar_fuzz::SCRATCH;
use serde_json::json;

const CLIENTS: [Client; 7] = [
    Client::ClaudeCode,
    Client::Codex,
    Client::Gemini,
    Client::Opencode,
    Client::Cursor,
    Client::Copilot,
    Client::VsCode,
];

static LOG_ROOT: LazyLock<PathBuf> = LazyLock::new(|| SCRATCH.home.user().join("events"));

/// It fixes the log root, so that a payload's `cwd` cannot send a log elsewhere.
static CONFIG: LazyLock<PathBuf> = LazyLock::new(|| {
    let path = SCRATCH.project.root.join("config.json");
    let config = json!({"project_id": "app", "log_root": *LOG_ROOT, "policy": {"builtin": true}});
    std::fs::write(&path, config.to_string()).unwrap();
    // SAFETY: no other thread reads the environment; libFuzzer's own only watch time and memory.
    unsafe {
        std::env::set_var("HOME", SCRATCH.home.user());
        std::env::remove_var("LODESTAR_HOME");
    }
    path
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut lines = bytes.split(|byte| *byte == b'\n');
    let name = lines.next().unwrap_or_default();
    let Some(client) = CLIENTS.into_iter().find(|client| client.name().as_bytes() == name) else { return };
    let hook = Hook {
        client,
        config: Some(CONFIG.clone()),
        home: None,
        is_managed: false,
        client_timeout: None,
        confines: false,
        answers: Some(Answers::Safe),
        say: None,
    };
    for payload in lines.take(6) {
        match hook.answer_for(None, payload) {
            Ok(reply) => assert!(reply.is_empty() || Json::parse(reply).is_ok()),
            Err(refusal) => assert!(!refusal.to_string().is_empty()),
        }
    }
    let logs = Logs { roots: vec![LOG_ROOT.clone()], project: None };
    for place in logs.sessions().unwrap() {
        assert_eq!(verify_log(&place, &SCRATCH.home).unwrap().faults, [""; 0]);
        std::fs::remove_dir_all(SCRATCH.home.heads(&place.project)).ok();
    }
    std::fs::remove_dir_all(&*LOG_ROOT).ok();
});
