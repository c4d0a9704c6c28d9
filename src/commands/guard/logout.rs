use std::path::PathBuf;

use serde_json::json;

use super::remote::{find, open};
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui, progress};
use crate::core::config::Setup;
use crate::proxy::oauth;

/// Forget the login to a remote MCP server, and ask its issuer to revoke the tokens
#[derive(clap::Args)]
pub struct Args {
    /// Its name, in the config or a client's settings, or its URL
    server: String,
    /// The config that lists it [default: the project's accepted config]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let server = find(&args.server, &Setup::load(args.config.as_deref())?)?;
    let (name, store) = (&server.name, open(&server)?.1);
    if store.read().is_ok_and(|record| record.is_none()) {
        return Err(CommandError::new(Exit::NotFound, format_args!("there is no login to {name}"))
            .hint("`lodestar guard login` lists the logins"));
    }
    let is_revoked = progress::during("Revoking the tokens", || oauth::log_out(&store))?;
    let rest = if is_revoked {
        "Its tokens are revoked."
    } else {
        "Its tokens are deleted here, and were not revoked."
    };
    let done = json!({"server": name, "revoked": is_revoked});
    Ok(ui.done(args.format, done, format_args!("Logged out of {name}. {rest}"))?)
}
