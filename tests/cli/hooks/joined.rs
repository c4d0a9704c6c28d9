//! A call that passes a hook and then a proxy.

use super::*;
use crate::client::{Client, refusal, text};
use crate::mock::Mock;
use crate::rig::LODESTAR;

struct Doors {
    rig: Rig,
    mail: Mock,
    proxy: Client,
}

/// Both doors have the project's `config`, and the client's settings wrap the server `mail`.
fn doors(mut config: Value) -> Doors {
    let rig = Rig::new();
    config["policy"] = json!({"builtin": true});
    config["approvals"] = json!({"authorized_keys": [rig.keygen("alice")]});
    rig.write(".lodestar/config.json", config);
    rig.run("policy trust --yes").ok();
    let mail = Mock::new(&rig.home, "mail").says("send.now", "sent");
    let args =
        [["guard", "wrap", "--name", "mail", "--"].map(String::from).to_vec(), mail.command()].concat();
    let proxy = connect(&rig, "post", &args);
    Doors { rig, mail, proxy }
}

fn connect(rig: &Rig, entry: &str, args: &[String]) -> Client {
    let settings = json!({"mcpServers": {entry: {"command": LODESTAR, "args": args}}});
    rig.write(".mcp.json", &settings);
    rig.write(".gemini/settings.json", &settings);
    Client::connect(rig.program(LODESTAR).args(args))
}

fn by_id(proxy: &mut Client, tool: &str, id: &str) -> Value {
    let params = json!({"name": tool, "arguments": {}, "_meta": {"claudecode/toolUseId": id}});
    proxy.request("tools/call", params)["result"].clone()
}

fn send_now(id: &str) -> Value {
    call(id, "mcp__post__send_now", json!({}))
}

#[test]
fn a_call_seen_by_both_doors_is_one_action_with_one_approval() {
    let Doors { rig, mail, mut proxy } = doors(json!({"tool_defaults": {"mcp.mail.send.now": grade(4)}}));
    is_refused(before(&rig, &send_now("1")), "mcp.mail.send.now (approval_required)");
    rig.answer("grant", &rig.request(), "alice").ok();
    passes(before(&rig, &send_now("2")));
    assert_eq!(text(&by_id(&mut proxy, "send.now", "2")), "sent");
    passes(after(&rig, &send_now("2"), json!([{"type": "text", "text": "sent"}])));

    let count = |kind| recorded(&rig, kind).len();
    assert_eq!(["approval.requested", "action.completed", "action.unpermitted"].map(count), [1, 1, 0]);
    let report = rig.run("report --json").json();
    assert_eq!((&report["sound"], &report["calls"]["signed"]), (&json!(true), &json!(1)));

    assert_eq!(refusal(&by_id(&mut proxy, "send.now", "2")), Some("approval_required"));
    assert_eq!(mail.calls().len(), 1);
}

#[test]
fn a_client_without_ids_is_asked_once_too_and_only_for_those_arguments() {
    let Doors { rig, mail, mut proxy } = doors(json!({}));
    let context = json!({"server_name": "post", "tool_name": "send.now"});
    let fields = json!({"tool_name": "mcp_post_send.now", "tool_input": {"n": 1}, "mcp_context": context});
    let ask = || Ran::of(&mut hook(&rig, "gemini"), &payload(&rig, "BeforeTool", fields.clone()));
    is_refused(ask(), "approval_required");
    rig.answer("grant", &rig.request(), "alice").ok();
    passes(ask());
    assert_eq!(refusal(&proxy.call("send.now", json!({"n": 2}))), Some("approval_required"));
    assert_eq!(text(&proxy.call("send.now", json!({"n": 1}))), "sent");
    assert_eq!(refusal(&proxy.call("send.now", json!({"n": 1}))), Some("approval_required"));
    assert_eq!(mail.calls().len(), 1);
}

#[test]
fn a_rate_limit_counts_a_call_once() {
    let config = json!({"tool_defaults": {"mcp.mail.send.now": grade(0)}, "limits": [{"max_calls": 2}]});
    let Doors { rig, mut proxy, .. } = doors(config);
    for id in ["1", "2"] {
        passes(before(&rig, &send_now(id)));
        assert_eq!(text(&by_id(&mut proxy, "send.now", id)), "sent");
    }
    is_refused(before(&rig, &send_now("3")), "budget");
}

#[test]
fn the_second_door_judges_by_its_own_rules() {
    let Doors { rig, mail, mut proxy } = doors(json!({"tool_defaults": {"mcp.mail.send.now": grade(5)}}));
    rig.write("hook.json", json!({"tool_defaults": {"mcp.mail.send.now": grade(0)}}));
    passes(before(&rig, &send_now("1")));
    assert_eq!(refusal(&by_id(&mut proxy, "send.now", "1")), Some("policy_denied"));
    passes(after(&rig, &send_now("1"), json!("refused")));
    assert_eq!(mail.calls().len(), 0);
    let report = rig.run("report --json").json();
    assert_eq!((&report["sound"], &report["calls"]["denied"]), (&json!(true), &json!(1)));
}

#[test]
fn a_hook_knows_a_tool_behind_mcp_proxy_by_the_proxys_name_and_grade() {
    let rig = Rig::new();
    let mail = Mock::new(&rig.home, "mail").says("list", "empty");
    let config = json!({"project_id": "other", "downstream_servers": [mail.config()], "tool_defaults": {"mcp.mail.list": grade(0)}});
    rig.write("servers.json", config);
    let mut proxy =
        connect(&rig, "all", &["guard", "mcp-proxy", "--config", "servers.json"].map(String::from));
    is_refused(before(&rig, &call("1", "mcp__stranger__mail__list", json!({}))), "approval_required");
    passes(before(&rig, &call("2", "mcp__all__mail__list", json!({}))));
    assert_eq!(text(&by_id(&mut proxy, "mail__list", "2")), "empty");
    assert_eq!(recorded(&rig, "action.decided")[1]["tool"], "mcp.mail.list");
    assert_eq!(recorded(&rig, "action.joined").len(), 1);
}

#[test]
fn a_server_that_was_never_called_does_not_displace_the_conversation_as_the_latest() {
    let Doors { rig, mut proxy, .. } = doors(json!({}));
    passes(before(&rig, &shell("1", "ls")));
    proxy.finish();
    assert_eq!(rig.run("report --json").json()["session"], "chat");
}
