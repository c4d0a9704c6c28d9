//! What a sandbox has kept from being obeyed outside, and a person may want after all.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, CWD, RenameFlags, renameat_with, statat};
use serde::Serialize;

use crate::core::config::Setup;
use crate::core::gate::protect::{SettingsReview as _, frozen_in_project};
use crate::core::util::git::{Git, outside_of};
use crate::core::util::paths::layout::{Access, Layout};
use crate::core::util::paths::{self, Places};
use crate::core::util::{files, repository};
use crate::hooks::settings::Review;
use crate::sandbox::kept::{self, Texts};
use crate::sandbox::{self, Aftermath};

type Failure = Box<dyn std::error::Error>;

pub enum Wish {
    /// A frozen file or folder that has been set aside.
    Back { path: PathBuf, aside: PathBuf, texts: Texts },
    /// The hooks that differ in the sandbox, and the folder that git was told there to run hooks from.
    Hooks { files: BTreeMap<PathBuf, String>, folder: Option<String> },
}

/// The arguments of `effect.keep`. A signature covers them all.
#[derive(Clone, PartialEq, Serialize)]
pub struct Shown {
    pub summary: String,
    files: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    hooks_path: Option<String>,
}

impl Shown {
    /// Whether `other` asks for nothing more.
    pub fn covers(&self, other: &Self) -> bool {
        let is_part = other.files.iter().all(|(name, text)| self.files.get(name) == Some(text));
        self == other || (is_part && !other.files.is_empty() && other.hooks_path.is_none())
    }
}

impl Wish {
    /// `None` for what is no project's settings, cannot be shown, or would switch Lodestar's hooks off.
    pub fn back(aside: &Path, layout: &Layout, places: &Places) -> Option<Self> {
        let path = aside.with_extension("").with_extension("");
        let is_settings = layout.is_opened(&path) && frozen_in_project().any(|name| path.ends_with(name));
        let texts = is_settings.then(|| kept::texts(aside, &|_| true))??;
        let is_harmful = |(name, text): (&String, &String)| {
            let file =
                places.touch(&format!("{}{name}", path.display()), &places.project, paths::Access::Write);
            Review.is_settings(places, &file) && Review.review(places, &file, "", text).is_err()
        };
        (!texts.iter().any(is_harmful)).then(|| Self::Back { path, aside: aside.to_owned(), texts })
    }

    /// `folder` counts only if it is frozen, since no command may change a hook once git runs it. What an
    /// `earlier` wish has is kept, though its sandbox may have been replaced.
    pub fn hooks(
        layout: &Layout,
        aftermath: &Aftermath,
        folder: Option<&str>,
        earlier: Option<&Self>,
    ) -> Option<Self> {
        let (mut files, folder) = match earlier {
            Some(Self::Hooks { files, folder: own }) => (files.clone(), folder.or(own.as_deref())),
            _ => (BTreeMap::new(), folder),
        };
        let copies = layout.paths(|access| *access == Access::Scratch);
        let copies =
            copies.filter(|path| layout.is_opened(path) && !layout.caches.iter().any(|own| own == path));
        for copy in copies {
            for inner in files::list(&aftermath.inside(copy)).unwrap_or_default() {
                let real = copy.join(inner.file_name().unwrap_or_default());
                let texts =
                    (real.extension() != Some("sample".as_ref())).then(|| kept::texts(&inner, &|_| true));
                let text = texts.flatten().and_then(|mut texts| texts.remove(""));
                let changed = text.filter(|text| files::ordinary_text(&real).as_ref() != Some(text));
                files.extend(changed.map(|text| (real, text)));
            }
        }
        let is_frozen = |folder: &&str| {
            let folder = Path::new(folder);
            folder.components().all(|part| matches!(part, Component::Normal(_)))
                && sandbox::hook_folders().any(|frozen| folder.starts_with(frozen))
        };
        let folder = folder.filter(is_frozen).map(str::to_owned);
        (!files.is_empty() || folder.is_some()).then_some(Self::Hooks { files, folder })
    }

    /// Whether a later wish takes its place.
    pub fn is_replaced_by(&self, later: &Self) -> bool {
        match (self, later) {
            (Self::Back { path, .. }, Self::Back { path: other, .. }) => path == other,
            (Self::Hooks { .. }, Self::Hooks { .. }) => true,
            _ => false,
        }
    }

    pub fn has_gone(&self) -> bool {
        matches!(self, Self::Back { aside, .. } if aside.symlink_metadata().is_err())
    }

    pub fn shown(&self, project: &Path) -> Shown {
        let name = |path: &Path| path.strip_prefix(project).unwrap_or(path).display().to_string();
        match self {
            Self::Back { path, texts, .. } => Shown {
                summary: format!(
                    "put back {}, which is obeyed outside the sandbox, and was renamed because it appeared while a \
                     command or a job ran",
                    name(path)
                ),
                files: texts.iter().map(|(rest, text)| (name(path) + rest, text.clone())).collect(),
                hooks_path: None,
            },
            Self::Hooks { files, folder } => {
                let names: Vec<_> = files.keys().map(|path| name(path)).collect();
                let set = folder.iter().map(|folder| format!("all in {folder}"));
                let others = names.iter().filter(|it| folder.as_ref().is_none_or(|own| !it.starts_with(own)));
                let listed = set.chain(others.cloned()).collect::<Vec<_>>().join(", ");
                Shown {
                    summary: format!(
                        "have git outside the sandbox run the hooks that a command installed: {listed}"
                    ),
                    files: names.into_iter().zip(files.values().cloned()).collect(),
                    hooks_path: folder.clone(),
                }
            }
        }
    }

    pub fn grant(&self, setup: &Setup) -> Result<(), Failure> {
        let project = &setup.places.project;
        match self {
            Self::Back { path, aside, texts } => {
                let (marks, around) = (setup.home.kept(), unlinked_folder_of(path)?);
                // A command may move the folder meanwhile, but only the right one has that name in it.
                let folder = File::open(around)?;
                statat(&folder, aside.file_name().unwrap_or_default(), AtFlags::SYMLINK_NOFOLLOW)?;
                let place = |stage: &Path| -> Result<(), Failure> {
                    let stage = tempfile::tempdir_in(stage)?;
                    let (copy, name) = (stage.path().join("copy"), path.file_name().unwrap_or_default());
                    write_copy(&copy, aside, texts)?;
                    Ok(renameat_with(CWD, copy, &folder, name, RenameFlags::NOREPLACE)?)
                };
                kept::mark(&marks, path, texts)?;
                // The second serves where the project is on another file system.
                place(setup.home.root()).or_else(|_| place(around))?;
                if kept::texts(aside, &|_| true).as_ref() == Some(texts) {
                    fs::remove_file(aside).or_else(|_| fs::remove_dir_all(aside))?;
                }
            }
            Self::Hooks { files, folder } => {
                for (path, text) in files {
                    unlinked_folder_of(path)?;
                    files::replace(path, text.as_bytes())?;
                    fs::set_permissions(path, Permissions::from_mode(0o755))?;
                }
                if let Some(folder) = folder {
                    let git = Git::users(project).search(&outside_of(project)).words("config --file");
                    git.arg(config_of(project)).arg("core.hooksPath").arg(folder).bytes()?;
                }
            }
        }
        Ok(())
    }
}

/// A command may still have the files that were set aside open, so they are not the ones that are put back.
fn write_copy(copy: &Path, aside: &Path, texts: &Texts) -> Result<(), Failure> {
    if texts.is_empty() {
        fs::create_dir(copy)?;
    }
    for (name, text) in texts {
        let [new, old] = [copy, aside].map(|start| PathBuf::from(format!("{}{name}", start.display())));
        files::create_new(&new, text.as_bytes())?;
        let mode = old.symlink_metadata().map_or(0o600, |meta| meta.permissions().mode() & 0o755);
        fs::set_permissions(new, Permissions::from_mode(mode))?;
    }
    Ok(())
}

pub fn config_of(project: &Path) -> PathBuf {
    repository::shared(project).join("config")
}

fn unlinked_folder_of(path: &Path) -> io::Result<&Path> {
    path.parent()
        .filter(|folder| paths::real(folder) == *folder)
        .ok_or(io::Error::other("a link leads there"))
}
