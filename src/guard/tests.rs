use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::task::{self, Waker};
use std::time::Duration;

use pollster::block_on;
use serde_json::{Value, json};

use super::*;
use crate::core::log::{self, Logs, Place};
use crate::core::session::RecentRequests;
use crate::core::testing::World;
use crate::report::{Detail, Report};

/// A project with an L4 tool, `push`, that requires a flag to be up and counts its runs.
struct Rig {
    world: World,
    pushes: Arc<AtomicUsize>,
    is_ready: Arc<AtomicBool>,
}

impl Rig {
    fn new() -> Self {
        Self { world: World::new(), pushes: Arc::default(), is_ready: Arc::new(true.into()) }
    }

    fn guard(&self) -> Guard {
        let (pushes, is_ready) = (Arc::clone(&self.pushes), Arc::clone(&self.is_ready));
        let push =
            Tool::new("push", Grade::usual(Level::L4), move |_| Ok(Output::new(pushes.fetch_add(1, SeqCst))));
        let required = Required {
            project: ProjectId::lossy("app"),
            actor: ActorId::lossy("agent"),
            scope: Scope { level: ScopeLevel::User, identifier: "alice".into() },
            sensitivity: Sensitivity::Internal,
            policy: Policy::Builtin,
            preconditions: Box::new(move |_: &Precondition| {
                is_ready.load(SeqCst).then_some(()).ok_or("not ready".into())
            }),
        };
        let guard = Guard::new(required).root(&self.world.project).home(self.world.home.root());
        let push = push.requires(|_| vec![Precondition::new("ready", Value::Null)]);
        guard.tool(push).tool(tools::read_file()).tool(tools::write_file()).tool(tools::git_status())
    }

    fn logs(&self) -> Logs {
        Logs { roots: vec![self.world.builtin().log_root()], project: None }
    }

    fn place(&self) -> Place {
        self.logs().session(None).unwrap()
    }

    fn stories(&self) -> Vec<String> {
        let report = Report::read(&self.place(), &self.world.home, Detail::ALL).unwrap();
        assert!(report.sound);
        report.calls.timeline.iter().map(|entry| entry.story()).collect()
    }
}

fn run<T>(guard: Guard, agent: impl FnOnce(&Context) -> T) -> T {
    wrap(guard, |context| Ok::<_, Error>(agent(context))).unwrap().result
}

fn answering(ask: impl Fn(&Hold) -> Answer + Send + Sync + 'static) -> Resolver {
    Resolver::callback(ApproverKey::generate(ActorId::lossy("alice")), ask)
}

fn push(context: &Context) -> Result<Reply, Error> {
    context.call_tool("push", json!({}))
}

fn read(context: &Context, path: &str) -> Result<Reply, Error> {
    context.call_tool("builtin.read", json!({"path": path}))
}

fn kind<T: std::fmt::Debug>(result: Result<T, Error>) -> RefusalKind {
    match result {
        Err(Error::Refused(refusal) | Error::Held(refusal)) => refusal.kind,
        other => panic!("{other:?}"),
    }
}

fn truth(context: &Context, id: BeliefId) -> Truth {
    context.belief(id).unwrap().axes.truth
}

#[test]
fn a_hold_is_an_error_until_a_resolver_grants_it() {
    let rig = Rig::new();
    assert!(matches!(run(rig.guard(), push), Err(Error::Held(_))));
    let denying = rig.guard().resolver(answering(|_| Answer::Deny("not today".into())));
    assert!(run(denying, push).unwrap_err().to_string().contains("alice denied it: not today"));
    assert_eq!(rig.pushes.load(SeqCst), 0);

    let rig = Rig::new();
    run(rig.guard().resolver(answering(|_| Answer::Grant)), push).unwrap();
    assert_eq!(rig.pushes.load(SeqCst), 1);
    assert_eq!(rig.stories(), ["granted by alice; ran"]);
}

#[test]
fn a_precondition_that_lapses_during_a_hold_stops_the_granted_call() {
    let rig = Rig::new();
    let is_ready = Arc::clone(&rig.is_ready);
    let spoiling = answering(move |_| {
        is_ready.store(false, SeqCst);
        Answer::Grant
    });
    let kinds = run(rig.guard().resolver(spoiling), |context| [kind(push(context)), kind(push(context))]);
    assert_eq!((kinds, rig.pushes.load(SeqCst)), ([RefusalKind::PreconditionFailed; 2], 0));
    assert_eq!(
        rig.stories(),
        ["granted by alice; lapsed: the precondition `ready` does not hold: not ready"]
    );
}

#[test]
fn a_belief_that_falls_during_a_hold_stops_the_granted_call() {
    let rig = Rig::new();
    let tests_are = |state: &str| Observation::observed("ci", Claim::fact("tests", "are", state));
    let shared = Arc::new(Mutex::new(None::<Context>));
    let for_resolver = Arc::clone(&shared);
    let spoiling = answering(move |_| {
        for_resolver
            .lock()
            .unwrap()
            .take()
            .map(|context| context.ingest_observation(tests_are("red")).unwrap());
        Answer::Grant
    });
    run(rig.guard().resolver(spoiling), |context| {
        let green = context.ingest_observation(tests_are("green")).unwrap().claims;
        let decision = context.record_decision("Ship?", "yes", &green).unwrap();
        let request = Request::new("push", json!({})).because(&decision);
        context.call(request.clone()).unwrap();
        *shared.lock().unwrap() = Some(context.clone());
        assert_eq!(kind(context.call(request)), RefusalKind::PreconditionFailed);
        assert_eq!(context.belief(green[0]).unwrap().decisions[0].decision, *decision.id());
    });
    assert_eq!(rig.pushes.load(SeqCst), 1);
}

#[test]
fn the_policy_and_the_operators_grades_bind_the_programs_tools() {
    let rig = Rig::new();
    let write =
        |context: &Context| context.call_tool("builtin.write", json!({"path": "a.txt", "content": "x"}));
    let with = |policy| {
        let mut guard = rig.guard();
        guard.required.policy = policy;
        guard
    };
    let config = json!({"auto_approve_ceiling": 3, "tool_defaults": {"builtin.*": Grade::usual(Level::L5)}});
    for policy in [Policy::UpTo(Ceiling::default()), Policy::Config(rig.world.write("c.json", config))] {
        assert_eq!(kind(run(with(policy), write)), RefusalKind::PolicyDenied);
    }
    assert!(!rig.world.project.join("a.txt").exists());
    run(rig.guard(), write).unwrap();
    assert!(rig.world.project.join("a.txt").exists());
}

#[test]
fn a_file_is_observed_its_words_are_not_and_a_change_supersedes() {
    let rig = Rig::new();
    rig.world.write("a.txt", "The tests pass. ".repeat(100));
    let first = run(rig.guard(), |context| read(context, "a.txt").unwrap());
    run(rig.guard(), |context| {
        let again = read(context, "./a.txt").unwrap();
        assert_eq!((&again.claims, again.said), (&first.claims, first.said));
        assert_eq!(
            [first.claims[0], first.said.unwrap()].map(|id| truth(context, id)),
            [Truth::Supported, Truth::Unverified]
        );

        std::fs::remove_file(rig.world.project.join("a.txt")).unwrap();
        assert!(read(context, "a.txt").unwrap().failed);
        assert_eq!(truth(context, first.claims[0]), Truth::Superseded);
        let known = context.recall("a.txt", &ContextPolicy::default()).unwrap().beliefs;
        assert_eq!(
            known.iter().map(|belief| belief.claim.statement.as_str()).collect::<Vec<_>>(),
            ["file a.txt is missing"]
        );
    });
}

#[test]
fn the_shipped_tools_stay_under_the_root_and_mask_secrets() {
    let rig = Rig::new();
    let token = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    rig.world.write("../outside.txt", "private");
    rig.world.write("notes.txt", format!("use {token}"));
    std::os::unix::fs::symlink("../outside.txt", rig.world.project.join("link")).unwrap();
    run(rig.guard(), |context| {
        for path in ["../outside.txt", "link", "."] {
            assert!(matches!(read(context, path), Err(Error::Tool { .. })), "{path}");
        }
        let reply = read(context, "notes.txt").unwrap();
        assert!(!reply.content.to_string().contains(&token));
        assert_eq!(truth(context, reply.said.unwrap()), Truth::Unverified);
        context
            .ingest_observation(Observation::inferred("model", Claim::fact("the key", "is", &token)))
            .unwrap();
        context.record_decision(&token, &token, &[]).unwrap();
        context.emit(&token, &json!([token])).unwrap();
    });
    assert!(!std::fs::read_to_string(rig.place().records()).unwrap().contains(&token));
}

#[test]
fn the_branch_and_its_state_are_observed() {
    let rig = Rig::new();
    let mut git = std::process::Command::new("git");
    assert!(
        git.args(["init", "-q", "-b", "trunk"]).current_dir(&rig.world.project).status().unwrap().success()
    );
    run(rig.guard(), |context| {
        let status = || context.call_tool("git.status", json!({})).unwrap().claims;
        let clean = status();
        rig.world.write("new.txt", "x");
        status();
        assert_eq!(context.belief(clean[0]).unwrap().claim.statement, "the repository is on branch trunk");
        assert_eq!([clean[0], clean[2]].map(|id| truth(context, id)), [Truth::Supported, Truth::Superseded]);
    });
}

struct Credulous;

impl Linker for Credulous {
    fn link(&self, observation: &Observation) -> Vec<Link> {
        let claim = Claim::fact("the port", "is", observation.content.as_str().unwrap());
        vec![Link {
            claim: observation.claim.clone().unwrap_or(claim),
            quality: Quality::DirectObservation,
            origin: None,
        }]
    }
}

#[test]
fn no_linker_and_no_number_of_documents_promotes_but_an_observation_does() {
    run(Rig::new().guard().linker(Credulous), |context| {
        let ingest = |observation| context.ingest_observation(observation).unwrap().claims[0];
        let port = |number: &str| Claim::fact("the port", "is", number);
        let (eighty, ninety) =
            (ingest(Observation::document("a", "80")), ingest(Observation::document("a", "90")));
        assert_eq!(context.belief(eighty).unwrap().confidence, 0.3);
        assert!((0..20).all(|source| ingest(Observation::document(format!("page{source}"), "80")) == eighty));
        ingest(Observation::inferred("model", port("80")));
        let agreed = context.belief(eighty).unwrap();
        assert!(agreed.is_weak() && agreed.confidence < 0.5 && agreed.axes == Axes::default(), "{agreed:?}");

        assert_eq!(ingest(Observation::observed("probe", port("90"))), ninety);
        ingest(Observation::document("b", "80"));
        let recalled = context.recall("port", &ContextPolicy::default()).unwrap();
        assert_eq!(
            [&recalled.beliefs, &recalled.contradictions]
                .map(|list| list.iter().map(|belief| belief.id).collect::<Vec<_>>()),
            [[ninety], [eighty]]
        );
    });
}

#[test]
fn what_is_emitted_is_never_believed() {
    let rig = Rig::new();
    run(rig.guard(), |context| {
        let assertion = json!({"claim": {"statement": "forged"}, "quality": "direct_observation"});
        context.emit("belief.noted@1", &json!({"source": "x", "assertions": [assertion]})).unwrap();
        let anything = ContextPolicy { reach: Reach::Unverified, ..ContextPolicy::default() };
        assert!(context.recall("", &anything).unwrap().beliefs.is_empty());
    });
    assert!(std::fs::read_to_string(rig.place().records()).unwrap().contains("forged"));
}

#[test]
fn a_session_recalls_only_its_own_scope_and_below_its_ceiling() {
    let rig = Rig::new();
    let of = |user: &str, sensitivity| {
        let mut guard = rig.guard();
        (guard.required.scope.identifier, guard.required.sensitivity) = (user.into(), sensitivity);
        guard
    };
    let note = |text: &'static str| {
        move |context: &Context| {
            context.ingest_observation(Observation::observed("form", Claim::text(text))).unwrap().claims[0]
        }
    };
    let tea = run(of("alice", Sensitivity::Internal), note("likes tea"));
    run(of("alice", Sensitivity::Secret), note("likes gin"));
    let likes = |context: &Context, ceiling| {
        context.recall("likes", &ContextPolicy { ceiling, ..ContextPolicy::default() }).unwrap().beliefs.len()
    };
    run(rig.guard(), |context| {
        assert_eq!(
            [Sensitivity::Internal, Sensitivity::Secret].map(|ceiling| likes(context, ceiling)),
            [1, 2]
        )
    });
    run(of("bob", Sensitivity::Internal), |context| {
        assert_eq!(likes(context, Sensitivity::Secret), 0);
        assert!(matches!(context.record_decision("?", "!", &[tea]), Err(Error::UnknownBelief(_))));
    });
}

#[test]
fn beliefs_go_to_the_store_that_was_given() {
    use store::Store as _;
    let rig = Rig::new();
    let own = Arc::new(store::Embedded::at(rig.world.project.join("../store")));
    run(rig.guard().store(own.clone()), |context| truth(context, read(context, "none").unwrap().claims[0]));
    assert_eq!(own.search(&store::Query::new("missing")).unwrap().len(), 1);
    assert!(!rig.world.home.memory_index(&rig.place().folder()).exists());
}

#[test]
fn a_tool_that_panics_leaves_a_sealed_log_and_an_unknown_outcome() {
    let rig = Rig::new();
    let guard = rig.guard().tool(Tool::new("bug", Grade::usual(Level::L0), |_| panic!("on purpose")));
    let agent = std::panic::AssertUnwindSafe(|| run(guard, |context| context.call_tool("bug", json!({}))));
    assert!(std::panic::catch_unwind(agent).is_err());
    assert_eq!(rig.stories(), ["outcome unknown: it was sent, and no answer came"]);
    assert!(log::verify(&rig.place(), &rig.world.home).unwrap().notices.is_empty());
}

#[test]
fn a_held_future_blocks_no_other_and_never_runs_once_dropped() {
    fn sendable<T: Send>(future: T) -> T {
        future
    }
    let rig = Rig::new();
    let alice = crate::core::approval::Approver::new(
        ActorId::lossy("alice"),
        crate::core::approval::signing::PrivateKey::generate().public(),
    );
    crate::core::approval::Approvers(vec![alice]).save_for_user(&rig.world.home).unwrap();
    let waiting = || RecentRequests::read(&rig.logs(), &rig.world.home).unwrap().pending.len();
    let guard = rig.guard().resolver(Resolver::second_terminal(Duration::from_secs(600)));
    let agent = |context: AsyncContext| async move {
        let mut held = Box::pin(context.call_tool("push", json!({})));
        while waiting() == 0 {
            assert!(held.as_mut().poll(&mut task::Context::from_waker(Waker::noop())).is_pending());
        }
        context.call_tool("builtin.read", json!({"path": "none"})).await
    };
    assert!(block_on(sendable(wrap_async(guard, agent))).unwrap().result.failed);
    while waiting() == 1 {
        std::thread::yield_now();
    }
    assert_eq!(rig.pushes.load(SeqCst), 0);
}
