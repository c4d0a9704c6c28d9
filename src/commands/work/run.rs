use std::path::PathBuf;
use std::sync::Arc;

use owo_colors::Style;
use serde::Serialize;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;

use super::progress::Meter;
use super::{render, status};
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui, when};
use crate::core::config::Project;
use crate::core::home::Home;
use crate::core::log::task::{Action, Check, ScopePath};
use crate::sandbox::Sandbox;
use crate::work::plan::TaskOrder;
use crate::work::summary::{State, Summary};
use crate::work::workers::Wanted;
use crate::work::{Controller, file};

const GATE: &str = "HUMAN_GATE_REQUIRED";

/// Have a change built, verified and reviewed in a sandbox, and stop for a person's signature
///
/// It prints HUMAN_GATE_REQUIRED and exits 0, or says why the task failed and exits 1. The repository
/// is only read.
#[derive(clap::Args)]
pub struct Args {
    /// What is wanted
    #[arg(long, allow_hyphen_values = true)]
    goal: Option<String>,
    /// The repository [default: the one around the working folder]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// The files and folders that may change, from the repository's root; `.` is all of it
    #[arg(long, value_name = "PATH", num_args = 1..)]
    allow: Vec<ScopePath>,
    /// claude-code, codex, opencode, gemini, auto, 'cmd:PROGRAM ARGS' or 'container:IMAGE [PROGRAM ARGS]' [default: auto]
    #[arg(long, value_name = "WORKER")]
    builder: Option<String>,
    /// As for --builder
    #[arg(long, value_name = "WORKER")]
    reviewer: Option<String>,
    /// A command that installs dependencies, such as 'npm ci'; repeat it for several [default: by the project's files]
    #[arg(long, value_name = "CMD")]
    setup: Vec<String>,
    /// Install nothing, and use only the packages that are there
    #[arg(long, conflicts_with_all = ["setup", "setup_host"])]
    no_setup: bool,
    /// A command that must pass, such as 'cargo test'; repeat it for several
    #[arg(long, value_name = "CMD")]
    verify: Vec<String>,
    /// An argument for it, taken as it is
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, requires = "verify")]
    verify_arg: Vec<String>,
    /// Read the task from a JSON or YAML file; flags override it
    #[arg(long = "task", value_name = "FILE")]
    file: Option<PathBuf>,
    /// Check the task and print it, without running or recording anything
    #[arg(long)]
    dry_run: bool,
    /// A name for the task [default: a random one]
    #[arg(long)]
    id: Option<String>,
    /// What an approval allows [default: merge and publish]
    #[arg(long = "action", value_name = "ACTION", value_delimiter = ',')]
    actions: Vec<Action>,
    /// The branch to start from, and that the change is meant for [default: the one checked out]
    #[arg(long, value_name = "BRANCH")]
    target: Option<String>,
    /// Where `work publish` pushes [default: the target's remote, or origin]
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// The builder's model [default: the agent's own setting]
    #[arg(long, value_name = "MODEL")]
    builder_model: Option<String>,
    /// The reviewer's model [default: the agent's own setting]
    #[arg(long, value_name = "MODEL")]
    reviewer_model: Option<String>,
    /// The rules [default: the repository's accepted config, or else the built-in profile]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Record the task here [default: the config's log_root, or else in Lodestar's home]
    #[arg(short, long, value_name = "DIR")]
    log_root: Option<PathBuf>,
    #[command(flatten)]
    format: JsonFlag,
    #[command(flatten, next_help_heading = "Budget")]
    budget: BudgetArgs,
    #[command(flatten, next_help_heading = "Sandbox")]
    reach: ReachArgs,
}

#[derive(clap::Args)]
struct BudgetArgs {
    /// Launches of the builder and the reviewer together [default: 8]
    #[arg(long, value_name = "N")]
    max_calls: Option<u32>,
    /// Further tries after a failed check, a crash or a missing verdict [default: 2]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// Time for the workers and the checks together [default: 1800]
    #[arg(long, value_name = "SECONDS", value_parser = whole_seconds)]
    seconds: Option<u64>,
    /// Time for each check
    #[arg(long, value_name = "SECONDS", value_parser = whole_seconds)]
    verify_timeout: Option<u64>,
    /// Start no worker once agents have reported this much cost
    #[arg(long, value_name = "USD")]
    max_cost: Option<f64>,
}

#[derive(clap::Args)]
struct ReachArgs {
    /// A host that the builder and the reviewer may reach, besides an agent's model
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// A host that set-up and the builder may reach, besides the registries
    #[arg(long, value_name = "HOST")]
    setup_host: Vec<String>,
    /// A host that verification may reach
    #[arg(long, value_name = "HOST")]
    verify_host: Vec<String>,
    /// A file or folder that workers and checks may read, though it is in your home or the repository
    #[arg(long, value_name = "PATH")]
    allow_read: Vec<PathBuf>,
    /// A variable to give to the builder and the reviewer
    #[arg(long, value_name = "NAME", value_parser = crate::core::config::variable_name)]
    allow_env: Vec<String>,
}

/// A task's record has no fractions, so they are rounded up.
fn whole_seconds(typed: &str) -> Result<u64, String> {
    when::seconds(typed).map(|length| length.as_secs_f64().ceil() as u64)
}

impl Args {
    /// The flags, laid over a task file's request.
    fn over(self, mut request: TaskOrder) -> Result<TaskOrder, CommandError> {
        if self.verify.len() > 1 && !self.verify_arg.is_empty() {
            let error = CommandError::new(Exit::Usage, "--verify-arg goes with a single --verify");
            return Err(
                error.hint("give each command whole, as in --verify 'cargo test' --verify 'cargo clippy'")
            );
        }
        let check =
            |line| Check { command: [vec![line], self.verify_arg.clone()].concat(), timeout_seconds: None };
        let checks: Vec<_> = self.verify.into_iter().map(check).collect();
        let mut verify = if checks.is_empty() { request.verify } else { checks };
        verify
            .iter_mut()
            .for_each(|check| check.timeout_seconds = self.budget.verify_timeout.or(check.timeout_seconds));
        if self.no_setup || !self.setup.is_empty() {
            let command = |line| Check { command: vec![line], timeout_seconds: None };
            request.set_up = Some(self.setup.into_iter().map(command).collect());
        }
        request.set_up_hosts.extend(self.reach.setup_host);
        let worker = |filed: Wanted, adapter: Option<String>, model: Option<String>| {
            let wanted = if adapter.is_some() { Wanted { adapter, ..Wanted::default() } } else { filed };
            Wanted { model: model.or(wanted.model), ..wanted }
        };
        let (budget, reach) = (&mut request.budget, &mut request.reach);
        budget.retries = self.budget.retries.unwrap_or(budget.retries);
        // Asking for more retries is no use without the calls to make them.
        let enough = self
            .budget
            .retries
            .filter(|_| self.file.is_none())
            .map_or(0, |retries| retries.saturating_add(2));
        budget.calls = self.budget.max_calls.unwrap_or(budget.calls.max(enough));
        budget.seconds = self.budget.seconds.unwrap_or(budget.seconds);
        budget.cost_usd = self.budget.max_cost.or(budget.cost_usd);
        reach.hosts.extend(self.reach.allow_host);
        reach.verify_hosts.extend(self.reach.verify_host);
        reach.read.extend(self.reach.allow_read);
        reach.env.extend(self.reach.allow_env);
        Ok(TaskOrder {
            id: self.id.or(request.id),
            repository: self.repo.or(request.repository),
            goal: self.goal.or(request.goal),
            target: self.target.or(request.target),
            remote: self.remote.or(request.remote),
            scope: if self.allow.is_empty() { request.scope } else { self.allow },
            builder: worker(request.builder, self.builder, self.builder_model),
            reviewer: worker(request.reviewer, self.reviewer, self.reviewer_model),
            verify,
            actions: Some(self.actions).filter(|named| !named.is_empty()).or(request.actions),
            config: self.config,
            log_root: self.log_root,
            ..request
        })
    }
}

#[derive(Serialize)]
struct Outcome {
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<&'static str>,
    #[serde(flatten)]
    summary: Summary,
}

pub fn run(ui: &mut Ui, home: &Home, args: Args) -> Result<(), CommandError> {
    let (cwd, format, is_dry) = (Project::here(home)?.cwd, args.format, args.dry_run);
    let filed = args.file.as_ref().map(|path| file::read(&cwd.join(path), home)).transpose()?;
    let plan = args.over(filed.unwrap_or_default())?.plan(home, &cwd)?;
    Sandbox::check_system()?;
    plan.warnings.iter().for_each(|warning| ui.warn(warning));
    if is_dry {
        return Ok(ui.show(format, &plan, |ui, plan| render::plan(ui, &plan.spec))?);
    }
    let mut meter = Meter::new();
    drive(ui, home, format, Controller::open(plan, &mut |progress| meter.show(progress))?)
}

pub fn resume(ui: &mut Ui, home: &Home, args: &status::Args) -> Result<(), CommandError> {
    let (tracked, mut meter) = (args.task.find(home)??, Meter::new());
    drive(ui, home, args.format, Controller::take(home, tracked, &mut |progress| meter.show(progress))?)
}

fn drive(ui: &mut Ui, home: &Home, format: JsonFlag, mut controller: Controller) -> Result<(), CommandError> {
    let id = controller.tracked().id().clone();
    ui.note(format_args!("Running {id}"));
    for signal in [SIGINT, SIGTERM] {
        // A second one ends this process at once.
        flag::register_conditional_default(signal, Arc::clone(&controller.interrupt))?;
        flag::register(signal, Arc::clone(&controller.interrupt))?;
    }
    let ran = controller.run();
    let summary = Summary::of(controller.tracked(), home, false);
    let (state, reason) = (summary.state, summary.reason.clone().unwrap_or_default());
    let outcome = Outcome { outcome: (state == State::HumanGate).then_some(GATE), summary };
    ui.show(format, &outcome, |ui, Outcome { outcome, summary }| match (outcome, state) {
        (Some(words), _) => {
            ui.line(ui.paint(words, Style::new().yellow().bold()))?;
            render::summary(ui, summary)
        }
        (None, State::Approved | State::Published) => render::summary(ui, summary),
        (None, _) => Ok(()),
    })?;
    ran.map_err(|error| {
        CommandError::failed(error).hint(format_args!("`lodestar work resume {id}` continues the task"))
    })?;
    match state {
        State::HumanGate | State::Approved | State::Published => Ok(()),
        _ => Err(CommandError::failed(format_args!("{id} {state}: {reason}"))
            .hint(format_args!("`lodestar work show {id}` has the details"))),
    }
}
