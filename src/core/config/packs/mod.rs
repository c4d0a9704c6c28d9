//! The packs that have been added: the layers beneath the user's config, which later layers only tighten.
//!
//! A pack is verified and indexed when it is added. A door reads only the result, and checks it for damage.

mod bounds;
mod due;
mod rules;
mod store;

use std::path::PathBuf;
use std::sync::Arc;

pub use rules::{Always, Compiled, PackRules};
pub use store::{Lock, Store};

use self::rules::{Closable, Settings};
use super::{ConfigError, LayerKind};
use crate::core::approval::Approvers;
use crate::core::home::Home;
use crate::core::model::Digest;
use crate::core::policy::PackPolicy;
use crate::core::util::paths::Places;

/// A pack in force.
#[derive(Debug)]
pub struct AddedPack {
    /// `Machine` or `Pack`.
    pub kind: LayerKind,
    pub name: String,
    pub version: String,
    pub digest: Digest,
    pub auto_update: bool,
    /// A pack of probes alone has none.
    pub rules: Option<PackRules>,
    /// A file that changes or goes when the pack is updated or damaged.
    watched: PathBuf,
}

impl AddedPack {
    /// `name@version`.
    pub fn label(&self) -> String {
        format!("{}@{}", self.name, self.version)
    }
}

/// The machine's packs and then the user's, each by name. Of two that grade one tool, the first counts.
#[derive(Clone, Debug, Default)]
pub struct Packs {
    all: Vec<Arc<AddedPack>>,
    /// Where they were read. Packs that are being tried out are in no store.
    stores: Vec<Store>,
}

impl Packs {
    /// Fails if any is damaged, so that damage never lifts a rule.
    pub fn in_force(home: &Home) -> Result<Self, ConfigError> {
        Self::of_stores(Store::all(home))
    }

    fn of_stores(stores: Vec<Store>) -> Result<Self, ConfigError> {
        let mut all = Vec::new();
        for store in &stores {
            for name in store.names()? {
                all.extend(store.load(&name)?.map(Arc::new));
            }
        }
        Ok(Self { all, stores })
    }

    /// One pack that has not been added, for trying it out.
    pub fn only(name: &str, version: &str, rules: PackRules) -> Self {
        let (name, version, digest) = (name.to_owned(), version.to_owned(), Digest::default());
        let pack = AddedPack {
            kind: LayerKind::Pack,
            name,
            version,
            digest,
            auto_update: false,
            rules: Some(rules),
            watched: PathBuf::new(),
        };
        Self { all: vec![Arc::new(pack)], stores: Vec::new() }
    }

    pub(super) fn reloaded(&self) -> Result<Self, ConfigError> {
        if self.stores.is_empty() { Ok(self.clone()) } else { Self::of_stores(self.stores.clone()) }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &AddedPack> {
        self.all.iter().map(|pack| &**pack)
    }

    /// Each as if it were the only one.
    pub fn singly(&self) -> impl Iterator<Item = Self> {
        self.all.iter().map(|pack| Self { all: vec![Arc::clone(pack)], stores: Vec::new() })
    }

    pub fn labels(&self) -> Vec<String> {
        self.iter().map(AddedPack::label).collect()
    }

    /// The approvers that they name.
    pub fn approvers(&self) -> Approvers {
        Approvers(self.settings().flat_map(|(_, own)| own.approvals.authorized_keys.0.clone()).collect())
    }

    /// The one whose `persistence` applies.
    pub fn naming_database(&self) -> Option<&AddedPack> {
        self.settings().find(|(_, own)| own.persistence.is_some()).map(|(pack, _)| pack)
    }

    /// One that lets no config or flag pass a variable into the sandbox.
    pub fn closing_variables(&self) -> Option<&AddedPack> {
        self.settings().find(|(_, own)| own.closed.contains(&Closable::AllowEnv)).map(|(pack, _)| pack)
    }

    pub fn policies(&self, places: &Places) -> Vec<PackPolicy> {
        let open = |pack: &AddedPack| {
            Some(PackPolicy::new(&pack.name, Arc::clone(&pack.rules.as_ref()?.policy), places))
        };
        self.iter().filter_map(open).collect()
    }

    /// Those of the layers up to `kind`.
    pub(super) fn up_to(&self, kind: LayerKind) -> Self {
        Self { all: self.all.iter().filter(|pack| pack.kind <= kind).cloned().collect(), stores: Vec::new() }
    }

    /// What changes when a pack is added, updated or removed.
    pub(super) fn watched(&self) -> impl Iterator<Item = PathBuf> {
        self.stores.iter().flat_map(|store| {
            let own = self.iter().filter(|pack| pack.kind == store.kind);
            own.map(|pack| pack.watched.clone()).chain([store.folder().to_owned()])
        })
    }

    fn settings(&self) -> impl DoubleEndedIterator<Item = (&AddedPack, &Settings)> {
        self.iter().filter_map(|pack| Some((pack, &*pack.rules.as_ref()?.settings)))
    }
}
