//! What a door starts from: the configs that apply, as one, and where its logs go.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::layer::{Layer, LayerKind, Reader};
use super::merge::Merged;
use super::packs::Packs;
use super::{CONFIG_FILE, Config, ConfigError, Guest, Mode, PROJECT_LOG_ROOT, Project, Texts, identity};
use crate::core::approval::Approver;
use crate::core::approval::signing::PublicKey;
use crate::core::firewall::pins::Pins;
use crate::core::home::Home;
use crate::core::log::Tap;
use crate::core::model::{ActorId, Ceiling, Digest, ProjectId, Scope, ScopeLevel, SessionId};
use crate::core::policy::Policy;
use crate::core::util::document::Document;
use crate::core::util::paths::{self, Places};

type Adjustment = Arc<dyn Fn(&mut Config) + Send + Sync>;

/// Everything that a door starts from.
#[derive(Clone)]
pub struct Setup {
    pub home: Home,
    pub places: Places,
    pub cwd: PathBuf,
    pub config: Config,
    pub policy: Arc<Policy>,
    /// The policy files that `policy` lies over. What their rules hold or deny stays so.
    pub outer_policies: Vec<Arc<Policy>>,
    /// The key with which this process signs what a person allows on its own terminal.
    pub terminal_key: Option<PublicKey>,
    /// Sees every record that this door writes.
    pub tap: Option<Tap>,
    /// A file to which the door copies its verdicts. It is protected as the log is.
    pub audit_file: Option<PathBuf>,
    /// Whether the door keeps quiet about itself.
    pub silent: bool,
    /// Set in a proxy that serves a process inside a sandbox.
    pub guest: Option<Arc<Guest>>,
    /// The config that the operator named, if there is one.
    pub named: Option<PathBuf>,
    /// The project in which the configs were found.
    pub project: Project,
    /// They lie beneath every config.
    pub packs: Packs,
    /// The layer of packs by whose own grades and programs a call is judged too, where others differ.
    overruled: Option<LayerKind>,
    /// Each lies over those before it. The built-in profile has none.
    layers: Vec<Layer>,
    policy_file: Option<Document>,
    adjustments: Vec<Adjustment>,
}

impl Setup {
    /// The config named on a command line, or else whichever apply to the working folder.
    pub fn load(named: Option<&Path>) -> Result<Self, ConfigError> {
        let home = Home::from_env()?;
        let project = Project::here(&home)?;
        match named {
            Some(path) => Self::named(home, project, path),
            None => Self::found(home, project),
        }
    }

    /// The user's config and the project's, each as the user accepted it.
    pub fn found(home: Home, project: Project) -> Result<Self, ConfigError> {
        let setup = Self { packs: Packs::in_force(&home)?, ..Self::builtin(home, project) };
        let layers = setup.findable().into_iter().map(|(kind, path)| setup.reader().found(kind, path));
        let layers = layers.collect::<Result<_, _>>()?;
        setup.with(layers)
    }

    /// A file that the operator named is taken as it is now.
    pub fn named(home: Home, project: Project, path: &Path) -> Result<Self, ConfigError> {
        let path = paths::normal(&project.cwd.join(path));
        let packs = Packs::in_force(&home)?;
        let setup = Self { named: Some(path.clone()), packs, ..Self::builtin(home, project) };
        let layers = setup.layers_with(&path, |kind| setup.reader().named(kind, &path))?;
        setup.with(layers)
    }

    /// Texts that need be neither accepted nor signed, for trying them out. No door may start from this.
    pub fn draft(home: Home, project: Project, texts: Texts) -> Result<Self, ConfigError> {
        let setup = Self { packs: Packs::in_force(&home)?, ..Self::builtin(home, project) };
        let layers = setup.layers_with(&texts.config.path, |kind| Ok(Layer::of(kind, texts.clone())))?;
        setup.with(layers)
    }

    /// Another config, as the user accepted it, for a door in a sandbox that runs under this setup. The
    /// log and the notifying command stay this one's, which the sandbox keeps from being written to.
    pub fn with_accepted(&self, path: &Path) -> Result<Self, ConfigError> {
        let layers = self.layers_with(path, |kind| {
            let layer = Some(self.reader().found(kind, path.to_owned())?).filter(Layer::is_in_force);
            layer.ok_or_else(|| ConfigError::NotAccepted(path.to_owned()))
        })?;
        let (root, notify) = (self.log_root(), self.config.approvals.notify.clone());
        Ok(self.clone().with(layers)?.adjusted(move |config| {
            (config.log_root, config.approvals.notify) = (Some(root.clone()), notify.clone())
        }))
    }

    /// The built-in profile with the packs that are in force, and no config.
    pub fn unconfigured(home: Home, project: Project) -> Result<Self, ConfigError> {
        let packs = Packs::in_force(&home)?;
        Self::builtin(home, project).with_packs(packs)
    }

    /// The same configs over other packs.
    pub fn with_packs(self, packs: Packs) -> Result<Self, ConfigError> {
        let layers = self.layers.clone();
        Self { packs, ..self }.with(layers)
    }

    /// The built-in profile alone.
    pub fn builtin(home: Home, project: Project) -> Self {
        let Merged { config, policy, policy_file, outer_policies } = Merged::builtin();
        Self {
            places: project.places(&home),
            home,
            cwd: project.cwd.clone(),
            config,
            policy,
            outer_policies,
            terminal_key: None,
            tap: None,
            audit_file: None,
            silent: false,
            guest: None,
            named: None,
            project,
            packs: Packs::default(),
            overruled: None,
            layers: Vec::new(),
            policy_file,
            adjustments: Vec::new(),
        }
    }

    /// For a setup with no config: calls up to `ceiling` run, L4 is held, and the rest are denied.
    #[must_use]
    pub fn with_ceiling(self, ceiling: Ceiling) -> Self {
        Self { policy: Arc::new(Policy::ceiling(ceiling)), ..self }
    }

    /// Changes the config as a command line asks, now and after every reload.
    #[must_use]
    pub fn adjusted(mut self, adjust: impl Fn(&mut Config) + Send + Sync + 'static) -> Self {
        adjust(&mut self.config);
        self.adjustments.push(Arc::new(adjust));
        self
    }

    /// Pins a key for this door alone, beside any others.
    #[must_use]
    pub fn pinning(self, own: Approver) -> Self {
        let home = self.home.clone();
        self.adjusted(move |config| {
            // If the user's pins cannot be read, they count for nothing, which only tightens.
            let mut pinned = config.approvals.authorized_keys.or_of_user(&home).unwrap_or_default();
            pinned.0.push(own.clone());
            config.approvals.authorized_keys = pinned;
        })
    }

    /// Shows `tap` every record that this door writes, after any taps that it has already.
    pub fn add_tap(&mut self, tap: Tap) {
        self.tap = Some(match self.tap.take() {
            None => tap,
            Some(earlier) => Arc::new(move |place, record| {
                earlier(place, record);
                tap(place, record);
            }),
        });
    }

    /// The setup after whatever has been accepted or signed since. [`Setup::kept`] tells of any other change.
    pub fn reloaded(&self) -> Result<Self, ConfigError> {
        let setup = Self { packs: self.packs.reloaded()?, ..self.clone() };
        if self.layers.is_empty() {
            // With no config, the policy is the one that the door chose.
            let is_same = setup.digest() == self.digest();
            return Ok(if is_same {
                setup
            } else {
                Self { policy: self.policy.clone(), ..setup.with(Vec::new())? }
            });
        }
        let layers = self.layers.iter().map(|layer| self.reader().reloaded(layer));
        setup.with(layers.collect::<Result<_, _>>()?)
    }

    /// The setup as it would be if every config were accepted as it stands, unless they all are. It comes
    /// from files that anyone could have written, so nothing but its objections may be used.
    pub fn unaccepted(&self) -> Option<Self> {
        self.layers.iter().find(|layer| layer.unaccepted.is_some())?;
        // A config that gives no policy has no objection of its own.
        let builtin = Texts::builtin(self.home.config());
        let texts = self.layers.iter().filter_map(|it| it.unaccepted.as_ref().or(it.in_force.as_ref()));
        let merged = Merged::of(std::iter::once(&builtin).chain(texts), &self.places).ok()?;
        Some(Self { layers: Vec::new(), ..self.clone() }.under(merged))
    }

    /// The setup with none of the layers that lie over `kind`.
    pub fn up_to(&self, kind: LayerKind) -> Result<Self, ConfigError> {
        let layers = self.layers.iter().filter(|layer| layer.kind <= kind).cloned().collect();
        Self { packs: self.packs.up_to(kind), ..self.clone() }.with(layers)
    }

    /// The packs with nothing over them, if what lies over them could keep one of their rules from matching.
    pub fn required(&self) -> Result<Option<Self>, ConfigError> {
        self.overruled.map(|kind| self.up_to(kind)).transpose()
    }

    /// Where a door that is given no config looks for them.
    fn findable(&self) -> Vec<(LayerKind, PathBuf)> {
        let Project { root, config, configs_above, .. } = &self.project;
        let own = self.home.config();
        let nearest = config.clone().unwrap_or_else(|| root.join(CONFIG_FILE));
        let projects = configs_above.iter().cloned().chain([nearest]).filter(|path| *path != own);
        let projects: Vec<_> = projects.map(|path| (LayerKind::Project, path)).collect();
        [vec![(LayerKind::User, own)], projects].concat()
    }

    /// The layers in which `read` gives the one at `path`. The user's config or the project's means the
    /// same whether it is found or named, and any other stands alone.
    fn layers_with(
        &self,
        path: &Path,
        read: impl Fn(LayerKind) -> Result<Layer, ConfigError>,
    ) -> Result<Vec<Layer>, ConfigError> {
        let findable = self.findable();
        if findable.iter().all(|(_, own)| own != path) {
            return Ok(vec![read(LayerKind::Named)?]);
        }
        let layer = |(kind, own)| if own == path { read(kind) } else { self.reader().found(kind, own) };
        findable.into_iter().map(layer).collect()
    }

    fn reader(&self) -> Reader<'_> {
        Reader { home: &self.home, places: &self.places, project: &self.project.identity }
    }

    fn with(self, layers: Vec<Layer>) -> Result<Self, ConfigError> {
        let merged = Merged::of(layers.iter().filter_map(|layer| layer.in_force.as_ref()), &self.places)?;
        Ok(Self { layers, ..self }.under(merged))
    }

    fn under(self, merged: Merged) -> Self {
        let Merged { mut config, policy, policy_file, outer_policies } = merged;
        if config.mode == Mode::Observe && self.home.is_managed() {
            config.mode = Mode::Enforce;
        }
        let overruled = self.packs.overruled_by(&config);
        self.packs.lay_under(&mut config);
        self.adjustments.iter().for_each(|adjust| adjust(&mut config));
        Self { config, policy, policy_file, outer_policies, overruled, ..self }
    }

    /// The configs in force, each lying over those before it.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = &Layer> {
        self.layers.iter().filter(|layer| layer.is_in_force())
    }

    /// The nearest config in force, unless the built-in profile applies.
    pub fn config_path(&self) -> Option<&Path> {
        self.layers().next_back().map(|layer| layer.path.as_path())
    }

    /// Whether more applies than the user's config, which is for every folder.
    pub fn has_own_config(&self) -> bool {
        self.layers().any(|layer| layer.kind > LayerKind::User)
    }

    /// The policy's own file, if it has one.
    pub fn policy_file(&self) -> Option<&Document> {
        self.policy_file.as_ref()
    }

    /// Why the files on disk are not the ones in force, if they are not.
    pub fn kept(&self) -> Option<String> {
        let reasons: Vec<_> = self.layers.iter().filter_map(|layer| layer.kept.as_deref()).collect();
        (!reasons.is_empty()).then(|| reasons.join("; "))
    }

    /// The config and policy files in force.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let texts = self.layers.iter().flat_map(|layer| &layer.in_force);
        texts.flat_map(Texts::documents).map(|document| document.path.as_path())
    }

    /// The files and folders whose change could change a verdict.
    pub fn watched(&self) -> Vec<PathBuf> {
        let mut all = vec![self.home.approvers(), self.home.outside_keys().folder().to_owned()];
        all.extend(self.layers.first().map(|_| self.home.all_accepted()));
        all.extend(self.packs.watched());
        for layer in &self.layers {
            let texts = layer.in_force.iter().chain(&layer.unaccepted);
            all.push(layer.path.clone());
            all.extend(texts.filter_map(|texts| Some(texts.policy.as_ref()?.path.clone())));
        }
        all
    }

    /// Of the texts that bear on a verdict.
    pub fn digest(&self) -> Digest {
        let texts = self.layers.iter().flat_map(|layer| layer.in_force.iter().chain(&layer.unaccepted));
        let both = |under: Digest, over: Digest| Digest::of(format!("{under}{over}"));
        self.packs
            .iter()
            .map(|pack| pack.digest)
            .chain(texts.map(Texts::digest))
            .reduce(both)
            .unwrap_or_default()
    }

    /// A work tree goes by its own folder's name if it keeps its logs itself, or has some under that name.
    pub fn project_id(&self) -> ProjectId {
        self.config.project_id.clone().unwrap_or_else(|| {
            let (shared, own) = (self.project.name(), identity::name_of(&self.project.root));
            let goes_by_own = || {
                let root = self.log_root();
                let is_in_tree = root.starts_with(&self.project.root) && !root.starts_with(self.home.logs());
                root.join(own.as_str()).exists() || (is_in_tree && !root.join(shared.as_str()).exists())
            };
            if own != shared && goes_by_own() { own } else { shared }
        })
    }

    pub fn pins(&self) -> Pins {
        // Two folders of one name are two projects, unless a config says otherwise.
        let key = self.config.project_id.as_ref().map_or_else(|| self.project.key(), ToString::to_string);
        Pins::new(&self.home, self.project_id(), &key)
    }

    pub fn actor_id(&self) -> ActorId {
        self.config.actor_id.clone().unwrap_or_else(|| ActorId::lossy("agent"))
    }

    /// The session that the config fixes. With none, it is the conversation's own or a new one.
    pub fn fixed_session(&self) -> Option<SessionId> {
        self.config.session_id.clone().filter(|id| id.as_str() != "auto")
    }

    pub fn scope(&self) -> Scope {
        let of_project = || Scope { level: ScopeLevel::Project, identifier: self.project_id().to_string() };
        self.config.default_scope.clone().unwrap_or_else(of_project)
    }

    pub fn log_root(&self) -> PathBuf {
        let kind = self.layers.first().map_or(LayerKind::BuiltIn, |layer| layer.kind);
        let root = match (&self.config.log_root, kind) {
            (Some(root), _) => root.clone(),
            (None, LayerKind::User | LayerKind::Project) => self.project.usual_log_root(&self.home),
            (None, LayerKind::BuiltIn | LayerKind::Machine | LayerKind::Pack | LayerKind::Named) => {
                PROJECT_LOG_ROOT.into()
            }
        };
        let base =
            if kind == LayerKind::Named { &self.project.cwd } else { self.project.log_base(&self.home) };
        self.places.touch(&root.to_string_lossy(), base, paths::Access::Write).real
    }

    /// One line for the operator on which rules apply.
    pub fn describe(&self) -> String {
        match self.packs.labels().as_slice() {
            [] => self.describe_configs(),
            [one] => format!("{}, with the pack {one}", self.describe_configs()),
            all => format!("{}, with the packs {}", self.describe_configs(), all.join(", ")),
        }
    }

    fn describe_configs(&self) -> String {
        let paths: Vec<_> = self.layers().rev().map(|layer| layer.path.display().to_string()).collect();
        let rules = format!("config {}, policy {}", paths.join(" over "), self.policy.label());
        match self.config.mode {
            _ if paths.is_empty() => {
                "no config, so the built-in profile applies: graded calls up to L3 run, L4 and ungraded \
                 tools are held, and credential stores are denied"
                    .to_owned()
            }
            Mode::Observe => {
                format!("{rules}, in observe mode: what the rules would stop is recorded, and runs")
            }
            Mode::Enforce => rules,
        }
    }
}
