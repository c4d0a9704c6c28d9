//! The little language in which a catalogue rule says when it applies. See `docs/shell.md`.

use super::UNKNOWN;
use super::arguments::{Arguments, Flag, Operand};
use super::syntax::HOLE;

/// If `pattern` fits, the number of leading operands that it accounts for. Options at or after word
/// `limit` are not the program's own. A `wary` match may pass over what could be an option's value.
pub fn fit(pattern: &str, arguments: &Arguments, limit: usize, wary: bool) -> Option<usize> {
    let (options, operands): (Vec<_>, Vec<_>) = pattern.split_whitespace().partition(|term| is_option(term));
    let options_fit = options.iter().all(|term| match term.strip_prefix('!') {
        Some(term) => !has_option(term, arguments, limit, false),
        None => has_option(term, arguments, limit, true),
    });
    options_fit.then(|| fit_operands(&operands, &arguments.operands, wary)).flatten()
}

fn is_option(term: &str) -> bool {
    term.trim_start_matches('!').starts_with('-')
}

/// The names of the options that a pattern speaks of.
pub fn options(pattern: &str) -> impl Iterator<Item = &str> {
    let terms = pattern.split_whitespace().filter(|term| is_option(term));
    terms.filter_map(|term| term.trim_start_matches('!').split('=').next()).flat_map(|names| names.split('|'))
}

/// Says what is wrong with a pattern that could never mean what it seems to.
pub fn check(pattern: &str) -> Result<(), &'static str> {
    let terms = || pattern.split_whitespace();
    let operands = || terms().filter(|term| !is_option(term));
    let choices = || operands().flat_map(|term| term.strip_prefix('!').unwrap_or(term).split(['|', '!']));
    if operands().skip_while(|term| *term != "$").nth(1).is_some() {
        Err("has an operand after `$`, which ends them")
    } else if choices().any(str::is_empty) || options(pattern).any(str::is_empty) {
        Err("has an empty choice; write `a|b`, with no spaces")
    } else if choices().any(|choice| choice.starts_with('-'))
        || options(pattern).any(|name| !name.starts_with('-'))
    {
        Err("mixes options and operands in one choice; write a rule for each")
    } else {
        Ok(())
    }
}

fn has_option(term: &str, arguments: &Arguments, limit: usize, or_its_start: bool) -> bool {
    if term == "--" {
        return arguments.separator.is_some_and(|at| at + 1 < arguments.words.len());
    }
    let (names, values) = term.split_once('=').map_or((term, None), |(names, values)| (names, Some(values)));
    let value_fits =
        |option: &Flag| values.is_none_or(|values| option.value.is_some_and(|value| any_fits(values, value)));
    let own = arguments.options.iter().take_while(|option| option.at < limit);
    own.filter(|option| or_its_start || !option.completed)
        .any(|option| names.split('|').any(|name| names_option(name, &option.name)) && value_fits(option))
}

fn names_option(name: &str, given: &str) -> bool {
    name == given || is_cut_short(name, given) || (name.contains('*') && wildcard(name, given))
}

/// `pu?blish` stands for `pu`, `pub` and so on.
fn is_cut_short(name: &str, given: &str) -> bool {
    name.split_once('?')
        .is_some_and(|(least, rest)| given.strip_prefix(least).is_some_and(|more| rest.starts_with(more)))
}

/// Follows every way of fitting at once, so that time is linear in the operands.
fn fit_operands(terms: &[&str], operands: &[Operand], wary: bool) -> Option<usize> {
    let mut reached = vec![0];
    for term in terms {
        let first = *reached.first()?;
        reached = match *term {
            ".." => (first..=operands.len()).collect(),
            "$" => reached.into_iter().filter(|used| *used == operands.len()).collect(),
            _ => advance(term, &reached, operands, wary),
        };
    }
    reached.first().copied()
}

fn advance(term: &str, reached: &[usize], operands: &[Operand], wary: bool) -> Vec<usize> {
    let mut next = Vec::new();
    let mut tried = 0;
    for start in reached {
        for (at, operand) in operands.iter().enumerate().skip(tried.max(*start)) {
            tried = at + 1;
            next.extend(any_fits(term, operand.text).then_some(at + 1));
            if !(wary && operand.doubtful) {
                break;
            }
        }
    }
    next
}

/// In `a|b!c|d`, what follows the `!` is excepted; with nothing before it, from everything.
/// `…` stands for what the shell computes.
fn any_fits(term: &str, text: &str) -> bool {
    let shown = text.contains(HOLE).then(|| text.replace(HOLE, UNKNOWN));
    let text = shown.as_deref().unwrap_or(text);
    let any = |choices: &str| choices.split('|').any(|one| wildcard(one, text) || is_cut_short(one, text));
    match term.split_once('!') {
        Some((wanted, excepted)) => (wanted.is_empty() || any(wanted)) && !any(excepted),
        None => any(term),
    }
}

/// Whether `text` fits `pattern`, where `*` stands for anything. Letter case is ignored.
pub fn wildcard(pattern: &str, text: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern.eq_ignore_ascii_case(text) };
    let text = text.to_ascii_lowercase();
    let (head, tail) = (head.to_ascii_lowercase(), tail.to_ascii_lowercase());
    let (middle, end) = tail.rsplit_once('*').unwrap_or(("", &tail));
    let between = text.strip_prefix(&head).and_then(|rest| rest.strip_suffix(end));
    between.is_some_and(|between| {
        middle.split('*').try_fold(between, |rest, piece| Some(rest.split_once(piece)?.1)).is_some()
    })
}
