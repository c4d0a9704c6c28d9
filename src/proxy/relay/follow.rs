//! A task that the agent cannot take, because it is of the other era or did not ask for one. The
//! proxy follows it to its end, and answers the call with its result.

use std::time::Duration;

use super::ServerId;
use super::catalogue::Catalogue;
use super::ends::Ends;
use super::rounds::Rounds;
use super::sending::{Round, Sent};
use super::servers::Open;
use crate::core::util::json::{Json, Node, quote};
use crate::proxy::handshake::Era;
use crate::proxy::wire::{Answer, Frame, Id};

/// The bounds on the interval that a server suggests, in milliseconds.
const POLL_EVERY: (u64, u64) = (50, 5000);

impl Rounds {
    /// Asks how the task stands, after giving it any `answers`. A legacy server replies at its end.
    pub(super) fn poll_task(&mut self, server: ServerId, sent: Sent, answers: Option<Json>, ends: &mut Ends) {
        if let Some(answers) = answers {
            let id = ends.out.mint().into();
            ends.ask_about_task(
                server,
                &sent,
                &id,
                "tasks/update",
                &format!(r#","inputResponses":{}"#, answers.raw()),
            );
        }
        let method = if ends.servers[server].era == Era::Legacy { "tasks/result" } else { "tasks/get" };
        let id = ends.out.mint();
        ends.ask_about_task(server, &sent, &id.into(), method, "");
        ends.servers[server].open.insert(id, Open::Sent(sent));
        self.offer_asks(server, ends);
    }

    /// A stateless server has said how the task stands.
    pub(super) fn hear_poll(
        &mut self,
        server: ServerId,
        mut sent: Sent,
        task: &Json,
        catalogue: &mut Catalogue,
        ends: &mut Ends,
    ) {
        let task = task.node();
        if let Some(outcome) = outcome_of(task) {
            return catalogue.finish(server, sent, outcome, ends);
        }
        let status = task.get_text("status").unwrap_or_default();
        let Some(action) = sent.action.as_mut().filter(|_| matches!(&*status, "working" | "input_required"))
        else {
            return ends.fail_sent(server, sent, "ended its task with no result");
        };
        let members = task.get("inputRequests").into_iter().flat_map(Node::members);
        let new: Vec<_> =
            members.filter(|(key, _)| !action.asked.iter().any(|asked| key.is(asked))).collect();
        if new.is_empty() {
            let pause = task.get("pollIntervalMs").and_then(Node::as_number).unwrap_or(1000_u64);
            let pause = Duration::from_millis(pause.clamp(POLL_EVERY.0, POLL_EVERY.1));
            return self.go_on_after(pause, server, sent, Round::default(), ends);
        }
        action.asked.extend(new.iter().filter_map(|(key, _)| Some(key.text()?.into_owned())));
        action.rounds += 1;
        self.hear_questions(server, sent, None, new.into_iter(), ends);
    }
}

impl Ends {
    pub(super) fn cancel_followed_task(&mut self, server: ServerId, sent: &Sent) {
        if self.servers[server].is_serving() {
            let id = self.out.mint().into();
            self.ask_about_task(server, sent, &id, "tasks/cancel", "");
        }
    }

    fn ask_about_task(&mut self, server: ServerId, sent: &Sent, id: &Id, method: &str, more: &str) {
        let Some(task) = sent.task() else { return };
        let meta = match self.servers[server].era {
            Era::Legacy => None,
            Era::Stateless => self
                .meta_for(server, &sent.request, None, true)
                .or(sent.request.meta().map(|it| it.raw().to_owned())),
        };
        let meta = meta.map(|meta| format!(r#","_meta":{meta}"#)).unwrap_or_default();
        let params = format!(r#"{{"taskId":{}{more}{meta}}}"#, quote(task));
        self.out.tell_server(server, Frame::own(Some(id), method, params));
    }
}

/// The answer to its call that a stateless task holds once it has ended.
pub(super) fn outcome_of(task: Node) -> Option<Answer> {
    let result =
        task.get("result").filter(|it| it.raw() != "null").map(|result| Answer::Result(result.to_json()));
    result.or(task.get("error").filter(|it| it.raw() != "null").map(|error| Answer::Error(error.to_json())))
}
