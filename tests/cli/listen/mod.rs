//! `guard mcp-proxy --listen`, over real connections.

mod access;
mod conformance;
mod http;
mod isolation;
mod limits;
mod streams;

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

/// How many sessions have been closed.
fn ended(rig: &Rig) -> usize {
    let logs =
        std::fs::read_dir(rig.dir.join(".lodestar/events/app")).unwrap().map(|file| file.unwrap().path());
    logs.map(|path| std::fs::read_to_string(path).unwrap_or_default().matches("session.ended").count()).sum()
}
