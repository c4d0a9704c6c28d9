//! A hook inside a sandbox sends its payload out, and repeats the answer.

use std::io;
use std::os::unix::net::UnixStream;
use std::path::Path;

use serde_json::Value;

use super::{Answer, Hook};
use crate::core::model::{Refusal, RefusalKind};
use crate::sandbox::bridge::{self, ConfinedHook};
use crate::sandbox::{self, BRIDGE_SOCKET, INSIDE};

impl Hook {
    /// Answers a client's payload here, or has it answered outside the sandbox that this process is in.
    pub fn answer_anywhere(&self, payload: &[u8]) -> Answer {
        let unreachable = |error: io::Error| {
            let reason = format!("the hook cannot reach Lodestar outside the sandbox: {error}");
            Box::new(Refusal::new(RefusalKind::GuardError, reason))
        };
        if std::env::var_os(INSIDE).is_none() {
            // A client may give its hooks a bare environment. In a sandbox the log then cannot be opened.
            match self.answer_for(None, payload) {
                Err(refusal)
                    if refusal.kind == RefusalKind::GuardError && Path::new(BRIDGE_SOCKET).exists() => {}
                answer => return answer,
            }
        }
        self.ask_outside(payload).map_err(unreachable)?
    }

    fn ask_outside(&self, payload: &[u8]) -> io::Result<Answer> {
        let config = self.config.as_ref().map(std::path::absolute).transpose()?;
        bridge::ask(serde_json::to_value(Self { config, ..self.clone() })?, payload)
    }

    /// The other end, which a sandbox is given when it starts.
    pub fn serve_confined(caller: &ConfinedHook, hook: Value, stream: &UnixStream) -> io::Result<()> {
        let hook: Self = serde_json::from_value(hook)?;
        let answer = Self::payload(stream).and_then(|payload| hook.answer_for(Some(caller), &payload));
        sandbox::send(stream, &answer, &[])
    }
}
