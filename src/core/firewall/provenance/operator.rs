//! What the operator has vouched for ahead of any session: the config's lists, and git's remotes.

use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::Deserialize;

use super::link::Link;
use super::target::{Kind, Target};
use super::words::lowered;
use crate::core::model::hosts::{Host, HostPattern};
use crate::core::util::document::Document;
use crate::core::util::pattern::stars;

/// What may be a call's target although the user's prompt does not name it.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ProvenanceConfig {
    /// Hosts that may be fetched from, sent to and linked to.
    pub hosts: Vec<HostPattern>,
    /// Addresses, links and names. `*` stands for any text, as in `*@example.com`.
    pub values: Vec<String>,
}

impl ProvenanceConfig {
    /// Whether anything may be sent to a host.
    pub fn names_host(&self, host: &Host) -> bool {
        self.vouches_for(&Target::of_link("host", host.as_str(), Kind::Link))
    }

    pub(super) fn vouches_for(&self, target: &Target) -> bool {
        let is_listed = |link: &Link| {
            let with_www = Host::parse(&format!("www.{}", link.host.as_str()));
            let has_exception = self.hosts.iter().any(HostPattern::is_exception);
            HostPattern::lists(&self.hosts, &link.host)
                || (!has_exception
                    && with_www
                        .is_some_and(|host| self.hosts.iter().any(|listed| listed.as_str() == host.as_str())))
        };
        // A glob must not reach over a second address, or over a link's host.
        let is_single = target.link().is_none()
            && target.folded.matches('@').count() <= 1
            && !target.folded.contains(' ');
        let fits = |value: &String| {
            if value.contains('*') {
                is_single && stars(&lowered(value), &target.folded)
            } else {
                target.is_given_as(value)
            }
        };
        self.values.iter().any(fits)
            || target.link().is_some_and(is_listed)
            || matches!(&target.kind, Kind::Fetched(link) if link.is_local() || is_well_known(&link.host) || link.host.is_among("documentation"))
    }
}

pub fn is_well_known(host: &Host) -> bool {
    include_str!("hosts.txt").lines().any(|domain| host.is_within(domain))
}

pub struct Remote {
    pub name: String,
    pub url: String,
}

impl Remote {
    /// The network remotes of the repository at `project`. Git is not asked: starting it costs more than a
    /// whole hook may.
    pub fn all(project: &Path) -> Vec<Self> {
        let config = Document::text_if_ordinary(&git_folder(project).join("config")).unwrap_or_default();
        let mut name = None;
        let read = |line: &str| {
            if let Some(section) = line.strip_prefix('[') {
                name = section
                    .strip_prefix("remote \"")
                    .and_then(|rest| Some(rest.split_once('"')?.0.to_owned()));
            }
            let (key, url) = line.split_once('=')?;
            let remote = Self { name: name.clone()?, url: url.trim().trim_matches('"').to_owned() };
            let is_folder = remote.url.starts_with(['/', '.', '~']) || remote.url.starts_with("file:");
            (matches!(key.trim(), "url" | "pushurl") && !is_folder).then_some(remote)
        };
        config.lines().map(str::trim).filter_map(read).collect()
    }

    /// A remote vouches for its name, its URL, and the owner and repository in that.
    pub fn names(&self, target: &Target) -> bool {
        let Some(own) = Link::parse(&self.url) else { return false };
        let path = lowered(own.path());
        match &target.kind {
            Kind::Fetched(link) => link.host == own.host,
            Kind::Link(link) => own.covers(link),
            Kind::Handle => [&*lowered(&self.name), &path]
                .into_iter()
                .chain(path.split('/'))
                .any(|name| name == target.folded),
            Kind::Address | Kind::Secret => false,
        }
    }
}

/// The git folder that a repository's work trees share.
fn git_folder(project: &Path) -> PathBuf {
    let own = own_git_folder(project);
    follow(&own.join("commondir")).unwrap_or(own)
}

/// A linked work tree has a file that leads to its own folder.
pub fn own_git_folder(project: &Path) -> PathBuf {
    let entry = project.join(".git");
    follow(&entry).unwrap_or(entry)
}

fn follow(file: &Path) -> Option<PathBuf> {
    Some(file.parent()?.join(Document::text_if_ordinary(file)?.trim_start_matches("gitdir:").trim()))
}
