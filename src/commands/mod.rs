//! The command line. Each command parses, calls the library and renders; only [`Ui`] prints.

mod allowances;
mod approve;
mod changes;
mod completions;
mod demo;
mod doctor;
mod error;
mod guard;
mod harness;
mod help;
mod init;
mod log;
mod logs;
mod man;
mod memory;
mod pack;
mod passphrase;
mod pinned;
mod policy;
mod progress;
mod report;
mod runtime;
mod script;
mod signer;
mod team;
mod ui;
mod undo;
mod view;
mod when;
mod why;
mod words;
mod work;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use error::{CommandError, Exit};
use ui::Ui;

use crate::core::config::{PROJECT_LOG_ROOT, Persistence, Project};
use crate::core::gate::ASKING;
use crate::core::home::Home;
use crate::hooks::shells::takeover;
use crate::host;
use crate::sandbox::{self, bridge};
use crate::team::PostgresClient;
use crate::undo::{WATCHER, Watching, serve, watch};

/// Grades, judges and records every action of an AI agent before it runs
#[derive(Parser)]
#[command(name = "lodestar", version, max_term_width = 100, after_help = AFTER_HELP)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "Start with `lodestar demo`, then `lodestar init`.\n\n\
     Exit codes: 0 done; 1 failed, or a check found something; 2 usage; 3 not found; 4 not authorised.";

#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Init(init::Args),
    Doctor(doctor::Args),
    /// Stand between an agent and its tools
    #[command(subcommand)]
    Guard(guard::Command),
    /// Govern an agent loop that is written in another language
    #[command(subcommand)]
    Runtime(runtime::Command),
    /// Decide held actions from a second terminal
    #[command(subcommand)]
    Approve(approve::Command),
    /// Write, understand and sign the rules
    #[command(subcommand)]
    Policy(policy::Command),
    /// Add, update and remove signed sets of rules that a team shares
    #[command(subcommand)]
    Pack(pack::Command),
    Changes(changes::Args),
    Undo(undo::Args),
    Report(report::Args),
    Why(why::Args),
    View(view::Args),
    /// Read and check the raw record
    #[command(subcommand)]
    Log(log::Command),
    /// See and govern what is believed, across sessions
    #[command(subcommand)]
    Memory(memory::Command),
    /// Share sessions, holds and beliefs through PostgreSQL
    #[command(subcommand)]
    Team(team::Command),
    /// Lock invariants in CI, and check confidence against outcomes
    #[command(subcommand)]
    Harness(harness::Command),
    /// Run a bounded coding task: build, verify, review, human gate
    #[command(subcommand)]
    Work(work::Command),
    Completions(completions::Args),
    Man(man::Args),
}

/// The `lodestar` program.
pub fn main() -> ExitCode {
    sandbox::keep_lookups_inside();
    let name = std::env::args_os().next().unwrap_or_default();
    if name == sandbox::KEEPER {
        return sandbox::keep();
    }
    if let Some(ended) = crate::broker::git::stand_in::run(&name) {
        return ended;
    }
    Persistence::serve_with(&PostgresClient);
    crate::core::gate::protect::review_settings_with(&crate::hooks::settings::Review);
    let ui = &mut Ui::new();
    let result = match name.to_str() {
        Some(bridge::PROXY) => {
            serve(Watching::InThread);
            guard::proxy_job::run(ui)
        }
        Some(host::HOST) => {
            serve(Watching::InThread);
            host::serve().map_err(Into::into)
        }
        Some(WATCHER) => watch().map_err(Into::into),
        Some(takeover::TAKER) => takeover::serve().map_err(Into::into),
        _ => run(ui),
    };
    match result.and_then(|()| Ok(ui.flush()?)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => error.report(ui),
    }
}

fn run(ui: &mut Ui) -> Result<(), CommandError> {
    if let Some(answered) = completions::answer(ui) {
        return answered;
    }
    let words = || std::env::args_os().skip(1);
    let usual = guard::hook::Args::usual(words()).map(guard::Command::Hook);
    let cli = match usual.or_else(|| guard::shell::Args::usual(words()).map(guard::Command::Shell)) {
        Some(command) => Cli { command: Command::Guard(command) },
        None => Cli::try_parse().unwrap_or_else(|error| help::exit(ui, error)),
    };
    within_reach(ui, &cli.command)?;
    crate::team::Enrolment::use_own_command();
    match cli.command {
        Command::Init(args) => init::run(ui, &args),
        Command::Doctor(args) => doctor::run(ui, &args),
        Command::Demo(args) => demo::run(ui, &args),
        Command::Guard(command) => {
            serve(if matches!(command, guard::Command::Hook(_)) {
                Watching::InProcess
            } else {
                Watching::InThread
            });
            guard::run(ui, command)
        }
        Command::Runtime(command) => {
            serve(Watching::InThread);
            runtime::run(ui, command)
        }
        Command::Approve(command) => approve::run(ui, command),
        Command::Policy(command) => policy::run(ui, command),
        Command::Pack(command) => pack::run(ui, command),
        Command::Changes(args) => changes::run(ui, &args),
        Command::Undo(args) => undo::run(ui, &args),
        Command::Report(args) => report::run(ui, &args),
        Command::Why(args) => why::run(ui, &args),
        Command::View(args) => view::run(ui, args),
        Command::Log(command) => log::run(ui, command),
        Command::Memory(command) => memory::run(ui, command),
        Command::Team(command) => team::run(ui, command),
        Command::Harness(command) => harness::run(ui, command),
        Command::Work(command) => work::run(ui, command),
        Command::Completions(args) => completions::run(ui, &args),
        Command::Man(args) => man::run(ui, &args),
    }
}

/// In a sandbox, Lodestar's folder looks empty, so a command that reads it would say that all is well.
fn within_reach(ui: &mut Ui, command: &Command) -> Result<(), CommandError> {
    use guard::Command::{Caches, Exempt, Login, Logout, Resume, Stop};
    let home = std::env::var_os(sandbox::INSIDE).and_then(|_| Home::from_env().ok());
    let Some(home) = home.filter(|home| home.root().is_dir() && home.root().read_dir().is_err()) else {
        return Ok(());
    };
    let has_logs = || Project::here(&home).is_ok_and(|project| project.root.join(PROJECT_LOG_ROOT).is_dir());
    let fact = "this runs in Lodestar's sandbox, where its logs, keys and settings are out of reach";
    match command {
        Command::Report(_) | Command::Why(_) | Command::Log(_) if has_logs() => {}
        Command::Policy(_) | Command::Harness(_) | Command::Demo(_) => {}
        Command::Guard(Caches(_) | Exempt(_) | Login(_) | Logout(_) | Resume(_) | Stop(_))
        | Command::Init(_)
        | Command::Doctor(_)
        | Command::Approve(_)
        | Command::Report(_)
        | Command::Why(_)
        | Command::Log(_)
        | Command::View(_)
        | Command::Memory(_)
        | Command::Pack(_)
        | Command::Team(_)
        | Command::Work(_) => {
            let way = format!(
                "run it in your own terminal; an agent adds the comment `{ASKING}`, which asks the user"
            );
            return Err(CommandError::failed(fact).hint(way));
        }
        _ => return Ok(()),
    }
    ui.warn(format_args!("{fact}, so only the project's own files count"));
    Ok(())
}
