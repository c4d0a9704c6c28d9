use std::sync::Arc;

use serde_json::json;

use super::logs::LogArgs;
use super::ui::JsonFlag;
use super::{CommandError, Ui};
use crate::core::config::Setup;
use crate::core::home::Home;
use crate::core::log::Logs;
use crate::view::{Dashboard, ViewError};

/// How many of a team's latest sessions are listed, beside those that hold a call.
const FOLLOWED_SESSIONS: u32 = 20;

/// Serve the live dashboard on this machine. It can stop agents, but not resume or approve
#[derive(clap::Args)]
pub struct Args {
    /// The session to open on, by its id or a unique prefix [default: the latest]
    session: Option<String>,
    /// The port on 127.0.0.1; 0 picks one [default: 61100, or any if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, Args { session, port, logs, format }: Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let first = logs.session_anywhere(&home, session.as_deref());
    let first = if session.is_some() { Some(first?) } else { first.ok() };
    let dashboard = bind(port, "--port")?;
    let url = dashboard.url(first.as_ref());
    ui.done(format, json!({"url": url}), &url)?;
    ui.note("Open this address in a browser. Whoever has it can read your logs. Ctrl-C ends the dashboard.");
    let logs = Arc::new(logs);
    let (own_home, store_home, store_logs) = (home.clone(), home.clone(), Arc::clone(&logs));
    let follower = logs.follow(&home, FOLLOWED_SESSIONS, first.filter(|place| place.is_copy(&home)));
    let find_logs = move || {
        let mut found = logs.everywhere(&own_home).map_err(|error| error.to_string())?;
        super::team::add_followed(follower.as_ref(), &mut found);
        Ok(found)
    };
    dashboard
        .serve(home, Box::new(find_logs), Box::new(move |place| store_logs.store(&store_home, place)))
        .map_err(CommandError::failed)
}

/// Serves a door's project on a thread of its own, which shares nothing with the door but the log files.
pub(super) fn beside(ui: &mut Ui, setup: &Setup, port: Option<u16>) -> Result<(), CommandError> {
    let dashboard = bind(port, "--dashboard-port")?;
    ui.note(format_args!("lodestar: dashboard at {}", dashboard.url(None)));
    let (home, logs) =
        (setup.home.clone(), Logs { roots: vec![setup.log_root()], project: Some(setup.project_id()) });
    std::thread::spawn(move || {
        if let Err(error) = dashboard.serve(home, Box::new(move || Ok(logs.clone())), Box::new(|_| None)) {
            Ui::new().warn(error);
        }
    });
    Ok(())
}

fn bind(port: Option<u16>, flag: &str) -> Result<Dashboard, CommandError> {
    let explain =
        |error: ViewError| CommandError::failed(error).hint(format_args!("`{flag} 0` picks a free port"));
    Dashboard::bind(port).map_err(explain)
}
