//! The host: it keeps a conversation's sandbox, and serves each front on a thread.

use std::collections::BTreeMap;
use std::error::Error;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::{Builder, JoinHandle};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use super::fetch;
use super::keeping::Keeping;
use super::output::Output;
use super::transcript::Transcript;
use super::{Admission, Advice, Message};
use crate::core::config::Setup;
use crate::core::gate::{self, Rulebook};
use crate::core::home::Home;
use crate::core::log::Event;
use crate::core::log::event::SandboxRan;
use crate::core::model::{Digest, Door, Handling, RefusalKind};
use crate::core::scan::Scanner;
use crate::core::session::Session;
use crate::core::util::files::Stamp;
use crate::core::util::paths::layout::{Access, Layout};
use crate::core::util::{locked, process};
use crate::hooks::SERVICES;
use crate::hooks::pass::{Conversation, Pass};
use crate::hooks::variables::{variables, variables_among};
use crate::sandbox::bridge::Run;
use crate::sandbox::{
    self, Aftermath, Announced, Grounds, Intent, Launch, Launcher, Leftover, Limitations, Recorder, Reserved,
    Sandbox,
};

/// How soon the host notices that its conversation or its client has ended.
const LOOKING: Duration = Duration::from_millis(250);

type Failure = Box<dyn Error>;
type Slot<'h> = MutexGuard<'h, Option<Standing>>;

/// Why a command cannot run now, though nothing is broken.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct NotNow(String);

fn refused(error: &Failure) -> Admission {
    Err(if error.is::<NotNow>() {
        error.to_string()
    } else {
        format!("{error}. `lodestar doctor` says more")
    })
}

struct Host {
    conversation: Conversation,
    home: Home,
    session: Mutex<Session>,
    /// With the digest of the rules that it was made from.
    scanner: Mutex<Option<(Digest, Arc<Scanner>)>>,
    sandbox: Mutex<Option<Standing>>,
    keeping: Mutex<Keeping>,
}

/// A sandbox that takes commands.
struct Standing {
    launcher: Launcher,
    recorder: Recorder,
    aftermath: Aftermath,
    layout: Layout,
    grounds: Grounds,
    /// The names of the variables that its commands do not get.
    withheld: Vec<String>,
    reserved: Vec<Reserved>,
    /// Whether it went without the files that it would have reserved.
    is_for_cleaning: bool,
    /// Waits for it to end, and then records that.
    waiter: JoinHandle<()>,
    /// The variables that it was started from, and the names of those that it may be given besides.
    variables: (BTreeMap<OsString, OsString>, Vec<String>),
}

/// The host's `main`. The front that started it is the first to be served, and says whose host it is.
pub fn serve() -> io::Result<()> {
    let listener = UnixListener::from(sandbox::handed_down()?);
    process::allow_many_files();
    let front = listener.accept()?.0;
    let first = sandbox::receive(&front)?;
    let Message::Run { home, pass, .. } = &first.0 else { return Ok(()) };
    let host = match Host::new(home, &pass.conversation) {
        Ok(host) => Arc::new(host),
        Err(error) => return sandbox::send(&front, &refused(&error), &[]),
    };
    let socket = host.conversation.socket(&host.home).map_err(io::Error::other)?;
    let own = Stamp::of(&socket.path());
    let start = |front: UnixStream, first: Option<_>| {
        let host = Arc::clone(&host);
        Builder::new().spawn(move || host.run(&front, first.map_or_else(|| sandbox::receive(&front), Ok)?))
    };
    start(front, Some(first))?;
    let pause = Timespec::try_from(LOOKING).ok();
    while Stamp::of(&socket.path()) == own && host.conversation.client.is_alive() {
        locked(&host.sandbox).iter().for_each(|standing| host.offer(standing, None));
        locked(&host.keeping).tend(&host.session);
        if poll(&mut [PollFd::new(&listener, PollFlags::IN)], pause.as_ref()) == Ok(1) {
            let _ = listener.accept().and_then(|(front, _)| start(front, None));
        } else if Arc::strong_count(&host) == 1
            && locked(&host.sandbox).as_ref().is_none_or(Standing::has_ended)
        {
            break;
        }
    }
    drop(listener);
    host.end();
    Ok(())
}

impl Host {
    fn new(root: &Path, conversation: &Conversation) -> Result<Self, Failure> {
        let home = Home::new(root, Home::from_env()?.user());
        let session =
            Session::open(conversation.setup(home.clone())?, conversation.session.clone(), Door::Sandbox)?;
        let (scanner, sandbox, keeping) = Default::default();
        Ok(Self {
            conversation: conversation.clone(),
            home,
            session: session.into(),
            scanner,
            sandbox,
            keeping,
        })
    }

    /// Sees one command through, and then whatever it has left writing in the background.
    fn run(&self, front: &UnixStream, (first, files): (Message, Vec<OwnedFd>)) -> io::Result<()> {
        let Message::Run { pass, launch, .. } = first else { return Ok(()) };
        let cwd = launch.as_ref().map(|launch| launch.cwd.clone());
        let (scanner, handling, running) = match self.admit(front, &pass, launch, files) {
            Ok(admitted) => admitted,
            Err(error) => return sandbox::send(front, &refused(&error), &[]),
        };
        let (Message::Relay(first), files) = sandbox::receive(front)? else { return Ok(()) };
        let errors = files.last().and_then(|file| file.try_clone().ok()).map(File::from).map(Arc::new);
        if let Some(((standing, first), action)) =
            locked(&self.sandbox).as_ref().zip(first).zip(pass.action.clone())
        {
            standing.recorder.started(first, action, errors.as_ref().map(Arc::downgrade).unwrap_or_default());
        }
        let mut output = Output::new(&scanner, &handling, Transcript::new(&self.session, &pass), files);
        output.relay(Some(front.as_fd()))?;
        let ended = sandbox::receive(front);
        drop(errors);
        output.drain()?;
        drop(running);
        let has_failed = matches!(ended, Ok((Message::Ended { has_failed: true }, _)));
        let advice = cwd
            .map(|cwd| self.advice(&pass, &output.transcript.tail(), has_failed, &cwd))
            .unwrap_or_default();
        output.transcript.record(true);
        if self.conversation.only_for.is_some() {
            self.end();
            let _ = self.conversation.socket(&self.home).map(|socket| std::fs::remove_file(socket.path()));
        }
        let is_told = ended.and_then(|_| sandbox::send(front, &advice, &[])).is_ok();
        locked(&self.session).idle();
        if is_told {
            output.relay(None)?;
            output.transcript.record(true);
        }
        Ok(())
    }

    /// Nothing starts before the log says how it runs, and the front has been told that it will.
    fn admit(
        &self,
        front: &UnixStream,
        pass: &Pass,
        launch: Option<Launch>,
        files: Vec<OwnedFd>,
    ) -> Result<(Arc<Scanner>, Handling, Option<Announced>), Failure> {
        let scanner = self.scanner()?;
        let ran = Event::SandboxRan(SandboxRan { action: pass.action.clone(), outside: launch.is_none() });
        let (mut sandbox, mut is_new) = (locked(&self.sandbox), false);
        if let Some(launch) = &launch {
            // Without its record, a command that the sandbox turned away would seem to have run unconfined.
            (sandbox, is_new) = self
                .prepare(sandbox, launch)
                .inspect_err(|_| drop(locked(&self.session).contents().note_sandbox(ran.clone())))?;
        }
        if let Some(action) = &pass.action {
            locked(&self.session).snapshot_at_start(action, is_new)?;
        }
        let running =
            sandbox.as_ref().filter(|_| launch.is_some()).map(|standing| standing.aftermath.announce());
        let handling = locked(&self.session).reports().handling(pass.action.as_ref())?;
        locked(&self.session).contents().note_sandbox(ran)?;
        sandbox::send(front, &Admission::Ok(()), &[])?;
        if let Some((standing, mut launch)) = sandbox.as_ref().zip(launch) {
            if handling.unmasks {
                let care = scanner.care(&handling);
                for word in &mut launch.arguments {
                    *word = word
                        .to_str()
                        .map_or_else(|| word.clone(), |text| care.unmasked(text).into_owned().into());
                }
            }
            // If the sandbox has just ended, the front finds the command's socket closed.
            let _ = standing.launch(launch, &files);
        }
        Ok((scanner, handling, running))
    }

    /// Gets the sandbox ready for a command, and returns whether it is new. Other commands go on while it fetches.
    fn prepare<'h>(&'h self, mut sandbox: Slot<'h>, launch: &Launch) -> Result<(Slot<'h>, bool), Failure> {
        let words: Vec<_> =
            [&launch.program].into_iter().chain(&launch.arguments).map(AsRef::as_ref).collect();
        let intent = Intent::of(locked(&self.session).setup(), &words, &launch.cwd);
        let is_new = self.provide(&mut sandbox, &intent)?;
        let Some((standing, script)) = sandbox.as_ref().zip(intent.fetching.as_ref()) else {
            return Ok((sandbox, is_new));
        };
        let frozen_change = || -> Result<_, Failure> {
            Ok(gate::frozen_change(locked(&self.session).contents().current_rules()?, script))
        };
        // One that the gate has let through knowingly is not stopped here.
        if frozen_change()?.is_some() {
            return Ok((sandbox, is_new));
        }
        let _running = standing.aftermath.announce();
        let fetches = fetch::start(script, launch, |launch, files| standing.launch(launch, files))?;
        drop(sandbox);
        fetch::wait(fetches);
        match frozen_change()? {
            Some(change) => Err(NotNow(format!(
                "a fetch has shown that {change}. Nothing else was done. Run the same command again, which \
                 then asks the user"
            ))
            .into()),
            None => {
                let mut sandbox = locked(&self.sandbox);
                let is_newer = self.provide(&mut sandbox, &intent)?;
                Ok((sandbox, is_new || is_newer))
            }
        }
    }

    /// Starts a sandbox if there is none. One in which nothing runs is replaced, if a new one would differ.
    /// Returns whether it is new.
    fn provide(&self, sandbox: &mut Option<Standing>, intent: &Intent) -> Result<bool, Failure> {
        let is_spent = |it: &mut Standing| {
            let is_unfit = !intent.trees.is_empty()
                || if intent.removes_ignored { !it.reserved.is_empty() } else { it.is_for_cleaning };
            it.has_ended() || ((is_unfit || it.grounds.is_outdated(&it.layout)) && it.aftermath.is_idle())
        };
        let untold = sandbox.take_if(is_spent).map(Standing::end).unwrap_or_default();
        let is_new = sandbox.is_none();
        if let Some(Standing { layout, .. }) = sandbox {
            // Git would make the branch before it failed, and then refuse to make it again.
            if let Some(tree) = intent.trees.iter().find(|tree| *layout.access(tree) != Access::Write) {
                return Err(NotNow(format!(
                    "{} cannot be made writable while a job runs in the sandbox; stop the job first, or put the \
                     work tree inside the project",
                    tree.display()
                ))
                .into());
            }
        } else {
            let new =
                Standing::start(&self.conversation, self.conversation.setup(self.home.clone())?, intent)?;
            untold.into_iter().for_each(|left| new.aftermath.pass_on(left));
            *sandbox = Some(new);
        }
        Ok(is_new)
    }

    fn scanner(&self) -> Result<Arc<Scanner>, Failure> {
        let (mut session, mut known) = (locked(&self.session), locked(&self.scanner));
        session.contents().current_rules()?;
        let digest = session.setup().digest();
        let scanner = match known.take() {
            Some((own, scanner)) if own == digest => scanner,
            _ => Arc::new(Rulebook::new(session.setup())?.scanner),
        };
        *known = Some((digest, Arc::clone(&scanner)));
        Ok(scanner)
    }

    /// For a confined command that was started in `cwd`, and whose output ends as `tail`.
    fn advice(&self, pass: &Pass, tail: &str, has_failed: bool, cwd: &Path) -> Advice {
        let sandbox = locked(&self.sandbox);
        let Some(standing @ Standing { launcher, recorder, aftermath, layout, withheld, .. }) = &*sandbox
        else {
            return Advice::new();
        };
        launcher.catch_up();
        self.offer(standing, Some(pass));
        let mut advice = recorder.take_refusals(pass.action.as_ref());
        advice.retain(|refusal| !is_shown(refusal, tail));
        let (mut left, news) = (aftermath.take(), locked(&self.keeping).take_news());
        left.retain(|left| news.is_empty() || !matches!(left, Leftover::HooksPath { .. }));
        advice.extend(left.iter().map(|left| format!("Lodestar: {left}.")).chain(news));
        advice.extend(Limitations { layout, home: self.home.user(), withheld }.advice(tail, has_failed, cwd));
        advice
    }

    /// Asks the user about what was set aside and, if a command has `ended`, about the hooks that it installed.
    fn offer(&self, Standing { aftermath, layout, .. }: &Standing, ended: Option<&Pass>) {
        let mut keeping = locked(&self.keeping);
        keeping.note(aftermath.take_unasked());
        keeping.offer_files(&self.session, layout, ended.is_some());
        if let Some(pass) = ended {
            keeping.offer_hooks(&self.session, layout, aftermath, pass.action.as_ref());
        }
    }

    fn end(&self) {
        locked(&self.keeping).withdraw_all(&self.session);
        locked(&self.sandbox).take().map(Standing::end);
        locked(&self.session).idle();
        if !self.conversation.client.is_alive() {
            let _ = std::fs::remove_dir_all(self.home.client(self.conversation.client));
        }
    }
}

/// Whether a command has printed a refusal itself, as git does that of a push.
fn is_shown(refusal: &str, output: &str) -> bool {
    let output = output.replace(RefusalKind::ApprovalTimeout.word(), RefusalKind::ApprovalRequired.word());
    refusal.lines().all(|line| output.contains(line))
}

impl Standing {
    /// `intent` is that of its first command.
    fn start(conversation: &Conversation, setup: Setup, intent: &Intent) -> Result<Self, Failure> {
        let mut sandbox = Sandbox::for_conversation(&setup, conversation.repository.as_deref())?;
        sandbox.beside_agent(&setup.project.cwd);
        let mut reserved = sandbox.make_room(&intent.trees);
        if !intent.removes_ignored {
            reserved.extend(Sandbox::reserve_agents_files(&setup.project.cwd));
        }
        conversation.bounds.iter().for_each(|bounds| sandbox.narrow(bounds));
        let grounds = sandbox.grounds(conversation.repository.as_ref().unwrap_or(&setup.places.project));
        let wanted = setup.config.sandbox.allow_env.clone();
        let (mut like, environment) = (Command::new("commands"), variables(None, &wanted));
        like.envs(environment.passed).current_dir("/");
        let mut run = Run::start(setup, sandbox, &like, [(); 3].map(|()| Stdio::null()), SERVICES)?;
        let layout = run.confined.outer_end.enclosure.layout.clone();
        Ok(Self {
            launcher: run.confined.launcher()?,
            recorder: run.recorder().clone(),
            aftermath: run.aftermath().clone(),
            grounds: grounds.laid_as(&layout),
            layout,
            withheld: environment.withheld,
            reserved,
            is_for_cleaning: intent.removes_ignored,
            waiter: Builder::new().spawn(move || drop(run.wait(None)))?,
            variables: (std::env::vars_os().collect(), wanted),
        })
    }

    /// Returns what the agent has not been told of.
    fn end(self) -> Vec<Leftover> {
        self.launcher.end_sandbox();
        let _ = self.waiter.join();
        self.aftermath.take()
    }

    fn has_ended(&self) -> bool {
        self.waiter.is_finished()
    }

    /// `launch` has all of its front's variables. The sandbox is told how they differ from the first front's.
    fn launch(&self, launch: Launch, files: &[OwnedFd]) -> io::Result<()> {
        let (first, wanted) = &self.variables;
        let own: BTreeMap<_, _> =
            launch.variables.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
        let gone: Vec<_> = first.keys().filter(|name| !own.contains_key(*name)).cloned().collect();
        let changed = own.into_iter().filter(|(name, value)| first.get(name) != Some(value));
        let changed = variables_among(changed, None, wanted).passed.into_iter();
        let variables =
            changed.map(|(name, value)| (name, Some(value))).chain(gone.into_iter().map(|name| (name, None)));
        let files: Vec<_> = files.iter().map(OwnedFd::as_fd).collect();
        self.launcher.launch(Launch { variables: variables.collect(), ..launch }, &files)
    }
}
