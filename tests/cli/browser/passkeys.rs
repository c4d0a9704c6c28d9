//! Approving with Chromium's virtual authenticator, on this machine and behind nginx.

use std::net::{TcpListener, TcpStream};
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::chromium::Chromium;
use super::dashboard::{in_view, open};
use super::{FITS, HAS_NO_MARKUP, HOSTILE};
use crate::hooks::{before, shell};
use crate::passkey::{Waiting, pinning, pushes, two_people};
use crate::report::config;
use crate::rig::{Ran, Rig, eventually};
use crate::view::Served;

/// Keeps what the page posts as an answer, and lets `meddle` change it first.
const WIRETAP: &str = "window.send = fetch, window.fetch = (url, how) => url.endsWith('/answer') \
    ? send(url, {...how, body: window.last = (window.meddle ?? String)(how.body)}) : send(url, how)";

pub fn add_authenticator(browser: &mut Chromium) -> Value {
    browser.send("WebAuthn.enable", json!({}));
    let options = json!({
        "protocol": "ctap2", "transport": "internal", "hasResidentKey": true, "hasUserVerification": true,
        "isUserVerified": true,
    });
    browser.send("WebAuthn.addVirtualAuthenticator", json!({"options": options}))["authenticatorId"].take()
}

/// Returns the entry that pins it.
pub fn enrol(rig: &Rig, browser: &mut Chromium, flags: &str) -> Value {
    let mut keygen = Waiting::start(rig, &format!("approve keygen --passkey {flags}"));
    browser.open(&keygen.link());
    browser.until(&in_view("#errand-go", "Make the passkey"));
    browser.capture("Page.captureScreenshot", "passkey-enrol.png");
    browser.click("#errand-go");
    browser.until(&in_view("#errand-outcome", "Sent to your terminal"));
    keygen.finish().json()
}

pub fn review(browser: &mut Chromium, request: &str) {
    browser.until(&format!("!!document.querySelector('#hold-{request}')"));
    browser.click(&format!("#hold-{request} .button"));
    browser.until(&format!("document.querySelector('#card').textContent.includes('{request}')"));
}

#[track_caller]
pub fn decide(browser: &mut Chromium, ruling: &str, outcome: &str) {
    browser.until(&in_view(&format!("[data-ruling={ruling}]"), ""));
    browser.click(&format!("[data-ruling={ruling}]"));
    browser.until("!outcome.hidden");
    let said = browser.eval("outcome.textContent");
    assert!(said.as_str().unwrap().contains(outcome), "{said}");
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
#[ignore = "needs Chromium"]
fn a_replayed_altered_foreign_or_unverified_assertion_releases_nothing_and_a_true_one_does() {
    let (rig, port) = (Rig::new(), free_port());
    let mut browser = Chromium::start(&rig);
    let authenticator = add_authenticator(&mut browser);
    rig.run("approve keygen --approver alice").ok();
    assert_eq!(enrol(&rig, &mut browser, &format!("--port {port}"))["actor_id"], "alice:passkey");
    let mut session = rig.session("s", config());
    let mut runs = || pushes(&mut session, json!({"note": HOSTILE}));
    assert!(!runs());
    let (request, served) = (rig.request(), Served::with(&rig, &format!("--port {port}")));

    // Another port of the same host is offered the same passkey.
    let foreign = Served::view(&rig);
    browser.open(&foreign.url);
    browser.eval(&format!(
        "window.send = fetch, window.fetch = (url, how) => send(url.replace('{}', '{port}'), how)",
        foreign.port()
    ));
    review(&mut browser, &request);
    decide(&mut browser, "grant", "another page");
    assert!(!runs());

    browser.open(&served.url);
    review(&mut browser, &request);
    assert_eq!(browser.eval(HAS_NO_MARKUP), true);
    browser.eval(WIRETAP);
    browser.eval("window.meddle = body => body.replace('denied', 'granted')");
    decide(&mut browser, "deny", "signed something else");
    browser.eval("window.meddle = null");
    assert!(!runs());
    for (bit, why) in
        [("isBadUV", "did not verify"), ("isBadUP", "did not verify"), ("isBogusSignature", "not made by")]
    {
        browser
            .send("WebAuthn.setResponseOverrideBits", json!({"authenticatorId": authenticator, bit: true}));
        decide(&mut browser, "grant", why);
        assert!(!runs(), "{bit}");
    }
    browser.send("WebAuthn.setResponseOverrideBits", json!({"authenticatorId": authenticator}));
    decide(&mut browser, "grant", "granted by alice:passkey");
    assert!(runs());

    assert!(!runs());
    browser.click("#back");
    review(&mut browser, &rig.request());
    browser.eval("window.spent = last, window.meddle = () => spent");
    decide(&mut browser, "grant", "another call");
    assert!(!runs());
    session.idle();
    rig.run("report --check").exits(0, "alice:passkey");
}

#[test]
#[ignore = "needs Chromium"]
fn an_authenticator_that_has_only_rs256_enrols_and_signs() {
    let rig = Rig::new();
    let served = Served::view(&rig);
    let mut browser = Chromium::start(&rig);
    let authenticator = add_authenticator(&mut browser);
    let only_rsa = "const make = navigator.credentials.create.bind(navigator.credentials); \
        navigator.credentials.create = ({publicKey: all}) => \
        make({publicKey: {...all, pubKeyCredParams: all.pubKeyCredParams.filter(it => it.alg == -257)}})";
    browser.send("Page.enable", json!({}));
    browser.send("Page.addScriptToEvaluateOnNewDocument", json!({"source": format!("{{{only_rsa}}}")}));
    let pin = enrol(&rig, &mut browser, &format!("--approver alice --port {}", served.port()));
    assert!(pin["public_key"].as_str().unwrap().contains(" MIIBIjANBgkqhkiG9w0BAQEF"), "{pin}");
    let mut session = rig.session("s", config());
    assert!(!pushes(&mut session, json!({})));
    browser.open(&served.url);
    review(&mut browser, &rig.request());
    for (is_bogus, outcome) in [(true, "not made by"), (false, "granted by alice")] {
        let bits = json!({"authenticatorId": authenticator, "isBogusSignature": is_bogus});
        browser.send("WebAuthn.setResponseOverrideBits", bits);
        decide(&mut browser, "grant", outcome);
        assert_eq!(pushes(&mut session, json!({})), !is_bogus);
    }
}

#[test]
#[ignore = "needs Chromium"]
fn two_approvers_each_sign_in_their_own_browser() {
    let rig = Rig::new();
    let served = Served::view(&rig);
    rig.run("approve keygen --approver admin").ok();
    let desks = [Rig::new(), Rig::new()];
    let mut people = [("alice", &desks[0]), ("bob", &desks[1])].map(|(name, desk)| {
        let mut browser = open(desk, &served);
        add_authenticator(&mut browser);
        let pin = enrol(&rig, &mut browser, &format!("--approver {name} --port {}", served.port()));
        (browser, pin)
    });
    let mut session = pinning(&rig, json!([people[0].1, people[1].1]), two_people(&rig));
    assert!(!pushes(&mut session, json!({})));
    let [(alice, _), (bob, _)] = &mut people;
    for browser in [&mut *alice, &mut *bob] {
        browser.open(&served.url);
        review(browser, &rig.request());
    }
    decide(bob, "grant", "Nothing was signed");
    decide(alice, "grant", "still needs 1 other approver");
    decide(alice, "grant", "still needs 1 other approver");
    assert!(!pushes(&mut session, json!({})));
    bob.eval("signer.value = 'bob'");
    bob.until("facts.textContent.includes('Granted byalice')");
    decide(bob, "grant", "granted by bob.");
    assert!(pushes(&mut session, json!({})));
}

/// The manual's server block, with a certificate and ports of its own.
struct Nginx(Child);

impl Nginx {
    fn start(rig: &Rig, port: u16, dashboard: u16) -> Self {
        let made = rcgen::generate_simple_self_signed(["lodestar.test".to_owned()]).unwrap();
        let folder = rig.home.join("nginx");
        rig.write(folder.join("fullchain.pem"), made.cert.pem());
        rig.write(folder.join("privkey.pem"), made.signing_key.serialize_pem());
        let manual = include_str!("../../../docs/dashboard.md");
        let server = manual.split("```nginx").nth(1).unwrap().split("```").next().unwrap();
        let server =
            server.replace("443", &format!("127.0.0.1:{port}")).replace("61100", &dashboard.to_string());
        let server = server.replace("/etc/letsencrypt/live/lodestar.example.com/", "");
        let paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path .;"))
            .concat();
        let settings = format!(
            "daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths} {server} }}"
        );
        let settings = rig.write(folder.join("nginx.conf"), settings);
        let mut command = rig.program("/usr/sbin/nginx");
        let nginx =
            Self(command.args(["-e", "errors", "-p"]).arg(folder).arg("-c").arg(settings).spawn().unwrap());
        eventually("nginx", || TcpStream::connect(("127.0.0.1", port)).ok());
        nginx
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.0), Signal::TERM).map(|()| self.0.wait());
    }
}

#[test]
#[ignore = "needs Chromium and nginx"]
fn a_phone_behind_nginx_follows_a_notifications_link_and_grants_denies_or_grants_always() {
    let (rig, port) = (Rig::new(), free_port());
    let public = format!("https://lodestar.test:{port}");
    let served = Served::with(&rig, &format!("--port 0 --public-url {public}"));
    let _nginx = Nginx::start(&rig, port, served.port());
    let mut phone = Chromium::start(&rig);
    phone.emulate(390, 760, "light");
    add_authenticator(&mut phone);
    enrol(&rig, &mut phone, &format!("--approver alice --public-url {public}"));

    let script = "git init -q -b topic && git remote add origin https://github.com/acme/storefront.git \
                  && git -c user.name=alice -c user.email=alice@example.com commit -q --allow-empty -m Start \
                  && git branch main";
    Ran::of(rig.program("sh").args(["-c", script]), "").ok();
    let told = rig.home.join("told");
    let notify = json!(["sh", "-c", r#"echo "$0" > "$1.new" && mv "$1.new" "$1""#, "{link}", told]);
    rig.write(
        "hook.json",
        json!({"policy": {"builtin": true}, "approval_timeout_ms": 50_000, "approvals": {"notify": notify}}),
    );
    let mut ruled = |command: &str, ruling: &str, outcome: &str| {
        std::thread::scope(|scope| {
            let hook = scope.spawn(|| before(&rig, &shell(ruling, command)));
            let link = eventually("the link", || std::fs::read_to_string(&told).ok());
            std::fs::remove_file(&told).unwrap();
            phone.open(link.trim());
            phone.until(
                &[in_view("#facts .exact", command), in_view(".timing", "The agent waits"), FITS.into()]
                    .join("&&"),
            );
            let facts = phone.eval("facts.textContent").to_string();
            for signed in
                [rig.dir.to_str().unwrap(), "builtin.shell", "app / chat", &rig.request(), "within 15m"]
            {
                assert!(facts.contains(signed), "{signed} in {facts}");
            }
            assert_eq!(phone.eval("facts.scrollWidth <= facts.clientWidth"), true);
            phone.eval("reason.focus()");
            phone.send("Input.insertText", json!({"text": "not today"}));
            phone.capture("Page.captureScreenshot", &format!("passkey-phone-{ruling}.png"));
            decide(&mut phone, ruling, outcome);
            hook.join().unwrap()
        })
    };
    ruled("git push --force origin topic", "deny", "denied by alice").exits(2, "alice denied it: not today");
    ruled("npm publish", "grant", "granted by alice").ok();
    ruled("git push origin topic", "always", "with its class").ok();
    before(&rig, &shell("again", "git push origin topic:other")).ok();
    rig.run("approve list --standing").exits(0, "push to any branch");
    rig.run("report --check").exits(0, "alice");
    phone.until("request.classList.contains('ended')");
    phone.capture("Page.captureScreenshot", "passkey-phone-done.png");

    phone.open(&served.url.replace(&served.origin(), &public));
    phone.until(&format!("calls.textContent.includes('npm publish') && {FITS}"));
    drop(served);
    phone.until(&in_view("#problem", "does not answer"));
}
