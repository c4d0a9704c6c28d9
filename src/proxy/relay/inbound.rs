//! What servers send. None of their text reaches the agent without passing the session.

use super::request::{OWN_META, progress_token};
use super::servers::{Open, State};
use super::{Relay, ServerId};
use crate::core::json::{Edit, Json, Kind, Node, quote};
use crate::core::model::{Refusal, ToolName};
use crate::core::session::Delivery;
use crate::proxy::handshake;
use crate::proxy::pages::List;
use crate::proxy::wire::{self, Answer, Frame, Id, Invalid, Line, Message, Parsed, Role, code, fold, merged};
use crate::proxy::wire::{remove_members, replace};

/// The most requests of one server that the agent may leave unanswered.
const MAX_ASKS: usize = 256;

/// A server's request to the agent.
pub(super) struct Ask {
    server: ServerId,
    id: Id,
    /// The server's progress token. The agent knows it as the request's id, since servers' tokens collide.
    progress_token: Option<Id>,
}

/// The session's edits, and those that remove any refusal details that a server forged.
pub(super) fn edits_for(delivery: Delivery, content: Node) -> Result<Vec<Edit>, Box<Refusal>> {
    let edits = match delivery {
        Delivery::Unchanged => Vec::new(),
        Delivery::Edited(edits) => edits,
        Delivery::Blocked(refusal) => return Err(Box::new(refusal)),
    };
    let metas = content.descendants().filter_map(|node| node.get("_meta"));
    let holders = metas.chain(content.get("data"));
    let is_own = |key: Node| key.text().is_some_and(|key| fold(key) == OWN_META);
    Ok(merged(edits, holders.flat_map(|holder| remove_members(holder, is_own))))
}

impl Relay {
    pub(super) fn read_server(&mut self, server: ServerId, line: Line) {
        if matches!(self.servers[server].state, State::Down { .. }) {
            return;
        }
        match wire::parse(line) {
            Parsed::Blank => {}
            Parsed::One(message) => self.hear_server(server, message),
            Parsed::Batch(members) => members.into_iter().for_each(|member| self.hear_server(server, member)),
        }
    }

    fn hear_server(&mut self, server: ServerId, message: Result<Message, Box<Invalid>>) {
        match message {
            Ok(Message::Response { id: Some(id), answer }) => self.hear_answer(server, &id, Ok(answer)),
            Ok(Message::Response { id: None, answer }) => self.hear_unaddressed_error(server, answer),
            Ok(Message::Request { id, method, params }) => self.hear_ask(server, id, &method, params),
            Ok(Message::Notification { method, params }) => {
                self.hear_notice(server, &method, params.unwrap_or_default())
            }
            Err(invalid) => self.hear_invalid(server, &invalid),
        }
    }

    fn hear_invalid(&mut self, server: ServerId, invalid: &Invalid) {
        let reason = self.session.screen_text(&invalid.reason).into_owned();
        match (invalid.salvage.role(), invalid.salvage.id()) {
            (Role::Noise, _) => return self.pass_on_diagnostics(server, &invalid.excerpt),
            (Role::Response, Some(id)) => self.hear_answer(server, id, Err(reason.clone())),
            (Role::Request, Some(id)) => {
                self.tell_server_if_reading(server, Frame::error(Some(id), invalid.code, &reason, None));
            }
            (Role::Request | Role::Response, None) => {}
        }
        self.note_lapse(server, &format!("sent a message that was dropped: {reason}"));
    }

    /// An id counts only for the server that it was sent to.
    pub(super) fn hear_answer(&mut self, server: ServerId, id: &Id, answer: Result<Answer, String>) {
        let Some(id) = id.minted() else { return };
        match (self.servers[server].open.remove(&id), answer) {
            (Some(Open::Greeting), answer) => self.hear_greeting(server, answer),
            (Some(Open::Page(list)), answer) => self.hear_page(server, list, answer),
            (Some(Open::Sent(sent)), Ok(answer)) => self.hear_result(server, sent, &answer),
            (Some(Open::Sent(sent)), Err(why)) => {
                self.fail_sent(server, sent, &format!("gave an unusable answer: {why}"))
            }
            (None, Ok(answer)) => self.hear_late_answer(server, id, &answer),
            (None, Err(_)) => {}
        }
    }

    fn hear_late_answer(&mut self, server: ServerId, id: u64, answer: &Answer) {
        let abandoned = &mut self.servers[server].abandoned;
        let place = abandoned.iter().position(|(abandoned, _)| *abandoned == id);
        if let Some((_, tool)) = place.and_then(|place| abandoned.remove(place)) {
            let _not_delivered = self.session.observe(&tool, "late_reply", answer.body().node());
        }
    }

    /// The server could not read a request. If it has only one, that would otherwise hang for ever.
    fn hear_unaddressed_error(&mut self, server: ServerId, answer: Answer) {
        let unreadable = answer.body().node().get("code").and_then(Node::as_number) == Some(code::PARSE);
        let mut open = self.servers[server].open.keys().copied();
        match (open.next(), open.next()) {
            (Some(id), None) if unreadable => self.hear_answer(server, &id.into(), Ok(answer)),
            _ => self.note_lapse(server, &format!("sent an error with no id: {}", answer.body().raw())),
        }
    }

    /// A copy of passing content that the agent may see.
    pub(super) fn screened(&self, content: &Json) -> Result<Json, String> {
        let edits = edits_for(self.session.screen(content.node()), content.node())
            .map_err(|refusal| refusal.reason)?;
        if edits.is_empty() {
            return Ok(content.clone());
        }
        Json::parse_tolerant(content.node().edited(&edits))
            .map(|(json, _)| json)
            .map_err(|error| error.to_string())
    }

    /// Records content that a server sends unasked, and that a model or a person will read.
    fn observed(&mut self, server: ServerId, method: &str, params: &Json) -> Result<Vec<Edit>, Box<Refusal>> {
        let channel =
            method.strip_suffix("/createMessage").or(method.strip_suffix("/create")).unwrap_or(method);
        let source = ToolName::from(format!("server.{}", self.servers[server].name).as_str());
        edits_for(self.session.observe(&source, channel, params.node()), params.node())
    }

    fn hear_ask(&mut self, server: ServerId, id: Id, method: &str, params: Option<Json>) {
        if method == "ping" {
            return self.tell_server_if_reading(server, Frame::result(&id, "{}"));
        }
        let edits = self.admit_ask(server, method, &params.clone().unwrap_or_default());
        let edits = match edits {
            Ok(edits) => edits,
            Err((code, reason)) => {
                return self.tell_server_if_reading(server, Frame::error(Some(&id), code, &reason, None));
            }
        };
        let minted = self.mint();
        let token = params.as_ref().and_then(progress_token);
        let edits =
            merged(token.map(|token| replace(token, minted.to_string())).into_iter().collect(), edits);
        self.asks.insert(minted, Ask { server, id, progress_token: token.and_then(Id::of) });
        self.tell_agent(Frame::relayed(Some(&minted.into()), method, params.as_ref(), &edits));
    }

    fn admit_ask(
        &mut self,
        server: ServerId,
        method: &str,
        params: &Json,
    ) -> Result<Vec<Edit>, (i32, String)> {
        let capability = match method {
            "roots/list" => Some("roots"),
            "sampling/createMessage" => Some("sampling"),
            "elicitation/create" => Some("elicitation"),
            _ => None,
        };
        let declared = capability
            .zip(self.agent.hello.as_ref())
            .and_then(|(name, hello)| handshake::capability(hello, name));
        if declared.is_none() || self.agent.done {
            return Err((code::METHOD_NOT_FOUND, format!("the client does not take {method}")));
        }
        if self.asks.values().filter(|ask| ask.server == server).count() == MAX_ASKS {
            return Err((
                code::INTERNAL,
                format!("past the limit of {MAX_ASKS} unanswered requests to the client"),
            ));
        }
        // Asking for roots carries nothing to believe, and most servers do it as they start.
        let edits = match method {
            "roots/list" => edits_for(self.session.screen(params.node()), params.node()),
            _ => self.observed(server, method, params),
        };
        let edits = edits.map_err(|refusal| (code::REFUSED, refusal.to_string()))?;
        Ok(merged(edits, remove_members(params.node(), |key| key.is("task"))))
    }

    /// Passes the agent's answer to the server that asked. False if none did.
    pub(super) fn answer_ask(&mut self, id: Option<&Id>, answer: Result<&Answer, &Refusal>) -> bool {
        let Some(ask) = id.and_then(Id::minted).and_then(|id| self.asks.remove(&id)) else { return false };
        let frame = match answer {
            Ok(answer) => Frame::answer(&ask.id, answer, &[]),
            Err(refusal) => Frame::error(Some(&ask.id), code::INTERNAL, &refusal.to_string(), None),
        };
        self.tell_server_if_reading(ask.server, frame);
        true
    }

    pub(super) fn pass_on_ask_progress(&mut self, params: &Json) {
        let Some(token) = params.node().get("progressToken") else { return };
        if let Some(Ask { server, progress_token: Some(own), .. }) =
            token.as_number().and_then(|id| self.asks.get(&id))
        {
            let frame = Frame::relayed(
                None,
                "notifications/progress",
                Some(params),
                &[replace(token, own.to_string())],
            );
            self.tell_server_if_reading(*server, frame);
        }
    }

    pub(super) fn cancel_asks_of(&mut self, server: ServerId) {
        for (id, _) in self.asks.extract_if(.., |_, ask| ask.server == server).collect::<Vec<_>>() {
            let params = format_args!(r#"{{"requestId":{id},"reason":"the server stopped"}}"#);
            self.tell_agent(Frame::own(None, "notifications/cancelled", params));
        }
    }

    fn hear_notice(&mut self, server: ServerId, method: &str, params: Json) {
        if List::ALL.iter().any(|list| list.change_notice() == method) {
            return self.hear_list_change(server, method);
        }
        let node = params.node();
        let own_edits = match method {
            "notifications/progress" => self.progress_edits(server, node),
            "notifications/cancelled" => self.cancellation_edits(server, node),
            "notifications/resources/updated" => Some(self.update_edits(server, node).into_iter().collect()),
            "notifications/message" | "notifications/elicitation/complete" => Some(Vec::new()),
            _ if method.starts_with("notifications/tasks/") || self.session.screen_text(method) != method => {
                None
            }
            // A client that knows it may well show it to its model.
            _ => {
                if let Ok(edits) = self.observed(server, method, &params) {
                    self.tell_agent(Frame::relayed(None, method, Some(&params), &edits));
                }
                return;
            }
        };
        if let (Some(own_edits), Ok(edits)) = (own_edits, edits_for(self.session.screen(node), node)) {
            self.tell_agent(Frame::relayed(None, method, Some(&params), &merged(own_edits, edits)));
        }
    }

    /// Progress is passed on only for a request that this server is working on.
    fn progress_edits(&self, server: ServerId, params: Node) -> Option<Vec<Edit>> {
        let token = params.get("progressToken")?;
        let mut sent = self.servers[server].relayed();
        let reports =
            sent.find(|sent| sent.caller.progress_token.as_ref().is_some_and(|own| own.is(token)))?.reports;
        let counts =
            ["progress", "total"].into_iter().filter(|_| reports > 0).filter_map(|key| params.get(key));
        let shifted = counts.filter_map(|count| {
            let value = count.as_number::<f64>().filter(|value| value.is_finite())?;
            Some(replace(count, (value + f64::from(reports)).to_string()))
        });
        Some(shifted.collect())
    }

    fn cancellation_edits(&mut self, server: ServerId, params: Node) -> Option<Vec<Edit>> {
        let id = params.get("requestId")?;
        let (minted, _) = self.asks.extract_if(.., |_, ask| ask.server == server && ask.id.is(id)).next()?;
        Some(vec![replace(id, minted.to_string())])
    }

    fn update_edits(&self, server: ServerId, params: Node) -> Option<Edit> {
        let uri = params.get("uri").filter(|uri| uri.kind() == Kind::String)?;
        let shown = self.servers[server].subscriptions.get(&*uri.text()?).filter(|shown| !uri.is(shown))?;
        Some(replace(uri, quote(shown)))
    }
}
