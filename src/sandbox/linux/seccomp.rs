//! The system calls that lead out of a sandbox, or into parts of the kernel that no build needs.

use std::collections::BTreeMap;
use std::ffi::c_long;

use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};

/// These reach another process's memory, and an agent's is how a prompt could be forged.
const TRACING: [c_long; 3] = [libc::SYS_ptrace, libc::SYS_process_vm_readv, libc::SYS_process_vm_writev];
const REFUSED: [c_long; 21] = [
    // Another process's files.
    libc::SYS_pidfd_getfd,
    // The kernel's keyrings, which hold credentials.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // Mounts, and ways round them.
    libc::SYS_mount,
    libc::SYS_umount2,
    libc::SYS_pivot_root,
    libc::SYS_move_mount,
    libc::SYS_open_tree,
    libc::SYS_mount_setattr,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_setns,
    libc::SYS_open_by_handle_at,
    // Work that is queued here passes no filter.
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_syslog,
];
/// Calls numbered from here are the same calls by x86's other convention.
const X32: u32 = 0x4000_0000;

/// Debuggers work if `may_trace`, on other commands only: the first process cannot be traced.
pub fn restrict(may_trace: bool) -> Result<(), seccompiler::Error> {
    let when = |argument, test, value: u64| {
        SeccompRule::new(vec![SeccompCondition::new(argument, SeccompCmpArgLen::Dword, test, value)?])
    };
    let new_user = libc::CLONE_NEWUSER as u64;
    let mut rules: BTreeMap<_, _> = REFUSED
        .into_iter()
        .chain(TRACING.into_iter().filter(|_| !may_trace))
        .map(|call| (call, Vec::new()))
        .collect();
    for call in [libc::SYS_clone, libc::SYS_unshare] {
        rules.insert(call, vec![when(0, SeccompCmpOp::MaskedEq(new_user), new_user)?]);
    }
    // These type into the terminal, for the user's shell to run afterwards.
    let typing = [libc::TIOCSTI, libc::TIOCLINUX].map(|request| when(1, SeccompCmpOp::Eq, request as _));
    rules.insert(libc::SYS_ioctl, typing.into_iter().collect::<Result<_, _>>()?);
    // No network namespace holds this family, which leads to a virtual machine's host.
    rules.insert(libc::SYS_socket, vec![when(0, SeccompCmpOp::Eq, libc::AF_VSOCK as u64)?]);
    let (refusal, machine) = (SeccompAction::Errno(libc::EPERM as u32), std::env::consts::ARCH.try_into()?);
    let filter: BpfProgram = SeccompFilter::new(rules, SeccompAction::Allow, refusal, machine)?.try_into()?;
    seccompiler::apply_filter(&[unknown_calls().to_vec(), filter].concat())
}

/// Answers "no such call" to the other convention, and to `clone3`, whose flags a filter cannot see.
/// Programs then use `clone`.
fn unknown_calls() -> [sock_filter; 4] {
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, X32, 1, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, libc::SYS_clone3 as u32, 0, 1),
        step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0, 0),
    ]
}

/// Has the kernel stop each `bind`, `listen` and `connect`, and tell of it on the file that this returns.
/// Calls by another convention never get this far: [`restrict`] refuses them.
pub fn notify() -> std::io::Result<std::os::fd::OwnedFd> {
    let step = |code: u32, k, jt| libc::sock_filter { code: code as u16, jt, jf: 0, k };
    let is = |call: c_long, skipped| step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, call as u32, skipped);
    super::sys::filter_with_notices(&[
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        is(libc::SYS_bind, 3),
        is(libc::SYS_listen, 2),
        is(libc::SYS_connect, 1),
        step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ALLOW, 0),
        step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_USER_NOTIF, 0),
    ])
}
