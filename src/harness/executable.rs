//! A probe in any language, run in the sandbox. It passes by exiting 0.

use std::error::Error;
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read as _, Seek as _, SeekFrom};
use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use super::probe::SKIP_CODE;
use super::{Outcome, Status};
use crate::broker;
use crate::core::config::Setup;
use crate::core::session::SessionAccess as _;
use crate::core::util::process;
use crate::sandbox::{Recorder, Sandbox, SandboxError};

/// How much of the end of its output is shown.
const OUTPUT_BYTES: u64 = 16 << 10;

/// For a file that is not itself executable.
const INTERPRETERS: [(&str, &str); 6] =
    [("sh", "sh"), ("py", "python3"), ("js", "node"), ("mjs", "node"), ("ts", "bun"), ("rb", "ruby")];

/// Where executable probes run.
pub struct Cell {
    pub sandbox: Sandbox,
    /// Without one nothing is recorded, and no host can be reached.
    pub recorder: Option<Recorder>,
}

impl Cell {
    /// Of the user's files, only the pack in `folder` and the project can be read. None can be written.
    pub fn new(setup: &Setup, folder: &Path) -> Result<Self, SandboxError> {
        let mut sandbox = Sandbox::new(setup)?;
        sandbox.empty_home().keep(folder).keep(&setup.places.project);
        Ok(Self { sandbox, recorder: None })
    }
}

/// Runs `file` in `folder`, with a scratch home and no variables but `PATH` and `variables`.
pub fn run(
    file: &Path,
    folder: &Path,
    cell: &Cell,
    variables: &[(OsString, OsString)],
    timeout: Duration,
) -> Outcome {
    let Some(mut command) = command(file) else {
        return Outcome::fail([format!("{} is not executable; run `chmod +x` on it", file.display())]);
    };
    command.current_dir(folder).env_clear().envs(variables.iter().cloned());
    match supervise(&mut command, cell, timeout) {
        Ok((Some(status), _)) if status.success() => Outcome::pass(),
        Ok((Some(status), output)) if status.code() == Some(SKIP_CODE.into()) => {
            Outcome { status: Status::Skip, details: output }
        }
        Ok((ended, output)) => {
            let actual =
                ended.map_or_else(|| format!("was still running after {timeout:?}"), process::describe);
            Outcome::fail(
                ["expected: exit 0".to_owned(), format!("actual:   it {actual}")].into_iter().chain(output),
            )
        }
        Err(error) => Outcome::fail([format!("cannot run {}: {error}", command.get_program().display())]),
    }
}

fn command(file: &Path) -> Option<Command> {
    if file.metadata().ok()?.permissions().mode() & 0o111 != 0 {
        return Some(Command::new(file));
    }
    let (_, interpreter) =
        INTERPRETERS.iter().find(|(extension, _)| file.extension() == Some(extension.as_ref()))?;
    let mut command = Command::new(interpreter);
    command.arg(file);
    Some(command)
}

/// How it ended, if it did in time, and its output. Whatever it started is ended too.
fn supervise(
    command: &mut Command,
    cell: &Cell,
    timeout: Duration,
) -> Result<(Option<ExitStatus>, Vec<String>), Box<dyn Error>> {
    let (home, mut output) = (tempfile::tempdir()?, tempfile::tempfile()?);
    command.env("HOME", home.path()).env("TMPDIR", home.path()).env("LANG", "C.UTF-8");
    command.env("PYTHONDONTWRITEBYTECODE", "1").envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    let streams = [Stdio::null(), output.try_clone()?.into(), output.try_clone()?.into()];
    let mut sandbox = cell.sandbox.clone();
    let setup = cell.recorder.as_ref().map(|mut recorder| recorder.with(|session| session.setup().clone()));
    let serve = setup.map(|setup| broker::prepare(&mut sandbox, &setup)).transpose()?;
    let mut confined = sandbox.write(home.path()).spawn(command, streams)?;
    let entered =
        |(recorder, serve): (&Recorder, _)| recorder.entered(command, None, &mut confined.outer_end, serve);
    let _broker = cell.recorder.as_ref().zip(serve).map(entered).transpose()?;
    let status = confined.wait(Some(timeout))?;
    drop(confined);
    Ok((status, tail(&mut output)?))
}

fn tail(output: &mut File) -> io::Result<Vec<String>> {
    output.seek(SeekFrom::Start(output.metadata()?.len().saturating_sub(OUTPUT_BYTES)))?;
    let mut bytes = Vec::new();
    output.take(OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect())
}
