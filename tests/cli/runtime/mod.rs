//! `runtime gate`, driven as a program in another language drives it. A tool has run if `run_tool` came.

mod beliefs;
mod calls;
mod holds;
mod lines;
mod published;

use serde_json::{Value, json};

use crate::client::Client;
use crate::rig::Rig;

/// Made up, in the shape of a real one.
const SECRET: &str = concat!("ghp_", "Zx9Qw3Er7Ty1Ui5Op2As8Df4Gh6Jk0LzXcVb");

struct Gate {
    client: Client,
    last_id: u64,
}

impl Gate {
    /// With the tools `read` at L0, `edit` at L3, `deploy` at L4 and `wipe` at L5.
    fn start(rig: &Rig, flags: &str) -> Self {
        let words: Vec<_> = ["runtime", "gate"].into_iter().chain(flags.split_whitespace()).collect();
        let mut gate = Self { client: Client::start(&mut rig.command(&words)), last_id: 0 };
        assert_eq!(gate.client.message(|_| true)["type"], "ready");
        for (name, level) in [("read", 0), ("edit", 3), ("deploy", 4), ("wipe", 5)] {
            assert_eq!(
                gate.ask("register_tool", json!({"name": name, "level": level}))["type"],
                "registered"
            );
        }
        gate
    }

    fn write(&mut self, kind: &str, id: &Value, mut fields: Value) {
        (fields["type"], fields["id"]) = (json!(kind), id.clone());
        self.client.send_line(&fields.to_string());
    }

    /// Sends a request without waiting, and returns its id.
    fn send(&mut self, kind: &str, fields: Value) -> Value {
        self.last_id += 1;
        self.write(kind, &json!(self.last_id), fields);
        json!(self.last_id)
    }

    fn next(&mut self, id: &Value) -> Value {
        self.client.message(|message| message["id"] == *id)
    }

    /// The first line that answers a request.
    fn ask(&mut self, kind: &str, fields: Value) -> Value {
        let id = self.send(kind, fields);
        self.next(&id)
    }

    fn govern(&mut self, tool: &str, args: Value) -> Value {
        self.ask("govern", json!({"tool": tool, "args": args}))
    }

    #[track_caller]
    fn resume(&mut self, held: &Value, mut fields: Value) -> Value {
        assert_eq!(held["phase"], "pending_approval", "{held}");
        (fields["request_id"], fields["action_id"]) = (held["request_id"].clone(), held["action_id"].clone());
        self.ask("resume", fields)
    }

    /// Says how the tool of a `run_tool` ended, and returns the call's result.
    #[track_caller]
    fn end(&mut self, run: &Value, kind: &str, fields: Value) -> Value {
        assert_eq!(run["type"], "run_tool", "{run}");
        self.write(kind, &run["id"], fields);
        self.next(&run["id"])
    }

    #[track_caller]
    fn finish(&mut self, run: &Value, output: Value) -> Value {
        self.end(run, "tool_result", json!({"output": output}))
    }

    /// Has `read` return this.
    #[track_caller]
    fn read(&mut self, output: Value) -> Value {
        let run = self.govern("read", json!({}));
        self.finish(&run, output)
    }

    fn shut_down(mut self) {
        self.client.send_line(r#"{"type":"shutdown"}"#);
        let (status, said) = self.client.finish();
        assert!(status.success(), "{said}");
    }
}

/// With alice's key pinned.
fn rig() -> Rig {
    let rig = Rig::new();
    rig.run("approve keygen --approver alice").ok();
    rig
}

#[track_caller]
fn answer(rig: &Rig, verb: &str, held: &Value) {
    rig.run(&format!("approve {verb} {}", held["request_id"].as_str().unwrap())).ok();
}

#[track_caller]
fn assert_ended(reply: &Value, phase: &str, kind: &str) {
    assert_eq!((&reply["phase"], &reply["kind"]), (&json!(phase), &json!(kind)), "{reply}");
}

#[track_caller]
fn assert_error(reply: &Value, words: &str) {
    assert!(reply["type"] == "error" && reply["message"].as_str().unwrap().contains(words), "{reply}");
}

/// The payloads of the latest session's records of one type.
fn recorded(rig: &Rig, kind: &str) -> Vec<Value> {
    let records = rig.records().into_iter().filter(|record| record["type"] == format!("{kind}@1"));
    records.map(|mut record| record["payload"].take()).collect()
}
