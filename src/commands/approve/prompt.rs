//! `guard wrap --prompt`: asking on the door's own terminal.
//!
//! A yes is signed with a key that is made for this run and exists only in this process, so it takes
//! the same road as any other grant. That key signs nothing at L4, and nothing that a rule reserves
//! for particular approvers.

use std::collections::HashSet;
use std::io::Write as _;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use super::inbox::{Inbox, TICK};
use super::keyboard::Keyboard;
use super::request::RequestView;
use crate::commands::logs::LogArgs;
use crate::commands::{CommandError, Ui};
use crate::core::approval::signing::{PrivateKey, Signer};
use crate::core::approval::{Answer, Approver, Resolution};
use crate::core::config::Setup;
use crate::core::home::Home;
use crate::core::model::{ActorId, Level, Time};
use crate::core::session::Pending;

/// How long a call waits where the config sets no timeout.
const DEFAULT_WAIT_MS: u64 = 120_000;

/// Asks until it is dropped, and then puts the terminal back.
pub struct Prompter {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Prompter {
    /// Pins the run's key in `setup`. It fails where there is no controlling terminal.
    pub fn start(mut setup: Setup) -> std::io::Result<(Setup, Self)> {
        drop(Keyboard::open()?);
        let signer = Signer { id: ActorId::lossy(Approver::TERMINAL), key: PrivateKey::generate() };
        setup.terminal_key = Some(signer.key.public());
        let setup = setup.adjusted(|config| {
            if config.approval_timeout_ms == 0 {
                config.approval_timeout_ms = DEFAULT_WAIT_MS;
            }
        });
        let (home, logs) = (
            setup.home.clone(),
            LogArgs { project: Some(setup.project_id()), log_root: Some(setup.log_root()) },
        );
        let (stop, stopped) = mpsc::channel();
        let thread = std::thread::spawn(move || {
            if let Err(error) = serve(&logs, &home, &signer, &stopped) {
                Ui::new().warn(format_args!("--prompt has stopped asking: {error}"));
            }
        });
        Ok((setup, Self { stop, thread: Some(thread) }))
    }
}

impl Drop for Prompter {
    fn drop(&mut self) {
        // Either fails only if the thread has already ended.
        let _ = self.stop.send(());
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

fn serve(logs: &LogArgs, home: &Home, signer: &Signer, stopped: &Receiver<()>) -> Result<(), CommandError> {
    let (mut inbox, mut seen) = (Inbox::new(logs, home), HashSet::new());
    let is_running = |wait| stopped.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
    while is_running(TICK) {
        let is_ours = |pending: &&Pending| {
            pending.approvers().0.iter().any(|approver| approver.public_key == signer.key.public())
                && pending.request.grade.level < Level::L4
                && pending.request.bars().is_empty()
                && !seen.contains(pending.id())
        };
        inbox.look()?;
        let Some(pending) = inbox.pending().into_iter().find(is_ours).cloned() else { continue };
        seen.insert(pending.id().clone());

        let mut keyboard = Keyboard::open()?;
        let ui = &mut Ui::to_file(keyboard.screen()?);
        keyboard.settle()?;
        RequestView::of(&pending)?.render(ui)?;
        write!(ui.out(), "Allow this call? [y/N] ")?;
        ui.flush()?;
        keyboard.discard()?;
        let key = loop {
            if !is_running(Duration::ZERO) {
                return Ok(());
            }
            match keyboard.key(TICK)? {
                None if inbox.has(pending.id())? && pending.time_left(Time::now()).is_some() => {}
                key => break key,
            }
        };
        let answer = key.map(|key| if key == b'y' { Answer::Granted } else { Answer::Denied });
        let counted = answer.map(|answer| pending.answer(signer, answer, None, Resolution::LIFETIME));
        match counted.transpose()? {
            Some(Err(why)) => ui.line(format_args!("not counted: {why}"))?,
            _ => ui.line(answer.map_or("no longer waiting", Answer::word))?,
        }
        ui.flush()?;
    }
    Ok(())
}
