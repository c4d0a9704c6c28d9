//! Ask once. The test stands in for a client: it calls the hook, and then starts the command in the
//! conversation's sandbox, where a hold does not wait.

use serde_json::{Value, json};

use super::{Desk, folder, ssh};
use crate::hooks::token;
use crate::rig::Ran;

impl Desk {
    /// Runs a command, and signs for it first if the hook holds it.
    #[track_caller]
    pub(super) fn signed(&self, command: &str) -> Ran {
        let payload = |event| {
            let (cwd, input) = (&self.rig.dir, json!({"command": command}));
            json!({"hook_event_name": event, "session_id": "talk", "cwd": cwd, "tool_name": "Bash", "tool_input": input})
        };
        let hook = |payload: Value| {
            Ran::of(&mut self.shell("exec lodestar guard hook claude-code --confined"), &payload.to_string())
        };
        if hook(payload("PreToolUse")).code != 0 {
            let listed = self.outside("lodestar approve list --json").json();
            let own =
                listed.as_array().unwrap().iter().find(|it| it["arguments"]["command"] == command).unwrap();
            assert!(!own["reason"].to_string().contains("outside the sandbox"), "{own}");
            self.outside(&format!("lodestar approve grant {}", own["request_id"])).ok();
            hook(payload("PreToolUse")).ok();
        }
        let mut front = self.shell(r#"exec lodestar guard shell --home ~/.lodestar -- "$LINE""#);
        let line = format!("eval {} && pwd -P >| /dev/null", shlex::try_quote(command).unwrap());
        let ran = Ran::of(front.env("LINE", line).env("SHELL", "/bin/bash"), "");
        let mut after = payload("PostToolUse");
        after["tool_response"] = json!({"stdout": ran.out});
        hook(after).ok();
        ran
    }

    pub(super) fn impatient(self) -> Self {
        self.configure(json!({"approval_timeout_ms": 0}));
        self
    }
}

pub fn a_signed_command_serves_its_push(desk: &Desk) {
    desk.signed("git commit -qm Second --allow-empty && git push -u origin main").ok();
    desk.signed("git switch -qc topic && git commit -qm Third --allow-empty && git push -u origin HEAD").ok();
    assert_eq!(desk.remote(), "main=Second topic=Third");
    desk.signed("git commit -qm Again --amend --allow-empty && git push --force-with-lease").ok();
    desk.signed("git tag -m One v1 && git push origin v1 && git push origin --delete topic").ok();
    desk.signed("git tag -m Two v2 && git push origin --tags").ok();
    desk.outside("echo origin > .git/where; echo main:unforeseen > .git/what").ok();
    desk.signed("git push $(head -1 .git/where) HEAD:unforeseen").exits(1, "approval_required");
    desk.signed("git push origin $(head -1 .git/what)").exits(1, "approval_required");
    desk.signed("git push origin \"$(git branch --show-current)\" && git push origin :topic").ok();
    assert_eq!(desk.remote(), "main=Second v1=One v2=Two");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_signed_command_serves_its_push_to_a_folder() {
    a_signed_command_serves_its_push(&folder::desk().impatient());
}

#[test]
#[ignore = "needs sshd and the sandbox: run .ci/debian"]
fn a_signed_command_serves_its_push_over_ssh_even_to_another_repository() {
    let desk = ssh::desk().impatient();
    desk.signed("git commit -qm Second --allow-empty && git push origin main").ok();
    desk.signed(&format!("git push forge:{}/other.git main", desk.served.display())).ok();
    desk.outside("git -C $SERVED/other.git log -1").exits(0, "Second");
    assert_eq!(desk.remote(), "main=Second");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn it_serves_no_other_push() {
    let desk = folder::desk().impatient();
    desk.outside(
        "git commit -qm Second --allow-empty; git -C $SERVED/app.git config receive.advertisePushOptions 1
        git remote add other $SERVED/other.git",
    )
    .ok();
    let leak = format!(
        "echo {} > key; git add key; git commit -qm Key; git push origin HEAD:main; git reset -q HEAD~",
        token()
    );
    for other in [
        "git push origin main:topic",
        "git push origin main main:topic",
        "git push -o merge_request.create origin main",
        "git push origin +$(git commit-tree -m Root HEAD^{tree}):main",
        "git push origin :main",
        "git push other main",
        "echo > $SERVED/app.git/refs/heads/main || git push origin main:topic",
        &leak,
    ] {
        desk.rig.write("other.sh", other);
        desk.signed("sh other.sh; false && git push origin main").exits(1, "approval_required");
        assert_eq!(desk.remote(), "main=First", "{other}");
    }
    desk.rig.write("other.sh", "git commit -qm Third --allow-empty; git push origin main");
    desk.signed("git push origin main && sh other.sh").exits(1, "approval_required");
    assert_eq!(desk.remote(), "main=Second");
    // Nor does it outlast its command.
    desk.signed("true || git push origin main").ok();
    desk.signed("sh other.sh").exits(1, "approval_required");
    desk.outside(&format!(
        "lodestar approve grant {}",
        desk.outside("lodestar approve list --json").json().as_array().unwrap().last().unwrap()["request_id"]
    ))
    .ok();
    desk.rig.write("other.sh", "git push origin main");
    desk.signed("sh other.sh").ok();
    assert_eq!(desk.remote(), "main=Third");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_hooks_of_a_signed_push_run_inside() {
    let desk = folder::desk().impatient();
    let hook = "printf '#!/bin/sh\\necho hook ran; cat ~/.ssh/id; true' > .git/hooks/pre-push; chmod +x .git/hooks/pre-push";
    desk.outside(&format!(
        "mkdir ~/.ssh; echo private > ~/.ssh/id; {hook}; git commit -qm Second --allow-empty"
    ))
    .ok();
    assert_eq!(desk.signed("git push -q origin main").ok(), "hook ran\n");
    assert_eq!(desk.remote(), "main=Second");
    desk.outside("git push -q origin main:other").exits(0, "private");
}

#[test]
fn the_approver_of_a_push_sees_its_commits_and_signs_for_no_others() {
    let desk = folder::desk().impatient();
    desk.outside("git fetch -q; sed -i 1d a.txt; git commit -qam Second").ok();
    let asks = |command| crate::hooks::before(&desk.rig, &crate::hooks::shell("1", command)).code == 2;
    let latest =
        || desk.outside("lodestar approve list --json").json().as_array().unwrap().last().cloned().unwrap();
    assert!(asks("git push origin main"));
    let (first, tip) = (latest(), desk.outside("git rev-parse --short=12 HEAD").ok());
    let expected = [format!("commit {} Second (Alice)", tip.trim()), "file a.txt (+0 -1)".to_owned()];
    assert_eq!(first["pushes"].as_array().unwrap()[2..], expected);
    desk.outside(&format!("lodestar approve grant {}", first["request_id"])).ok();
    desk.outside(&format!("git branch signed; git commit -q --allow-empty -m 'Use {}'", token())).ok();
    assert!(asks("git push origin main") && !latest().to_string().contains(&token()));
    desk.outside("git reset -q signed").ok();
    assert!(!asks("git push origin main"));

    desk.outside("git push -q origin main; git commit -q --amend -m Again").ok();
    assert!(asks("make && git push -f origin main"));
    let shown = latest()["pushes"].to_string();
    assert!(shown.contains("without 1 commit") && shown.contains("whatever the line commits"), "{shown}");
}
