//! Finding a recorded session's config again.

use std::path::Path;

use crate::core::config::{Project, Setup};
use crate::core::home::Home;
use crate::core::log::event::RulesApplied;

/// As a door would have it now. `None` if it can no longer be read.
pub fn setup_of(rules: &RulesApplied, home: &Home) -> Option<Setup> {
    let project = || Project::around(rules.cwd.as_ref(), home);
    let builtin = || Setup::unconfigured(home.clone(), project()).ok();
    let Some(path) = rules.config.as_ref().map(Path::new) else { return builtin() };
    let found = Setup::found(home.clone(), project()).ok().filter(|it| it.config_path() == Some(path));
    found
        .or_else(|| Setup::named(home.clone(), project(), path).ok())
        .or_else(|| builtin()?.with_accepted(path).ok())
}
