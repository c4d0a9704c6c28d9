use lodestar::internals::{Home, Launch, Project, Setup, list_tools};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::{outcomes, proxy};
use crate::client::{Client, refusal, text};
use crate::mock::{Act, Mock};
use crate::rig::{Ran, Rig, eventually};

/// A process that nobody has reaped yet is not running either.
fn is_running(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[test]
fn a_missing_server_is_named_and_the_others_serve() {
    let rig = Rig::new();
    let servers = [
        json!({"name": "gone", "command": "no-such-server"}),
        Mock::new(&rig.dir, "fs").says("read", "ok").config(),
    ];
    let mut client = Client::connect(&mut proxy(&rig, &servers, json!({})));
    assert_eq!(text(&client.call("fs__read", json!({}))), "ok");
    assert!(text(&client.call("gone__read", json!({}))).contains("`no-such-server` was not found"));
    assert!(client.finish().1.contains("the server gone could not be started"));
}

#[test]
fn with_no_server_to_serve_the_proxy_fails_and_shows_why() {
    let rig = Rig::new();
    Ran::of(&mut rig.command(&["guard", "wrap", "--", "no-such-server"]), "")
        .exits(1, "`no-such-server` was not found");
    let broken =
        Mock::new(&rig.dir, "m").on("initialize", [Act::Stderr("set API_URL\u{1b}[2J".into()), Act::Exit(7)]);
    let mut client = Client::start(&mut proxy(&rig, &[broken.config()], json!({})));
    assert!(
        client.request("initialize", json!({}))["error"]["message"].as_str().unwrap().contains("status 7")
    );
    let (status, stderr) = client.finish();
    assert!(status.code() == Some(1) && stderr.contains(r"[m] set API_URL\u{1b}[2J"), "{stderr}");
}

#[test]
fn a_crash_fails_its_call_as_unknown_and_the_server_restarts_with_no_replay() {
    let rig = Rig::new();
    let fs = Mock::new(&rig.dir, "fs").says("read", "ok").tool("crash", [Act::Exit(3)]);
    let mut client = Client::connect(&mut proxy(&rig, &[fs.config()], json!({})));
    let crashed = client.call("fs__crash", json!({}));
    assert!(
        refusal(&crashed) == Some("execution_failed") && text(&crashed).contains("status 3"),
        "{crashed}"
    );
    assert_eq!(text(&client.call("fs__read", json!({}))), "ok");
    assert_eq!(fs.calls(), ["crash", "read"]);
    assert_eq!(outcomes(&rig), ["unknown", "success"]);
}

#[test]
fn an_answer_given_just_before_an_exit_is_delivered() {
    let rig = Rig::new();
    let fs = Mock::new(&rig.dir, "fs").tool("last", [Act::Large(300_000), Act::Exit(0)]);
    let mut client = Client::connect(&mut proxy(&rig, &[fs.config()], json!({})));
    assert_eq!(text(&client.call("fs__last", json!({}))).len(), 300_000);
}

#[test]
#[cfg(target_os = "linux")]
fn no_child_outlives_the_proxy_however_it_ends() {
    for signal in [None, Some(Signal::INT), Some(Signal::TERM), Some(Signal::KILL)] {
        let rig = Rig::new();
        let fs =
            Mock::new(&rig.dir, "fs").tool("spawn", [Act::StubbornChild]).tool("hang", [Act::StopReading]);
        let mut client = Client::connect(&mut proxy(&rig, &[fs.config()], json!({})));
        let pids = text(&client.call("fs__spawn", json!({}))).to_owned();
        client.call("fs__hang", json!({}));
        assert!(pids.split(' ').all(is_running));

        if let Some(signal) = signal {
            kill_process(Pid::from_child(&client.process), signal).unwrap();
            eventually("the proxy to end", || client.process.try_wait().unwrap());
        }
        let (status, _) = client.finish();
        eventually("the children to end", || (!pids.split(' ').any(is_running)).then_some(()));
        if signal != Some(Signal::KILL) {
            assert!(status.success(), "{signal:?}");
            assert_eq!(rig.records().last().unwrap()["type"], "log.checkpoint@1");
        }
    }
}

#[test]
fn an_agent_that_stops_reading_loses_nothing_and_can_still_stop_the_proxy() {
    use std::io::{BufRead as _, BufReader, Write as _};
    use std::process::Stdio;

    let rig = Rig::new();
    let fs =
        Mock::new(&rig.dir, "fs").tool("large", [Act::Large(100_000)]).tool("small", [Act::Large(5_000)]);
    let mut command = proxy(&rig, &[fs.config()], json!({}));
    let mut process =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut input = process.stdin.take().unwrap();
    writeln!(input, r#"{{"jsonrpc":"2.0","id":0,"method":"initialize"}}"#).unwrap();
    for id in 1..=100 {
        let name = if id <= 30 { "fs__small" } else { "fs__large" };
        writeln!(
            input,
            "{}",
            json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": name}})
        )
        .unwrap();
    }
    eventually("every call to be made", || (fs.calls().len() == 100).then_some(()));
    let mut answers = BufReader::new(process.stdout.take().unwrap()).lines();
    for (id, line) in answers.by_ref().take(50).enumerate() {
        assert_eq!(serde_json::from_str::<serde_json::Value>(&line.unwrap()).unwrap()["id"], id);
    }
    kill_process(Pid::from_child(&process), Signal::TERM).unwrap();
    assert!(process.wait().unwrap().success());
}

#[test]
fn a_server_that_stops_reading_stalls_no_other_and_is_sent_only_so_much() {
    let rig = Rig::new();
    let stuck = Mock::new(&rig.dir, "stuck").tool("hang", [Act::StopReading]);
    let fs = Mock::new(&rig.dir, "fs").says("read", "ok");
    let mut client = Client::connect(&mut proxy(&rig, &[stuck.config(), fs.config()], json!({})));
    client.call("stuck__hang", json!({}));
    let params = format!(r#"{{"name":"stuck__hang","arguments":{{}},"padding":"{}"}}"#, "a".repeat(18 << 20));
    client.send_line(&format!(r#"{{"jsonrpc":"2.0","id":99,"method":"tools/call","params":{params}}}"#));
    assert!(text(&client.call("stuck__hang", json!({}))).contains("has stopped reading"));
    assert_eq!(text(&client.call("fs__read", json!({}))), "ok");
}

#[test]
fn a_server_gets_network_settings_and_its_own_env_but_no_stray_token() {
    let rig = Rig::new();
    let mut server = Mock::new(&rig.dir, "fs").tool("env", [Act::Environment]).config();
    server["env"] = json!({"REGION": "${CHOSEN}"});
    let mut command = proxy(&rig, &[server], json!({}));
    command.envs([
        ("HTTPS_PROXY", "p"),
        ("NODE_EXTRA_CA_CERTS", "c"),
        ("FAKE_TOKEN", "t"),
        ("CHOSEN", "north"),
    ]);
    let mut client = Client::connect(&mut command);
    let seen = client.call("fs__env", json!({}))["structuredContent"].take();
    assert_eq!([&seen["HTTPS_PROXY"], &seen["NODE_EXTRA_CA_CERTS"], &seen["REGION"]], ["p", "c", "north"]);
    assert!(seen.get("FAKE_TOKEN").is_none());
    assert!(client.finish().1.contains("withheld from fs: FAKE_TOKEN"));
}

#[test]
fn a_servers_tools_can_be_listed_with_no_agent() {
    let rig = Rig::new();
    let home = Home::new(&rig.home.join(".lodestar"), &rig.home);
    let setup = Setup::builtin(home.clone(), Project::around(&rig.dir, &home));
    let launch = |mock: &Mock| Launch::configured(&serde_json::from_value(mock.config()).unwrap(), &setup);
    let fs = Mock::new(&rig.dir, "fs").says("read", "ok").says("write", "ok");
    let names: Vec<_> = list_tools(&launch(&fs)).unwrap().into_iter().map(|(name, _)| name).collect();
    assert!(names == ["read", "write"] && fs.calls().is_empty());
    let error = list_tools(&launch(&fs.on("tools/list", [Act::Exit(1)]))).unwrap_err();
    assert!(error.to_string().starts_with("the server fs ended"), "{error}");
}
