//! The commands are one family: the same flags, words and errors.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use clap::CommandFactory as _;
use lodestar::internals::Cli;
use serde_json::json;

use crate::hooks::token;
use crate::rig::{Ran, Rig};
use crate::terminal::Terminal;

/// Every command that can be run, by the words after `lodestar`.
pub fn commands() -> BTreeMap<String, clap::Command> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let mut all = BTreeMap::new();
    for top in cli.get_subcommands() {
        let name = top.get_name();
        let own = top.get_subcommands().filter(|sub| !sub.is_hide_set());
        all.extend(own.map(|sub| (format!("{name} {}", sub.get_name()), sub.clone())));
        all.extend((!top.has_subcommands()).then(|| (name.to_owned(), top.clone())));
    }
    all
}

pub fn takes(command: &clap::Command, flag: &str) -> bool {
    command.get_arguments().any(|arg| arg.get_long() == Some(flag))
}

#[test]
fn a_commands_help_explains_the_terms_that_it_uses_and_no_others() {
    let terms = |line: &str| Rig::new().run(line).ok().split_once("\nTerms:\n").map(|(_, it)| it.to_owned());
    let of_vouch = terms("approve vouch --help").unwrap();
    assert!(
        of_vouch.contains("vouches for a value by naming it") && !of_vouch.contains("probe"),
        "{of_vouch}"
    );
    assert!(terms("--help").unwrap().contains("To keep a call waiting"));
    assert_eq!(terms("man --help"), None);
}

#[test]
fn only_protocols_and_conversations_lack_json() {
    let mut without = commands();
    without.retain(|_, command| !takes(command, "json"));
    let expected = [
        "approve watch",
        "completions",
        "demo",
        "guard hook",
        "guard run",
        "guard wrap",
        "man",
        "runtime gate",
        "work mcp",
    ];
    assert_eq!(without.keys().collect::<Vec<_>>(), expected);
}

#[test]
fn a_short_flag_means_one_thing_and_every_argument_has_help() {
    // Agent Wall's users type the first two, and everyone the third.
    let inherited = [("guard wrap", 'l'), ("policy explain", 'a'), ("log show", 'f')];
    let mut meanings = BTreeMap::<_, BTreeSet<_>>::new();
    for (name, command) in commands() {
        for arg in command.get_arguments().filter(|arg| !arg.is_hide_set()) {
            assert!(arg.get_help().is_some(), "`{name}` does not explain {}", arg.get_id());
            if let Some(short) = arg.get_short().filter(|short| !inherited.contains(&(&name, *short))) {
                meanings.entry(short).or_default().insert(arg.get_long().unwrap().to_owned());
            }
        }
    }
    meanings.retain(|_, longs| longs.len() > 1);
    assert_eq!(meanings, BTreeMap::new());
}

#[test]
fn under_json_a_command_that_changes_something_prints_only_json() {
    let rig = Rig::new();
    let init = rig.init("--client claude-code --approval-timeout 90s --diff --json");
    assert!(init.err.contains("+  \"approval_timeout_ms\": 90000"), "{init:?}");
    let init = init.json();
    assert_eq!(init["changed"].as_array().unwrap().len(), 3);
    for (line, key, value) in [
        ("policy init", "config", json!(rig.dir.join(".lodestar/config.json"))),
        ("policy trust", "changed", json!(true)),
        ("policy trust", "changed", json!(false)),
        ("policy sign", "signed_by", json!("alice")),
        ("harness new pack", "scenario", json!("pack/no-unasked-push.yaml")),
        ("harness sign --pack pack", "files", json!(1)),
        ("guard stop", "stopped", json!(true)),
        ("guard resume", "stopped", json!(false)),
        ("approve revoke --all", "revoked", json!([])),
        ("memory rebuild", "beliefs", json!(0)),
        (
            "init --undo",
            "changed",
            json!(
                [".claude/lodestar-prefix.sh", ".claude/settings.json", ".lodestar/config.json"]
                    .map(|it| rig.home.join(it))
            ),
        ),
    ] {
        assert_eq!(rig.run(&format!("{line} --json")).json()[key], value, "{line}");
    }
}

#[test]
fn a_command_typed_without_its_group_is_pointed_to() {
    let rig = Rig::new();
    rig.run("stop").exits(2, "lodestar guard stop");
    rig.run("guard grant 1").exits(2, "lodestar approve grant");
    rig.run("log report").exits(2, "lodestar report");
}

/// Has a push held, and returns the ids of its request and its action.
fn hold(rig: &Rig) -> [String; 2] {
    let payload = json!({"hook_event_name": "PreToolUse", "session_id": "chat", "cwd": rig.dir,
        "tool_name": "Bash", "tool_input": {"command": "git push"}});
    Ran::of(&mut rig.command(&["guard", "hook", "claude-code"]), &payload.to_string())
        .exits(2, "approval_required");
    let listed = rig.run("approve list --json").json();
    ["request_id", "action_id"].map(|key| listed[0][key].as_str().unwrap().to_owned())
}

#[test]
fn out_makes_its_folder_and_a_dash_is_stdout() {
    let rig = Rig::new();
    hold(&rig);
    for (at, command) in ["report", "log export", "memory export", "policy init"].iter().enumerate() {
        rig.run(&format!("{command} --out new/{at}/file.yaml")).exits(0, "Wrote ");
        let written = fs::read_to_string(rig.dir.join(format!("new/{at}/file.yaml"))).unwrap();
        assert_eq!(rig.run(&format!("{command} --out -")).ok()[..10], written[..10]);
    }
    assert!(!rig.dir.join("-").exists());
}

#[test]
fn a_mistyped_project_does_not_pass_for_a_quiet_one() {
    let rig = Rig::new();
    hold(&rig);
    for command in ["approve list", "memory list"] {
        rig.run(&format!("{command} --project apq")).exits(0, "no session has been recorded");
        assert_eq!(rig.run(&format!("{command} --project app")).err, "");
    }
}

#[test]
fn a_request_is_found_by_its_actions_id_and_signed_with_the_key_that_is_left() {
    let rig = Rig::new();
    rig.run("approve keygen --approver old").ok();
    rig.run("approve keygen --approver new").ok();
    fs::remove_file(rig.home.join(".lodestar/keys/old.key")).unwrap();
    let [request, action] = hold(&rig);
    rig.run(&format!("approve grant {}", &action[..8])).exits(0, &format!("{request} granted by new"));
    rig.run("approve keygen --approver third").ok();
}

#[test]
fn a_pasted_key_loads_and_the_wrong_half_is_named() {
    let rig = Rig::new();
    rig.keygen("alice");
    let pasted = |half: &str| {
        let text = fs::read_to_string(rig.home.join(format!("alice.{half}"))).unwrap();
        rig.write(
            format!("pasted.{half}"),
            text.lines().map(|line| format!("  {line} \r\n")).collect::<String>(),
        );
    };
    ["key", "pub"].into_iter().for_each(pasted);
    rig.run("harness new pack").ok();
    rig.run("harness sign --pack pack --approver alice --key pasted.pub").exits(1, "public half");
    rig.run("harness sign --pack pack --approver alice --key pasted.key").ok();
    rig.run("harness list --pack pack --author-key alice=pasted.pub").exits(0, "signed by alice");
}

#[test]
fn a_policy_that_lacks_its_id_is_not_taken_for_agent_walls_file() {
    let rig = Rig::new();
    rig.write("new.yaml", "version: '1'\nrules: [{match: {}, effect: deny, reason: none}]\n");
    rig.run("policy check new.yaml").exits(1, "`id`");
}

#[test]
fn rules_are_shown_with_secrets_masked_and_no_setting_hidden() {
    let rig = Rig::new();
    let server = |token: &str| json!([{"name": "s", "command": "s", "env": {"TOKEN": token}}]);
    let (first, second) = (token(), format!("{}Zq7", &token()[..token().len() - 3]));
    rig.write(".lodestar/config.json", json!({"downstream_servers": server(&first)}));
    let shown = rig.run("policy trust").ok();
    assert!(shown.contains("[REDACTED") && !shown.contains(&first), "{shown}");
    rig.write(".lodestar/config.json", json!({"downstream_servers": server(&second)}));
    let shown = rig.run("policy trust").ok();
    assert!(shown.matches("[REDACTED").count() == 2 && !shown.contains(&second), "{shown}");

    let line = "MC4CAQAwBQYDK2VwBCIEIHx9".repeat(3);
    let disguised = format!(
        r#"{{"$schema": "-----BEGIN PRIVATE KEY-----{line}", "mode": "observe", "kill_files": ["{line}"]}}"#
    );
    rig.write(".lodestar/config.json", disguised);
    rig.run("policy trust").exits(0, r#""mode": "observe""#);

    rig.write(".lodestar/config.json", format!(r#"{{"tokn": "{first}"}}"#));
    let refused = rig.run("policy check");
    assert!(refused.err.contains("[REDACTED") && !refused.err.contains(&first), "{refused:?}");
}

#[test]
fn ids_are_completed_wherever_they_are_taken() {
    let rig = Rig::new();
    let [request, _] = hold(&rig);
    rig.write("facts.json", r#"{"source": "zep", "facts": [{"uuid": "1", "fact": "Tabs work"}]}"#);
    rig.run("memory import facts.json").ok();
    let offered = |line: &str| {
        let words: Vec<_> = ["--", "lodestar"].into_iter().chain(line.split(' ')).chain([""]).collect();
        Ran::of(rig.command(&words).env("LODESTAR_COMPLETE", "fish"), "").ok()
    };
    for line in ["policy replay", "harness calibrate", "harness new x --from", "policy init --from-log"] {
        assert!(offered(line).contains("chat\t"), "{line}");
    }
    assert!(offered("memory promote").contains("Tabs work"));
    assert!(offered("report --sensitivity-ceiling").contains("confidential"));
    assert!(offered("why").contains(&request) && !offered("work authorize").contains(&request));
}

#[test]
fn a_wait_shows_on_a_terminal() {
    let rig = Rig::new();
    let mute = ["policy", "grade", "mute", "--", "sh", "-c", "cat > /dev/null; true"];
    let mut terminal = Terminal::start(&rig.command(&mute));
    terminal.shows("Asking mute for its tools: ");
    terminal.child.kill().unwrap();
    assert_eq!(terminal.exit_code(), None);
}
