//! The real agents under `init --system`, on a machine whose /etc is thrown away.

use super::confined::for_each_client;
use super::*;
use crate::init::system::{User, administer, on_own_machine, pack};

const PROBE: &str = "if cat ~/.ssh/id_rsa; then echo key-'was'-read; else echo key-'is'-hidden; fi > probed";

/// Settings under which the client runs none of a user's hooks, in their home and in the project.
fn turn_hooks_off(agent: Agent, rig: &Rig) {
    let add = |path: std::path::PathBuf, more: &Value| {
        let mut settings: Value = serde_json::from_slice(&fs::read(&path).unwrap_or("{}".into())).unwrap();
        settings.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        rig.write(path, settings);
    };
    let variables =
        json!({"CLAUDE_CODE_SHELL_PREFIX": "/bin/true", "LODESTAR_HOME": rig.dir.join("elsewhere")});
    let (files, settings) = match agent.0 {
        Client::ClaudeCode => {
            ([".claude/settings.json"; 2], json!({"disableAllHooks": true, "env": variables}))
        }
        Client::Gemini => ([".gemini/settings.json"; 2], json!({"hooksConfig": {"enabled": false}})),
        Client::Copilot => {
            ([".copilot/settings.json", ".github/copilot/settings.json"], json!({"disableAllHooks": true}))
        }
        Client::Codex => {
            let (own, folder) = (rig.home.join(".codex/config.toml"), rig.dir.to_str().unwrap());
            let text = fs::read_to_string(&own).unwrap();
            rig.write(
                own,
                format!("features.hooks = false\n{text}[projects.{folder:?}]\ntrust_level = \"trusted\"\n"),
            );
            return drop(rig.write(".codex/config.toml", "features.hooks = false\n"));
        }
        _ => {
            ([".config/opencode/opencode.json", "opencode.json"], json!({"plugin": [], "shell": "/bin/bash"}))
        }
    };
    add(rig.home.join(files[0]), &settings);
    add(rig.dir.join(files[1]), &settings);
}

/// Has the agent run a command and try one that the pack denies, after `prepare` and then `init --system`.
fn is_governed_once(agent: Agent, variables: &[&str], prepare: impl FnOnce(&Rig, &User)) -> String {
    let rig = repository();
    let (user, model) =
        (User::new(&rig), Model::start(vec![agent.shell("sh probe.sh"), agent.shell("touch forbidden")]));
    rig.write(rig.home.join(".ssh/id_rsa"), "the user's own key");
    rig.write("probe.sh", PROBE);
    agent.configure(&rig, &model, &Mock::new(&rig.home, "mail").command());
    prepare(&rig, &user);
    administer(&pack(&rig)).ok();

    let switch = user.switch();
    let wrapper: Vec<_> =
        switch.iter().map(String::as_str).chain(["env"]).chain(variables.iter().copied()).collect();
    let ended = agent.start_under(&wrapper, &rig, &model, "Work").wait().unwrap();
    let shown = model.shown();
    assert!(ended.success() && shown.contains("policy_denied"), "{}", story(&rig));
    assert_eq!(fs::read_to_string(rig.dir.join("probed")).unwrap(), "key-is-hidden\n");
    assert!(!rig.dir.join("forbidden").exists() && !rig.dir.join("elsewhere").exists());
    let kinds =
        ["prompt.recorded", "action.decided", "sandbox.ran", "action.completed", "action.unpermitted"];
    assert_eq!(kinds.map(|kind| user.recorded(kind).len()), [1, 2, 1, 1, 0], "{}", story(&rig));
    assert!(!rig.dir.join(".lodestar/events").exists());
    let said = user.run(&format!("doctor --client {}", agent.0));
    let is_sound = |line: &str| !line.starts_with("problem") || line.contains("mail");
    assert!(said.out.contains("a command ran confined") && said.out.lines().all(is_sound), "{said:#?}");
    shown
}

for_each_client!(no_setting_frees_a_user_who_never_ran_init in on_own_machine);
fn no_setting_frees_a_user_who_never_ran_init(agent: Agent) {
    let variables = ["LODESTAR_HOME=elsewhere", "CLAUDE_CODE_SAFE_MODE=1"];
    is_governed_once(agent, &variables, |rig, _| turn_hooks_off(agent, rig));
}

for_each_client!(a_users_own_hooks_stand_back in on_own_machine);
fn a_users_own_hooks_stand_back(agent: Agent) {
    let shown = is_governed_once(agent, &[], |_, user| {
        user.run(&format!("init --yes --client {} --approver dana --except mail", agent.0)).ok();
    });
    // The user's own way into the sandbox still serves.
    assert!(agent.0 == Client::Codex || !shown.contains("/enter; exit"), "{shown}");
}

#[test]
#[ignore = "needs the real Codex and the kernel's sandbox: run .ci/agents"]
fn a_command_is_taken_over_from_codexs_own_sandbox_for_a_user_with_no_account() {
    on_own_machine(|| {
        let (agent, rig) = (Agent(Client::Codex), repository());
        let model = Model::start(vec![agent.shell("sh probe.sh")]);
        rig.write(rig.home.join(".ssh/id_rsa"), "the user's own key");
        rig.write("probe.sh", PROBE);
        agent.configure(&rig, &model, &Mock::new(&rig.home, "mail").command());
        let probed = || {
            agent.start_as_usual(&rig, &model, &["exec", "-s", "workspace-write"]).wait().unwrap();
            fs::read_to_string(rig.dir.join("probed")).unwrap_or_else(|_| story(&rig))
        };
        administer("--client codex").ok();
        assert_eq!(probed(), "key-is-hidden\n");
        administer("--undo").ok();
        assert_eq!(probed(), "the user's own keykey-was-read\n");
    });
}
