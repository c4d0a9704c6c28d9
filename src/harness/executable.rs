//! A probe in any language. It passes by exiting 0.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read as _, Seek as _, SeekFrom};
use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use super::probe::SKIP_CODE;
use super::{Outcome, Status};
use crate::core::process::{self, Group};

/// How much of the end of its output is shown.
const OUTPUT_BYTES: u64 = 16 << 10;

/// For a file that is not itself executable.
const INTERPRETERS: [(&str, &str); 6] =
    [("sh", "sh"), ("py", "python3"), ("js", "node"), ("mjs", "node"), ("ts", "bun"), ("rb", "ruby")];

/// Runs `file` in `folder`, with a scratch home and no variables but `PATH` and `variables`.
pub fn run(file: &Path, folder: &Path, variables: &[(OsString, OsString)], timeout: Duration) -> Outcome {
    let Some(mut command) = command(file) else {
        return Outcome::fail([format!("{} is not executable; run `chmod +x` on it", file.display())]);
    };
    command.current_dir(folder).env_clear().envs(variables.iter().cloned());
    match supervise(&mut command, timeout) {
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
fn supervise(command: &mut Command, timeout: Duration) -> io::Result<(Option<ExitStatus>, Vec<String>)> {
    let (home, mut output) = (tempfile::tempdir()?, tempfile::tempfile()?);
    command.env("HOME", home.path()).env("TMPDIR", home.path()).env("LANG", "C.UTF-8");
    // Compiled files left in a signed pack would break its signature.
    command.env("PYTHONDONTWRITEBYTECODE", "1").envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    let mut group =
        Group::spawn(command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?))?;
    let start = Instant::now();
    let status = loop {
        match group.status() {
            None if start.elapsed() < timeout => std::thread::sleep(Duration::from_millis(2)),
            status => break status,
        }
    };
    drop(group);
    Ok((status, tail(&mut output)?))
}

fn tail(output: &mut File) -> io::Result<Vec<String>> {
    output.seek(SeekFrom::Start(output.metadata()?.len().saturating_sub(OUTPUT_BYTES)))?;
    let mut bytes = Vec::new();
    output.take(OUTPUT_BYTES).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect())
}
