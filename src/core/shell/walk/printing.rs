//! The commands whose output can be told from their arguments.

use super::files::TEMPORARY;
use super::{Stream, Walker};
use crate::core::shell::MAX_BYTES;
use crate::core::shell::syntax::{self, HOLE};

impl Walker<'_> {
    /// The output, if `name` is one of them.
    pub(super) fn printed(&mut self, name: &str, words: &[String]) -> Option<Stream> {
        let operands = words.strip_prefix(&["--".to_owned()]).unwrap_or(words);
        let line = match (name, operands) {
            ("echo", _) => return Some(Stream::of(self.echo(words))),
            ("printf", _) => return Some(Stream::of(self.printf(operands))),
            ("pwd", []) => self.choose("PWD", self.folders.clone())?,
            ("pwd", _) => {
                let folder = self.choose("PWD", self.folders.clone())?;
                crate::core::util::paths::real(folder.as_ref()).to_string_lossy().into_owned()
            }
            ("mktemp", _) => self.temporary(words),
            ("dirname", [path]) => match path.trim_end_matches('/').rsplit_once('/') {
                Some((folder, _)) if !folder.trim_end_matches('/').is_empty() => folder.trim_end_matches('/'),
                _ if path.starts_with('/') => "/",
                _ if path.contains(HOLE) => "\0",
                _ => ".",
            }
            .to_owned(),
            ("basename", [path]) => path.split('/').rfind(|name| !name.is_empty()).unwrap_or(path).to_owned(),
            _ => return None,
        };
        Some(Stream::of(line + "\n"))
    }

    fn echo(&mut self, words: &[String]) -> String {
        let is_option = |word: &&String| {
            word.strip_prefix('-').is_some_and(|it| !it.is_empty() && it.chars().all(|c| "neE".contains(c)))
        };
        let options: Vec<_> = words.iter().take_while(is_option).map(String::as_str).collect();
        let mut words = words.get(options.len()..).unwrap_or_default();
        if let [dash, rest @ ..] = words
            && dash == "-"
            && self.as_zsh()
        {
            words = rest;
        }
        let (options, text) = (options.concat(), words.join(" "));
        // Without an option, zsh and dash read escapes and Bash does not.
        let is_told = options.contains('e') && !options.contains('E');
        let text =
            if text.contains('\\') && (is_told || self.as_zsh()) { self.unescaped(&text) } else { text };
        text + if options.contains('n') { "" } else { "\n" }
    }

    /// Shells differ over escapes with digits or quotes, and `\c` ends the output.
    fn unescaped(&mut self, text: &str) -> String {
        let is_unclear = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit() || "c'\"".contains(c));
        let clear = syntax::unescape(text);
        if text.split('\\').skip(1).any(is_unclear) && self.or_else("an escape") {
            self.lost()
        } else {
            clear
        }
    }

    /// Only `%s` and `%b` are worked out.
    pub(super) fn printf(&mut self, words: &[String]) -> String {
        let Some((format, values)) = words.split_first() else { return String::new() };
        let format = self.unescaped(format);
        let (mut out, mut values) = (String::new(), values.iter().peekable());
        loop {
            let (mut rest, left) = (format.as_str(), values.len());
            while let Some((before, after)) = rest.split_once('%') {
                let end = after.find(|c: char| c.is_ascii_alphabetic() || c == '%');
                let (conversion, after) = after.split_at(end.map_or(after.len(), |end| end + 1));
                let value = values.next_if(|_| conversion != "%").map_or("", String::as_str);
                out.push_str(before);
                match conversion {
                    "%" => out.push('%'),
                    "s" => out.push_str(value),
                    "b" => out.push_str(&self.unescaped(value)),
                    _ => out.push_str(&self.lost()),
                }
                // It assigns to the variable that its value names.
                if conversion.ends_with('n') {
                    self.variables.lose_all();
                }
                rest = after;
            }
            out.push_str(rest);
            if values.len() == 0 || values.len() == left {
                return out;
            }
            if out.len() > MAX_BYTES || !self.spend(format.len()) {
                return out + &self.lost();
            }
        }
    }

    fn temporary(&mut self, words: &[String]) -> String {
        let in_folder = words.iter().skip_while(|word| *word != "-p").nth(1).map(String::as_str);
        let template = words.last().filter(|word| word.contains("XXX") && word.contains('/'));
        let fresh = || format!("{}/tmp.{}", in_folder.unwrap_or(TEMPORARY), self.made.len());
        let path = template.cloned().unwrap_or_else(fresh);
        self.made.insert(self.likeliest(&path));
        // Where it is told nothing but to make a folder, it is taken to succeed.
        match words == ["-d"] {
            true => self.cannot_fail(),
            false => self.disturbed.push((self.likeliest(&path), false)),
        }
        path
    }
}
