//! Which of a repository's settings a confined command may leave for git to obey outside.

use std::path::Path;

use super::config::Settings;
use crate::core::util::paths::layout::{Access, Layout};
use crate::core::util::remote::Address;
use crate::core::util::{paths, pattern};

/// What `git init` and `git clone` write about the repository itself. In one of the user's, a change to
/// these would make git refuse it, or obey another file.
const OF_A_NEW_ONE: [&str; 7] = [
    "core.bare",
    "core.repositoryformatversion",
    "extensions.objectformat",
    "extensions.refstorage",
    "extensions.relativeworktrees",
    "extensions.worktreeconfig",
    "remote.*.mirror",
];

/// Whether a key may have `values` in a repository that the user works in. `all` are the settings that it
/// would then have.
///
/// A push to a folder runs the hooks there, so a remote may be no folder that the sandbox can write to. A
/// branch's remote must be a known one, since git takes any other name for a folder.
pub fn may_be_set(key: &str, values: &[Option<String>], all: &Settings, layout: &Layout) -> bool {
    let is_remote = |name: &str| all.get(&format!("remote.{name}.url")).is_some_and(|urls| !urls.is_empty());
    let each = |holds: &dyn Fn(&str) -> bool| values.iter().all(|value| value.as_deref().is_some_and(holds));
    if is_one_of(key, &["remote.*.url", "remote.*.pushurl"]) {
        each(&|url| match address(url) {
            Some(Address::Folder(real)) => {
                is_closed(url.trim_start_matches("file://").as_ref(), &real, layout)
            }
            other => other.is_some(),
        })
    } else if is_one_of(key, &["branch.*.remote", "branch.*.pushremote", "remote.pushdefault"]) {
        each(&|name| name == "." || is_remote(name))
    } else {
        let remote = key.strip_prefix("remote.").and_then(|rest| rest.rsplit_once('.'));
        (values.is_empty() || remote.is_none_or(|(name, _)| is_remote(name))) && is_harmless(key, values)
    }
}

/// As [`may_be_set`], for the repository in `folder`, which is not frozen. It may be a folder's clone.
pub fn may_stay(key: &str, values: &[Option<String>], folder: &Path, layout: &Layout) -> bool {
    let each = |holds: &dyn Fn(&str) -> bool| values.iter().all(|value| value.as_deref().is_some_and(holds));
    if key == "core.worktree" {
        each(&|tree| *layout.access(&paths::real(&folder.join(tree))) == Access::Write)
    } else if is_one_of(key, &["remote.*.url", "remote.*.pushurl", "branch.*.remote", "branch.*.pushremote"])
    {
        each(&|url| address(url).is_some())
    } else {
        is_one_of(key, &OF_A_NEW_ONE) || is_harmless(key, values)
    }
}

fn is_harmless(key: &str, values: &[Option<String>]) -> bool {
    let each = |holds: &dyn Fn(&str) -> bool| values.iter().all(|value| value.as_deref().is_some_and(holds));
    if is_one_of(key, &["submodule.*.url"]) {
        each(&|url| address(url).is_some())
    } else if is_one_of(key, &["submodule.*.update"]) {
        each(&|how| matches!(how, "checkout" | "rebase" | "merge" | "none"))
    } else {
        include_str!("harmless.txt")
            .lines()
            .any(|listed| !listed.starts_with('#') && pattern::stars(listed, key))
    }
}

fn is_one_of(key: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|listed| pattern::stars(listed, key))
}

/// `None` for one that git would hand to another program, or take for an option.
fn address(text: &str) -> Option<Address> {
    let text = text.strip_prefix("git://").map_or_else(|| text.to_owned(), |rest| format!("http://{rest}"));
    Address::parse(&text, Path::new("/"))
        .filter(|_| !text.starts_with('-') && !text.contains(char::is_control))
}

/// A link could be turned elsewhere later, and those in `/proc` lead to wherever their reader is.
fn is_closed(named: &Path, real: &Path, layout: &Layout) -> bool {
    named == real
        && !["/proc", "/dev"].iter().any(|system| real.starts_with(system))
        && [real, &real.with_added_extension("git")].iter().all(|path| *layout.access(path) != Access::Write)
}

#[test]
fn a_setting_is_carried_out_only_if_it_can_start_nothing() {
    use crate::core::util::paths::layout::Rule;

    let folder = tempfile::tempdir().unwrap();
    let open = folder.path().canonicalize().unwrap();
    let layout = Layout::of(&[
        Rule { path: "/".into(), access: Access::Read },
        Rule { path: open.clone(), access: Access::Write },
    ]);
    let all: Settings =
        [("remote.origin.url".to_owned(), vec![Some("https://example.com/a".to_owned())])].into();
    let is_carried = |line: &str| {
        let (key, value) = line.split_once('=').unwrap();
        may_be_set(key, &[Some(value.replace("OPEN", open.to_str().unwrap()))], &all, &layout)
    };
    let carried = "user.name=a branch.a/b.remote=origin branch.a.merge=refs/heads/a remote.up.url=git@example.com:a \
                   remote.up.url=/srv/a.git remote.origin.fetch=+a:b submodule.a.url=OPEN submodule.a.update=none";
    let kept = "core.pager=a core.fsmonitor=a core.hookspath=a core.worktree=/ alias.a=!b include.path=a filter.a.clean=b \
                remote.origin.uploadpack=a remote.origin.push=+a:b remote.up.url=ext::a remote.up.url=a://b remote.up.url=a \
                remote.up.url=OPEN/a remote.up.pushurl=file://OPEN remote.up.url=/proc/self/cwd/a remote.up.fetch=a:b \
                branch.a.remote=./a branch.a.pushremote=up submodule.a.update=!b extensions.worktreeconfig=true";
    assert_eq!(carried.split(' ').find(|line| !is_carried(line)), None);
    assert_eq!(kept.split(' ').find(|line| is_carried(line)), None);
}
