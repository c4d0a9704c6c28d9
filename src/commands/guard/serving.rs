//! Running a proxy, for `guard wrap` and `guard mcp-proxy` alike.

use std::time::Duration;

use super::exporting::Exporting;
use super::listen;
use crate::commands::{CommandError, Ui};
use crate::core::config::Setup;
use crate::core::util::text;
use crate::proxy::relay::Face;
use crate::proxy::{Launch, ServeError, stdio};
use crate::prune::Retention;

/// With no address, it serves the standard streams. `remedy` says how to give a server a variable
/// that was withheld.
pub fn serve(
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
    bound_logs(ui, &setup);
    if let Some(address) = address {
        let setup_for_days = setup.clone();
        // It may run for months. Without the thread, the next door to start prunes.
        let _ = std::thread::Builder::new().spawn(move || {
            loop {
                std::thread::sleep(Duration::from_hours(25));
                bound_logs(&mut Ui::new(), &setup_for_days.reloaded().unwrap_or(setup_for_days.clone()));
            }
        });
        return address.serve(ui, setup, launches);
    }
    stdio::serve(setup, face, launches).map_err(|error| match error {
        ServeError::Session(error) => error.into(),
        ServeError::Streams(_) | ServeError::NoServer(_) => CommandError::failed(error),
    })
}

/// Starts the daily pruning if that is due, and says what is about to go.
pub fn bound_logs(ui: &mut Ui, setup: &Setup) {
    if let Some(warning) = Retention::of(setup).warning() {
        ui.note(format_args!("lodestar: {warning}"));
    }
    Retention::start_if_due(setup, setup.fixed_session().as_ref());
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
