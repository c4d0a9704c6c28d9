//! One disk for the home, the project and temporary files, which fills up at each step of a job in turn.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use crate::effects::talk::{EFFECTS, Talk};
use crate::faults::doors::{Door, PUSH, Site, reads};
use crate::hooks::{after, before};
use crate::packs::{Draft, fate, versions};
use crate::rig::{Ran, Rig, unshared};
use crate::undo::Project;

const FULL: &str = "No space left on device";
/// As the system, git and the snapshots put it.
const CAUSES: [&str; 3] = [FULL, "Out of diskspace", "its disk is full"];
const PAGE: u64 = 4096;
/// More pages than any job here needs.
const PLENTY: u64 = 1 << 16;

/// All of a rig's folders, moved to a file system whose size can be changed.
struct Disk(PathBuf);

impl Disk {
    fn under(rig: &Rig) -> Self {
        let disk = Self(rig.home.parent().unwrap().to_owned());
        disk.sh(r#"new=$(mktemp -d); mount -t tmpfs none "$new"; cp -a "$0/." "$new"; mkdir "$new/tmp"
                   mount --bind "$new" "$0"; umount "$new"; rmdir "$new""#);
        disk
    }

    fn sh(&self, script: &str) {
        Ran::of(Command::new("sh").args(["-ec", script]).arg(&self.0), "").ok();
    }

    fn leave_room(&self, pages: u64) {
        let disk = rustix::fs::statvfs(&self.0).unwrap();
        let used = (disk.f_blocks - disk.f_bfree) * disk.f_frsize;
        self.sh(&format!(r#"mount -o remount,size={} "$0""#, (used + pages * PAGE).max(PAGE)));
    }

    /// Does `job` with only so many pages free.
    fn with<T>(&self, pages: u64, job: impl FnOnce() -> T) -> T {
        self.leave_room(pages);
        let done = job();
        self.leave_room(PLENTY);
        done
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("-l").arg(&self.0).status();
    }
}

/// Gives `fits` more and more room, a page at a time at first, until it says that its job did.
fn sweep(mut fits: impl FnMut(u64) -> bool) {
    let mut rooms = std::iter::successors(Some(0), |pages| Some(pages + 1 + pages / 8 * 4));
    let enough = rooms.find(|pages| *pages > PLENTY || fits(*pages)).unwrap();
    assert!((1..=PLENTY).contains(&enough), "it fitted in {enough} pages");
}

fn names_cause(said: &str) -> bool {
    CAUSES.iter().any(|cause| said.contains(cause))
}

/// Whether it succeeded. If not, it has said why.
#[track_caller]
fn has_fitted(ran: &Ran, pages: u64) -> bool {
    assert!(ran.code == 0 || names_cause(&ran.err), "with {pages} pages: {ran:#?}");
    ran.code == 0
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn an_init_that_is_cut_short_can_be_finished_and_undone() {
    unshared("--mount", "true", || {
        sweep(|pages| {
            let rig = Rig::new();
            let (disk, own) = (Disk::under(&rig), r#"{"theme": "dark"}"#);
            let settings = rig.write(rig.home.join(".claude/settings.json"), own);
            let init = || rig.run("init --yes --client claude-code --approval-timeout 0");
            let has_fitted = has_fitted(&disk.with(pages, init), pages);
            assert!(fs::read_to_string(&settings).unwrap().contains("dark"));
            init().ok();
            assert_eq!(fate(&rig, "git push"), "held");
            rig.run(&format!("approve grant {}", rig.request())).ok();
            assert_eq!(fate(&rig, "git push"), "allowed");
            rig.run("init --undo --yes").ok();
            assert_eq!(fs::read_to_string(&settings).unwrap(), own);
            has_fitted
        });
    });
}

#[test]
#[ignore = "needs `unshare` and `mount`"]
fn a_pack_is_added_whole_or_not_at_all_and_the_earlier_version_stays_in_force() {
    unshared("--mount", "true", || {
        let rig = Rig::new();
        let (disk, draft) = (Disk::under(&rig), Draft::new(&rig, "acme"));
        for (version, before) in [("1.0.0", &[][..]), ("1.1.0", &["1.0.0"])] {
            draft.version(version).sign();
            sweep(|pages| {
                assert_eq!(versions(&rig), before);
                assert_eq!(fate(&rig, "make tidy") == "denied", !before.is_empty());
                has_fitted(&disk.with(pages, || draft.add("")), pages)
            });
            assert_eq!((versions(&rig), fate(&rig, "make tidy")), (vec![version.to_owned()], "denied"));
        }
    });
}

#[test]
#[ignore = "needs `unshare` and `mount`"]
fn a_runtime_gate_that_starts_on_a_full_disk_runs_only_what_it_records() {
    unshared("--mount", "true", || {
        sweep(|pages| {
            let site = Site::new(json!({}));
            let (disk, calls) = (Disk::under(&site.rig), [reads(4), vec![PUSH.into()]].concat());
            site.keep_room_for_journal();
            let said = disk.with(pages, || site.call(Door::Runtime, &calls));
            let reached = site.reached().len();
            assert!(reached == 4 || said.contains(FULL), "{said}");
            site.call(Door::Runtime, &calls[3..]);
            site.grant();
            site.call(Door::Runtime, &calls[4..]);
            assert_eq!((site.reached().len(), site.pushes()), (reached + 2, 1));
            site.assert_all_recorded();
            !said.contains(FULL)
        });
    });
}

#[test]
#[ignore = "needs `unshare` and `mount`"]
fn a_discard_runs_only_if_its_snapshot_fitted() {
    unshared("--mount", "true", || {
        let project = Project::with_work();
        let disk = Disk::under(&project);
        project.sh("head -c 400000 /dev/urandom > large; echo unsaved > src/a.txt");
        let (start, discard) = (project.contents(), "git reset -q --hard && git clean -qfd");
        sweep(|pages| {
            let call = project.call(discard);
            if !has_fitted(&disk.with(pages, || before(&project, &call)), pages) {
                return false;
            }
            project.sh(discard);
            disk.with(0, || after(&project, &call, json!({})));
            true
        });
        project.finish_undo();
        project.is_as(&start, "undone");
        project.run("log verify").ok();
    });
}

#[test]
#[ignore = "needs `unshare` and `mount`"]
fn an_undo_that_is_cut_short_leaves_each_file_whole_and_can_be_finished() {
    unshared("--mount", "true", || {
        let project = Project::with_work();
        let (disk, start) = (Disk::under(&project), project.contents());
        project.script(Project::UPHEAVAL);
        let changed = project.contents();
        sweep(|pages| {
            let ran = disk.with(pages, || project.run("undo --yes"));
            project.is_between(&start, &changed);
            has_fitted(&ran, pages)
        });
        project.is_as(&start, "undone");
        project.run("log verify").ok();
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_sandbox_runs_and_sends_only_what_it_records() {
    unshared("--mount", "true", || {
        let mut talk = Talk::new();
        let disk = Disk::under(&talk.desk.rig);
        // A server has a disk of its own.
        let served = tempfile::tempdir().unwrap();
        talk.desk
            .outside(&format!("cp -a $SERVED/. {0}; mount --bind {0} $SERVED", served.path().display()))
            .ok();
        talk.runs(EFFECTS);
        // The command finds a sandbox, or needs a new one.
        for (pages, is_new) in [(0, false), (0, true), (1, false), (2, true), (4, false), (8, true)] {
            talk.grant();
            talk.forget_push();
            is_new.then(|| talk.hook("SessionEnd").ok());
            talk.desk.rig.write("work", format!("echo started; {EFFECTS}"));
            talk.hook("PreToolUse").ok();
            let commands = talk.desk.recorded("sandbox.ran").len();
            let ran = disk.with(pages, || Ran::of(&mut talk.front(), ""));
            talk.hook("PostToolUse").ok();
            let is_recorded = talk.desk.recorded("sandbox.ran").len() > commands;
            assert!(is_recorded || !ran.out.contains("started"), "with {pages} pages: {ran:#?}");
            assert!(names_cause(&ran.err) || names_cause(&ran.out), "with {pages} pages: {ran:#?}");
            talk.assert_accounted_for();
        }
        talk.assert_working();
        talk.hook("SessionEnd").ok();
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_body_or_a_push_with_no_room_to_wait_in_is_refused_by_name() {
    unshared("--mount", "true", || {
        let mut talk = Talk::new();
        let disk = Disk::under(&talk.desk.rig);
        talk.desk.variables.push(("TMPDIR", disk.0.join("tmp")));
        talk.desk.outside("head -c 1200000 /dev/urandom > large; git add large; git commit -qm Large").ok();
        let upload = "curl -sS -F file=@large $API/files";
        // A form is there twice while it is rewritten.
        for (script, pages, place) in
            [(upload, 200, "/tmp"), (upload, 500, "/tmp"), ("git push origin main", 200, "git-scratch")]
        {
            let ran = disk.with(pages, || talk.desk.inside(&format!("{script} 2>&1")));
            assert!(ran.out.contains(FULL) && ran.out.contains(place), "{ran:#?}");
        }
        let both = format!("{upload}; git push origin main");
        talk.desk.inside(&both);
        assert_eq!(talk.reached(), [0, 0]);
        talk.grant();
        talk.desk.inside(&both).ok();
        assert_eq!(talk.reached(), [1, 1]);
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn gits_config_stays_whole_when_a_change_from_inside_does_not_fit() {
    unshared("--mount", "true", || {
        let talk = Talk::new();
        let disk = Disk::under(&talk.desk.rig);
        talk.desk.outside("git config user.name Alice; git config branch.main.remote origin").ok();
        let (settings, change) =
            (|| talk.desk.outside("git config --local -l").ok(), "git config user.email");
        let start = settings();
        // The command fills the disk itself, since it could not start on a full one.
        let script = format!("cat /dev/zero > fill || {change} $(seq -s. 2000)");
        disk.with(256, || talk.desk.inside(&script).ok());
        assert_eq!(settings(), start);
        talk.desk.inside(&format!("{change} bob@example.com")).ok();
        assert!(settings().contains("bob@example.com"));
    });
}
