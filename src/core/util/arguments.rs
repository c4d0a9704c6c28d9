//! What an argument is for, as far as its key tells.

use super::json::Node;
use super::pattern::levelled;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A file or folder.
    Path,
    /// The folder that the call's other paths may be relative to.
    Base,
    /// What is copied or moved.
    Source,
    /// Where it goes.
    Destination,
    /// A URL or a host.
    Address,
    /// What a file holds, or is to hold.
    Content,
    /// Words for people, or for a search.
    Prose,
    /// Text that the tool runs.
    Code,
    /// The key says nothing.
    Other,
}

impl Role {
    /// The role of the value under `key`, in any letter case, with or without `_` and `-`.
    pub fn of(key: &str) -> Self {
        let mut word = levelled(key);
        if word.contains(['_', '-']) {
            word.to_mut().retain(|c| c != '_' && c != '-');
        }
        let word = word.strip_suffix('s').unwrap_or(&word);
        Self::of_word(word).unwrap_or_else(|| Self::of_ending(word))
    }

    /// The role of a [leaf](super::json::Leaf), from its key.
    pub fn under(key: Option<Node<'_>>) -> Self {
        key.and_then(Node::text).map_or(Self::Other, |key| Self::of(&key))
    }

    /// Words are in the singular: a last `s` has been dropped.
    fn of_word(word: &str) -> Option<Self> {
        Some(match word {
            "path" | "file" | "filepath" | "target" => Self::Path,
            "cwd" | "workdir" | "workingdir" | "workingdirectory" | "repopath" | "basedir" => Self::Base,
            "source" | "src" | "sourcepath" | "srcpath" | "oldpath" | "frompath" | "sourcedir" => {
                Self::Source
            }
            "destination" | "dest" | "dst" | "destinationpath" | "destpath" | "newpath" | "topath" => {
                Self::Destination
            }
            "ip" | "ipaddres" | "origin" | "server" | "proxy" => Self::Address,
            "oldstring" | "newstring" | "oldstr" | "newstr" | "oldtext" | "newtext" | "filetext"
            | "newsource" | "patch" | "diff" | "replacement" => Self::Content,
            "title" | "subject" | "summary" | "note" | "thought" | "observation" | "reason" | "prompt"
            | "q" | "regex" | "glob" | "selector" | "element" | "xpath" | "jsonpath" => Self::Prose,
            "cmd" | "code" | "sql" | "function" | "expression" => Self::Code,
            _ if word.ends_with("profile") || word == "ghost" || word == "curl" => Self::Other,
            _ => return None,
        })
    }

    fn of_ending(word: &str) -> Self {
        const ENDINGS: [(Role, &[&str]); 5] = [
            (Role::Content, &["content"]),
            (Role::Path, &["path", "file", "filename", "dir", "directory", "directorie", "folder"]),
            (Role::Address, &["url", "uri", "host", "hostname", "domain", "endpoint", "href", "link"]),
            (Role::Prose, &["text", "body", "message", "description", "comment", "pattern", "query"]),
            (Role::Code, &["command", "script"]),
        ];
        let found = ENDINGS.iter().find(|(_, endings)| endings.iter().any(|ending| word.ends_with(ending)));
        found.map_or(Self::Other, |(role, _)| *role)
    }

    /// Whether the value is free text, which may mention a path or host without naming one.
    pub fn is_text(self) -> bool {
        matches!(self, Self::Content | Self::Prose | Self::Code)
    }
}

/// Whether an argument says which files a search or a read takes in, as `glob` and `includePattern` do.
pub fn is_glob_key(key: &str) -> bool {
    let key = levelled(key).replace(['_', '-'], "");
    let word = key.strip_suffix('s').unwrap_or(&key);
    let endings =
        ["glob", "globpattern", "include", "includepattern", "filepattern", "filestoinclude", "filemask"];
    !word.contains("exclude") && endings.iter().any(|ending| word.ends_with(ending))
}

/// Whether a call's arguments meet a condition: `key`, which must be there, or `key=one|other`.
pub fn meet(arguments: Node<'_>, condition: &str) -> bool {
    let Some((key, values)) = condition.split_once('=') else { return arguments.get(condition).is_some() };
    arguments
        .get(key)
        .is_some_and(|given| values.split('|').any(|value| given.is(value) || given.raw() == value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_known_in_any_style() {
        for key in ["path", "PATHS", "file_path", "notebookPath", "output-dir", "directories", "FileName"] {
            assert_eq!(Role::of(key), Role::Path, "{key}");
        }
        assert_eq!(Role::of("\u{17f}ource"), Role::Source);
        assert_eq!(Role::of("webhook_url"), Role::Address);
        assert_eq!(Role::of("aws_profile"), Role::Other);
        assert!(
            ["content", "oldText", "xpath", "commit_message"].into_iter().all(|key| Role::of(key).is_text())
        );
    }
}
