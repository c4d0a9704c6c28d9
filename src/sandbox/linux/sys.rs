//! The system calls that have no safe wrapper. All of the program's unsafe code is here.
#![allow(unsafe_code, reason = "each block argues its case")]

use std::ffi::c_long;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd as _, BorrowedFd, FromRawFd as _, OwnedFd, RawFd};
use std::os::unix::process::CommandExt as _;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, FdFlags, fcntl_setfd};
use rustix::process::Pid;
use rustix::termios;
use rustix::thread::UnshareFlags;

fn checked(result: impl Into<c_long>) -> io::Result<c_long> {
    Some(result.into()).filter(|result| *result >= 0).ok_or_else(io::Error::last_os_error)
}

/// Leaves `file` open in the command, and in no other that another thread starts meanwhile.
pub fn hand_down(command: &mut Command, file: OwnedFd) {
    // SAFETY: between fork and exec this makes one system call, and allocates nothing.
    unsafe { command.pre_exec(move || Ok(fcntl_setfd(&file, FdFlags::empty())?)) };
}

/// Takes over the file that was handed down, and closes all others but the standard streams. For the
/// start of the process only.
pub fn inherit(number: RawFd) -> io::Result<OwnedFd> {
    if number < 3 {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    // SAFETY: the process has opened nothing yet, so no value owns any of these numbers. The one that
    // is kept is open, or `fcntl` would have failed.
    unsafe {
        checked(libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC))?;
        if number > 3 {
            checked(libc::syscall(libc::SYS_close_range, 3, number - 1, 0))?;
        }
        checked(libc::syscall(libc::SYS_close_range, number + 1, u32::MAX, 0))?;
        Ok(OwnedFd::from_raw_fd(number))
    }
}

pub fn unshare(namespaces: UnshareFlags) -> io::Result<()> {
    // SAFETY: only unsharing the table of open files is unsafe, and that is left out.
    Ok(unsafe { rustix::thread::unshare_unsafe(namespaces - UnshareFlags::FILES) }?)
}

/// The child's number, or `None` in the child. For the keeper only.
pub fn fork() -> io::Result<Option<Pid>> {
    // SAFETY: the keeper has one thread, so the child inherits no lock that another holds.
    checked(unsafe { libc::fork() }).map(|pid| Pid::from_raw(pid as i32))
}

/// Sets `MOUNT_ATTR_*` flags on a mount, and perhaps on all beneath it. None is ever cleared.
pub fn restrict_mount(mount: impl AsFd, flags: u64, is_recursive: bool) -> io::Result<()> {
    let attributes: [u64; 4] = [flags, 0, 0, 0];
    let how = libc::AT_EMPTY_PATH | if is_recursive { libc::AT_RECURSIVE } else { 0 };
    let (mount, size) = (mount.as_fd().as_raw_fd(), size_of_val(&attributes));
    // SAFETY: the kernel only reads the path and the attributes, which are laid out as its `mount_attr`.
    checked(unsafe {
        libc::syscall(libc::SYS_mount_setattr, mount, c"".as_ptr(), how, attributes.as_ptr(), size)
    })
    .map(drop)
}

pub fn raise_loopback(socket: impl AsFd) -> io::Result<()> {
    // SAFETY: all zeros is a valid `ifreq`, and the kernel only reads it.
    unsafe {
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name.iter_mut().zip(b"lo").for_each(|(letter, byte)| *letter = *byte as libc::c_char);
        request.ifr_ifru.ifru_flags =
            (libc::IFF_UP | libc::IFF_LOOPBACK | libc::IFF_RUNNING) as libc::c_short;
        checked(libc::ioctl(socket.as_fd().as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}

fn mask(how: i32) {
    let mut all = MaybeUninit::uninit();
    // SAFETY: the set is filled before it is read.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(how, all.as_ptr(), std::ptr::null_mut());
    }
}

pub fn block_signals() {
    mask(libc::SIG_BLOCK);
}

pub fn unblock_signals() {
    mask(libc::SIG_UNBLOCK);
}

pub fn unblock_signals_in(command: &mut Command) {
    let unblock = || {
        unblock_signals();
        Ok(())
    };
    // SAFETY: both calls of `mask` are safe between fork and exec.
    unsafe { command.pre_exec(unblock) };
}

/// A file that can be read whenever a child has changed state. SIGCHLD must be blocked.
pub fn child_signals() -> io::Result<OwnedFd> {
    let mut set = MaybeUninit::uninit();
    // SAFETY: the set is emptied before it is read, and the new file has no other owner.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        libc::sigaddset(set.as_mut_ptr(), libc::SIGCHLD);
        let file = checked(libc::signalfd(-1, set.as_ptr(), libc::SFD_CLOEXEC | libc::SFD_NONBLOCK))?;
        Ok(OwnedFd::from_raw_fd(file as RawFd))
    }
}

/// Whether this process was started with a signal ignored, as by `nohup`.
pub fn is_ignored(signal: i32) -> bool {
    // SAFETY: all zeros is a valid `sigaction`, and with no new action nothing is changed.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

/// Has the command lead a new session, with `terminal` for its own.
pub fn lead_session(command: &mut Command, terminal: Option<OwnedFd>) {
    let lead = move || {
        rustix::process::setsid()?;
        Ok(terminal.as_ref().map_or(Ok(()), rustix::process::ioctl_tiocsctty)?)
    };
    // SAFETY: between fork and exec this makes two system calls, and allocates nothing.
    unsafe { command.pre_exec(lead) };
}

/// Has the command run in a new session, as the child of a process that exits at once.
pub fn orphan(command: &mut Command) {
    // SAFETY: the process that has just been forked has one thread, and these calls allocate nothing.
    unsafe {
        command.pre_exec(|| if checked(libc::fork())? == 0 { Ok(()) } else { libc::_exit(0) });
    }
    lead_session(command, None);
}

/// The two ends of a new terminal with the modes and size of another: the one that is read from outside,
/// and the one that a command gets.
pub fn open_terminal(like: BorrowedFd) -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let near = rustix::fs::open("/dev/ptmx", flags, Mode::empty())?;
    // SAFETY: both calls take only numbers, and the new file has no other owner.
    let far = unsafe {
        checked(libc::unlockpt(near.as_raw_fd()))?;
        OwnedFd::from_raw_fd(checked(libc::ioctl(near.as_raw_fd(), libc::TIOCGPTPEER, flags.bits()))? as RawFd)
    };
    termios::tcsetattr(&far, termios::OptionalActions::Now, &termios::tcgetattr(like)?)?;
    termios::tcsetwinsize(&far, termios::tcgetwinsize(like)?)?;
    Ok((near, far))
}

/// Signals every process of this one's namespace at once, but for the first. For that process only.
pub fn signal_all(signal: rustix::process::Signal) {
    if rustix::process::getpid().is_init() {
        // SAFETY: it takes no pointer.
        unsafe { libc::kill(-1, signal.as_raw()) };
    }
}

/// Has a System V segment of shared memory go once nothing uses it.
pub fn remove_segment(id: u64) {
    // SAFETY: this command neither reads nor writes through the pointer.
    unsafe { libc::shmctl(id as i32, libc::IPC_RMID, std::ptr::null_mut()) };
}

fn succeeded(result: impl Into<c_long>) -> rustix::io::Result<c_long> {
    checked(result).map_err(|error| Errno::from_io_error(&error).unwrap_or(Errno::IO))
}

/// Adds a filter to this thread, and returns the file on which the calls that it stops are told.
pub fn filter_with_notices(program: &[libc::sock_filter]) -> io::Result<OwnedFd> {
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_ptr().cast_mut() };
    // A call that is being carried out for its caller must not be interrupted and made again.
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER | libc::SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV;
    // SAFETY: the kernel only reads the program, and the new file has no other owner.
    unsafe {
        let file = checked(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program))?;
        Ok(OwnedFd::from_raw_fd(file as RawFd))
    }
}

/// Has a caller and whoever answers it hand one processor back and forth. Before Linux 6.6 this does nothing.
pub fn wake_at_once(notices: &OwnedFd) {
    const SYNC_WAKE_UP: libc::c_ulong = 1;
    // SAFETY: it takes no pointer.
    unsafe { libc::ioctl(notices.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SET_FLAGS, SYNC_WAKE_UP) };
}

pub fn receive_notice(notices: &OwnedFd) -> rustix::io::Result<libc::seccomp_notif> {
    // SAFETY: all zeros is a valid `seccomp_notif`, and the kernel writes no more than one.
    unsafe {
        let mut notice: libc::seccomp_notif = std::mem::zeroed();
        succeeded(libc::ioctl(notices.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice))
            .map(|_| notice)
    }
}

/// Fails unless the call still waits.
pub fn is_waiting(notices: &OwnedFd, id: u64) -> rustix::io::Result<()> {
    // SAFETY: the kernel only reads the id.
    succeeded(unsafe { libc::ioctl(notices.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &id) }).map(drop)
}

/// With no result, the kernel carries the call out. A caller that has gone needs no answer.
pub fn answer_notice(notices: &OwnedFd, id: u64, result: Option<rustix::io::Result<()>>) {
    let error = result.and_then(Result::err).map_or(0, |error| -error.raw_os_error());
    let flags = if result.is_none() { libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32 } else { 0 };
    let answer = libc::seccomp_notif_resp { id, val: 0, error, flags };
    // SAFETY: the kernel only reads the answer.
    let send =
        || succeeded(unsafe { libc::ioctl(notices.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &answer) });
    let _ = rustix::io::retry_on_intr(send);
}

/// Fills `buffer` from another thread's memory.
pub fn read_memory(thread: u32, address: u64, buffer: &mut [u8]) -> rustix::io::Result<()> {
    let own = libc::iovec { iov_base: buffer.as_mut_ptr().cast(), iov_len: buffer.len() };
    let other = libc::iovec { iov_base: address as *mut libc::c_void, iov_len: buffer.len() };
    // SAFETY: the kernel writes only to `buffer`, and checks the other address itself.
    let read = succeeded(unsafe { libc::process_vm_readv(thread as i32, &own, 1, &other, 1, 0) } as c_long)?;
    if read as usize == buffer.len() { Ok(()) } else { Err(Errno::FAULT) }
}

/// `address` is a `sockaddr` of any family.
pub fn connect(socket: &OwnedFd, address: &[u8]) -> rustix::io::Result<()> {
    // SAFETY: the kernel only reads the address, and no more of it than there is.
    succeeded(unsafe { libc::connect(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _) })
        .map(drop)
}

pub fn bind(socket: &OwnedFd, address: &[u8]) -> rustix::io::Result<()> {
    // SAFETY: as for `connect`.
    succeeded(unsafe { libc::bind(socket.as_raw_fd(), address.as_ptr().cast(), address.len() as _) })
        .map(drop)
}

/// The file that a Unix socket is bound to.
pub fn socket_file(socket: &OwnedFd) -> io::Result<OwnedFd> {
    const SIOCUNIXFILE: libc::Ioctl = 0x89e0;
    // Other families give the number other meanings.
    if rustix::net::sockopt::socket_domain(socket)? != rustix::net::AddressFamily::UNIX {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    // SAFETY: this takes no argument, and the new file has no other owner.
    unsafe { Ok(OwnedFd::from_raw_fd(checked(libc::ioctl(socket.as_raw_fd(), SIOCUNIXFILE))? as RawFd)) }
}

/// How many bytes a TCP socket's peer has yet to take.
pub fn unsent(socket: impl AsFd) -> io::Result<i32> {
    let mut bytes = 0;
    // SAFETY: the kernel writes one `int`.
    checked(unsafe { libc::ioctl(socket.as_fd().as_raw_fd(), libc::TIOCOUTQ, &mut bytes) }).map(|_| bytes)
}

/// Whether any process has a file open for writing, or that cannot be told. SIGIO must be blocked.
pub fn has_writer(file: &std::fs::File) -> bool {
    // SAFETY: it takes no pointer. The kernel refuses this lease while there is a writer.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_SETLEASE, libc::F_RDLCK) != 0 }
}

/// Has a static glibc look hosts and users up only in the ways that are built into it. For any other
/// that `nsswitch.conf` names it would load the machine's modules, which may be of another glibc and crash.
pub fn keep_lookups_inside() {
    #[cfg(target_env = "gnu")]
    if cfg!(target_feature = "crt-static") {
        unsafe extern "C" {
            fn __nss_configure_lookup(
                database: *const libc::c_char,
                ways: *const libc::c_char,
            ) -> libc::c_int;
        }
        for (database, ways) in [(c"hosts", c"files dns"), (c"passwd", c"files")] {
            // SAFETY: it is declared as in <nss.h>, and both strings end in a NUL and last for ever.
            unsafe { __nss_configure_lookup(database.as_ptr(), ways.as_ptr()) };
        }
    }
}
