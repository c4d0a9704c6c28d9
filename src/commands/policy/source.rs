//! Which rules a `policy` command works on: the files as they are on disk, accepted and signed or not,
//! so that an edit can be tried before it is put in force.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use crate::commands::{CommandError, Exit, Ui};
use crate::core::agent_wall::AgentWall;
use crate::core::config::{Accepted, CONFIG_FILE, Config, Project, Setup, Texts, grades};
use crate::core::document::Document;
use crate::core::gate::{self, Facts, Judgement, Moment, Rulebook};
use crate::core::home::Home;
use crate::core::log::Place;
use crate::core::model::{Call, Time, ToolName};
use crate::core::paths;
use crate::core::state::State;

#[derive(Clone, Default, clap::Args)]
pub struct ConfigArg {
    /// The config, or an Agent Wall file [default: the project's]
    #[arg(short, long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct RulesArgs {
    #[command(flatten)]
    pub config: ConfigArg,
    /// A policy to use instead of the config's
    #[arg(long, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Shipped grades for tools that the config does not grade, as `guard wrap` would choose them
    #[arg(long, value_name = "SET", value_parser = grades::set_named)]
    pub grades: Option<&'static str>,
}

impl ConfigArg {
    /// The named config, or else the project's, or else an Agent Wall file.
    pub fn path(&self, home: &Home) -> Result<Option<PathBuf>, CommandError> {
        let project = Project::here(home)?;
        let named = self.config.as_ref().map(|path| absolute(&project, path));
        Ok(named.or(project.config.clone()).or_else(|| project.with_agent_wall(home).config))
    }

    /// The setup with `file`, a policy or a config, in place of what the config has.
    pub fn draft(&self, file: Option<&Path>) -> Result<Setup, CommandError> {
        let home = Home::from_env()?;
        let project = Project::here(&home)?;
        let file = file.map(|path| Document::read(&absolute(&project, path))).transpose()?;
        let texts = match (file, self.path(&home)?) {
            (Some(file), _) if is_config(&file) => Texts::read(&file.path)?,
            (Some(policy), Some(config)) => Texts { config: Document::read(&config)?, policy: Some(policy) },
            (Some(policy), None) => {
                let config = Document { path: project.root.join(CONFIG_FILE), text: "{}".to_owned() };
                Texts { config, policy: Some(policy) }
            }
            (None, Some(config)) => Texts::read(&config)?,
            (None, None) => return Ok(Setup::builtin(home, project)),
        };
        Ok(Setup::draft(home, project, texts)?)
    }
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
    pub fn judge<'a>(&mut self, call: &'a mut Call) -> (Facts<'a>, Judgement) {
        call.tool = self.full_name(call.tool.as_str());
        if let Some(grade) = self.grades.and_then(|set| grades::shipped(set, call.tool.bare())) {
            self.book.grades.assume(&call.tool, grade);
        }
        let facts = Facts::of(&self.book, call);
        let moment = Moment {
            state: &self.state,
            log: self.session.as_ref(),
            now: Time::now(),
            stopped: self.book.kill_switch.reason(),
        };
        let judgement = gate::judge(&self.book, &facts, &moment);
        (facts, judgement)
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

/// The policy file that a command is to sign or verify.
pub fn policy_file(setup: &Setup) -> Result<&Document, CommandError> {
    setup.policy_file().ok_or_else(|| match setup.config.agent_wall {
        Some(_) => CommandError::failed("an Agent Wall file has no place for a signature")
            .hint("`lodestar policy trust` accepts it as it stands"),
        None => CommandError::new(Exit::NotFound, "there is no policy file here")
            .hint("name one, or write one with `lodestar policy init`"),
    })
}

/// Says so if a door that finds this config would not use the files as they are.
pub fn note_if_not_in_force(ui: &mut Ui, setup: &Setup) -> Result<(), CommandError> {
    let found = ConfigArg::default().path(&setup.home)?;
    let Some(path) = found.filter(|found| Some(found.as_path()) == setup.config_path()) else {
        return Ok(());
    };
    if !Accepted::read(&setup.home, &path)?.is_some_and(|accepted| accepted.admits_files(&setup.home)) {
        ui.note(
            "note: the project's rules as they are on disk are not in force until `lodestar policy trust`",
        );
    }
    Ok(())
}

fn absolute(project: &Project, path: &Path) -> PathBuf {
    paths::normal(&project.cwd.join(path))
}

/// A file with neither `id` nor `rules` is a config.
fn is_config(file: &Document) -> bool {
    let has_policy_keys =
        |keys: BTreeMap<String, IgnoredAny>| keys.contains_key("id") || keys.contains_key("rules");
    let is_policy = || file.parse().map_or_else(|_| file.text.contains("rules"), has_policy_keys);
    AgentWall::recognises(file) || !is_policy()
}
