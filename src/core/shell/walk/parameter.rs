//! What `$name` and `${name…}` stand for.

use super::Walker;
use super::files::TEMPORARY;
use super::simple::is_among;
use super::variables::Value;
use crate::core::shell::Unknowable;
use crate::core::shell::syntax::{self, HOLE, Part};

/// Variables that a shell sets by itself, whatever the script has assigned to them.
const VOLATILE: &str = "_ RANDOM SRANDOM SECONDS LINENO REPLY MAPFILE OPTARG OPTIND PIPESTATUS FUNCNAME GROUPS \
                        HISTCMD UID EUID PPID SHLVL BASHPID EPOCHSECONDS EPOCHREALTIME \
                        MATCH match reply status pipestatus argv path USERNAME";

const BLANKS: &str = " \t\n";

#[derive(PartialEq)]
enum Found {
    Words(Vec<String>),
    Unset,
    /// Whatever it was before the script.
    Outside,
    Lost,
}

/// Where a parameter stands.
#[derive(Clone, Copy)]
pub struct Position {
    pub quoted: bool,
    /// In the word that names the program.
    pub is_program: bool,
}

impl Walker<'_> {
    /// A hole for something that the text may give, but that is not followed.
    pub(super) fn lost(&mut self) -> String {
        self.has_lost = true;
        HOLE.into()
    }

    fn lookup(&mut self, name: &str) -> Found {
        if let Ok(position @ 1..) = name.parse::<usize>() {
            return self.element("@", position - 1);
        }
        let name = if name == "*" { "@" } else { name };
        let mut values = self.variables.variable(name).values;
        let is_volatile = is_among(name, VOLATILE) || name.starts_with("BASH_");
        values.extend((is_volatile && self.variables.has(name)).then_some(Value::Lost));
        match self.choose(name, values) {
            Some(Value::Words(words)) if name != "0" || !words.is_empty() => {
                let is_paid = self.spend(words.iter().map(|word| word.len() + 24).sum());
                if is_paid { Found::Words(words.to_vec()) } else { Found::Lost }
            }
            Some(Value::Unset) => Found::Unset,
            Some(Value::Inherited) => {
                self.outer_value(name).map_or(Found::Outside, |it| Found::Words(vec![it]))
            }
            _ => Found::Lost,
        }
    }

    /// An earlier hole or wildcard may have been any number of words.
    fn element(&mut self, name: &str, index: usize) -> Found {
        let found = self.lookup(name);
        let Found::Words(words) = &found else { return found };
        let is_moved = words.iter().take(index).any(|word| word.contains([HOLE, '*', '?', '[']));
        match words.get(index) {
            _ if is_moved && self.or_else("a position") => Found::Words(vec![HOLE.into()]),
            Some(word) => Found::Words(vec![word.clone()]),
            None => Found::Unset,
        }
    }

    /// The few variables from outside the script whose values are known.
    fn outer_value(&mut self, name: &str) -> Option<String> {
        let home = self.places.user_home.display();
        Some(match name {
            "HOME" => home.to_string(),
            "XDG_CONFIG_HOME" => format!("{home}/.config"),
            "LODESTAR_HOME" => format!("{home}/.lodestar"),
            "USER" | "LOGNAME" => self.places.user_home.file_name()?.to_string_lossy().into_owned(),
            "PWD" => self.choose("PWD", self.folders.clone())?,
            "CLAUDE_PROJECT_DIR" => self.places.project.display().to_string(),
            "TMPDIR" => TEMPORARY.into(),
            "SHELL" | "BASH" => "/bin/bash".into(),
            "IFS" => BLANKS.into(),
            _ => return None,
        })
    }

    fn words_of(&mut self, found: Found) -> Vec<String> {
        match found {
            Found::Words(words) => words,
            Found::Unset => Vec::new(),
            Found::Outside => vec![HOLE.into()],
            Found::Lost => vec![self.lost()],
        }
    }

    /// All its words.
    pub(super) fn parameter(&mut self, name: &str) -> Vec<String> {
        let found = self.lookup(name);
        self.words_of(found)
    }

    /// The characters at which unquoted values are split.
    pub(super) fn separators(&mut self) -> String {
        match self.lookup("IFS") {
            Found::Unset => BLANKS.into(),
            found => self.words_of(found).into_iter().next().unwrap_or_default(),
        }
    }

    /// The words of `${name modifier}`, before they are split.
    pub(super) fn modified(&mut self, name: &str, modifier: &[Part], position: Position) -> Vec<String> {
        let (head, tail) = match modifier {
            [Part::Bare(head), tail @ ..] => (head.as_str(), tail),
            _ => ("", modifier),
        };
        let indexed = head.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let (index, head) = indexed.map_or((None, head), |(index, rest)| (Some(index), rest));
        let operators = [":-", ":=", ":+", ":?", "-", "=", "+", "?", "%%", "%", "##", "#"];
        let operator = operators.into_iter().find(|operator| head.starts_with(operator));
        let is_plain = head.is_empty() && tail.is_empty();
        let has_plain_index =
            index.is_none_or(|index| matches!(index, "@" | "*") || index.parse::<u16>().is_ok());
        if !has_plain_index
            || !(is_plain || operator.is_some())
            || (matches!(name, "!" | "#") && !modifier.is_empty())
        {
            return vec![self.unmodelled(name, modifier)];
        }
        let is_list = matches!(index.unwrap_or(name), "@" | "*");
        let found = match index.and_then(|index| index.parse::<usize>().ok()) {
            // zsh counts from 1, and takes a letter of what is not an array.
            Some(_) if self.variables.has(name) && self.as_zsh() => Found::Words(vec![HOLE.into()]),
            Some(index) => self.element(name, index),
            None => match self.lookup(name) {
                Found::Words(words) if !is_list && words.len() != 1 && !self.as_zsh() => {
                    self.element(name, 0)
                }
                found => found,
            },
        };
        let mut words = match operator {
            None => self.words_of(found),
            Some(operator) => {
                let operand = (head.get(operator.len()..).unwrap_or_default(), tail);
                self.operated(name, found, operator, operand, position)
            }
        };
        if position.quoted && index.unwrap_or(name) != "@" && words.len() != 1 {
            let separator: String = self.separators().chars().take(1).collect();
            words = vec![words.join(&separator)];
        }
        // Bash drops `"${unset[@]}"`, and zsh keeps an empty word.
        if words.is_empty()
            && position.quoted
            && (operator.is_some() || index.is_some() && self.as_zsh() && self.or_else(name))
        {
            words.push(String::new());
        }
        words
    }

    /// Lengths, slices, replacements and indirection. Their substitutions and arithmetic still run.
    fn unmodelled(&mut self, name: &str, modifier: &[Part]) -> String {
        let text = self.perhaps(|walker| walker.string(modifier));
        if text.ends_with("@P") {
            self.give_up(Unknowable::Computed);
        }
        if name == "!" && text.contains('=') {
            self.variables.lose_all();
        }
        if text.starts_with(['[', ':']) && text.contains('=') {
            self.variables.add(name, Value::Lost);
        }
        if text.starts_with(['[', ':'])
            || name == "!"
            || (name == "#" && text.contains('[') && !text.ends_with("[@]"))
        {
            self.arithmetic(&text);
        }
        self.may_abort();
        if name == "#" { HOLE.into() } else { self.lost() }
    }

    fn operated(
        &mut self,
        name: &str,
        found: Found,
        operator: &str,
        (head, tail): (&str, &[Part]),
        position: Position,
    ) -> Vec<String> {
        let operand = |walker: &mut Self| {
            let head = if position.quoted { Part::Quoted(head.into()) } else { Part::Bare(head.into()) };
            walker.string(&[head]) + &walker.string(tail)
        };
        if operator.starts_with(['%', '#']) {
            let pattern = self.perhaps(operand);
            let is_literal = tail.is_empty() || !pattern.contains('*');
            let cut = |word: &String| cut(word, operator, &pattern).filter(|_| is_literal);
            let words = self.words_of(found);
            return words.iter().map(|word| cut(word).unwrap_or_else(|| self.lost())).collect();
        }
        let is_missing = match &found {
            Found::Unset => true,
            Found::Words(words) if words.concat().is_empty() => words.is_empty() || operator.starts_with(':'),
            Found::Words(words) if words.concat().contains(|c| c != HOLE) => false,
            // `${PYTHON:-python3}`: what the user has put in a program's place is taken to be like it.
            Found::Outside if position.is_program && operator.ends_with('-') => true,
            _ => !operator.ends_with('?') && !self.or_else(&format!("whether {name} is set")),
        };
        if is_missing == operator.ends_with('+') || operator.ends_with('?') {
            self.subshell(operand);
            return if operator.ends_with('+') { Vec::new() } else { self.words_of(found) };
        }
        let text = operand(self);
        if operator.ends_with('=') && syntax::is_name(name) {
            self.store(name, Value::of(&text));
        }
        // Quotes in the operand keep its words from being split, and `"$@"` keeps them apart.
        let is_unclear = !tail.is_empty() && (text.is_empty() || text.contains(char::is_whitespace));
        vec![if is_unclear && self.or_else("the operand's words") { self.lost() } else { text }]
    }
}

/// `word` less a prefix or suffix, where the pattern is plain text with at most a `*` at its outer end.
fn cut(word: &str, operator: &str, pattern: &str) -> Option<String> {
    let is_suffix = operator.starts_with('%');
    let open = if is_suffix { pattern.strip_suffix('*') } else { pattern.strip_prefix('*') };
    let text = open.unwrap_or(pattern);
    if text.contains(['*', '?', '[', '\\', '(', HOLE]) || (text.is_empty() && open.is_some()) {
        return None;
    }
    let is_exact = !word.contains([HOLE, '*', '?', '[']);
    let rest = match (operator, open) {
        (_, None) if is_suffix => word.strip_suffix(text),
        (_, None) => word.strip_prefix(text),
        ("%", _) => word.rsplit_once(text).map(|(rest, _)| rest),
        ("##", _) => word.rsplit_once(text).map(|(_, rest)| rest),
        _ if !is_exact => None,
        ("%%", _) => word.split_once(text).map(|(rest, _)| rest),
        _ => word.split_once(text).map(|(_, rest)| rest),
    };
    rest.or(is_exact.then_some(word)).map(str::to_owned)
}
