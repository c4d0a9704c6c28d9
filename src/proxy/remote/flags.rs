//! A remote server as a command line names it.

use url::{Host, Url};

use crate::core::config::{Config, ServerConfig, grades, remote_url};
use crate::core::model::ServerName;

/// Labels that stand between a name and its country, as in `example.co.uk`.
const SECOND_LEVEL: [&str; 5] = ["co", "com", "org", "net", "ac"];

#[derive(Clone, Default, clap::Args)]
#[command(group = clap::ArgGroup::new("address").conflicts_with("command"))]
pub struct RemoteFlags {
    /// A remote server's address, in place of a command
    #[arg(long, group = "address")]
    url: Option<String>,
    /// The same, from this variable: for an address that has a credential
    #[arg(long, value_name = "VARIABLE", group = "address")]
    url_env: Option<String>,
    /// A header to send it; `${VARIABLE}`, in single quotes, keeps a credential off the command line
    #[arg(long, short = 'H', value_name = "NAME: VALUE", requires = "address", value_parser = Quietly(header))]
    header: Vec<(String, String)>,
    /// A header whose whole value is in a variable
    #[arg(long, value_name = "NAME=VARIABLE", requires = "address", value_parser = Quietly(header_from_variable))]
    header_env: Vec<(String, String)>,
    /// Send credentials over plain HTTP to another machine
    #[arg(long, requires = "address")]
    pub allow_http: bool,
}

impl RemoteFlags {
    /// Takes a flag of a command line in a client's settings, if it is one of these.
    pub fn take(&mut self, flag: &str, value: &str) {
        match flag {
            "--url" => self.url = Some(value.to_owned()),
            "--url-env" => self.url_env = Some(value.to_owned()),
            "--header" | "-H" => self.header.extend(header(value)),
            "--header-env" => self.header_env.extend(header_from_variable(value)),
            _ => {}
        }
    }

    /// The server, if there is an address. The config's entry with this name, or else this address,
    /// lends its other settings, but its credentials only to its own address.
    pub fn server(&self, config: &Config, name: Option<&ServerName>) -> Option<ServerConfig> {
        let url = self.url.clone().or_else(|| self.url_env.as_deref().map(reference))?;
        let is_same = |entry: &&ServerConfig| entry.url.as_ref() == Some(&url);
        let entry = config
            .downstream_servers
            .iter()
            .find(|entry| name.map_or(is_same(entry), |name| entry.name == *name));
        let known =
            self.url_env.as_ref().and_then(|name| std::env::var(name).ok()).unwrap_or_else(|| url.clone());
        let name = name.cloned().unwrap_or_else(|| default_name(&known));
        let mut server = entry.filter(is_same).cloned().unwrap_or_else(|| ServerConfig::named(name));
        let given: Vec<_> = self.header.iter().chain(&self.header_env).cloned().collect();
        server.headers.retain(|own, _| !given.iter().any(|(name, _)| name.eq_ignore_ascii_case(own)));
        server.headers.extend(given);
        let shipped = || grades::Set::for_url(&known).map(|set| set.name.to_owned());
        Some(ServerConfig {
            grades: entry.and_then(|entry| entry.grades.clone()).or_else(shipped),
            allow_http: server.allow_http || self.allow_http,
            url: Some(url),
            ..server
        })
    }
}

fn reference(variable: &str) -> String {
    format!("${{{variable}}}")
}

/// A header's name and value, as typed after a flag.
pub fn header(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once([':', '=']).ok_or("write a header as 'NAME: VALUE'")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn header_from_variable(text: &str) -> Result<(String, String), &'static str> {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let parts = text.split_once('=').filter(|(_, variable)| is_name(variable));
    let (name, variable) = parts.ok_or("write --header-env as NAME=VARIABLE, with the variable's name")?;
    Ok((name.to_owned(), reference(variable)))
}

/// A parser whose error does not repeat the value, which may be a credential.
#[derive(Clone)]
struct Quietly(fn(&str) -> Result<(String, String), &'static str>);

impl clap::builder::TypedValueParser for Quietly {
    type Value = (String, String);

    fn parse_ref(
        &self,
        command: &clap::Command,
        _: Option<&clap::Arg>,
        value: &std::ffi::OsStr,
    ) -> Result<Self::Value, clap::Error> {
        let parsed = self.0(&value.to_string_lossy());
        parsed.map_err(|why| command.clone().error(clap::error::ErrorKind::ValueValidation, why))
    }
}

/// The name that a host is registered under.
pub fn default_name(url: &str) -> ServerName {
    let url = remote_url(url).ok();
    let Some(Host::Domain(domain)) = url.as_ref().and_then(Url::host) else {
        return ServerName::lossy("remote");
    };
    let mut labels = domain.rsplit('.').skip(1);
    ServerName::lossy(labels.find(|label| !SECOND_LEVEL.contains(label)).unwrap_or(domain))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_server_is_named_after_its_host() {
        for (url, name) in [
            ("https://mcp.linear.app/mcp", "linear"),
            ("https://api.example.co.uk/", "example"),
            ("http://localhost:3000/mcp", "localhost"),
            ("http://127.0.0.1:3000/mcp", "remote"),
        ] {
            assert_eq!(default_name(url).as_str(), name);
        }
    }

    #[test]
    fn an_entry_lends_its_headers_only_to_its_own_address() {
        let entry =
            json!({"name": "s", "url": "https://a.example/", "headers": {"X-Key": "k"}, "grades": "git"});
        let config: Config = serde_json::from_value(json!({"downstream_servers": [entry]})).unwrap();
        let at = |url: &str| {
            let flags = RemoteFlags { url: Some(url.to_owned()), ..RemoteFlags::default() };
            flags.server(&config, Some(&ServerName::lossy("s"))).unwrap()
        };
        assert_eq!(at("https://a.example/").headers.len(), 1);
        assert!(at("https://b.example/").headers.is_empty());
    }
}
