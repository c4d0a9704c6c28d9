//! Text for a shell whose grammar is not Bash's: PowerShell, `cmd`, fish and their like. It is not
//! parsed. It runs only if it is made of words that all of them read alike, and each command only reads.

use super::invoke::Invocation;
use super::simple::is_among;
use super::{Stream, Walker};
use crate::core::model::Level;
use crate::core::shell::catalogue::Role;
use crate::core::shell::syntax::MAX_PIECES;
use crate::core::shell::{Command, Risk, Unknowable};

/// A program of the catalogue, then the other shells' commands that do no more than it does.
const COUNTERPARTS: [(&str, &str); 5] = [
    ("cat", "get-content gc type select-string sls findstr import-csv format-hex"),
    ("ls", "get-childitem gci dir get-item gi test-path resolve-path get-filehash"),
    ("cd", "set-location sl chdir"),
    ("pwd", "get-location gl"),
    (
        "true",
        "write-output write-host get-date get-process get-service get-command get-help get-member \
         select-object sort-object group-object measure-object where-object format-list format-table \
         out-string out-null convertfrom-json convertto-json split-path join-path ver",
    ),
];

/// The shells' own options that change nothing about what runs, without their `-` or `/`.
const SWITCHES: [&str; 12] =
    ["noprofile", "nop", "nologo", "noninteractive", "noni", "l", "login", "n", "no-config", "d", "s", "q"];
const SCRIPTS: [&str; 8] = [".ps1", ".fish", ".nu", ".csh", ".tcsh", ".elv", ".bat", ".cmd"];

impl Walker<'_> {
    /// Such a shell, started with text, a script or its input to run.
    pub(super) fn other_shell(&mut self, call: &Invocation, command: &mut Command) -> Stream {
        let mut words = call.arguments.words;
        while let Some((first, rest)) = words.split_first() {
            let lower = first.to_ascii_lowercase();
            words = match lower.trim_start_matches(['-', '/']) {
                name if SCRIPTS.iter().any(|ending| name.ends_with(ending)) && !name.contains(' ') => {
                    return self.other_script(first, call.name, command);
                }
                name if name == lower => break,
                "version" | "v" | "help" if rest.is_empty() => return Stream::unknown(),
                "c" | "command" | "lc" if rest != ["-"] => {
                    return self.foreign(&rest.join(" "), call.name, command);
                }
                "executionpolicy" | "ep" => rest.get(1..).unwrap_or_default(),
                "file" | "f" => rest,
                name if SWITCHES.contains(&name) => rest,
                _ => break,
            };
        }
        if !words.is_empty() {
            command.give_up(Unknowable::Foreign);
        }
        self.foreign(call.input.text(), call.name, command)
    }

    /// A script on disk is local work, in any language. One that this text wrote is judged.
    fn other_script(&mut self, file: &str, shell: &str, command: &mut Command) -> Stream {
        self.touch(command, file, Role::Read);
        command.raise(Risk::Local, None);
        match self.content(file) {
            Stream::File(name) if name.chars().all(is_bare) => Stream::unknown(),
            written => self.foreign(written.text(), shell, command),
        }
    }

    pub(super) fn foreign(&mut self, text: &str, shell: &str, command: &mut Command) -> Stream {
        let Some(pipelines) = self.spend(text.len()).then(|| plain(text, shell)).flatten() else {
            command.give_up(Unknowable::Foreign);
            return Stream::unknown();
        };
        let start = self.commands.len();
        for stages in pipelines {
            // PowerShell pipes files, not their names, to a command that reads them.
            let mut listed = Vec::new();
            for mut words in stages {
                let Some(name) = words.first_mut() else { continue };
                let is_named = |own: &str| own.eq_ignore_ascii_case(name);
                if let Some((program, _)) = COUNTERPARTS.iter().find(|(_, own)| own.split(' ').any(is_named))
                {
                    *name = (*program).to_owned();
                }
                match name.as_str() {
                    "cat" => words.append(&mut listed),
                    _ => listed.extend(words.iter().skip(1).filter(|word| !word.starts_with('-')).cloned()),
                }
                self.perhaps(|walker| walker.invoke(&words, &Stream::unknown()));
            }
        }
        self.hold_all_but_reads(start);
        Stream::unknown()
    }

    /// The commands from `start` on were written in another grammar, so they may do more than they seem to.
    pub(super) fn hold_all_but_reads(&mut self, start: usize) {
        for command in self.commands.iter_mut().skip(start).filter(|command| command.level() > Level::L0) {
            command.give_up(Unknowable::Foreign);
        }
    }
}

/// Whether this is a name such as `Remove-Item`, with a verb that does more than read.
pub fn is_changing_cmdlet(name: &str) -> bool {
    let is_capitalised = |word: &str| {
        word.starts_with(|c: char| c.is_ascii_uppercase()) && word.chars().all(|c| c.is_ascii_alphanumeric())
    };
    let only_reads = |(_, own): &(&str, &str)| is_among(&name.to_ascii_lowercase(), own);
    name.split_once('-').is_some_and(|(verb, noun)| {
        is_capitalised(verb)
            && is_capitalised(noun)
            && !matches!(verb, "Get" | "Test")
            && !COUNTERPARTS.iter().any(only_reads)
    })
}

fn is_bare(c: char) -> bool {
    c.is_ascii_alphanumeric() || "-_./\\:*?=~+".contains(c)
}

/// The words of each stage of each pipeline, if the text has nothing else.
fn plain(text: &str, shell: &str) -> Option<Vec<Vec<Vec<String>>>> {
    let mut pipelines = vec![vec![Vec::new()]];
    let mut rest = text.trim_start();
    let mut tokens_left = 0..MAX_PIECES;
    while let Some(next) = rest.chars().next() {
        tokens_left.next()?;
        let after = |tokens: &[&str]| tokens.iter().find_map(|token| rest.strip_prefix(token));
        if let Some(after) = after(&["&&", "||", ";", "\n", "\r"]) {
            pipelines.push(vec![Vec::new()]);
            rest = after;
        } else if let Some(after) = after(&["|"]) {
            pipelines.last_mut()?.push(Vec::new());
            rest = after;
        } else if let Some(after) = after(&[" ", "\t", ",", "2>&1", "2>$null"]) {
            rest = after;
        } else {
            let (word, after) = match next {
                '\'' | '"' => rest.get(1..)?.split_once(next).filter(|(inside, _)| {
                    let is_quote = matches!(shell, "pwsh" | "powershell" | "fish");
                    let special = if is_quote { "$`\"'" } else { "$`%!^&|<>()\"'" };
                    let is_inert = |c: char| (c == ' ' || c.is_ascii_graphic()) && !special.contains(c);
                    inside.chars().all(is_inert) && !inside.ends_with('\\')
                })?,
                _ => rest.split_at(rest.find(|c| !is_bare(c)).unwrap_or(rest.len())),
            };
            let is_whole = after.chars().next().is_none_or(|c| c.is_ascii_whitespace() || ";|&,".contains(c));
            if !is_whole || after.len() == rest.len() {
                return None;
            }
            // A backslash parts folders in these shells, and is an escape in the others.
            if word.contains('\\')
                && !matches!(next, '\'' | '"')
                && !matches!(shell, "cmd" | "pwsh" | "powershell")
            {
                return None;
            }
            let word = word.replace('\\', "/");
            let words = pipelines.last_mut()?.last_mut()?;
            match word.split_once(':').filter(|_| word.starts_with('-')) {
                Some((option, value)) => words.extend([option.to_owned(), value.to_owned()]),
                None => words.push(word),
            }
            rest = after;
        }
    }
    Some(pipelines)
}
