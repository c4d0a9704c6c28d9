//! Fetching, inside the sandbox, what a line will pull. Git stops half way at a frozen file, and only the
//! commits tell whether it would meet one.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd as _, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use crate::core::shell::{self, Command, Script};
use crate::sandbox::{self, Launch, Progress, Streams};

/// A fetch that takes longer is ended, and the line runs as it is.
const PATIENCE: Duration = Duration::from_secs(60);
/// Each is a git of its own, and all start at once.
const MAX_FETCHES: usize = 4;

/// Has `launch` start each fetch of `script`, with the variables of `line`. Returns the sockets on which they end.
pub fn start(
    script: &Script,
    line: &Launch,
    launch: impl Fn(Launch, &[OwnedFd]) -> io::Result<()>,
) -> io::Result<Vec<UnixStream>> {
    let mut fetches: Vec<_> =
        script.commands.iter().filter_map(|it| it.git_folder().zip(words(it))).collect();
    fetches.dedup();
    let start = |(cwd, words): (_, Vec<&str>)| {
        let ((near, far), nothing) = (UnixStream::pair()?, File::open("/dev/null")?);
        let fetch = Launch {
            program: "git".into(),
            arguments: words.into_iter().map(Into::into).collect(),
            variables: line.variables.clone(),
            cwd,
            streams: Streams::of([nothing.as_fd(); 3]),
        };
        near.set_read_timeout(Some(PATIENCE))?;
        launch(fetch, &[far.into(), nothing.into()]).map(|()| near)
    };
    fetches.into_iter().take(MAX_FETCHES).map(start).collect()
}

/// One that fails will fail again in the line, which then says why.
pub fn wait(fetches: Vec<UnixStream>) {
    for fetch in fetches {
        if let Ok((Progress::Started, _output)) = sandbox::receive(&fetch) {
            let _ = sandbox::receive::<Progress>(&fetch);
        }
    }
}

/// Git's arguments, for a fetch that moves only remote-tracking refs.
fn words(command: &Command) -> Option<Vec<&str>> {
    let [_, subcommand, rest @ ..] = command.words.as_slice() else { return None };
    let named = rest.iter().map(String::as_str).filter(|word| !word.starts_with('-') || *word == "--all");
    let is_plain = named.clone().all(|word| !word.contains(':') && !word.contains(shell::UNKNOWN));
    (is_plain && matches!(subcommand.as_str(), "fetch" | "pull"))
        .then(|| ["fetch", "--quiet"].into_iter().chain(named).collect())
}
