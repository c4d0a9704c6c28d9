use std::time::Duration;

use super::*;
use crate::core::json::Json;
use crate::core::model::*;
use crate::core::signing::{BadSignature, PrivateKey, Signed, Signer};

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
