use std::os::unix::fs::PermissionsExt as _;
use std::time::Duration;

use super::signing::{BadSignature, PrivateKey, Signed, Signer};
use super::*;
use crate::core::model::*;
use crate::core::testing::World;
use crate::core::util::json::Json;

fn signer(name: &str) -> Signer {
    Signer { id: ActorId::lossy(name), key: PrivateKey::generate() }
}

fn pin(signer: &Signer) -> Approver {
    Approver::new(signer.id.clone(), signer.key.public())
}

fn subject() -> Subject {
    let call = Call::new("mcp.git.push".into(), Json::parse(r#"{"branch":"main"}"#).unwrap()).fingerprint();
    Subject {
        project: ProjectId::lossy("app"),
        session: SessionId::lossy("s"),
        request: "r1".parse().unwrap(),
        call,
    }
}

fn grant(by: &Signer, change: impl FnOnce(&mut Resolution)) -> Signed<Resolution> {
    let expires = Time::now().plus(Resolution::LIFETIME);
    let mut body = Resolution {
        shown: None,
        subject: subject(),
        verdict: Answer::Granted,
        approver: by.id.clone(),
        reason: None,
        expires,
    };
    change(&mut body);
    by.sign(body).unwrap()
}

fn check(signed: &Signed<Resolution>, bars: &[Authority], pins: &[Approver]) -> Result<(), Rejection> {
    Verified::check(signed, &subject(), bars, &Approvers(pins.to_vec()), Time::now()).map(drop)
}

#[test]
fn only_the_pinned_key_signing_under_its_own_name_counts() {
    let (alice, bob) = (signer("alice"), signer("bob"));
    let pins = [pin(&alice), pin(&bob)];
    assert_eq!(check(&grant(&alice, |_| ()), &[], &pins), Ok(()));
    assert_eq!(check(&grant(&signer("alice"), |_| ()), &[], &pins), Err(BadSignature::Forged.into()));
    assert!(matches!(check(&grant(&signer("eve"), |_| ()), &[], &pins), Err(Rejection::NotPinned(_))));
    assert_eq!(
        check(&grant(&bob, |body| body.approver = alice.id.clone()), &[], &pins),
        Err(Rejection::WrongSigner)
    );
}

#[test]
fn a_denial_cannot_be_edited_into_a_grant() {
    let alice = signer("alice");
    let mut signed = grant(&alice, |body| body.verdict = Answer::Denied);
    signed.body.verdict = Answer::Granted;
    assert_eq!(check(&signed, &[], &[pin(&alice)]), Err(BadSignature::Edited.into()));
}

#[test]
fn a_grant_fits_no_other_project_session_request_tool_arguments_or_folder() {
    let alice = signer("alice");
    let changes: [fn(&mut Resolution); 6] = [
        |body| body.subject.project = ProjectId::lossy("other"),
        |body| body.subject.session = SessionId::lossy("other"),
        |body| body.subject.request = RequestId::random(),
        |body| body.subject.call.tool = "mcp.git.pull".into(),
        |body| body.subject.call.arguments_digest = Digest::of("other"),
        |body| body.subject.call.cwd = Some("/other".into()),
    ];
    for change in changes {
        assert_eq!(check(&grant(&alice, change), &[], &[pin(&alice)]), Err(Rejection::OtherCall));
    }
}

#[test]
fn a_grant_lapses_at_its_expiry() {
    let alice = signer("alice");
    let (signed, pins) = (grant(&alice, |_| ()), Approvers(vec![pin(&alice)]));
    let at = |now| Verified::check(&signed, &subject(), &[], &pins, now).map(drop);
    assert_eq!(at(Time::now().plus(Duration::from_secs(60))), Ok(()));
    assert_eq!(at(signed.body.expires), Err(Rejection::Expired(signed.body.expires)));
}

#[test]
fn once_one_key_states_an_authority_the_others_clear_only_holds_with_no_bar() {
    let (alice, bob) = (signer("alice"), signer("bob"));
    let bar = [Authority { sensitivity_clearance: Some(Sensitivity::Confidential), ..Authority::default() }];
    let by_bob = grant(&bob, |_| ());
    assert_eq!(check(&by_bob, &bar, &[pin(&alice), pin(&bob)]), Ok(()));

    let pins =
        [Approver { sensitivity_clearance: Some(Sensitivity::Confidential), ..pin(&alice) }, pin(&bob)];
    assert!(matches!(check(&by_bob, &bar, &pins), Err(Rejection::UnderAuthorised { .. })));
    assert_eq!(check(&by_bob, &[Authority::default()], &pins), Ok(()));
    assert_eq!(check(&grant(&alice, |_| ()), &bar, &pins), Ok(()));
}

#[test]
fn each_part_of_a_bar_must_be_met() {
    let alice = signer("alice");
    let scope = |level, name: &str| Scope { level, identifier: name.into() };
    let baseline = |value: f64| Baseline::try_from(value).ok();
    let bar = [Authority {
        min_trust_baseline: baseline(0.8),
        scope: Some(scope(ScopeLevel::Repo, "app")),
        ..Authority::default()
    }];
    let passes = |trust, own| {
        let pins = [Approver { trust_baseline: baseline(trust), authority_scope: vec![own], ..pin(&alice) }];
        check(&grant(&alice, |_| ()), &bar, &pins).is_ok()
    };
    assert!(passes(0.8, scope(ScopeLevel::Repo, "app")));
    assert!(passes(1.0, scope(ScopeLevel::Global, "*")));
    assert!(!passes(0.7, scope(ScopeLevel::Repo, "app")));
    assert!(!passes(0.8, scope(ScopeLevel::Project, "app")));
}

fn list(text: &str) -> Vec<String> {
    vec![text.to_owned()]
}

fn standing(alice: &Signer, made: Time) -> (Likeness, Standing) {
    let like = Likeness {
        manner: list("force: false"),
        targets: list("main"),
        is_inexact: false,
        max_days: None,
        ..Likeness::inexact(list("floor/L4"))
    };
    let Subject { project, session, request, call } = subject();
    let body = Standing {
        id: request,
        project,
        session: Some(session),
        tool: call.tool,
        holds: like.holds.clone(),
        manner: like.manner.clone(),
        targets: Some(like.targets.clone()),
        classes: Vec::new(),
        approver: alice.id.clone(),
        made,
        expires: made.plus(10 * Standing::MAX_LIFETIME),
        last_stop: None,
    };
    (like, body)
}

#[test]
fn a_standing_grant_covers_only_like_calls_and_never_for_more_than_a_day() {
    let (alice, made) = (signer("alice"), Time::now());
    let (like, body) = standing(&alice, made);
    let covers = |body: &Standing, like: &Likeness, now| {
        let signed = alice.sign(body.clone()).unwrap();
        Verified::check_standing((&signed, &[]), (&subject(), like), &[], &Approvers(vec![pin(&alice)]), now)
            .is_ok()
    };
    assert!(covers(&body, &like, made.plus(Duration::from_secs(23 * 60 * 60))));
    assert!(!covers(&body, &like, made.plus(Duration::from_secs(24 * 60 * 60))));

    let other_grants = [
        Standing { project: ProjectId::lossy("other"), ..body.clone() },
        Standing { session: Some(SessionId::lossy("other")), ..body.clone() },
        Standing { tool: "mcp.git.tag".into(), ..body.clone() },
        Standing { targets: None, ..body.clone() },
    ];
    assert!(other_grants.iter().all(|other| !covers(other, &like, made)));
    let other_calls = [
        Likeness { holds: list("scan/secret-file"), ..like.clone() },
        Likeness { manner: list("force: true"), ..like.clone() },
        Likeness { targets: list("other"), ..like.clone() },
    ];
    assert!(other_calls.iter().all(|other| !covers(&body, other, made)));
}

#[test]
fn a_hashed_standing_grant_keeps_its_signature_and_covers_only_the_hashed_call() {
    let (alice, made) = (signer("alice"), Time::now());
    let (like, body) = standing(&alice, made);
    let signature = body.clone().signed_by(&alice).unwrap().signature;
    let covers = |body: Standing, like: &Likeness| {
        let signed = Signed { body, signature: signature.clone() };
        Verified::check_standing((&signed, &[]), (&subject(), like), &[], &Approvers(vec![pin(&alice)]), made)
            .is_ok()
    };
    assert!(covers(body.clone(), &like) && covers(body.hashed(), &like.hashed()));
    let other = Likeness { targets: list("other"), ..like.clone() };
    let edited = Standing { targets: Some(list("other")), ..body.clone() };
    assert!(!covers(body.hashed(), &like) && !covers(body.hashed(), &other.hashed()));
    assert!(!covers(edited.hashed(), &other.hashed()) && !covers(edited, &other));
}

#[test]
fn grants_of_classes_cover_a_call_between_them_only_if_one_approver_signed_them_all() {
    let (alice, bob, made) = (signer("alice"), signer("bob"), Time::now());
    let host = |name: &str| Class::Host { host: name.into(), port: None, is_private: false };
    let grant = |by: &Signer, name: &str| {
        let expires = made.plus(2 * Standing::MAX_CLASS_LIFETIME);
        Standing { classes: vec![host(name)], expires, ..standing(by, made).1 }.signed_by(by).unwrap()
    };
    let covers = |grants: &[Signed<Standing>], like: &Likeness, now| {
        let pins = Approvers(vec![pin(&alice), pin(&bob)]);
        Verified::check_standing((&grants[0], grants), (&subject(), like), &[], &pins, now).is_ok()
    };
    let like = Likeness { classes: vec![host("a"), host("b")], ..Likeness::inexact(list("floor/push")) };
    let both = [grant(&alice, "a"), grant(&alice, "b")];
    assert!(covers(&both, &like, made.plus(Standing::CLASS_LIFETIME)));
    assert!(covers(&both.clone().map(|it| Signed { body: it.body.hashed(), ..it }), &like.hashed(), made));
    assert!(!covers(&both, &like, made.plus(Standing::MAX_CLASS_LIFETIME)));
    let bounded = Likeness { max_days: 2.try_into().ok(), ..like.clone() };
    let after = |hours| covers(&both, &bounded, made.plus(std::time::Duration::from_hours(hours)));
    assert_eq!([after(47), after(49)], [true, false]);
    assert!(!covers(&both, &Likeness { holds: list("policy/new-rule"), ..like.clone() }, made));
    assert!(!covers(&both, &standing(&alice, made).0, made));
    let forged = Signed { body: both[1].body.clone(), ..grant(&alice, "c") };
    for second in [grant(&alice, "c"), grant(&bob, "b"), forged] {
        assert!(!covers(&[both[0].clone(), second], &like, made));
    }
}

#[test]
fn a_standing_grant_is_live_only_in_its_own_time_and_a_copy_does_not_undo_its_revocation() {
    let (world, alice, now) = (World::new(), signer("alice"), Time::now());
    let (standing_folder, later) =
        (StandingFolder::new(&world.project, &world.home), now.plus(Duration::from_secs(3600)));
    let [early, late] = [now, later].map(|made| alice.sign(standing(&alice, made).1).unwrap());
    [&early, &late].into_iter().for_each(|grant| standing_folder.put(grant).unwrap());
    assert_eq!(standing_folder.live(now).unwrap(), std::slice::from_ref(&early));
    standing_folder.revoke(&early).unwrap();
    standing_folder.put(&early).unwrap();
    assert_eq!(standing_folder.live(later).unwrap(), std::slice::from_ref(&late));
    assert_eq!(standing_folder.live(late.body.expires).unwrap(), []);
}

#[test]
fn a_folder_or_an_empty_file_in_a_mailbox_is_no_letter() {
    let world = World::new();
    world.write("mail/a.json", "");
    world.write("mail/b.json/c", "a");
    world.write("mail/d.json", "a");
    assert_eq!(mailbox::read(&world.project.join("mail")).unwrap().len(), 1);
}

#[test]
fn a_key_is_weak_if_others_can_read_it_it_is_in_the_project_or_it_has_no_passphrase() {
    let world = World::new();
    let paths = [
        world.home.approver_keys().join("a.key"),
        world.home.approver_keys().join("b.key"),
        world.project.join("c.key"),
    ];
    paths.iter().for_each(|path| PrivateKey::generate().save(path, None).unwrap());
    std::fs::set_permissions(&paths[1], std::fs::Permissions::from_mode(0o640)).unwrap();
    world.home.outside_keys().add(&paths[2]).unwrap();
    let weak = weak_keys(&world.home, &world.project);
    assert_eq!(weak.iter().map(WeakKey::is_exposed).collect::<Vec<_>>(), [false, true, true]);
    for (key, (why, remedy)) in
        weak.iter().zip([("passphrase", "keygen"), ("other users", "chmod"), ("project", "move")])
    {
        assert!(key.to_string().contains(why) && key.remedy().contains(remedy), "{key}");
    }
    assert!(!weak_keys(&world.home, world.home.user())[0].is_exposed(), "a home folder is no project");
}
