//! The commands of a `sed` script that reach past its input: `w`, `r` and `e`.

use super::Act;
use crate::core::shell::catalogue::Role;
use crate::core::shell::syntax::HOLE;

pub fn acts(script: &str) -> Vec<Act> {
    let mut acts = Vec::new();
    let mut rest = script;
    while let Some((command, after)) = first(rest) {
        let line = || after.split_once('\n').unwrap_or((after, ""));
        rest = match command {
            '/' => past(after, '/'),
            '\\' => first(after).map_or("", |(delimiter, pattern)| past(pattern, delimiter)),
            // A substitution's `w` and `e` flags are read next, as the commands that they resemble.
            's' | 'y' => first(after).map_or("", |(delimiter, parts)| {
                past(past(parts, delimiter), delimiter)
                    .trim_start_matches(|flag| "gpiImM0123456789".contains(flag))
            }),
            'w' | 'W' | 'r' | 'R' | 'e' => {
                let (argument, next) = line();
                acts.push(act(command, argument.trim()));
                next
            }
            'a' | 'i' | 'c' | '#' => past(after, '\n'),
            ':' | 'b' | 't' | 'T' => after.trim_start_matches(|c| c != ';' && c != '\n'),
            _ => after,
        };
    }
    acts
}

fn act(command: char, argument: &str) -> Act {
    match command {
        'w' | 'W' => Act::File(argument.to_owned(), Role::Overwrite),
        'r' | 'R' => Act::File(argument.to_owned(), Role::Read),
        // With no command of its own, `e` runs the line in hand.
        _ if argument.is_empty() => Act::Shell(HOLE.into()),
        _ => Act::Shell(argument.to_owned()),
    }
}

fn first(text: &str) -> Option<(char, &str)> {
    let mut chars = text.chars();
    Some((chars.next()?, chars.as_str()))
}

/// What follows the next `delimiter` that is neither escaped nor alone in brackets, as in `[^/]`.
fn past(mut text: &str, delimiter: char) -> &str {
    while let Some((next, after)) = first(text) {
        text = match next {
            _ if next == delimiter => return after,
            '\\' => first(after).map_or("", |(_, after)| after),
            '[' => {
                let inside = after.strip_prefix('^').unwrap_or(after).strip_prefix(delimiter);
                inside.and_then(|inside| inside.strip_prefix(']')).unwrap_or(after)
            }
            _ => after,
        };
    }
    ""
}
