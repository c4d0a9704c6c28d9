//! What a command does to the machine that shows only beside other commands, or in its variables.

use super::invoke::Invocation;
use super::simple::is_among;
use super::variables::Value;
use super::{Site, Walker};
use crate::core::scan::names_secret_itself;
use crate::core::shell::catalogue::Language;
use crate::core::shell::syntax::{HOLE, Part, Word};
use crate::core::shell::{Command, Risk, shown};

const ELEVATORS: &str = "sudo doas pkexec run0";

/// Where the system keeps its own libraries.
const LIBRARIES: [&str; 3] = ["/usr/", "/lib", "/opt/homebrew/"];

impl Walker<'_> {
    /// The commands from `start` on run as another user. An interpreter may run what is never seen.
    pub(super) fn elevated(&mut self, call: &Invocation, start: usize, command: &mut Command) {
        if self.site != Site::Here || !is_among(call.name, ELEVATORS) {
            return;
        }
        let inner = self.commands.split_off(start);
        let interprets = inner.iter().filter_map(|it| it.words.first()).any(|name| self.is_interpreter(name));
        if interprets && inner.iter().all(|it| it.level() < Risk::System.level()) {
            command.raise(Risk::System, Some("as another user"));
        }
        self.commands.extend(inner);
    }

    fn is_interpreter(&mut self, name: &str) -> bool {
        let language = self.program(name).and_then(|program| program.language);
        name == "chroot"
            || matches!(language, Some(Language::Shell | Language::OtherShell | Language::Script))
    }

    /// `kill` of what a search of all processes found is `pkill`.
    pub(super) fn kill(&mut self, call: &Invocation, command: &mut Command) {
        let searches = |earlier: &Command| match earlier.words.split_first() {
            Some((name, rest)) => {
                is_among(name, "pgrep pidof ps") && !rest.iter().any(|it| is_among(it, "-p -P"))
            }
            None => false,
        };
        let words = call.arguments.words;
        if words.iter().any(|word| word.contains(HOLE))
            && words.first().is_some_and(|first| first != "-0")
            && self.spend(self.commands.len())
            && self.commands.iter().any(searches)
        {
            command.raise(Risk::System, Some("processes found by a search"));
        }
    }

    pub(super) fn printenv(&self, names: &[String], command: &mut Command) {
        if let Some(name) = names.iter().find(|name| !self.is_piped && names_secret_itself(name)) {
            command.raise(Risk::PrintCredentials, Some(name));
        }
    }

    /// `echo $TOKEN` and `env | grep TOKEN`, where the output goes to the agent.
    pub(super) fn printed_credential(&mut self, written: &[Word], words: &[String], own: usize) {
        let Some((program, arguments)) = words.split_first().filter(|_| !self.is_piped) else { return };
        let follows_environment = || {
            let before = own.checked_sub(1).and_then(|at| self.commands.get(at));
            before
                .is_some_and(|it| matches!(it.words.as_slice(), [name] if is_among(name, "env printenv set")))
        };
        let names: Vec<&str> = match program.as_str() {
            "echo" | "printf" => written.iter().flatten().filter_map(plain_variable).collect(),
            "grep" | "egrep" | "rg"
                if follows_environment() && !arguments.iter().any(|it| is_among(it, "-q -c -v")) =>
            {
                arguments.iter().flat_map(|pattern| pattern.split(['|', '\\', '^', '='])).collect()
            }
            _ => return,
        };
        let is_inherited = |name: &str| self.variables.variable(name).values.contains(&Value::Inherited);
        let secret = names.into_iter().find(|name| names_secret_itself(name) && is_inherited(name));
        if let Some((name, command)) = secret.zip(self.commands.get_mut(own)) {
            command.raise(Risk::PrintCredentials, Some(name));
        }
    }

    /// Variables that put code into every program, or that stop the shell keeping its history.
    pub(super) fn telling_variable(&mut self, name: &str, value: &Value, text: &str) {
        let is_foreign = |file: &str| file.contains("..") || !LIBRARIES.iter().any(|it| file.starts_with(it));
        let risk = match name {
            "LD_PRELOAD" | "LD_AUDIT" | "DYLD_INSERT_LIBRARIES"
                if text.split([' ', ':']).any(|file| !file.is_empty() && is_foreign(file)) =>
            {
                Risk::Risky
            }
            "HISTFILE" if *value == Value::Unset || text == "/dev/null" => Risk::System,
            "HISTSIZE" | "HISTFILESIZE" if text == "0" => Risk::System,
            _ => return,
        };
        self.commands.push(Command::new(vec![format!("{name}={}", shown(text))], risk));
    }
}

fn plain_variable(part: &Part) -> Option<&str> {
    match part {
        Part::Parameter { name, modifier, .. } if modifier.is_empty() => Some(name),
        _ => None,
    }
}
