//! The commands of a shell call, each with its grade, as `policy explain` and `approve` show them.

use std::io;

use serde::Serialize;

use super::Ui;
use crate::core::model::Level;
use crate::core::shell::{Command, Script};
use crate::core::util::text;

#[derive(Serialize)]
pub struct Graded {
    words: Vec<String>,
    level: Level,
    rule: &'static str,
    reason: String,
}

impl Graded {
    pub fn all(script: &Script) -> Vec<Self> {
        script.commands.iter().map(Self::of).collect()
    }

    fn of(command: &Command) -> Self {
        Self {
            words: command.words.clone(),
            level: command.level(),
            rule: command.rule(),
            reason: command.reason(),
        }
    }

    /// Quotes show where a word ends, so that prose cannot pass for further arguments.
    fn line(&self) -> String {
        let quoted = |word: &String| match word.is_empty() || word.contains(char::is_whitespace) {
            true => format!("{word:?}"),
            false => word.clone(),
        };
        let words: Vec<_> = self.words.iter().map(quoted).collect();
        let shown = if words.is_empty() { format!("({})", self.reason) } else { words.join(" ") };
        format!("{} {:<17} {}", self.level, self.rule, text::one_line(&shown))
    }
}

pub fn render(ui: &mut Ui, commands: &[Graded]) -> io::Result<()> {
    ui.fields(commands.iter().map(|command| ("runs", command.line())))
}
