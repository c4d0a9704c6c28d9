//! Each process of a sandbox, killed while its command pushes, writes to an API and changes files.
//!
//! These tests have a process namespace of their own, so all that they see there is what they started.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rand::seq::IndexedRandom as _;
use rustix::process::{Pid, Signal, kill_process};

use super::{ROUNDS_A_SITE, kills};
use crate::effects::talk::{EFFECTS, Talk};
use crate::rig::{eventually, unshared};

/// A change that the keeper carries to the real config.
const RENAME: &str = "git config user.name Bob$(wc -l < notes)";

#[derive(Clone, Copy, PartialEq)]
enum Victim {
    Front,
    /// It has the conversation's broker in it.
    Host,
    /// Or the sandbox's first process, which has the same name.
    Keeper,
    /// `guard run`, which is its own sandbox's broker.
    Broker,
}

/// Each living process but this one and the namespace's first, with the name that it was started by.
fn others() -> Vec<(Pid, String)> {
    let ids = fs::read_dir("/proc").unwrap().flatten().filter_map(|it| it.file_name().to_str()?.parse().ok());
    let named = |id: u32| {
        let words = fs::read_to_string(format!("/proc/{id}/cmdline")).ok()?;
        Some((Pid::from_raw(id as i32)?, words.split_once('\0')?.0.to_owned()))
    };
    ids.filter(|id| ![1, std::process::id()].contains(id)).filter_map(named).collect()
}

/// Runs the command once. Returns how long it took, unless `victim` was there to be killed after `delay`.
fn round(talk: &Talk, victim: Victim, delay: Duration) -> Option<Duration> {
    let mut command = if victim == Victim::Broker {
        talk.desk.confined("sh work")
    } else {
        talk.hook("PreToolUse").ok();
        talk.front()
    };
    let mut child = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let (start, own, mut was_killed) = (Instant::now(), Pid::from_child(&child), false);
    let is_victim = |(id, name): &(Pid, String)| match victim {
        Victim::Front | Victim::Broker => *id == own,
        Victim::Host => name == "lodestar-host",
        Victim::Keeper => name == "lodestar-sandbox",
    };
    eventually("the command to end", || {
        if !was_killed && start.elapsed() >= delay {
            let found: Vec<_> = others().into_iter().filter(is_victim).collect();
            let chosen = found.choose(&mut rand::rng());
            was_killed = chosen.is_some_and(|(id, _)| kill_process(*id, Signal::KILL).is_ok());
        }
        child.try_wait().unwrap()
    });
    (!was_killed).then(|| start.elapsed())
}

fn survives_kills(victim: Victim) {
    // The shell stays, as the first process, and reaps the orphans.
    unshared("--pid --fork --mount-proc", r#""$@"; exit; true"#, || {
        let (mut left, mut lifetime) = (kills(), None::<Duration>);
        while left > 0 {
            let mut talk = Talk::new();
            let work =
                format!("setsid sleep 600 >/dev/null 2>&1 & (echo more >> notes; {RENAME}; {EFFECTS})");
            talk.desk.rig.write("work", work);
            talk.desk.rig.write("notes", "mine\n");
            talk.desk.outside("lodestar guard run -s -- true").ok();
            for _ in 0..ROUNDS_A_SITE.min(left + 1) {
                let delay = lifetime.map_or(Duration::MAX, |it| it.mul_f64(rand::random_range(0.0..1.1)));
                match round(&talk, victim, delay) {
                    Some(took) => lifetime = Some(took),
                    None => left = left.saturating_sub(1),
                }
                talk.hook("SessionEnd").ok();
                eventually("every process to end", || others().is_empty().then_some(()));
                talk.assert_accounted_for();
                talk.assert_no_credential_is_stored();
                talk.desk
                    .outside("grep -q mine notes; git diff --quiet HEAD; git remote get-url origin")
                    .ok();
                talk.forget_push();
                // The first round is only timed, and leaves grants for the next to spend.
                assert!(talk.grant() == [1, 1] || delay != Duration::MAX);
            }
            talk.assert_working();
            talk.hook("SessionEnd").ok();
            eventually("every process to end", || others().is_empty().then_some(()));
        }
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_killed_front_leaves_no_effect_unrecorded_and_nothing_behind() {
    survives_kills(Victim::Front);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_killed_host_leaves_no_effect_unrecorded_and_nothing_behind() {
    survives_kills(Victim::Host);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_killed_keeper_leaves_no_effect_unrecorded_and_nothing_behind() {
    survives_kills(Victim::Keeper);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_killed_broker_leaves_no_effect_unrecorded_and_nothing_behind() {
    survives_kills(Victim::Broker);
}
