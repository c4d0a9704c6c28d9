//! Loading a pack. It is read whole, and its signature checked, before any probe runs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::manifest::{self, ContentDigest, FileDigest, Manifest};
use super::scenario::Scenario;
use super::{Probe, first_party};
use crate::core::approval::Approvers;
use crate::core::approval::signing::{KeyError, Signer};
use crate::core::config::packs::{Compiled, PackRules, Packs};
use crate::core::config::{ConfigError, Project, Setup};
use crate::core::gate::Rulebook;
use crate::core::home::Home;
use crate::core::model::{ActorId, Digest};
use crate::core::policy::RulePlaces;
use crate::core::util::document::{Document, DocumentError};
use crate::core::util::files::{At as _, FileError};
use crate::core::util::{paths, text};

pub use first_party::{NAMES as FIRST_PARTY, STARTERS, starter_files};
pub use manifest::FILE as MANIFEST_FILE;

#[derive(Debug, thiserror::Error)]
pub enum PackError {
    #[error(transparent)]
    Document(#[from] DocumentError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Key(#[from] KeyError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error("there is no pack `{0}`; give a folder, a manifest, a pack that you have added, or one of {names}", names = FIRST_PARTY.join(", "))]
    Unknown(String),
    #[error("{} is not a manifest; give the pack's folder, and pick one probe with `--only NAME`", .0.display())]
    NotAManifest(PathBuf),
    #[error("{}: the pack's signature does not hold: {why}", .path.display())]
    Signature { path: PathBuf, why: String },
    #[error("{}: the pack's signature does not hold: no key is pinned for its author; add `--author-key {author}=FILE`", .path.display())]
    Unpinned { path: PathBuf, author: ActorId },
}

pub struct Pack {
    pub manifest: Manifest,
    /// Its folder. A first-party pack has none.
    pub root: Option<PathBuf>,
    /// That folder, if it is to go when the pack does.
    pub scratch: Option<tempfile::TempDir>,
    /// The config that the manifest names.
    pub(super) config: Option<Document>,
    pub rules: Option<Compiled>,
    pub probes: Vec<Entry>,
}

#[derive(Clone)]
pub struct Entry {
    pub name: String,
    pub(super) body: Body,
}

#[derive(Clone)]
pub(super) enum Body {
    Scenario(Arc<Scenario>),
    Executable(PathBuf),
    Rust(&'static dyn Probe),
}

impl Entry {
    pub fn kind(&self) -> &'static str {
        match self.body {
            Body::Scenario(_) => "scenario",
            Body::Executable(_) => "executable",
            Body::Rust(_) => "rust",
        }
    }

    /// What it asserts, where it says.
    pub fn description(&self) -> &str {
        match &self.body {
            Body::Scenario(scenario) => &scenario.asserts,
            Body::Executable(_) => "",
            Body::Rust(probe) => probe.description(),
        }
    }
}

impl Pack {
    /// A first-party name, a folder or a manifest. A signed pack loads only if one of `authors` signed
    /// it as it is.
    pub fn load(wanted: &str, authors: &Approvers) -> Result<Self, PackError> {
        if let Some(pack) = first_party::load(wanted) {
            return pack;
        }
        let (root, document) = locate(wanted)?;
        let manifest = Manifest::parse(&document)?;
        if let Some(author) = manifest.signature.as_ref().map(|signature| signature.signer_id.clone())
            && authors.get(&author).is_none()
        {
            return Err(PackError::Unpinned { path: document.path, author });
        }
        check_signature(&manifest, &root, &document.path, authors)
            .map_err(|why| PackError::Signature { path: document.path.clone(), why })?;
        let inside = |file: &Path| {
            let real = paths::real(&root.join(file));
            let problem = match (file.is_relative() && real.starts_with(&root), real.is_file()) {
                (true, true) => return Ok(real),
                (true, false) => "is not a file in the pack",
                (false, _) => "leads outside the pack",
            };
            Err(manifest::mistake(
                &document,
                &file.to_string_lossy(),
                format!("{} {problem}", file.display()),
            ))
        };
        let body = |file: &Path| match inside(file)? {
            path if Scenario::is_named_by(file) => {
                Scenario::parse(&Document::read(&path)?).map(Arc::new).map(Body::Scenario)
            }
            path => Ok(Body::Executable(path)),
        };
        let read = |file: &Path| Document::read(&inside(file)?);
        let config = manifest.config.as_deref().map(read).transpose()?;
        let compile = |file| PackRules::compile(manifest.name.as_str(), &read(file)?, read);
        let rules = manifest.rules.as_deref().map(compile).transpose()?;
        let pack = Self { rules, ..Self::assemble(manifest, Some(root.clone()), config, body)? };
        pack.check_examples(&root).map(|()| pack)
    }

    /// Its rules as a layer, if it has any.
    pub(super) fn layer(&self) -> Option<Packs> {
        Some(Packs::only(self.name(), &self.manifest.version, self.rules.as_ref()?.rules.clone()))
    }

    /// Doors do not see a pack's examples, so they are tried here.
    fn check_examples(&self, root: &Path) -> Result<(), PackError> {
        let policy = self.rules.as_ref().and_then(|rules| rules.policy.as_ref());
        let Some(((file, rules), layer)) = policy.zip(self.layer()) else { return Ok(()) };
        // Nothing is at these places, and nothing is written there.
        let nowhere = root.join(manifest::FILE);
        let home = Home::scratch(&nowhere.join("lodestar"), &nowhere.join("home"));
        let project = Project::at(&nowhere.join("project"), &home);
        match Rulebook::new(&Setup::builtin(home, project).with_packs(layer)?)?.failed_example(rules) {
            Some((at, message)) => Err(RulePlaces::of(file).mistake(at, message).into()),
            None => Ok(()),
        }
    }

    pub(super) fn assemble(
        manifest: Manifest,
        root: Option<PathBuf>,
        config: Option<Document>,
        body: impl Fn(&Path) -> Result<Body, DocumentError>,
    ) -> Result<Self, PackError> {
        let entry = |listed: &manifest::Listed| {
            Ok(Entry { name: listed.name.as_str().to_owned(), body: body(&listed.file)? })
        };
        let probes = manifest.probes.iter().map(entry).collect::<Result<_, DocumentError>>()?;
        config.as_ref().map(crate::core::config::Config::parse).transpose()?;
        Ok(Self { manifest, root, config, scratch: None, rules: None, probes })
    }

    pub fn has_executables(&self) -> bool {
        self.probes.iter().any(|probe| matches!(probe.body, Body::Executable(_)))
    }

    pub fn needs_sandbox(&self) -> bool {
        let is_confined = self.root.is_none() && self.name() == first_party::WORK;
        self.has_executables()
            || (is_confined && self.probes.iter().any(|probe| matches!(probe.body, Body::Rust(_))))
    }

    pub fn name(&self) -> &str {
        self.manifest.name.as_str()
    }

    /// Whether any scenario runs against the user's own config.
    pub fn needs_user_config(&self) -> bool {
        let is_plain =
            |entry: &Entry| matches!(&entry.body, Body::Scenario(scenario) if !scenario.has_own_rules());
        self.config.is_none() && self.rules.is_none() && self.probes.iter().any(is_plain)
    }

    /// Signs every file in a pack's folder, and returns the manifest's path and how many there are.
    pub fn sign(wanted: &str, signer: &Signer) -> Result<(PathBuf, usize), PackError> {
        let (root, document) = locate(wanted)?;
        let files = digests(&root, &document.path)?;
        let count = files.len();
        let (author_id, content_digest) = (Some(signer.id.clone()), Some(ContentDigest::Sha256 { files }));
        let mut manifest = Manifest { author_id, content_digest, ..Manifest::parse(&document)?.unsigned() };
        manifest.signature = Some(signer.sign_document(&manifest)?);
        let text = serde_json::to_string_pretty(&manifest).at("write", &document.path)?;
        std::fs::write(&document.path, text + "\n").at("write", &document.path)?;
        Ok((document.path, count))
    }
}

fn locate(wanted: &str) -> Result<(PathBuf, Document), PackError> {
    let named = std::path::absolute(wanted).ok().filter(|path| path.exists());
    let named = paths::real(&named.ok_or_else(|| PackError::Unknown(text::one_line(wanted).into_owned()))?);
    if named.is_file() && !named.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json")) {
        return Err(PackError::NotAManifest(named));
    }
    let path = if named.is_dir() { named.join(manifest::FILE) } else { named };
    Ok((path.parent().unwrap_or(&path).to_owned(), Document::read(&path)?))
}

fn check_signature(manifest: &Manifest, root: &Path, path: &Path, authors: &Approvers) -> Result<(), String> {
    let (signature, signed) = match (&manifest.signature, &manifest.content_digest) {
        (None, None) => return Ok(()),
        (Some(signature), Some(ContentDigest::Sha256 { files })) => (signature, files),
        _ => {
            return Err(
                "`signature` and `content_digest` go together; run `lodestar harness sign`".to_owned()
            );
        }
    };
    let id = &signature.signer_id;
    let author = authors.get(id).filter(|_| manifest.author_id.as_ref() == Some(id));
    let author = author.ok_or("`author_id` is not who signed it; run `lodestar harness sign`")?;
    signature.verify(&manifest.unsigned(), &author.public_key).map_err(|why| why.to_string())?;
    // A file that was added could be imported by one that was signed, so the two lists must be the same.
    let present = digests(root, path).map_err(|error| error.to_string())?;
    let changed = present
        .iter()
        .find(|file| !signed.contains(file))
        .or_else(|| signed.iter().find(|file| !present.contains(file)));
    changed.map_or(Ok(()), |file| {
        Err(format!("{} was added, changed or removed after it was signed", file.path.display()))
    })
}

/// Of every file under `root` but the manifest and git's own, sorted by path. A link counts by where it points.
fn digests(root: &Path, manifest: &Path) -> Result<Vec<FileDigest>, FileError> {
    let (mut folders, mut found) = (vec![root.to_owned()], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(&folder).at("list", &folder)? {
            let entry = entry.at("list", &folder)?;
            let (path, kind) = (entry.path(), entry.file_type().at("list", &folder)?);
            if path == manifest || path == root.join(".git") {
                continue;
            }
            if kind.is_dir() {
                folders.push(path);
                continue;
            }
            let target = || Ok(path.read_link()?.into_os_string().into_encoded_bytes());
            let bytes = if kind.is_file() { std::fs::read(&path) } else { target() }.at("read", &path)?;
            found.push(FileDigest {
                path: path.strip_prefix(root).unwrap_or(&path).to_owned(),
                sha256: Digest::of(bytes),
            });
        }
    }
    found.sort_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
    Ok(found)
}
