//! The human gate, receipts and publication.

use serde_json::json;

use super::{APPROVE, FIX, Site, text};
use crate::rig::{Ran, Rig};

#[track_caller]
fn is_refused(site: &Site, code: &str) {
    let remote = site.remote();
    for line in ["verify-authorization merge", "authorize merge", "publish"] {
        site.run(&format!("work {line} --json")).exits(4, &format!("\"reason_code\": \"{code}\""));
    }
    assert_eq!(site.remote(), remote);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn only_a_pinned_keys_grant_for_this_task_authorises() {
    let site = Site::new();
    is_refused(&site, "not_approved");
    let first = site.approved();
    site.build(FIX).ok();
    is_refused(&site, "not_approved");
    let request = site.request();
    site.keygen("mallory");
    site.answer("grant", &request, "mallory").exits(4, "");
    site.run(&format!("approve grant {request} --for 1h")).exits(1, "no standing grant");
    let (other, own) = (text(&first["task_id"]), site.shown());
    site.sh(&format!(
        "cd ~/.lodestar/events/app; mkdir -p {0}.approvals; cp {other}.approvals/* {0}.approvals",
        text(&own["task_id"])
    ));
    is_refused(&site, "not_approved");
    site.run(&format!("work verify-authorization merge {other}")).exits(0, "VERIFIED");

    site.run(&format!("approve grant {request}")).ok();
    let verified = site.run("work verify-authorization merge --json").json();
    assert_eq!((&verified["commit"], &verified["target_head"]), (&own["commit"], &own["base"]));
    for action in ["deploy", "Merge", "merge\u{200b}"] {
        site.run(&format!("work authorize {action}")).exits(4, "action");
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_revoked_grant_authorises_nothing() {
    let site = Site::new();
    site.approved();
    site.run("work verify-authorization merge").exits(0, "VERIFIED");
    site.run("approve revoke --all").exits(0, "Revoked 1 grant");
    is_refused(&site, "expired");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_denial_and_a_cancellation_are_final() {
    let site = Site::new();
    site.build(FIX).ok();
    site.run(&format!("approve deny {} --reason untidy", site.request())).ok();
    is_refused(&site, "denied");
    site.run("work resume").exits(1, "alice denied it: untidy");
    assert_eq!(site.run("approve list --json").json(), json!([]));

    site.approved();
    site.run("work cancel").ok();
    is_refused(&site, "task_ended");
    site.build(FIX).ok();
    site.run("work cancel").ok();
    assert_eq!(site.run("approve list --json").json(), json!([]));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn an_approval_ends_when_the_target_the_remote_or_the_keys_change() {
    let site = Site::new();
    let shown = site.approved();
    site.sh("git remote set-url --push origin ~/elsewhere.git");
    is_refused(&site, "target_moved");
    site.sh("git config --unset remote.origin.pushurl; mv ~/.lodestar/approvers.json ~/pins");
    is_refused(&site, "not_approved");
    site.sh("mv ~/pins ~/.lodestar/approvers.json");
    site.run("work verify-authorization merge").ok();
    site.sh("git commit -q --allow-empty -m Later");
    is_refused(&site, "target_moved");

    site.run("work resume").exits(0, "HUMAN_GATE_REQUIRED");
    is_refused(&site, "not_approved");
    site.run(&format!("approve grant {}", site.request())).exits(0, "not tested together");
    assert_eq!(site.run("work verify-authorization merge --json").json()["commit"], shown["commit"]);
    site.run("guard stop").ok();
    is_refused(&site, "kill_switch");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn an_edited_log_evidence_or_candidate_authorises_nothing() {
    let logs = "cd ~/.lodestar/events/app";
    let edits = [
        format!("{logs}; sed -i 's/reads well/reads fine/' *.ndjson"),
        format!("{logs}; sed -i 's/all-green/all-great/' *.ndjson"),
        format!("{logs}; sed -i '$d' *.ndjson"),
        "cd ~/.local/state/lodestar/work/*/candidate.git; chmod +w objects/pack/*; printf x | dd of=$(ls objects/pack/*.pack) bs=1 seek=15 conv=notrunc 2>/dev/null".to_owned(),
    ];
    for edit in edits {
        let site = Site::new();
        site.approved();
        site.sh(&edit);
        is_refused(&site, "tampered");
    }
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_receipt_is_issued_once_checked_offline_and_spent_once() {
    let site = Site::new();
    site.approved();
    let issued: Vec<_> = std::thread::scope(|scope| {
        let racers = [(); 3].map(|()| scope.spawn(|| site.run("work authorize merge")));
        racers.map(|racer| racer.join().unwrap()).into_iter().filter(|ran| ran.code == 0).collect()
    });
    let [Ran { out: receipt, .. }] = issued.as_slice() else { panic!("{issued:#?}") };
    site.run("work authorize merge").exits(4, "the one receipt");

    let elsewhere = Rig::new();
    elsewhere.write("receipt.json", receipt);
    elsewhere.write("edited.json", receipt.replace("\"action\": \"merge\"", "\"action\": \"deploy\""));
    elsewhere.write("key.pub", site.run("work key").ok());
    elsewhere
        .run("work verify-receipt receipt.json --public-key key.pub --action merge")
        .exits(0, "VERIFIED");
    elsewhere
        .run("work verify-receipt receipt.json --public-key key.pub --action deploy")
        .exits(4, "is for `merge`");
    elsewhere
        .run("work verify-receipt edited.json --public-key key.pub")
        .exits(4, "changed after it was signed");
    elsewhere.run("work verify-receipt receipt.json").exits(4, "not made by the pinned key");

    let signed: lodestar::internals::Signed<lodestar::internals::Receipt> =
        serde_json::from_str(receipt).unwrap();
    let late = lodestar::internals::check_receipt(&signed, &signed.body.key, None, signed.body.expires);
    assert!(late.unwrap_err().message.contains("expired"));

    site.write("../receipt.json", receipt);
    site.run("work verify-receipt ../receipt.json --spend").ok();
    site.run("work verify-receipt ../receipt.json --spend").exits(4, "already");
    site.run("work verify-authorization merge").exits(4, "already");
    assert_eq!(site.run("report --json").json()["sound"], true);
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_rule_can_ask_for_two_approvers() {
    let site = Site::new();
    let keys = [site.keygen("bob"), site.keygen("carol")];
    let rule = json!({"name": "pair", "match": {"tool": "work.accept"}, "effect": "require_approval", "reason": "two read it",
                      "approval": {"required_authority": {"min_approvers": 2}}});
    site.write("../policy.json", json!({"id": "p", "version": "1", "rules": [rule]}));
    site.write("../config.json", json!({"policy": {"file": "policy.json", "allow_unsigned": true}, "approvals": {"authorized_keys": keys}}));
    site.task(FIX, APPROVE, &["--config", "../config.json"]).ok();
    let request = site.request();
    site.answer("grant", &request, "bob").ok();
    is_refused(&site, "not_approved");
    site.answer("grant", &request, "carol").ok();
    assert_eq!(site.run("work authorize merge").json()["body"]["approvals"].as_array().unwrap().len(), 2);

    site.write(
        "../config.json",
        json!({"approvals": {"authorized_keys": [keys[0], keys[1], site.keygen("dave")]}}),
    );
    site.run("work verify-authorization merge").exits(4, "pins other approvers");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn publishing_adds_one_branch_and_moves_no_other() {
    let site = Site::new();
    site.sh("git push -q origin main:lodestar/taken; git -C ~/remote.git symbolic-ref HEAD refs/heads/lodestar/taken");
    site.sh(
        "git push -q origin main:lodestar/old; git tag -am tag v1; git config --global push.followTags true",
    );
    let (shown, before) = (site.approved(), site.remote());
    site.run("work publish --branch main").exits(4, "only to a branch under `lodestar/`");
    site.run("work publish --branch lodestar/taken").exits(4, "the default branch");
    site.run("work publish --branch lodestar/old").exits(4, "no branch is ever overwritten");
    assert_eq!(site.remote(), before);

    for _ in 0..2 {
        site.run("work publish").exits(0, "Published");
    }
    let added: Vec<_> =
        site.remote().lines().filter(|line| !before.contains(line)).map(str::to_owned).collect();
    assert_eq!(added, [format!("lodestar/{} {}", text(&shown["task_id"]), text(&shown["commit"]))]);
    site.run("work publish --branch lodestar/again").exits(4, "already");
    site.sh("git -C ~/remote.git fsck --strict");
    assert_eq!(site.shown()["state"], "published");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_spent_receipt_lets_a_script_merge_and_an_open_task_is_not_pruned() {
    let site = Site::new();
    let shown = site.approved();
    site.write("../receipt.json", site.run("work authorize merge").ok());
    site.run("work verify-receipt ../receipt.json --action merge --spend").ok();
    site.sh(&format!(
        "git fetch -q {} && git merge -q --ff-only FETCH_HEAD",
        text(&shown["candidate_repository"])
    ));
    assert_eq!(site.sh("git rev-parse HEAD"), text(&shown["commit"]));
    assert_eq!(site.shown()["state"], "done");

    site.task("sleep 0", APPROVE, &["--id", "ended"]).exits(1, "changed nothing");
    site.run("guard stop").ok();
    site.task(FIX, APPROVE, &["--id", "open"]).exits(1, "kill_switch");
    let said = site.run("log prune --all --older-than 0s --dry-run");
    assert_eq!((said.out + &said.err).matches("its task has not ended").count(), 1);

    site.run("log prune --all --older-than 0s --yes").exits(0, "Removed 2 sessions");
    let left = site.sh("ls ~/.local/state/lodestar/work");
    assert!(left.starts_with("task-open.") && left.lines().count() == 1, "{left}");
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn the_dashboard_shows_a_tasks_evidence_and_a_passkey_authorises_it() {
    let site = Site::new();
    let served = crate::view::Served::view(&site);
    let key = crate::passkey::Authenticator::new(1, &served.origin());
    let pins = site.home.join(".lodestar/approvers.json");
    site.write(pins, json!({"format": 1, "authorized_keys": [key.pin("bob")]}));
    site.build(FIX).ok();
    let (request, shown) =
        (site.request(), site.run(&format!("approve show {} --json", site.request())).json());
    let card = served.card(&request);
    for words in
        [text(&shown["task"]["goal"]), text(&shown["task"]["files"][0]["path"]), "diff --git", "review: "]
    {
        assert!(card.contains(words), "{words} in {card}");
    }
    is_refused(&site, "not_approved");
    assert_eq!(key.answer(&served, &request, "bob", "grant").0, 200);
    site.run("work verify-authorization merge").exits(0, "VERIFIED");
}
