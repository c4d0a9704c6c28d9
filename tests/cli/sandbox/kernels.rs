//! Older versions of Landlock, and a system whose AppArmor restricts user namespaces.

use std::path::Path;

use super::{User, as_each_user};
use crate::rig::{LANDLOCK_CAP, Ran, unshared};

fn capped(user: &User, version: u64, line: &str) -> Ran {
    Ran::of(user.shell(line).env(LANDLOCK_CAP, version.to_string()), "")
}

#[test]
#[ignore = "needs user namespaces, Landlock and Perl"]
fn with_the_oldest_landlock_no_file_outside_is_truncated() {
    as_each_user(|user| {
        let truncating = |path: &str| format!("perl -e 'truncate shift, 0 or die $!' {path}");
        user.outside("printf 'one\ntwo\n' > ~/notes").ok();
        for path in ["~/notes", "/dev/stdin"] {
            let line = format!("lodestar guard run -s --network none -- {} < ~/notes", truncating(path));
            capped(user, 2, &line).exits(30, "Read-only file system");
        }
        assert_eq!(user.recorded("sandbox.entered")[0]["enforced"]["landlock"], 2);
        let rest = capped(user, 2, "{ read line; lodestar guard run -s --network none -- cat; } < ~/notes");
        assert_eq!(rest.ok(), "two\n");
        assert_eq!(user.outside(&format!("{} < ~/notes; cat ~/notes", truncating("/dev/stdin"))).ok(), "");
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_signal_to_a_commands_own_group_reaches_nothing_outside() {
    let user = User::own();
    let caller = |wrapper: &str| {
        format!(r#"setsid -w sh -c 'trap "echo reached" URG; {wrapper} sh -c "kill -URG 0"; true'"#)
    };
    for version in [2, 4, 6] {
        assert_eq!(capped(&user, version, &caller("lodestar guard run -s --network none --")).ok(), "");
    }
    assert_eq!(user.outside(&caller("")).ok(), "reached\n");
}

/// As on Ubuntu, the namespace is made and its first use fails. Only this test's own mounts say so.
#[test]
#[ignore = "needs user namespaces, and AppArmor's parser: run .ci/apparmor"]
fn where_apparmor_is_in_the_way_the_command_that_installs_a_profile_is_given() {
    let like_ubuntu = "mount -t tmpfs none /proc/sys/kernel && echo 1 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns \
                       && mount -o remount,bind,ro /proc";
    unshared("--mount", like_ubuntu, || {
        let (user, source) = (User::own(), Path::new(env!("CARGO_MANIFEST_DIR")));
        let said = user.inside("", "touch ran").err;
        assert!(
            said.contains("can be replaced without root") && !user.rig.dir.join("ran").exists(),
            "{said}"
        );
        let command = &said[said.find("echo '").expect(&said)..].lines().next().unwrap();
        assert!(user.outside("lodestar doctor").out.contains(command));

        let parser = source.join("target/ci-tools/apparmor/parse");
        let parses = |text: &str| Ran::of(&mut user.rig.program(&parser), text);
        let (writing, loading) = command.split_once(" | sudo tee /etc/apparmor.d/lodestar-").unwrap();
        let profile = user.outside(writing).ok();
        assert!(profile.contains(&format!("\"{}/lodestar\"", user.bin.display())) && loading.contains("-r"));
        parses(&profile).ok();
        parses(&std::fs::read_to_string(source.join("src/sandbox/linux/lodestar.apparmor")).unwrap()).ok();
        parses(&profile.replace("userns", "usernz")).exits(1, "");
    });
}

/// A static build never finds the system call for them.
#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_sandbox_starts_where_random_numbers_come_from_a_device() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    let missing = SeccompAction::Errno(libc::ENOSYS as u32);
    let (calls, machine) = ([(libc::SYS_getrandom, Vec::new())], std::env::consts::ARCH.try_into().unwrap());
    let filter = SeccompFilter::new(calls.into(), SeccompAction::Allow, missing, machine).unwrap();
    let user = User::own();
    // The second has the first one's caches to clear.
    user.outside("git init -q; mkdir ~/.cache").ok();
    let run = || {
        seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
        [(); 2].map(|()| user.inside("", "echo ran").ok())
    };
    assert_eq!(std::thread::scope(|scope| scope.spawn(run).join().unwrap()), ["ran\n"; 2]);
}
