use std::ffi::OsString;
use std::fs::File;
use std::io::{self, IsTerminal as _};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::termios::{self, OptionalActions, Termios};
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2, SIGWINCH};
use signal_hook::iterator::SignalsInfo;
use signal_hook::iterator::exfiltrator::WithRawSiginfo;

use super::exporting::Exporting;
use crate::bridge::{self, Rules, Run};
use crate::commands::allowances::Allowances;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::config::Setup;
use crate::core::sandbox::{self, Network, Sandbox, Signaller};
use crate::core::{process, text};
use crate::hooks::Client;
use crate::work::workers;

const PASSED_ON: [i32; 9] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH];

/// Run an agent, or any command, in the OS sandbox
///
/// It can write to the project, and cannot reach your keys and credentials, or change Lodestar's log and
/// rules. Hooks and proxies work inside. The exit status is the command's.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    allowed: Allowances,
    /// Pass it this variable, though it looks like a credential; `*` stands for any text
    #[arg(long, value_name = "NAME")]
    allow_env: Vec<String>,
    /// Whether it has the machine's network [default: open, or none with --allow-host]
    #[arg(long)]
    network: Option<Reach>,
    /// The agent whose own files and login it may use [default: by the command's name]
    #[arg(long)]
    client: Option<Client>,
    /// The rules [default: the project's accepted config, or else the built-in profile]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Leave out the opening line
    #[arg(short, long)]
    silent: bool,
    /// The command line
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Reach {
    Open,
    None,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let (program, arguments) = args.command.split_first().ok_or(CommandError::quiet(Exit::Usage))?;
    let mut setup = Setup::load(args.config.as_deref())?;
    setup.silent = args.silent;
    let client = args.client.or_else(|| client_of(program.as_ref()));
    let sandbox = args.sandbox(&setup, client)?;
    let models = client.map(|client| workers::provider_keys(client, &setup.home)).unwrap_or_default();
    let variables = bridge::variables(client, &[models, args.allow_env.clone()].concat());
    let mut command = Command::new(program);
    command.args(arguments).envs(variables.passed).current_dir(&setup.cwd);
    if let Some(kept) = &setup.kept {
        ui.warn(kept);
    }
    if !args.silent {
        let project = setup.places.project.to_string_lossy();
        let line = format!("sandbox for {project}; network: {}; {}", sandbox.network, setup.describe());
        ui.note(format_args!("lodestar: {}", text::one_line(&line)));
        if !variables.withheld.is_empty() {
            let names = variables.withheld.join(", ");
            ui.note(format_args!(
                "lodestar: kept back {}; `--allow-env NAME` passes one",
                text::one_line(&names)
            ));
        }
    }
    let exporting = Exporting::start(ui, &mut setup)?;
    let terminal = Terminal::held();
    let signals = SignalsInfo::<WithRawSiginfo>::new(
        PASSED_ON.into_iter().filter(|signal| !sandbox::is_ignored(*signal)),
    )?;
    let mut run = Run::start(
        Rules::for_command(setup, &command),
        sandbox,
        &command,
        [(); 3].map(|()| Stdio::inherit()),
    )?;
    run.confined.pauses_with_command = File::open("/dev/tty").is_ok();
    pass_signals_on(signals, run.confined.signaller()?)?;
    run.confined.wait_telling(None, &mut |path| warn_of(ui, path))?;
    // An agent may have drawn over what a terminal was told.
    let told = if io::stderr().is_terminal() { 0 } else { run.set_aside().len() };
    let status = run.wait(None)?.ok_or(CommandError::quiet(Exit::Failed))?;
    terminal.into_iter().for_each(|terminal| terminal.take_back(status.code().is_none()));
    run.set_aside().iter().skip(told).for_each(|path| warn_of(ui, path));
    drop((run, exporting));
    process::end_as(status)
}

fn warn_of(ui: &mut Ui, set_aside: &Path) {
    ui.warn(format_args!(
        "a file that would be obeyed outside the sandbox appeared while it ran, and is now {}; even if you made \
         it, read it before you rename it, once the sandbox has ended",
        text::one_line(&set_aside.to_string_lossy())
    ));
}

impl Args {
    fn sandbox(&self, setup: &Setup, client: Option<Client>) -> Result<Sandbox, CommandError> {
        let mut sandbox = Sandbox::new(setup)?;
        sandbox.network = match (self.network, self.allowed.allow_host.is_empty()) {
            (Some(Reach::Open), false) => {
                let error = CommandError::new(Exit::Usage, "an open network cannot be limited to some hosts");
                return Err(error.hint("leave out `--network open`"));
            }
            (Some(Reach::None), _) | (None, false) => Network::None,
            (Some(Reach::Open) | None, true) => Network::Open,
        };
        if let Some(client) = client {
            sandbox.agent(client.name(), &setup.cwd);
        }
        sandbox.project(&setup.places.project, &setup.cwd)?;
        self.allowed.open(&mut sandbox, &setup.cwd)?;
        Ok(sandbox)
    }
}

fn client_of(program: &Path) -> Option<Client> {
    match program.file_name()?.to_str()? {
        "claude" => Some(Client::ClaudeCode),
        "cursor-agent" => Some(Client::Cursor),
        name => clap::ValueEnum::from_str(name, false).ok(),
    }
}

/// This process outlasts every signal that the command could, and ends when the command does.
fn pass_signals_on(mut signals: SignalsInfo<WithRawSiginfo>, mut command: Signaller) -> io::Result<()> {
    std::thread::Builder::new().spawn(move || {
        // When a terminal closes, only the leader of its session is told.
        let is_news =
            |signal: &libc::siginfo_t| signal.si_signo == SIGHUP || !sandbox::is_from_terminal(signal);
        signals.forever().filter(is_news).for_each(|signal| command.send(signal.si_signo));
    })?;
    Ok(())
}

/// The terminal, as it was before the command had it.
struct Terminal(File, Termios);

impl Terminal {
    /// `None` unless this process is in its foreground.
    fn held() -> Option<Self> {
        let file = File::open("/dev/tty").ok()?;
        let modes = termios::tcgetattr(&file).ok()?;
        (termios::tcgetpgrp(&file).ok()? == rustix::process::getpgrp()).then_some(Self(file, modes))
    }

    /// A command that was killed had no chance to restore the modes.
    fn take_back(self, was_killed: bool) {
        let Ok(group) = termios::tcgetpgrp(&self.0) else { return };
        if rustix::process::test_kill_process_group(group).is_err() {
            sandbox::take_terminal(&self.0);
        }
        if was_killed && termios::tcgetpgrp(&self.0) == Ok(rustix::process::getpgrp()) {
            let _ = termios::tcsetattr(&self.0, OptionalActions::Now, &self.1);
        }
    }
}
