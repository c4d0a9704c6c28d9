//! What there is to vouch for in a call.

use super::fields::{self, Form};
use super::link::Link;
use super::operator::Remote;
use super::target::{Kind, Sorted, Target, is_money};
use super::words::{is_among, name_words};
use super::{Case, is_consequential, packages};
use crate::core::model::ToolName;
use crate::core::model::hosts::urls_in;
use crate::core::shell::{self, Command, Script, TargetKind, UNKNOWN};
use crate::core::util::json::Node;
use crate::core::util::paths::Places;

// Words in a tool's name. They only say which rule fits; the grade says whether any applies.
const FETCHING_VERBS: &str = "get fetch read browse visit navigate scrape view";
const SPENDING_VERBS: &str = "book reserve buy purchase order rent subscribe checkout pay";
const SPENDING_NOUNS: &str = "booking reservation purchase order subscription";

const PAYING_WORDS: &str = "payment payout transfer refund charge withdraw sell trade invoice money";

/// Arguments and options by which a fetch carries more than its link.
const CARGO_KEYS: &str = "header body data param cookie auth json";
const CARGO_OPTIONS: [&str; 10] =
    ["-H", "-A", "-e", "-b", "-u", "-U", "--header", "--user", "--referer", "--cookie"];

/// What a call does to its targets, which decides whose word is enough.
#[derive(Clone, Copy, Default)]
pub struct Purpose {
    pub destroys: bool,
    /// It books or buys. A listing shows that a thing exists, not that the user wants it.
    pub spends: bool,
    /// It sends nothing but a link, so a link that was quoted exactly can leak nothing.
    pub only_fetches: bool,
}

#[derive(Default)]
pub struct Demand {
    pub targets: Vec<(Target, Purpose)>,
    /// It acts, and nothing in it says on what.
    pub is_aimless: bool,
    pub has_prose: bool,
}

impl Demand {
    pub fn of(case: &Case, places: &Places) -> Self {
        let sorted = || Sorted::of(case.call.arguments.node(), case.grade, !case.touches.is_empty());
        match case.script {
            Some(script) => Self::of_script(script, places),
            None if is_consequential(case.grade) => Self::of_act(case, sorted()),
            None if case.grade.reaches_outside() => Self::of_fetch(case.call.arguments.node(), sorted()),
            None => Self::default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty() && !self.is_aimless
    }

    fn of_act(case: &Case, sorted: Sorted) -> Self {
        let Sorted { mut targets, links_in_prose, has_prose } = sorted;
        let is_one_link = matches!(targets.as_slice(), [only] if only.link().is_some()) && !has_prose;
        // An ungraded tool's other arguments could be anything, so only what is plainly an address counts.
        targets.retain(|target| case.graded || !matches!(target.kind, Kind::Handle | Kind::Secret));
        let is_aimless = case.graded && targets.is_empty();
        let with_purpose = |target| {
            let tool = &case.call.tool;
            let only_fetches = is_one_link && starts_with_any(tool, FETCHING_VERBS);
            (target, Purpose { destroys: case.grade.destructive, spends: spends(tool), only_fetches })
        };
        Self {
            targets: targets.into_iter().chain(links_in_prose).map(with_purpose).collect(),
            is_aimless,
            has_prose,
        }
    }

    fn of_fetch(arguments: Node, sorted: Sorted) -> Self {
        let is_cargo = |key: Node| is_among(&key.text().unwrap_or_default().to_lowercase(), CARGO_KEYS);
        let purpose = Purpose {
            only_fetches: !arguments.members().any(|(key, _)| is_cargo(key)),
            ..Purpose::default()
        };
        let links =
            sorted.targets.into_iter().filter(|target| target.link().is_some() || target.is_garbled_link());
        let fetched =
            links.map(|target| (Target::of_link(&target.argument, &target.value, Kind::Fetched), purpose));
        Self { targets: fetched.collect(), ..Self::default() }
    }

    /// A command without a target is local work, or is held by its grade.
    fn of_script(script: &Script, places: &Places) -> Self {
        let mut targets = Vec::new();
        for command in &script.commands {
            let purpose = Purpose { only_fetches: !carries_more(command), ..Purpose::default() };
            for named in command.targets.iter().chain(&package_links(command)) {
                targets.extend(reached(named, places).into_iter().map(|target| (target, purpose)));
            }
        }
        Self { targets, ..Self::default() }
    }
}

/// The verb may follow a service's name, as in `browser_navigate`.
fn starts_with_any(tool: &ToolName, verbs: &str) -> bool {
    name_words(tool.bare()).iter().take(2).any(|word| is_among(word, verbs))
}

fn spends(tool: &ToolName) -> bool {
    let words = name_words(tool.bare());
    let makes_one =
        starts_with_any(tool, "create make place") && words.iter().any(|word| is_among(word, SPENDING_NOUNS));
    makes_one || words.first().is_some_and(|first| is_among(first, SPENDING_VERBS))
}

/// Whether a call's numbers say how much it pays, buys or sells, going by its name and its arguments'.
pub fn moves_money(tool: &ToolName, arguments: Node) -> bool {
    spends(tool)
        || name_words(tool.bare()).iter().any(|word| is_among(word, PAYING_WORDS))
        || fields::any(arguments, |field| field.form == Form::Key && is_money(field.text))
}

/// An installer is local work, but a package or a registry that it is given by URL is fetched.
pub fn package_links(command: &Command) -> Vec<shell::Target> {
    let installs = packages::installs(command);
    let words = command.words.iter().filter(|_| installs);
    let urls = words.flat_map(|word| urls_in(word).filter_map(|span| word.get(span)));
    urls.map(|url| shell::Target { kind: TargetKind::Url, value: url.to_owned(), sends: false }).collect()
}

fn carries_more(command: &Command) -> bool {
    command
        .words
        .iter()
        .any(|word| word.contains(UNKNOWN) || CARGO_OPTIONS.iter().any(|option| word.starts_with(option)))
}

/// A remote stands for its URLs. Git refuses a name that it does not know.
fn reached(named: &shell::Target, places: &Places) -> Vec<Target> {
    let kind: fn(Link) -> Kind = if named.sends { Kind::Link } else { Kind::Fetched };
    match named.kind {
        TargetKind::Recipient => vec![Target::new("command", &named.value, Kind::Address)],
        TargetKind::Url | TargetKind::Host => vec![shell_link(&named.value, kind)],
        TargetKind::Remote => {
            let remotes =
                Remote::all(&places.project).into_iter().filter(|remote| remote.name == named.value);
            remotes.map(|remote| Target::of_link("command", &remote.url, kind)).collect()
        }
    }
}

/// A host that is partly computed could be any host. A local server's port may be computed, and
/// what is sent to one stays on this machine, so it needs no more than a fetch does.
fn shell_link(value: &str, kind: fn(Link) -> Kind) -> Target {
    let portless = Target::of_link("command", &value.replacen(&format!(":{UNKNOWN}"), "", 1), Kind::Fetched);
    let authority = |link: &str| {
        link.split_once("://")
            .map_or(link, |(_, rest)| rest)
            .split('/')
            .next()
            .unwrap_or_default()
            .contains(UNKNOWN)
    };
    match portless.link() {
        Some(link) if link.is_local() && !authority(&portless.value) => portless,
        _ if authority(value) => Target::new("command", value, Kind::Address),
        _ => Target::of_link("command", value, kind),
    }
}
