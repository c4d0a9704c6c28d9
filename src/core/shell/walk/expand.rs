//! From words to arguments. Wildcards stay as written, for `files` to work out.

use super::files::TEMPORARY;
use super::{Stream, Walker};
use crate::core::shell::syntax::{HOLE, Part, Word};

/// Past this many results, braces stand for a wildcard.
const MAX_ALTERNATIVES: usize = 256;

/// Marks a stretch that was downloaded. It always follows a hole.
pub const DOWNLOADED: &str = "\0\u{1}";

/// Shell text that gives back exactly these words.
pub fn quoted(words: &[String]) -> String {
    words.iter().map(|word| format!("'{}' ", word.replace('\'', r"'\''"))).collect()
}

/// Arguments being put together from a word's parts.
#[derive(Default)]
struct Fields {
    done: Vec<String>,
    open: Option<String>,
}

impl Fields {
    fn push(&mut self, text: &str) {
        self.open.get_or_insert_default().push_str(text);
    }

    fn push_each<'a>(&mut self, pieces: impl Iterator<Item = &'a str>, keep_empty: bool) {
        for (index, piece) in pieces.enumerate() {
            if index > 0 {
                self.done.extend(self.open.take());
            }
            if keep_empty || !piece.is_empty() {
                self.push(piece);
            }
        }
    }
}

/// Private stand-ins for the braces and commas that were not quoted.
const OPEN: char = '\u{fdd0}';
const COMMA: char = '\u{fdd1}';
const CLOSE: char = '\u{fdd2}';

impl Walker<'_> {
    /// The arguments that a word becomes.
    pub(super) fn fields(&mut self, word: &Word) -> Vec<String> {
        let fields = self.expand(word, true);
        if !fields.iter().any(|field| field.contains([OPEN, COMMA, CLOSE])) {
            return fields;
        }
        let spread: Vec<_> = fields.iter().flat_map(|field| self.braces(field)).collect();
        spread.iter().map(|field| self.tilde(field)).collect()
    }

    /// A word where nothing is split: an assignment, or a heredoc.
    pub(super) fn string(&mut self, word: &Word) -> String {
        self.expand(word, false).join(" ")
    }

    fn expand(&mut self, word: &Word, splits: bool) -> Vec<String> {
        let mut fields = Fields::default();
        let has_braces = splits && word.iter().any(|part| matches!(part, Part::Bare(t) if t.contains('{')));
        for (index, part) in word.iter().enumerate() {
            let (values, quoted) = match part {
                Part::Bare(text) => {
                    let text = if index == 0 { self.tilde(text) } else { text.clone() };
                    (vec![if has_braces { text.chars().map(stand_in).collect() } else { text }], true)
                }
                Part::Quoted(text) => (vec![text.clone()], true),
                Part::Parameter { name, modifier, quoted } => (self.modified(name, modifier), *quoted),
                Part::Output { list, quoted } => {
                    let output = self.subshell(|walker| walker.list(list, &Stream::Nothing));
                    let text = if output == Stream::Download { DOWNLOADED } else { output.text() };
                    (vec![text.trim_end_matches('\n').to_owned()], *quoted)
                }
                Part::Process { list, fed } => {
                    let input = if *fed { Stream::unknown() } else { Stream::Nothing };
                    let output = self.subshell(|walker| walker.list(list, &input));
                    let file = format!("/dev/fd/{}", 63 + self.written.len());
                    self.written.insert(file.clone().into(), output);
                    (vec![file], true)
                }
                Part::Computed(word) => {
                    self.string(word);
                    (vec![HOLE.into()], true)
                }
            };
            if !self.spend(values.iter().map(|value| value.len() + 24).sum()) {
                return Vec::new();
            }
            match quoted || !splits {
                true => fields.push_each(values.iter().map(String::as_str), true),
                false => fields.push_each(values.iter().flat_map(|v| v.split([' ', '\t', '\n'])), false),
            }
        }
        fields.done.extend(fields.open);
        fields.done
    }

    pub(super) fn tilde(&self, text: &str) -> String {
        let Some(rest) = text.strip_prefix('~') else { return text.to_owned() };
        let (user, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let home = &self.places.user_home;
        match user {
            "" => format!("{}{path}", home.display()),
            "+" => format!(".{path}"),
            "root" => format!("/root{path}"),
            _ => format!("{}{path}", home.with_file_name(user).display()),
        }
    }

    fn lookup(&mut self, name: &str) -> Option<Vec<String>> {
        if let Ok(position @ 1..) = name.parse::<usize>() {
            return Some(vec![self.variables.get("@")?.get(position - 1)?.clone()]);
        }
        if let Some(values) = self.variables.get(if name == "*" { "@" } else { name }) {
            let values = values.to_vec();
            return self.spend(values.iter().map(|value| value.len() + 24).sum()).then_some(values);
        }
        let home = self.places.user_home.display();
        let value = match name {
            "HOME" => home.to_string(),
            "XDG_CONFIG_HOME" => format!("{home}/.config"),
            "LODESTAR_HOME" => format!("{home}/.lodestar"),
            "USER" | "LOGNAME" => self.places.user_home.file_name()?.to_string_lossy().into_owned(),
            "PWD" => self.folders.first()?.clone(),
            "CLAUDE_PROJECT_DIR" => self.places.project.display().to_string(),
            "TMPDIR" => TEMPORARY.into(),
            "SHELL" | "BASH" => "/bin/bash".into(),
            "IFS" => " ".into(),
            _ => return None,
        };
        Some(vec![value])
    }

    pub(super) fn parameter(&mut self, name: &str) -> Vec<String> {
        self.lookup(name).unwrap_or_else(|| vec![HOLE.into()])
    }

    fn modified(&mut self, name: &str, modifier: &Word) -> Vec<String> {
        let modifier = self.string(modifier);
        let operator = modifier.strip_prefix(':').unwrap_or(&modifier);
        let values = self.lookup(name).filter(|values| modifier.is_empty() || values != &[""]);
        let cut = |value: &str| {
            let suffix = modifier.strip_prefix('%').and_then(|suffix| value.strip_suffix(suffix));
            let prefix = || value.strip_prefix(modifier.strip_prefix('#')?);
            let stem = || value.rsplit_once('.').filter(|_| modifier == "%.*").map(|(stem, _)| stem);
            suffix.or_else(prefix).or_else(stem).map_or(HOLE.into(), str::to_owned)
        };
        match (values, operator.strip_prefix(['-', '='])) {
            (None, Some(default)) => vec![self.tilde(default)],
            (None, None) => vec![HOLE.into()],
            (Some(values), Some(_)) => values,
            (Some(values), None) if matches!(operator, "" | "[@]" | "[*]") || operator.starts_with('?') => {
                values
            }
            (Some(values), None) => values.iter().map(|value| cut(value)).collect(),
        }
    }

    /// Spreads `a{b,c}`, innermost first. A range is a wildcard.
    fn braces(&mut self, field: &str) -> Vec<String> {
        let (mut pending, mut done) = (vec![field.to_owned()], Vec::new());
        while let Some(text) = pending.pop().filter(|text| self.spend(text.len())) {
            let Some((left, after)) = text.split_once(CLOSE) else {
                done.push(text.replace(OPEN, "{").replace(COMMA, ","));
                continue;
            };
            let Some((before, inside)) = left.rsplit_once(OPEN) else {
                pending.push(format!("{left}}}{after}"));
                continue;
            };
            if inside.contains(COMMA) && pending.len() + done.len() < MAX_ALTERNATIVES {
                pending.extend(inside.rsplit(COMMA).map(|choice| format!("{before}{choice}{after}")));
            } else if inside.contains(COMMA) {
                pending.push(format!("{before}{HOLE}{after}"));
            } else if inside.contains("..") {
                pending.push(format!("{before}?*{after}"));
            } else {
                pending.push(format!("{before}{{{inside}}}{after}"));
            }
        }
        done
    }
}

fn stand_in(c: char) -> char {
    match c {
        '{' => OPEN,
        ',' => COMMA,
        '}' => CLOSE,
        other => other,
    }
}
