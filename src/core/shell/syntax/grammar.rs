//! Lists, pipelines, compound commands and redirections.

use std::rc::Rc;

use super::word::ends_word;
use super::{
    Assignment, Chain, Kind, List, Node, Parsed, Parser, Part, PendingHeredoc, Pipeline, Redirect,
    Unknowable, Word, name_length,
};

const CLOSERS: [&str; 8] = ["then", "elif", "else", "fi", "do", "done", "esac", "}"];

impl Parser<'_> {
    /// Commands up to whatever closes the construct that they are in.
    pub(super) fn list(&mut self) -> Parsed<List> {
        let mut list = Vec::new();
        loop {
            self.skip_lines()?;
            if self.rest.is_empty()
                || self.rest.starts_with([')', ';'])
                || CLOSERS.iter().any(|closer| self.at_keyword(closer))
            {
                return Ok(list);
            }
            let pipelines = self.pipelines()?;
            let background = self.eat("&");
            if !background && !self.rest.starts_with(";;") && !self.rest.starts_with(";&") {
                self.eat(";");
            }
            self.skip_blanks();
            list.push(Chain { pipelines, background, ends_line: self.rest.starts_with('\n') });
        }
    }

    fn pipelines(&mut self) -> Parsed<Vec<Pipeline>> {
        let mut pipelines = vec![self.pipeline(false)?];
        loop {
            let on_failure = self.eat("||");
            if !on_failure && !self.eat("&&") {
                return Ok(pipelines);
            }
            self.skip_lines()?;
            pipelines.push(self.pipeline(on_failure)?);
        }
    }

    fn pipeline(&mut self, on_failure: bool) -> Parsed<Pipeline> {
        while self.timed() {}
        let negated = self.at_keyword("!");
        let mut stages = vec![self.nested(Self::node)?];
        while !self.rest.starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines()?;
            stages.push(self.nested(Self::node)?);
        }
        Ok(Pipeline { on_failure, negated, stages })
    }

    fn node(&mut self) -> Parsed<Node> {
        while self.keyword("!") || self.timed() {}
        if self.at_keyword("coproc") || self.at_keyword("select") {
            return Err(Unknowable::Computed);
        }
        let Some(kind) = self.compound()? else { return self.simple() };
        let mut redirects = Vec::new();
        while self.redirect(&mut redirects)? {}
        Ok(Node { kind, redirects })
    }

    /// The keyword `time`. With other options than `-p` it is the program of that name.
    fn timed(&mut self) -> bool {
        let start = self.rest;
        if self.keyword("time") {
            self.keyword("-p");
            if !self.rest.starts_with('-') {
                return true;
            }
        }
        self.rest = start;
        false
    }

    fn compound(&mut self) -> Parsed<Option<Kind>> {
        let kind = if let Some(sum) = self.arithmetic()? {
            computes(sum)
        } else if self.eat("(") {
            Kind::Subshell(self.list_until(")")?)
        } else if self.keyword("{") {
            Kind::Group(self.list_until("}")?)
        } else if self.keyword("if") {
            self.conditional()?
        } else if self.keyword("while") {
            Kind::While { condition: self.list_until("do")?, body: self.list_until("done")?, until: false }
        } else if self.keyword("until") {
            Kind::While { condition: self.list_until("do")?, body: self.list_until("done")?, until: true }
        } else if self.keyword("for") {
            self.for_loop()?
        } else if self.keyword("case") {
            self.case()?
        } else if self.keyword("[[") {
            self.test()?
        } else if self.keyword("function") {
            let name = self.take_until(ends_word).to_owned();
            self.function(name)?
        } else {
            return Ok(None);
        };
        Ok(Some(kind))
    }

    pub(super) fn list_until(&mut self, closer: &str) -> Parsed<List> {
        let list = self.list()?;
        self.require(closer)?;
        Ok(list)
    }

    fn conditional(&mut self) -> Parsed<Kind> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.list_until("then")?, self.list()?));
            if !self.keyword("elif") {
                break;
            }
        }
        let otherwise = if self.keyword("else") { self.list()? } else { Vec::new() };
        self.require("fi")?;
        Ok(Kind::If { arms, otherwise })
    }

    fn for_loop(&mut self) -> Parsed<Kind> {
        let Some(header) = self.arithmetic()? else {
            let name = self.take_until(ends_word).to_owned();
            return Ok(Kind::For { name, items: self.for_items()?, body: self.for_body()? });
        };
        let stages = vec![Node { kind: computes(header), redirects: Vec::new() }];
        let pipelines = vec![Pipeline { on_failure: false, negated: false, stages }];
        let condition = vec![Chain { pipelines, background: false, ends_line: false }];
        Ok(Kind::While { condition, body: self.for_body()?, until: false })
    }

    fn for_body(&mut self) -> Parsed<List> {
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        let closer = if self.keyword("{") { "}" } else { self.require("do").map(|()| "done")? };
        self.list_until(closer)
    }

    fn for_items(&mut self) -> Parsed<Vec<Word>> {
        self.skip_lines()?;
        if !self.keyword("in") {
            let all = Part::Parameter { name: "@".into(), modifier: Vec::new(), braced: true, quoted: true };
            return Ok(vec![vec![all]]);
        }
        let mut items = Vec::new();
        while let Some(item) = self.word()? {
            items.push(item);
        }
        Ok(items)
    }

    fn case(&mut self) -> Parsed<Kind> {
        let mut words = vec![self.required_word()?];
        let mut arms = Vec::new();
        self.skip_lines()?;
        self.require("in")?;
        loop {
            self.skip_lines()?;
            if self.keyword("esac") {
                return Ok(Kind::Case { words, arms });
            }
            self.eat("(");
            words.push(self.required_word()?);
            while self.eat("|") {
                words.push(self.required_word()?);
            }
            self.require(")")?;
            arms.push(self.list()?);
            let _ = self.eat(";;&") || self.eat(";;") || self.eat(";&");
        }
    }

    /// `[[ … ]]`, whose operators are not the shell's.
    fn test(&mut self) -> Parsed<Kind> {
        let mut words = Vec::new();
        loop {
            self.skip_lines()?;
            if self.keyword("]]") {
                return Ok(Kind::Case { words: with_sums(words), arms: Vec::new() });
            }
            match self.word()? {
                Some(word) => words.push(word),
                None => drop(self.next().ok_or_else(|| self.expected("`]]`"))?),
            }
        }
    }

    fn function(&mut self, name: String) -> Parsed<Kind> {
        self.skip_blanks();
        if let Some(rest) = self.rest.strip_prefix('(').and_then(|rest| rest.trim_start().strip_prefix(')')) {
            self.rest = rest;
        }
        self.skip_lines()?;
        Ok(Kind::Function { name, body: Rc::new(self.nested(Self::node)?) })
    }

    fn simple(&mut self) -> Parsed<Node> {
        let (mut assignments, mut words, mut redirects) = (Vec::new(), Vec::<Word>::new(), Vec::new());
        let (start, mut has_prefix) = (self.rest.len(), false);
        loop {
            if self.redirect(&mut redirects)? {
                continue;
            }
            if words.first().is_none_or(declares)
                && let Some(assignment) = self.assignment()?
            {
                has_prefix |= words.is_empty();
                assignments.push(assignment);
                continue;
            }
            let Some(word) = self.word()? else { break };
            words.push(word);
        }
        if self.peek() == Some('(')
            && let [word] = words.as_slice()
            && let [Part::Bare(name)] = word.as_slice()
            && self.rest.trim_start_matches(['(', ' ']).starts_with(')')
        {
            return Ok(Node { kind: self.function(name.clone())?, redirects });
        }
        if self.rest.len() == start || self.peek() == Some('(') {
            return Err(self.expected("a command"));
        }
        if !assignments.is_empty() && words.first().is_some_and(declares) {
            let node = Node { kind: Kind::Declaration { words, assignments }, redirects };
            return if has_prefix { Err(Unknowable::Computed) } else { Ok(node) };
        }
        words.shrink_to_fit();
        Ok(Node { kind: Kind::Simple { assignments, words }, redirects })
    }

    fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        let start = self.rest;
        let name = self.take(name_length(self.rest)).to_owned();
        let index = self.eat("[").then(|| self.take_until(|c| c == ']' || c == '`' || ends_word(c)));
        let is_closed = index.is_none() || self.eat("]");
        let append = self.eat("+");
        if name.is_empty() || !is_closed || !self.eat("=") {
            self.rest = start;
            return Ok(None);
        }
        self.count_piece()?;
        let index = index.map(|index| self.interpolated(index)).transpose()?;
        let array = self.eat("(");
        let mut values = Vec::new();
        if array {
            self.skip_lines()?;
            while !self.eat(")") {
                values.push(self.required_word()?);
                self.skip_lines()?;
            }
        } else {
            values.push(self.parts()?);
        }
        Ok(Some(Assignment { name, index, append, values, array }))
    }

    /// Takes one redirection, if one is next.
    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<bool> {
        self.skip_blanks();
        let start = self.rest;
        // `{name}>file` has the shell choose a descriptor.
        let named =
            self.rest.strip_prefix('{').and_then(|rest| rest.get(name_length(rest)..)?.strip_prefix('}'));
        if named.is_some_and(|rest| rest.starts_with(['<', '>']) && rest.len() + 2 < start.len()) {
            return Err(Unknowable::Computed);
        }
        let descriptor = self.take_until(|c| !c.is_ascii_digit());
        let operators = ["<<<", "<<-", "<<", "<&", "<>", "&>>", "&>", ">>", ">&", ">|", "<", ">"];
        let operator = (!self.at_process()).then(|| operators.into_iter().find(|op| self.eat(op))).flatten();
        let Some(operator) = operator.filter(|op| descriptor.is_empty() || !op.starts_with('&')) else {
            self.rest = start;
            return Ok(false);
        };
        // To zsh, `>! a` overwrites `a`.
        if operator.contains('>') && self.rest.starts_with('!') {
            return Err(Unknowable::Foreign);
        }
        let is_input = operator.starts_with('<');
        let is_standard = descriptor.is_empty() || descriptor.parse() == Ok(u8::from(!is_input));
        let redirect = match operator {
            "<<" | "<<-" => self.heredoc(operator == "<<-")?,
            _ => match (operator, self.required_word()?) {
                ("<&", word) if is_descriptor(&word) => Redirect::InputElsewhere,
                (">&", word) if is_descriptor(&word) && is_standard => Redirect::OutputElsewhere,
                (">&", word) if is_descriptor(&word) => return Ok(true),
                ("<<<", word) => Redirect::Text(word),
                ("<" | "<&", word) => Redirect::Read(word),
                (_, file) => Redirect::Write {
                    file,
                    append: operator.ends_with(">>") || is_input,
                    stdout: is_standard && !is_input,
                },
            },
        };
        redirects.push(if is_input && !is_standard { Redirect::Aside(Box::new(redirect)) } else { redirect });
        redirects.extend((operator == "<>" && is_standard).then_some(Redirect::InputElsewhere));
        Ok(true)
    }

    fn heredoc(&mut self, strip_tabs: bool) -> Parsed<Redirect> {
        let (mut delimiter, mut quoted) = (String::new(), false);
        for part in self.required_word()? {
            quoted |= matches!(part, Part::Quoted(_));
            let (Part::Bare(text) | Part::Quoted(text)) = part else {
                return Err(self.expected("a plain word after `<<`"));
            };
            delimiter.push_str(&text);
        }
        let body = Rc::default();
        self.pending.push(PendingHeredoc { delimiter, quoted, strip_tabs, body: Rc::clone(&body) });
        Ok(Redirect::Heredoc(body))
    }

    fn heredoc_body(&mut self, heredoc: &PendingHeredoc) -> Parsed<Word> {
        let mut body = String::new();
        while !self.rest.is_empty() {
            if heredoc.strip_tabs {
                self.take_until(|c| c != '\t');
            }
            let after = self.rest.strip_prefix(&heredoc.delimiter);
            if let Some(after) = after.filter(|after| self.in_substitution && after.starts_with(')')) {
                self.rest = after;
                break;
            }
            let line = self.heredoc_line(heredoc.quoted);
            if line.trim_end_matches('\r') == heredoc.delimiter {
                break;
            }
            body.push_str(&line);
            body.push('\n');
        }
        if heredoc.quoted { Ok(vec![Part::Quoted(body)]) } else { self.interpolated(&body) }
    }

    /// In an unquoted heredoc a backslash joins lines, even those of the delimiter.
    fn heredoc_line(&mut self, quoted: bool) -> String {
        let mut line = String::new();
        loop {
            let piece = self.take_until(|c| c == '\n');
            line.push_str(piece);
            let continued = piece.bytes().rev().take_while(|byte| *byte == b'\\').count() % 2 == 1;
            if !self.eat("\n") || quoted || !continued {
                return line;
            }
            line.pop();
        }
    }

    pub(super) fn skip_blanks(&mut self) {
        loop {
            self.take_until(|c| c != ' ' && c != '\t');
            if self.peek() == Some('#') || self.rest.starts_with("\r\n") {
                self.take_until(|c| c == '\n');
            }
            if !self.eat("\\\n") {
                return;
            }
        }
    }

    fn skip_lines(&mut self) -> Parsed<()> {
        self.skip_blanks();
        while self.eat("\n") {
            for heredoc in std::mem::take(&mut self.pending) {
                let body = self.heredoc_body(&heredoc)?;
                heredoc.body.get_or_init(|| body);
            }
            self.skip_blanks();
        }
        Ok(())
    }

    fn at_keyword(&self, keyword: &str) -> bool {
        self.rest
            .strip_prefix(keyword)
            .is_some_and(|rest| rest.chars().next().is_none_or(ends_word) || rest.starts_with("\r\n"))
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let found = self.at_keyword(keyword) && self.eat(keyword);
        if found {
            self.skip_blanks();
        }
        found
    }
}

/// Whether a command's operands are assignments.
fn declares(word: &Word) -> bool {
    matches!(word.as_slice(), [Part::Bare(name)]
        if matches!(name.as_str(), "export" | "local" | "declare" | "typeset" | "readonly"))
}

fn is_descriptor(word: &Word) -> bool {
    matches!(word.as_slice(), [Part::Bare(text)] if text.bytes().all(|b| b.is_ascii_digit() || b == b'-'))
}

fn computes(sum: Word) -> Kind {
    Kind::Case { words: vec![vec![Part::Arithmetic(sum)]], arms: Vec::new() }
}

/// In `[[ … ]]`, what stands beside a comparison of numbers is arithmetic, and so is an index after `-v`.
fn with_sums(words: Vec<Word>) -> Vec<Word> {
    let is_numeric = |word: &Word| {
        matches!(word.as_slice(), [Part::Bare(text)]
            if matches!(text.as_str(), "-eq" | "-ne" | "-lt" | "-le" | "-gt" | "-ge" | "-v"))
    };
    let numeric: Vec<_> = words.iter().map(is_numeric).collect();
    let is_sum = |at: usize| [at.wrapping_sub(1), at + 1].iter().any(|at| numeric.get(*at) == Some(&true));
    let marked = |(at, word)| if is_sum(at) { vec![Part::Arithmetic(word)] } else { word };
    words.into_iter().enumerate().map(marked).collect()
}
