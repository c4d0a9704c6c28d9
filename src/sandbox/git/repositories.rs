//! The repositories that are not frozen, because they were made or listed after the sandbox started. Git
//! enters every repository that an index lists, and editors and prompts run git unasked, so whatever in one
//! could start a program is set aside.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::config::{GitConfig, Settings};
use super::{harmless, modules};
use crate::core::util::document::Document;
use crate::core::util::files::{self, Stamp};
use crate::core::util::git::{Git, outside_of};
use crate::core::util::paths::layout::{Access, Layout};
use crate::core::util::{paths, repository};
use crate::sandbox::leftovers::set_aside;

/// What an index that lists a repository has in it: that mode, or the mark of being split or sparse.
const SIGNS: [&[u8]; 3] = [b"\0\0\xe0\0", b"link\0\0", b"sdir\0\0"];
const CONFIGS: [&str; 2] = ["config", "config.worktree"];
/// Files are stamped by a coarser clock, so one that is changed from now on can seem this old.
const COARSENESS: Duration = Duration::from_millis(10);

#[derive(Debug)]
pub struct Repositories {
    root: PathBuf,
    /// The git folders that are the user's, with what each of their configs said.
    known: BTreeMap<PathBuf, [Settings; 2]>,
    since: SystemTime,
    /// What each work tree's index listed, when it was last as stamped.
    listed: BTreeMap<PathBuf, (Stamp, Vec<PathBuf>)>,
    /// Where git is looked for.
    pub search: OsString,
}

impl Repositories {
    pub fn before(root: &Path) -> Self {
        let (known, listed) = Default::default();
        let mut new =
            Self { root: root.to_owned(), known, since: UNIX_EPOCH, listed, search: outside_of(root) };
        new.accept();
        new
    }

    /// Takes all that is there now for the user's. Nothing may be running inside.
    pub fn accept(&mut self) {
        let mut known = BTreeMap::new();
        self.walk(vec![self.root.clone()], &mut |folder| {
            let settings = |name| read(&folder.join(name)).unwrap_or_default().settings();
            known.insert(folder.to_owned(), CONFIGS.map(settings));
        });
        (self.known, self.since) = (known, SystemTime::now() - COARSENESS);
    }

    /// Tames those that git would enter from the project, and returns the new names of what was set aside.
    pub fn tame_listed(&mut self, layout: &Layout) -> Vec<PathBuf> {
        self.tame(vec![self.root.clone()], layout)
    }

    /// Also those that are new and listed nowhere, which a test that is still running may need as they are.
    pub fn tame_all(&mut self, layout: &Layout) -> Vec<PathBuf> {
        self.tame([self.new_trees(), vec![self.root.clone()]].concat(), layout)
    }

    fn tame(&mut self, trees: Vec<PathBuf>, layout: &Layout) -> Vec<PathBuf> {
        let (known, since, mut moved) = (std::mem::take(&mut self.known), self.since, Vec::new());
        self.walk(trees, &mut |folder| {
            let is_open =
                |path: &PathBuf| *layout.access(path) == Access::Write && !layout.absent.contains(path);
            let own = known.get(folder);
            for (at, path) in
                CONFIGS.map(|name| folder.join(name)).iter().enumerate().filter(|(_, path)| is_open(path))
            {
                moved.extend(tame_config(path, own.and_then(|own| own.get(at)), layout));
            }
            let is_suspect = |path: &PathBuf| own.is_none() || has_changed(path, since);
            let hooks = Some(folder.join("hooks")).filter(is_open);
            moved.extend(
                hooks
                    .iter()
                    .flat_map(|hooks| planted_hooks(hooks))
                    .filter(is_suspect)
                    .filter_map(|path| set_aside(&path)),
            );
        });
        self.known = known;
        moved
    }

    /// Visits each git folder that git would use from `trees`, before git is run with it.
    fn walk(&mut self, mut trees: Vec<PathBuf>, visit: &mut dyn FnMut(&Path)) {
        let (mut seen_trees, mut seen) = (BTreeSet::new(), BTreeSet::new());
        while let Some(tree) = trees.pop() {
            let own = repository::git_folder(&tree).filter(|_| seen_trees.insert(tree.clone()));
            let mut folders: Vec<_> = own.iter().cloned().collect();
            while let Some(folder) = folders.pop() {
                if seen.insert(folder.clone()) {
                    visit(&folder);
                    let common = files::ordinary_text(&folder.join("commondir"));
                    folders.extend(
                        common.map(|text| paths::real(&folder.join(text.trim_end_matches(['\r', '\n'])))),
                    );
                    let linked = files::list(&folder.join("worktrees")).unwrap_or_default();
                    trees.extend(linked.iter().filter_map(|own| repository::linked_tree(own)));
                    folders.extend(linked.iter().chain(&modules(&folder)).map(|inner| paths::real(inner)));
                }
            }
            trees.extend(own.iter().flat_map(|own| self.listed_in(&tree, &own.join("index"))));
        }
    }

    /// The folders that an index lists as repositories. Git is asked only if it may.
    fn listed_in(&mut self, tree: &Path, index: &Path) -> Vec<PathBuf> {
        let stamp = Stamp::of(index);
        if self.listed.get(tree).is_none_or(|(then, _)| *then != stamp) {
            let bytes = index.is_file().then(|| fs::read(index).ok()).flatten().unwrap_or_default();
            let may_list = SIGNS.iter().any(|sign| memchr::memmem::find(&bytes, sign).is_some());
            // A named pipe in the place of one of its files would keep git waiting.
            let git = || {
                Git::users(tree).search(&self.search).by(std::time::Instant::now() + Duration::from_secs(3))
            };
            let Ok(names) = (if may_list { git().submodules() } else { Ok(Vec::new()) }) else {
                return Vec::new();
            };
            self.listed.insert(tree.to_owned(), (stamp, names));
        }
        let names = self.listed.get(tree).iter().flat_map(|(_, names)| names).collect::<Vec<_>>();
        names.iter().map(|name| paths::real(&tree.join(name))).collect()
    }

    /// Beyond the project's own folders, only those that have changed are searched.
    fn new_trees(&self) -> Vec<PathBuf> {
        let (mut found, mut unread) = (Vec::new(), vec![self.root.clone()]);
        while let Some(folder) = unread.pop() {
            for entry in fs::read_dir(&folder).into_iter().flatten().flatten() {
                if entry.file_name() == ".git" {
                    let born = entry.metadata().and_then(|meta| meta.created());
                    found.extend(born.is_ok_and(|at| at >= self.since).then(|| folder.clone()));
                } else if entry.file_type().is_ok_and(|kind| kind.is_dir())
                    && has_changed(&entry.path(), self.since)
                {
                    unread.push(entry.path());
                }
            }
        }
        found
    }
}

fn has_changed(path: &Path, since: SystemTime) -> bool {
    let since = since.duration_since(UNIX_EPOCH).unwrap_or_default();
    let since = (since.as_secs().cast_signed(), since.subsec_nanos().into());
    let metas = [path.symlink_metadata(), path.metadata()];
    metas.iter().flatten().any(|meta| (meta.ctime(), meta.ctime_nsec()) >= since)
}

fn read(config: &Path) -> Option<GitConfig> {
    GitConfig::parse(&Document::text_if_ordinary(config)?)
}

/// Takes out the settings that are neither harmless nor as they were `before`. The whole file is set aside.
fn tame_config(path: &Path, before: Option<&Settings>, layout: &Layout) -> Option<PathBuf> {
    let Some(config) = read(path) else {
        return path.symlink_metadata().is_ok().then(|| set_aside(path)).flatten();
    };
    let mut planted = config.settings();
    planted.retain(|key, values| {
        let was = before.and_then(|before| before.get(key));
        let is_planted =
            was != Some(values) && !harmless::may_stay(key, values, &path.with_file_name(""), layout);
        *values = was.cloned().unwrap_or_default();
        is_planted
    });
    let aside = (!planted.is_empty()).then(|| set_aside(path))??;
    // If this fails, there is no config to obey.
    let _ = config.with(&planted).map(|text| files::create_new(path, text.as_bytes()));
    Some(aside)
}

/// A link could lead to any folder. Git runs no hook with a dot in its name, such as a sample.
fn planted_hooks(folder: &Path) -> Vec<PathBuf> {
    match files::list(folder) {
        Ok(all) if !folder.is_symlink() => {
            all.into_iter().filter(|hook| hook.extension().is_none()).collect()
        }
        _ => vec![folder.to_owned()],
    }
}
