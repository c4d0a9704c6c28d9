//! Lists, pipelines, compound commands and redirections.

use std::rc::Rc;

use super::word::ends_word;
use super::{
    Assignment, Chain, Kind, List, Node, Parsed, Parser, Part, PendingHeredoc, Pipeline, Redirect, Word,
    name_length,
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
            list.push(Chain { pipelines, background });
        }
    }

    fn pipelines(&mut self) -> Parsed<Vec<Pipeline>> {
        let mut pipelines = vec![Pipeline { on_failure: false, stages: self.stages()? }];
        loop {
            let on_failure = self.eat("||");
            if !on_failure && !self.eat("&&") {
                return Ok(pipelines);
            }
            self.skip_lines()?;
            pipelines.push(Pipeline { on_failure, stages: self.stages()? });
        }
    }

    fn stages(&mut self) -> Parsed<Vec<Node>> {
        let mut stages = vec![self.nested(Self::node)?];
        while !self.rest.starts_with("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines()?;
            stages.push(self.nested(Self::node)?);
        }
        Ok(stages)
    }

    fn node(&mut self) -> Parsed<Node> {
        while self.keyword("!") || self.keyword("coproc") || self.timed() {}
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
            Kind::Branches { words: vec![sum], arms: Vec::new() }
        } else if self.eat("(") {
            Kind::Subshell(self.list_until(")")?)
        } else if self.keyword("{") {
            Kind::Group(self.list_until("}")?)
        } else if self.keyword("if") {
            self.conditional()?
        } else if self.keyword("while") || self.keyword("until") {
            let mut list = self.list_until("do")?;
            list.extend(self.list_until("done")?);
            Kind::While(list)
        } else if self.keyword("for") || self.keyword("select") {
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
            let mut arm = self.list_until("then")?;
            arm.extend(self.list()?);
            arms.push(arm);
            if !self.keyword("elif") {
                break;
            }
        }
        if self.keyword("else") {
            arms.push(self.list()?);
        }
        self.require("fi")?;
        Ok(Kind::Branches { words: Vec::new(), arms })
    }

    fn for_loop(&mut self) -> Parsed<Kind> {
        let (name, items) = match self.arithmetic()? {
            Some(header) => (String::new(), vec![header]),
            None => (self.take_until(ends_word).to_owned(), self.for_items()?),
        };
        self.skip_blanks();
        self.eat(";");
        self.skip_lines()?;
        let closer = if self.keyword("{") { "}" } else { self.require("do").map(|()| "done")? };
        Ok(Kind::For { name, items, body: self.list_until(closer)? })
    }

    fn for_items(&mut self) -> Parsed<Vec<Word>> {
        self.skip_lines()?;
        if !self.keyword("in") {
            return Ok(vec![vec![Part::Parameter { name: "@".into(), modifier: Vec::new(), quoted: true }]]);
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
                return Ok(Kind::Branches { words, arms });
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
                return Ok(Kind::Branches { words, arms: Vec::new() });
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
        let start = self.rest.len();
        loop {
            if self.redirect(&mut redirects)? {
                continue;
            }
            if words.first().is_none_or(declares)
                && let Some(assignment) = self.assignment()?
            {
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
            assignments.push(Assignment { name: "_".into(), append: false, values: words, array: true });
            words = Vec::new();
        }
        words.shrink_to_fit();
        Ok(Node { kind: Kind::Simple { assignments, words }, redirects })
    }

    fn assignment(&mut self) -> Parsed<Option<Assignment>> {
        let start = self.rest;
        let name = self.take(name_length(self.rest)).to_owned();
        let indexed = self.eat("[") && {
            self.take_until(|c| c == ']' || c == '`' || ends_word(c));
            self.eat("]")
        };
        let append = self.eat("+") || indexed;
        if name.is_empty() || !self.eat("=") {
            self.rest = start;
            return Ok(None);
        }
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
        Ok(Some(Assignment { name, append, values, array: array || indexed }))
    }

    /// Takes one redirection, if one is next.
    fn redirect(&mut self, redirects: &mut Vec<Redirect>) -> Parsed<bool> {
        self.skip_blanks();
        let start = self.rest;
        let descriptor = self.take_until(|c| !c.is_ascii_digit());
        let operators = ["<<<", "<<-", "<<", "<&", "<>", "&>>", "&>", ">>", ">&", ">|", "<", ">"];
        let operator = (!self.at_process()).then(|| operators.into_iter().find(|op| self.eat(op))).flatten();
        let Some(operator) = operator.filter(|op| descriptor.is_empty() || !op.starts_with('&')) else {
            self.rest = start;
            return Ok(false);
        };
        if matches!(operator, "<<" | "<<-") {
            redirects.push(self.heredoc(operator == "<<-")?);
            return Ok(true);
        }
        let word = self.required_word()?;
        let is_descriptor = matches!(word.as_slice(), [Part::Bare(text)] if text.bytes().all(|b| b.is_ascii_digit() || b == b'-'));
        match operator {
            "<&" | ">&" if is_descriptor => {}
            "<<<" => redirects.push(Redirect::Text(word)),
            "<" | "<&" => redirects.push(Redirect::Read(word)),
            _ => redirects.push(Redirect::Write {
                file: word,
                append: operator.ends_with(">>") || operator == "<>",
                stdout: matches!(descriptor, "" | "1"),
            }),
        }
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
