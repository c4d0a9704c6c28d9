use std::path::PathBuf;

use super::listen;
use super::serving::serve;
use crate::commands::{CommandError, Ui};
use crate::core::config::{ConfigError, Setup, Texts};
use crate::proxy::Launch;
use crate::proxy::relay::Face;
use crate::sandbox::bridge::ProxyJob;

/// Serve a config's MCP servers as one governed server, on stdin and stdout or over HTTP
#[derive(clap::Args)]
pub struct Args {
    /// The config that lists the servers [default: the project's accepted config]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    listen: listen::Args,
}

pub fn run(ui: &mut Ui, args: &Args, job: Option<ProxyJob>) -> Result<(), CommandError> {
    let named = args.config.as_deref();
    let setup = job.map_or_else(|| Setup::load(named), |job| job.setup(named))?;
    setup.packs.start_due_updates(&setup.home);
    let mut launches: Vec<_> =
        setup.config.downstream_servers.iter().map(|server| Launch::configured(server, &setup)).collect();
    if launches.is_empty() {
        if let Some(path) = setup.project.config.as_ref().filter(|_| !setup.has_own_config()) {
            Texts::read(path)?;
            return Err(ConfigError::NotAccepted(path.clone()).into());
        }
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
    serve(bound, ui, setup, face, &launches, r#"add "NAME": "${NAME}" to its `env`"#)
}
