//! Log levels. A legacy agent sets one for the connection, and a stateless one for each request.

use super::ServerId;
use super::ends::Ends;
use super::request::{AgentRequest, Caller};
use crate::core::model::RefusalKind;
use crate::core::util::json::Node;
use crate::proxy::handshake::Era;
use crate::proxy::wire::{Frame, meta};

const LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Severity(usize, pub &'static str);

pub(super) fn severity(level: Node) -> Result<Severity, String> {
    let found = LEVELS.into_iter().enumerate().find(|(_, name)| level.is(name));
    found
        .map(|(rank, name)| Severity(rank, name))
        .ok_or_else(|| format!("the level must be one of {}", LEVELS.join(", ")))
}

impl Caller {
    pub fn log_level(&self) -> Option<Severity> {
        severity(self.stateless.as_ref()?.node().get(meta::LOG_LEVEL)?).ok()
    }

    /// A stateless request is sent only the log messages that it asked for.
    pub fn takes_log(&self, message: Node) -> bool {
        let level = message.get("level").and_then(|level| severity(level).ok());
        self.era() == Era::Legacy || self.log_level().is_some_and(|least| level >= Some(least))
    }
}

impl Ends {
    pub(super) fn set_log_level(&mut self, request: AgentRequest) {
        let params = request.params.node();
        match severity(params.get("level").unwrap_or(params)) {
            Ok(level) => self.use_log_level(level),
            Err(reason) => return self.refuse(request.caller, None, RefusalKind::InvalidRequest, &reason),
        }
        self.reply(&request.caller, request.caller.result(""));
    }

    /// A legacy server is set to the lowest level that any stateless request has asked for.
    pub(super) fn lower_log_level(&mut self, caller: &Caller) {
        if let Some(level) =
            caller.log_level().filter(|&level| self.agent.log_level.is_none_or(|set| level < set))
        {
            self.use_log_level(level);
        }
    }

    fn use_log_level(&mut self, level: Severity) {
        self.agent.log_level = Some(level);
        self.servers.ids().for_each(|server| self.pass_on_log_level(server));
    }

    pub(super) fn pass_on_log_level(&mut self, server: ServerId) {
        let own = &self.servers[server];
        let takes_it = own.is_serving() && own.era == Era::Legacy && own.offers("logging") && !own.congested;
        if let Some(Severity(_, level)) = self.agent.log_level.filter(|_| takes_it) {
            let (id, params) = (self.out.mint().into(), format_args!(r#"{{"level":"{level}"}}"#));
            self.out.tell_server(server, Frame::own(Some(&id), "logging/setLevel", params));
        }
    }
}
