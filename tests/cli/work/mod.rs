//! Bounded tasks, with real Git, a bare remote, and shell scripts for workers.

mod candidate;
mod forge;
mod gate;
mod git;
mod real;
mod run;
mod sample;
mod set_up;
mod sign_in;
mod surfaces;

use std::io::Write as _;
use std::net::TcpListener;
use std::ops::Deref;
use std::process::Command;

use serde_json::Value;

use crate::agents::model::read_request;
use crate::rig::{Ran, Rig};

pub const FIX: &str = "echo good > src/a.txt";
pub const APPROVE: &str = r#"echo '{"decision": "APPROVE", "reason": "reads well"}'"#;
const CHECK: &str =
    "grep -qx good src/a.txt || { echo \"wanted good, not $(cat src/a.txt)\"; exit 3; }; echo all-green\n";

/// A repository whose `src/a.txt` must become `good`, with a remote, and an approver called alice.
pub struct Site(Rig);

impl Deref for Site {
    type Target = Rig;

    fn deref(&self) -> &Rig {
        &self.0
    }
}

impl Site {
    pub fn new() -> Self {
        let site = Self(Rig::new());
        site.write("src/a.txt", "bad\n");
        site.write("check.sh", CHECK);
        site.write(".gitignore", "*.tmp\nnode_modules\ntarget\n");
        site.write(site.home.join(".gitconfig"), "[user]\nname = alice\nemail = alice@example.com\n");
        site.sh("git init -q -b main && git add . && git commit -qm Start");
        site.sh("git clone -q --bare . ~/remote.git && git remote add origin ~/remote.git");
        site.run("approve keygen --approver alice").ok();
        site
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        Ran::of(self.program("sh").args(["-c", script]), "").ok().trim_end().to_owned()
    }

    /// `work run` with these workers, and `src` and `check.sh` unless `more` says otherwise.
    pub fn with(&self, builder: &str, reviewer: &str, more: &[&str]) -> Command {
        let mut command = self.command(&["work", "run", "--builder", builder, "--reviewer", reviewer]);
        let usual = [["--goal", "Make it good"], ["--allow", "src"], ["--verify", "sh check.sh"]];
        command.args(usual.iter().filter(|[flag, _]| !more.contains(flag)).flatten()).args(more);
        command
    }

    pub fn task(&self, builder: &str, reviewer: &str, more: &[&str]) -> Ran {
        Ran::of(&mut self.with(&script(builder), &script(reviewer), more), "")
    }

    pub fn build(&self, builder: &str) -> Ran {
        self.task(builder, APPROVE, &[])
    }

    /// `work show` for the latest task.
    pub fn shown(&self) -> Value {
        self.run("work show --json").json()
    }

    /// Runs a task to the gate and grants it.
    pub fn approved(&self) -> Value {
        self.build(FIX).ok();
        self.run(&format!("approve grant {}", self.request())).ok();
        self.shown()
    }

    /// A file of the latest candidate, fetched as a person would.
    pub fn candidate(&self, git: &str) -> String {
        self.sh(&format!("git -C {} {git}", text(&self.shown()["candidate_repository"])))
    }

    pub fn remote(&self) -> String {
        self.sh("git -C ~/remote.git for-each-ref --format='%(refname:short) %(objectname)'")
    }
}

pub fn script(text: &str) -> String {
    format!("cmd:sh -c {}", shlex::try_quote(text).unwrap())
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// An HTTP server on loopback, whose `answer` is given each request's target and body. Returns its address.
fn serve(answer: impl Fn(&str, &str) -> Option<Vec<u8>> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let body = read_request(&stream).and_then(|(target, body)| answer(&target, &body));
            let (status, body) = body.map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
            let head = format!(
                "HTTP/1.1 {status}\r\nContent-Type: application/json\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
                body.len()
            );
            let _ = stream.write_all(&[head.into_bytes(), body].concat());
        }
    });
    url
}
