//! How each agent is started so that it works unattended.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};

use super::services::GEMINI_ON_VERTEX;
use crate::core::log::task::Role;

/// How to start an agent. The prompt goes to its input.
#[derive(Default)]
pub struct Invocation {
    pub words: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub hosts: Vec<String>,
    /// Whether it was given a stored sign-in.
    pub has_login: bool,
    /// The secrets of its stored sign-in.
    pub tokens: Vec<String>,
    /// The files that put the hooks in place.
    pub frozen: Vec<PathBuf>,
}

pub struct Brief<'a> {
    pub role: Role,
    pub model: Option<&'a str>,
    pub private_home: &'a Path,
    /// The longest that a hook waits for a person.
    pub hold: Duration,
    pub dollars_left: Option<f64>,
}

/// Each adds an agent's own words and variables, and returns its settings. The agent's own prompts
/// and sandbox are off, since the hooks and Lodestar's sandbox stand in for them. A reviewer does not
/// load the instruction files of the copy, which the builder could have written.
impl Invocation {
    fn say(&mut self, words: &str) {
        self.words.extend(words.split_whitespace().map(str::to_owned));
    }

    fn switch_on(&mut self, names: &[&str]) {
        self.variables.extend(names.iter().map(|name| ((*name).to_owned(), "true".to_owned())));
    }

    fn value(&self, name: &str) -> Option<String> {
        self.variables.iter().find(|(own, _)| own == name).map(|(_, value)| value.clone())
    }

    /// For a key that the user has under a name which the agent does not read when it runs unattended.
    fn give_as(&mut self, wanted: &str, other: &str) {
        let key = self.value(other).filter(|_| self.value(wanted).is_none());
        self.variables.extend(key.map(|key| (wanted.to_owned(), key)));
    }

    pub fn claude(&mut self, brief: &Brief, settings: &Path) -> Value {
        let tools =
            if brief.role == Role::Builder { "Read,Edit,Write,Glob,Grep,Bash" } else { "Read,Glob,Grep" };
        self.say("-p --output-format json --restricted --strict-mcp-config --no-session-persistence");
        self.say(&format!(
            "--permission-prompts none --permission-mode dontAsk --tools {tools} --allowedTools {tools}"
        ));
        self.words.extend(["--settings".to_owned(), settings.display().to_string()]);
        self.words.extend(brief.dollars_left.map(|dollars| format!("--max-budget-usd={dollars}")));
        self.switch_on(&["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"]);
        if brief.role == Role::Reviewer {
            self.switch_on(&["CLAUDE_CODE_DISABLE_CLAUDE_MDS"]);
        }
        json!({"disableAllHooks": false})
    }

    pub fn codex(&mut self, brief: &Brief, users: &Value) -> Value {
        self.say("exec --json --ephemeral --ignore-rules --skip-git-repo-check --sandbox danger-full-access");
        if !self.has_login {
            self.give_as("CODEX_API_KEY", "OPENAI_API_KEY");
        }
        let mut settings = json!({
            "approval_policy": "never",
            "web_search": "disabled",
            "project_doc_max_bytes": if brief.role == Role::Builder { 32 << 10 } else { 0 },
            "check_for_update_on_startup": false,
            "analytics": {"enabled": false},
            "features": {"plugins": false, "apps": false, "daemon_auto_start": false},
        });
        let url = self.value("OPENAI_BASE_URL").filter(|_| users.get("openai_base_url").is_none());
        if let (Some(own), Some(url)) = (settings.as_object_mut(), url) {
            own.insert("openai_base_url".to_owned(), url.into());
        }
        settings
    }

    pub fn gemini(&mut self, brief: &Brief) -> Value {
        self.say("--output-format json --approval-mode yolo --prompt");
        self.words.push("Do as the text above says.".to_owned());
        self.switch_on(&["GEMINI_CLI_TRUST_WORKSPACE"]);
        self.give_as("GEMINI_API_KEY", "GOOGLE_API_KEY");
        let sign_in = match (self.value(GEMINI_ON_VERTEX), self.value("GEMINI_API_KEY")) {
            (Some(_), _) => "vertex-ai",
            (None, Some(_)) => "gemini-api-key",
            (None, None) => "oauth-personal",
        };
        json!({
            "security": {"auth": {"selectedType": sign_in}},
            "general": {"enableAutoUpdate": false},
            "privacy": {"usageStatisticsEnabled": false},
            "context": {"fileName": if brief.role == Role::Builder { "GEMINI.md" } else { ".lodestar" }},
        })
    }

    pub fn opencode(&mut self, brief: &Brief) -> Value {
        self.say("run --format json");
        self.switch_on(&[
            "OPENCODE_DISABLE_MODELS_FETCH",
            "OPENCODE_DISABLE_LSP_DOWNLOAD",
            "npm_config_offline",
        ]);
        let permission = if brief.role == Role::Builder {
            json!({"*": "allow", "question": "deny"})
        } else {
            self.switch_on(&["OPENCODE_DISABLE_PROJECT_CONFIG"]);
            json!({"*": "deny", "read": "allow", "glob": "allow", "grep": "allow"})
        };
        json!({"autoupdate": false, "snapshot": false, "share": "disabled", "permission": permission})
    }
}

pub fn variable(name: &str) -> Option<(String, String)> {
    Some((name.to_owned(), std::env::var(name).ok().filter(|value| !value.is_empty())?))
}
