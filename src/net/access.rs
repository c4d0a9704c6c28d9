//! Who may ask one of Lodestar's HTTP servers. Loopback is open to every user of the machine and,
//! through the browser, to every web page, so an address on it is no protection.

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, HOST, ORIGIN};
use hyper::http::uri::Authority;
use url::Url;

use super::http::is_loopback;
use crate::core::model::Digest;

/// It is never a cookie, which every other port of this host would be sent.
#[derive(Clone)]
pub struct Token {
    text: String,
    digest: Digest,
}

impl Token {
    pub fn new(text: String) -> Self {
        Self { digest: Digest::of(&text), text }
    }

    pub fn random() -> Self {
        Self::new(hex::encode(rand::random::<[u8; 24]>()))
    }

    pub fn reveal(&self) -> &str {
        &self.text
    }

    /// Hashes are compared, so that the time taken says nothing of the token.
    pub fn is(&self, offered: &Self) -> bool {
        self.digest == offered.digest
    }

    /// The one in a request's `Authorization`.
    pub fn offered(headers: &HeaderMap) -> Option<Self> {
        let (scheme, text) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
        scheme.eq_ignore_ascii_case("bearer").then(|| Self::new(text.trim().to_owned()))
    }
}

/// Which names a server answers to, and which pages it answers. By default: loopback, and its own.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// Something in front ends TLS, and passes on whichever name it has a certificate for.
    pub is_behind_tls: bool,
    /// Other pages that may ask, as a browser spells their origins.
    pub friends: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Foreign {
    /// A page whose own name has been pointed at this machine sends this.
    Host,
    Origin,
}

impl Site {
    /// Any port will do in `Host`, so that a forwarded one works.
    pub fn admit(&self, headers: &HeaderMap) -> Result<(), Foreign> {
        let host = headers.get(HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let host = host.filter(|host| self.is_behind_tls || names_loopback(host)).ok_or(Foreign::Host)?;
        let scheme = if self.is_behind_tls { "https" } else { "http" };
        let is_known = |origin| {
            self.friends.iter().any(|friend| origin == friend) || origin == &format!("{scheme}://{host}")
        };
        headers.get_all(ORIGIN).iter().all(is_known).then_some(()).ok_or(Foreign::Origin)
    }
}

fn names_loopback(host: &Authority) -> bool {
    host.host() == "127.0.0.1" || Url::parse(&format!("http://{host}")).is_ok_and(|url| is_loopback(&url))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admit(site: &Site, host: &str, origin: Option<&str>) -> Result<(), Foreign> {
        let headers = [(HOST, host)].into_iter().chain(origin.map(|origin| (ORIGIN, origin)));
        site.admit(&headers.map(|(name, value)| (name, value.parse().unwrap())).collect())
    }

    #[test]
    fn only_loopback_names_and_known_pages_are_admitted() {
        let site = Site { friends: vec!["https://app.example".into()], ..Site::default() };
        for (host, origin, verdict) in [
            ("127.0.0.1:9", None, Ok(())),
            ("LOCALHOST", None, Ok(())),
            ("[::1]:9", Some("http://[::1]:9"), Ok(())),
            ("localhost:9", Some("https://app.example"), Ok(())),
            ("localhost:9", Some("http://localhost:10"), Err(Foreign::Origin)),
            ("localhost:9", Some("https://app.example.net"), Err(Foreign::Origin)),
            ("localhost:9", Some("null"), Err(Foreign::Origin)),
            ("rebound.example:9", Some("http://rebound.example:9"), Err(Foreign::Host)),
            ("127.0.0.1.example", None, Err(Foreign::Host)),
        ] {
            assert_eq!(admit(&site, host, origin), verdict, "{host} {origin:?}");
        }
    }

    #[test]
    fn behind_tls_any_name_will_do_but_no_page_on_plain_http() {
        let site = Site { is_behind_tls: true, ..Site::default() };
        assert_eq!(admit(&site, "mcp.example", Some("https://mcp.example")), Ok(()));
        assert_eq!(admit(&site, "rebound.example", Some("http://rebound.example")), Err(Foreign::Origin));
    }
}
