//! Tells a snapshot which paths have changed, so that its cost does not grow with the tree.
//!
//! One watcher serves a tree, on a socket in the store's folder, and ends when it has not been asked for a
//! while. A snapshot sends the tree's roots and is sent the changed paths. Once it has stored them, it sends
//! the folders that it looked through, which are watched from then on. If it sends nothing, the paths stay
//! changed. A folder counts as changed when it is first watched, so nothing falls between a look and a watch.
//!
//! If nothing is left changed then, the watcher sends the snapshot its queue of events, and keeps the connection
//! open until just before it next reads that queue. The two together are a [`Calm`].

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, BufRead as _, BufReader, IoSlice, IoSliceMut, Write as _};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, AsRawFd as _, OwnedFd};
use std::os::unix::ffi::{OsStrExt as _, OsStringExt as _};
use std::os::unix::fs::MetadataExt as _;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags, recvmsg, sendmsg,
};

use super::contents::FILES;
use super::keep::{SHARED, spare_room};
use super::{Tree, WATCHER, Watching};
use crate::core::util::files;

const SOCKET: &str = "watcher";
/// Held by the watcher for as long as it runs.
const RUNNING: &str = "watcher.lock";
const IDLE: Duration = Duration::from_secs(10 * 60);
/// After this long without a question, there is time to copy what the store shares with the repository.
const QUIET: Duration = Duration::from_secs(5);
const TICK: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };
/// How long events are left to gather, so that a busy build does not wake the watcher for each.
const GATHERING: Timespec = Timespec { tv_sec: 0, tv_nsec: 20_000_000 };
/// How long a snapshot waits for the watcher, and the watcher for a snapshot.
const PATIENCE: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(60)];
/// With more changed paths than this, the whole tree counts as changed.
const MAX_CHANGED: usize = 50_000;
/// File systems that other machines or programs can change unseen: NFS, SMB (three), FUSE, 9P, Ceph, AFS
/// (two), VirtualBox's and Lustre.
const REMOTE: [u32; 11] = [
    0x6969,
    0x517b,
    0xff53_4d42,
    0xfe53_4d42,
    0x6573_5546,
    0x0102_1997,
    0xc3_6400,
    0x5346_414f,
    0x6b41_4653,
    0x786f_4256,
    0x0bd0_0bd0,
];

/// What a watcher has said.
pub struct Answer {
    stream: UnixStream,
    changed: Vec<PathBuf>,
}

impl Answer {
    pub fn ask(tree: &Tree) -> Option<Self> {
        let stream = with_socket(&tree.store, |path| UnixStream::connect(path)).ok()?;
        stream.set_read_timeout(Some(PATIENCE[0])).and(stream.set_write_timeout(Some(PATIENCE[0]))).ok()?;
        send(&stream, tree.roots().map(|(_, root)| root)).ok()?;
        Some(Self { changed: receive(&stream).ok()?, stream })
    }

    /// As keys. A path that is not in the tree shows that the tree has moved.
    pub fn changed(&self, tree: &Tree) -> Vec<PathBuf> {
        self.changed.iter().map(|path| tree.key(path).unwrap_or_default()).collect()
    }

    /// Says that the changes are stored, and which folders were looked through.
    pub fn settle(self, folders: impl Iterator<Item = PathBuf>) -> Option<Settled> {
        send(&self.stream, folders).ok().map(|()| Settled(self.stream))
    }
}

pub struct Settled(UnixStream);

impl Settled {
    /// Waits until the watcher has taken the folders in.
    pub fn calm(self) -> Option<Calm> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut attached = RecvAncillaryBuffer::new(&mut space);
        recvmsg(&self.0, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::CMSG_CLOEXEC).ok()?;
        let Some(RecvAncillaryMessage::ScmRights(mut sent)) = attached.drain().next() else { return None };
        Some(Calm { events: sent.next()?, stream: self.0 })
    }
}

/// Tells whether anything in a tree has changed since a snapshot, without waking its watcher.
pub struct Calm {
    events: OwnedFd,
    stream: UnixStream,
}

impl Calm {
    pub fn holds(&self) -> bool {
        // In this order: an event that has left the queue has closed the connection before.
        !is_readable(&self.events) && !is_readable(&self.stream)
    }
}

fn is_readable(file: &impl AsFd) -> bool {
    poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&Timespec::default())) != Ok(0)
}

/// Without one, snapshots only take longer.
pub fn start(tree: &Tree, watching: Watching) {
    let (store, room) = (tree.store.clone(), tree.config.max_size.bytes() / 2);
    if claim(&store).is_err() {
        return;
    }
    if watching == Watching::InThread {
        let _ = thread::Builder::new().name("watcher".into()).spawn(move || run(&store, room));
    } else if let Ok(program) = std::env::current_exe() {
        // A client waits for whatever holds its hook's output open.
        let mut command = Command::new(program);
        command.arg0(WATCHER).arg(store).arg(room.to_string()).env_clear().current_dir("/").process_group(0);
        let _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    }
}

/// The program that [`start`] starts.
pub fn watch() -> io::Result<()> {
    let mut words = std::env::args_os().skip(1);
    let (store, room) = (words.next(), words.next().and_then(|room| room.to_str()?.parse().ok()));
    let (store, room) = store.zip(room).ok_or(io::ErrorKind::InvalidInput)?;
    run(store.as_ref(), room)
}

fn claim(store: &Path) -> io::Result<files::Lock> {
    let file = files::private().write(true).open(store.join(RUNNING))?;
    file.try_lock()?;
    Ok(files::Lock(file))
}

/// A socket's path must be short, and the store's need not be.
fn with_socket<T>(store: &Path, use_it: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let folder = File::open(store)?;
    use_it(format!("/proc/self/fd/{}/{SOCKET}", folder.as_raw_fd()).as_ref())
}

fn run(store: &Path, room: u64) -> io::Result<()> {
    let running = claim(store)?;
    let _ = fs::remove_file(store.join(SOCKET));
    let listener = with_socket(store, |path| UnixListener::bind(path))?;
    let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok();
    let mut watcher = Watcher { events, ..Watcher::default() };
    let (mut asked, mut copier, own) =
        (Instant::now(), None::<thread::JoinHandle<_>>, running.0.metadata()?.ino());
    while store.join(RUNNING).metadata().is_ok_and(|lock| lock.ino() == own) {
        let is_copying = copier.as_ref().is_some_and(|copier| !copier.is_finished());
        if !is_copying && asked.elapsed() > IDLE {
            break;
        }
        if !is_copying && asked.elapsed() > QUIET && fs::remove_file(store.join(SHARED)).is_ok() {
            let folder = store.join(FILES);
            copier = thread::Builder::new().spawn(move || unshare(&folder, room)).ok();
        }
        let mut files = vec![PollFd::new(&listener, PollFlags::IN)];
        files.extend(watcher.events.iter().map(|events| PollFd::new(events, PollFlags::IN)));
        if poll(&mut files, Some(&TICK)).unwrap_or(0) == 0 {
            continue;
        }
        if poll(&mut [PollFd::new(&listener, PollFlags::IN)], Some(&GATHERING)) == Ok(1) {
            watcher.answer(listener.accept()?.0);
            asked = Instant::now();
        }
        watcher.read_events();
    }
    Ok(())
}

#[derive(Default)]
struct Watcher {
    /// `None` once something could not be watched. Then the whole tree counts as changed, every time.
    events: Option<OwnedFd>,
    folders: HashMap<i32, PathBuf>,
    changed: HashSet<PathBuf>,
    has_overflowed: bool,
    /// The other ends of each [`Calm`].
    calms: Vec<UnixStream>,
}

impl Watcher {
    fn answer(&mut self, stream: UnixStream) {
        let timed =
            stream.set_read_timeout(Some(PATIENCE[1])).and(stream.set_write_timeout(Some(PATIENCE[1])));
        let Ok(roots) = timed.and_then(|()| receive(&stream)) else { return };
        roots.iter().for_each(|root| self.add(root));
        self.read_events();
        if std::mem::take(&mut self.has_overflowed) || self.events.is_none() {
            self.changed = roots.into_iter().collect();
        }
        if let Ok(folders) = send(&stream, &self.changed).and_then(|()| receive(&stream)) {
            self.changed = HashSet::new();
            folders.iter().for_each(|folder| self.add(folder));
            self.offer_calm(stream);
        }
    }

    fn offer_calm(&mut self, stream: UnixStream) {
        let Some(events) = self.events.as_ref().filter(|_| self.changed.is_empty()) else { return };
        let (mut space, files) =
            ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [events.as_fd()]);
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&files));
        // One that can be read has been closed by its door.
        self.calms.retain(|stream| !is_readable(stream));
        if sendmsg(&stream, &[IoSlice::new(&[0])], &mut attached, SendFlags::NOSIGNAL).is_ok() {
            self.calms.push(stream);
        }
    }

    fn add(&mut self, folder: &Path) {
        use WatchFlags as W;
        let Some(events) = &self.events else { return };
        let changes = W::MODIFY | W::ATTRIB | W::CLOSE_WRITE | W::CREATE | W::DELETE | W::MOVE;
        let is_remote =
            || rustix::fs::statfs(folder).is_ok_and(|disk| REMOTE.contains(&(disk.f_type as u32)));
        match inotify::add_watch(events, folder, changes | W::ONLYDIR | W::DONT_FOLLOW | W::EXCL_UNLINK) {
            Ok(watch) if self.folders.get(&watch).is_some_and(|known| known == folder) => {}
            Ok(watch) if !is_remote() => {
                self.folders.insert(watch, folder.to_owned());
                self.changed.insert(folder.to_owned());
            }
            // Its own folder's watch tells of that.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => {}
            _ => self.events = None,
        }
    }

    fn read_events(&mut self) {
        let Some(events) = self.events.as_ref().filter(is_readable) else { return };
        // A child that is being started has a copy of each, so dropping one would not be enough.
        self.calms.drain(..).for_each(|stream| drop(stream.shutdown(Shutdown::Both)));
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        // A writer that never stops must not keep a question waiting. The kernel holds fewer than this.
        for _ in 0..MAX_CHANGED {
            let event = match reader.next() {
                Ok(event) => event,
                Err(Errno::AGAIN) => return,
                Err(_) => break,
            };
            if event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT)
                || self.changed.len() > MAX_CHANGED
            {
                self.has_overflowed = true;
            } else if event.events().contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.wd());
            } else if let Some((folder, name)) = self.folders.get(&event.wd()).zip(event.file_name()) {
                self.changed.insert(folder.join(OsStr::from_bytes(name.to_bytes())));
            }
        }
        self.has_overflowed = true;
    }
}

/// Gives the store its own copy of each file that it shares with the repository, where an agent could
/// overwrite it, for as long as its files take less than `room`.
fn unshare(folder: &Path, room: u64) -> io::Result<()> {
    let _ = rustix::process::nice(10);
    let files =
        fs::read_dir(folder)?.flatten().filter_map(|entry| Some((entry.path(), entry.metadata().ok()?)));
    let (shared, own): (Vec<_>, Vec<_>) =
        files.filter(|(_, meta)| meta.is_file()).partition(|(_, meta)| meta.nlink() > 1);
    let mut room = room.saturating_sub(own.iter().map(|(_, meta)| meta.len()).sum()).min(spare_room(folder));
    for (path, meta) in shared {
        let (Some(left), Ok(mut source)) = (room.checked_sub(meta.len()), File::open(&path)) else {
            continue;
        };
        let mut staged = tempfile::NamedTempFile::new_in(folder)?;
        io::copy(&mut source, staged.as_file_mut())?;
        staged.as_file().sync_data()?;
        staged.persist(path)?;
        room = left;
    }
    Ok(())
}

/// Each path ends in a zero byte, and so does the list.
fn send(mut stream: &UnixStream, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> io::Result<()> {
    let mut bytes = Vec::new();
    for path in paths {
        bytes.extend(path.as_ref().as_os_str().as_bytes().iter().chain(&[0]));
    }
    bytes.push(0);
    stream.write_all(&bytes)
}

fn receive(stream: &UnixStream) -> io::Result<Vec<PathBuf>> {
    let (mut reader, mut paths) = (BufReader::new(stream), Vec::new());
    loop {
        let mut path = Vec::new();
        reader.read_until(0, &mut path)?;
        match path.pop() {
            Some(0) if path.is_empty() => return Ok(paths),
            Some(0) => paths.push(OsString::from_vec(path).into()),
            _ => return Err(io::ErrorKind::UnexpectedEof.into()),
        }
    }
}
