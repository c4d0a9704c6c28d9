//! The registries and tokens in the user's settings for npm, pip, uv, twine and Cargo.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use hyper::header::{HeaderName, HeaderValue};
use percent_encoding::percent_decode_str;
use toml_edit::{DocumentMut, Item};
use url::Url;

use super::found::Found;
use super::{Carried, Kind, Known, Purpose, STAND_IN, Secret, Source, User};
use crate::broker::tls::ALL_ROOTS;
use crate::core::config::{BaseUrl, Service};
use crate::core::model::hosts::urls_in;
use crate::core::util::git::without_credentials;

const NPM: &str = "registry.npmjs.org";
/// Yarn's name for npm's registry, to which it sends the same token.
const YARN: &str = "registry.yarnpkg.com";
const NPM_REGISTRY: &[&str] = &["NPM_CONFIG_REGISTRY", "npm_config_registry"];
const NPM_VARIABLES: &[&str] = &["NPM_TOKEN", "NODE_AUTH_TOKEN"];
/// A registry may keep its archives outside its own path.
const NPM_KIND: Kind = Kind::Asked(Some(".tgz"));
/// The API of a Cargo registry need not lie under its index.
const CARGO_KIND: Kind = Kind::Asked(Some("/api/v1/crates"));
const PYPI: &str = "https://upload.pypi.org/legacy/";
const TEST_PYPI: &str = "https://test.pypi.org/legacy/";
const INDEX_VARIABLES: [&str; 6] = [
    "PIP_INDEX_URL",
    "PIP_EXTRA_INDEX_URL",
    "UV_INDEX",
    "UV_DEFAULT_INDEX",
    "UV_INDEX_URL",
    "UV_EXTRA_INDEX_URL",
];

pub fn find_to_install(user: &User, found: &mut Found) {
    npm(user, found);
    python_indexes(user, found);
    cargo(user, found);
}

pub fn find_to_publish(user: &User, found: &mut Found) {
    python_uploads(user, found);
    let stored = cargo_files(user).iter().find_map(|file| text_at(file.as_item(), &["registry", "token"]));
    let token = user.variable("CARGO_REGISTRY_TOKEN").map(str::to_owned).or(stored);
    if let Some((token, base)) = token.zip(BaseUrl::parse("crates.io/api")) {
        found.add(base, Kind::Asked(None), Source::token("", Secret::Known(token)));
        found.stand_in(["CARGO_REGISTRY_TOKEN"]);
    }
}

impl User {
    /// Where their npm looks for a package, unless that is the public registry.
    pub fn npm_registry(&self, package: &str) -> Option<String> {
        let text = self.read(&self.npm_settings());
        let set = |key: &str| ini(&text).filter(|it| it.1 == key).last().map(|it| expanded(self, it.2));
        let of_scope = package.split_once('/').and_then(|(scope, _)| set(&format!("{scope}:registry")));
        of_scope.or(self.first_variable(NPM_REGISTRY).map(str::to_owned)).or_else(|| set("registry"))
    }

    /// The header that their npm would send to an address.
    pub fn npm_login(&self, url: &Url) -> Option<(HeaderName, HeaderValue)> {
        let mut found = Found::default();
        npm(self, &mut found);
        let known = Known::of(found);
        let credential = known.login(url, Purpose::Api(Carried::StandIn))?.source.resolve(self).ok()?;
        Some((credential.header.clone(), credential.value.clone()))
    }

    fn npm_settings(&self) -> PathBuf {
        let named = self.path("NPM_CONFIG_USERCONFIG").or_else(|| self.path("npm_config_userconfig"));
        named.unwrap_or_else(|| self.at_home(".npmrc"))
    }
}

fn npm(user: &User, found: &mut Found) {
    let paths = [user.npm_settings(), user.settings_folder().join("pnpm/auth.ini")];
    let text = paths.map(|path| npm_file(user, found, path)).join("\n");
    // A project's own `.npmrc` may name these, but cannot say where they go. One that the user's has is for the
    // registry that it stands by there.
    let is_free = |name: &&&str| !ini(&text).any(|(.., value)| value.contains(&format!("${{{name}")));
    let token = NPM_VARIABLES.iter().filter(is_free).find_map(|name| user.variable(name));
    if let Some((token, base)) = token.zip(BaseUrl::parse(NPM)) {
        found.add(base, NPM_KIND, Source::token("Bearer ", Secret::Known(token.to_owned())));
    }
    found.stand_in(NPM_VARIABLES.iter().copied().filter(|name| user.variable(name).is_some()));
}

/// Returns its text.
fn npm_file(user: &User, found: &mut Found, path: PathBuf) -> String {
    let text = user.read(&path);
    let settings: BTreeMap<_, _> = ini(&text).map(|(_, key, value)| (key, expanded(user, value))).collect();
    let set = |key: &str| settings.get(key).filter(|value| !value.is_empty());
    // With roots in its own settings, npm ignores Node's.
    found.variables.extend(set("cafile").map(|_| ("npm_config_cafile".to_owned(), ALL_ROOTS.to_owned())));
    found.roots.extend(set("cafile").map(|path| user.at_home(path)));
    let listed = settings.iter().filter(|(key, _)| key.rsplit(':').next() == Some("registry"));
    let variable = user.first_variable(NPM_REGISTRY);
    let registries: Vec<_> =
        listed.map(|(_, url)| url.as_str()).chain(variable).filter_map(BaseUrl::parse).collect();
    let places: BTreeSet<_> =
        settings.keys().filter_map(|key| Some(key.strip_prefix("//")?.rsplit_once(':')?.0)).collect();
    let mut lines = String::new();
    for place in places {
        let own = |name| set(&format!("//{place}:{name}"));
        let decoded = |name| String::from_utf8(STANDARD.decode(own(name)?).ok()?).ok();
        let pair =
            decoded("_auth").or_else(|| Some(format!("{}:{}", own("username")?, decoded("_password")?)));
        let source = match (own("_authToken"), pair.as_ref().and_then(|pair| pair.split_once(':'))) {
            (Some(token), _) => Source::token("Bearer ", Secret::Known(token.clone())),
            (None, Some((name, password))) => Source::basic(name, Secret::Known(password.to_owned())),
            (None, None) => continue,
        };
        // A login has no scheme. It goes in clear only where the user's settings already send it so.
        let is_used = |plain: &BaseUrl| {
            crate::net::http::is_loopback(plain.url())
                || registries.iter().any(|it| it.has_origin_of(plain.url()))
        };
        let plain = BaseUrl::parse(&format!("http://{place}")).filter(is_used);
        let alias = BaseUrl::parse(YARN).filter(|_| place.trim_end_matches('/') == NPM);
        for base in BaseUrl::parse(place).into_iter().chain(plain).chain(alias) {
            found.sites.push((Service::Npm, base.clone()));
            found.add(base, NPM_KIND, source.clone());
        }
        lines += &format!("//{place}:_authToken={STAND_IN}\n");
    }
    found.npm_lines.extend((!lines.is_empty()).then_some((path, lines)));
    found.sites.extend(registries.into_iter().map(|base| (Service::Npm, base)));
    text
}

/// With each `${NAME}` filled in.
fn expanded(user: &User, value: &str) -> String {
    let mut parts = value.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |text, part| {
        let (name, rest) = part.split_once('}').unwrap_or((part, ""));
        text + user.variable(name.trim_end_matches('?')).unwrap_or_default() + rest
    })
}

fn python_indexes(user: &User, found: &mut Found) {
    let folder = user.settings_folder();
    let pip = ["/etc/pip.conf".into(), user.at_home(".pip/pip.conf"), folder.join("pip/pip.conf")];
    let mut addresses = Vec::new();
    for text in pip.into_iter().chain(user.path("PIP_CONFIG_FILE")).map(|path| user.read(&path)) {
        for (_, key, value) in ini(&text) {
            found.roots.extend((key == "cert").then(|| user.at_home(value)));
            addresses.extend(key.replace('_', "-").ends_with("index-url").then(|| value.to_owned()));
        }
    }
    let uv = user.read(&user.path("UV_CONFIG_FILE").unwrap_or_else(|| folder.join("uv/uv.toml")));
    let is_index = |key: &str| key == "url" || key.ends_with("index-url");
    addresses.extend(ini(&uv).filter(|(_, key, _)| is_index(key)).map(|(_, _, value)| value.to_owned()));
    for (name, value) in INDEX_VARIABLES.into_iter().filter_map(|name| Some((name, user.variable(name)?))) {
        let bare =
            urls(value).fold(value.to_owned(), |text, url| text.replace(url, &without_credentials(url)));
        found.variables.extend((bare != value).then(|| (name.to_owned(), bare)));
        addresses.push(value.to_owned());
    }
    for url in addresses.iter().flat_map(|text| urls(text)).filter_map(|text| Url::parse(text).ok()) {
        // An index's files lie beside its `simple` folder.
        let root =
            url.as_str().trim_end_matches('/').trim_end_matches("/simple").trim_end_matches("/+simple");
        let Some(base) = BaseUrl::parse(root) else { continue };
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        let pair = (!url.username().is_empty())
            .then(|| (decoded(url.username()), decoded(url.password().unwrap_or(""))));
        if let Some((name, password)) = pair.or_else(|| user.netrc(base.host())) {
            found.add(base.clone(), Kind::Offered, Source::basic(&name, Secret::Known(password)));
        }
        found.sites.push((Service::Pypi, base));
    }
}

fn urls(text: &str) -> impl Iterator<Item = &str> {
    urls_in(text).filter_map(|span| text.get(span))
}

fn python_uploads(user: &User, found: &mut Found) {
    let text = user.read(&user.at_home(".pypirc"));
    let set = |wanted: &str, name| ini(&text).find(|it| (it.0, it.1) == (wanted, name)).map(|it| it.2);
    let address = |section| {
        let usual = [("pypi", PYPI), ("testpypi", TEST_PYPI)].into_iter().find(|(name, _)| *name == section);
        set(section, "repository").or(usual.map(|(_, url)| url))
    };
    let twine = user
        .variable("TWINE_REPOSITORY_URL")
        .or(address(user.variable("TWINE_REPOSITORY").unwrap_or("pypi")));
    let uv = user.variable("UV_PUBLISH_URL").or(Some(PYPI));
    let mut uploads = vec![
        (twine, user.variable("TWINE_USERNAME"), user.variable("TWINE_PASSWORD")),
        (uv, None, user.variable("UV_PUBLISH_TOKEN")),
        (uv, user.variable("UV_PUBLISH_USERNAME"), user.variable("UV_PUBLISH_PASSWORD")),
    ];
    let sections: BTreeSet<_> = ini(&text).map(|(section, _, _)| section).collect();
    uploads.extend(sections.into_iter().map(|it| (address(it), set(it, "username"), set(it, "password"))));
    for (address, name, password) in uploads {
        let Some(base) = address.and_then(BaseUrl::parse) else { continue };
        found.sites.push((Service::Pypi, base.clone()));
        let Some(password) = password else { continue };
        let source = Source::basic(name.unwrap_or("__token__"), Secret::Known(password.to_owned()));
        found.add(base, Kind::Asked(None), source);
        let for_uv = if user.variable("UV_PUBLISH_USERNAME").is_some() {
            "UV_PUBLISH_PASSWORD"
        } else {
            "UV_PUBLISH_TOKEN"
        };
        found.stand_in(["TWINE_USERNAME", "TWINE_PASSWORD", for_uv]);
    }
}

/// Only the user's own settings say where a registry is, since the project's could send its token anywhere.
fn cargo(user: &User, found: &mut Found) {
    let files = cargo_files(user);
    let set = |keys: &[&str]| files.iter().find_map(|file| text_at(file.as_item(), keys));
    found.roots.extend(set(&["http", "cainfo"]).map(|path| user.at_home(&path)));
    let tables = files.iter().filter_map(|file| file.get("registries")?.as_table_like());
    let listed = tables.flat_map(|table| table.iter().map(|(name, _)| name.to_owned()));
    let named =
        user.variables.keys().filter_map(|it| it.strip_prefix("CARGO_REGISTRIES_")?.strip_suffix("_INDEX"));
    for name in listed.chain(named.map(str::to_lowercase)).collect::<BTreeSet<_>>() {
        let variable = |key: &str| format!("CARGO_REGISTRIES_{name}_{key}").to_uppercase().replace('-', "_");
        let own = |key| {
            user.variable(&variable(key)).map(str::to_owned).or_else(|| set(&["registries", &name, key]))
        };
        let Some(index) = own("index").filter(|index| index.contains("://")) else { continue };
        let root = index.trim_start_matches("sparse+").trim_end_matches('/').trim_end_matches("/index");
        let Some(base) = BaseUrl::parse(root) else { continue };
        found.sites.push((Service::Cargo, base.at("/")));
        if let Some(token) = own("token") {
            found.add(base, CARGO_KIND, Source::token("", Secret::Known(token)));
            found.stand_in([variable("token").as_str()]);
        }
    }
}

fn cargo_files(user: &User) -> Vec<DocumentMut> {
    let folder = user.path("CARGO_HOME").unwrap_or_else(|| user.at_home(".cargo"));
    let names = ["credentials", "credentials.toml", "config", "config.toml"];
    names.iter().filter_map(|name| user.read(&folder.join(name)).parse().ok()).collect()
}

fn text_at(item: &Item, keys: &[&str]) -> Option<String> {
    keys.iter().try_fold(item, |item, key| item.get(key))?.as_str().map(str::to_owned)
}

/// Each section, key and value. An indented line that is no setting is another value of the key before it.
pub fn ini(text: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    let (mut section, mut last) = ("", "");
    text.lines().filter_map(move |whole| {
        let line = Some(whole.trim()).filter(|line| !line.is_empty() && !line.starts_with(['#', ';']))?;
        if let Some(name) = line.strip_prefix('[') {
            section = name.trim_matches(['[', ']']);
            return None;
        }
        let is_address = line.trim_start_matches('"').starts_with("http") && line.contains("://");
        let setting = line.split_once('=').or_else(|| line.split_once(": "));
        let (key, value) = match setting.filter(|(key, _)| !(is_address && key.contains("://"))) {
            Some(setting) => setting,
            None => whole.starts_with([' ', '\t']).then_some((last, line))?,
        };
        last = key.trim().trim_matches('"');
        Some((section, last, value.trim().trim_matches(['"', '\''])))
    })
}
