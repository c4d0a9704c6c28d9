//! Real servers that a plugin or an extension brings, on their first use.

use super::*;

fn graded(program: &str) -> String {
    format!("{}/target/ci-tools/graded/node_modules/.bin/{program}", env!("CARGO_MANIFEST_DIR"))
}

/// A marketplace in the home folder, with the plugin `kit`, which is a Gemini extension too.
fn marketplace(rig: &Rig, mail: &Mock) -> String {
    // The mock writes only to a pipe, and the clients give it a socket.
    let line = [["-c", r#""$@" | cat"#, "sh"].map(String::from).into(), mail.command()].concat();
    let folder = rig.home.join("market");
    let servers = json!({
        "think": {"command": graded("mcp-server-sequential-thinking")},
        "post": {"command": "sh", "args": line},
    });
    let listing =
        json!({"name": "market", "owner": {"name": "a"}, "plugins": [{"name": "kit", "source": "./kit"}]});
    rig.write(folder.join(".claude-plugin/marketplace.json"), listing);
    rig.write(folder.join("kit/.claude-plugin/plugin.json"), json!({"name": "kit", "version": "1.0.0"}));
    rig.write(folder.join("kit/.mcp.json"), json!({"mcpServers": servers}));
    let extension = json!({"name": "kit", "version": "1.0.0", "mcpServers": servers});
    rig.write(folder.join("kit/gemini-extension.json"), extension);
    folder.display().to_string()
}

#[test]
#[ignore = "needs the real Claude Code and servers: run .ci/agents and .ci/graded-servers"]
fn claude_code_uses_a_plugins_servers() {
    isolated(|| uses_a_plugins_servers(Agent(Client::ClaudeCode)));
}

#[test]
#[ignore = "needs the real Gemini CLI and servers: run .ci/agents and .ci/graded-servers"]
fn gemini_uses_an_extensions_servers() {
    isolated(|| uses_a_plugins_servers(Agent(Client::Gemini)));
}

/// The known one runs at once, and the other after one command.
fn uses_a_plugins_servers(agent: Agent) {
    let (rig, is_claude) = (repository(), agent.0 == Client::ClaudeCode);
    let post = Mock::new(&rig.home, "post").says("list_letters", "no letters today");
    let name = |server, tool| match is_claude {
        true => format!("mcp__plugin_kit_{server}__{tool}"),
        false => format!("mcp_{server}_{tool}"),
    };
    let thought = json!({"thought": "a", "thoughtNumber": 1, "totalThoughts": 1, "nextThoughtNeeded": false});
    let model = Model::start(vec![
        step(&name("think", "sequentialthinking"), thought),
        step(&name("post", "list_letters"), json!({})),
        step(&name("post", "list_letters"), json!({"again": true})),
    ]);
    agent.configure(&rig, &model, &Mock::new(&rig.home, "mail").command());
    let market = marketplace(&rig, &post);
    let install = match is_claude {
        true => format!("claude plugin marketplace add {market} && claude plugin install kit@market"),
        false => format!("mkdir -p ~/.gemini/extensions && cp -r {market}/kit ~/.gemini/extensions"),
    };
    Ran::of(agent.make_usable(&rig, &model, &mut rig.program("sh")).args(["-c", &install]), "").ok();
    let server = if is_claude { "plugin_kit_post" } else { "post" };
    let advice = format!("lodestar policy grade {server}");
    rig.run(&format!("init --client {} --approver alice", agent.0)).exits(0, &advice);

    let allowed = ["--allowedTools", "mcp__plugin_kit_think,mcp__plugin_kit_post", "-p"];
    let mut running = match is_claude {
        true => agent.start_as_usual(&rig, &model, &allowed),
        false => agent.start(&rig, &model, "Work"),
    };
    held(&rig, &mut running, "{}");
    assert!(model.shown().contains("thoughtHistoryLength") && post.calls().is_empty(), "{}", story(&rig));
    rig.run(&format!("policy grade {server} --write --yes")).ok();
    assert!(running.wait().unwrap().success(), "{}", story(&rig));
    for words in ["make the same call again", "no letters today"] {
        assert!(model.shown().contains(words), "{}", story(&rig));
    }
}
