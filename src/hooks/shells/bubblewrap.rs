//! The limits of Codex's own sandbox, from the arguments that it gave to bubblewrap.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use crate::core::util::lineage::Process;
use crate::hooks::prefix::OwnSandbox;
use crate::sandbox::{Bounds, Limit};

/// Holds a [`Bubblewrap`], for the front of a command that was taken over.
const VARIABLE: &str = "LODESTAR_BUBBLEWRAP";

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Bubblewrap {
    client: Process,
    program: PathBuf,
    /// Up to the command's shell.
    arguments: Vec<String>,
}

impl Bubblewrap {
    /// `words` is its whole command line.
    pub fn new(client: Process, program: PathBuf, words: &[OsString]) -> Self {
        let end = words.iter().rposition(|word| word == "--").map_or(0, |at| at + 1);
        let arguments = words.iter().take(end).skip(1).map(|word| word.to_string_lossy().into_owned());
        let mut arguments: Vec<_> = arguments.collect();
        // The descriptor that such a mount is filled from has been read already, and was empty.
        while let Some(at) = arguments.iter().position(|word| word == "--ro-bind-data") {
            let start =
                at.checked_sub(2).filter(|before| arguments.get(*before).is_some_and(|it| it == "--perms"));
            let gone = start.unwrap_or(at)..arguments.len().min(at + 2);
            arguments.splice(gone, ["--ro-bind", "/dev/null"].map(str::to_owned));
        }
        Self { client, program, arguments }
    }

    pub fn tell(&self, front: &mut Command) -> serde_json::Result<()> {
        front.env(VARIABLE, serde_json::to_string(self)?);
        Ok(())
    }

    /// The sandbox that Codex meant `inner` to run in, if this process was told of one.
    pub fn around(inner: &Command) -> Result<Option<OwnSandbox>, String> {
        let Ok(text) = std::env::var(VARIABLE) else { return Ok(None) };
        let Self { client, program, arguments } =
            serde_json::from_str(&text).map_err(|error| format!("{VARIABLE} is damaged: {error}"))?;
        let mut command = Command::new(program);
        command.args(&arguments).arg(inner.get_program()).args(inner.get_args()).env_remove(VARIABLE);
        Ok(Some(OwnSandbox { client, bounds: bounds(&arguments)?, command }))
    }
}

/// An option that is not known here could be a limit, so it is an error.
fn bounds(arguments: &[String]) -> Result<Bounds, String> {
    let words: Vec<_> = arguments.iter().map(String::as_str).collect();
    let (mut bounds, mut rest) = (Bounds { paths: Vec::new(), has_network: true }, words.as_slice());
    loop {
        let (limit, after) = match rest {
            ["--", ..] => return Ok(bounds),
            ["--unshare-net", after @ ..] => {
                bounds.has_network = false;
                (None, after)
            }
            ["--bind" | "--bind-try" | "--dev-bind" | "--dev-bind-try", from, to, after @ ..]
                if from == to =>
            {
                (Some((*to, Limit::Write)), after)
            }
            ["--ro-bind" | "--ro-bind-try", from, to, after @ ..] if from == to => {
                (Some((*to, Limit::Read)), after)
            }
            // An empty folder, in the place of a name that must not be made.
            ["--perms", "555", "--tmpfs", folder, after @ ..] => (Some((*folder, Limit::Read)), after),
            ["--tmpfs", path, after @ ..] | ["--ro-bind" | "--ro-bind-data", _, path, after @ ..] => {
                (Some((*path, Limit::Hidden)), after)
            }
            ["--as-pid-1" | "--new-session" | "--die-with-parent", after @ ..]
            | ["--unshare-user" | "--unshare-pid" | "--unshare-ipc", after @ ..]
            | ["--dev" | "--proc" | "--dir" | "--perms" | "--remount-ro", _, after @ ..]
            | ["--cap-drop" | "--argv0" | "--chdir", _, after @ ..] => (None, after),
            other => {
                let option = other.first().unwrap_or(&"no command");
                return Err(format!(
                    "Lodestar did not run this command: Codex's sandbox has `{option}`, which it cannot honour. \
                     Upgrade Lodestar, or run `lodestar init --client codex --no-sandbox`"
                ));
            }
        };
        bounds.paths.extend(limit.map(|(path, limit)| (path.into(), limit)));
        rest = after;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str) -> Result<Bounds, String> {
        bounds(&line.split(' ').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn mounts_and_the_network_become_bounds_and_an_unknown_option_is_refused() {
        let line =
            "--ro-bind / / --dev /dev --bind /a /a --ro-bind /dev/null /a/b --unshare-net -- sh --bind";
        let paths = [("/", Limit::Read), ("/a", Limit::Write), ("/a/b", Limit::Hidden)];
        assert_eq!(
            of(line),
            Ok(Bounds { paths: paths.map(|(path, it)| (path.into(), it)).into(), has_network: false })
        );
        for line in ["--seccomp 3 --", "--bind /a /b --", "--ro-bind /"] {
            assert!(of(line).is_err(), "{line}");
        }
    }
}
