//! The options of `guard mcp-proxy` that serve it over HTTP.

use serde::Serialize;

use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::config::Setup;
use crate::core::gate::Rulebook;
use crate::net::access::Token;
use crate::proxy::Launch;
use crate::proxy::listen::{Listener, TOKEN_VARIABLE};

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Serve many clients at http://ADDR/mcp. ADDR is HOST:PORT, or a port on 127.0.0.1; port 0 picks
    /// one. Clients send the token in $LODESTAR_LISTEN_TOKEN, or else the one that is printed
    #[arg(long, value_name = "ADDR")]
    listen: Option<String>,
    /// A reverse proxy in front ends TLS: allow any ADDR, and any host name
    #[arg(long, requires = "listen")]
    behind_tls: bool,
    /// Print the address, and any token made, as JSON
    #[arg(long, requires = "listen")]
    json: bool,
}

pub struct Bound {
    listener: Listener,
    json: JsonFlag,
}

#[derive(Serialize)]
struct Announcement<'a> {
    url: String,
    /// Only one that was made for this run.
    token: Option<&'a str>,
}

impl Args {
    /// Takes the address, if there is one. Sessions open only as clients come, so what would fail
    /// every one of them fails here.
    pub fn bind(&self, setup: &Setup, launches: &mut [Launch]) -> Result<Option<Bound>, CommandError> {
        let Some(address) = &self.listen else { return Ok(None) };
        Rulebook::new(setup)?;
        let listener = Listener::bind(address, self.behind_tls, setup)?;
        // Nobody should be advised to give a server one of these.
        let tokens = &setup.config.listen.tokens;
        let is_token = |name: &str| name == TOKEN_VARIABLE || tokens.values().any(|own| own.0 == name);
        for environment in launches.iter_mut().filter_map(|launch| launch.environment.as_mut().ok()) {
            environment.withheld.retain(|name| !is_token(name));
        }
        Ok(Some(Bound { listener, json: JsonFlag { json: self.json } }))
    }
}

impl Bound {
    pub fn serve(self, ui: &mut Ui, setup: Setup, launches: &[Launch]) -> Result<(), CommandError> {
        let token = self.listener.made_token().map(Token::reveal);
        ui.show(
            self.json,
            &Announcement { url: self.listener.url(), token },
            |ui, Announcement { url, token }| {
                ui.line(format_args!("Listening on {url}"))?;
                token.map_or(Ok(()), |token| ui.line(format_args!("Authorization: Bearer {token}")))
            },
        )?;
        ui.flush()?;
        if token.is_some() {
            ui.note(format_args!(
                "lodestar: the token is new on every run; to keep one, set {TOKEN_VARIABLE}"
            ));
        }
        Ok(self.listener.serve(setup, launches)?)
    }
}
