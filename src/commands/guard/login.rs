use std::io::{self, IsTerminal as _};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::Serialize;
use url::Url;

use super::remote::{find, open, unusable};
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::config::{OAuthConfig, Setup};
use crate::core::home::Home;
use crate::core::model::{ServerName, Time};
use crate::core::util::text;
use crate::proxy::oauth::{Flow, Record, Standing, Store};
use crate::proxy::remote::{Endpoint, is_public_url};

/// Log in to a remote MCP server with OAuth, or with no SERVER list the logins
///
/// A proxy that is running uses the login at once, and keeps it renewed.
#[derive(clap::Args)]
pub struct Args {
    /// Its name, in the config or a client's settings, or its URL
    server: Option<String>,
    /// The config that lists it [default: the project's accepted config]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Ask for this scope, and not for those that the server asks for
    #[arg(long = "scope", value_name = "SCOPE", requires = "server")]
    scopes: Vec<String>,
    /// A client that you registered, or the URL of its metadata document [default: register one]
    #[arg(long, value_name = "ID", requires = "server")]
    client_id: Option<String>,
    /// The variable that has that client's secret
    #[arg(long, value_name = "VARIABLE", requires = "server")]
    client_secret_env: Option<String>,
    /// The address on this machine that the client was registered with
    #[arg(long, value_name = "URL", requires = "server")]
    redirect_uri: Option<String>,
    /// Log in as the client itself, with its secret and no person
    #[arg(long, requires = "server")]
    client_credentials: bool,
    /// Only print the page to open
    #[arg(long, requires = "server")]
    no_browser: bool,
    #[command(flatten)]
    format: JsonFlag,
}

/// A login, less its secrets.
#[derive(Serialize)]
struct Shown {
    server: ServerName,
    url: String,
    standing: Standing,
    issuer: Option<String>,
    scopes: Vec<String>,
    /// When it ends, unless it is renewed by itself.
    ends_at: Option<Time>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let Some(typed) = &args.server else {
        let logins: Vec<_> = Store::all(&Home::from_env()?)?.iter().map(Shown::of).collect();
        return Ok(ui.show(args.format, logins.as_slice(), list)?);
    };
    let server = find(typed, &Setup::load(args.config.as_deref())?)?;
    let (endpoint, store) = open(&server)?;
    let settings = Endpoint::oauth(&args.over(server.oauth), &std::env::vars_os().collect());
    let settings = settings.map_err(|why| unusable(&server.name, &why))?;
    ui.note(format_args!("Asking {} how to log in.", endpoint.origin()));
    let flow = Flow::discover(&endpoint, &store, settings)?;
    let record = if args.client_credentials {
        flow.for_machine()?
    } else {
        let pasted = std::iter::from_fn(|| io::stdin().lines().next()?.ok());
        flow.for_person(|page, issuer, scopes| args.invite(ui, page, issuer, scopes), pasted)?
    };
    let done = |ui: &mut Ui, login: &Shown| ui.line(format_args!("Logged in to {}.", login.server));
    Ok(ui.show(args.format, &Shown::of(&record), done)?)
}

impl Args {
    fn over(&self, written: OAuthConfig) -> OAuthConfig {
        let secret = self.client_secret_env.as_ref().map(|name| format!("${{{name}}}"));
        OAuthConfig {
            client_secret: secret.or(written.client_secret.filter(|_| self.client_id.is_none())),
            client_id: self.client_id.clone().or(written.client_id),
            redirect_uri: self.redirect_uri.clone().or(written.redirect_uri),
            scopes: if self.scopes.is_empty() { written.scopes } else { self.scopes.clone() },
        }
    }

    fn invite(&self, ui: &mut Ui, page: &Url, issuer: &str, scopes: &[String]) {
        let scopes = if scopes.is_empty() { String::new() } else { format!(" for {}", scopes.join(", ")) };
        ui.note(format_args!(
            "Log in at {}{}:\n\n  {page}\n",
            text::one_line(issuer),
            text::one_line(&scopes)
        ));
        if io::stdin().is_terminal() {
            ui.note("Waiting. If the browser is on another machine, paste here the address that it ends on.");
        }
        if !self.no_browser && browse(page).is_none() {
            ui.note("No browser could be started, so open that page yourself.");
        }
    }
}

fn browse(page: &Url) -> Option<()> {
    let usual = if cfg!(target_os = "macos") { "open" } else { "xdg-open" };
    let named = std::env::var("BROWSER").ok().filter(|line| !line.is_empty());
    let words = shlex::split(named.as_deref().unwrap_or(usual))?;
    let mut command = Command::new(words.first()?);
    command.args(words.iter().skip(1).filter(|word| *word != "%s")).arg(page.as_str());
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok().map(drop)
}

impl Shown {
    fn of(record: &Record) -> Self {
        let (url, login) = (&record.url, record.login.as_ref());
        let final_tokens =
            login.filter(|login| !login.can_be_renewed()).and_then(|login| login.tokens.as_ref());
        Self {
            server: record.server.clone(),
            url: if is_public_url(url) {
                url.to_string()
            } else {
                url.origin().ascii_serialization() + "/…"
            },
            standing: record.standing(),
            issuer: login.map(|login| login.issuer.clone()),
            scopes: login.map(|login| login.scopes.clone()).unwrap_or_default(),
            ends_at: final_tokens.and_then(|tokens| tokens.expires_at),
        }
    }
}

fn list(ui: &mut Ui, logins: &[Shown]) -> io::Result<()> {
    if logins.is_empty() {
        return ui.line("No logins. `lodestar guard login SERVER` makes one.");
    }
    let row = |login: &Shown| {
        [login.server.to_string(), login.url.clone(), login.standing.to_string(), login.scopes.join(" ")]
    };
    ui.table(["Server", "URL", "Login", "Scopes"], logins.iter().map(row))
}
