//! Policies, from the commands that write them to the calls that they stop.

mod agent_wall;
mod commands;
mod editions;
mod enforcement;
mod real_servers;
mod servers;

use serde_json::{Value, json};

use crate::client::Client;
use crate::mock::Mock;
use crate::proxy::proxy;
use crate::rig::Rig;

fn server(rig: &Rig) -> Mock {
    ["read_file", "write_file", "fetch", "push"]
        .into_iter()
        .fold(Mock::new(&rig.home, "s"), |mock, tool| mock.says(tool, "done"))
}

/// A proxy with these YAML rules, then one that allows the rest, and these `settings`.
fn governed(rig: &Rig, mock: &Mock, rules: &str, mut settings: Value) -> Client {
    let rest = "- {name: rest, match: {}, effect: allow, reason: r}";
    rig.write("policy.yaml", format!("id: p\nversion: '1'\nrules:\n{rules}\n{rest}\n"));
    settings["policy"] = json!({"file": "policy.yaml", "allow_unsigned": true});
    Client::connect(&mut proxy(rig, &[mock.config()], settings))
}
