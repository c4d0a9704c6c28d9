//! What programs do with their arguments: shipped data, and the user's additions.
//!
//! A shipped entry starts with a line of `[names]`, and is parsed only when one of them is run. Its
//! other lines are `setting words…`, `like name` for all of another entry, or `does: pattern`. A rule's
//! example follows it after ` ~ `, as arguments to the first name. Tests check every example.

pub mod verbs;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use super::arguments::Arguments;
use super::{Risk, pattern};
use crate::core::model::Level;
use crate::core::util::words;

const SHIPPED: [&str; 7] = [
    include_str!("files.txt"),
    include_str!("versions.txt"),
    include_str!("runners.txt"),
    include_str!("packages.txt"),
    include_str!("network.txt"),
    include_str!("services.txt"),
    include_str!("system.txt"),
];

/// The user's knowledge of programs, by name. It adds to the shipped entry, and its rules go first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "BTreeMap<String, Program>")]
#[schemars(inline)]
pub struct Catalogue(BTreeMap<String, Program>);

impl TryFrom<BTreeMap<String, Program>> for Catalogue {
    type Error = String;

    fn try_from(programs: BTreeMap<String, Program>) -> Result<Self, String> {
        for (name, program) in &programs {
            if name.is_empty() || name.contains(['/', ' ']) {
                return Err(format!("`{name}` can match no program: write its bare name, as in `shipit`"));
            }
            program.check().map_err(|problem| format!("in the program `{name}`, {problem}"))?;
        }
        Ok(Self(programs.into_iter().map(|(name, program)| (name.to_ascii_lowercase(), program)).collect()))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    /// Of each kind (risk, files, running, printing, rehearsing), the first that fits applies.
    pub rules: Vec<Rule>,
    /// Options that take a value which none of the lists below describes.
    pub values: Vec<String>,
    /// Options that take no value. What follows any other option may be one.
    pub switches: Vec<String>,
    /// Options whose value is a file that is read.
    pub reads: Vec<String>,
    /// Options whose value is a file that is written.
    pub writes: Vec<String>,
    /// Options whose value is the folder to work in.
    pub chdir: Vec<String>,
    /// Options whose value is a host or URL.
    pub hosts: Vec<String>,
    /// Options whose value is code, in `language`.
    pub code: Vec<String>,
    /// The language of the code that it is given. Without one, `code` options hold shell text.
    pub language: Option<Language>,
    /// Environment variables that stand for options, each as `DOCKER_HOST=--host`.
    pub variables: Vec<String>,
    /// Whether it takes the start of a long option for the whole.
    pub abbreviates: bool,
    /// Whether it works on a remote service, so that a subcommand which changes anything is held.
    pub remote: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// A pattern over the arguments, such as `ship|rollback !--preview`. Empty fits every call.
    #[serde(default)]
    pub when: String,
    pub does: Does,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a word such as read, local, deploy, forbidden, reads-files or runs")]
pub enum Does {
    Risk(Risk),
    Operands(Role),
    Runs(Runs),
    Prints(Prints),
    Rehearses(Rehearses),
}

words!(
    /// The program only says what it would do, or how it is used.
    Rehearses { Rehearses = "rehearses" }
);

words!(
    /// What the operands after those in the pattern are.
    Role {
        Text = "takes-text",
        Unknown = "may-take-files",
        List = "lists-files",
        Read = "reads-files",
        ReadTree = "reads-trees",
        Create = "creates-files",
        Edit = "edits-files",
        EditTree = "edits-trees",
        Overwrite = "overwrites-files",
        Convert = "converts-files",
        Delete = "deletes-files",
        Copy = "copies-files",
        Link = "links-files",
        Move = "moves-files",
        Pack = "packs-files",
        Unpack = "unpacks-files",
        Urls = "takes-urls",
        Host = "takes-host",
        Remote = "takes-remote",
        Recipients = "takes-recipients",
    }
);

words!(
    /// How the words after those in the pattern are run.
    Runs {
        Command = "runs",
        Text = "runs-text",
        Contained = "runs-contained",
        Remote = "runs-remotely",
        Nothing = "runs-nothing",
    }
);

words!(
    /// What it prints, for whatever is downstream.
    Prints {
        Input = "prints-input",
        Lines = "prints-lines",
        Operands = "prints-operands",
        Paths = "prints-paths",
        VisiblePaths = "prints-visible-paths",
        Project = "prints-project",
        Setup = "prints-setup",
    }
);

words!(Language { Shell = "shell", OtherShell = "other-shell", Script = "script", Awk = "awk", Database = "database" });

impl Catalogue {
    /// Whether it adds nothing to the shipped entries.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has_own(&self, name: &str) -> bool {
        self.0.contains_key(&name.to_ascii_lowercase())
    }

    /// Takes in the programs of `other` that it has no entry for.
    pub fn fill_from(&mut self, other: &Self) {
        for (name, program) in &other.0 {
            self.0.entry(name.clone()).or_insert_with(|| program.clone());
        }
    }

    /// What is known of `name`, which for most programs is nothing. `python3.13` is `python`, and
    /// `mkfs.ext4` is `mkfs`.
    pub(super) fn program(&self, name: &str) -> Option<Program> {
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
        let family = name.split_once('.').map(|(family, _)| format!("{family}.*"));
        let entry = entry(name).or_else(|| entry(unversioned)).or_else(|| entry(&family?));
        let own = self.0.get(name).cloned();
        let Some(entry) = entry else { return own };
        let mut lines = entry.lines();
        // An entry that cannot be read must not pass for one with fewer rules.
        let forbidden = || vec![Rule { when: String::new(), does: Does::Risk(Risk::Forbidden) }];
        let program = lines.try_fold(own.unwrap_or_default(), Program::with_line);
        Some(program.unwrap_or_else(|_| Program { rules: forbidden(), ..Program::default() }))
    }
}

/// The lines under the heading that has `name`.
fn entry(name: &str) -> Option<&'static str> {
    let heading = format!("[{name}]");
    let finder = memchr::memmem::Finder::new(&heading);
    let rest = SHIPPED.iter().find_map(|file| file.get(finder.find(file.as_bytes())?..))?;
    let body = rest.get(rest.find('\n')? + 1..)?;
    Some(body.split_once("\n\n").map_or(body, |(entry, _)| entry))
}

fn word<T: for<'de> Deserialize<'de>>(text: &str) -> Option<T> {
    let deserializer: StrDeserializer<Error> = text.into_deserializer();
    T::deserialize(deserializer).ok()
}

impl Does {
    /// Going by the word's shape spares the errors that trying each kind would build.
    fn named(name: &str) -> Option<Self> {
        if name.starts_with("runs") {
            word(name).map(Self::Runs)
        } else if name.starts_with("prints-") {
            word(name).map(Self::Prints)
        } else if name == Rehearses::Rehearses.word() {
            word(name).map(Self::Rehearses)
        } else if name.starts_with("takes-") || name.ends_with("-files") || name.ends_with("-trees") {
            word(name).map(Self::Operands)
        } else {
            word(name).map(Self::Risk)
        }
    }
}

impl Program {
    fn with_line(mut self, line: &str) -> Result<Self, String> {
        let (key, rest) = line.split_once(' ').unwrap_or((line, ""));
        let unknown = || format!("`{line}` is no line of the catalogue");
        let words = rest.split(' ').map(str::to_owned);
        match (key, rest) {
            ("values", _) => self.values.extend(words),
            ("switches", _) => self.switches.extend(words),
            ("reads", _) => self.reads.extend(words),
            ("writes", _) => self.writes.extend(words),
            ("chdir", _) => self.chdir.extend(words),
            ("hosts", _) => self.hosts.extend(words),
            ("code", _) => self.code.extend(words),
            ("variables", _) => self.variables.extend(words),
            ("language", _) => self.language = self.language.or(Some(word(rest).ok_or_else(unknown)?)),
            ("abbreviates", "") => self.abbreviates = true,
            ("remote", "") => self.remote = true,
            ("like", _) => return entry(rest).ok_or_else(unknown)?.lines().try_fold(self, Self::with_line),
            _ => {
                let when = rest.split_once('~').map_or(rest, |(when, _)| when);
                let does = key.strip_suffix(':').and_then(Does::named).ok_or_else(unknown)?;
                self.rules.push(Rule { when: when.to_owned(), does });
            }
        }
        Ok(self)
    }

    /// Refuses what could never fit a command, which would otherwise be a rule lost in silence.
    fn check(&self) -> Result<(), String> {
        let is_option = |name: &str| name.len() > 1 && name.starts_with('-') && !name.contains(' ');
        if let Some(name) = self.valued().chain(&self.switches).find(|name| !is_option(name)) {
            return Err(format!("`{name}` is no option: write one, with its dashes, as in `--env`"));
        }
        let is_pair = |pair: &str| pair.split_once('=').is_some_and(|(_, option)| is_option(option));
        if let Some(pair) = self.variables.iter().find(|pair| !is_pair(pair)) {
            return Err(format!("`{pair}` needs a variable and its option, as in `DOCKER_HOST=--host`"));
        }
        let check = |when| pattern::check(when).map_err(|problem| format!("the pattern `{when}` {problem}"));
        self.rules.iter().try_for_each(|rule| check(&rule.when))
    }

    fn valued(&self) -> impl Iterator<Item = &String> {
        [&self.values, &self.reads, &self.writes, &self.chdir, &self.hosts, &self.code].into_iter().flatten()
    }

    pub(super) fn takes_value(&self, option: &str) -> bool {
        self.valued().any(|known| known == option)
    }

    /// An option that makes a rehearsal need not be listed again.
    pub(super) fn is_switch(&self, option: &str) -> bool {
        let rehearsals = self.rules.iter().filter(|rule| matches!(rule.does, Does::Rehearses(_)));
        self.switches.iter().any(|known| known == option)
            || rehearsals.flat_map(|rule| pattern::options(&rule.when)).any(|known| known == option)
    }

    /// The long options that the program could take `start` for.
    pub(super) fn completions(&self, start: &str) -> Vec<&str> {
        if !self.abbreviates || start.len() < 3 || !start.starts_with("--") {
            return Vec::new();
        }
        let in_rules = self.rules.iter().flat_map(|rule| pattern::options(&rule.when));
        let all = in_rules.map(|name| name.trim_end_matches('*')).chain(self.valued().map(String::as_str));
        let mut found: Vec<_> = all.filter(|name| name.starts_with(start)).collect();
        found.sort_unstable();
        found.dedup();
        // A name that is written in full means only itself.
        if found.contains(&start) { Vec::new() } else { found }
    }

    /// Whether its first operand decides if it is risky.
    pub(super) fn has_subcommands(&self) -> bool {
        self.remote
            || self.rules.iter().any(|rule| {
                matches!(rule.does, Does::Risk(risk) if risk.level() >= Level::L4)
                    && rule.when.starts_with(|c: char| c.is_ascii_alphabetic())
            })
    }

    pub(super) fn risk(&self, arguments: &Arguments) -> Option<Risk> {
        let pick = |does| if let Does::Risk(risk) = does { Some(risk) } else { None };
        self.first(arguments, pick).map(|(risk, _)| risk)
    }

    pub(super) fn role(&self, arguments: &Arguments) -> Option<(Role, usize)> {
        self.first(arguments, |does| if let Does::Operands(role) = does { Some(role) } else { None })
    }

    pub(super) fn runs(&self, arguments: &Arguments) -> Option<(Runs, usize)> {
        self.first(arguments, |does| if let Does::Runs(how) = does { Some(how) } else { None })
    }

    /// Whether this is surely a dry run, or a request for help.
    pub(super) fn rehearses(&self, arguments: &Arguments) -> bool {
        let pick = |does| matches!(does, Does::Rehearses(_)).then_some(());
        arguments.understood && self.first(arguments, pick).is_some()
    }

    /// The first rule of the kind that `pick` takes, with the number of operands in its pattern.
    pub(super) fn first<T>(&self, arguments: &Arguments, pick: fn(Does) -> Option<T>) -> Option<(T, usize)> {
        self.rules.iter().find_map(|rule| Some((pick(rule.does)?, rule.fit(arguments)?)))
    }
}

impl Rule {
    fn fit(&self, arguments: &Arguments) -> Option<usize> {
        let fit = |pattern, limit, wary| pattern::fit(pattern, arguments, limit, wary);
        match self.does {
            Does::Risk(risk) => fit(&self.when, usize::MAX, risk.level() >= Level::L4),
            // Options after the wrapped program's name are that program's.
            Does::Runs(_) => {
                let terms = self.when.split(' ').filter(|term| term.starts_with(|c| !matches!(c, '-' | '!')));
                let wrapped = arguments.operands.get(terms.count());
                fit(&self.when, wrapped.map_or(usize::MAX, |operand| operand.at), false)
            }
            Does::Operands(_) | Does::Prints(_) | Does::Rehearses(_) => fit(&self.when, usize::MAX, false),
        }
    }
}

#[cfg(test)]
pub mod tests;
