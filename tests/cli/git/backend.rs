//! `git http-backend`, as a site's answer.

use std::io::Write as _;
use std::path::Path;
use std::process::{Command, Stdio};

use super::site::{Answer, Seen};

pub fn answer(served: &Path, seen: &Seen) -> Answer {
    let (path, query) = seen.target.split_once('?').unwrap_or((&seen.target, ""));
    let mut backend = Command::new("git");
    backend.arg("http-backend").env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    backend.env("GIT_PROJECT_ROOT", served).envs([
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "alice"),
        ("REQUEST_METHOD", &seen.method),
        ("PATH_INFO", path),
        ("QUERY_STRING", query),
        ("CONTENT_TYPE", seen.header("content-type")),
        ("HTTP_CONTENT_ENCODING", seen.header("content-encoding")),
        ("GIT_PROTOCOL", seen.header("git-protocol")),
    ]);
    let mut backend = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    backend.stdin.take().unwrap().write_all(&seen.body).unwrap();
    let output = backend.wait_with_output().unwrap().stdout;
    let (head, body) = output.split_at(output.windows(4).position(|four| four == b"\r\n\r\n").unwrap() + 4);
    let value = |name: &str| str::from_utf8(head).unwrap().lines().find_map(|line| line.strip_prefix(name));
    let status = value("Status: ").map_or(200, |status| status[..3].parse().unwrap());
    Answer::new(status, body).with("Content-Type", value("Content-Type: ").unwrap_or("text/plain"))
}
