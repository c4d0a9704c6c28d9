//! The registries and mirrors that the user's own tool settings and variables name.

use std::path::{Path, PathBuf};

use crate::core::model::hosts::{Host, urls_in};
use crate::core::util::document::Document;
use crate::core::util::pattern::stars;

/// Each with its port.
pub(super) fn named(user_home: &Path) -> Vec<(Host, u16)> {
    let lines =
        || include_str!("mirrors.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let files = lines().filter_map(|line| Document::text_if_ordinary(&file(line, user_home)?));
    let values = std::env::vars_os().filter_map(|(name, value)| {
        let name = name.to_str()?.to_uppercase();
        lines().any(|pattern| stars(pattern, &name)).then(|| value.into_string().ok())?
    });
    files.chain(values).flat_map(|text| in_settings(&text)).collect()
}

fn file(line: &str, user_home: &Path) -> Option<PathBuf> {
    let (start, rest) = line.split_once('/').unwrap_or((line, ""));
    let folder = match start {
        "~" => user_home.to_owned(),
        "" => "/".into(),
        _ => std::env::var_os(start.strip_prefix('$')?)?.into(),
    };
    Some(folder.join(rest).components().collect()).filter(|path: &PathBuf| path.is_absolute())
}

/// A proxy is no registry: through it, any host could be reached.
fn in_settings(text: &str) -> Vec<(Host, u16)> {
    let mut found = Vec::new();
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with(['#', ';'])) {
        let key = line.split(['=', ':']).next().unwrap_or_default().to_lowercase();
        if key.contains("proxy") && key != "goproxy" {
            continue;
        }
        for part in line.split([',', '|']) {
            found.extend(urls_in(part).filter_map(|span| Host::and_port_of(part.get(span)?)));
        }
    }
    found
}

#[test]
fn settings_name_their_registries_but_not_their_proxies_or_comments() {
    let text = "\u{feff}registry=https://npm.example.com/all/\r\n\r\n; registry=https://old.example.com\n\
                https-proxy=http://proxy.example.com:3128\nindex = \"sparse+https://u:p@crates.example.com:8443/\"\n\
                GOPROXY=https://a.example.com,http://b.example.com|direct";
    let found: Vec<_> = in_settings(text).iter().map(|(host, port)| format!("{host}:{port}")).collect();
    assert_eq!(
        found,
        ["npm.example.com:443", "crates.example.com:8443", "a.example.com:443", "b.example.com:80"]
    );
}
