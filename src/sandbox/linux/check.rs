//! Trying each limit from inside. A call that sets one can succeed and enforce less than was asked.

use std::fs;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::{FileTypeExt as _, MetadataExt as _};
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, StatVfsMountFlags, mkdirat, statvfs};
use rustix::io::Errno;
use rustix::net::{AddressFamily, SocketType, socket};
use rustix::thread;

use crate::core::util::paths::layout::Access;
use crate::sandbox::confined::Plan;
use crate::sandbox::{Enforced, Network};

const NAMESPACES: [&str; 5] = ["user", "mnt", "pid", "ipc", "net"];
/// From this version, Landlock keeps a sandbox from sockets that have a name but no file.
const SCOPES_SOCKETS: u32 = 6;

/// The identity of each of a process's namespaces.
pub struct Namespaces(Vec<u64>);

impl Namespaces {
    pub fn own() -> io::Result<Self> {
        let identity = |name| Ok(fs::metadata(format!("/proc/self/ns/{name}"))?.ino());
        NAMESPACES.into_iter().map(identity).collect::<io::Result<_>>().map(Self)
    }

    pub fn apart_from(&self, other: &Self) -> Vec<String> {
        let pairs = NAMESPACES.iter().zip(self.0.iter().zip(&other.0));
        pairs.filter(|(_, (own, other))| own != other).map(|(name, _)| (*name).to_owned()).collect()
    }
}

pub fn check(
    plan: &Plan,
    landlock: u32,
    namespaces: Vec<String>,
    unruled: OwnedFd,
    unwritable: Vec<PathBuf>,
) -> io::Result<Enforced> {
    let require = |holds: bool, failure: &dyn std::fmt::Display| {
        if holds { Ok(()) } else { Err(io::Error::other(failure.to_string())) }
    };
    let network = plan.network_in_force();
    let is_open = *network == Network::Open;
    for name in NAMESPACES.into_iter().filter(|name| *name != "net" || !is_open) {
        require(
            namespaces.iter().any(|own| own == name),
            &format_args!("it has no {name} namespace of its own"),
        )?;
    }
    require(mkdirat(unruled, "tried", Mode::RWXU) == Err(Errno::ACCESS), &"Landlock let a write through")?;
    require(
        !is_open || landlock >= SCOPES_SOCKETS,
        &"before Linux 6.12, an open network would leave your desktop's sockets within reach; leave \
          out `--network open`, or list hosts, as with `--allow-host '*'`",
    )?;
    let seccomp = socket(AddressFamily::VSOCK, SocketType::STREAM, None).err() == Some(Errno::PERM);
    require(seccomp, &"seccomp let a filtered call through")?;
    let is_unprivileged = thread::capabilities(None)?.permitted.is_empty() && thread::no_new_privs()?;
    require(is_unprivileged, &"it could not give up its privileges")?;
    let layout = &plan.layout;
    // What lay beneath an alias is gone, and its path now names something else.
    let is_covered = |path: &Path| plan.aliases.iter().any(|(_, at)| path.starts_with(at));
    for path in
        layout.paths(|access| *access == Access::Read).filter(|path| !path.is_symlink() && !is_covered(path))
    {
        let is_writable = statvfs(path).is_ok_and(|mount| !mount.f_flag.contains(StatVfsMountFlags::RDONLY));
        // A socket loses its mount when its server removes it, which may be this very moment.
        let is_lasting = || path.metadata().is_ok_and(|found| !found.file_type().is_socket());
        require(!(is_writable && is_lasting()), &format_args!("{} stayed writable", path.display()))?;
    }
    let hidden: Vec<_> = layout.paths(Access::hides).map(Path::to_owned).collect();
    for rule in layout.layers.iter().filter(|rule| rule.access.hides()) {
        let is_hidden = match &rule.access {
            _ if is_covered(&rule.path) => true,
            Access::Blank(text) => fs::read(&rule.path).ok().is_none_or(|read| read == text.as_bytes()),
            // In a private folder it is only made if something within it was opened.
            _ if rule.path.parent().is_some_and(|folder| *layout.access(folder) == Access::Empty) => true,
            _ => fs::File::open(&rule.path).is_err(),
        };
        require(is_hidden, &format_args!("{} stayed readable", rule.path.display()))?;
    }
    let is_outermost =
        |path: &&Path| path.parent().is_none_or(|folder| *layout.access(folder) != Access::Write);
    let writable =
        layout.paths(|access| *access == Access::Write).filter(is_outermost).map(Path::to_owned).collect();
    let scratch = layout.paths(|access| *access == Access::Scratch).map(Path::to_owned);
    let scratch = scratch.filter(|path| !unwritable.contains(path)).collect();
    Ok(Enforced {
        landlock,
        seccomp,
        namespaces,
        network: network.clone(),
        writable,
        scratch,
        hidden,
        limits: None,
    })
}
