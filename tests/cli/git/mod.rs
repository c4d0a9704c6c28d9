//! Git from inside a sandbox, against real servers on loopback with made-up credentials. What a push must do
//! is checked once for each way to reach a remote.

mod agent;
mod backend;
mod folder;
pub mod http;
mod once;
mod pushes;
mod signing;
pub mod ssh;

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::{Value, json};

use crate::effects::site;
use crate::hooks::of_type;
use crate::rig::{LODESTAR, Ran, Rig, eventually};

/// A user, their project with one commit, and a server's folder with the bare repositories `app.git`, which
/// has that commit, and `other.git`.
pub struct Desk {
    pub rig: Rig,
    pub served: PathBuf,
    /// For everything that is started outside.
    pub variables: Vec<(&'static str, PathBuf)>,
}

/// A confined script, and the request that it waits for.
pub struct Held {
    script: Child,
    pub request: Value,
}

impl Desk {
    pub fn new() -> Self {
        let rig = Rig::new();
        let served = rig.home.with_file_name("served");
        let desk = Self { variables: vec![("SERVED", served.clone())], served, rig };
        desk.outside(
            "git config --global user.name Alice; git config --global user.email alice@example.com
             git config --global init.defaultBranch main; git init -q; seq 9 > a.txt; git add .; git commit -qm First
             git clone -q --bare . $SERVED/app.git; git init -q --bare $SERVED/other.git
             git push -q $SERVED/other.git main; lodestar approve keygen --approver alice",
        )
        .ok();
        desk.configure(json!({}));
        desk
    }

    /// Adds to a config under which a hold waits.
    pub fn configure(&self, mut config: Value) {
        config["policy"] = config.get("policy").cloned().unwrap_or(json!({"builtin": true}));
        config["approval_timeout_ms"] = config.get("approval_timeout_ms").cloned().unwrap_or(60_000.into());
        self.rig.write(self.rig.home.join(".lodestar/config.json"), config);
        self.outside("lodestar policy trust").ok();
    }

    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.rig.program("sh");
        let own = PathBuf::from(LODESTAR).with_file_name("");
        command.env("PATH", format!("{}:{}", own.display(), std::env::var("PATH").unwrap()));
        command.args(["-ec", script]).envs(self.variables.iter().cloned()).env("GIT_TERMINAL_PROMPT", "0");
        command
    }

    pub fn outside(&self, script: &str) -> Ran {
        Ran::of(&mut self.shell(script), "")
    }

    pub fn confined(&self, script: &str) -> Command {
        let mut command = self.shell(r#"exec lodestar guard run -s -- sh -ec "$SCRIPT""#);
        command.env("SCRIPT", script);
        command
    }

    pub fn inside(&self, script: &str) -> Ran {
        Ran::of(&mut self.confined(script), "")
    }

    #[track_caller]
    pub fn held(&self, script: &str) -> Held {
        let mut script = self.confined(script);
        self.waiting(
            script.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap(),
        )
    }

    #[track_caller]
    pub fn waiting(&self, mut script: Child) -> Held {
        let request = eventually("a hold", || {
            let listed = self.outside("lodestar approve list --json").json().get(0).cloned();
            (listed.is_some() || script.try_wait().unwrap().is_some()).then_some(listed)
        });
        match request {
            Some(request) => Held { script, request },
            None => panic!("nothing was held: {:#?}", ended(script)),
        }
    }

    /// `how` is `grant` or `deny`, and any options.
    pub fn answer(&self, held: Held, how: &str) -> Ran {
        ended(self.answered(held, how))
    }

    pub fn answered(&self, held: Held, how: &str) -> Child {
        self.outside(&format!("lodestar approve {how} {}", held.request["request_id"])).ok();
        held.script
    }

    /// The subject of each ref's commit in `app.git`.
    pub fn remote(&self) -> String {
        self.outside("git -C $SERVED/app.git for-each-ref --format='%(refname:short)=%(subject)' | xargs")
            .ok()
            .trim()
            .into()
    }

    /// The payloads of one type, in the latest session.
    pub fn recorded(&self, kind: &str) -> Vec<Value> {
        of_type(&self.rig.records(), kind)
    }
}

fn ended(script: Child) -> Ran {
    let (output, text) =
        (script.wait_with_output().unwrap(), |bytes: &[u8]| String::from_utf8_lossy(bytes).into());
    Ran { code: output.status.code().unwrap_or(-1), out: text(&output.stdout), err: text(&output.stderr) }
}
