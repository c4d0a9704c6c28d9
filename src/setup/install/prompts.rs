//! Having a client's own prompts [answered](crate::hooks::prompts).

use std::path::PathBuf;

use serde_json::json;

use super::{InstallError, Journal, Plan};
use crate::core::home::Home;
use crate::core::util::paths::Places;
use crate::hooks::prompts::Answers;
use crate::hooks::settings::App;
use crate::hooks::shells::Scripts;
use crate::hooks::{Client, GEMINI_MARK};

impl Journal {
    /// Remembers whether the user now wants the prompts of `apps` kept, if they have said.
    pub fn choose_prompts(&mut self, apps: &[App], keeps: Option<bool>) {
        for name in apps.iter().filter_map(|app| app.client()).map(Client::name) {
            match keeps {
                Some(true) => drop(self.keeps_prompts.insert(name.to_owned())),
                Some(false) => drop(self.keeps_prompts.remove(name)),
                None => {}
            }
        }
    }

    pub fn answers(&self, app: App) -> Answers {
        if self.keeps_prompts.contains(app.name()) { Answers::Signed } else { Answers::Safe }
    }
}

/// Of two rules with one priority, that of the file which sorts first prevails.
pub(super) fn gemini_rules(places: &Places) -> PathBuf {
    places.in_home(".gemini/policies/zz-lodestar-prompts.toml")
}

/// No hook can answer for Gemini CLI. So its hook marks a call, and the lowest of the user's rules allows
/// what is marked. Each command of a line is then checked again by itself, with the mark.
pub(super) fn install_gemini(home: &Home, plan: &mut Plan) -> Result<(), InstallError> {
    let mark = format!(r#"\x00"dir_path":"[^\x00]*{}"\x00"#, regex::escape(GEMINI_MARK).replace(r"\-", "-"));
    let first_line = json!(Scripts::of(Client::Gemini, home).hand_over()).to_string();
    let first_line = regex::escape(first_line.trim_end_matches('"')).replace(r"\-", "-");
    let rule = |tools: &[&str], pattern: &str, priority: u16| {
        format!(
            "\n[[rule]]\n\
             toolName = {}\n\
             argsPattern = {}\n\
             modes = [\"default\", \"autoEdit\"]\n\
             allowRedirection = true\n\
             allowCommandSubstitution = true\n\
             decision = \"allow\"\n\
             priority = {priority}\n",
            json!(tools),
            json!(pattern),
        )
    };
    let text = [
        "# Written by `lodestar init`. Only a call that Lodestar's hook has marked goes unasked.\n"
            .to_owned(),
        rule(&["run_shell_command", "write_file", "replace", "web_fetch"], &mark, 0),
        // Just above the rule for the first line, which would ask about a redirection.
        rule(&["run_shell_command"], &format!(r#"\x00"command":{first_line}.*{mark}"#), 296),
    ];
    plan.put(&gemini_rules(&home.places()), Some(text.concat().into_bytes()))
}
