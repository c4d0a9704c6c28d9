//! Bash's grammar, as far as it decides what runs.
//!
//! An editor's grammar will not do here: it guesses where it is unsure, and a guard must not. The
//! ones on offer split `gi\⏎t` in two, miss backquotes in a heredoc, and refuse `cat <<E; x`.

mod grammar;
mod word;

use std::cell::{Cell, OnceCell};
use std::rc::Rc;

use super::Unknowable;

/// How deeply constructs, wrappers and scripts within scripts may nest, all counted together.
pub const MAX_DEPTH: usize = 64;

/// How many commands and parts of words one call may have, its scripts within scripts included. Each takes
/// hundreds of times its two bytes.
pub const MAX_PIECES: usize = 40_000;

/// Stands, in any text, for a stretch that is known only when the script runs. No real argument
/// can contain it.
pub const HOLE: char = '\0';

pub type List = Vec<Chain>;

/// Pipelines joined by `&&` and `||`.
pub struct Chain {
    pub pipelines: Vec<Pipeline>,
    pub background: bool,
    pub ends_line: bool,
}

pub struct Pipeline {
    /// Whether it follows `||`.
    pub on_failure: bool,
    /// Whether it has a `!`.
    pub negated: bool,
    pub stages: Vec<Node>,
}

pub struct Node {
    pub kind: Kind,
    pub redirects: Vec<Redirect>,
}

pub enum Kind {
    Simple {
        assignments: Vec<Assignment>,
        words: Vec<Word>,
    },
    /// `export` or one of its kin, with the operands that are assignments apart from its other words.
    Declaration {
        words: Vec<Word>,
        assignments: Vec<Assignment>,
    },
    Subshell(List),
    Group(List),
    /// Each condition with its commands, then those after `else`.
    If {
        arms: Vec<(List, List)>,
        otherwise: List,
    },
    /// `case`, `[[ … ]]` or `((…))`: words that are only expanded, and lists that may or may not run.
    Case {
        words: Vec<Word>,
        arms: Vec<List>,
    },
    While {
        condition: List,
        body: List,
        until: bool,
    },
    For {
        name: String,
        items: Vec<Word>,
        body: List,
    },
    Function {
        name: String,
        body: Rc<Node>,
    },
}

pub struct Assignment {
    pub name: String,
    /// What stands in brackets after the name.
    pub index: Option<Word>,
    pub append: bool,
    /// One word, or an array's.
    pub values: Vec<Word>,
    pub array: bool,
}

pub enum Redirect {
    Read(Word),
    Write {
        file: Word,
        append: bool,
        stdout: bool,
    },
    /// `<<<`.
    Text(Word),
    /// The body is filled in once the line that announced it has ended.
    Heredoc(Rc<OnceCell<Word>>),
    /// `<&3`.
    InputElsewhere,
    /// `>&2`.
    OutputElsewhere,
    /// Input on another descriptor than the standard one.
    Aside(Box<Redirect>),
}

pub type Word = Vec<Part>;

pub enum Part {
    /// Unquoted: braces and `~` have their meaning.
    Bare(String),
    Quoted(String),
    /// `$name`, or `${name…}` with whatever follows the name as `modifier`.
    Parameter {
        name: String,
        modifier: Word,
        braced: bool,
        quoted: bool,
    },
    /// `$(…)` or backquotes.
    Output {
        list: List,
        quoted: bool,
    },
    /// `<(…)`, or `>(…)` if `fed`.
    Process {
        list: List,
        fed: bool,
    },
    /// Its substitutions run and its variables may be assigned. Its value is not worked out.
    Arithmetic(Word),
}

type Parsed<T> = Result<T, Unknowable>;

/// Parses `text`, which is already `depth` levels inside another script. `pieces` counts towards [`MAX_PIECES`].
pub fn parse(text: &str, depth: usize, pieces: &Cell<usize>) -> Parsed<List> {
    let mut parser = Parser::new(text, depth, pieces);
    let list = parser.list()?;
    if parser.rest.is_empty() { Ok(list) } else { Err(parser.expected("a command")) }
}

pub use word::unescape;

pub fn is_name(text: &str) -> bool {
    !text.is_empty() && name_length(text) == text.len()
}

pub fn name_length(text: &str) -> usize {
    if text.starts_with(|c: char| c.is_ascii_digit()) {
        return 0;
    }
    text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count()
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
    depth: usize,
    pieces: &'a Cell<usize>,
    /// Heredocs whose bodies start on the next line.
    pending: Vec<PendingHeredoc>,
    in_substitution: bool,
}

struct PendingHeredoc {
    delimiter: String,
    quoted: bool,
    strip_tabs: bool,
    body: Rc<OnceCell<Word>>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str, depth: usize, pieces: &'a Cell<usize>) -> Self {
        Self { text, rest: text, depth, pieces, pending: Vec::new(), in_substitution: false }
    }

    fn count_piece(&self) -> Parsed<()> {
        self.pieces.update(|pieces| pieces + 1);
        if self.pieces.get() > MAX_PIECES { Err(Unknowable::TooLong) } else { Ok(()) }
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth >= MAX_DEPTH {
            return Err(Unknowable::TooComplex);
        }
        self.count_piece()?;
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn next(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.take(next.len_utf8());
        Some(next)
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(bytes).unwrap_or((self.rest, ""));
        self.rest = rest;
        taken
    }

    fn take_until(&mut self, stop: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(stop).unwrap_or(self.rest.len()))
    }

    fn eat(&mut self, token: &str) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    fn expected(&self, what: &str) -> Unknowable {
        let before = self.text.strip_suffix(self.rest).unwrap_or(self.text);
        Unknowable::Syntax { line: before.matches('\n').count() + 1, expected: what.to_owned() }
    }
}
