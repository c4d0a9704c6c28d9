//! From an effect to its permit. Any thread may ask, and one that waits for a person holds no lock.

use std::fs::File;
use std::io::{self, IsTerminal as _, Write as _};
use std::net::TcpStream;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use serde::Serialize;

use super::git::Remotes;
use super::once::Answers;
use super::reach::Reached;
use crate::core::approval::Approvers;
use crate::core::config::Setup;
use crate::core::gate::{Permitted, Rulebook, Running, TELEMETRY};
use crate::core::log::Event;
use crate::core::model::{ActionId, Call, Digest, EffectTool, Refusal, RefusalKind, RequestId, Status};
use crate::core::session::{Held, SessionAccess as _, SessionError, Verdict};
use crate::core::util::json::Json;
use crate::core::util::locked;
use crate::net::own_ports::DASHBOARD;
use crate::sandbox::{self, Caller, Network, OpenCall, Recorder};

/// A handle on the sandbox's session, for one caller inside.
#[derive(Clone)]
pub struct Door {
    recorder: Recorder,
    shared: Arc<Shared>,
    cause: Option<ActionId>,
    /// This end of the caller's connection, once there is one.
    socket: Arc<OnceLock<OwnedFd>>,
    program: Option<Caller>,
    /// The standard error of a caller that has handed it over.
    errors: Option<Arc<File>>,
    remotes: Weak<Remotes>,
    /// Whether refusals are added to each command's output once it ends.
    has_host: bool,
}

struct Shared {
    /// A connection must suit each: the sandbox's own, and that of any around it.
    networks: Vec<Network>,
    answers: Answers,
    reached: Mutex<Reached>,
}

/// Leave for one effect. If it is dropped, its outcome is recorded as unknown.
pub struct Passage {
    /// The effect as it was judged.
    pub call: Permitted,
    running: Option<Running>,
    recorder: Recorder,
    _open: OpenCall,
}

impl Door {
    pub fn new(recorder: Recorder, networks: Vec<Network>) -> Self {
        let shared = Arc::new(Shared { networks, answers: Answers::default(), reached: Mutex::default() });
        Self {
            recorder,
            shared,
            cause: None,
            socket: Arc::default(),
            program: None,
            errors: None,
            remotes: Weak::new(),
            has_host: false,
        }
    }

    /// Makes the hosts of the project's remotes known ones.
    pub fn with_remotes(self, remotes: &Arc<Remotes>) -> Self {
        Self { remotes: Arc::downgrade(remotes), ..self }
    }

    pub(super) fn with_host(self, has_host: bool) -> Self {
        Self { has_host, ..self }
    }

    pub(super) fn with_errors(self, errors: File) -> Self {
        Self { errors: Some(errors.into()), ..self }
    }

    pub(super) fn remotes(&self) -> Option<Arc<Remotes>> {
        self.remotes.upgrade()
    }

    /// The door for `process` at the other end of `socket`. A wait ends when that end closes. The socket
    /// stays open for as long as the door is kept.
    pub fn for_caller(&self, socket: impl AsFd, process: Option<u32>) -> io::Result<Self> {
        let socket = Arc::new(socket.as_fd().try_clone_to_owned()?.into());
        Ok(Self { cause: self.recorder.cause(process), socket, ..self.without_caller() })
    }

    /// The door for a program whose connection is yet to be made.
    pub(super) fn for_program(&self, program: Caller) -> Self {
        Self {
            cause: self.recorder.cause(Some(program.process)),
            program: Some(program),
            ..self.without_caller()
        }
    }

    /// Takes `client` for that connection.
    pub(super) fn watching(&self, client: TcpStream) -> io::Result<TcpStream> {
        let _ = self.socket.set(client.try_clone()?.into());
        Ok(client)
    }

    /// A door for the same command that keeps no socket open.
    pub(super) fn without_caller(&self) -> Self {
        Self { socket: Arc::default(), program: None, errors: None, ..self.clone() }
    }

    /// Has an effect judged and recorded, and blocks while it is held.
    pub fn ask(&self, tool: EffectTool, arguments: &impl Serialize) -> Result<Passage, Box<Refusal>> {
        self.ask_while(tool, arguments, || !self.has_left())
    }

    /// Programs give up sooner than people answer. So when the wait ends the request stays open, and a grant
    /// serves a retry.
    pub(super) fn ask_while(
        &self,
        tool: EffectTool,
        arguments: &impl Serialize,
        waits: impl Fn() -> bool,
    ) -> Result<Passage, Box<Refusal>> {
        let asked = self.pass(tool, arguments, waits);
        // Nobody asked for telemetry, so its refusal is no news.
        let is_news = |refusal: &Refusal| !refusal.reason.contains(TELEMETRY);
        asked.map_err(|refusal| if is_news(&refusal) { self.told(*refusal) } else { refusal })
    }

    fn pass(
        &self,
        tool: EffectTool,
        arguments: &impl Serialize,
        waits: impl Fn() -> bool,
    ) -> Result<Passage, Box<Refusal>> {
        let arguments = Json::of(arguments).map_err(|error| self.refuse(tool, &error.to_string()))?;
        let call = Call { cause: self.cause.clone(), ..Call::new(tool.into(), arguments) };
        let (mut recorder, open) = (&self.recorder, self.recorder.open_call());
        let verdict = recorder.with(|session| session.propose(call));
        if let Verdict::Held(held) = &verdict {
            self.announce(held);
        }
        let (call, running) = verdict.wait_while(recorder, waits).inspect_err(|_| recorder.seal())?.spend();
        Ok(Passage { call, running: Some(running), recorder: recorder.clone(), _open: open })
    }

    /// Records a request that is malformed or past a limit, and words its refusal.
    pub fn refuse(&self, tool: EffectTool, reason: &str) -> Box<Refusal> {
        let kind = RefusalKind::InvalidRequest;
        self.told((&self.recorder).with(|session| session.refuse(Some(&tool.into()), kind, reason)))
    }

    /// Refuses while the kill switch is on, for what goes on over a connection that is open already.
    pub fn check_running(&self) -> Result<(), Box<Refusal>> {
        let tool = EffectTool::Connect.into();
        let checked = (&self.recorder).with(|session| session.contents().check_running(&tool));
        checked.map_err(|refusal| self.told(*refusal))
    }

    /// Masks a credential in every record from now on.
    pub fn learn_credential(&self, name: &str, value: &str) {
        (&self.recorder).with(|session| session.contents().learn_credential(name, value));
    }

    /// Whether a page on this port of `localhost` is taken for the dashboard. If that cannot be told, it is.
    pub fn is_for_passkeys(&self, port: u16) -> bool {
        let setup = self.setup();
        let has_it = |pins: &Approvers| pins.passkeys().any(|(_, key)| key.origin.local_port() == Some(port));
        port == DASHBOARD
            || has_it(&setup.config.approvals.authorized_keys)
            || Approvers::of_user(&setup.home).ok().is_none_or(|pins| has_it(&pins))
    }

    /// The config now in force.
    pub fn setup(&self) -> Setup {
        (&self.recorder).with(|session| session.setup().clone())
    }

    pub(super) fn rules<T>(&self, read: impl FnOnce(&Rulebook) -> T) -> Result<T, Box<Refusal>> {
        (&self.recorder)
            .with(|session| session.contents().current_rules().map(read))
            .map_err(|why| self.failed(&why))
    }

    /// Their digest, and whether the kill switch is on.
    pub(super) fn rules_in_force(&self) -> Result<(Digest, bool), Box<Refusal>> {
        let is_stopped = self.rules(|book| book.kill_switch.reason().is_some())?;
        Ok(((&self.recorder).with(|session| session.contents().rules_digest()), is_stopped))
    }

    /// Records what is no call. `event` must already be masked.
    pub(super) fn note(&self, event: Event) -> Result<(), Box<Refusal>> {
        (&self.recorder)
            .with(|session| session.contents().note_sandbox(event))
            .map_err(|why| self.failed(&why))
    }

    pub(super) fn seal(&self) {
        self.recorder.seal();
    }

    pub(super) fn masked(&self, text: &str) -> String {
        (&self.recorder).with(|session| session.screen().text(text).into_owned())
    }

    /// The rule and the digest of each secret in a file that would leave the project.
    pub(super) fn secrets_in(&self, file: &[u8]) -> Vec<(String, Digest)> {
        (&self.recorder).with(|session| session.screen().secrets_in(file))
    }

    pub(super) fn cause(&self) -> Option<&ActionId> {
        self.cause.as_ref()
    }

    pub(super) fn networks(&self) -> &[Network] {
        &self.shared.networks
    }

    pub(super) fn answers(&self) -> &Answers {
        &self.shared.answers
    }

    pub(super) fn reached(&self) -> MutexGuard<'_, Reached> {
        locked(&self.shared.reached)
    }

    /// A program that has only finished sending is still there.
    pub(super) fn has_left(&self) -> bool {
        self.socket.get().is_some_and(sandbox::has_hung_up)
            && !self.program.as_ref().is_some_and(Caller::has_socket)
    }

    /// A program may show no more than "connection reset", so the words go beside its own output.
    pub(super) fn tell(&self, words: String) {
        let errors = self.program.as_ref().filter(|_| !self.has_host).and_then(Caller::errors);
        if errors.is_none_or(|mut errors| errors.write_all(format!("{words}\n").as_bytes()).is_err()) {
            self.recorder.tell(self.cause.as_ref(), words);
        }
    }

    /// A person at a terminal, or at a client, would otherwise see a program that hangs.
    fn announce(&self, held: &Held) {
        let handed = || self.errors.as_ref()?.try_clone().ok();
        let own = || self.program.as_ref().and_then(Caller::errors).or_else(handed).filter(File::is_terminal);
        let clients = self.cause.as_ref().and_then(|cause| self.recorder.errors_of(cause));
        if let Some((errors, notice)) = clients.or_else(|| own().map(Arc::new)).zip(held.notice()) {
            let _ = writeln!(&*errors, "{notice}");
        }
    }

    pub(super) fn is_unanswered(&self, request: &RequestId) -> bool {
        (&self.recorder).with(|session| session.is_unanswered(request))
    }

    pub(super) fn told(&self, refusal: Refusal) -> Box<Refusal> {
        // Each retry is another action, and should not be another paragraph.
        let action = refusal.action.clone().filter(|_| refusal.request.is_none());
        let kind = if refusal.kind == RefusalKind::ApprovalTimeout {
            RefusalKind::ApprovalRequired
        } else {
            refusal.kind
        };
        self.tell(Refusal { action, kind, ..refusal.clone() }.to_string());
        Box::new(refusal)
    }

    fn failed(&self, error: &SessionError) -> Box<Refusal> {
        self.told(Refusal::new(RefusalKind::GuardError, error.to_string()))
    }
}

impl Passage {
    /// Records how the effect ended. What came back reaches the agent, and the log, as its command's output.
    pub fn finish(mut self, status: Status) {
        self.end(status);
    }

    fn end(&mut self, status: Status) {
        let Some(running) = self.running.take() else { return };
        let _nothing_to_deliver = (&self.recorder).with(|session| session.complete(running, status, None));
        self.recorder.seal();
    }
}

impl Drop for Passage {
    fn drop(&mut self) {
        self.end(Status::Unknown);
    }
}
