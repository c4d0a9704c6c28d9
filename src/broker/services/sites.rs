//! Which hosts' requests are read, and what each speaks.

use hyper::Method;
use url::Url;

use crate::core::config::{BaseUrl, Config, Service};
use crate::core::gate::routes::{self, GRAPHQL, Line, Names, READ};
use crate::core::model::hosts::Host;

const SSH: u16 = 22;

pub struct Sites {
    /// The root of each API. Of two at the same place, the earlier counts.
    apis: Vec<(Service, BaseUrl)>,
    /// Those beyond the listed domains. With no port, it is the usual two.
    hosts: Vec<(Host, Option<u16>)>,
    /// What the config lets through as reads: where, the method, and a pattern.
    reads: Vec<(BaseUrl, String, String)>,
}

/// Where a request falls.
pub struct Place<'a> {
    pub service: Service,
    pub api: Option<&'a BaseUrl>,
    /// Its path from there.
    pub rest: &'a str,
}

fn listed() -> impl Iterator<Item = (&'static str, &'static str)> {
    include_str!("hosts.txt")
        .lines()
        .filter(|line| !line.starts_with('#'))
        .filter_map(|it| it.split_once(' '))
}

/// Whether GitHub runs it, rather than a company on its own server.
pub fn is_githubs_own(base: &BaseUrl) -> bool {
    base.host() == "github.com" || base.host().ends_with(".ghe.com")
}

/// The roots of the API of a service that is at `base`.
pub fn api_bases(service: Service, base: &BaseUrl) -> Vec<BaseUrl> {
    let (url, host) = (base.url(), base.url().authority());
    let roots = match service {
        Service::GitHub if is_githubs_own(base) => vec![format!("api.{host}"), format!("uploads.{host}")],
        Service::GitHub => ["api", "api/v3", "api/uploads"].map(|root| format!("{url}{root}")).into(),
        Service::GitLab => ["api", "api/v4"].map(|root| format!("{url}{root}")).into(),
        Service::Npm | Service::Pypi | Service::Cargo => vec![url.to_string()],
        Service::Other => Vec::new(),
    };
    roots.iter().filter_map(|root| BaseUrl::parse(root)).collect()
}

impl Sites {
    /// `found` are those that the user's tools name.
    pub fn new(config: &Config, found: &[(Service, BaseUrl)]) -> Self {
        let shipped = listed()
            .filter_map(|(name, base)| serde_json::from_value(name.into()).ok().zip(BaseUrl::parse(base)));
        let configured = config.services.iter().map(|(base, service)| (*service, base.clone()));
        let with_credential = config.credentials.keys().map(|base| (Service::Other, base.clone()));
        let all: Vec<_> =
            configured.chain(shipped).chain(found.iter().cloned()).chain(with_credential).collect();
        let apis = all
            .iter()
            .flat_map(|(service, base)| api_bases(*service, base).into_iter().map(|api| (*service, api)));
        let reads = config.credentials.iter().flat_map(|(base, credential)| {
            let lines = credential.reads.iter().filter_map(|line| line.split_once(' '));
            lines.map(|(method, pattern)| (base.clone(), method.to_owned(), pattern.to_owned()))
        });
        let hosts = all.iter().filter_map(|(_, base)| Some((Host::parse(base.host())?, base.url().port())));
        Self { apis: apis.collect(), hosts: hosts.collect(), reads: reads.collect() }
    }

    pub fn has(&self, host: &Host, port: u16) -> bool {
        let is_listed = |kind| listed().any(|(own, domain)| own == kind && host.is_within(domain));
        let is_port = |own: &Option<u16>| own.map_or([80, 443].contains(&port), |own| own == port);
        self.hosts.iter().any(|(own, own_port)| own == host && is_port(own_port))
            || (port != SSH && is_listed("domain") && !is_listed("unread"))
    }

    /// The scheme does not count, since a host may serve the same API on both.
    pub fn place<'a>(&'a self, url: &'a Url) -> Place<'a> {
        let is_there = |api: &BaseUrl| url.host_str() == Some(api.host()) && url.port() == api.url().port();
        let within = self.apis.iter().filter(|(_, api)| is_there(api));
        let places = within.filter_map(|(service, api)| {
            Some(Place { service: *service, api: Some(api), rest: api.rest_of(url)? })
        });
        let other = Place { service: Service::Other, api: None, rest: url.path().trim_start_matches('/') };
        places.min_by_key(|place| place.rest.len()).unwrap_or(other)
    }

    /// Whether a request is for a forge's API, and so is not git's, however its path ends.
    pub fn is_forge_api(&self, url: &Url) -> bool {
        matches!(self.place(url).service, Service::GitHub | Service::GitLab)
    }

    pub(super) fn route(&self, method: &str, url: &Url) -> Option<(&'static Line, Names)> {
        let place = self.place(url);
        routes::route(place.service, method, place.rest, url.path())
    }

    /// Whether a request is a read, whatever its body says. A GET with a body is none, as some servers obey it.
    pub fn is_plain_read(&self, method: &Method, url: &Url, has_body: bool) -> bool {
        let is_configured = |(base, own, pattern): &(BaseUrl, String, String)| {
            own == method.as_str() && base.has_origin_of(url) && routes::fits(pattern, url.path())
        };
        self.reads.iter().any(is_configured)
            || match self.route(method.as_str(), url).map(|(line, _)| line.kind) {
                None => !has_body,
                Some(GRAPHQL) => method != Method::POST && url.query().is_none() && !has_body,
                Some(kind) => kind == READ,
            }
    }

    /// The fields of that host's replies that hold a credential.
    pub fn masked_fields(&self, url: &Url) -> Vec<&'static str> {
        let is_there = |api: &BaseUrl| url.host_str() == Some(api.host());
        let service = self.apis.iter().filter(|(_, api)| is_there(api)).map(|(service, _)| *service).min();
        service
            .into_iter()
            .flat_map(|service| routes::lines(service, "mask"))
            .map(|line| line.subject)
            .collect()
    }
}
