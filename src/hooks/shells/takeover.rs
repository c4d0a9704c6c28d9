//! Taking a command over from Codex's own sandbox, in which it could read the user's keys.
//!
//! No socket leads out of that sandbox, but a named pipe does. So the hook starts one process for each
//! Codex, which reads such a pipe. What the first line runs inside says only which process it is, and waits.
//! The rest is read from the kernel: the shell's text, folder, variables and streams, and the limits that
//! Codex set. A front is started with them outside, and only its exit status goes back.
//!
//! The front takes its variables from inside, so other code there must not be able to ask for one. Only a
//! text that starts with the first line, and that a hook has just left a pass for, is taken over.

use std::ffi::OsString;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufRead as _, BufReader, Write as _};
use std::os::fd::{AsFd, AsRawFd as _};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::OpenOptionsExt as _;
use std::os::unix::process::ExitStatusExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
use serde::{Deserialize, Serialize};

use super::Scripts;
use super::bubblewrap::Bubblewrap;
use super::start::{shell_of, words_in};
use crate::core::home::Home;
use crate::core::util::files;
use crate::core::util::lineage::Process;
use crate::hooks::Client;
use crate::hooks::pass::Pass;
use crate::sandbox::{self, THIS_PROGRAM};

/// The name under which this program is started again to read the pipe.
pub const TAKER: &str = "lodestar-takeover";

/// How soon that process notices that Codex has ended.
const LOOKING: Duration = Duration::from_millis(250);
const PATIENCE: Duration = Duration::from_secs(30);

/// The first line in the pipe.
#[derive(Serialize, Deserialize)]
struct Charge {
    home: PathBuf,
    client: Process,
}

/// Each later line: a process as it knows itself, and its descriptor for the replies.
#[derive(Serialize, Deserialize)]
struct Request {
    namespace: PathBuf,
    pid: u32,
    replies: i32,
}

/// Follows an empty line, which says that the request has been taken up.
type Reply = Result<i32, String>;

/// Makes sure that `client` has a process that takes its commands over.
pub fn prepare(home: &Home, client: Process) -> io::Result<()> {
    let (folder, path) = (Scripts::of(Client::Codex, home).joined(), pipe_of(home, client));
    if open_pipe(&path).is_ok() {
        return Ok(());
    }
    files::create_folder(&folder).map_err(io::Error::other)?;
    let turn = files::Lock(File::open(&folder)?);
    turn.0.lock()?;
    if open_pipe(&path).is_ok() {
        return Ok(());
    }
    let unread =
        files::list(&folder).unwrap_or_default().into_iter().filter(|other| open_pipe(other).is_err());
    unread.for_each(|other| drop(files::remove(&other)));
    let unnamed = folder.with_file_name("new-pipe");
    files::optional(fs::remove_file(&unnamed))?;
    sandbox::make_pipe(&unnamed)?;
    let pipe = OpenOptions::new().read(true).write(true).open(&unnamed)?;
    send(&pipe, &Charge { home: home.root().to_owned(), client })?;
    fs::rename(unnamed, path)?;
    sandbox::start_apart(TAKER, pipe.into())
}

/// From inside Codex's sandbox, has the command of this process's shell run. `None` anywhere else.
pub fn hand_over(home: &Home) -> io::Result<Option<ExitStatus>> {
    if Pass::is_client_in_sight(home) {
        return Ok(None);
    }
    let (replies, unanswered) = io::pipe()?;
    let namespace = fs::read_link("/proc/self/ns/pid")?;
    let request = Request { namespace, pid: std::process::id(), replies: replies.as_raw_fd() };
    // From here it cannot be told which Codex is whose, so each one's process is asked.
    let pipes = files::list(&Scripts::of(Client::Codex, home).joined()).unwrap_or_default();
    if pipes.iter().filter(|path| open_pipe(path).and_then(|pipe| send(&pipe, &request)).is_ok()).count() == 0
    {
        return Ok(None);
    }
    if !is_ready(&replies, PollFlags::IN, Some(PATIENCE)) {
        return Err(io::Error::other("it was not taken over from Codex's sandbox"));
    }
    drop(unanswered);
    let reply = BufReader::new(replies).lines().nth(1).ok_or(io::ErrorKind::UnexpectedEof)??;
    let status = serde_json::from_str::<Reply>(&reply)?.map_err(io::Error::other)?;
    Ok(Some(ExitStatus::from_raw(status)))
}

/// The `main` of the process that reads the pipe.
pub fn serve() -> io::Result<()> {
    let (mut pipe, mut line) = (BufReader::new(File::from(sandbox::handed_down()?)), String::new());
    pipe.read_line(&mut line)?;
    let Charge { home, client } = serde_json::from_str(&line)?;
    let home = &Home::new(&home, Home::from_env().map_err(io::Error::other)?.user());
    std::thread::scope(|scope| {
        while client.is_alive() {
            let mut line = Vec::new();
            if (!pipe.buffer().is_empty() || is_ready(pipe.get_ref(), PollFlags::IN, Some(LOOKING)))
                && pipe.read_until(b'\n', &mut line).is_ok()
                && let Ok(request) = serde_json::from_slice::<Request>(&line)
            {
                let _ = std::thread::Builder::new().spawn_scoped(scope, move || request.serve(home, client));
            }
        }
        fs::remove_file(pipe_of(home, client))
    })
}

impl Request {
    fn serve(&self, home: &Home, client: Process) -> io::Result<()> {
        let Some(line) = self.find(client) else { return Ok(()) };
        let ([asker, shell, ..], [.., bubblewrap]) = (line.as_slice(), line.as_slice()) else {
            return Ok(());
        };
        let mut replies = open_pipe(&about(*asker).join(format!("fd/{}", self.replies)))?;
        replies.write_all(b"\n")?;
        let mut front = match front(home, client, [*asker, *shell, *bubblewrap]).and_then(|mut it| it.spawn())
        {
            Ok(front) => front,
            Err(error) => return send(&replies, &Reply::Err(error.to_string())),
        };
        let pid = Pid::from_child(&front);
        std::thread::scope(|scope| {
            // It is left unreaped, so that its number is still its own when it is killed below.
            let ended =
                || waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).ok().flatten();
            let status = move || {
                ended().and_then(|it| it.terminating_signal().or(it.exit_status().map(|code| code << 8)))
            };
            let replies = &replies;
            scope.spawn(move || send(replies, &status().ok_or("its end was not seen")));
            // The asker has heard, or Codex has killed it.
            while !is_ready(replies, PollFlags::empty(), None) {}
            front.kill()
        })?;
        front.wait().map(drop)
    }

    /// The asker and its ancestors up to the one that made its sandbox, if that descends from `client`.
    fn find(&self, client: Process) -> Option<Vec<Process>> {
        let namespace = |process: &Process| fs::read_link(about(*process).join("ns/pid")).ok();
        let is_asker = |process: &Process| {
            let status = || fs::read_to_string(about(*process).join("status")).unwrap_or_default();
            let is_own =
                |line: &str| line.starts_with("NSpid:") && line.ends_with(&format!("\t{}", self.pid));
            namespace(process).as_ref() == Some(&self.namespace) && status().lines().any(is_own)
        };
        let numbers =
            fs::read_dir("/proc").ok()?.flatten().filter_map(|it| it.file_name().to_str()?.parse().ok());
        let asker = numbers.map(|pid| Process { pid, started: 0 }).find(is_asker)?;
        let mut line: Vec<_> = std::iter::successors(Process::of(asker.pid), |it| it.parent()).collect();
        let outside = namespace(line.iter().find(|process| **process == client)?);
        line.truncate(line.iter().position(|process| namespace(process) == outside)? + 1);
        Some(line)
    }
}

/// `guard shell` as the asker would have been it.
fn front(home: &Home, client: Process, [asker, shell, bubblewrap]: [Process; 3]) -> io::Result<Command> {
    let (words, line) = (shell_of(shell.pid)?, Scripts::of(Client::Codex, home).first_line());
    let command = words.last().and_then(|text| text.to_str()?.strip_prefix(&line));
    if !command.is_some_and(|command| Pass::awaits(home, client, command)) {
        return Err(io::Error::other("no hook has let it through"));
    }
    let (own, mut front) = (about(asker), Command::new(THIS_PROGRAM));
    front.args(["guard", "shell", "--client", Client::Codex.name(), "--home"]).arg(home.root());
    front.arg("--").args(words).current_dir(fs::read_link(own.join("cwd"))?).env_clear();
    for variable in words_in(&own.join("environ"))? {
        let mut halves = variable.as_bytes().splitn(2, |byte| *byte == b'=').map(std::ffi::OsStr::from_bytes);
        front.envs(halves.next().zip(halves.next()));
    }
    let arguments: Vec<OsString> = words_in(&about(bubblewrap).join("cmdline"))?;
    Bubblewrap::new(client, fs::read_link(about(bubblewrap).join("exe"))?, &arguments).tell(&mut front)?;
    let stream = |number: u8| {
        let path = own.join(format!("fd/{number}"));
        OpenOptions::new().read(number == 0).write(number != 0).custom_flags(libc::O_NOCTTY).open(path)
    };
    front.stdin(stream(0)?).stdout(stream(1)?).stderr(stream(2)?);
    Ok(front)
}

fn about(process: Process) -> PathBuf {
    format!("/proc/{}", process.pid).into()
}

fn pipe_of(home: &Home, client: Process) -> PathBuf {
    Scripts::of(Client::Codex, home).joined().join(format!("{}-{}", client.pid, client.started))
}

/// Fails unless some process reads it.
fn open_pipe(path: &Path) -> io::Result<File> {
    OpenOptions::new().write(true).custom_flags(libc::O_NONBLOCK).open(path)
}

/// One write, which a pipe keeps apart from any other's.
fn send(mut pipe: &File, message: &impl Serialize) -> io::Result<()> {
    pipe.write_all((serde_json::to_string(message)? + "\n").as_bytes())
}

fn is_ready(file: &impl AsFd, wanted: PollFlags, limit: Option<Duration>) -> bool {
    let limit = limit.and_then(|limit| Timespec::try_from(limit).ok());
    poll(&mut [PollFd::new(file, wanted)], limit.as_ref()) == Ok(1)
}
