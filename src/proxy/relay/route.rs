//! Finds the server that a request is for, and whether it can take the request now.

use super::agent::Waiting;
use super::catalogue::Catalogue;
use super::ends::Ends;
use super::request::{AgentRequest, Routed};
use super::servers::State;
use super::{PATIENCE, ServerId};
use crate::core::model::{RefusalKind, ToolName};
use crate::core::session::Offer;
use crate::core::util::json::{Json, Node};
use crate::core::util::text::{clip, closest};
use crate::proxy::handshake::Era;
use crate::proxy::pages::List;
use crate::proxy::wire::code;

/// The most requests that one server may leave unanswered.
const MAX_OPEN: usize = 10_000;

pub(super) struct Target {
    pub server: ServerId,
    /// The server's own name or URI for the subject.
    pub own: String,
    pub definition: Option<Json>,
}

pub(super) enum Detour {
    /// Try again when a server has started or given a list.
    Wait,
    NoSuchResource,
    Refuse(Option<ToolName>, RefusalKind, String),
}

impl Catalogue {
    pub(super) fn route(
        &mut self,
        routed: Routed,
        request: &AgentRequest,
        ends: &mut Ends,
    ) -> Result<Target, Detour> {
        let subject = request.subject(routed).and_then(|(list, subject)| Some((list, Node::text(subject)?)));
        let Some((list, subject)) = subject else {
            let reason =
                format!("{} needs the name or URI of its subject, as a string", request.caller.method.name());
            return Err(Detour::Refuse(None, RefusalKind::InvalidRequest, reason));
        };
        match list {
            List::Tools | List::Prompts => self.route_name(list, &subject, ends),
            List::Resources | List::Templates => self.route_uri(&subject, ends),
        }
    }

    fn route_name(&mut self, list: List, shown: &str, ends: &mut Ends) -> Result<Target, Detour> {
        self.review_withheld(ends);
        let Some((server, entry)) = self.look_up(list, shown, ends) else {
            return Err(if ends.is_gathering(list) { Detour::Wait } else { ends.unlisted(list, shown) });
        };
        let tool = || (list == List::Tools).then(|| ToolName::mcp(&ends.servers[server].name, &entry.own));
        ends.check_server(server, tool)?;
        if !ends.servers[server].lists[list].valid {
            ends.read_list(server, list);
            let is_reading = ends.servers[server].lists[list].asked_at().is_some();
            return Err(if is_reading { Detour::Wait } else { ends.unlisted(list, shown) });
        }
        match entry.offer {
            // The gate refuses a hidden tool, and records the rule that does.
            Offer::Listed | Offer::Hidden => {
                Ok(Target { server, own: entry.own.clone(), definition: Some(entry.definition.clone()) })
            }
            Offer::Withheld => {
                let reason = "its definition has changed since it was pinned; a person can review it with `lodestar policy pins`";
                Err(Detour::Refuse(tool(), RefusalKind::PolicyDenied, reason.to_owned()))
            }
        }
    }

    pub(super) fn route_uri(&mut self, uri: &str, ends: &mut Ends) -> Result<Target, Detour> {
        if ends.sole_resource_server().is_none()
            && (ends.is_gathering(List::Resources) | ends.is_gathering(List::Templates))
        {
            return Err(Detour::Wait);
        }
        let (server, own) = self.owner_of(uri, ends).ok_or(Detour::NoSuchResource)?;
        ends.check_server(server, || Some(ToolName::resource(&ends.servers[server].name)))?;
        Ok(Target { server, own, definition: None })
    }
}

impl Waiting {
    pub(super) fn take_detour(&mut self, request: AgentRequest, detour: Detour, ends: &mut Ends) {
        match detour {
            Detour::Wait => self.wait(request, ends),
            Detour::Refuse(tool, kind, reason) => ends.refuse(request.caller, tool.as_ref(), kind, &reason),
            Detour::NoSuchResource => {
                let reason = "no server lists this resource, or a template that fits it";
                let caller = &request.caller;
                let code =
                    if caller.era() == Era::Legacy { code::RESOURCE_NOT_FOUND } else { code::INVALID_PARAMS };
                let uri = request.params.node().get_text("uri");
                let data = uri.map(|uri| serde_json::json!({"uri": ends.session.screen().text(&uri)}));
                ends.reply(caller, caller.error(code, reason, data));
            }
        }
    }
}

impl Ends {
    pub(super) fn check_server(
        &self,
        server: ServerId,
        tool: impl Fn() -> Option<ToolName>,
    ) -> Result<(), Detour> {
        let own = &self.servers[server];
        let why = match &own.state {
            State::Serving { .. } if own.congested => format!("the server {} has stopped reading", own.name),
            State::Serving { .. } if own.open.len() >= MAX_OPEN => {
                format!("the server {} is at the limit of {MAX_OPEN} unanswered requests", own.name)
            }
            State::Serving { .. } if own.settles_at.is_some() => return Err(Detour::Wait),
            State::Serving { .. } => return Ok(()),
            State::Spawned | State::Greeting { .. } | State::Greeted => return Err(Detour::Wait),
            State::Down { restart_at: Some(at), .. } if *at <= self.now + PATIENCE => {
                return Err(Detour::Wait);
            }
            State::Down { why, .. } => why.clone(),
        };
        Err(Detour::Refuse(
            tool(),
            RefusalKind::ExecutionFailed,
            format!("{why}, so this was not sent; try again later"),
        ))
    }

    fn unlisted(&self, list: List, shown: &str) -> Detour {
        let shown = self.session.screen().text(shown);
        let shown = clip(&shown, 128);
        let mut reason = format!("{} has nothing named {shown:?}", list.method());
        if let Some(likely) = closest(&shown, self.servers.shown_names(list)) {
            reason += &format!("; did you mean {likely:?}?");
        }
        for (_, server) in self.servers.iter() {
            match server.never_started() {
                Some(why) => reason += &format!(" ({why})"),
                None if server.is_starting() => {
                    reason += &format!(" (the server {} is still starting)", server.name)
                }
                None => {}
            }
        }
        Detour::Refuse(None, RefusalKind::ToolNotAdvertised, reason)
    }
}
