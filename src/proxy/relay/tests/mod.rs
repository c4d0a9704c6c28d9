//! The relay with a real session, and with the agent, the servers and the clock played by the test.

mod calls;
mod eras;
mod exchanges;
mod inbound;
mod listens;
mod lists;
mod probes;
mod rounds;
mod shuffled;
mod tasks;

use std::collections::{BTreeMap, VecDeque};

use serde_json::{Value, json};

use super::*;
use crate::core::approval::signing::{PrivateKey, Signer};
use crate::core::approval::{Answer, Approver, Resolution};
use crate::core::log::Logs;
use crate::core::model::ActorId;
use crate::core::session::RecentRequests;
use crate::core::testing::{World, grade};

const A: usize = 0;
const B: usize = 1;

/// Servers `a` and `b`. A tool named `push` is held, one named `wipe` is denied, and the rest run.
struct Bench {
    world: World,
    alice: Signer,
    relay: Relay,
    now: Instant,
    to_agent: VecDeque<String>,
    to_servers: [VecDeque<String>; 2],
    starts: [usize; 2],
    /// What was sent on each exchange: an answer has its HTTP status.
    on_exchanges: Vec<(u64, Value, Option<u16>)>,
}

impl Bench {
    fn unstarted() -> Self {
        Self::with_servers(Protocol::Auto, false)
    }

    fn with_servers(protocol: Protocol, is_remote: bool) -> Self {
        let (world, now) = (World::new(), Instant::now());
        let alice = Signer { id: ActorId::lossy("alice"), key: PrivateKey::generate() };
        let setup = world.setup(json!({
            "approval_timeout_ms": 600_000,
            "approvals": {"authorized_keys": [Approver::new(alice.id.clone(), alice.key.public())]},
            "tool_defaults": {"mcp.*": grade(0), "mcp.*.push": grade(4), "mcp.*.wipe": grade(5)},
        }));
        let names = ["a", "b"].map(|name| Peer { name: ServerName::lossy(name), protocol, is_remote }).into();
        let relay = Relay::open(setup, Face::Joint(ToolNames::Prefixed), names, None, now).unwrap();
        Self {
            world,
            alice,
            relay,
            now,
            to_agent: VecDeque::new(),
            to_servers: Default::default(),
            starts: [0; 2],
            on_exchanges: Vec::new(),
        }
    }

    /// Both servers have started and listed `read`, `push` and `wipe`.
    fn new() -> Self {
        Self::speaking("2025-11-25")
    }

    fn speaking(revision: &str) -> Self {
        let mut bench = Self::unstarted();
        bench.hello(revision);
        [A, B].into_iter().for_each(|server| bench.greet(server));
        bench.request(0, "tools/list", json!({}));
        [A, B].into_iter().for_each(|server| bench.list_tools(server, &["read", "push", "wipe"]));
        bench.to_agent.clear();
        bench
    }

    fn hello(&mut self, revision: &str) {
        let capabilities = json!({"roots": {}, "sampling": {}, "tasks": {}});
        self.request(
            "hello",
            "initialize",
            json!({"protocolVersion": revision, "capabilities": capabilities}),
        );
    }

    fn greet(&mut self, server: usize) {
        let capabilities =
            json!({"tools": {}, "prompts": {}, "resources": {"subscribe": true}, "logging": {}, "tasks": {}});
        let hello = self.answer(
            server,
            "initialize",
            json!({"protocolVersion": "2025-11-25", "capabilities": capabilities}),
        );
        assert_eq!(hello["params"]["capabilities"], json!({"roots": {}, "sampling": {}}));
    }

    fn list_tools(&mut self, server: usize, names: &[&str]) {
        let tools: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
        self.answer(server, "tools/list", json!({"tools": tools}));
    }

    fn feed(&mut self, input: Input) {
        self.relay.handle(input, self.now);
        while let Some(step) = self.relay.next_step() {
            match step {
                Step::ToAgent(frame) => self.to_agent.push_back(frame.parts().collect()),
                Step::ToServer(server, frame) => {
                    self.to_servers[server.0].push_back(frame.into_frame().parts().collect())
                }
                Step::Start(server) => self.starts[server.0] += 1,
                Step::OnExchange(exchange, frame) => {
                    self.on_exchanges.push((exchange.0, parsed(frame.to_json().raw()), None))
                }
                Step::Settled(exchange, answer) => {
                    let (body, status) =
                        answer.map_or((Value::Null, 202), |it| (parsed(it.to_json().raw()), it.status()));
                    self.on_exchanges.push((exchange.0, body, Some(status)));
                }
                Step::Stop(_) | Step::Note(_) => {}
            }
        }
    }

    fn pass(&mut self, time: Duration) {
        self.now += time;
        if self.relay.wake_at().is_some_and(|at| at <= self.now) {
            self.feed(Input::Tick);
        }
    }

    fn agent_says(&mut self, line: impl ToString) {
        self.feed(Input::Agent(Line::Whole(line.to_string().into())));
    }

    fn server_says(&mut self, server: usize, line: impl ToString) {
        self.feed(Input::Server(ServerId(server), Line::Whole(line.to_string().into())));
    }

    fn request(&mut self, id: impl Into<Value>, method: &str, params: Value) {
        self.agent_says(request(id, method, params));
    }

    fn call(&mut self, id: impl Into<Value>, tool: &str) {
        self.request(
            id,
            "tools/call",
            json!({"name": tool, "arguments": {}, "_meta": {"progressToken": "p"}}),
        );
    }

    /// Takes the first message with this method that a server was sent.
    #[track_caller]
    fn sent(&mut self, server: usize, method: &str) -> Value {
        let inbox = &mut self.to_servers[server];
        let at = inbox.iter().position(|line| parsed(line)["method"] == method);
        parsed(&at.and_then(|at| inbox.remove(at)).unwrap_or_else(|| panic!("no {method} in {inbox:?}")))
    }

    /// Answers the first request with this method, and returns that request.
    #[track_caller]
    fn answer(&mut self, server: usize, method: &str, result: Value) -> Value {
        let request = self.sent(server, method);
        self.server_says(server, response(&request["id"], result));
        request
    }

    fn calls_sent(&self) -> usize {
        self.to_servers.iter().flatten().filter(|line| line.contains("tools/call")).count()
    }

    #[track_caller]
    fn heard(&mut self) -> Value {
        parsed(&self.to_agent.pop_front().expect("the agent was sent nothing"))
    }

    fn heard_refusal(&mut self) -> Value {
        let mut result = self.heard()["result"].take();
        assert_eq!(result["isError"], true, "{result}");
        result["_meta"]["_lodestar"]["kind"].take()
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.relay.ends.session.place().records()).unwrap()
    }

    /// Signs whatever is pending, and lets the relay notice.
    fn grant(&mut self) {
        let logs = Logs { roots: vec![self.relay.ends.session.place().root.clone()], project: None };
        for pending in RecentRequests::read(&logs, &self.world.home).unwrap().pending {
            pending.answer(&self.alice, Answer::Granted, None, Resolution::LIFETIME).unwrap().unwrap();
        }
        self.pass(Duration::from_millis(10));
    }
}

fn secret() -> String {
    ["ghp", "R7kq2ZxW9mNc4VbT1yLp8HsD3fGj6AeU5oXi"].join("_")
}

fn parsed(line: &str) -> Value {
    serde_json::from_str(line).unwrap()
}

fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": format!("notifications/{method}"), "params": params})
}

fn response(id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}
