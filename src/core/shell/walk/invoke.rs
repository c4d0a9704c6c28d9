//! One program with its arguments, read through the catalogue.

use std::rc::Rc;

use super::expand::DOWNLOADED;
use super::files::Zone;
use super::{Site, Stream, Walker};
use crate::core::model::Level;
use crate::core::shell::arguments::Arguments;
use crate::core::shell::catalogue::{Does, Prints, Program, Role};
use crate::core::shell::syntax::HOLE;
use crate::core::shell::{Command, Nature, Risk, Unknowable, shown};

/// A program being run.
pub struct Invocation<'a> {
    pub name: &'a str,
    pub program: &'a Program,
    pub arguments: Arguments<'a>,
    pub input: &'a Stream,
}

impl Walker<'_> {
    pub(super) fn program(&mut self, name: &str) -> Option<Rc<Program>> {
        if !self.programs.contains_key(name) {
            self.spend(256);
            self.programs.insert(name.to_owned(), self.catalogue.program(name).map(Rc::new));
        }
        self.programs.get(name)?.clone()
    }

    pub(super) fn invoke(&mut self, words: &[String], input: &Stream) -> Stream {
        let Some((path, rest)) = words.split_first() else { return Stream::Nothing };
        if !self.spend(words.iter().map(|word| word.len() + 8).sum()) {
            return Stream::Nothing;
        }
        let content =
            if path.contains('/') { self.content(path) } else { Stream::File(path.as_str().into()) };
        // A copy of a program is still that program.
        let file = if let Stream::File(original) = &content { original } else { path.as_str() };
        let name = if self.is_lodestar(file, rest) { "lodestar".to_owned() } else { program_name(file) };
        let words = [name.clone()].into_iter().chain(rest.iter().map(|word| shown(word))).collect();
        let mut command = Command::new(words, Risk::Read);
        let output = if path.contains(DOWNLOADED)
            || path.starts_with("https://")
            || path.starts_with("http://")
        {
            command.raise(Risk::DownloadToShell, None);
            Stream::unknown()
        } else if name.contains([HOLE, '*', '?']) || (name.contains('[') && name.contains(']')) {
            command.give_up(Unknowable::Computed);
            Stream::unknown()
        } else if !matches!(content, Stream::File(_)) {
            self.run_written(&mut command, &content, rest)
        } else if let Some(output) = self.builtin(&name, rest, input, &mut command) {
            output
        } else {
            self.deeper(|walker| walker.subshell(|walker| walker.external(&name, rest, input, &mut command)))
        };
        // A file in the project is not the `ls` that the catalogue knows, whatever its name.
        if path.contains('/') && !path.starts_with("/usr/") && !path.starts_with("/bin/") {
            command.raise(Risk::Local, None);
        }
        command.words.iter_mut().take(1).for_each(|name| *name = shown(name));
        if self.site == Site::Remote && command.level() > Level::L0 {
            command.raise(Risk::RemoteCommand, None);
        }
        self.commands.push(command);
        output
    }

    fn external(&mut self, name: &str, words: &[String], input: &Stream, command: &mut Command) -> Stream {
        let program = &self.program(name).unwrap_or_default();
        let mut call = Invocation { name, program, arguments: Arguments::parse(words, program), input };
        let wrapped = call.split_off_wrapped();
        for folder in call.arguments.values(&program.chdir) {
            self.change_folder(folder);
        }
        self.grade(&call, wrapped.is_some(), command);
        let role = self.operands(&call, wrapped.is_some(), command);
        self.targets(&call, role, command);
        let special = self.special(&call, command);
        let inner = self.inner(&call, wrapped, command);
        special.or(inner).unwrap_or_else(|| self.output(&call, role, command))
    }

    fn grade(&mut self, call: &Invocation, wraps: bool, command: &mut Command) {
        let Invocation { program, arguments, .. } = call;
        let rule =
            program.first(arguments, |does| if let Does::Risk(risk) = does { Some(risk) } else { None });
        let risk = match rule.map_or(if wraps { Risk::Read } else { Risk::Local }, |(risk, _)| risk) {
            risk if risk.level() == Level::L4 && arguments.is_rehearsal() => Risk::Local,
            Risk::DiscardWork if self.is_in_scratch(arguments) => Risk::Local,
            risk => risk,
        };
        command.nature = Nature::Known(risk);
        command.setting.extend(self.folders.iter().map(|folder| shown(folder)));
        if let Some(subcommand) = arguments.operands.first().filter(|_| program.has_subcommands()) {
            command.setting.extend(command.words.drain(1..=subcommand.at));
            if subcommand.text.starts_with(HOLE) && !subcommand.text.contains(['/', '.']) {
                command.give_up(Unknowable::Computed);
            }
        }
    }

    pub(super) fn is_in_scratch(&self, arguments: &Arguments) -> bool {
        let is_scratch =
            |folder: &String| self.zone(&crate::core::paths::real(folder.as_ref())) == Zone::Scratch;
        let is_redirected =
            arguments.has(&["--work-tree", "--git-dir"]) || self.variables.get("GIT_WORK_TREE").is_some();
        !is_redirected && self.folders.iter().all(is_scratch)
    }

    /// Records the files among the arguments. Gives the operands' role, and how many precede them.
    fn operands(&mut self, call: &Invocation, wraps: bool, command: &mut Command) -> Option<(Role, usize)> {
        let Invocation { program, arguments, .. } = call;
        for file in arguments.values(&program.reads) {
            self.touch(command, file, Role::Read);
        }
        for file in arguments.values(&program.writes) {
            self.touch(command, file, Role::Overwrite);
        }
        let rule =
            program.first(arguments, |does| if let Does::Operands(role) = does { Some(role) } else { None });
        let Some((role, skipped)) = rule else {
            if !wraps {
                self.guess_files(call, command);
            }
            return None;
        };
        let mut files: Vec<_> = arguments.after(skipped).collect();
        match role {
            Role::Text | Role::Urls | Role::Host | Role::Remote | Role::Recipients => {}
            Role::Copy | Role::Link | Role::Move => {
                let named = arguments.values(&["-t", "--target-directory"]).last().map(|to| format!("{to}/"));
                let last = || if files.len() > 1 { files.pop() } else { Some("./") }.map(str::to_owned);
                let destination = named.or_else(last)?;
                self.carry(call, command, &files, &destination, role);
            }
            Role::Pack => {
                for (index, file) in files.iter().enumerate() {
                    self.touch(command, file, if index == 0 { Role::Edit } else { Role::ReadTree });
                }
            }
            Role::Unpack => {
                self.fill(command, ".");
                files.iter().for_each(|member| self.fill(command, member));
            }
            _ => {
                if files.is_empty() && role == Role::ReadTree && *call.input == Stream::Nothing {
                    files.push(".");
                }
                for file in files {
                    self.touch(command, file, role);
                    match role {
                        Role::Create => drop(self.made.insert(self.likeliest(file))),
                        Role::Overwrite => self.remember(file, call.input.clone(), false),
                        _ => {}
                    }
                }
            }
        }
        rule
    }

    /// With nothing known of its operands, a program is taken to read those that could be paths.
    fn guess_files(&mut self, call: &Invocation, command: &mut Command) {
        let unknown = call.arguments.options.iter().filter(|option| !call.program.takes_value(&option.name));
        let values = unknown.filter_map(|option| option.value).filter(|value| value.starts_with(['/', '~']));
        for text in call.arguments.after(0).chain(values) {
            if text.contains(['/', '.']) && !text.contains([' ', '\n', '(']) && !text.contains("://") {
                self.touch(command, text.strip_prefix('@').unwrap_or(text), Role::Read);
            }
        }
    }

    fn output(&mut self, call: &Invocation, role: Option<(Role, usize)>, command: &Command) -> Stream {
        let Invocation { program, arguments, input, .. } = call;
        if command.risk() == Risk::Fetch || command.targets.iter().any(|target| !target.is_loopback()) {
            self.remember_downloads(call);
            return Stream::Download;
        }
        let rule =
            program.first(arguments, |does| if let Does::Prints(what) = does { Some(what) } else { None });
        let files: Vec<_> = arguments.after(role.map_or(0, |(_, skipped)| skipped)).collect();
        let lines = |line: fn(&str) -> String, skipped| {
            let given: String = arguments.after(skipped).map(line).collect();
            Stream::of(if given.is_empty() { line(".") } else { given })
        };
        match rule {
            Some((Prints::Input, _)) if !files.is_empty() => {
                let content = |file: &&str| if *file == "-" { (*input).clone() } else { self.content(file) };
                Stream::joined(files.iter().map(content).collect())
            }
            Some((Prints::Input | Prints::Lines, _)) if files.is_empty() => (*input).clone(),
            Some((Prints::Operands, skipped)) => lines(|operand| format!("{operand}\n"), skipped),
            Some((Prints::Paths, skipped)) => lines(|folder| format!("{folder}/**/*.{HOLE}\n"), skipped),
            Some((Prints::VisiblePaths, skipped)) => lines(|folder| visible_in(folder) + "\n", skipped),
            Some((Prints::Project, _)) => Stream::of(self.places.project.to_string_lossy().as_ref()),
            Some((Prints::Setup, _)) => Stream::Nothing,
            _ if **input == Stream::Download => Stream::Download,
            _ => Stream::unknown(),
        }
    }
}

/// A pattern for what a search finds in `folder` when it passes over hidden files.
pub fn visible_in(folder: &str) -> String {
    format!("{folder}/*.{HOLE}")
}

/// `/usr/bin/Git.exe` is `git`, and `wrangler@3` is `wrangler`.
fn program_name(path: &str) -> String {
    let is_scoped_cli = path.starts_with('@') && (path.ends_with("/cli") || path.contains("/cli@"));
    let name =
        if is_scoped_cli { path.trim_start_matches('@').split('/').next() } else { path.rsplit('/').next() };
    let name = name.unwrap_or(path);
    let name = name.split_once('@').map_or(name, |(name, _)| name).to_ascii_lowercase();
    name.strip_suffix(".exe").unwrap_or(&name).to_owned()
}
