//! The programs that build, verify and review: choosing them, and running them confined.

mod agents;
mod container;
mod invocation;
mod launch;
mod report;
mod services;
mod sign_in;
mod streams;
mod view;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub use agents::{model_hosts, provider_keys};
pub(super) use launch::{Finished, Job, Launched, Site};
pub(super) use view::plain_link;

use super::source::Source;
use super::{WorkError, installed};
use crate::core::home::Home;
use crate::core::log::task::{Check, Reach, Role, Worker, WorkerKind};
use crate::core::util::paths;
use crate::core::util::text::closest;
use crate::hooks::settings::find_program;
use crate::sandbox::Sandbox;
use agents::Agent;

const INTERPRETERS: [&str; 9] = ["sh", "bash", "dash", "zsh", "python", "node", "ruby", "perl", "php"];
const KINDS: &str = "claude-code, codex, opencode, gemini, auto, cmd:PROGRAM ARGS or container:IMAGE";

/// A worker as it was asked for.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wanted {
    /// As it is typed after `--builder`. By default, `auto`.
    pub adapter: Option<String>,
    pub model: Option<String>,
    pub image: Option<String>,
    pub command: Option<String>,
    pub args: Vec<String>,
    pub memory: Option<String>,
    pub cpus: Option<serde_json::Value>,
    /// Bounded Agent Runtime's switch. A worker here is never given the user's hooks or servers.
    pub allow_user_config: bool,
}

pub(super) struct Surroundings<'a> {
    pub home: &'a Home,
    pub cwd: &'a Path,
    pub source: &'a Source,
    pub reach: &'a Reach,
    /// Whether set-up may install a program that is not there yet.
    pub gains_programs: bool,
}

impl Wanted {
    /// `auto` takes another agent than `avoid` if there is one, so that no model reviews itself.
    pub(super) fn resolve(
        self,
        role: Role,
        around: &Surroundings,
        avoid: Option<WorkerKind>,
    ) -> Result<Worker, WorkError> {
        let typed = self.adapter.as_deref().unwrap_or("auto").trim();
        let (name, rest) = typed.split_once(':').unwrap_or((typed, ""));
        let mut words = split(rest)?;
        words.extend(self.image.into_iter().chain(self.command).chain(self.args));
        let worker = match name.to_lowercase().as_str() {
            "cmd" | "generic" => {
                Worker { command: located(words, role, around)?, ..Worker::of(WorkerKind::Cmd) }
            }
            "container" => {
                let cpus =
                    self.cpus.map(|cpus| cpus.as_str().map_or_else(|| cpus.to_string(), str::to_owned));
                Worker { memory: self.memory, cpus, ..container::resolve(words)? }
            }
            "auto" if words.is_empty() => Worker::of(Agent::choose(around.home, around.source, avoid)?.kind),
            name => {
                let agent =
                    Agent::named(name).filter(|_| words.is_empty()).ok_or_else(|| unknown(typed, role))?;
                // The variables that a person passes may be a way of signing in that is not known here.
                agent
                    .check(around.home, Some(around.source), !around.reach.env.is_empty())
                    .map_err(WorkError::Unable)?;
                Worker::of(agent.kind)
            }
        };
        if self.model.is_some() && !is_agent(&worker) {
            return Err(WorkError::Usage(format!("the {role} is not an agent, so it takes no model")));
        }
        Ok(Worker { model: self.model, ..worker })
    }
}

pub(super) fn is_agent(worker: &Worker) -> bool {
    Agent::of(worker.kind).is_some()
}

fn unknown(typed: &str, role: Role) -> WorkError {
    let near = closest(typed, Agent::ALL.iter().map(|agent| agent.kind.word()));
    let guess = near.map(|name| format!("did you mean `{name}`? Otherwise ")).unwrap_or_default();
    WorkError::Usage(format!("`{typed}` is not a {role}; {guess}use {KINDS}"))
}

/// A command that is one word with spaces in it is taken as a command line.
pub(super) fn resolve_checks(
    checks: Vec<Check>,
    role: Role,
    around: &Surroundings,
) -> Result<Vec<Check>, WorkError> {
    let resolve = |check: Check| {
        let (first, rest) = check.command.split_first().map_or(("", &[][..]), |(first, rest)| (first, rest));
        let words = if around.cwd.join(first).is_file() { vec![first.to_owned()] } else { split(first)? };
        Ok(Check { command: located([&words, rest].concat(), role, around)?, ..check })
    };
    checks.into_iter().map(resolve).collect()
}

/// Words as a shell would split them. No shell runs them.
fn split(line: &str) -> Result<Vec<String>, WorkError> {
    let words =
        shlex::split(line).ok_or_else(|| WorkError::Usage(format!("a quote is left open in `{line}`")))?;
    let is_operator = |word: &&String| matches!(word.as_str(), "&&" | "||" | "|" | ">" | ">>" | "2>&1");
    match words.iter().find(is_operator) {
        Some(operator) => Err(WorkError::Usage(format!(
            "commands run without a shell, so `{operator}` would be passed as text; write `sh -c '…'` around it"
        ))),
        None => Ok(words),
    }
}

/// A command runs at the root of the copy. A file that the repository tracks is the copy's, however
/// it was named, or a check would test the wrong one; any other file is given in full. A reviewer's
/// own code is always the user's version, which the builder cannot change.
fn located(mut words: Vec<String>, role: Role, around: &Surroundings) -> Result<Vec<String>, WorkError> {
    let name = words.first().and_then(|word| word.rsplit('/').next()).unwrap_or_default();
    let is_interpreted =
        INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    let script = words
        .iter()
        .skip(1)
        .position(|word| !word.starts_with('-'))
        .filter(|_| is_interpreted)
        .map(|at| at + 1);
    let root = &around.source.root;
    for (at, word) in words.iter_mut().enumerate() {
        let is_code = at == 0 || Some(at) == script;
        let may_be_file = word.contains('/') || (at > 0 && (is_code || word.contains('.')));
        let found = [root, around.cwd]
            .map(|folder| paths::normal(&folder.join(&*word)))
            .into_iter()
            .find(|path| path.is_file());
        let Some(path) = found.filter(|_| may_be_file) else { continue };
        let tracked = path.strip_prefix(root).ok().filter(|own| around.source.tracks(own));
        match tracked.filter(|_| !(is_code && role == Role::Reviewer)) {
            Some(own)
                if Path::new(word).is_relative() && paths::normal(&root.join(&*word)) == root.join(own) => {}
            Some(own) => *word = Path::new(".").join(own).display().to_string(),
            None => *word = path.display().to_string(),
        }
    }
    let program = words.first().ok_or_else(|| WorkError::Usage(format!("the {role}'s command is empty")))?;
    let is_there = match program.contains('/') {
        // A builder may write the script that verifies.
        true => root.join(program).is_file() || (!role.is_worker() && !program.starts_with('/')),
        false => {
            let own = installed::python_environment(root, root).filter(|_| role != Role::Reviewer);
            find_program(program).is_some()
                || own.is_some_and(|own| own.join("bin").join(program).is_file())
                || (!role.is_worker() && around.gains_programs)
        }
    };
    if is_there {
        Ok(words)
    } else {
        Err(WorkError::Unable(format!("the {role}'s program `{program}` was not found")))
    }
}

/// Whether a kind of worker could be used here.
#[derive(Serialize)]
pub struct Usable {
    pub worker: WorkerKind,
    pub usable: bool,
    pub detail: String,
}

pub fn survey(home: &Home) -> Vec<Usable> {
    let agents = Agent::ALL
        .iter()
        .map(|agent| (agent.kind, agent.check(home, None, false).map(|path| path.display().to_string())));
    let others = [
        (WorkerKind::Cmd, Ok("any program".to_owned())),
        (
            WorkerKind::Container,
            container::engine().map(|words| words.join(" ")).map_err(|error| error.to_string()),
        ),
    ];
    // Whoever builds, verification is confined.
    let sandbox = Sandbox::check_system().map_err(|error| error.to_string());
    let usable = |(worker, found): (_, Result<String, String>)| {
        let found = found.and_then(|detail| sandbox.clone().map(|()| detail));
        Usable { worker, usable: found.is_ok(), detail: found.unwrap_or_else(|why| why) }
    };
    agents.chain(others).map(usable).collect()
}
