use std::path::PathBuf;

use super::exporting::Exporting;
use super::listen;
use crate::bridge::Errand;
use crate::commands::{CommandError, Ui};
use crate::core::config::Setup;
use crate::core::text;
use crate::proxy::relay::Face;
use crate::proxy::{Launch, ServeError, stdio};

/// Serve a config's MCP servers as one governed server, on stdin and stdout or over HTTP
#[derive(clap::Args)]
pub struct Args {
    /// The config that lists the servers [default: the project's accepted config]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    listen: listen::Args,
}

pub fn run(ui: &mut Ui, args: &Args, errand: Option<Errand>) -> Result<(), CommandError> {
    let named = args.config.as_deref();
    let setup = errand.map_or_else(|| Setup::load(named), |errand| errand.setup(named))?;
    let mut launches: Vec<_> =
        setup.config.downstream_servers.iter().map(|server| Launch::configured(server, &setup)).collect();
    if launches.is_empty() {
        let cause = match setup.config_path() {
            Some(path) => format!("{} has no `downstream_servers`", path.display()),
            None => "there is no config to name the servers".to_owned(),
        };
        let hint =
            "list them in the file given to `--config`, or govern one with `lodestar guard wrap -- COMMAND`";
        return Err(CommandError::failed(cause).hint(hint));
    }
    let face = Face::Joint(setup.config.tool_names);
    let bound = args.listen.bind(&setup, &mut launches)?;
    serve_on(bound, ui, setup, face, &launches, r#"add "NAME": "${NAME}" to its `env`"#)
}

/// `remedy` says how to give a server a variable that was withheld.
pub(super) fn serve(
    ui: &mut Ui,
    setup: Setup,
    face: Face,
    launches: &[Launch],
    remedy: &str,
) -> Result<(), CommandError> {
    serve_on(None, ui, setup, face, launches, remedy)
}

/// With no address, it serves the standard streams.
fn serve_on(
    address: Option<listen::Bound>,
    ui: &mut Ui,
    mut setup: Setup,
    face: Face,
    launches: &[Launch],
    remedy: &str,
) -> Result<(), CommandError> {
    if !setup.silent {
        announce(ui, &setup, launches, remedy);
    }
    let _exporting = Exporting::start(ui, &mut setup)?;
    if let Some(address) = address {
        return address.serve(ui, setup, launches);
    }
    stdio::serve(setup, face, launches).map_err(|error| match error {
        ServeError::Session(error) => error.into(),
        ServeError::Streams(_) | ServeError::NoServer(_) => CommandError::failed(error),
    })
}

fn announce(ui: &mut Ui, setup: &Setup, launches: &[Launch], remedy: &str) {
    ui.note(format_args!("lodestar: {}", text::one_line(&setup.describe())));
    for Launch { config, environment, .. } in launches {
        if let Some(environment) =
            environment.as_ref().ok().filter(|environment| !environment.withheld.is_empty())
        {
            let (server, names) = (&config.name, environment.withheld.join(", "));
            ui.note(format_args!(
                "lodestar: withheld from {server}: {}; to pass one on, {remedy}",
                text::one_line(&names)
            ));
        }
    }
}
