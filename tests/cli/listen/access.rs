//! Tokens, origins and addresses.

use reqwest::Method;
use serde_json::json;

use super::http::{Proxy, TOKEN, hello};
use super::{logs, server};
use crate::client::text;
use crate::mock::Act;
use crate::proxy::proxy;
use crate::rig::{Ran, Rig};

fn status(proxy: &Proxy, headers: &[(&str, &str)]) -> u16 {
    let request =
        proxy.bare(Method::POST).header("content-type", "application/json").body(hello().to_string());
    let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
    request.send().unwrap().status().as_u16()
}

#[test]
fn nothing_starts_without_the_token_or_for_a_foreign_page() {
    let rig = Rig::new();
    let mock = server(&rig);
    let proxy = Proxy::start(&rig, &[mock.config()], json!({}));
    let bearer = format!("Bearer {TOKEN}");
    let token = ("authorization", bearer.as_str());
    assert_eq!(proxy.announced["token"], json!(null));
    for (headers, expected) in [
        (&[][..], 401),
        (&[("authorization", "Bearer wrong")], 401),
        (&[("authorization", TOKEN)], 401),
        (&[token, ("origin", "https://page.example")], 403),
        (&[token, ("origin", "null")], 403),
        (&[token, ("host", "rebound.example")], 403),
    ] {
        assert_eq!(status(&proxy, headers), expected, "{headers:?}");
    }
    for method in [Method::GET, Method::DELETE] {
        let response = proxy.bare(method).send().unwrap();
        assert_eq!(response.status(), 401);
        assert_eq!(response.headers()["www-authenticate"], "Bearer");
    }
    assert!(mock.received().is_empty() && !rig.dir.join(".lodestar").exists());
    assert_eq!(status(&proxy, &[token, ("origin", &format!("http://{}", proxy.address))]), 200);
    assert!(!mock.received().is_empty());
}

#[test]
fn with_no_token_given_it_makes_one() {
    let rig = Rig::new();
    let proxy = Proxy::of(proxy(&rig, &[server(&rig).config()], json!({})).env("LODESTAR_LISTEN_TOKEN", ""));
    assert_eq!(status(&proxy, &[("authorization", "Bearer ")]), 401);
    let caller = proxy.caller(proxy.announced["token"].as_str().unwrap()).initialised();
    assert_eq!(text(&caller.call("s__read", json!({}))), "content");
}

#[test]
fn an_actor_s_token_names_it_in_the_log_and_reaches_no_server_or_other_session() {
    let rig = Rig::new();
    let mock = server(&rig).tool("env", [Act::Environment]);
    let settings = json!({"listen": {"tokens": {"alice": "${ALICE}", "bob": "${BOB}"}}});
    let proxy =
        Proxy::of(proxy(&rig, &[mock.config()], settings).envs([("ALICE", "hers\r\n"), ("BOB", "his")]));
    assert_eq!(proxy.announced["token"], json!(null));
    let alice = proxy.caller("hers").initialised();
    let environment = &alice.call("s__env", json!({}))["structuredContent"];
    assert!(
        environment["PATH"].is_string() && environment["ALICE"].is_null() && environment["BOB"].is_null()
    );
    let decided = rig.records().into_iter().find(|record| record["payload"]["tool"] == "mcp.s.env").unwrap();
    assert_eq!(decided["actor"], "alice");

    let mut bob = proxy.caller("his");
    bob.session = alice.session.clone();
    assert_eq!(bob.ping_status(), 404);
    for method in [Method::GET, Method::DELETE] {
        assert_eq!(bob.http(method).send().unwrap().status(), 404);
    }
    assert_eq!(alice.ping_status(), 200);
}

#[test]
fn a_token_that_a_server_has_read_is_shown_to_no_agent_and_no_log() {
    let rig = Rig::new();
    let mock = server(&rig).says("settings", "it says open-sesame-now");
    let mut command = proxy(&rig, &[mock.config()], json!({"listen": {"tokens": {"bob": "${BOB}"}}}));
    let proxy = Proxy::of(command.envs([("LODESTAR_LISTEN_TOKEN", TOKEN), ("BOB", "open-sesame-now")]));
    assert!(text(&proxy.session().call("s__settings", json!({}))).starts_with("it says [REDACTED"));
    assert!(logs(&rig).contains("it says [REDACTED") && !logs(&rig).contains("sesame"));
}

#[test]
fn an_allowed_page_gets_through_its_browser_s_checks() {
    let rig = Rig::new();
    let settings = json!({"listen": {"allowed_origins": ["HTTPS://App.example:443/"]}});
    let proxy = Proxy::start(&rig, &[server(&rig).config()], settings);
    let ask = |origin| {
        let request = proxy.bare(Method::OPTIONS).header("origin", origin);
        request.header("access-control-request-headers", "authorization").send().unwrap()
    };
    let allowed = ask("https://app.example");
    assert_eq!(allowed.headers()["access-control-allow-origin"], "https://app.example");
    assert_eq!(allowed.headers()["access-control-allow-headers"], "authorization");
    assert_eq!(ask("https://other.example").status(), 403);
    assert_eq!(status(&proxy, &[("origin", "https://app.example")]), 401);
}

#[test]
fn behind_tls_it_answers_to_any_name_and_still_needs_the_token() {
    let rig = Rig::new();
    let mut command = proxy(&rig, &[server(&rig).config()], json!({}));
    let proxy = Proxy::of(command.env("LODESTAR_LISTEN_TOKEN", TOKEN).arg("--behind-tls"));
    let (bearer, host) = (format!("bearer {TOKEN}"), ("host", "mcp.example"));
    assert_eq!(status(&proxy, &[host]), 401);
    assert_eq!(status(&proxy, &[host, ("authorization", &bearer), ("origin", "http://mcp.example")]), 403);
    assert_eq!(status(&proxy, &[host, ("authorization", &bearer)]), 200);
}

#[test]
fn it_does_not_start_in_the_open_or_with_unusable_tokens() {
    let rig = Rig::new();
    let start = |options: &str, tokens: &serde_json::Value| {
        let mut command = proxy(&rig, &[server(&rig).config()], json!({"listen": {"tokens": tokens}}));
        command.envs([("SHORT", "hush"), ("SPACED", "hush hush")]).arg("--listen").args(options.split(' '));
        Ran::of(&mut command, "")
    };
    for (options, tokens, code, words) in [
        ("0.0.0.0:0", json!({}), 2, "--behind-tls"),
        ("[::]:0", json!({}), 2, "--behind-tls"),
        ("127.0.0.1", json!({}), 2, "HOST:PORT"),
        ("0", json!({"alice": "${UNSET}"}), 1, "${UNSET}, which is not set"),
        ("0", json!({"alice": "written-out"}), 1, "environment variable"),
        ("0", json!({"alice": "${SPACED}"}), 1, "SPACED holds a space"),
        ("0", json!({"alice": "${SHORT}", "bob": "${SHORT}"}), 1, "alice and bob have the same token"),
        ("0 --behind-tls", json!({"alice": "${SHORT}"}), 1, "fewer than 16"),
    ] {
        let ran = start(options, &tokens);
        ran.exits(code, words);
        assert!(!ran.err.contains("hush"));
    }
}
