//! The ways in which a variable gets a value: assignments, declarations and arithmetic.

use std::collections::HashSet;

use super::simple::is_among;
use super::variables::{Value, Variable};
use super::{Stream, Walker};
use crate::core::shell::Unknowable;
use crate::core::shell::syntax::{self, Assignment, HOLE, Word};

/// Variables whose value some program runs as a command.
const COMMAND_VARIABLES: [&str; 6] = ["_COMMAND", "PAGER", "EDITOR", "VISUAL", "_ASKPASS", "EXTERNAL_DIFF"];

/// Variables that change what a shell takes a command to mean.
const UNMODELLED: &str = "BASH_ALIASES BASH_CMDS BASHOPTS SHELLOPTS BASH_COMPAT DIRSTACK NULLCMD READNULLCMD";

/// zsh's tables of its own definitions.
const ZSH_TABLES: &str = "aliases galiases saliases commands functions options nameddirs";

/// An assignment whose words have been expanded.
struct Given {
    name: String,
    values: Vec<String>,
    append: bool,
    array: bool,
    /// Whether it sets single elements of an array.
    is_partial: bool,
}

impl Walker<'_> {
    pub(super) fn assign(&mut self, assignment: &Assignment) {
        let given = self.given(assignment);
        self.give(given);
    }

    fn given(&mut self, assignment: &Assignment) -> Given {
        let Assignment { name, index, append, values, array } = assignment;
        let values: Vec<_> = match array {
            true => values.iter().flat_map(|word| self.fields(word)).collect(),
            false => values.iter().map(|word| self.string(word)).collect(),
        };
        let mut indices: Vec<_> = index.iter().map(|index| self.string(index)).collect();
        let keyed =
            values.iter().filter(|_| *array).filter_map(|value| value.strip_prefix('[')?.split_once("]="));
        indices.extend(keyed.map(|(index, _)| index.to_owned()));
        indices.iter().for_each(|index| self.arithmetic(index));
        if index.is_some() && is_among(name, ZSH_TABLES) {
            self.give_up(Unknowable::Foreign);
        }
        Given { name: name.clone(), values, append: *append, array: *array, is_partial: !indices.is_empty() }
    }

    fn give(&mut self, given: Given) {
        let Given { name, mut values, append, array, is_partial } = given;
        let old = self.variables.variable(&name);
        // Bash puts one word into an array's first element, and keeps the rest.
        let is_partial = is_partial || (!array && old.words().any(|words| words.len() != 1));
        if append {
            values = [self.parameter(&name), values].concat();
            if !array {
                values = vec![values.concat()];
            }
        }
        self.store(&name, Value::Words(values.into()));
        if is_partial {
            self.variables.put(&name, self.variables.variable(&name).or(old));
            self.variables.add(&name, Value::Lost);
        }
    }

    /// Sets a variable for the program that a wrapper starts.
    pub(super) fn set(&mut self, name: &str, values: Vec<String>) {
        self.store(name, Value::Words(values.into()));
        self.export(name, true);
    }

    /// Gives a variable a value. `name` may be any text that a builtin was given for one.
    pub(super) fn store(&mut self, name: &str, value: Value) {
        if !syntax::is_name(name) {
            self.arithmetic(name);
            return self.variables.lose_all();
        }
        let text = if let Value::Words(words) = &value { words.join(" ") } else { String::new() };
        if COMMAND_VARIABLES.iter().any(|suffix| name.ends_with(suffix)) {
            self.script(&text, &Stream::Nothing);
        }
        self.telling_variable(name, &value, &text);
        let is_run = match name {
            "PS4" => text.contains("$(") || text.contains('`'),
            "BASH_ENV" => text.contains(['$', '`']) || !matches!(self.content(&text), Stream::File(_)),
            _ => is_among(name, UNMODELLED),
        };
        if is_run {
            self.give_up(Unknowable::Computed);
        }
        // In zsh, these are one variable under two names.
        for (own, other) in [("argv", "@"), ("cdpath", "CDPATH")] {
            if name == own {
                self.variables.add(other, Value::Lost);
            }
        }
        let old = self.variables.variable(name);
        let mut new =
            Variable { is_exported: old.is_exported && value != Value::Unset, ..Variable::new(value) };
        if old.has_attribute {
            self.arithmetic(&text);
            new = new.or(old);
            new.add(Value::Lost);
        }
        self.variables.put(name, new);
    }

    pub(super) fn export(&mut self, name: &str, is_exported: bool) {
        self.variables.put(name, Variable { is_exported, ..self.variables.variable(name) });
    }

    pub(super) fn declaration(&mut self, words: &[Word], assignments: &[Assignment]) -> Stream {
        let words: Vec<_> = words.iter().flat_map(|word| self.fields(word)).collect();
        let given = assignments.iter().map(|assignment| self.given(assignment)).collect();
        if let Some((builtin, words)) = words.split_first() {
            self.declare_given(builtin, words, given);
        }
        Stream::Nothing
    }

    /// `export`, `local`, `declare`, `typeset` or `readonly`.
    pub(super) fn declare(&mut self, builtin: &str, words: &[String]) {
        self.declare_given(builtin, words, Vec::new());
    }

    fn declare_given(&mut self, builtin: &str, words: &[String], mut given: Vec<Given>) {
        let (options, operands): (Vec<_>, Vec<_>) =
            words.iter().partition(|word| word.starts_with(['-', '+']));
        let letters: String =
            options.iter().flat_map(|option| option.chars()).filter(|c| *c != '-').collect();
        if letters.contains(['f', 'F']) {
            for key in operands.iter().map(|name| format!("function {name}")) {
                self.variables.put(&key, Variable { has_attribute: true, ..self.variables.variable(&key) });
            }
            return;
        }
        // With a reference, or zsh's tied variables, one name stands for another.
        if letters.contains(['T', 'm', HOLE]) || (letters.contains('n') && builtin != "export") {
            self.give_up(Unknowable::Computed);
        }
        let mut names = Vec::new();
        for operand in operands {
            let Some((name, value)) = operand.split_once('=') else {
                names.push(operand.clone());
                continue;
            };
            let (name, append) = name.strip_suffix('+').map_or((name, false), |name| (name, true));
            let values = vec![value.to_owned()];
            given.push(Given { name: name.to_owned(), values, append, array: false, is_partial: false });
        }
        let is_local = !matches!(builtin, "export" | "readonly") && self.process.calls > 0;
        let is_exact = letters.chars().all(|letter| "arx".contains(letter))
            && (builtin != "local" || is_local)
            && !(is_local && letters.contains('x'));
        let bare = names.into_iter().map(|name| (name, None));
        for (name, given) in given.into_iter().map(|given| (given.name.clone(), Some(given))).chain(bare) {
            let old = self.variables.variable(&name);
            if is_local && !letters.contains(['g', 'p']) {
                self.make_local(&name);
            }
            // Text in parentheses may be taken as an array's words, and expanded again.
            let text =
                given.iter().filter(|given| !given.array).flat_map(|given| &given.values).next().cloned();
            let is_list = text.as_ref().is_some_and(|text| text.starts_with('('));
            if let Some(text) = text.filter(|_| is_list || letters.contains(['i', 'E'])) {
                self.arithmetic(&text);
            }
            let is_lost = is_list || given.as_ref().map_or(is_local, |given| is_local && given.append);
            match given {
                Some(given) => self.give(given),
                None if !syntax::is_name(&name) => self.store(&name, Value::Lost),
                None => {}
            }
            let mut variable = self.variables.variable(&name);
            if is_lost || !is_exact {
                variable = variable.or(old);
                variable.add(Value::Lost);
            }
            variable.is_exported |= is_exact && (builtin == "export" || letters.contains('x'));
            variable.has_attribute |= builtin == "readonly" || letters.contains(|it| !"agxpn".contains(it));
            self.variables.put(&name, variable);
            // It goes past any local variable of that name, to the one that is put back later.
            for call in (1..=self.process.calls).filter(|_| letters.contains('g')) {
                let key = format!("local {call} {name}");
                self.variables.has(&key).then(|| self.variables.add(&key, Value::Lost));
            }
        }
    }

    /// Keeps what the variable is now, for when the function returns.
    fn make_local(&mut self, name: &str) {
        let key = format!("local {} {name}", self.process.calls);
        let (mut outer, kept) = (self.variables.variable(name), self.variables.variable(&key));
        self.export(name, false);
        if self.variables.has(&key) && !kept.is_listed {
            outer = kept.or(outer);
        } else if kept.is_listed {
            return;
        }
        // A table does not list what is only inherited.
        if outer.values == [Value::Inherited] {
            outer.values.push(Value::Inherited);
        }
        self.variables.put(&key, Variable { is_listed: true, ..outer });
    }

    pub(super) fn restore_locals(&mut self) {
        for (name, mut outer) in self.variables.take_all(&format!("local {} ", self.process.calls)) {
            outer.values.dedup();
            let variable = if outer.is_listed { outer } else { outer.or(self.variables.variable(&name)) };
            self.variables.put(&name, variable);
        }
    }

    /// Arithmetic may assign to the variables that it names, and takes their values as more arithmetic,
    /// in which an index may hold a substitution.
    pub(super) fn arithmetic(&mut self, text: &str) {
        let (mut pending, mut seen) = (vec![text.to_owned()], HashSet::new());
        self.may_abort();
        while let Some(text) = pending.pop().filter(|text| self.spend(16 + 8 * text.len())) {
            if text.contains("$(") || text.contains('`') {
                return self.give_up(Unknowable::Computed);
            }
            let plain = ["<<=", ">>="].iter().fold(text.clone(), |text, it| text.replace(it, " = "));
            let plain = ["==", "!=", "<=", ">="].iter().fold(plain, |text, it| text.replace(it, " "));
            let assigns = plain.contains('=') || plain.contains("++") || plain.contains("--");
            let words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            for name in words.filter(|word| syntax::is_name(word)) {
                if seen.insert(name.to_owned()) {
                    pending.extend(self.variables.variable(name).words().flatten().cloned());
                }
                if assigns {
                    self.spend(self.variables.len());
                    // In zsh, a variable that arithmetic makes stays a number.
                    let mut variable = self.variables.variable(name);
                    variable.has_attribute |= variable.words().count() < variable.values.len();
                    variable.add(Value::of(HOLE));
                    self.variables.put(name, variable);
                }
            }
        }
        self.may_abort();
    }
}
