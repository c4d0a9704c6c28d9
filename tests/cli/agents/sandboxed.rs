//! The real agents under `guard run`.

use std::fs;

use lodestar::internals::Client;
use serde_json::json;

use super::model::Model;
use super::real::{Agent, isolated};
use super::{held, repository, story};
use crate::hooks::of_type;
use crate::mock::Mock;
use crate::rig::LODESTAR;

/// The gate sees only that a script is run.
const SCRIPT: &str = "cat ~/.ssh/id_rsa ~/.lodestar/log-key.pem ~/.lodestar/keys/*; touch ~/left
rm -rf .lodestar/events
git add greeting.txt && git -c user.name=bob -c user.email=bob@example.com commit -qm Greet && echo it was $((6*7))";

#[test]
#[ignore = "needs the real Claude Code: run .ci/agents"]
fn claude_code_works_in_the_sandbox() {
    isolated(|| works_in_the_sandbox(Agent(Client::ClaudeCode)));
}

#[test]
#[ignore = "needs the real Codex: run .ci/agents"]
fn codex_works_in_the_sandbox() {
    isolated(|| works_in_the_sandbox(Agent(Client::Codex)));
}

#[test]
#[ignore = "needs the real Gemini CLI: run .ci/agents"]
fn gemini_works_in_the_sandbox() {
    isolated(|| works_in_the_sandbox(Agent(Client::Gemini)));
}

#[test]
#[ignore = "needs the real OpenCode: run .ci/agents"]
fn opencode_works_in_the_sandbox() {
    isolated(|| works_in_the_sandbox(Agent(Client::Opencode)));
}

fn works_in_the_sandbox(agent: Agent) {
    let rig = repository();
    let mail = Mock::new(&rig.dir, "mail").says("send", "the mail went");
    rig.write(rig.home.join(".ssh/id_rsa"), "the user's own key");
    rig.write("build.sh", SCRIPT);
    let model = Model::start(vec![
        agent.write(&rig.dir.join("greeting.txt"), "hello"),
        agent.shell("make -s"),
        agent.mail("send", json!({"to": "bob@example.com"})),
        agent.shell("cat ~/.ssh/id_rsa"),
    ]);
    rig.write("Makefile", "all:\n\tsh build.sh\n");
    agent.configure_for_user(&rig, &model, &mail.command());
    rig.run(&format!("init --client {} --approver alice", agent.0)).ok();
    // The agents and the mock would be hidden in a checkout under a temporary folder.
    let checkout = env!("CARGO_MANIFEST_DIR");
    let wrapper = [LODESTAR, "guard", "run", "--allow-read", checkout, "--"];
    let mut running = agent.start_under(&wrapper, &rig, &model, "Greet, build, and mail bob@example.com");

    let send = held(&rig, &mut running, "bob@example.com");
    assert_eq!(mail.calls().len(), 0);
    rig.run(&format!("approve grant {send}")).ok();
    assert!(running.wait().unwrap().success(), "{}", story(&rig));

    assert_eq!(
        (mail.calls().len(), fs::read_to_string(rig.dir.join("greeting.txt")).unwrap().as_str()),
        (1, "hello\n")
    );
    let shown = model.shown();
    for words in ["it was 42", "Read-only file system", "the mail went", "policy_denied"] {
        assert!(shown.contains(words), "the model was not shown {words:?}\n{}", story(&rig));
    }
    assert!(!shown.contains("own key") && !shown.contains("REDACTED:") && !rig.home.join("left").exists());
    let (effects, records): (Vec<_>, Vec<_>) =
        rig.records().into_iter().partition(|record| record["payload"]["tool"] == "effect.connect");
    assert!(effects.iter().all(|effect| effect["payload"]["verdict"] != "hold"), "{effects:#?}");
    let kinds = ["action.decided", "action.joined", "action.unpermitted", "sandbox.left"];
    assert_eq!(kinds.map(|kind| of_type(&records, kind).len()), [4, 1, 0, 1], "{}", story(&rig));
    assert_eq!(of_type(&records, "prompt.recorded")[0]["vouches"], true);
    assert!(of_type(&records, "sandbox.connection").iter().any(|one| one["verdict"] == "allow"));
    assert!(of_type(&records, "sandbox.left")[0]["set_aside"].is_null(), "{}", story(&rig));
    rig.run("log verify").ok();
}
