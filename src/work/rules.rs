//! The rules that a task runs under: the repository's own, with the task's steps graded.

use std::path::Path;

use crate::core::config::{ConfigError, Project, Setup, TaskScope};
use crate::core::home::Home;
use crate::core::log::Place;
use crate::core::log::task::Spec;
use crate::core::model::{ActorId, BlastRadius, Grade, Level, Permission, ToolName};

/// They come from the user's repository, never from the copy that a builder can change.
pub fn of_repository(home: &Home, repository: &Path, config: Option<&Path>) -> Result<Setup, ConfigError> {
    let project = Project::around(repository, home);
    match config {
        Some(path) => Setup::named(home.clone(), project, path),
        None => Setup::found(home.clone(), project),
    }
}

pub fn of_task(home: &Home, spec: &Spec) -> Result<Setup, ConfigError> {
    of_repository(home, &spec.repository, spec.config.as_deref())
}

/// For the controller, which waits for nobody: a grant serves the next command.
pub fn for_controller(setup: Setup, place: &Place) -> Setup {
    recorded_in(setup, place, "controller").adjusted(|config| {
        config.approval_timeout_ms = 0;
        for step in ToolName::TASK_STEPS {
            config.tool_defaults.entry(step.to_owned()).or_insert_with(|| Grade::usual(Level::L2));
        }
        // Accepting sends nothing anywhere; it is what lets receipts be signed.
        let (blast_radius, permissions) = (BlastRadius::Project, vec![Permission::SecretSign]);
        let gate = Grade { blast_radius, permissions, ..Grade::usual(Level::L4) };
        let own = config.tool_defaults.entry(ToolName::TASK_GATE.to_owned()).or_insert(gate);
        own.level = own.level.max(Level::L4);
    })
}

/// For the hooks of a worker, whose project is the copy.
pub fn for_worker(setup: Setup, place: &Place, actor: &str, copy: &Path, scope: TaskScope) -> Setup {
    let mut setup =
        recorded_in(setup, place, actor).adjusted(move |config| config.task_scope = Some(scope.clone()));
    (setup.places.project, setup.cwd) = (copy.to_owned(), copy.to_owned());
    setup
}

fn recorded_in(setup: Setup, place: &Place, actor: &str) -> Setup {
    let (place, actor) = (place.clone(), ActorId::lossy(actor));
    setup.adjusted(move |config| {
        config.log_root = Some(place.root.clone());
        config.project_id = Some(place.project.clone());
        config.session_id = Some(place.session.clone());
        config.actor_id = Some(actor.clone());
    })
}
