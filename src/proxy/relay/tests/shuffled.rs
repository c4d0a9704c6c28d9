//! Rounds, tasks, cancellations and crashes in any order.

use proptest::prelude::*;

use super::eras::{discovery, greeting, stateless, text};
use super::rounds::{accept, form};
use super::*;
use crate::core::testing::seeded;

/// A bench on which every request of the agent's has an exchange of its own.
struct Play {
    bench: Bench,
    is_stateless: bool,
    posts: Vec<Value>,
}

impl Play {
    fn post(&mut self, params: Value) {
        let params = if self.is_stateless { stateless(params) } else { params };
        let (name, id) = (params["name"].as_str().unwrap_or_default(), self.posts.len() as u64);
        let headers =
            [("mcp-protocol-version", "2026-07-28"), ("mcp-method", "tools/call"), ("mcp-name", name)];
        let headers =
            headers.iter().filter(|_| self.is_stateless).map(|&(key, value)| (key.into(), value.into()));
        let message = wire::parse(Line::Whole(request(id, "tools/call", params.clone()).to_string().into()));
        self.bench.feed(Input::Posted(Posted {
            exchange: Exchange(id),
            headers: headers.collect(),
            message,
        }));
        self.posts.push(params);
    }

    /// Answers any one of the questions that the agent has ever been asked.
    fn answer(&mut self, choice: usize) {
        let is_question =
            |it: &Value| it["method"] == "elicitation/create" || it["result"]["requestState"].is_string();
        let asked: Vec<_> =
            self.bench.on_exchanges.iter().filter(|(_, it, _)| is_question(it)).cloned().collect();
        let Some((exchange, question, _)) = asked.iter().rev().nth(choice % 2) else { return };
        if !self.is_stateless {
            return self.bench.agent_says(response(&question["id"], accept("alice")));
        }
        let mut retry = self.posts[*exchange as usize].clone();
        let keys = question["result"]["inputRequests"].as_object().into_iter().flat_map(|it| it.keys());
        retry["inputResponses"] = keys.map(|key| (key.clone(), accept("alice"))).collect();
        retry["requestState"] = question["result"]["requestState"].clone();
        self.post(retry);
    }

    fn serve(&mut self, server: usize, choice: usize) {
        while let Some(sent) = self.bench.to_servers[server].pop_front().as_deref().map(parsed) {
            let result = match (sent["method"].as_str().unwrap_or_default(), choice % 5) {
                ("initialize", _) => greeting(),
                ("server/discover", _) => discovery(),
                ("tools/list", _) => json!({"tools": [{"name": "read"}, {"name": "slow"}]}),
                (method, _) if !method.starts_with("tools/") && !method.starts_with("tasks/") => continue,
                (_, 0) => json!({"status": "completed", "result": text("done")}),
                (_, 1) => {
                    json!({"resultType": "task", "taskId": "t", "status": "working", "task": {"taskId": "t"}})
                }
                (_, 2) => json!({"resultType": "input_required", "status": "working", "requestState": "s"}),
                _ => {
                    json!({"resultType": "input_required", "status": "working", "inputRequests": {"k": form("Who?")}})
                }
            };
            self.bench.server_says(server, response(&sent["id"], result));
        }
    }

    fn act(&mut self, kind: u8, choice: usize) {
        let (server, earlier) = (choice % 2, self.posts.len().saturating_sub(1 + choice % 3));
        match kind {
            0..3 => self.post(json!({"name": (["a__read", "b__read", "a__slow"][choice % 3])})),
            3..7 => self.serve(server, choice),
            7..10 => self.answer(choice),
            10..12 => self
                .bench
                .server_says(A, request(choice, "elicitation/create", form("Who?")["params"].take())),
            12 => self.bench.feed(Input::HungUp(Exchange(earlier as u64))),
            13 => self.bench.agent_says(notification("cancelled", json!({"requestId": earlier}))),
            14 => self.bench.feed(Input::Lost(ServerId(server), "exited")),
            _ => self.bench.pass(Duration::from_secs([1, 1, 1, 3600][choice % 4])),
        }
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn every_exchange_is_settled_once_and_every_action_has_one_outcome(
        is_stateless: bool,
        acts in prop::collection::vec((0..17_u8, 0..60_usize), 40),
    ) {
        let bench = if is_stateless { Bench::with_stateless_agent() } else { Bench::with_legacy_agent() };
        let mut play = Play { bench, is_stateless, posts: Vec::new() };
        acts.into_iter().for_each(|(kind, choice)| play.act(kind, choice));

        let Bench { relay, on_exchanges, world: _world, .. } = play.bench;
        let log = relay.ends.session.place().records();
        let mut sent: Vec<_> = on_exchanges.iter().map(|(exchange, _, status)| (*exchange, status.is_some())).collect();
        sent.extend(relay.close().filter_map(|step| match step {
            Step::Settled(exchange, _) => Some((exchange.0, true)),
            _ => None,
        }));
        for exchange in 0..play.posts.len() as u64 {
            let mut own = sent.iter().rev().filter(|(it, _)| *it == exchange).map(|(_, is_last)| *is_last);
            prop_assert!(own.next() == Some(true) && own.all(|is_last| !is_last), "{exchange} in {on_exchanges:?}");
        }
        let log = std::fs::read_to_string(log).unwrap();
        prop_assert_eq!(log.matches("action.decided@1").count(), log.matches("action.completed@1").count());
    }
}
