//! What each event of a client's means for its session.

use std::path::Path;
use std::time::Duration;

use super::adapters::{Event, Past, Payload, Use};
use super::door::{MARGIN, session_of};
use super::pass::{Conversation, Pass};
use super::prompts::notes::Notes;
use super::prompts::{Ground, Question, briefing};
use super::replies::{failed, invalid, reply, screening, status, unless_blocked, withheld};
use super::shells::Scripts;
use super::switches::{self, Owner};
use super::{Answer, Client, Hook, PROBE_SESSION, masks, proxied};
use crate::core::config::Setup;
use crate::core::gate::{self, Facts, Moment, Permitted, Rulebook};
use crate::core::log::Place;
use crate::core::log::state::State;
use crate::core::model::{Call, Door, Effect, Refusal, RefusalKind, SessionId, Status, Time, ToolName};
use crate::core::scan::Screening;
use crate::core::session::{Author, Session, SessionError, Verdict};
use crate::core::util::json::{Json, Node};
use crate::core::util::lineage::Process;
use crate::prune::Retention;
use crate::sandbox::bridge::{ConfinedHook, HOOK_WORDS};

/// The source, in the log, of what a client attaches to a prompt.
const ATTACHED: &str = "builtin.attachment";

/// A payload as it came, and the input that its shell call must run with, if not its own.
#[derive(Clone, Copy)]
pub(super) struct Sent<'a> {
    pub json: Node<'a>,
    pub routed: Option<&'a str>,
}

impl Hook {
    pub(super) fn handle(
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
                Retention::start_if_due(&setup, Some(&id));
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
                Retention::start_if_due(&setup, Some(&id));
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
    pub(super) fn conversation(&self, setup: &Setup, payload: &Payload, cwd: &Path) -> Option<Conversation> {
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
    pub(super) fn handle_unscannable(&self, setup: Setup, payload: &Payload, fault: &str) -> Answer {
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

/// What the user should hear when a conversation starts.
fn notice(setup: &Setup) -> Option<String> {
    let builtin =
        || setup.config_path().is_none().then(|| setup.describe() + "; `lodestar init` writes a config");
    let exposed = || Some(setup.config.persistence.exposure()? + "; run `lodestar team join`, and unset it");
    let notices = [
        setup.kept().or_else(builtin).or_else(exposed),
        crate::undo::unprotected(setup),
        Retention::of(setup).warning(),
    ];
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
