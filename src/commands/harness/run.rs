use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use owo_colors::Style;

use super::AuthorArgs;
use crate::commands::allowances::Allowances;
use crate::commands::logs::{HARNESS_PROJECT, LogArgs};
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui, when};
use crate::core::config::{Project, Setup};
use crate::core::home::Home;
use crate::core::model::{ProjectId, SessionId};
use crate::core::util::files::At as _;
use crate::core::util::text::one_line;
use crate::harness::pack::Pack;
use crate::harness::runner::{self, Cell, Options, Probed, Run};
use crate::harness::{Status, junit};
use crate::sandbox::{Recorder, Sandbox};

/// Run a pack of probes
///
/// Exits 0 if all pass, 1 if one fails or is skipped, and 2 if the pack does not load.
#[derive(clap::Args)]
#[command(
    mut_arg("project", |arg| arg.help("Log the run under this project [default: harness]")),
    mut_arg("log_root", |arg| arg.help("Log the run here [default: the project's .lodestar/events]")),
)]
pub struct Args {
    /// A folder, a manifest, or the name of a first-party pack or of one that has been added
    #[arg(long, value_name = "PACK", default_value = "lodestar-core")]
    pack: String,
    /// Run only the probes whose names have this in them
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// The config that scenarios run against, as it now stands [default: the project's]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// How long each probe may take
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = time_limit)]
    timeout: Duration,
    /// Let the run pass although a probe was skipped
    #[arg(long)]
    allow_skips: bool,
    /// Pass this variable on to executable probes
    #[arg(long, value_name = "NAME", value_parser = crate::core::config::variable_name)]
    allow_env: Vec<String>,
    #[command(flatten)]
    allowed: Allowances,
    /// Also write JUnit XML to this file
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Do not log the run
    #[arg(long, conflicts_with = "allow_host")]
    no_record: bool,
    #[command(flatten)]
    authors: AuthorArgs,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

fn time_limit(typed: &str) -> Result<Duration, String> {
    Some(when::seconds(typed)?)
        .filter(|limit| !limit.is_zero())
        .ok_or_else(|| "it must be above 0".to_owned())
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let mut pack = args.authors.load(&args.pack, &home)?;
    pack.probes.retain(|probe| args.only.as_ref().is_none_or(|only| probe.name.contains(only)));
    if pack.needs_sandbox() {
        let hint = "this pack's probes run confined; `--only` can pick its scenarios, which need no sandbox";
        Sandbox::check_system().map_err(|error| CommandError::from(error).hint(hint))?;
    }
    let project = Project::here(&home)?;
    let (logged, session) = (args.logged(&home, &project), SessionId::random());
    let mut options = args.options(ui, &pack, &home, &project)?;
    if let Some(cell) = options.cell.as_mut().filter(|_| !args.no_record) {
        // A log that cannot be opened is warned of below.
        cell.recorder = Recorder::open(logged.clone(), session.clone()).ok();
    }

    let (total, mut done) = (pack.probes.len(), 0);
    let run = runner::run(&pack, &options, |probed| {
        done += 1;
        if !args.format.json {
            // A closed pipe must not stop the run: its exit code is the answer.
            let _ = render(ui, probed, done, total);
        }
    });
    if let Some(path) = &args.junit {
        let file =
            path.parent().map_or(Ok(()), std::fs::create_dir_all).and_then(|()| std::fs::File::create(path));
        file.and_then(|file| junit::write(&run, file)).at("write", path)?;
    }
    if !args.no_record
        && let Err(error) = run.record(logged, session)
    {
        ui.warn(format_args!("the run was not logged: {error}"));
    }
    let shown = ui.show(args.format, &run, summary);
    if run.ok { Ok(shown?) } else { Err(CommandError::quiet(Exit::Failed)) }
}

impl Args {
    /// Where the run is logged.
    fn logged(&self, home: &Home, project: &Project) -> Setup {
        let log_root = self.logs.log_root.as_ref().map(|root| project.cwd.join(root));
        let id = self.logs.project.clone().unwrap_or_else(|| ProjectId::lossy(HARNESS_PROJECT));
        Setup::builtin(home.clone(), project.clone()).adjusted(move |config| {
            (config.log_root, config.project_id) = (log_root.clone(), Some(id.clone()))
        })
    }

    /// It hides what the user has accepted as secret, whatever the config under test says.
    fn cell(
        &self,
        folder: &Path,
        home: &Home,
        project: &Project,
        config: Option<&Path>,
    ) -> Result<Cell, CommandError> {
        let builtin = |_| Setup::builtin(home.clone(), project.clone());
        let mut cell =
            Cell::new(&Setup::found(home.clone(), project.clone()).unwrap_or_else(builtin), folder)?;
        if let Some(config) = config {
            cell.sandbox.keep(config);
        }
        self.allowed.open(&mut cell.sandbox, &project.cwd)?;
        Ok(cell)
    }

    fn options(
        &self,
        ui: &mut Ui,
        pack: &Pack,
        home: &Home,
        project: &Project,
    ) -> Result<Options, CommandError> {
        // What is being tested is the config in the working tree, whether or not it has been accepted.
        let config = self.config.as_ref().map(|path| project.cwd.join(path)).or(project.nearest_config(home));
        let load = || match &config {
            Some(path) => Setup::named(home.clone(), project.clone(), path),
            None => Setup::unconfigured(home.clone(), project.clone()),
        };
        let setup = pack.needs_user_config().then(load).transpose();
        let setup = setup.map_err(|error| CommandError::new(Exit::Usage, CommandError::from(error)))?;
        if let Some(setup) = setup.as_ref().filter(|_| !self.format.json) {
            ui.note(format_args!("Scenarios run against: {}", one_line(&setup.describe())));
        }
        let folder = pack.root.as_deref().filter(|_| pack.has_executables());
        let cell = folder.map(|folder| self.cell(folder, home, project, config.as_deref())).transpose()?;
        let own = [
            ("LODESTAR", std::env::current_exe().ok()),
            ("LODESTAR_PROJECT", Some(project.root.clone())),
            ("LODESTAR_CONFIG", config),
        ];
        let own = own.into_iter().filter_map(|(name, path)| Some((name.into(), path?.into())));
        let allowed = self.allow_env.iter().filter_map(|name| Some((name.into(), std::env::var_os(name)?)));
        Ok(Options {
            setup,
            cell,
            timeout: self.timeout,
            variables: own.chain(allowed).collect(),
            allow_skips: self.allow_skips,
        })
    }
}

fn render(ui: &mut Ui, probed: &Probed, done: usize, total: usize) -> io::Result<()> {
    let style = match probed.outcome.status {
        Status::Pass => Style::new().green(),
        Status::Fail => Style::new().red().bold(),
        Status::Skip => Style::new().yellow(),
    };
    let count =
        ui.paint(format_args!("[{done:>0$}/{total}]", total.to_string().len()), Style::new().dimmed());
    ui.line(format_args!(
        "{count} {} {}",
        ui.paint(probed.outcome.status.word().to_uppercase(), style),
        probed.name
    ))?;
    probed.outcome.details.iter().try_for_each(|line| ui.line(format_args!("    {}", one_line(line))))?;
    ui.flush()
}

fn summary(ui: &mut Ui, run: &Run) -> io::Result<()> {
    let Run { pack, passed, failed, skipped, duration_ms, .. } = run;
    ui.line(format_args!(
        "\n{pack}: {passed} passed, {failed} failed, {skipped} skipped in {duration_ms} ms"
    ))?;
    match (run.ok, failed, passed) {
        (false, 0, 0) => ui.line("No probe ran, so the run fails."),
        (false, 0, _) => ui.line("A skip fails the run; `--allow-skips` lets it pass."),
        _ => Ok(()),
    }
}
