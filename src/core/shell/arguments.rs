//! A command's words, sorted into options and operands.

use super::catalogue::Program;
use super::syntax::HOLE;

pub struct Arguments<'a> {
    /// Everything after the program's name.
    pub words: &'a [String],
    pub options: Vec<Flag<'a>>,
    pub operands: Vec<Operand<'a>>,
    /// Where `--` stands.
    pub separator: Option<usize>,
    /// The catalogue knows every option, so none can have swallowed or undone another.
    pub understood: bool,
}

pub struct Flag<'a> {
    /// With its dashes. `-rf` gives `-r`, `-f` and, since some programs spell long options so, `-rf`.
    pub name: String,
    pub value: Option<&'a str>,
    pub at: usize,
    /// Only the start of this name was written, so it may not be what was meant.
    pub completed: bool,
}

pub struct Operand<'a> {
    pub text: &'a str,
    pub at: usize,
    /// It follows an option that the catalogue does not know, so it may be that option's value.
    pub doubtful: bool,
}

impl<'a> Arguments<'a> {
    pub fn parse(words: &'a [String], program: &Program) -> Self {
        let (options, operands) = (Vec::new(), Vec::new());
        let mut parsed = Self { words, options, operands, separator: None, understood: true };
        let mut rest = words.iter().map(String::as_str).enumerate();
        let mut doubtful = false;
        while let Some((at, text)) = rest.next() {
            if text == "--" && parsed.separator.is_none() {
                parsed.separator = Some(at);
                doubtful = false;
            } else if parsed.separator.is_some() || text.len() < 2 || !text.starts_with('-') {
                // A computed word may be any option, and some programs read `--dry-run false`.
                parsed.understood &= !text.starts_with(HOLE) && text != "false";
                parsed.operands.push(Operand { text, at, doubtful: std::mem::take(&mut doubtful) });
            } else {
                parsed.understood &= parsed.push_options(text, at, program);
                let Some(last) = parsed.options.last_mut() else { continue };
                if last.value.is_none() && program.takes_value(&last.name) {
                    last.value = rest.next().map(|(_, value)| value);
                }
                doubtful = last.value.is_none() && !program.is_switch(&last.name);
            }
        }
        parsed
    }

    /// Whether the catalogue knows all the options in this word.
    fn push_options(&mut self, text: &'a str, at: usize, program: &Program) -> bool {
        let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        let flag = |name: &str, value| Flag { name: name.to_owned(), value, at, completed: false };
        let is_known = program.takes_value(name) || program.is_switch(text);
        if !is_known {
            let next = self.words.get(at + 1).map(String::as_str);
            for full in program.completions(name) {
                let value = value.or(next.filter(|_| program.takes_value(full)));
                self.options.push(Flag { completed: true, ..flag(full, value) });
            }
        }
        self.options.push(flag(name, value));
        if is_known || name.starts_with("--") || name.len() == 2 {
            return is_known;
        }
        let mut all_known = true;
        for (offset, letter) in text.char_indices().skip(1) {
            if !letter.is_ascii_alphanumeric() {
                return false;
            }
            let name = format!("-{letter}");
            if program.takes_value(&name) {
                self.options.push(flag(&name, text.get(offset + 1..).filter(|rest| !rest.is_empty())));
                break;
            }
            all_known &= program.is_switch(&name);
            self.options.push(flag(&name, None));
        }
        all_known
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|option| names.contains(&option.name.as_str()))
    }

    /// The values given to any of these options.
    pub fn values<S: AsRef<str>>(&self, names: &[S]) -> impl Iterator<Item = &'a str> {
        let named = move |option: &&Flag| names.iter().any(|name| name.as_ref() == option.name);
        self.options.iter().filter(named).filter_map(|option| option.value)
    }

    /// The operands after the first `skipped`.
    pub fn after(&self, skipped: usize) -> impl DoubleEndedIterator<Item = &'a str> {
        self.operands.iter().skip(skipped).map(|operand| operand.text)
    }
}
