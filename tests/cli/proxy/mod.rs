//! `guard mcp-proxy` and `guard wrap` over real pipes. The protocol's edge cases are tested in the
//! library, with no processes and no sleeps.

mod calls;
pub mod eras;
pub mod peers;
mod processes;
mod real;
mod siblings;
mod streams;
mod wrap;

use std::process::Command;

use serde_json::{Value, json};

use crate::mock::Mock;
use crate::rig::{Rig, grade};

/// `guard mcp-proxy` in front of `servers`. Tools named `push` are L4 and the rest L0, unless
/// `settings` has its own `tool_defaults`.
pub fn proxy(rig: &Rig, servers: &[Value], settings: Value) -> Command {
    let mut config =
        json!({"downstream_servers": servers, "tool_defaults": {"mcp.*": grade(0), "mcp.*.push": grade(4)}});
    config.as_object_mut().unwrap().extend(settings.as_object().unwrap().clone());
    rig.write("proxy.config.json", config);
    rig.command(&["guard", "mcp-proxy", "--config", "proxy.config.json"])
}

/// `guard wrap`, with `options`, in front of a mock.
pub fn wrap(rig: &Rig, options: &[&str], mock: &Mock) -> Command {
    let mut command = rig.command(&["guard", "wrap"]);
    command.args(options).arg("--").args(mock.command());
    command
}

/// Settings under which a held call waits for `alice`.
pub fn approvals(rig: &Rig) -> Value {
    json!({"approval_timeout_ms": 60_000, "approvals": {"authorized_keys": [rig.keygen("alice")]}})
}

/// The status of each call that has ended, in the latest session.
fn outcomes(rig: &Rig) -> Vec<String> {
    rig.records().iter().filter_map(|record| Some(record["payload"]["status"].as_str()?.to_owned())).collect()
}
