//! What a door starts from, and which version of its config is in force.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Accepted, Config, ConfigError, Guest, Mode, Project, Texts};
use crate::core::document::Document;
use crate::core::home::Home;
use crate::core::log::Tap;
use crate::core::model::{ActorId, Digest, ProjectId, Scope, ScopeLevel, SessionId};
use crate::core::paths::{self, Places};
use crate::core::policy::Policy;
use crate::core::signing::PublicKey;

pub const DEFAULT_LOG_ROOT: &str = ".lodestar/events";

type Adjustment = Arc<dyn Fn(&mut Config) + Send + Sync>;

/// Everything that a door starts from.
#[derive(Clone)]
pub struct Setup {
    pub home: Home,
    pub places: Places,
    pub cwd: PathBuf,
    pub config: Config,
    pub policy: Arc<Policy>,
    /// Why the files on disk are not the ones in force, if they are not.
    pub kept: Option<String>,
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
    /// Whether the operator named the config, rather than its being found.
    pub is_named: bool,
    /// The text in force. The built-in profile has none.
    texts: Option<Texts>,
    /// The accepted copy as last seen, by which a new acceptance is noticed.
    accepted: Option<Texts>,
    /// The policies that were in force before this one.
    replaced: Vec<Digest>,
    /// What a relative log root starts from.
    log_base: PathBuf,
    adjustments: Vec<Adjustment>,
}

impl Setup {
    /// The config named on a command line, or else whichever applies to the working folder.
    pub fn load(named: Option<&Path>) -> Result<Self, ConfigError> {
        let home = Home::from_env()?;
        let project = Project::here(&home)?;
        match named {
            Some(path) => Self::named(home, project, path),
            None => Self::found(home, project),
        }
    }

    /// A file that the operator named is taken as it is now.
    pub fn named(home: Home, project: Project, path: &Path) -> Result<Self, ConfigError> {
        let path = paths::normal(&project.cwd.join(path));
        let texts = Texts::read(&path)?;
        let accepted = Accepted::read(&home, &path)?;
        // A project's own config means the same whether it is found or named.
        let log_base =
            if project.config.as_ref() == Some(&path) { &project.root } else { &project.cwd }.clone();
        Self { log_base, is_named: true, ..Self::builtin(home, project) }.knowing(accepted).with(texts)
    }

    /// A file that was found is in force only as the user accepted it.
    pub fn found(home: Home, project: Project) -> Result<Self, ConfigError> {
        let Some(path) = project.config.clone() else { return Ok(Self::builtin(home, project)) };
        Self::builtin(home, project).under_accepted(&path)
    }

    /// Another config, as the user accepted it, for a door in a sandbox that runs under this setup. The
    /// log and the notifying command stay this one's, which the sandbox keeps from being written to.
    pub fn with_accepted(&self, path: &Path) -> Result<Self, ConfigError> {
        let (root, notify) = (self.log_root(), self.config.approvals.notify.clone());
        let setup = self.clone().under_accepted(path)?;
        Ok(setup.adjusted(move |config| {
            (config.log_root, config.approvals.notify) = (Some(root.clone()), notify.clone())
        }))
    }

    pub fn builtin(home: Home, project: Project) -> Self {
        // Desktop clients start their servers in `/`, which is nobody's project.
        let log_base = if project.root.parent().is_none() { home.user() } else { &project.root }.to_owned();
        Self {
            places: project.places(&home),
            home,
            cwd: project.cwd,
            config: Config::builtin(),
            policy: Arc::new(Policy::builtin()),
            kept: None,
            terminal_key: None,
            tap: None,
            audit_file: None,
            silent: false,
            guest: None,
            is_named: false,
            texts: None,
            accepted: None,
            replaced: Vec::new(),
            log_base,
            adjustments: Vec::new(),
        }
    }

    /// Texts that need be neither accepted nor signed, for trying them out. No door may start from this.
    pub fn draft(home: Home, project: Project, texts: Texts) -> Result<Self, ConfigError> {
        let (config, policy) = texts.parse(&project.places(&home))?;
        Ok(Self { config, policy: Arc::new(policy), texts: Some(texts), ..Self::builtin(home, project) })
    }

    /// Changes the config as a command line asks, now and after every reload.
    #[must_use]
    pub fn adjusted(mut self, adjust: impl Fn(&mut Config) + Send + Sync + 'static) -> Self {
        adjust(&mut self.config);
        self.adjustments.push(Arc::new(adjust));
        self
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

    /// The setup after whatever has been accepted or signed since. Any other change is left out, and
    /// [`Setup::kept`] says so.
    pub fn reloaded(&self) -> Result<Self, ConfigError> {
        let Some(current) = &self.texts else { return Ok(self.clone()) };
        let accepted = Accepted::read(&self.home, &current.config.path)?;
        let is_new = |texts: &Texts| self.accepted.as_ref() != Some(texts) || texts.is_current();
        match accepted {
            Some(accepted) if is_new(&accepted.texts) => self.clone().starting_as(accepted),
            _ => self.clone().starting_from(current.clone()),
        }
    }

    fn under_accepted(self, path: &Path) -> Result<Self, ConfigError> {
        let accepted = Accepted::read(&self.home, path)?;
        self.starting_as(accepted.ok_or_else(|| ConfigError::NotAccepted(path.to_owned()))?)
    }

    fn starting_as(self, accepted: Accepted) -> Result<Self, ConfigError> {
        let texts = accepted.texts.clone();
        self.knowing(Some(accepted)).starting_from(texts)
    }

    fn knowing(self, accepted: Option<Accepted>) -> Self {
        let (accepted, replaced) = accepted.map(|accepted| (accepted.texts, accepted.replaced)).unzip();
        Self { accepted, replaced: replaced.unwrap_or_default(), ..self }
    }

    fn starting_from(self, base: Texts) -> Result<Self, ConfigError> {
        if base.is_current() {
            return self.with(base);
        }
        let path = &base.config.path;
        let kept = match Texts::read(path)
            .and_then(|texts| texts.load(&self.home, &self.places).map(|_| texts))
        {
            Ok(texts) if base.is_superseded_by(&texts, &self.replaced, &self.home) => {
                return self.moving_on(&base, texts);
            }
            Ok(_) => format!(
                "the rules in {} changed, and the earlier ones apply until a person runs `lodestar policy trust --config {0}`",
                path.display()
            ),
            Err(error) => format!("{error}; the earlier rules still apply"),
        };
        Ok(Self { kept: Some(kept), ..self.with(base)? })
    }

    /// Takes up a signed policy. It becomes the accepted copy, if `base` is that, so that no later door
    /// falls back to `base`.
    fn moving_on(mut self, base: &Texts, signed: Texts) -> Result<Self, ConfigError> {
        self.replaced = base.retired_by(&signed, self.replaced);
        let is_accepted =
            Accepted::read(&self.home, &base.config.path)?.is_some_and(|now| now.texts == *base);
        if is_accepted && Accepted::save(&self.home, signed.clone(), None).is_ok() {
            self.accepted = Some(signed.clone());
        }
        self.with(signed)
    }

    fn with(self, texts: Texts) -> Result<Self, ConfigError> {
        let (mut config, policy) = texts.load(&self.home, &self.places)?;
        self.adjustments.iter().for_each(|adjust| adjust(&mut config));
        Ok(Self { config, policy: Arc::new(policy), texts: Some(texts), kept: None, ..self })
    }

    /// The config file, unless the built-in profile applies.
    pub fn config_path(&self) -> Option<&Path> {
        self.texts.as_ref().map(|texts| texts.config.path.as_path())
    }

    /// The policy's own file, if it has one.
    pub fn policy_file(&self) -> Option<&Document> {
        self.texts.as_ref()?.policy.as_ref()
    }

    /// The config and policy files.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.texts.iter().flat_map(Texts::documents).map(|document| document.path.as_path())
    }

    /// The files whose change could change a verdict.
    pub fn watched(&self) -> Vec<PathBuf> {
        let own = [self.home.approvers(), self.home.outside_keys().folder().to_owned()];
        let accepted = self.config_path().map(|path| self.home.accepted(path));
        self.files().map(Path::to_owned).chain(accepted).chain(own).collect()
    }

    /// Of the text in force.
    pub fn digest(&self) -> Digest {
        self.texts.as_ref().map(Texts::digest).unwrap_or_default()
    }

    pub fn project_id(&self) -> ProjectId {
        let name = || self.places.project.file_name().map_or("default".into(), |name| name.to_string_lossy());
        self.config.project_id.clone().unwrap_or_else(|| ProjectId::lossy(&name()))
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
        let root = self.config.log_root.as_deref().unwrap_or(Path::new(DEFAULT_LOG_ROOT));
        self.places.touch(&root.to_string_lossy(), &self.log_base, paths::Access::Write).real
    }

    /// One line for the operator on which rules apply.
    pub fn describe(&self) -> String {
        match self.config_path() {
            Some(path) if self.config.mode == Mode::Observe => format!(
                "config {}, policy {}, in observe mode: what the rules would stop is recorded, and runs",
                path.display(),
                self.policy.label()
            ),
            Some(path) => format!("config {}, policy {}", path.display(), self.policy.label()),
            None => {
                "no config, so the built-in profile applies: graded calls up to L3 run, L4 and ungraded MCP \
                     tools are held, and credential stores are denied"
                    .to_owned()
            }
        }
    }
}
