use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex, mpsc};

use serde_json::json;

use super::site::{Reply, Request, Site};
use super::{KEY, answer, is_written_under, plain, wrap};
use crate::client::{Client, refusal, text};
use crate::mock::Mock;
use crate::proxy::eras::stateless;
use crate::proxy::proxy;
use crate::rig::{Rig, eventually, grade};

fn data(request: &Request) -> String {
    format!("data: {}", answer(request).unwrap())
}

/// Starts a proxy that cannot reach its server, and returns what it says.
fn failure(command: &mut std::process::Command) -> String {
    let mut client = Client::start(command);
    client.send("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}}));
    let (status, said) = client.finish();
    assert_eq!(status.code(), Some(1), "{said}");
    said
}

#[test]
fn a_credential_reaches_the_server_and_neither_the_agent_nor_the_log() {
    let (rig, site) = (Rig::new(), Site::start(plain));
    let server = json!({"name": "far", "url": site.url(), "headers": {"Authorization": "Bearer ${FAR}"}});
    let mut client = Client::connect(proxy(&rig, &[server], json!({})).env("FAR", KEY));
    assert!(
        text(&client.call("far__echo", json!({}))).starts_with("saw [REDACTED:credential-authorization/")
    );
    assert_eq!(site.asked("tools/call")[0].header("authorization"), Some(&*format!("Bearer {KEY}")));
    assert!(!client.finish().1.contains(KEY));
    assert!(is_written_under(&rig.dir, "credential-authorization") && !is_written_under(&rig.dir, KEY));
    rig.run("log verify").ok();
}

#[test]
fn a_credential_stays_masked_in_a_new_session_and_under_new_rules() {
    let (rig, site) = (Rig::new(), Site::start(plain));
    let mut client = Client::connect(wrap(&rig, &site.url()).args(["-H", &format!("Authorization: {KEY}")]));
    let call = json!({"name": "echo", "_meta": {"callId": "c", "sessionId": "named-by-codex"}});
    assert!(text(&client.request("tools/call", call)["result"]).starts_with("saw [REDACTED"));
    rig.write("c.json", json!({"tool_defaults": {"mcp.*": grade(1)}}));
    rig.run("policy trust --config c.json --yes").ok();
    assert!(text(&client.call("echo", json!({}))).starts_with("saw [REDACTED"));
    let said = client.finish().1;
    assert!(said.contains("named-by-codex") && said.contains("reloaded"), "{said}");
}

#[test]
fn a_credential_in_an_error_or_an_address_is_not_shown() {
    let rig = Rig::new();
    let site = Site::start(|request| Reply::json(500, &json!({"bad": request.fields["api_key"]})));
    let url = format!("{}?api_key={KEY}", site.url());
    let said = failure(&mut wrap(&rig, &url));
    assert!(said.contains("500") && !said.contains(KEY) && !is_written_under(&rig.dir, KEY), "{said}");
    let graded = rig.run(&format!("policy grade --url {url}"));
    assert!(graded.err.contains("500") && !graded.err.contains(KEY), "{graded:?}");
    let typed = rig.run(&format!("guard wrap --url {} --header {KEY}", site.url()));
    assert!(typed.code == 2 && !typed.err.contains(KEY), "{typed:?}");
}

#[test]
fn a_legacy_call_that_states_its_version_keeps_its_session() {
    let (rig, site) = (Rig::new(), Site::start(|request| plain(request).with("Mcp-Session-Id", "s")));
    let call = json!({"name": "echo", "_meta": {"io.modelcontextprotocol/protocolVersion": "2025-11-25"}});
    Client::connect(&mut wrap(&rig, &site.url())).request("tools/call", call);
    assert_eq!(site.asked("tools/call")[0].header("mcp-session-id"), Some("s"));
}

#[test]
fn a_denied_call_is_never_posted() {
    let (rig, site) = (Rig::new(), Site::start(plain));
    let mut client = Client::connect(&mut rig.command(&["guard", "wrap", "--url", &site.url()]));
    assert_eq!(refusal(&client.call("echo", json!({}))), Some("approval_required"));
    assert!(site.asked("tools/call").is_empty());
    assert_eq!(text(&Client::connect(&mut wrap(&rig, &site.url())).call("echo", json!({}))), "saw nothing");
}

#[test]
fn an_expired_session_is_begun_again_and_the_call_runs_once() {
    for (status, repeats_id) in [(404, false), (404, true), (400, false), (400, true)] {
        let (rig, session, runs) = (Rig::new(), Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
        let (own, own_runs) = (Arc::clone(&session), Arc::clone(&runs));
        let site = Site::start(move |request| {
            let current = own.load(SeqCst).to_string();
            if request.rpc() != "initialize" && request.header("mcp-session-id") != Some(&current) {
                let id = repeats_id.then(|| request.json()["id"].take());
                return Reply::json(
                    status,
                    &json!({"id": id, "error": {"code": -32000, "message": "No such session"}}),
                );
            }
            own_runs.fetch_add((request.rpc() == "tools/call").into(), SeqCst);
            plain(request).with("Mcp-Session-Id", &current)
        });
        let mut client = Client::connect(&mut wrap(&rig, &site.url()));
        client.call("echo", json!({}));
        session.store(1, SeqCst);
        let calls = [(); 3].map(|()| client.send("tools/call", json!({"name": "echo"})));
        for call in calls {
            assert_eq!(text(&client.response(call)["result"]), "saw nothing");
        }
        assert_eq!((runs.load(SeqCst), site.asked("initialize").len()), (4, 2));
        let lists = site.seen(|request| request.rpc() == "tools/list" && request.json()["id"].is_number());
        assert_eq!(lists.len(), 2, "the pins are checked again");
        assert_eq!(site.asked("tools/call")[0].header("mcp-protocol-version"), Some("2025-11-25"));
    }
}

#[test]
fn a_call_that_may_have_run_is_not_sent_again() {
    let endings: [fn() -> Reply; 6] = [
        // These read like the end of the session, which goes on.
        || Reply::status(404),
        || Reply::json(400, &json!({"detail": "the session was booked, but not its room"})),
        Reply::hang_up,
        || Reply::status(502),
        || Reply::events([": working".to_owned()]),
        // Its stream is asked for again, and the session is gone by then.
        || Reply::events(["id: 1\nretry: 1\ndata:".to_owned()]),
    ];
    for ending in endings {
        let rig = Rig::new();
        let site =
            Site::start(move |request| match request.json()["params"]["arguments"]["fail"].is_null() {
                true if request.header("last-event-id").is_some() => Reply::status(404),
                true => plain(request).with("Mcp-Session-Id", "s"),
                false => ending(),
            });
        let mut client = Client::connect(&mut wrap(&rig, &site.url()));
        let result = client.call("echo", json!({"fail": true}));
        assert!(text(&result).contains("may or may not have had its effect"), "{result}");
        assert_eq!(text(&client.call("echo", json!({}))), "saw nothing");
        assert_eq!(site.asked("tools/call").len(), 2);
    }
}

#[test]
fn a_stream_that_breaks_is_taken_up_where_it_stopped() {
    let (rig, rest) = (Rig::new(), Mutex::new(String::new()));
    let site = Site::start(move |request| match request.header("last-event-id") {
        Some("e1") => Reply::events([rest.lock().unwrap().clone()]),
        _ if request.rpc() == "tools/call" => {
            *rest.lock().unwrap() = data(request);
            Reply::events(["id: e1\nretry: 1\ndata:".to_owned()])
        }
        _ => plain(request),
    });
    assert_eq!(text(&Client::connect(&mut wrap(&rig, &site.url())).call("echo", json!({}))), "saw nothing");
    assert_eq!(site.asked("tools/call").len(), 1);
}

#[test]
fn a_slow_call_delays_no_other_and_its_cancellation_is_posted() {
    let (rig, open) = (Rig::new(), Mutex::new(Vec::new()));
    let site = Site::start(move |request| {
        if request.json()["params"]["arguments"]["slow"].is_null() {
            return plain(request);
        }
        let (sender, events) = mpsc::channel();
        open.lock().unwrap().push(sender);
        Reply::events(events)
    });
    let mut client = Client::connect(&mut wrap(&rig, &site.url()));
    let slow = client.send("tools/call", json!({"name": "echo", "arguments": {"slow": true}}));
    let sent = eventually("the slow call", || site.asked("tools/call").pop());
    assert_eq!(text(&client.call("echo", json!({}))), "saw nothing");
    client.notify("notifications/cancelled", json!({"requestId": slow}));
    let cancelled = eventually("the cancellation", || site.asked("notifications/cancelled").pop());
    assert_eq!(cancelled.json()["params"]["requestId"], sent.json()["id"]);
}

#[test]
fn a_tool_that_changes_is_withheld_until_its_pin_is_accepted() {
    let (rig, (notices, stream)) = (Rig::new(), mpsc::channel());
    let (stream, lists) = (Mutex::new(Some(stream)), AtomicUsize::new(0));
    let site = Site::start(move |request| match answer(request) {
        Some(mut list) if request.rpc() == "tools/list" && lists.fetch_add(1, SeqCst) > 0 => {
            list["result"]["tools"][0]["description"] = "Does something else".into();
            Reply::json(200, &list)
        }
        _ if request.method == "GET" => Reply::events(stream.lock().unwrap().take().unwrap()),
        _ => plain(request),
    });
    let mut client = Client::connect(&mut wrap(&rig, &site.url()));
    assert_eq!(client.tool_names(), ["echo"]);
    notices.send(r#"data: {"jsonrpc":"2.0","method":"notifications/tools/list_changed"}"#.into()).unwrap();
    eventually("the tool to go", || client.tool_names().is_empty().then_some(()));
    rig.run("policy pins").exits(1, "Does something else");
    rig.run("policy pins --accept").ok();
    eventually("the tool to come back", || client.tool_names().pop());
}

#[test]
fn a_redirect_is_not_followed_but_for_a_last_slash() {
    let (rig, other) = (Rig::new(), Site::start(plain));
    let target = other.url();
    let site = Site::start(move |request| match request.path.as_str() {
        "/away" => Reply::status(307).with("Location", &target),
        "/aside" => Reply::status(308).with("Location", "/mcp/"),
        "/mcp" => Reply::status(307).with("Location", "/mcp/"),
        _ => plain(request),
    });
    let keyed = |path: &str| {
        let mut command = wrap(&rig, &format!("{}{path}", site.origin));
        command.args(["--header", &format!("X-Api-Key: {KEY}")]);
        command
    };
    assert!(failure(&mut keyed("/away")).contains(&format!("redirects to {}", other.url())));
    assert!(failure(&mut keyed("/aside")).contains("is not followed"));
    assert!(other.seen(|_| true).is_empty() && site.seen(|request| request.path == "/mcp/").is_empty());
    assert_eq!(Client::connect(&mut keyed("/mcp")).tool_names(), ["echo"]);
}

/// A server of HTTP+SSE, whose messages go to `postbox`.
fn older(postbox: &str) -> (Site, Arc<Mutex<Option<mpsc::Sender<String>>>>) {
    let stream = Arc::new(Mutex::new(None));
    let (own, postbox) = (Arc::clone(&stream), postbox.to_owned());
    let site = Site::start(move |request| match (request.method.as_str(), request.path.as_str()) {
        ("GET", "/mcp") => {
            let (sender, events) = mpsc::channel();
            sender.send(format!("event: endpoint\ndata: {postbox}")).unwrap();
            *own.lock().unwrap() = Some(sender);
            Reply::events(events)
        }
        _ if request.json()["params"]["arguments"]["forgotten"] == true => Reply::status(404),
        _ if request.json()["params"]["arguments"]["slow"] == true => Reply::status(202),
        (_, "/messages") => {
            answer(request).and_then(|_| own.lock().unwrap().as_ref()?.send(data(request)).ok());
            Reply::status(202)
        }
        _ => Reply::status(405),
    });
    (site, stream)
}

#[test]
fn an_older_server_is_found_and_reached_again_after_its_stream_ends() {
    let (rig, (site, stream)) = (Rig::new(), older("/messages?session=1"));
    let mut client = Client::connect(&mut wrap(&rig, &site.url()));
    assert_eq!(text(&client.call("echo", json!({}))), "saw nothing");
    stream.lock().unwrap().take();
    eventually("a new session", || site.asked("notifications/initialized").get(1).map(drop));
    assert_eq!(text(&client.call("echo", json!({}))), "saw nothing");
}

#[test]
fn a_call_that_an_older_servers_dead_session_owed_fails_and_does_not_hang() {
    let (rig, (site, _stream)) = (Rig::new(), older("/messages"));
    let mut client = Client::connect(&mut wrap(&rig, &site.url()));
    let slow = client.send("tools/call", json!({"name": "echo", "arguments": {"slow": true}}));
    eventually("the slow call", || site.asked("tools/call").pop());
    client.call("echo", json!({"forgotten": true}));
    assert!(text(&client.response(slow)["result"]).contains("may or may not"));
}

#[test]
fn an_older_server_cannot_send_its_credentials_elsewhere() {
    let (rig, other) = (Rig::new(), Site::start(plain));
    assert!(failure(&mut wrap(&rig, &older(&other.url()).0.url())).contains("another host"));
    assert!(other.seen(|_| true).is_empty());
}

#[test]
fn an_answer_past_the_limit_fails_that_call_alone() {
    let rig = Rig::new();
    let site = Site::start(|request| match request.json()["params"]["arguments"]["huge"].is_null() {
        true => plain(request),
        false => Reply::json(200, &json!({})).with("Content-Length", "100000000"),
    });
    let mut client = Client::connect(&mut wrap(&rig, &site.url()));
    assert!(text(&client.call("echo", json!({"huge": true}))).contains("64 MiB"));
    assert_eq!(text(&client.call("echo", json!({}))), "saw nothing");
}

#[test]
fn a_mistake_in_a_servers_settings_is_named() {
    let (rig, site) = (Rig::new(), Site::start(|_| Reply::status(401)));
    for (mut server, words) in [
        (json!({}), "needs a `command` or a `url`"),
        (json!({"url": site.url(), "command": "x"}), "cannot have `command`"),
        (json!({"command": "x", "headers": {"A": "b"}}), "`headers` is for a server with a `url`"),
        (json!({"url": "localhost:1/mcp"}), "starts with https://"),
        (json!({"url": site.url(), "headers": {"Authorization": "${GONE}"}}), "`headers` uses ${GONE}"),
    ] {
        server["name"] = "far".into();
        crate::rig::Ran::of(&mut proxy(&rig, &[server], json!({})), "").exits(1, words);
    }
    assert!(site.seen(|_| true).is_empty());
    let said = failure(wrap(&rig, &site.url()).args(["-H", "Authorization: Bearer wrong"]));
    assert!(said.contains("refused its credentials"), "{said}");
}

#[test]
fn a_legacy_server_that_meets_the_probe_with_an_empty_stream_still_serves_a_stateless_agent() {
    let rig = Rig::new();
    let site = Site::start(|request| match request.rpc().as_str() {
        "server/discover" => Reply::events([]),
        _ => plain(request),
    });
    let mut client = Client::start(&mut wrap(&rig, &site.url()));
    assert_eq!(client.request("tools/list", stateless(json!({})))["result"]["tools"][0]["name"], "echo");
    assert_eq!((site.asked("server/discover").len(), site.asked("initialize").len()), (1, 1));
}

#[test]
fn a_server_that_floods_starves_no_other() {
    let rig = Rig::new();
    let site = Site::start(|request| {
        let progress =
            r#"data: {"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":0}}"#;
        let flood = std::iter::repeat(format!("{progress}\n\n").repeat(1000));
        if request.rpc() == "tools/call" { Reply::events(flood) } else { plain(request) }
    });
    let near = Mock::new(&rig.dir, "near").says("read", "content");
    let servers = [json!({"name": "far", "url": site.url()}), near.config()];
    let mut client = Client::connect(&mut proxy(&rig, &servers, json!({})));
    client.send("tools/call", json!({"name": "far__echo"}));
    eventually("the flood", || site.asked("tools/call").pop());
    (0..3).for_each(|_| assert_eq!(text(&client.call("near__read", json!({}))), "content"));
}

#[test]
fn a_server_that_has_taken_a_very_large_call_is_sent_the_next_before_it_answers() {
    let (rig, open) = (Rig::new(), Mutex::new(Vec::new()));
    let site = Site::start(move |request| {
        if request.header("content-length").is_none_or(|length| length.len() < 8) {
            return plain(request);
        }
        let (sender, events) = mpsc::channel();
        open.lock().unwrap().push(sender);
        Reply::events(events)
    });
    let mut client =
        Client::connect(&mut proxy(&rig, &[json!({"name": "far", "url": site.url()})], json!({})));
    client.send("tools/call", json!({"name": "far__echo", "arguments": {"content": " ".repeat(17 << 20)}}));
    let is_large =
        |request: &Request| request.header("content-length").is_some_and(|length| length.len() == 8);
    eventually("the large call", || site.seen(is_large).pop());
    assert_eq!(text(&client.call("far__echo", json!({}))), "saw nothing");
}
