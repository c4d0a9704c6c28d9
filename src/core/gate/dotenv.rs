//! A project's `.env` is shown with its values masked, where it is sure that they will be. The scanner masks what
//! follows `=` on each line of the result, so the file must keep each value on its line, and the call must pass
//! lines on whole. Any other use of the file is held.

use std::path::Path;

use super::{Rulebook, ShellFacts};
use crate::core::firewall::lists::{
    LINE_PRINTERS, PLAIN_READERS, QUIET_PROGRAMS, READING_KEYS, SERVERS_READING_KEYS, is_listed,
};
use crate::core::model::Call;
use crate::core::scan::is_dotenv;
use crate::core::shell::{Command, Script, UNKNOWN};
use crate::core::util::files;
use crate::core::util::json::Node;
use crate::core::util::paths::{Access, Touch, below};

/// Clients cut longer lines and longer output, or put them in a file, and a cut can part a value from its `=`.
const LONGEST_LINE: usize = 1900;
const MAX_BYTES: u64 = 8 << 10;
const LARGEST_FILE: u64 = 256 << 10;

/// Whether the call reads such a file, and will show the agent none of its values.
pub(super) fn is_shown_masked(
    book: &Rulebook,
    call: &Call,
    shell: Option<&ShellFacts>,
    touches: &[Touch],
) -> bool {
    if !(call.is_masked || call.is_confined) {
        return false;
    }
    let is_secret = |touch: &&Touch| {
        touch.access != Access::List && is_dotenv(&touch.real) && book.protected.guards(&book.places, touch)
    };
    let secret: Vec<_> = touches.iter().filter(is_secret).collect();
    let is_projects = |touch: &&Touch| {
        touch.access == Access::Read
            && book.places.has_project()
            && below(&touch.real, &book.places.project).is_some()
            && !book.protected.is_named_secret(&book.places, touch)
            && has_one_line_values(&touch.real)
    };
    !secret.is_empty()
        && book.scanner.masks_settings()
        && shell.map_or_else(|| is_plain_read(call), |shell| prints_whole_lines(call, &shell.script))
        && secret.iter().all(is_projects)
}

/// A file that is not there shows nothing.
fn has_one_line_values(file: &Path) -> bool {
    let is_whole = |line: &str| {
        let is_closed = |value: &str| match value.chars().next() {
            Some(quote @ ('"' | '\'' | '`')) => {
                value.replace(&format!("\\{quote}"), "").matches(quote).count() >= 2
            }
            _ => !value.ends_with('\\'),
        };
        let is_setting = |(name, value): (&str, &str)| {
            let name = name.trim_start_matches("export ").trim();
            name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) && is_closed(value.trim())
        };
        let line = line.trim();
        line.len() <= LONGEST_LINE
            && !line.contains(|c: char| (c.is_control() && c != '\t') || matches!(c, '\u{2028}' | '\u{2029}'))
            && (line.is_empty() || line.starts_with('#') || line.split_once('=').is_some_and(is_setting))
    };
    let text = || files::ordinary_text(file).filter(|_| size(file) <= LARGEST_FILE);
    !file.exists() || text().is_some_and(|text| text.trim_start_matches('\u{feff}').lines().all(is_whole))
}

fn size(file: &Path) -> u64 {
    file.metadata().map_or(0, |meta| meta.len())
}

fn is_plain_read(call: &Call) -> bool {
    let keys = match call.tool.as_str() {
        "builtin.read" | "builtin.grep" => &READING_KEYS,
        _ if is_listed(call.tool.bare(), &PLAIN_READERS) => &SERVERS_READING_KEYS,
        _ => return false,
    };
    call.arguments.node().members().all(|(key, _)| key.text().is_some_and(|key| is_listed(&key, keys)))
}

fn prints_whole_lines(call: &Call, script: &Script) -> bool {
    let arguments = call.arguments.node();
    let text = arguments.get_text("command").unwrap_or_default();
    let expands = |rest: &str| rest.starts_with(|c: char| c.is_alphanumeric() || "({[_".contains(c));
    let is_in_background = |(key, value): (Node, Node)| {
        (key.raw().contains("background") && value.as_bool() != Some(false)) || value.is("async")
    };
    !text.contains('`')
        && !text.split('$').skip(1).any(expands)
        && !arguments.members().any(is_in_background)
        && script.commands.iter().all(keeps_lines)
        && script.touches().all(|touch| touch.access != Access::Write || touch.real == Path::new("/dev/null"))
        && script.targets().next().is_none()
        && (call.is_confined || cannot_fail_with_output(&text, script))
}

fn keeps_lines(command: &Command) -> bool {
    let Some((program, words)) = command.words.split_first() else { return false };
    let listed =
        LINE_PRINTERS.lines().find_map(|line| line.strip_prefix(program.as_str())?.strip_prefix(' '));
    let is_allowed = |options: &str, word: &str| match word.strip_prefix('-') {
        Some(long) if long.starts_with('-') => is_listed(word.split('=').next().unwrap_or_default(), options),
        Some(short) => {
            !short.is_empty()
                && short.chars().all(|c| c.is_ascii_digit() || is_listed(&format!("-{c}"), options))
        }
        // `tail +5c` counts bytes.
        None => word.strip_prefix('+').is_none_or(|count| count.parse::<u64>().is_ok()),
    };
    let lists_names = match words {
        [delimiter, field, files @ ..] if program == "cut" => {
            delimiter == "-d=" && field == "-f1" && files.iter().all(|file| !file.starts_with('-'))
        }
        _ => false,
    };
    command.is_known()
        && !command.in_background
        && !words.iter().any(|word| word.contains(UNKNOWN))
        && (lists_names
            || is_listed(program, &QUIET_PROGRAMS)
            || listed.is_some_and(|options| words.iter().all(|word| is_allowed(options, word))))
}

/// Outside the sandbox only a hook can mask, and clients give it no say over what a failed command has printed. So
/// the line is one pipeline, perhaps after a `cd`, in which only the first command has a file, and that is small.
fn cannot_fail_with_output(text: &str, script: &Script) -> bool {
    let is = |command: &Command, program: &str| command.words.first().is_some_and(|it| it.ends_with(program));
    let moves = usize::from(script.commands.first().is_some_and(|first| is(first, "cd")));
    let Some((reader, filters)) = script.commands.split_at(moves).1.split_first() else { return false };
    let read =
        |command: &Command| command.touches.iter().filter(|touch| touch.access == Access::Read).count();
    let is_filter = |command: &Command| {
        read(command) == 0 && command.words.first().is_some_and(|it| !is_listed(it, &QUIET_PROGRAMS))
    };
    let is_operand = |word: &&String| !word.starts_with('-') && word.parse::<u64>().is_err();
    let rest = if moves == 0 { text } else { text.split_once("&&").map_or(text, |(_, rest)| rest) };
    read(reader) == 1
        && reader.touches.iter().all(|touch| !touch.recursive && size(&touch.real) <= MAX_BYTES)
        && reader.words.iter().skip(1).filter(is_operand).count() <= 1 + usize::from(is(reader, "grep"))
        && filters.iter().all(is_filter)
        && !rest.trim().replace("2>&1", "").contains([';', '\n', '&', '!', '{', '<'])
        && !rest.replace("2>/dev/null", "").replace("2>&1", "").contains('>')
        && !rest.contains("||")
}
