//! Steps through a script as a shell would, taking every branch and running nothing.

mod builtins;
mod expand;
mod files;
mod foreign;
mod git;
mod guess;
mod inner;
mod invoke;
mod itself;
mod special;
mod targets;
mod variables;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::catalogue::{Catalogue, Program, Role};
use super::syntax::{self, Assignment, Chain, HOLE, Kind, List, MAX_DEPTH, Node, Redirect, Word};
use super::{Command, Risk, Unknowable};
use crate::core::paths::Places;
pub use expand::quoted;
pub use invoke::program_name;
use variables::Variables;

/// Loops, functions and variables can multiply a script, so work is paid for from an allowance that
/// grows with the text. A unit is about a byte handled.
const BASE_FUEL: usize = 4 << 20;
const FUEL_PER_BYTE: usize = 48;
const FUEL_PER_COMMAND: usize = 128;

/// How many working folders are kept in mind after `cd`s that may have failed.
const MAX_FOLDERS: usize = 4;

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
        functions: BTreeMap::new(),
        aliases: HashMap::new(),
        written: HashMap::new(),
        made: HashSet::new(),
        sourced: Vec::new(),
        depth: 0,
        fuel: BASE_FUEL + FUEL_PER_BYTE * text.len(),
    };
    if text.contains(HOLE) {
        return vec![Command::unknowable(Unknowable::Computed)];
    }
    walker.script(text, &Stream::Nothing);
    walker.uncalled_functions();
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
    functions: BTreeMap<String, Function>,
    aliases: HashMap<String, String>,
    /// What the script itself has put into files.
    written: HashMap<PathBuf, Stream>,
    made: HashSet<PathBuf>,
    /// Files loaded into the environment, which printing the environment would disclose.
    sourced: Vec<String>,
    depth: usize,
    fuel: usize,
}

struct Function {
    body: Rc<Node>,
    called: bool,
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

    fn deeper(&mut self, walk: impl FnOnce(&mut Self) -> Stream) -> Stream {
        if self.depth >= MAX_DEPTH {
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

    fn script(&mut self, text: &str, input: &Stream) -> Stream {
        if !self.spend(text.len()) {
            return Stream::Nothing;
        }
        match syntax::parse(text, self.depth) {
            Ok(list) => self.list(&list, input),
            Err(why) => {
                self.commands.push(Command::unknowable(why));
                Stream::unknown()
            }
        }
    }

    fn list(&mut self, list: &List, input: &Stream) -> Stream {
        let outputs = list.iter().map(|chain| match chain.background {
            true => self.subshell(|walker| walker.chain(chain, input)),
            false => self.chain(chain, input),
        });
        Stream::joined(outputs.collect())
    }

    fn chain(&mut self, chain: &Chain, input: &Stream) -> Stream {
        let before = self.folders.clone();
        let mut outputs = Vec::new();
        let mut mark = None;
        for pipeline in &chain.pipelines {
            outputs.push(match pipeline.on_failure {
                true => self.perhaps(|walker| walker.pipeline(&pipeline.stages, input)),
                false => self.pipeline(&pipeline.stages, input),
            });
            mark.get_or_insert_with(|| (self.variables.mark(), self.folders.clone()));
        }
        if let Some((mark, after_first)) = mark {
            self.variables.blur(mark);
            self.may_be_in(after_first);
        }
        // A `cd` that fails leaves the commands after it where they were.
        let is_checked = chain.pipelines.iter().any(|pipeline| pipeline.on_failure);
        if self.folders != before && !is_checked && !self.folder_exists() {
            self.may_be_in(before);
        }
        Stream::joined(outputs)
    }

    fn pipeline(&mut self, stages: &[Node], input: &Stream) -> Stream {
        match stages {
            [only] => self.node(only, input),
            _ => stages.iter().fold(input.clone(), |input, stage| self.subshell(|w| w.node(stage, &input))),
        }
    }

    fn subshell<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, folders, site) = (self.variables.mark(), self.folders.clone(), self.site);
        let output = walk(self);
        self.variables.undo(mark);
        (self.folders, self.site) = (folders, site);
        output
    }

    /// Walks what may not run, after which whatever it changed could be either way.
    fn perhaps(&mut self, walk: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let (mark, folders) = (self.variables.mark(), self.folders.clone());
        let output = walk(self);
        self.variables.blur(mark);
        self.may_be_in(folders);
        output
    }

    fn may_be_in(&mut self, folders: Vec<String>) {
        for folder in folders {
            if !self.folders.contains(&folder) {
                self.folders.push(folder);
            }
        }
        if self.folders.len() > MAX_FOLDERS {
            self.folders.truncate(MAX_FOLDERS - 1);
            self.folders.push(HOLE.into());
        }
    }

    fn node(&mut self, node: &Node, input: &Stream) -> Stream {
        self.deeper(|walker| {
            let mut redirected = Command::new(Vec::new(), Risk::Read);
            let (input, files) = walker.redirect(&node.redirects, input, &mut redirected);
            let output = walker.kind(&node.kind, &input);
            walker.attach(redirected, matches!(&node.kind, Kind::Simple { words, .. } if !words.is_empty()));
            if files.is_empty() {
                return output;
            }
            for (file, append) in files {
                walker.remember(&file, output.clone(), append);
            }
            Stream::Nothing
        })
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
            }
        }
        (input, outputs)
    }

    fn kind(&mut self, kind: &Kind, input: &Stream) -> Stream {
        match kind {
            Kind::Simple { assignments, words } => self.simple(assignments, words, input),
            Kind::Subshell(list) => self.subshell(|walker| walker.list(list, input)),
            Kind::Group(list) => self.list(list, input),
            Kind::Branches { words, arms } => {
                words.iter().for_each(|word| drop(self.string(word)));
                Stream::joined(arms.iter().map(|arm| self.perhaps(|w| w.list(arm, input))).collect())
            }
            Kind::While(list) => self.perhaps(|walker| walker.list(list, input)),
            Kind::For { name, items, body } => {
                let mut items: Vec<_> = items.iter().flat_map(|item| self.fields(item)).collect();
                items.extend(items.is_empty().then(|| HOLE.to_string()));
                let turns = items.into_iter().map(|item| {
                    self.variables.set(name, vec![item]);
                    self.deeper(|walker| walker.list(body, input))
                });
                Stream::joined(turns.collect())
            }
            Kind::Function { name, body } => {
                let function = Function { body: Rc::clone(body), called: false };
                match self.functions.insert(name.clone(), function) {
                    Some(old) if !old.called => self.call(&old.body, vec![HOLE.into()], input),
                    _ => Stream::Nothing,
                }
            }
        }
    }

    fn simple(&mut self, assignments: &[Assignment], words: &[Word], input: &Stream) -> Stream {
        let words: Vec<_> = words.iter().flat_map(|word| self.fields(word)).collect();
        let mark = self.variables.mark();
        assignments.iter().for_each(|assignment| self.assign(assignment));
        let Some((name, arguments)) = words.split_first() else { return Stream::Nothing };
        let mut outputs = Vec::new();
        if let Some(alias) = self.aliases.remove(name) {
            outputs.push(self.script(&format!("{alias} {}", expand::quoted(arguments)), input));
            self.aliases.insert(name.clone(), alias);
        }
        let function = self.functions.get_mut(name).map(|function| {
            function.called = true;
            Rc::clone(&function.body)
        });
        outputs.extend(function.map(|body| self.call(&body, arguments.to_vec(), input)));
        // A definition may never have taken effect, so the program of that name is judged as well.
        if outputs.is_empty() || self.program(name).is_some() {
            outputs.push(self.invoke(&words, input));
        }
        if !assignments.is_empty() {
            self.variables.blur(mark);
        }
        Stream::joined(outputs)
    }

    fn assign(&mut self, assignment: &Assignment) {
        let mut values: Vec<_> = match assignment.array {
            true => assignment.values.iter().flat_map(|word| self.fields(word)).collect(),
            false => assignment.values.iter().map(|word| self.string(word)).collect(),
        };
        if assignment.append {
            values = [self.parameter(&assignment.name), values].concat();
            if !assignment.array {
                values = vec![values.concat()];
            }
        }
        self.set(&assignment.name, values);
    }

    fn call(&mut self, body: &Node, arguments: Vec<String>, input: &Stream) -> Stream {
        let outer = self.parameter("@");
        self.variables.set("@", arguments);
        let output = self.node(body, input);
        self.variables.set("@", outer);
        output
    }

    /// A shell that outlives this script could call them later.
    fn uncalled_functions(&mut self) {
        while let Some((_, function)) = self.functions.pop_first() {
            if !function.called {
                self.call(&function.body, vec![HOLE.into()], &Stream::Nothing);
            }
        }
    }
}
