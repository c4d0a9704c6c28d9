//! A pack that has been fetched and verified, and is not in force yet.

use std::path::Path;
use std::time::Duration;

use super::{AddError, Contents, Source};
use crate::core::approval::{Approver, Approvers};
use crate::core::config::packs::{Lock, Store};
use crate::core::config::{Project, Setup};
use crate::core::home::Home;
use crate::core::model::Digest;
use crate::core::util::document::Document;
use crate::core::util::files::{At as _, Format};
use crate::core::util::paths;
use crate::harness::Status;
use crate::harness::pack::{Pack, PackError};
use crate::harness::runner::{self, Cell, Options};
use crate::sandbox::Sandbox;

const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

/// A pack in a scratch folder, with the files that were put there.
pub struct Unpacked {
    pub pack: Pack,
    pub contents: Contents,
}

impl Unpacked {
    /// If it is signed, then by one of `authors`.
    pub fn new(contents: Contents, authors: &Approvers) -> Result<Self, AddError> {
        contents.check_manifest()?;
        let folder = tempfile::tempdir().at("write in", &std::env::temp_dir())?;
        let root = paths::real(folder.path());
        contents.write_to(&root)?;
        let mut pack = Pack::load(&root.to_string_lossy(), authors).map_err(|error| {
            // The scratch folder means nothing to whoever reads this.
            let words = error.to_string().replace(&format!("{}/", root.display()), "");
            match error {
                PackError::Unpinned { .. } => AddError::Unpinned(words),
                PackError::Signature { .. } => AddError::Unverified(words),
                _ => AddError::Unfit(words),
            }
        })?;
        pack.scratch = Some(folder);
        Ok(Self { pack, contents })
    }

    /// The locked copy of a pack that has been added.
    pub fn locked(store: &Store, lock: &Lock) -> Result<Self, AddError> {
        Self::new(Contents::of_archive(&store.archive(lock)?)?, &author_of(lock))
    }

    /// Its rules file and its policy, by their paths in the pack.
    pub fn rule_files(&self) -> Vec<Document> {
        let root = self.pack.root.as_deref().unwrap_or(Path::new(""));
        let relative = |file: &Document| Document {
            path: file.path.strip_prefix(root).unwrap_or(&file.path).to_owned(),
            text: file.text.clone(),
        };
        self.pack.rules.iter().flat_map(|rules| rules.files()).map(relative).collect()
    }
}

pub struct Candidate {
    pub unpacked: Unpacked,
    /// What it would be locked as.
    pub lock: Lock,
    archive: Vec<u8>,
}

impl Candidate {
    /// If it is signed, then by one of `authors`.
    pub fn new(source: &str, contents: Contents, authors: &Approvers) -> Result<Self, AddError> {
        let archive = contents.to_archive().at("pack", Path::new("the pack's files"))?;
        let unpacked = Unpacked::new(contents, authors)?;
        let pack = &unpacked.pack;
        let signer = pack.manifest.signature.as_ref().and_then(|signature| authors.get(&signature.signer_id));
        let lock = Lock {
            format: Format,
            name: pack.name().to_owned(),
            version: pack.manifest.version.clone(),
            digest: unpacked.contents.digest(),
            source: source.to_owned(),
            registry: None,
            author: signer.map(|pin| (pin.actor_id.clone(), pin.public_key.to_string())),
            auto_update: false,
            consent: None,
            archive: Digest::of(&archive),
            rules: pack.rules.as_ref().map(|rules| crc32fast::hash(&rules.stored)),
        };
        Ok(Self { unpacked, lock, archive })
    }

    /// What the source of an added pack has now, if its author has signed that. It keeps the lock's settings.
    pub fn after(old: &Lock, home: &Home) -> Result<Self, AddError> {
        let (source, registry) =
            (Source::parse(&old.source)?, old.registry.as_ref().and_then(|it| it.parse().ok()));
        let contents = source.for_updates().fetch(home, registry.as_ref())?;
        match Self::new(&old.source, contents, &author_of(old)) {
            Ok(new) if new.lock.name != old.name => {
                Err(AddError::NoUpdate(format!("its source now has another pack, `{}`", new.lock.name)))
            }
            Ok(new) => Ok(new.keeping(old)),
            Err(AddError::Unpinned(_)) => Err(other_author(old)),
            Err(error) => Err(error),
        }
    }

    /// The very pack that was locked: from the store's archive if that is whole, and else from its source.
    pub fn again(store: &Store, old: &Lock, home: &Home) -> Result<Self, AddError> {
        let registry = old.registry.as_ref().and_then(|it| it.parse().ok());
        let contents = match store.archive(old) {
            Ok(archive) => Contents::of_archive(&archive)?,
            Err(_) => Source::parse(&old.source)?.fetch(home, registry.as_ref())?,
        };
        if contents.digest() != old.digest {
            return Err(AddError::NoUpdate("its source no longer has the files that were locked".to_owned()));
        }
        Ok(Self::new(&old.source, contents, &author_of(old))?.keeping(old))
    }

    fn keeping(mut self, old: &Lock) -> Self {
        let Lock { registry, auto_update, consent, .. } = old.clone();
        self.lock = Lock { registry, auto_update, consent, ..self.lock };
        self
    }

    /// Fails unless it has the same author as `old` and a later version, and passes its own probes.
    pub fn check_follows(&self, old: &Lock, home: &Home) -> Result<(), AddError> {
        if self.lock.author != old.author
            || (old.author.is_none() && !(old.is_starter() && self.lock.is_starter()))
        {
            return Err(other_author(old));
        }
        let (new, old) = (&self.lock.version, &old.version);
        if precedence(new) <= precedence(old) {
            let fact = format!("its files have changed, but version {new} is not later than {old}");
            return Err(AddError::NoUpdate(format!(
                "{fact}; its author raises `version` and signs it again"
            )));
        }
        self.check_probes(home)
    }

    /// An executable probe runs confined, with no network and no project.
    fn check_probes(&self, home: &Home) -> Result<(), AddError> {
        let pack = &self.unpacked.pack;
        let failed = |why: String| AddError::NoUpdate(format!("version {} {why}", self.lock.version));
        let root = pack.root.clone().unwrap_or_default();
        let setup = Setup::builtin(home.clone(), Project::at(&root, home));
        let cell =
            pack.has_executables().then(|| Sandbox::check_system().and_then(|()| Cell::new(&setup, &root)));
        let cell =
            cell.transpose().map_err(|why| failed(format!("has probes that cannot run here: {why}")))?;
        let variables =
            std::env::current_exe().map(|own| ("LODESTAR".into(), own.into())).into_iter().collect();
        let options = Options { setup: None, timeout: PROBE_TIMEOUT, variables, cell, allow_skips: false };
        let run = runner::run(pack, &options, |_| {});
        match run.probes.iter().find(|probed| probed.outcome.status != Status::Pass) {
            Some(probed) => {
                let details = probed.outcome.details.iter().take(3).cloned().collect::<Vec<_>>().join("; ");
                Err(failed(format!("does not pass its own probe `{}`: {details}", probed.name)))
            }
            None => Ok(()),
        }
    }

    /// Puts it in force. `replaces` is what it was compared with.
    pub fn put(&self, store: &Store, replaces: Option<&Lock>) -> Result<(), AddError> {
        let rules = self.unpacked.pack.rules.as_ref().map(|rules| &rules.stored[..]);
        Ok(store.put(&self.lock, (&self.archive, rules), replaces)?)
    }
}

/// The one key that a lock pins, if it has an author.
pub fn author_of(lock: &Lock) -> Approvers {
    let pin = |(name, key): (_, String)| Some(Approver::new(name, key.try_into().ok()?));
    Approvers(lock.author.clone().and_then(pin).into_iter().collect())
}

fn other_author(old: &Lock) -> AddError {
    AddError::Unverified(match &old.author {
        Some((name, _)) => format!(
            "it is not signed by the key of {name} that `{}` was added with; to change its author, remove it \
             and add it again",
            old.name
        ),
        None => "it has no author to vouch for a change; add it again with `--allow-unsigned`".to_owned(),
    })
}

/// Orders versions by their numbers. A pre-release, such as `2.0.0-rc.1`, comes before its release.
fn precedence(version: &str) -> (Vec<u64>, bool, Vec<Result<u64, &str>>) {
    let version = version.split('+').next().unwrap_or_default();
    let (release, early) = version.split_once('-').unwrap_or((version, ""));
    let mut numbers: Vec<_> =
        release.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect();
    while numbers.pop_if(|last| *last == 0).is_some() {}
    (numbers, early.is_empty(), early.split(['.', '-']).map(|part| part.parse().map_err(|_| part)).collect())
}

#[test]
fn versions_are_ordered_by_their_numbers_and_a_pre_release_comes_first() {
    let rising = ["0.9", "1.0.0-alpha", "1.0.0-rc.2", "1.0.0-rc.10", "1.0.0", "1.0.1", "v1.2", "1.10.0", "2"];
    assert!(rising.map(precedence).is_sorted_by(|earlier, later| earlier < later));
    assert_eq!(precedence("1.0"), precedence("1.0.0+build.5"));
}
