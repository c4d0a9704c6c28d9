//! What a path is at one moment, and how that changes.

use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rustix::fs::Stat;

use crate::core::model::Digest;

/// The store keeps each by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Folder,
    File,
    Link,
    /// A file of git's objects that was kept unread. Its digest is of its name and size.
    Object,
    /// Build output or dependencies.
    LeftOut,
    /// Lodestar's own files, which no undo may touch.
    Own,
    TooLarge,
    NoRoom,
    NoTime,
    Unreadable,
}

impl Kind {
    pub(super) const ALL: [Self; 10] = [
        Self::Folder,
        Self::File,
        Self::Link,
        Self::Object,
        Self::LeftOut,
        Self::Own,
        Self::TooLarge,
        Self::NoRoom,
        Self::NoTime,
        Self::Unreadable,
    ];

    /// Completes "it is in no snapshot, because". `None` if it is in one.
    pub fn why_unkept(self) -> Option<&'static str> {
        Some(match self {
            Self::Folder | Self::File | Self::Link | Self::Object => return None,
            Self::LeftOut => "it is build output or dependencies",
            Self::Own => "it is Lodestar's own",
            Self::TooLarge => "it is too large",
            Self::NoRoom => "the store or its disk is full",
            Self::NoTime => "there was no time to store it",
            Self::Unreadable => "it cannot be read",
        })
    }

    pub fn is_kept(self) -> bool {
        self.why_unkept().is_none()
    }

    pub fn has_content(self) -> bool {
        matches!(self, Self::File | Self::Link | Self::Object)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct State {
    pub kind: Kind,
    /// The permissions.
    pub mode: u32,
    pub size: u64,
    /// Of a file's bytes or a link's target. For a file that is not kept, of its [`Stamp`].
    pub digest: Digest,
    /// The git object that has the bytes, if the store has no other copy.
    pub(super) blob: Option<[u8; 20]>,
}

impl State {
    pub(super) fn bare(kind: Kind, mode: u32) -> Self {
        Self { kind, mode, size: 0, digest: Digest::default(), blob: None }
    }

    pub(super) fn is_folder(&self) -> bool {
        self.kind == Kind::Folder
    }
}

/// Where the bytes are kept makes no difference.
impl PartialEq for State {
    fn eq(&self, other: &Self) -> bool {
        (self.kind, self.mode, self.digest) == (other.kind, other.mode, other.digest)
    }
}

/// An inode, and the nanoseconds of its last write and its last change of any kind. While they stay the
/// same, so does the file. The default matches no file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(pub u64, pub i64, pub i64);

#[allow(clippy::unnecessary_cast, reason = "the fields' types differ between systems")]
impl Stamp {
    pub fn of(stat: &Stat) -> Self {
        let nanos = |seconds: i64, more: i64| seconds.saturating_mul(1_000_000_000).saturating_add(more);
        let written = nanos(stat.st_mtime as i64, stat.st_mtime_nsec as i64);
        Self(stat.st_ino as u64, written, nanos(stat.st_ctime as i64, stat.st_ctime_nsec as i64))
    }

    pub fn changed(self) -> SystemTime {
        UNIX_EPOCH + Duration::from_nanos(self.2.max(0) as u64)
    }

    /// A file that changed within a tick of its file system's clock can change again and keep its stamp.
    /// So that stamp is not remembered, and the file is read once more.
    pub fn if_settled(self, now: SystemTime) -> Self {
        let tick = Duration::from_millis(if self.2 % 10_000_000 == 0 { 2020 } else { 20 });
        if self.changed() + tick < now { self } else { Self::default() }
    }

    pub fn digest(self) -> Digest {
        Digest::of(format!("{self:?}"))
    }
}

#[allow(clippy::unnecessary_cast, reason = "the field's type differs between systems")]
pub fn mode_of(stat: &Stat) -> u32 {
    stat.st_mode as u32 & 0o7777
}

/// What a changed path is to git, which decides how it is taken back. The store keeps each by its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Not git's.
    File,
    /// Git's config, hooks and notes of a merge under way.
    Setting,
    /// A ref, as the loose file that it would be, whether or not it is packed.
    Ref,
    Index,
    Reflog,
    /// What git leaves lying about, such as `ORIG_HEAD`.
    Scratch,
    Object,
    /// An object file that went as a new pack came.
    Repacked,
    /// A remote's branch that a push moved.
    Pushed,
    /// A branch that a work tree outside the project is on.
    Elsewhere,
}

impl Part {
    pub(super) const ALL: [Self; 10] = [
        Self::File,
        Self::Setting,
        Self::Ref,
        Self::Index,
        Self::Reflog,
        Self::Scratch,
        Self::Object,
        Self::Repacked,
        Self::Pushed,
        Self::Elsewhere,
    ];
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    /// A key of the [`Tree`](super::Tree).
    pub path: PathBuf,
    pub part: Part,
    pub before: Option<State>,
    pub after: Option<State>,
}

impl Change {
    pub fn states(&self) -> impl Iterator<Item = &State> {
        self.before.iter().chain(&self.after)
    }

    /// Whether a person would call it a change to the project.
    pub fn matters(&self) -> bool {
        let is_expendable = |state: &State| matches!(state.kind, Kind::LeftOut | Kind::Own);
        match self.part {
            // It may have held more than its name says, so its loss is on record.
            Part::File if self.after.is_none() => self.before.is_some_and(|it| it.kind != Kind::Own),
            Part::File => !self.states().all(is_expendable),
            Part::Setting | Part::Ref | Part::Index => true,
            Part::Object => self.before.is_some(),
            Part::Reflog => self.path.ends_with("logs/refs/stash"),
            Part::Scratch | Part::Repacked | Part::Pushed | Part::Elsewhere => false,
        }
    }
}
