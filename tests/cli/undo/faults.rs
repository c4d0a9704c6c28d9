//! Kills, full disks and damage.

use std::io::Write as _;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::*;
use crate::rig::unshared;

/// Starts a command again and again, and kills it a little later each time, until it ends by itself.
fn kill_until_done(project: &Project, words: &[&str], input: &str, mut check: impl FnMut()) {
    let mut patience = Duration::from_millis(4);
    loop {
        let mut command = project.command(words);
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let _ = child.stdin.take().unwrap().write_all(input.as_bytes());
        let since = Instant::now();
        while since.elapsed() < patience && child.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_micros(200));
        }
        child.kill().unwrap();
        let has_ended = child.wait().unwrap().code().is_some();
        check();
        if has_ended {
            return;
        }
        patience = patience.mul_f64(1.25);
    }
}

#[test]
fn a_kill_in_a_snapshot_or_an_undo_loses_nothing() {
    let project = Project::new();
    (0..60).for_each(|n| drop(project.write(format!("work/{n}"), format!("old {n}"))));
    let (start, mut call) = (project.contents(), project.call("./task"));
    call["session_id"] = "chat".into();
    call["cwd"] = json!(project.dir);
    call["hook_event_name"] = "PreToolUse".into();
    before(&project, &call).ok();
    project.sh("for file in work/*; do echo new > $file; done; rm -r src");
    call["hook_event_name"] = "PostToolUse".into();
    kill_until_done(&project, &["guard", "hook", "claude-code"], &call.to_string(), || ());
    kill_until_done(&project, &["undo", "--yes"], "", || {
        assert!(
            (0..60)
                .all(|n| [format!("old {n}"), "new\n".to_owned()]
                    .contains(&project.read(&format!("work/{n}"))))
        );
    });
    project.is_as(&start, "");
}

#[test]
fn damaged_contents_are_never_restored_and_a_damaged_store_starts_again() {
    let project = Project::new();
    project.sh("head -c 400000 /dev/zero > large");
    project.agent("rm large src/b.txt");
    let removed = project.contents();
    let file = fs::read_dir(project.store().join("files")).unwrap().next().unwrap().unwrap().path();
    fs::write(file, vec![1; 400_000]).unwrap();
    project.run("undo --yes").exits(1, "damaged");
    project.is_as(&removed, "");

    fs::write(project.store().join("snapshots-1.redb"), vec![7; 9000]).unwrap();
    project.agent("rm src/a.txt");
    project.undo("");
    project.is_as(&removed, "");
}

#[test]
#[ignore = "needs a mount namespace"]
fn a_full_disk_holds_a_discard_and_stops_an_undo_before_it_starts() {
    unshared("--mount", "true", || {
        let project = Project::plain();
        project.sh("mkdir ~/.lodestar/snapshots && mount -t tmpfs -o size=8m none ~/.lodestar/snapshots && mount -t tmpfs -o size=4m none .");
        project.sh("git init -q && head -c 900000 /dev/urandom > a && echo b > b && echo fill > .gitignore");
        let start = project.contents();
        project.agent("rm a b");
        let removed = project.contents();
        project.sh("cat /dev/zero > fill; truncate -s -100K fill");
        project.run("undo --yes").exits(1, "No space");
        project.sh("rm fill");
        project.is_as(&removed, "with the project's disk full");

        project.sh("echo work > c; cat /dev/zero > ~/.lodestar/snapshots/fill; true");
        before(&project, &project.call("git clean -fd")).exits(2, "could not be undone");
        project.sh("rm c ~/.lodestar/snapshots/fill");
        project.undo("");
        project.is_as(&start, "with room again");
        project.sh("umount -l ~/.lodestar/snapshots \"$PWD\"");
    });
}
