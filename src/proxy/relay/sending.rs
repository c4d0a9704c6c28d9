//! Writing a request for its server, and calling one off.

use super::ends::Ends;
use super::request::{AgentRequest, Caller, Method, Routed};
use super::rounds::Rounds;
use super::route::Target;
use super::servers::Open;
use super::{ServerId, Step};
use crate::core::gate::{Permitted, Running};
use crate::core::model::Status;
use crate::core::util::json::{Edit, Json, Node, quote};
use crate::proxy::handshake::Era;
use crate::proxy::wire::{Frame, Id, ServerFrame, applied, lenient_key, rewrite};

/// The most cancelled calls of one server whose late results are still recognised.
const MAX_ABANDONED: usize = 256;

/// A request that has gone to its server, and has not had its answer.
pub(super) struct Sent {
    pub request: AgentRequest,
    /// Absent for requests that neither act nor bring content, which are not judged.
    pub action: Option<Box<Action>>,
    /// The progress token that the server was given.
    pub token: Option<Id>,
    /// Where the server's progress must count on from, after the proxy's own or an earlier round's.
    pub reports: u32,
    /// More than any progress that the agent has been told.
    pub reached: u32,
    /// It has been sent again after its server's session expired.
    pub is_resent: bool,
}

/// One judged call, however many requests it takes.
pub(super) struct Action {
    pub call: Permitted,
    pub running: Running,
    /// How often it has been sent.
    pub rounds: u32,
    /// The server was asked to make a task of it.
    pub wants_task: bool,
    /// The server's task, which the proxy follows for an agent that awaits a result.
    pub task: Option<String>,
    /// The keys of that task's questions that have been put.
    pub asked: Vec<String>,
}

/// What a call that is sent again carries besides its arguments.
#[derive(Default)]
pub(super) struct Round {
    pub state: Option<Json>,
    pub answers: Option<Json>,
}

impl Sent {
    pub fn new(request: AgentRequest, action: Option<Action>) -> Self {
        Self { request, action: action.map(Box::new), token: None, reports: 0, reached: 0, is_resent: false }
    }

    pub fn caller(&self) -> &Caller {
        &self.request.caller
    }

    pub fn task(&self) -> Option<&str> {
        self.action.as_ref()?.task.as_deref()
    }
}

impl Action {
    pub fn new(call: Permitted, running: Running) -> Self {
        Self { call, running, rounds: 0, wants_task: false, task: None, asked: Vec::new() }
    }

    pub fn is_first_round(&self) -> bool {
        self.rounds == 1 && self.task.is_none()
    }
}

/// Whether a member of params belongs to one attempt, and not to what is asked for.
pub(super) fn is_transient(key: Node) -> bool {
    key.text()
        .is_some_and(|key| matches!(&*lenient_key(key), "_meta" | "task" | "requeststate" | "inputresponses"))
}

impl Rounds {
    /// What the server acts on comes from the call that was judged, not from the request.
    pub(super) fn transmit(&mut self, mut sent: Sent, target: &Target, round: Round, ends: &mut Ends) {
        let (server, id) = (target.server, ends.out.mint());
        let task = ends.servers.task_member(&sent.request, target);
        sent.token = token_for(sent.caller(), id);
        let Some(action) = &mut sent.action else { return };
        action.rounds += 1;
        action.wants_task |= task.is_some();
        let request = &sent.request;
        let meta = ends.meta_for(server, request, sent.token.as_ref(), action.wants_task);
        let extras = [
            ("_meta", meta.as_deref().filter(|&meta| meta != "{}")),
            ("task", task.as_deref()),
            ("requestState", round.state.as_ref().map(Json::raw)),
            ("inputResponses", round.answers.as_ref().map(Json::raw)),
        ];
        let extras = extras.into_iter().filter_map(|(key, value)| Some((key, value?)));

        let outgoing = ServerFrame::permitted(&action.call, |arguments| {
            let mut frame = Frame::call(Some(&id.into()), request.caller.method.name());
            if request.caller.method == Method::Routed(Routed::CallTool) {
                let params = request.params.node();
                frame.text(r#","params":{"name":"#).text(&quote(&target.own));
                if params.get("arguments").is_some() {
                    frame.text(r#","arguments":"#).edited(arguments, &[]);
                }
                let is_kept = |key: Node| match &*key.text().unwrap_or_default() {
                    "name" | "arguments" => false,
                    "_meta" => meta.is_none(),
                    _ => !is_transient(key),
                };
                for (key, value) in params.members().filter(|(key, _)| is_kept(*key)) {
                    frame.text(",").text(key.raw()).text(":").edited(value, &[]);
                }
                for (key, value) in extras {
                    frame.text(",\"").text(key).text("\":").text(value);
                }
                frame.text("}");
            } else {
                let own = request.meta().filter(|_| meta.is_none()).map(|own| ("_meta", own.raw()));
                let edits = rewrite(arguments, |_| false, &extras.chain(own).collect::<Vec<_>>());
                frame.text(r#","params":"#).edited(arguments, &edits);
            }
            frame.closed()
        });
        ends.servers[server].has_worked = true;
        ends.servers[server].open.insert(id, Open::Sent(sent));
        ends.out.steps.push_back(Step::ToServer(server, outgoing));
        self.offer_asks(server, ends);
    }
}

impl Ends {
    /// Sends a request that is not judged.
    pub(super) fn pass_on(&mut self, server: ServerId, request: AgentRequest, edits: Vec<Edit>) {
        let id = self.out.mint();
        let sent = Sent { token: token_for(&request.caller, id), ..Sent::new(request, None) };
        let params = applied(sent.request.params.node(), &edits).unwrap_or_default();
        let meta = self.meta_for(server, &sent.request, sent.token.as_ref(), false);
        let meta = meta.map(|meta| rewrite(params.node(), |_| false, &[("_meta", meta)]));
        let frame = Frame::relayed(
            Some(&id.into()),
            sent.caller().method.name(),
            Some(&params),
            &meta.unwrap_or_default(),
        );
        self.servers[server].open.insert(id, Open::Sent(sent));
        self.out.tell_server(server, frame);
    }

    pub(super) fn cancel_sent(&mut self, is_meant: &impl Fn(&Caller) -> bool, notice: &Json) {
        for server in self.servers.ids() {
            let is_named =
                |_: &u64, open: &mut Open| matches!(open, Open::Sent(sent) if is_meant(sent.caller()));
            for (id, open) in self.servers[server].open.extract_if(.., is_named).collect::<Vec<_>>() {
                if let Open::Sent(sent) = open {
                    self.settle(sent.caller().channel, None);
                    self.call_off(server, Some(id), sent, notice);
                }
            }
        }
    }

    /// A server need not answer a cancelled call, so its outcome is recorded now, as unknown. `id` is
    /// the request that the server has open for it, and `notice` the params of the agent's cancellation.
    pub(super) fn call_off(&mut self, server: ServerId, id: Option<u64>, sent: Sent, notice: &Json) {
        if let Some(id) = id {
            self.cancel_request(server, id, notice);
        }
        self.cancel_followed_task(server, &sent);
        let Some(action) = sent.action else { return };
        let abandoned = &mut self.servers[server].abandoned;
        abandoned.truncate(MAX_ABANDONED - 1);
        id.into_iter().for_each(|id| abandoned.push_front((id, action.running.tool.clone())));
        let _nothing_to_deliver = self.session.complete(action.running, Status::Unknown, None);
    }

    pub(super) fn cancel_request(&mut self, server: ServerId, id: u64, notice: &Json) {
        let is_translated = (self.agent.era, self.servers[server].era) != (Era::Legacy, Era::Legacy);
        let edits =
            rewrite(notice.node(), |key| is_translated && key.is("_meta"), &[("requestId", id.to_string())]);
        self.out.tell_server(server, Frame::relayed(None, "notifications/cancelled", Some(notice), &edits));
    }
}

/// Requests on separate exchanges may bear the same token, so theirs become the request's own id.
fn token_for(caller: &Caller, id: u64) -> Option<Id> {
    let token = caller.progress_token.as_ref()?;
    Some(if caller.channel.exchange.is_some() { id.into() } else { token.clone() })
}
