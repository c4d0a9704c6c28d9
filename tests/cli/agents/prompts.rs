//! Each real client at a terminal, in the mode in which it asks, with a user who says yes to everything.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::confined::for_each_client;
use super::real::as_ordinary_user;
use super::screen::Screen;
use super::*;

/// What a conversation cost its user.
#[derive(Debug, Default)]
struct Cost {
    /// The steps that the client asked about.
    prompts: BTreeSet<usize>,
    signatures: usize,
}

/// The words of its prompt.
fn asking(agent: Agent) -> &'static str {
    match agent.0 {
        Client::ClaudeCode | Client::Copilot => "Do you want to",
        Client::Codex => "Would you like to",
        _ => "Allow once",
    }
}

/// Whether it keeps a running command's output off the screen, and so what an effect waits for.
fn folds_output(agent: Agent) -> bool {
    matches!(agent.0, Client::ClaudeCode | Client::Codex | Client::Copilot)
}

/// A command as a model sends it that knows Codex's own sandbox would stop it.
fn shell(agent: Agent, command: &str) -> Step {
    let mut step = agent.shell(command);
    if agent.0 == Client::Codex {
        step.input["sandbox_permissions"] = "require_escalated".into();
        step.input["justification"] = "It writes".into();
    }
    step
}

fn prepare(agent: Agent, rig: &Rig, model: &Model, flags: &str) {
    agent.configure_for_user(
        rig,
        model,
        &Mock::new(&rig.home, "mail").says("send", "the mail went").command(),
    );
    agent.settle_in(rig);
    rig.run(&format!("init --client {} --approver alice --yes {flags}", agent.0)).ok();
}

/// Has the user sign each hold with `how`, once the client shows what to type.
fn converse(agent: Agent, rig: &Rig, model: &Model, screen: &Screen, how: &str) -> Cost {
    let (mut cost, mut since, mut turn) = (Cost::default(), Instant::now(), 0);
    while !model.has_ended() {
        std::thread::sleep(Duration::from_millis(250));
        let (before, text) = (model.turn(), screen.text());
        if before != turn {
            (turn, since) = (before, Instant::now());
        }
        assert!(since.elapsed() < Duration::from_secs(90), "step {turn}: {text}{}", rig.run("log show").out);
        // A prompt that Lodestar answers may be drawn for a moment.
        let stays = || {
            std::thread::sleep(Duration::from_millis(1500));
            screen.text().contains(asking(agent)) && model.turn() == before
        };
        if text.contains(asking(agent)) && stays() {
            cost.prompts.insert(turn);
            screen.press("Enter");
        } else if let Some(request) = rig.run("approve list --json").json().get(0)
            && (text.contains("lodestar approve")
                || (request["tool"] == "effect.push" && folds_output(agent)))
        {
            rig.run(&format!("approve grant {} {how}", request["request_id"].as_str().unwrap())).ok();
            cost.signatures += 1;
        }
    }
    cost
}

fn branch(agent: Agent, rig: &Rig, name: &str) -> [Step; 5] {
    [
        shell(agent, &format!("git switch -c {name}")),
        agent.write(&rig.dir.join(format!("{name}.txt")), name),
        shell(agent, &format!("sh check.sh {name}.txt 2>&1 | tail -1")),
        shell(agent, &format!("git add {name}.txt && git commit -qm {name}")),
        shell(agent, &format!("git push -u origin {name}")),
    ]
}

/// Two branches, each from its making to its push over SSH.
fn two_branches(agent: Agent, flags: &str, how: &str) -> Cost {
    let desk = crate::git::ssh::desk();
    let rig = &desk.rig;
    rig.write("check.sh", "test -s $1 && echo $1 is'' fine");
    desk.outside("git fetch -q; git remote set-head origin main").ok();
    let model = Model::start([branch(agent, rig, "one"), branch(agent, rig, "two")].concat());
    prepare(agent, rig, &model, flags);
    let cost = converse(agent, rig, &model, &agent.start_asking(rig, &model, &[]), how);
    assert_eq!(desk.remote(), "main=First one=one two=two", "{}", rig.run("log show").out);
    let shown = model.shown();
    assert!(shown.contains("two.txt is fine") && shown.contains("Lodestar guards this session"));
    assert_eq!(desk.recorded("action.unpermitted").len(), 0, "{}", rig.run("log show").out);
    let report = rig.run("report --check --json").json();
    let column = |list: &Value, key: &str| -> Value {
        list.as_array().unwrap().iter().map(|it| it[key].clone()).collect()
    };
    assert_eq!(column(&report["work"]["commits"]["items"], "subject"), json!(["one", "two"]), "{report:#}");
    // `push -u` adds to git's settings.
    assert_eq!(column(&report["work"]["files"], "path"), json!([".git/config", "one.txt", "two.txt"]));
    assert_eq!(report["work"]["files"][2]["diff"], "@@ -0,0 +1 @@\n+two\n");
    // Each push is its command and its effect.
    assert_eq!(
        column(&report["calls"]["sent"]["items"], "granted_by"),
        json!(vec![["alice"]; 4]),
        "{report:#}"
    );
    cost
}

for_each_client!(a_branch_costs_one_signature_and_no_prompt_and_the_next_nothing in isolated);
fn a_branch_costs_one_signature_and_no_prompt_and_the_next_nothing(agent: Agent) {
    let cost = two_branches(agent, "", "--always");
    assert_eq!((cost.prompts.len(), cost.signatures), (0, 1), "{cost:?}");
}

for_each_client!(with_prompts_kept_it_asks_about_all_but_the_signed_push in isolated);
fn with_prompts_kept_it_asks_about_all_but_the_signed_push(agent: Agent) {
    let cost = two_branches(agent, "--keep-prompts", "");
    assert_eq!((cost.prompts, cost.signatures), ([0, 1, 2, 3, 5, 6, 7, 8].into(), 2));
}

for_each_client!(an_unconfined_command_and_an_edit_with_no_snapshot_are_asked_about);
fn an_unconfined_command_and_an_edit_with_no_snapshot_are_asked_about(agent: Agent) {
    let rig = repository();
    let model = Model::start(vec![
        agent.write(&rig.dir.join("kept.txt"), "a"),
        shell(agent, "touch made"),
        agent.write(&rig.dir.join("__pycache__/a/index.js"), "a"),
        shell(agent, "git push origin main:signed"),
    ]);
    rig.write("__pycache__/a/other.js", "");
    rig.run("approve keygen --approver alice").ok();
    prepare(agent, &rig, &model, "--no-sandbox");
    let cost = converse(agent, &rig, &model, &agent.start_asking(&rig, &model, &[]), "");
    assert_eq!((cost.prompts, cost.signatures, &*branches(&rig)), ([1, 2].into(), 1, "signed\n"));
}

for_each_client!(the_users_own_rules_still_ask_and_deny);
fn the_users_own_rules_still_ask_and_deny(agent: Agent) {
    let rig = repository();
    let steps = ["touch free", "touch a && mkdir asked", "touch b && ln -s a denied"];
    let model = Model::start(steps.map(|command| shell(agent, command)).into());
    prepare(agent, &rig, &model, "");
    let mut flags: &[&str] = &[];
    match agent.0 {
        Client::ClaudeCode => rig.write(
            ".claude/settings.json",
            json!({"permissions": {"ask": ["Bash(mkdir *)"], "deny": ["Bash(ln *)"]}}),
        ),
        Client::Codex => rig.write(
            rig.home.join(".codex/rules/own.rules"),
            "prefix_rule(pattern=[\"mkdir\"], decision=\"prompt\")\nprefix_rule(pattern=[\"ln\"], decision=\"forbidden\")",
        ),
        Client::Gemini => {
            let rule = |prefix, decision| {
                format!("[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = '{prefix}'\ndecision = '{decision}'\npriority = 0\n")
            };
            rig.write(rig.home.join(".gemini/policies/own.toml"), rule("mkdir", "ask_user") + &rule("ln", "deny"))
        }
        // It has no rule that asks.
        Client::Copilot => {
            flags = &["--deny-tool", "shell(ln:*)"];
            rig.dir.clone()
        }
        _ => rig.write("opencode.json", r#"{"permission": {"bash": {"*": "ask", "mkdir *": "ask", "ln *": "deny"}}}"#),
    };
    let cost = converse(agent, &rig, &model, &agent.start_asking(&rig, &model, flags), "");
    let asked = (agent.0 != Client::Copilot).then_some(1);
    assert_eq!(cost.prompts, asked.into_iter().collect());
    assert_eq!(["free", "asked", "denied"].map(|name| rig.dir.join(name).exists()), [true, true, false]);
}

for_each_client!(no_prompt_is_answered_in_plan_mode);
fn no_prompt_is_answered_in_plan_mode(agent: Agent) {
    let rig = repository();
    rig.write("make.sh", "touch made");
    let model = Model::start(vec![shell(agent, "sh make.sh")]);
    prepare(agent, &rig, &model, "");
    let screen = agent.start_planning(&rig, &model);
    let cost = converse(agent, &rig, &model, &screen, "");
    // Some refuse it outright.
    assert_eq!(rig.dir.join("made").exists(), cost.prompts.len() == 1, "{}", screen.text());
}

for_each_client!(a_signed_change_of_its_settings_is_not_asked_about_again);
fn a_signed_change_of_its_settings_is_not_asked_about_again(agent: Agent) {
    let rig = repository();
    let (file, text) = match agent.0 {
        Client::ClaudeCode => (
            ".claude/settings.json",
            r#"{"hooks": {"PostToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#,
        ),
        Client::Codex => {
            (".codex/config.toml", r#"mcp_servers.docs = { command = "docs", enabled = false }"#)
        }
        Client::Gemini => (".gemini/settings.json", r#"{"mcpServers": {"docs": {"command": "docs"}}}"#),
        Client::Copilot => (".github/mcp.json", r#"{"mcpServers": {"docs": {"command": "docs"}}}"#),
        _ => ("opencode.json", r#"{"formatter": false}"#),
    };
    let model = Model::start(vec![
        shell(agent, "touch first"),
        agent.write(&rig.dir.join(file), text),
        shell(agent, "sh empty.sh"),
    ]);
    fs::create_dir_all(rig.dir.join(file).parent().unwrap()).unwrap();
    rig.write("empty.sh", format!("echo > {file}"));
    prepare(agent, &rig, &model, "");
    let cost = converse(agent, &rig, &model, &agent.start_asking(&rig, &model, &[]), "");
    assert_eq!((cost.prompts.len(), cost.signatures), (0, 1), "{cost:?}{}", rig.run("log show").out);
    assert_eq!(fs::read_to_string(rig.dir.join(file)).unwrap().trim(), text);
}

for_each_client!(a_signed_call_to_a_server_is_not_asked_about_again: claude_code ClaudeCode, copilot Copilot, codex Codex, opencode Opencode);
fn a_signed_call_to_a_server_is_not_asked_about_again(agent: Agent) {
    let rig = repository();
    let model = Model::start(vec![agent.mail("send", json!({"to": "bob@example.com"}))]);
    prepare(agent, &rig, &model, "");
    match agent.0 {
        Client::Codex => {
            let config = rig.home.join(".codex/config.toml");
            let text = fs::read_to_string(&config).unwrap();
            rig.write(config, text.replace("default_tools_approval_mode = \"approve\"\n", ""));
        }
        Client::Opencode => drop(rig.write("opencode.json", json!({"permission": {"*": "ask"}}))),
        _ => {}
    }
    let cost = converse(agent, &rig, &model, &agent.start_asking(&rig, &model, &[]), "");
    assert_eq!((cost.prompts.len(), cost.signatures), (0, 1), "{cost:?}");
    assert!(model.shown().contains("the mail went"));
}

#[test]
#[ignore = "needs the real Gemini CLI and the kernel's sandbox: run .ci/agents"]
fn gemini_is_answered_where_its_commands_get_the_first_line() {
    as_ordinary_user(|| {
        let (agent, rig) = (Agent(Client::Gemini), repository());
        rig.write(".env", "PORT=1\n");
        let model = Model::start(vec![agent.shell("uname > made && touch $(echo too)")]);
        prepare(agent, &rig, &model, "");
        let screen = agent.start_asking(&rig, &model, &[]);
        let cost = converse(agent, &rig, &model, &screen, "");
        eventually("the command to be listed", || screen.text().contains("exit; uname > made").then_some(()));
        assert!(
            cost.prompts.is_empty() && rig.dir.join("made").exists(),
            "{cost:?}{}",
            rig.run("log show").out
        );
    });
}

for_each_client!(it_shows_what_a_push_in_a_script_waits_for in isolated);
fn it_shows_what_a_push_in_a_script_waits_for(agent: Agent) {
    let desk = crate::git::ssh::desk();
    desk.rig.write("release.py", "import os; os.system('git push -q origin main:released')");
    let model = Model::start(vec![shell(agent, "python3 release.py")]);
    prepare(agent, &desk.rig, &model, "");
    let cost = converse(agent, &desk.rig, &model, &agent.start_asking(&desk.rig, &model, &[]), "");
    assert_eq!((cost.prompts.len(), cost.signatures, &*desk.remote()), (0, 1, "main=First released=First"));
    assert!(model.shown().contains("Lodestar waits for"));
}

for_each_client!(a_late_grant_tells_the_agent_that_it_can_go_on in isolated: claude_code ClaudeCode, opencode Opencode);
fn a_late_grant_tells_the_agent_that_it_can_go_on(agent: Agent) {
    let rig = repository();
    let model = Model::start(vec![agent.shell("git push origin main:late")]);
    rig.run("approve keygen --approver alice").ok();
    rig.write(rig.home.join(".lodestar/config.json"), json!({"approval_timeout_ms": 0}));
    prepare(agent, &rig, &model, "");
    let screen = agent.start_asking(&rig, &model, &[]);
    eventually("the turn to end", || (model.has_ended() && screen.text().contains("done")).then_some(()));
    let told = format!("request {} has been granted", rig.request());
    assert!(!model.shown().contains(&told));
    rig.run(&format!("approve grant {}", rig.request())).ok();
    eventually("the model to be told", || model.shown().contains(&told).then_some(()));
    let prompts = of_type(&rig.records(), "prompt.recorded");
    assert!(prompts[1..].iter().all(|prompt| prompt["vouches"] != true), "{prompts:?}");
}

for_each_client!(a_call_that_its_user_declines_is_not_said_to_have_run);
fn a_call_that_its_user_declines_is_not_said_to_have_run(agent: Agent) {
    let rig = repository();
    let model = Model::start(vec![shell(agent, "touch accepted"), shell(agent, "touch declined")]);
    prepare(agent, &rig, &model, "--no-sandbox");
    let screen = agent.start_asking(&rig, &model, &[]);
    for (file, key) in [("accepted", "Enter"), ("declined", "Escape")] {
        let is_asking =
            |text: String| text.contains(asking(agent)) && text.contains(&format!("touch {file}"));
        eventually("its prompt", || is_asking(screen.text()).then_some(()));
        // A key that comes with the prompt is ignored.
        std::thread::sleep(Duration::from_millis(1500));
        screen.press(key);
    }
    eventually("its prompt to go", || (!screen.text().contains(asking(agent))).then_some(()));
    std::thread::sleep(Duration::from_secs(1));
    assert_eq!(["accepted", "declined"].map(|file| rig.dir.join(file).exists()), [true, false]);
    let calls = rig.run("report --check --json").json()["calls"]["timeline"]["items"].take();
    // OpenCode alone reports it, as an error that says that the user refused.
    let declined = if agent.0 == Client::Opencode { "failed" } else { "outcome_unknown" };
    assert_eq!([&calls[0]["state"], &calls[1]["state"]], ["ran", declined], "{calls:#}");
}
