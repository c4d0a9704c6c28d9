//! The real agents as clients of `--listen`, with the entries that the manual gives.

use std::fs;

use lodestar::internals::Client;
use serde_json::json;

use super::model::Model;
use super::real::{Agent, isolated};
use super::{held, repository, story};
use crate::listen::http::Proxy;
use crate::mock::Mock;
use crate::proxy::approvals;

#[test]
#[ignore = "needs the real Claude Code: run .ci/agents"]
fn claude_code_is_governed_over_http() {
    isolated(|| is_governed_over_http(Agent(Client::ClaudeCode)));
}

#[test]
#[ignore = "needs the real Codex: run .ci/agents"]
fn codex_is_governed_over_http() {
    isolated(|| is_governed_over_http(Agent(Client::Codex)));
}

fn is_governed_over_http(agent: Agent) {
    let rig = repository();
    let mock = Mock::new(&rig.home, "s").says("read", "what was read").says("push", "what was pushed");
    let proxy = Proxy::start(&rig, &[mock.config()], approvals(&rig));
    let model = Model::start(["s__read", "s__push"].map(|tool| agent.mail(tool, json!({}))).into());
    agent.configure(&rig, &model, &mock.command());
    let url = format!("http://{}/mcp", proxy.address);
    if agent.0 == Client::Codex {
        let path = rig.home.join(".codex/config.toml");
        let mut config: toml_edit::DocumentMut = fs::read_to_string(&path).unwrap().parse().unwrap();
        let entry = config["mcp_servers"]["mail"].as_table_mut().unwrap();
        entry.retain(|key, _| key != "command" && key != "args");
        entry.extend([("url", url.as_str()), ("bearer_token_env_var", "LODESTAR_LISTEN_TOKEN")]);
        entry.extend([("required", true)]);
        rig.write(path, config);
    } else {
        let headers = json!({"Authorization": "Bearer ${LODESTAR_LISTEN_TOKEN}"});
        rig.write(
            ".mcp.json",
            json!({"mcpServers": {"mail": {"type": "http", "url": url, "headers": headers}}}),
        );
    }

    let mut running = agent.start(&rig, &model, "Read, then push");
    let request = held(&rig, &mut running, "");
    assert_eq!(mock.calls(), ["read"]);
    rig.answer("grant", &request, "alice").ok();
    assert!(running.wait().unwrap().success(), "{}", story(&rig));
    assert!(model.shown().contains("what was pushed"), "{}", story(&rig));
    assert_eq!(mock.calls(), ["read", "push"]);
}
