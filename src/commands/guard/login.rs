use std::io::{self, IsTerminal as _};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde::Serialize;
use url::Url;

use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::config::{OAuthConfig, ServerConfig, Setup};
use crate::core::home::Home;
use crate::core::model::{ServerName, Time};
use crate::core::text;
use crate::hooks::settings::wrapped_remotes;
use crate::proxy::oauth::{self, Flow, OAuthError, Record, Standing, Store};
use crate::proxy::remote::{Endpoint, default_name, is_public_url};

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
    /// The variable that holds that client's secret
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
    json: JsonFlag,
}

/// Forget the login to a remote MCP server, and ask its issuer to revoke the tokens
#[derive(clap::Args)]
pub struct LogoutArgs {
    /// Its name, in the config or a client's settings, or its URL
    server: String,
    /// The config that lists it [default: the project's accepted config]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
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
        return Ok(ui.show(args.json, logins.as_slice(), list)?);
    };
    let server = find(typed, &Setup::load(args.config.as_deref())?)?;
    let (endpoint, store) = open(&server)?;
    let settings = Endpoint::oauth(&args.over(server.oauth), &std::env::vars_os().collect());
    let settings = settings.map_err(|why| unusable(&server.name, &why))?;
    ui.note(format_args!("Asking {} how to log in.", endpoint.origin()));
    let flow = Flow::discover(&endpoint, &store, settings)?;
    let record = if args.client_credentials {
        flow.as_machine()?
    } else {
        let pasted = std::iter::from_fn(|| io::stdin().lines().next()?.ok());
        flow.as_person(|page, issuer, scopes| args.invite(ui, page, issuer, scopes), pasted)?
    };
    let done = |ui: &mut Ui, login: &Shown| ui.line(format_args!("Logged in to {}.", login.server));
    Ok(ui.show(args.json, &Shown::of(&record), done)?)
}

pub fn log_out(ui: &mut Ui, args: &LogoutArgs) -> Result<(), CommandError> {
    let server = find(&args.server, &Setup::load(args.config.as_deref())?)?;
    let (name, store) = (&server.name, open(&server)?.1);
    if store.read().is_ok_and(|record| record.is_none()) {
        return Err(CommandError::new(Exit::NotFound, format_args!("there is no login to {name}")).hint(LIST));
    }
    let rest = if oauth::log_out(&store)? {
        "Its tokens are revoked."
    } else {
        "Its tokens are deleted here, and were not revoked."
    };
    Ok(ui.line(format_args!("Logged out of {name}. {rest}"))?)
}

const LIST: &str = "`lodestar guard login` lists the logins";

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

/// The config's server, or else one in a client's settings, or else one that a proxy has met.
fn find(typed: &str, setup: &Setup) -> Result<ServerConfig, CommandError> {
    let is_named =
        |server: &ServerConfig| server.name.as_str() == typed || server.url.as_deref() == Some(typed);
    if let Some(server) = setup.config.downstream_servers.iter().find(|server| is_named(server)) {
        return Ok(server.clone());
    }
    let at = |name, url: &str| ServerConfig { url: Some(url.to_owned()), ..ServerConfig::named(name) };
    let records = Store::all(&setup.home).unwrap_or_default();
    let met: Vec<_> = records.into_iter().map(|record| at(record.server, record.url.as_str())).collect();
    let wrapped = wrapped_remotes(&setup.places, &setup.config);
    // An address with a placeholder that only its client can fill in is known once a proxy has met it.
    let (usable, unusable): (Vec<_>, Vec<_>) =
        wrapped.iter().filter(|server| is_named(server)).partition(|server| Endpoint::of(server).is_ok());
    for found in [usable, met.iter().filter(|server| is_named(server)).collect(), unusable] {
        match found.as_slice() {
            [] => {}
            [first, others @ ..] if others.iter().all(|other| other.url == first.url) => {
                return Ok((*first).clone());
            }
            _ => {
                let cause = format_args!("several servers are named `{typed}`");
                return Err(
                    CommandError::new(Exit::Usage, cause).hint("give the URL of the one that you mean")
                );
            }
        }
    }
    if typed.contains("://") {
        return Ok(at(default_name(typed), typed));
    }
    let known = setup.config.downstream_servers.iter().chain(&wrapped).chain(&met);
    let hint = match text::closest(typed, known.map(|server| server.name.as_str())) {
        Some(name) => format!("did you mean `{name}`?"),
        None => "give its URL, or the config that lists it with `--config`".to_owned(),
    };
    Err(CommandError::new(Exit::NotFound, format_args!("there is no remote server named `{typed}`"))
        .hint(hint))
}

fn open(server: &ServerConfig) -> Result<(Endpoint, Store), CommandError> {
    let endpoint = Endpoint::of(server).map_err(|why| unusable(&server.name, &why))?;
    let why = match endpoint.url.scheme() == "http" && !crate::core::http::is_loopback(&endpoint.url) {
        true => "its token would cross the network in clear; use https",
        false => "its settings already authorise it; take that credential out first",
    };
    let store = endpoint.store().ok_or_else(|| unusable(&server.name, why))?.clone();
    Ok((endpoint, store))
}

fn unusable(server: &ServerName, why: &str) -> CommandError {
    CommandError::failed(format_args!("the server {server} can have no login: {why}"))
}

impl From<OAuthError> for CommandError {
    fn from(error: OAuthError) -> Self {
        let message = text::one_line(&error.to_string()).into_owned();
        match error {
            OAuthError::Refused { .. } => Self::new(Exit::NotAuthorised, message),
            OAuthError::NoClient(_) => Self::failed(message)
                .hint("register one there, and give its `--client-id` and `--redirect-uri`"),
            OAuthError::Unsafe(_) => {
                Self::failed(message).hint("nothing was kept; tell whoever runs the server")
            }
            _ => Self::failed(message),
        }
    }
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
        ui.note("No logins. `lodestar guard login SERVER` makes one.");
        return Ok(());
    }
    let row = |login: &Shown| {
        [login.server.to_string(), login.url.clone(), login.standing.to_string(), login.scopes.join(" ")]
    };
    ui.table(["Server", "URL", "Login", "Scopes"], logins.iter().map(row))
}
