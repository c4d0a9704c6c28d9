//! One config among those that apply, and which version of it is in force.

use std::path::{Path, PathBuf};

use super::{Accepted, ConfigError, Identity, Texts};
use crate::core::home::Home;
use crate::core::model::Digest;
use crate::core::util::paths::Places;
use crate::core::util::words;

words!(
    /// Where rules come from. Each lies over those before it.
    LayerKind {
        BuiltIn = "built-in",
        /// The packs that were added for every user.
        Machine = "machine",
        /// The user's own packs.
        Pack = "pack",
        User = "user",
        Project = "project",
        /// Given on a command line. It stands alone.
        Named = "named",
    }
);

#[derive(Clone, Debug)]
pub struct Layer {
    pub kind: LayerKind,
    pub path: PathBuf,
    pub(super) in_force: Option<Texts>,
    /// What the files say now, if nobody has accepted that. It can only tighten.
    pub(super) unaccepted: Option<Texts>,
    /// Why the files on disk are not the ones in force, if they are not.
    pub(super) kept: Option<String>,
    /// Whether the operator named the file, so that it was taken as it stood.
    is_named: bool,
    /// The accepted copy as last seen, by which a new acceptance is noticed.
    accepted: Option<Texts>,
    /// The policies that were in force before this one.
    replaced: Vec<Digest>,
}

/// Whose config is being read.
pub(super) struct Reader<'a> {
    pub home: &'a Home,
    pub places: &'a Places,
    pub project: &'a Identity,
}

impl Layer {
    /// Texts that are in force whether or not anyone has accepted or signed them.
    pub(super) fn of(kind: LayerKind, texts: Texts) -> Self {
        Self { in_force: Some(texts.clone()), is_named: true, ..Self::empty(kind, texts.config.path) }
    }

    fn empty(kind: LayerKind, path: PathBuf) -> Self {
        let (in_force, unaccepted, accepted) = (None, None, None);
        Self { kind, path, in_force, unaccepted, kept: None, is_named: false, accepted, replaced: Vec::new() }
    }

    fn knowing(self, accepted: Option<Accepted>) -> Self {
        let (accepted, replaced) = accepted.map(|accepted| (accepted.texts, accepted.replaced)).unzip();
        Self { accepted, replaced: replaced.unwrap_or_default(), ..self }
    }

    pub fn is_in_force(&self) -> bool {
        self.in_force.is_some()
    }
}

impl Reader<'_> {
    /// A file that the operator named is taken as it is now.
    pub fn named(&self, kind: LayerKind, path: &Path) -> Result<Layer, ConfigError> {
        let texts = Texts::read(path)?;
        texts.check(self.home, self.places)?;
        Accepted::note_started(self.home, &texts)?;
        Ok(Layer::of(kind, texts).knowing(Accepted::find(self.home, self.project, path)?))
    }

    /// A file that was found is in force only as the user accepted it. It need not be there.
    pub fn found(&self, kind: LayerKind, path: PathBuf) -> Result<Layer, ConfigError> {
        self.reloaded(&Layer::empty(kind, path))
    }

    /// The layer after whatever has been accepted or signed since.
    pub fn reloaded(&self, old: &Layer) -> Result<Layer, ConfigError> {
        let accepted = Accepted::find(self.home, self.project, &old.path)?;
        let is_new = |accepted: &Accepted| {
            !old.is_named || old.accepted.as_ref() != Some(&accepted.texts) || accepted.texts.is_current()
        };
        let mut layer = Layer { unaccepted: None, kept: None, ..old.clone() };
        if let Some(accepted) = accepted.filter(is_new) {
            layer = Layer { in_force: Some(accepted.texts.clone()), ..layer }.knowing(Some(accepted));
        } else if !layer.is_named && !layer.path.exists() {
            layer.in_force = None;
        }
        if let Some(texts) = &layer.in_force {
            texts.check_signature(self.home)?;
        }
        let is_current = layer.in_force.as_ref().map_or_else(|| !layer.path.exists(), Texts::is_current);
        if is_current { Ok(layer) } else { self.changed(layer) }
    }

    /// A layer whose files are not the ones in force.
    fn changed(&self, mut layer: Layer) -> Result<Layer, ConfigError> {
        let path = layer.path.display();
        let trust = format!("until a person runs `lodestar policy trust --config {path}`");
        let now = Texts::read_ordinary(&layer.path);
        let checked = now.and_then(|texts| texts.parse(self.places).map(|_| texts));
        layer.kept = Some(match (&layer.in_force, &checked) {
            (Some(base), Ok(texts)) if base.is_superseded_by(texts, &layer.replaced, self.home) => {
                return self.moved_on(layer.clone(), base, texts.clone());
            }
            (Some(_), Ok(texts)) if let Err(error) = texts.check_signature(self.home) => {
                format!("{error}; the earlier rules still apply")
            }
            (Some(_), Ok(_)) if layer.is_named => {
                format!("the rules in {path} changed, and the earlier ones apply {trust}")
            }
            (Some(_), Ok(_)) => {
                format!("the rules in {path} changed, and only tighten the earlier ones {trust}")
            }
            (Some(_), Err(error)) => format!("{error}; the earlier rules still apply"),
            (None, Ok(_)) => format!("{path} has not been accepted, and only tightens the rules {trust}"),
            (None, Err(error)) => format!("{error}; it has not been accepted, and is left out"),
        });
        layer.unaccepted = checked.ok().filter(|_| !layer.is_named);
        Ok(layer)
    }

    /// Takes up a signed policy. It becomes the accepted copy, if `base` is that, so that no later door
    /// falls back to `base`.
    fn moved_on(&self, mut layer: Layer, base: &Texts, signed: Texts) -> Result<Layer, ConfigError> {
        layer.replaced = base.retired_by(&signed, layer.replaced);
        let accepted = Accepted::find(self.home, self.project, &layer.path)?;
        if accepted.is_some_and(|now| now.texts == *base)
            && Accepted::save(self.home, self.project, signed.clone(), None).is_ok()
        {
            layer.accepted = Some(signed.clone());
        }
        if layer.is_named {
            Accepted::note_started(self.home, &signed)?;
        }
        Ok(Layer { in_force: Some(signed), ..layer })
    }
}
