//! Sending a long-running door's sessions to a collector, if its config asks for that.

use std::time::Duration;

use crate::commands::{CommandError, Ui};
use crate::core::config::Setup;
use crate::core::log::Follower;
use crate::core::util::text;
use crate::export::{self, Endpoint, Options, Variables, Wanted};

/// How long a door that is leaving waits for its last spans to be taken.
const LAST_SPANS: Duration = Duration::from_secs(3);

/// Dropping it, after the door has closed its sessions, sends what is left.
pub struct Exporting(Option<Follower>);

impl Exporting {
    pub fn start(ui: &mut Ui, setup: &mut Setup) -> Result<Self, CommandError> {
        let Some(config) = setup.config.export.clone() else { return Ok(Self(None)) };
        let wanted = Wanted { url: config.endpoint, protocol: config.protocol, headers: Vec::new() };
        // A mistake in the config stops the door. One in variables, which other programs share, does not.
        Endpoint::for_traces(wanted.clone(), &Variables::default())?;
        let (variables, ceiling) = (Variables::from_env(), config.sensitivity_ceiling);
        if let Some(variable) = variables.disabled_by() {
            ui.note(format_args!("lodestar: not exporting, because {variable} says so"));
            return Ok(Self(None));
        }
        let started = Endpoint::for_traces(wanted, &variables).and_then(|endpoint| {
            let address = endpoint.to_string();
            Ok((export::follow(endpoint, Options::new(ceiling, &variables), &variables, tell)?, address))
        });
        variables.take_warnings().iter().for_each(|warning| tell(warning));
        match &started {
            Ok((follower, address)) => {
                if !setup.silent {
                    ui.note(format_args!("lodestar: exporting to {address}, with content up to {ceiling}"));
                }
                setup.add_tap(follower.tap());
            }
            Err(error) => {
                tell(&format!("not exporting: {error}; `lodestar log export --send` can send it later"))
            }
        }
        Ok(Self(started.ok().map(|(follower, _)| follower)))
    }
}

impl Drop for Exporting {
    fn drop(&mut self) {
        if self.0.take().is_some_and(|follower| !follower.finish(LAST_SPANS)) {
            tell("some spans were not exported; `lodestar log export --send` sends the session again");
        }
    }
}

fn tell(news: &str) {
    Ui::new().note(format_args!("lodestar: {}", text::one_line(news)));
}
