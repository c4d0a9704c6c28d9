//! From words to arguments. Wildcards stay as written, for `files` to work out.

use super::parameter::Position;
use super::{Stream, Walker};
use crate::core::shell::syntax::{HOLE, List, MAX_PIECES, Part, is_name};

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
            if self.done.len() > MAX_PIECES {
                return;
            }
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

/// What a word is expanded for.
#[derive(Clone, Copy, PartialEq)]
enum Purpose {
    Program,
    Arguments,
    /// Nothing is split.
    Text,
}

impl Walker<'_> {
    /// The arguments that a word becomes.
    pub(super) fn fields(&mut self, word: &[Part]) -> Vec<String> {
        self.fields_for(word, Purpose::Arguments)
    }

    /// The same, for a command's first word.
    pub(super) fn program_fields(&mut self, word: &[Part]) -> Vec<String> {
        self.fields_for(word, Purpose::Program)
    }

    /// A word where nothing is split: an assignment, or a heredoc.
    pub(super) fn string(&mut self, word: &[Part]) -> String {
        self.expand(word, Purpose::Text).join(" ")
    }

    fn fields_for(&mut self, word: &[Part], purpose: Purpose) -> Vec<String> {
        let mut fields = self.expand(word, purpose);
        if fields.iter().any(|field| field.contains([OPEN, COMMA, CLOSE])) {
            let spread: Vec<_> = fields.iter().flat_map(|field| self.braces(field)).collect();
            fields = spread.iter().map(|field| self.home(field)).collect();
            if fields.contains(&String::new()) && !self.as_zsh() {
                fields.retain(|field| !field.is_empty());
            }
        }
        if fields.iter().any(|field| field.contains(['*', '?']))
            && self.has_dotglob()
            && self.or_else("dotglob")
        {
            fields = fields.iter().map(|field| hidden(field)).collect();
        }
        self.expanded += fields.len();
        if !self.can_hold(self.expanded) {
            return Vec::new();
        }
        fields
    }

    fn expand(&mut self, word: &[Part], purpose: Purpose) -> Vec<String> {
        let (mut fields, mut is_continued) = (Fields::default(), false);
        let splits = purpose != Purpose::Text;
        let has_braces = splits && word.iter().any(|part| matches!(part, Part::Bare(t) if t.contains('{')));
        for (index, part) in word.iter().enumerate() {
            let next = word.get(index + 1);
            let (values, quoted) = match part {
                Part::Bare(_) | Part::Quoted(_) if std::mem::take(&mut is_continued) => {
                    (vec![self.lost()], true)
                }
                Part::Bare(text) => {
                    let text = self.bare(text, index == 0, next.is_none(), purpose);
                    (vec![if has_braces { text.chars().map(stand_in).collect() } else { text }], true)
                }
                Part::Quoted(text) => (vec![text.clone()], true),
                Part::Parameter { name, modifier, braced, quoted } => {
                    let is_program = purpose == Purpose::Program;
                    let mut values = self.modified(name, modifier, Position { quoted: *quoted, is_program });
                    if !splits && values.len() > 1 && self.separators() != " \t\n" {
                        values = vec![self.lost()];
                    }
                    if !braced && next.is_some_and(|next| may_continue(name, next)) && self.as_zsh() {
                        (values, is_continued) = (vec![self.lost()], true);
                    }
                    // zsh splits no variable. A program whose name has blanks would not be found.
                    if splits && !quoted && !is_program && self.would_split(&values) && self.as_zsh() {
                        values.retain(|value| !value.is_empty());
                        (values, true)
                    } else {
                        (values, *quoted)
                    }
                }
                Part::Output { list, quoted } => (vec![self.substitute(list)], *quoted),
                Part::Process { list, fed } => {
                    let input = if *fed { Stream::unknown() } else { self.input.clone() };
                    let output = self.captured(list, &input);
                    let file = format!("/dev/fd/{}", 63 + self.written.len());
                    self.written.insert(file.clone().into(), output);
                    (vec![file], true)
                }
                Part::Arithmetic(word) => {
                    let sum = self.string(word);
                    self.arithmetic(&sum);
                    (vec![HOLE.into()], true)
                }
            };
            if !self.spend(values.iter().map(|value| value.len() + 24).sum()) {
                return Vec::new();
            }
            match quoted || !splits {
                true => fields.push_each(values.iter().map(String::as_str), true),
                false => self.split(&values, &mut fields),
            }
        }
        fields.done.extend(fields.open);
        fields.done
    }

    fn would_split(&mut self, values: &[String]) -> bool {
        let separators = self.separators();
        values.iter().any(|value| separators.contains(HOLE) || value.contains(|c| separators.contains(c)))
    }

    /// Splitting is exact at blanks, and at other separators where they leave no empty field.
    fn split(&mut self, values: &[String], fields: &mut Fields) {
        let separators = self.separators();
        let is_separator = |c| c != HOLE && separators.contains(c);
        let pieces = || values.iter().flat_map(|value| value.split(is_separator));
        let has_others =
            values.iter().any(|value| value.contains(|c: char| is_separator(c) && !c.is_whitespace()));
        let is_unclear = separators.contains(HOLE) || (has_others && pieces().any(str::is_empty));
        match is_unclear && self.or_else("the splitting") {
            true => fields.push(&self.lost()),
            false => fields.push_each(pieces(), false),
        }
    }

    fn captured(&mut self, list: &List, input: &Stream) -> Stream {
        let was_piped = std::mem::replace(&mut self.is_piped, true);
        let output = self.subshell(|walker| walker.list(list, input));
        self.is_piped = was_piped;
        output
    }

    /// Where it is not sure what is printed, the text may be all of it, one line, or anything.
    fn substitute(&mut self, list: &List) -> String {
        let doubts = self.doubts;
        let output = self.captured(list, &self.input.clone());
        let is_doubtful = std::mem::replace(&mut self.doubts, doubts) > doubts;
        let text = if output == Stream::Download { DOWNLOADED } else { output.text() }.trim_end_matches('\n');
        if !is_doubtful
            || text.starts_with(DOWNLOADED)
            || text.lines().all(|line| line.contains('*')) && !text.is_empty()
        {
            return text.to_owned();
        }
        let lines = text.lines().filter(|line| *line != text).take(4);
        let texts = [text].into_iter().chain(lines).map(Some).chain([None]).collect();
        match self.choose(&format!("{:p}", list.as_ptr()), texts).flatten() {
            Some(text) => text.to_owned(),
            None => self.lost(),
        }
    }

    /// Unquoted text with each `~` that the shell expands: at the start of a word, and after the `=` or a
    /// `:` of an assignment. To Bash, an argument that looks like an assignment is one.
    fn bare(&mut self, text: &str, is_first: bool, is_last: bool, purpose: Purpose) -> String {
        if !text.contains('~') {
            return text.to_owned();
        }
        let named =
            text.split_once('=').filter(|(name, _)| is_first && purpose != Purpose::Text && is_name(name));
        let (mut out, value) = match named {
            Some((name, value)) if !self.as_zsh() => (format!("{name}="), value),
            _ => (String::new(), text),
        };
        let is_list = purpose == Purpose::Text || !out.is_empty();
        let pieces: Vec<_> = value.split_inclusive(|c| is_list && c == ':').collect();
        for (index, piece) in pieces.iter().enumerate() {
            let (path, colon) = piece.strip_suffix(':').map_or((*piece, ""), |path| (path, ":"));
            let is_whole = path.contains('/') || index + 1 < pieces.len() || !colon.is_empty() || is_last;
            match (index > 0 || is_first, is_whole) {
                (true, true) => out.push_str(&self.home(path)),
                // zsh takes what is quoted or substituted after it as a user's name, or as the path.
                (true, false) if path.starts_with('~') && self.as_zsh() => out.push_str(&self.lost()),
                _ => out.push_str(path),
            }
            out.push_str(colon);
        }
        out
    }

    /// As [`Self::tilde`], by the shell's own variables.
    fn home(&mut self, text: &str) -> String {
        let Some(rest) = text.strip_prefix('~') else { return text.to_owned() };
        let (user, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let folder = match user {
            "" => self.parameter("HOME"),
            "+" => self.parameter("PWD"),
            "-" => self.parameter("OLDPWD"),
            _ if user.starts_with(char::is_alphabetic) => return self.tilde(text),
            _ => Vec::new(),
        };
        folder.into_iter().next().unwrap_or_else(|| self.lost()) + path
    }

    /// A path that a program is given, with its `~` expanded.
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

/// Whether what follows `$name` may be a part of it: zsh's index or modifier, more digits, or braces, which
/// Bash spreads first.
fn may_continue(name: &str, next: &Part) -> bool {
    let (Part::Bare(text) | Part::Quoted(text)) = next else { return false };
    text.starts_with('[')
        || text
            .strip_prefix(':')
            .is_some_and(|rest| rest.starts_with(|c| "aAcefFghlpPqQrsStuwWx&".contains(c)))
        || (matches!(next, Part::Bare(_)) && text.starts_with('{'))
        || (!is_name(name) && text.starts_with(char::is_alphanumeric))
}

/// The pattern for the hidden files that `pattern` would match, if wildcards matched them.
fn hidden(pattern: &str) -> String {
    let (folder, name) = pattern.split_at(pattern.rfind('/').map_or(0, |at| at + 1));
    let dot = if name.starts_with('*') { "." } else { "" };
    match name.strip_prefix('?') {
        Some(rest) => format!("{folder}.{rest}"),
        None => format!("{folder}{dot}{name}"),
    }
}
