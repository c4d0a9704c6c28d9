//! An undo of changed, removed and new files and of a commit, killed and run again.

use std::os::unix::process::ExitStatusExt as _;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::{ROUNDS_A_SITE, kills};
use crate::undo::Project;

#[test]
fn a_killed_undo_leaves_each_file_whole_and_the_next_finishes_it() {
    let (mut left, mut lifetime) = (kills(), None::<Duration>);
    while left > 0 {
        let project = Project::with_work();
        let start = project.contents();
        for _ in 0..ROUNDS_A_SITE.min(left + 1) {
            project.script(Project::UPHEAVAL);
            let (changed, since) = (project.contents(), Instant::now());
            let mut undo = project.command(&["undo", "--yes"]);
            let mut undo = undo.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            if let Some(lifetime) = lifetime {
                std::thread::sleep(lifetime.mul_f64(rand::random_range(0.0..1.1)));
                undo.kill().unwrap();
            }
            if undo.wait().unwrap().signal() == Some(9) {
                left = left.saturating_sub(1);
                project.is_between(&start, &changed);
                project.finish_undo();
            } else {
                lifetime = Some(since.elapsed());
            }
            project.is_as(&start, "once the undo had finished");
        }
        project.run("log verify").ok();
    }
}
