//! Everything that calls are judged by, made ready from a setup.

use std::path::PathBuf;
use std::sync::Arc;

use super::protect::Protected;
use crate::core::approval::Approvers;
use crate::core::config::Setup;
use crate::core::config::grades::Grades;
use crate::core::files::FileError;
use crate::core::model::{Scope, Sensitivity};
use crate::core::paths::Places;
use crate::core::policy::Policy;
use crate::core::stop::KillSwitch;

pub struct Rulebook {
    pub places: Places,
    /// Where relative paths start, unless a call says otherwise.
    pub cwd: PathBuf,
    pub scope: Scope,
    pub sensitivity: Sensitivity,
    pub grades: Grades,
    pub policy: Arc<Policy>,
    pub kill_switch: KillSwitch,
    /// Whose signatures count: the config's pins, or else the user's own.
    pub approvers: Approvers,
    pub config_approvers: Approvers,
    pub(super) protected: Protected,
}

impl Rulebook {
    pub fn new(setup: &Setup) -> Result<Self, FileError> {
        let config = &setup.config;
        Ok(Self {
            places: setup.places.clone(),
            cwd: setup.cwd.clone(),
            scope: setup.scope(),
            sensitivity: config.default_sensitivity,
            grades: Grades::new(config),
            policy: Arc::clone(&setup.policy),
            kill_switch: KillSwitch::new(&setup.home, &setup.cwd, &config.kill_files),
            approvers: config.approvals.authorized_keys.or_of_user(&setup.home)?,
            config_approvers: config.approvals.authorized_keys.clone(),
            protected: Protected::new(setup)?,
        })
    }
}
