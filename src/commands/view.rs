use std::sync::Arc;

use serde_json::json;

use super::logs::LogArgs;
use super::ui::JsonFlag;
use super::{CommandError, Ui};
use crate::core::approval::signing::Origin;
use crate::core::config::Setup;
use crate::core::firewall::memory::store::Store;
use crate::core::home::Home;
use crate::core::log::{Logs, Place};
use crate::team::Follower;
use crate::view::{DEFAULT_PORT, Dashboard, Sources, ViewError};

/// How many of a team's latest sessions are listed, beside those that hold a call.
const FOLLOWED_SESSIONS: u32 = 20;

/// Serve the live dashboard on this machine. It can stop agents, and approve with a passkey
#[derive(clap::Args)]
pub struct Args {
    /// The session to open on, by its id or a unique prefix [default: the latest]
    session: Option<String>,
    /// The port on localhost; 0 picks one [default: 61100, or any if that is taken]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// The https:// address at which your own tunnel or reverse proxy serves that port, for a phone
    #[arg(long, value_name = "URL")]
    public_url: Option<Origin>,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

/// This user's logs, and their team's.
struct Everywhere {
    logs: LogArgs,
    home: Home,
    follower: Option<Follower>,
}

pub fn run(ui: &mut Ui, Args { session, port, public_url, logs, format }: Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let first = logs.session_anywhere(&home, session.as_deref());
    let first = if session.is_some() { Some(first?) } else { first.ok() };
    let mut dashboard = bind(ui, port, public_url, "--port")?;
    dashboard.open.project = logs.project.clone();
    dashboard.open.root = logs.everywhere(&home)?.roots.pop().filter(|_| logs.log_root.is_some());
    // It can still be watched and stopped where the home cannot be written to.
    let _listed = dashboard.publish(&home).inspect_err(|error| ui.warn(error));
    let url = dashboard.url(&dashboard.open.local, first.as_ref());
    let public = dashboard.open.public.as_ref().map(|origin| dashboard.url(origin, first.as_ref()));
    let lines = public.as_ref().map_or_else(|| url.clone(), |public| format!("{url}\n{public}"));
    ui.done(format, json!({"url": url, "public_url": public}), lines)?;
    ui.note("Open this address in a browser. Whoever has it can read your logs. Ctrl-C ends the dashboard.");
    if first.is_none() {
        logs.warn_if_none_fit(ui, &home)?;
    }
    let follower = logs.follow(&home, FOLLOWED_SESSIONS, first.filter(|place| place.is_copy(&home)));
    dashboard.serve(home.clone(), Everywhere { logs, home, follower }).map_err(CommandError::failed)
}

impl Sources for Everywhere {
    fn logs(&self) -> Result<Logs, String> {
        let mut found = self.logs.everywhere(&self.home).map_err(|error| error.to_string())?;
        super::team::add_followed(self.follower.as_ref(), &mut found);
        Ok(found)
    }

    fn outage(&self) -> Option<String> {
        self.follower.as_ref()?.trouble()
    }

    fn store(&self, place: &Place) -> Option<Arc<dyn Store>> {
        self.logs.store(&self.home, place)
    }

    fn send_answers(&self, place: &Place) -> Result<(), String> {
        super::team::post_answers(place, &self.home).map_err(|error| error.to_string())
    }
}

/// Serves a door's project on a thread of its own, which shares nothing with the door but the log files.
pub(super) fn beside(ui: &mut Ui, setup: &Setup, port: Option<u16>) -> Result<(), CommandError> {
    let mut dashboard = bind(ui, port, None, "--dashboard-port")?;
    (dashboard.open.project, dashboard.open.root) = (Some(setup.project_id()), Some(setup.log_root()));
    let listed = dashboard.publish(&setup.home).inspect_err(|error| ui.warn(error));
    ui.note(format_args!("lodestar: dashboard at {}", dashboard.url(&dashboard.open.local, None)));
    let (home, logs) =
        (setup.home.clone(), Logs { roots: vec![setup.log_root()], project: Some(setup.project_id()) });
    std::thread::spawn(move || {
        let _listed = listed;
        if let Err(error) = dashboard.serve(home, logs) {
            Ui::new().warn(error);
        }
    });
    Ok(())
}

fn bind(
    ui: &mut Ui,
    port: Option<u16>,
    public: Option<Origin>,
    flag: &str,
) -> Result<Dashboard, CommandError> {
    let explain =
        |error: ViewError| CommandError::failed(error).hint(format_args!("`{flag} 0` picks a free port"));
    let dashboard = Dashboard::bind(port, public).map_err(explain)?;
    if port.is_none() && dashboard.open.local.local_port() != Some(DEFAULT_PORT) {
        ui.warn(format_args!(
            "another program has port {DEFAULT_PORT}; use a passkey there only if that is a dashboard of yours"
        ));
    }
    Ok(dashboard)
}
