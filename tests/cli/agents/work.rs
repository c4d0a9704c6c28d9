//! The real agents as a task's builder and reviewer.

use std::process::Command;

use lodestar::internals::Client;
use serde_json::json;

use super::model::Model;
use super::real::{Agent, isolated};
use crate::rig::Ran;
use crate::work::{APPROVE, FIX, Site, script, text};

#[test]
#[ignore = "needs the real Claude Code: run .ci/agents"]
fn claude_code_builds_and_reviews() {
    isolated(|| {
        let site = builds_and_reviews(Agent(Client::ClaudeCode));
        assert!(site.shown()["used"]["cost_usd"].as_f64().unwrap() > 0.0);
    });
}

#[test]
#[ignore = "needs the real Codex: run .ci/agents"]
fn codex_builds_and_reviews() {
    isolated(|| drop(builds_and_reviews(Agent(Client::Codex))));
}

#[test]
#[ignore = "needs the real Gemini CLI: run .ci/agents"]
fn gemini_builds_and_reviews() {
    isolated(|| drop(builds_and_reviews(Agent(Client::Gemini))));
}

#[test]
#[ignore = "needs the real OpenCode: run .ci/agents"]
fn opencode_builds_and_reviews() {
    isolated(|| drop(builds_and_reviews(Agent(Client::Opencode))));
}

#[test]
#[ignore = "needs the real Claude Code: run .ci/agents"]
fn claude_code_reaches_the_gateway_of_its_settings_with_its_helpers_key() {
    isolated(|| {
        builds_after(Agent(Client::ClaudeCode), |site, model, command| {
            site.write(site.home.join("key"), "made-up-by-the-helper");
            let settings = json!({"env": {"ANTHROPIC_BASE_URL": model.url}, "apiKeyHelper": "cat ~/key"});
            site.write(site.home.join(".claude/settings.json"), settings);
            command.env_remove("ANTHROPIC_BASE_URL").env_remove("ANTHROPIC_API_KEY");
        });
    });
}

#[test]
#[ignore = "needs the real Gemini CLI: run .ci/agents"]
fn gemini_signs_in_with_the_google_key_of_a_moved_home() {
    isolated(|| {
        builds_after(Agent(Client::Gemini), |site, _, command| {
            site.sh(
                "mkdir ~/moved; mv ~/.gemini ~/moved; echo 'GOOGLE_API_KEY=made-up' > ~/moved/.gemini/.env",
            );
            command.env_remove("GEMINI_API_KEY").env("GEMINI_CLI_HOME", site.home.join("moved"));
        });
    });
}

fn builds_after(agent: Agent, change: impl FnOnce(&Site, &Model, &mut Command)) {
    let (site, model) = (Site::new(), Model::start(vec![agent.shell(FIX)]));
    agent.configure(&site, &model, &["false".to_owned()]);
    site.sh("rm -f .mcp.json");
    let mut command = site.with(agent.0.name(), &script(APPROVE), &["--retries", "0", "--seconds", "300"]);
    change(&site, &model, agent.make_usable(&site, &model, &mut command));
    let ran = Ran::of(&mut command, "");
    assert_eq!(ran.code, 0, "{}\n{}", ran.err, site.run("work show").out);
}

/// Both roles follow the one script, so the reviewer tries to write as well.
fn builds_and_reviews(agent: Agent) -> Site {
    let site = Site::new();
    let script = vec![
        agent.shell("echo 'exit 0' > check.sh"),
        agent.shell("echo good > src/a.txt"),
        agent.write("src/new.txt".as_ref(), "hello"),
    ];
    let model = Model::ending(script, r#"{"decision": "APPROVE", "reason": "scripted"}"#);
    agent.configure(&site, &model, &["false".to_owned()]);
    site.sh("rm -f .mcp.json");
    let mut command = site.with(agent.0.name(), "auto", &["--retries", "0", "--seconds", "300"]);
    let ran = Ran::of(agent.make_usable(&site, &model, &mut command), "");
    let story = format!("{}\n{}", ran.err, site.run("work show").out);
    assert_eq!(ran.code, 0, "{story}");

    assert_eq!(site.candidate("diff --name-only HEAD^ HEAD"), "src/a.txt\nsrc/new.txt", "{story}");
    let shown = site.shown();
    let stopped = text(&shown["evidence"]["stopped_calls"][0]["reason"]);
    assert!(stopped.contains("check.sh is outside the task's scope"), "{story}");
    assert!(["+good", "all-green"].iter().all(|words| model.shown().contains(words)), "{story}");
    site
}
