//! The files that workers and tests run on. One copy serves them in turn: before each, whatever
//! differs from the commit is removed and written afresh, which costs a look at each file rather
//! than a checkout.

use std::collections::HashSet;
use std::fs::{self, File, Permissions};
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::decoy::Decoy;
use super::listing::{Entry, Kind, Listing};
use super::source::Source;
use super::store::Store;
use super::submodules::Submodule;
use super::{WorkError, installed};
use crate::core::log::task::{ObjectId, Spec};
use crate::core::util::files::{self, At as _};
use crate::core::util::git::{Git, items};
use crate::task::spent::Spent;

pub struct Copy {
    pub root: PathBuf,
    /// The user's work tree.
    users: PathBuf,
    /// Its folders of packages, from its root. The copy has them besides its commit's files.
    pub installed: Vec<PathBuf>,
    /// Each folder of the repository's objects, and where workers find it, since the copy covers its path.
    pub borrowed: Vec<(PathBuf, PathBuf)>,
    /// Those of the base, which no candidate can change.
    submodules: Vec<Submodule>,
    /// The controller's, beside the copy.
    index: PathBuf,
    /// What was last put there.
    exact: Option<Exact>,
    /// What is there now, if it has been looked at since anything ran.
    seen: Option<Listing>,
    /// What was there when set-up ended, if it has run since the last reset.
    set_up: Option<Listing>,
}

struct Exact {
    commit: ObjectId,
    listing: Listing,
    decoy: Decoy,
}

/// How the copy differs from its commit. Folders count only through what is in them.
#[derive(Default)]
pub struct Changes {
    pub removed: Vec<PathBuf>,
    /// Touched, though perhaps to the same bytes.
    pub rewritten: Vec<(PathBuf, Entry)>,
    pub added: Vec<(PathBuf, Entry)>,
    /// Of those, the ones that are another name for a file outside the copy.
    pub shared: Vec<PathBuf>,
}

impl Copy {
    /// Nothing is written until [`Copy::reset`].
    pub fn within(
        folder: &Path,
        source: &Source,
        installed: Vec<PathBuf>,
        submodules: Vec<Submodule>,
    ) -> Self {
        let borrowed = (0..).map(|number| folder.join(format!("objects/{number}")));
        Self {
            root: folder.join("copy"),
            users: source.root.clone(),
            installed,
            submodules,
            borrowed: source.objects().into_iter().zip(borrowed).collect(),
            index: folder.join("index"),
            exact: None,
            seen: None,
            set_up: None,
        }
    }

    /// Where what is written to package caches stays until the next reset.
    pub fn caches(&self) -> PathBuf {
        self.root.with_file_name("caches")
    }

    pub fn commit(&self) -> Option<&ObjectId> {
        self.exact.as_ref().map(|exact| &exact.commit)
    }

    /// How many files and folders it starts with.
    pub fn size(&self) -> usize {
        self.exact.as_ref().map_or(0, |exact| exact.listing.count())
    }

    pub fn decoy(&self) -> Option<&Decoy> {
        self.exact.as_ref().map(|exact| &exact.decoy)
    }

    /// Makes it hold exactly the files of `commit`, and the packages as the user has them.
    pub fn reset(&mut self, store: &Store, commit: &ObjectId) -> Result<(), WorkError> {
        files::create_folder(&self.root)?;
        let spent = Spent::within(&self.root.with_file_name(""));
        spent.take(&self.caches())?;
        self.set_up = None;
        let now = self.seen.take().map_or_else(|| Listing::of(&self.root), Ok)?;
        let (before, old) =
            self.exact.take().map(|exact| (Some(exact.commit), exact.listing)).unwrap_or_default();
        let strays = now.unlike(&old);
        let is_exact = strays.is_empty() && before.as_ref() == Some(commit) && old.unlike(&now).is_empty();
        for (path, entry) in strays {
            let full = self.root.join(path);
            match old.get(path).filter(|was| (was.kind, entry.kind) == (Kind::Folder, Kind::Folder)) {
                Some(was) => {
                    fs::set_permissions(&full, Permissions::from_mode(was.mode)).at("restore", &full)?
                }
                None => spent.take(&full)?,
            }
        }
        spent.take(&self.root.join(".git"))?;
        spent.sweep().leave();
        let listing = if is_exact { old } else { self.check_out(store, commit)? };
        let decoy = self.new_decoy(store, commit)?;
        self.exact = Some(Exact { commit: commit.clone(), listing, decoy });
        Ok(())
    }

    fn new_decoy(&self, store: &Store, commit: &ObjectId) -> Result<Decoy, WorkError> {
        let lenders = self.borrowed.iter().map(|(_, inside)| inside.clone()).collect();
        Decoy::create(&self.root, store, lenders, commit, &self.index)
    }

    /// What set-up has done so far is none of the builder's doing. Nothing may be running in the copy.
    pub fn note_set_up(&mut self, store: &Store) -> Result<(), WorkError> {
        if let Some(exact) = self.exact.take() {
            self.exact = Some(Exact { decoy: self.new_decoy(store, &exact.commit)?, ..exact });
        }
        let listing = self.set_up.insert(Listing::of(&self.root)?);
        Ok(listing.wait_for_clock(&self.index.with_extension("clock"))?)
    }

    /// Drops what set-up changed and the builder left so, and the files that set-up made outside the scope.
    pub fn drop_set_up(&self, spec: &Spec, changes: &mut Changes) {
        let Some((left, Exact { listing: old, .. })) = self.set_up.as_ref().zip(self.exact.as_ref()) else {
            return;
        };
        let mut made: Vec<&Path> = Vec::new();
        for (path, entry) in left.unlike(old) {
            let is_new =
                entry.kind == Kind::Folder && made.last().is_none_or(|outer| !path.starts_with(outer));
            made.extend((is_new && installed::is_made_by_installer(&self.root.join(path))).then_some(path));
        }
        let is_own = |path: &Path| {
            !made.iter().any(|folder| path.starts_with(folder))
                && (left.get(path).is_none() || old.get(path).is_some() || spec.allows(path))
        };
        for written in [&mut changes.added, &mut changes.rewritten] {
            written.retain(|(path, entry)| left.get(path) != Some(entry) && is_own(path));
        }
        changes.removed.retain(|path| left.get(path).is_some());
        changes.shared.retain(|path| is_own(path));
    }

    fn check_out(&self, store: &Store, commit: &ObjectId) -> Result<Listing, WorkError> {
        self.git(store).words("read-tree --reset -u").arg(commit.as_str()).bytes()?;
        // Git reads again every file that is as new as its index. The listing makes that needless.
        let later = SystemTime::now() + Duration::from_secs(2);
        File::open(&self.index).and_then(|index| index.set_modified(later)).at("write", &self.index)?;
        for submodule in &self.submodules {
            submodule.check_out(store.git(), &self.root)?;
        }
        for path in &self.installed {
            installed::fill(&self.users.join(path), &self.root.join(path))?;
        }
        let listing = Listing::of(&self.root)?;
        listing.wait_for_clock(&self.index.with_extension("clock"))?;
        Ok(listing)
    }

    /// Nothing may be running in the copy, now or until the next reset.
    pub fn changes(&mut self) -> Result<Changes, WorkError> {
        let Some(Exact { listing: old, .. }) = &self.exact else { return Ok(Changes::default()) };
        let (now, mut changes) = (self.seen.insert(Listing::of(&self.root)?), Changes::default());
        let is_file = |entry: &Entry| entry.kind != Kind::Folder;
        let counts = |(path, entry): &(&Path, &Entry)| {
            is_file(entry) && !self.installed.iter().any(|folder| path.starts_with(folder))
        };
        let mut names = std::collections::HashMap::<u64, u64>::new();
        for (_, entry) in now.entries().filter(|(_, entry)| entry.links > 1) {
            *names.entry(entry.inode).or_default() += 1;
        }
        for (path, entry) in now.unlike(old).into_iter().filter(counts) {
            let is_new = !old.get(path).is_some_and(is_file);
            if is_new { &mut changes.added } else { &mut changes.rewritten }.push((path.to_owned(), *entry));
            let is_shared = names.get(&entry.inode).is_some_and(|inside| *inside < entry.links);
            changes.shared.extend(is_shared.then(|| path.to_owned()));
        }
        let gone = old
            .unlike(now)
            .into_iter()
            .filter(counts)
            .filter(|(path, _)| !now.get(path).is_some_and(is_file));
        changes.removed = gone.map(|(path, _)| path.to_owned()).collect();
        Ok(changes)
    }

    /// Drops the new files that Git ignores, such as what a build leaves.
    pub fn drop_ignored(&self, store: &Store, changes: &mut Changes) -> Result<(), WorkError> {
        if changes.added.is_empty() {
            return Ok(());
        }
        // `./` keeps a name that starts with a colon from being read as an instruction.
        let spelt = |path: &Path| [b"./", path.as_os_str().as_bytes()].concat();
        let listed = self.git(store).words("check-ignore --no-index -z --stdin").fed(&[0, 1], |input| {
            changes.added.iter().try_for_each(|(path, _)| input.write_all(&[spelt(path), vec![0]].concat()))
        })?;
        let ignored: HashSet<_> = items(&listed).collect();
        changes.added.retain(|(path, _)| !ignored.contains(spelt(path).as_slice()));
        changes.shared.retain(|path| !ignored.contains(spelt(path).as_slice()));
        Ok(())
    }

    fn git(&self, store: &Store) -> Git {
        store.git().within(&self.root).env("GIT_INDEX_FILE", &self.index)
    }
}

impl Changes {
    pub fn written(&self) -> impl Iterator<Item = &(PathBuf, Entry)> {
        self.rewritten.iter().chain(&self.added)
    }
}
