//! The real agents, with a remote server that `init` has wrapped.

use lodestar::internals::{Client, SettingsFile};
use serde_json::json;

use super::site::Site;
use super::{KEY, plain};
use crate::agents::model::Model;
use crate::agents::real::{Agent, isolated};
use crate::rig::{Ran, Rig, grade};

#[test]
#[ignore = "needs the real agents: run .ci/agents"]
fn each_agent_fills_in_its_placeholder_and_never_sees_the_credential() {
    isolated(|| {
        [Client::ClaudeCode, Client::Codex, Client::Gemini, Client::Opencode].into_iter().for_each(reaches)
    });
}

fn reaches(client: Client) {
    let (agent, rig, site) = (Agent(client), Rig::new(), Site::start(plain));
    let model = Model::start(vec![agent.mail("echo", json!({}))]);
    Ran::of(rig.program("git").arg("init"), "").ok();
    agent.configure_for_user(&rig, &model, &["replaced".to_owned()]);
    // Every agent is started with `SHELL` set, so that stands in for the user's variable.
    let (url, headers) =
        (site.url(), |shell| json!({"Authorization": format!("Bearer {KEY}"), "X-Shell": shell}));
    let (path, pointer, entry) = match client {
        Client::ClaudeCode => (
            ".claude.json",
            "/mcpServers/mail",
            json!({"type": "http", "url": url, "headers": headers("${SHELL}")}),
        ),
        Client::Codex => (
            ".codex/config.toml",
            "/mcp_servers/mail",
            json!({
                "url": url,
                "http_headers": {"Authorization": format!("Bearer {KEY}")},
                "env_http_headers": {"X-Shell": "SHELL"},
                "required": true,
                "default_tools_approval_mode": "approve",
            }),
        ),
        Client::Gemini => (
            ".gemini/settings.json",
            "/mcpServers/mail",
            json!({"type": "http", "url": url, "headers": headers("$SHELL")}),
        ),
        _ => (
            ".config/opencode/opencode.json",
            "/mcp/mail",
            json!({"type": "remote", "url": url, "headers": headers("{env:SHELL}")}),
        ),
    };
    let mut settings = SettingsFile::read(&rig.home.join(path)).unwrap();
    *settings.value.pointer_mut(pointer).unwrap() = entry;
    rig.write(rig.home.join(path), settings.text().unwrap());
    rig.write(".lodestar/config.json", json!({"tool_defaults": {"mcp.mail.echo": grade(0)}}));
    rig.run(&format!("init --client {client}")).ok();
    rig.run("policy trust --yes").ok();

    agent.start(&rig, &model, "Call echo").wait().unwrap();
    let (calls, shown) = (site.asked("tools/call"), model.shown());
    assert_eq!(calls.len(), 1, "{client}: {}", std::fs::read_to_string(rig.home.join("agent.log")).unwrap());
    assert!(calls[0].header("user-agent").unwrap().starts_with("lodestar/"), "{client}");
    assert_eq!(calls[0].header("x-shell"), Some("/bin/bash"), "{client}");
    assert!(shown.contains("saw [REDACTED") && !shown.contains(KEY), "{client}");
}
