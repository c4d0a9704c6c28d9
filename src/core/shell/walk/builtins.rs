//! The commands that change the shell itself, or whose output can be told.

use super::files::TEMPORARY;
use super::{Stream, Walker};
use crate::core::shell::catalogue::{Language, Role};
use crate::core::shell::syntax::{self, HOLE};
use crate::core::shell::{Command, Risk};

/// Variables whose value some program runs as a command.
const COMMAND_VARIABLES: [&str; 6] = ["_COMMAND", "PAGER", "EDITOR", "VISUAL", "_ASKPASS", "EXTERNAL_DIFF"];

impl Walker<'_> {
    /// The output, if `name` is a builtin.
    pub(super) fn builtin(
        &mut self,
        name: &str,
        words: &[String],
        input: &Stream,
        command: &mut Command,
    ) -> Option<Stream> {
        let operands: Vec<_> = words
            .iter()
            .map(String::as_str)
            .skip_while(|word| word.len() > 1 && word.starts_with('-'))
            .collect();
        let first = operands.first().copied();
        let line = |text: &str| Some(Stream::of(format!("{text}\n")));
        match name {
            "cd" | "pushd" | "popd" => {
                let to = match first {
                    None if name == "cd" => self.parameter("HOME").concat(),
                    None | Some("-") => self.parameter("OLDPWD").concat(),
                    Some(folder) => folder.to_owned(),
                };
                self.change_folder(&to);
            }
            "pwd" => return line(&self.parameter("PWD").concat()),
            "echo" | "printf" => {
                if operands.iter().any(|operand| operand.contains(HOLE)) {
                    self.disclose_sourced(command);
                }
                return match words {
                    [option, variable, format, values @ ..] if name == "printf" && option == "-v" => {
                        self.set(variable, vec![printf(format, values.iter().map(String::as_str))]);
                        Some(Stream::Nothing)
                    }
                    _ if name == "printf" => {
                        Some(Stream::of(printf(first.unwrap_or_default(), operands.iter().skip(1).copied())))
                    }
                    [option, ..] if option == "-e" => line(&syntax::unescape(&operands.join(" "))),
                    _ => line(&operands.join(" ")),
                };
            }
            "mktemp" => return line(&self.temporary(words)),
            "dirname" => {
                return line(first?.rsplit_once('/').map_or(dot_or_hole(first?), |(folder, _)| folder));
            }
            "basename" if operands.len() == 1 => return line(first?.rsplit('/').next()?),
            "eval" => {
                return Some(self.evaluate(command, Language::Shell, &Stream::of(words.join(" ")), input));
            }
            "trap" => return Some(self.subshell(|walker| walker.script(first.unwrap_or_default(), input))),
            "source" | "." => return Some(self.source(first?, input, command)),
            "alias" => self.alias(&operands),
            "read" | "mapfile" | "readarray" => self.read(&operands, input),
            "unset" => operands.iter().for_each(|name| self.variables.set(name, vec![String::new()])),
            "shift" => {
                let count = first.and_then(|count| count.parse().ok()).unwrap_or(1);
                let rest = self.parameter("@").into_iter().skip(count).collect();
                self.variables.set("@", rest);
            }
            "set" if words.first().is_some_and(|word| word == "--") => {
                self.variables.set("@", words.iter().skip(1).cloned().collect());
            }
            "export" | "declare" | "local" | "set" | "env" if operands.is_empty() => {
                if words.iter().all(|word| word == "-p") {
                    self.disclose_sourced(command);
                }
                return Some(Stream::unknown());
            }
            "printenv" => {
                self.disclose_sourced(command);
                return Some(Stream::unknown());
            }
            "export" | "declare" | "local" | "readonly" | "typeset" => {
                for (name, value) in operands.iter().filter_map(|operand| operand.split_once('=')) {
                    self.set(name, vec![value.to_owned()]);
                }
            }
            _ => return None,
        }
        Some(Stream::Nothing)
    }

    pub(super) fn set(&mut self, name: &str, values: Vec<String>) {
        if COMMAND_VARIABLES.iter().any(|suffix| name.ends_with(suffix)) {
            self.subshell(|walker| walker.script(&values.join(" "), &Stream::Nothing));
        }
        self.variables.set(name, values);
    }

    /// An alias outlives the script in a shell that stays open, so its text is judged at once.
    fn alias(&mut self, definitions: &[&str]) {
        for (name, text) in definitions.iter().filter_map(|definition| definition.split_once('=')) {
            self.subshell(|walker| walker.script(text, &Stream::Nothing));
            self.aliases.insert(name.to_owned(), text.to_owned());
        }
    }

    /// Only input that is one line, or one pattern for all its lines, gives a known value.
    fn read(&mut self, operands: &[&str], input: &Stream) {
        let names: Vec<_> = operands.iter().filter(|operand| syntax::is_name(operand)).collect();
        let line = input.text().trim_end();
        let is_known = names.len() == 1 && !line.is_empty() && line.len() < 4096 && !line.contains('\n');
        for name in names {
            self.variables.set(name, vec![if is_known { line.to_owned() } else { HOLE.into() }]);
        }
    }

    fn temporary(&mut self, words: &[String]) -> String {
        let in_folder = words.iter().skip_while(|word| *word != "-p").nth(1).map(String::as_str);
        let template = words.last().filter(|word| word.contains("XXX") && word.contains('/'));
        let fresh = || format!("{}/tmp.{}", in_folder.unwrap_or(TEMPORARY), self.made.len());
        let path = template.cloned().unwrap_or_else(fresh);
        self.made.insert(self.likeliest(&path));
        path
    }

    /// Loading a project's `.env` uses it; only printing the environment afterwards discloses it.
    fn source(&mut self, file: &str, input: &Stream, command: &mut Command) -> Stream {
        let is_own = self.likeliest(file).starts_with(&self.places.project);
        self.touch(command, file, if is_own { Role::List } else { Role::Read });
        self.sourced.push(file.to_owned());
        command.raise(Risk::Local, None);
        let code = if file == "/dev/stdin" { input.clone() } else { self.content(file) };
        self.evaluate_file(command, Language::Shell, file, &code)
    }

    fn disclose_sourced(&mut self, command: &mut Command) {
        for file in std::mem::take(&mut self.sourced) {
            self.touch(command, &file, Role::Read);
        }
    }
}

fn dot_or_hole(path: &str) -> &'static str {
    if path.contains(HOLE) { "\0" } else { "." }
}

fn printf<'a>(format: &str, values: impl Iterator<Item = &'a str>) -> String {
    let format = syntax::unescape(format).replace("%b", "%s");
    let mut values = values.peekable();
    let mut out = String::new();
    loop {
        let mut pieces = format.split("%s");
        out.extend(pieces.next());
        for piece in pieces {
            out.extend([values.next().unwrap_or_default(), piece]);
        }
        if values.peek().is_none() {
            return out;
        }
        if !format.contains("%s") || out.len() > crate::core::shell::MAX_BYTES {
            return format!("{out}{HOLE}");
        }
    }
}
