//! A request's way back: its answer is recorded and passed on, or turns out not to be the last.

use super::ServerId;
use super::catalogue::Catalogue;
use super::ends::Ends;
use super::eras::with_text_for_legacy;
use super::inbound::edits_for;
use super::request::{Method, Routed};
use super::rounds::Rounds;
use super::sending::{Round, Sent};
use super::servers::Open;
use super::tasks::Tasks;
use crate::core::model::{Refusal, RefusalKind, Status};
use crate::core::util::json::{Json, Node};
use crate::proxy::handshake::{Era, TASKS_EXTENSION, declared};
use crate::proxy::wire::{Answer, code, merged};

impl Rounds {
    pub(super) fn hear_result(
        &mut self,
        server: ServerId,
        mut sent: Sent,
        answer: Answer,
        catalogue: &mut Catalogue,
        tasks: &mut Tasks,
        ends: &mut Ends,
    ) {
        if let Method::Task(method) = sent.caller().method {
            return tasks.hear_task_answer(server, method, sent, &answer, catalogue, ends);
        }
        let (from, to, body) = (ends.servers[server].era, sent.caller().era(), answer.body().node());
        let is_typed = |name| body.get("resultType").is_some_and(|kind| kind.is(name));
        let Some(action) = &mut sent.action else {
            if from == Era::Stateless && (is_typed("input_required") || is_typed("task")) {
                return ends.fail_sent(
                    server,
                    sent,
                    "asked for more where the protocol allows only a result",
                );
            }
            return catalogue.finish(server, sent, answer, ends);
        };
        match (from, &answer) {
            (Era::Stateless, Answer::Result(task)) if action.task.is_some() => {
                self.hear_poll(server, sent, task, catalogue, ends)
            }
            (Era::Stateless, Answer::Result(_)) if is_typed("input_required") => {
                let state = body.get("requestState").map(Node::to_json);
                self.hear_questions(
                    server,
                    sent,
                    state,
                    body.get("inputRequests").into_iter().flat_map(Node::members),
                    ends,
                );
            }
            (Era::Stateless, Answer::Result(task)) if is_typed("task") => {
                self.hear_task(server, sent, task, catalogue, tasks, ends)
            }
            (Era::Stateless, Answer::Error(error))
                if to == Era::Legacy && !action.wants_task && needs_tasks(error) =>
            {
                action.wants_task = true;
                self.go_on(server, sent, Round::default(), catalogue, ends);
            }
            (Era::Legacy, Answer::Result(task))
                if action.wants_task && action.task.is_none() && body.get("task").is_some() =>
            {
                self.hear_task(server, sent, task, catalogue, tasks, ends);
            }
            (Era::Legacy, Answer::Error(error))
                if to == Era::Stateless && code::of(error) == Some(code::URL_ELICITATION_REQUIRED) =>
            {
                self.hear_urls(server, sent, error, catalogue, ends);
            }
            (Era::Legacy | Era::Stateless, _) => catalogue.finish(server, sent, answer, ends),
        }
    }

    pub(super) fn fail_open_requests(&mut self, server: ServerId, what: &str, ends: &mut Ends) {
        for (id, open) in std::mem::take(&mut ends.servers[server].open) {
            match open {
                Open::Sent(sent) => ends.fail_sent(server, sent, what),
                Open::Parked => self.keep_for_retry(id, Err(what.to_owned())),
                Open::Greeting(_) | Open::Page(_) | Open::Watch | Open::Check(..) => {}
            }
        }
    }
}

impl Catalogue {
    /// Records the last answer to a request, and passes it on.
    pub(super) fn finish(&mut self, server: ServerId, sent: Sent, mut answer: Answer, ends: &mut Ends) {
        let (caller, from) = (sent.request.caller, ends.servers[server].era);
        if let (Answer::Result(result), Era::Stateless, Era::Legacy) = (&mut answer, from, caller.era())
            && let Some(with_text) = with_text_for_legacy(result)
        {
            *result = with_text;
        }
        let body = answer.body().node();
        let delivery = match sent.action {
            Some(action) => {
                ends.servers[server].crashes = 0;
                ends.session.complete(action.running, status_of(&answer), Some(body))
            }
            None => ends.session.screen().content(body),
        };
        match edits_for(delivery, body) {
            Ok(edits) => {
                let edits = merged(edits, self.mark_links(server, body, ends));
                ends.reply(&caller, ends.translated(&caller, from, &answer, edits));
            }
            Err(refusal) => ends.decline(caller, &refusal),
        }
    }
}

impl Ends {
    /// No usable answer will come. `what` follows the server's name.
    pub(super) fn fail_sent(&mut self, server: ServerId, sent: Sent, what: &str) {
        let mut reason =
            format!("the server {} {}", self.servers[server].name, self.session.screen().text(what));
        if sent.caller().method == Method::Routed(Routed::CallTool) {
            reason +=
                ". The call was sent, and may or may not have had its effect: check before making it again";
        }
        self.end_with(sent, Refusal::new(RefusalKind::ExecutionFailed, reason));
    }

    /// Ends a request that its server has had.
    pub(super) fn end_with(&mut self, sent: Sent, mut refusal: Refusal) {
        if let Some(action) = sent.action {
            refusal = refusal.of(&action.running.tool, &action.running.action);
            let _nothing_to_deliver = self.session.complete(action.running, Status::Unknown, None);
        }
        self.decline(sent.request.caller, &refusal);
    }

    /// Ends a request that no server has acted on.
    pub(super) fn fail_unsent(&mut self, sent: Sent, kind: RefusalKind, reason: &str) {
        let refusal = match sent.action {
            Some(action) => self.session.abandon(action.running, kind, reason),
            None => self.session.refuse(None, kind, reason),
        };
        self.decline(sent.request.caller, &refusal);
    }
}

pub(super) fn status_of(answer: &Answer) -> Status {
    let is_error = answer.body().node().get("isError").and_then(Node::as_bool) == Some(true);
    if is_error || matches!(answer, Answer::Error(_)) { Status::Failure } else { Status::Success }
}

fn needs_tasks(error: &Json) -> bool {
    code::of(error) == Some(code::MISSING_CAPABILITY)
        && declared(error.node(), &["data", "requiredCapabilities", "extensions", TASKS_EXTENSION]).is_some()
}
