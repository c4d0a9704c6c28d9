//! What holds of a push to `origin`, whatever carries it.

use serde_json::json;

use super::Desk;
use crate::hooks::token;

pub fn a_hidden_push_waits_for_its_signature(desk: &Desk) {
    desk.rig.write(
        "Makefile",
        "release:\n\tpython3 -c 'import os; exit(os.system(\"git push -o note origin main\") > 0)'\n",
    );
    desk.outside("git -C $SERVED/app.git config receive.advertisePushOptions true").ok();
    let held = desk.held("git fetch -q; sed -i 1d a.txt; mkdir d; echo b > d/b; git add a.txt d; git commit -qm Second; make -s release");
    let (push, ids) = (&held.request["arguments"], desk.outside("git rev-parse HEAD~ HEAD").ok());
    let (old, new) = ids.trim().split_once('\n').unwrap();
    assert_eq!((&held.request["tool"], &push["options"]), (&json!("effect.push"), &json!(["note"])));
    let update = json!({
        "ref": "refs/heads/main", "kind": "branch", "change": "fast-forward", "old": old, "new": new,
        "commits": [format!("{new:.12} Second (Alice)")], "files": ["a.txt (+0 -1)", "d/b (new, +1 -0)"],
    });
    assert_eq!(push["updates"], json!([update]));
    let denied = desk.answer(held, "deny");
    denied.exits(2, "[remote rejected] main -> main (stopped by Lodestar: approval_denied)");
    assert_eq!(desk.remote(), "main=First");

    let held = desk.held("make -s release");
    assert_eq!(desk.remote(), "main=First");
    desk.answer(held, "grant").ok();
    assert_eq!(desk.remote(), "main=Second");
    assert_eq!(desk.recorded("action.completed").pop().unwrap()["status"], "success");
    desk.inside("git push origin main").exits(0, "up-to-date");
    desk.outside("lodestar log verify; test -z \"$(ls ~/.lodestar/git-scratch)\"").ok();
}

pub fn each_kind_of_change_is_named(desk: &Desk) {
    desk.outside("git -C $SERVED/app.git branch old; git tag -a v1 -m One; git commit -q --amend -m Again")
        .ok();
    // Larger than git's buffer, so that over HTTP it probes first and sends chunks.
    let held = desk.held(
        "git switch -qc big; head -c 3000000 /dev/urandom > big; git add big; git commit -qm Big
         git push origin +main :old v1 big",
    );
    let summary = held.request["arguments"]["summary"].as_str().unwrap();
    for words in [
        "force branch main (1 new commit, 1 dropped",
        "delete branch old",
        "create tag v1",
        "create branch big",
    ] {
        assert!(summary.contains(words), "{summary}");
    }
    assert!(held.request["reason"].as_str().unwrap().contains("deletes or overwrites"));
    desk.answer(held, "grant").ok();
    assert_eq!(desk.remote(), "big=Big main=Again v1=One");
    let held = desk.held("git push origin :big");
    desk.answer(held, "grant").ok();
    assert_eq!(desk.remote(), "main=Again v1=One");
}

pub fn a_secret_is_found_wherever_it_is_sent(desk: &Desk) {
    let [old, dropped, told] = ["A", "B", "C"].map(|letter| token().replace('k', letter));
    desk.outside(&format!("echo {old} >> a.txt; git commit -qam Fixture; git push -q $SERVED/app.git main"))
        .ok();
    let held = desk.held(&format!(
        "echo {dropped} > key; git add key; git commit -qm Add; git rm -q key; echo more >> a.txt
         git commit -qam 'Use {told}'; git push origin main"
    ));
    let found = held.request["arguments"]["secrets"].to_string();
    assert!(
        found.contains(" in key") && found.contains("the message of") && !found.contains("a.txt"),
        "{found}"
    );
    assert!(held.request["reason"].as_str().unwrap().contains("it would send a secret"));
    assert!(!held.request.to_string().contains(&told));
    desk.outside(&format!("lodestar approve grant --for 9m {}", held.request["request_id"])).exits(1, "");
    desk.answer(held, "deny").exits(1, "remote: Lodestar stopped");
    assert_eq!(desk.remote(), "main=Fixture");
}
