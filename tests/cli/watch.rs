//! Approving at a terminal, with the real proxy in front of a mock.

use std::io::{BufRead as _, BufReader, Write as _};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::client::{Client, refusal, text};
use crate::mock::Mock;
use crate::proxy::{proxy, wrap};
use crate::rig::{Ran, Rig, grade};
use crate::terminal::Terminal;

fn server(rig: &Rig) -> Mock {
    Mock::new(&rig.dir, "git").says("push", "pushed")
}

/// A proxy whose pushes wait for the user's own key.
fn agent(rig: &Rig, mock: &Mock) -> Client {
    Client::connect(&mut proxy(rig, &[mock.config()], json!({"approval_timeout_ms": 60_000})))
}

fn push(client: &mut Client, arguments: Value) -> u64 {
    client.send("tools/call", json!({"name": "git__push", "arguments": arguments}))
}

fn watch(rig: &Rig) -> Terminal {
    Terminal::start(rig.command(&["approve", "watch"]).current_dir("/"))
}

#[test]
fn one_key_grants_and_a_denials_reason_reaches_the_agent_but_a_stray_key_does_nothing() {
    let rig = Rig::new();
    rig.run("approve keygen --approver alice").ok();
    let mock = server(&rig);
    let (mut client, mut watch) = (agent(&rig, &mock), watch(&rig));
    watch.shows("Watching");
    let id = push(&mut client, json!({"branch": "main"}));
    rig.request();
    watch.shows("[g]rant");
    let second = push(&mut client, json!({"branch": "other\u{1b}]0;x\u{7}"}));
    watch.press("w");
    watch.shows("mcp.git.push");
    watch.shows("[g]rant");
    watch.press("d");
    watch.shows("Why?");
    // The grant key is typed ahead, as by someone who has not seen the next request.
    watch.press("not on a Friday\ng");
    let result = client.response(id)["result"].clone();
    assert!(
        refusal(&result) == Some("approval_denied") && text(&result).contains("not on a Friday"),
        "{result}"
    );

    let shown = watch.shows("[g]rant");
    assert!(shown.contains("other") && !shown.contains("\u{1b}]0"), "{shown}");
    watch.shows("s left");
    assert_eq!(rig.run("approve list --json").json().as_array().unwrap().len(), 1);
    assert!(mock.calls().is_empty());
    watch.press("g");
    assert_eq!(text(&client.response(second)["result"]), "pushed");
    watch.shows("granted by alice");
    watch.press("q");
    assert_eq!(watch.exit_code(), Some(0));
}

#[test]
fn a_passphrase_is_asked_for_once_and_nothing_signs_without_it() {
    let rig = Rig::new();
    let mut keygen =
        Terminal::start(&rig.command(&["approve", "keygen", "--approver", "alice", "--passphrase"]));
    for prompt in ["Passphrase", "Once more"] {
        keygen.shows(prompt);
        keygen.type_secret("sesame");
    }
    assert_eq!(keygen.exit_code(), Some(0));

    let mock = server(&rig);
    let mut client = agent(&rig, &mock);
    let ids = ["a", "b"].map(|branch| push(&mut client, json!({"branch": branch})));
    rig.run(&format!("approve grant {}", rig.request())).exits(4, "needs its passphrase");
    let mut watch = watch(&rig);
    watch.shows("Passphrase");
    watch.type_secret("sesame");
    for id in ids {
        watch.shows("[g]rant");
        watch.press("g");
        watch.shows("granted by alice");
        assert_eq!(text(&client.response(id)["result"]), "pushed");
    }
}

#[test]
fn grant_without_an_id_offers_a_picker_and_shows_a_write_as_a_diff() {
    let rig = Rig::new();
    rig.run("approve keygen --approver alice").ok();
    rig.write("a.txt", "one\ntwo\n");
    let mock = server(&rig);
    let mut client = agent(&rig, &mock);
    let id = push(&mut client, json!({"path": "a.txt", "content": "one\nthree\n"}));
    rig.request();
    rig.run("approve grant").exits(2, "name a request");
    let mut grant = Terminal::start(&rig.command(&["approve", "grant"]));
    grant.shows("mcp.git.push");
    grant.press("\n");
    let shown = grant.shows("Sign this as granted?");
    assert!(shown.contains("-two") && shown.contains("+three"), "{shown}");
    grant.press("y\n");
    assert_eq!(text(&client.response(id)["result"]), "pushed");
}

#[test]
fn wrap_prompt_asks_on_its_own_terminal_and_never_for_l4() {
    let rig = Rig::new();
    let mock = server(&rig).says("other", "done");
    rig.write("c.json", json!({"policy": {"builtin": true}, "approval_timeout_ms": 5000, "tool_defaults": {"mcp.git.push": grade(4)}}));
    let command = wrap(&rig, &["--prompt", "--name", "git", "-c", "c.json"], &mock);
    let mut terminal =
        Terminal::start_with(&command, |wrap| wrap.stdin(Stdio::piped()).stdout(Stdio::piped()));
    let (mut input, output) = (terminal.child.stdin.take().unwrap(), terminal.child.stdout.take().unwrap());
    let mut replies = BufReader::new(output).lines().map(Result::unwrap);
    let mut send = |id: u32, method: &str, params: Value| {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
            .unwrap();
    };
    send(0, "initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}}));
    replies.next();
    send(1, "tools/call", json!({"name": "push", "arguments": {}}));
    for (id, key, expected) in [(2, "n", "approval_denied"), (3, "Y", "done")] {
        send(id, "tools/call", json!({"name": "other", "arguments": {}}));
        assert!(!terminal.shows("[y/N]").contains("(L4,"));
        terminal.press(key);
        assert!(replies.find(|reply| reply.contains(&format!(r#""id":{id}"#))).unwrap().contains(expected));
    }
    assert_eq!(mock.calls(), ["other"]);
}

#[test]
fn a_rule_that_asks_for_two_approvers_is_not_met_by_one_key_under_two_names() {
    let rig = Rig::new();
    let (alice, bob) = (rig.keygen("alice"), rig.keygen("bob"));
    let alias = json!({"actor_id": "alias", "public_key": alice["public_key"]});
    let rule = json!({"match": {}, "effect": "require_approval", "reason": "r", "approval": {"required_authority": {"min_approvers": 2}}});
    rig.write("p.json", json!({"id": "p", "version": "1", "rules": [rule]}));
    let mock = server(&rig);
    let settings = json!({"policy": {"file": "p.json", "allow_unsigned": true}, "approvals": {"authorized_keys": [alice, alias, bob]}});
    let mut client = Client::connect(&mut proxy(&rig, &[mock.config()], settings));
    client.call("git__push", json!({}));
    let request = rig.request();
    rig.answer("grant", &request, "alice").exits(0, "still needs 1 other approver");
    rig.run(&format!("approve grant {request} -a alias -k {}/alice.key", rig.home.display()))
        .exits(0, "still needs 1");
    assert_eq!(refusal(&client.call("git__push", json!({}))), Some("approval_required"));
    rig.answer("grant", &request, "bob").ok();
    assert_eq!(text(&client.call("git__push", json!({}))), "pushed");
}

#[test]
#[ignore = "needs OpenSSH's ssh-keygen, ssh-agent and ssh-add"]
fn a_key_held_only_by_the_ssh_agent_grants() {
    let rig = Rig::new();
    let shell = |script: &str| {
        Ran::of(rig.program("sh").args(["-ec", script]).env("LODESTAR", crate::rig::LODESTAR), "")
    };
    shell("ssh-keygen -q -t ed25519 -N '' -f id").ok();
    let pin =
        json!({"actor_id": "alice", "public_key": std::fs::read_to_string(rig.dir.join("id.pub")).unwrap()});
    let mock = server(&rig);
    let mut client =
        Client::connect(&mut proxy(&rig, &[mock.config()], json!({"approvals": {"authorized_keys": [pin]}})));
    client.call("git__push", json!({}));

    let grant = format!(r#""$LODESTAR" approve grant {} --key id.pub"#, rig.request());
    shell("mv id away").ok();
    shell(&grant).exits(1, "ssh-add -l");
    shell(&format!("ssh-agent sh -ec 'ssh-add -q away; rm away; {grant}'")).ok();
    assert_eq!(text(&client.call("git__push", json!({}))), "pushed");
    assert_eq!(rig.run("report --json").json()["calls"]["signed"], 1);
}

#[test]
fn a_waiting_agent_comes_before_stale_requests_which_one_key_clears_and_a_signs_for_the_class() {
    let rig = Rig::new();
    rig.run("approve keygen --approver alice").ok();
    for command in ["npm publish", "terraform apply"] {
        assert_eq!(crate::hooks::before(&rig, &crate::hooks::shell("1", command)).code, 2);
    }
    let mut watch = watch(&rig);
    watch.shows("1 stale");
    watch.shows("[g]rant");
    let mock = server(&rig);
    let mut client = agent(&rig, &mock);
    let id = push(&mut client, json!({"branch": "topic"}));
    watch.shows("Set aside");
    let shown = watch.shows("[a]lways");
    assert!(shown.contains("2 stale") && shown.contains("call mcp.git.push, for targets"), "{shown}");
    watch.press("c");
    watch.shows("Cleared 2 stale requests");
    watch.press("a");
    assert_eq!(text(&client.response(id)["result"]), "pushed");
    watch.shows("granted by alice");
    assert_eq!(rig.run("approve list --json").json(), json!([]));
    assert_eq!(rig.run("approve list --standing --json").json()[0]["classes"][0]["tool"], "mcp.git.push");
}
