//! The little language in which a catalogue rule says when it applies. See `docs/shell.md`.

use super::arguments::{Arguments, Flag, Operand};

/// If `pattern` fits, the number of leading operands that it accounts for. Options at or after word
/// `limit` are not the program's own. A `wary` match may pass over what could be an option's value.
pub fn fit(pattern: &str, arguments: &Arguments, limit: usize, wary: bool) -> Option<usize> {
    let (options, operands): (Vec<_>, Vec<_>) =
        pattern.split_whitespace().partition(|term| term.trim_start_matches('!').starts_with('-'));
    let options_fit = options.iter().all(|term| match term.strip_prefix('!') {
        Some(term) => !has_option(term, arguments, limit),
        None => has_option(term, arguments, limit),
    });
    options_fit.then(|| fit_operands(&operands, &arguments.operands, wary)).flatten()
}

fn has_option(term: &str, arguments: &Arguments, limit: usize) -> bool {
    if term == "--" {
        return arguments.separator.is_some_and(|at| at + 1 < arguments.words.len());
    }
    let (names, values) = term.split_once('=').map_or((term, None), |(names, values)| (names, Some(values)));
    let value_fits =
        |option: &Flag| values.is_none_or(|values| option.value.is_some_and(|value| any_fits(values, value)));
    let mut own = arguments.options.iter().take_while(|option| option.at < limit);
    own.any(|option| names.split('|').any(|name| names_option(name, &option.name)) && value_fits(option))
}

/// Many programs take the start of a long option for the whole: `git reset --har`.
fn names_option(name: &str, given: &str) -> bool {
    match name.split_once('?') {
        Some((least, rest)) => given.strip_prefix(least).is_some_and(|more| rest.starts_with(more)),
        None if name.contains('*') => wildcard(name, given),
        None => name == given,
    }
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
            let fits = match term.strip_prefix('!') {
                Some(term) => !any_fits(term, operand.text),
                None => any_fits(term, operand.text),
            };
            next.extend(fits.then_some(at + 1));
            if !(wary && operand.doubtful) {
                break;
            }
        }
    }
    next
}

fn any_fits(alternatives: &str, text: &str) -> bool {
    alternatives.split('|').any(|alternative| wildcard(alternative, text))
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
