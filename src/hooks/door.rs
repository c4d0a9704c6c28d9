//! One run of a hook: whether it is the one to answer, under which rules, and in what time.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::adapters::{Adapter, Event, Payload};
use super::events::Sent;
use super::pass::Pass;
use super::payload::read;
use super::prompts::Answers;
use super::replies::{failed, for_client, invalid, unconfinable, withheld};
use super::{Client, managed, once, shells, switches};
use crate::core::config::{ConfigError, Exemption, Project, Setup};
use crate::core::home::Home;
use crate::core::home::stop::KillSwitch;
use crate::core::model::{Digest, Refusal, RefusalKind, SessionId};
use crate::core::util::json::Node;
use crate::core::util::lineage::Process;
use crate::hooks::files::{has_flag, has_hooks, user_file};
use crate::sandbox::bridge::{ConfinedHook, HOOK_WORDS};

/// What is left of the client's timeout for starting, recording and answering.
pub(super) const MARGIN: Duration = Duration::from_secs(5);

/// The conversation that `doctor`'s calls claim to be from.
pub const PROBE_SESSION: &str = "lodestar-doctor";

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

/// What to print, usually nothing; or why the client must stop.
pub type Answer = Result<String, Box<Refusal>>;

impl Hook {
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
    pub(super) fn timeout(&self) -> Duration {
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
}

pub(super) fn session_of(setup: &Setup, payload: &Payload) -> SessionId {
    setup.fixed_session().unwrap_or_else(|| SessionId::lossy(&payload.session))
}

fn is_folder(path: &Path) -> bool {
    path.is_absolute() && path.is_dir()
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
