//! The one list that the agent sees.

use super::{Entry, FOREIGN_CURSOR};
use crate::core::model::RefusalKind;
use crate::core::session::Offer;
use crate::core::util::json::{Json, Kind, quote};
use crate::proxy::handshake::Era;
use crate::proxy::pages::List;
use crate::proxy::relay::agent::Waiting;
use crate::proxy::relay::catalogue::Catalogue;
use crate::proxy::relay::ends::Ends;
use crate::proxy::relay::eras::{PRIVATE, foreign_members, is_stateless_member};
use crate::proxy::relay::request::AgentRequest;
use crate::proxy::relay::servers::{Server, Servers};
use crate::proxy::relay::{Face, ServerId};
use crate::proxy::wire::{Answer, code, merged, meta, replace};

impl Catalogue {
    /// The whole list is one page, so no cursor is ever given out.
    pub(in crate::proxy::relay) fn answer_list(
        &mut self,
        list: List,
        request: AgentRequest,
        waiting: &mut Waiting,
        ends: &mut Ends,
    ) {
        if request.params.node().get("cursor").is_some_and(|cursor| cursor.kind() != Kind::Null) {
            return ends.refuse(request.caller, None, RefusalKind::InvalidRequest, FOREIGN_CURSOR);
        }
        if ends.is_gathering(list) {
            return waiting.wait(request, ends);
        }
        let caller = &request.caller;
        if caller.era() == Era::Stateless && !ends.servers.may_have(list) {
            let reason = format!("no server here has {}", list.capability());
            return ends.reply(caller, caller.error(code::METHOD_NOT_FOUND, &reason, None));
        }
        let entries = ends.shown_entries(list, caller.era());
        let sole = &ends.servers[ServerId(0)];
        let sole_answer = sole.lists[list].answer.as_ref().filter(|_| ends.servers.is_alone());
        let page = |others: &str| {
            let (member, entries, hints) =
                (list.member(), entries.join(","), ends.servers.cache_hints(list, caller.era()));
            caller.result(format_args!(r#","{member}":[{entries}]{others}{hints}"#))
        };
        let answer = match sole_answer {
            Some(Answer::Error(error)) if entries.is_empty() && ends.face == Face::Transparent => ends
                .screened(error)
                .ok()
                .map(|error| ends.translated(caller, sole.era, &Answer::Error(error), Vec::new())),
            Some(Answer::Result(first)) => Some(page(&ends.other_members(first, list))),
            Some(Answer::Error(_)) | None => None,
        };
        let answer = answer.unwrap_or_else(|| page(""));
        self.given[list] = true;
        ends.reply(caller, answer);
    }
}

impl Ends {
    fn shown_entries(&self, list: List, era: Era) -> Vec<String> {
        let entries = self
            .servers
            .iter()
            .flat_map(|(_, server)| server.lists[list].entries.iter().map(|it| (server.era, it)));
        let is_taken = |entry: &Entry| list == List::Tools && self.memory_tool(&entry.shown).is_some();
        let shown =
            entries.filter(|(_, it)| it.offer == Offer::Listed && !is_taken(it)).map(|(from, entry)| {
                let definition = entry.definition.node();
                let key = definition.get(list.key()).filter(|key| !key.is(&entry.shown));
                let foreign = if from == era { Vec::new() } else { foreign_members(definition, era) };
                definition.edited(&merged(foreign, key.map(|key| replace(key, quote(&entry.shown)))))
            });
        shown.chain(self.memory_entries().filter(|_| list == List::Tools)).collect()
    }

    /// What a page holds besides its entries and its cursor, each member after a comma.
    fn other_members(&self, page: &Json, list: List) -> String {
        let is_joint = self.face != Face::Transparent;
        let others = page.node().members().filter(|(key, value)| {
            let names_server = is_joint && value.get(meta::SERVER).is_some();
            !key.is(list.member()) && !key.is("nextCursor") && !is_stateless_member(*key) && !names_server
        });
        let screened = others.filter_map(|(key, value)| {
            let member = Json::parse(format!("{{{}:{}}}", key.raw(), value.raw())).ok()?;
            Some(format!(",{}", self.screened(&member).ok()?.raw().strip_prefix('{')?.strip_suffix('}')?))
        });
        screened.collect()
    }
}

impl Servers {
    /// Whether the agent has been, or could be, told of this list.
    pub(in crate::proxy::relay) fn may_have(&self, list: List) -> bool {
        let has_it = |server: &Server| {
            server.offers(list.capability()) || server.may_join() || !server.lists[list].entries.is_empty()
        };
        list == List::Tools || self.iter().any(|(_, server)| has_it(server))
    }

    /// A merged list keeps as long as the shortest-lived of its parts, and not while one is missing.
    fn cache_hints(&self, list: List, era: Era) -> String {
        if era == Era::Legacy {
            return String::new();
        }
        let parts = self.iter().filter(|(_, it)| it.offers(list.capability()) || it.may_join());
        let lives = parts.map(|(_, server)| &server.lists[list]).map(|listing| {
            let is_whole =
                listing.valid && listing.entries.iter().all(|entry| entry.offer != Offer::Withheld);
            if is_whole { listing.time_to_live } else { 0 }
        });
        format!(r#","ttlMs":{},"cacheScope":{PRIVATE}"#, lives.min().unwrap_or(0))
    }
}
