//! What arguments may mean where the catalogue does not say. A guess can only add a file or a risk.

use std::cell::LazyCell;

use super::invoke::{Invocation, program_name};
use super::simple::is_among;
use super::{Site, Stream, Walker};
use crate::core::model::Level;
use crate::core::shell::catalogue::verbs::{self, List, Reach};
use crate::core::shell::catalogue::{Language, Program, Role};
use crate::core::shell::syntax::HOLE;
use crate::core::shell::{Command, Risk};
use crate::core::util::paths::Access;

/// How many of an unknown program's operands are tried as the start of a command.
const MAX_STARTS: usize = 4;

/// The options with which shells are given text to run.
const TEXT_OPTIONS: &str = "-c -lc -ec /c -command -enc -encodedcommand";

impl<'a> Invocation<'a> {
    fn is_listed(&self) -> bool {
        *self.program != Program::default()
    }

    /// The risk that the subcommand's words suggest, for a program whose operands are not files or code.
    pub(super) fn suggested_risk(&self) -> Option<(Risk, String)> {
        let reach = match self.program.role(&self.arguments) {
            _ if self.program.remote => Reach::Remote,
            _ if !self.is_listed() => Reach::Unknown,
            Some((Role::Unknown, _)) => Reach::Local,
            _ => return None,
        };
        verbs::risk(self.name, &self.arguments, reach)
    }

    /// The values of options that the catalogue does not know, in `--name=value` and `-nvalue`.
    fn attached(&self) -> impl Iterator<Item = &'a str> {
        let mut last_word = None;
        self.arguments.options.iter().filter(|option| !option.completed).filter_map(move |option| {
            let word = self.arguments.words.get(option.at).filter(|_| last_word != Some(option.at))?;
            last_word = Some(option.at);
            let is_known = |name: &str| self.program.takes_value(name) || List::Prose.has(name);
            match word.starts_with("--") {
                _ if is_known(&option.name) || word.get(..2).is_some_and(is_known) => None,
                true => option.value,
                false => option.value.or(word.get(2..).filter(|rest| rest.contains(['/', '.']))),
            }
        })
    }

    /// The words of which the catalogue says nothing, given the operands' role.
    fn unexplained(&self, role: Option<(Role, usize)>, wraps: bool) -> Vec<&'a str> {
        let is_unexplained = |doubtful| match role {
            None => !wraps,
            Some((Role::Unknown, _)) => true,
            Some((Role::Urls | Role::Host | Role::Remote | Role::Recipients, _)) => doubtful,
            Some(_) => false,
        };
        let follows_prose = |at: usize| {
            let before = at.checked_sub(1).and_then(|at| self.arguments.words.get(at));
            before.is_some_and(|option| List::Prose.has(option))
        };
        let operands = self.arguments.operands.iter();
        let operands = operands.filter(|it| is_unexplained(it.doubtful) && !follows_prose(it.at));
        let attached = self.attached().filter(|_| !matches!(role, Some((Role::Text, _))));
        operands.map(|operand| operand.text).chain(attached).collect()
    }
}

impl Walker<'_> {
    /// Any unexplained word, or any part of one such as `type=local,dest=FILE`, may be a file.
    pub(super) fn guess_files(
        &mut self,
        call: &Invocation,
        role: Option<(Role, usize)>,
        wraps: bool,
        command: &mut Command,
    ) {
        for text in call.unexplained(role, wraps).into_iter().filter(|text| !text.contains(['\n', '('])) {
            let text = text.strip_prefix("file://").unwrap_or(text);
            if text.contains("://") || (text.contains(' ') && !text.starts_with(['/', '~', '.'])) {
                continue;
            }
            if role.is_none() && text.contains(['/', '.']) {
                self.touch(command, text.strip_prefix('@').unwrap_or(text), Role::Read);
            }
            for part in text.split(['=', '@', ',', ':']).filter(|part| !part.is_empty()) {
                if !self.spend(self.folders.first().map_or(0, String::len) / 4) {
                    return;
                }
                if part.contains(['/', '.']) || self.likeliest(part).is_file() {
                    self.mention(command, part, Access::Write);
                }
            }
        }
    }

    /// Notes a file that the command may use in this way, which matters only if the file is protected.
    pub(super) fn mention(&mut self, command: &mut Command, text: &str, access: Access) {
        let mut reader = Command::new(Vec::new(), Risk::Read);
        let site = std::mem::replace(&mut self.site, Site::Here);
        self.touch(&mut reader, text, Role::Read);
        self.site = site;
        let access = if site == Site::Here { access } else { Access::Read };
        reader.touches.iter_mut().for_each(|touch| touch.access = access);
        command.mentions.extend(reader.touches);
    }

    /// An unknown program may be a wrapper, and an unknown option's value may be a command.
    pub(super) fn guess_commands(
        &mut self,
        call: &Invocation,
        role: Option<(Role, usize)>,
        wraps: bool,
        command: &mut Command,
    ) {
        let Invocation { arguments, input, .. } = call;
        let texts: Vec<_> = match call.is_listed() {
            true => {
                let values = arguments.operands.iter().filter(|operand| operand.doubtful);
                let values = values.filter(|_| matches!(role, Some((Role::Unknown, _))));
                let values = values.map(|operand| operand.text).chain(call.attached());
                values.filter(|_| !matches!(role, Some((Role::Text, _)))).collect()
            }
            false => call.unexplained(role, wraps),
        };
        let words = arguments.words.iter().map(String::as_str).chain(call.attached());
        let may_escape = matches!(role, None | Some((Role::Unknown | Role::Edit, _)));
        let words = words.filter(|word| may_escape && word.contains(' '));
        let escapes = LazyCell::new(|| List::Escapes.words().collect::<Vec<_>>());
        let escaped = words.filter_map(|word| escapes.iter().find_map(|escape| word.strip_prefix(escape)));
        for text in escaped.map(str::trim_start).chain(texts) {
            if text.split_once(' ').is_some_and(|(first, _)| self.is_program(first)) {
                self.suppose(command, |walker| walker.script(text, &Stream::Nothing));
            }
        }
        let mut starts = 0;
        for operand in arguments.operands.iter().filter(|_| !call.is_listed()) {
            let words = arguments.words.get(operand.at..).unwrap_or_default();
            if starts < MAX_STARTS && self.fuel > 0 && self.is_program(operand.text) {
                starts += 1;
                if self.is_shell_with_text(words) {
                    self.subshell(|walker| walker.invoke(words, input));
                } else {
                    self.suppose(command, |walker| walker.invoke(words, input));
                }
            }
        }
    }

    /// `bash -c TEXT` is a command wherever it stands, so it counts even if the text cannot be judged.
    fn is_shell_with_text(&mut self, words: &[String]) -> bool {
        let Some((name, rest)) = words.split_first() else { return false };
        let language = self.program(&program_name(name)).and_then(|program| program.language);
        let gives_text = |word: &String| is_among(&word.to_ascii_lowercase(), TEXT_OPTIONS);
        matches!(language, Some(Language::Shell | Language::OtherShell)) && rest.iter().any(gives_text)
    }

    fn is_program(&mut self, word: &str) -> bool {
        let name = if word.contains("bin/") { word.rsplit('/').next().unwrap_or(word) } else { word };
        name.starts_with(|c: char| c.is_ascii_lowercase())
            && name.len() < 32
            && !name.contains(['/', ' ', HOLE])
            && self.program(name).is_some()
    }

    /// Walks what `command` may run. What is known to be risky is kept; of the rest, only the files.
    pub(super) fn suppose(&mut self, command: &mut Command, walk: impl FnOnce(&mut Self) -> Stream) {
        let before = self.commands.len();
        self.subshell(walk);
        for inner in self.commands.split_off(before) {
            if inner.is_known() && inner.level() >= Level::L4 {
                self.commands.push(inner);
            } else {
                let used = inner.touches.into_iter().filter(|touch| touch.access != Access::List);
                command.mentions.extend(used.chain(inner.mentions));
            }
        }
    }
}
