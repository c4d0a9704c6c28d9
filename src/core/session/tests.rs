use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use super::*;
use crate::core::approval::signing::{PrivateKey, Signer};
use crate::core::approval::{Answer, Approver, Approvers, Resolution, Subject, Verified};
use crate::core::config::{Accepted, CONFIG_FILE, Project, Texts};
use crate::core::gate::{Grant, Ruling, Submission};
use crate::core::home::stop::Stop;
use crate::core::log::state::Settled;
use crate::core::log::{self, Logs};
use crate::core::model::{ActorId, Call, Door, RefusalKind, RequestId, Status, Time};
use crate::core::testing::{World, call, grade};
use crate::core::util::json::Json;

struct Rig {
    world: World,
    alice: Signer,
    session: Session,
}

fn signer(name: &str) -> Signer {
    Signer { id: ActorId::lossy(name), key: PrivateKey::generate() }
}

fn push(branch: &str) -> Call {
    call("mcp.git.push", json!({"branch": branch}))
}

fn config(alice: &Signer, timeout_ms: u64, push_level: i64) -> Value {
    json!({
        "approval_timeout_ms": timeout_ms,
        "approvals": {"authorized_keys": [Approver::new(alice.id.clone(), alice.key.public())]},
        "tool_defaults": {"mcp.git.push": grade(push_level), "mcp.git.log": grade(0)},
    })
}

fn open(setup: Setup) -> Session {
    Session::open(setup, SessionId::lossy("s"), Door::Probe).unwrap()
}

/// `permit`, `held`, or the kind of refusal.
fn outcome(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Permit(_) => "permit",
        Verdict::Held(_) => "held",
        Verdict::Refused(refusal) => refusal.kind.word(),
    }
}

fn held(verdict: Verdict) -> Held {
    match verdict {
        Verdict::Held(held) => held,
        other => panic!("not held: {other:?}"),
    }
}

/// Longer than the pause between two looks at the rules' files.
fn pause() {
    std::thread::sleep(Duration::from_millis(2));
}

impl Rig {
    fn new(timeout_ms: u64) -> Self {
        let (world, alice) = (World::new(), signer("alice"));
        let session = open(world.setup(config(&alice, timeout_ms, 4)));
        Self { world, alice, session }
    }

    fn pending(&self) -> Vec<Pending> {
        let logs = Logs { roots: vec![self.session.place().root.clone()], project: None };
        RecentRequests::read(&logs, &self.world.home).unwrap().pending
    }

    fn answer(&self, verdict: Answer) {
        self.pending()[0]
            .answer(&self.alice, verdict, Some("why".into()), Resolution::LIFETIME)
            .unwrap()
            .unwrap();
    }

    fn propose(&mut self, call: Call) -> &'static str {
        outcome(&self.session.propose(call))
    }

    fn log(&self) -> String {
        fs::read_to_string(self.session.place().records()).unwrap()
    }

    fn rejections(&self) -> usize {
        self.log().matches("approval.rejected@1").count()
    }

    fn accept(&self, path: &std::path::Path) {
        Accepted::save(
            &self.world.home,
            &self.world.builtin().project.identity,
            Texts::read(path).unwrap(),
            None,
        )
        .unwrap();
        pause();
    }
}

#[test]
fn a_call_is_in_the_log_before_its_permit_exists_and_costs_two_lines() {
    let mut rig = Rig::new(0);
    let before = rig.log().lines().count();
    let Verdict::Permit(permit) = rig.session.propose(call("mcp.git.log", json!({"n": 9007199254740993u64})))
    else {
        panic!()
    };
    assert!(rig.log().contains(r#"{"n":9007199254740993}"#));
    let (_, running) = permit.spend();
    let delivery = rig.session.complete(running, Status::Success, Some(Json::default().node()));
    assert!(matches!(delivery, Delivery::Unchanged));
    assert_eq!(rig.log().lines().count(), before + 2);
}

#[test]
fn a_grant_releases_a_waiting_call_and_a_denial_refuses_it_with_its_reason() {
    let mut rig = Rig::new(60_000);
    let waiting = held(rig.session.propose(push("main")));
    let waiting = held(rig.session.poll(waiting));
    rig.answer(Answer::Granted);
    assert_eq!(outcome(&rig.session.poll(waiting)), "permit");

    let waiting = held(rig.session.propose(push("main")));
    rig.answer(Answer::Denied);
    let Verdict::Refused(refusal) = rig.session.poll(waiting) else { panic!() };
    assert_eq!(
        (refusal.kind, refusal.reason.as_str()),
        (RefusalKind::ApprovalDenied, "alice denied it: why")
    );
}

#[test]
fn a_late_grant_serves_one_identical_retry_and_no_other_call() {
    let mut rig = Rig::new(1);
    let mut verdict = rig.session.propose(push("main"));
    while let Verdict::Held(waiting) = verdict {
        verdict = rig.session.poll(waiting);
    }
    assert_eq!(outcome(&verdict), "approval_timeout");
    rig.answer(Answer::Granted);
    assert_ne!(rig.propose(push("other")), "permit");
    assert_eq!(rig.propose(push("main")), "permit");
    assert_ne!(rig.propose(push("main")), "permit");
}

#[test]
fn retries_share_one_request() {
    let mut rig = Rig::new(0);
    assert_eq!([rig.propose(push("main")), rig.propose(push("main"))], ["approval_required"; 2]);
    assert_eq!(rig.pending().len(), 1);
}

#[test]
fn forged_expired_unsigned_and_replayed_grants_release_nothing_and_are_recorded() {
    let mut rig = Rig::new(0);
    rig.propose(push("main"));
    let (pending, mailbox) = (rig.pending().remove(0), rig.session.place().mailbox());
    pending.answer(&signer("alice"), Answer::Granted, None, Resolution::LIFETIME).unwrap().unwrap_err();
    pending.answer(&rig.alice, Answer::Granted, None, Duration::ZERO).unwrap().unwrap_err();
    fs::write(mailbox.join("unsigned.json"), r#"{"verdict": "granted"}"#).unwrap();
    assert_eq!((rig.propose(push("main")), rig.rejections()), ("approval_required", 3));

    rig.answer(Answer::Granted);
    let letter = fs::read_dir(&mailbox).unwrap().next().unwrap().unwrap().path();
    let copy = fs::read(&letter).unwrap();
    assert_eq!(rig.propose(push("main")), "permit");
    fs::write(letter, copy).unwrap();
    assert_eq!((rig.propose(push("main")), rig.rejections()), ("approval_required", 4));
}

#[test]
fn a_cancelled_call_cannot_be_granted() {
    let mut rig = Rig::new(60_000);
    let waiting = held(rig.session.propose(push("main")));
    let pending = rig.pending().remove(0);
    rig.session.withdraw(waiting);
    assert!(rig.pending().is_empty());
    let late = pending.answer(&rig.alice, Answer::Granted, None, Resolution::LIFETIME).unwrap();
    assert!(matches!(late, Err(Uncounted::Settled(Settled::Withdrawn))));
    assert_eq!(rig.propose(push("main")), "held");
}

#[test]
fn of_two_answers_to_what_both_saw_pending_the_second_is_told_of_the_first() {
    let both =
        [(Answer::Granted, Answer::Denied, "permit"), (Answer::Denied, Answer::Granted, "approval_denied")];
    for ((first, second, wanted), is_collected) in
        both.into_iter().flat_map(|case| [(case, false), (case, true)])
    {
        let mut rig = Rig::new(60_000);
        let (mut verdict, seen) = (rig.session.propose(push("main")), rig.pending().remove(0));
        rig.answer(first);
        if is_collected {
            verdict = rig.session.poll(held(verdict));
        }
        let late = seen.answer(&rig.alice, second, None, Resolution::LIFETIME).unwrap();
        assert!(matches!(late, Err(Uncounted::Settled(how)) if how == first.into()), "{late:?}");
        if !is_collected {
            verdict = rig.session.poll(held(verdict));
        }
        assert_eq!(outcome(&verdict), wanted);
    }
}

#[test]
fn a_waiting_call_outlasts_any_number_of_others_and_the_state_stays_bounded() {
    let mut rig = Rig::new(600_000);
    let id = || SessionId::lossy("s");
    let mut hook = Session::open_briefly(rig.session.setup().clone(), id(), Door::Hook).unwrap();
    let hasty = rig.session.setup().clone().adjusted(|config| config.approval_timeout_ms = 0);
    rig.session = Session::open_briefly(hasty, id(), Door::Hook).unwrap();
    let waiting = held(hook.propose_for_client(push("main")));
    let request = rig.pending().remove(0);
    for other in 0..300 {
        assert_eq!(rig.propose(push(&other.to_string())), "approval_required");
    }
    request.answer(&rig.alice, Answer::Granted, None, Resolution::LIFETIME).unwrap().unwrap();
    assert_eq!(outcome(&hook.poll(waiting)), "permit");
    let _ = rig.session.reports().report(
        &push("main"),
        Status::Success,
        None,
        crate::core::scan::Screening::Full,
    );
    assert!(rig.log().contains("action.completed@1") && !rig.log().contains("action.unpermitted@1"));
    let state = rig.session.ledger.log.state();
    assert!(state.calls.recent().count() <= 9 && state.requests.open().count() <= 256);
}

#[test]
fn an_approver_sees_whether_the_call_or_its_retry_is_waiting() {
    let mut rig = Rig::new(600_000);
    let is_waiting = |rig: &Rig| rig.pending()[0].time_left(Time::now()).is_some();
    let waiting = held(rig.session.propose(push("main")));
    assert!(is_waiting(&rig));
    assert_eq!(outcome(&rig.session.poll(waiting.impatient())), "approval_required");
    assert!(!is_waiting(&rig));
    let _retry = held(rig.session.propose(push("main")));
    assert!(is_waiting(&rig));
}

#[test]
fn of_two_doors_holding_one_call_only_one_spends_the_grant() {
    let mut rig = Rig::new(60_000);
    let mut other = open(rig.session.setup().clone());
    let (first, second) = (held(rig.session.propose(push("main"))), held(other.propose(push("main"))));
    rig.answer(Answer::Granted);
    assert_eq!(outcome(&other.poll(second)), "permit");
    let first = held(rig.session.poll(first));
    rig.answer(Answer::Granted);
    assert_eq!(outcome(&rig.session.poll(first)), "permit");
    assert!(log::verify(rig.session.place(), &rig.world.home).unwrap().is_intact());
}

#[test]
fn a_granted_call_is_judged_again() {
    let mut rig = Rig::new(60_000);
    let waiting = held(rig.session.propose(push("main")));
    rig.answer(Answer::Granted);
    rig.accept(&rig.world.write("proxy.config.json", config(&rig.alice, 60_000, 5)));
    assert_eq!(outcome(&rig.session.poll(waiting)), "policy_denied");
}

#[test]
fn the_kill_switch_refuses_the_next_call_and_ends_holds_even_granted_ones() {
    let mut rig = Rig::new(60_000);
    let (_left, waiting) = (held(rig.session.propose(push("a"))), held(rig.session.propose(push("b"))));
    rig.answer(Answer::Granted);
    Stop::throw(&rig.world.home, None).unwrap();
    assert_eq!(rig.propose(call("mcp.git.log", json!({}))), "kill_switch");
    assert_eq!(outcome(&rig.session.poll(waiting)), "kill_switch");
    Stop::release(&rig.world.home).unwrap();
    pause();
    assert!(rig.pending().is_empty());
    assert_eq!(
        [push("a"), push("b"), call("mcp.git.log", json!({}))].map(|call| rig.propose(call)),
        ["held", "held", "permit"]
    );
}

#[test]
fn an_edit_is_in_force_only_once_accepted_and_a_bad_one_never() {
    let mut rig = Rig::new(0);
    rig.world.write("proxy.config.json", "{ broken");
    pause();
    assert_eq!(rig.propose(push("main")), "approval_required");
    assert!(rig.session.take_notice().unwrap().contains("the earlier rules still apply"));

    let path = rig.world.write("proxy.config.json", config(&rig.alice, 0, 0));
    pause();
    assert_eq!(rig.propose(push("main")), "approval_required");
    assert!(rig.session.take_notice().unwrap().contains("policy trust"));
    rig.accept(&path);
    assert_eq!(rig.propose(push("main")), "permit");
}

#[test]
fn a_found_config_must_be_accepted_and_deleting_it_loosens_nothing() {
    let rig = Rig::new(0);
    let found = || {
        Setup::found(rig.world.home.clone(), Project::around(&rig.world.project.join("src"), &rig.world.home))
    };
    let path = rig.world.write(CONFIG_FILE, json!({"auto_approve_ceiling": 0}));
    assert!(found().unwrap().config_path().is_none());
    rig.accept(&path);
    fs::remove_file(path).unwrap();
    assert_eq!(outcome(&open(found().unwrap()).propose(call("builtin.write", json!({})))), "policy_denied");
}

#[test]
fn no_call_runs_and_no_result_is_delivered_unrecorded() {
    let mut rig = Rig::new(0);
    let Verdict::Permit(permit) = rig.session.propose(call("mcp.git.log", json!({}))) else { panic!() };
    fs::remove_dir_all(&rig.session.place().root).unwrap();
    assert_eq!(rig.propose(call("mcp.git.log", json!({}))), "guard_error");
    let delivery = rig.session.complete(permit.spend().1, Status::Success, Some(Json::default().node()));
    assert!(matches!(delivery, Delivery::Blocked(_)));
}

#[test]
fn a_waiting_call_ends_with_its_twins_denial_and_with_a_stop_that_it_never_saw() {
    let mut rig = Rig::new(60_000);
    let mut other = open(rig.session.setup().clone());
    let (first, second) = (held(rig.session.propose(push("main"))), held(other.propose(push("main"))));
    rig.answer(Answer::Denied);
    assert_eq!([outcome(&other.poll(second)), outcome(&rig.session.poll(first))], ["approval_denied"; 2]);

    let waiting = held(rig.session.propose(push("next")));
    Stop::throw(&rig.world.home, None).unwrap();
    Stop::release(&rig.world.home).unwrap();
    assert_eq!(outcome(&rig.session.poll(waiting)), "kill_switch");
}

#[test]
fn an_answer_that_comes_after_its_caller_left_is_recorded_on_closing() {
    let mut rig = Rig::new(0);
    assert_eq!(rig.propose(push("main")), "approval_required");
    rig.answer(Answer::Denied);
    rig.session.end();
    assert!(rig.log().contains("approval.denied@1"));
}

#[test]
fn a_grant_at_a_hook_serves_the_second_door_unless_that_sets_a_higher_bar() {
    for (approvers, wanted) in [(1, "permit"), (2, "approval_required")] {
        let mut rig = Rig::new(0);
        let mut hook =
            Session::open_briefly(rig.session.setup().clone(), SessionId::lossy("s"), Door::Hook).unwrap();
        assert_eq!(outcome(&hook.propose_for_client(push("main"))), "approval_required");
        rig.answer(Answer::Granted);
        assert_eq!(outcome(&hook.propose_for_client(push("main"))), "permit");

        let approval = json!({"required_authority": {"min_approvers": approvers}});
        let rules = json!([{"match": {}, "effect": "require_approval", "reason": "r", "approval": approval}]);
        rig.world.write("p.json", json!({"id": "p", "version": "1", "rules": rules}));
        let mut config = config(&rig.alice, 0, 4);
        config["policy"] = json!({"file": "p.json", "allow_unsigned": true});
        rig.session = open(rig.world.setup(config));
        assert_eq!(rig.propose(push("main")), wanted);
    }
}

#[test]
fn a_granted_call_goes_on_until_a_new_rule_would_hold_it() {
    let mut rig = Rig::new(0);
    assert_eq!(rig.propose(push("main")), "approval_required");
    rig.answer(Answer::Granted);
    let Verdict::Permit(permit) = rig.session.propose(push("main")) else { panic!("not granted") };
    let (call, running) = permit.spend();
    let (call, running) = rig.session.renew(call, running).unwrap();

    let rules = json!([{"match": {}, "effect": "require_approval", "reason": "r"}]);
    rig.world.write("p.json", json!({"id": "p", "version": "1", "rules": rules}));
    let mut config = config(&rig.alice, 0, 4);
    config["policy"] = json!({"file": "p.json", "allow_unsigned": true});
    rig.accept(&rig.world.write("proxy.config.json", config));
    assert_eq!(rig.session.renew(call, running).unwrap_err().kind, RefusalKind::ApprovalRequired);
}

#[test]
fn the_gate_takes_a_grant_only_for_the_call_that_it_held() {
    let mut rig = Rig::new(0);
    let (place, request) = (rig.session.place().clone(), RequestId::random());
    let subject = Subject {
        project: place.project,
        session: place.session,
        request: request.clone(),
        call: push("main").fingerprint(),
    };
    let body = Resolution {
        shown: None,
        subject: subject.clone(),
        verdict: Answer::Granted,
        approver: rig.alice.id.clone(),
        reason: None,
        expires: Time::now().plus(Resolution::LIFETIME),
    };
    let signed = rig.alice.sign(body).unwrap();
    let pins = Approvers(vec![Approver::new(rig.alice.id.clone(), rig.alice.key.public())]);
    let ledger = &mut rig.session.ledger;
    let is_permitted = |branch| {
        let proposed = Submission::proposed(ledger.rules.book(), push(branch), false);
        let Ruling::Held(hold) = ledger.rule_on(proposed, false).unwrap() else { panic!("not held") };
        let answers = vec![Verified::check(&signed, &subject, &[], &pins, Time::now()).unwrap()];
        let grant = Grant { request: request.clone(), answers, standing: Vec::new() };
        let granted = Submission::granted(ledger.rules.book(), hold, grant);
        matches!(ledger.rule_on(granted, false).unwrap(), Ruling::Permit(_))
    };
    assert_eq!(["other", "main"].map(is_permitted), [false, true]);
}
