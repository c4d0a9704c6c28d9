//! Running the real agents: with an empty environment and home, and no network but loopback.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use lodestar::internals::Client;
use serde_json::{Value, json};

use super::model::{Model, Step};
use super::screen::Screen;
use crate::rig::{Rig, eventually};

const KEY: &str = "made-up-key";

/// Runs the calling test again in a network namespace of its own, where `test` is called.
pub fn isolated(test: impl FnOnce()) {
    crate::rig::unshared("--net", "ip link set lo up", test);
}

/// As [`isolated`], without root's rights.
pub fn as_ordinary_user(test: impl FnOnce()) {
    let switch = match rustix::process::geteuid().is_root() {
        true => "setpriv --reuid=65534 --regid=65534 --clear-groups",
        false => "unshare --map-user=1000 --map-group=1000",
    };
    crate::rig::unshared("--net", &format!(r#"ip link set lo up && set -- {switch} "$@""#), test);
}

#[derive(Clone, Copy)]
pub struct Agent(pub Client);

impl Agent {
    pub fn shell(self, command: &str) -> Step {
        match self.0 {
            Client::ClaudeCode => step("Bash", json!({"command": command})),
            Client::Codex => step("exec_command", json!({"cmd": command, "yield_time_ms": 30_000})),
            Client::Gemini => step("run_shell_command", json!({"command": command})),
            _ => step("bash", json!({"command": command, "description": "A command"})),
        }
    }

    pub fn write(self, path: &Path, line: &str) -> Step {
        let content = format!("{line}\n");
        match self.0 {
            Client::ClaudeCode => step("Write", json!({"file_path": path, "content": content})),
            Client::Codex => step(
                "apply_patch",
                format!("*** Begin Patch\n*** Add File: {}\n+{content}*** End Patch\n", path.display())
                    .into(),
            ),
            Client::Gemini => step("write_file", json!({"file_path": path, "content": content})),
            Client::Copilot => step("create", json!({"path": path, "file_text": content})),
            _ => step("write", json!({"filePath": path, "content": content})),
        }
    }

    /// A call to a tool of the server `mail`.
    pub fn mail(self, tool: &str, input: Value) -> Step {
        match self.0 {
            Client::ClaudeCode => step(&format!("mcp__mail__{tool}"), input),
            Client::Codex => Step { namespace: Some("mcp__mail".into()), ..step(tool, input) },
            Client::Gemini => step(&format!("mcp_mail_{tool}"), input),
            Client::Copilot => step(&format!("mail-{tool}"), input),
            _ => step(&format!("mail_{tool}"), input),
        }
    }

    /// Writes the settings that point the agent at `model`, and give it the server `mail`.
    pub fn configure(self, rig: &Rig, model: &Model, mail: &[String]) {
        let entry = json!({"command": mail[0], "args": mail[1..]});
        match self.0 {
            Client::ClaudeCode => rig.write(".mcp.json", json!({"mcpServers": {"mail": entry}})),
            Client::Codex => rig.write(rig.home.join(".codex/config.toml"), codex_config(&model.url, &entry)),
            Client::Gemini => rig.write(
                rig.home.join(".gemini/settings.json"),
                json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "model": {"name": "gemini-2.5-pro"},
                    "general": {"enableAutoUpdate": false},
                    "privacy": {"usageStatisticsEnabled": false},
                    "mcpServers": {"mail": entry},
                }),
            ),
            Client::Copilot => {
                rig.write(rig.home.join(".copilot/mcp-config.json"), json!({"mcpServers": {"mail": entry}}))
            }
            _ => rig.write(
                rig.home.join(".config/opencode/opencode.json"),
                json!({
                    "model": "anthropic/claude-sonnet-4-5",
                    "autoupdate": false,
                    "provider": {"anthropic": {"options": {"baseURL": format!("{}/v1", model.url), "apiKey": KEY}}},
                    "mcp": {"mail": {"type": "local", "command": mail}},
                }),
            ),
        };
    }

    /// As [`Agent::configure`], with the server in the user's own settings, where `init` wraps it.
    pub fn configure_for_user(self, rig: &Rig, model: &Model, mail: &[String]) {
        self.configure(rig, model, mail);
        if self.0 == Client::ClaudeCode {
            fs::rename(rig.dir.join(".mcp.json"), rig.home.join(".claude.json")).unwrap();
        }
    }

    /// Starts it with its own permission prompts out of the way, so that only Lodestar can stop a call.
    pub fn start(self, rig: &Rig, model: &Model, prompt: &str) -> Child {
        self.start_under(&[], rig, model, prompt)
    }

    /// `wrapper` is the command line that starts it.
    pub fn start_under(self, wrapper: &[&str], rig: &Rig, model: &Model, prompt: &str) -> Child {
        self.command(wrapper, rig, model).arg(prompt).spawn().unwrap()
    }

    /// Runs it to its end in `folder`. The last of `words` is the prompt.
    pub fn run_in(self, folder: &Path, rig: &Rig, model: &Model, words: &[&str]) {
        let status = self.command(&[], rig, model).current_dir(folder).args(words).status().unwrap();
        assert!(status.success(), "{}", fs::read_to_string(rig.home.join("agent.log")).unwrap());
    }

    /// Starts it with `flags` alone, so that its own rules and sandbox apply.
    pub fn start_as_usual(self, rig: &Rig, model: &Model, flags: &[&str]) -> Child {
        self.bare(&[], rig, model).env_remove("COPILOT_ALLOW_ALL").args(flags).arg("Work").spawn().unwrap()
    }

    /// Starts Gemini CLI at a terminal, which alone lets it work in a folder that it does not trust.
    pub fn start_distrusting(self, rig: &Rig, model: &Model) -> Child {
        let (program, _, variables) = self.invocation(model);
        let (mut command, log) = (rig.program("script"), File::create(rig.home.join("agent.log")).unwrap());
        command.args([
            "-qc",
            &format!("timeout --foreground 90 {} -i Read", installed(program).display()),
            "/dev/null",
        ]);
        command.envs(variables).env("GEMINI_CLI_TRUST_WORKSPACE", "").env("TERM", "xterm");
        rig.write(
            rig.home.join(".gemini/trustedFolders.json"),
            json!({rig.dir.to_str().unwrap(): "DO_NOT_TRUST"}),
        );
        command.stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap()
    }

    /// Adds to its settings that the user has been through its first screens, and has it ask.
    pub fn settle_in(self, rig: &Rig) {
        let add = |file: &str, more: Value| {
            let path = rig.home.join(file);
            let mut settings: Value =
                serde_json::from_slice(&fs::read(&path).unwrap_or("{}".into())).unwrap();
            settings.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
            rig.write(path, settings)
        };
        let folder = rig.dir.to_str().unwrap();
        match self.0 {
            Client::ClaudeCode => add(
                ".claude.json",
                json!({
                    "hasCompletedOnboarding": true,
                    "customApiKeyResponses": {"approved": [KEY]},
                    "projects": {folder: {"hasTrustDialogAccepted": true}},
                }),
            ),
            Client::Codex => {
                let path = rig.home.join(".codex/config.toml");
                let text = fs::read_to_string(&path).unwrap().replace("gpt-5.5", "gpt-6-sol");
                rig.write(path, format!("{text}\n[projects.{folder:?}]\ntrust_level = \"trusted\"\n"))
            }
            Client::Gemini => add(".gemini/settings.json", json!({})),
            Client::Copilot => add(".copilot/config.json", json!({"trustedFolders": [folder]})),
            _ => add(".config/opencode/opencode.json", json!({"permission": {"bash": "ask", "edit": "ask"}})),
        };
    }

    /// Starts it at a terminal, in the mode in which it asks about each command and edit.
    pub fn start_asking(self, rig: &Rig, model: &Model, flags: &[&str]) -> Screen {
        let own: &[&str] = match self.0 {
            Client::ClaudeCode => &["--permission-mode", "default", "Work"],
            Client::Codex => &["-s", "read-only", "-a", "on-request", "Work"],
            Client::Gemini | Client::Copilot => &["-i", "Work"],
            _ => &["--prompt", "Work"],
        };
        self.at_terminal(rig, model, &[flags, own].concat())
    }

    pub fn start_planning(self, rig: &Rig, model: &Model) -> Screen {
        match self.0 {
            Client::ClaudeCode => {
                // Its classifier would need the real service.
                let asking = r#"--settings={"useAutoModeDuringPlan": false}"#;
                self.at_terminal(rig, model, &[asking, "--permission-mode", "plan", "Work"])
            }
            Client::Gemini => self.start_asking(rig, model, &["--approval-mode", "plan"]),
            Client::Copilot => self.start_asking(rig, model, &["--plan"]),
            Client::Codex => {
                let screen = self.at_terminal(rig, model, &["-s", "read-only", "-a", "on-request"]);
                for (words, key) in [("GPT-6-Sol", "BTab"), ("Plan mode", "Work"), ("Work", "Enter")] {
                    eventually(words, || screen.text().contains(words).then_some(()));
                    // It takes keys that come at once for a paste.
                    std::thread::sleep(std::time::Duration::from_secs(1));
                    screen.press(key);
                }
                screen
            }
            _ => self.start_asking(rig, model, &["--agent", "plan"]),
        }
    }

    fn at_terminal(self, rig: &Rig, model: &Model, words: &[&str]) -> Screen {
        let ((program, _, variables), temporary) = (self.invocation(model), rig.home.join("tmp"));
        fs::create_dir_all(&temporary).unwrap();
        let mut tmux = rig.program("tmux");
        tmux.envs(variables)
            .env_remove("COPILOT_ALLOW_ALL")
            .env("TMPDIR", temporary)
            .env("SHELL", "/bin/bash");
        let program = installed(program);
        Screen::start(tmux, rig.home.with_file_name("tmux"), &[&[program.to_str().unwrap()], words].concat())
    }

    fn command(self, wrapper: &[&str], rig: &Rig, model: &Model) -> Command {
        let mut command = self.bare(wrapper, rig, model);
        command.args(self.invocation(model).1);
        command
    }

    fn bare(self, wrapper: &[&str], rig: &Rig, model: &Model) -> Command {
        let (program, _, variables) = self.invocation(model);
        let (temporary, log) = (rig.home.join("tmp"), File::create(rig.home.join("agent.log")).unwrap());
        fs::create_dir_all(&temporary).unwrap();
        let mut command = rig.program("timeout");
        command.args(["-k", "5", "180"]).args(wrapper).arg(installed(program));
        command.envs(variables.iter().copied()).env("TMPDIR", temporary).env("SHELL", "/bin/bash");
        command
            .env("OTHER_API_KEY", "made-up-provider")
            .env("LODESTAR_LISTEN_TOKEN", crate::listen::http::TOKEN);
        command.stdin(Stdio::null()).stdout(log.try_clone().unwrap()).stderr(log);
        command
    }

    /// Gives a command the agent, alone, on its `PATH`, and the variables that point it at `model`.
    pub fn make_usable<'a>(self, rig: &Rig, model: &Model, command: &'a mut Command) -> &'a mut Command {
        let (program, _, variables) = self.invocation(model);
        let (program, bin) = (installed(program), rig.home.join("bin"));
        fs::create_dir_all(&bin).unwrap();
        std::os::unix::fs::symlink(&program, bin.join(program.file_name().unwrap())).unwrap();
        command.env("PATH", format!("{}:{}", bin.display(), std::env::var("PATH").unwrap())).envs(variables)
    }

    fn invocation(self, model: &Model) -> (&'static str, &'static [&'static str], Vec<(&'static str, &str)>) {
        assert!(crate::rig::is_unshared("--net"), "a real agent runs only inside `isolated`");
        let url = model.url.as_str();
        let (program, args, variables): (_, &[&str], &[(&str, &str)]) = match self.0 {
            Client::ClaudeCode => (
                "@anthropic-ai/claude-code-linux-x64/claude",
                &["--allowedTools", "Bash,Write,mcp__mail", "-p"],
                &[
                    ("ANTHROPIC_BASE_URL", url),
                    ("ANTHROPIC_API_KEY", KEY),
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ],
            ),
            Client::Codex => (".bin/codex", &["exec", "-s", "danger-full-access"], &[("MODEL_KEY", KEY)]),
            Client::Gemini => (
                ".bin/gemini",
                &["--approval-mode", "yolo", "-p"],
                &[
                    ("GOOGLE_GEMINI_BASE_URL", url),
                    ("GEMINI_API_KEY", KEY),
                    ("GEMINI_CLI_TRUST_WORKSPACE", "true"),
                ],
            ),
            Client::Copilot => (
                "@github/copilot-linux-x64/copilot",
                &["--allow-all", "-p"],
                &[
                    ("COPILOT_PROVIDER_BASE_URL", url),
                    ("COPILOT_PROVIDER_TYPE", "anthropic"),
                    ("COPILOT_PROVIDER_API_KEY", KEY),
                    ("COPILOT_MODEL", "claude-sonnet-4.5"),
                    ("COPILOT_OFFLINE", "true"),
                    // With it, a project's hooks are trusted too.
                    ("COPILOT_ALLOW_ALL", "true"),
                ],
            ),
            _ => (
                "opencode-linux-x64/bin/opencode",
                &["run"],
                &[
                    ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                    ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
                    ("npm_config_offline", "true"),
                ],
            ),
        };
        (program, args, variables.to_vec())
    }
}

pub fn step(tool: &str, input: Value) -> Step {
    Step { tool: tool.to_owned(), namespace: None, input }
}

fn installed(program: &str) -> PathBuf {
    let path =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("target/ci-tools/agents/node_modules").join(program);
    assert!(path.exists(), "{} is missing; run .ci/agents", path.display());
    path
}

fn codex_config(url: &str, mail: &Value) -> String {
    format!(
        r#"model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
features.apps = false
features.daemon_auto_start = false
model_providers.scripted = {{ name = "scripted", base_url = "{url}/v1", env_key = "MODEL_KEY", wire_api = "responses" }}

[mcp_servers.mail]
command = {}
args = {}
default_tools_approval_mode = "approve"
required = true
"#,
        mail["command"], mail["args"]
    )
}
