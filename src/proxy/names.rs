//! The names that the agent sees. A name depends only on the server and the tool that it stands for,
//! so adding a server renames nothing unless two would otherwise be the same.

use std::collections::HashMap;

use crate::core::config::ToolNames;
use crate::core::model::{Digest, ServerName, ToolName};

/// Clients take 64 characters at most, and put their own prefix in front.
const MAX_LENGTH: usize = 48;
const HASH_LENGTH: usize = 8;

/// The name under which a server's tool or prompt is shown, when it clashes with no other.
pub fn shown_name(style: ToolNames, server: &ServerName, own: &str) -> String {
    match style {
        ToolNames::Original => own.to_owned(),
        ToolNames::Dotted => ToolName::mcp(server, own).to_string(),
        ToolNames::Prefixed => {
            let plain = format!("{server}__{own}");
            if plain.len() <= MAX_LENGTH && plain.chars().all(is_accepted) {
                plain
            } else {
                hashed(server, own)
            }
        }
    }
}

/// A distinct name for each entry. Entries that clash all give up the name, since whichever kept it
/// would get the calls meant for the other.
pub(super) fn distinct_names(style: ToolNames, entries: &[(&ServerName, &str)]) -> Vec<String> {
    let mut names: Vec<_> = entries.iter().map(|(server, own)| shown_name(style, server, own)).collect();
    let prefixed = |server: &ServerName, own: &str| shown_name(ToolNames::Prefixed, server, own);
    for rename in [prefixed, hashed] {
        let mut uses = HashMap::<String, usize>::new();
        names.iter().for_each(|name| *uses.entry(name.clone()).or_default() += 1);
        for (name, (server, own)) in names.iter_mut().zip(entries) {
            if uses.get(name).is_some_and(|&count| count > 1) {
                *name = rename(server, own);
            }
        }
    }
    names
}

fn hashed(server: &ServerName, own: &str) -> String {
    let plain = format!("{server}__{own}");
    let readable =
        plain.chars().map(|c| if is_accepted(c) { c } else { '_' }).take(MAX_LENGTH - HASH_LENGTH - 1);
    let hash = Digest::of(ToolName::mcp(server, own).as_str()).to_string();
    readable.chain(['_']).chain(hash.chars().rev().take(HASH_LENGTH)).collect()
}

fn is_accepted(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(style: ToolNames, entries: &[(&str, &str)]) -> Vec<String> {
        let servers: Vec<_> = entries.iter().map(|(server, _)| ServerName::lossy(server)).collect();
        distinct_names(
            style,
            &servers.iter().zip(entries).map(|(server, (_, own))| (server, *own)).collect::<Vec<_>>(),
        )
    }

    #[test]
    fn every_prefixed_name_is_one_that_clients_accept() {
        let (long, longer) = ("t".repeat(60), "t".repeat(61));
        let entries = ["read_file", "read.file", "read/file", "läs", &long, &longer].map(|own| ("fs", own));
        let shown = names(ToolNames::Prefixed, &entries);
        assert_eq!(shown[0], "fs__read_file");
        assert!(shown[1].starts_with("fs__read_file_"));
        assert!(
            shown.iter().all(|name| name.len() <= MAX_LENGTH && name.chars().all(is_accepted)),
            "{shown:?}"
        );
        assert_eq!(shown.iter().collect::<std::collections::HashSet<_>>().len(), entries.len());
    }

    #[test]
    fn a_second_server_renames_nothing() {
        let alone = names(ToolNames::Prefixed, &[("fs", "read.file")]);
        assert_eq!(names(ToolNames::Prefixed, &[("git", "read.file"), ("fs", "read.file")])[1], alone[0]);
    }

    #[test]
    fn no_server_can_take_the_name_of_another_servers_tool() {
        let shown = names(ToolNames::Original, &[("a", "read"), ("b", "read"), ("b", "write")]);
        assert_eq!(shown, ["a__read", "b__read", "write"]);
        let shown = names(ToolNames::Prefixed, &[("a", "b__c"), ("a__b", "c")]);
        assert!(shown[0] != shown[1] && shown.iter().all(|name| name.starts_with("a__b__c_")));
    }
}
