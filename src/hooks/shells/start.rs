//! From what a client has started to the command that the agent wrote.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt as _;
use std::path::Path;
use std::process::Command;

use super::Scripts;
use super::bubblewrap::Bubblewrap;
use crate::core::home::Home;
use crate::hooks::Client;
use crate::hooks::prefix::{Start, check_hooks};

/// What to start for a shell and its arguments, of which the last is its text; or why nothing may be.
pub fn start(client: Client, words: &[OsString], home: &Home) -> Result<Start, String> {
    let scripts = Scripts::of(client, home);
    let (program, arguments) = words.split_first().ok_or("no program was named")?;
    let mut command = Command::new(program);
    let Some((whole, flags)) = arguments.split_last() else {
        return Ok(Start::Agents { command, text: None, own_sandbox: None });
    };
    let whole = whole.to_string_lossy();
    let (before, written, after) = client.adapter().command_in(&whole);
    let text = scripts.without_first_line(written);
    // Only a hook adds the line, so without it the hooks may be off.
    if text.len() == written.len() {
        check_hooks(client, home)?;
    }
    command.args(flags).arg([before, text, after].concat());
    let own_sandbox = Bubblewrap::around(&command)?.map(Box::new);
    Ok(Start::Agents { command, text: Some(text.to_owned()), own_sandbox })
}

/// The shell that has run the first line, and its text. This process ends with it, since that is the one
/// that a client kills.
pub fn of_parent() -> io::Result<Vec<OsString>> {
    #[cfg(target_os = "linux")]
    rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::KILL))?;
    shell_of(std::os::unix::process::parent_id())
}

/// How to start a running shell again. It has read its profile already.
pub(super) fn shell_of(pid: u32) -> io::Result<Vec<OsString>> {
    let mut words = words_in(format!("/proc/{pid}/cmdline").as_ref())?;
    words.iter_mut().filter(|word| *word == "-lc").for_each(|word| *word = "-c".into());
    if let Some(program) = words.first_mut().filter(|word| !Path::new(word).is_absolute()) {
        *program = std::fs::read_link(format!("/proc/{pid}/exe"))?.into();
    }
    Ok(words)
}

/// Of a file in which the kernel lists a process's arguments or variables.
pub(super) fn words_in(file: &Path) -> io::Result<Vec<OsString>> {
    let bytes = std::fs::read(file)?;
    let words = bytes.strip_suffix(b"\0").unwrap_or(&bytes).split(|byte| *byte == 0);
    Ok(words.map(|word| OsString::from_vec(word.to_vec())).collect())
}
