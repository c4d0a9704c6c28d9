//! The packs that are built into the binary. Their scenarios are the files under `packs/`; what a
//! scenario cannot say is written here in Rust.

mod calibration;
mod export;
mod library;
mod packs;
mod policy;
mod record;
mod work;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use include_dir::{Dir, include_dir};

use super::manifest::{self, Manifest};
use super::pack::{Body, Entry, Pack, PackError};
use super::scenario::Scenario;
use super::{Outcome, Probe};
use crate::core::config::{Project, Setup};
use crate::core::home::Home;
use crate::core::log::{Place, Reader, Record};
use crate::core::util::document::{Document, DocumentError};
use crate::core::util::{files, paths};

pub const NAMES: [&str; 3] = ["lodestar-core", "coding-agent-safety", WORK];

/// The only one whose probes need the sandbox.
pub const WORK: &str = "bounded-work";

/// Packs of rules, to be added as they are or copied.
pub const STARTERS: [&str; 3] = ["unattended-ci", "production-nearby", "open-source-maintainer"];

static PACKS: Dir = include_dir!("$CARGO_MANIFEST_DIR/packs");

/// The files of one of [`STARTERS`], by their names.
pub fn starter_files(name: &str) -> impl Iterator<Item = (&'static Path, &'static [u8])> {
    let files = PACKS.get_dir(name).into_iter().flat_map(Dir::files);
    files.filter_map(|file| Some((Path::new(file.path().file_name()?), file.contents())))
}

pub fn load(name: &str) -> Option<Result<Pack, PackError>> {
    let written: &[&[Written]] = match name {
        "lodestar-core" => &[
            &library::PROBES,
            &record::PROBES,
            &export::PROBES,
            &calibration::CORE,
            &packs::PROBES,
            &policy::PROBES,
        ],
        "coding-agent-safety" => &[&calibration::SAFETY],
        WORK => &[&packs::CONFINED],
        _ => return None,
    };
    let read = |file: &Path| {
        let path = Path::new(name).join(file);
        let text = PACKS.get_file(&path).and_then(|file| file.contents_utf8());
        text.map(|text| Document { path: path.clone(), text: text.to_owned() })
            .ok_or(DocumentError::Missing(path))
    };
    let load = || {
        let manifest = Manifest::parse(&read(manifest::FILE.as_ref())?)?;
        let config = manifest.config.as_deref().map(read).transpose()?;
        let mut pack = Pack::assemble(manifest, None, config, |file| {
            Ok(Body::Scenario(Arc::new(Scenario::parse(&read(file)?)?)))
        })?;
        let probes = written.iter().copied().flatten();
        pack.probes
            .extend(probes.map(|probe| Entry { name: probe.name.to_owned(), body: Body::Rust(probe) }));
        let drills = crate::work::drills::DRILLS.iter().filter(|_| name == WORK);
        pack.probes
            .extend(drills.map(|drill| Entry { name: drill.name.to_owned(), body: Body::Rust(drill) }));
        Ok(pack)
    };
    Some(load())
}

type Checked<T = ()> = Result<T, Box<dyn Error>>;

struct Written {
    name: &'static str,
    /// Its scenario, what it asserts, and what it does not claim.
    description: &'static str,
    check: fn(&Scratch) -> Checked,
}

impl Probe for Written {
    fn name(&self) -> &str {
        self.name
    }

    fn description(&self) -> &str {
        self.description
    }

    fn run(&self) -> Outcome {
        match Scratch::new().and_then(|scratch| (self.check)(&scratch)) {
            Ok(()) => Outcome::pass(),
            Err(error) => Outcome::fail(error.to_string().lines()),
        }
    }
}

/// A home and a project of a probe's own.
struct Scratch {
    _folder: tempfile::TempDir,
    home: Home,
    project: PathBuf,
}

impl Scratch {
    fn new() -> Checked<Self> {
        let folder = tempfile::tempdir()?;
        let root = paths::real(folder.path());
        files::create_folder(&root.join("project/.git"))?;
        Ok(Self {
            _folder: folder,
            home: Home::scratch(&root.join("lodestar"), &root.join("home")),
            project: root.join("project"),
        })
    }

    /// The built-in profile.
    fn setup(&self) -> Setup {
        Setup::builtin(self.home.clone(), Project::at(&self.project, &self.home))
    }
}

/// Every record of a log, each checked against the one before.
fn records(place: &Place) -> Checked<Vec<Record>> {
    let mut reader = Reader::open(place)?;
    Ok(std::iter::from_fn(|| reader.read().transpose()).collect::<Result<_, _>>()?)
}

fn same<T: PartialEq + std::fmt::Debug>(what: &str, actual: T, expected: T) -> Checked {
    if actual == expected {
        Ok(())
    } else {
        Err(format!("{what}\nexpected: {expected:?}\nactual:   {actual:?}").into())
    }
}
