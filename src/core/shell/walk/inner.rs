//! What a program runs in its turn: a wrapped command, or code.

use super::expand::DOWNLOADED;
use super::invoke::Invocation;
use super::{Site, Stream, Walker};
use crate::core::shell::arguments::Arguments;
use crate::core::shell::catalogue::{Language, Role, Runs};
use crate::core::shell::code::script::Dialect;
use crate::core::shell::code::{self, Act};
use crate::core::shell::syntax::{self, HOLE};
use crate::core::shell::{Command, Risk, Target, Unknowable};

pub type Wrapped<'a> = (Runs, &'a [String]);

impl<'a> Invocation<'a> {
    /// In `python a.py -c x`, the option may be the script's.
    fn names_script_first(&self) -> bool {
        let mut code = self.arguments.options.iter().filter(|it| self.program.code.contains(&it.name));
        self.arguments.operands.first().is_some_and(|first| code.all(|option| first.at < option.at))
    }

    /// Takes the wrapped command, if there is one, out of the arguments.
    pub fn split_off_wrapped(&mut self) -> Option<Wrapped<'a>> {
        let (how, skipped) = self.program.runs(&self.arguments).filter(|(how, _)| *how != Runs::Nothing)?;
        let Some(next) = self.arguments.operands.get(skipped).map(|operand| operand.at) else {
            // With no command, a remote shell runs whatever it is fed.
            return (how == Runs::Remote).then_some((how, &[]));
        };
        // `tool exec a b -- command`, unless `--` belongs to a command that starts sooner.
        let separated =
            self.arguments.separator.filter(|_| self.program.values.iter().any(|value| value == "--"));
        let (own, wrapped) =
            self.arguments.words.split_at_checked(separated.map_or(next, |at| next.max(at + 1)))?;
        self.arguments = Arguments::parse(own, self.program);
        Some((how, wrapped))
    }
}

impl Walker<'_> {
    /// The output of what the program runs, if it runs anything.
    pub(super) fn inner(
        &mut self,
        call: &Invocation,
        wrapped: Option<Wrapped>,
        command: &mut Command,
    ) -> Option<Stream> {
        let Invocation { program, arguments, input, .. } = call;
        let language = program.language.unwrap_or(Language::Shell);
        if language == Language::Database {
            self.database(call, command);
            return None;
        }
        if language == Language::OtherShell {
            return Some(self.other_shell(call, command));
        }
        let mut outputs = Vec::new();
        for code in arguments.values(&program.code) {
            outputs.push(self.evaluate(command, language, &Stream::of(code), input));
        }
        if let Some((how, words)) = wrapped {
            let start = self.commands.len();
            outputs.push(self.wrapped(how, words, input));
            self.elevated(call, start, command);
        } else if outputs.is_empty() && program.language.is_some() {
            return self.interpret(call, language, command);
        } else if language == Language::Script && call.names_script_first() {
            outputs.extend(self.interpret(call, language, command));
        }
        (!outputs.is_empty()).then(|| Stream::joined(outputs))
    }

    fn wrapped(&mut self, how: Runs, mut words: &[String], input: &Stream) -> Stream {
        match how {
            Runs::Contained if self.site == Site::Here => self.site = Site::Container,
            Runs::Remote => self.site = Site::Remote,
            _ => {}
        }
        if matches!(how, Runs::Text | Runs::Remote) {
            return self.script(&if words.is_empty() { "sh".to_owned() } else { words.join(" ") }, input);
        }
        while let Some((first, rest)) = words.split_first() {
            match first.split_once('=').filter(|(name, _)| syntax::is_name(name)) {
                Some((name, value)) => self.set(name, vec![value.to_owned()]),
                None if first == "-" => {}
                None => break,
            }
            words = rest;
        }
        self.invoke(words, input)
    }

    /// An interpreter without a code option: the code is an operand, a file, or its input.
    fn interpret(&mut self, call: &Invocation, language: Language, command: &mut Command) -> Option<Stream> {
        let Invocation { arguments, input, .. } = call;
        let first = arguments.operands.first();
        let from = |at: usize| arguments.words.get(at..).unwrap_or_default();
        let own = |name: &str| {
            arguments
                .options
                .iter()
                .any(|option| option.name == name && first.is_none_or(|f| option.at < f.at))
        };
        if language == Language::Awk || (language == Language::Shell && own("-c")) {
            let code = first.filter(|_| language != Language::Awk || !own("-f"))?;
            self.variables.set("@", from(code.at + 2).to_vec());
            self.variables.set("0", from(code.at + 1).iter().take(1).cloned().collect());
            return Some(self.evaluate(command, language, &Stream::of(code.text), input));
        }
        if own("--version") || own("--help") || (language == Language::Shell && own("-n")) {
            return None;
        }
        if let Some(module) =
            arguments.options.iter().find(|option| option.name == "-m").filter(|_| own("-m"))
        {
            let rest = from(module.at + if from(module.at).first()?.ends_with("-m") { 2 } else { 1 });
            return Some(self.invoke(&[&[module.value?.to_owned()], rest].concat(), input));
        }
        let reads_input = language == Language::Shell && own("-s");
        let Some(file) = first.filter(|file| !matches!(file.text, "-" | "/dev/stdin") && !reads_input) else {
            return Some(self.evaluate(command, language, input, &Stream::Nothing));
        };
        self.touch(command, file.text, Role::Read);
        match self.content(file.text) {
            Stream::File(_) if !file.text.contains(HOLE) && !file.text.contains('*') => {
                // A script may be a program that the catalogue knows, such as `manage.py`.
                if self.program(file.text.rsplit('/').next()?).is_some() {
                    return Some(self.invoke(from(file.at), input));
                }
                self.suppose(command, |walker| walker.invoke(from(file.at), input));
                None
            }
            code => {
                self.variables.set("@", from(file.at + 1).to_vec());
                Some(self.evaluate_file(command, language, file.text, &code))
            }
        }
    }

    /// A file that this script wrote, run as a program.
    pub(super) fn run_written(
        &mut self,
        command: &mut Command,
        content: &Stream,
        arguments: &[String],
    ) -> Stream {
        let first_line = content.text().lines().next().unwrap_or_default();
        let is_other = first_line.starts_with("#!") && !first_line.contains("sh");
        command.raise(Risk::Local, None);
        let is_foreign =
            |name| self.program(name).is_some_and(|it| it.language == Some(Language::OtherShell));
        if first_line.starts_with("#!") && first_line.split(['/', ' ']).take(8).any(is_foreign) {
            command.give_up(Unknowable::Foreign);
        }
        self.subshell(|walker| {
            walker.variables.set("@", arguments.to_vec());
            walker.evaluate_file(
                command,
                if is_other { Language::Script } else { Language::Shell },
                "",
                content,
            )
        })
    }

    /// A file on disk is local work, even one that a local program generated. A pipe is not.
    pub(super) fn evaluate_file(
        &mut self,
        command: &mut Command,
        language: Language,
        file: &str,
        code: &Stream,
    ) -> Stream {
        if *code != Stream::Download && code.text() == "\0" && !file.starts_with("/dev/") {
            return Stream::unknown();
        }
        let code = if matches!(code, Stream::File(_)) { &Stream::unknown() } else { code };
        self.evaluate(command, language, code, &Stream::Nothing)
    }

    pub(super) fn evaluate(
        &mut self,
        command: &mut Command,
        language: Language,
        code: &Stream,
        input: &Stream,
    ) -> Stream {
        let text = code.text();
        match code {
            Stream::Nothing => return Stream::Nothing,
            Stream::Download => command.raise(Risk::DownloadToShell, None),
            Stream::Text(_) if text.trim_start().starts_with(DOWNLOADED) => {
                command.raise(Risk::DownloadToShell, None)
            }
            Stream::File(_) if language != Language::Shell => {}
            _ if text.trim() == "\0" => command.give_up(Unknowable::Computed),
            _ if language == Language::Shell => return self.script(text, input),
            _ if self.spend(text.len()) => {
                let program = command.words.first().map_or("", String::as_str);
                let dialect = if language == Language::Awk { Dialect::Awk } else { Dialect::of(program) };
                for act in code::script::acts(text, dialect) {
                    self.act(command, act);
                }
            }
            _ => {}
        }
        if *input == Stream::Download { Stream::Download } else { Stream::unknown() }
    }

    pub(super) fn act(&mut self, command: &mut Command, act: Act) {
        match act {
            Act::Shell(text) => drop(self.subshell(|walker| walker.script(&text, &Stream::Nothing))),
            Act::Script(text) => {
                self.deeper(|walker| {
                    walker.evaluate(command, Language::Script, &Stream::of(text), &Stream::Nothing)
                });
            }
            Act::Run(words) => drop(self.subshell(|walker| walker.invoke(&words, &Stream::Nothing))),
            Act::File(path, role) => self.touch(command, &self.tilde(&path), role),
            Act::Request { url, sends } => {
                let target = Target::url(&url, sends);
                if sends && !target.is_loopback() {
                    command.raise(Risk::Upload, Some(&url));
                }
                command.targets.push(target);
            }
            Act::Risk(risk, what) => command.raise(risk, Some(&what)),
        }
    }

    fn database(&mut self, call: &Invocation, command: &mut Command) {
        let Invocation { program, arguments, input, .. } = call;
        let place =
            arguments.after(0).next().filter(|_| matches!(call.name, "sqlite3" | "sqlite" | "duckdb"));
        if place.is_some_and(|file| {
            file == ":memory:" || self.zone(&self.likeliest(file)) == super::files::Zone::Scratch
        }) {
            return;
        }
        let files: Vec<_> = arguments.values(&program.reads).map(|file| self.content(file)).collect();
        // A key-value store's operands are one command; elsewhere each may be a statement.
        let operands =
            arguments.after(0).collect::<Vec<_>>().join(if program.code.is_empty() { " " } else { ";" });
        let texts = arguments.values(&program.code).chain([&operands, input.text()]);
        let is_remote = command.targets.iter().any(|target| !target.is_loopback());
        self.spend(input.text().len());
        for text in texts.chain(files.iter().map(Stream::text)) {
            if let Some((risk, statement)) = code::database::worst(text, is_remote) {
                command.raise(risk, Some(&statement));
            }
        }
    }
}
