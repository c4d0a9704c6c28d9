use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::exporting::Exporting;
use super::foreground::{Terminal, pass_signals_on};
use crate::commands::allowances::Allowances;
use crate::commands::words::OneOf;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::config::{Reach, SandboxConfig, Setup};
use crate::core::model::hosts::Host;
use crate::core::util::{process, text};
use crate::hooks::settings::{App, users_sources};
use crate::hooks::variables::variables;
use crate::hooks::{Client, SERVICES};
use crate::sandbox::bridge::{Run, Setups};
use crate::sandbox::{Intent, Network, Sandbox};
use crate::work::workers;

/// How soon the user hears of what a command has left.
const TELLING: std::time::Duration = std::time::Duration::from_millis(100);

/// Run an agent, or any command, in the OS sandbox
///
/// It can write to the project, and cannot reach your keys and credentials, or change Lodestar's log and
/// rules. Hooks and proxies work inside. The exit status is the command's.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    allowed: Allowances,
    /// Pass it this variable, though it looks like a credential; `*` stands for any text
    #[arg(long, value_name = "NAME", value_parser = crate::core::config::variable_name)]
    allow_env: Vec<String>,
    /// How much of the network it has [default: brokered, or none with --allow-host]
    #[arg(long, value_parser = OneOf::new([Reach::Brokered, Reach::Open, Reach::None], Reach::word))]
    network: Option<Reach>,
    /// The agent whose own files and login it may use [default: by the command's name]
    #[arg(long)]
    client: Option<Client>,
    /// The rules [default: your config and the project's]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Leave out the opening line
    #[arg(short, long)]
    silent: bool,
    /// The command line
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let (program, arguments) = args.command.split_first().ok_or(CommandError::quiet(Exit::Usage))?;
    let mut setup = Setup::load(args.config.as_deref())?;
    setup.silent = args.silent;
    args.add_to(&mut setup.config.sandbox)?;
    args.check_bounds(&setup)?;
    let client = args.client.or_else(|| client_of(program.as_ref()));
    let mut sandbox = args.sandbox(&setup, client)?;
    let words: Vec<_> = args.command.iter().map(OsString::as_os_str).collect();
    let reserved = sandbox.make_room(&Intent::of(&setup, &words, &setup.cwd).trees);
    let models = client.map(|client| workers::provider_keys(client, &setup.home)).unwrap_or_default();
    let variables = variables(client, &[models, setup.config.sandbox.allow_env.clone()].concat());
    let mut command = Command::new(program);
    command.args(arguments).envs(variables.passed).current_dir(&setup.cwd);
    if let Some(kept) = setup.kept() {
        ui.warn(kept);
    }
    if !args.silent {
        let project = setup.places.project.to_string_lossy();
        let line = format!("sandbox for {project}; network: {}; {}", sandbox.network, setup.describe());
        ui.note(format_args!("lodestar: {}", text::one_line(&line)));
        if !variables.withheld.is_empty() {
            let names = variables.withheld.join(", ");
            let way = match setup.packs.closing_variables() {
                Some(pack) => format!("only the pack {} can pass one", pack.label()),
                None => "`--allow-env NAME` passes one".to_owned(),
            };
            ui.note(text::one_line(&format!("lodestar: kept back {names}; {way}")));
        }
    }
    let exporting = Exporting::start(ui, &mut setup)?;
    let terminal = Terminal::held();
    let signals = crate::sandbox::catch_signals()?;
    let mut run = Run::start(
        Setups::for_command(setup, &command),
        sandbox,
        &command,
        [(); 3].map(|()| Stdio::inherit()),
        SERVICES,
    )?;
    run.confined.pauses_with_command = File::open("/dev/tty").is_ok();
    pass_signals_on(signals, run.confined.signaller()?)?;
    let mut left = Vec::new();
    let status = loop {
        if let Some(status) = run.wait(Some(TELLING))? {
            break status;
        }
        left.extend(run.aftermath().take().into_iter().inspect(|left| ui.warn(left)));
    };
    terminal.into_iter().for_each(|terminal| terminal.take_back(status.code().is_none()));
    // An agent may have drawn over what a terminal was told.
    left.retain(|_| io::stderr().is_terminal());
    left.into_iter().chain(run.aftermath().take()).for_each(|left| ui.warn(left));
    run.recorder().take_all_refusals().iter().for_each(|words| ui.note(text::lines(words)));
    drop((run, exporting, reserved));
    process::end_as(status)
}

impl Args {
    /// The flags add to the saved settings.
    fn add_to(&self, saved: &mut SandboxConfig) -> Result<(), CommandError> {
        if self.network == Some(Reach::Open) && !self.allowed.allow_host.is_empty() {
            let error = CommandError::new(Exit::Usage, "an open network cannot be limited to some hosts");
            return Err(error.hint("leave out `--network open`"));
        }
        let limited = (!self.allowed.allow_host.is_empty()).then_some(Reach::None);
        saved.network = self.network.or(limited).or(saved.network);
        saved.allow_hosts.extend(self.allowed.allow_host.iter().cloned());
        saved.allow_env.extend(self.allow_env.iter().cloned());
        Ok(())
    }

    /// Flags may open no more than a config could.
    fn check_bounds(&self, setup: &Setup) -> Result<(), CommandError> {
        let mut asked = setup.config.sandbox.clone();
        asked.allow_read.extend(self.allowed.allow_read.iter().map(|path| path.display().to_string()));
        asked.allow_write.extend(self.allowed.allow_write.iter().map(|path| path.display().to_string()));
        let mut bounded = asked.clone();
        setup.packs.bound_sandbox(&mut bounded);
        if !asked.widens(&bounded) {
            return Ok(());
        }
        let fact = "these flags would open the sandbox further than a pack allows";
        Err(CommandError::new(Exit::NotAuthorised, fact).hint("`lodestar pack list` shows the packs"))
    }

    fn sandbox(&self, setup: &Setup, client: Option<Client>) -> Result<Sandbox, CommandError> {
        let mut sandbox = Sandbox::for_project(setup)?;
        if let Some(client) = client {
            sandbox.agent(client.name(), &setup.cwd);
        }
        if let Network::Brokered(allowed) = &mut sandbox.network {
            allowed.extend(own_hosts(setup, client).iter().filter_map(|host| host.parse().ok()));
        }
        self.allowed.open_paths(&mut sandbox, &setup.cwd)?;
        Ok(sandbox)
    }
}

/// The agent's model, and the remote servers that the user has given it. A project's own settings may have come
/// with the repository, and do not count.
fn own_hosts(setup: &Setup, client: Option<Client>) -> Vec<String> {
    let sources = client.into_iter().flat_map(|client| users_sources(App::Agent(client), &setup.places));
    let entries = sources.flat_map(|source| source.read().unwrap_or_default());
    let urls =
        entries.filter_map(|entry| entry.remote(&setup.config).and_then(|server| server.url).or(entry.url));
    let urls = urls.chain(setup.config.downstream_servers.iter().filter_map(|server| server.url.clone()));
    let servers = urls.filter_map(|url| Host::and_port_of(&url)).map(|(host, port)| host.with_port(port));
    servers.chain(client.into_iter().flat_map(|client| workers::model_hosts(client, &setup.home))).collect()
}

fn client_of(program: &Path) -> Option<Client> {
    match program.file_name()?.to_str()? {
        "claude" => Some(Client::ClaudeCode),
        "cursor-agent" => Some(Client::Cursor),
        name => clap::ValueEnum::from_str(name, false).ok(),
    }
}
