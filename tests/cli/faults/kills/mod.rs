//! SIGKILL at random moments, and many writers at once.

#[cfg(target_os = "linux")]
mod sandbox;
mod undo;

use std::time::Instant;

use serde_json::json;

use super::doors::{DOORS, Door, PUSH, Site, reads};

/// Of each kind of process, unless `LODESTAR_KILLS` says how many.
const KILLS: usize = 6;
/// So that a door is also killed while it makes a new log, and its keys.
const ROUNDS_A_SITE: usize = 20;

fn kills() -> usize {
    std::env::var("LODESTAR_KILLS").map_or(KILLS, |count| count.parse().unwrap())
}

fn survives_kills(door: Door) {
    let mut left = kills();
    let round = || [reads(if door == Door::Hook { 2 } else { 8 }), vec![PUSH.into(); 2]].concat();
    let (whole, start) = (Site::new(json!({})), Instant::now());
    let processes = whole.lives(door, &round(), None).len();
    let lifetime = start.elapsed() / processes as u32;
    while left > 0 {
        let (site, mut grants) = (Site::new(json!({})), 0);
        for _ in 0..left.min(ROUNDS_A_SITE) {
            let lives = site.lives(door, &round(), Some(lifetime.mul_f64(rand::random_range(0.0..1.2))));
            left = left.saturating_sub(lives.iter().any(|life| life.was_killed).into());
            assert_no_process_in(&site);
            assert!(site.pushes() <= grants, "a grant was spent twice");
            if site.log().exists() {
                site.assert_all_recorded();
                grants += site.grant();
            }
        }
        // The control: the same session still lets a call through, and a granted one.
        site.call(door, &[PUSH.into()]);
        site.call(door, &[PUSH.into()]);
        let (before, granted) = (site.reached().len(), site.grant());
        site.call(door, &[reads(1), vec![PUSH.into(); 2]].concat());
        assert_eq!((granted, site.reached().len() - before), (1, 2));
        assert!(site.pushes() <= grants + 1, "a grant was spent twice");
        site.assert_all_recorded();
    }
}

/// Whatever a door starts runs in the project's folder.
fn assert_no_process_in(site: &Site) {
    crate::rig::eventually("the door's children to end", || {
        let processes = std::fs::read_dir("/proc").into_iter().flatten().flatten();
        let mut folders = processes.filter_map(|process| process.path().join("cwd").read_link().ok());
        folders.all(|folder| folder != site.rig.dir).then_some(())
    });
}

#[test]
fn a_killed_proxy_leaves_no_call_unrecorded_no_grant_twice_spent_and_no_child() {
    survives_kills(Door::Proxy);
}

#[test]
fn a_killed_hook_leaves_no_call_unrecorded_and_no_grant_twice_spent() {
    survives_kills(Door::Hook);
}

#[test]
fn a_killed_library_user_leaves_no_call_unrecorded_and_no_grant_twice_spent() {
    survives_kills(Door::Library);
}

#[test]
fn a_killed_runtime_gate_leaves_no_call_unrecorded_and_no_grant_twice_spent() {
    survives_kills(Door::Runtime);
}

#[test]
fn eight_writers_keep_one_chain_and_spend_one_grant_once() {
    let site = &Site::new(json!({}));
    site.call(Door::Library, &[PUSH.into()]);
    assert_eq!(site.grant(), 1);
    std::thread::scope(|scope| {
        for door in DOORS.into_iter().cycle().take(8) {
            scope.spawn(move || site.call(door, &[reads(4), vec![PUSH.into()], reads(6)].concat()));
        }
    });
    assert_eq!((site.reached().len(), site.pushes()), (81, 1));
    site.assert_all_recorded();
}
