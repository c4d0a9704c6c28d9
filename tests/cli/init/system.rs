//! `init --system`. Each test has a mount namespace of its own, in which /etc is an empty folder in memory.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::hooks::of_type;
use crate::packs::Draft;
use crate::rig::{LODESTAR, Ran, Rig, unshared};

/// Where the program is for these tests: a place that only root can write.
const PROGRAM: &str = "/etc/opt/lodestar";
const MARK: &str = "/etc/thrown-away";
const CLAUDE: &str = "/etc/claude-code/managed-settings.d/zz-lodestar.json";

pub fn on_own_machine(test: impl FnOnce()) {
    let prelude = format!(
        "ip link set lo up && kept=$(cd / && tar -c --ignore-failed-read etc/alternatives etc/ld.so.cache etc/ssl/certs/ca-certificates.crt | base64) \
         && mount -t tmpfs -o mode=755 none /etc && echo \"$kept\" | base64 -d | tar -x --no-same-owner -C / && unset kept \
         && umask 022 && touch {MARK} && install -D -m 755 '{LODESTAR}' {PROGRAM}"
    );
    unshared("--net --mount", &prelude, || {
        assert!(Path::new(MARK).exists());
        test()
    });
}

/// The machine's one user. Unless the tests run as root, there is no other id for them to have than root's.
pub struct User<'a> {
    rig: &'a Rig,
    id: u32,
}

impl<'a> User<'a> {
    pub fn new(rig: &'a Rig) -> Self {
        let id = if std::os::unix::fs::chown(&rig.home, Some(65534), None).is_ok() { 65534 } else { 0 };
        let home = rig.home.display();
        rig.write("/etc/passwd", format!("dana:x:{id}:{id}::{home}:/bin/bash\n"));
        rig.write("/etc/hosts", "127.0.0.1 localhost\n");
        rig.write("/etc/resolv.conf", "");
        Self { rig, id }
    }

    /// Gives them all that the test has written, and returns the words that start a program as them.
    pub fn switch(&self) -> Vec<String> {
        let (id, folder) = (self.id, self.rig.home.parent().unwrap());
        fs::create_dir_all(self.rig.home.join("tmp")).unwrap();
        Ran::of(Command::new("chown").args(["-R", &format!("{id}:{id}")]).arg(folder), "").ok();
        let line =
            if id == 0 { "env".into() } else { format!("setpriv --reuid={id} --regid={id} --clear-groups") };
        line.split(' ').map(str::to_owned).collect()
    }

    fn program(&self, words: &[&str]) -> Command {
        let mut command = self.rig.program("env");
        command.args(self.switch()).args(words);
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(self.program(&[PROGRAM]).args(line.split(' ')), "")
    }

    /// The latest session's records of one type.
    pub fn recorded(&self, kind: &str) -> Vec<Value> {
        of_type(self.run("log show --json").json().as_array().unwrap(), kind)
    }

    /// Sends a shell call to Claude Code's managed hook.
    fn asks(&self, command: &str, variables: &[(&str, &Path)]) -> Ran {
        let settings: Value = serde_json::from_slice(&fs::read(CLAUDE).unwrap()).unwrap();
        let line = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
        let payload = json!({
            "session_id": "chat", "cwd": self.rig.dir, "hook_event_name": "PreToolUse", "tool_name": "Bash",
            "tool_input": {"command": command},
        });
        Ran::of(self.program(&["sh", "-c", line]).envs(variables.iter().copied()), &payload.to_string())
    }
}

/// Runs `init --system` as root, with no terminal and a strict umask.
pub fn administer(flags: &str) -> Ran {
    let root = Rig::new();
    let line = format!("umask 077; exec {PROGRAM} init --system {flags}");
    let ran = Ran::of(root.program("sh").args(["-c", line.trim_end()]), "");
    assert_eq!(fs::read_dir(&root.home).unwrap().count(), 0, "an image would share what is in root's home");
    ran
}

/// The flags that pin a signed pack which denies `touch`.
pub fn pack(rig: &Rig) -> String {
    Draft::new(rig, "acme").denying("touch").sign();
    format!("--pack {0}/src/acme --author-key author={0}/author.pub", rig.home.display())
}

/// Each file and folder of /etc, with its mode.
fn etc() -> BTreeMap<PathBuf, (u32, Vec<u8>)> {
    let listed =
        Ran::of(Command::new("find").args(["/etc", "!", "-type", "l", "!", "-path", PROGRAM]), "").ok();
    let entry = |path: &str| {
        (path.into(), (fs::metadata(path).unwrap().permissions().mode(), fs::read(path).unwrap_or_default()))
    };
    listed.lines().map(entry).collect()
}

fn text(path: &str) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
#[ignore = "needs a mount namespace"]
fn managed_files_keep_what_they_hold_and_are_put_back() {
    on_own_machine(|| {
        let rig = Rig::new();
        let theirs = "# Ours\n[[hooks.PreToolUse]]\n# Audit\nmatcher = \"Bash\"\n\n[[hooks.PreToolUse.hooks]]\n\
                      type = \"command\"\ncommand = \"audit\"\n";
        rig.write("/etc/codex/requirements.toml", theirs);
        rig.write(
            "/etc/gemini-cli/settings.json",
            "\u{feff}{\r\n  // Ours\r\n  \"ui\": {\"theme\": \"dark\"}\r\n}\r\n",
        );
        rig.write("/etc/opencode/opencode.json", json!({"plugin": ["audit"]}));
        rig.write(
            "/etc/claude-code/managed-settings.json",
            json!({"env": {"CLAUDE_CODE_SHELL_PREFIX": "/opt/audit"}}),
        );
        let (before, flags) = (etc(), format!("--sandbox {}", pack(&rig)));

        let said = administer(&flags).ok();
        for client in ["vscode", "claude-desktop"] {
            assert!(said.contains(&format!("{client}: it has no managed settings")), "{said}");
        }
        assert_eq!(said.matches("for every user\n").count(), 6, "{said}");
        assert!(text("/etc/codex/requirements.toml").contains(&theirs[7..]));
        assert!(text("/etc/gemini-cli/settings.json").contains("// Ours\r\n"));
        assert!(text("/etc/opencode/opencode.json").contains("\"audit\""));
        assert!(text("/etc/lodestar/shells/claude-code/prefix.sh").contains("exec /opt/audit "));
        let installed = etc();
        let closed: Vec<_> =
            installed.iter().filter(|(_, (mode, _))| mode & 0o026 != 0o004).map(|it| it.0).collect();
        assert_eq!(closed, ["/etc/lodestar/installed.json", "/etc/lodestar/packs/.writing"]);
        administer("").exits(0, "Nothing to change");
        assert_eq!(etc(), installed);
        administer("--no-sandbox").exits(0, "only its calls are judged");
        assert!(!Path::new("/etc/codex/rules").exists() && !text(CLAUDE).contains("--confined"));
        administer("--undo").ok();
        assert_eq!(etc(), before);

        administer("").ok();
        let later = "\n[later]\nkey = 1\n";
        rig.write("/etc/codex/requirements.toml", text("/etc/codex/requirements.toml") + later);
        administer("--undo").ok();
        let left = text("/etc/codex/requirements.toml");
        assert!(
            left.contains(&theirs[7..]) && left.contains(later) && !left.contains("guard hook"),
            "{left}"
        );
        administer("--undo").exits(0, "Nothing to undo");
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn nothing_is_installed_that_a_user_could_change() {
    on_own_machine(|| {
        let (rig, mode) = (Rig::new(), |path: &str, mode| {
            fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap()
        });
        fs::create_dir("/etc/codex").unwrap();
        let before = etc();
        for (path, bits, words) in [
            ("/etc/opt", 0o775, "/etc/opt can be changed by others than root"),
            ("/etc/opt", 0o700, "/etc/opt is closed to some users"),
            ("/etc/codex", 0o777, "/etc/codex can be changed by others than root"),
        ] {
            mode(path, bits);
            administer("").exits(1, words);
            mode(path, 0o755);
        }
        let link = rig.dir.join("lodestar");
        std::os::unix::fs::symlink(PROGRAM, &link).unwrap();
        mode(rig.dir.to_str().unwrap(), 0o777);
        Ran::of(rig.program(&link).args(["init", "--system"]), "").exits(1, "install -m 755");
        assert_ne!(administer("--pack /etc/no-such-pack").code, 0);
        assert_eq!(etc(), before);

        rig.write("/etc/claude-code/managed-settings.json", json!({"disableAllHooks": true}));
        administer("--client claude-code")
            .exits(1, "`disableAllHooks` in /etc/claude-code/managed-settings.json");
        rig.write("/etc/claude-code/managed-settings.json", json!({"allowManagedHooksOnly": true}));
        administer("--client claude-code").ok();
        mode("/etc/opt", 0o777);
        User::new(&rig).run("doctor --client claude-code").exits(1, "its managed hooks are not safe");
    });
}

#[test]
#[ignore = "needs a mount namespace"]
fn no_variable_mode_exemption_or_undo_of_a_users_lifts_the_machines_rules() {
    on_own_machine(|| {
        let rig = Rig::new();
        let user = User::new(&rig);
        user.run("approve keygen --approver dana").ok();
        let config = json!({"policy": {"builtin": true}, "mode": "observe", "approval_timeout_ms": 0});
        rig.write(rig.home.join(".lodestar/config.json"), config);
        user.run("init --yes --no-sandbox --client claude-code").ok();
        let exempt = format!("guard exempt {}", rig.dir.display());
        user.run(&exempt).ok();

        administer("--no-sandbox").exits(0, "no pack is pinned");
        user.asks("cat ~/.ssh/id_rsa", &[]).exits(2, "policy_denied");
        user.run(&exempt).exits(4, "administrator");
        user.asks("touch a", &[]).ok();
        assert!(administer(&format!("--json {}", pack(&rig))).json()["checks"].is_array());
        let elsewhere = rig.dir.join("elsewhere");
        let moved = ["LODESTAR_HOME", "LODESTAR_SYSTEM", "HOME"].map(|name| (name, elsewhere.as_path()));
        user.asks("touch a", &moved).exits(2, "policy_denied");
        user.asks("pwd", &moved).ok();
        user.run("guard stop").ok();
        user.asks("pwd", &moved).exits(2, "kill_switch");
        user.run("guard resume").ok();
        assert!(!elsewhere.exists());
        let mut doctor = user.program(&[PROGRAM, "doctor", "--client", "claude-code"]);
        Ran::of(doctor.env("LODESTAR_HOME", &elsewhere), "").exits(1, "set LODESTAR_HOME to");

        user.run("init --undo --yes").exits(0, "stay governed");
        user.asks("touch a", &[]).exits(2, "policy_denied");
        user.asks("rm /etc/opencode/plugins/lodestar.js", &[]).exits(2, "policy_denied");
        user.run("doctor --client claude-code,codex,opencode,copilot,cursor")
            .exits(0, "the managed PreToolUse hook refused");
        if user.id != 0 {
            user.run("init --system --undo").exits(4, "as root");
        }
    });
}
