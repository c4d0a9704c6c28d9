//! One program with its arguments, read through the catalogue.

use std::rc::Rc;

use super::expand::DOWNLOADED;
use super::files::Zone;
use super::{Site, Stream, Walker};
use crate::core::model::Level;
use crate::core::shell::arguments::{Arguments, Flag};
use crate::core::shell::catalogue::{Does, Prints, Program, Role};
use crate::core::shell::syntax::HOLE;
use crate::core::shell::{Command, Nature, Risk, Start, Unknowable, shown};
use crate::core::util::paths::Access;

/// A program being run.
pub struct Invocation<'a> {
    pub name: &'a str,
    pub program: &'a Program,
    pub arguments: Arguments<'a>,
    pub input: &'a Stream,
}

impl Invocation<'_> {
    pub fn rehearses(&self) -> bool {
        self.program.rehearses(&self.arguments)
    }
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
        self.passed += words.len();
        if !self.can_hold(self.passed) || !self.spend(words.iter().map(|word| word.len() + 8).sum()) {
            return Stream::Nothing;
        }
        let content =
            if path.contains('/') { self.content(path) } else { Stream::File(path.as_str().into()) };
        // A copy of a program is still that program.
        let file = if let Stream::File(original) = &content { original } else { path.as_str() };
        let name = if self.is_lodestar(file, rest) { "lodestar".to_owned() } else { program_name(file) };
        let words = [name.clone()].into_iter().chain(rest.iter().map(|word| shown(word))).collect();
        let mut command = Command::new(words, Risk::Read);
        command.start = Start {
            is_by_path: path.contains('/'),
            has_variables: self.variables.has_own(),
            is_elsewhere: self.site != Site::Here,
        };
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
        if super::foreign::is_changing_cmdlet(path) {
            command.give_up(Unknowable::Foreign);
        }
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
        // Each option is compared with all that the catalogue has for the program.
        let options = words.iter().filter(|word| word.starts_with('-')).count();
        if !self.spend(4 * options * program.rules.len()) {
            return Stream::Nothing;
        }
        let inherited = self.inherited(program);
        let mut call = Invocation { name, program, arguments: Arguments::parse(words, program), input };
        let wrapped = call.split_off_wrapped();
        let flags = inherited.iter().map(|(option, value)| Flag {
            name: option.clone(),
            value: Some(value),
            at: 0,
            completed: true,
        });
        call.arguments.options.splice(..0, flags);
        for folder in call.arguments.values(&program.chdir) {
            self.change_folder(folder);
        }
        self.grade(&call, wrapped.is_some(), command);
        let role = program.role(&call.arguments);
        self.operands(&call, role, command);
        self.guess_files(&call, role, wrapped.is_some(), command);
        self.read_picked(&call, role, command);
        self.targets(&call, role, command);
        // A rehearsal changes nothing, but protected files and targets still count.
        if command.is_known() && matches!(command.level(), Level::L3 | Level::L4) && call.rehearses() {
            (command.nature, command.detail) = (Nature::Known(Risk::Local), None);
            let would_write = command.touches.extract_if(.., |touch| touch.access == Access::Write);
            command.mentions.extend(would_write);
            command.targets.iter_mut().for_each(|target| target.sends = false);
        }
        // A log or a report is written in any case.
        for file in call.arguments.values(&program.writes) {
            self.touch(command, file, Role::Overwrite);
        }
        self.guess_commands(&call, role, wrapped.is_some(), command);
        let special = self.special(&call, command);
        let inner = self.inner(&call, wrapped, command);
        special.or(inner).unwrap_or_else(|| self.output(&call, role, command))
    }

    /// The options that the script has given a program through its environment.
    fn inherited(&self, program: &Program) -> Vec<(String, String)> {
        let pairs = program.variables.iter().filter_map(|pair| pair.split_once('='));
        let set =
            pairs.filter_map(|(name, option)| Some((option.to_owned(), self.variables.get(name)?.concat())));
        set.filter(|(_, value)| !value.is_empty()).collect()
    }

    fn grade(&mut self, call: &Invocation, wraps: bool, command: &mut Command) {
        let Invocation { program, arguments, .. } = call;
        let rule = program.risk(arguments);
        command.nature = Nature::Known(match rule {
            Some(Risk::DiscardWork) if self.is_in_scratch(arguments) => Risk::Local,
            Some(Risk::HistoryRewrite) if self.is_in_scratch(arguments) && !self.may_share_history() => {
                Risk::Local
            }
            Some(risk) => risk,
            None if wraps => Risk::Read,
            None => Risk::Local,
        });
        if let Some((risk, word)) = (rule.is_none() && !wraps).then(|| call.suggested_risk()).flatten() {
            command.raise(risk, Some(&format!("going by the word `{word}`")));
        }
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
            |folder: &String| self.zone(&crate::core::util::paths::real(folder.as_ref())) == Zone::Scratch;
        let is_redirected =
            arguments.has(&["--work-tree", "--git-dir"]) || self.variables.get("GIT_WORK_TREE").is_some();
        !is_redirected && self.folders.iter().all(is_scratch)
    }

    /// A linked work tree has the branches of its repository, wherever it is.
    fn may_share_history(&self) -> bool {
        let is_linked = |folder: &String| {
            let entries = std::path::Path::new(folder).ancestors().map(|above| above.join(".git"));
            entries.filter_map(|entry| entry.symlink_metadata().ok()).any(|entry| !entry.is_dir())
        };
        ["worktree", "GIT_", "git-dir", "ln "].iter().any(|word| self.text.contains(word))
            || self.folders.iter().any(|folder| folder.contains(HOLE) || is_linked(folder))
    }

    /// Records the files among the arguments. `rule` has the operands' role, and how many precede them.
    fn operands(&mut self, call: &Invocation, rule: Option<(Role, usize)>, command: &mut Command) {
        let Invocation { program, arguments, .. } = call;
        for file in arguments.values(&program.reads) {
            self.touch(command, file, Role::Read);
        }
        let Some((role, skipped)) = rule else { return };
        let mut files: Vec<_> = arguments.after(skipped).collect();
        match role {
            Role::Text | Role::Unknown | Role::Urls | Role::Host | Role::Remote | Role::Recipients => {}
            Role::Copy | Role::Link | Role::Move => {
                let named = arguments.values(&["-t", "--target-directory"]).last().map(|to| format!("{to}/"));
                let last = || if files.len() > 1 { files.pop() } else { Some("./") }.map(str::to_owned);
                let Some(destination) = named.or_else(last) else { return };
                self.carry(call, command, &files, &destination, role);
            }
            Role::Pack | Role::Convert => {
                let (first, others) = if role == Role::Pack {
                    (Role::Edit, Role::ReadTree)
                } else {
                    (Role::Read, Role::Overwrite)
                };
                for (index, file) in files.iter().enumerate() {
                    self.touch(command, file, if index == 0 { first } else { others });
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
        match rule {
            Some((Prints::Input, _)) if !files.is_empty() => {
                let content = |file: &&str| if *file == "-" { (*input).clone() } else { self.content(file) };
                Stream::joined(files.iter().map(content).collect())
            }
            Some((Prints::Input | Prints::Lines, _)) if files.is_empty() => {
                self.narrowed(call).unwrap_or_else(|| (*input).clone())
            }
            Some((Prints::Operands, skipped)) => {
                let operands: Vec<_> = arguments.after(skipped).collect();
                Stream::of(if operands.is_empty() { ".".to_owned() } else { operands.join("\n") } + "\n")
            }
            Some((Prints::Paths, skipped)) => self.listing(call, skipped, true),
            Some((Prints::VisiblePaths, skipped)) => self.listing(call, skipped, false),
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
pub fn program_name(path: &str) -> String {
    let is_scoped_cli = path.starts_with('@') && (path.ends_with("/cli") || path.contains("/cli@"));
    let name =
        if is_scoped_cli { path.trim_start_matches('@').split('/').next() } else { path.rsplit('/').next() };
    let name = name.unwrap_or(path);
    let name = name.split_once('@').map_or(name, |(name, _)| name).to_ascii_lowercase();
    name.strip_suffix(".exe").unwrap_or(&name).to_owned()
}
