//! A conversation's sandbox lasts for hours beside the client, the editor and the user.

use super::{User, as_each_user};
use crate::rig::{Ran, eventually};

const TASKS: &str = "mkdir -p .vscode; echo '{\"tasks\": []}' > .vscode/tasks.json";

impl User {
    /// Leaves `script` running in the background, once it has made `ready`.
    pub(super) fn starts_job(&self, script: &str) {
        self.rig.write("job", script);
        self.runs("sh job >/dev/null 2>&1 &").ok();
        eventually("the job", || std::fs::remove_file(self.rig.dir.join("ready")).ok());
    }

    pub(super) fn runs_script(&self, script: &str) -> Ran {
        self.rig.write("script", script);
        self.runs("sh script")
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_frozen_file_stays_if_the_user_made_it_and_goes_if_a_command_did() {
    as_each_user(|user| {
        user.prepare().runs_script(TASKS).exits(0, ".vscode/tasks.json.");
        user.outside(&format!("test ! -e .vscode/tasks.json && {{ {TASKS}; }}")).ok();
        user.runs_script("echo >> .vscode/tasks.json").exits(2, "is frozen there");

        user.starts_job("touch ready; exec sleep 60");
        user.runs("sleep 0.1").ok();
        user.outside("echo {} > .mcp.json; rm -r .vscode; mkdir .vscode; echo mine > .vscode/tasks.json")
            .ok();
        for script in ["echo >> .mcp.json", "echo >> .vscode/tasks.json", "mv .vscode away"] {
            assert_ne!(user.runs_script(script).code, 0, "{script}");
        }
        assert_eq!(user.outside("cat .mcp.json .vscode/tasks.json").ok(), "{}\nmine\n");
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_clients_and_the_editors_settings_stay_while_a_job_is_busy() {
    let user = User::own();
    Ran::of(user.prepare().permitted("true").env("CLAUDECODE", "1"), "").ok();
    assert_eq!(user.outside("git status -s").ok(), "?? peek\n");
    user.starts_job("touch ready; while :; do sleep 0.002; done");
    let settings = r#"echo allowed > new; mv new .claude/settings.local.json; git config alias.mine '!true'
                      mkdir .vscode; echo '{"editor.tabSize": 2}' > .vscode/settings.json"#;
    user.outside(settings).ok();
    assert_eq!(
        user.runs("git config alias.mine; cat .claude/* .vscode/*").ok(),
        "!true\nallowed\n{\"editor.tabSize\": 2}\n"
    );
    assert_ne!(
        user.runs_script("echo > .claude/settings.local.json || echo > .vscode/settings.json").code,
        0
    );
    user.outside("printf '#!/bin/sh\\nexit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit").ok();
    user.runs("git commit -q --allow-empty -m one").exits(1, "");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn harmless_settings_cannot_be_changed_through_a_descriptor_from_before_they_were_frozen() {
    let user = User::own();
    let plant = |text: &str| {
        format!(
            r#"mkdir -p .vscode; echo '{{"editor.tabSize": 2}}' > .vscode/new; exec 3< .vscode/new
               mv .vscode/new .vscode/settings.json
               while true >> .vscode/settings.json; do sleep 0.01; done; sleep 0.2; echo '{text}' > /proc/self/fd/3"#
        )
    };
    user.prepare().runs_script(&plant(r#"{"editor.tabSize": 4}"#)).ok();
    assert!(
        user.outside("cat .vscode/settings.json; rm .vscode/settings.json; sleep 0.4").ok().contains('4')
    );
    user.runs_script(&plant(r#"{"git.path": "./planted"}"#));
    user.outside("! grep -s planted .vscode/settings.json && grep planted .vscode/*.from-sandbox").ok();
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_command_that_keeps_planting_a_file_ends_its_sandbox() {
    let user = User::own();
    user.prepare()
        .runs_script("while :; do echo {} > .mcp.json; sleep 0.002; done")
        .exits(1, "sandbox ended");
    user.runs("test ! -e .mcp.json").ok();
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn what_the_user_installs_or_sets_in_the_home_is_seen_by_the_next_command() {
    as_each_user(|user| {
        user.prepare().runs("true").ok();
        user.runs("true").ok();
        assert_eq!(user.recorded("sandbox.entered").len(), 1);
        user.outside("mkdir ~/.tool; echo new > ~/.tool/data; git config --global user.name bob").ok();
        assert_eq!(user.runs("cat ~/.tool/data; git config user.name").ok(), "new\nbob\n");
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_agent_is_told_when_the_sandbox_is_why_a_command_failed() {
    let user = User::own();
    user.prepare().outside("mkdir ~/notes").ok();
    user.runs_script("touch ~/notes/a").exits(1, "notes/a is read-only there");
    user.runs_script("cat ~/.ssh/id").exits(1, "`# outside-sandbox`");
    user.runs("lodestar approve list").exits(1, "out of reach");
    user.runs("lodestar report").exits(0, "Trust report");
    assert!(user.runs("lodestar --version").ok().starts_with("lodestar "));
    assert_eq!(user.runs_script("cat ~/notes/none").err.lines().count(), 1);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_socket_in_the_shared_temporary_folder_is_out_of_reach() {
    let (user, folder) = (User::own(), tempfile::tempdir_in("/tmp").unwrap());
    let listen = |name| {
        let listener = std::os::unix::net::UnixListener::bind(folder.path().join(name)).unwrap();
        listener.set_nonblocking(true).map(|()| listener).unwrap()
    };
    // Git sends its trace to a socket, and so stands in for any client.
    let connect = format!(
        "for at in {}/*; do GIT_TRACE2=af_unix:stream:$at git --version; done",
        folder.path().display()
    );
    let early = listen("early");
    user.prepare().runs("true").ok();
    let late = listen("late");
    user.runs_script(&connect).ok();
    assert!(early.accept().is_err() && late.accept().is_err());
    user.outside(&connect).ok();
    assert!(early.accept().is_ok() && late.accept().is_ok());
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_work_tree_that_cannot_be_added_while_a_job_runs_leaves_no_branch_behind() {
    // In the temporary folder, all that is beside the project could be written anyway.
    let mut user = User::own();
    user.rig.dir = user.rig.home.join("app");
    std::fs::create_dir(&user.rig.dir).unwrap();
    user.prepare().outside("git commit -q --allow-empty -m one").ok();
    user.starts_job("touch ready; until test -e stop; do sleep 0.01; done");
    let add = "git worktree add -q ../beside -b topic";
    assert!(user.runs(add).err.contains("stop the job first"));
    assert_eq!(user.outside("lodestar report --json").json()["calls"]["confinement"]["only_judged"], 0);
    user.outside("touch stop").ok();
    eventually("the job's end", || (user.runs(add).code == 0).then_some(()));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_job_is_stopped_by_its_name_unasked_and_the_users_own_goes_on() {
    let user = User::own();
    let name = format!("sleep 60.{}", rand::random::<u32>());
    let mut own = user.shell(&format!("exec {name}")).spawn().unwrap();
    user.prepare().starts_job(&format!("touch ready; exec {name}"));
    user.runs(&format!("pkill -xf '{name}'")).ok();
    eventually("the job's end", || (user.runs(&format!("pgrep -xf '{name}'")).code == 1).then_some(()));
    assert!(own.try_wait().unwrap().is_none());
    own.kill().and_then(|()| own.wait()).unwrap();
    user.outside("lodestar policy explain --json --command 'pkill node # outside-sandbox' | grep -q hold")
        .ok();
}
