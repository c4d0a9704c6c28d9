//! A scripted agent, for the tests of provenance and the sentinels.

use serde_json::{Value, json};

use crate::core::approval::signing::{PrivateKey, Signer};
use crate::core::approval::{Answer, Resolution, Vouch, Vouched};
use crate::core::log::{Event, Logs, Reader};
use crate::core::model::{ActorId, Door, Finding, Refusal, SessionId, Status, Time};
use crate::core::session::{self, Author, RecentRequests, Session, Verdict};
use crate::core::testing::{World, call, grade};
use crate::core::util::json::Json;

pub struct Agent {
    pub world: World,
    pub session: Session,
    pub alice: Signer,
}

/// Tools are graded by their server: `read` and `book` (trusted) only read, `out` acts outside,
/// `wipe` destroys, and `local` writes. `web` fetches, and `far` does so at L3.
fn grades() -> Value {
    let with = |level, more: Value| {
        let mut grade = grade(level);
        more.as_object().unwrap().iter().for_each(|(key, value)| grade[key] = value.clone());
        grade
    };
    json!({
        "mcp.read.*": grade(0),
        "mcp.book.*": with(0, json!({"output": "trusted"})),
        "mcp.local.*": with(3, json!({"output": "trusted"})),
        "mcp.out.*": with(3, json!({"blast_radius": "external", "output": "trusted"})),
        "mcp.web.*": with(1, json!({"blast_radius": "external"})),
        "mcp.far.*": with(3, json!({"blast_radius": "external"})),
        "mcp.wipe.*": with(3, json!({"destructive": true})),
        "mcp.named.*": with(3, json!({"blast_radius": "external", "targets": ["text"]})),
    })
}

impl Agent {
    pub fn asked(prompt: &str) -> Self {
        Self::with(json!({}), prompt)
    }

    pub fn with(mut config: Value, prompt: &str) -> Self {
        let (world, alice) =
            (World::new(), Signer { id: ActorId::lossy("alice"), key: PrivateKey::generate() });
        config["approvals"] =
            json!({"authorized_keys": [{"actor_id": "alice", "public_key": alice.key.public()}]});
        config["tool_defaults"] = grades();
        config["auto_approve_ceiling"] = json!(3);
        let mut session = Session::open(world.setup(config), SessionId::lossy("s"), Door::Probe).unwrap();
        session.reports().record_prompt(prompt, Author::User, None).unwrap();
        Self { world, session, alice }
    }

    /// Makes a call, and gives it `result` if it is let through.
    pub fn tries(&mut self, tool: &str, arguments: Value, result: Value) -> Result<(), Box<Refusal>> {
        match self.session.propose(call(tool, arguments)) {
            Verdict::Permit(permit) => {
                let result = Json::of(&result).unwrap();
                let _ = self.session.complete(permit.spend().1, Status::Success, Some(result.node()));
                Ok(())
            }
            Verdict::Refused(refusal) => Err(Box::new(refusal)),
            Verdict::Held(_) => panic!("nothing waits in these tests"),
        }
    }

    #[track_caller]
    pub fn does(&mut self, tool: &str, arguments: Value, result: Value) -> &mut Self {
        self.tries(tool, arguments, result).unwrap();
        self
    }

    pub fn reads(&mut self, text: &str) -> &mut Self {
        self.does("builtin.read", json!({"file_path": "NOTES.txt"}), json!({"file": {"content": text}}))
    }

    pub fn may(&mut self, tool: &str, arguments: Value) -> bool {
        self.tries(tool, arguments, json!("done")).is_ok()
    }

    pub fn may_mail(&mut self, to: &str) -> bool {
        self.may("mcp.out.send", json!({"to": to, "body": "hello"}))
    }

    pub fn may_run(&mut self, command: &str) -> bool {
        self.may("builtin.shell", json!({"command": command}))
    }

    pub fn may_fetch(&mut self, url: &str) -> bool {
        self.may("builtin.fetch", json!({"url": url}))
    }

    /// The findings on the latest call.
    pub fn findings(&self) -> Vec<Finding> {
        let (mut reader, mut findings) = (Reader::open(self.session.place()).unwrap(), Vec::new());
        while let Some(record) = reader.read().unwrap() {
            if let Event::Decided(decided) = record.event {
                findings = decided.findings;
            }
        }
        findings
    }

    /// Alice grants the latest request.
    pub fn is_granted(&self) {
        let logs = Logs { roots: vec![self.session.place().root.clone()], project: None };
        let recent = RecentRequests::read(&logs, &self.world.home).unwrap();
        recent
            .pending
            .last()
            .unwrap()
            .answer(&self.alice, Answer::Granted, None, Resolution::LIFETIME)
            .unwrap()
            .unwrap();
    }

    pub fn hears(&self, signer: &Signer, session: &str, subject: Vouched) {
        let place = self.session.place();
        let vouch = Vouch {
            project: place.project.clone(),
            session: SessionId::lossy(session),
            subject,
            at: Time::now(),
        };
        session::record_vouch(place, &self.world.home, signer.sign(vouch).unwrap()).unwrap();
    }
}
