//! A command's words, sorted into options and operands.

use super::catalogue::Program;

const DRY_RUNS: [&str; 6] = ["--dry-run", "--dryrun", "--dryRun", "--pretend", "--preview-only", "--what-if"];

pub struct Arguments<'a> {
    /// Everything after the program's name.
    pub words: &'a [String],
    pub options: Vec<Flag<'a>>,
    pub operands: Vec<Operand<'a>>,
    /// Where `--` stands.
    pub separator: Option<usize>,
}

pub struct Flag<'a> {
    /// With its dashes. `-rf` gives `-r`, `-f` and, since some programs spell long options so, `-rf`.
    pub name: String,
    pub value: Option<&'a str>,
    pub at: usize,
}

pub struct Operand<'a> {
    pub text: &'a str,
    pub at: usize,
    /// It follows an option that the catalogue does not know, so it may be that option's value.
    pub doubtful: bool,
}

impl<'a> Arguments<'a> {
    pub fn parse(words: &'a [String], program: &Program) -> Self {
        let mut parsed = Self { words, options: Vec::new(), operands: Vec::new(), separator: None };
        let mut rest = words.iter().map(String::as_str).enumerate();
        let mut doubtful = false;
        while let Some((at, text)) = rest.next() {
            if text == "--" && parsed.separator.is_none() {
                parsed.separator = Some(at);
                doubtful = false;
            } else if parsed.separator.is_some() || text.len() < 2 || !text.starts_with('-') {
                parsed.operands.push(Operand { text, at, doubtful: std::mem::take(&mut doubtful) });
            } else {
                parsed.push_options(text, at, program);
                let Some(last) = parsed.options.last_mut() else { continue };
                if last.value.is_none() && program.takes_value(&last.name) {
                    last.value = rest.next().map(|(_, value)| value);
                }
                doubtful = last.value.is_none() && !program.switches.contains(&last.name);
            }
        }
        parsed
    }

    fn push_options(&mut self, text: &'a str, at: usize, program: &Program) {
        let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)));
        self.options.push(Flag { name: name.to_owned(), value, at });
        if name.starts_with("--") || name.len() == 2 || program.takes_value(name) {
            return;
        }
        for (offset, letter) in text.char_indices().skip(1).take_while(|(_, c)| c.is_ascii_alphanumeric()) {
            let name = format!("-{letter}");
            let attached = text.get(offset + 1..).filter(|rest| !rest.is_empty());
            let value = attached.filter(|_| program.takes_value(&name));
            self.options.push(Flag { name, value, at });
            if value.is_some() {
                return;
            }
        }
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

    /// Whether the program is asked only to describe itself, or what it would do.
    pub fn is_rehearsal(&self) -> bool {
        let asks_help = self.has(&["--help", "-help"])
            || self.after(0).next() == Some("help")
            || self.options.last().is_some_and(|last| last.value.is_none() && self.is_last_word(last, "-h"))
            || self.words == ["--version"];
        let dry = |option: &&Flag| option.name == "--no-dry-run" || DRY_RUNS.contains(&option.name.as_str());
        let last = self.options.iter().rfind(dry);
        asks_help
            || last.is_some_and(|option| {
                option.name != "--no-dry-run"
                    && matches!(option.value, None | Some("true" | "client" | "server"))
            })
    }

    fn is_last_word(&self, option: &Flag, text: &str) -> bool {
        self.words.get(option.at..).is_some_and(|tail| tail == [text])
    }
}
