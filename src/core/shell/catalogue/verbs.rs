//! What a subcommand does, going by its words, where no rule says. The words are in `words.txt`.
//!
//! This only ever raises a command: with no telling verb it is local work, as any unknown program is.

use std::collections::HashSet;
use std::sync::LazyLock;

use super::word;
use crate::core::shell::Risk;
use crate::core::shell::arguments::{Arguments, Operand};
use crate::core::util::words;

/// How many words a subcommand may have: `compute instances groups managed delete`.
const DEPTH: usize = 5;

words!(List {
    /// What follows one of these is its object, as in `get deploy`.
    EndsSearch = "ends-search",
    /// These make a noun of a verb in the same word: `test-deploy`, `deploy:check`.
    Reports = "reports",
    /// The reports that do so as the next word too. `deploy test` may be a deployment.
    States = "states",
    AlsoNouns = "also-nouns",
    Deletes = "deletes",
    Deploys = "deploys",
    Publishes = "publishes",
    Messages = "messages",
    /// Weaker than `deletes`, since local tools remove their own plugins and packages.
    Removes = "removes",
    /// Changes that are seldom made to a file.
    Operates = "operates",
    /// These count only with a sign that the thing changed is not a local file.
    Changes = "changes",
    Discloses = "discloses",
    Secrets = "secrets",
    LocalThings = "local-things",
    RemoteThings = "remote-things",
    /// How the names of services' clients end.
    RemoteEndings = "remote-endings",
    /// How editors, debuggers and databases' clients are told to run a command.
    Escapes = "escapes",
    /// Options whose value is a sentence, even one that starts like a command.
    Prose = "prose",
});

/// What the catalogue knows of the things that a program works on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    Local,
    Remote,
    Unknown,
}

/// A test checks that every line names a list.
fn lists() -> impl Iterator<Item = (Option<List>, &'static str)> {
    let lines = include_str!("words.txt").lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
    lines.map(|(name, words)| (word(name), words))
}

impl List {
    pub fn has(self, word: &str) -> bool {
        static WORDS: LazyLock<HashSet<(List, &str)>> = LazyLock::new(|| {
            let named = lists().filter_map(|(list, words)| Some((list?, words)));
            named.flat_map(|(list, words)| words.split(' ').map(move |word| (list, word))).collect()
        });
        WORDS.contains(&(self, word))
    }

    pub fn words(self) -> impl Iterator<Item = &'static str> {
        lists().filter(move |(list, _)| *list == Some(self)).flat_map(|(_, words)| words.split(' '))
    }

    fn has_noun(self, word: &str) -> bool {
        self.has(word) || word.strip_suffix('s').is_some_and(|one| self.has(one))
    }
}

/// `destroy-all`, `db:drop` and `deleteAll` have two parts each.
fn parts(text: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (letter, before) in text.chars().zip(" ".chars().chain(text.chars())).take(64) {
        spaced.extend((letter.is_ascii_uppercase() && before.is_ascii_lowercase()).then_some(' '));
        spaced.push(if letter.is_ascii_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

/// Whether this could be part of a subcommand, rather than a path, an address or a sentence.
fn is_plain(text: &str) -> bool {
    let is_file = text.rsplit_once('.').is_some_and(|(_, end)| !List::Deletes.has(end));
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_:.".contains(&byte))
        && !is_file
}

fn only_looks(part: &str) -> bool {
    List::EndsSearch.has(part) || List::Reports.has(part)
}

/// The parts of the subcommand that say what is done to what, and the verb of reading that ended it,
/// with its place.
pub fn subcommand(arguments: &Arguments) -> (Vec<String>, Option<(String, usize)>) {
    let is_own = |operand: &&Operand| arguments.separator.is_none_or(|at| operand.at < at);
    let plain = arguments.operands.iter().filter(|operand| is_plain(operand.text));
    let (mut found, mut depth) = (Vec::<String>::new(), 0);
    for operand in plain.take_while(is_own) {
        let own = parts(operand.text);
        for (index, part) in own.iter().enumerate() {
            // What may be an option's value is not trusted to make the rest harmless.
            if !only_looks(part) || operand.doubtful {
                found.push(part.clone());
                continue;
            }
            found.pop_if(|last| List::AlsoNouns.has(last) && (index > 0 || List::States.has(part)));
            if List::EndsSearch.has(part) {
                found.retain(|earlier| !List::AlsoNouns.has(earlier));
                found.extend(own.iter().skip(index).filter(|part| List::Secrets.has_noun(part)).cloned());
                return (found, Some((part.clone(), operand.at)));
            }
            if !operand.text.contains(':') {
                break;
            }
        }
        depth += usize::from(!operand.doubtful);
        if depth == DEPTH {
            break;
        }
    }
    (found, None)
}

/// The risk that the words of a command suggest, and the word that does.
pub fn risk(name: &str, arguments: &Arguments, reach: Reach) -> Option<(Risk, String)> {
    let stem = parts(name.split('.').next().unwrap_or(name));
    if reach == Reach::Unknown && stem.iter().any(|part| List::Reports.has(part)) {
        return None;
    }
    let (said, reading) = subcommand(arguments);
    // What follows a verb of reading only says what to read.
    let options =
        arguments.options.iter().filter(|option| reading.as_ref().is_none_or(|(_, at)| option.at < *at));
    let options: Vec<_> = options.filter_map(|option| option.name.strip_prefix("--")).map(parts).collect();
    let is_own_affair = said.first().is_some_and(|first| List::LocalThings.has_noun(first));
    let is_remote = match reach {
        Reach::Unknown => {
            List::RemoteEndings.words().any(|end| name.ends_with(end))
                || said.iter().chain(options.iter().flatten()).any(|part| List::RemoteThings.has_noun(part))
        }
        _ => reach == Reach::Remote,
    };
    let deletion = if is_remote { Risk::RemoteDelete } else { Risk::DeleteData };
    let strong = |verb: &str| {
        let kinds = [
            (List::Deletes, deletion),
            (List::Deploys, Risk::Deploy),
            (List::Publishes, Risk::Publish),
            (List::Messages, Risk::Message),
        ];
        kinds.into_iter().find(|(list, _)| list.has(verb)).map(|(_, risk)| risk)
    };
    // Services' clients name a thing and then what to do to it: `things create`.
    let first = arguments.operands.iter().find(|operand| !operand.doubtful);
    let thing = first.and_then(|first| parts(first.text).into_iter().next());
    let thing = thing.filter(|thing| !only_looks(thing) && thing != "run");
    let weak = |verb: &str, follows_a_thing: bool| match reach {
        Reach::Local => None,
        _ if is_own_affair => None,
        _ if List::Removes.has(verb) => Some(deletion),
        _ if List::Operates.has(verb) => Some(Risk::CloudWrite),
        _ => (List::Changes.has(verb) && (is_remote || follows_a_thing)).then_some(Risk::CloudWrite),
    };
    // `deploy-prod.sh` and `kafka-delete-records` say it in their names; `fix_delete.py` does not.
    let deletes = stem.iter().filter(|part| List::Deletes.has(part) && !name.contains('_'));
    let mut verbs = stem.first().into_iter().chain(deletes).filter(|_| reach == Reach::Unknown).chain(&said);
    let by_word = verbs.find_map(|verb| Some((strong(verb)?, verb.clone())));
    let follows_a_thing = |verb| thing.as_ref().is_some_and(|thing| thing != verb);
    let by_thing = || said.iter().find_map(|verb| Some((weak(verb, follows_a_thing(verb))?, verb.clone())));
    // `--drop-console` only adjusts a build, while `--delete` is the request itself.
    let by_option = || {
        options.iter().filter(|_| reach != Reach::Local).find_map(|option| {
            let verb = option.first().filter(|_| option.len() == 1 || is_remote)?;
            let changes = || weak(verb, false).filter(|_| is_remote && !List::AlsoNouns.has(verb));
            Some((strong(verb).or_else(changes)?, verb.clone()))
        })
    };
    let by_secret = || {
        let secret = said.iter().find(|part| List::Secrets.has_noun(part) && reach != Reach::Local)?;
        let discloses =
            said.iter().chain(reading.iter().map(|(verb, _)| verb)).any(|verb| List::Discloses.has(verb));
        discloses.then(|| (Risk::PrintCredentials, secret.clone()))
    };
    by_word.or_else(by_thing).or_else(by_option).or_else(by_secret)
}

#[test]
fn every_line_of_words_names_a_list() {
    assert_eq!(lists().find(|(list, words)| list.is_none() || words.is_empty()), None);
}
