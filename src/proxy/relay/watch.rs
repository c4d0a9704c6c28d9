//! Having a server report the changes that the agent, or the pins, need to hear of: one listen to a
//! stateless server, and a subscription for each resource of a legacy one.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::ServerId;
use super::catalogue::Catalogue;
use super::ends::Ends;
use super::listens::{Listens, filter_of};
use super::request::Caller;
use super::servers::Open;
use super::tasks::Tasks;
use crate::core::util::json::{Json, Node, quote};
use crate::proxy::handshake::{self, Era, declared};
use crate::proxy::pages::List;
use crate::proxy::wire::{Answer, Frame, meta};

/// How long the agent waits for a server to take up a subscription.
const CONFIRM_WITHIN: Duration = Duration::from_secs(2);
const FIRST_BACKOFF: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Watch {
    /// The resources that the server has been asked about.
    pub uris: BTreeSet<String>,
    /// The filter of the last listen.
    filter: Option<serde_json::Value>,
    /// The last request.
    current: Option<u64>,
    /// Earlier listens, which are kept until the last is acknowledged.
    replaced: Vec<u64>,
    confirm_by: Option<Instant>,
    again_at: Option<Instant>,
    breaks: u32,
    /// A legacy agent's requests, which are answered on confirmation.
    pub subscribers: Vec<Caller>,
}

impl Watch {
    pub fn is_pending(&self) -> bool {
        self.confirm_by.is_some()
    }

    pub fn wake_at(&self) -> Option<Instant> {
        self.confirm_by.or(self.again_at)
    }
}

impl Listens {
    /// Brings what a server reports into line with what is wanted of it.
    pub(super) fn watch(&mut self, server: ServerId, tasks: &mut Tasks, ends: &mut Ends) {
        let own = &ends.servers[server];
        if !own.is_serving() {
            return;
        }
        let listened = self.open.iter().flat_map(|listen| &listen.resources).filter(|it| it.server == server);
        let uris: BTreeSet<_> = own.subscriptions.keys().chain(listened.map(|it| &it.own)).cloned().collect();
        let asked = match own.era {
            Era::Legacy => ends.subscribe_to(server, &uris),
            Era::Stateless => self.listen_to(server, &uris, tasks, ends),
        };
        let watch = &mut ends.servers[server].watch;
        watch.uris = uris;
        if asked.is_some() {
            (watch.current, watch.confirm_by, watch.again_at) =
                (asked, Some(ends.now + CONFIRM_WITHIN), None);
        } else if !watch.is_pending() {
            self.confirm_watch(server, ends);
        }
    }

    /// Returns the new listen, if one is needed. Lists are always watched, for the sake of the pins.
    fn listen_to(
        &mut self,
        server: ServerId,
        uris: &BTreeSet<String>,
        tasks: &mut Tasks,
        ends: &mut Ends,
    ) -> Option<u64> {
        let own = &ends.servers[server];
        let capabilities = own.greeting.as_ref()?.node().get("capabilities")?;
        let changes = |list: &List| declared(capabilities, &[list.capability(), "listChanged"]).is_some();
        let lists: Vec<_> = List::CHANGING.into_iter().filter(changes).collect();
        let tasks =
            self.open.iter().flat_map(|listen| &listen.tasks).filter_map(|shown| tasks.known.get(shown));
        let tasks: BTreeSet<_> =
            tasks.filter(|task| task.server == server).map(|task| task.own.as_str()).collect();
        let takes_tasks = !tasks.is_empty();
        let filter = filter_of(&lists, uris.iter().map(String::as_str), tasks.into_iter());
        let members = handshake::stateless_members(ends.agent.hello.as_ref()?, takes_tasks);
        let params =
            format!(r#"{{"notifications":{filter},"_meta":{}}}"#, meta::edited(None, |_| false, &members));
        let is_empty = filter.as_object().is_some_and(|filter| filter.is_empty());

        let watch = &mut ends.servers[server].watch;
        if watch.filter.replace(filter) == watch.filter {
            return None;
        }
        watch.replaced.extend(watch.current.take());
        if is_empty {
            return None;
        }
        let id = ends.expect_answer(server, Open::Watch);
        ends.out.tell_server(server, Frame::own(Some(&id), "subscriptions/listen", params));
        id.minted()
    }

    pub(super) fn hear_acknowledgement(&mut self, server: ServerId, params: Node, ends: &mut Ends) {
        let id = meta::get(params, meta::SUBSCRIPTION).and_then(Node::as_number);
        if id.is_none() || id == ends.servers[server].watch.current {
            self.confirm_watch(server, ends);
        }
    }

    /// A subscription has been answered, or a listen has ended. One that was refused is not made again.
    pub(super) fn hear_watch_end(
        &mut self,
        server: ServerId,
        id: u64,
        answer: Result<Answer, String>,
        ends: &mut Ends,
    ) {
        let own = &mut ends.servers[server];
        if own.watch.current.take_if(|current| *current == id).is_none() {
            return;
        }
        match (own.era, answer) {
            (Era::Legacy, _) => {}
            (Era::Stateless, Ok(Answer::Error(error))) => {
                ends.note_lapse(server, &format!("refused to report its changes: {}", error.raw()));
            }
            (Era::Stateless, Ok(Answer::Result(_)) | Err(_)) => {
                own.watch.again_at = Some(ends.now + FIRST_BACKOFF * (1 << own.watch.breaks.min(7)));
                own.watch.breaks += 1;
            }
        }
        self.confirm_watch(server, ends);
    }

    fn confirm_watch(&mut self, server: ServerId, ends: &mut Ends) {
        let watch = &mut ends.servers[server].watch;
        watch.confirm_by = None;
        let (replaced, subscribers) =
            (std::mem::take(&mut watch.replaced), std::mem::take(&mut watch.subscribers));
        for id in replaced {
            if ends.servers[server].open.remove(&id).is_some() {
                ends.cancel_request(server, id, &Json::default());
            }
        }
        subscribers.iter().for_each(|caller| ends.reply(caller, caller.result("")));
        self.acknowledge_listens(ends);
    }

    pub(super) fn tend_watch(
        &mut self,
        server: ServerId,
        catalogue: &mut Catalogue,
        tasks: &mut Tasks,
        ends: &mut Ends,
    ) {
        let own = &mut ends.servers[server];
        if own.watch.confirm_by.is_some_and(|at| at <= ends.now) {
            self.confirm_watch(server, ends);
        } else if own.watch.again_at.take_if(|at| *at <= ends.now).is_some() {
            own.watch.filter = None;
            // Whatever changed meanwhile was not reported.
            List::ALL.into_iter().for_each(|list| own.lists[list].invalidate());
            self.watch(server, tasks, ends);
            catalogue.recheck_lists_of(server, ends);
        }
    }

    /// The server has forgotten what it was asked, and is asked again when it next serves.
    pub(super) fn reset_watch(&mut self, server: ServerId, ends: &mut Ends) {
        let own = &mut ends.servers[server];
        own.open.retain(|_, open| !matches!(open, Open::Watch));
        own.watch = Watch { subscribers: std::mem::take(&mut own.watch.subscribers), ..Watch::default() };
        self.confirm_watch(server, ends);
    }
}

impl Ends {
    /// Returns the last request to subscribe, if there is one.
    fn subscribe_to(&mut self, server: ServerId, uris: &BTreeSet<String>) -> Option<u64> {
        let known = std::mem::take(&mut self.servers[server].watch.uris);
        let mut last = None;
        for uri in known.symmetric_difference(uris) {
            let (id, is_new) = (self.out.mint(), uris.contains(uri));
            let method = if is_new { "resources/subscribe" } else { "resources/unsubscribe" };
            self.out.tell_server(
                server,
                Frame::own(Some(&id.into()), method, format_args!(r#"{{"uri":{}}}"#, quote(uri))),
            );
            last = is_new.then_some(id).or(last);
        }
        last.inspect(|&id| drop(self.servers[server].open.insert(id, Open::Watch)))
    }
}
