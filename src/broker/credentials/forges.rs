//! The logins of `gh` and `glab`, in the order in which those programs look for them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::found::Found;
use super::{Kind, Secret, Source, User};
use crate::broker::services::{api_bases, is_githubs_own};
use crate::core::config::{BaseUrl, Service};
use crate::core::util::document::Document;

const GITHUB: &[&str] = &["GH_TOKEN", "GITHUB_TOKEN"];
const ENTERPRISE: &[&str] = &["GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN"];
const GITLAB: &[&str] = &["GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN"];
/// A login through the browser lasts two hours, and `glab` renews it only when it makes a request.
const RENEWED: &str = r#"glab auth status --hostname "$0" >&2; exec glab config get token --host "$0""#;

/// One host, in either program's file.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(alias = "oauth_token")]
    token: Option<String>,
    user: Option<String>,
    oauth2_expiry_date: Option<String>,
    api_host: Option<String>,
    api_protocol: Option<String>,
    ca_cert: Option<String>,
}

type Hosts = BTreeMap<String, Option<Entry>>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct GlabFile {
    host: Option<String>,
    hosts: Option<Hosts>,
}

pub fn find(user: &User, found: &mut Found) {
    github(user, found);
    gitlab(user, found);
}

fn github(user: &User, found: &mut Found) {
    let folder = user.path("GH_CONFIG_DIR").unwrap_or_else(|| user.settings_folder().join("gh"));
    let listed: Hosts = yaml(user, folder.join("hosts.yml"));
    let named =
        ["github.com"].into_iter().chain(user.variable("GH_HOST")).chain(listed.keys().map(String::as_str));
    for base in named.filter_map(BaseUrl::parse).chain(configured(user, Service::GitHub)) {
        let host = base.url().authority();
        let variables = if is_githubs_own(&base) { GITHUB } else { ENTERPRISE };
        let stored = listed.get(host).map(|entry| stored(entry, ["gh", "auth", "token", "--hostname", host]));
        let secret = user.first_variable(variables).map(|token| Secret::Known(token.to_owned())).or(stored);
        add(user, found, (Service::GitHub, base), secret, variables, "x-access-token");
    }
}

fn gitlab(user: &User, found: &mut Found) {
    let folder = user.path("GLAB_CONFIG_DIR").unwrap_or_else(|| user.settings_folder().join("glab-cli"));
    let GlabFile { host, hosts } = yaml(user, folder.join("config.yml"));
    let in_variable = user.first_variable(GITLAB).map(|token| Secret::Known(token.to_owned()));
    let usual = user.first_variable(&["GITLAB_HOST", "GITLAB_URI", "GL_HOST"]).or(host.as_deref());
    let usual = BaseUrl::parse(usual.unwrap_or("gitlab.com"));
    for base in usual.into_iter().chain(configured(user, Service::GitLab)) {
        add(user, found, (Service::GitLab, base), in_variable.clone(), GITLAB, "oauth2");
    }
    for (host, entry) in &hosts.unwrap_or_default() {
        let Some(own) = entry else { continue };
        found.roots.extend(given(&own.ca_cert).map(|path| user.at_home(path)));
        let (scheme, api) =
            (given(&own.api_protocol).unwrap_or("https"), given(&own.api_host).unwrap_or(host));
        let Some(base) = BaseUrl::parse(&format!("{scheme}://{api}")) else { continue };
        // The file lists gitlab.com even for a user who has never logged in there.
        let is_logged_in = given(&own.token).or(given(&own.user)).is_some();
        let secret = is_logged_in.then(|| match given(&own.oauth2_expiry_date) {
            Some(_) => Secret::Printed(["sh", "-c", RENEWED, host].map(str::to_owned).into()),
            None => stored(entry, ["glab", "config", "get", "token", "--host", host]),
        });
        add(user, found, (Service::GitLab, base), secret, GITLAB, "oauth2");
    }
}

fn add(
    user: &User,
    found: &mut Found,
    (service, base): (Service, BaseUrl),
    secret: Option<Secret>,
    variables: &[&str],
    git_user: &str,
) {
    if let Some(secret) = secret {
        for api in api_bases(service, &base) {
            found.add(api, Kind::Offered, Source::token("Bearer ", secret.clone()));
        }
        found.add(base.clone(), Kind::Git, Source::basic(git_user, secret));
        let set = variables.iter().filter(|name| user.variable(name).is_some());
        found.stand_in(variables.first().into_iter().chain(set).copied());
    }
    found.sites.push((service, base));
}

/// The token in the file or, if it is in a keyring, the command that prints it.
fn stored<const N: usize>(entry: &Option<Entry>, command: [&str; N]) -> Secret {
    match entry.as_ref().and_then(|entry| given(&entry.token)) {
        Some(token) => Secret::Known(token.to_owned()),
        None => Secret::Printed(command.map(str::to_owned).into()),
    }
}

fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|text| !text.is_empty())
}

fn configured(user: &User, wanted: Service) -> impl Iterator<Item = BaseUrl> {
    user.services.iter().filter(move |(_, service)| **service == wanted).map(|(base, _)| base.clone())
}

/// A file that its own program could not read has no logins.
fn yaml<T: DeserializeOwned + Default>(user: &User, path: PathBuf) -> T {
    // glab leaves this tag before a value that it has filled in.
    let text = user.read(&path).replace("!!null ", "");
    Document { path, text }.parse().unwrap_or_default()
}
