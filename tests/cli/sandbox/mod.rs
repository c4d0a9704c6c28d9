//! `guard run`, against files, keys, sockets and mocks that each test makes. Run by root, a test of what
//! the kernel enforces is run again as an ordinary user.

mod beside;
mod connections;
mod conversation;
mod doors;
mod files;
mod git;
mod keeping;
mod kernels;
mod limits;
mod network;
mod ports;
mod processes;
mod projects;
mod servers;
mod tools;

use std::fs;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::hooks::of_type;
use crate::rig::{LODESTAR, Ran, Rig};

/// An id that no account has.
const ORDINARY: u32 = 61_234;

/// A rig whose commands run as one user, with `lodestar` on their `PATH`.
struct User {
    rig: Rig,
    bin: PathBuf,
    id: Option<u32>,
}

fn as_each_user(test: impl Fn(&User)) {
    test(&User::own());
    if rustix::process::geteuid().is_root() {
        test(&User::new(Some(ORDINARY)));
    }
}

impl User {
    fn own() -> Self {
        Self::new(None)
    }

    fn new(id: Option<u32>) -> Self {
        let rig = Rig::new();
        let root = rig.home.parent().unwrap();
        let bin = root.join("programs");
        fs::create_dir(&bin).unwrap();
        // The build's own folder may be closed to another user.
        if fs::hard_link(LODESTAR, bin.join("lodestar")).is_err() {
            Ran::of(Command::new("cp").arg(LODESTAR).arg(&bin), "").ok();
        }
        for folder in [root, &rig.home, &rig.dir] {
            std::os::unix::fs::chown(folder, id, id).unwrap();
        }
        Self { rig, bin, id }
    }

    fn shell(&self, script: &str) -> Command {
        let mut command = self.rig.program("/bin/sh");
        let search = format!("{}:/usr/local/bin:/usr/bin:/bin", self.bin.display());
        command.args(["-c", script]).env("PATH", search);
        for name in ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"] {
            command.env(name, "alice");
        }
        if let Some(id) = self.id {
            command.uid(id).gid(id);
        }
        command
    }

    fn outside(&self, script: &str) -> Ran {
        Ran::of(&mut self.shell(script), "")
    }

    /// `flags` are read by a shell.
    fn confined(&self, flags: &str, script: &str) -> Command {
        let mut command = self.shell(&format!(r#"exec lodestar guard run -s {flags} -- sh -c "$SCRIPT""#));
        command.env("SCRIPT", script);
        command
    }

    fn inside(&self, flags: &str, script: &str) -> Ran {
        Ran::of(&mut self.confined(flags, script), "")
    }

    /// Checks that each script fails inside, and then that it works outside.
    #[track_caller]
    fn only_outside(&self, flags: &str, scripts: &[&str]) {
        for script in scripts {
            let ran = self.inside(flags, &format!("echo started; {script}"));
            assert!(ran.code != 0 && ran.out == "started\n", "{script}: {ran:#?}");
        }
        for script in scripts {
            self.outside(script).ok();
        }
    }

    fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.rig.dir.join(path)).unwrap()
    }

    fn recorded(&self, kind: &str) -> Vec<Value> {
        of_type(self.outside("lodestar log show --json").json().as_array().unwrap(), kind)
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn what_the_kernel_enforced_is_on_record() {
    as_each_user(|user| {
        user.outside("mkdir ~/.ssh").ok();
        user.inside("--network none", "exit 3").exits(3, "");
        let enforced = &user.recorded("sandbox.entered")[0]["enforced"];
        assert!(enforced["landlock"].as_u64() >= Some(2) && enforced["seccomp"] == true, "{enforced}");
        assert_eq!(enforced["namespaces"], serde_json::json!(["user", "mnt", "pid", "ipc", "net"]));
        assert_eq!(enforced["writable"], serde_json::json!([user.rig.dir]));
        assert!(enforced["hidden"].as_array().unwrap().contains(&user.rig.home.join(".ssh").to_str().into()));
        assert_eq!(user.recorded("sandbox.left")[0]["ended"], "exited with status 3");
        user.outside("lodestar log verify").ok();
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn where_there_can_be_no_sandbox_nothing_runs() {
    // A sandbox is one such place.
    let user = User::own();
    let script = "export HOME=/tmp/h; mkdir /tmp/h /tmp/p; here=$PWD; cd /tmp/p
                  lodestar guard run --allow-write $here -- touch $here/ran";
    user.inside("", script).exits(1, "the sandbox cannot be had here, so nothing was started");
    assert!(!user.rig.dir.join("ran").exists());
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn whatever_needs_a_sandbox_says_first_that_there_is_none() {
    let user = User::own();
    let script =
        "export HOME=/tmp/h; mkdir /tmp/h /tmp/p; cd /tmp/p; git init -q; git commit -qm a --allow-empty
                  unset LODESTAR_SANDBOX; lodestar";
    let task = "work run --goal x --allow . --verify true --builder cmd:true --reviewer cmd:true";
    for line in ["harness run --pack bounded-work", "demo work", "demo attack", task] {
        let ran = user.inside("", &format!("{script} {line}"));
        assert!(ran.code == 1 && ran.out.is_empty(), "{ran:#?}");
        assert!(ran.err.starts_with("error: the sandbox cannot be had here"), "{ran:#?}");
    }
    assert!(user.inside("", &format!("{script} doctor")).out.contains("not cmd: the sandbox cannot"));
    assert!(user.outside("lodestar doctor").out.contains("usable for `work run`"));
    user.inside("", &format!("{script} harness run --pack lodestar-core --only pack")).ok();
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_mistake_on_the_command_line_is_named() {
    let user = User::own();
    user.outside("lodestar guard run nonesuch").exits(3, "`nonesuch` was not found");
    user.inside("--allow-write nowhere", "true").exits(2, "does not exist");
    user.inside("--allow-host https://example.com", "true").exits(2, "is not a host");
    user.inside("--allow-host example.com --network open", "true").exits(2, "leave out `--network open`");
    user.outside("cd ~ && lodestar guard run true").exits(2, "holds your whole home folder");
}

#[test]
fn a_setting_that_would_do_nothing_is_refused() {
    let user = User::own();
    user.inside("--allow-env A=b", "true").exits(2, "name alone");
    for (setting, why) in [
        (r#""allow_write": ["$HOME/x"]"#, "not expanded"),
        (r#""allow_read": ["~/data/*"]"#, "not expanded"),
        (r#""allow_env": ["A=b"]"#, "name alone"),
    ] {
        user.rig.write("own.json", format!(r#"{{"sandbox": {{{setting}}}}}"#));
        let ran = user.inside("-c own.json", "echo ran");
        assert!(ran.code != 0 && ran.out.is_empty() && ran.err.contains(why), "{ran:#?}");
    }
}
