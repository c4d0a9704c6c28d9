//! A request in the one form that is both judged and sent.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::request::Parts;
use hyper::http::uri::Authority;
use hyper::{HeaderMap, Method, StatusCode};
use percent_encoding::percent_decode_str;
use url::Url;

use super::heads::Fault;
use crate::broker::credentials::STAND_IN;
use crate::broker::tls::LOOPBACK;
use crate::core::model::hosts::Host;

/// They are about one connection, and the broker makes its own.
const PER_CONNECTION: [&str; 10] = [
    "connection",
    "expect",
    "http2-settings",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
];
/// With one of these, a server may act on another method, path, host or user than the one that was judged.
const OVERRIDES: [&str; 8] = [
    "sudo",
    "x-forwarded-host",
    "x-host",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
    "x-original-url",
    "x-rewrite-url",
];
const SINGLE: [HeaderName; 4] =
    [header::HOST, header::AUTHORIZATION, header::CONTENT_TYPE, header::CONTENT_ENCODING];
const CREDENTIAL_HEADERS: [&str; 4] = ["authorization", "private-token", "job-token", "deploy-token"];
const CREDENTIAL_PARAMETERS: [&str; 3] = ["access_token", "private_token", "job_token"];

#[derive(Clone)]
pub struct Head {
    pub method: Method,
    pub url: Url,
    /// With no `Host`, no stand-in, and nothing about the connection.
    pub headers: HeaderMap,
    pub carried: Carried,
}

/// What a client signed in with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Carried {
    Nothing,
    StandIn,
    /// A credential that the command came by itself.
    Own,
}

impl Head {
    /// `origin` is where the connection was permitted to go.
    pub fn of(parts: Parts, origin: &Url) -> Result<Self, Fault> {
        let Parts { method, uri, mut headers, .. } = parts;
        if let Some(name) = SINGLE.iter().find(|name| headers.get_all(*name).iter().nth(1).is_some()) {
            return Err(Fault::bad(format!("it has more than one `{name}` header")));
        }
        // Some servers read `_` in a header's name as `-`.
        if let Some(name) = headers.keys().find(|name| OVERRIDES.contains(&&*name.as_str().replace('_', "-")))
        {
            return Err(Fault::bad(format!(
                "its `{name}` header could change what it does; send it without"
            )));
        }
        let is_upgrade = headers.get(header::UPGRADE).is_some_and(|protocol| protocol != "h2c");
        if is_upgrade
            || method == Method::CONNECT
            || method.as_str().bytes().any(|it| it.is_ascii_lowercase())
        {
            let reason =
                "it is not a plain request, and the broker reads all that goes to this host".to_owned();
            return Err(Fault { status: StatusCode::NOT_IMPLEMENTED, reason });
        }
        let named = headers.remove(header::HOST).and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let named = named.ok_or_else(|| Fault::bad("it has no `Host` header that names a host"))?;
        if let Some(other) = [&named].into_iter().chain(uri.authority()).find(|it| !is_origin(it, origin)) {
            let reason = format!("it is for {}, on a connection to {}", other.host(), origin.authority());
            return Err(Fault { status: StatusCode::MISDIRECTED_REQUEST, reason });
        }
        let url = normal_url(origin, uri.path_and_query().map_or("/", |target| target.as_str()))?;
        drop_per_connection(&mut headers);
        let carried = take_stand_ins(&mut headers, &url);
        Ok(Self { method, url, headers, carried })
    }
}

fn is_origin(named: &Authority, origin: &Url) -> bool {
    let is_same_port = named.port_u16().is_none_or(|port| Some(port) == origin.port_or_known_default());
    let own = origin.host_str().and_then(Host::parse);
    is_same_port && !named.as_str().contains('@') && own.is_some_and(|own| names(named.host(), &own))
}

/// A connection to this machine does not tell by which of its names it was meant.
pub fn names(text: &str, host: &Host) -> bool {
    let is_here = |host: &Host| LOOPBACK.contains(&host.as_str());
    Host::parse(text).is_some_and(|named| named == *host || (is_here(&named) && is_here(host)))
}

pub fn drop_per_connection(headers: &mut HeaderMap) {
    PER_CONNECTION.into_iter().for_each(|name| drop(headers.remove(name)));
}

/// `target` at `origin`, with each path in one spelling: no empty, `.` or `..` segment, and no escape for a
/// character that needs none. What servers would still read in different ways is refused.
pub fn normal_url(origin: &Url, target: &str) -> Result<Url, Fault> {
    let (path, query) = target.split_once('?').map_or((target, None), |(path, query)| (path, Some(query)));
    let path = path.strip_prefix('/').ok_or_else(|| Fault::bad("its target is not a path"))?;
    let mut segments = Vec::new();
    for segment in path.split('/') {
        let segment =
            plainly_spelt(segment).ok_or_else(|| Fault::bad("its path has a malformed `%` escape"))?;
        let text = percent_decode_str(&segment).decode_utf8_lossy();
        match &*segment {
            "" | "." => {}
            ".." => drop(segments.pop()),
            _ if segment.contains('\\') || text.contains(char::is_control) => {
                return Err(Fault::bad("its path has a backslash or a control character"));
            }
            _ if text.split(['/', '\\', ';']).any(|part| part == "..") => {
                return Err(Fault::bad("its path has a `..` that only some servers would follow"));
            }
            _ => segments.push(segment),
        }
    }
    segments.extend(path.ends_with('/').then(String::new));
    let mut url = origin.clone();
    url.set_path(&format!("/{}", segments.join("/")));
    url.set_query(query);
    if url.query_pairs().any(|(name, _)| name == "_method") {
        return Err(Fault::bad("its `_method` parameter could change what it does; send it without"));
    }
    Ok(url)
}

fn plainly_spelt(segment: &str) -> Option<String> {
    let mut parts = segment.split('%');
    let mut plain = parts.next()?.to_owned();
    for part in parts {
        let (digits, rest) = part.split_at_checked(2)?;
        let [byte] = hex::decode_to_array(digits).ok()?;
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            plain.push(byte.into());
        } else {
            plain.extend(["%", digits]);
        }
        plain.push_str(rest);
    }
    Some(plain)
}

fn take_stand_ins(headers: &mut HeaderMap, url: &Url) -> Carried {
    let is_stand_in = |value: &HeaderValue| {
        let text = value.to_str().unwrap_or_default();
        let basic = text.split_once(' ').and_then(|(_, digits)| STANDARD.decode(digits).ok());
        text.ends_with(STAND_IN) || basic.is_some_and(|pair| pair.ends_with(STAND_IN.as_bytes()))
    };
    let mut carried = Carried::Nothing;
    for name in CREDENTIAL_HEADERS {
        // An unset variable leaves only the scheme.
        let is_blank = |value: &HeaderValue| {
            ["", "bearer", "token"]
                .iter()
                .any(|scheme| value.as_bytes().eq_ignore_ascii_case(scheme.as_bytes()))
        };
        if headers.get(name).is_some_and(|value| is_stand_in(value) || is_blank(value)) {
            headers.remove(name);
            carried = Carried::StandIn;
        }
    }
    let has_own = CREDENTIAL_HEADERS.iter().any(|name| headers.contains_key(*name))
        || url.query_pairs().any(|(name, _)| CREDENTIAL_PARAMETERS.contains(&&*name));
    if has_own { Carried::Own } else { carried }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    fn origin() -> Url {
        "https://forge.example".parse().unwrap()
    }

    fn head(target: &str, headers: &[(&str, &str)]) -> Result<Head, Fault> {
        let request = hyper::Request::get(target);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        Head::of(request.body(()).unwrap().into_parts().0, &origin())
    }

    #[test]
    fn a_path_has_one_spelling_or_is_refused() {
        let normal = |target| normal_url(&origin(), target).map(|url| url.path().to_owned());
        for target in ["/a/b", "//a//b", "/a/./c/../b", "/%61/%2e%2E/a/%62", "/../a/b?x=/../"] {
            assert_eq!(normal(target).unwrap(), "/a/b", "{target}");
        }
        assert_eq!(normal("/@a%2fb/").unwrap(), "/@a%2fb/");
        for target in ["*", "/a/..%2fb", "/a/..;/b", "/a\\b", "/a%00", "/a%2", "/a%0x", "/a?_method=DELETE"] {
            assert!(normal(target).is_err(), "{target}");
        }
    }

    #[test]
    fn a_request_must_be_for_the_host_that_was_judged_and_mean_what_it_says() {
        let own = ("host", "Forge.Example.:443");
        assert!(head("/", &[own]).is_ok());
        assert!(head("https://other.example/", &[own]).is_err());
        for headers in [
            &[][..],
            &[("host", "other.example")],
            &[("host", "forge.example:444")],
            &[("host", "a@forge.example")],
            &[own, own],
            &[own, ("X_HTTP_Method_Override", "DELETE")],
            &[own, ("upgrade", "websocket")],
        ] {
            assert!(head("/", headers).is_err(), "{headers:?}");
        }
    }

    #[test]
    fn a_stand_in_is_taken_out_and_another_credential_is_left() {
        let sent = |name, value: &str| {
            let head = head("/", &[("host", "forge.example"), (name, value)]).unwrap();
            (head.carried, head.headers.len())
        };
        let basic = format!("Basic {}", STANDARD.encode(format!("__token__:{STAND_IN}")));
        assert_eq!(sent("authorization", &basic), (Carried::StandIn, 0));
        assert_eq!(sent("private-token", STAND_IN), (Carried::StandIn, 0));
        assert_eq!(sent("authorization", "token other"), (Carried::Own, 1));
        assert_eq!(sent("accept", "*/*"), (Carried::Nothing, 1));
    }

    proptest! {
        #![proptest_config(seeded(1024))]

        #[test]
        fn a_normal_path_stays_as_it_is_for_any_reader(target in r"/(/|\.|%2e|%2f|%25|%|a|;|\\|\?|#|@| |é){0,12}") {
            if let Ok(url) = normal_url(&origin(), &target) {
                prop_assert_eq!(url.origin(), origin().origin());
                prop_assert_eq!(&normal_url(&origin(), &url[url::Position::BeforePath..]).unwrap(), &url);
                let text = percent_decode_str(url.path()).decode_utf8_lossy();
                prop_assert!(!url.path().contains("//") && text.split('/').all(|segment| segment != ".."));
            }
        }
    }
}
