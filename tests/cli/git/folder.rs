//! A remote that is a folder, which is also the quickest way to try what any push must do.

use serde_json::json;

use super::{Desk, pushes};
use crate::rig::eventually;
use crate::terminal::Terminal;

pub fn desk() -> Desk {
    let desk = Desk::new();
    desk.outside("git remote add origin $SERVED/app.git").ok();
    desk
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_hidden_push_waits_for_its_signature() {
    pushes::a_hidden_push_waits_for_its_signature(&desk());
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn each_kind_of_change_is_named() {
    pushes::each_kind_of_change_is_named(&desk());
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_secret_is_found_wherever_it_is_sent() {
    pushes::a_secret_is_found_wherever_it_is_sent(&desk());
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_repository_of_the_commands_own_is_pushed_to_unasked() {
    let script = "git init -q --bare /tmp/own.git; git push -q /tmp/own.git main; git clone -q file:///tmp/own.git /tmp/a";
    desk().inside(&format!("{script}; cat /tmp/a/a.txt")).exits(0, "9");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn only_the_projects_own_remote_has_its_hooks_run() {
    let desk = desk();
    let hook = "printf '#!/bin/sh\\ntouch $SERVED/ran\\n' > $hook; chmod +x $hook";
    desk.outside(&format!("git commit -qm Second --allow-empty; for hook in app other; do hook=$SERVED/$hook.git/hooks/update; {hook}; done")).ok();
    desk.inside("git push $SERVED/other.git main").exits(128, "not one of the project's remotes");
    desk.inside("git fetch $SERVED/other.git").exits(128, "does not appear to be a git repository");
    assert!(!desk.served.join("ran").exists());
    desk.answer(desk.held("git push origin main"), "grant").ok();
    assert!(desk.served.join("ran").exists());

    desk.outside("rm $SERVED/other.git/hooks/update").ok();
    desk.answer(desk.held("git push $SERVED/other.git main"), "grant").ok();
    desk.outside("git -C $SERVED/other.git log -1").exits(0, "Second");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn what_is_shown_does_not_rest_on_the_projects_word() {
    let desk = desk();
    desk.outside("echo changed > a.txt; git commit -qam Second; git replace HEAD:a.txt HEAD~:a.txt").ok();
    let held = desk.held("git push origin main");
    assert_eq!(held.request["arguments"]["updates"][0]["files"], json!(["a.txt (+1 -9)"]));
    desk.answer(held, "deny");
    // The old file is made to read as the new one, which would hide the change.
    let swap = "git replace -d HEAD:a.txt; path() { git rev-parse $1:a.txt | sed 's,..,.git/objects/&/,'; }; cp -f $(path HEAD) $(path HEAD~)";
    desk.inside(&format!("{swap}; git push origin main")).exits(1, "is damaged");
    assert_eq!(desk.remote(), "main=First");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_push_from_another_clone_says_what_is_not_known() {
    let desk = desk();
    desk.outside(
        "cd $SERVED; git clone -q app.git c; cd c; git commit -qm Theirs --allow-empty; git push -q",
    )
    .ok();
    let script = "git init -q /tmp/c; cd /tmp/c; git pull -q $SERVED/app.git main; echo c > c; git add c; git commit -qm Mine";
    let held = desk.held(&format!("{script}; git push $SERVED/app.git main"));
    let summary = held.request["arguments"]["summary"].as_str().unwrap();
    assert!(summary.contains("advance branch main (1 new commit, what it builds on is not"), "{summary}");
    desk.answer(held, "grant").ok();
    assert_eq!(desk.remote(), "main=Mine");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_malformed_push_is_refused_by_name() {
    let desk = desk();
    let head = "line=\"$(git rev-parse main) $(git rev-parse main) $1\"; printf %04x%s0000 $((${#line} + 4)) \"$line\"";
    for (name, pack, words) in [
        ("refs/heads/../main", "", "a ref's name is malformed"),
        ("refs/heads/main", "", "cut short"),
        ("refs/heads/main", "KCAP00000000", "the start of its pack is malformed"),
        ("refs/heads/main", "PACK00009999", "past the limit of 4000000 objects"),
        ("refs/heads/main", r"PACK\0\0\0\2\0\0\0\1junk", "index-pack failed"),
    ] {
        let server = "\"$(git --exec-path)/git-receive-pack\" $SERVED/app.git";
        desk.inside(&format!("set {name}; ({head}; printf '{pack}') | {server}")).exits(0, words);
    }
    assert_eq!((desk.remote().as_str(), desk.recorded("action.refused").len()), ("main=First", 1));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_rule_and_a_standing_grant_for_the_command_hold_for_a_hidden_push() {
    let desk = desk();
    let rules = json!([
        {"match": {"command": "git push --force"}, "effect": "deny", "reason": "never by force"},
        {"match": {"required_level_lte": 4}, "effect": "allow", "reason": "the rest"},
    ]);
    desk.rig.write(desk.rig.home.join("p.json"), json!({"id": "p", "version": "1", "rules": rules}));
    let policy = json!({"file": desk.rig.home.join("p.json"), "allow_unsigned": true});
    desk.configure(json!({"policy": policy, "approval_timeout_ms": 0}));
    let call = crate::hooks::shell("1", "git push origin main");
    assert_eq!(crate::hooks::before(&desk.rig, &call).code, 2);
    desk.outside(&format!("lodestar approve grant {} --for 9m --whole-project", desk.rig.request())).ok();

    desk.inside("git commit -qm Second --allow-empty; git push origin main").ok();
    desk.inside("git push origin main:topic").exits(1, "approval_required");
    desk.inside("git commit -qm Again --amend --allow-empty; git push -f origin main")
        .exits(1, "never by force");
    assert_eq!(desk.remote(), "main=Second");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_push_that_gives_up_waiting_can_still_be_signed_for_its_retry() {
    let desk = desk();
    let script = "git commit -qm Second --allow-empty; setsid git push origin main & until [ -e enough ]; do sleep 0.05; done
        kill -KILL -$!; wait; until [ -e again ]; do sleep 0.05; done; git push origin main";
    let held = desk.held(script);
    desk.rig.write("enough", "");
    eventually("the wait's end", || desk.recorded("action.refused").pop());
    assert_eq!(desk.remote(), "main=First");
    let script = desk.answered(held, "grant");
    desk.rig.write("again", "");
    super::ended(script).ok();
    assert_eq!((desk.remote().as_str(), desk.recorded("approval.requested").len()), ("main=Second", 1));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_person_at_the_terminal_hears_of_a_held_push_and_is_shown_it_in_words() {
    let desk = desk();
    let mut terminal =
        Terminal::start(&desk.confined("git commit -qm Second --allow-empty; git push -q origin main"));
    terminal.shows("Lodestar waits for `lodestar approve grant");
    let shown = desk.outside(&format!("lodestar approve grant {}", desk.rig.request())).ok();
    assert!(shown.contains("refs/heads/main: fast-forward") && !shown.contains("\"updates\""), "{shown}");
    assert_eq!(terminal.exit_code(), Some(0));
}
