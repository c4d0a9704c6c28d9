//! A user's `.npmrc` without its logins. Without the rest, npm would fetch private names from the public
//! registry, and run the install scripts that the user has turned off.

use std::path::Path;

use url::Url;

use crate::core::scan::is_credential_name;
use crate::core::util::document::Document;

/// Some registries take a token as part of their address. A shorter part is taken for a name.
const SHORTEST_TOKEN: usize = 16;

/// Nothing if the file cannot be read.
pub fn settings(path: &Path) -> String {
    Document::read(path).map(|file| without_logins(&file.text)).unwrap_or_default()
}

/// Comments go too, since an old token may have been left in one.
fn without_logins(text: &str) -> String {
    let settings = text.lines().filter_map(|line| line.split([';', '#']).next()?.split_once('='));
    let settings = settings.map(|(key, value)| (key.trim(), value.trim()));
    let kept = settings.filter(|(key, value)| !is_login(key) && !carries_login(value));
    kept.map(|(key, value)| format!("{key}={value}\n")).collect()
}

/// A key that starts with `//` gives one registry's login.
fn is_login(key: &str) -> bool {
    let name = key.rsplit(':').next().unwrap_or(key);
    key.starts_with("//")
        || name.starts_with('_')
        || matches!(name, "key" | "otp")
        || is_credential_name(name)
}

fn carries_login(value: &str) -> bool {
    let may_be_token = |part: &str| {
        part.split(['-', '_', '.']).map(str::len).sum::<usize>() >= SHORTEST_TOKEN
            && part.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
    };
    let value = value.trim_matches(['"', '\'']);
    match Url::parse(value).ok().filter(Url::has_host) {
        Some(url) => {
            url.authority().contains('@') || url.query().is_some() || url.path().split('/').any(may_be_token)
        }
        None => value.contains(':') && value.contains('@'),
    }
}

#[test]
fn settings_stay_and_logins_go() {
    let kept = "ignore-scripts=true\n@auth:registry=https://npm.example/api/npm/private-packages/\n";
    let logins = [
        "//npm.example/:_authToken=made-up",
        "_auth = bWFkZTp1cA==",
        "; _authToken=made-up",
        "key=made-up",
        "registry=https://made:up@npm.example/",
        "registry='https://npm.example/madeUp0123456789abc/team/'",
        "proxy=made:up@proxy.example:3128",
    ];
    for login in logins {
        assert_eq!(
            without_logins(&format!("{login}\r\n\r\n{}", kept.replace('\n', "\r\n"))),
            kept,
            "{login}"
        );
    }
}
