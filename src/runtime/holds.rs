//! Held calls: those that the client waits for, those that it may come back to, and those that only the log has.

use std::time::Instant;

use super::calls::Ticket;
use super::gate::{Gate, Step, said};
use super::reply::{Reply, is_pending};
use super::request::{Answer, Manner, Resume};
use crate::core::approval;
use crate::core::model::{Call, Refusal, RefusalKind, RequestId, Status};
use crate::core::session::{Earlier, Held, POLL_INTERVAL, Verdict};
use crate::proxy::wire::Id;

/// Past this the oldest is left to the log. Each keeps a file open.
const MAX_PARKED: usize = 128;

pub struct Parked {
    held: Held,
    ticket: Ticket,
}

pub struct Wait {
    pub id: Id,
    call: Parked,
    manner: Manner,
    until: Instant,
}

impl Gate {
    /// Goes on from a call's verdict. There is no reply yet if the call waits.
    pub(super) fn follow(
        &mut self,
        id: &Id,
        verdict: Verdict,
        ticket: Ticket,
        manner: Manner,
    ) -> Option<Reply> {
        let until = Instant::now() + manner.wait.min(self.longest_wait);
        if let Verdict::Held(held) = &verdict {
            self.notes.extend(held.notice().filter(|_| !manner.wait.is_zero()));
        }
        self.follow_until(id, verdict, ticket, (manner, until))
    }

    fn follow_until(
        &mut self,
        id: &Id,
        verdict: Verdict,
        ticket: Ticket,
        (manner, until): (Manner, Instant),
    ) -> Option<Reply> {
        let now = Instant::now();
        match verdict {
            Verdict::Permit(permit) => Some(self.start(id, permit, ticket, manner)),
            Verdict::Refused(refusal) => Some(self.stopped(id, &refusal)),
            Verdict::Held(held) if now < until => {
                self.poll_at.get_or_insert(now + POLL_INTERVAL);
                self.waiting.push(Wait { id: id.clone(), call: Parked { held, ticket }, manner, until });
                None
            }
            Verdict::Held(held) => Some(self.park(id, Parked { held, ticket }, !manner.wait.is_zero())),
        }
    }

    fn stopped(&self, id: &Id, refusal: &Refusal) -> Reply {
        let request = refusal.request.as_ref().filter(|_| is_pending(refusal));
        Reply::stopped(id, refusal).with("deadline", request.and_then(|request| self.session.expiry(request)))
    }

    /// Keeps a call for `resume`, and words the reply that says so.
    fn park(&mut self, id: &Id, Parked { mut held, ticket }: Parked, has_waited: bool) -> Reply {
        let refusal = self.session.unanswered(&held, has_waited);
        if let Some(request) = &refusal.request {
            held = held.bound_to(request.clone());
        }
        self.parked.push_back(Parked { held, ticket: Ticket { request: refusal.request.clone(), ..ticket } });
        if self.parked.len() > MAX_PARKED
            && let Some(oldest) = self.parked.pop_front()
        {
            self.session.put_off(oldest.held);
        }
        self.stopped(id, &refusal)
    }

    pub(super) fn poll_waiting(&mut self) {
        for Wait { id, call, manner, until } in std::mem::take(&mut self.waiting) {
            let verdict = self.session.poll(call.held);
            let reply = self.follow_until(&id, verdict, call.ticket, (manner, until));
            self.answer(&id, Ok(reply));
        }
    }

    /// The held call that `call` is a framework's replay of.
    pub(super) fn unpark_replayed(&mut self, call: &Call) -> Option<Parked> {
        call.call_id.as_ref()?;
        let is_same = |own: &Call| own.call_id == call.call_id && own.fingerprint() == call.fingerprint();
        let at = self.parked.iter().position(|parked| is_same(parked.held.call()))?;
        self.parked.remove(at)
    }

    pub(super) fn resume(&mut self, id: &Id, resume: Resume, manner: Manner) -> Step {
        if resume.answer.is_some() && self.resolver.is_none() {
            return Err(
                "this gate takes no answers from its client; start it with `--resolver NAME`".to_owned()
            );
        }
        let request = Some(&resume.request);
        let is_asked = |parked: &Parked| parked.held.request() == request;
        // Identical calls share a request, and differ in their actions.
        let is_own =
            |parked: &Parked| is_asked(parked) && Some(parked.held.action()) == resume.action.as_ref();
        let at = self.parked.iter().position(is_own).or_else(|| self.parked.iter().position(is_asked));
        if let Some(parked) = at.and_then(|at| self.parked.remove(at)) {
            return self.look_again(id, parked, manner, resume.answer);
        }
        let is_running = self.running.values().any(|run| run.ticket.request.as_ref() == request);
        if is_running || self.waiting.iter().any(|wait| is_asked(&wait.call)) {
            return Err(format!("request {} is being resumed already", resume.request));
        }
        self.resume_from_log(id, resume, manner)
    }

    pub(super) fn look_again(
        &mut self,
        id: &Id,
        parked: Parked,
        manner: Manner,
        answer: Option<Answer>,
    ) -> Step {
        if let Some((answer, signer)) = answer.zip(self.resolver.as_ref()) {
            let (verdict, reason) = match answer {
                Answer::Grant { reason } => (approval::Answer::Granted, reason),
                Answer::Deny { reason } => (approval::Answer::Denied, reason),
            };
            if let Err(error) = self.session.answer(&parked.held, signer, verdict, reason) {
                self.parked.push_back(parked);
                return Err(error.to_string());
            }
        }
        let verdict = self.session.poll(parked.held);
        Ok(self.follow(id, verdict, parked.ticket, manner))
    }

    fn resume_from_log(&mut self, id: &Id, resume: Resume, manner: Manner) -> Step {
        let Resume { request, arguments, answer, .. } = resume;
        let (call, decision) = match self.session.earlier(&request, arguments).map_err(said)? {
            Some(Earlier::Open(call, decision)) => (*call, decision),
            Some(Earlier::Refused(refusal)) => return Ok(Some(Reply::stopped(id, &refusal))),
            Some(Earlier::Ran { action, blocked: Some(reason), .. }) => {
                let refusal =
                    Refusal { action: Some(action), ..Refusal::new(RefusalKind::ResultBlocked, reason) };
                return Ok(Some(Reply::failed(id, &refusal)));
            }
            Some(Earlier::Ran { action, status: Status::Unknown, .. }) => {
                return Ok(Some(Reply::unknown(id, &action, "it was started, and its end is not on record")));
            }
            Some(Earlier::Ran { action, status, output, .. }) => {
                let (reply, output) =
                    (Reply::completed(id, &action, status == Status::Failure), output.unwrap_or_default());
                return Ok(Some(reply.with_content("output", output.node(), &[], true)));
            }
            Some(Earlier::OtherArguments) => {
                return Err(
                    "send the arguments that were held as `args`; the log keeps no secrets".to_owned()
                );
            }
            None => return Err(self.no_such(&request)),
        };
        let is_embedded = call.tool.as_mcp().is_some() || call.tool.as_str().starts_with("builtin.");
        let call = match self.tools.contains(call.tool.as_str()) {
            true => call.relayed(),
            false if is_embedded => Call { is_masked: true, ..call },
            false => return Ok(Some(self.unregistered(id, call.tool.as_str()))),
        };
        let grounds = decision.map(|decision| self.grounds(decision)).transpose()?;
        let verdict = self.session.take_up(Call { grounds: grounds.clone(), ..call }, &request);
        let ticket = Ticket { embedded: None, grounds, request: Some(request) };
        match verdict {
            // An answer is to the request that was shown, and to no other.
            Verdict::Held(held) if held.request() == ticket.request.as_ref() => {
                self.look_again(id, Parked { held, ticket }, manner, answer)
            }
            verdict => Ok(self.follow(id, verdict, ticket, manner)),
        }
    }

    fn no_such(&self, request: &RequestId) -> String {
        let session = &self.session.place().session;
        format!(
            "session {session} has no open request {request}; to continue another, start the gate with `--session`"
        )
    }

    pub(super) fn cancel_wait(&mut self, id: &Id) {
        self.withdraw_waits(|wait| wait.id == *id);
    }

    pub(super) fn withdraw(&mut self, request: &RequestId) -> Result<(), String> {
        let was_open = self.session.close_request(request).map_err(said)?;
        self.withdraw_waits(|wait| wait.call.held.request() == Some(request));
        let is_it = |parked: &Parked| parked.held.request() == Some(request);
        while let Some(parked) = self.parked.iter().position(is_it).and_then(|at| self.parked.remove(at)) {
            self.session.withdraw(parked.held);
        }
        if was_open { Ok(()) } else { Err(self.no_such(request)) }
    }

    fn withdraw_waits(&mut self, is_meant: impl FnMut(&mut Wait) -> bool) {
        for wait in self.waiting.extract_if(.., is_meant).collect::<Vec<_>>() {
            let refusal = self.session.withdraw(wait.call.held);
            self.send(Reply::stopped(&wait.id, &refusal));
        }
    }

    /// Leaves every held call to the log, with its request open.
    pub(super) fn put_off_all(&mut self) {
        for wait in std::mem::take(&mut self.waiting) {
            let reply = self.park(&wait.id, wait.call, true);
            self.send(reply);
        }
        self.parked.drain(..).for_each(|parked| self.session.put_off(parked.held));
    }
}
