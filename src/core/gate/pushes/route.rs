//! Where one `git push` would go, from its words and its repository.

use std::fmt;
use std::path::Path;
use std::time::Instant;

use super::effect::BRANCHES;
use super::outgoing::Outgoing;
use super::{PATIENCE, lists, subcommand};
use crate::core::shell::{Command, UNKNOWN};
use crate::core::util::git::{self, Git};
use crate::core::util::remote::{Address, rewritten};
use crate::core::util::repository::tree_around;

/// The options of `git push` that change neither the remote nor the refs.
const PLAIN_OPTIONS: &str = "-u --set-upstream --force-if-includes -q --quiet -v --verbose --progress \
    --no-progress --porcelain --verify --no-verify --atomic -n --dry-run --thin --no-thin --no-follow-tags";
/// A remote's settings that send a push to other refs, or through another program.
const REROUTING: [&str; 4] = ["push", "mirror", "receivepack", "vcs"];

/// Of the refs of one push whose commits are looked at.
const MAX_LOOKED_AT: usize = 4;

pub struct Route {
    folder: String,
    remote: String,
    /// Whether a ref that is named only at run time is taken for the branch that is checked out.
    is_guess: bool,
    pub moves: Vec<Move>,
    pub addresses: Vec<String>,
    pub options: Vec<String>,
    /// Whether tags go along with the commits that they name.
    pub follows_tags: bool,
    /// The settings that can add tags, submodules and options to it.
    pub extras: String,
    /// Whether it depends on which branch is checked out, or on a branch's upstream.
    pub follows_head: bool,
}

pub struct Move {
    pub refs: Refs,
    pub may_force: bool,
    /// The one commit or tag that it may be set to, if that is known.
    pub tip: Option<String>,
}

pub enum Refs {
    /// Either name is short if only the remote, or the rest of the line, can tell its full form.
    One {
        from: String,
        to: String,
    },
    Deleted(String),
    Branches,
    Tags,
}

/// What the words of a push ask for.
#[derive(Default)]
struct Words<'a> {
    remote: Option<&'a str>,
    refspecs: Vec<&'a str>,
    options: Vec<String>,
    forces: bool,
    deletes: bool,
    branches: bool,
    tags: bool,
    follows_tags: bool,
    is_guess: bool,
}

impl Route {
    /// One for each folder that the command may run in. `branch` is the one that its line checks out first.
    pub fn all(push: &Command, branch: Option<&str>, project: &Path, deadline: Instant) -> Option<Vec<Self>> {
        let (folders, options) =
            push.setting.split_at(push.setting.iter().take_while(|it| it.starts_with('/')).count());
        let mut options = options.iter().map(String::as_str);
        while let Some(option) = options.next() {
            match option {
                // The folders have it already.
                "-C" => drop(options.next()),
                "--no-pager" | "-P" => {}
                _ => return None,
            }
        }
        let words = Words::of(push).filter(|_| !folders.is_empty())?;
        let route = |folder: &String| {
            let git = || git_in(folder, project, deadline);
            let settings = git().settings(r"^(push|remote|branch|url)\.|^submodule\.recurse$").ok()?;
            let tree = tree_around(folder.as_ref()).unwrap_or(folder.as_ref());
            Repository { git: &git, settings, tree, branch }.route(&words, folder)
        };
        folders.iter().map(route).collect()
    }

    /// Whether each ref that it sends is known by its full name.
    pub fn is_exact(&self) -> bool {
        let is_full = |it: &Move| matches!(&it.refs, Refs::One { from, .. } if from.starts_with("refs/"));
        !self.is_guess && self.moves.iter().all(is_full)
    }

    /// Says what it would send, and binds it to that unless its line `may_commit` first.
    pub fn look_at_commits(&mut self, may_commit: bool, project: &Path) -> Vec<String> {
        let (mut lines, deadline) = (Vec::new(), Instant::now() + PATIENCE);
        let git = || git_in(&self.folder, project, deadline);
        for Move { refs, tip, .. } in self.moves.iter_mut().take(MAX_LOOKED_AT) {
            let Refs::One { from, to } = refs else { continue };
            let Some(outgoing) = Outgoing::of(&git, &self.remote, from, to) else { continue };
            lines.extend(outgoing.lines);
            *tip = Some(outgoing.tip).filter(|_| !may_commit);
        }
        lines.extend(may_commit.then(|| "whatever the line commits first".to_owned()));
        lines
    }
}

fn git_in(folder: &str, project: &Path, deadline: Instant) -> Git {
    Git::users(folder.as_ref()).search(&git::outside_of(project)).by(deadline)
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = |Move { refs, .. }: &Move| match refs {
            Refs::One { from, to } => format!("{from} to {to}"),
            Refs::Deleted(name) => format!("the deletion of {name}"),
            Refs::Branches => "every branch".to_owned(),
            Refs::Tags => "every tag".to_owned(),
        };
        let moves: Vec<_> = self.moves.iter().map(words).collect();
        let guess = if self.is_guess { ", if the ref that it names at run time is this one" } else { "" };
        write!(f, "{} at {}{}{guess}", moves.join(", "), self.addresses.join(" and "), self.extras)
    }
}

impl<'a> Words<'a> {
    /// `None` unless every word is understood.
    fn of(push: &'a Command) -> Option<Self> {
        if subcommand(push)? != "push" {
            return None;
        }
        let (mut own, mut words) = (Self::default(), push.words.iter().skip(2));
        while let Some(word) = words.next() {
            match word.split_once('=').filter(|_| word.starts_with("--")) {
                Some(("--push-option", value)) => own.options.push(value.to_owned()),
                Some((name, _)) => own.switch(name)?,
                None if lists("-o --push-option", word) => own.options.extend(words.next().cloned()),
                // As in `git push origin "$(git branch --show-current)"`.
                None if word == UNKNOWN && own.remote.is_some() => {
                    own.refspecs.push("HEAD");
                    own.is_guess = true;
                }
                None if word.starts_with("--") => own.switch(word)?,
                None if word.starts_with('-') => {
                    word.chars().skip(1).try_for_each(|letter| own.switch(&format!("-{letter}")))?;
                }
                None if own.remote.is_none() => own.remote = Some(word),
                None => own.refspecs.push(word),
            }
        }
        let unknown = push.words.iter().filter(|word| word.contains(UNKNOWN)).count();
        (unknown == usize::from(own.is_guess && !own.deletes)).then_some(own)
    }

    fn switch(&mut self, name: &str) -> Option<()> {
        match name {
            "-f" | "--force" | "--force-with-lease" => self.forces = true,
            "-d" | "--delete" => self.deletes = true,
            "--all" | "--branches" => self.branches = true,
            "--tags" => self.tags = true,
            "--follow-tags" => self.follows_tags = true,
            _ => return lists(PLAIN_OPTIONS, name).then_some(()),
        }
        Some(())
    }
}

struct Repository<'a> {
    git: &'a dyn Fn() -> Git,
    settings: Vec<(String, String)>,
    tree: &'a Path,
    /// The branch that will be checked out, if that is not the one that is now.
    branch: Option<&'a str>,
}

impl Repository<'_> {
    fn route(&self, words: &Words, folder: &str) -> Option<Route> {
        let remote = match words.remote {
            Some(named) => named,
            None => {
                let head = self.full_name("HEAD")?;
                let own = |key| self.of_branch(&head, key);
                own("pushremote").or(self.get("remote.pushdefault")).or(own("remote")).unwrap_or("origin")
            }
        };
        if REROUTING.iter().any(|key| self.get(&format!("remote.{remote}.{key}")).is_some()) {
            return None;
        }
        let whole = [(words.branches, Refs::Branches), (words.tags, Refs::Tags)];
        let whole = whole.into_iter().filter(|(is_asked, _)| *is_asked).map(|(_, refs)| Some((refs, false)));
        let named = words.refspecs.iter().map(|refspec| {
            let plain = refspec.trim_start_matches('+');
            let refs = if words.deletes { Refs::Deleted(plain.to_owned()) } else { self.by_refspec(plain)? };
            Some((refs, plain != *refspec))
        });
        let mut refs: Vec<_> = named.chain(whole).collect::<Option<_>>()?;
        if refs.is_empty() {
            refs.push((self.by_default(remote)?, false));
        }
        let extras =
            self.settings.iter().filter(|(key, _)| key.starts_with("push.") || key.starts_with("submodule."));
        let saved = self.settings.iter().filter(|(key, _)| key == "push.pushoption");
        let names_head =
            words.refspecs.iter().any(|refspec| refspec.contains("HEAD") || refspec.contains('@'));
        Some(Route {
            folder: folder.to_owned(),
            remote: remote.to_owned(),
            is_guess: words.is_guess,
            moves: refs
                .into_iter()
                .map(|(refs, plus)| Move { refs, may_force: plus || words.forces, tip: None })
                .collect(),
            addresses: self.addresses(remote)?,
            options: saved.map(|(_, value)| value).chain(&words.options).cloned().collect(),
            follows_tags: words.follows_tags || self.get("push.followtags") == Some("true"),
            extras: extras.map(|(key, value)| format!(", {key}={value}")).collect(),
            follows_head: words.refspecs.is_empty() || names_head || self.pushes_upstream(),
        })
    }

    fn by_default(&self, remote: &str) -> Option<Refs> {
        let head = self.full_name("HEAD")?;
        let upstream =
            self.of_branch(&head, "merge").filter(|_| self.of_branch(&head, "remote") == Some(remote));
        let to = match self.get("push.default").unwrap_or("simple") {
            _ if self.pushes_upstream() => upstream.unwrap_or(&head),
            "simple" if upstream.is_none_or(|upstream| upstream == head) => &head,
            "current" => &head,
            _ => return None,
        };
        Some(Refs::One { to: to.to_owned(), from: head })
    }

    fn by_refspec(&self, refspec: &str) -> Option<Refs> {
        let (source, named) = refspec.split_once(':').map_or((refspec, None), |(from, to)| (from, Some(to)));
        let is_head = matches!(source, "HEAD" | "@");
        let from = match (self.full_name(source), named) {
            _ if refspec.contains('*') || named == Some("") => return None,
            (_, Some(name)) if source.is_empty() => return Some(Refs::Deleted(name.to_owned())),
            (None, None) if is_head => return None,
            (full, _) => full.unwrap_or_else(|| source.trim_start_matches("refs/").to_owned()),
        };
        let upstream = self.of_branch(&from, "merge").filter(|_| self.pushes_upstream() && !is_head);
        Some(Refs::One { to: named.or(upstream).unwrap_or(&from).to_owned(), from })
    }

    /// As git rewrites them, less any credentials.
    fn addresses(&self, remote: &str) -> Option<Vec<String>> {
        let listed = match self.get(&format!("remote.{remote}.url")) {
            Some(_) => (self.git)().words("remote get-url --push --all --").arg(remote).answer()?,
            None if remote.contains([':', '/']) => {
                let by = |key| rewritten(remote, key, &self.settings);
                by("pushinsteadof").or_else(|| by("insteadof")).unwrap_or_else(|| remote.to_owned())
            }
            None => return None,
        };
        let shown = |text| match Address::parse(text, self.tree) {
            Some(address) => address.to_string(),
            None => git::without_credentials(text),
        };
        Some(listed.lines().map(shown).collect())
    }

    /// `None` for a commit that is no ref, and for a name that is missing or ambiguous.
    fn full_name(&self, name: &str) -> Option<String> {
        if let Some(branch) = self.branch.filter(|branch| ["HEAD", "@", branch].contains(&name)) {
            return Some(format!("{BRANCHES}{branch}"));
        }
        let asked = (self.git)().words("rev-parse --verify --symbolic-full-name --end-of-options").arg(name);
        asked.answer().filter(|full| full.starts_with("refs/"))
    }

    fn pushes_upstream(&self) -> bool {
        matches!(self.get("push.default"), Some("upstream" | "tracking"))
    }

    fn of_branch(&self, branch: &str, key: &str) -> Option<&str> {
        self.get(&format!("branch.{}.{key}", branch.strip_prefix(BRANCHES)?))
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.settings.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}
