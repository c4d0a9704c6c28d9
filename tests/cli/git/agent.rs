//! A real client, driven by the scripted model, whose commands push over SSH from the conversation's sandbox.

use lodestar::internals::Client;

use super::ssh;
use crate::agents::model::Model;
use crate::agents::real::{Agent, isolated};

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
