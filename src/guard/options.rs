//! What a session is opened with.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::evidence::{AsGiven, Linker};
use super::{Error, Resolver, Tool};
use crate::core::config::{Config, Project, Setup};
use crate::core::firewall::memory::store::Store;
use crate::core::home::Home;
use crate::core::model::{ActorId, Ceiling, ProjectId, Scope, Sensitivity};

/// What has no safe default. Leaving one out does not compile:
///
/// ```compile_fail,E0063
/// use lodestar::guard::{Policy, Required};
/// let _ = Required { policy: Policy::Builtin };
/// ```
pub struct Required {
    /// Sessions of one project share a memory.
    pub project: ProjectId,
    /// Who the log says made the calls.
    pub actor: ActorId,
    /// What the session's actions and beliefs belong to. It recalls no other scope's.
    pub scope: Scope,
    /// How sensitive they are.
    pub sensitivity: Sensitivity,
    /// The rules.
    pub policy: Policy,
    /// What checks the preconditions of a call.
    pub preconditions: Box<dyn Checker>,
}

/// The rules. Whichever is chosen, L5 is denied, L4 needs a signature, and scanning and provenance are on
/// unless a config says otherwise.
#[derive(Clone, Debug)]
pub enum Policy {
    /// The built-in profile: calls up to L3 run.
    Builtin,
    /// Calls up to this level run, L4 is held, and the rest are denied.
    UpTo(Ceiling),
    /// A config file, with its policy, approvers and grades. Its grade for a tool beats the tool's own.
    Config(PathBuf),
}

/// Something that must be so for a call to run.
#[derive(Clone, Debug, PartialEq)]
pub struct Precondition {
    /// The name that the [`Checker`] knows it by.
    pub check: String,
    /// What is expected.
    pub parameters: Value,
}

impl Precondition {
    /// A check, and what it is to expect.
    pub fn new(check: impl Into<String>, parameters: Value) -> Self {
        Self { check: check.into(), parameters }
    }
}

/// Checks preconditions: before a call is judged, and again after a grant.
pub trait Checker: Send + Sync {
    /// The error says why it does not hold. One that is not understood must be an error too.
    fn check(&self, precondition: &Precondition) -> Result<(), String>;
}

impl<F: Fn(&Precondition) -> Result<(), String> + Send + Sync> Checker for F {
    fn check(&self, precondition: &Precondition) -> Result<(), String> {
        self(precondition)
    }
}

/// For a loop that has none. A call that names one is refused.
pub struct NoPreconditions;

impl Checker for NoPreconditions {
    fn check(&self, _: &Precondition) -> Result<(), String> {
        Err("nothing can check it; give `Required::preconditions` a checker".to_owned())
    }
}

/// Everything that [`wrap`](super::wrap) needs.
#[must_use]
pub struct Guard {
    pub(super) required: Required,
    pub(super) tools: BTreeMap<String, Tool>,
    pub(super) resolver: Option<Resolver>,
    pub(super) linker: Box<dyn Linker>,
    pub(super) store: Option<Arc<dyn Store>>,
    pub(super) prompt: Option<String>,
    root: PathBuf,
    home: Option<PathBuf>,
    log_root: Option<PathBuf>,
}

impl Guard {
    /// A guard with no tools, in the working folder.
    pub fn new(required: Required) -> Self {
        Self {
            required,
            tools: BTreeMap::new(),
            resolver: None,
            linker: Box::new(AsGiven),
            store: None,
            prompt: None,
            root: PathBuf::from("."),
            home: None,
            log_root: None,
        }
    }

    /// Adds a tool, or replaces the one of its name.
    pub fn tool(mut self, tool: Tool) -> Self {
        self.tools.insert(tool.name.clone(), tool);
        self
    }

    /// What the user asked for, in their own words. It vouches for the recipients, hosts and paths in it.
    pub fn prompt(self, text: impl Into<String>) -> Self {
        Self { prompt: Some(text.into()), ..self }
    }

    /// What settles a held call. With none, a hold is [`Error::Held`].
    pub fn resolver(self, resolver: Resolver) -> Self {
        Self { resolver: Some(resolver), ..self }
    }

    /// What draws claims from observations and results.
    pub fn linker(self, linker: impl Linker + 'static) -> Self {
        Self { linker: Box::new(linker), ..self }
    }

    /// Where beliefs are kept, instead of the embedded store.
    pub fn store(self, store: Arc<dyn Store>) -> Self {
        Self { store: Some(store), ..self }
    }

    /// The folder that relative paths start from, for the gate and for the tools.
    pub fn root(self, folder: impl Into<PathBuf>) -> Self {
        Self { root: folder.into(), ..self }
    }

    /// Lodestar's own folder, instead of `$LODESTAR_HOME` or `~/.lodestar`.
    pub fn home(self, folder: impl Into<PathBuf>) -> Self {
        Self { home: Some(folder.into()), ..self }
    }

    /// Where logs go, instead of `.lodestar/events` in the project.
    pub fn log_root(self, folder: impl Into<PathBuf>) -> Self {
        Self { log_root: Some(folder.into()), ..self }
    }

    pub(super) fn setup(&self) -> Result<Setup, Error> {
        #[cfg(feature = "cli")]
        crate::core::config::Persistence::serve_with(&crate::team::PostgresClient);
        let mut home = Home::from_env().map_err(Error::guard)?;
        if let Some(folder) = &self.home {
            home = Home::new(&std::path::absolute(folder).map_err(Error::guard)?, home.user());
        }
        let root = self.root.canonicalize();
        let root =
            root.map_err(|error| Error::guard(format!("cannot work in {}: {error}", self.root.display())))?;
        let project = Project::around(&root, &home);
        let setup = match &self.required.policy {
            Policy::Config(path) => Setup::named(home, project, path).map_err(Error::guard)?,
            Policy::Builtin => Setup::unconfigured(home, project).map_err(Error::guard)?,
            Policy::UpTo(ceiling) => {
                Setup::unconfigured(home, project).map_err(Error::guard)?.with_ceiling(*ceiling)
            }
        };
        let setup = setup.adjusted(self.adjustment());
        Ok(match &self.resolver {
            Some(resolver) => resolver.attach(setup),
            None => setup.adjusted(|config| config.approval_timeout_ms = 0),
        })
    }

    fn adjustment(&self) -> impl Fn(&mut Config) + Send + Sync + 'static {
        let Required { project, actor, scope, sensitivity, .. } = &self.required;
        let (project, actor, scope, sensitivity) =
            (project.clone(), actor.clone(), scope.clone(), *sensitivity);
        let log_root = self.log_root.clone();
        move |config| {
            (config.project_id, config.actor_id) = (Some(project.clone()), Some(actor.clone()));
            (config.default_scope, config.default_sensitivity) = (Some(scope.clone()), sensitivity);
            config.log_root = log_root.clone().or(config.log_root.take());
        }
    }
}
