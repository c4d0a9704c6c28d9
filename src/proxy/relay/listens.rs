//! The changes that the agent wants to hear of. A legacy agent hears of every list and subscribes to
//! resources one by one; a stateless one names all that it wants in `subscriptions/listen`.

use serde_json::json;

use super::calls::respelt;
use super::ends::Ends;
use super::request::{AgentRequest, Caller, Routed};
use super::route::{Detour, Target};
use super::tasks::Tasks;
use super::{Relay, ServerId};
use crate::core::model::RefusalKind;
use crate::core::util::json::{Edit, Json, Node, quote};
use crate::proxy::handshake::{self, Era};
use crate::proxy::pages::List;
use crate::proxy::wire::{Frame, applied, meta, replace};

/// The most listens at once, and the most resources that one names.
const MAX_LISTENS: usize = 1024;
const MAX_URIS: usize = 1000;

/// The agent's subscriptions.
#[derive(Default)]
pub(super) struct Listens {
    pub open: Vec<Listen>,
}

pub(super) struct Listen {
    caller: Caller,
    lists: Vec<List>,
    pub resources: Vec<Subscription>,
    /// By the ids that the agent knows.
    pub tasks: Vec<String>,
    is_acknowledged: bool,
}

pub(super) struct Subscription {
    pub server: ServerId,
    pub own: String,
    shown: String,
}

impl Relay {
    pub(super) fn listen(&mut self, request: AgentRequest) {
        let params = request.params.clone();
        let filter = params.node().get("notifications");
        let named = |key| {
            filter.and_then(|filter| filter.get(key)).into_iter().flat_map(Node::items).filter_map(Node::text)
        };
        if self.listens.open.len() >= MAX_LISTENS || named("resourceSubscriptions").count() > MAX_URIS {
            let reason = format!("past the limit of {MAX_LISTENS} listens, each with {MAX_URIS} resources");
            return self.ends.refuse(request.caller, None, RefusalKind::InvalidRequest, &reason);
        }
        let mut resources = Vec::new();
        for shown in named("resourceSubscriptions") {
            match self.catalogue.route_uri(&shown, &mut self.ends) {
                Ok(Target { server, own, .. }) => {
                    let is_taken = self.ends.servers[server]
                        .greeting
                        .as_ref()
                        .is_some_and(handshake::takes_subscriptions);
                    resources.extend(is_taken.then(|| Subscription {
                        server,
                        own,
                        shown: shown.into_owned(),
                    }));
                }
                Err(Detour::Wait) => return self.waiting.wait(request, &mut self.ends),
                Err(Detour::NoSuchResource | Detour::Refuse(..)) => {}
            }
        }
        let is_wanted =
            |list: &List| filter.and_then(|filter| filter.get(list.filter())?.as_bool()) == Some(true);
        let lists = List::CHANGING
            .into_iter()
            .filter(|list| is_wanted(list) && self.ends.servers.may_have(*list))
            .collect();
        let tasks = named("taskIds")
            .filter(|shown| self.tasks.known.contains_key(&**shown))
            .map(Into::into)
            .collect();
        self.listens.open.push(Listen {
            caller: request.caller,
            lists,
            resources,
            tasks,
            is_acknowledged: false,
        });
        self.ends
            .servers
            .ids()
            .for_each(|server| self.listens.watch(server, &mut self.tasks, &mut self.ends));
        self.listens.acknowledge_listens(&mut self.ends);
    }
}

impl Listens {
    /// A listen is acknowledged once the servers have taken it up, so that nothing after that is missed.
    pub(super) fn acknowledge_listens(&mut self, ends: &mut Ends) {
        if ends.servers.iter().any(|(_, server)| server.watch.is_pending()) {
            return;
        }
        let mut frames = Vec::new();
        for listen in self.open.iter_mut().filter(|listen| !listen.is_acknowledged) {
            listen.is_acknowledged = true;
            let uris = listen.resources.iter().map(|subscription| subscription.shown.as_str());
            let accepted = filter_of(&listen.lists, uris, listen.tasks.iter().map(String::as_str));
            let params = format!(
                r#"{{"_meta":{{"{}":{}}},"notifications":{accepted}}}"#,
                meta::SUBSCRIPTION,
                listen.caller.id
            );
            frames.push((
                listen.caller.channel,
                Frame::own(None, "notifications/subscriptions/acknowledged", params),
            ));
        }
        frames.into_iter().for_each(|(channel, frame)| ends.out.tell_on(channel, frame));
    }

    pub(super) fn cancel_listens(
        &mut self,
        is_meant: &impl Fn(&Caller) -> bool,
        tasks: &mut Tasks,
        ends: &mut Ends,
    ) {
        let ended: Vec<_> = self.open.extract_if(.., |listen| is_meant(&listen.caller)).collect();
        ended.iter().for_each(|listen| ends.settle(listen.caller.channel, None));
        if !ended.is_empty() {
            ends.servers.ids().for_each(|server| self.watch(server, tasks, ends));
        }
    }

    pub(super) fn end_listens(&mut self, ends: &mut Ends) {
        for Listen { caller, .. } in std::mem::take(&mut self.open) {
            let last = caller.result(format_args!(r#","_meta":{{"{}":{}}}"#, meta::SUBSCRIPTION, caller.id));
            ends.reply(&caller, last);
        }
    }

    /// Sends a notification, with `edits`, on every listen that wants it.
    pub(super) fn tell_listeners(
        &mut self,
        method: &str,
        params: &Json,
        edits: &[Edit],
        wants_it: impl Fn(&Listen) -> bool,
        ends: &mut Ends,
    ) {
        let Ok(params) = applied(params.node(), edits) else { return };
        let listens = self.open.iter().filter(|listen| listen.is_acknowledged && wants_it(listen));
        let frames = listens.map(|Listen { caller, .. }| {
            let edits =
                meta::rewritten(params.node(), |_| false, &[(meta::SUBSCRIPTION, caller.id.to_string())]);
            (caller.channel, Frame::relayed(None, method, Some(&params), &edits))
        });
        frames.collect::<Vec<_>>().into_iter().for_each(|(channel, frame)| ends.out.tell_on(channel, frame));
    }

    pub(super) fn tell_of_change(&mut self, notice: &str, ends: &mut Ends) {
        if ends.agent.era == Era::Legacy && ends.agent.greeted {
            ends.out.tell_agent(Frame::relayed(None, notice, None, &[]));
        }
        let wants_it = |listen: &Listen| listen.lists.iter().any(|list| list.change_notice() == notice);
        self.tell_listeners(notice, &Json::default(), &[], wants_it, ends);
    }

    /// A resource has changed. It may lie under the one that was subscribed to.
    pub(super) fn hear_update(&mut self, server: ServerId, method: &str, params: &Json, ends: &mut Ends) {
        let Some(own) = params.node().get_text("uri") else { return };
        let is_for_it = |it: &Subscription| it.server == server && own.starts_with(&it.own);
        let mut listened = self.open.iter().flat_map(|listen| &listen.resources);
        let shown = (ends.servers[server].subscriptions.get(&*own))
            .or_else(|| listened.find(|it| it.server == server && it.own == own).map(|it| &it.shown));
        let shown = shown.filter(|shown| **shown != own).map(|shown| quote(shown));
        let Ok(params) = ends.screened(params) else { return };
        let uri = params.node().get("uri").zip(shown).map(|(uri, shown)| replace(uri, shown));
        self.tell_listeners(
            method,
            &params,
            uri.as_slice(),
            |listen| listen.resources.iter().any(is_for_it),
            ends,
        );
        if let (Era::Legacy, Ok(params)) = (ends.agent.era, applied(params.node(), uri.as_slice())) {
            let edits =
                meta::rewritten(params.node(), |key| key.is(meta::SUBSCRIPTION), &[] as &[(&str, &str)]);
            ends.out.tell_agent(Frame::relayed(None, method, Some(&params), &edits));
        }
    }

    /// A legacy agent's `resources/subscribe` or `resources/unsubscribe`.
    pub(super) fn subscribe(
        &mut self,
        routed: Routed,
        request: AgentRequest,
        target: Target,
        tasks: &mut Tasks,
        ends: &mut Ends,
    ) {
        let edits = respelt(routed, &request, &target);
        let shown = request.subject(routed).and_then(|(_, subject)| subject.text()).unwrap_or_default();
        let own = &mut ends.servers[target.server];
        if routed == Routed::Subscribe {
            own.subscriptions.insert(target.own.clone(), shown.into_owned());
        } else {
            own.subscriptions.remove(&target.own);
        }
        if own.era == Era::Stateless {
            own.watch.subscribers.push(request.caller);
            return self.watch(target.server, tasks, ends);
        }
        own.watch.uris = own.subscriptions.keys().cloned().collect();
        ends.pass_on(target.server, request, edits);
    }
}

/// The `notifications` of a listen or of its acknowledgement.
pub(super) fn filter_of<'a>(
    lists: &[List],
    uris: impl Iterator<Item = &'a str>,
    tasks: impl Iterator<Item = &'a str>,
) -> serde_json::Value {
    let named = [("resourceSubscriptions", uris.collect::<Vec<_>>()), ("taskIds", tasks.collect())];
    let named =
        named.into_iter().filter(|(_, names)| !names.is_empty()).map(|(key, names)| (key, json!(names)));
    lists.iter().map(|list| (list.filter(), json!(true))).chain(named).collect()
}
