//! One run of a hook: read the payload, tell the session, answer the client.

use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::adapters::{Adapter, Event, Outcome, Past, Payload, Use};
use super::pass::{Conversation, Pass};
use super::prompts::notes::Notes;
use super::prompts::{Answers, Ground, Question, briefing};
use super::shells::{self, Scripts};
use super::switches::{self, Owner};
use super::{Client, managed, masks, once, proxied};
use crate::core::config::{ConfigError, Exemption, Project, Setup};
use crate::core::gate::{self, Facts, Moment, Permitted, Rulebook};
use crate::core::home::Home;
use crate::core::home::stop::KillSwitch;
use crate::core::log::Place;
use crate::core::log::state::State;
use crate::core::model::{
    Call, Digest, Door, Effect, Refusal, RefusalKind, SessionId, Status, Time, ToolName,
};
use crate::core::scan::Screening;
use crate::core::session::{Author, Delivery, Session, SessionError, Verdict};
use crate::core::util::json::{Fault, Json, MAX_BYTES, Node, ParseError, abridge};
use crate::core::util::lineage::Process;
use crate::hooks::files::{has_flag, has_hooks, user_file};
use crate::sandbox::bridge::{ConfinedHook, HOOK_WORDS};

/// What is left of the client's timeout for starting, recording and answering.
const MARGIN: Duration = Duration::from_secs(5);

/// The conversation that `doctor`'s calls claim to be from.
pub const PROBE_SESSION: &str = "lodestar-doctor";

/// The source, in the log, of what a client attaches to a prompt.
const ATTACHED: &str = "builtin.attachment";

/// Stands before the shape of a payload that was too large to keep. No JSON starts so.
const TOO_LARGE: &[u8] = b"\0";

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Hook {
    pub client: Client,
    pub config: Option<PathBuf>,
    /// Lodestar's folder, if not the one that the environment names.
    pub home: Option<PathBuf>,
    /// Whether it is from the client's managed settings.
    #[serde(default)]
    pub is_managed: bool,
    /// How long the client waits for the hook, if not for as long as it does by default.
    pub client_timeout: Option<Duration>,
    /// Whether the client starts its commands through Lodestar, which confines them.
    pub confines: bool,
    /// Which of the client's own prompts are answered. With any, the model is also told how Lodestar works.
    #[serde(default)]
    pub answers: Option<Answers>,
    /// Prints a line before the answer, for a client that reads its hook's output as it comes.
    #[serde(skip)]
    pub say: Option<fn(&str)>,
}

/// A payload as it came, and the input that its shell call must run with, if not its own.
#[derive(Clone, Copy)]
struct Sent<'a> {
    json: Node<'a>,
    routed: Option<&'a str>,
}

/// What to print, usually nothing; or why the client must stop.
pub type Answer = Result<String, Box<Refusal>>;

impl Hook {
    /// All of the input or, if it is past the limit, its shape.
    pub fn payload(mut input: impl Read) -> Result<Vec<u8>, Box<Refusal>> {
        let mut bytes = Vec::with_capacity(16 << 10);
        input.by_ref().take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(invalid)?;
        if bytes.len() > MAX_BYTES {
            let shape = abridge(BufReader::new(bytes.as_slice().chain(input))).map_err(invalid)?;
            return Ok([TOO_LARGE, &shape].concat());
        }
        Ok(bytes)
    }

    pub fn answer_for(&self, caller: Option<&ConfinedHook>, input: &[u8]) -> Answer {
        let (json, fault) = read(input)?;
        let client = self.client.sender(json.node());
        // Inside a sandbox there is no way out to ask for, and another client's commands go another way.
        let confines = self.confines && caller.is_none() && client == self.client;
        let answers = self.answers.filter(|_| client == self.client && client.takes_answers());
        let mut hook = Self { client, confines, answers, ..self.clone() };
        let adapter = hook.client.adapter();
        let unreadable = |error| fault.as_ref().map_or_else(|| invalid(error), invalid);
        let Some(payload) = adapter.read(json.node()).map_err(unreadable)? else {
            // OpenCode's managed plugin calls as it loads, so that the user's stands back from the start.
            hook.yields_to_managed(caller, "");
            return fault.map_or(Ok(String::new()), |fault| Err(invalid(fault)));
        };
        let answer = hook.setup(caller, &payload).map_err(failed).and_then(|setup| {
            let has_own = || has_hooks(&user_file(hook.client, &setup.places));
            let is_borrowed = hook.client != self.client;
            let has_equal = || managed::installed(hook.client).is_some() || (!self.is_managed && has_own());
            if (is_borrowed && has_equal()) || hook.yields_to_managed(caller, &payload.session) {
                return Ok(String::new());
            }
            // A user may keep more of their prompts than the administrator does.
            if self.is_managed && has_flag(&user_file(client, &setup.places), "--answer signed") {
                hook.answers = hook.answers.map(|_| Answers::Signed);
            }
            let may_be_exempt = caller.is_none() && setup.named.is_none();
            if let Some(exemption) =
                may_be_exempt.then(|| Exemption::covering(&setup.home, &setup.cwd)).flatten()
            {
                if let Some(mut conversation) = hook.conversation(&setup, &payload, &setup.cwd) {
                    conversation.is_exempt = true;
                    Pass::general(conversation).leave(&setup.home, None).map_err(failed)?;
                }
                return exempt(&exemption, &setup, adapter, (json.node(), &payload.event));
            }
            if let Some(fault) = &fault {
                return hook.handle_unscannable(setup, &payload, fault);
            }
            let routed = match &payload.event {
                Event::Before(used) if hook.confines && used.is_shell(hook.client) => {
                    shells::route(hook.client, json.node(), used, &setup.home).map_err(unconfinable)?
                }
                _ => None,
            };
            let sent = Sent { json: json.node(), routed: routed.as_deref() };
            let with_route = |reply: String| match payload.event {
                Event::Before(_) if reply.is_empty() => adapter.proceed(sent.json, sent.routed, false),
                _ => reply,
            };
            let start = payload.project.as_ref().or(payload.cwd.as_ref()).unwrap_or(&setup.cwd);
            let in_project =
                || switches::read_from(hook.client, &setup.places, start).iter().any(|it| has_hooks(it));
            let may_be_twice = payload.session != PROBE_SESSION
                && !self.is_managed
                && (is_borrowed || (in_project() && has_own()));
            let Some(event) = may_be_twice.then(|| payload.event.digest()).flatten() else {
                return hook.handle(setup, caller, (&payload, sent), Duration::ZERO).map(with_route);
            };
            let event = Digest::of(format!("{:?}", (event, &payload.session, &self.config)));
            let name = format!("{} {}", self.client, self.home.is_some());
            once::answer(&setup.home.hook_answers(), event, name, |waited| {
                hook.handle(setup, caller, (&payload, sent), waited)
            })
            .map(with_route)
        });
        for_client(adapter, &payload, answer)
    }

    /// Whether the client runs a managed hook, and this is another with no rules of its own. A managed
    /// one leaves the sign by which the others tell.
    pub(super) fn yields_to_managed(&self, caller: Option<&ConfinedHook>, conversation: &str) -> bool {
        let is_plain = self.config.is_none() && conversation != PROBE_SESSION;
        if !is_plain || !(self.is_managed || managed::installed(self.client).is_some()) {
            return false;
        }
        let process = caller.map_or_else(|| Process::starter(HOOK_WORDS), ConfinedHook::starter);
        let Some(sign) = managed::Sign::of(self.client, process, conversation) else { return false };
        if self.is_managed {
            sign.leave();
        }
        !self.is_managed && sign.is_left()
    }

    /// How long the client waits. One that tires of waiting lets the call run.
    fn timeout(&self) -> Duration {
        self.client_timeout.unwrap_or(self.client.adapter().default_timeout())
    }

    /// How long a run may take, whatever it waits for. A hold has ended before then.
    pub fn time_limit(&self) -> Duration {
        self.timeout() - (MARGIN / 2).min(self.timeout() / 5)
    }

    /// The answer to `input` from a run that cannot go on.
    pub fn give_up(&self, input: &[u8], why: &str) -> Answer {
        let (json, _) = read(input).map_err(|_| failed(why))?;
        let adapter = self.client.sender(json.node()).adapter();
        let Ok(Some(payload)) = adapter.read(json.node()) else { return Err(failed(why)) };
        match &payload.event {
            Event::After(_, outcome) if adapter.replaces_recorded_results() => {
                withheld(adapter, outcome, failed(why))
            }
            Event::Passing(outcome) => withheld(adapter, outcome, failed(why)),
            _ => for_client(adapter, &payload, Err(failed(why))),
        }
    }

    fn handle(
        &self,
        setup: Setup,
        caller: Option<&ConfinedHook>,
        (payload, sent): (&Payload, Sent),
        waited: Duration,
    ) -> Answer {
        let adapter = self.client.adapter();
        let timeout = self.timeout();
        let longest =
            timeout.saturating_sub(MARGIN).max(timeout / 2).saturating_sub(waited).as_millis() as u64;
        let setup = setup
            .adjusted(move |config| config.approval_timeout_ms = config.approval_timeout_ms.min(longest));
        let id = session_of(&setup, payload);
        let is_client = caller.is_none_or(ConfinedHook::speaks_for_client);
        if let Some(caller) = caller.filter(|_| payload.session != PROBE_SESSION) {
            caller
                .reports(&id, matches!(payload.event, Event::Before(_) | Event::After(..) | Event::TurnEnd));
        }
        let is_new = |setup: &Setup| {
            !Place { root: setup.log_root(), project: setup.project_id(), session: id.clone() }
                .records()
                .exists()
        };
        let open = |setup: Setup| open(setup, id.clone()).map_err(failed);
        let sender = || caller.map_or_else(|| Process::starter(HOOK_WORDS), ConfinedHook::starter);
        match &payload.event {
            Event::Start(past) => {
                setup.packs.start_due_updates(&setup.home);
                if let Some(conversation) = self.conversation(&setup, payload, &setup.cwd) {
                    Pass::general(conversation).leave(&setup.home, None).map_err(failed)?;
                }
                let briefing = self.answers.map(|_| briefing::text(&setup, self.client, self.confines));
                let reply = adapter.announce(notice(&setup).as_deref(), briefing.as_deref());
                match past {
                    Past::Nothing => Ok(reply),
                    Past::Resumed if !is_new(&setup) => Ok(reply),
                    _ => {
                        sealed(open(setup)?, |session| past.pass_to(session).map(|()| reply).map_err(failed))
                    }
                }
            }
            Event::End => {
                if let Some(conversation) = self.conversation(&setup, payload, &setup.cwd) {
                    Conversation::end(&setup.home, conversation.client, &id);
                }
                Ok(String::new())
            }
            Event::SettingsChanged => keep_hooks(self.client, &setup),
            Event::Prompt(prompt) => {
                setup.packs.start_due_updates(&setup.home);
                // As for a subagent's subagent, where the client does not say whose conversation it is.
                let is_offshoot = prompt.author == Author::Machine && is_new(&setup);
                sealed(open(setup)?, |session| {
                    if is_offshoot {
                        Past::Resumed.pass_to(session).map_err(failed)?;
                    }
                    let author = if is_client { prompt.author } else { Author::Machine };
                    session.reports().record_prompt(&prompt.text, author, sender())?;
                    let attached =
                        briefing::without(&prompt.attached, session.setup(), self.client, self.confines);
                    observe_attached(session, &attached)
                })
            }
            Event::TurnEnd if !is_client => Ok(String::new()),
            Event::TurnEnd => {
                if self.answers.is_some() {
                    Notes::clear(&setup, &id);
                }
                let mut session = open(setup)?;
                let ended = session.reports().end_turn(sender());
                session.idle();
                // The agent may be about to exit, and its machine with it.
                session.flush().map_err(failed).and(ended).map(|()| String::new())
            }
            Event::Before(used) | Event::Reading(used, _) if payload.session == PROBE_SESSION => {
                let (setup, call) = self.call(setup, payload, used)?;
                Err(rehearse(&setup, &call))
            }
            Event::Before(used) => {
                let (setup, call) = self.call(setup, payload, used)?;
                sealed(open(setup)?, |session| {
                    if !adapter.reports_all_output() {
                        session.reports().assume_open_calls_read()?;
                    }
                    let permitted = self.judge(session, call, caller)?;
                    self.leave_pass(session.setup(), payload, &permitted)?;
                    let is_answered = self.settle_prompt(session, sent.json, &permitted);
                    let unmasked = masks::input(used, &permitted);
                    Ok(if is_answered || unmasked.is_some() {
                        adapter.proceed(sent.json, unmasked.as_deref().or(sent.routed), is_answered)
                    } else {
                        String::new()
                    })
                })
            }
            Event::Asking(used) => {
                let (setup, call) = self.call(setup, payload, used)?;
                let question =
                    Question { client: self.client, setup: &setup, payload: sent.json, call: &call };
                let ground = self.notes(&setup, &id, &call).and_then(|notes| notes.ground());
                let agreed =
                    adapter.agree().filter(|_| ground.is_some_and(|it| question.may_be_answered(it)));
                Ok(agreed.unwrap_or_default().to_owned())
            }
            Event::Reading(used, text) => {
                let (setup, call) = self.call(setup, payload, used)?;
                sealed(open(setup)?, |session| {
                    if session.reports().awaits(call.tool.as_str())? {
                        return unless_blocked(session.contents().observe_as(
                            &call.tool,
                            "file",
                            *text,
                            Screening::BlockOnly,
                        ));
                    }
                    self.judge(session, call.clone(), caller)?;
                    unless_blocked(session.reports().report(
                        &call,
                        Status::Success,
                        Some(*text),
                        Screening::BlockOnly,
                    ))
                })
            }
            Event::After(used, outcome) => {
                let (setup, call) = self.call(setup, payload, used)?;
                self.notes(&setup, &id, &call).iter().for_each(|notes| notes.leave(None));
                let takes_reply = adapter.replaces_recorded_results();
                match open(setup) {
                    Ok(session) => sealed(session, |session| {
                        let (status, screening) =
                            (status(adapter, &call, outcome), screening(adapter, &call, outcome));
                        let delivery = session.reports().report(&call, status, outcome.output, screening);
                        Ok(if takes_reply { reply(adapter, outcome, delivery) } else { String::new() })
                    }),
                    Err(refusal) if takes_reply => withheld(adapter, outcome, refusal),
                    Err(refusal) => Err(refusal),
                }
            }
            Event::Passing(outcome) => match (open(setup), outcome.output) {
                (Ok(session), Some(output)) => Ok(reply(adapter, outcome, session.screen().result(output))),
                (Ok(_), None) => Ok(String::new()),
                (Err(refusal), _) => withheld(adapter, outcome, refusal),
            },
        }
    }

    fn judge(
        &self,
        session: &mut Session,
        call: Call,
        caller: Option<&ConfinedHook>,
    ) -> Result<Permitted, Box<Refusal>> {
        let client = std::os::unix::process::parent_id();
        let starter = caller.and_then(ConfinedHook::starter);
        let has_left = || match caller {
            Some(caller) => starter.is_none() || caller.starter() != starter,
            None => std::os::unix::process::parent_id() != client,
        };
        // The client runs the call, and a later hook finds it in the log to record its outcome.
        let verdict = session.propose_for_client(call);
        if let (Verdict::Held(held), Some(say), Some(_)) = (&verdict, self.say, self.answers)
            && let Some(line) = held.notice().and_then(|notice| self.client.adapter().progress(&notice))
        {
            say(&line);
        }
        verdict.wait(session, has_left).map(|permit| permit.spend().0)
    }

    /// Returns whether the reply to a permitted call answers the client's prompt. For a client that asks in
    /// a later event, the answer is noted.
    fn settle_prompt(&self, session: &mut Session, payload: Node, call: &Permitted) -> bool {
        let ground = self.answers.and_then(|answers| Ground::of(answers, session, call));
        let (setup, is_claude) = (session.setup(), self.client == Client::ClaudeCode);
        if let Some(notes) = self.notes(setup, &session.place().session, call) {
            // Claude Code takes the answer now, and asks again only about files that it protects.
            notes.leave(ground.filter(|ground| !is_claude || *ground == Ground::Signed));
            if !is_claude {
                return false;
            }
        }
        ground.is_some_and(|it| Question { client: self.client, setup, payload, call }.may_be_answered(it))
    }

    /// `None` unless prompts are answered in an event of their own.
    fn notes(&self, setup: &Setup, session: &SessionId, call: &Call) -> Option<Notes> {
        self.answers.and(self.client.adapter().agree()).map(|_| Notes::of(setup, session, call))
    }

    /// `None` unless the client's commands are confined.
    fn conversation(&self, setup: &Setup, payload: &Payload, cwd: &Path) -> Option<Conversation> {
        let is_confined = self.confines && payload.session != PROBE_SESSION;
        let client = is_confined.then(|| Process::starter(HOOK_WORDS))??;
        Some(Conversation::new(client, session_of(setup, payload), setup, cwd))
    }

    fn leave_pass(&self, setup: &Setup, payload: &Payload, call: &Permitted) -> Result<(), Box<Refusal>> {
        let cwd = call.cwd.as_ref().unwrap_or(&setup.cwd);
        let Some(conversation) = call.is_confined.then(|| self.conversation(setup, payload, cwd)).flatten()
        else {
            return Ok(());
        };
        let pass = Pass::of(conversation, call, self.client.adapter().reports_all_output());
        pass.leave(&setup.home, call.arguments.node().get_text("command").as_deref()).map_err(failed)
    }

    /// Only the payload's shape is known. A result in it is withheld, and still counts as read, since not
    /// every client takes a replacement. Anything else is refused.
    fn handle_unscannable(&self, setup: Setup, payload: &Payload, fault: &str) -> Answer {
        let adapter = self.client.adapter();
        let reason = format!("the result was withheld, because it cannot be scanned: {fault}");
        let refusal = Box::new(Refusal::new(RefusalKind::ResultBlocked, &reason));
        match &payload.event {
            Event::After(used, outcome) => {
                let id = session_of(&setup, payload);
                let note = Json::of(&format!("(not scanned or kept: {fault})")).map_err(invalid)?;
                let recorded = self.call(setup, payload, used).and_then(|(setup, call)| {
                    sealed(Session::open_briefly(setup, id, Door::Hook).map_err(failed)?, |session| {
                        let output = outcome.output.map(|_| note.node());
                        let _only_the_note = session.reports().report(
                            &call,
                            status(adapter, &call, outcome),
                            output,
                            Screening::Full,
                        );
                        Ok(String::new())
                    })
                });
                match outcome.output {
                    None => recorded,
                    Some(_) if adapter.replaces_recorded_results() => withheld(adapter, outcome, refusal),
                    Some(_) => Err(invalid(fault)),
                }
            }
            Event::Passing(outcome) => withheld(adapter, outcome, refusal),
            _ => Err(invalid(fault)),
        }
    }

    pub(super) fn own_setup(&self, payload: &Payload) -> Result<Setup, ConfigError> {
        let mut home = if self.is_managed { managed::home() } else { Home::from_env() }?;
        if let Some(root) = &self.home {
            home = Home::new(root, home.user());
        }
        let project = match payload.project.as_ref().or(payload.cwd.as_ref()).filter(|path| is_folder(path)) {
            Some(folder) => Project::around(folder, &home),
            None => Project::here(&home)?,
        };
        match &self.config {
            Some(path) => Setup::named(home, project, &std::path::absolute(path).unwrap_or(path.clone())),
            None => Setup::found(home, project),
        }
    }

    fn setup(&self, caller: Option<&ConfinedHook>, payload: &Payload) -> Result<Setup, ConfigError> {
        caller.map_or_else(|| self.own_setup(payload), |caller| caller.setup(self.config.as_deref()))
    }

    fn call(&self, setup: Setup, payload: &Payload, used: &Use) -> Result<(Setup, Call), Box<Refusal>> {
        let cwd = payload.cwd.as_ref().filter(|cwd| cwd.is_absolute()).unwrap_or(&setup.cwd);
        let call = used.call(self.client, cwd).map_err(invalid)?;
        let call = match self.confines && call.tool.as_str() == ToolName::SHELL {
            true => {
                let arguments = Scripts::of(self.client, &setup.home).original(call.arguments);
                Call { is_confined: true, arguments, ..call }
            }
            false => call,
        };
        let call = masks::fitted(self.client.adapter(), call);
        Ok(match proxied::find(self.client, &setup, &call, payload.server) {
            Some(proxied) => (proxied.lend_grade(setup), Call { tool: proxied.tool, unmasks: true, ..call }),
            None => (setup, call),
        })
    }
}

/// An answer in the form that the client heeds.
fn for_client(adapter: &dyn Adapter, payload: &Payload, answer: Answer) -> Answer {
    match (&payload.event, answer) {
        // Here a refusal would tell the agent to keep working, for ever.
        (Event::TurnEnd | Event::End, _) => Ok(String::new()),
        // And here it would deny a call that the user can still be asked about.
        (Event::Asking(_), Err(_)) => Ok(String::new()),
        (Event::Before(_), Err(refusal)) if payload.session != PROBE_SESSION => {
            adapter.refuse(&refusal.to_string()).ok_or(refusal)
        }
        (_, answer) => answer,
    }
}

pub(super) fn session_of(setup: &Setup, payload: &Payload) -> SessionId {
    setup.fixed_session().unwrap_or_else(|| SessionId::lossy(&payload.session))
}

fn is_folder(path: &Path) -> bool {
    path.is_absolute() && path.is_dir()
}

/// The payload, or else its shape and why it cannot be read whole.
fn read(bytes: &[u8]) -> Result<(Json, Option<String>), Box<Refusal>> {
    let fault = match bytes.starts_with(TOO_LARGE) || bytes.len() > MAX_BYTES {
        true => format!("it is larger than the limit of {} MiB", MAX_BYTES >> 20),
        false => match Json::parse(encoding_rs::UTF_8.decode(bytes).0) {
            Ok(json) => return Ok((json, None)),
            // The key is a third party's text, and the agent is told this.
            Err(ParseError { fault: Fault::RepeatedKey(_), .. }) => "a key is repeated".to_owned(),
            Err(error) => error.to_string(),
        },
    };
    let shape = abridge(bytes).map_err(invalid)?;
    match Json::parse_tolerant(String::from_utf8_lossy(&shape)) {
        Ok((json, _)) => Ok((json, Some(fault))),
        Err(_) => Err(invalid(fault)),
    }
}

/// In an exempt folder, only the kill switch stops a call.
fn exempt(
    exemption: &Exemption,
    setup: &Setup,
    adapter: &dyn Adapter,
    (json, event): (Node, &Event),
) -> Answer {
    match (event, KillSwitch::new(&setup.home, &setup.cwd, &setup.config.kill_files).reason()) {
        (Event::Start { .. }, _) => Ok(adapter.announce(Some(&format!("Lodestar: {exemption}")), None)),
        (Event::Before(_), Some(reason)) => Err(Box::new(Refusal::new(RefusalKind::KillSwitch, reason))),
        (Event::Before(_), None) => Ok(adapter.proceed(json, None, false)),
        _ => Ok(String::new()),
    }
}

/// What the user should hear when a conversation starts.
fn notice(setup: &Setup) -> Option<String> {
    let builtin =
        || setup.config_path().is_none().then(|| setup.describe() + "; `lodestar init` writes a config");
    let exposed = || Some(setup.config.persistence.exposure()? + "; run `lodestar team join`, and unset it");
    let notices = [setup.kept().or_else(builtin).or_else(exposed), crate::undo::unprotected(setup)];
    notices
        .into_iter()
        .flatten()
        .map(|notice| format!("Lodestar: {notice}"))
        .reduce(|all, next| all + "\n" + &next)
}

fn open(setup: Setup, id: SessionId) -> Result<Session, SessionError> {
    let is_conversations = setup.fixed_session().is_none();
    let mut session = Session::open_briefly(setup, id, Door::Hook)?;
    if is_conversations {
        session.relatives().inherit_from_elsewhere()?;
    }
    Ok(session)
}

fn sealed(mut session: Session, step: impl FnOnce(&mut Session) -> Answer) -> Answer {
    let answer = step(&mut session);
    session.idle();
    answer
}

/// Judges a call without recording it, so that a check-up leaves no session behind. Since there is
/// no record, the call is refused whatever the judgement.
fn rehearse(setup: &Setup, call: &Call) -> Box<Refusal> {
    let book = match Rulebook::new(setup) {
        Ok(book) => book,
        Err(error) => return failed(error),
    };
    let moment =
        Moment { state: &State::default(), log: None, now: Time::now(), stopped: None, is_withheld: false };
    let judgement = gate::judge(&book, &Facts::of(&book, call.clone()), &moment);
    match judgement.effect() {
        Effect::Deny => Box::new(judgement.denial()),
        Effect::Hold | Effect::Allow => failed("the gate did not deny the call"),
    }
}

/// Text that scanning blocks stops the prompt, since nothing can be taken out of one.
fn observe_attached(session: &mut Session, attached: &str) -> Answer {
    if attached.is_empty() {
        return Ok(String::new());
    }
    let content = Json::of(&attached).map_err(invalid)?;
    unless_blocked(session.contents().observe_as(
        &ATTACHED.into(),
        "prompt",
        content.node(),
        Screening::BlockOnly,
    ))
}

/// For content that the client can stop, but not change.
fn unless_blocked(delivery: Delivery) -> Answer {
    match delivery {
        Delivery::Blocked(refusal) => Err(Box::new(refusal)),
        Delivery::Unchanged | Delivery::Edited(_) => Ok(String::new()),
    }
}

/// Refuses a change of settings, as by `git switch`, after which the project's would turn the hooks off.
fn keep_hooks(client: Client, setup: &Setup) -> Answer {
    match switches::turned_off(client, &setup.places, &setup.cwd).filter(|it| it.owner == Owner::Project) {
        Some(switch) => {
            let reason = format!("{switch}, so this conversation keeps its earlier settings");
            let next_step = Some(format!("Before the next one, {}.", switch.mend()));
            Err(Box::new(Refusal { next_step, ..Refusal::new(RefusalKind::PolicyDenied, reason) }))
        }
        None => Ok(String::new()),
    }
}

fn status(adapter: &dyn Adapter, call: &Call, outcome: &Outcome) -> Status {
    let may_have_failed = call.tool.as_str() == ToolName::SHELL && !adapter.tells_exit_status();
    if may_have_failed && outcome.status == Status::Success { Status::Ended } else { outcome.status }
}

fn screening(adapter: &dyn Adapter, call: &Call, outcome: &Outcome) -> Screening {
    let is_replaced = match adapter.replaces_recorded_results() {
        true => !adapter.replace(outcome, "{}").is_empty(),
        // A server's result is replaced as it passes, by another event.
        false => call.tool.as_mcp().is_some(),
    };
    if is_replaced { Screening::Full } else { Screening::Nothing }
}

fn reply(adapter: &dyn Adapter, outcome: &Outcome, delivery: Delivery) -> String {
    let Some(output) = outcome.output else { return String::new() };
    match delivery {
        Delivery::Unchanged => String::new(),
        Delivery::Edited(edits) => adapter.replace(outcome, &output.edited(&edits)),
        Delivery::Blocked(refusal) => adapter.withhold(outcome, output, &refusal.to_string()),
    }
}

/// After a mere refusal the client would pass the result on, unmasked and unrecorded.
fn withheld(adapter: &dyn Adapter, outcome: &Outcome, refusal: Box<Refusal>) -> Answer {
    let Some(output) = outcome.output else { return Err(refusal) };
    let refusal = Box::new(refusal.unrecorded());
    let reply = adapter.withhold(outcome, output, &refusal.to_string());
    if reply.is_empty() { Err(refusal) } else { Ok(reply) }
}

fn invalid(why: impl std::fmt::Display) -> Box<Refusal> {
    let next_step = Some("`lodestar doctor` checks that each hook names the right client.".to_owned());
    let reason = format!("the hook's payload cannot be read: {why}");
    Box::new(Refusal { next_step, ..Refusal::new(RefusalKind::InvalidRequest, reason) })
}

fn unconfinable(why: String) -> Box<Refusal> {
    let next_step =
        Some("Unless the command itself is at fault, a person runs `lodestar doctor` here.".to_owned());
    let reason = format!("the command would not run in the sandbox: {why}");
    Box::new(Refusal { next_step, ..Refusal::new(RefusalKind::GuardError, reason) })
}

fn failed(error: impl std::fmt::Display) -> Box<Refusal> {
    Box::new(Refusal::new(RefusalKind::GuardError, error.to_string()))
}
