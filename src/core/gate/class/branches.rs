//! A repository's remotes, and which of their branches no standing grant reaches.

use std::path::Path;
use std::time::{Duration, Instant};

use super::words::Section;
use super::{Classed, Unclassed};
use crate::core::gate::Rulebook;
use crate::core::util::git::{self, Git};
use crate::core::util::pattern::stars;
use crate::core::util::remote::Address;

const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Remote {
    pub name: String,
    pub address: Address,
}

pub(super) fn git_in(book: &Rulebook, folder: &Path) -> Git {
    Git::users(folder).search(&git::outside_of(&book.places.project)).by(Instant::now() + PATIENCE)
}

/// Each address that is fetched from or pushed to, as git rewrites it.
pub(super) fn remotes(book: &Rulebook, folder: &Path) -> Vec<Remote> {
    let listed = git_in(book, folder).words("remote -v").answer().unwrap_or_default();
    let read = |line: &str| {
        let (name, rest) = line.split_once('\t')?;
        Some(Remote { name: name.to_owned(), address: Address::parse(rest.rsplit_once(" (")?.0, folder)? })
    };
    listed.lines().filter_map(read).collect()
}

/// The same for a forge's HTTPS and SSH addresses.
pub(super) fn name_of(address: &Address) -> String {
    let plain = address.host().zip(address.repository()).map(|(host, path)| format!("{host}/{path}"));
    let is_same = |plain: &String| {
        Address::parse(&format!("https://{plain}"), "/".as_ref())
            .is_some_and(|it| it.is_same_repository(address))
    };
    plain.filter(is_same).unwrap_or_else(|| address.to_string())
}

/// What the project has on record as the default branch of `address`, or else of any remote. Where several
/// remotes disagree, each counts.
pub(super) fn defaults(book: &Rulebook, address: Option<&Address>) -> Classed<Vec<String>> {
    let (project, mut own) = (&book.places.project, remotes(book, &book.places.project));
    own.retain(|remote| address.is_none_or(|address| remote.address.is_same_repository(address)));
    if own.is_empty() {
        return Err(Unclassed::NoRemote);
    }
    let usual = || Section::of("branches").words("usual");
    let folders: Vec<_> = own.iter().map(|remote| format!("refs/remotes/{}/", remote.name)).collect();
    let mut names: Vec<_> = folders
        .iter()
        .filter_map(|folder| {
            let head =
                git_in(book, project).words("symbolic-ref -q").arg(format!("{folder}HEAD")).answer()?;
            Some(head.strip_prefix(folder.as_str())?.to_owned())
        })
        .collect();
    if names.is_empty() {
        let all = folders.iter().map(String::as_str).chain(["refs/heads/"]);
        let wanted = all.flat_map(|folder| usual().map(move |name| format!("{folder}{name}")));
        let listed = wanted.fold(git_in(book, project).words("for-each-ref --format=%(refname)"), Git::arg);
        let listed = listed.answer().unwrap_or_default();
        let is_there = |name: &&str| listed.lines().any(|line| line.rsplit('/').next() == Some(name));
        names.extend(usual().find(is_there).map(str::to_owned));
    }
    names.sort();
    names.dedup();
    if names.is_empty() { Err(Unclassed::NoDefaultBranch) } else { Ok(names) }
}

/// Some file systems take `Main` for `main`.
pub(super) fn is_protected(book: &Rulebook, defaults: &[String], branch: &str) -> bool {
    let branch = branch.to_lowercase();
    Section::of("branches").has("protected", &branch)
        || defaults.iter().any(|default| default.to_lowercase() == branch)
        || book.protected_branches.iter().any(|pattern| stars(&pattern.to_lowercase(), &branch))
}
