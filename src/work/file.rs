//! A task file, in JSON or YAML. It is Bounded Agent Runtime's format, with less required.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::WorkError;
use super::plan::TaskOrder;
use super::workers::Wanted;
use crate::core::home::Home;
use crate::core::log::task::{Action, Budget, Check, Reach, ScopePath};
use crate::core::util::document::Document;
use crate::core::util::files::Format;

/// Running the task at all is what allows this one.
const BUILD: &str = "build_local";

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TaskFile {
    #[serde(rename = "schema_version")]
    _format: Format<1>,
    task_id: Option<String>,
    #[serde(alias = "goal")]
    intent: Option<String>,
    allowed_paths: Vec<ScopePath>,
    allowed_actions: Option<Vec<Action>>,
    protected_actions: Option<Vec<Action>>,
    budget: Limits,
    source: Origin,
    workers: Workers,
    setup: SetUp,
    verification: Verification,
    sandbox: Reach,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Limits {
    model_calls: Option<u32>,
    retries: Option<u32>,
    wall_clock_seconds: Option<u64>,
    cost_usd: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Origin {
    #[serde(rename = "kind")]
    _kind: Option<OriginKind>,
    path: Option<PathBuf>,
    #[serde(rename = "ref")]
    base: Option<String>,
    target: Option<String>,
    remote: Option<String>,
    /// The repository's own remote is what counts.
    #[serde(rename = "remote_url")]
    _remote_url: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum OriginKind {
    LocalGit,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Workers {
    builder: Wanted,
    reviewer: Wanted,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SetUp {
    commands: Option<Vec<Line>>,
    hosts: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Verification {
    commands: Vec<Line>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    command: String,
    #[serde(default)]
    args: Vec<String>,
    timeout_seconds: Option<u64>,
}

/// Read first, since a later version's keys would be the first mistake.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    #[serde(rename = "schema_version")]
    _format: Format<1>,
}

/// `source.path` and the paths under `sandbox` start at `~/`, or else at the file's own folder.
pub fn read(path: &Path, home: &Home) -> Result<TaskOrder, WorkError> {
    let document = Document::read(path)?;
    let file: TaskFile = document.parse::<Version>().and_then(|_| document.parse())?;
    file.check_actions().map_err(|why| WorkError::Usage(format!("{}: {why}", path.display())))?;
    let (usual, folder) = (Budget::default(), path.parent().unwrap_or(path));
    let place = |path: &PathBuf| {
        path.strip_prefix("~").map_or_else(|_| folder.join(path), |rest| home.user().join(rest))
    };
    let check = |line: Line| Check {
        command: [vec![line.command], line.args].concat(),
        timeout_seconds: line.timeout_seconds,
    };
    Ok(TaskOrder {
        id: file.task_id,
        repository: file.source.path.as_ref().map(place),
        goal: file.intent,
        base: file.source.base,
        target: file.source.target,
        remote: file.source.remote,
        scope: file.allowed_paths,
        builder: file.workers.builder,
        reviewer: file.workers.reviewer,
        set_up: file.setup.commands.map(|lines| lines.into_iter().map(check).collect()),
        set_up_hosts: file.setup.hosts,
        verify: file.verification.commands.into_iter().map(check).collect(),
        actions: file.protected_actions,
        budget: Budget {
            calls: file.budget.model_calls.unwrap_or(usual.calls),
            retries: file.budget.retries.unwrap_or(usual.retries),
            seconds: file.budget.wall_clock_seconds.unwrap_or(usual.seconds),
            cost_usd: file.budget.cost_usd,
        },
        reach: Reach { read: file.sandbox.read.iter().map(place).collect(), ..file.sandbox },
        ..TaskOrder::default()
    })
}

impl TaskFile {
    fn check_actions(&self) -> Result<(), String> {
        let Some(allowed) = &self.allowed_actions else { return Ok(()) };
        let protected = self.protected_actions.as_deref().unwrap_or_default();
        let is_build = |action: &Action| action.as_str() == BUILD;
        if !allowed.iter().any(is_build) || protected.iter().any(is_build) {
            return Err(format!(
                "`{BUILD}` must be among `allowed_actions`, and not protected, for the task to run"
            ));
        }
        if let Some(stray) = protected.iter().find(|action| !allowed.contains(action)) {
            return Err(format!("the protected action `{stray}` is not among `allowed_actions`"));
        }
        match self.protected_actions {
            Some(_) => Ok(()),
            None => {
                Err("with `allowed_actions`, list those that a person approves in `protected_actions`"
                    .to_owned())
            }
        }
    }
}
