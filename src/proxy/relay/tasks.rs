//! Tasks that the agent follows itself. A task's output is the outcome of the call that made it,
//! and is scanned and recorded as that, by whichever message it arrives.

use std::collections::BTreeMap;
use std::ops::Range;

use super::ServerId;
use super::agent::Waiting;
use super::catalogue::Catalogue;
use super::ends::Ends;
use super::follow::outcome_of;
use super::inbound::edits_for;
use super::listens::Listens;
use super::questions::input_requests;
use super::request::{AgentRequest, Caller, Method, Routed, TaskMethod};
use super::results::status_of;
use super::rounds::Rounds;
use super::route::Target;
use super::sending::Sent;
use super::servers::Servers;
use crate::core::gate::Running;
use crate::core::model::{Digest, Refusal, RefusalKind, Status, ToolName};
use crate::core::util::json::{Edit, Json, Kind, Node, quote};
use crate::proxy::handshake::{Era, TASKS_EXTENSION, declared};
use crate::proxy::wire::{Answer, Frame, code, merged, meta, replace};

/// The most tasks that are remembered. Past it the oldest is forgotten, one that has ended first.
const MAX_TASKS: usize = 4096;
const MAX_TASK_ID: usize = 1000;
const RELATED: &str = "io.modelcontextprotocol/related-task";
/// The members of a task's report that are no news to read, so long as they are short.
const BOOKKEEPING: [&str; 5] = ["taskId", "status", "createdAt", "lastUpdatedAt", "resultType"];
const MAX_BOOKKEEPING: usize = 64;

/// Each task under the id that the agent knows it by.
#[derive(Default)]
pub(super) struct Tasks {
    pub known: BTreeMap<String, Task>,
}

pub(super) struct Task {
    pub server: ServerId,
    pub own: String,
    tool: ToolName,
    /// Present until the call's outcome is recorded.
    running: Option<Running>,
    /// Whether its output is masked only when its call ends, and so cannot be shown again.
    shows_settings: bool,
    number: u64,
    capabilities: Option<Json>,
    /// What was last recorded of its words and of its output, so that polling adds nothing.
    said: Option<Digest>,
    output: Option<Digest>,
    /// Its last questions, and those as the agent may see them.
    questions: Option<(Digest, String)>,
}

impl Task {
    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }
}

impl Rounds {
    /// A server has answered a call with a task.
    pub(super) fn hear_task(
        &mut self,
        server: ServerId,
        mut sent: Sent,
        result: &Json,
        catalogue: &mut Catalogue,
        tasks: &mut Tasks,
        ends: &mut Ends,
    ) {
        let (era, capabilities) = (ends.servers[server].era, ends.capabilities(Some(sent.caller())));
        let report = if era == Era::Legacy { result.node().get("task") } else { Some(result.node()) };
        let own = report.and_then(|report| report.get_text("taskId")).filter(|id| id.len() <= MAX_TASK_ID);
        let Some(own) = own.map(|own| own.into_owned()) else {
            return ends.fail_sent(server, sent, "made a task with no usable id");
        };
        let takes_it = match (era, sent.caller().era()) {
            (Era::Legacy, Era::Legacy) => sent.caller().as_task,
            (Era::Stateless, Era::Stateless) => takes_tasks(capabilities.as_ref()),
            (Era::Legacy, Era::Stateless) | (Era::Stateless, Era::Legacy) => false,
        };
        let Some(action) = sent.action.take_if(|_| takes_it) else {
            sent.action.iter_mut().for_each(|action| action.task = Some(own.clone()));
            return self.poll_task(server, sent, None, ends);
        };
        tasks.make_room_for_task(ends);
        let is_fit = !tasks.known.contains_key(&own) && ends.session.screen().text(&own) == own;
        let shown = if is_fit { own.clone() } else { hex::encode(rand::random::<[u8; 16]>()) };
        let shows_settings = action.running.shows_settings();
        let (tool, running, number) = (action.running.tool.clone(), Some(action.running), ends.out.mint());
        let task = Task {
            server,
            own,
            tool,
            running,
            shows_settings,
            number,
            capabilities,
            said: None,
            output: None,
            questions: None,
        };
        tasks.known.insert(shown.clone(), task);
        let edits = tasks.vet_report(&shown, result.node(), catalogue, ends);
        ends.answer_about_task(server, sent.request.caller, &Answer::Result(result.clone()), edits);
    }
}

impl Listens {
    /// A server says, unasked, how a task stands.
    pub(super) fn hear_task_notice(
        &mut self,
        server: ServerId,
        method: &str,
        params: &Json,
        catalogue: &mut Catalogue,
        tasks: &mut Tasks,
        ends: &mut Ends,
    ) {
        let Some(shown) = tasks.shown_task(server, params.node()) else { return };
        let Ok(edits) = tasks.vet_report(&shown, params.node(), catalogue, ends) else { return };
        match ends.servers[server].era {
            Era::Legacy => ends.out.tell_agent(Frame::relayed(None, method, Some(params), &edits)),
            Era::Stateless => {
                self.tell_listeners(method, params, &edits, |listen| listen.tasks.contains(&shown), ends)
            }
        }
    }
}

impl Tasks {
    fn make_room_for_task(&mut self, ends: &mut Ends) {
        let oldest = self.known.iter().min_by_key(|(_, task)| (task.is_running(), task.number));
        if let Some(shown) = oldest.filter(|_| self.known.len() >= MAX_TASKS).map(|(shown, _)| shown.clone())
        {
            self.end_task(&shown, ends);
            self.known.remove(&shown);
        }
    }

    pub(super) fn dispatch_task(
        &mut self,
        method: TaskMethod,
        request: AgentRequest,
        waiting: &mut Waiting,
        ends: &mut Ends,
    ) {
        let caller = &request.caller;
        if caller.era() == Era::Stateless && !takes_tasks(ends.capabilities(Some(caller)).as_ref()) {
            let data = serde_json::json!({"requiredCapabilities": {"extensions": {TASKS_EXTENSION: {}}}});
            let reason = format!("{} needs the extension {TASKS_EXTENSION}", caller.method.name());
            return ends.reply(caller, caller.error(code::MISSING_CAPABILITY, &reason, Some(data)));
        }
        if !ends.servers.iter().any(|(_, server)| server.has_tasks(caller.era())) && self.known.is_empty() {
            let refusal = ends.session.refuse(None, RefusalKind::InvalidRequest, "no server here has tasks");
            return ends.reply(caller, caller.error(code::METHOD_NOT_FOUND, &refusal.reason, None));
        }
        if method == TaskMethod::List {
            return self.list_tasks(request, waiting, ends);
        }
        let named = request.params.node().get("taskId");
        let Some((named, task)) = named.and_then(|named| Some((named, self.known.get(&*named.text()?)?)))
        else {
            return ends.refuse(
                request.caller,
                None,
                RefusalKind::InvalidRequest,
                "no call here made this task",
            );
        };
        let (server, mut edits) = (task.server, vec![replace(named, quote(&task.own))]);
        if let Err(detour) = ends.check_server(server, || None) {
            return waiting.take_detour(request, detour, ends);
        }
        match (ends.answers_in(server, &request), request.params.node().get("inputResponses")) {
            (Ok(Some(vetted)), Some(given)) => edits = merged(edits, [replace(given, vetted.raw())]),
            (Ok(_), _) => {}
            (Err(refusal), _) => return ends.decline(request.caller, &refusal),
        }
        ends.pass_on(server, request, edits);
    }

    pub(super) fn hear_task_answer(
        &mut self,
        server: ServerId,
        method: TaskMethod,
        sent: Sent,
        answer: &Answer,
        catalogue: &mut Catalogue,
        ends: &mut Ends,
    ) {
        let shown = sent.request.params.node().get_text("taskId").unwrap_or_default().into_owned();
        let body = answer.body().node();
        let edits = match (method, answer) {
            (TaskMethod::Result, _) => self
                .vet_output(&shown, answer, catalogue, ends)
                .map(|it| merged(it, ends.renamed(&shown, body))),
            (_, Answer::Error(_)) => edits_for(ends.session.screen().content(body), body),
            (TaskMethod::List, Answer::Result(_)) => self.vet_listing(server, body, catalogue, ends),
            (TaskMethod::Get | TaskMethod::Update | TaskMethod::Cancel, Answer::Result(_)) => {
                self.vet_report(&shown, body, catalogue, ends)
            }
        };
        ends.answer_about_task(server, sent.request.caller, answer, edits);
    }

    /// A server that has restarted may use an id again, and then means its latest task.
    pub(super) fn shown_task(&self, server: ServerId, report: Node) -> Option<String> {
        let own = report.get_text("taskId")?;
        let named = self.known.iter().filter(|(_, task)| task.server == server && task.own == own);
        named.max_by_key(|(_, task)| task.number).map(|(shown, _)| shown.clone())
    }

    /// The edits for a report of how a task stands, which may hold its output or its questions.
    pub(super) fn vet_report(
        &mut self,
        shown: &str,
        body: Node,
        catalogue: &mut Catalogue,
        ends: &mut Ends,
    ) -> Vetted {
        let report = body.get("task").unwrap_or(body);
        let (mut edits, outcome) = (ends.renamed(shown, body), outcome_of(report));
        if let Some(outcome) = &outcome {
            edits.extend(self.vet_output(shown, outcome, catalogue, ends)?);
        } else if report.get("status").is_some_and(|status| status.is("cancelled")) {
            self.end_task(shown, ends);
        }
        let requests = report.get("inputRequests");
        if let Some(requests) = requests {
            edits.push(replace(requests, self.vet_task_questions(shown, requests, ends)?));
        }
        let vetted = [outcome.as_ref().map(|outcome| outcome.body().node()), requests];
        let said = words_in(body, &vetted.into_iter().flatten().map(Node::span).collect::<Vec<_>>());
        let said = (!said.is_empty()).then(|| Digest::of(&said));
        let Some(task) = self.known.get_mut(shown).filter(|task| said.is_some() && task.said != said) else {
            return Ok(merged(edits, edits_for(ends.session.screen().content(body), body)?));
        };
        let own_edits = edits_for(ends.session.contents().observe(&task.tool, "task", body), body)?;
        task.said = said;
        Ok(merged(edits, own_edits))
    }

    fn vet_output(
        &mut self,
        shown: &str,
        outcome: &Answer,
        catalogue: &mut Catalogue,
        ends: &mut Ends,
    ) -> Vetted {
        let Some(task) = self.known.get_mut(shown) else {
            return Err(Box::new(Refusal::new(RefusalKind::InvalidRequest, "this task has been forgotten")));
        };
        let (server, output) = (task.server, outcome.body().node());
        let is_new = task.output.replace(output.digest()) != task.output;
        let delivery = match task.running.take() {
            Some(running) => ends.session.complete(running, status_of(outcome), Some(output)),
            None if task.shows_settings => {
                let reason = "this task's result is shown only once; make the call again";
                return Err(Box::new(Refusal::new(RefusalKind::ResultBlocked, reason)));
            }
            None if is_new => ends.session.contents().observe(&task.tool, "task", output),
            None => ends.session.screen().result(output),
        };
        // What could not be recorded is not let through as a mere repeat.
        let edits = edits_for(delivery, output).inspect_err(|_| task.output = None)?;
        Ok(merged(edits, catalogue.mark_links(server, output, ends)))
    }

    fn vet_task_questions(
        &mut self,
        shown: &str,
        requests: Node,
        ends: &mut Ends,
    ) -> Result<String, Box<Refusal>> {
        let Some(task) = self.known.get(shown) else { return Ok("{}".to_owned()) };
        let (server, capabilities, digest) = (task.server, task.capabilities.clone(), requests.digest());
        if let Some((_, vetted)) = task.questions.as_ref().filter(|(seen, _)| *seen == digest) {
            return Ok(vetted.clone());
        }
        let questions = ends.vet_questions(server, requests.members(), capabilities.as_ref());
        let questions = questions.map_err(|objection| Box::new(objection.into_refusal()))?;
        let vetted = input_requests(questions.iter().map(|(key, question)| (key.as_str(), question)));
        self.known
            .get_mut(shown)
            .into_iter()
            .for_each(|task| task.questions = Some((digest, vetted.clone())));
        Ok(vetted)
    }

    /// No output is expected any more. Should one come, it is still recorded as read.
    fn end_task(&mut self, shown: &str, ends: &mut Ends) {
        if let Some(running) = self.known.get_mut(shown).and_then(|task| task.running.take()) {
            let _nothing_to_deliver = ends.session.complete(running, Status::Unknown, None);
        }
    }

    pub(super) fn end_tasks(&mut self, is_meant: impl Fn(&Task) -> bool, ends: &mut Ends) {
        let meant = self.known.iter().filter(|(_, task)| is_meant(task)).map(|(shown, _)| shown.clone());
        meant.collect::<Vec<_>>().iter().for_each(|shown| self.end_task(shown, ends));
    }
}

impl Ends {
    fn answer_about_task(&mut self, server: ServerId, caller: Caller, answer: &Answer, edits: Vetted) {
        match edits {
            Ok(edits) => {
                self.reply(&caller, self.translated(&caller, self.servers[server].era, answer, edits))
            }
            Err(refusal) => self.decline(caller, &refusal),
        }
    }

    /// The edits that give a task the id that the agent knows.
    fn renamed(&self, shown: &str, body: Node) -> Vec<Edit> {
        let holders = [Some(body), body.get("task"), meta::get(body, RELATED)].into_iter().flatten();
        let ids = holders.filter_map(|holder| holder.get("taskId")).filter(|id| !id.is(shown));
        ids.map(|id| replace(id, quote(shown))).collect()
    }
}

impl Servers {
    pub(super) fn is_task_call(&self, request: &AgentRequest) -> bool {
        let has_tasks = || self.iter().any(|(_, server)| server.has_tasks(Era::Legacy));
        (request.caller.era(), request.caller.method) == (Era::Legacy, Method::Routed(Routed::CallTool))
            && request.params.node().get("task").is_some()
            && has_tasks()
    }

    /// The `task` of a call to a legacy server: the agent's, or the proxy's for a tool that needs one.
    pub(super) fn task_member(&self, request: &AgentRequest, target: &Target) -> Option<String> {
        let support = declared(target.definition.as_ref()?.node(), &["execution", "taskSupport"]);
        let is_required = support.is_some_and(|support| support.is("required"));
        if !(request.caller.as_task || is_required) || !self[target.server].has_tasks(Era::Legacy) {
            return None;
        }
        let own = request.params.node().get("task").filter(|_| request.caller.as_task);
        Some(own.map_or("{}", Node::raw).to_owned())
    }
}

pub(super) type Vetted = Result<Vec<Edit>, Box<Refusal>>;

fn takes_tasks(capabilities: Option<&Json>) -> bool {
    capabilities
        .is_some_and(|capabilities| declared(capabilities.node(), &["extensions", TASKS_EXTENSION]).is_some())
}

/// The text in a report besides its bookkeeping and the stretches that are `vetted` by themselves.
fn words_in(report: Node, vetted: &[Range<usize>]) -> String {
    let members = report.members().filter(|(_, value)| !vetted.contains(&value.span()));
    let words = members.map(|(key, value)| match (&*key.text().unwrap_or_default(), value.kind()) {
        ("task" | "_meta" | RELATED, Kind::Object) => words_in(value, vetted),
        (meta::SERVER | meta::SUBSCRIPTION, _) | (_, Kind::Null | Kind::Bool | Kind::Number) => String::new(),
        (key, _) if BOOKKEEPING.contains(&key) && value.raw().len() <= MAX_BOOKKEEPING => String::new(),
        _ => value.raw().to_owned(),
    });
    words.collect()
}
