use std::os::unix::process::CommandExt as _;
use std::path::PathBuf;

use super::dry_run::list_rules;
use super::serving::serve;
use super::wrap_output::Follower;
use crate::commands::approve::prompt::Prompter;
use crate::commands::words::OneOf;
use crate::commands::{CommandError, Ui, when};
use crate::core::config::agent_wall::AuditFile;
use crate::core::config::{Exemption, Project, Protocol, Setup};
use crate::core::gate::Rulebook;
use crate::core::home::Home;
use crate::core::model::ServerName;
use crate::core::util::files::FileError;
use crate::proxy::relay::Face;
use crate::proxy::remote::RemoteFlags;
use crate::proxy::{Launch, wrapped_server};
use crate::sandbox::bridge::ProxyJob;

/// Govern one MCP server, leaving its identity and tool names as they are
#[derive(clap::Args)]
pub struct Args {
    /// A config or an Agent Wall file [default: $AGENT_WALL_CONFIG, or else your config and
    /// the project's]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The server's name in rules and logs [default: its package, file or host name]
    #[arg(long)]
    name: Option<ServerName>,
    /// Pass this variable on even if it looks like another program's credential; `*` is a wildcard
    #[arg(long = "allow-env", value_name = "NAME", value_parser = variable_name)]
    variables: Vec<String>,
    /// The era of MCP that the server speaks [default: auto]
    #[arg(long, value_name = "ERA", value_parser = OneOf::new([Protocol::Auto, Protocol::Legacy, Protocol::Stateless], Protocol::word))]
    protocol: Option<Protocol>,
    /// How long a held call waits for a person: milliseconds, or with a unit [default: the config's]
    #[arg(long, value_name = "MS", value_parser = when::hold_ms)]
    approval_timeout: Option<u64>,
    /// Ask on this terminal about holds below L4
    #[arg(long)]
    prompt: bool,
    /// Also append each verdict to this file, as Agent Wall does [default: $AGENT_WALL_LOG]
    #[arg(short, long, value_name = "FILE")]
    log_file: Option<PathBuf>,
    /// Leave out the opening lines and the closing totals
    #[arg(short, long)]
    silent: bool,
    /// List the rules, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Run the server in a sandbox that allows only what its tools' grades say
    #[arg(long, conflicts_with = "address")]
    confine: bool,
    /// Also offer the agent `remember` and `recall`, a governed memory
    #[arg(long)]
    memory: bool,
    /// Send the session, as it goes, to the OpenTelemetry collector that the config or $OTEL_EXPORTER_OTLP_ENDPOINT names
    #[arg(long)]
    export: bool,
    /// Serve the live dashboard for as long as the server runs
    #[arg(short, long)]
    dashboard: bool,
    /// The dashboard's port; implies --dashboard [default: 61100, or any if that is taken]
    #[arg(long, value_name = "N")]
    dashboard_port: Option<u16>,
    #[command(flatten)]
    remote: RemoteFlags,
    /// The server's command line
    #[arg(required_unless_present_any = ["dry_run", "address"], trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub fn run(ui: &mut Ui, args: &Args, job: Option<ProxyJob>) -> Result<(), CommandError> {
    let mut setup = args.setup(job)?;
    if args.dry_run {
        Rulebook::new(&setup)?;
        return Ok(list_rules(ui, &setup)?);
    }
    if let Some((program, words)) = args.command.split_first().filter(|_| is_exempt(&setup)) {
        let error = std::process::Command::new(program).args(words).exec();
        return Err(CommandError::failed(format_args!("`{program}` could not be started: {error}")));
    }
    setup.silent = args.silent;
    let audit = args.audit_file(&setup)?;
    let follower = Follower::attach(&mut setup, audit);
    let remote = args.remote.server(&setup.config, args.name.as_ref());
    let mut server =
        remote.unwrap_or_else(|| wrapped_server(&setup.config, args.name.as_ref(), &args.command));
    server.protocol = args.protocol.unwrap_or(server.protocol);
    if args.confine {
        server.confine.get_or_insert_default();
    }
    let mut launch = Launch::wrapped(&server, &args.variables, &setup);
    if args.export {
        setup.config.export.get_or_insert_default();
    }
    if let (Some(_), Ok(environment)) = (&setup.config.export, &mut launch.environment) {
        environment.withhold("OTEL_EXPORTER_OTLP_*HEADERS", &args.variables);
    }
    let (name, memory) = (server.name.clone(), args.memory);
    let setup = setup.adjusted(move |config| {
        config.memory.tools |= memory;
        config.downstream_servers.retain(|other| other.name != server.name);
        config.downstream_servers.push(server.clone());
    });
    setup.config.memory.clash_with(&name).map_or(Ok(()), |clash| Err(CommandError::failed(clash)))?;
    if args.dashboard || args.dashboard_port.is_some() {
        crate::commands::view::beside(ui, &setup, args.dashboard_port)?;
    }
    let (setup, _prompter) = args.holding(ui, setup);
    serve(None, ui, setup, Face::Transparent, &[launch], "add `--allow-env NAME` before the `--`")?;
    follower.lock().map_or(Ok(()), |follower| follower.finish(ui, args.silent))
}

impl Args {
    /// How held calls wait, and who is asked.
    fn holding(&self, ui: &mut Ui, mut setup: Setup) -> (Setup, Option<Prompter>) {
        if let Some(timeout) = self.approval_timeout {
            setup = setup.adjusted(move |config| config.approval_timeout_ms = timeout);
        }
        match self.prompt.then(|| Prompter::start(setup.clone())) {
            Some(Ok((setup, prompter))) => return (setup, Some(prompter)),
            Some(Err(_)) => {
                ui.warn("--prompt has no terminal to ask on, so every hold needs `lodestar approve grant`")
            }
            None => {}
        }
        (setup, None)
    }

    fn setup(&self, job: Option<ProxyJob>) -> Result<Setup, CommandError> {
        let named = self.config.clone().or_else(|| variable("AGENT_WALL_CONFIG"));
        if let Some(job) = job {
            let home = Home::from_env()?;
            let project = Project::here(&home)?;
            let wall = project
                .clone()
                .with_agent_wall(&home)
                .config
                .filter(|file| project.config.as_ref() != Some(file));
            return Ok(job.setup(named.or(wall).as_deref())?);
        }
        if named.is_some() {
            return Ok(Setup::load(named.as_deref())?);
        }
        let home = Home::from_env()?;
        let project = Project::here(&home)?.with_agent_wall(&home);
        Ok(Setup::found(home, project)?)
    }

    fn audit_file(&self, setup: &Setup) -> Result<Option<AuditFile>, FileError> {
        let path = self.log_file.clone().or_else(|| variable("AGENT_WALL_LOG"));
        let key = setup.config.agent_wall.as_ref().and_then(|wall| wall.signing_key.clone());
        path.map(|path| AuditFile::create(setup.cwd.join(path), key)).transpose()
    }
}

/// A config that is named, or a sandbox, is asked for in so many words, and applies in any folder.
fn is_exempt(setup: &Setup) -> bool {
    setup.named.is_none() && setup.guest.is_none() && Exemption::covering(&setup.home, &setup.cwd).is_some()
}

fn variable_name(text: &str) -> Result<String, &'static str> {
    if text.contains('=') {
        Err("give only the name, and set its value in the client's entry")
    } else {
        Ok(text.to_owned())
    }
}

/// A client's config often sets a variable to nothing in order to unset it.
fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}
