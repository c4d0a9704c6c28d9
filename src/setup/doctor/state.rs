//! The files in Lodestar's home, any of which can stop every call if it is damaged or out of reach.

use std::os::unix::fs::MetadataExt as _;
use std::path::{Path, PathBuf};

use rustix::fs::{Access, access};
use serde::de::DeserializeOwned;

use super::Notes;
use crate::core::approval::signing::{KeyFile, PublicKey};
use crate::core::approval::{Approver, Approvers};
use crate::core::config::{Accepted, ProjectRecord};
use crate::core::firewall::pins::Pin;
use crate::core::home::Home;
use crate::core::home::stop::Stop;
use crate::core::model::{ActorId, Time};
use crate::core::util::document::Document;
use crate::core::util::files::{self, At as _, FileError};
use crate::core::util::repository;
use crate::setup::install::Journal;

/// How far below the home are the files that every call needs. Sessions' own are deeper.
const DEPTH: usize = 2;

/// A file that is not what any Lodestar writes. It can be set aside.
pub struct Damage {
    pub path: PathBuf,
    /// What setting it aside costs.
    pub loss: &'static str,
}

pub fn check(home: &Home, notes: &mut Notes) {
    if let Some((why, next_step)) = out_of_reach(home, home.root(), DEPTH) {
        notes.problem(why, &next_step);
    }
    if let Some(tree) = repository::tree_around(home.root()) {
        notes.warning(
            format_args!(
                "{} is a git work tree, so `git clean -x` there would delete your keys and logs",
                tree.display()
            ),
            "set LODESTAR_HOME to a folder outside it, and have it track or ignore your clients' settings",
        );
    }
    let publics = files::list(&home.approver_keys()).unwrap_or_default();
    for key in publics.iter().filter(|file| pin(file).is_some()).map(|file| file.with_extension("key")) {
        if let Err(error) = KeyFile::read(&key) {
            let next_step = "restore it, or follow \"Replacing a key\" in the manual's page on approvals";
            notes.problem(format_args!("a held call cannot be granted with this key: {error}"), next_step);
        }
    }
    for Damage { path, loss } in damaged(home) {
        let next_step = format!("run `lodestar init`, which sets it aside; {loss}");
        notes.problem(format_args!("{} is damaged", path.display()), &next_step);
    }
}

pub fn damaged(home: &Home) -> Vec<Damage> {
    /// Files of one kind, the test for damage, and what is lost with a damaged one.
    type Kind<'a> = (Vec<PathBuf>, &'a dyn Fn(&Path) -> bool, &'static str);
    fn is_torn<T: DeserializeOwned>(path: &Path) -> bool {
        files::read_json::<T>(path).is_err_and(|error| error.is_damage())
    }
    let within = |folder: &PathBuf| files::list(folder).unwrap_or_default();
    let mut pins: Vec<_> = within(&home.pins()).iter().flat_map(within).flat_map(|it| within(&it)).collect();
    pins.retain(|path| path.extension() == Some("pin".as_ref()));
    let lists =
        [home.log_roots(), home.outside_keys()].map(|list| within(&list.folder().to_owned())).concat();
    let kinds: [Kind<'_>; 9] = [
        (
            vec![home.log_key()],
            &|path| std::fs::read(path).is_ok() && KeyFile::read(path).is_err(),
            "a new key then seals logs",
        ),
        (
            vec![home.mask_key()],
            &|path| files::read_bare(path).is_ok_and(|key| key.len() != 32),
            "earlier masks are then no longer recognised",
        ),
        (vec![home.last_stop()], &is_torn::<Stop>, "open requests and standing grants then end"),
        (
            vec![home.approvers()],
            &|_| Approvers::of_user(home).is_err_and(|error| error.is_damage()),
            "the keys in Lodestar's home are then pinned again, and no others",
        ),
        (
            vec![home.install_journal()],
            &is_torn::<Journal>,
            "`init --undo` then leaves earlier changes in place",
        ),
        (within(&home.all_accepted()), &is_torn::<Accepted>, "its config must then be accepted again"),
        (within(&home.projects()), &is_torn::<ProjectRecord>, "its config may then need accepting again"),
        (pins, &is_torn::<Pin>, "the tool is then pinned as it is next offered"),
        (
            lists,
            &|path| files::read_bare(path).is_ok_and(|listed| !listed.starts_with(b"/")),
            "the path that it held is then forgotten",
        ),
    ];
    let of_kind = |(paths, is_damaged, loss): Kind<'_>| {
        paths
            .into_iter()
            .filter(|path| is_damaged(path))
            .map(|path| Damage { path, loss })
            .collect::<Vec<_>>()
    };
    kinds.into_iter().flat_map(of_kind).collect()
}

impl Damage {
    /// Moves the file to a folder of its own, and makes again what must not be missing.
    pub fn mend(&self, home: &Home) -> Result<PathBuf, FileError> {
        let name = self.path.file_name().unwrap_or_default().display();
        let kept = home.root().join("damaged").join(format!("{}-{name}", Time::now()));
        files::create_new(&kept, &std::fs::read(&self.path).at("read", &self.path)?)?;
        if self.path == home.last_stop() {
            Stop::end_earlier_grants(home)?;
        } else if self.path == home.approvers() {
            Approvers(files::list(&home.approver_keys())?.iter().filter_map(|it| pin(it)).collect())
                .save_for_user(home)?;
        } else {
            files::remove(&self.path)?;
        }
        Ok(kept)
    }
}

fn pin(file: &Path) -> Option<Approver> {
    let name = file.file_stem().filter(|_| file.extension() == Some("pub".as_ref()))?.to_str()?;
    let key = PublicKey::try_from(Document::text_if_ordinary(file)?).ok()?;
    Some(Approver::new(ActorId::lossy(name), key))
}

/// The first file or folder that this user cannot use, and how to put that right.
fn out_of_reach(home: &Home, path: &Path, depth: usize) -> Option<(String, String)> {
    let meta = path.symlink_metadata().ok().filter(|meta| !meta.is_symlink())?;
    let wanted =
        if meta.is_dir() { Access::READ_OK | Access::WRITE_OK | Access::EXEC_OK } else { Access::READ_OK };
    let Err(error) = access(path, wanted) else {
        let inside = (meta.is_dir() && depth > 0).then(|| files::list(path).ok())??;
        return inside.iter().find_map(|path| out_of_reach(home, path, depth - 1));
    };
    let root = shlex::try_quote(&home.root().to_string_lossy()).unwrap_or_default().into_owned();
    let next_step = match error {
        rustix::io::Errno::ROFS => {
            "make that file system writable, or set LODESTAR_HOME to a folder that is".into()
        }
        _ if meta.uid() != rustix::process::geteuid().as_raw() => {
            format!("run `sudo chown -R \"$(id -u)\" {root}`")
        }
        _ => format!("run `chmod -R u+rwX {root}`"),
    };
    Some((format!("{} is out of reach: {}", path.display(), std::io::Error::from(error)), next_step))
}
