//! Steps through a script as a shell would, taking every branch and running nothing.
//!
//! A variable has every value that it may have by then, and a command is walked once for each. Whatever
//! changes the shell in a way that is not modelled adds an unknown value, or is held.

mod assign;
mod builtins;
mod discards;
mod expand;
mod files;
mod flow;
mod folders;
mod foreign;
mod git;
mod guess;
mod inner;
mod invoke;
mod itself;
mod listing;
mod machine;
mod parameter;
mod printing;
mod simple;
mod special;
mod state;
mod targets;
mod variables;

use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::catalogue::{Catalogue, Program, Role};
use super::syntax::{self, HOLE, Kind, MAX_DEPTH, MAX_PIECES, Node, Redirect};
use super::{Command, Risk, Unknowable};
use crate::core::util::paths::Places;
pub use expand::quoted;
#[cfg(not(public_only))]
pub use invoke::program_name;
use simple::Function;
use state::{Choice, Process, State};
use variables::Variables;

/// Loops, functions and variables can multiply a script, so work is paid for from an allowance that
/// grows with the text. A unit is about a byte handled.
const BASE_FUEL: usize = 4 << 20;
const FUEL_PER_BYTE: usize = 48;
const FUEL_PER_COMMAND: usize = 128;

pub fn commands(text: &str, cwd: &Path, places: &Places, catalogue: &Catalogue) -> Vec<Command> {
    let mut walker = Walker {
        text,
        places,
        catalogue,
        programs: HashMap::new(),
        commands: Vec::new(),
        variables: Variables::default(),
        folders: vec![cwd.to_string_lossy().into_owned()],
        site: Site::Here,
        is_unreached: false,
        failure: None,
        process: Process::default(),
        choices: Vec::new(),
        functions: Vec::new(),
        input: Stream::Nothing,
        is_piped: false,
        doubts: 0,
        has_lost: false,
        passes_environment: false,
        disturbed: Vec::new(),
        listings: Vec::new(),
        written: HashMap::new(),
        made: HashSet::new(),
        sourced: Vec::new(),
        depth: 0,
        pieces: Cell::default(),
        expanded: 0,
        passed: 0,
        fuel: BASE_FUEL + FUEL_PER_BYTE * text.len(),
    };
    if text.contains(HOLE) {
        return vec![Command::unknowable(Unknowable::Computed)];
    }
    walker.subshell(|walker| {
        walker.process.top = Some(0);
        walker.in_place(text, &Stream::Nothing);
        walker.uncalled_functions();
    });
    if walker.fuel == 0 {
        walker.commands.push(Command::unknowable(Unknowable::TooComplex));
    }
    walker.commands
}

struct Walker<'a> {
    /// The whole script.
    text: &'a str,
    places: &'a Places,
    catalogue: &'a Catalogue,
    programs: HashMap<String, Option<Rc<Program>>>,
    commands: Vec<Command>,
    variables: Variables,
    /// Where the shell may be, likeliest first.
    folders: Vec<String>,
    site: Site,
    /// Whether no run of the script gets here. Its commands are judged even so.
    is_unreached: bool,
    /// The state if the last command failed, where that differs from the state if it succeeded.
    failure: Option<State>,
    process: Process,
    /// What this reading of the current command has taken, where there is more than one possibility.
    choices: Vec<Choice>,
    /// Every definition so far. `variables` says which are in force.
    functions: Vec<Function>,
    /// The current command's input, which its substitutions share.
    input: Stream,
    /// Whether the current command's output goes to a pipe or a substitution.
    is_piped: bool,
    /// How many outputs so far may or may not have been printed.
    doubts: usize,
    /// Whether a hole may stand for something that the text gives, and that was not followed.
    has_lost: bool,
    /// Whether a shell that starts now gets this one's environment, with no wrapper between them.
    passes_environment: bool,
    /// The paths written so far, and whether with all that is beneath them.
    disturbed: Vec<(PathBuf, bool)>,
    listings: Vec<listing::Listing>,
    /// What the script itself has put into files.
    written: HashMap<PathBuf, Stream>,
    made: HashSet<PathBuf>,
    /// Files loaded into the environment, which printing the environment would disclose.
    sourced: Vec<String>,
    depth: usize,
    /// How many have been parsed.
    pieces: Cell<usize>,
    /// How many words have been made by expansion, and how many have been given to programs.
    expanded: usize,
    passed: usize,
    fuel: usize,
}

/// Whose files a command sees.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Site {
    Here,
    Container,
    Remote,
}

/// What flows through a pipe, or into a file.
#[derive(Clone, Debug, PartialEq, Eq)]
enum Stream {
    Nothing,
    /// It may have holes.
    Text(Rc<str>),
    File(Rc<str>),
    Download,
}

impl Stream {
    fn unknown() -> Self {
        Self::of(HOLE.to_string())
    }

    fn of(text: impl Into<Rc<str>>) -> Self {
        Self::Text(text.into())
    }

    fn text(&self) -> &str {
        match self {
            Self::Nothing => "",
            Self::Text(text) => text,
            Self::File(_) | Self::Download => "\0",
        }
    }

    fn joined(mut streams: Vec<Self>) -> Self {
        streams.retain(|stream| *stream != Self::Nothing);
        match streams.as_slice() {
            [] => Self::Nothing,
            [only] => only.clone(),
            all if all.contains(&Self::Download) => Self::Download,
            all => Self::of(all.iter().map(Self::text).collect::<String>()),
        }
    }
}

impl Walker<'_> {
    /// Whether there is fuel left after `amount`.
    fn spend(&mut self, amount: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(amount);
        self.fuel > 0
    }

    /// Variables, braces and `xargs` can make many words of a little text. Too many end the walk.
    fn can_hold(&mut self, words: usize) -> bool {
        self.spend(if words > MAX_PIECES { usize::MAX } else { 0 })
    }

    fn deeper(&mut self, walk: impl FnOnce(&mut Self) -> Stream) -> Stream {
        if self.depth >= MAX_DEPTH || self.commands.len() > MAX_PIECES {
            self.fuel = 0;
        }
        if !self.spend(FUEL_PER_COMMAND) {
            return Stream::Nothing;
        }
        self.depth += 1;
        let output = walk(self);
        self.depth -= 1;
        self.spend(output.text().len());
        output
    }

    /// Text that a new shell runs.
    fn script(&mut self, text: &str, input: &Stream) -> Stream {
        if text.contains(expand::DOWNLOADED) || (self.has_lost && text.contains(HOLE)) {
            self.give_up(Unknowable::Computed);
        }
        let has_environment = std::mem::take(&mut self.passes_environment);
        self.subshell(|walker| {
            walker.variables.inherit(has_environment);
            walker.process = Process::default();
            walker.process.top = Some(walker.depth);
            walker.in_place(text, input)
        })
    }

    /// Text that this shell runs.
    fn in_place(&mut self, text: &str, input: &Stream) -> Stream {
        if !self.spend(text.len()) {
            return Stream::Nothing;
        }
        match syntax::parse(text, self.depth, &self.pieces) {
            Ok(list) => self.list(&list, input),
            Err(why) => {
                // The text was within the limit, and only the scripts that it runs take it past that.
                let is_inner = why == Unknowable::TooLong && !std::ptr::eq(text, self.text);
                self.give_up(if is_inner { Unknowable::TooComplex } else { why });
                Stream::unknown()
            }
        }
    }

    fn give_up(&mut self, why: Unknowable) {
        self.commands.push(Command::unknowable(why));
    }

    fn node(&mut self, node: &Node, input: &Stream) -> Stream {
        let outer = std::mem::replace(&mut self.input, input.clone());
        let output = self.readings(|walker| walker.redirected(node, input));
        self.input = outer;
        self.show_traps();
        output
    }

    fn redirected(&mut self, node: &Node, input: &Stream) -> Stream {
        let mut redirected = Command::new(Vec::new(), Risk::Read);
        let (own_input, files) = self.redirect(&node.redirects, input, &mut redirected);
        // A command does not run if a file cannot be opened for it.
        let skipped = (!redirected.touches.is_empty()).then(|| self.here());
        let (start, doubts) = (self.commands.len(), self.doubts);
        let output = self.kind(&node.kind, &own_input);
        if let Some(skipped) = skipped {
            self.failure = Some(self.failed().or(skipped));
        }
        let has_command = matches!(node.kind, Kind::Simple { .. }) && self.commands.len() > start;
        // `exec <file` is the input of all that follows.
        if has_command && own_input != *input && self.commands.last().is_some_and(|it| it.words == ["exec"]) {
            self.give_up(Unknowable::Computed);
        }
        self.attach(redirected, has_command);
        for (file, append) in &files {
            // What is written over on one way through the script is still there on another.
            self.remember(file, output.clone(), *append || self.process.branches > 0);
        }
        let is_moved = node.redirects.iter().any(|redirect| matches!(redirect, Redirect::OutputElsewhere));
        match files.is_empty() {
            true if !is_moved => output,
            // zsh writes to a pipe as well as to the file.
            _ if self.is_piped => self.doubtful(output),
            _ => {
                self.doubts = doubts;
                Stream::Nothing
            }
        }
    }

    /// Gives what redirections did to the command that they were written on.
    fn attach(&mut self, redirected: Command, has_command: bool) {
        if redirected.touches.is_empty() && redirected.risk() == Risk::Read {
            return;
        }
        match self.commands.last_mut().filter(|_| has_command) {
            Some(command) => {
                command.raise(redirected.risk(), redirected.detail.as_deref());
                command.touches.extend(redirected.touches);
                command.targets.extend(redirected.targets);
            }
            None => self.commands.push(redirected),
        }
    }

    /// The command's input, and the files that its output goes to.
    fn redirect(
        &mut self,
        redirects: &[Redirect],
        input: &Stream,
        command: &mut Command,
    ) -> (Stream, Vec<(String, bool)>) {
        let (mut input, mut outputs) = (input.clone(), Vec::new());
        for redirect in redirects {
            match redirect {
                Redirect::Read(word) => {
                    for file in self.fields(word) {
                        self.touch(command, &file, Role::Read);
                        input = self.content(&file);
                    }
                }
                Redirect::Write { file, append, stdout } => {
                    for file in self.fields(file) {
                        self.touch(command, &file, if *append { Role::Edit } else { Role::Overwrite });
                        outputs.extend(stdout.then_some((file, *append)));
                    }
                }
                Redirect::Text(word) => input = Stream::of(self.string(word) + "\n"),
                Redirect::Heredoc(body) => {
                    input = Stream::of(body.get().map(|body| self.string(body)).unwrap_or_default());
                }
                Redirect::InputElsewhere => input = Stream::unknown(),
                Redirect::OutputElsewhere => {}
                Redirect::Aside(aside) => drop(self.redirect(std::slice::from_ref(aside), &input, command)),
            }
        }
        (input, outputs)
    }
}
