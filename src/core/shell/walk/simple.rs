//! A simple command: its own assignments, and the alias, function or program that its first word names.

use std::rc::Rc;

use super::expand::quoted;
use super::variables::{Value, Variable};
use super::{Stream, Walker};
use crate::core::shell::Unknowable;
use crate::core::shell::catalogue::Language;
use crate::core::shell::syntax::{Assignment, HOLE, Node, Part, Word};

/// In a POSIX shell, an assignment before one of these outlasts it, as one before a function may.
const SPECIAL: &str = ": . break continue eval exec exit export readonly return set shift source times trap unset \
                       declare local typeset alias";

/// Names that the grammar or the shell uses without a command naming them, so a definition changes
/// more than those commands.
const RESERVED: &str = "! { } [[ ]] case do done elif else esac fi for function if in then time until while \
                        declare export local readonly typeset \
                        command_not_found_handle command_not_found_handler chpwd zshexit";

pub struct Function {
    body: Rc<Node>,
    called: bool,
}

pub fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|own| own == name)
}

impl Walker<'_> {
    pub(super) fn simple(&mut self, assignments: &[Assignment], written: &[Word], input: &Stream) -> Stream {
        let start = self.commands.len();
        let mut words = written.first().map(|word| self.program_fields(word)).unwrap_or_default();
        words.extend(written.iter().skip(1).flat_map(|word| self.fields(word)));
        let Some(name) = words.first() else {
            assignments.iter().for_each(|assignment| self.assign(assignment));
            if self.commands.len() == start && self.process.aborted.is_none() {
                self.cannot_fail();
            }
            return Stream::Nothing;
        };
        let before = self.variables.clone();
        for assignment in assignments {
            self.assign(assignment);
            self.export(&assignment.name, true);
        }
        let may_last = is_among(name, SPECIAL) || self.variables.has(&format!("function {name}"));
        let own = self.commands.len();
        let output = self.run(&words, input);
        if written.iter().any(names_program) {
            self.hold_all_but_reads(own);
        }
        self.printed_credential(written, &words, own);
        self.note_writes(own);
        if !assignments.is_empty() {
            // Both are put back alike, so that success and failure stay apart.
            let (failed, succeeded) = (self.failed(), self.here());
            for state in [failed, succeeded] {
                self.resume(state);
                for Assignment { name, .. } in assignments {
                    let old = before.variable(name);
                    let is_changed = may_last || words.iter().skip(1).any(|word| word.contains(name));
                    self.variables
                        .put(name, if is_changed { old.or(self.variables.variable(name)) } else { old });
                }
                let here = self.here();
                self.failure.get_or_insert(here);
            }
        }
        output
    }

    fn run(&mut self, words: &[String], input: &Stream) -> Stream {
        let Some((name, arguments)) = words.split_first() else { return Stream::Nothing };
        let key = format!("alias {name}");
        let alias = self.variables.variable(&key);
        if let Some(Value::Words(text)) = self.choose(&key, alias.values.clone()) {
            self.variables.put(&key, Variable::new(Value::Inherited));
            let output = self.in_place(&format!("{} {}", text.concat(), quoted(arguments)), input);
            self.variables.put(&key, alias);
            return output;
        }
        let key = format!("function {name}");
        if let Some(Value::Words(index)) = self.choose(&key, self.variables.variable(&key).values)
            && let Some(function) =
                index.concat().parse().ok().and_then(|at: usize| self.functions.get_mut(at))
        {
            function.called = true;
            let body = Rc::clone(&function.body);
            return self.call(&body, arguments.to_vec(), input);
        }
        self.start(words, input)
    }

    /// A builtin or a program.
    fn start(&mut self, words: &[String], input: &Stream) -> Stream {
        let Some((name, arguments)) = words.split_first() else { return Stream::Nothing };
        let options = arguments.iter().take_while(|word| matches!(word.as_str(), "-p" | "--")).count();
        let rest =
            arguments.get(options..).filter(|rest| rest.first().is_some_and(|it| !it.starts_with('-')));
        // Each of these keeps a builtin in this shell, in one of Bash and zsh at least.
        match (name.as_str(), rest) {
            ("command" | "builtin", Some(rest)) => self.perhaps(|w| w.deeper(|w| w.start(rest, input))),
            ("noglob" | "nocorrect", Some(rest)) => self.perhaps(|w| w.deeper(|w| w.run(rest, input))),
            _ => {
                let is_shell = self.program(name).is_some_and(|it| it.language == Some(Language::Shell));
                self.passes_environment = is_shell || !matches!(self.content(name), Stream::File(_));
                // `/usr/bin/cd` and `CD` are programs.
                let output = match name == "." || name.bytes().all(|byte| byte.is_ascii_lowercase()) {
                    true => self.invoke(words, input),
                    false => self.subshell(|walker| walker.invoke(words, input)),
                };
                self.passes_environment = false;
                output
            }
        }
    }

    pub(super) fn define(&mut self, name: &str, body: &Rc<Node>) -> Stream {
        if is_among(name, RESERVED) || name.starts_with("TRAP") || name.contains(['\'', '"', '\\', '$']) {
            self.give_up(Unknowable::Computed);
        }
        self.spend(self.functions.len());
        let known = self.functions.iter().position(|function| Rc::ptr_eq(&function.body, body));
        let mut function = Variable::new(Value::of(known.unwrap_or(self.functions.len()).to_string()));
        self.functions.extend(known.is_none().then(|| Function { body: Rc::clone(body), called: false }));
        // The shell may have refused the definition, so the program of that name is judged as well.
        if self.program(name).is_some() || is_among(name, SPECIAL) {
            function.add(Value::Inherited);
        }
        let key = format!("function {name}");
        let old = self.variables.variable(&key);
        self.variables.put(&key, if old.has_attribute { function.or(old) } else { function });
        Stream::Nothing
    }

    /// An alias outlives the script in a shell that stays open, so its text is judged at once. Whether
    /// it is used depends on options and on when a line is parsed, so no earlier meaning is dropped.
    pub(super) fn alias(&mut self, words: &[String]) {
        for word in words.iter().filter(|word| *word != "-p") {
            let (name, text) = word.split_once('=').unwrap_or((word, ""));
            let is_one_command =
                !text.contains([';', '&', '|', '\n', '#', '(', '{', '<', HOLE]) && !text.ends_with(' ');
            self.script(text, &Stream::Nothing);
            if name.starts_with(['-', '+'])
                || name.contains(HOLE)
                || is_among(name, RESERVED)
                || !is_one_command
            {
                self.give_up(Unknowable::Computed);
            }
            if word.contains('=') {
                let key = format!("alias {name}");
                self.variables.put(&key, Variable::new(Value::of(text)).or(self.variables.variable(&key)));
            }
        }
    }

    fn call(&mut self, body: &Node, arguments: Vec<String>, input: &Stream) -> Stream {
        let outer = self.variables.variable("@");
        self.variables.put("@", Variable::new(Value::Words(arguments.into())));
        let (loops, returned) = (std::mem::take(&mut self.process.loops), self.process.returned.take());
        self.process.calls += 1;
        let output = self.node(body, input);
        self.settle();
        let left = std::mem::replace(&mut self.process.returned, returned);
        self.join(left);
        self.restore_locals();
        self.process.calls -= 1;
        self.process.loops = loops;
        self.variables.put("@", outer);
        // A line that is given up leaves the function too.
        if self.process.aborted.is_some() {
            self.may_abort();
        }
        output
    }

    /// A shell that outlives this script could call them later.
    pub(super) fn uncalled_functions(&mut self) {
        self.run_traps();
        let mut at = 0;
        while let Some(Function { body, called }) = self.functions.get(at).filter(|_| self.fuel > 0) {
            let (body, called) = (Rc::clone(body), *called);
            if !called {
                self.subshell(|w| w.readings(|w| w.call(&body, vec![HOLE.into()], &Stream::Nothing)));
            }
            at += 1;
        }
    }
}

/// To zsh, `=name` is the path of that program.
fn names_program(word: &Word) -> bool {
    matches!(word.first(), Some(Part::Bare(text))
        if text.strip_prefix('=').is_some_and(|name| name.starts_with(char::is_alphabetic) || name.is_empty() && word.len() > 1))
}
