//! The connection string: where it is found, and what it asks of TLS. It is a secret, so no error
//! repeats it.

use std::fmt;

use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};

use super::{Joined, TeamError};
use crate::core::home::Home;
use crate::core::model::Digest;
use crate::net::http::{Certificates, is_loopback_host};

/// libpq's keys that the driver reads differently, or not at all.
const TLS_KEYS: [&str; 4] = ["sslmode", "sslrootcert", "sslcert", "sslkey"];

#[derive(Clone)]
pub struct Address {
    text: String,
    config: Config,
    certificates: Certificates,
}

impl Address {
    /// The variable's value, or else what `team join` kept of it.
    pub fn find(variable: &str, home: &Home) -> Result<Self, TeamError> {
        let text = match std::env::var(variable).ok().filter(|text| !text.trim().is_empty()) {
            Some(text) => text,
            None => Joined::connection_string(variable, home)?
                .ok_or_else(|| TeamError::Unset(variable.to_owned()))?,
        };
        Self::parse(&text).map_err(|why| TeamError::Address { variable: variable.to_owned(), why })
    }

    /// Either of libpq's forms. Unless `sslmode` is `disable`, a connection that leaves this machine
    /// is encrypted, and whenever one is encrypted the server's certificate and name are checked.
    pub fn parse(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let (rest, settings) = split(text).ok_or("a quote is not closed")?;
        let setting = |key| settings.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_str());
        let mut config: Config = rest.parse().map_err(mistake)?;
        if config.get_hosts().is_empty() && config.get_hostaddrs().is_empty() {
            return Err("it names no host; write postgres://USER:PASSWORD@HOST/DATABASE".to_owned());
        }
        let roots = setting("sslrootcert");
        let identity = match (setting("sslcert"), setting("sslkey")) {
            (Some(chain), Some(key)) => Some((chain.into(), key.into())),
            (None, None) => None,
            _ => return Err("`sslcert` and `sslkey` go together".to_owned()),
        };
        let is_plain = match setting("sslmode") {
            Some("disable") => true,
            Some("require" | "verify-ca" | "verify-full") => false,
            None | Some("allow" | "prefer") => roots.is_none() && identity.is_none() && is_local(&config),
            Some(_) => return Err("`sslmode` is none of disable, prefer, require and verify-full".to_owned()),
        };
        // As in libpq, since a server offers no TLS on a socket.
        let is_socket = config.get_hostaddrs().is_empty()
            && config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_)));
        config.ssl_mode(if is_plain || is_socket { SslMode::Disable } else { SslMode::Require });
        let roots = roots.filter(|roots| *roots != "system").map(Into::into);
        Ok(Self { text: text.to_owned(), config, certificates: Certificates { roots, identity } })
    }

    /// The string itself, for the mirror.
    pub fn reveal(&self) -> &str {
        &self.text
    }

    pub fn password(&self) -> Option<&str> {
        str::from_utf8(self.config.get_password()?).ok()
    }

    pub fn is_encrypted(&self) -> bool {
        self.config.get_ssl_mode() != SslMode::Disable
    }

    /// The same for every role and password.
    pub(super) fn id(&self) -> String {
        Digest::of(self.to_string()).short()
    }

    pub(super) fn config(&self) -> &Config {
        &self.config
    }

    pub(super) fn tls(&self) -> Result<ClientConfig, String> {
        let mut tls = self.certificates.tls().map_err(|error| error.to_string())?;
        // PostgreSQL insists on this when TLS is negotiated directly.
        tls.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok(tls)
    }
}

/// Host, port and database, with no credential.
impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.config.get_hosts().first(), self.config.get_hostaddrs().first()) {
            (Some(Host::Tcp(name)), _) => f.write_str(name)?,
            (Some(Host::Unix(folder)), _) => folder.display().fmt(f)?,
            (None, address) => address.iter().try_for_each(|address| address.fmt(f))?,
        }
        let database = self.config.get_dbname().or(self.config.get_user()).unwrap_or_default();
        write!(f, ":{}/{database}", self.config.get_ports().first().unwrap_or(&5432))
    }
}

/// The driver quotes what it cannot parse, which may be part of a password.
fn mistake(error: tokio_postgres::Error) -> String {
    let cause = std::error::Error::source(&error).map(ToString::to_string).unwrap_or_default();
    if cause.starts_with("invalid value for option") || cause.starts_with("unknown option `ssl") {
        cause
    } else {
        "write postgres://USER:PASSWORD@HOST/DATABASE, with odd characters percent-encoded and only libpq's common options"
            .to_owned()
    }
}

fn is_local(config: &Config) -> bool {
    let is_here = |host: &Host| match host {
        Host::Tcp(name) => is_loopback_host(name),
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_here)
        && config.get_hostaddrs().iter().all(|address| is_loopback_host(&address.to_string()))
}

/// The string without [`TLS_KEYS`], and their values.
fn split(text: &str) -> Option<(String, Vec<(String, String)>)> {
    let mut taken = Vec::new();
    let mut keeps = |key: &str, value: String| {
        let is_taken = TLS_KEYS.contains(&key);
        taken.extend(is_taken.then(|| (key.to_owned(), value)));
        !is_taken
    };
    let rest = if text.starts_with("postgres://") || text.starts_with("postgresql://") {
        let query = text.find('@').map_or(text.find('?'), |at| Some(at + text.get(at..)?.find('?')?));
        let (base, query) = text.split_at(query.unwrap_or(text.len()));
        let pairs = query.trim_start_matches('?').split('&').filter(|pair| {
            let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
            !pair.is_empty() && keeps(key, percent_decode_str(value).decode_utf8_lossy().into_owned())
        });
        format!("{base}?{}", pairs.collect::<Vec<_>>().join("&"))
    } else {
        let pairs = keywords(text)?.into_iter().filter(|(key, value)| keeps(key, value.clone()));
        pairs
            .map(|(key, value)| format!("{key}='{}' ", value.replace('\\', "\\\\").replace('\'', "\\'")))
            .collect()
    };
    Some((rest, taken))
}

/// `key=value key = 'a value'`, with backslash escapes.
fn keywords(mut text: &str) -> Option<Vec<(&str, String)>> {
    let mut pairs = Vec::new();
    while let Some((key, rest)) = text.split_once('=') {
        let is_quoted = rest.trim_start().starts_with('\'');
        let (mut chars, mut value) =
            (rest.trim_start().get(usize::from(is_quoted)..)?.chars(), String::new());
        loop {
            match chars.next() {
                Some('\\') => value.extend(chars.next()),
                Some('\'') if is_quoted => break,
                None if is_quoted => return None,
                Some(other) if is_quoted || !other.is_whitespace() => value.push(other),
                _ => break,
            }
        }
        pairs.push((key.trim(), value));
        text = chars.as_str();
    }
    pairs.extend((!text.trim().is_empty()).then(|| (text, String::new())));
    Some(pairs)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    #[test]
    fn what_leaves_the_machine_is_encrypted_unless_told_otherwise() {
        for (text, is_encrypted) in [
            ("postgres://a:b@db.example.com/c", true),
            ("postgres://a:b@db.example.com/c?sslmode=prefer", true),
            ("postgresql://a:b?c@db.example.com/c?application_name=x&sslmode=disable", false),
            ("postgres://a@localhost/c", false),
            ("postgres://a@localhost/c?sslmode=verify-full&sslrootcert=%2Fa%20b.pem", true),
            ("host=localhost hostaddr=192.0.2.1", true),
            ("host=localhost,db.example.com", true),
            ("host=/run/postgresql user=a\r\n", false),
            ("host=db.example.com password='a sslmode=disable'", true),
            ("host=/run/postgresql sslmode=require", false),
            ("host=::ffff:127.0.0.1", false),
            ("host = 127.0.0.1 sslmode = require", true),
        ] {
            assert_eq!(
                Address::parse(text).map(|address| address.is_encrypted()),
                Ok(is_encrypted),
                "{text}"
            );
        }
    }

    #[test]
    fn no_message_repeats_a_password() {
        for text in
            ["hunter2", "host=a password=x hunter2=y", "mysql://a:hunter2@b", "host=a password='hunter2"]
        {
            let why = Address::parse(text).err().unwrap();
            assert!(!why.contains("hunter2"), "{why}");
        }
        assert_eq!(Address::parse("postgres://a:hunter2@b/c").unwrap().to_string(), "b:5432/c");
    }

    proptest! {
        #![proptest_config(seeded(256))]

        #[test]
        fn a_password_is_read_as_the_driver_reads_it(value in r"[a-c '\\=é]{0,8}") {
            let text = format!("host=a password={value}");
            if let Ok(config) = text.trim().parse::<Config>() && let Ok(address) = Address::parse(&text) {
                prop_assert_eq!(address.config.get_password(), config.get_password());
            }
        }
    }
}
