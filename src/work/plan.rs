//! From what a person asked for to a task that can be opened. Nothing is written.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::record::whole_id;
use super::registries::Registries;
use super::source::Source;
use super::submodules::Submodule;
use super::workers::{self, Wanted};
use super::{WorkError, rules, set_up};
use crate::core::config::Setup;
use crate::core::home::Home;
use crate::core::log::task::{
    Action, Budget, Check, Reach, Role, ScopePath, SetUp, Spec, Worker, WorkerKind,
};
use crate::core::log::{Logs, Place};
use crate::core::model::SessionId;
use crate::core::scan::Scanner;
use crate::core::util::paths;
use crate::core::util::text::closest;
use crate::sandbox::Destination;

const MAX_GOAL_KIB: usize = 256;

/// A task as flags or a file state it. Relative paths start at the working folder.
#[derive(Default)]
pub struct TaskOrder {
    pub id: Option<String>,
    pub repository: Option<PathBuf>,
    pub goal: Option<String>,
    pub base: Option<String>,
    pub target: Option<String>,
    pub remote: Option<String>,
    pub scope: Vec<ScopePath>,
    pub builder: Wanted,
    pub reviewer: Wanted,
    /// By default, what the project's files call for.
    pub set_up: Option<Vec<Check>>,
    pub set_up_hosts: Vec<String>,
    pub verify: Vec<Check>,
    /// By default, `merge` and `publish`.
    pub actions: Option<Vec<Action>>,
    pub budget: Budget,
    pub reach: Reach,
    pub config: Option<PathBuf>,
    pub log_root: Option<PathBuf>,
}

#[derive(Serialize)]
pub struct Plan {
    #[serde(flatten)]
    pub spec: Spec,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub(super) place: Place,
    #[serde(skip)]
    pub(super) folder: PathBuf,
    #[serde(skip)]
    pub(super) setup: Setup,
}

impl TaskOrder {
    pub fn plan(self, home: &Home, cwd: &Path) -> Result<Plan, WorkError> {
        let goal = self.check()?;
        let source = Source::around(&cwd.join(self.repository.as_deref().unwrap_or(".".as_ref())))?;
        let branch = self.target.clone().or_else(|| source.branch()).unwrap_or_else(|| "HEAD".to_owned());
        let head = source.head_of(&branch).ok_or_else(|| {
            WorkError::Unable(format!(
                "`{branch}` has no commit in {}; a task starts from one",
                source.root.display()
            ))
        })?;
        let base = self.base.as_ref().map_or(Ok(head), |name| {
            source
                .commit(name)
                .ok_or_else(|| WorkError::Usage(format!("the repository has no commit `{name}`")))
        })?;
        source.check_clean()?;
        source.check_whole(&base)?;
        let submodules = Submodule::all(&source, &base)?;

        let config = self.config.map(|path| paths::normal(&cwd.join(path)));
        let setup = rules::of_repository(home, &source.root, config.as_deref())?;
        let scanner = Scanner::for_user(home, setup.config.scanning.clone(), std::iter::empty());
        let proposed = self.set_up.is_none();
        let commands = self.set_up.unwrap_or_else(|| set_up::proposed(&source.root));
        let gains_programs = commands.iter().any(|command| !proposed || set_up::installs_programs(command));
        let around = workers::Surroundings { home, cwd, source: &source, reach: &self.reach, gains_programs };
        let commands: Vec<_> = match proposed {
            true => commands,
            false => workers::resolve_checks(commands, Role::SetUp, &around)?,
        };
        let Registries { open, mut unvouched } = Registries::of(&setup.places);
        let is_opened = |host: &String| {
            self.set_up_hosts.iter().any(|own| host == own || host.starts_with(&format!("{own}:")))
        };
        unvouched.retain(|host| !commands.is_empty() && !is_opened(host));
        let hosts = [open, self.set_up_hosts].concat();
        let set_up = (!commands.is_empty()).then_some(SetUp { commands, proposed, hosts });
        let builder = self.builder.resolve(Role::Builder, &around, None)?;
        let reviewer = self.reviewer.resolve(Role::Reviewer, &around, Some(builder.kind))?;
        let verify = workers::resolve_checks(self.verify, Role::Verifier, &around)?;
        let mut actions = self.actions.unwrap_or_else(|| vec![Action::merge(), Action::publish()]);
        actions.sort();
        actions.dedup();
        let read = self.reach.read.iter().map(|path| paths::real(&cwd.join(path))).collect();
        let spec = Spec {
            goal: scanner.redact_text(&goal).into_owned(),
            target: source.target(branch, self.remote)?,
            repository: source.root,
            base,
            scope: self.scope,
            builder,
            reviewer,
            set_up,
            verify,
            actions,
            budget: self.budget,
            reach: Reach { read, ..self.reach },
            config,
        };
        check_for_secrets(&spec, &scanner)?;

        let named_root = self.log_root.map(|root| paths::real(&cwd.join(root)));
        let configured = setup.config.log_root.as_ref().map(|_| setup.log_root());
        let root = named_root.or(configured).unwrap_or_else(|| home.root().join("events"));
        let place = Place { root, project: setup.project_id(), session: new_id(self.id, home)? };
        let mut warnings = warnings(&spec, &goal, &submodules);
        warnings.extend(unvouched.iter().map(|host| {
            format!(
                "the project names a registry that your own settings do not; `--setup-host {host}` opens it"
            )
        }));
        Ok(Plan { folder: folder(home, &place.session, &spec)?, spec, warnings, place, setup })
    }

    /// Returns the goal.
    fn check(&self) -> Result<String, WorkError> {
        let goal = self.goal.as_deref().unwrap_or_default().trim();
        let Budget { calls, seconds, cost_usd, .. } = self.budget;
        let mut hosts = self.reach.hosts.iter().chain(&self.reach.verify_hosts).chain(&self.set_up_hosts);
        let mistake = if goal.is_empty() {
            "the task has no goal; say what is wanted with `--goal`".to_owned()
        } else if goal.len() > MAX_GOAL_KIB << 10 {
            format!("the goal is longer than the limit of {MAX_GOAL_KIB} KiB")
        } else if self.scope.is_empty() {
            "the task has no scope; name each file or folder that may change with `--allow PATH`".to_owned()
        } else if self.verify.is_empty() {
            "the task has no verification; name a command with `--verify`, as in `--verify 'cargo test'`"
                .to_owned()
        } else if self.actions.as_ref().is_some_and(Vec::is_empty) {
            "the task protects no action, so there would be nothing to approve; name one with `--action`"
                .to_owned()
        } else if calls < 2 || seconds == 0 || cost_usd.is_some_and(|cost| !cost.is_finite() || cost <= 0.0) {
            "the budget allows no work: it takes 2 calls, to build and to review, and some time and cost"
                .to_owned()
        } else if let Some(why) = hosts.find_map(|host| host.parse::<Destination>().err()) {
            why.to_string()
        } else if let Some(name) =
            self.reach.env.iter().find(|name| name.is_empty() || name.contains(['=', '\0']))
        {
            let name = name.split('=').next().unwrap_or_default();
            format!(
                "`--allow-env` takes a variable's name alone, such as `{name}`; its value is read from the environment"
            )
        } else {
            return Ok(goal.to_owned());
        };
        Err(WorkError::Usage(mistake))
    }
}

/// Commands are recorded as they are, since a resumed task runs them from the record.
fn check_for_secrets(spec: &Spec, scanner: &Scanner) -> Result<(), WorkError> {
    let checks =
        spec.set_up.iter().flat_map(|it| &it.commands).chain(&spec.verify).map(|check| &check.command);
    let mut lines = [&spec.builder.command, &spec.reviewer.command]
        .into_iter()
        .chain(checks)
        .map(|words| words.join(" "));
    match lines.find(|line| scanner.redact_text(line) != *line) {
        Some(line) => Err(WorkError::Usage(format!(
            "`{}` holds a secret, which would be recorded; put it in a variable and name that with `--allow-env`",
            scanner.redact_text(&line)
        ))),
        None => Ok(()),
    }
}

fn new_id(typed: Option<String>, home: &Home) -> Result<SessionId, WorkError> {
    let name = typed.unwrap_or_else(|| hex::encode(rand::random::<[u8; 4]>()));
    // It becomes part of a branch's name and a container's.
    let is_plain = name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    if !is_plain {
        return Err(WorkError::Usage(format!(
            "{name:?} is not a task id: use 1 to 64 letters, digits, `.`, `_` or `-`"
        )));
    }
    let (id, logs) =
        (SessionId::lossy(&whole_id(&name)), Logs { roots: home.log_roots().all()?, project: None });
    if logs.sessions()?.iter().any(|place| place.session == id) {
        return Err(WorkError::Unable(format!(
            "{id} exists already; continue it with `lodestar work resume {id}`, or give this one another `--id`"
        )));
    }
    Ok(id)
}

/// Outside Lodestar's home, which no governed call may touch, and outside the repository.
fn folder(home: &Home, id: &SessionId, spec: &Spec) -> Result<PathBuf, WorkError> {
    let named = std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let all = paths::real(&named.unwrap_or_else(|| home.user().join(".local/state")).join("lodestar/work"));
    if all.starts_with(&spec.repository) {
        return Err(WorkError::Unable(format!(
            "copies are made in {}, which is inside the repository; set XDG_STATE_HOME to a folder outside it",
            all.display()
        )));
    }
    Ok(all.join(format!("{id}.{:08x}", rand::random::<u32>())))
}

fn warnings(spec: &Spec, goal: &str, submodules: &[Submodule]) -> Vec<String> {
    let mut found = Vec::new();
    if spec.goal != goal {
        found.push("the goal holds a secret, which is masked for the workers and in the log".to_owned());
    }
    let is_silent = |worker: &&Worker| matches!(worker.kind, WorkerKind::Codex | WorkerKind::Gemini);
    let silent = [&spec.builder, &spec.reviewer].into_iter().find(is_silent);
    if let Some(worker) = silent.filter(|_| spec.budget.cost_usd.is_some()) {
        found.push(format!(
            "{} reports no cost, so only the calls and the time limit what it spends",
            worker.kind
        ));
    }
    found.extend(submodules.iter().filter(|one| one.is_missing()).map(|one| {
        format!(
            "the submodule {} is empty in the copy; `git submodule update --init --recursive` fetches it",
            one.path.display()
        )
    }));
    for path in
        spec.scope.iter().map(|path| spec.repository.join(path.as_str())).filter(|path| !path.exists())
    {
        let siblings = std::fs::read_dir(path.parent().unwrap_or(&path)).into_iter().flatten().flatten();
        let names: Vec<_> = siblings.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let near = closest(&name, names.iter().map(String::as_str));
        found.extend(
            near.map(|near| {
                format!("`{name}` is in the scope and does not exist yet; did you mean `{near}`?")
            }),
        );
    }
    found
}
