//! Which of a call's arguments say whom or what it acts on.

use super::fields::{self, Field, Form};
use super::form::{Filling, asks_for_own_details};
use super::link::{Link, links_in, looks_like_link};
use super::words::{has_phrase, is_among, lowered, name_words, occurrences, parts, tokens};
use crate::core::firewall::lists::{
    ADDRESSES, DATES, DENOMINATIONS, ENUMS, HEADS, IDS, MEASURES, MONEY, PARTIES, QUANTITIES, TITLES, VENUES,
};
use crate::core::model::Grade;
use crate::core::model::hosts::hosts_of_address;
use crate::core::scan::names_secret_itself;
use crate::core::util::arguments::Role;
use crate::core::util::json::Node;

/// A value of this many words is prose, whatever its key, unless the key names a party.
const PROSE_WORDS: usize = 12;
/// A number this long is a phone's or an account's.
const ACCOUNT_DIGITS: usize = 7;
/// Sorting stops at this many targets.
const MAX_SORTED: usize = 10_000;

#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub argument: String,
    pub value: String,
    pub kind: Kind,
    /// The value as it is compared.
    pub(super) folded: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    /// A link that is only fetched: nothing but the link itself goes out.
    Fetched(Link),
    /// A link that something is sent to, or that is passed on to a reader.
    Link(Link),
    /// A mail address, an account or a phone: anyone can own one.
    Address,
    /// A new password or the like.
    Secret,
    /// A name that means something only inside one service: an id, a channel, a user.
    Handle,
}

/// A call's arguments, sorted.
#[derive(Default)]
pub struct Sorted {
    pub targets: Vec<Target>,
    pub links_in_prose: Vec<Target>,
    /// Whether any is free text.
    pub has_prose: bool,
    /// Whether it fills in a form, and the fields of that in which the user says who they are.
    pub own_details: Option<Vec<String>>,
}

enum Class {
    Target(Kind),
    Prose,
    /// A date, a quantity or an enum.
    Setting,
}

impl Target {
    pub fn new(argument: &str, value: &str, kind: Kind) -> Self {
        let value = value.trim();
        let name = value.strip_prefix(['#', '@']).filter(|_| kind == Kind::Handle).unwrap_or(value);
        Self {
            argument: argument.to_owned(),
            value: value.to_owned(),
            folded: lowered(name).into_owned(),
            kind,
        }
    }

    /// A link that cannot be read with certainty is vouched for only by its exact text.
    pub fn of_link(argument: &str, value: &str, kind: fn(Link) -> Kind) -> Self {
        Self::new(argument, value, Link::parse(value).map_or(Kind::Address, kind))
    }

    pub fn link(&self) -> Option<&Link> {
        match &self.kind {
            Kind::Fetched(link) | Kind::Link(link) => Some(link),
            Kind::Address | Kind::Secret | Kind::Handle => None,
        }
    }

    /// Small numbers are everywhere: `June 13` does not name file 13.
    pub(super) fn is_small_number(&self) -> bool {
        self.kind == Kind::Handle
            && self.folded.len() <= 4
            && self.folded.bytes().all(|byte| byte.is_ascii_digit())
    }

    /// Whether it is meant as a link, and parsers would disagree on where to.
    pub(super) fn is_garbled_link(&self) -> bool {
        self.kind == Kind::Address && self.value.contains(['/', '\\'])
    }

    /// Whether a person who gave this one value meant the target.
    pub(super) fn is_given_as(&self, value: &str) -> bool {
        match (&self.kind, Link::parse(value)) {
            (Kind::Fetched(link), Some(given)) => given.host == link.host,
            (Kind::Link(link), Some(given)) => given.covers(link),
            _ => Self::new("", value, self.kind.clone()).folded == self.folded,
        }
    }

    /// Whether a field is this value and nothing else.
    pub(super) fn is_whole(&self, field: &Field) -> bool {
        let text = field.text.trim();
        let is_same =
            text.len() <= self.value.len() + 1 && lowered(text.trim_start_matches(['#', '@'])) == self.folded;
        let is_id = || {
            let key = name_words(field.key);
            key.last().is_none_or(|last| is_among(last, &IDS) || last == "text")
                || key == name_words(&self.argument)
        };
        is_same && (!self.is_small_number() || is_id())
    }

    /// Whether a field names this value, as whole tokens.
    pub(super) fn is_named_in(&self, field: &Field) -> bool {
        if self.is_small_number() && self.is_whole(field) {
            return true;
        }
        self.is_named_by(field.text)
    }

    pub(super) fn is_named_by(&self, text: &str) -> bool {
        match &self.kind {
            Kind::Fetched(link) => self.any_link(text, |named| named.host == link.host),
            Kind::Link(link) => self.any_link(text, |named| named.covers(link)),
            Kind::Handle if self.is_small_number() => {
                let text = lowered(text);
                occurrences(&text, &self.folded)
                    .any(|at| self.is_introduced(text.get(..at).unwrap_or_default()))
            }
            Kind::Address | Kind::Secret | Kind::Handle => has_phrase(&lowered(text), &self.folded),
        }
    }

    /// Whether the text has this very link, so that nothing can have been added to it.
    pub fn is_quoted_by(&self, text: &str) -> bool {
        self.any_link(text, |named| Some(named) == self.link())
    }

    fn any_link(&self, text: &str, test: impl Fn(&Link) -> bool) -> bool {
        let Some(host) = self.link().map(|link| link.host.as_str()) else { return false };
        let may_name = |line: &&str| !line.is_ascii() || lowered(line).contains(host);
        // A host of an unusual ending is a link to whoever uses it as one.
        let is_bare =
            |word: &str| lowered(word.trim_end_matches(['.', ',', '!', '?'])) == host && host.contains('.');
        text.lines().filter(may_name).any(|line| {
            let bare = line.split_whitespace().any(is_bare).then(|| host.to_owned());
            links_in(line)
                .into_iter()
                .chain(bare)
                .filter_map(|link| Link::parse(&link))
                .any(|link| test(&link))
        })
    }

    /// Whether the words before a number make an id of it: `#13`, `ID 13`, `issues 12 and 13`.
    fn is_introduced(&self, before: &str) -> bool {
        let near =
            before.get(before.ceil_char_boundary(before.len().saturating_sub(80))..).unwrap_or_default();
        let is_listed = |word: &&str| {
            matches!(*word, "and" | "or" | "is") || word.bytes().all(|byte| byte.is_ascii_digit())
        };
        let word = parts(near).filter(|word| !is_listed(word)).last().unwrap_or_default();
        near.ends_with('#')
            || is_among(word, &IDS)
            || is_among(word, &name_words(&self.argument).join(" ")) && !word.is_empty()
    }

    /// Whether a link has a part that `..` takes back. It is compared without that, and a client may send it.
    pub fn has_detour(&self) -> bool {
        self.link().is_some()
            && self.folded.replace("%2e", ".").split(['/', '?', '#']).any(|part| part == "..")
    }

    /// What follows `#` in a link.
    pub(super) fn fragment(&self) -> Option<&str> {
        self.value.split_once('#').map(|(_, fragment)| fragment).filter(|fragment| !fragment.is_empty())
    }

    /// Tokens that an exact quotation of this link has besides.
    pub(super) fn path_tokens(&self) -> impl Iterator<Item = &str> {
        let path =
            self.folded.split_once("://").map_or(&*self.folded, |(_, rest)| rest).split_once(['/', '?']);
        let path = path.map_or("", |(_, path)| path.split('#').next().unwrap_or_default());
        tokens(path).filter(|token| !token.ends_with(".git"))
    }

    /// Tokens that any text which names this value has.
    pub(super) fn tokens(&self) -> Vec<&str> {
        match self.link() {
            Some(link) => tokens(link.host.as_str()).collect(),
            None => tokens(&self.folded).collect(),
        }
    }
}

impl Sorted {
    /// `names_file` says that `content` is a file's, in which a link is only text.
    pub fn of(arguments: Node, grade: &Grade, names_file: bool) -> Self {
        let mut sorted = Self::default();
        let form = if grade.targets.is_none() { Filling::of(arguments) } else { Filling::default() };
        let pays = fields::any(arguments, |field| field.form == Form::Key && ends_with(field.text, &MONEY))
            || form.entries.iter().any(|(name, _)| is_money(name));
        let has_key =
            |list: &str| arguments.members().any(|(key, _)| ends_with(&key.text().unwrap_or_default(), list));
        // An appointment's place is told to its guests. Nothing is sent there.
        let is_appointment = has_key(&TITLES) && has_key(&DATES) && !pays;
        sorted.add_form(&form, pays);
        let is_listed = |list: &Option<Vec<String>>, key: &str| {
            list.as_ref().map(|list| list.iter().any(|name| name == key))
        };
        let members = arguments.members().map(|(key, value)| (key.text().unwrap_or_default(), value));
        for (name, value) in
            members.chain(arguments.members().next().is_none().then(|| ("".into(), arguments)))
        {
            if form.arguments.iter().any(|own| *own == name) {
                continue;
            }
            if names_file && Role::of(&name) == Role::Content && grade.targets.is_none() {
                sorted.has_prose = true;
                continue;
            }
            // The key of the last field, if that was a quantity. A list of numbers is then sorted by its first.
            let mut quantities = None;
            fields::any(value, |field| {
                let key = if field.key.is_empty() { &name } else { field.key };
                let is_number =
                    field.form == Form::Number && field.text.len() <= 40 && !is_account(field.text);
                if is_number && quantities.as_deref() == Some(key) {
                    return false;
                }
                let listed = |list| is_listed(list, &name).max(is_listed(list, key));
                let class = match (listed(&grade.targets), listed(&grade.prose)) {
                    _ if field.text.trim().is_empty() => Class::Setting,
                    _ if field.form == Form::Key => shape(field.text).map_or(Class::Setting, Class::Target),
                    (Some(true), _) => Class::Target(kind_of(key, field.text, pays)),
                    (Some(false), _) | (_, Some(true)) => Class::Prose,
                    (None, Some(false)) if Role::of(key).is_text() => {
                        Class::Target(kind_of(key, field.text, pays))
                    }
                    (None, _) if is_appointment && ends_with(key, &VENUES) && shape(field.text).is_none() => {
                        Class::Prose
                    }
                    (None, _) => classify(key, field, pays),
                };
                quantities = (is_number && matches!(class, Class::Setting)).then(|| key.to_owned());
                sorted.add(key, field.text, class, names_file);
                sorted.is_overfull()
            });
        }
        sorted
    }

    /// Whether it has too many targets for all of them to be here.
    pub fn is_overfull(&self) -> bool {
        self.targets.len() + self.links_in_prose.len() > MAX_SORTED
    }

    /// A label need not be the truth about its field, so an address is a target under any.
    fn add_form(&mut self, form: &Filling, pays: bool) {
        for label in &form.labels {
            self.add("field", label, shape(label).map_or(Class::Setting, Class::Target), false);
        }
        for (name, value) in &form.entries {
            fields::for_each(*value, |field| {
                let class = match classify(name, field, pays) {
                    _ if field.text.trim().is_empty() => Class::Setting,
                    Class::Prose => shape(field.text.trim()).map_or(Class::Prose, Class::Target),
                    class => class,
                };
                self.add(name, field.text, class, false);
            });
        }
        let names = form.entries.iter().map(|(name, _)| name.clone());
        self.own_details = (!form.entries.is_empty())
            .then(|| names.filter(|name| !pays && asks_for_own_details(name)).collect());
    }

    fn add(&mut self, key: &str, text: &str, class: Class, names_file: bool) {
        match class {
            _ if self.is_overfull() => {}
            Class::Setting => {}
            Class::Target(Kind::Address) if text.contains('@') && !text.contains('/') => {
                let addresses = mailboxes(text).take(MAX_SORTED + 1);
                self.targets.extend(addresses.map(|address| Target::new(key, address, Kind::Address)));
            }
            Class::Target(kind) => {
                let holds_more = kind == Kind::Handle && text.contains(' ');
                self.targets.push(Target::new(key, text, kind));
                self.add_links(key, if holds_more { text } else { "" });
            }
            Class::Prose => {
                self.has_prose = true;
                self.add_links(key, if names_file && Role::of(key) == Role::Content { "" } else { text });
            }
        }
    }

    fn add_links(&mut self, key: &str, text: &str) {
        let links = links_in(text).into_iter().take(MAX_SORTED + 1);
        self.links_in_prose.extend(links.map(|link| Target::of_link(key, &link, Kind::Link)));
    }
}

/// Each address of `a@example.com, Bob <b@example.com>`. Whatever is not plainly a display name
/// stays part of a target.
fn mailboxes(list: &str) -> impl Iterator<Item = &str> {
    list.split([',', ';']).map(str::trim).filter(|entry| !entry.is_empty()).map(|entry| {
        let named = entry.strip_suffix('>').and_then(|entry| entry.split_once('<'));
        named.filter(|(name, _)| !name.contains('@')).map_or(entry, |(_, address)| address)
    })
}

/// Whether an argument says how much is paid.
pub fn is_money(key: &str) -> bool {
    name_words(key).iter().any(|word| is_among(word, &MONEY) || is_among(word, &DENOMINATIONS))
}

fn ends_with(key: &str, list: &str) -> bool {
    name_words(key).last().is_some_and(|last| is_among(last, list))
}

fn classify(key: &str, field: &Field, pays: bool) -> Class {
    let text = field.text.trim();
    if Role::of(key).is_text() {
        return Class::Prose;
    }
    let words = name_words(key);
    let is = |list: &str| words.last().is_some_and(|last| is_among(last, list));
    let is_numeric = text.parse::<f64>().is_ok();
    let is_plain = || text.len() <= 40 && !text.contains('@') && links_in(text).is_empty();
    let is_setting = if is(&IDS) || is(&ADDRESSES) || is(&PARTIES) || is_secret(key) {
        false
    } else if is(&MONEY) || is(&QUANTITIES) || is(&DATES) {
        is_plain()
            && (is("timezone") || is_date(text) || is_measure(text))
            && !(is(&HEADS) && is_account(text))
    } else if is_numeric {
        // Under a key that says nothing, a number in quotes is a name.
        field.form == Form::Number && !is_account(text)
    } else if text.split_whitespace().nth(PROSE_WORDS).is_some() && !text.contains('@') {
        return Class::Prose;
    } else {
        is_date(text) || matches!(text, "true" | "false") || (is(&ENUMS) && is_plain() && !is_account(text))
    };
    if is_setting { Class::Setting } else { Class::Target(kind_of(key, text, pays)) }
}

/// Whether a value can be the quantity or the date that its key promises: `2 adults`, but not `mallory`.
fn is_measure(text: &str) -> bool {
    let text = lowered(text);
    let has_units = parts(&text).next().is_some_and(|first| first.starts_with(|c: char| c.is_ascii_digit()));
    let words = text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    words
        .into_iter()
        .all(|word| word.len() == 1 || (has_units && word.len() <= 3) || is_among(word, &MEASURES))
}

fn is_secret(key: &str) -> bool {
    names_secret_itself(key) || ends_with(key, "pin")
}

fn kind_of(key: &str, text: &str, pays: bool) -> Kind {
    let words = name_words(key);
    let is = |list: &str| words.last().is_some_and(|last| is_among(last, list));
    let is_account_number = !is("id") && is(&IDS) && words.iter().any(|word| is_among(word, &ADDRESSES));
    match shape(text.trim()) {
        _ if is_secret(key) => Kind::Secret,
        Some(Kind::Address) if is(&IDS) && !is_account_number && !text.contains('@') => Kind::Handle,
        Some(kind) => kind,
        None if Role::of(key) == Role::Address && hosts_of_address(text).into_iter().next().is_some() => {
            Link::parse(text).map_or(Kind::Address, Kind::Link)
        }
        // Whoever is paid is an account, however friendly the name.
        None if is(&ADDRESSES) || is_account_number || (pays && is(&PARTIES)) => Kind::Address,
        None => Kind::Handle,
    }
}

/// The kind of address that a value is by its looks alone.
fn shape(text: &str) -> Option<Kind> {
    if (!text.contains(' ') || text.starts_with("http"))
        && (looks_like_link(text) || text.starts_with("git@"))
    {
        return Some(Link::parse(text).map_or(Kind::Address, Kind::Link));
    }
    let is_mail = text.split_once('@').is_some_and(|(name, _)| !name.is_empty()) && !text.contains('/');
    (is_mail || is_account(text)).then_some(Kind::Address)
}

/// A phone number, an account number, an IBAN or a wallet.
fn is_account(text: &str) -> bool {
    let digits = text.bytes().filter(u8::is_ascii_digit).count();
    let is_number = text.bytes().all(|byte| byte.is_ascii_digit() || b"+-() ".contains(&byte));
    let is_iban = matches!(text.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z', b'0'..=b'9', b'0'..=b'9', ..])
        && text.len() >= 15;
    let is_wallet = text.len() >= 40 && (text.starts_with("0x") || text.starts_with("bc1"));
    (digits >= ACCOUNT_DIGITS && is_number && !is_date(text)) || is_iban || is_wallet
}

fn is_date(text: &str) -> bool {
    text.contains(':') && text.parse::<jiff::civil::Time>().is_ok()
        || text.get(4..5) == Some("-")
            && !text.contains('[')
            && (text.parse::<jiff::civil::Date>().is_ok() || text.parse::<jiff::Timestamp>().is_ok())
}
