use std::os::unix::fs::PermissionsExt as _;
use std::path::PathBuf;

use serde_json::json;

use super::issuer::{Issuer, access, log_in, log_in_by, visit};
use super::site::Site;
use super::{is_written_under, plain, wrap};
use crate::client::{Client, text};
use crate::listen::http::{Proxy, TOKEN};
use crate::proxy::proxy;
use crate::rig::{LODESTAR, Ran, Rig, eventually};

fn login(rig: &Rig, server: &str) -> std::process::Command {
    rig.command(&["guard", "login", server])
}

fn logged_in() -> (Rig, Issuer) {
    let (rig, issuer) = (Rig::new(), Issuer::start());
    log_in(&mut login(&rig, &issuer.site.url())).exits(0, "Logged in");
    (rig, issuer)
}

fn record(rig: &Rig) -> Option<PathBuf> {
    let files = std::fs::read_dir(rig.home.join(".lodestar/logins")).ok()?.map(|entry| entry.unwrap().path());
    files.into_iter().find(|path| path.extension().unwrap() == "json")
}

fn echo(client: &mut Client) -> String {
    text(&client.call("echo", json!({}))).to_owned()
}

#[test]
fn a_proxy_names_the_command_and_uses_the_login_that_it_makes() {
    let (rig, issuer) = (Rig::new(), Issuer::start());
    let mut refused = Client::start(&mut wrap(&rig, &issuer.site.url()));
    refused.send("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}}));
    assert!(refused.finish().1.contains("`lodestar guard login far`"));
    assert!(issuer.site.seen(|request| request.path != "/mcp").is_empty(), "a proxy begins no login");
    assert_eq!(rig.run("guard login --json").json()[0]["standing"], "needed");

    log_in(&mut login(&rig, "far")).exits(0, "Logged in to far");
    assert_eq!(record(&rig).unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let mut client = Client::connect(&mut wrap(&rig, &issuer.site.url()));
    assert!(echo(&mut client).starts_with("saw [REDACTED:credential-login/"));
    assert!(!is_written_under(&rig.dir, &access(1)));
    let listed = rig.run("guard login --json").ok();
    assert!(listed.contains("active") && !listed.contains(&access(1)) && !listed.contains("refresh-1"));

    rig.run("guard logout far").exits(0, "Logged out");
    assert!(echo(&mut client).contains("needs a login"));
}

#[test]
fn a_server_joins_a_running_proxy_once_it_has_a_login() {
    let (rig, issuer, open) = (Rig::new(), Issuer::start(), Site::start(plain));
    let servers =
        [json!({"name": "far", "url": issuer.site.url()}), json!({"name": "open", "url": open.url()})];
    let mut client = Client::connect(&mut proxy(&rig, &servers, json!({})));
    assert_eq!(client.tool_names(), ["open__echo"]);
    log_in(login(&rig, "far").args(["--config", "proxy.config.json"])).ok();
    eventually("the server to join", || client.tool_names().get(1).map(drop));
    assert_eq!(text(&client.call("open__echo", json!({}))), "saw nothing", "a token is for its own server");
}

#[test]
fn a_callers_token_is_never_passed_on() {
    let ((rig, issuer), open) = (logged_in(), Site::start(plain));
    let servers =
        [json!({"name": "far", "url": issuer.site.url()}), json!({"name": "open", "url": open.url()})];
    let proxy = Proxy::start(&rig, &servers, json!({}));
    for caller in [proxy.session(), proxy.caller(TOKEN)] {
        assert_eq!(text(&caller.call("open__echo", json!({}))), "saw nothing");
        assert!(text(&caller.call("far__echo", json!({}))).starts_with("saw [REDACTED:credential-login/"));
    }
    for site in [&issuer.site, &open] {
        assert!(site.seen(|request| format!("{request:?}").contains(TOKEN)).is_empty());
    }
}

#[test]
fn of_many_processes_one_renews_the_token() {
    let (rig, issuer) = logged_in();
    let mut clients = [(); 4].map(|()| Client::connect(&mut wrap(&rig, &issuer.site.url())));
    clients.iter_mut().for_each(|client| drop(echo(client)));
    issuer.expire();
    let calls =
        clients.each_mut().map(|client| [(); 2].map(|()| client.send("tools/call", json!({"name": "echo"}))));
    for (client, calls) in clients.iter_mut().zip(calls) {
        for call in calls {
            assert!(text(&client.response(call)["result"]).starts_with("saw [REDACTED:"));
        }
    }
    assert_eq!(issuer.renewals(), 1);
    assert!(!is_written_under(&rig.dir, &access(2)));
}

#[test]
fn a_token_that_has_run_out_is_renewed_before_it_is_sent() {
    let (rig, issuer) = (Rig::new(), Issuer::start());
    issuer.state().life = Some(0);
    log_in(&mut login(&rig, &issuer.site.url())).ok();
    issuer.state().life = Some(3600);
    assert_eq!(Client::connect(&mut wrap(&rig, &issuer.site.url())).tool_names(), ["echo"]);
    let old = format!("Bearer {}", access(1));
    assert!(issuer.site.seen(|request| request.header("authorization") == Some(&old)).is_empty());
    assert_eq!(issuer.renewals(), 1);
}

#[test]
fn an_outage_keeps_the_login_and_only_a_refusal_ends_it() {
    let (rig, issuer) = logged_in();
    let mut client = Client::connect(&mut wrap(&rig, &issuer.site.url()));
    echo(&mut client);
    issuer.expire();
    issuer.state().outage = Some((503, json!("busy")));
    let said = echo(&mut client);
    assert!(said.contains("could not be renewed") && !said.contains("may or may not"), "{said}");
    issuer.state().outage = None;
    assert!(echo(&mut client).starts_with("saw"));

    issuer.expire();
    issuer.state().outage = Some((400, json!({"error": "invalid_grant"})));
    assert!(echo(&mut client).contains("needs a login"));
    let renewals = issuer.renewals();
    echo(&mut client);
    assert_eq!(issuer.renewals(), renewals);
}

#[test]
fn a_step_up_keeps_the_scopes_that_were_granted() {
    let (rig, issuer) = logged_in();
    issuer.state().needs = Some("write");
    let mut client = Client::connect(&mut wrap(&rig, &issuer.site.url()));
    assert!(echo(&mut client).contains("wants more access"));
    assert_eq!(log_in(login(&rig, "far").arg("--json")).json()["scopes"], json!(["read", "write"]));
    assert!(echo(&mut client).starts_with("saw"));
}

#[test]
fn an_issuer_that_cannot_be_trusted_is_sent_nobody() {
    for (metadata, words) in [
        (json!({"code_challenge_methods_supported": ["plain"]}), "PKCE"),
        (json!({"issuer": "https://other.example"}), "another issuer"),
        (json!({"authorization_endpoint": "file:///page"}), "is not https"),
        (json!({"registration_endpoint": null}), "--client-id"),
    ] {
        let (rig, issuer) = (Rig::new(), Issuer::start());
        issuer.state().metadata = metadata;
        log_in_by(&mut login(&rig, &issuer.site.url()), |page| panic!("sent to {page}")).exits(1, words);
        assert!(record(&rig).is_none());
    }
}

#[test]
fn an_answer_counts_only_with_its_state_and_its_issuer() {
    let (rig, issuer) = (Rig::new(), Issuer::start());
    let forged = log_in_by(&mut login(&rig, &issuer.site.url()), |page| {
        let answer = visit(page).unwrap();
        visit(&answer.replace("state=", "state=x"));
        visit(&answer.replace("iss=", "iss=x"))
    });
    forged.exits(1, "the answer came from xhttp");
    assert_eq!(issuer.state().issued, 0);
    let denied = |page: &str| visit(&visit(page).unwrap().replace("code=c", "error=access_denied"));
    log_in_by(&mut login(&rig, &issuer.site.url()), denied).exits(4, "access_denied");
    // A browser on another machine cannot reach the callback, and its address is pasted.
    log_in_by(&mut login(&rig, &issuer.site.url()), visit).exits(0, "Logged in");
}

#[test]
fn a_machine_logs_in_with_its_secret() {
    let (rig, issuer) = (Rig::new(), Issuer::start());
    let mut command = login(&rig, &issuer.site.url());
    command.args(["--client-credentials", "--client-id", "ci", "--client-secret-env", "CI_SECRET"]);
    Ran::of(&mut command, "").exits(1, "${CI_SECRET}");
    Ran::of(command.env("CI_SECRET", "s"), "").exits(0, "Logged in");
    assert_eq!(Client::connect(&mut wrap(&rig, &issuer.site.url())).tool_names(), ["echo"]);
}

#[test]
fn a_governed_agent_can_neither_read_a_login_nor_change_one() {
    let (rig, _issuer) = logged_in();
    let hook = |command: &str| {
        let call = json!({"session_id": "s", "cwd": rig.dir, "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": {"command": command}});
        Ran::of(&mut rig.command(&["guard", "hook", "claude-code"]), &call.to_string()).code
    };
    let read = format!("cat {}", record(&rig).unwrap().display());
    for command in
        [&read, "grep -r token ~/.lodestar/logins", "lodestar guard login far", "lodestar guard logout far"]
    {
        assert_eq!(hook(command), 2, "{command}");
    }
    assert_eq!(hook("cat README.md"), 0);
}

#[test]
#[ignore = "needs a kernel with user namespaces and Landlock"]
fn in_a_sandbox_a_login_serves_only_its_own_name_and_cannot_be_read() {
    let (rig, issuer) = logged_in();
    let confined = |words: &[&str]| {
        let mut command = rig.command(&["guard", "run", "--network", "open", "--"]);
        command.args(words);
        command
    };
    let url = issuer.site.url();
    let named = |name| confined(&[LODESTAR, "guard", "wrap", "--name", name, "--url", &url]);
    let mut other = Client::start(&mut named("other"));
    other.send("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}}));
    assert!(other.finish().1.contains("needs a login"));
    assert!(issuer.site.seen(|request| request.header("authorization").is_some()).is_empty());
    assert_eq!(Client::connect(&mut named("remote")).tool_names(), ["echo"]);
    let read = Ran::of(&mut confined(&["cat", record(&rig).unwrap().to_str().unwrap()]), "");
    assert!(read.code != 0 && !read.out.contains(&access(1)), "{read:?}");
}

#[test]
fn a_login_that_cannot_be_made_says_why() {
    let (rig, open) = (Rig::new(), Site::start(plain));
    rig.run("guard login nobody").exits(3, "no remote server named");
    rig.run(&format!("guard login {}", open.url())).exits(1, "does not ask for a login");
    rig.run(&format!("guard logout {}", open.url())).exits(3, "no login");
}
