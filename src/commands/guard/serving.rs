//! Running a proxy, for `guard wrap` and `guard mcp-proxy` alike.

use super::exporting::Exporting;
use super::listen;
use crate::commands::{CommandError, Ui};
use crate::core::config::Setup;
use crate::core::util::text;
use crate::proxy::relay::Face;
use crate::proxy::{Launch, ServeError, stdio};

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
