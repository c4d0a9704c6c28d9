//! A git config file, read as git reads it, and edited without disturbing the rest of it.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::str::CharIndices;

use crate::core::util::git::{login_in_header, without_credentials};

/// Of all keys together. Each repeats its section's name, so a small file could fill the memory.
const MAX_KEYS: usize = 16 << 20;

/// Each key's values, in order. A key is `section.name` or `section.subsection.name`, in lower case but
/// for the subsection. `None` is a switch that is given no value.
pub type Settings = BTreeMap<String, Vec<Option<String>>>;

#[derive(Clone, Debug, Default)]
pub struct GitConfig(Vec<Part>);

/// A stretch of the file: the space before something, and that thing, but not the end of its line.
#[derive(Clone, Debug)]
struct Part {
    text: String,
    /// The section that it opens or is in.
    section: String,
    kind: Kind,
}

#[derive(Clone, Debug, PartialEq)]
enum Kind {
    Header,
    Setting(String, Option<String>),
    Other,
}

impl GitConfig {
    /// `None` if git would refuse it, or its keys are past the limit.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text).replace("\r\n", "\n");
        let mut reader = Reader(text.char_indices().peekable());
        let (mut parts, mut section, mut start) = (Vec::new(), String::new(), 0);
        let mut room = MAX_KEYS;
        while start < text.len() {
            reader.take(|c| is_space(c) || c == '\n');
            let kind = match reader.peek() {
                Some('[') => {
                    section = reader.header()?;
                    Kind::Header
                }
                Some('#' | ';') | None => {
                    reader.take(|c| c != '\n');
                    Kind::Other
                }
                Some(first) if first.is_ascii_alphabetic() && !section.is_empty() => {
                    let name = reader.take(is_in_name).to_ascii_lowercase();
                    Kind::Setting(format!("{section}.{name}"), reader.value()?)
                }
                Some(_) => return None,
            };
            room = room.checked_sub(section.len())?;
            let end = reader.0.peek().map_or(text.len(), |(at, _)| *at);
            parts.push(Part { text: text.get(start..end)?.to_owned(), section: section.clone(), kind });
            start = end;
        }
        (!text.contains('\0')).then_some(Self(parts))
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.0.iter().filter_map(|part| match &part.kind {
            Kind::Setting(key, value) => Some((key.as_str(), value.as_deref())),
            Kind::Header | Kind::Other => None,
        })
    }

    pub fn settings(&self) -> Settings {
        let mut settings = Settings::new();
        for (key, value) in self.entries() {
            settings.entry(key.to_owned()).or_default().push(value.map(str::to_owned));
        }
        settings
    }

    /// Its settings as commands see them: with no login in an address, and no header that signs in. The broker
    /// lends those.
    pub fn without_logins(&self) -> Settings {
        let mut settings = Settings::new();
        for (key, value) in self.entries().filter(|(key, value)| login_in_header(key, *value).is_none()) {
            let base = key.strip_prefix("url.").and_then(|rest| rest.rsplit_once('.'));
            let key = base
                .map_or(key.to_owned(), |(base, name)| format!("url.{}.{name}", without_credentials(base)));
            settings.entry(key).or_default().push(value.map(without_credentials));
        }
        settings
    }

    /// The text in which each key of `changes` has those values. It is read back, so that nothing in a key
    /// or a value can have become another setting; `None` if it does not say just what was meant.
    pub fn with(&self, changes: &Settings) -> Option<String> {
        let is_changed =
            |part: &Part| matches!(&part.kind, Kind::Setting(key, _) if changes.contains_key(key));
        let mut parts: Vec<_> = self.0.iter().filter(|part| !is_changed(part)).cloned().collect();
        let tail = parts.pop_if(|part| part.text.trim().is_empty());
        for (key, values) in changes {
            let section = key.rsplit_once('.')?.0;
            let is_within = |part: &Part| part.section == section && part.kind != Kind::Other;
            let added = values.iter().map(|value| Part::setting(key, value.as_deref()));
            match parts.iter().rposition(is_within) {
                Some(last) => drop(parts.splice(last + 1..last + 1, added)),
                None => parts.extend([Part::header(section)].into_iter().chain(added)),
            }
            if parts.iter().all(|part| !is_within(part) || part.kind == Kind::Header) {
                parts.retain(|part| !is_within(part));
            }
        }
        let text = Self(parts).text() + tail.as_ref().map_or("\n", |tail| &tail.text);
        let mut meant = self.settings();
        meant.extend(changes.clone());
        meant.retain(|_, values| !values.is_empty());
        (Self::parse(&text)?.settings() == meant).then_some(text)
    }

    /// A file that has these settings, in this order, and nothing else.
    pub fn text_of(entries: impl IntoIterator<Item = (String, Option<String>)>) -> String {
        let mut parts: Vec<Part> = Vec::new();
        for (key, value) in entries {
            let setting = Part::setting(&key, value.as_deref());
            if parts.last().is_none_or(|last| last.section != setting.section) {
                parts.push(Part::header(&setting.section));
            }
            parts.push(setting);
        }
        Self(parts).text() + "\n"
    }

    fn text(&self) -> String {
        self.0.iter().map(|part| part.text.as_str()).collect::<String>().trim_start_matches('\n').to_owned()
    }
}

/// The keys that differ, each with its values in `after`.
pub fn changes(before: &Settings, after: &Settings) -> Settings {
    let differing = before.keys().chain(after.keys()).filter(|key| before.get(*key) != after.get(*key));
    differing.map(|key| (key.clone(), after.get(key).cloned().unwrap_or_default())).collect()
}

impl Part {
    fn header(section: &str) -> Self {
        let text = match section.split_once('.') {
            Some((name, subsection)) => format!("\n[{name} \"{}\"]", escaped(subsection)),
            None => format!("\n[{section}]"),
        };
        Self { text, section: section.to_owned(), kind: Kind::Header }
    }

    fn setting(key: &str, value: Option<&str>) -> Self {
        let (section, name) = key.rsplit_once('.').unwrap_or_default();
        let text = match value.map(|value| escaped(value).replace('\n', "\\n").replace('\t', "\\t")) {
            Some(value) if value.trim() != value || value.contains(['#', ';', '\r']) => {
                format!("\n\t{name} = \"{value}\"")
            }
            Some(value) => format!("\n\t{name} = {value}"),
            None => format!("\n\t{name}"),
        };
        Self {
            text,
            section: section.to_owned(),
            kind: Kind::Setting(key.to_owned(), value.map(str::to_owned)),
        }
    }
}

fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

fn is_space(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r')
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-'
}

struct Reader<'a>(Peekable<CharIndices<'a>>);

impl Reader<'_> {
    fn peek(&mut self) -> Option<char> {
        self.0.peek().map(|(_, c)| *c)
    }

    fn next_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        self.0.next_if(|(_, c)| wanted(*c)).map(|(_, c)| c)
    }

    fn next_in_line(&mut self) -> Option<char> {
        self.next_if(|c| c != '\n')
    }

    fn take(&mut self, wanted: impl Fn(char) -> bool) -> String {
        std::iter::from_fn(|| self.next_if(&wanted)).collect()
    }

    fn header(&mut self) -> Option<String> {
        self.next_in_line();
        let mut section = self.take(|c| is_in_name(c) || c == '.').to_ascii_lowercase();
        if !self.take(is_space).is_empty() {
            self.next_if(|c| c == '"')?;
            section.push('.');
            loop {
                match self.next_in_line()? {
                    '"' => break,
                    '\\' => section.push(self.next_in_line()?),
                    other => section.push(other),
                }
            }
        }
        self.next_if(|c| c == ']').and(Some(section).filter(|section| !section.is_empty()))
    }

    /// What follows a setting's name.
    fn value(&mut self) -> Option<Option<String>> {
        self.take(|c| matches!(c, ' ' | '\t'));
        match self.next_in_line() {
            None => return Some(None),
            Some('=') => {}
            Some(_) => return None,
        }
        let (mut value, mut space, mut is_quoted) = (String::new(), String::new(), false);
        while let Some(next) = self.next_in_line() {
            if !is_quoted && is_space(next) {
                space.extend((!value.is_empty()).then_some(next));
                continue;
            }
            if !is_quoted && matches!(next, '#' | ';') {
                self.take(|c| c != '\n');
                break;
            }
            value.push_str(&std::mem::take(&mut space));
            match next {
                '"' => is_quoted = !is_quoted,
                '\\' => match self.next_if(|_| true) {
                    Some('\n') | None => {}
                    Some('n') => value.push('\n'),
                    Some('t') => value.push('\t'),
                    Some('b') => value.push('\u{8}'),
                    Some(itself @ ('\\' | '"')) => value.push(itself),
                    Some(_) => return None,
                },
                other => value.push(other),
            }
        }
        (!is_quoted).then_some(Some(value))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// What git itself reads in a text, unless it refuses it.
    fn by_git(text: &str) -> Option<Vec<(String, Option<String>)>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        let mut git = std::process::Command::new("git");
        let listed =
            git.current_dir("/").args(["config", "-z", "--list", "-f"]).arg(file.path()).output().unwrap();
        let entry = |item: &str| match item.split_once('\n') {
            Some((key, value)) => (key.to_owned(), Some(value.to_owned())),
            None => (item.to_owned(), None),
        };
        let text = String::from_utf8(listed.stdout).unwrap();
        listed.status.success().then(|| text.split_terminator('\0').map(entry).collect())
    }

    fn one(key: &str, values: &[&str]) -> Settings {
        [(key.to_owned(), values.iter().map(|value| Some((*value).to_owned())).collect())].into()
    }

    #[test]
    fn a_long_section_name_is_not_repeated_without_end() {
        let with_keys = |count| format!("[a \"{}\"]\n{}", "b".repeat(1 << 16), "c\n".repeat(count));
        assert!(GitConfig::parse(&with_keys(9)).is_some() && GitConfig::parse(&with_keys(1 << 16)).is_none());
    }

    #[test]
    fn an_edit_leaves_the_rest_as_it_was_written() {
        let text =
            "# mine\n[Core] bare=false ; so\n\n[branch \"a\"]\n\tremote = origin\n[user]\n  name = x\n";
        let edited = |changes| GitConfig::parse(text).unwrap().with(&changes).unwrap();
        assert_eq!(
            edited(one("branch.a.remote", &[])),
            "# mine\n[Core] bare=false ; so\n[user]\n  name = x\n"
        );
        assert_eq!(edited(one("user.email", &["e"])), format!("{text}\temail = e\n"));
        assert_eq!(edited(one("remote.A.b.url", &["#"])), format!("{text}[remote \"A.b\"]\n\turl = \"#\"\n"));
        assert_eq!(
            GitConfig::default().with(&one("branch.a\"]\n[core]\npager=x\n[b \".merge", &["m"])),
            None
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn what_is_read_is_what_git_reads(
            text in r##"\[a\](\[[aB.]{1,2}( "(b|\\"|\]){0,2}")?\]|\n|\r\n| |#|;|\nk|\nK2 ?=(v|"|\\\n|\\n|\\| |#|\[c\]){0,5}){0,6}"##,
        ) {
            let read = GitConfig::parse(&text).map(|config| {
                config.entries().map(|(key, value)| (key.to_owned(), value.map(str::to_owned))).collect::<Vec<_>>()
            });
            prop_assert_eq!(read, by_git(&text));
        }

        #[test]
        fn git_reads_a_value_as_it_was_set(subsection in r#"[a.\\"\] ]{1,4}"#, value in r##"[a \t\n\\"#;\[\]=]{0,8}"##) {
            let key = format!("branch.{subsection}.merge");
            let text = GitConfig::default().with(&one(&key, &[&value])).unwrap();
            prop_assert_eq!(by_git(&text), Some(vec![(key, Some(value))]));
        }
    }
}
