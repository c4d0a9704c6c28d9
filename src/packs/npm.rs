//! A pack's files from an npm registry. Two plain requests fetch them, so npm is not needed and no script runs.

use std::collections::BTreeMap;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use reqwest::StatusCode;
use reqwest::header::{ACCEPT, LOCATION};
use serde::Deserialize;
use sha2::{Digest as _, Sha512};
use url::Url;

use super::contents::read_archive;
use super::{AddError, Contents};
use crate::broker::User;
use crate::core::config::{Project, Setup};
use crate::core::home::Home;
use crate::net::http::{self, HttpError};

const PUBLIC: &str = "https://registry.npmjs.org/";
const ABRIDGED: &str = "application/vnd.npm.install-v1+json; q=1.0, application/json; q=0.8, */*";
const MAX_REDIRECTS: usize = 5;

#[derive(Deserialize)]
struct Package {
    #[serde(rename = "dist-tags", default)]
    tags: BTreeMap<String, String>,
    versions: BTreeMap<String, Version>,
}

#[derive(Deserialize)]
struct Version {
    dist: Archive,
}

#[derive(Deserialize)]
struct Archive {
    tarball: String,
    integrity: Option<String>,
}

/// Without a `registry`, it is the one that the user's own npm settings name. A project's have no say.
pub fn fetch(name: &str, version: &str, home: &Home, registry: Option<&Url>) -> Result<Contents, AddError> {
    let failed =
        |why: &dyn std::fmt::Display| AddError::Fetch(format!("cannot fetch {name}@{version}: {why}"));
    let user = User::of(&Setup::builtin(home.clone(), Project::at(home.root(), home)));
    let registry = registry.map(Url::to_string).or_else(|| user.npm_registry(name));
    let registry = registry.as_deref().unwrap_or(PUBLIC).trim_end_matches('/');
    let url = Url::parse(&format!("{registry}/{}", name.replace('/', "%2f"))).map_err(|why| failed(&why))?;
    let answer = read_archive(get(&user, url.clone()).map_err(|why| failed(&why))?)?;
    let package: Package =
        serde_json::from_slice(&answer).map_err(|_| failed(&"the answer is not an npm registry's"))?;
    let exact = package.tags.get(version).map_or(version, String::as_str);
    let Version { dist } = package.versions.get(exact).ok_or_else(|| failed(&"there is no such version"))?;
    let tarball = url.join(&dist.tarball).map_err(|why| failed(&why))?;
    let bytes = read_archive(get(&user, tarball).map_err(|why| failed(&why))?)?;
    let stated =
        dist.integrity.iter().flat_map(|all| all.split(' ')).find_map(|it| it.strip_prefix("sha512-"));
    if stated.is_some_and(|stated| stated != BASE64_STANDARD.encode(Sha512::digest(&bytes))) {
        return Err(failed(&"the archive is not the one that the registry describes"));
    }
    Contents::of_archive(&bytes)
}

/// Each address gets only the login that the user has for it.
fn get(user: &User, mut url: Url) -> Result<reqwest::blocking::Response, String> {
    for _ in 0..=MAX_REDIRECTS {
        let mut request = http::blocking(&url).map_err(|why| why.to_string())?.get(url.clone());
        if let Some((header, value)) = user.npm_login(&url) {
            request = request.header(header, value);
        }
        let answer =
            request.header(ACCEPT, ABRIDGED).send().map_err(|why| HttpError::from(why).to_string())?;
        let onward = answer.headers().get(LOCATION).and_then(|to| url.join(to.to_str().ok()?).ok());
        match (answer.status(), onward) {
            (status, _) if status.is_success() => return Ok(answer),
            (status, Some(next)) if status.is_redirection() => url = next,
            (status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN), _) => {
                return Err(format!("the registry answered {status}; sign in with `npm login`"));
            }
            (status, _) => return Err(format!("the registry answered {status}")),
        }
    }
    Err("it redirects too often".to_owned())
}
