//! What must hold of every command, whatever the catalogue says. Property tests and the fuzzer ask.

use super::arguments::Arguments;
use super::catalogue::{Catalogue, Role, Runs, verbs};
use super::{Command, Risk, Script, Target, analyse};
use crate::core::util::paths::{Access, Places};

const PREFIXES: [&str; 7] =
    ["A=1", "env A=1", "sudo -E", "nice -n 1", "timeout 5", "command", "systemd-run --user"];

/// How `command`, with a prefix or with `argument` at its end, is judged more lightly than alone.
/// Only one plain command is tried: with other text a word at the end may not be an argument.
pub fn loosening(command: &str, argument: &str, places: &Places) -> Option<String> {
    let is_plain = |word: &str| {
        !word.is_empty()
            && word.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./:=@+~".contains(&byte))
    };
    let catalogue = Catalogue::default();
    let judge = |text: &str| analyse(text, &places.project, places, &catalogue);
    let (alone, name) = (judge(command), command.split(' ').next()?);
    let is_program = name.starts_with(|c: char| c.is_ascii_alphabetic()) && !name.contains('=');
    if !is_program || !command.split(' ').chain([argument]).all(is_plain) {
        return None;
    }
    if !alone.commands.iter().all(Command::is_known) || alone.commands.is_empty() {
        return None;
    }
    let prefixed = PREFIXES.iter().map(|prefix| (format!("{prefix} {command}"), false));
    prefixed.chain([(format!("{command} {argument}"), true)]).find_map(|(text, is_longer)| {
        let other = judge(&text);
        let (before, after) = (Reading::of(command, &catalogue), Reading::of(&text, &catalogue));
        let is_local = other.targets().next().is_some() && other.targets().all(Target::is_loopback);
        let rehearses = |inner: &Command| {
            let Some((name, words)) = inner.words.split_first() else { return false };
            catalogue
                .program(name)
                .is_some_and(|program| program.rehearses(&Arguments::parse(words, &program)))
        };
        let is_by_rule =
            before != after || before.ends_in_destination || other.commands.iter().any(rehearses);
        let may_fall = is_longer && (is_by_rule || is_local);
        if other.grade().level < alone.grade().level && !may_fall {
            return Some(format!("`{text}` is graded below `{command}`"));
        }
        let kept = files(&other);
        let is_named =
            |file: &&str| command.split(' ').any(|word| places.project.join(word).as_os_str() == *file);
        let lost = files(&alone).into_iter().filter(is_named).find(|file| !kept.contains(file))?;
        (!is_longer || before.roles == after.roles).then_some(())?;
        Some(format!("`{text}` hides {lost}"))
    })
}

/// The risk, what is run, and whether a verb could yet turn out to be a noun, as in `deploy status`.
type Matched = (Option<Risk>, Option<(Runs, usize)>, bool);

/// What the catalogue says of a command, and of each that starts within it.
#[derive(Default, PartialEq)]
struct Reading {
    rules: Vec<Matched>,
    roles: Vec<Option<(Role, usize)>>,
    ends_in_destination: bool,
}

impl Reading {
    fn of(text: &str, catalogue: &Catalogue) -> Self {
        let words: Vec<_> = text.split(' ').map(str::to_owned).collect();
        let mut reading = Self::default();
        for (at, name) in words.iter().enumerate().filter(|(at, _)| *at == 0 || at + 1 < words.len()) {
            let listed = catalogue.program(&super::walk::program_name(name));
            let Some(program) = listed.or_else(|| (at == 0).then(Default::default)) else { continue };
            let arguments = Arguments::parse(words.get(at + 1..).unwrap_or_default(), &program);
            let role = program.role(&arguments);
            reading.ends_in_destination |= matches!(role, Some((Role::Copy | Role::Link | Role::Move, _)));
            reading.roles.push(role);
            let is_noun = verbs::subcommand(&arguments).0.iter().any(|it| verbs::List::AlsoNouns.has(it));
            reading.rules.push((program.risk(&arguments), program.runs(&arguments), is_noun));
        }
        reading
    }
}

fn files(script: &Script) -> Vec<&str> {
    let all = script.commands.iter().flat_map(|command| command.touches.iter().chain(&command.mentions));
    all.filter(|touch| touch.access != Access::List).filter_map(|touch| touch.named.to_str()).collect()
}
