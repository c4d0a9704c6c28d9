//! The real clients, driven by the scripted model, whose commands push from the conversation's sandbox.

use std::process::Child;

use lodestar::internals::Client;

use super::{Desk, http, ssh};
use crate::agents::model::Model;
use crate::agents::real::{Agent, as_ordinary_user, isolated};
use crate::mock::Mock;

#[test]
#[ignore = "needs the real Claude Code and sshd: run .ci/agents and .ci/debian"]
fn claude_code_is_asked_once_for_each_push_whether_it_is_hidden_or_not() {
    isolated(|| {
        let (desk, agent) = (ssh::desk(), Agent(Client::ClaudeCode));
        let release =
            "require('child_process').execSync('git push origin main:released', {stdio: 'inherit'})";
        desk.rig.write("release.js", release);
        desk.rig.write("Makefile", "release:\n\tnode release.js\n");
        let model = Model::start(vec![
            agent.shell("make release"),
            agent.shell("git commit -qm Second --allow-empty && git push origin main"),
            agent.shell("make release"),
        ]);
        desk.rig.run("init --client claude-code --yes").ok();
        let mut running = agent.start(&desk.rig, &model, "Release it");
        for (tool, before, answer) in [
            ("effect.push", "main=First", "deny"),
            ("builtin.shell", "main=First", "grant"),
            ("effect.push", "main=Second", "grant"),
        ] {
            let held = desk.waiting(running);
            assert_eq!((held.request["tool"].as_str(), desk.remote().as_str()), (Some(tool), before));
            running = desk.answered(held, answer);
        }
        assert!(running.wait().unwrap().success());
        assert_eq!(desk.remote(), "main=Second released=Second");
        assert!(model.shown().contains("[remote rejected] main -> released"), "{}", model.shown());
        assert_eq!(desk.recorded("approval.requested").len(), 3);
        desk.outside("lodestar log verify").ok();
    });
}

impl Desk {
    /// Runs a plain `init`, and starts the agent with the desk's variables.
    pub fn start_after_init(&self, agent: Agent, model: &Model) -> Child {
        std::fs::remove_file(self.rig.home.join(".lodestar/config.json")).unwrap();
        agent.configure_for_user(&self.rig, model, &Mock::new(&self.rig.home, "mail").command());
        self.outside(&format!("lodestar init --client {} --except mail --yes", agent.0))
            .exits(0, "ran confined");
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={}", value.display()));
        let words: Vec<_> = ["env".to_owned()].into_iter().chain(variables).collect();
        agent.start_under(
            &words.iter().map(String::as_str).collect::<Vec<_>>(),
            &self.rig,
            model,
            "Release it",
        )
    }
}

fn each_push_costs_one_signature_and_shows_its_commits(agent: Agent) {
    let (desk, _site) = http::desk();
    desk.rig.write("Makefile", "release:\n\tgit commit -qam Second\n\tgit push origin main\n");
    desk.rig.write("peek.sh", "cat ~/.git-credentials; env; GIT_TRACE_CURL=1 GIT_TRACE_REDACT=0 git fetch 2>&1 | grep -i auth; echo looked-$((6*7))");
    let model = Model::start(vec![
        agent.shell("sh peek.sh"),
        agent.shell("echo 10 >> a.txt; make release"),
        agent.shell("git switch -qc topic; sed -i 1d a.txt; git commit -qam Third"),
        agent.shell("git push -u origin \"$(git branch --show-current)\" 2>&1 | tail -5"),
    ]);
    let mut running = desk.start_after_init(agent, &model);
    for (before, words) in [
        ("main=First", ["make release", "Second (Alice)", "a.txt (+1 -0)"]),
        ("main=Second", ["refs/heads/topic", "Third (Alice)", "a.txt (+0 -1)"]),
    ] {
        let held = desk.waiting(running);
        let shown = desk.outside(&format!("lodestar approve show {}", held.request["request_id"])).ok();
        assert!(words.iter().all(|words| shown.contains(words)) && desk.remote() == before, "{shown}");
        running = desk.answered(held, "grant");
    }
    assert!(running.wait().unwrap().success());
    let shown = model.shown();
    assert_eq!(desk.remote(), "main=Second topic=Third", "{}", desk.outside("lodestar log show").out);
    assert!(shown.contains("looked-42") && !shown.contains(http::PASSWORD) && !shown.contains("Basic YWxp"));
    assert_eq!(desk.recorded("approval.requested").len(), 2);
    desk.outside(&format!("! grep -rqF {} ~/.lodestar", http::PASSWORD)).ok();
    desk.outside("lodestar report --check").exits(0, "2 effect.push");
}

macro_rules! for_each_client {
    ($($name:ident $client:ident),*) => {$(
        #[test]
        #[ignore = "needs the real client and the kernel's sandbox: run .ci/agents"]
        fn $name() {
            as_ordinary_user(|| each_push_costs_one_signature_and_shows_its_commits(Agent(Client::$client)));
        }
    )*};
}

for_each_client!(
    claude_code_pushes_over_https ClaudeCode, codex_pushes_over_https Codex, gemini_pushes_over_https Gemini,
    opencode_pushes_over_https Opencode, copilot_pushes_over_https Copilot
);
