use serde_json::json;

use super::*;
use crate::core::approval::signing::{PrivateKey, Signer};
use crate::core::approval::{Answer, Approver, Resolution};
use crate::core::log::event::Released;
use crate::core::log::state::State;
use crate::core::log::{Log, Logs};
use crate::core::model::{Door, Status};
use crate::core::session::{RecentRequests, Session, Verdict};
use crate::core::testing::{World, call, grade};
use crate::core::util::json::Json;

struct Rig {
    world: World,
    alice: Signer,
    session: Session,
}

impl Rig {
    fn new() -> Self {
        Self::waiting(0)
    }

    fn waiting(timeout_ms: u64) -> Self {
        let (world, alice) =
            (World::new(), Signer { id: ActorId::lossy("alice"), key: PrivateKey::generate() });
        let setup = world.setup(json!({
            "auto_approve_ceiling": 3,
            "approval_timeout_ms": timeout_ms,
            "approvals": {"authorized_keys": [Approver::new(alice.id.clone(), alice.key.public())]},
            "tool_defaults": {"mcp.s.read": grade(0), "mcp.s.push": grade(4), "mcp.s.wipe": grade(5)},
        }));
        Self { session: Session::open(setup, SessionId::lossy("s"), Door::Probe).unwrap(), world, alice }
    }

    fn call(&mut self, tool: &str) {
        if let Verdict::Permit(permit) = self.session.propose(call(tool, json!({"n": 1}))) {
            let output = Json::of(&json!({"content": [{"type": "text", "text": "ok"}]})).unwrap();
            let _ = self.session.complete(permit.spend().1, Status::Success, Some(output.node()));
        }
    }

    fn recent(&self) -> RecentRequests {
        RecentRequests::read(
            &Logs { roots: vec![self.session.place().root.clone()], project: None },
            &self.world.home,
        )
        .unwrap()
    }

    fn report(&self) -> Report {
        Report::read(self.session.place(), &self.world.home, Detail::BRIEF).unwrap()
    }
}

#[test]
fn each_call_has_its_story_and_two_beliefs() {
    let mut rig = Rig::new();
    ["mcp.s.other", "mcp.s.read", "mcp.s.wipe", "mcp.s.push"].into_iter().for_each(|tool| rig.call(tool));
    rig.recent().pending[0].answer(&rig.alice, Answer::Granted, None, Resolution::LIFETIME).unwrap().unwrap();
    rig.call("mcp.s.push");
    rig.session.idle();

    let report = rig.report();
    let stories: Vec<_> = report.calls.timeline.iter().map(Entry::story).collect();
    assert_eq!(stories, ["ran", "ran", "denied by the rules", "granted by alice; ran"]);
    assert!(report.sound);
    assert_eq!(
        (report.calls.signed, report.beliefs.supported.total(), report.beliefs.unverified.total()),
        (1, 3, 3)
    );
    let text = markdown::render(&outline::outline(&report));
    assert!(text.split_once("## Ungraded tools").unwrap().1.contains("mcp.s.other"), "{text}");
}

#[test]
fn a_release_with_no_grant_behind_it_is_the_first_thing_reported() {
    let mut rig = Rig::new();
    rig.call("mcp.s.push");
    assert!(rig.report().sound);

    let request = rig.recent().pending.remove(0).request;
    let forged =
        json!({"action": request.action, "request": request.request, "approvers": ["alice"], "findings": []});
    let released: Released = serde_json::from_value(forged).unwrap();
    let mut log = Log::<State>::open(rig.session.place().clone(), rig.world.home.clone()).unwrap();
    log.lock().unwrap().append(&rig.alice.id, Time::now(), Event::Released(released)).unwrap();
    let report = rig.report();
    assert!(report.answers.l4_ran_unsigned && !report.sound);
}

#[test]
fn a_long_session_is_summarised_and_its_one_denial_is_not_lost() {
    let mut rig = Rig::new();
    (0..201).for_each(|n| rig.call(if n == 100 { "mcp.s.wipe" } else { "mcp.s.read" }));
    let report = rig.report();
    assert_eq!((report.calls.total, report.calls.timeline.omitted()), (201, 171));
    assert!(report.calls.timeline.iter().is_sorted_by_key(|entry| entry.seq));
    assert_eq!(
        report.calls.stopped.iter().map(|entry| entry.action.tool.as_str()).collect::<Vec<_>>(),
        ["mcp.s.wipe"]
    );
}

#[test]
fn a_projection_read_in_slices_agrees_with_one_pass() {
    let mut rig = Rig::new();
    let mut projection = Projection::new(rig.session.place(), Detail::BRIEF);
    for tool in ["mcp.s.read", "mcp.s.push", "mcp.s.wipe"].into_iter().cycle().take(40) {
        rig.call(tool);
        projection.catch_up(&rig.world.home, Some(Instant::now())).unwrap();
    }
    let integrity = projection.catch_up(&rig.world.home, None).unwrap().unwrap();
    assert_eq!(json!(projection.report(&rig.world.home, integrity)), json!(rig.report()));
}

#[test]
fn the_end_of_a_log_can_be_read_from_any_byte() {
    let mut rig = Rig::new();
    (0..10).for_each(|_| rig.call("mcp.s.read"));
    let place = rig.session.place();
    let calls = |bytes| {
        calls_in(
            place,
            &rig.world.home,
            Reader::near_end(place, bytes).unwrap(),
            &Filter::default(),
            Detail::BRIEF,
        )
        .timeline
        .total()
    };
    let found: Vec<_> = (0..20_000).step_by(331).map(calls).collect();
    assert!(found.is_sorted() && (0..=10).all(|calls| found.contains(&calls)), "{found:?}");
}

#[test]
fn an_unused_grant_stands_until_a_retry_finds_it_expired() {
    let mut rig = Rig::new();
    rig.call("mcp.s.push");
    let lifetime = std::time::Duration::from_millis(300);
    let _ = rig.recent().pending[0].answer(&rig.alice, Answer::Granted, None, lifetime).unwrap();
    std::thread::sleep(lifetime);
    let stories = |rig: &Rig| rig.report().calls.timeline.iter().map(Entry::story).collect::<Vec<_>>();
    assert!(stories(&rig)[0].starts_with("granted by alice; not run"));
    // Another hold has the door collect it, too late.
    let _ = rig.session.propose(call("mcp.s.push", json!({"n": 2})));
    assert!(stories(&rig)[0].starts_with("granted by alice") && rig.report().incidents.total() == 1);
    rig.call("mcp.s.push");
    assert_eq!(stories(&rig), ["waiting for a person"; 2]);
}

#[test]
fn twins_are_two_calls_and_neither_is_an_attempt_of_the_other() {
    let mut rig = Rig::waiting(60_000);
    let mut twins = [(), ()].map(|()| rig.session.propose(call("mcp.s.push", json!({})))).into_iter();
    for _ in 0..2 {
        let Some(Verdict::Held(held)) = twins.next() else { panic!("it was not held") };
        let Verdict::Held(held) = rig.session.poll(held) else { panic!("it no longer waits") };
        rig.recent().pending[0]
            .answer(&rig.alice, Answer::Granted, None, Resolution::LIFETIME)
            .unwrap()
            .unwrap();
        let Verdict::Permit(permit) = rig.session.poll(held) else { panic!("it was not released") };
        let _ = rig.session.complete(permit.spend().1, Status::Success, None);
    }
    let calls = rig.report().calls;
    let told: Vec<_> = calls.timeline.iter().map(|entry| (entry.story(), entry.earlier.len())).collect();
    assert_eq!((calls.total, told), (2, vec![("granted by alice; ran".to_owned(), 0); 2]));
}
