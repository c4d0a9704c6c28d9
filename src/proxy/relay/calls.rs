//! A request's way to its server and back: judged, perhaps held, sent, and its result recorded.

use std::time::{Duration, Instant};

use serde_json::json;

use super::request::{Caller, Method, Request, Routed};
use super::route::{Detour, Target};
use super::servers::Open;
use super::{Relay, ServerId};
use crate::core::gate::{Permit, Running};
use crate::core::json::{Edit, Json, Kind, Node, quote};
use crate::core::model::{Refusal, RefusalKind, Status, ToolName};
use crate::core::session::{Held, POLL_INTERVAL, Verdict};
use crate::proxy::wire::{self, Answer, Frame, merged, remove_members, replace};

/// How often a held call reports progress, which keeps some clients from giving up on it.
const KEEP_ALIVE: Duration = Duration::from_secs(2);
/// The most cancelled calls of one server whose late results are still recognised.
const MAX_ABANDONED: usize = 256;
/// The most calls that wait for a person at once.
const MAX_HOLDS: usize = 256;

pub(super) struct Hold {
    held: Held,
    routed: Routed,
    request: Request,
    server: ServerId,
    pub poll_at: Instant,
    report_at: Instant,
    reports: u32,
}

/// A request that its server has not answered.
pub(super) struct Sent {
    pub caller: Caller,
    /// Absent for requests that neither act nor bring content, which are not judged.
    pub running: Option<Running>,
    /// How many progress reports the proxy made itself. The server's must count on from there.
    pub reports: u32,
}

impl Relay {
    pub(super) fn dispatch(&mut self, routed: Routed, request: Request) {
        let name =
            request.subject(routed).filter(|_| routed == Routed::CallTool).and_then(|(_, name)| name.text());
        if let Some(tool) = name.and_then(|name| self.memory_tool(&name)) {
            return self.use_memory(tool, tool_arguments(&request, None), request);
        }
        let target = match self.route(routed, &request) {
            Ok(target) => target,
            Err(detour) => return self.take_detour(request, detour),
        };
        let server = &self.servers[target.server].name;
        let (tool, arguments) = match routed {
            Routed::CallTool => {
                (ToolName::mcp(server, &target.own), tool_arguments(&request, target.definition.as_ref()))
            }
            Routed::GetPrompt => (ToolName::prompt(server), content_arguments(routed, &request, &target)),
            Routed::ReadResource => {
                (ToolName::resource(server), content_arguments(routed, &request, &target))
            }
            Routed::Subscribe | Routed::Unsubscribe | Routed::Complete => {
                return self.pass_on(routed, request, target);
            }
        };
        let arguments = match arguments {
            Ok(arguments) => arguments,
            Err(reason) => {
                return self.refuse(request.caller, Some(&tool), RefusalKind::InvalidRequest, &reason);
            }
        };
        match self.session.propose(request.call(tool, arguments)) {
            Verdict::Permit(permit) => self.send(permit, routed, request, &target, 0),
            Verdict::Held(held) => self.hold(held, routed, request, target.server),
            Verdict::Refused(refusal) => self.decline(request.caller, &refusal),
        }
    }

    /// What the server acts on comes from the permit, not from the request.
    fn send(&mut self, permit: Permit, routed: Routed, request: Request, target: &Target, reports: u32) {
        let (call, running) = permit.spend();
        let id = self.mint();
        let mut frame = Frame::call(Some(&id.into()), request.caller.method.name());
        let params = request.params.node();
        if routed == Routed::CallTool {
            frame.text(r#","params":{"name":"#).text(&quote(&target.own));
            if params.get("arguments").is_some() {
                frame.text(r#","arguments":"#).edited(call.arguments.node(), &[]);
            }
            let is_extra = |key: &Node| !["name", "arguments", "task"].iter().any(|name| key.is(name));
            for (key, value) in params.members().filter(|(key, _)| is_extra(key)) {
                frame.text(",").text(key.raw()).text(":").edited(value, &[]);
            }
            frame.text("}");
        } else {
            let end = call.arguments.node().span().end - 1;
            let meta = request
                .meta()
                .map(|meta| Edit { span: end..end, text: format!(r#","_meta":{}"#, meta.raw()) });
            frame.text(r#","params":"#).edited(call.arguments.node(), meta.as_slice());
        }
        let sent = Sent { caller: request.caller, running: Some(running), reports };
        self.servers[target.server].open.insert(id, Open::Sent(sent));
        self.tell_server(target.server, frame.closed());
    }

    fn pass_on(&mut self, routed: Routed, request: Request, target: Target) {
        let edits = respelt(routed, &request, &target);
        let shown = request.subject(routed).and_then(|(_, subject)| subject.text()).unwrap_or_default();
        let subscriptions = &mut self.servers[target.server].subscriptions;
        if routed == Routed::Subscribe {
            subscriptions.insert(target.own, shown.into_owned());
        } else if routed == Routed::Unsubscribe {
            subscriptions.remove(&target.own);
        }
        let method = request.caller.method.name();
        let id = self.expect_answer(
            target.server,
            Open::Sent(Sent { caller: request.caller, running: None, reports: 0 }),
        );
        self.tell_server(target.server, Frame::relayed(Some(&id), method, Some(&request.params), &edits));
    }

    fn hold(&mut self, held: Held, routed: Routed, request: Request, server: ServerId) {
        let mut hold =
            Hold { held, routed, request, server, poll_at: self.now, report_at: self.now, reports: 0 };
        if self.agent.done {
            return self.withdraw(hold, "the agent left before anyone approved it");
        }
        if self.holds.len() == MAX_HOLDS {
            return self
                .withdraw(hold, &format!("{MAX_HOLDS} calls already wait for approval, which is the limit"));
        }
        self.note(&format!("a call is held. {}", waiting_text(&hold.held)));
        self.keep_alive(&mut hold);
        self.holds.push(hold);
    }

    fn keep_alive(&mut self, hold: &mut Hold) {
        // With many calls held, each is polled less often, so that together they cost little.
        hold.poll_at = self.now + POLL_INTERVAL * (1 + self.holds.len() as u32 / 8);
        let Some(token) = hold.request.caller.progress_token.as_ref().filter(|_| self.now >= hold.report_at)
        else {
            return;
        };
        let (progress, message) = (hold.reports, json!(waiting_text(&hold.held)));
        let params = format_args!(r#"{{"progressToken":{token},"progress":{progress},"message":{message}}}"#);
        self.tell_on(hold.request.caller.channel, Frame::own(None, "notifications/progress", params));
        (hold.report_at, hold.reports) = (self.now + KEEP_ALIVE, progress + 1);
    }

    pub(super) fn poll_holds(&mut self) {
        let due: Vec<_> = self.holds.extract_if(.., |hold| hold.poll_at <= self.now).collect();
        due.into_iter().for_each(|hold| self.poll_hold(hold));
    }

    /// A grant is spent only when the call can go at once, to the tool that it was held for.
    fn poll_hold(&mut self, mut hold: Hold) {
        match self.route(hold.routed, &hold.request) {
            Ok(target) if target.server == hold.server => match self.session.poll(hold.held) {
                Verdict::Permit(permit) => {
                    return self.send(permit, hold.routed, hold.request, &target, hold.reports);
                }
                Verdict::Refused(refusal) => return self.decline(hold.request.caller, &refusal),
                Verdict::Held(held) => hold.held = held,
            },
            Err(Detour::Wait) => {}
            Ok(_) => return self.withdraw(hold, "its name passed to another server while it waited"),
            Err(detour) => {
                self.session.withdraw(hold.held);
                return self.take_detour(hold.request, detour);
            }
        }
        self.keep_alive(&mut hold);
        self.holds.push(hold);
    }

    fn withdraw(&mut self, hold: Hold, reason: &str) {
        self.session.withdraw(hold.held);
        self.decline(hold.request.caller, &Refusal::new(RefusalKind::ApprovalTimeout, reason));
    }

    pub(super) fn withdraw_holds(&mut self) {
        for hold in std::mem::take(&mut self.holds) {
            self.withdraw(hold, "the proxy stopped before anyone approved it");
        }
    }

    pub(super) fn cancel_holds(&mut self, id: Node) {
        for hold in self.holds.extract_if(.., |hold| hold.request.caller.id.is(id)).collect::<Vec<_>>() {
            self.session.withdraw(hold.held);
            self.settle(hold.request.caller.channel, None);
        }
    }

    /// A server need not answer a cancelled call, so its outcome is recorded now, as unknown.
    pub(super) fn cancel_sent(&mut self, server: ServerId, id: Node, params: &Json) {
        let is_named = |_: &u64, open: &mut Open| matches!(open, Open::Sent(sent) if sent.caller.id.is(id));
        for (own_id, open) in self.servers[server].open.extract_if(.., is_named).collect::<Vec<_>>() {
            let Open::Sent(Sent { caller, running, .. }) = open else { continue };
            let edits = [replace(id, own_id.to_string())];
            self.tell_server(server, Frame::relayed(None, "notifications/cancelled", Some(params), &edits));
            self.settle(caller.channel, None);
            let Some(running) = running else { continue };
            let abandoned = &mut self.servers[server].abandoned;
            abandoned.truncate(MAX_ABANDONED - 1);
            abandoned.push_front((own_id, running.tool.clone()));
            let _nothing_to_deliver = self.session.complete(running, Status::Unknown, None);
        }
    }

    pub(super) fn hear_result(&mut self, server: ServerId, sent: Sent, answer: &Answer) {
        let body = answer.body().node();
        let failed =
            matches!(answer, Answer::Error(_)) || body.get("isError").and_then(Node::as_bool) == Some(true);
        let delivery = match sent.running {
            Some(running) => {
                self.servers[server].crashes = 0;
                self.session.complete(
                    running,
                    if failed { Status::Failure } else { Status::Success },
                    Some(body),
                )
            }
            None => self.session.screen(body),
        };
        match super::inbound::edits_for(delivery, body) {
            Ok(edits) => {
                let edits = merged(edits, self.mark_links(server, body));
                self.reply(&sent.caller, Frame::answer(&sent.caller.id, answer, &edits));
            }
            Err(refusal) => self.decline(sent.caller, &refusal),
        }
    }

    /// No usable answer will come. `what` follows the server's name.
    pub(super) fn fail_sent(&mut self, server: ServerId, sent: Sent, what: &str) {
        let mut reason =
            format!("the server {} {}", self.servers[server].name, self.session.screen_text(what));
        if sent.caller.method == Method::Routed(Routed::CallTool) {
            reason +=
                ". The call was sent, and may or may not have had its effect: check before making it again";
        }
        let mut refusal = Refusal::new(RefusalKind::ExecutionFailed, reason);
        if let Some(running) = sent.running {
            refusal = refusal.of(&running.tool, &running.action);
            let _nothing_to_deliver = self.session.complete(running, Status::Unknown, None);
        }
        self.decline(sent.caller, &refusal);
    }

    pub(super) fn fail_open_requests(&mut self, server: ServerId, what: &str) {
        for open in std::mem::take(&mut self.servers[server].open).into_values() {
            if let Open::Sent(sent) = open {
                self.fail_sent(server, sent, what);
            }
        }
    }
}

fn tool_arguments(request: &Request, definition: Option<&Json>) -> Result<Json, String> {
    let Some(arguments) = request.params.node().get("arguments").filter(|given| given.kind() != Kind::Null)
    else {
        return Ok(Json::default());
    };
    if arguments.kind() != Kind::Object {
        return Err("a tool's arguments must be an object".to_owned());
    }
    let schema = definition.and_then(|definition| definition.node().get("inputSchema"));
    wire::check_arguments(arguments, schema)?;
    Ok(arguments.to_json())
}

/// The params as the server will get them, less `_meta`, which differs on every retry.
fn content_arguments(routed: Routed, request: &Request, target: &Target) -> Result<Json, String> {
    let params = request.params.node();
    params.get("arguments").map_or(Ok(()), |arguments| wire::check_arguments(arguments, None))?;
    let removals = remove_members(params, |key| key.is("_meta") || key.is("task"));
    Json::parse(params.edited(&merged(removals, respelt(routed, request, target))))
        .map_err(|error| error.to_string())
}

/// The edit that gives a request's subject the name that its server knows.
fn respelt(routed: Routed, request: &Request, target: &Target) -> Vec<Edit> {
    let subject =
        request.subject(routed).map(|(_, subject)| subject).filter(|subject| !subject.is(&target.own));
    subject.map(|subject| replace(subject, quote(&target.own))).into_iter().collect()
}

fn waiting_text(held: &Held) -> String {
    let request = held.request().map(ToString::to_string).unwrap_or_default();
    format!("Waiting for `lodestar approve grant {request}`: {}", held.reason())
}
