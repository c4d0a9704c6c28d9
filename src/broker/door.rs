//! From an effect to its permit. Any thread may ask, and one that waits for a person holds no lock.

use std::io;
use std::net::ToSocketAddrs as _;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::Arc;

use serde::Serialize;

use super::Upstream;
use crate::core::config::Setup;
use crate::core::gate::{Permitted, Running};
use crate::core::log::Event;
use crate::core::log::event::Connection;
use crate::core::model::hosts::Host;
use crate::core::model::{ActionId, Call, Effect, EffectTool, Refusal, RefusalKind, Status};
use crate::core::session::SessionAccess as _;
use crate::core::util::json::Json;
use crate::sandbox::{self, Network, OpenCall, Recorder};

/// A handle on the sandbox's session, for one caller inside.
#[derive(Clone)]
pub struct Door {
    recorder: Recorder,
    /// A connection must suit each: the sandbox's own, and that of any around it.
    networks: Arc<[Network]>,
    cause: Option<ActionId>,
    caller: Option<Arc<OwnedFd>>,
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
        Self { recorder, networks: networks.into(), cause: None, caller: None }
    }

    /// The door for `process` at the other end of `socket`. A wait ends when that end closes. The socket
    /// stays open for as long as the door is kept.
    pub fn for_caller(&self, socket: impl AsFd, process: Option<u32>) -> io::Result<Self> {
        let caller = Some(Arc::new(socket.as_fd().try_clone_to_owned()?));
        Ok(Self { cause: self.recorder.cause(process), caller, ..self.clone() })
    }

    /// Has an effect judged and recorded, and blocks while it is held.
    pub fn ask(&self, tool: EffectTool, arguments: &impl Serialize) -> Result<Passage, Box<Refusal>> {
        let arguments = Json::of(arguments).map_err(|error| self.refuse(tool, &error.to_string()))?;
        let call = Call { cause: self.cause.clone(), ..Call::new(tool.into(), arguments) };
        let (mut recorder, open) = (&self.recorder, self.recorder.open_call());
        let verdict = recorder.with(|session| session.propose(call));
        let waited = verdict.wait(recorder, || self.has_left());
        recorder.seal();
        let (call, running) = waited.map_err(|refusal| self.told(*refusal))?.spend();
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

    /// The config now in force.
    pub fn setup(&self) -> Setup {
        (&self.recorder).with(|session| session.setup().clone())
    }

    /// Has a connection judged and recorded. A name is looked up only once it is allowed.
    pub fn connect(&self, host: &Host, port: u16) -> Result<Upstream, Box<Refusal>> {
        self.check_running()?;
        let failed = |error: String| self.told(Refusal::new(RefusalKind::GuardError, error));
        let egress = (&self.recorder).with(|session| Ok(session.contents().current_rules()?.egress.clone()));
        let egress = egress.map_err(|error: crate::core::session::SessionError| failed(error.to_string()))?;
        let mut finding = self.networks.iter().find_map(|network| network.objection(&egress, host, port));
        let addresses: Vec<_> = match host.address() {
            _ if finding.is_some() => Vec::new(),
            Some(address) => vec![address],
            None => (host.as_str(), port).to_socket_addrs().into_iter().flatten().map(|it| it.ip()).collect(),
        };
        for address in addresses.iter().copied().map(Host::from) {
            let objection = |network: &Network| network.objection_to_address(&egress, host, &address, port);
            finding = finding.or_else(|| self.networks.iter().find_map(objection));
        }
        let verdict = if finding.is_some() { Effect::Deny } else { Effect::Allow };
        let recorded = (&self.recorder).with(|session| {
            let host = session.screen().text(host.as_str()).into_owned();
            finding.iter_mut().for_each(|it| it.reason = session.screen().text(&it.reason).into_owned());
            let (addresses, finding) = (addresses.clone(), finding.clone());
            let connection = Connection { host, port, addresses, verdict, finding };
            session.contents().note_sandbox(Event::Connection(Box::new(connection))).map(|()| session.idle())
        });
        recorded.map_err(|error| failed(error.to_string()))?;
        match finding {
            Some(finding) => Err(self.told(Refusal::new(RefusalKind::PolicyDenied, finding.reason))),
            None => Ok(Upstream { addresses, port }),
        }
    }

    fn has_left(&self) -> bool {
        self.caller.as_deref().is_some_and(sandbox::has_hung_up)
    }

    /// A program may show no more than "connection reset", so the words are kept for its command's output.
    fn told(&self, refusal: Refusal) -> Box<Refusal> {
        self.recorder.tell(self.cause.as_ref(), refusal.to_string());
        Box::new(refusal)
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
