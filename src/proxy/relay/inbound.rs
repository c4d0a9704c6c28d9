//! What servers send. None of their text reaches the agent without passing the session.

use super::ends::Ends;
use super::exchange::Channel;
use super::request::OWN_META;
use super::servers::{Open, Servers, State};
use super::{Relay, ServerId};
use crate::core::model::Refusal;
use crate::core::session::Delivery;
use crate::core::util::json::{Edit, Json, Node};
use crate::proxy::handshake::Era;
use crate::proxy::pages::List;
use crate::proxy::wire::{
    self, Answer, Frame, Id, Invalid, Line, Message, Parsed, Role, applied, code, lenient_key, merged,
    remove_members, replace,
};

/// The session's edits, and those that remove any refusal details that a server forged.
pub(super) fn edits_for(delivery: Delivery, content: Node) -> Result<Vec<Edit>, Box<Refusal>> {
    let edits = match delivery {
        Delivery::Unchanged => Vec::new(),
        Delivery::Edited(edits) => edits,
        Delivery::Blocked(refusal) => return Err(Box::new(refusal)),
    };
    let holders = content.all_named("_meta").chain(content.get("data"));
    let is_own = |key: Node| key.text().is_some_and(|key| lenient_key(key) == OWN_META);
    Ok(merged(edits, holders.flat_map(|holder| remove_members(holder, is_own))))
}

impl Relay {
    /// `during` is the request on whose response the line came, where the transport can tell.
    pub(super) fn read_server(&mut self, server: ServerId, during: Option<u64>, line: Line) {
        if matches!(self.ends.servers[server].state, State::Down { .. }) {
            return;
        }
        match wire::parse(line) {
            Parsed::Blank => {}
            Parsed::One(message) => self.hear_server(server, during, message),
            Parsed::Batch(members) => {
                members.into_iter().for_each(|member| self.hear_server(server, during, member))
            }
        }
    }

    fn hear_server(&mut self, server: ServerId, during: Option<u64>, message: Result<Message, Box<Invalid>>) {
        match message {
            Ok(Message::Response { id: Some(id), answer }) => self.hear_answer(server, &id, Ok(answer)),
            Ok(Message::Response { id: None, answer }) => self.hear_unaddressed_error(server, answer),
            Ok(Message::Request { id, method, params }) => {
                self.rounds.hear_ask(server, during, id, &method, params.unwrap_or_default(), &mut self.ends)
            }
            Ok(Message::Notification { method, params }) => {
                self.hear_notice(server, during, &method, params.unwrap_or_default())
            }
            Err(invalid) => self.hear_invalid(server, &invalid),
        }
    }

    fn hear_invalid(&mut self, server: ServerId, invalid: &Invalid) {
        let reason = self.ends.session.screen().text(&invalid.reason).into_owned();
        match (invalid.salvage.role(), invalid.salvage.id()) {
            (Role::Noise, _) => return self.ends.pass_on_diagnostics(server, &invalid.excerpt),
            (Role::Response, Some(id)) => {
                self.hear_answer(server, id, Err(format!("gave an unusable answer: {reason}")))
            }
            (Role::Request, Some(id)) => {
                self.ends.tell_server_if_reading(server, Frame::error(Some(id), invalid.code, &reason, None));
            }
            (Role::Request | Role::Response, None) => {}
        }
        self.ends.note_lapse(server, &format!("sent a message that was dropped: {reason}"));
    }

    /// An id counts only for the server that it was sent to. An `Err` follows "the server ".
    pub(super) fn hear_answer(&mut self, server: ServerId, id: &Id, answer: Result<Answer, String>) {
        let Some(id) = id.minted() else { return };
        let own = &mut self.ends.servers[server];
        if own.is_serving() && answer.is_ok() && own.open.contains_key(&id) {
            own.expiries = 0;
        }
        match (own.open.remove(&id), answer) {
            (Some(Open::Greeting(era)), answer) => self.hear_greeting(server, era, answer),
            (Some(Open::Watch), answer) => self.listens.hear_watch_end(server, id, answer, &mut self.ends),
            (Some(Open::Check(request, answer)), _) => self.hear_answer(server, &request.into(), answer),
            (Some(Open::Parked), answer) => self.rounds.keep_for_retry(id, answer),
            (Some(Open::Page(list)), answer) => self.hear_page(server, list, answer),
            (Some(Open::Sent(sent)), Ok(answer)) => self.rounds.hear_result(
                server,
                sent,
                answer,
                &mut self.catalogue,
                &mut self.tasks,
                &mut self.ends,
            ),
            (Some(Open::Sent(sent)), Err(why)) => {
                // The agent is told why, and that can quote the server.
                let told = Json::of(&why).unwrap_or_default();
                let source = self.ends.servers.source(server);
                let _masked_again_below =
                    self.ends.session.contents().observe(&source, "unusable_answer", told.node());
                self.ends.fail_sent(server, sent, &why);
            }
            (None, Ok(answer)) => self.ends.hear_late_answer(server, id, &answer),
            (None, Err(_)) => {}
        }
    }

    /// The server could not read a request. If it has only one, that would otherwise hang for ever.
    fn hear_unaddressed_error(&mut self, server: ServerId, answer: Answer) {
        let unreadable = code::of(answer.body()) == Some(code::PARSE);
        let open = self.ends.servers[server].open.iter().filter(|(_, open)| !matches!(open, Open::Watch));
        let mut open = open.map(|(id, _)| *id);
        match (open.next(), open.next()) {
            (Some(id), None) if unreadable => self.hear_answer(server, &id.into(), Ok(answer)),
            _ => self.ends.note_lapse(server, &format!("sent an error with no id: {}", answer.body().raw())),
        }
    }

    fn hear_notice(&mut self, server: ServerId, during: Option<u64>, method: &str, params: Json) {
        if List::ALL.iter().any(|list| list.change_notice() == method) {
            return self.listens.hear_list_change(server, method, &mut self.catalogue, &mut self.ends);
        }
        let (node, own) = (params.node(), &self.ends.servers[server]);
        let related = own.related(during).map(|sent| sent.caller().channel);
        let is_legacy = self.ends.agent.era == Era::Legacy;
        let passing = match method {
            "notifications/resources/updated" => {
                return self.listens.hear_update(server, method, &params, &mut self.ends);
            }
            "notifications/subscriptions/acknowledged" => {
                return self.listens.hear_acknowledgement(server, node, &mut self.ends);
            }
            "notifications/tasks" | "notifications/tasks/status" => {
                return self.listens.hear_task_notice(
                    server,
                    method,
                    &params,
                    &mut self.catalogue,
                    &mut self.tasks,
                    &mut self.ends,
                );
            }
            "notifications/cancelled" if own.era == Era::Stateless => {
                let id = node.get("requestId").and_then(Node::as_number);
                let listen = id.filter(|id| matches!(own.open.get(id), Some(Open::Watch)));
                return listen
                    .into_iter()
                    .for_each(|id| self.hear_answer(server, &id.into(), Err(String::new())));
            }
            "notifications/cancelled" => self
                .rounds
                .hear_ask_cancelled(server, node, &mut self.ends)
                .map(|(to, edit)| (to, vec![edit])),
            "notifications/progress" => self.ends.servers.progress_edits(server, node),
            "notifications/message" if !is_legacy => {
                let mut open = own
                    .relayed()
                    .rev()
                    .filter(|sent| during.is_none() || related == Some(sent.caller().channel));
                open.find(|sent| sent.caller().takes_log(node))
                    .map(|sent| (sent.caller().channel, Vec::new()))
            }
            "notifications/message" | "notifications/elicitation/complete" => {
                is_legacy.then(|| (related.unwrap_or_default(), Vec::new()))
            }
            _ if method.starts_with("notifications/tasks/")
                || self.ends.session.screen().text(method) != method =>
            {
                None
            }
            // A client that knows it may well show it to its model.
            _ => {
                let source = self.ends.servers.source(server);
                if let Ok(edits) =
                    edits_for(self.ends.session.contents().observe(&source, method, node), node)
                {
                    self.ends.out.tell_on(
                        related.unwrap_or_default(),
                        Frame::relayed(None, method, Some(&params), &edits),
                    );
                }
                return;
            }
        };
        if let (Some((channel, own_edits)), Ok(edits)) =
            (passing, edits_for(self.ends.session.screen().content(node), node))
        {
            self.ends
                .out
                .tell_on(channel, Frame::relayed(None, method, Some(&params), &merged(own_edits, edits)));
        }
    }
}

impl Ends {
    fn hear_late_answer(&mut self, server: ServerId, id: u64, answer: &Answer) {
        let abandoned = &mut self.servers[server].abandoned;
        let place = abandoned.iter().position(|(abandoned, _)| *abandoned == id);
        if let Some((_, tool)) = place.and_then(|place| abandoned.remove(place)) {
            let _not_delivered = self.session.contents().observe(&tool, "late_reply", answer.body().node());
        }
    }

    /// A copy of passing content that the agent may see.
    pub(super) fn screened(&self, content: &Json) -> Result<Json, String> {
        let edits = edits_for(self.session.screen().content(content.node()), content.node())
            .map_err(|refusal| refusal.reason)?;
        applied(content.node(), &edits).map_err(|error| error.to_string())
    }
}

impl Servers {
    /// Progress is passed on only for a request that this server is working on.
    fn progress_edits(&mut self, server: ServerId, params: Node) -> Option<(Channel, Vec<Edit>)> {
        let token = params.get("progressToken")?;
        let sent = self[server].open.values_mut().find_map(|open| match open {
            Open::Sent(sent) if sent.token.as_ref().is_some_and(|own| own.is(token)) => Some(sent),
            _ => None,
        })?;
        let count = |key| {
            let node = params.get(key)?;
            Some((node, node.as_number::<f64>().filter(|value| value.is_finite())? + f64::from(sent.reports)))
        };
        let counts = [count("progress"), count("total")];
        if let [Some((_, progress)), _] = counts {
            sent.reached = (progress as u32).saturating_add(1);
        }
        let shifted = counts.into_iter().flatten().filter(|_| sent.reports > 0);
        let token = replace(token, sent.caller().progress_token.as_ref()?.to_string());
        let edits = shifted.map(|(node, value)| replace(node, value.to_string())).chain([token]);
        Some((sent.caller().channel, edits.collect()))
    }
}
