//! `guard mcp-proxy --listen`, over real connections.

mod access;
mod conformance;
mod connections;
pub mod http;
mod isolation;
mod limits;
mod streams;

use std::fs;

use crate::mock::{Act, Mock};
use crate::rig::Rig;

/// A server named `s`, whose tool `read` answers `content`.
fn server(rig: &Rig) -> Mock {
    Mock::new(&rig.dir, "s").says("read", "content").says("push", "pushed")
}

fn progress() -> Act {
    let params = r#"{"progressToken":$token,"progress":1}"#;
    Act::Line(format!(r#"{{"jsonrpc":"2.0","method":"notifications/progress","params":{params}}}"#))
}

/// How many times the server has been greeted, which is once for each process.
fn greetings(mock: &Mock) -> usize {
    mock.received().iter().filter(|line| line.contains(r#""method":"initialize""#)).count()
}

/// Every session's records and content, as one text.
fn logs(rig: &Rig) -> String {
    let files = fs::read_dir(rig.dir.join(".lodestar/events/app")).unwrap();
    files.filter_map(|file| fs::read_to_string(file.unwrap().path()).ok()).collect()
}

/// How many sessions have been closed.
fn ended(rig: &Rig) -> usize {
    logs(rig).matches("session.ended").count()
}
