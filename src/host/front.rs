//! The process that a client takes for its command.

use std::io::{self, Write as _};
use std::os::fd::{AsFd as _, BorrowedFd, OwnedFd};
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt as _;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};

use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::SIGWINCH;

use super::terminal::Terminal;
use super::{Admission, Advice, HOST, Message, outside};
use crate::core::home::Home;
use crate::core::util::files::{self, FileError};
use crate::hooks::pass::Pass;
use crate::sandbox::{self, Launch, Progress, Streams};

#[derive(Debug, thiserror::Error)]
pub enum FrontError {
    #[error("Lodestar did not run this command: {0}. `lodestar doctor` says more")]
    Refused(String),
    #[error("Lodestar did not run this command: {0}")]
    NotAdmitted(String),
    #[error(
        "Lodestar did not run this command: it was signed to run outside the sandbox in {0}, and was \
         started in another folder; put a `cd` in the command instead"
    )]
    Elsewhere(String),
    #[error("`{0}` was not found in the sandbox")]
    NotFound(String),
    #[error(
        "Lodestar's sandbox ended under this command, which may have run in part; the next one gets a new sandbox"
    )]
    Lost,
}

impl From<io::Error> for FrontError {
    fn from(error: io::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

impl From<FileError> for FrontError {
    fn from(error: FileError) -> Self {
        Self::Refused(error.to_string())
    }
}

/// A command that has started.
enum Started {
    /// The socket to the sandbox's first process.
    Inside(UnixStream),
    Outside(Child),
}

/// Runs `command` as its pass says, with this process's folder, environment and streams.
pub fn run(home: &Home, pass: Pass, command: Command) -> Result<(ExitStatus, Advice), FrontError> {
    let mut signals = sandbox::catch_signals()?;
    let standard = (io::stdin(), io::stdout(), io::stderr());
    let own = [standard.0.as_fd(), standard.1.as_fd(), standard.2.as_fd()];
    let streams = Streams::of(own);
    let outer = streams.terminal().and_then(|number| own.get(number).copied());
    // An earlier command may have removed the folder.
    let cwd = std::env::current_dir().unwrap_or_else(|_| home.user().to_owned());
    let mut on_failure = None;
    let (host, started, outputs) = match &pass.outside_in {
        Some(folder) if *folder != cwd => return Err(FrontError::Elsewhere(folder.display().to_string())),
        Some(_) => {
            let (command, note) = outside::prepare(home, &pass, command, &cwd)?;
            on_failure = note;
            let host = admitted(home, pass, None, &[])?;
            let (child, outputs) = streams.start(command, own[0], outer)?;
            (host, Started::Outside(child), outputs)
        }
        None => start_inside(home, pass, launch(&command, &cwd, streams), own[0], outer)?,
    };
    let first = outputs.get(streams.outputs().count()).and_then(sandbox::process_of);
    let targets = streams.outputs().filter_map(|number| own.get(number).copied());
    let pairs: Vec<_> = outputs.iter().zip(targets).flat_map(|(from, to)| [from.as_fd(), to]).collect();
    let lost = |_| FrontError::Lost;
    let inner = outputs.first().zip(outer);
    let terminal = inner.map(|(inner, outer)| Terminal::join(outer, inner, streams.reads_terminal()));
    let terminal = terminal.transpose().map_err(lost)?;
    sandbox::send(&host, &Message::Relay(first), &pairs).map_err(lost)?;
    drop(outputs);

    let (mut pass_on, resize) =
        (started.signaller().map_err(lost)?, terminal.as_ref().map(Terminal::resizer));
    let listen = move || {
        for signal in signals.forever().map(|signal| signal.si_signo) {
            match &resize {
                Some(resize) if signal == SIGWINCH => resize(),
                _ => pass_on(signal),
            }
        }
    };
    std::thread::Builder::new().spawn(listen).map_err(lost)?;
    let mut notices = Advice::new();
    let status = started.wait(&mut notices).map_err(lost)?;
    notices.extend(on_failure.filter(|_| !status.success()));
    let advice = sandbox::send(&host, &Message::Ended { has_failed: !status.success() }, &[])
        .and_then(|()| sandbox::receive(&host));
    Ok((status, [notices, advice.map_err(lost)?.0].concat()))
}

fn launch(command: &Command, cwd: &Path, streams: Streams) -> Launch {
    Launch {
        program: command.get_program().to_owned(),
        arguments: command.get_args().map(ToOwned::to_owned).collect(),
        variables: std::env::vars_os().map(|(name, value)| (name, Some(value))).collect(),
        cwd: cwd.to_owned(),
        streams,
    }
}

fn start_inside(
    home: &Home,
    pass: Pass,
    launch: Launch,
    input: BorrowedFd,
    terminal: Option<BorrowedFd>,
) -> Result<(UnixStream, Started, Vec<OwnedFd>), FrontError> {
    let (program, (near, far)) = (launch.program.display().to_string(), UnixStream::pair()?);
    let files: Vec<_> = [far.as_fd(), input].into_iter().chain(terminal).collect();
    let host = admitted(home, pass, Some(launch), &files)?;
    drop(far);
    match sandbox::receive(&near).map_err(|_| FrontError::Lost)? {
        (Progress::Started, outputs) => Ok((host, Started::Inside(near), outputs)),
        (Progress::NotStarted { is_missing: true, .. }, _) => Err(FrontError::NotFound(program)),
        (Progress::NotStarted { why, .. }, _) => Err(FrontError::Refused(why)),
        (Progress::Notice(_) | Progress::Ended(_), _) => Err(FrontError::Lost),
    }
}

/// The conversation's host, once it has recorded that the command runs. One that is just leaving closes
/// the connection unanswered, and has then started nothing.
fn admitted(
    home: &Home,
    pass: Pass,
    launch: Option<Launch>,
    files: &[BorrowedFd],
) -> Result<UnixStream, FrontError> {
    let place = pass.conversation.socket(home)?;
    let message = Message::Run { home: home.root().to_owned(), pass: Box::new(pass), launch };
    let ask = || -> io::Result<(UnixStream, Admission)> {
        let host = UnixStream::connect(place.path()).or_else(|_| start_host(&place.folder, &place.path()))?;
        sandbox::send(&host, &message, files)?;
        let (admission, _) = sandbox::receive(&host)?;
        Ok((host, admission))
    };
    let (host, admission) = ask().or_else(|_| ask())?;
    admission.map(|()| host).map_err(FrontError::NotAdmitted)
}

/// The host is handed a socket that is listening already, so nothing waits for it to come up. Commands that
/// start at once take turns here, and share one.
fn start_host(folder: &std::fs::File, socket: &Path) -> io::Result<UnixStream> {
    folder.lock()?;
    let _turn = files::Lock(folder.try_clone()?);
    UnixStream::connect(socket).or_else(|_| {
        files::optional(std::fs::remove_file(socket))?;
        let listener = UnixListener::bind(socket)?;
        let host = UnixStream::connect(socket)?;
        sandbox::start_apart(HOST, listener.into()).map(|()| host)
    })
}

impl Started {
    fn signaller(&self) -> io::Result<Box<dyn FnMut(i32) + Send>> {
        Ok(match self {
            Self::Inside(socket) => {
                let mut socket = socket.try_clone()?;
                Box::new(move |signal| drop(socket.write_all(u8::try_from(signal).ok().as_slice())))
            }
            Self::Outside(child) => {
                let child = Pid::from_child(child);
                Box::new(move |signal| {
                    let _ = Signal::from_named_raw(signal).map(|signal| kill_process(child, signal));
                })
            }
        })
    }

    fn wait(self, notices: &mut Advice) -> io::Result<ExitStatus> {
        match self {
            Self::Inside(socket) => loop {
                match sandbox::receive(&socket)?.0 {
                    Progress::Notice(text) if notices.contains(&text) => {}
                    Progress::Notice(text) => notices.push(text),
                    Progress::Ended(status) => break Ok(ExitStatus::from_raw(status)),
                    _ => break Err(io::ErrorKind::InvalidData.into()),
                }
            },
            Self::Outside(mut child) => child.wait(),
        }
    }
}
