//! Where a shell call's pushes would go. The words of `git push` do not say: the branch that is checked
//! out and the repository's settings do, and either can change after a person has answered.

use std::path::Path;
use std::time::{Duration, Instant};

use super::{Facts, Rulebook};
use crate::core::model::Level;
use crate::core::shell::{Command, Risk};
use crate::core::util::git::{self, Git};
use crate::core::util::paths::{Access, Touch};

const PATIENCE: Duration = Duration::from_secs(5);
/// More than a person would put in one line.
const MAX_PUSHES: usize = 16;

/// The options of `git push` that change neither the remote nor the refs.
const PLAIN_OPTIONS: &str = "-u --set-upstream -f --force --force-with-lease --force-if-includes -q --quiet \
    -v --verbose --progress --porcelain --verify --no-verify --atomic -n --dry-run --follow-tags --push-option";
/// The subcommands that leave the checked-out branch and the settings as they are.
const KEEP_BRANCH: &str = "add commit fetch pull push rm mv restore reset merge revert cherry-pick tag";
/// Those that may check another branch out, and do no more.
const SWITCH_BRANCH: &str = "checkout switch rebase stash";
/// A line that has one of these may give git another repository, or other settings.
const VARIABLES: [&str; 5] = ["GIT_", "HOME=", "PATH=", "env -", "unset "];
/// A remote's settings that send a push to other refs, or through another program.
const REROUTING: [&str; 4] = ["push", "mirror", "receivepack", "vcs"];

#[derive(Debug, Default)]
pub struct Pushes {
    /// The refs and address of each push that could be worked out.
    pub found: Vec<String>,
    /// Whether some push could go elsewhere.
    pub is_unresolved: bool,
}

impl Pushes {
    /// This asks git, if the call has a push in it.
    pub fn of(book: &Rulebook, facts: &Facts) -> Self {
        let commands = facts.shell.as_ref().map_or(&[][..], |shell| &shell.script.commands);
        let is_push = |it: &&Command| subcommand(it) == Some("push") || it.rule() == Risk::Push.word();
        let all: Vec<_> = commands.iter().filter(is_push).collect();
        if all.is_empty() || all.len() > MAX_PUSHES {
            return Self { found: Vec::new(), is_unresolved: !all.is_empty() };
        }
        let text = facts.call.arguments.node().get_text("command").unwrap_or_default();
        let sets_variables = VARIABLES.iter().any(|name| text.contains(name));
        let (mut pushes, deadline) = (Self::default(), Instant::now() + PATIENCE);
        for push in all {
            let routes = routes(push, &book.places.project, deadline);
            pushes.is_unresolved |= routes.is_none();
            for Route { text, follows_head } in routes.into_iter().flatten() {
                let mut others = commands.iter().filter(|other| !std::ptr::eq(*other, push));
                let may_change = sets_variables || others.any(|other| may_redirect(other, follows_head));
                let doubt = if may_change { ", unless the rest of the line changes that" } else { "" };
                pushes.is_unresolved |= may_change;
                pushes.found.push(format!("{}{doubt}", book.scanner.redact_text(&text)));
            }
        }
        pushes
    }
}

struct Route {
    text: String,
    /// Whether it depends on which branch is checked out, or on a branch's upstream.
    follows_head: bool,
}

/// One for each folder that the command may run in.
fn routes(push: &Command, project: &Path, deadline: Instant) -> Option<Vec<Route>> {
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
    let operands = operands(push).filter(|_| !folders.is_empty())?;
    let route = |folder: &String| {
        let git = || Git::users(folder.as_ref()).search(&git::outside_of(project)).by(deadline);
        let settings = git().settings(r"^(push|remote|branch|url)\.|^submodule\.recurse$").ok()?;
        Repository { git: &git, settings }.route(&operands)
    };
    folders.iter().map(route).collect()
}

/// The remote and the refspecs, if every option is understood.
fn operands(push: &Command) -> Option<Vec<&str>> {
    let (mut operands, mut words) = (Vec::new(), push.words.iter().skip(2).map(String::as_str));
    while let Some(word) = words.next() {
        match word {
            "-o" | "--push-option" => drop(words.next()),
            _ if !word.starts_with('-') => operands.push(word),
            _ if lists(PLAIN_OPTIONS, word.split('=').next()?) => {}
            _ => return None,
        }
    }
    (subcommand(push)? == "push").then_some(operands)
}

struct Repository<'a> {
    git: &'a dyn Fn() -> Git,
    settings: Vec<(String, String)>,
}

impl Repository<'_> {
    fn route(&self, operands: &[&str]) -> Option<Route> {
        let refspecs = operands.get(1..).unwrap_or_default();
        let remote = match operands.first() {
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
        let refs: Option<Vec<_>> = match refspecs {
            [] => self.by_default(remote).map(|only| vec![only]),
            _ => refspecs.iter().map(|refspec| self.by_refspec(refspec.trim_start_matches('+'))).collect(),
        };
        // They can add tags, submodules and options to it.
        let extras =
            self.settings.iter().filter(|(key, _)| key.starts_with("push.") || key.starts_with("submodule."));
        let extras: String = extras.map(|(key, value)| format!(", {key}={value}")).collect();
        let names_head = refspecs.iter().any(|refspec| refspec.contains("HEAD") || refspec.contains('@'));
        Some(Route {
            text: format!("{} at {}{extras}", refs?.join(", "), self.addresses(remote)?),
            follows_head: refspecs.is_empty() || names_head || self.pushes_upstream(),
        })
    }

    fn by_default(&self, remote: &str) -> Option<String> {
        let head = self.full_name("HEAD")?;
        let upstream =
            self.of_branch(&head, "merge").filter(|_| self.of_branch(&head, "remote") == Some(remote));
        let to = match self.get("push.default").unwrap_or("simple") {
            _ if self.pushes_upstream() => upstream.unwrap_or(&head),
            "simple" if upstream.is_none_or(|upstream| upstream == head) => &head,
            "current" => &head,
            _ => return None,
        };
        Some(format!("{head} to {to}"))
    }

    fn by_refspec(&self, refspec: &str) -> Option<String> {
        let (source, named) = refspec.split_once(':').map_or((refspec, None), |(from, to)| (from, Some(to)));
        let from = self.full_name(source)?;
        let upstream = self
            .of_branch(&from, "merge")
            .filter(|_| self.pushes_upstream() && !matches!(source, "HEAD" | "@"));
        Some(format!("{from} to {}", named.or(upstream).unwrap_or(&from)))
    }

    /// As git rewrites them, less any credentials.
    fn addresses(&self, remote: &str) -> Option<String> {
        let is_address =
            remote.contains([':', '/']) && !self.settings.iter().any(|(key, _)| key.starts_with("url."));
        let listed = match self.get(&format!("remote.{remote}.url")) {
            Some(_) => (self.git)().words("remote get-url --push --all --").arg(remote).answer()?,
            None => is_address.then(|| remote.to_owned())?,
        };
        Some(listed.lines().map(git::without_credentials).collect::<Vec<_>>().join(" and "))
    }

    /// `None` for a commit that is no ref, and for a name that is missing or ambiguous.
    fn full_name(&self, name: &str) -> Option<String> {
        let asked = (self.git)().words("rev-parse --verify --symbolic-full-name --end-of-options").arg(name);
        asked.answer().filter(|full| full.starts_with("refs/"))
    }

    fn pushes_upstream(&self) -> bool {
        matches!(self.get("push.default"), Some("upstream" | "tracking"))
    }

    fn of_branch(&self, branch: &str, key: &str) -> Option<&str> {
        self.get(&format!("branch.{}.{key}", branch.strip_prefix("refs/heads/")?))
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.settings.iter().rfind(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }
}

/// Whether another command of the same line could send a push elsewhere.
fn may_redirect(other: &Command, follows_head: bool) -> bool {
    let is_gits = |touch: &Touch| {
        let mut names = touch.named.iter().chain(&touch.real);
        names.any(|name| name == ".git" || name == ".gitconfig") || touch.named.ends_with("git/config")
    };
    if other.touches.iter().any(|touch| touch.access == Access::Write && is_gits(touch)) {
        return true;
    }
    let mut words = other.words.iter().flat_map(|word| word.split_whitespace());
    match subcommand(other) {
        _ if other.level() == Level::L0 => false,
        Some(name) if lists(KEEP_BRANCH, name) => {
            follows_head && words.any(|word| word.starts_with("--set-u") || (name, word) == ("push", "-u"))
        }
        Some(name) => follows_head || !lists(SWITCH_BRANCH, name),
        None => follows_head || words.any(|word| word == "git"),
    }
}

fn subcommand(command: &Command) -> Option<&str> {
    command
        .words
        .get(1)
        .filter(|_| command.words.first().is_some_and(|program| program == "git"))
        .map(String::as_str)
}

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
