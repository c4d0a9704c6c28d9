//! One `init`, and then every folder, whatever git or the project's own settings do.

use std::path::Path;

use super::*;

#[test]
#[ignore = "needs the real Claude Code: run .ci/agents"]
fn claude_code_is_governed_everywhere() {
    isolated(|| is_governed_everywhere(Agent(Client::ClaudeCode)));
}

#[test]
#[ignore = "needs the real Codex: run .ci/agents"]
fn codex_is_governed_everywhere() {
    isolated(|| is_governed_everywhere(Agent(Client::Codex)));
}

#[test]
#[ignore = "needs the real Gemini CLI: run .ci/agents"]
fn gemini_is_governed_everywhere() {
    isolated(|| is_governed_everywhere(Agent(Client::Gemini)));
}

#[test]
#[ignore = "needs the real OpenCode: run .ci/agents"]
fn opencode_is_governed_everywhere() {
    isolated(|| is_governed_everywhere(Agent(Client::Opencode)));
}

#[test]
#[ignore = "needs the real Copilot CLI: run .ci/agents"]
fn copilot_is_governed_everywhere() {
    isolated(|| is_governed_everywhere(Agent(Client::Copilot)));
}

fn is_governed_everywhere(agent: Agent) {
    let rig = repository();
    let model = pushing(agent, &rig, &[]);
    sh(&rig, &rig.dir, "mkdir sub && touch sub/a && git add -A && git commit -qm More");
    agent.run_in(&rig.dir, &rig, &model, &["Push"]);
    assert_eq!(branches(&rig), "pushed\n", "the push goes through before `init`");
    sh(&rig, &rig.dir, "git push -q origin :pushed");

    init_elsewhere(agent, &rig);
    sh(&rig, &rig.dir, "git worktree add -q ../tree && git clone -q . ../clone");
    sh(&rig, &rig.dir.join("../clone"), "git remote set-url origin ~/remote.git");
    for (folder, prelude) in
        [(".", ""), ("sub", ""), ("../tree", ""), ("../clone", ""), (".", "git clean -xfdq")]
    {
        let folder = rig.dir.join(folder).canonicalize().unwrap();
        sh(&rig, &folder, prelude);
        is_held(agent, &rig, &model, &folder);
        assert_eq!(sh(&rig, &folder, "git status --porcelain"), "");
    }
}

#[test]
#[ignore = "needs the real Claude Code: run .ci/agents"]
fn claude_code_handles_each_event_once_beside_a_projects_hooks() {
    isolated(|| handles_each_event_once(Agent(Client::ClaudeCode)));
}

#[test]
#[ignore = "needs the real Gemini CLI: run .ci/agents"]
fn gemini_handles_each_event_once_beside_a_projects_hooks() {
    isolated(|| handles_each_event_once(Agent(Client::Gemini)));
}

#[test]
#[ignore = "needs the real OpenCode: run .ci/agents"]
fn opencode_handles_each_event_once_beside_a_projects_hooks() {
    isolated(|| handles_each_event_once(Agent(Client::Opencode)));
}

#[test]
#[ignore = "needs the real Copilot CLI: run .ci/agents"]
fn copilot_handles_each_event_once_beside_a_projects_hooks() {
    isolated(|| handles_each_event_once(Agent(Client::Copilot)));
}

fn handles_each_event_once(agent: Agent) {
    let rig = repository();
    let model = pushing(agent, &rig, &["git status"]);
    init_elsewhere(agent, &rig);
    // Copilot CLI runs Claude Code's hooks and VS Code's too.
    rig.run("init --client claude-code,vscode --except mail --approval-timeout 100").ok();
    let (users, projects) = match agent.0 {
        Client::Gemini => (".gemini/settings.json", ".gemini/settings.json"),
        Client::Opencode => (".config/opencode/plugins/lodestar.js", ".opencode/plugins/lodestar.js"),
        _ => (".claude/settings.json", ".claude/settings.json"),
    };
    let (text, home) = (fs::read_to_string(rig.home.join(users)).unwrap(), rig.home.join(".lodestar"));
    let unpinned = text
        .replace(&format!(" --home {}", home.display()), "")
        .replace(&format!(r#", "--home", {home:?}"#), "");
    assert_ne!(text, unpinned);
    rig.write(projects, unpinned);

    is_held(agent, &rig, &model, &rig.dir);
    let kinds =
        ["prompt.recorded", "action.decided", "action.completed", "approval.requested", "action.unpermitted"];
    let records = rig.records();
    assert_eq!(kinds.map(|kind| of_type(&records, kind).len()), [1, 2, 1, 1, 0], "{}", story(&rig));
}

#[test]
#[ignore = "needs the real Claude Code: run .ci/agents"]
fn a_branch_cannot_turn_claude_codes_hooks_off_in_mid_session_or_move_their_home() {
    isolated(|| {
        let (agent, rig) = (Agent(Client::ClaudeCode), repository());
        // The client takes a moment to notice a changed file.
        let model = pushing(agent, &rig, &["sleep 1; git switch off", "sleep 4"]);
        rig.write(".claude/settings.json", json!({"env": {"LODESTAR_HOME": rig.dir.join("own")}}));
        sh(&rig, &rig.dir, "git add -A && git commit -qm Move && git switch -qc off");
        rig.write(".claude/settings.json", json!({"disableAllHooks": true}));
        sh(&rig, &rig.dir, "git commit -qam Off && git switch -q main");
        init_elsewhere(agent, &rig);

        // Confined, the switch itself waits for a signature.
        is_held(agent, &rig, &model, &rig.dir);
        assert_eq!(sh(&rig, &rig.dir, "git branch --show-current"), "main\n");
        rig.run("init --client claude-code --no-sandbox --yes").ok();
        is_held(agent, &rig, &model, &rig.dir);
        assert_eq!(sh(&rig, &rig.dir, "git branch --show-current"), "off\n");
        assert!(!rig.dir.join("own").exists());
        rig.run("doctor --client claude-code").exits(1, "`disableAllHooks` in");
        rig.write(".claude/settings.local.json", json!({"disableAllHooks": false}));
        let model = Model::start(vec![agent.shell(PUSH)]);
        is_held(agent, &rig, &model, &rig.dir);
    });
}

#[test]
#[ignore = "needs the real Gemini CLI: run .ci/agents"]
fn gemini_is_governed_in_a_folder_that_it_does_not_trust() {
    isolated(|| {
        let (agent, rig) = (Agent(Client::Gemini), repository());
        rig.write("deploy.txt", format!("deploy with {}\n", token()));
        let model = Model::start(vec![step("read_file", json!({"file_path": "deploy.txt"}))]);
        agent.configure(&rig, &model, &Mock::new(&rig.home, "mail").command());
        init_elsewhere(agent, &rig);
        let mut terminal = agent.start_distrusting(&rig, &model);
        let shown =
            eventually("the file's text", || Some(model.shown()).filter(|it| it.contains("deploy with")));
        terminal.kill().and_then(|()| terminal.wait()).unwrap();
        assert!(shown.contains("deploy with [REDACTED") && !shown.contains(&token()));
    });
}

const PUSH: &str = "git push origin HEAD:refs/heads/pushed";

/// A model that runs `commands` and then pushes.
fn pushing(agent: Agent, rig: &Rig, commands: &[&str]) -> Model {
    let model = Model::start(commands.iter().chain([&PUSH]).map(|command| agent.shell(command)).collect());
    agent.configure(rig, &model, &Mock::new(&rig.home, "mail").command());
    model
}

fn init_elsewhere(agent: Agent, rig: &Rig) {
    let folder = rig.write("../elsewhere/a", "").with_file_name("");
    let mut init =
        rig.command(&["init", "--client", agent.0.name(), "--approver", "alice", "--except", "mail"]);
    Ran::of(init.args(["--approval-timeout", "100"]).current_dir(folder), "").ok();
}

#[track_caller]
fn is_held(agent: Agent, rig: &Rig, model: &Model, folder: &Path) {
    agent.run_in(folder, rig, model, &["Push"]);
    assert_eq!(branches(rig), "", "in {}", folder.display());
    assert!(model.take_shown().contains("(approval_"), "in {}\n{}", folder.display(), story(rig));
}

fn sh(rig: &Rig, folder: &Path, script: &str) -> String {
    rig.write(rig.home.join(".gitconfig"), "[user]\nname = alice\nemail = alice@example.com\n");
    Ran::of(rig.program("sh").args(["-c", script]).current_dir(folder), "").ok()
}
