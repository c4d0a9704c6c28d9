//! Several machines, each a home and a project of its own, around one real PostgreSQL.

mod beliefs;
mod holds;
mod mirror;
mod orders;
mod roster;
mod sample;
pub mod server;
mod setup;

use std::ops::Deref;

use serde_json::{Value, json};

use crate::client::Client;
use crate::mock::Mock;
use crate::rig::{Ran, Rig, eventually, grade};
use server::Server;

const VARIABLE: &str = "TEAM_DB";

/// A server whose tables are there, and whose roles have the least privileges.
fn database() -> Server {
    let server = Server::start();
    with_string(&Rig::new(), &server.url("owner"), "team status --url-env TEAM_DB").ok();
    server.grant();
    server
}

fn with_string(rig: &Rig, connection: &str, line: &str) -> Ran {
    Ran::of(rig.command(&line.split(' ').collect::<Vec<_>>()).env(VARIABLE, connection), "")
}

/// A person with no checkout.
fn approver(server: &Server) -> Rig {
    let rig = Rig::new();
    with_string(&rig, &server.url("approver"), "team join --url-env TEAM_DB").ok();
    rig
}

fn persistence(more: Value) -> Value {
    merged(json!({"backend": "postgres", "connection_string_env": VARIABLE}), more)
}

fn merged(mut base: Value, more: Value) -> Value {
    base.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    base
}

/// A machine that has joined, and whose project has a server `git` with `read` (L0) and `push` (L4).
struct Machine {
    rig: Rig,
    mock: Mock,
}

impl Machine {
    fn new(server: &Server, settings: Value) -> Self {
        Self::reading(server, "The launch code is tangerine", settings)
    }

    fn reading(server: &Server, page: &str, settings: Value) -> Self {
        let rig = Rig::new();
        let mock = Mock::new(&rig.dir, "git").says("read", page).says("push", "pushed");
        let config = json!({
            "project_id": "shop",
            "persistence": persistence(json!({})),
            "downstream_servers": [mock.config()],
            "tool_defaults": {"mcp.git.read": grade(0), "mcp.git.push": grade(4)},
            "auto_approve_ceiling": 3,
        });
        rig.write("c.json", merged(config, settings));
        with_string(&rig, &server.url("host"), "team join -c c.json").ok();
        Self { rig, mock }
    }

    fn agent(&self) -> Client {
        Client::connect(&mut self.command(&["guard", "mcp-proxy", "-c", "c.json"]))
    }

    /// One whole session of so many reads.
    fn read(&self, times: usize) {
        let mut agent = self.agent();
        (0..times).for_each(|n| _ = agent.call("git__read", json!({"path": format!("notes-{n}.md")})));
        agent.finish();
    }

    /// Its only session's log, as it is on disk.
    fn log(&self) -> String {
        let listed = self.run("log list --log-root .lodestar/events --json").json();
        std::fs::read_to_string(listed[0]["file"].as_str().unwrap()).unwrap()
    }
}

impl Deref for Machine {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.rig
    }
}

#[track_caller]
fn wait_for(server: &Server, condition: &str) {
    eventually(condition, || (server.sql(&format!("select {condition}")) == "t").then_some(()));
}
