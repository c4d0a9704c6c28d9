//! Everything that calls are judged by, made ready from a setup.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use super::folders::ServerFolders;
use super::protect::Protected;
use crate::core::approval::Approvers;
use crate::core::config::grades::Grades;
use crate::core::config::packs::Always;
use crate::core::config::{ConfigError, Identity, Mode, Setup};
use crate::core::firewall::provenance::ProvenanceConfig;
use crate::core::firewall::sentinels::{Sentinel, SequenceConfig};
use crate::core::home::stop::KillSwitch;
use crate::core::model::hosts::{Egress, Host, Network};
use crate::core::model::{Grade, Scope, Sensitivity, ToolName};
use crate::core::policy::{Limit, PackPolicy, Policy, RulePlaces};
use crate::core::scan::Scanner;
use crate::core::shell::Catalogue;
use crate::core::util::paths::Places;

pub struct Rulebook {
    pub places: Places,
    pub(super) project: Identity,
    /// Where relative paths start, unless a call says otherwise.
    pub cwd: PathBuf,
    pub scope: Scope,
    pub sensitivity: Sensitivity,
    pub grades: Grades,
    pub programs: Catalogue,
    pub policy: Arc<Policy>,
    pub(super) outer_policies: Vec<Arc<Policy>>,
    pub(super) packs: Vec<PackPolicy>,
    /// The packs alone, where a later layer says otherwise what a program or a built-in tool does.
    pub(super) required: Option<Box<Self>>,
    /// The rules as they would be with the configs that nobody has accepted.
    pub(super) unaccepted: Option<Box<Self>>,
    pub egress: Egress,
    /// What the config lets confined commands reach unasked.
    pub(super) allowed_hosts: Network,
    /// The registries that the user's tools are told of, once a connection has asked.
    pub(super) mirrors: OnceLock<Vec<(Host, u16)>>,
    pub limits: Vec<Limit>,
    pub mode: Mode,
    pub scanner: Scanner,
    pub provenance: ProvenanceConfig,
    pub sentinels: Vec<Sentinel>,
    pub sequences: SequenceConfig,
    pub kill_switch: KillSwitch,
    /// Whose signatures count: the packs' approvers, and the config's pins or else the user's own.
    pub approvers: Approvers,
    pub config_approvers: Approvers,
    pub(super) protected_branches: Vec<String>,
    pub(super) always: Always,
    pub(super) task_scope: Option<crate::core::config::TaskScope>,
    pub(super) undo: crate::core::config::UndoConfig,
    pub(super) protected: Protected,
    pub(super) server_folders: ServerFolders,
    /// What the config lets confined commands write to, beyond the project.
    pub(super) writable_inside: Vec<PathBuf>,
}

impl Rulebook {
    /// See [`Grades::give`].
    pub fn give_grade(&mut self, tool: &ToolName, grade: &Grade) {
        self.grades.give(tool, grade);
        self.unaccepted.iter_mut().chain(&mut self.required).for_each(|book| book.give_grade(tool, grade));
    }

    /// Fails if a rule gets one of its own examples wrong.
    pub fn new(setup: &Setup) -> Result<Self, ConfigError> {
        let config = &setup.config;
        let unaccepted = setup.unaccepted();
        let scanning = config.scanning.tightened_by(unaccepted.as_ref().map(|it| &it.config.scanning));
        let variables = config.downstream_servers.iter().flat_map(|server| &server.env);
        let of_guest = setup.guest.iter().flat_map(|guest| &guest.variables);
        let of_guest: Vec<_> =
            of_guest.map(|(name, value)| (name.display().to_string(), value.display().to_string())).collect();
        let variables = variables.chain(of_guest.iter().map(|(name, value)| (name, value)));
        let mut scanner = Scanner::for_user(&setup.home, scanning, variables);
        if let Some(password) = config.persistence.password(&setup.home) {
            scanner.learn_variable("DATABASE_PASSWORD", &password);
        }
        // They only tighten, so a config need not be accepted for them to count.
        let configs = [config].into_iter().chain(unaccepted.as_ref().map(|it| &it.config));
        let protected_branches = configs.flat_map(|it| it.approvals.protected_branches.clone()).collect();
        let book = Self {
            places: setup.places.clone(),
            project: setup.project.identity.clone(),
            cwd: setup.cwd.clone(),
            scope: setup.scope(),
            sensitivity: config.default_sensitivity,
            grades: Grades::new(config),
            programs: config.programs.clone(),
            policy: Arc::clone(&setup.policy),
            outer_policies: setup.outer_policies.clone(),
            packs: setup.packs.policies(&setup.places),
            required: setup.required()?.as_ref().map(Self::new).transpose()?.map(Box::new),
            unaccepted: unaccepted.and_then(|setup| Self::new(&setup).ok()).map(Box::new),
            egress: config.egress.clone(),
            allowed_hosts: Network::Brokered(config.sandbox.allow_hosts.clone()),
            mirrors: OnceLock::new(),
            limits: config.limits.clone(),
            mode: config.mode,
            scanner,
            provenance: config.provenance.clone(),
            sentinels: config.sentinels.clone(),
            sequences: config.sequences.clone(),
            kill_switch: KillSwitch::new(&setup.home, &setup.cwd, &config.kill_files),
            approvers: config.approvals.pinned(&setup.home)?.with_terminal(setup.terminal_key.as_ref()),
            config_approvers: config.approvals.beyond_users(&setup.home)?,
            always: config.approvals.always.clone(),
            protected_branches,
            task_scope: config.task_scope.clone(),
            undo: config.undo.clone(),
            protected: Protected::new(setup)?,
            server_folders: ServerFolders::new(setup),
            writable_inside: config.sandbox.writable(&setup.places),
        };
        match book.failed_example(&book.policy.document().rules).zip(setup.policy_file()) {
            Some(((at, message), file)) => Err(RulePlaces::of(file).mistake(at, message).into()),
            None => Ok(book),
        }
    }
}
