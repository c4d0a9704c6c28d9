//! Installed programs that run outside the sandbox. Nothing confines them, so whatever the agent could have
//! written, or could turn them on, leaves a line without a class.

use std::path::Path;

use super::words::Section;
use super::{Case, Classed, Unclassed};
use crate::core::approval::Class;
use crate::core::model::Level;
use crate::core::shell::{Command, UNKNOWN};
use crate::core::util::paths::{Access, Touch, Zone};

/// How many words may come before a verb: `compute instances groups list`.
const MAX_NOUNS: usize = 3;

pub(super) fn is_listed(command: &Command) -> bool {
    command.words.first().is_some_and(|program| Section::of(program).gives("reads"))
        && !command.start.is_elsewhere
}

pub(super) fn of_line(case: &Case, commands: &[Command]) -> Classed<Vec<Class>> {
    let mut classes = Vec::new();
    // What runs in a container or on another machine has been graded as part of what starts it.
    for command in commands.iter().filter(|command| !command.start.is_elsewhere) {
        let is_beyond = |touch: &Touch| match (case.book.places.zone(&touch.real), touch.access) {
            (Zone::Scratch, _) | (Zone::Project, Access::List | Access::Read) => false,
            _ => touch.real != Path::new("/dev/null"),
        };
        if command.start.is_by_path
            || command.start.has_variables
            || command.words.iter().chain(&command.setting).any(|word| word.contains(UNKNOWN))
            || command.touches.iter().any(is_beyond)
        {
            return Err(Unclassed::Unfixed);
        }
        match command.words.first() {
            None => {}
            Some(_) if is_listed(command) => classes.push(of_command(case, command)?),
            Some(name) if Section::of("filters").has("programs", name) && command.level() == Level::L0 => {}
            Some(_) => return Err(Unclassed::Unfixed),
        }
    }
    if classes.is_empty() { Err(Unclassed::Unfixed) } else { Ok(classes) }
}

fn of_command(case: &Case, command: &Command) -> Classed<Class> {
    let (program, rest) = command.words.split_first().ok_or(Unclassed::Kind)?;
    let (lists, places) = (Section::of(program), &case.book.places);
    let (folders, leading) =
        command.setting.split_at(command.setting.iter().take_while(|word| word.starts_with('/')).count());
    let words: Vec<_> = leading.iter().chain(rest).map(String::as_str).collect();
    let subcommand = subcommand(lists, &words)?;
    let contains = subcommand
        .as_ref()
        .and_then(|own| own.rsplit(' ').next())
        .is_some_and(|verb| lists.has("contains", verb));
    let mut with: Vec<_> = command.targets.iter().map(|target| target.value.clone()).collect();
    let is_remote = !with.is_empty() && lists.gives("only");
    for (at, (&word, before)) in words.iter().zip([""].iter().chain(&words)).enumerate() {
        let (option, joined) =
            word.split_once('=').map_or((word, None), |(option, value)| (option, Some(value)));
        let is_option = word.starts_with('-');
        // `-sURL` is `-s URL`.
        let short = option.get(..2).filter(|short| is_option && *short != "--" && option.len() > 2);
        let is_own = !is_remote
            || !words.iter().take(at).any(|earlier| with.iter().any(|host| earlier.ends_with(host)));
        if lists.has("never", option)
            || short.is_some_and(|short| lists.has("never", short) || lists.has("selects", short))
            || (is_option && is_own && lists.gives("only") && !lists.has("only", option))
            || (is_option
                && is_remote
                && !is_own
                && words.get(at - 1).is_some_and(|it| with.iter().any(|host| it.ends_with(host))))
        {
            return Err(Unclassed::Kind);
        }
        if lists.has("selects", option) {
            with.push(format!("{option} {}", joined.or(words.get(at + 1).copied()).unwrap_or_default()));
        }
        let is_inside = lists.has("inside", before)
            || lists.has("inside", option)
            || !is_own
            || (contains && !is_option && !before.starts_with('-'));
        if !is_inside && folders.iter().any(|folder| names_beyond(case, word, folder.as_ref())) {
            return Err(Unclassed::Unfixed);
        }
    }
    if subcommand.is_some() && !folders.iter().all(|folder| places.zone(folder.as_ref()) == Zone::Project) {
        return Err(Unclassed::Unfixed);
    }
    with.sort();
    with.dedup();
    Ok(Class::Outside { program: program.clone(), subcommand, with })
}

/// `None` for one that only reads. A word after an option may be its value, so a verb there settles nothing.
fn subcommand(lists: Section, words: &[&str]) -> Classed<Option<String>> {
    if lists.words("reads").next().is_none() {
        return Ok(None);
    }
    let mut nouns = Vec::new();
    for (&word, before) in
        words.iter().zip([""].iter().chain(words)).filter(|(word, _)| !word.starts_with('-'))
    {
        let may_be_value = before.starts_with('-') && !before.contains('=');
        match (lists.has("reads", word), lists.has("runs", word)) {
            (false, false) if may_be_value && !lists.words("nouns").any(|noun| noun == word) => {}
            (false, false) if lists.has("nouns", word) && nouns.len() < MAX_NOUNS => nouns.push(word),
            (true, _) if !may_be_value => return Ok(None),
            (_, true) if !may_be_value => return Ok(Some([&nouns[..], &[word]].concat().join(" "))),
            _ => break,
        }
    }
    Err(Unclassed::Kind)
}

/// Whether any part of a word is a path on this machine beyond the project: `-v /etc:/x`, `src=~/.aws`.
fn names_beyond(case: &Case, word: &str, folder: &Path) -> bool {
    let is_short = word.starts_with('-') && !word.starts_with("--");
    let word =
        if is_short { word.trim_start_matches(|c: char| c == '-' || c.is_ascii_alphabetic()) } else { word };
    let parts = word.split(['=', ',']).map(|part| part.strip_prefix("file://").unwrap_or(part));
    parts.filter_map(|part| part.split(':').next()).filter(|part| !part.is_empty()).any(|part| {
        let path = case.book.places.touch(part, folder, Access::Read).real;
        let is_there =
            path.exists() || path.ancestors().any(|above| above.parent().is_some() && above.exists());
        is_there && case.book.places.zone(&path) != Zone::Project
    })
}
