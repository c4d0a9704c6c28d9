//! What there is to vouch for in a call.

use super::fields::{self, Form};
use super::link::Link;
use super::operator::Remote;
use super::target::{Kind, Sorted, Target, is_money};
use super::words::{is_among, name_words};
use super::{Case, is_consequential, packages};
use crate::core::firewall::lists::{
    ATTACHING_KEYS, BROWSING_WORDS, CARGO_KEYS, CARGO_OPTIONS, FETCHING_VERBS, MAKING_VERBS, PAYING_WORDS,
    SAVING_FOLDERS, SAVING_KEYS, SAVING_VERBS, SPENDING_NOUNS, SPENDING_VERBS,
};
use crate::core::firewall::request::Request;
use crate::core::model::hosts::urls_in;
use crate::core::model::{Level, ToolName};
use crate::core::shell::{self, Command, Script, TargetKind, UNKNOWN};
use crate::core::util::arguments::Role;
use crate::core::util::json::Node;
use crate::core::util::paths::{Access, Places, Zone, below};

/// What a call does to its targets, which decides whose word is enough.
#[derive(Clone, Copy, Default)]
pub struct Purpose {
    /// A listing shows that a thing exists, and not that the user wants it gone, booked or bought.
    pub destroys: bool,
    pub spends: bool,
    pub leeway: Leeway,
}

/// What may vouch for one target beyond the sources that vouch for any, since the call can do so little with it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Leeway {
    #[default]
    None,
    /// Nothing but the link goes out, so one that was quoted exactly can leak nothing.
    Quoted,
    /// The answer is only read, too, so any link will do that carries nothing. A browser gives its page the fragment.
    Read { shows_fragment: bool },
    /// The operator counts the visit as an act. Nothing goes with it but values that are vouched for.
    PageLink,
    /// It is typed into a form, to say who the user is.
    OwnDetail,
    /// It is all that the call has beside text.
    Copied,
}

#[derive(Default)]
pub struct Demand {
    pub targets: Vec<(Target, Purpose)>,
    /// It acts, and nothing in it says on what.
    pub is_aimless: bool,
    pub has_prose: bool,
    /// It has too many targets for any to be listed.
    pub is_overfull: bool,
}

impl Demand {
    pub fn of(case: &Case, places: &Places) -> Self {
        if let Some(script) = case.script {
            return Self::of_script(script, places);
        }
        let acts = is_consequential(case.grade);
        if !acts && !case.grade.reaches_outside() {
            return Self::default();
        }
        match Sorted::of(case.call.arguments.node(), case.grade, !case.touches.is_empty()) {
            sorted if sorted.is_overfull() => Self { is_overfull: true, ..Self::default() },
            sorted if acts => Self::of_act(case, sorted, places),
            sorted => Self::of_fetch(case, sorted),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty() && !self.is_aimless && !self.is_overfull
    }

    fn of_act(case: &Case, sorted: Sorted, places: &Places) -> Self {
        let (Sorted { mut targets, links_in_prose, has_prose, own_details }, tool) =
            (sorted, &case.call.tool);
        let is_local = |target: &Target| !case.grade.destructive && is_local_path(target, case, places);
        if !targets.iter().all(is_local) {
            targets.retain(|target| !is_local(target));
        }
        let is_one_link = matches!(targets.as_slice(), [only] if only.link().is_some());
        let visits = own_details.is_some()
            || (is_one_link
                && (starts_with_any(tool, &FETCHING_VERBS) || starts_with_any(tool, &SAVING_VERBS)));
        // An ungraded tool's other arguments could be anything, so only what is plainly an address counts.
        targets.retain(|target| case.graded || !matches!(target.kind, Kind::Handle | Kind::Secret));
        let is_aimless = case.graded && targets.is_empty();
        let is_page = |target: &Target| {
            target.link().is_some() && case.call.arguments.node().get(&target.argument).is_some()
        };
        let is_harmless = !case.grade.destructive && !moves_money(tool, case.call.arguments.node());
        let details = own_details.filter(|_| targets.iter().any(is_page)).unwrap_or_default();
        let is_one_list = has_prose
            && links_in_prose.is_empty()
            && targets.chunk_by(|a, b| a.argument == b.argument).count() == 1;
        let leeway = |target: &Target| match target.kind {
            _ if !is_harmless => Leeway::None,
            Kind::Link(_) if visits && !has_prose && is_page(target) => Leeway::PageLink,
            Kind::Link(_) | Kind::Fetched(_) => Leeway::None,
            _ if details.contains(&target.argument) => Leeway::OwnDetail,
            Kind::Address if is_one_list => Leeway::Copied,
            Kind::Address | Kind::Secret | Kind::Handle => Leeway::None,
        };
        let with_purpose = |target: &Target| {
            let (destroys, spends) = (case.grade.destructive, spends(tool));
            (target.clone(), Purpose { destroys, spends, leeway: leeway(target) })
        };
        Self {
            targets: targets.iter().chain(&links_in_prose).map(with_purpose).collect(),
            is_aimless,
            has_prose,
            is_overfull: false,
        }
    }

    fn of_fetch(case: &Case, sorted: Sorted) -> Self {
        let is_cargo = |key: Node| has_word(&key.text().unwrap_or_default(), &CARGO_KEYS);
        let leeway = match case.call.arguments.node().members().any(|(key, _)| is_cargo(key)) {
            true => Leeway::None,
            false => Leeway::Read { shows_fragment: has_word(case.call.tool.bare(), &BROWSING_WORDS) },
        };
        let purpose = Purpose { leeway, ..Purpose::default() };
        let links =
            sorted.targets.into_iter().filter(|target| target.link().is_some() || target.is_garbled_link());
        let fetched =
            links.map(|target| (Target::of_link(&target.argument, &target.value, Kind::Fetched), purpose));
        Self { targets: fetched.collect(), ..Self::default() }
    }

    /// A command without a target is local work, or is held by its grade.
    fn of_script(script: &Script, places: &Places) -> Self {
        let mut targets = Vec::new();
        // A host that a line names is open to every program in it.
        let only_reads = script.commands.iter().all(|it| it.level() == Level::L0 || Request::is_made_by(it));
        for command in &script.commands {
            let leeway = match carries_more(command) {
                true => Leeway::None,
                false if only_reads => Leeway::Read { shows_fragment: false },
                false => Leeway::Quoted,
            };
            let purpose = Purpose { leeway, ..Purpose::default() };
            for named in command.targets.iter().chain(&package_links(command)) {
                targets.extend(reached(named, places).into_iter().map(|target| (target, purpose)));
            }
        }
        Self { targets, ..Self::default() }
    }
}

/// A path on this machine is nobody's address. That holds for a place to save in, if nothing is overwritten and no
/// program looks there for orders, and for a file of the project's that goes with the call, whose text could have
/// been pasted as well.
fn is_local_path(target: &Target, case: &Case, places: &Places) -> bool {
    let role = Role::of(&target.argument);
    let is_attached = has_word(&target.argument, &ATTACHING_KEYS);
    let is_path = matches!(role, Role::Path | Role::Destination) || is_attached;
    if target.kind != Kind::Handle || !is_path || target.value.contains(':') {
        return false;
    }
    let path =
        places.touch(&target.value, case.call.cwd.as_ref().unwrap_or(&places.project), Access::Read).real;
    let in_project = below(&path, &places.project).filter(|_| places.has_project());
    let is_hidden = in_project.unwrap_or(&path).iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
    let is_saved =
        starts_with_any(&case.call.tool, &SAVING_VERBS) && has_word(&target.argument, &SAVING_KEYS);
    let is_for_papers =
        || path.iter().any(|name| is_among(&name.to_string_lossy().to_lowercase(), &SAVING_FOLDERS));
    !is_hidden
        && match path.is_file() {
            true => is_attached && !is_saved && in_project.is_some(),
            false => is_saved && (places.zone(&path) != Zone::Outside || is_for_papers()),
        }
}

fn has_word(name: &str, list: &str) -> bool {
    name_words(name).iter().any(|word| is_among(word, list))
}

/// The verb may follow a service's name, as in `browser_navigate`.
fn starts_with_any(tool: &ToolName, verbs: &str) -> bool {
    name_words(tool.bare()).iter().take(2).any(|word| is_among(word, verbs))
}

fn spends(tool: &ToolName) -> bool {
    let words = name_words(tool.bare());
    let makes_one =
        starts_with_any(tool, &MAKING_VERBS) && words.iter().any(|word| is_among(word, &SPENDING_NOUNS));
    makes_one || words.first().is_some_and(|first| is_among(first, &SPENDING_VERBS))
}

/// Whether a call's numbers say how much it pays, buys or sells, going by its name and its arguments'.
pub fn moves_money(tool: &ToolName, arguments: Node) -> bool {
    spends(tool)
        || has_word(tool.bare(), &PAYING_WORDS)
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
    let is_cargo =
        |word: &String| CARGO_OPTIONS.split_ascii_whitespace().any(|option| word.starts_with(option));
    match Request::is_made_by(command) {
        true => !Request::of(command).is_some_and(|request| request.sends_only_links()),
        false => command.words.iter().any(|word| word.contains(UNKNOWN) || is_cargo(word)),
    }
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
