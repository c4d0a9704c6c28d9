//! What programs do with their arguments: shipped data, and the user's additions.
//!
//! A shipped entry starts with a line of `[names]`, and is parsed only when one of them is run. Its
//! other lines are `setting words…` or `does: pattern`, and a rule's examples follow it after ` ~ `,
//! as arguments to the first name. Tests check every example.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::IntoDeserializer;
use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use super::Risk;
use super::arguments::Arguments;
use super::pattern;
use crate::core::model::{Level, words};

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
#[serde(transparent)]
pub struct Catalogue(BTreeMap<String, Program>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    /// Of each kind (risk, files, running, printing), the first that fits applies.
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
}

words!(
    /// What the operands after those in the pattern are.
    Role {
        Text = "takes-text",
        List = "lists-files",
        Read = "reads-files",
        ReadTree = "reads-trees",
        Create = "creates-files",
        Edit = "edits-files",
        EditTree = "edits-trees",
        Overwrite = "overwrites-files",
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
    /// What is known of `name`, which for most programs is nothing. `python3.13` is `python`, and
    /// `mkfs.ext4` is `mkfs`.
    pub(super) fn program(&self, name: &str) -> Option<Program> {
        let unversioned = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-');
        let family = name.split_once('.').map(|(family, _)| format!("{family}.*"));
        let entry = entry(name).or_else(|| entry(unversioned)).or_else(|| entry(&family?));
        let own = self.0.get(name).cloned();
        match entry {
            Some(entry) => Some(entry.lines().fold(own.unwrap_or_default(), Program::with_line)),
            None => own,
        }
    }
}

/// The lines under the heading that has `name`.
fn entry(name: &str) -> Option<&'static str> {
    let heading = format!("[{name}]");
    let finder = memchr::memmem::Finder::new(&heading);
    let rest = SHIPPED.iter().find_map(|file| file.get(finder.find(file.as_bytes())?..))?;
    let body = rest.get(rest.find('\n')?..)?;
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
        } else if name.starts_with("takes-") || name.ends_with("-files") || name.ends_with("-trees") {
            word(name).map(Self::Operands)
        } else {
            word(name).map(Self::Risk)
        }
    }
}

impl Program {
    fn with_line(mut self, line: &str) -> Self {
        let (key, rest) = line.split_once(' ').unwrap_or((line, ""));
        let words = rest.split(' ').map(str::to_owned);
        match key {
            "values" => self.values.extend(words),
            "switches" => self.switches.extend(words),
            "reads" => self.reads.extend(words),
            "writes" => self.writes.extend(words),
            "chdir" => self.chdir.extend(words),
            "hosts" => self.hosts.extend(words),
            "code" => self.code.extend(words),
            "language" => self.language = self.language.or(word(rest)),
            _ => {
                let when = rest.split_once('~').map_or(rest, |(when, _)| when);
                let does = key.strip_suffix(':').and_then(Does::named);
                self.rules.extend(does.map(|does| Rule { when: when.to_owned(), does }));
            }
        }
        self
    }

    pub(super) fn takes_value(&self, option: &str) -> bool {
        [&self.values, &self.reads, &self.writes, &self.chdir, &self.hosts, &self.code]
            .iter()
            .any(|list| list.iter().any(|known| known == option))
    }

    /// Whether its first operand decides if it is risky.
    pub(super) fn has_subcommands(&self) -> bool {
        self.rules.iter().any(|rule| {
            matches!(rule.does, Does::Risk(risk) if risk.level() >= Level::L4)
                && rule.when.starts_with(|c: char| c.is_ascii_alphabetic())
        })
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
            Does::Operands(_) | Does::Prints(_) => fit(&self.when, usize::MAX, false),
        }
    }
}

#[cfg(test)]
mod tests;
