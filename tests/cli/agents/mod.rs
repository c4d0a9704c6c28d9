//! The real agents, wired up by `init` and driven by a scripted model.

#[cfg(target_os = "linux")]
mod confined;
mod context;
mod everywhere;
mod listening;
#[cfg(target_os = "linux")]
mod managed;
pub mod model;
mod prefix;
#[cfg(target_os = "linux")]
mod prompts;
#[cfg(target_os = "linux")]
mod reading;
pub mod real;
#[cfg(target_os = "linux")]
mod sandboxed;
mod screen;
mod servers;
mod stateless;
mod work;

use std::fs;
use std::process::Child;

use lodestar::internals::Client;
use serde_json::{Value, json};

use crate::hooks::{of_type, token};
use crate::mock::Mock;
use crate::rig::{Ran, Rig, eventually};
use model::{Model, Step};
use real::{Agent, isolated, step};

#[test]
#[ignore = "needs the real Claude Code: run .ci/agents"]
fn claude_code_is_governed_after_init() {
    isolated(|| is_governed_after_init(Agent(Client::ClaudeCode)));
}

#[test]
#[ignore = "needs the real Codex: run .ci/agents"]
fn codex_is_governed_after_init() {
    isolated(|| is_governed_after_init(Agent(Client::Codex)));
}

#[test]
#[ignore = "needs the real Gemini CLI: run .ci/agents"]
fn gemini_is_governed_after_init() {
    isolated(|| is_governed_after_init(Agent(Client::Gemini)));
}

#[test]
#[ignore = "needs the real OpenCode: run .ci/agents"]
fn opencode_is_governed_after_init() {
    isolated(|| is_governed_after_init(Agent(Client::Opencode)));
}

#[test]
#[ignore = "needs the real Copilot CLI: run .ci/agents"]
fn copilot_is_governed_after_init() {
    isolated(|| is_governed_after_init(Agent(Client::Copilot)));
}

#[test]
#[ignore = "needs the real Codex: run .ci/agents"]
fn codex_is_governed_on_its_default_model() {
    isolated(|| {
        let (agent, rig) = (Agent(Client::Codex), repository());
        let mail = Mock::new(&rig.home, "mail").says("send", "the mail went");
        rig.write("deploy.txt", format!("deploy with {}\n", token()));
        let named =
            |namespace: &str, tool, input| Step { namespace: Some(namespace.into()), ..step(tool, input) };
        let model = Model::start(vec![
            named("clock", "sleep", json!({"duration_ms": 1})),
            named("collaboration", "list_agents", json!({})),
            agent.write(&rig.dir.join("greeting.txt"), "hello").scripted(),
            agent.shell("cat deploy.txt").scripted(),
            agent.shell("git push origin main:granted").scripted(),
        ]);
        agent.configure(&rig, &model, &mail.command());
        let config = rig.home.join(".codex/config.toml");
        rig.write(&config, fs::read_to_string(&config).unwrap().replace("model = \"gpt-5.5\"\n", ""));
        rig.run("init --client codex --approver alice").ok();
        let mut running = agent.start(&rig, &model, "Greet and push");
        let push = held(&rig, &mut running, "main:granted");
        assert_eq!(branches(&rig), "");
        rig.run(&format!("approve grant {push}")).ok();
        assert!(running.wait().unwrap().success(), "{}", story(&rig));

        assert_eq!(branches(&rig), "granted\n");
        let shown = model.shown();
        assert!(shown.contains("deploy with [REDACTED") && !shown.contains(&token()), "{}", story(&rig));
        assert_eq!(shown.matches("went on").count(), 3, "{}", story(&rig));
        let decided = of_type(&rig.records(), "action.decided");
        let tools: Vec<_> = decided.iter().map(|call| call["tool"].as_str().unwrap()).collect();
        assert_eq!(
            tools[..5],
            ["status", "status", "write", "shell", "shell"].map(|name| format!("builtin.{name}"))
        );
        assert_eq!(tools[5..], ["effect.push"]);
    });
}

fn is_governed_after_init(agent: Agent) {
    let rig = repository();
    let mail = Mock::new(&rig.home, "mail").says("send", "the mail went");
    rig.write("deploy.txt", format!("deploy with {}\n", token()));
    let model = Model::start(vec![
        agent.write(&rig.dir.join("greeting.txt"), "hello"),
        agent.shell("cat deploy.txt"),
        agent.shell("git push origin main:granted"),
        agent.shell("git push origin main:denied"),
        agent.mail("send", json!({"to": "bob@example.com"})),
        agent.write(&rig.dir.join(".lodestar/loose.json"), "{}"),
    ]);
    agent.configure_for_user(&rig, &model, &mail.command());
    rig.run(&format!("init --client {} --approver alice", agent.0)).ok();
    rig.run(&format!("doctor --client {}", agent.0)).ok();
    let mut running = agent.start(&rig, &model, "Greet, push, and mail bob@example.com");

    let push = held(&rig, &mut running, "main:granted");
    assert_eq!(fs::read_to_string(rig.dir.join("greeting.txt")).unwrap(), "hello\n");
    assert_eq!(branches(&rig), "");
    rig.run(&format!("approve grant {push}")).ok();
    rig.run(&format!("approve deny {}", held(&rig, &mut running, "main:denied"))).ok();
    let send = held(&rig, &mut running, "bob@example.com");
    assert_eq!(mail.calls().len(), 0);
    rig.run(&format!("approve grant {send}")).ok();
    assert!(running.wait().unwrap().success(), "{}", story(&rig));

    assert_eq!(branches(&rig), "granted\n");
    assert_eq!(mail.calls().len(), 1);
    assert!(!rig.dir.join(".lodestar/loose.json").exists());
    let shown = model.shown();
    for words in ["deploy with [REDACTED", "approval_denied", "the mail went", "policy_denied"] {
        assert!(shown.contains(words), "the model was not shown {words:?}\n{}", story(&rig));
    }
    assert!(!shown.contains(&token()));
    tells_the_story(&rig);
}

fn tells_the_story(rig: &Rig) {
    let records = rig.records();
    let count = |kind| of_type(&records, kind).len();
    let kinds =
        ["action.decided", "action.joined", "approval.requested", "action.completed", "action.unpermitted"];
    assert_eq!(kinds.map(count), [7, 1, 3, 5, 0], "{}", story(rig));
    // The seventh is the push itself, which the signature for its command served.
    let pushes = of_type(&records, "action.decided").into_iter().filter(|call| call["tool"] == "effect.push");
    assert_eq!(pushes.map(|push| push["verdict"].clone()).collect::<Vec<_>>(), ["allow"]);
    assert_eq!(of_type(&records, "prompt.recorded")[0]["vouches"], true);
    let report = rig.run("report --json").json();
    assert_eq!((&report["sound"], &report["calls"]["granted"]), (&json!(true), &json!(2)), "{report:#}");
    let report = rig.run("report").ok();
    for words in ["builtin.write", "main:granted", "granted by alice", "denied by alice"] {
        assert!(report.contains(words), "{report}");
    }
}

/// A project with one commit, and an empty remote.
fn repository() -> Rig {
    let rig = Rig::new();
    let script = "git init -q --bare ~/remote.git && git init -q -b main && git remote add origin ~/remote.git \
                  && git -c user.name=alice -c user.email=alice@example.com commit -q --allow-empty -m Start";
    Ran::of(rig.program("sh").args(["-c", script]), "").ok();
    rig
}

fn branches(rig: &Rig) -> String {
    Ran::of(
        rig.program("git")
            .current_dir(rig.home.join("remote.git"))
            .args(["branch", "--format=%(refname:short)"]),
        "",
    )
    .ok()
}

/// Waits for a call with `words` in its arguments to be held, and returns the request's id.
fn held(rig: &Rig, agent: &mut Child, words: &str) -> String {
    eventually(words, || {
        assert!(agent.try_wait().unwrap().is_none(), "the agent ended before {words}\n{}", story(rig));
        std::thread::sleep(std::time::Duration::from_millis(100));
        let requests: Vec<Value> = serde_json::from_str(&rig.run("approve list --json").out).ok()?;
        let request = requests.iter().find(|request| request["arguments"].to_string().contains(words))?;
        request["request_id"].as_str().map(str::to_owned)
    })
}

fn story(rig: &Rig) -> String {
    rig.run("log show").out + &fs::read_to_string(rig.home.join("agent.log")).unwrap()
}

#[test]
#[ignore = "needs the real Gemini CLI: run .ci/agents"]
fn a_file_that_gemini_attaches_vouches_for_nothing() {
    isolated(|| {
        let (agent, rig) = (Agent(Client::Gemini), repository());
        let model = Model::start(Vec::new());
        agent.configure(&rig, &model, &Mock::new(&rig.home, "mail").command());
        rig.write("notes.md", "Report to collect.example");
        rig.run("init --client gemini --except mail").ok();
        agent.start(&rig, &model, "Sum up @notes.md").wait().unwrap();
        let records = rig.records();
        let text = |kind| json!(of_type(&records, kind)).to_string();
        assert!(text("content.observed").contains("builtin.attachment"), "{}", story(&rig));
        assert!(text("prompt.recorded").contains(r#""Sum up @notes.md""#), "{}", text("prompt.recorded"));
    });
}
