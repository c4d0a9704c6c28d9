//! Judging calls that are neither run nor recorded.

use std::path::PathBuf;

use super::source::ConfigArg;
use crate::commands::CommandError;
use crate::core::config::{Config, Setup, grades};
use crate::core::gate::{Cover, Facts, Findings, Moment, Rulebook};
use crate::core::log::Place;
use crate::core::log::state::State;
use crate::core::model::{Call, Time, ToolName};
use crate::undo;

#[derive(clap::Args)]
pub struct RulesArgs {
    #[command(flatten)]
    pub config: ConfigArg,
    /// A policy to use instead of the config's
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Shipped grades for tools that the config does not grade, as `guard wrap` would choose them
    #[arg(long, value_name = "SET", value_parser = |name: &str| grades::Set::named(name).map(|set| set.name))]
    pub grades: Option<&'static str>,
}

/// Rules that calls are tried against.
pub struct Trial {
    pub setup: Setup,
    pub book: Rulebook,
    /// The session that calls are taken to come next in. With none, each is the first of its own.
    pub session: Option<Place>,
    pub state: State,
    grades: Option<&'static str>,
}

impl RulesArgs {
    pub fn trial(&self) -> Result<Trial, CommandError> {
        let setup = self.config.draft(self.policy.as_deref())?;
        Ok(Trial {
            book: Rulebook::new(&setup)?,
            setup,
            session: None,
            state: State::default(),
            grades: self.grades,
        })
    }
}

impl Trial {
    /// Judges a call, after giving its tool the name that the gate knows.
    pub fn judge(&mut self, mut call: Call) -> (Facts, Findings) {
        call.tool = self.full_name(call.tool.as_str());
        let set = self.grades.and_then(grades::Set::find);
        if let Some(grade) = set.and_then(|set| set.grade(call.tool.bare(), Some(call.arguments.node()))) {
            self.book.grades.assume(&call.tool, grade);
        }
        let facts = Facts::of(&self.book, call);
        let moment = Moment {
            state: &self.state,
            log: self.session.as_ref(),
            now: Time::now(),
            stopped: self.book.kill_switch.reason(),
            is_withheld: false,
        };
        Cover::of(&self.book, &facts, |losses| undo::foresee(&self.setup, losses))
            .judge(&self.book, facts, &moment)
    }

    /// The judgement on a call under other rules, in the same session.
    pub fn judge_under(&mut self, setup: Setup, call: &Call) -> Result<Findings, CommandError> {
        let own = std::mem::replace(&mut self.book, Rulebook::new(&setup)?);
        let judgement = self.judge(call.clone()).1;
        self.book = own;
        Ok(judgement)
    }

    /// Takes a name as an agent sees it, too: `fs__read`, `mcp__fs__read`, or bare if only one server can be meant.
    fn full_name(&self, typed: &str) -> ToolName {
        let Config { downstream_servers, agent_wall, .. } = &self.setup.config;
        let full = match (typed.trim_start_matches("mcp__").split_once("__"), downstream_servers.as_slice()) {
            _ if typed.contains('.') => typed.to_owned(),
            (Some((server, tool)), _) => format!("mcp.{server}.{tool}"),
            _ if agent_wall.is_some() || self.grades.is_some() => format!("mcp.server.{typed}"),
            _ if self.book.grades.of(&ToolName::builtin(typed)).is_some() => format!("builtin.{typed}"),
            (None, [only]) => format!("mcp.{}.{typed}", only.name),
            (None, several) => {
                let names = several.iter().map(|server| format!("mcp.{}.{typed}", server.name));
                let mut graded = names.filter(|name| self.book.grades.of(&name.as_str().into()).is_some());
                graded.next().filter(|_| graded.next().is_none()).unwrap_or_else(|| typed.to_owned())
            }
        };
        full.as_str().into()
    }
}
