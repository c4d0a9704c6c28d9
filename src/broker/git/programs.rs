//! The user's programs that are run outside for a stand-in. None may ask anything on a terminal, or outlive
//! its caller.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Read as _, Seek as _, Write as _};
use std::os::unix::fs::FileExt as _;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use super::job::{Ended, Service};
use super::push::Received;
use super::{Fault, Server, packet, request};
use crate::broker::Door;
use crate::core::config::Enclosure;
use crate::core::model::Status;
use crate::core::util::git::Git;
use crate::core::util::process::Group;
use crate::core::util::remote::Address;

/// Long enough to touch a hardware key, or to answer a desktop's prompt.
const PATIENCE: Duration = Duration::from_secs(60);
const LONGEST_PAUSE: Duration = Duration::from_millis(10);
/// Of a remote's answer to a push, for the record of its outcome.
pub const MAX_ANSWER: usize = 8 << 20;

/// One stand-in, from outside.
pub struct Caller<'a> {
    pub server: &'a Server,
    pub door: Door,
    pub enclosure: &'a Enclosure,
    pub folder: &'a Path,
    pub is_version_2: bool,
    pub streams: [File; 3],
}

impl Caller<'_> {
    /// It is looked for, and run, where the sandbox cannot write.
    pub fn program(&self, name: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(name);
        command.current_dir("/").env("PATH", self.enclosure.safe_search()).env_remove("GPG_TTY");
        // OpenSSH asks this program, or else the desktop's, in place of the terminal.
        let asks =
            std::env::var_os("SSH_ASKPASS").filter(|it| !it.is_empty()).unwrap_or_else(|| "false".into());
        command.env("SSH_ASKPASS", asks).env("SSH_ASKPASS_REQUIRE", "force");
        command
    }

    /// For asking what the settings are in the project.
    pub fn git(&self) -> Git {
        Git::users(&self.server.project).search(&self.enclosure.safe_search()).by(Instant::now() + PATIENCE)
    }

    /// Runs a short command to its end. It may print a token, so its streams are files with no name.
    pub fn output(&self, mut command: Command, input: &[u8]) -> Result<Ended, Fault> {
        let scratch = self.server.scratch()?;
        let stream = || tempfile::tempfile_in(&scratch);
        let (given, output, errors) = (stream()?, stream()?, stream()?);
        given.write_all_at(input, 0)?;
        command.stdin(given).stdout(output.try_clone()?).stderr(errors.try_clone()?);
        let code = self.wait(&mut start(&mut command)?, Some(Instant::now() + PATIENCE))?;
        let printed = |mut file: File| {
            let mut bytes = Vec::new();
            file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
        };
        Ok(Ended { code, output: printed(output)?, errors: printed(errors)? })
    }

    /// Connects the stand-in's git to the server that `command` makes a command for. A fetch gets the
    /// stand-in's own streams, so nothing is copied.
    pub fn connect(
        &self,
        to: &Address,
        service: Service,
        command: &dyn Fn() -> Command,
    ) -> Result<Ended, Fault> {
        let [input, output, errors] = &self.streams;
        let start = |input: Stdio, output: Stdio| {
            let mut command = command();
            command.env(
                "GIT_PROTOCOL",
                if self.is_version_2 && service == Service::Fetch { "version=2" } else { "" },
            );
            start(command.stdin(input).stdout(output).stderr(errors.try_clone()?))
        };
        let mut far = match service {
            Service::Push => self.push(to, &|| start(Stdio::piped(), Stdio::piped()))?,
            _ => start(input.try_clone()?.into(), output.try_clone()?.into())?,
        };
        Ok(Ended { code: self.wait(&mut far, None)?, ..Ended::default() })
    }

    /// Returns the server, which has been told all that it will be.
    fn push(&self, to: &Address, start: &dyn Fn() -> Result<Group, Fault>) -> Result<Group, Fault> {
        let [input, mut output, _] = self.streams.each_ref();
        let open = |shown: &mut dyn io::Write| -> Result<_, Fault> {
            let mut far = start()?;
            let (asks, answers) =
                far.child.stdin.take().zip(far.child.stdout.take()).ok_or(Fault::CutShort)?;
            let mut answers = BufReader::new(answers);
            match packet::relay(&mut answers, &mut BufWriter::new(shown), request::offered) {
                Ok(()) => Ok((far, Some((asks, answers)))),
                // The server has said why.
                Err(Fault::CutShort) => Ok((far, None)),
                Err(fault) => Err(fault),
            }
        };
        let (mut far, mut pipes) = open(&mut output)?;
        let Some((asks, _)) = &mut pipes else { return Ok(far) };
        let (sending, mut bytes) =
            match self.server.receive(&self.door, to, BufReader::new(input), Some(self.folder)) {
                Received::Permitted(sending, bytes) => (sending, bytes),
                other => {
                    if let Received::Refused(answer) = other {
                        output.write_all(&answer)?;
                    }
                    // A server that has gone needs no farewell.
                    let _ = asks.write_all(packet::FLUSH);
                    return Ok(far);
                }
            };
        // A server may not wait as long as a person takes. It checks each ref's old commit itself.
        if far.status().is_some() {
            (far, pipes) = open(&mut io::sink())?;
        }
        let Some((mut asks, mut answers)) = pipes else { return Ok(far) };
        let (mut answer, mut piece) = (Vec::new(), [0; 8192]);
        // It is not waited for, since the server may answer before it has read everything.
        std::thread::Builder::new().spawn(move || io::copy(&mut bytes, &mut asks))?;
        while let Some(piece) =
            answers.read(&mut piece).map(|count| piece.get(..count).filter(|_| count > 0))?
        {
            answer.extend(piece.iter().take(MAX_ANSWER - answer.len()));
            output.write_all(piece)?;
        }
        sending.finish(&answer, Status::Unknown);
        Ok(far)
    }

    fn wait(&self, group: &mut Group, deadline: Option<Instant>) -> Result<u8, Fault> {
        let since = Instant::now();
        loop {
            if let Some(status) = group.status() {
                return Ok(status.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX));
            }
            if self.door.has_left() || deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Err(Fault::Unanswered);
            }
            std::thread::sleep((since.elapsed() / 16).min(LONGEST_PAUSE));
        }
    }
}

fn start(command: &mut Command) -> Result<Group, Fault> {
    Group::spawn(command).map_err(|error| Fault::NotRun(command.get_program().display().to_string(), error))
}
