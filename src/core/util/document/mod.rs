//! Files that people write: configs, policies, packs. One reader, so that every kind takes the
//! same encodings and fails with the same kind of message.

mod wording;

use std::io::Read as _;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use serde::de::DeserializeOwned;

use self::wording::{plain_yaml, suggest};
use super::json::{Fault, Json};
use super::text;

/// The largest config or policy file.
pub const MAX_BYTES: u64 = 8 << 20;

/// A file's text, and where it came from.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Document {
    pub path: PathBuf,
    pub text: String,
}

#[derive(Debug, thiserror::Error)]
pub enum DocumentError {
    #[error("{} does not exist", .0.display())]
    Missing(PathBuf),
    #[error("cannot read {}: {source}", .path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("{} is larger than the limit of {} MiB", .0.display(), .1 >> 20)]
    TooLarge(PathBuf, u64),
    #[error("{} is not UTF-8 or UTF-16 text; save it as UTF-8", .0.display())]
    NotText(PathBuf),
    #[error("{0}")]
    Invalid(Box<Mistake>),
}

/// Something wrong at one place in a file.
#[derive(Debug)]
pub struct Mistake {
    pub path: PathBuf,
    pub line: usize,
    pub column: usize,
    pub message: String,
    /// The line as it was written.
    pub source_line: String,
}

impl Mistake {
    /// The line and a caret under the place, each after a line break. A long line is left out: it
    /// may be a whole file, keys and all.
    pub fn excerpt(&self) -> String {
        let line = self.source_line.replace('\t', " ");
        if line.trim().is_empty() || line.len() > 160 {
            return String::new();
        }
        format!("\n  | {}\n  | {:>2$}", text::one_line(&line), "^", self.column.clamp(1, 160))
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}: {}", self.path.display(), self.line, self.column, text::one_line(&self.message))
    }
}

impl Document {
    /// Reads a file of up to [`MAX_BYTES`], with or without a byte order mark.
    pub fn read(path: &Path) -> Result<Self, DocumentError> {
        Self::read_up_to(path, MAX_BYTES)
    }

    /// Reads a file that an agent could have replaced. Opening a named pipe would wait for ever.
    pub fn read_ordinary(path: &Path) -> Result<Self, DocumentError> {
        if path.metadata().is_ok_and(|meta| !meta.is_file()) {
            let source = io::Error::other("it is not an ordinary file");
            return Err(DocumentError::Unreadable { path: path.to_owned(), source });
        }
        Self::read(path)
    }

    pub fn text_if_ordinary(path: &Path) -> Option<String> {
        Self::read_ordinary(path).ok().map(|file| file.text)
    }

    /// As [`Document::read`], for a kind of file with a limit of its own.
    pub fn read_up_to(path: &Path, limit: u64) -> Result<Self, DocumentError> {
        let mut bytes = Vec::with_capacity(4096);
        match fs::File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes)) {
            Ok(length) if length as u64 > limit => {
                return Err(DocumentError::TooLarge(path.to_owned(), limit));
            }
            Ok(_) => {}
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return Err(DocumentError::Missing(path.to_owned()));
            }
            Err(source) => return Err(DocumentError::Unreadable { path: path.to_owned(), source }),
        }
        match encoding_rs::UTF_8.decode(&bytes) {
            (text, _, false) => Ok(Self { path: path.to_owned(), text: text.into_owned() }),
            (_, _, true) => Err(DocumentError::NotText(path.to_owned())),
        }
    }

    /// Reads the text as YAML if the file's name says so, and otherwise as JSON.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, DocumentError> {
        // YAML reads an empty file as one that sets nothing, but it is more likely a save that failed.
        if self.text.trim().is_empty() {
            return Err(self.mistake(1, 1, "the file is empty"));
        }
        if self.is_yaml() { self.parse_yaml() } else { self.parse_json() }
    }

    pub fn is_yaml(&self) -> bool {
        let extension = self.path.extension().unwrap_or_default();
        extension.eq_ignore_ascii_case("yaml") || extension.eq_ignore_ascii_case("yml")
    }

    pub fn parse_json<T: DeserializeOwned>(&self) -> Result<T, DocumentError> {
        let value = serde_json::from_str(&self.text).map_err(|error| {
            let place = format!(" at line {} column {}", error.line(), error.column());
            let message = suggest(error.to_string().trim_end_matches(&place));
            match self.last_value_before(error.line(), error.column()) {
                Some(offset) if !error.is_eof() && !message.starts_with("missing key") => {
                    self.mistake_at(offset, message)
                }
                _ => self.mistake(error.line(), error.column(), message),
            }
        })?;
        // Of a repeated key, serde's maps would keep the last and drop the first without a word.
        match Json::parse(self.text.as_str()) {
            Err(error) if matches!(error.fault, Fault::RepeatedKey(_)) => {
                Err(self.mistake_at(error.offset, format!("{}; keep one", error.fault)))
            }
            _ => Ok(value),
        }
    }

    /// Where the last value ends, if the place is a closing bracket on a line of its own. The parser
    /// has reached that by the time it refuses the value.
    fn last_value_before(&self, line: usize, column: usize) -> Option<usize> {
        let start = self.text.split_inclusive('\n').take(line.checked_sub(1)?).map(str::len).sum();
        let (before, rest) = self.text.split_at_checked(start)?;
        let before = before.trim_end();
        matches!(rest.get(..column)?.trim(), "}" | "]")
            .then(|| before.floor_char_boundary(before.len().saturating_sub(1)))
    }

    pub fn parse_yaml<T: DeserializeOwned>(&self) -> Result<T, DocumentError> {
        // Its own budget would refuse a plain file that is well within ours. Aliases stay bounded.
        let budget = serde_saphyr::budget! { max_events: usize::MAX, max_nodes: MAX_BYTES as usize };
        // Otherwise `country: no` would be a boolean.
        let options = serde_saphyr::options! { strict_booleans: true, budget: budget };
        serde_saphyr::from_str_with_options(&self.text, options).map_err(|error| {
            let (line, column) =
                error.location().map_or((1, 1), |at| (at.line() as usize, at.column() as usize));
            let place = format!(" at line {line}, column {column}");
            let start: usize =
                self.text.split_inclusive('\n').take(line.saturating_sub(1)).map(str::len).sum();
            let own = self.text.get(start..).unwrap_or_default().chars().take(column.saturating_sub(1));
            let (before, after) = self.text.split_at(start + own.map(char::len_utf8).sum::<usize>());
            let message = error.without_snippet().to_string();
            self.mistake(line, column, plain_yaml(message.trim_end_matches(&place), before, after))
        })
    }

    /// An error at a byte offset of the text.
    pub fn mistake_at(&self, offset: usize, message: impl Into<String>) -> DocumentError {
        let before = self.text.get(..offset).unwrap_or_default();
        let column = before.rsplit('\n').next().map_or(0, |line| line.chars().count());
        self.mistake(before.matches('\n').count() + 1, column + 1, message)
    }

    /// An error at a line and column, both counted from 1.
    pub fn mistake(&self, line: usize, column: usize, message: impl Into<String>) -> DocumentError {
        let source_line = self.text.lines().nth(line.saturating_sub(1)).unwrap_or_default().to_owned();
        let (path, mut message) = (self.path.clone(), message.into());
        if source_line.contains('\u{a0}') {
            message.push_str(" (this line has a no-break space, which does not count as a space)");
        }
        DocumentError::Invalid(Box::new(Mistake { path, line: line.max(1), column, message, source_line }))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::core::model::Grade;

    fn error(name: &str, text: &str) -> String {
        let document = Document { path: name.into(), text: text.into() };
        document.parse::<BTreeMap<String, Grade>>().unwrap_err().to_string()
    }

    #[test]
    fn a_slip_is_placed_and_the_right_word_suggested() {
        assert_eq!(
            error("a.json", "{\"t\": {\n\"sandbx\": \"read\"}}"),
            "a.json:2:8: unknown key `sandbx`; did you mean `sandbox`?"
        );
        assert_eq!(
            error("a.YAML", "t:\n  sandbox: Read\n"),
            "a.YAML:2:12: unknown value `Read`; did you mean `read`?"
        );
    }

    #[test]
    fn a_bad_value_that_comes_last_is_placed_on_its_own_line() {
        let message = error("a.json", "{\"t\": {\r\n  \"required_trust_level\": 9\r\n  }\r\n}");
        assert!(message.starts_with("a.json:2:27: "), "{message}");
    }

    #[test]
    fn yaml_that_nests_too_deep_is_refused_by_the_limit() {
        let document = Document { path: "a.yaml".into(), text: "[".repeat(65) + &"]".repeat(65) };
        let message = document.parse::<serde_json::Value>().unwrap_err().to_string();
        assert!(message.contains("limit of 64 levels"), "{message}");
    }

    #[test]
    fn a_no_break_space_is_named() {
        assert!(error("a.yaml", "t:\u{a0}{}\n").contains("no-break space"));
    }

    #[test]
    fn an_empty_file_is_an_error_in_yaml_too() {
        assert_eq!(error("a.yaml", "\n"), "a.yaml:1:1: the file is empty");
    }

    #[test]
    fn a_repeated_key_is_an_error_even_in_a_map() {
        let grade = r#"{"required_trust_level": 0, "reversibility": "reversible", "sandbox": "read"}"#;
        let message = error("a.json", &format!("{{\"t\": {grade},\n \"t\": {grade}}}"));
        assert_eq!(message, "a.json:2:2: the key \"t\" is repeated; keep one");
    }

    #[test]
    fn a_byte_order_mark_changes_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.json");
        let utf16: Vec<u8> = "\u{feff}[\"é\"]".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["\u{feff}[\"é\"]".as_bytes(), &utf16] {
            fs::write(&path, bytes).unwrap();
            assert_eq!(Document::read(&path).unwrap().text, "[\"é\"]");
        }
    }
}
