//! The commands that a sandbox's first process starts after it has been set up. Each has a caller outside,
//! which stands for it: signals to the caller are passed on, and if the caller is killed, so is the command.

use std::ffi::OsString;
use std::io::{self, Read as _};
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::Command;

use rustix::process::{self, Pid, Signal};

use super::limits::Notice;
use super::sys;
use super::watch::Settler;
use crate::core::util::lineage::Process;
use crate::sandbox::channel;
use crate::sandbox::launch::{Launch, Progress};

pub struct Launched {
    variables: Vec<(OsString, OsString)>,
    running: Vec<(Pid, UnixStream)>,
    settler: Settler,
}

impl Launched {
    /// Each gets the variables of `like`.
    pub fn new(like: &Command, settler: Settler) -> Self {
        let variables = like.get_envs().filter_map(|(name, value)| Some((name.into(), value?.into())));
        Self { variables: variables.collect(), running: Vec::new(), settler }
    }

    pub fn start(&mut self, launch: &Launch, files: Vec<OwnedFd>) {
        let mut files = files.into_iter();
        let Some((caller, input)) = files.next().map(UnixStream::from).zip(files.next()) else { return };
        let terminal = files.next();
        let mut command = Command::new(&launch.program);
        command
            .args(&launch.arguments)
            .current_dir(&launch.cwd)
            .env_clear()
            .envs(self.variables.iter().cloned());
        for (name, value) in &launch.variables {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        sys::unblock_signals_in(&mut command);
        if terminal.is_none() {
            sys::lead_session(&mut command, None);
        }
        // A caller that cannot be told has gone, which is noticed next.
        match self
            .settler
            .starting(|| launch.streams.start(command, input, terminal.as_ref().map(OwnedFd::as_fd)))
        {
            Ok((child, mut files)) => {
                let pid = Pid::from_child(&child);
                files.extend(process::pidfd_open(pid, process::PidfdFlags::empty()));
                let _ = channel::send(
                    &caller,
                    &Progress::Started,
                    &files.iter().map(OwnedFd::as_fd).collect::<Vec<_>>(),
                );
                self.running.push((pid, caller));
            }
            Err(error) => {
                let (is_missing, why) = match launch.cwd.is_dir() {
                    true => (error.kind() == io::ErrorKind::NotFound, error.to_string()),
                    false => (false, format!("the folder {} is out of its reach", launch.cwd.display())),
                };
                let _ = channel::send(&caller, &Progress::NotStarted { is_missing, why }, &[]);
            }
        }
    }

    /// What it leaves in the background goes on.
    pub fn ended(&mut self, pid: Pid, status: i32) {
        for (_, caller) in self.running.extract_if(.., |(own, _)| *own == pid) {
            self.settler.ended();
            let _ = channel::send(&caller, &Progress::Ended(status), &[]);
        }
    }

    /// Passes a notice to the callers whose commands it is about. Returns whether there was one.
    pub fn tell(&self, notice: &Notice) -> bool {
        let concerned = self.running.iter().filter(|(pid, _)| notice.concerns(*pid));
        let tell =
            |(_, caller): &(Pid, _)| channel::send(caller, &Progress::Notice(notice.text.clone()), &[]);
        concerned.map(tell).filter(Result::is_ok).count() > 0
    }

    pub fn callers(&self) -> impl Iterator<Item = &UnixStream> {
        self.running.iter().map(|(_, caller)| caller)
    }

    /// `ready` says of each of [`Launched::callers`] whether it can be read. A client signals a command with
    /// all that it has started, by group or by descent, so all of those get the signal.
    pub fn pass_signals_on(&mut self, ready: &[bool]) {
        let mut ready = ready.iter();
        self.running.retain_mut(|(pid, caller)| {
            if ready.next() != Some(&true) {
                return true;
            }
            let mut number = [0];
            let is_there = caller.read_exact(&mut number).is_ok();
            let signal = if is_there { Signal::from_named_raw(number[0].into()) } else { Some(Signal::KILL) };
            if let Some(signal) = signal {
                let group = Some(*pid);
                let _ = process::kill_process_group(*pid, signal);
                let family = Process::family(pid.as_raw_pid().unsigned_abs()).into_iter();
                let family = family.filter_map(|member| Pid::from_raw(member.try_into().ok()?));
                for member in family.filter(|member| process::getpgid(Some(*member)).ok() != group) {
                    let _ = process::kill_process(member, signal);
                }
            }
            is_there
        });
    }
}

impl Drop for Launched {
    /// Once this process has gone, the keeper can no longer tell that nothing has run.
    fn drop(&mut self) {
        self.settler.ended();
    }
}
