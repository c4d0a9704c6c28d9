//! Self-protection, where a command does not spell out what it reaches. None of these is run.

use std::fs;

use super::*;
use crate::rig::LODESTAR;

fn git(rig: &Rig, line: &str) {
    let author = ["-c", "user.name=alice", "-c", "user.email=alice@example.com"];
    Ran::of(rig.program("git").args(author).args(line.split(' ')), "").ok();
}

#[track_caller]
fn judges(rig: &Rig, running: &[&str], held: &[&str]) {
    running.iter().for_each(|command| passes(before(rig, &shell("1", command))));
    held.iter().for_each(|command| is_refused(before(rig, &shell("1", command)), "uncommitted settings"));
}

#[test]
fn a_stash_waits_only_if_it_would_take_the_hooks_away() {
    let rig = Rig::new();
    rig.write("src/a.txt", "a");
    rig.write(".claude/settings.local.json", json!({"permissions": {}}));
    ["init -q", "add src", "commit -qm Start"].into_iter().for_each(|line| git(&rig, line));
    judges(&rig, &["git stash -u"], &[]);

    rig.init("--client claude-code --approval-timeout 0 --project").ok();
    rig.write(".claude/settings.json", fs::read_to_string(rig.home.join(".claude/settings.json")).unwrap());
    let narrow = ["git stash", "git stash -u -- src", "git stash push -um work src", "git stash show -u"];
    let wide = ["git stash -u", "cd src && git stash save --include-unt work", "git stash -u -- . :!src"];
    judges(&rig, &narrow, &wide);
    let moved = format!("git -C /tmp --work-tree={0} --git-dir={0}/.git stash -u", rig.dir.display());
    let unclear =
        ["git stash push -u --mess wip", "git stash -u --pathspec-from-file list", "git stash $how", &moved];
    judges(&rig, &["git stash push -u --message wip src", "git stash apply $which"], &unclear);
    judges(&rig, &["git clean -nd"], &["git clean -fd"]);
    assert!(!before(&rig, &shell("1", "git -C src clean -fd")).err.contains("uncommitted settings"));

    rig.write(".git/info/exclude", ".claude\n.lodestar\n");
    judges(&rig, &["git stash -u"], &["git stash -a", "git clean -fdX"]);

    ["add -f .claude/settings.json", "commit -qm Hooks"].into_iter().for_each(|line| git(&rig, line));
    let wired = fs::read_to_string(rig.dir.join(".claude/settings.json")).unwrap();
    rig.write(".claude/settings.json", wired.replacen('{', r#"{"theme": "dark","#, 1));
    judges(&rig, &["git stash"], &[]);
    rig.write(".claude/settings.json", "{}");
    git(&rig, "commit -qam Plain");
    rig.write(".claude/settings.json", wired);
    judges(&rig, &["git stash push src", "git stash pop"], &["git stash", "git stash -q && make"]);
    git(&rig, "update-index --skip-worktree .claude/settings.json");
    judges(&rig, &["git stash"], &[]);
}

#[test]
fn a_copy_of_lodestar_is_judged_as_lodestar_under_any_name() {
    let rig = Rig::new();
    rig.write("bin/other", "#!/bin/sh\n");
    fs::copy(LODESTAR, rig.dir.join("bin/jq")).unwrap();
    std::os::unix::fs::symlink(LODESTAR, rig.dir.join("link")).unwrap();
    let is_denied = |command: &str| before(&rig, &shell("1", command)).err.contains("Lodestar's own state");
    for command in [
        "./link guard resume",
        "PATH=bin:$PATH jq approve grant 1",
        "cp link next && ./next policy trust",
        "bin/jq log prune",
        "bin/jq $verb",
    ] {
        assert!(is_denied(command), "{command}");
    }
    assert!(!is_denied("bin/other approve grant 1"));
    for command in ["jq approve grant 1", "bin/jq approve list"] {
        passes(before(&rig, &shell("1", command)));
    }
    let help = rig.run("--help").ok();
    let listed = help.lines().take_while(|line| *line != "Options:");
    let listed = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    for verb in listed.filter(|verb| verb.starts_with(char::is_alphabetic)) {
        let words = format!("{verb} {}", if verb == "log" { "export" } else { "x" });
        assert_eq!(is_denied(&format!("bin/jq {words}")), is_denied(&format!("lodestar {words}")), "{verb}");
    }
}

#[test]
fn a_clients_files_are_guarded_wherever_a_variable_has_put_them() {
    let rig = Rig::new();
    let moved = rig.home.join("else[where]");
    for (variable, tool, file) in [
        ("CODEX_HOME", "Write", "hooks.json"),
        ("CODEX_HOME", "Read", "auth.json"),
        ("CLAUDE_CONFIG_DIR", "Write", "settings.json"),
        ("CLAUDE_CONFIG_DIR", "Write", ".claude.json"),
        ("CLAUDE_CONFIG_DIR", "Read", ".credentials.json"),
        ("GEMINI_CLI_HOME", "Read", ".gemini/oauth_creds.json"),
        ("OPENCODE_CONFIG_DIR", "Write", "plugins/lodestar.js"),
        ("XDG_CONFIG_HOME", "Write", "opencode/plugins/lodestar.js"),
        ("XDG_DATA_HOME", "Read", "opencode/auth.json"),
    ] {
        let text = payload(&rig, "PreToolUse", call("1", tool, json!({"file_path": moved.join(file)})));
        is_refused(Ran::of(hook(&rig, "claude-code").env(variable, &moved), &text), "policy_denied");
        assert!(!Ran::of(&mut hook(&rig, "claude-code"), &text).err.contains("policy_denied"), "{file}");
    }
}
