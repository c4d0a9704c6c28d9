use serde_json::json;

use super::{Server, VARIABLE, persistence, with_string};
use crate::client::{Client, text};
use crate::mock::{Act, Mock};
use crate::proxy::{proxy, wrap};
use crate::rig::{Ran, Rig, grade};

/// A socket in a folder that has none.
fn nowhere(rig: &Rig) -> String {
    format!("host={} user=a password=kept-from-2-agents", rig.dir.display())
}

#[test]
fn a_door_does_not_start_without_its_connection_string() {
    let rig = Rig::new();
    let servers = [Mock::new(&rig.dir, "s").says("read", "x").config()];
    let mut command = proxy(&rig, &servers, json!({"persistence": persistence(json!({}))}));
    Ran::of(&mut command, "").exits(1, "$TEAM_DB, which is not set");
    let ran = Ran::of(command.env(VARIABLE, "mysql://a:hunter2@b"), "");
    assert!(ran.code == 1 && ran.err.contains("not a usable") && !ran.err.contains("hunter2"), "{ran:?}");

    let mut local =
        Client::connect(&mut proxy(&rig, &servers, json!({"persistence": {"backend": "memory"}})));
    assert_eq!(text(&local.call("s__read", json!({}))), "x");
    assert!(!rig.home.join(".lodestar/team").exists());
}

#[test]
fn neither_a_server_nor_the_agent_gets_the_connection_string() {
    let rig = Rig::new();
    let mock = Mock::new(&rig.dir, "s").tool("env", [Act::Environment]).says("read", &nowhere(&rig));
    rig.write("c.json", json!({"persistence": persistence(json!({})), "tool_defaults": {"mcp.*": grade(0)}}));
    let mut command = wrap(&rig, &["-c", "c.json", "--name", "s"], &mock);
    let mut agent = Client::connect(command.env(VARIABLE, nowhere(&rig)).env("OTHER", "passed"));
    let environment = agent.call("env", json!({}))["structuredContent"].take();
    assert!(environment["OTHER"] == "passed" && environment.get(VARIABLE).is_none(), "{environment}");
    let read = agent.call("read", json!({}));
    assert!(text(&read).contains("user=a") && !text(&read).contains("kept-from"), "{read}");
}

#[test]
fn a_person_is_told_when_an_agent_would_inherit_the_connection_string() {
    let rig = Rig::new();
    rig.write("c.json", json!({"persistence": persistence(json!({}))}));
    let start =
        json!({"session_id": "chat", "cwd": rig.dir, "hook_event_name": "SessionStart", "source": "startup"});
    let mut hook = rig.command(&["guard", "hook", "claude-code", "--config", "c.json"]);
    Ran::of(hook.env(VARIABLE, nowhere(&rig)), &start.to_string()).exits(0, "$TEAM_DB is set");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn machines_that_start_together_migrate_once_and_a_newer_schema_is_refused() {
    let server = Server::start();
    let status = |role| with_string(&Rig::new(), &server.url(role), "team status --url-env TEAM_DB");
    status("host").exits(1, "as the database's owner");
    std::thread::scope(|scope| (0..16).for_each(|_| _ = scope.spawn(|| status("owner").ok())));
    assert_eq!(server.sql("select version from lodestar.migrations order by 1"), "1\n2");
    server.grant();
    status("host").ok();
    server.sql("insert into lodestar.migrations values (7)");
    status("owner").exits(1, "schema version 7");
}

#[test]
#[ignore = "needs PostgreSQL and OpenSSL"]
fn tls_is_used_only_with_a_certificate_that_is_trusted_and_for_that_name() {
    let mut server = Server::start();
    let (authority, url) = (server.encrypt(), server.url("owner"));
    let status = |url: String| with_string(&Rig::new(), &url, "team status --url-env TEAM_DB");
    let pinned = format!("{url}?sslmode=verify-full&sslrootcert={}", authority.display());
    status(pinned.clone()).exits(0, "(TLS, schema");
    status(format!("{url}?sslmode=require")).exits(1, "certificate");
    status(format!("{}&hostaddr=127.0.0.1", pinned.replace("@127.0.0.1", "@localhost")))
        .exits(1, "not valid for name");
    status(url).exits(1, "no encryption");

    let (certificate, key) = server.ask_for_certificates();
    status(pinned.clone()).exits(1, "client certificate");
    status(format!("{pinned}&sslcert={}&sslkey={}", certificate.display(), key.display())).ok();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn joining_a_second_team_does_not_send_the_firsts_projects_there() {
    let (server, rig) = (Server::start(), Rig::new());
    server.sql("create database other owner lodestar_owner");
    let (own, other) = (server.url("owner"), server.url("owner") + "?dbname=other");
    let join = |url: &str| with_string(&rig, url, "team join --url-env TEAM_DB");
    join(&own).ok();
    join(&other).exits(1, "already stands for");
    rig.run("team status").exits(0, "/lodestar");
    join(&format!("{own}?application_name=again")).ok();
    assert_eq!(rig.run("team leave --url-env TEAM_DB --json").json()["forgotten"], true);
    let joined = with_string(&rig, &other, "team join --url-env TEAM_DB --json").json();
    assert!(joined["database"].as_str().unwrap().ends_with("/other"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn the_library_shares_beliefs_from_inside_an_async_runtime() {
    use lodestar::guard::*;
    let server = super::database();
    let (runner, laptop) = (super::Machine::new(&server, json!({})), super::Machine::new(&server, json!({})));
    runner.read(1);
    let guard = Guard::new(Required {
        project: "shop".parse().unwrap(),
        actor: "agent".parse().unwrap(),
        scope: Scope { level: ScopeLevel::Project, identifier: "shop".into() },
        sensitivity: Sensitivity::Internal,
        policy: Policy::Config(laptop.dir.join("c.json")),
        preconditions: Box::new(NoPreconditions),
    });
    let guard = guard.root(&laptop.dir).home(laptop.home.join(".lodestar"));
    let unverified = ContextPolicy { reach: Reach::Unverified, ..ContextPolicy::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let run = runtime.block_on(async { wrap(guard, |context| context.recall("tangerine", &unverified)) });
    assert_eq!(run.unwrap().result.beliefs.len(), 1);
    assert_eq!(server.sql("select count(*) from lodestar.logs where records > 0"), "2");
}

#[test]
fn a_request_is_not_said_to_be_missing_while_the_database_is_down() {
    let rig = Rig::new();
    rig.write(".lodestar/config.json", json!({"persistence": persistence(json!({}))}));
    with_string(&rig, &nowhere(&rig), "policy trust --yes").ok();
    for line in ["approve grant 3fa9", "approve deny 3fa9c1d2", "approve show 3fa9"] {
        let ran = with_string(&rig, &nowhere(&rig), line);
        assert!(
            ran.code == 1 && ran.err.starts_with("error: the team's database cannot be reached"),
            "{ran:?}"
        );
    }
    with_string(&rig, &nowhere(&rig), "approve list").exits(0, "left out");
    with_string(&rig, &nowhere(&rig), "guard stop --team").exits(1, "nothing was signed or sent");
}

#[test]
fn this_machines_logs_are_verified_while_the_database_is_down() {
    let rig = Rig::new();
    drop(rig.session("local", json!({})));
    rig.write(".lodestar/config.json", json!({"persistence": persistence(json!({}))}));
    with_string(&rig, &nowhere(&rig), "policy trust --yes").ok();
    let ran = with_string(&rig, &nowhere(&rig), "log verify");
    assert!(ran.code == 1 && ran.out.contains("intact") && ran.err.contains("cannot be reached"), "{ran:?}");
    with_string(&rig, &nowhere(&rig), "log verify local").exits(0, "intact");
}
