//! Small limits, and programs that stop by themselves a little past them.

use serde_json::json;

use super::{User, as_each_user};

const PROCESSES: &str = "past its limit of 30 processes";
const MEMORY: &str = "past its limit of 64.0 MiB of memory";

fn limited(user: &User) -> &User {
    let config = json!({"policy": {"builtin": true}, "sandbox": {"max_processes": 30, "max_memory": "64M"}});
    user.prepare().rig.write("runaway.py", include_str!("runaway.py"));
    user.outside(&format!("echo '{config}' > ~/.lodestar/config.json; lodestar policy trust")).ok();
    user
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn a_runaway_command_dies_and_is_told_why_and_the_conversation_goes_on() {
    as_each_user(|user| {
        limited(user).runs("sleep 600 >/dev/null 2>&1 & echo $! > job").ok();
        for (taken, told) in [
            ("processes 60", PROCESSES),
            ("threads 1100", "past its limit of 1024 threads"),
            ("heap 100", MEMORY),
            ("mapped 100", MEMORY),
            ("memfd 100", MEMORY),
            ("segments 100", MEMORY),
        ] {
            let ran = user.runs(&format!("python3 runaway.py {taken} 2>/dev/null"));
            assert!(ran.code != 0 && ran.out.is_empty() && ran.err.contains(told), "{taken}: {ran:#?}");
        }
        assert!(user.runs("python3 runaway.py strays 60 0.3").err.contains(PROCESSES));
        user.runs(&format!("grep -q sleeping /proc/{}/status", user.read("job").trim())).ok();
        assert_eq!(user.recorded("sandbox.entered").len(), 1);
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn address_space_threads_and_shared_pages_are_no_runaway() {
    let user = User::own();
    limited(&user);
    for taken in ["reserved 1000000", "threads 300", "forked 30", "processes 20"] {
        assert_eq!(user.inside("", &format!("python3 runaway.py {taken} 0.3")).ok(), "survived\n", "{taken}");
    }
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn an_agent_outlives_its_runaway_command_and_reads_why_it_ended() {
    let user = User::own();
    // The reason is written just after the kill.
    let agent = "setsid -w python3 runaway.py heap 100 2>> errors; echo $?
                 for _ in $(seq 100); do grep lodestar errors && break; sleep 0.05; done
                 cat /proc/1/oom_score_adj /proc/self/oom_score_adj";
    let said = limited(&user).inside("", agent).ok();
    let [status, told, first, own] = said.lines().collect::<Vec<_>>()[..] else { panic!("{said}") };
    assert!(status == "137" && told.contains(MEMORY), "{said}");
    assert!(first.parse::<i32>().unwrap() < own.parse().unwrap(), "{said}");
    user.inside("", "python3 runaway.py processes 60").exits(-1, PROCESSES);
}

#[test]
#[ignore = "needs user namespaces, Landlock and Python"]
fn files_in_private_folders_count_as_memory() {
    let user = User::own();
    limited(&user).inside("", "head -c 40M /dev/zero > /dev/shm/a").exits(1, "private folders are full");
    user.inside("", "head -c 30M /dev/zero > /tmp/a; python3 runaway.py heap 40").exits(-1, MEMORY);
    user.inside("", "python3 runaway.py heap 40 0.3").ok();
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn every_sandbox_has_limits_and_records_them() {
    as_each_user(|user| {
        let inside = user.inside("", "grep processes /proc/self/limits; cat /proc/sys/kernel/pid_max").ok();
        let limits = &user.recorded("sandbox.entered")[0]["enforced"]["limits"];
        assert!(
            limits["processes"].as_u64() <= Some(2048) && limits["memory"].as_u64() > Some(0),
            "{limits}"
        );
        let ceiling = limits["kernel_threads"].as_u64();
        assert!(ceiling.is_some() || (user.id.is_none() && rustix::process::geteuid().is_root()), "{limits}");
        assert!(ceiling.is_none_or(|ceiling| inside.contains(&ceiling.to_string())), "{inside}");
    });
}
