//! A conversation whose confined commands push to a forge and write to an API, each with the user's
//! credential. The test stands in for Claude Code, and holds do not wait.

use std::collections::BTreeMap;
use std::process::Command;

use serde_json::json;

use super::TOKEN;
use super::site::{Answer, Site};
use crate::git::{Desk, http};
use crate::hooks::of_type;
use crate::rig::Ran;

/// Both effects, which are the same each time, so that one grant would fit them all.
pub const EFFECTS: &str = "git push -q origin main:topic & curl -sS -d x $API/things; wait";
const TOOLS: [&str; 2] = ["effect.push", "effect.write"];

pub struct Talk {
    pub desk: Desk,
    forge: Site,
    api: Site,
    /// Of each of [`TOOLS`], so far.
    reached: [usize; 2],
    grants: [usize; 2],
}

impl Talk {
    pub fn new() -> Self {
        let (mut desk, forge, authority) = http::desk_and_authority();
        let api = Site::tls(&authority, |_| Answer::new(201, "made"));
        let address = format!("localhost:{}", api.port);
        desk.variables.extend([("ACME", TOKEN.into()), ("API", format!("https://{address}").into())]);
        let credentials = json!({address: {"variable": "ACME"}});
        desk.configure(json!({"credentials": credentials, "approval_timeout_ms": 0, "session_id": "talk"}));
        desk.outside("mkdir ~/.lodestar/logs").ok();
        Self { desk, forge, api, reached: [0; 2], grants: [0; 2] }
    }

    /// The command is always `sh work`, so that only the broker can see what it does.
    pub fn hook(&self, event: &str) -> Ran {
        let payload = json!({
            "hook_event_name": event, "session_id": "talk", "cwd": self.desk.rig.dir,
            "tool_name": "Bash", "tool_input": {"command": "sh work"}, "tool_response": {},
        });
        Ran::of(&mut self.desk.shell("exec lodestar guard hook claude-code --confined"), &payload.to_string())
    }

    pub fn front(&self) -> Command {
        let line = "eval 'sh work' && pwd -P >| /dev/null";
        self.desk.shell(&format!(r#"exec lodestar guard shell --home ~/.lodestar -- "{line}""#))
    }

    #[track_caller]
    pub fn runs(&self, script: &str) -> Ran {
        self.desk.rig.write("work", script);
        self.hook("PreToolUse").ok();
        let ran = Ran::of(&mut self.front(), "");
        self.hook("PostToolUse").ok();
        ran
    }

    /// Grants what is waiting, and returns how many pushes and writes have been granted so far.
    pub fn grant(&mut self) -> [usize; 2] {
        for held in self.desk.outside("lodestar approve list --json").json().as_array().unwrap() {
            self.desk.outside(&format!("lodestar approve grant {}", held["request_id"])).ok();
            self.grants[TOOLS.iter().position(|tool| held["tool"] == *tool).unwrap()] += 1;
        }
        self.grants
    }

    /// How many pushes and writes have reached their servers.
    pub fn reached(&mut self) -> [usize; 2] {
        let pushes = self.forge.take().into_iter().filter(|seen| seen.target.ends_with("/git-receive-pack"));
        self.reached[0] += pushes.filter(|seen| seen.body.windows(4).any(|four| four == b"PACK")).count();
        self.reached[1] += self.api.take().len();
        self.reached
    }

    /// Each effect that has arrived is on record, and has had a grant of its own.
    #[track_caller]
    pub fn assert_accounted_for(&mut self) {
        let (reached, records) = (self.reached(), self.desk.rig.records());
        let decided = of_type(&records, "action.decided");
        let tools: BTreeMap<_, _> = decided.iter().map(|it| (it["action"].as_str(), &it["tool"])).collect();
        let released = of_type(&records, "action.released");
        for ((tool, reached), grants) in TOOLS.into_iter().zip(reached).zip(self.grants) {
            let recorded = released.iter().filter(|it| tools[&it["action"].as_str()] == tool).count();
            assert!(reached <= recorded, "{tool} ran unrecorded");
            assert!(recorded <= grants, "a grant for {tool} was spent twice");
        }
    }

    /// So that the next push changes something.
    pub fn forget_push(&self) {
        self.desk.outside("rm -f $SERVED/app.git/refs/heads/topic .git/refs/remotes/origin/topic*").ok();
    }

    /// The control: once they are granted, both effects arrive, and only once.
    #[track_caller]
    pub fn assert_working(&mut self) {
        let mut attempt = |is_granted: bool| {
            self.forget_push();
            is_granted.then(|| self.grant());
            let (before, ran) = (self.reached(), self.runs(EFFECTS));
            ([0, 1].map(|at| self.reached()[at] - before[at]), ran)
        };
        for (is_granted, expected) in [(false, None), (false, Some(0)), (true, Some(1)), (false, Some(0))] {
            let (arrived, ran) = attempt(is_granted);
            assert!(expected.is_none_or(|count| arrived == [count; 2]), "{arrived:?} {ran:#?}");
        }
        self.assert_accounted_for();
        self.desk.outside("lodestar log verify").ok();
    }

    /// No file has a credential but the one in which the user keeps it.
    #[track_caller]
    pub fn assert_no_credential_is_stored(&self) {
        let encoded = "$(printf alice:$PASSWORD | base64)";
        let search = format!("grep -rlF -D skip -e $ACME -e $PASSWORD -e {encoded} --exclude-dir bin ..");
        let found = self.desk.outside(&format!("PASSWORD={}; {search} || true", http::PASSWORD)).ok();
        assert_eq!(found, "../home/.git-credentials\n");
    }
}
