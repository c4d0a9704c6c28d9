//! What each server lists. A list is read when the agent asks for it, and again before anything in it
//! is used once the server says that it changed.

mod answer;

use std::collections::HashMap;
use std::time::Instant;

use super::ends::Ends;
use super::eras::as_pinned;
use super::listens::Listens;
use super::request::Method;
use super::resources::{self, Links};
use super::servers::{Open, Servers};
use super::{DEADLINE, Face, Relay, ServerId};
use crate::core::config::ToolNames;
use crate::core::firewall::pins::PinStamp;
use crate::core::model::ToolName;
use crate::core::session::Offer;
use crate::core::util::json::Json;
use crate::proxy::handshake::Era;
use crate::proxy::names;
use crate::proxy::pages::{List, Pages, PerList, Turn};
use crate::proxy::wire::{Answer, mirror};

/// How often a list that changes while it is read is read again.
const MAX_REREADS: u8 = 2;
pub(super) const FOREIGN_CURSOR: &str = "this cursor was not given out here; ask for the list without one";

#[derive(Default)]
pub(super) struct Catalogue {
    /// For each name that the agent knows, its server and its place in that server's listing.
    routes: PerList<HashMap<String, (ServerId, usize)>>,
    /// The agent holds a copy of this list, and has not been told since that it changed.
    given: PerList<bool>,
    pub links: Links,
    /// When to see whether a withheld tool has been accepted.
    pub review_at: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Listing {
    pub entries: Vec<Entry>,
    /// The server has said nothing to outdate the entries.
    pub valid: bool,
    /// For how many milliseconds the server lets it be kept.
    time_to_live: u64,
    reading: Option<Reading>,
    /// Its first page, or its error: passed on when there is no other server.
    answer: Option<Answer>,
}

struct Reading {
    pages: Pages,
    since: Instant,
    outdated: bool,
    rereads: u8,
}

pub(super) struct Entry {
    pub own: String,
    pub shown: String,
    pub definition: Json,
    pub offer: Offer,
    /// How the pin of a withheld tool stood.
    pub pin: Option<PinStamp>,
}

impl Listing {
    pub fn invalidate(&mut self) {
        self.valid = false;
        self.reading.iter_mut().for_each(|reading| reading.outdated = true);
    }

    /// The server is gone. Its entries stay listed, but are read again before any is used.
    pub fn interrupt(&mut self) {
        (self.valid, self.reading) = (false, None);
    }

    pub fn asked_at(&self) -> Option<Instant> {
        self.reading.as_ref().map(|reading| reading.since)
    }
}

impl Relay {
    pub(super) fn hear_page(&mut self, server: ServerId, list: List, answer: Result<Answer, String>) {
        let Some(mut reading) = self.ends.servers[server].lists[list].reading.take() else { return };
        let page = match answer {
            Ok(Answer::Result(page)) => page,
            Ok(Answer::Error(error)) => return self.fail_list(server, list, error.raw(), Some(&error)),
            Err(why) => return self.fail_list(server, list, &why, None),
        };
        if reading.outdated && reading.rereads < MAX_REREADS {
            let again =
                Reading { pages: Pages::new(list), outdated: false, rereads: reading.rereads + 1, ..reading };
            return self.ends.ask_for_page(server, list, again, "{}");
        }
        match reading.pages.add(page) {
            Turn::More(params) => return self.ends.ask_for_page(server, list, reading, &params),
            Turn::Endless(why) => {
                self.ends.note_lapse(server, &format!("gave a {} that {why}", list.method()))
            }
            Turn::Done => {}
        }
        let entries = reading.pages.entries().into_iter();
        let entries = entries
            .filter_map(|(own, definition)| {
                self.catalogue.entry(server, list, own, &definition, &mut self.ends)
            })
            .collect();
        self.ends.session.offers().end_list();
        self.ends.servers[server].lists[list].time_to_live = reading.pages.time_to_live();
        self.install(server, list, entries, reading.pages.first_page().cloned().map(Answer::Result));
    }

    pub(super) fn expire_lists_of(&mut self, server: ServerId) {
        for list in List::ALL {
            let own = &mut self.ends.servers[server];
            if own.lists[list].reading.take_if(|reading| self.ends.now >= reading.since + DEADLINE).is_some()
            {
                own.open.retain(|_, open| !matches!(open, Open::Page(asked) if *asked == list));
                self.fail_list(server, list, &format!("no answer in {} s", DEADLINE.as_secs()), None);
            }
        }
    }

    /// Entries that the server has outdated are dropped: nothing is called on an old definition.
    fn fail_list(&mut self, server: ServerId, list: List, why: &str, error: Option<&Json>) {
        // Many servers with resources have no templates, and say so with an error.
        if list != List::Templates && self.ends.servers[server].offers(list.capability()) {
            self.ends.note_lapse(server, &format!("failed {}: {why}", list.method()));
        }
        let listing = &mut self.ends.servers[server].lists[list];
        listing.time_to_live = 0;
        let entries = if listing.valid { std::mem::take(&mut listing.entries) } else { Vec::new() };
        self.install(server, list, entries, error.cloned().map(Answer::Error));
    }

    fn install(&mut self, server: ServerId, list: List, entries: Vec<Entry>, answer: Option<Answer>) {
        fn visible(entries: &[Entry]) -> impl Iterator<Item = (&str, Offer)> {
            entries.iter().map(|entry| (entry.definition.raw(), entry.offer))
        }
        let listing = &mut self.ends.servers[server].lists[list];
        let changed = !visible(&listing.entries).eq(visible(&entries));
        *listing =
            Listing { entries, valid: true, reading: None, answer, time_to_live: listing.time_to_live };
        self.catalogue.name_entries(list, &mut self.ends);
        if changed && !self.waiting.requests.iter().any(|request| request.caller.method == Method::List(list))
        {
            self.listens.announce(list, &mut self.catalogue, &mut self.ends);
        }
        self.resume();
    }
}

impl Listens {
    pub(super) fn hear_list_change(
        &mut self,
        server: ServerId,
        notice: &str,
        catalogue: &mut Catalogue,
        ends: &mut Ends,
    ) {
        for list in List::ALL.into_iter().filter(|list| list.change_notice() == notice) {
            ends.servers[server].lists[list].invalidate();
            catalogue.given[list] = false;
        }
        self.tell_of_change(notice, ends);
    }

    /// A server came late, after the agent was given the others' lists.
    pub(super) fn announce_lists_of(&mut self, server: ServerId, catalogue: &mut Catalogue, ends: &mut Ends) {
        for list in List::ALL {
            if ends.servers[server].offers(list.capability()) {
                self.announce(list, catalogue, ends);
            }
        }
    }

    fn announce(&mut self, list: List, catalogue: &mut Catalogue, ends: &mut Ends) {
        if std::mem::take(&mut catalogue.given[list]) {
            self.tell_of_change(list.change_notice(), ends);
        }
    }
}

impl Catalogue {
    pub(super) fn look_up<'a>(
        &self,
        list: List,
        shown: &str,
        ends: &'a Ends,
    ) -> Option<(ServerId, &'a Entry)> {
        let &(server, index) = self.routes[list].get(shown)?;
        Some((server, ends.servers[server].lists[list].entries.get(index)?))
    }

    fn entry(
        &mut self,
        server: ServerId,
        list: List,
        own: String,
        definition: &Json,
        ends: &mut Ends,
    ) -> Option<Entry> {
        let (mut offer, mut pin) = (Offer::Listed, None);
        if list == List::Tools {
            let tool = ToolName::mcp(&ends.servers[server].name, &own);
            let schema = definition.node().get("inputSchema");
            let needs_headers = ends.servers[server].is_remote && ends.servers[server].era == Era::Stateless;
            if let Some(Err(why)) = schema.filter(|_| needs_headers).map(mirror::marks) {
                ends.note_lapse(server, &format!("lists {own:?}, which is left out: {why}"));
                return None;
            }
            (offer, pin) = self.offer(&tool, as_pinned(definition, ends.servers[server].era).node(), ends);
            self.learn_links(server, definition.node().get("_meta"));
        }
        let definition = ends.screened(definition).ok()?;
        Some(Entry { shown: String::new(), own, definition, offer, pin })
    }

    fn name_entries(&mut self, list: List, ends: &mut Ends) {
        let mut places = Vec::new();
        let mut keys = Vec::new();
        for (id, server) in ends.servers.iter() {
            for (index, entry) in server.lists[list].entries.iter().enumerate() {
                places.push((id, index));
                // A name is a server's text like any other, so the redacted one is shown.
                keys.push((&server.name, entry.definition.node().get_text(list.key()).unwrap_or_default()));
            }
        }
        let keys: Vec<_> = keys.iter().map(|(server, key)| (*server, key.as_ref())).collect();
        let names = match (list, ends.face) {
            (List::Resources | List::Templates, _) => resources::distinct_uris(&keys),
            (List::Tools | List::Prompts, Face::Joint(style)) => names::distinct_names(style, &keys),
            (List::Tools | List::Prompts, Face::Transparent) => {
                names::distinct_names(ToolNames::Original, &keys)
            }
        };
        for (name, &(server, index)) in names.iter().zip(&places) {
            if let Some(entry) = ends.servers[server].lists[list].entries.get_mut(index) {
                entry.shown.clone_from(name);
            }
        }
        self.routes[list] = names.into_iter().zip(places).collect();
    }

    /// A restarted server may be another version, with other tools.
    pub(super) fn recheck_lists_of(&mut self, server: ServerId, ends: &mut Ends) {
        for list in List::ALL {
            if self.given[list] {
                ends.read_list(server, list);
            }
        }
    }
}

impl Ends {
    /// Not every server announces a change, so the agent's request is always passed on.
    pub(super) fn refresh(&mut self, list: List) {
        self.servers.ids().for_each(|server| self.read_list(server, list));
    }

    /// Asks for whatever of a list is out of date, and says whether that is worth waiting for.
    pub(super) fn is_gathering(&mut self, list: List) -> bool {
        for server in self.servers.ids() {
            if !self.servers[server].lists[list].valid {
                self.read_list(server, list);
            }
        }
        self.servers.iter().any(|(id, server)| {
            self.is_awaited(id)
                || server.lists[list].asked_at().is_some_and(|since| self.is_worth_waiting(id, since))
        })
    }

    pub(super) fn read_list(&mut self, server: ServerId, list: List) {
        let own = &self.servers[server];
        let may_have_it = own.offers(list.capability()) || self.servers.is_alone();
        if own.is_serving() && may_have_it && own.lists[list].reading.is_none() {
            let reading = Reading { pages: Pages::new(list), since: self.now, outdated: false, rereads: 0 };
            self.ask_for_page(server, list, reading, "{}");
        }
    }

    fn ask_for_page(&mut self, server: ServerId, list: List, reading: Reading, params: &str) {
        let id = self.expect_answer(server, Open::Page(list));
        self.out.tell_server(server, reading.pages.request(&id, &self.own_params(server, params)));
        self.servers[server].lists[list].reading = Some(reading);
    }
}

impl Servers {
    pub(super) fn shown_names(&self, list: List) -> impl Iterator<Item = &str> {
        let entries = self.iter().flat_map(move |(_, server)| &server.lists[list].entries);
        entries.filter(|entry| entry.offer == Offer::Listed).map(|entry| entry.shown.as_str())
    }
}
