//! What older versions of Landlock leave open, closed in other ways.
//!
//! Truncation (before version 3) is refused by the read-only mounts, and signals (before 6) find no process
//! outside by its number. Each has one way round that, which is closed here. Requests to devices (before 5)
//! need nothing more: only harmless ones can be opened, and seccomp refuses typing into a terminal.

use std::fs::{self, File};
use std::io::{self, Seek as _, SeekFrom};
use std::os::fd::AsFd as _;
use std::os::unix::fs::MetadataExt as _;

use rustix::fs::{Access, OFlags, access, fcntl_getfl};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::{landlock, reopen};

const SCOPES_SIGNALS: u32 = 6;
/// The flag by which `pidfd_send_signal` signals a process's whole group.
const WHOLE_GROUP: u64 = 4;

/// A file that is the standard input was opened outside, on a writable mount, and could be truncated by
/// its name in `/proc`. So the same file is put in its place, from a read-only mount.
pub fn protect_input() -> io::Result<()> {
    let mut input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (meta, name) = (input.metadata()?, "/proc/self/fd/0");
    let is_read_only = fcntl_getfl(&input)? & OFlags::RWMODE == OFlags::RDONLY;
    let is_at_risk =
        meta.is_file() && meta.nlink() > 0 && is_read_only && access(name, Access::WRITE_OK).is_ok();
    if !is_at_risk || landlock::covers_truncation() {
        return Ok(());
    }
    let mut same = reopen::apart(&fs::read_link(name)?, false)?;
    if same.metadata().map(|own| (own.dev(), own.ino()))? != (meta.dev(), meta.ino()) {
        return Err(io::Error::other("another file has taken its name"));
    }
    same.seek(SeekFrom::Start(input.stream_position()?))?;
    Ok(rustix::stdio::dup2_stdin(same)?)
}

/// For a command that shares a process group with Lodestar and its caller. A signal to its own group would
/// reach them, and could stop what watches the sandbox from outside. It can signal any other group by number.
pub fn keep_signals_in(landlock: u32) -> Result<(), seccompiler::Error> {
    if landlock >= SCOPES_SIGNALS {
        return Ok(());
    }
    let when = |argument, test, value| {
        SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value)?])
    };
    let rules = [
        (libc::SYS_kill, vec![when(0, SeccompCmpOp::Eq, 0)?]),
        (libc::SYS_pidfd_send_signal, vec![when(3, SeccompCmpOp::MaskedEq(WHOLE_GROUP), WHOLE_GROUP)?]),
    ];
    let (refusal, machine) = (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH.try_into()?);
    let filter: BpfProgram =
        SeccompFilter::new(rules.into(), SeccompAction::Allow, refusal, machine)?.try_into()?;
    seccompiler::apply_filter(&filter)
}
