//! Passkeys, with an authenticator that is made here so that it can misbehave. `browser::passkeys` has Chromium's.

use std::collections::BTreeMap;
use std::io::{BufRead as _, BufReader, Read as _};
use std::process::{Child, ChildStderr, Stdio};
use std::sync::{Arc, Mutex};

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64_URL;
use lodestar::internals::{Digest, Session, Verdict};
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_ASN1_SIGNING as ES256, EcdsaKeyPair, KeyPair as _};
use serde_json::{Value, json};

use crate::hooks::of_type;
use crate::report::config;
use crate::rig::{Ran, Rig, call, eventually};
use crate::view::Served;

/// What precedes a P-256 point in SPKI.
const SPKI: &str = "3059301306072a8648ce3d020106082a8648ce3d030107034200";
const PRESENT_AND_VERIFIED: u8 = 0b101;

#[derive(Clone)]
pub struct Authenticator {
    key: Arc<EcdsaKeyPair>,
    party: &'static str,
    flags: u8,
    client: Value,
}

impl Authenticator {
    /// Those with one `seed` have the same key.
    pub fn new(seed: u8, origin: &str) -> Self {
        static KEYS: Mutex<BTreeMap<u8, Arc<EcdsaKeyPair>>> = Mutex::new(BTreeMap::new());
        let random = SystemRandom::new();
        let made = EcdsaKeyPair::generate_pkcs8(&ES256, &random).unwrap();
        let made = EcdsaKeyPair::from_pkcs8(&ES256, made.as_ref(), &random).unwrap();
        let key = KEYS.lock().unwrap().entry(seed).or_insert(made.into()).clone();
        let client = json!({"type": "webauthn.get", "origin": origin});
        Self { key, party: "localhost", flags: PRESENT_AND_VERIFIED, client }
    }

    fn saying(&self, name: &str, value: Value) -> Self {
        let mut changed = self.clone();
        changed.client[name] = value;
        changed
    }

    fn public_key(&self) -> String {
        BASE64_URL.encode([&hex::decode(SPKI).unwrap(), self.key.public_key().as_ref()].concat())
    }

    pub fn pin(&self, name: &str) -> Value {
        let line = format!("passkey {} AAAA {}", self.client["origin"].as_str().unwrap(), self.public_key());
        json!({"actor_id": name, "public_key": line})
    }

    fn sign(&self, challenge: &Value) -> Value {
        let client = self
            .saying("challenge", BASE64_URL.encode(challenge.as_str().unwrap()).into())
            .client
            .to_string();
        let data = [&Digest::of(self.party).bytes()[..], &[self.flags, 0, 0, 0, 0]].concat();
        let signed = [&data[..], Digest::of(&client).bytes()].concat();
        let signature = self.key.sign(&SystemRandom::new(), &signed).unwrap();
        json!({
            "client_data": BASE64_URL.encode(client), "authenticator_data": BASE64_URL.encode(data),
            "signature": BASE64_URL.encode(signature), "id": "AAAA", "public_key": self.public_key(),
        })
    }

    fn register(&self, challenge: &Value) -> Value {
        self.saying("type", "webauthn.create".into()).sign(challenge)
    }

    /// What the page would post, once `name` has chosen `ruling`.
    fn reply(&self, served: &Served, request: &str, name: &str, ruling: &str) -> Value {
        let (status, draft) = draft(served, request, name, ruling);
        assert_eq!(status, 200, "{draft}");
        let draft: Value = serde_json::from_str(&draft).unwrap();
        json!({"body": draft["body"], "assertion": self.sign(&draft["challenge"])})
    }

    pub fn answer(&self, served: &Served, request: &str, name: &str, ruling: &str) -> (u16, String) {
        post(served, request, &self.reply(served, request, name, ruling))
    }
}

fn draft(served: &Served, request: &str, name: &str, ruling: &str) -> (u16, String) {
    let card = served.card(request);
    let subject = &card.split("data-subject=\"").nth(1).unwrap()[..64];
    let choice = json!({"ruling": ruling, "approver": name, "reason": "on Monday", "subject": subject});
    served.ask(&format!("POST /api/requests/{request}/draft"), &served.token, &choice)
}

fn post(served: &Served, request: &str, reply: &Value) -> (u16, String) {
    served.ask(&format!("POST /api/requests/{request}/answer"), &served.token, reply)
}

#[track_caller]
fn is((status, words): (u16, String), expected: u16, said: &str) {
    assert!(status == expected && words.contains(said), "{status} {words}, and not {said}");
}

/// A command that has printed a link, and waits for the browser.
pub struct Waiting {
    process: Child,
    said: BufReader<ChildStderr>,
}

impl Waiting {
    pub fn start(rig: &Rig, line: &str) -> Self {
        let mut command = rig.command(&line.split(' ').collect::<Vec<_>>());
        let mut process =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { said: BufReader::new(process.stderr.take().unwrap()), process }
    }

    pub fn link(&mut self) -> String {
        let mut line = String::new();
        self.said.read_line(&mut line).unwrap();
        line.split_once("open ").unwrap_or_else(|| panic!("{line}")).1.trim().to_owned()
    }

    fn secret(&mut self) -> String {
        self.link().split_once("#errand=").unwrap().1.to_owned()
    }

    pub fn finish(mut self) -> Ran {
        let (mut out, mut err) = (String::new(), String::new());
        self.process.stdout.take().unwrap().read_to_string(&mut out).unwrap();
        self.said.read_to_string(&mut err).unwrap();
        Ran { code: self.process.wait().unwrap().code().unwrap(), out, err }
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn run_errand(served: &Served, secret: &str, reply: impl Fn(&Value) -> Value) -> (u16, String) {
    let errand: Value = serde_json::from_str(&served.ask("GET /api/errand", secret, &Value::Null).1).unwrap();
    served.ask("POST /api/errand", secret, &reply(&errand["challenge"]))
}

pub fn pinning(rig: &Rig, pins: Value, more: Value) -> Session {
    let mut config = config();
    config["approvals"] = json!({"authorized_keys": pins});
    config.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    rig.session("s", config)
}

/// Whether a push is let through. If not, it is left as a request.
pub fn pushes(session: &mut Session, arguments: Value) -> bool {
    let verdict = session.propose(call("mcp.s.push", arguments));
    matches!(verdict, Verdict::Permit(_))
}

/// A policy under which a push needs two people.
pub fn two_people(rig: &Rig) -> Value {
    let rule = json!({
        "match": {"tool": "mcp.s.push"}, "effect": "require_approval", "reason": "Pushes need two people",
        "approval": {"required_authority": {"min_approvers": 2}},
    });
    let file = rig.write("policy.json", json!({"id": "p", "version": "1", "rules": [rule]}));
    json!({"policy": {"file": file, "allow_unsigned": true}})
}

#[test]
fn only_a_verified_assertion_of_this_answer_on_the_pinned_page_releases_a_call() {
    let rig = Rig::new();
    let served = Served::view(&rig);
    let alice = Authenticator::new(1, &served.origin());
    let mut session = pinning(&rig, json!([alice.pin("alice"), rig.keygen("bob")]), json!({}));
    assert!(!pushes(&mut session, json!({})));
    let request = rig.request();
    let reply = |by: &Authenticator, ruling| by.reply(&served, &request, "alice", ruling);
    let flagged = |flags| reply(&Authenticator { flags, ..alice.clone() }, "grant");
    let mut altered = reply(&alice, "deny");
    altered["body"]["once"]["verdict"] = "granted".into();
    let mut promoted = flagged(1);
    promoted["assertion"]["authenticator_data"] =
        reply(&alice, "grant")["assertion"]["authenticator_data"].take();
    let mut bare = reply(&alice, "grant");
    bare["assertion"] = json!({"client_data": "", "authenticator_data": "", "signature": ""});
    let forgeries = [
        (altered, "signed something else"),
        (flagged(0b001), "did not verify its user"),
        (flagged(0b100), "did not verify its user"),
        (flagged(0b10101), "not made by the pinned key"),
        (promoted, "not made by the pinned key"),
        (bare, "not made by the pinned key"),
        (reply(&alice.saying("origin", "http://localhost:3000".into()), "grant"), "another page"),
        (reply(&alice.saying("crossOrigin", true.into()), "grant"), "another page"),
        (reply(&alice.saying("topOrigin", "https://other.example".into()), "grant"), "another page"),
        (reply(&Authenticator { party: "other.example", ..alice.clone() }, "grant"), "another page"),
        (reply(&alice.saying("type", "webauthn.create".into()), "grant"), "not made by the pinned key"),
        (reply(&Authenticator::new(2, &served.origin()), "grant"), "not made by the pinned key"),
        (alice.reply(&served, &request, "bob", "grant"), "not made by the pinned key"),
        (alice.reply(&served, &request, "mallory", "grant"), "no key is pinned"),
    ];
    for (forgery, why) in &forgeries {
        is(post(&served, &request, forgery), 409, why);
        assert!(!pushes(&mut session, json!({})), "{why}");
    }
    assert_eq!(of_type(&rig.records(), "approval.rejected").len(), forgeries.len());

    let good = flagged(0b11101);
    is(post(&served, &request, &good), 200, "granted by alice");
    assert!(pushes(&mut session, json!({})));
    assert!(!pushes(&mut session, json!({})));
    let next = rig.request();
    let mut moved = alice.reply(&served, &next, "alice", "grant");
    moved["assertion"] = good["assertion"].clone();
    is(post(&served, &next, &good), 409, "another call");
    is(post(&served, &next, &moved), 409, "signed something else");
    assert!(!pushes(&mut session, json!({})));

    is(alice.answer(&served, &next, "alice", "deny"), 200, "denied by alice");
    let Verdict::Refused(refusal) = session.propose(call("mcp.s.push", json!({}))) else { panic!() };
    assert!(refusal.to_string().contains("alice denied it: on Monday"));
    session.idle();
    assert_eq!(of_type(&rig.records(), "approval.granted")[0]["signature"]["algorithm"], "webauthn");
    rig.run("report --check").exits(0, "alice");
}

#[test]
fn a_flood_of_forgeries_makes_few_incidents_and_keeps_no_true_answer_out() {
    let rig = Rig::new();
    let served = Served::view(&rig);
    let [alice, forger] = [1, 2].map(|seed| Authenticator::new(seed, &served.origin()));
    let mut session = pinning(&rig, json!([alice.pin("alice")]), json!({}));
    assert!(!pushes(&mut session, json!({})));
    let request = rig.request();
    let mut forgery = forger.reply(&served, &request, "alice", "grant");
    for number in 0..40 {
        forgery["body"]["once"]["reason"] = number.to_string().into();
        is(post(&served, &request, &forgery), 409, "does not count");
        assert!(!pushes(&mut session, json!({})));
    }
    assert_eq!(of_type(&rig.records(), "approval.rejected").len(), 16);
    is(alice.answer(&served, &request, "alice", "grant"), 200, "granted");
    assert!(pushes(&mut session, json!({})));
}

#[test]
fn an_assertion_with_any_byte_changed_or_cut_short_does_not_verify() {
    use lodestar::internals::{Approvers, Resolution, Signed};
    let rig = Rig::new();
    let served = Served::view(&rig);
    let alice = Authenticator::new(1, &served.origin());
    let mut session = pinning(&rig, json!([alice.pin("alice")]), json!({}));
    pushes(&mut session, json!({}));
    let draft: Value = serde_json::from_str(&draft(&served, &rig.request(), "alice", "grant").1).unwrap();
    let pins: Approvers = serde_json::from_value(json!([alice.pin("alice")])).unwrap();
    let verifies = |assertion: &Value| {
        let signature = json!({
            "signer_id": "alice", "payload_hash": draft["challenge"], "algorithm": "webauthn",
            "signature": base64::prelude::BASE64_STANDARD.encode(assertion.to_string()), "at": "2027-01-01T00:00:00Z",
        });
        let signed = json!({"body": draft["body"]["once"], "signature": signature});
        pins.author_of(&serde_json::from_value::<Signed<Resolution>>(signed).unwrap()).is_ok()
    };
    let good = alice.sign(&draft["challenge"]);
    assert!(verifies(&good));
    for part in ["client_data", "authenticator_data", "signature"] {
        let bytes = BASE64_URL.decode(good[part].as_str().unwrap()).unwrap();
        for at in 0..bytes.len() {
            let (mut flipped, mut bad) = (bytes.clone(), good.clone());
            flipped[at] ^= 1 << (at % 8);
            for changed in [&flipped[..], &bytes[..at]] {
                bad[part] = BASE64_URL.encode(changed).into();
                assert!(!verifies(&bad), "{part} at {at}");
            }
        }
    }
}

#[test]
fn a_person_with_a_key_and_a_passkey_is_one_of_two_approvers() {
    let rig = Rig::new();
    let served = Served::view(&rig);
    let [alice, bob] = [1, 2].map(|seed| Authenticator::new(seed, &served.origin()));
    let pins = json!([rig.keygen("alice"), alice.pin("alice:passkey"), alice.pin("twin"), bob.pin("bob")]);
    let mut session = pinning(&rig, pins, two_people(&rig));
    pushes(&mut session, json!({}));
    let request = rig.request();
    is(alice.answer(&served, &request, "alice:passkey", "grant"), 200, "still needs 1 other");
    rig.answer("grant", &request, "alice").exits(0, "still needs 1 other");
    is(alice.answer(&served, &request, "twin", "grant"), 200, "still needs 1 other");
    assert!(!pushes(&mut session, json!({})));
    is(bob.answer(&served, &request, "bob", "grant"), 200, "granted by bob.\"");
    assert!(pushes(&mut session, json!({})));
}

#[test]
fn a_passkey_is_enrolled_only_by_a_command_that_an_approver_signed_for() {
    let rig = Rig::new();
    let served = Served::view(&rig);
    let (key, enrol) = (
        Authenticator::new(1, &served.origin()),
        format!("approve keygen --passkey --port {}", served.port()),
    );
    rig.run("approve keygen --approver alice").ok();
    rig.run("approve keygen --approver bob").ok();
    rig.keygen("mallory");
    let file = |name: &str| rig.home.join(name).display().to_string();
    rig.run(&enrol).exits(2, "--approver NAME");
    rig.run(&format!("{enrol} -a mallory --key {}", file("mallory.key")))
        .exits(4, "pinned approver's signature");
    rig.run(&format!("{enrol} -a alice --key {}", file(".lodestar/keys/bob.key")))
        .exits(4, "pinned here: alice");
    for unfit in
        ["https://192.0.2.1", "http://phone.example", "https://phone.example/lodestar", "phone.example"]
    {
        rig.run(&format!("approve keygen --passkey --public-url {unfit}"))
            .exits(2, "cannot be used at this address");
    }

    let mut keygen = Waiting::start(&rig, &format!("{enrol} -a alice"));
    let secret = keygen.secret();
    is(served.ask("GET /api/errand", &served.token, &Value::Null), 409, "has ended");
    is(served.ask("POST /api/errand", &served.token, &key.register(&"x".into())), 409, "has ended");
    let unverified = Authenticator { flags: 1, ..key.clone() };
    is(
        run_errand(&served, &secret, |challenge| unverified.register(challenge)),
        500,
        "did not verify its user",
    );
    is(run_errand(&served, &secret, |_| key.register(&"x".into())), 500, "signed something else");
    is(run_errand(&served, &secret, |challenge| key.register(challenge)), 200, "");
    assert_eq!(keygen.finish().json(), key.pin("alice:passkey"));
    is(served.ask("POST /api/errand", &secret, &json!({})), 409, "has been used");

    let mut session = rig.session("s", config());
    assert!(!pushes(&mut session, json!({})));
    is(key.answer(&served, &rig.request(), "alice:passkey", "grant"), 200, "granted");
    assert!(pushes(&mut session, json!({})));
}

#[test]
fn an_agent_cannot_make_itself_the_first_approver_beside_a_configs() {
    let rig = Rig::new();
    pinning(&rig, json!([rig.keygen("alice")]), json!({})).idle();
    rig.run("approve keygen --passkey --approver mallory").exits(4, "pinned here: alice");
    for command in ["lodestar approve keygen --passkey -a me", "lodestar view --public-url https://a.example"]
    {
        crate::hooks::before(&rig, &crate::hooks::shell("1", command)).exits(2, "policy_denied");
    }
}

#[test]
fn a_passkey_that_is_the_only_key_signs_for_commands_too() {
    let rig = Rig::new();
    let served = Served::view(&rig);
    let key = Authenticator::new(1, &served.origin());
    let mut keygen =
        Waiting::start(&rig, &format!("approve keygen --passkey -a alice --port {}", served.port()));
    run_errand(&served, &keygen.secret(), |challenge| key.register(challenge));
    assert_eq!(keygen.finish().json(), key.pin("alice"));

    let mut session = rig.session("s", config());
    rig.run("guard stop").ok();
    rig.run("guard resume").exits(4, "pinned here: alice");
    for (by, code) in [(Authenticator::new(2, &served.origin()), 4), (key, 0)] {
        let mut resume = Waiting::start(&rig, "guard resume --approver alice");
        run_errand(&served, &resume.secret(), |challenge| by.sign(challenge));
        assert_eq!(resume.finish().code, code);
        assert_eq!(matches!(session.propose(call("mcp.s.read", json!({}))), Verdict::Permit(_)), code == 0);
    }
}

#[test]
fn what_cannot_be_shown_whole_or_was_not_shown_cannot_be_granted() {
    let rig = Rig::new();
    let served = Served::view(&rig);
    let alice = Authenticator::new(1, &served.origin());
    let mut session = pinning(&rig, json!([alice.pin("alice")]), json!({}));
    pushes(&mut session, json!({"body": "word ".repeat(220_000)}));
    let request = rig.request();
    assert!(served.card(&request).contains("larger than 1.0 MiB"));
    is(draft(&served, &request, "alice", "grant"), 409, "cannot be granted here");
    let other = json!({"ruling": "deny", "approver": "alice", "subject": Digest::of("another")});
    is(served.ask(&format!("POST /api/requests/{request}/draft"), &served.token, &other), 409, "not the one");
    is(alice.answer(&served, &request, "alice", "deny"), 200, "denied");
    pushes(&mut session, json!({"body": format!("{}the end", "word ".repeat(100_000))}));
    assert!(served.card(&rig.request()).contains("word the end"));
}

#[test]
fn a_notifications_link_opens_its_own_request_and_nothing_else() {
    let rig = Rig::new();
    let told = rig.home.join("told");
    let notify = json!(["sh", "-c", r#"echo "[$0] $(cat)" >> "$1""#, "{link}", told]);
    let mut session = pinning(&rig, json!([]), json!({"approvals": {"notify": notify}}));
    let mut hold = |number: usize| {
        pushes(&mut session, json!({"n": number}));
        let line = eventually("the notice", || {
            Some(std::fs::read_to_string(&told).ok()?.lines().nth(number)?.to_owned())
        });
        let (link, notice) = line[1..].split_once("] ").unwrap();
        let notice: Value = serde_json::from_str(notice).unwrap();
        assert_eq!(notice["link"].as_str().unwrap_or_default(), link);
        (link.to_owned(), notice["request_id"].as_str().unwrap().to_owned())
    };
    let _elsewhere = Served::with(&rig, "--port 0 --project other --public-url https://other.example");
    let (none, other) = hold(0);
    let (_local, served) =
        (Served::view(&rig), Served::with(&rig, "--port 0 --public-url https://phone.example"));
    let (link, request) = hold(1);
    let key = link.strip_prefix(&format!("https://phone.example/#request={request}&key=")).unwrap();
    assert!(none.is_empty() && !link.contains(&served.token));
    is(served.ask(&format!("GET /api/requests/{request}"), key, &Value::Null), 200, "mcp.s.push");
    for route in
        [&format!("GET /api/requests/{other}"), "GET /api/sessions", "GET /api/overview", "POST /api/stop"]
    {
        assert_eq!(served.ask(route, key, &Value::Null).0, 401, "{route}");
    }
    drop(served);
    assert!(hold(2).0.starts_with("http://localhost:"));
}
