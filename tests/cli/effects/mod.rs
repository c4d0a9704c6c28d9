//! Requests from inside a sandbox to forges, registries and hosts with a credential. Real clients talk to
//! servers on a loopback of each test's own, with made-up credentials.

mod forges;
mod registries;
mod requests;
mod sample;
pub mod site;
pub mod talk;

use std::ops::Deref;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use site::Authority;

use crate::git::Desk;
use crate::rig::{LODESTAR, Ran, unshared};

/// It has no shape that the scanner knows, so only the broker keeps it in.
const TOKEN: &str = "made-up-credential-of-alice";

/// A user who trusts an authority of their own, and has the real clients.
struct Office {
    desk: Desk,
    authority: Authority,
}

fn office(test: impl FnOnce(&mut Office)) {
    unshared("--net", "ip link set lo up", || {
        let mut desk = Desk::new();
        let authority = Authority::new(&desk.rig.home);
        let tools = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci-tools/services");
        let tools = tools.canonicalize().expect("this test needs what .ci/services installs");
        let installed = ["conda/bin", "python/bin", "node_modules/.bin"].map(|folder| tools.join(folder));
        let own = [LODESTAR, env!("CARGO")].map(|program| PathBuf::from(program).with_file_name(""));
        let usual: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap()).collect();
        let search = std::env::join_paths(installed.into_iter().chain(own).chain(usual)).unwrap();
        desk.variables.extend([("PATH", search.into()), ("SSL_CERT_FILE", authority.file.clone())]);
        test(&mut Office { desk, authority });
    });
}

impl Deref for Office {
    type Target = Desk;

    fn deref(&self) -> &Desk {
        &self.desk
    }
}

impl Office {
    fn set(&mut self, variable: &'static str, value: &str) {
        self.desk.variables.push((variable, value.into()));
    }

    fn at_home(&self, path: &str, text: impl ToString) {
        self.rig.write(self.rig.home.join(path), text);
    }

    /// Runs a script that is held once, and answers. Returns the held call's arguments.
    #[track_caller]
    fn answering(&self, how: &str, script: &str) -> (Value, Ran) {
        let held = self.held(script);
        (held.request["arguments"].clone(), self.answer(held, how))
    }

    /// A script that has a command judged, as an agent's client does, and then runs it.
    fn proposing(&self, command: &str) -> String {
        let call = json!({
            "hook_event_name": "PreToolUse", "session_id": "talk", "cwd": self.rig.dir,
            "tool_name": "Bash", "tool_input": {"command": command},
        });
        self.rig.write(".git/call.json", call);
        format!("lodestar guard hook claude-code < .git/call.json\n{command}")
    }

    /// Runs a command as an agent would, once a person has signed for its text.
    #[track_caller]
    fn signed(&self, command: &str) -> Ran {
        let script = self.proposing(command);
        assert_eq!(self.inside(&script).code, 2);
        let held = self.outside("lodestar approve list --json").json();
        let own = held.as_array().unwrap().iter().rfind(|it| it["arguments"]["command"] == command).unwrap();
        self.outside(&format!("lodestar approve grant {}", own["request_id"])).ok();
        self.inside(&script)
    }

    #[track_caller]
    fn never_recorded(&self, secret: &str) {
        self.outside(&format!("! grep -rqF -e '{secret}' ~/.lodestar")).ok();
    }
}
