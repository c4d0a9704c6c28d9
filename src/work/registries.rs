//! Where a task's packages come from.

use std::collections::BTreeSet;

use url::Url;

use crate::core::util::files;
use crate::core::util::paths::Places;
use crate::sandbox::without_logins_in_addresses;

/// An address is a registry's if its setting, or the section that it is in, has one of these in its name.
const SETTINGS: [&str; 5] = ["registr", "index", "goproxy", "[source.", ".source]"];

fn listed(kind: &'static str) -> impl Iterator<Item = &'static str> {
    include_str!("registries.txt").lines().filter_map(move |line| line.strip_prefix(kind)?.strip_prefix(' '))
}

pub fn variables() -> impl Iterator<Item = (String, String)> {
    let value = |name| Some(without_logins_in_addresses(&std::env::var(name).ok()?));
    listed("variable").filter_map(move |name| Some((name.to_owned(), value(name)?)))
}

/// As a sandbox's list of hosts has them.
pub struct Registries {
    /// The public ones, and those that the user's settings know.
    pub open: Vec<String>,
    /// Those that only the project names. A project may come from anyone, and a builder could send its
    /// sign-in to a host of the project's choosing.
    pub unvouched: Vec<String>,
}

impl Registries {
    pub fn of(places: &Places) -> Self {
        let texts = |is_users: bool| {
            let named = listed("file").filter(move |file| file.starts_with(['~', '/']) == is_users);
            let place = |file: &str| {
                file.strip_prefix("~/").map_or_else(|| places.project.join(file), |own| places.in_home(own))
            };
            named.filter_map(move |file| files::ordinary_text(&place(file)))
        };
        let users: Vec<_> = texts(true).collect();
        let named = variables()
            .flat_map(|(_, value)| addresses(&value))
            .chain(users.iter().flat_map(|text| named_in(text)));
        let mut open: BTreeSet<_> = named.filter_map(|url| destination(&url)).collect();
        open.extend(listed("host").map(|host| format!("{host}:443")));
        let mut unvouched = BTreeSet::new();
        for url in texts(false).flat_map(|text| named_in(&text)) {
            // As npm's settings have a login for it.
            let login = format!("//{}/", url.authority());
            let is_known = users.iter().flat_map(|text| text.lines()).any(|line| line.starts_with(&login));
            if is_known { &mut open } else { &mut unvouched }.extend(destination(&url));
        }
        Self { unvouched: unvouched.difference(&open).cloned().collect(), open: open.into_iter().collect() }
    }
}

/// An address as a sandbox's list of hosts has it.
pub fn destination(url: &Url) -> Option<String> {
    let host = url.host_str().filter(|host| !host.contains(['*', '!', '$', '{']))?;
    Some(format!("{host}:{}", url.port_or_known_default()?))
}

fn named_in(text: &str) -> Vec<Url> {
    let (mut section, mut setting, mut found) = (String::new(), String::new(), Vec::new());
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])) {
        let name = line.split("http").next().unwrap_or_default().to_ascii_lowercase();
        if line.starts_with('[') {
            section = name;
            setting.clear();
            continue;
        } else if name.contains(char::is_alphabetic) {
            // Otherwise the line goes on with a list.
            setting = name;
        }
        let is_registry = |name: &str| SETTINGS.iter().any(|word| name.contains(word));
        if is_registry(&section) || is_registry(setting.split('=').next().unwrap_or_default()) {
            found.extend(addresses(line));
        }
    }
    found
}

fn addresses(text: &str) -> Vec<Url> {
    let words = text.split(|c: char| c.is_whitespace() || "\"',|".contains(c));
    words
        .filter_map(|word| Url::parse(word.get(word.find("https://").or(word.find("http://"))?..)?).ok())
        .collect()
}

#[test]
fn only_a_registrys_address_is_taken_from_settings() {
    let text = "@own:registry=https://a.example/npm\r\n# registry=https://no.example\r\nproxy=http://no.example\r\n\
                [global]\nextra-index-url =\n  https://b.example:8443/simple\n\
                [project.urls]\nSource = \"https://no.example\"\n\
                [[tool.uv.index]]\nurl = \"https://c.example\"\n[registries.own]\nindex = 'sparse+https://d.example/'";
    let hosts: Vec<_> = named_in(text).iter().filter_map(destination).collect();
    assert_eq!(hosts, ["a.example:443", "b.example:8443", "c.example:443", "d.example:443"]);
}
