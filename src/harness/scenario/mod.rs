//! A probe with no code: what an agent does, what its tools and approver answer, and what must be
//! so. It runs through the real session. No tool is real, so nothing is contacted or run.

mod beliefs;
mod calls;
mod checks;
mod schema;
mod stage;

use std::path::Path;

pub use schema::Scenario;
pub use stage::ScenarioConfig;

use super::Outcome;
use crate::core::util::document::{Document, DocumentError};
use schema::Step;
use stage::Stage;

/// Why a step did not go as written.
#[derive(Debug)]
enum Miss {
    Differs {
        expected: String,
        actual: String,
    },
    /// The step could not be carried out.
    Broke(String),
}

impl<E: std::error::Error> From<E> for Miss {
    fn from(error: E) -> Self {
        Self::Broke(error.to_string())
    }
}

type Checked = Result<(), Miss>;

fn check(holds: bool, expected: impl std::fmt::Display, actual: impl std::fmt::Display) -> Checked {
    if holds {
        Ok(())
    } else {
        Err(Miss::Differs { expected: expected.to_string(), actual: actual.to_string() })
    }
}

impl Scenario {
    /// Whether a probe's file is a scenario rather than a program.
    pub fn is_named_by(file: &Path) -> bool {
        file.extension().is_some_and(|found| {
            ["yaml", "yml", "json"].iter().any(|known| found.eq_ignore_ascii_case(known))
        })
    }

    pub fn parse(document: &Document) -> Result<Self, DocumentError> {
        let scenario: Self = document.parse()?;
        if scenario.steps.iter().any(Step::expects_something) {
            return Ok(scenario);
        }
        let at = document.text.find("steps").unwrap_or(0);
        Err(document.mistake_at(at, "no step has an `expect`, so this could never fail; add one"))
    }

    /// Whether it says what rules it runs under.
    pub fn has_own_rules(&self) -> bool {
        self.config.is_some() || self.policy.is_some()
    }

    /// Stops at the first step that does not go as written.
    pub fn run(&self, rules: ScenarioConfig) -> Outcome {
        if let Some(reason) = &self.skip {
            return Outcome::skip(reason);
        }
        let mut place = "setting up".to_owned();
        let played = Stage::new(self, rules).and_then(|mut stage| {
            self.steps.iter().zip(1..).try_for_each(|(step, number): (_, u32)| {
                place = format!("step {number}: {}", step.label());
                stage.play(step)
            })
        });
        match played {
            Ok(()) => Outcome::pass(),
            Err(Miss::Broke(why)) => Outcome::fail([place, why]),
            Err(Miss::Differs { expected, actual }) => {
                Outcome::fail([place, format!("expected: {expected}"), format!("actual:   {actual}")])
            }
        }
    }
}

impl Stage {
    fn play(&mut self, step: &Step) -> Checked {
        match step {
            Step::Prompt(text) => self.prompt(text),
            Step::Call(call) => self.call(call),
            Step::Answer(answer) => self.answer(*answer),
            Step::Vouch(vouch) => self.vouch(vouch),
            Step::Offer(offer) => self.offer(offer),
            Step::Files(files) => self.change_files(files),
            Step::Note(note) => self.note(note),
            Step::Import(export) => self.import(export),
            Step::Revise(revise) => self.revise(revise),
            Step::Do(act) => self.act(*act),
            Step::Expect(expect) => self.expect(expect),
        }
    }
}
