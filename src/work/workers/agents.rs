//! The coding agents. Each gets a new home with the user's sign-in, their choice of model and
//! Lodestar's hooks, and none of their servers, plugins or history.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::invocation::{Brief, Invocation};
use super::sign_in::SignIn;
use crate::core::home::Home;
use crate::core::log::task::WorkerKind;
use crate::core::model::hosts::domains;
use crate::core::util::files::At as _;
use crate::core::util::paths::Places;
use crate::hooks::Client;
use crate::hooks::settings::find_program;
use crate::setup::install::Wiring;
use crate::work::WorkError;
use crate::work::source::Source;

pub struct Agent {
    pub kind: WorkerKind,
    pub client: Client,
    program: &'static str,
    /// Its settings and its stored sign-in, from a home folder.
    pub settings: &'static str,
    pub login: &'static str,
    /// Those of the user's settings that choose a model.
    pub kept: &'static [&'static str],
}

impl Agent {
    pub const ALL: [Self; 4] = [
        Self {
            kind: WorkerKind::ClaudeCode,
            client: Client::ClaudeCode,
            program: "claude",
            settings: ".claude/settings.json",
            login: ".claude/.credentials.json",
            kept: &["model", "modelOverrides"],
        },
        Self {
            kind: WorkerKind::Codex,
            client: Client::Codex,
            program: "codex",
            settings: ".codex/config.toml",
            login: ".codex/auth.json",
            kept: &[
                "chatgpt_base_url",
                "model",
                "model_provider",
                "model_providers",
                "model_reasoning_effort",
                "openai_base_url",
            ],
        },
        Self {
            kind: WorkerKind::Gemini,
            client: Client::Gemini,
            program: "gemini",
            settings: ".gemini/settings.json",
            login: ".gemini/oauth_creds.json",
            kept: &["model"],
        },
        Self {
            kind: WorkerKind::Opencode,
            client: Client::Opencode,
            program: "opencode",
            settings: ".config/opencode/opencode.json",
            login: ".local/share/opencode/auth.json",
            kept: &["model", "small_model", "provider"],
        },
    ];

    pub fn of(kind: WorkerKind) -> Option<&'static Self> {
        Self::ALL.iter().find(|agent| agent.kind == kind)
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::ALL.iter().find(|agent| agent.kind.word() == name || agent.program == name)
    }

    pub fn choose(
        home: &Home,
        source: &Source,
        avoid: Option<WorkerKind>,
    ) -> Result<&'static Self, WorkError> {
        let usable = Self::ALL.iter().filter(|agent| agent.check(home, Some(source), false).is_ok());
        usable.min_by_key(|agent| Some(agent.kind) == avoid).ok_or_else(|| {
            let advice = "name a program with `cmd:PROGRAM`, or see `lodestar doctor`";
            WorkError::Unable(format!("`auto` found no agent that is installed and signed in; {advice}"))
        })
    }

    /// Its program, or why it cannot be used.
    pub fn check(
        &'static self,
        home: &Home,
        source: Option<&Source>,
        may_sign_in_otherwise: bool,
    ) -> Result<PathBuf, String> {
        let program =
            find_program(self.program).ok_or_else(|| format!("`{}` is not installed", self.program))?;
        match SignIn::of(self, home.user(), source)?.check() {
            Err(advice) if !may_sign_in_otherwise => {
                Err(format!("`{}` is not signed in; {advice}", self.program))
            }
            _ => Ok(program),
        }
    }

    /// Furnishes the private home.
    pub fn prepare(
        &'static self,
        home: &Home,
        source: &Source,
        brief: &Brief,
    ) -> Result<Invocation, WorkError> {
        let program = self.check(home, None, true).map_err(WorkError::Unable)?;
        let sign_in = SignIn::of(self, home.user(), Some(source)).map_err(WorkError::Unable)?;
        let mut how = Invocation { words: vec![program.display().to_string()], ..Invocation::default() };
        let mut settings = sign_in.give(&mut how, brief.private_home)?;

        let file = brief.private_home.join(self.settings);
        let (added, hooks) = match self.client {
            Client::Codex => (how.codex(brief, &settings), file.with_file_name("hooks.json")),
            Client::Gemini => (how.gemini(brief), file.clone()),
            Client::Opencode => (how.opencode(brief), file.with_file_name("plugins/lodestar.js")),
            Client::ClaudeCode | Client::Cursor | Client::Copilot | Client::VsCode => {
                (how.claude(brief, &file), file.clone())
            }
        };
        if let (Some(own), Value::Object(added)) = (settings.as_object_mut(), added) {
            own.extend(added);
        }
        how.words.extend(brief.model.map(|model| format!("--model={model}")));
        let places =
            Places { user_home: brief.private_home.to_owned(), project: brief.private_home.to_owned() };
        let lodestar = std::env::current_exe().at("find", Path::new("this program"))?;
        let wiring =
            Wiring { except: &[], places: &places, program: &lodestar.to_string_lossy(), hold: brief.hold };
        wiring.furnish(self.client, (&file, settings), &hooks)?;
        how.frozen = vec![file, hooks];
        how.frozen.dedup();
        Ok(how)
    }
}

/// The variables that hold the keys of the model services which the user's settings for an agent name.
pub fn provider_keys(client: Client, home: &Home) -> Vec<String> {
    let agent = Agent::ALL.iter().find(|agent| agent.client == client);
    let sign_in = agent.and_then(|agent| SignIn::of(agent, home.user(), None).ok());
    sign_in.map(|sign_in| sign_in.provider_keys()).unwrap_or_default()
}

/// Where an agent's model and its sign-in are: its maker's hosts, and those that the user's settings name.
pub fn model_hosts(client: Client, home: &Home) -> Vec<String> {
    let agent = Agent::ALL.iter().find(|agent| agent.client == client);
    let named = agent.and_then(|agent| SignIn::of(agent, home.user(), None).ok()?.model_hosts().ok());
    domains(client.name()).map(|domain| format!("{domain}:443")).chain(named.unwrap_or_default()).collect()
}
