//! Patterns over the commands of a parsed shell call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::core::shell::{Command, UNKNOWN};
use crate::core::util::pattern::{Lean, Sketch, levelled, stars};

/// A program and the words that its arguments start with, such as `git push`. `*` stands for any
/// text within a word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct CommandPattern(String);

impl CommandPattern {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether every command that starts as `other` does also starts as this does. An option may stand anywhere
    /// in a command that is held or denied, so it settles nothing.
    pub(super) fn includes(&self, other: &Self) -> bool {
        let mut others = other.0.split_whitespace();
        let mut starts =
            |own: &str| !own.starts_with('-') && others.next().is_some_and(|word| stars(own, word));
        self == other || self.0.split_whitespace().all(&mut starts)
    }

    /// What the words of every command that it fits have. An option may be spelt in other ways.
    pub(super) fn needs(&self) -> Sketch {
        let words = levelled(&self.0);
        let operands = words.split_whitespace().filter(|word| !word.starts_with('-'));
        Sketch::of_words(operands.flat_map(|word| word.split('*')))
    }

    /// What a command offers to [`CommandPattern::needs`].
    pub(super) fn sketch(command: &Command) -> Sketch {
        let of = |word: &String| if word == UNKNOWN { Sketch::FULL } else { Sketch::of(&levelled(word)) };
        command.words.iter().map(of).fold(Sketch::default(), Sketch::with)
    }

    /// To earn an allow, a command must start with exactly these words. Against it, the pattern's
    /// options may stand anywhere, and a word that is known only at run time could be any.
    pub fn fits(&self, command: &Command, lean: Lean) -> bool {
        if lean != Lean::Wide {
            let mut words = command.words.iter();
            return self
                .0
                .split_whitespace()
                .all(|wanted| words.next().is_some_and(|word| stars(wanted, word)));
        }
        let (options, operands): (Vec<_>, Vec<_>) =
            self.0.split_whitespace().partition(|wanted| wanted.starts_with('-'));
        options.iter().all(|wanted| command.words.iter().any(|word| gives_option(word, wanted)))
            && may_start_with(&command.words, &operands)
    }
}

/// Whether the first operands are `wanted`, by any reading. A word after an option may be that option's
/// value, as in `make -C app deploy`.
fn may_start_with(words: &[String], wanted: &[&str]) -> bool {
    // How many of the wanted words each reading has found.
    let (mut readings, mut may_be_value) = (vec![0], false);
    for word in words {
        if word.starts_with('-') {
            may_be_value = word != "--" && !word.contains('=');
            continue;
        }
        let fits = |wanted: &&str| word == UNKNOWN || stars(&levelled(wanted), &levelled(word));
        let onward = |found: usize| wanted.get(found).is_some_and(fits).then_some(found + 1);
        let ways = |found| may_be_value.then_some(found).into_iter().chain(onward(found));
        readings = readings.into_iter().flat_map(ways).collect();
        readings.dedup();
        if readings.last().is_none_or(|found| *found == wanted.len()) {
            break;
        }
        may_be_value = false;
    }
    readings.contains(&wanted.len())
}

/// `--depth=1` gives `--depth`, and `-fr` gives `-rf`.
fn gives_option(word: &str, wanted: &str) -> bool {
    let is_short = |option: &str| option.starts_with('-') && !option.starts_with("--");
    stars(wanted, word)
        || word.split_once('=').is_some_and(|(name, _)| stars(wanted, name))
        || (is_short(wanted) && is_short(word) && wanted.chars().all(|letter| word.contains(letter)))
}

impl TryFrom<String> for CommandPattern {
    type Error = String;

    fn try_from(pattern: String) -> Result<Self, String> {
        let program = pattern.split_whitespace().next().unwrap_or_default();
        if program.is_empty() || program.contains(['/', '=']) || pattern.contains(['|', ';', '&']) {
            return Err(format!(
                "`{pattern}` can match no command: write one program's bare name and its first words, as in `git push`"
            ));
        }
        Ok(Self(pattern))
    }
}
