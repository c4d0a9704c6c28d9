//! Greeting each server in the era that it speaks, and the agent in its own.

use super::catalogue::Catalogue;
use super::ends::Ends;
use super::listens::Listens;
use super::request::{AgentRequest, Method};
use super::servers::{Open, State};
use super::tasks::Tasks;
use super::{Face, Relay, ServerId, Step};
use crate::core::config::Protocol;
use crate::core::util::json::Json;
use crate::proxy::handshake::{self, Era, Greeted};
use crate::proxy::probe::{Move, Probe};
use crate::proxy::wire::{Answer, Frame, code};

impl Relay {
    /// Every server is greeted with the agent's own words, so none is offered what the agent lacks.
    pub(super) fn hear_hello(&mut self, hello: Json, era: Era) {
        let has_fallen_back = (self.ends.agent.era, era) == (Era::Stateless, Era::Legacy);
        if self.ends.agent.hello.is_some() && !has_fallen_back {
            return;
        }
        let agent = &mut self.ends.agent;
        (agent.hello, agent.era, agent.has_fallen_back) = (Some(hello), era, has_fallen_back);
        (agent.greeted, agent.ready) = (false, false);
        self.ends.servers.ids().for_each(|server| self.greet_server(server));
    }

    pub(super) fn greet_server(&mut self, server: ServerId) {
        let own = &mut self.ends.servers[server];
        if !matches!(own.state, State::Spawned) || self.ends.agent.hello.is_none() {
            return;
        }
        let is_known = own.greeting.is_some() || own.exits_on_probe;
        let (probe, era) =
            Probe::start(own.protocol, if is_known { own.era } else { self.ends.agent.era }, self.ends.now);
        (own.state, own.era) = (State::Greeting { since: self.ends.now, probe }, era);
        self.make_move(server, Move::Open(era));
    }

    pub(super) fn hear_greeting(&mut self, server: ServerId, era: Era, answer: Result<Answer, String>) {
        if let State::Greeting { probe, .. } = &mut self.ends.servers[server].state {
            let next = probe.hear(era, answer, self.ends.now);
            self.make_move(server, next);
        }
    }

    pub(super) fn tend_probe(&mut self, server: ServerId) {
        if let State::Greeting { probe, .. } = &mut self.ends.servers[server].state
            && probe.wake_at.is_some_and(|at| at <= self.ends.now)
        {
            let next = probe.hear_silence();
            self.make_move(server, next);
        }
    }

    /// Some legacy servers exit on any first request but `initialize`. True if this one may have.
    pub(super) fn restart_after_probe(&mut self, server: ServerId) -> bool {
        let own = &mut self.ends.servers[server];
        let was_probed = matches!(own.state, State::Greeting { .. }) && own.era == Era::Stateless;
        if !was_probed || own.protocol != Protocol::Auto || own.is_remote || own.greeting.is_some() {
            return false;
        }
        (own.state, own.era, own.exits_on_probe) = (State::Spawned, Era::Legacy, true);
        own.open.clear();
        self.ends.out.steps.push_back(Step::Start(server));
        self.greet_server(server);
        true
    }

    fn make_move(&mut self, server: ServerId, next: Move) {
        let vetted = match next {
            Move::Wait => return,
            Move::Open(era) => {
                let id = self.ends.expect_answer(server, Open::Greeting(era));
                let own = &mut self.ends.servers[server];
                (own.greeted_under, own.knows_agent, own.has_worked) = (self.ends.out.last_id, true, false);
                let opening =
                    handshake::opening(era, &id, &self.ends.agent.hello.clone().unwrap_or_default());
                return self.ends.out.tell_server(server, opening);
            }
            Move::Settle(era, greeting) => self.ends.vetted_greeting(server, &greeting).map(|it| (era, it)),
            Move::GiveUp(why) => Err(why),
        };
        match vetted {
            Ok((era, greeting)) => self.take_greeting(server, era, greeting),
            Err(why) => self.give_up_on(server, &format!("could not be initialised: {why}")),
        }
    }

    fn take_greeting(&mut self, server: ServerId, era: Era, greeting: Json) {
        let own = &mut self.ends.servers[server];
        let identity = handshake::identity(&greeting).map_or("", |identity| identity.raw());
        let revision =
            if era == Era::Stateless { Some(handshake::STATELESS) } else { handshake::revision(&greeting) };
        self.ends.session.contents().note_start(&own.name, identity, revision);
        let is_new = own.greeting.replace(greeting).is_none();
        (own.state, own.era) = (State::Greeted, era);
        own.open.retain(|_, open| !matches!(open, Open::Greeting(_)));
        if is_new && own.exits_on_probe {
            let name = own.name.clone();
            self.ends.note(&format!(
                "the server {name} exited on `server/discover`, and was started again; to skip that, give it \
                 `\"protocol\": \"legacy\"` in the config, or `--protocol legacy`"
            ));
        }
        self.listens.admit_servers(&mut self.catalogue, &mut self.tasks, &mut self.ends);
        if is_new && self.ends.agent.greeted {
            self.listens.announce_lists_of(server, &mut self.catalogue, &mut self.ends);
        }
        self.introduce_again(server);
        self.resume();
    }

    /// Answers `initialize` or `server/discover`. A stateless agent may skip both, and then its first
    /// request waits here as they would.
    pub(super) fn greet_agent(&mut self, request: AgentRequest) {
        let caller = &request.caller;
        if let Some(failure) = self.failure() {
            return self.ends.reply(caller, caller.error(code::INTERNAL, &failure, None));
        }
        let is_awaited = self.ends.servers.ids().any(|server| self.ends.is_awaited(server));
        let Some((greeting, era)) = self.ends.greeting_for(caller.era()).filter(|_| !is_awaited) else {
            return self.waiting.wait(request, &mut self.ends);
        };
        self.ends.agent.greeted |= caller.era() == self.ends.agent.era;
        match caller.method {
            Method::Initialize => {
                let asked = handshake::revision(&request.params).unwrap_or(handshake::LATEST);
                let is_newer =
                    self.ends.agent.has_fallen_back && handshake::revision(&greeting) > Some(asked);
                let revision = (era == Era::Stateless || is_newer).then_some(asked);
                self.ends.reply(
                    caller,
                    Frame::result(&caller.id, handshake::initialize_result(&greeting, era, revision)),
                );
                self.listens.admit_servers(&mut self.catalogue, &mut self.tasks, &mut self.ends);
            }
            Method::Discover => {
                let result = Json::parse(handshake::discover_result(&greeting, era)).unwrap_or_default();
                self.ends
                    .reply(caller, self.ends.translated(caller, era, &Answer::Result(result), Vec::new()));
                self.listens.admit_servers(&mut self.catalogue, &mut self.tasks, &mut self.ends);
            }
            _ if self.ends.agent.greeted => {
                self.listens.admit_servers(&mut self.catalogue, &mut self.tasks, &mut self.ends);
                self.attempt(request);
            }
            _ => self.waiting.wait(request, &mut self.ends),
        }
    }
}

impl Listens {
    /// A server may send requests once it is told `initialized`, so that waits for the agent.
    pub(super) fn admit_servers(&mut self, catalogue: &mut Catalogue, tasks: &mut Tasks, ends: &mut Ends) {
        for server in ends.servers.ids() {
            let own = &mut ends.servers[server];
            if ends.agent.greeted && ends.agent.ready && matches!(own.state, State::Greeted) {
                own.state = State::Serving { since: ends.now };
                if own.era == Era::Legacy {
                    ends.out
                        .tell_server(server, Frame::relayed(None, "notifications/initialized", None, &[]));
                }
                ends.pass_on_log_level(server);
                self.watch(server, tasks, ends);
                catalogue.recheck_lists_of(server, ends);
            }
        }
    }
}

impl Ends {
    /// The greeting that an agent of this era is shown, and the era of its capabilities.
    fn greeting_for(&self, era: Era) -> Option<(Json, Era)> {
        let greeted = self.servers.iter().filter_map(|(_, server)| {
            Some(Greeted { name: &server.name, greeting: server.greeting.as_ref()?, era: server.era })
        });
        let greeted: Vec<_> = greeted.collect();
        let first = greeted.first()?;
        Some(match self.face {
            Face::Transparent => (first.greeting.clone(), first.era),
            Face::Joint(_) => {
                let may_join = self.servers.iter().any(|(_, server)| server.may_join());
                (handshake::joint_greeting(self.agent.hello.as_ref()?, era, &greeted, may_join), era)
            }
        })
    }
}
