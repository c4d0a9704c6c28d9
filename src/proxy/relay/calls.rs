//! A request's way to its server: judged, perhaps held, and sent.

use std::time::{Duration, Instant};

use serde_json::json;

use super::ends::Ends;
use super::request::{AgentRequest, Caller, Routed};
use super::rounds::Rounds;
use super::route::{Detour, Target};
use super::sending::{Action, Round, Sent, is_transient};
use super::{Relay, ServerId};
use crate::core::gate::Permit;
use crate::core::model::{Refusal, RefusalKind, ToolName};
use crate::core::session::{Held, POLL_INTERVAL, Verdict};
use crate::core::util::json::{Edit, Json, Kind, quote};
use crate::proxy::handshake::Era;
use crate::proxy::wire::{self, Frame, code, merged, mirror, remove_members, replace};

/// How often a held call reports progress, which keeps some clients from giving up on it.
const KEEP_ALIVE: Duration = Duration::from_secs(2);
/// The most calls that wait for a person at once.
const MAX_HOLDS: usize = 256;

/// The calls that wait for a person.
#[derive(Default)]
pub(super) struct Holds {
    pub open: Vec<HeldRequest>,
}

pub(super) struct HeldRequest {
    held: Held,
    routed: Routed,
    request: AgentRequest,
    server: ServerId,
    pub poll_at: Instant,
    report_at: Instant,
    reports: u32,
}

impl Relay {
    pub(super) fn dispatch(&mut self, routed: Routed, mut request: AgentRequest) {
        let name =
            request.subject(routed).filter(|_| routed == Routed::CallTool).and_then(|(_, name)| name.text());
        if let Some(tool) = name.and_then(|name| self.ends.memory_tool(&name)) {
            return self.rounds.use_memory(
                tool,
                tool_arguments(&request, None),
                request,
                &mut self.tasks,
                &mut self.holds,
                &mut self.ends,
            );
        }
        request.caller.as_task = self.ends.servers.is_task_call(&request);
        let target = match self.catalogue.route(routed, &request, &mut self.ends) {
            Ok(target) => target,
            Err(detour) => return self.waiting.take_detour(request, detour, &mut self.ends),
        };
        let server = &self.ends.servers[target.server].name;
        let (tool, arguments) = match routed {
            Routed::CallTool => {
                (ToolName::mcp(server, &target.own), tool_arguments(&request, target.definition.as_ref()))
            }
            Routed::GetPrompt => (ToolName::prompt(server), content_arguments(routed, &request, &target)),
            Routed::ReadResource => {
                (ToolName::resource(server), content_arguments(routed, &request, &target))
            }
            Routed::Subscribe | Routed::Unsubscribe => {
                return self.listens.subscribe(routed, request, target, &mut self.tasks, &mut self.ends);
            }
            Routed::Complete => {
                let edits = respelt(routed, &request, &target);
                return self.ends.pass_on(target.server, request, edits);
            }
        };
        let arguments = match arguments {
            Ok(arguments) => arguments,
            Err(reason) => {
                return self.ends.refuse(request.caller, Some(&tool), RefusalKind::InvalidRequest, &reason);
            }
        };
        let Some(request) = self.past_stateless_steps(request, &target) else { return };
        match self.rounds.propose(
            request.call(tool, arguments).relayed(),
            &mut self.tasks,
            &mut self.holds,
            &mut self.ends,
        ) {
            Verdict::Permit(permit) => self.rounds.send(permit, request, &target, 0, &mut self.ends),
            Verdict::Held(held) => self.holds.hold(held, routed, request, target.server, &mut self.ends),
            Verdict::Refused(refusal) => self.ends.decline(request.caller, &refusal),
        }
    }

    /// The request, if it is a new call that is ready to be judged.
    fn past_stateless_steps(&mut self, request: AgentRequest, target: &Target) -> Option<AgentRequest> {
        if request.caller.era() == Era::Legacy {
            return Some(request);
        }
        let schema = target.definition.as_ref().and_then(|tool| tool.node().get("inputSchema"));
        let marked =
            request.headers.as_ref().map(|headers| mirror::check_marked(headers, &request.params, schema));
        if let Some(Err(reason)) = marked {
            self.ends.reply(&request.caller, request.caller.error(code::HEADER_MISMATCH, &reason, None));
            return None;
        }
        let request =
            self.rounds.unless_retry(request, &mut self.catalogue, &mut self.tasks, &mut self.ends)?;
        self.with_roots_known(target.server, request)
    }

    pub(super) fn poll_holds(&mut self) {
        let due: Vec<_> = self.holds.open.extract_if(.., |hold| hold.poll_at <= self.ends.now).collect();
        due.into_iter().for_each(|hold| self.poll_hold(hold));
    }

    /// A grant is spent only when the call can go at once, to the tool that it was held for.
    fn poll_hold(&mut self, mut hold: HeldRequest) {
        match self.catalogue.route(hold.routed, &hold.request, &mut self.ends) {
            Ok(target) if target.server == hold.server => match self.ends.session.poll(hold.held) {
                Verdict::Permit(permit) => {
                    return self.rounds.send(permit, hold.request, &target, hold.reports, &mut self.ends);
                }
                Verdict::Refused(refusal) => return self.ends.decline(hold.request.caller, &refusal),
                Verdict::Held(held) => hold.held = held,
            },
            Err(Detour::Wait) => {}
            Ok(_) => return self.ends.withdraw(hold, "its name passed to another server while it waited"),
            Err(detour) => {
                self.ends.session.withdraw(hold.held);
                return self.waiting.take_detour(hold.request, detour, &mut self.ends);
            }
        }
        self.holds.keep_alive(&mut hold, &mut self.ends);
        self.holds.open.push(hold);
    }
}

impl Rounds {
    fn send(
        &mut self,
        permit: Permit,
        request: AgentRequest,
        target: &Target,
        reports: u32,
        ends: &mut Ends,
    ) {
        let (call, running) = permit.spend();
        let answers = ends.answers_in(target.server, &request);
        let mut sent = Sent::new(request, Some(Action::new(call, running)));
        sent.reports = reports;
        match answers {
            Ok(answers) => self.transmit(sent, target, Round { state: None, answers }, ends),
            Err(refusal) => ends.fail_unsent(sent, refusal.kind, &refusal.reason),
        }
    }
}

impl Holds {
    fn hold(&mut self, held: Held, routed: Routed, request: AgentRequest, server: ServerId, ends: &mut Ends) {
        let mut hold =
            HeldRequest { held, routed, request, server, poll_at: ends.now, report_at: ends.now, reports: 0 };
        if ends.agent.done || hold.request.caller.has_left {
            return ends.withdraw(hold, "the agent left before anyone approved it");
        }
        if self.open.len() == MAX_HOLDS {
            return ends
                .withdraw(hold, &format!("{MAX_HOLDS} calls already wait for approval, which is the limit"));
        }
        ends.note(&format!("a call is held. {}", waiting_text(&hold.held)));
        self.keep_alive(&mut hold, ends);
        self.open.push(hold);
    }

    fn keep_alive(&mut self, hold: &mut HeldRequest, ends: &mut Ends) {
        // With many calls held, each is polled less often, so that together they cost little.
        hold.poll_at = ends.now + POLL_INTERVAL * (1 + self.open.len() as u32 / 8);
        let Some(token) = hold.request.caller.progress_token.as_ref().filter(|_| ends.now >= hold.report_at)
        else {
            return;
        };
        let (progress, message) = (hold.reports, json!(waiting_text(&hold.held)));
        let params = format_args!(r#"{{"progressToken":{token},"progress":{progress},"message":{message}}}"#);
        ends.out.tell_on(hold.request.caller.channel, Frame::own(None, "notifications/progress", params));
        (hold.report_at, hold.reports) = (ends.now + KEEP_ALIVE, progress + 1);
    }

    pub(super) fn withdraw_holds(&mut self, ends: &mut Ends) {
        for hold in std::mem::take(&mut self.open) {
            ends.withdraw(hold, "the proxy stopped before anyone approved it");
        }
    }

    pub(super) fn cancel_holds(&mut self, is_meant: &impl Fn(&Caller) -> bool, ends: &mut Ends) {
        for hold in self.open.extract_if(.., |hold| is_meant(&hold.request.caller)).collect::<Vec<_>>() {
            ends.session.withdraw(hold.held);
            ends.settle(hold.request.caller.channel, None);
        }
    }
}

impl Ends {
    fn withdraw(&mut self, hold: HeldRequest, reason: &str) {
        self.session.withdraw(hold.held);
        self.decline(hold.request.caller, &Refusal::new(RefusalKind::ApprovalTimeout, reason));
    }
}

fn tool_arguments(request: &AgentRequest, definition: Option<&Json>) -> Result<Json, String> {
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

/// The params as the server will get them, less what differs on every retry.
fn content_arguments(routed: Routed, request: &AgentRequest, target: &Target) -> Result<Json, String> {
    let params = request.params.node();
    params.get("arguments").map_or(Ok(()), |arguments| wire::check_arguments(arguments, None))?;
    let removals = remove_members(params, is_transient);
    Json::parse(params.edited(&merged(removals, respelt(routed, request, target))))
        .map_err(|error| error.to_string())
}

/// The edit that gives a request's subject the name that its server knows.
pub(super) fn respelt(routed: Routed, request: &AgentRequest, target: &Target) -> Vec<Edit> {
    let subject =
        request.subject(routed).map(|(_, subject)| subject).filter(|subject| !subject.is(&target.own));
    subject.map(|subject| replace(subject, quote(&target.own))).into_iter().collect()
}

fn waiting_text(held: &Held) -> String {
    let request = held.request().map(ToString::to_string).unwrap_or_default();
    format!("Waiting for `lodestar approve grant {request}`: {}", held.reason())
}
