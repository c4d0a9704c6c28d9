//! The file system as the sandbox sees it: everything read-only, and a mount for each layer.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd as _, AsRawFd as _, OwnedFd};
use std::os::unix::fs::{PermissionsExt as _, symlink};
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use rustix::fs::{
    AtFlags, CWD, FileType, Mode, OFlags, StatVfsMountFlags, StatxAttributes, StatxFlags, fstat, fstatvfs,
    mknodat, open, statfs, statx,
};
use rustix::io::Errno;
use rustix::mount::{
    FsPickFlags, MountAttrFlags, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags,
    UnmountFlags, fsconfig_reconfigure, fspick, mount, mount_change, move_mount, open_tree, unmount,
};

use super::copies::{self, COPIES};
use super::snapshot::Snapshot;
use super::{Step as _, sys};
use crate::core::util::paths::layout::{Access, Layout, Rule};
use crate::sandbox::caches::CacheSet;
use crate::sandbox::confined::Plan;
use crate::sandbox::{BRIDGE_SOCKET, GIVEN_FOLDER};

/// Where the one private file system is mounted while the layers are made from it.
const STAGE: &str = "/dev";
pub const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
pub const READ_ONLY: u64 = MountAttrFlags::MOUNT_ATTR_RDONLY.bits() as u64;
const NO_DEVICES: u64 = MountAttrFlags::MOUNT_ATTR_NODEV.bits() as u64;

pub struct Laid {
    pub bridge: Option<OwnedFd>,
    /// A writable folder that no rule allows, on which to try Landlock.
    pub unruled: OwnedFd,
    /// The scratch folders on which the kernel would put no overlay. They are read-only.
    pub unwritable: Vec<PathBuf>,
}

/// A mount that is not yet attached.
struct Layer {
    at: PathBuf,
    tree: OwnedFd,
    /// Whether it is made read-only once the layers within it have their places.
    is_sealed: bool,
    /// What is mounted in it, if it is only a frame.
    snapshot: Option<Snapshot>,
}

pub fn lay_out(plan: &Plan) -> io::Result<Laid> {
    mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)
        .step("make mounts private")?;
    let layout = &plan.layout;
    let caches = layout.cache_store.as_deref().filter(|_| plan.within.is_none()).and_then(CacheSet::free_in);
    let mut stage = Stage { caches, ..Stage::default() };
    let rules: Vec<_> = plan.layout.layers.iter().filter(|rule| rule.path.parent().is_some()).collect();
    let mut staged = Vec::new();
    if let Some(outer) = plan.within.as_ref().filter(|outer| !outer.layout.copied.is_empty()) {
        // Git obeys the copies in the sandbox around this one, which may allow more.
        let beside = outer.layout.copied.iter().map(|config| copies::beside(config));
        let writable = beside.filter(|folder| *layout.access(folder) == Access::Write && folder.is_dir());
        writable.chain([COPIES.into()]).try_for_each(|folder| stage.bind(&folder, &folder, READ_ONLY))?;
    }
    for rule in rules {
        match rule.access {
            _ if rule.path.symlink_metadata().is_err() => {
                staged.extend(layout.made.contains(&rule.path).then_some(rule))
            }
            // An overlay would show what the sandbox around this one has hidden beneath it.
            Access::Scratch if plan.within.is_some() => stage.bind(&rule.path, &rule.path, 0)?,
            Access::Write | Access::Shared => stage.bind(&rule.path, &rule.path, 0)?,
            Access::Read | Access::Frozen | Access::Copied | Access::Kept | Access::Socket => {
                match stage.bind(&rule.path, &rule.path, READ_ONLY) {
                    Err(_) if layout.sockets.contains(&rule.path) && !rule.path.exists() => {}
                    bound => bound?,
                }
            }
            Access::Devices => {
                stage.bind_devices()?;
                staged.push(rule);
            }
            Access::Scratch | Access::Cache | Access::Empty | Access::Hidden | Access::Blank(_) => {
                staged.push(rule)
            }
        }
    }
    mount(
        "tmpfs",
        STAGE,
        "tmpfs",
        MountFlags::NOSUID | MountFlags::NODEV,
        &*super::limits::private_room(&plan.limits)?,
    )
    .step("mount a private folder")?;
    for rule in staged {
        stage.make(rule, layout).step(format_args!("cover {}", rule.path.display()))?;
    }
    for given in &plan.given {
        let file = stage.file(&given.bytes, 0o444)?;
        given.paths.iter().try_for_each(|path| stage.bind_sealed(&file, path))?;
    }
    // What the sandbox around this one was given is still named by variables.
    for folder in plan.within.iter().map(|_| Path::new(GIVEN_FOLDER)).filter(|folder| folder.is_dir()) {
        stage.bind(folder, folder, READ_ONLY)?;
    }
    // A sandbox around this one has taken them already.
    for folder in layout.snapshots(&plan.home).into_iter().filter(|_| plan.within.is_none()) {
        stage.snapshot(folder, &plan.layout).step(format_args!("list {}", folder.display()))?;
    }
    let bridge = plan.has_bridge.then(|| stage.bridge()).transpose().step("open the bridge's socket")?;
    let unruled = File::open(STAGE)?.into();
    unmount(STAGE, UnmountFlags::DETACH)?;
    if *plan.layout.access(Path::new("/")) != Access::Write {
        let root = open("/", OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?;
        sys::restrict_mount(root, READ_ONLY | NO_DEVICES, true).step("make the file system read-only")?;
    }
    let Stage { mut layers, mut unwritable, caches, .. } = stage;
    // They are in use for as long as this process lives.
    std::mem::forget(caches);
    layers.sort_by_cached_key(|layer| layer.at.components().count());
    for layer in &layers {
        match layer.attach() {
            // No place could be made for it, so it is missing inside too.
            Err(_) if layout.made.contains(&layer.at) && !layer.at.exists() => {
                unwritable.push(layer.at.clone())
            }
            attached => attached.step(format_args!("mount {}", layer.at.display()))?,
        }
    }
    for layer in layers.iter().filter(|layer| layer.is_sealed) {
        match sys::restrict_mount(&layer.tree, READ_ONLY, false) {
            // Removing a file takes away what was mounted on it.
            Err(_) if layer.at.symlink_metadata().is_err() => {}
            sealed => sealed.step(format_args!("seal {}", layer.at.display()))?,
        }
    }
    for (number, path) in layout.copied.iter().enumerate() {
        // Without its copy, it is only frozen.
        let _ = copies::make(number, path);
    }
    let bare = MountFlags::NOSUID | MountFlags::NOEXEC;
    if *plan.layout.access(Path::new("/dev")) == Access::Devices {
        mount("devpts", "/dev/pts", "devpts", bare, c"ptmxmode=0666,mode=0620").step("mount /dev/pts")?;
    }
    mount("proc", "/proc", "proc", bare | MountFlags::NODEV | MountFlags::RDONLY, None)
        .step("mount /proc, which a container that masks parts of its own does not allow")?;
    Ok(Laid { bridge, unruled, unwritable })
}

/// Whether something is mounted on a path, or it is read-only. It fails if nothing is there.
pub fn is_held(path: &Path) -> io::Result<bool> {
    let is_read_only = || {
        let file = open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())?;
        Ok(fstatvfs(file)?.f_flag.contains(StatVfsMountFlags::RDONLY))
    };
    if is_mounted_on(path)? { Ok(true) } else { is_read_only() }
}

pub fn is_mounted_on(path: &Path) -> io::Result<bool> {
    let found = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::empty())?;
    Ok(found.stx_attributes.contains(StatxAttributes::MOUNT_ROOT))
}

/// Mounts `source` on `path`, in a sandbox that has been laid out.
pub fn cover(source: &Path, path: &Path, flags: u64) -> io::Result<()> {
    let mut stage = Stage::default();
    stage.bind(source, path, flags)?;
    let how = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH;
    Ok(stage.layers.iter().try_for_each(|layer| move_mount(&layer.tree, "", CWD, path, how))?)
}

pub fn uncover(path: &Path) -> io::Result<()> {
    Ok(unmount(path, UnmountFlags::DETACH | UnmountFlags::NOFOLLOW)?)
}

/// Keeps the folders above a frozen path from being moved away.
pub fn pin_folders_of(path: &Path) {
    for folder in path.ancestors().skip(1).take_while(|folder| is_mounted_on(folder).is_ok_and(|is| !is)) {
        let _ = cover(folder, folder, 0);
    }
}

/// Has an overlay forget what it has looked up, so that it shows what has since been changed beneath it.
pub fn refresh(overlay: &Path) {
    if statfs(overlay).is_ok_and(|system| system.f_type == libc::OVERLAYFS_SUPER_MAGIC) {
        let _ = fspick(CWD, overlay, FsPickFlags::FSPICK_CLOEXEC).and_then(fsconfig_reconfigure);
    }
}

#[derive(Default)]
struct Stage {
    layers: Vec<Layer>,
    unwritable: Vec<PathBuf>,
    made: usize,
    caches: Option<CacheSet>,
}

impl Stage {
    /// A link is not followed: it is itself what is mounted.
    fn bind(&mut self, source: &Path, at: &Path, flags: u64) -> io::Result<()> {
        let how =
            OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
        let tree = open_tree(CWD, source, how | OpenTreeFlags::AT_SYMLINK_NOFOLLOW)
            .step(format_args!("bind {}", at.display()))?;
        if flags != 0 {
            sys::restrict_mount(&tree, flags, true)?;
        }
        self.layers.push(Layer { at: at.to_owned(), tree, is_sealed: false, snapshot: None });
        Ok(())
    }

    fn bind_sealed(&mut self, source: &Path, at: &Path) -> io::Result<()> {
        self.bind(source, at, 0)?;
        self.layers.last_mut().into_iter().for_each(|layer| layer.is_sealed = true);
        Ok(())
    }

    /// The command's own terminal gets a name inside, and no other terminal is there.
    fn bind_devices(&mut self) -> io::Result<()> {
        for path in DEVICES.map(|name| Path::new("/dev").join(name)).iter().filter(|path| path.exists()) {
            self.bind(path, path, READ_ONLY)?;
        }
        let streams = (io::stdin(), io::stdout(), io::stderr());
        let name = |stream| rustix::termios::ttyname(stream, Vec::new()).ok()?.into_string().ok();
        match [streams.0.as_fd(), streams.1.as_fd(), streams.2.as_fd()].into_iter().find_map(name) {
            Some(terminal) => self.bind(terminal.as_ref(), "/dev/console".as_ref(), READ_ONLY),
            None => Ok(()),
        }
    }

    fn fresh(&mut self) -> PathBuf {
        self.made += 1;
        Path::new(STAGE).join(self.made.to_string())
    }

    fn folder(&mut self, mode: u32) -> io::Result<PathBuf> {
        let path = self.fresh();
        fs::create_dir(&path)?;
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).map(|()| path)
    }

    fn file(&mut self, text: &[u8], mode: u32) -> io::Result<PathBuf> {
        let path = self.fresh();
        fs::write(&path, text)?;
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).map(|()| path)
    }

    fn make(&mut self, Rule { path, access }: &Rule, layout: &Layout) -> io::Result<()> {
        match (access, path.is_dir()) {
            (Access::Devices, _) => self.devices(),
            (Access::Empty, _) => {
                let folder = self.folder(0o1777)?;
                self.bind(&folder, path, 0)
            }
            (Access::Scratch, _) if !path.exists() => {
                let folder = self.kept(path, "alone", layout).map_or_else(|| self.folder(0o700), Ok)?;
                self.bind(&folder, path, MountAttrFlags::MOUNT_ATTR_NOSUID.bits().into())
            }
            (Access::Scratch, true) => match self.overlay(path, layout) {
                Ok(merged) => self.bind(&merged, path, 0),
                Err(_) => {
                    self.unwritable.push(path.clone());
                    self.bind(path, path, READ_ONLY)
                }
            },
            (Access::Scratch, false) => {
                let copy = self.file(&fs::read(path)?, 0o600)?;
                self.bind(&copy, path, 0)
            }
            (Access::Blank(text), false) => {
                // `glab` insists on this mode. The mount is what makes it read-only.
                let blank = self.file(text.as_bytes(), 0o600)?;
                self.bind_sealed(&blank, path)
            }
            (_, is_folder) => {
                let cover = if is_folder { self.folder(0o100) } else { self.file(b"", 0) }?;
                self.bind_sealed(&cover, path)
            }
        }
    }

    fn snapshot(&mut self, folder: &Path, layout: &Layout) -> io::Result<()> {
        let frame = self.folder(folder.metadata()?.permissions().mode() | 0o700)?;
        if let Some(snapshot) = Snapshot::take(folder, &frame, layout)? {
            self.bind(&frame, folder, READ_ONLY)?;
            self.layers
                .last_mut()
                .into_iter()
                .zip([snapshot])
                .for_each(|(layer, own)| layer.snapshot = Some(own));
        }
        Ok(())
    }

    fn kept(&self, path: &Path, part: &str, layout: &Layout) -> Option<PathBuf> {
        self.caches
            .as_ref()
            .filter(|_| layout.caches.iter().any(|cache| cache == path))?
            .folder(path, part)
            .ok()
    }

    /// The changes go to memory if they are not to be kept, or the store's file system cannot take them.
    fn overlay(&mut self, path: &Path, layout: &Layout) -> io::Result<PathBuf> {
        let (lower, merged) = (File::open(path)?, self.folder(0o700)?);
        let lowers: Vec<_> = self.without_secrets(path, layout)?.into_iter().chain([lower]).collect();
        let over = |upper: &Path, work: &Path| {
            let (upper, work) = (File::open(upper)?, File::open(work)?);
            // By their numbers, since a name could hold what separates the options.
            let name = |folder: &File| format!("/proc/self/fd/{}", folder.as_raw_fd());
            let lowers = lowers.iter().map(name).collect::<Vec<_>>().join(":");
            // Unless it is volatile, a sandbox cannot end until the whole disk has been synced.
            let options = format!(
                "lowerdir={lowers},upperdir={},workdir={},userxattr,volatile",
                name(&upper),
                name(&work)
            );
            let (options, flags) = (std::ffi::CString::new(options)?, MountFlags::NOSUID | MountFlags::NODEV);
            io::Result::Ok(mount("overlay", &merged, "overlay", flags, options.as_c_str())?)
        };
        if let Some((upper, work)) = self.kept(path, "upper", layout).zip(self.kept(path, "work", layout)) {
            // A volatile overlay leaves a mark that refuses the next.
            self.caches.iter().for_each(|caches| caches.discard(&work.join("work")));
            if over(&upper, &work).is_ok() {
                return Ok(merged);
            }
        }
        let (upper, work) = (self.folder(path.metadata()?.permissions().mode())?, self.folder(0o700)?);
        over(&upper, &work).map(|()| merged.clone())
    }

    /// A layer of an overlay that takes out of `folder` the secrets that are not there yet.
    fn without_secrets(&mut self, folder: &Path, layout: &Layout) -> io::Result<Option<File>> {
        let within = layout.secrets.iter().filter_map(|secret| secret.strip_prefix(folder).ok());
        let late: BTreeSet<_> = within.filter(|rest| folder.join(rest).symlink_metadata().is_err()).collect();
        if late.is_empty() {
            return Ok(None);
        }
        let layer = self.folder(0o700)?;
        for path in late.iter().map(|rest| layer.join(rest)) {
            // It fails beneath another, which takes out all of that folder.
            if fs::create_dir_all(path.parent().unwrap_or(&path)).is_ok() {
                mknodat(CWD, &path, FileType::CharacterDevice, Mode::empty(), 0)?;
            }
        }
        File::open(layer).map(Some)
    }

    fn devices(&mut self) -> io::Result<()> {
        let (folder, shared) = (self.folder(0o755)?, self.folder(0o1777)?);
        fs::create_dir(folder.join("pts"))?;
        let streams = [("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2")];
        for (name, target) in [("fd", "/proc/self/fd"), ("ptmx", "pts/ptmx")].into_iter().chain(streams) {
            symlink(target, folder.join(name))?;
        }
        self.bind_sealed(&folder, "/dev".as_ref())?;
        self.bind(&shared, "/dev/shm".as_ref(), 0)
    }

    /// In a read-only folder, so that nothing inside can answer in its place.
    fn bridge(&mut self) -> io::Result<OwnedFd> {
        let (folder, bridge) = (self.folder(0o755)?, Path::new(BRIDGE_SOCKET));
        let listener = UnixListener::bind(folder.join(bridge.file_name().unwrap_or_default()))?;
        self.bind_sealed(&folder, bridge.parent().unwrap_or(bridge))?;
        Ok(listener.into())
    }
}

impl Layer {
    /// A place that is missing lies in a private folder, and is made there. Other programs go on meanwhile,
    /// so a socket may have been removed, and a cover may have nothing left to hide.
    fn attach(&self) -> io::Result<()> {
        let is_missing = self.at.symlink_metadata().is_err();
        let stat = fstat(&self.tree)?;
        let kind = FileType::from_raw_mode(stat.st_mode);
        let (is_cover, is_socket) = (self.is_sealed && stat.st_mode & 0o044 == 0, kind == FileType::Socket);
        if is_missing {
            if is_cover || (is_socket && stat.st_nlink == 0) {
                return Ok(());
            }
            make_place(&self.at, kind == FileType::Directory)?;
        }
        match move_mount(&self.tree, "", CWD, &self.at, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH) {
            Err(Errno::NOENT) if is_socket && is_missing => return fs::remove_file(&self.at),
            Err(Errno::NOENT) if is_socket || is_cover => return Ok(()),
            moved => moved?,
        }
        self.snapshot.iter().try_for_each(|snapshot| snapshot.fill(&self.at))
    }
}

/// Makes an empty folder or file, to mount on.
pub fn make_place(path: &Path, is_folder: bool) -> io::Result<()> {
    fs::create_dir_all(path.parent().filter(|_| !is_folder).unwrap_or(path))?;
    if is_folder || path.exists() { Ok(()) } else { File::create_new(path).map(drop) }
}
