//! Words: quoting, parameters and substitutions.

use std::cell::Cell;

use super::{HOLE, Parsed, Parser, Part, Unknowable, Word, name_length, parse};

/// What comes before the parentheses of an extended pattern.
const OPENERS: [char; 5] = ['!', '@', '*', '+', '?'];

pub(super) fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

fn is_special(c: char) -> bool {
    matches!(c, '\\' | '\'' | '"' | '$' | '`')
}

impl Parser<'_> {
    /// The next word, with the blanks around it.
    pub(super) fn word(&mut self) -> Parsed<Option<Word>> {
        self.skip_blanks();
        let word = self.parts()?;
        self.skip_blanks();
        Ok(Some(word).filter(|word| !word.is_empty()))
    }

    pub(super) fn required_word(&mut self) -> Parsed<Word> {
        self.word()?.ok_or_else(|| self.expected("a word"))
    }

    pub(super) fn parts(&mut self) -> Parsed<Word> {
        // Most words have one part, and room for more would be most of a long script's memory.
        let mut word = Vec::with_capacity(1);
        while let Some(next) = self.peek() {
            if self.at_process() {
                let fed = self.take(2) == ">(";
                word.push(Part::Process { list: self.substitution()?, fed });
            } else if next == '(' && matches!(word.last(), Some(Part::Bare(text)) if is_pattern(text)) {
                self.extended_pattern(&mut word)?;
            } else if ends_word(next) || self.rest.starts_with("\r\n") {
                break;
            } else if is_special(next) {
                self.special(&mut word)?;
            } else {
                let text = self.take_until(|c| ends_word(c) || is_special(c) || c == '\r');
                push_bare(&mut word, if text.is_empty() { self.take(1) } else { text });
            }
            self.count_piece()?;
        }
        Ok(word)
    }

    pub(super) fn at_process(&self) -> bool {
        self.rest.starts_with("<(") || self.rest.starts_with(">(")
    }

    /// Parentheses in a pattern. Bash's `!(a|b)` and its kin are taken as `*`. To zsh, those without a `|`
    /// qualify the files: that is understood where it only leaves some out, since it can also run a command.
    fn extended_pattern(&mut self, word: &mut Word) -> Parsed<()> {
        self.eat("(");
        let inside = self.take_until(|c| matches!(c, '(' | ')') || is_special(c));
        let only_narrows = inside.chars().all(|c| c.is_ascii_digit() || "./@*^-,[]NOoLmn".contains(c));
        match word.last_mut() {
            Some(Part::Bare(text)) if text.ends_with(OPENERS) => {
                if !only_narrows && !inside.contains('|') && (!text.ends_with('!') || inside.contains(':')) {
                    return Err(Unknowable::Foreign);
                }
                text.pop();
                text.push('*');
            }
            _ if only_narrows => {}
            _ => return Err(Unknowable::Foreign),
        }
        self.require(")")
    }

    /// A quote, an escape or an expansion, outside double quotes.
    fn special(&mut self, word: &mut Word) -> Parsed<()> {
        if self.eat("\\\n") {
        } else if self.eat("\\") {
            word.push(Part::Quoted(self.next().unwrap_or('\\').into()));
        } else if self.eat("'") {
            word.push(Part::Quoted(self.take_until(|c| c == '\'').into()));
            self.require("'")?;
        } else if self.eat("$'") {
            word.push(Part::Quoted(unescape(&self.escaped_until('\'', |_| false)?)));
        } else if self.eat("\"") || self.eat("$\"") {
            let parts = self.double_quoted(Some('"'))?;
            word.extend(if parts.is_empty() { vec![Part::Quoted(String::new())] } else { parts });
        } else {
            word.push(self.expansion(false)?);
        }
        Ok(())
    }

    /// Text up to an unescaped `closer`. A backslash stays, except before what `drops` picks.
    fn escaped_until(&mut self, closer: char, drops: impl Fn(char) -> bool) -> Parsed<String> {
        let mut text = String::new();
        loop {
            text.push_str(self.take_until(|c| c == closer || c == '\\'));
            match self.next() {
                Some('\\') => {
                    let escaped = self.next();
                    text.extend((!escaped.is_some_and(&drops)).then_some('\\').into_iter().chain(escaped));
                }
                Some(_) => return Ok(text),
                None => return Err(self.expected(&format!("a closing {closer}"))),
            }
        }
    }

    /// Text in which only `$`, backquotes and backslashes mean anything.
    pub(super) fn interpolated(&mut self, text: &str) -> Parsed<Word> {
        self.nested(|outer| Parser::new(text, outer.depth, outer.pieces).double_quoted(None))
    }

    fn double_quoted(&mut self, closer: Option<char>) -> Parsed<Word> {
        let mut word = Vec::new();
        loop {
            let text = self.take_until(|c| matches!(c, '\\' | '$' | '`') || Some(c) == closer);
            if !text.is_empty() {
                word.push(Part::Quoted(text.into()));
            }
            if self.peek() == closer {
                self.next();
                return Ok(word);
            } else if self.rest.is_empty() {
                return Err(self.expected("a closing \""));
            } else if self.eat("\\\n") {
            } else if self.eat("\\") {
                let escapes = self.peek().is_some_and(|c| matches!(c, '\\' | '$' | '`') || Some(c) == closer);
                word.push(Part::Quoted(if escapes { self.take(1) } else { "\\" }.into()));
            } else {
                word.push(self.expansion(true)?);
            }
            self.count_piece()?;
        }
    }

    fn expansion(&mut self, quoted: bool) -> Parsed<Part> {
        if self.eat("`") {
            let text = self.escaped_until('`', |c| matches!(c, '`' | '\\' | '$') || (quoted && c == '"'))?;
            return Ok(Part::Output {
                list: self.nested(|outer| parse(&text, outer.depth, outer.pieces))?,
                quoted,
            });
        }
        self.require("$")?;
        while self.eat("\\\n") {}
        if let Some(sum) = self.arithmetic()? {
            return Ok(Part::Arithmetic(sum));
        }
        if self.eat("[") {
            let sum = self.take_until(|c| c == ']');
            self.require("]")?;
            return self.interpolated(sum).map(Part::Arithmetic);
        }
        // zsh's `$=name` and its kin.
        let flagged = self.rest.trim_start_matches(['=', '~', '^']);
        if flagged.len() < self.rest.len() && name_length(flagged) > 0 {
            return Err(Unknowable::Foreign);
        }
        if self.eat("(") {
            return Ok(Part::Output { list: self.substitution()?, quoted });
        }
        if self.eat("{") {
            return self.nested(|parser| parser.braced_parameter(quoted));
        }
        Ok(match self.parameter_name() {
            "" => Part::Quoted("$".into()),
            name => Part::Parameter { name: name.into(), modifier: Vec::new(), braced: false, quoted },
        })
    }

    fn parameter_name(&mut self) -> &str {
        let special = self.rest.starts_with(|c: char| c.is_ascii_digit() || "@*#?$!-".contains(c));
        self.take(if special { 1 } else { name_length(self.rest) })
    }

    fn braced_parameter(&mut self, quoted: bool) -> Parsed<Part> {
        let digits = self.take_until(|c| !c.is_ascii_digit());
        let name = if digits.is_empty() { self.parameter_name() } else { digits }.to_owned();
        // zsh's flags, as in `${(e)name}`, and the `${ command; }` of other shells.
        if name.is_empty() {
            return Err(Unknowable::Foreign);
        }
        let mut modifier = Vec::new();
        loop {
            let text = self.take_until(|c| c == '}' || is_special(c));
            if !text.is_empty() {
                push_bare(&mut modifier, text);
            }
            if self.eat("}") {
                return Ok(Part::Parameter { name, modifier, braced: true, quoted });
            } else if self.rest.is_empty() {
                return Err(self.expected("`}`"));
            } else if quoted && self.eat("'") {
                // Within double quotes these hide a `}`, but not a substitution.
                modifier.push(Part::Quoted("'".into()));
                modifier.extend(self.double_quoted(Some('\''))?);
                modifier.push(Part::Quoted("'".into()));
            } else {
                self.special(&mut modifier)?;
            }
            self.count_piece()?;
        }
    }

    /// What follows `$(`. Heredocs announced outside it start after it.
    fn substitution(&mut self) -> Parsed<super::List> {
        let outer = (std::mem::take(&mut self.pending), std::mem::replace(&mut self.in_substitution, true));
        let list = self.nested(|parser| parser.list_until(")"));
        let inner = std::mem::replace(&mut self.pending, outer.0);
        self.pending.extend(inner);
        self.in_substitution = outer.1;
        list
    }

    /// `((…))`, unless the parentheses close apart and so are two subshells.
    pub(super) fn arithmetic(&mut self) -> Parsed<Option<Word>> {
        let Some(inside) = self.rest.strip_prefix("((") else { return Ok(None) };
        let Some((sum, after)) = closing_parenthesis(inside).map(|end| inside.split_at(end)) else {
            return Err(self.expected("`))`"));
        };
        let Some(rest) = after.strip_prefix("))") else { return Ok(None) };
        self.rest = rest;
        self.interpolated(sum).map(Some)
    }
}

fn is_pattern(text: &str) -> bool {
    text.ends_with(OPENERS) || text.contains('*')
}

fn push_bare(word: &mut Word, text: &str) {
    match word.last_mut() {
        Some(Part::Bare(last)) => last.push_str(text),
        _ => word.push(Part::Bare(text.into())),
    }
}

fn closing_parenthesis(text: &str) -> Option<usize> {
    let (mut open, mut quote) = (0_usize, None);
    let mut bytes = text.bytes().enumerate();
    while let Some((at, byte)) = bytes.next() {
        match (quote, byte) {
            (None | Some(b'"'), b'\\') => drop(bytes.next()),
            (Some(closer), _) if closer == byte => quote = None,
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'(') => open += 1,
            (None, b')') if open == 0 => return Some(at),
            (None, b')') => open -= 1,
            _ => {}
        }
    }
    None
}

/// The text that `$'…'`, `echo -e` or `printf` makes of backslash escapes.
pub fn unescape(text: &str) -> String {
    let (mut out, pieces) = (String::new(), Cell::default());
    let mut parser = Parser::new(text, 0, &pieces);
    loop {
        out.push_str(parser.take_until(|c| c == '\\'));
        if !parser.eat("\\") {
            return out;
        }
        let (radix, most) = match parser.peek() {
            Some('0'..='7') => (8, 3),
            _ if parser.eat("x") => (16, 2),
            _ if parser.eat("u") => (16, 4),
            _ if parser.eat("U") => (16, 8),
            _ => {
                match parser.next() {
                    Some('n') => out.push('\n'),
                    Some('t') => out.push('\t'),
                    Some('r') => out.push('\r'),
                    Some('e') => out.push('\x1b'),
                    Some('a' | 'b' | 'c' | 'E' | 'f' | 'v') => out.push(HOLE),
                    Some(c @ ('\\' | '\'' | '"')) => out.push(c),
                    other => out.extend(Some('\\').into_iter().chain(other)),
                }
                continue;
            }
        };
        let digits = parser.take(parser.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count());
        out.extend(u32::from_str_radix(digits, radix).ok().and_then(char::from_u32));
    }
}
