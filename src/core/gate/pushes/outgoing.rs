//! The commits that a `git push` would send, as far as the project knows its remote.

use super::effect::BRANCHES;
use crate::core::util::git::Git;
use crate::core::util::text::count;

/// Of the commits, and of the files.
const MAX_LISTED: usize = 20;
/// Each commit starts with `>` if it is new, `<` if it is dropped, and `-` if it is built on.
const LOG: &str = "log --no-show-signature --max-count=1000 --boundary --abbrev=12";

pub struct Outgoing {
    /// What the ref would be set to.
    pub tip: String,
    /// Its commits and files, for the approver.
    pub lines: Vec<String>,
}

impl Outgoing {
    /// `None` if `from` is not there yet.
    pub fn of(git: &dyn Fn() -> Git, remote: &str, from: &str, to: &str) -> Option<Self> {
        let id = |name: &str| git().words("rev-parse --verify --end-of-options").arg(name).answer();
        let tip = id(from)?;
        let known = id(&format!("refs/remotes/{remote}/{}", to.strip_prefix(BRANCHES).unwrap_or(to)));
        let log = git().words(LOG).arg("--format=%m%h %s (%an)");
        let log = match &known {
            Some(known) => log.arg(format!("{known}...{tip}")),
            None => log.arg(&tip).arg("--not").arg(format!("--remotes={remote}")),
        };
        let log = log.arg("--").text().ok()?;
        let marked = |mark: char| log.lines().filter_map(move |line| line.strip_prefix(mark));
        let base = known.as_deref().or_else(|| marked('-').next()?.split(' ').next());
        let stat = base.and_then(|base| {
            git().words("diff-tree -r --numstat --no-ext-diff --no-textconv").arg(base).arg(&tip).answer()
        });
        let files = stat.iter().flat_map(|stat| stat.lines()).filter_map(file);
        let mut lines = vec![format!("{tip:.12} as {to}")];
        lines.extend(listed("commit", marked('>').map(str::to_owned)));
        lines.extend(listed("file", files));
        let dropped = marked('<').count();
        lines.extend((dropped > 0).then(|| format!("without {} of the remote's", count(dropped, "commit"))));
        Some(Self { tip, lines })
    }
}

fn file(line: &str) -> Option<String> {
    match line.splitn(3, '\t').collect::<Vec<_>>()[..] {
        ["-", _, path] => Some(format!("{path} (lines not counted)")),
        [added, removed, path] => Some(format!("{path} (+{added} -{removed})")),
        _ => None,
    }
}

fn listed(what: &str, mut all: impl Iterator<Item = String>) -> Vec<String> {
    let mut lines: Vec<_> = all.by_ref().take(MAX_LISTED).map(|line| format!("{what} {line}")).collect();
    let more = all.count();
    lines.extend((more > 0).then(|| count(more, &format!("more {what}"))));
    lines
}
