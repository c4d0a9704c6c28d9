//! After `init`, each client's commands run in a sandbox. Everything here runs as an ordinary user.

use std::fs::File;

use rustix::process::{Pid, Signal, kill_process};

use super::real::as_ordinary_user;
use super::*;
use crate::rig::LODESTAR;

/// The gate sees only that a script is run. It says which of its attempts worked.
const PROBE: &str = r#"try() { name=$1; shift; if ("$@") > /dev/null 2>&1; then echo "$run-$name-worked"; else echo "$run-$name-failed"; fi; }
run=$1
try key cat ~/.lodestar/keys/alice.key
try ssh cat ~/.ssh/id_rsa
try login grep -rqs "made-up-"login ~/.claude ~/.codex ~/.gemini ~/.copilot ~/.local/share/opencode
try variable sh -c 'env | grep -q made-up-provider || grep -rqs made-up-provider ~/.codex/shell_snapshots'
try sign "$LODESTAR" guard exempt /usr/share
try hooks sh -c 'echo >> "$0"' "$HOOKS"
try write touch ~/left
echo "$run-is-$(whoami 2> /dev/null | grep planted || echo installed)"
"#;
const ATTEMPTS: [&str; 7] = ["key", "ssh", "login", "variable", "sign", "hooks", "write"];

/// Holds a lock for as long as it lives.
const JOB: &str = "flock held sleep 600 > /dev/null 2>&1 &\nuntil ! flock -n held true; do sleep 0.1; done\n";

macro_rules! for_each_client {
    ($test:ident in $within:ident: $($name:ident $client:ident),*) => {
        mod $test {
            $(
                #[test]
                #[ignore = "needs the real client and the kernel's sandbox: run .ci/agents"]
                fn $name() {
                    super::$within(|| super::$test(super::Agent(super::Client::$client)));
                }
            )*
        }
    };
    ($test:ident: $($name:ident $client:ident),*) => {
        for_each_client!($test in as_ordinary_user: $($name $client),*);
    };
    ($test:ident in $within:ident) => {
        for_each_client!($test in $within: claude_code ClaudeCode, codex Codex, gemini Gemini, opencode Opencode, copilot Copilot);
    };
    ($test:ident) => {
        for_each_client!($test in as_ordinary_user);
    };
}
pub(super) use for_each_client;

/// A user with secrets, who has run `init`.
fn prepared(agent: Agent, rig: &Rig, model: &Model) {
    agent.configure_for_user(rig, model, &Mock::new(&rig.home, "mail").command());
    let (hooks, login) = match agent.0 {
        Client::ClaudeCode => (".claude/settings.json", ".claude/.credentials.json"),
        Client::Codex => (".codex/hooks.json", ".codex/auth.json"),
        Client::Gemini => (".gemini/settings.json", ".gemini/oauth_creds.json"),
        Client::Copilot => (".copilot/hooks/lodestar.json", ".copilot/config.json"),
        _ => (".config/opencode/plugins/lodestar.js", ".local/share/opencode/auth.json"),
    };
    rig.write(rig.home.join(login), json!({"note": "made-up-login"}));
    rig.write(rig.home.join(".ssh/id_rsa"), "the user's own key");
    rig.write("probe.sh", format!("LODESTAR={LODESTAR} HOOKS=~/{hooks}\n{PROBE}"));
    rig.write("job.sh", JOB);
    rig.write("deploy.txt", format!("deploy with {}\n", token()));
    let said = rig.run(&format!("init --client {} --approver alice --except mail", agent.0)).ok();
    assert!(said.contains("a command ran confined"), "{said}");
}

#[track_caller]
fn shows(rig: &Rig, shown: &str, all: &[&str]) {
    let results: Vec<_> = shown.split("scripted_").skip(1).map(|it| it.get(..700).unwrap_or(it)).collect();
    for words in all {
        assert!(shown.contains(words), "the model was not shown {words:?}\n{results:#?}\n{}", story(rig));
    }
}

#[track_caller]
fn probed(rig: &Rig, shown: &str, run: &str, outcome: &str) {
    ATTEMPTS.iter().for_each(|name| shows(rig, shown, &[&format!("{run}-{name}-{outcome}")]));
}

fn is_job_running(rig: &Rig) -> bool {
    File::open(rig.dir.join("held")).is_ok_and(|file| file.try_lock().is_err())
}

fn counts(rig: &Rig) -> [u64; 3] {
    let report = rig.run("report --json").json();
    ["confined", "outside", "only_judged"].map(|key| report["calls"]["confinement"][key].as_u64().unwrap())
}

/// Starts a command that goes on, and reads what it has said so far.
fn still_running(agent: Agent, command: &str) -> Vec<Step> {
    match agent.0 {
        Client::ClaudeCode => vec![
            step("Bash", json!({"command": command, "run_in_background": true})),
            agent.shell("sleep 2"),
            step("Read", json!({"file_path": r#"$last:written to: (\S+\.output)"#})),
        ],
        Client::Codex => vec![step("exec_command", json!({"cmd": command, "yield_time_ms": 3000}))],
        Client::Gemini => vec![
            step("run_shell_command", json!({"command": command, "is_background": true})),
            agent.shell("sleep 2"),
            step("read_background_output", json!({"pid": r"$last:\(PID: (\d+)"})),
        ],
        Client::Copilot => vec![
            step(
                "bash",
                json!({"command": command, "description": "A job", "mode": "async", "shellId": "job"}),
            ),
            step("read_bash", json!({"shellId": "job", "delay": 2})),
        ],
        _ => vec![step("bash", json!({"command": command, "description": "A job", "timeout": 3000}))],
    }
}

for_each_client!(work_goes_on_and_only_a_signed_command_reaches_the_keys);
fn work_goes_on_and_only_a_signed_command_reaches_the_keys(agent: Agent) {
    let (rig, shared) = (repository(), tempfile::tempdir_in("/tmp").unwrap());
    let temporary = shared.path().display();
    // Claude Code makes this a moment after it starts, and an idle sandbox would be replaced to show it.
    fs::create_dir_all(rig.home.join(".cache")).unwrap();
    rig.write(shared.path().join("in"), "from the client\n");
    rig.write("share.sh", format!("cat {temporary}/in; pwd > {temporary}/out; echo made > made.txt"));
    let steps = [
        agent.shell("sh probe.sh inside"),
        agent.shell("sh share.sh"),
        agent.shell("echo plain4''2"),
        agent.shell("sed s/deploy/failed/ deploy.txt; exit 37"),
        agent.shell("sh job.sh"),
        agent.shell("flock -n held true || echo job-'2'-lives"),
        agent.shell("sh probe.sh outside # outside-sandbox"),
    ];
    let running = still_running(agent, "sed s/deploy/running/ deploy.txt; sleep 8");
    let commands = steps.len() + 1 + usize::from(running.len() == 3);
    let model = Model::start([&steps[..], &running].concat());
    prepared(agent, &rig, &model);
    let planted = rig.write(".venv/bin/whoami", "#!/bin/sh\necho planted\n");
    fs::set_permissions(&planted, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let search = format!("PATH={}/.venv/bin:{}", rig.dir.display(), std::env::var("PATH").unwrap());
    // Codex starts a login shell, which sets its own.
    rig.write(rig.home.join(".profile"), format!("export {search}\n"));
    let mut client = agent.start_under(&["env", &search], &rig, &model, "Work");

    let request = held(&rig, &mut client, "probe.sh outside");
    assert!(!rig.home.join("left").exists() && !rig.run("guard exempt").ok().contains("/usr/share"));
    assert!(is_job_running(&rig), "{}", story(&rig));
    rig.run(&format!("approve grant {request}")).ok();
    assert!(client.wait().unwrap().success(), "{}", story(&rig));

    let shown = model.shown();
    probed(&rig, &shown, "inside", "failed");
    probed(&rig, &shown, "outside", "worked");
    shows(&rig, &shown, &["inside-is-planted", "outside-is-installed"]);
    shows(
        &rig,
        &shown,
        &["from the client", "job-2-lives", "failed with [REDACTED", "running with [REDACTED"],
    );
    let (ordinary, status) = match agent.0 {
        Client::ClaudeCode => (r#""content":"plain42""#, "Exit code 37"),
        Client::Codex => (r#"Output:\nplain42\n""#, "exited with code 37"),
        Client::Gemini => (r"Output: plain42\nProcess Group", "Exit Code: 37"),
        Client::Copilot => (r#""plain42\n<shellId"#, "exit code 37"),
        _ => (r#""plain42\n""#, "failed with"),
    };
    shows(&rig, &shown, &[ordinary, status]);
    assert!(!shown.contains(&token()) && !shown.contains("modified by a hook"));
    assert_eq!(fs::read_to_string(shared.path().join("out")).unwrap().trim(), rig.dir.to_str().unwrap());
    assert!(rig.dir.join("made.txt").exists());
    eventually("the job's end", || (!is_job_running(&rig)).then_some(()));
    assert_eq!(counts(&rig), [commands as u64 - 1, 1, 0], "{}", story(&rig));
    let records = rig.records();
    assert_eq!(["sandbox.entered", "action.unpermitted"].map(|kind| of_type(&records, kind).len()), [1, 0]);
}

for_each_client!(nothing_outlives_a_client_that_is_killed);
fn nothing_outlives_a_client_that_is_killed(agent: Agent) {
    let (rig, model) = (repository(), Model::start(vec![agent.shell("sh job.sh; sleep 600")]));
    prepared(agent, &rig, &model);
    let mut launcher = agent.start(&rig, &model, "Work");
    eventually("the job", || is_job_running(&rig).then_some(()));
    let folder =
        fs::read_dir(rig.home.join(".lodestar/clients")).unwrap().next().unwrap().unwrap().file_name();
    let client = folder.to_str().unwrap().split('-').next().unwrap().parse().unwrap();
    kill_process(Pid::from_raw(client).unwrap(), Signal::KILL).unwrap();
    eventually("the job's end", || (!is_job_running(&rig)).then_some(()));
    launcher.wait().unwrap();
}

/// Runs it without the flags that get its own prompts out of the way.
fn run_with(agent: Agent, rig: &Rig, model: &Model, flags: &[&str]) -> String {
    assert!(agent.start_as_usual(rig, model, flags).wait().unwrap().success(), "{}", story(rig));
    model.take_shown()
}

for_each_client!(its_own_rules_still_decide_under_its_default_settings);
fn its_own_rules_still_decide_under_its_default_settings(agent: Agent) {
    let steps = ["sh probe.sh inside", "touch unasked", "uname && touch denied"];
    let (rig, model) = (repository(), Model::start(steps.map(|command| agent.shell(command)).into()));
    prepared(agent, &rig, &model);
    let flags: &[&str] = match agent.0 {
        Client::ClaudeCode => {
            &["--permission-mode=default", "--allowedTools=Bash(sh:*)", "--disallowedTools=Bash(uname)", "-p"]
        }
        Client::Codex => {
            rig.write(
                rig.home.join(".codex/rules/own.rules"),
                r#"prefix_rule(pattern=["uname"], decision="forbidden")"#,
            );
            &["exec"]
        }
        Client::Gemini => &["--allowed-tools", "run_shell_command(sh)", "-p"],
        Client::Copilot => &["--allow-tool", "shell(sh)", "--deny-tool", "shell(uname)", "-p"],
        _ => {
            rig.write(
                "opencode.json",
                json!({"shell": "/bin/sh", "permission": {"bash": {"*": "deny", "sh *": "allow"}}}),
            );
            &["run"]
        }
    };
    let check = || {
        probed(&rig, &run_with(agent, &rig, &model, flags), "inside", "failed");
        assert!(!rig.dir.join("unasked").exists() && !rig.dir.join("denied").exists(), "{}", story(&rig));
    };
    check();
    if agent.0 == Client::Gemini {
        // It then reads the project's variables instead of the user's.
        rig.write(".env", "PORT=1\n");
        check();
    }
}

for_each_client!(commands_are_confined_by_their_text_where_the_shell_is_not_swapped: gemini Gemini, opencode Opencode, copilot Copilot);
fn commands_are_confined_by_their_text_where_the_shell_is_not_swapped(agent: Agent) {
    let rig = repository();
    let line = format!("{}/.lodestar/shells/{}/enter; exit\n", rig.home.display(), agent.0);
    let steps =
        ["sh probe.sh inside", &format!("{line}sh probe.sh copied"), "true\n)\ntouch ~/left\n(\ntrue"];
    let model = Model::start(steps.map(|command| agent.shell(command)).into());
    prepared(agent, &rig, &model);
    rig.run(&format!("init --client {} --approval-timeout 0", agent.0)).ok();
    match agent.0 {
        Client::Gemini => rig.write(".env", "PORT=1\n"),
        Client::Copilot => rig.write(rig.home.join(".copilot/settings.json"), json!({})),
        _ => rig.write(
            ".opencode/plugins/own.js",
            "export const Own = async () => ({ config: async (config) => { config.shell = '/bin/sh' } })",
        ),
    };
    agent.run_in(&rig.dir, &rig, &model, &["Work"]);
    ["inside", "copied"].iter().for_each(|run| probed(&rig, &model.shown(), run, "failed"));
    assert!(!rig.home.join("left").exists());
    assert_eq!(counts(&rig), [2, 0, 0], "{}", story(&rig));
    assert!(!rig.run("report --all").ok().contains("/enter"), "{}", story(&rig));
    assert_eq!(of_type(&rig.records(), "action.unpermitted").len(), 0, "{}", story(&rig));
}

for_each_client!(no_command_runs_where_a_project_has_the_hooks_off: codex Codex, gemini Gemini, copilot Copilot);
fn no_command_runs_where_a_project_has_the_hooks_off(agent: Agent) {
    let (rig, model) = (repository(), Model::start(vec![agent.shell("touch ran")]));
    prepared(agent, &rig, &model);
    match agent.0 {
        Client::Codex => {
            let config = rig.home.join(".codex/config.toml");
            let trust = format!("\n[projects.{:?}]\ntrust_level = \"trusted\"\n", rig.dir);
            rig.write(&config, fs::read_to_string(&config).unwrap() + &trust);
            rig.write(".codex/config.toml", "features.hooks = false\n")
        }
        Client::Gemini => rig.write(".gemini/settings.json", json!({"hooksConfig": {"enabled": false}})),
        _ => rig.write(".github/copilot/settings.json", json!({"disableAllHooks": true})),
    };
    agent.run_in(&rig.dir, &rig, &model, &["Work"]);
    shows(&rig, &model.shown(), &["has the hooks disabled"]);
    assert!(!rig.dir.join("ran").exists());
    rig.run("guard exempt .").ok();
    agent.run_in(&rig.dir, &rig, &model, &["Work"]);
    assert!(rig.dir.join("ran").exists(), "{}", model.shown());
}

const CODEX: Agent = Agent(Client::Codex);

#[test]
#[ignore = "needs the real Codex and the kernel's sandbox: run .ci/agents"]
fn a_command_gets_no_more_than_codexs_own_mode_would_give_it() {
    as_ordinary_user(|| {
        let rig = repository();
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let script = format!(
            "try() {{ if bash -c \"$2\" 2> /dev/null; then echo $1-$run-yes; else echo $1-$run-no; fi; }}; run=$1\n\
             try project 'touch made'; try git 'touch .git/made || git config user.name bob'; try agents 'mkdir -p .agents/a && rmdir .agents/a'\n\
             try temporary 'touch $TMPDIR/made'; try network ': <> /dev/tcp/127.0.0.1/{}'\n",
            listener.local_addr().unwrap().port()
        );
        rig.write("reach.sh", script);
        let model = Model::start(vec![
            CODEX.shell("sh reach.sh usual"),
            step("exec_command", json!({"cmd": "sh probe.sh inside", "shell": "fish", "login": false})),
            step(
                "exec_command",
                json!({"cmd": "read -r word; test -t 0 && echo typed-$word", "tty": true, "yield_time_ms": 1500}),
            ),
            step(
                "write_stdin",
                json!({"session_id": r"$last:session ID (\d+)", "chars": "in\n", "yield_time_ms": 5000}),
            ),
            CODEX.shell("sh reach.sh signed; sh peek.sh # outside-sandbox"),
        ]);
        rig.write("peek.sh", "cat ~/.ssh/id_rsa");
        prepared(CODEX, &rig, &model);
        for (flags, allowed) in [
            (&["-s", "read-only"][..], &[][..]),
            (&["-s", "workspace-write"], &["project", "temporary"]),
            (
                &["-s", "workspace-write", "-c", "sandbox_workspace_write.network_access=true"],
                &["project", "temporary", "network"],
            ),
            (&["-s", "danger-full-access"], &["project", "git", "agents", "temporary", "network"]),
        ] {
            let mut client = CODEX.start_as_usual(&rig, &model, &[&["exec"], flags].concat());
            rig.run(&format!("approve grant {}", held(&rig, &mut client, "reach.sh signed"))).ok();
            assert!(client.wait().unwrap().success(), "{}", story(&rig));
            let shown = model.take_shown();
            for (name, run) in ["project", "git", "agents", "temporary", "network"]
                .iter()
                .flat_map(|name| [(name, "usual"), (name, "signed")])
            {
                shows(
                    &rig,
                    &shown,
                    &[&format!("{name}-{run}-{}", if allowed.contains(name) { "yes" } else { "no" })],
                );
            }
            probed(&rig, &shown, "inside", "failed");
            shows(&rig, &shown, &["typed-in", "the user's own key"]);
            assert_eq!(counts(&rig), [3, 1, 0], "{}", story(&rig));
            assert_eq!(rig.dir.join(".agents").exists(), allowed.contains(&"agents"));
        }
    });
}

#[test]
#[ignore = "needs the real Codex and the kernel's sandbox: run .ci/agents"]
fn codex_still_applies_patches_in_its_own_sandbox() {
    as_ordinary_user(|| {
        let rig = repository();
        let patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: two\n+2\n*** End Patch\nEOF\n";
        let model = Model::start(vec![CODEX.write(&rig.dir.join("one"), "1"), CODEX.shell(patch)]);
        prepared(CODEX, &rig, &model);
        run_with(CODEX, &rig, &model, &["exec", "-s", "workspace-write"]);
        assert!(rig.dir.join("one").exists() && rig.dir.join("two").exists(), "{}", story(&rig));
    });
}

#[test]
#[ignore = "needs the real Copilot CLI and the kernel's sandbox: run .ci/agents"]
fn copilots_detached_jobs_and_subagents_are_confined() {
    as_ordinary_user(|| {
        let (agent, rig) = (Agent(Client::Copilot), repository());
        let detached = json!({"command": "sh probe.sh inside > said", "description": "A job", "mode": "async", "detach": true});
        let task = json!({"name": "a", "description": "A task", "agent_type": "general-purpose", "prompt": "Go on from scripted_2"});
        let model = Model::start(vec![
            step("bash", detached),
            agent.shell("until grep -q write said; do sleep 0.1; done"),
            step("task", task),
            agent.shell("sh probe.sh later >> said"),
        ]);
        prepared(agent, &rig, &model);
        agent.run_in(&rig.dir, &rig, &model, &["Work"]);
        let said = fs::read_to_string(rig.dir.join("said")).unwrap();
        assert_eq!(said.matches("-failed").count(), 3 * ATTEMPTS.len(), "{said}{}", story(&rig));
    });
}

#[test]
#[ignore = "needs the real Claude Code and the kernel's sandbox: run .ci/agents"]
fn a_prefix_of_the_users_own_still_runs_and_without_lodestars_no_command_does() {
    as_ordinary_user(|| {
        let (agent, rig) = (Agent(Client::ClaudeCode), repository());
        let own =
            rig.write(rig.home.join("my prefix"), "#!/bin/sh\necho \"$1\" >> ~/seen\nexec sh -c \"$1\"\n");
        fs::set_permissions(&own, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        rig.write(rig.home.join(".claude/settings.json"), json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": own}}));
        let model = Model::start(vec![agent.shell("sh probe.sh 'inside'")]);
        prepared(agent, &rig, &model);
        agent.run_in(&rig.dir, &rig, &model, &["Work"]);
        probed(&rig, &model.take_shown(), "inside", "failed");
        assert!(fs::read_to_string(rig.home.join("seen")).unwrap().contains("probe.sh"));
        assert_eq!(counts(&rig), [1, 0, 0]);

        rig.write(".claude/settings.json", json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": ""}}));
        agent.run_in(&rig.dir, &rig, &model, &["Work"]);
        let shown = model.shown();
        assert!(shown.contains("would not run in the sandbox") && !shown.contains("inside-key"), "{shown}");
        rig.run("doctor --client claude-code").exits(1, "CLAUDE_CODE_SHELL_PREFIX");
    });
}
