//! Calls between two rounds. Each stays one action, and the gate is asked again before anything more of
//! it reaches its server.

use std::time::{Duration, Instant};

use super::ServerId;
use super::catalogue::Catalogue;
use super::ends::Ends;
use super::request::{Caller, Method};
use super::results::status_of;
use super::rounds::Rounds;
use super::route::Detour;
use super::sending::{Round, Sent};
use crate::core::model::{Refusal, RefusalKind};
use crate::core::util::json::Json;
use crate::proxy::wire::Answer;

/// The most calls that are parked at once.
const MAX_PARKED: usize = 1024;
/// How soon a call goes on after a round with no question, or while its server is not ready.
pub(super) const PAUSE: Duration = Duration::from_millis(50);

pub(super) struct Parked {
    pub server: ServerId,
    pub sent: Sent,
    pub until: Instant,
    pub stage: Stage,
}

pub(super) enum Stage {
    /// A stateless agent has been told to retry, and the call is then sent again.
    Retry { handle: String, state: Option<Json> },
    /// The same, while a legacy server keeps the call open. Its answer may come before the retry.
    RetryOpen { handle: String, early: Option<Result<Answer, String>> },
    /// A legacy agent has been sent the questions, and these members of `inputResponses` are in.
    Gathering { state: Option<Json>, answers: Vec<String> },
    /// It goes on when its time comes.
    Due(Round),
}

impl Parked {
    pub fn handle(&self) -> Option<&str> {
        match &self.stage {
            Stage::Retry { handle, .. } | Stage::RetryOpen { handle, .. } => Some(handle),
            Stage::Gathering { .. } | Stage::Due(_) => None,
        }
    }

    /// Whether the agent waits for an answer to the request that it holds.
    pub fn is_awaited(&self) -> bool {
        self.handle().is_none()
    }
}

impl Rounds {
    /// An agent need never retry, so at the limit the call that has waited longest gives way.
    pub(super) fn park(&mut self, key: u64, parked: Parked, ends: &mut Ends) {
        if self.parked.len() >= MAX_PARKED {
            let oldest = self.parked.iter().min_by_key(|(_, parked)| (parked.is_awaited(), parked.until));
            let reason = format!("{MAX_PARKED} calls already wait for answers, which is the limit");
            oldest
                .map(|(key, _)| *key)
                .into_iter()
                .for_each(|oldest| self.end_parked(oldest, Some(&reason), ends));
        }
        self.parked.insert(key, parked);
    }

    /// Lets a call go on after `pause`.
    pub(super) fn go_on_after(
        &mut self,
        pause: Duration,
        server: ServerId,
        sent: Sent,
        round: Round,
        ends: &mut Ends,
    ) {
        let key = ends.out.mint();
        self.park(key, Parked { server, sent, until: ends.now + pause, stage: Stage::Due(round) }, ends);
    }

    /// Sends a call's next request, to the server that it began with, once that can take it.
    pub(super) fn go_on(
        &mut self,
        server: ServerId,
        mut sent: Sent,
        round: Round,
        catalogue: &mut Catalogue,
        ends: &mut Ends,
    ) {
        let Method::Routed(routed) = sent.caller().method else { return };
        let (kind, reason) = match catalogue.route(routed, &sent.request, ends) {
            Ok(target) if target.server == server => {
                sent.reports = sent.reports.max(sent.reached);
                let is_mere_poll = sent.task().is_some() && round.answers.is_none();
                return match if is_mere_poll { Some(sent) } else { ends.judged_again(sent) } {
                    Some(sent) if sent.task().is_some() => self.poll_task(server, sent, round.answers, ends),
                    Some(sent) => self.transmit(sent, &target, round, ends),
                    None => {}
                };
            }
            Err(Detour::Wait) => return self.go_on_after(PAUSE, server, sent, round, ends),
            Err(Detour::Refuse(_, kind, reason)) => (kind, reason),
            Ok(_) | Err(Detour::NoSuchResource) => {
                (RefusalKind::ExecutionFailed, "its name left the server that it began with".to_owned())
            }
        };
        ends.end_with(sent, Refusal::new(kind, reason));
    }

    pub(super) fn tend_parked(&mut self, catalogue: &mut Catalogue, ends: &mut Ends) {
        let due = self.parked.iter().filter(|(_, parked)| parked.until <= ends.now).map(|(key, _)| *key);
        for key in due.collect::<Vec<_>>() {
            let is_due = |_: &u64, parked: &mut Parked| matches!(parked.stage, Stage::Due(_));
            let next = self.parked.extract_if(key..=key, is_due).next();
            match next {
                Some((_, Parked { server, sent, stage: Stage::Due(round), .. })) => {
                    self.go_on(server, sent, round, catalogue, ends)
                }
                _ => self.end_parked(key, Some("its server's question was not answered in an hour"), ends),
            }
        }
    }

    pub(super) fn cancel_parked(&mut self, is_meant: &impl Fn(&Caller) -> bool, ends: &mut Ends) {
        let meant =
            self.parked.iter().filter(|(_, parked)| parked.is_awaited() && is_meant(parked.sent.caller()));
        meant
            .map(|(key, _)| *key)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|key| self.end_parked(key, None, ends));
    }

    pub(super) fn end_all_parked(&mut self, reason: &str, ends: &mut Ends) {
        self.parked
            .keys()
            .copied()
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|key| self.end_parked(key, Some(reason), ends));
    }

    /// Gives a parked call up. An agent that still waits is told the `reason`, if there is one.
    pub(super) fn end_parked(&mut self, key: u64, reason: Option<&str>, ends: &mut Ends) {
        let Some(parked) = self.parked.remove(&key) else { return };
        self.withdraw_asks(|ask| ask.parked == Some(key), "the call has ended", ends);
        if parked.is_awaited() {
            let refusal = reason
                .map(|reason| Refusal::new(RefusalKind::ExecutionFailed, ends.session.screen().text(reason)));
            let caller = parked.sent.caller();
            ends.settle(caller.channel, refusal.map(|refusal| caller.refusal(&refusal)));
        }
        let open = ends.servers[parked.server].open.remove(&key).map(|_| key);
        match (parked.stage, parked.sent) {
            (Stage::RetryOpen { early: Some(Ok(answer)), .. }, Sent { action: Some(action), .. }) => {
                let status = status_of(&answer);
                let _not_delivered =
                    ends.session.complete(action.running, status, Some(answer.body().node()));
            }
            (_, sent) => ends.call_off(parked.server, open, sent, &Json::default()),
        }
    }
}

impl Ends {
    /// The rules, the files or the kill switch may have changed between rounds.
    pub(super) fn judged_again(&mut self, mut sent: Sent) -> Option<Sent> {
        let mut action = sent.action.take()?;
        match self.session.renew(action.call, action.running) {
            Ok(renewed) => {
                (action.call, action.running) = renewed;
                Some(Sent { action: Some(action), ..sent })
            }
            Err(refusal) => {
                self.decline(sent.request.caller, &refusal);
                None
            }
        }
    }
}
