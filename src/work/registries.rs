//! Where a task's packages come from.

use std::collections::BTreeSet;

use url::Url;

use crate::core::model::hosts::{Host, HostClass};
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

/// The public registries, and those that the user and the project name. A project may come from anyone, so
/// it cannot open this machine or a private network by naming it.
pub fn hosts(places: &Places) -> Vec<String> {
    let mut named: Vec<_> = variables().flat_map(|(_, value)| addresses(&value)).collect();
    for file in listed("file") {
        let path =
            file.strip_prefix("~/").map_or_else(|| places.project.join(file), |own| places.in_home(own));
        let is_public = |url: &Url| {
            url.host_str().and_then(Host::parse).is_some_and(|it| it.class() == HostClass::Public)
        };
        let found = named_in(&files::ordinary_text(&path).unwrap_or_default());
        named.extend(found.into_iter().filter(|url| file.starts_with(['~', '/']) || is_public(url)));
    }
    let public = listed("host").map(|host| format!("{host}:443"));
    public.chain(named.iter().filter_map(destination)).collect::<BTreeSet<_>>().into_iter().collect()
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
