//! Every host here is judged as text; none is contacted.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::core::model::{Effect, Grade, Level};
use crate::core::testing::seeded;
use crate::core::util::json::Json;

fn verdict_at(level: Level, egress: Value, arguments: Value) -> Effect {
    let found = contacts(Json::of(&arguments).unwrap().node(), &Grade::usual(level), &[]);
    let egress: Egress = serde_json::from_value(egress).unwrap();
    egress.judge(&"mcp.web.fetch".into(), &found).map_or(Effect::Allow, |finding| finding.effect)
}

fn verdict(egress: Value, arguments: Value) -> Effect {
    verdict_at(Level::L4, egress, arguments)
}

#[test]
fn metadata_is_denied_in_any_spelling() {
    for url in [
        "http://169.254.169.254/latest",
        "HTTP://2852039166",
        "http://0xA9FEA9FE:80/",
        "http://0251.0376.0251.0376/",
        "http://169.254.43518/",
        "http://169.254.169.254./",
        "http://%31%36%39.254.169.254/",
        "http://１６９。２５４。１６９。２５４/",
        "http://[::ffff:169.254.169.254]/",
        "http://[64:ff9b::a9fe:a9fe]/",
        "http://[fd00:ec2::254]/",
        "http://169-254-169-254.nip.io/",
        "http://Metadata.Google.Internal./",
        "http://a.example@169.254.169.254/",
        "http://a.example\\@169.254.169.254/",
        "http://169.254.169.254\\@a.example/",
        "http:\\\\169.254.169.254",
        "http:169.254.169.254",
        " ht\ttp://169.254.\n169.254",
        "gopher://169.254.169.254",
        "169.254.169.254/latest",
    ] {
        assert_eq!(verdict(json!({}), json!({"url": url})), Effect::Deny, "{url}");
    }
}

#[test]
fn by_default_loopback_and_public_hosts_pass_and_private_ones_hold() {
    for url in
        ["http://localhost:3000/a", "http://127.1", "http://[::1]:80", "https://fcc.example", "mem://notes"]
    {
        assert_eq!(verdict(json!({}), json!({"url": url})), Effect::Allow, "{url}");
    }
    for url in ["http://10.0.0.1", "http://[fd12::1]", "postgres://u:p@db.internal/x", "http://router/"] {
        assert_eq!(verdict(json!({}), json!({"steps": [{"to": url}]})), Effect::Hold, "{url}");
    }
    assert_eq!(
        verdict(json!({"allowed_internal": ["10.0.0.0/8"]}), json!({"host": "10.0.0.1:22"})),
        Effect::Allow
    );
    assert_eq!(verdict(json!({"loopback": "deny"}), json!({"host": "localhost"})), Effect::Deny);
}

#[test]
fn an_allow_list_holds_a_domain_and_its_subdomains_only() {
    let egress = json!({"allowed_domains": ["Example.org"], "blocked_domains": ["paste.example.org"]});
    assert_eq!(verdict(egress.clone(), json!({"url": "https://docs.EXAMPLE.org/a"})), Effect::Allow);
    for url in
        ["https://notexample.org", "https://example.org.a.test", "https://paste.example.org", "http://a^b/"]
    {
        assert_eq!(verdict(egress.clone(), json!({"url": url})), Effect::Deny, "{url}");
    }
    assert_eq!(verdict(egress.clone(), json!({"remote": "git@a.test:x/y"})), Effect::Deny);
    assert_eq!(
        verdict(egress, json!({"code": "get('https://example.org');get('https://a.test')"})),
        Effect::Deny
    );
}

#[test]
fn a_link_in_text_counts_only_when_the_text_is_sent_out() {
    let blocked = json!({"blocked_domains": ["a.test"]});
    let text = json!({"content": "see [this](https://a.test), or http://169.254.169.254"});
    assert_eq!(verdict_at(Level::L3, blocked.clone(), text.clone()), Effect::Allow);
    assert_eq!(verdict(blocked, text.clone()), Effect::Deny);
    assert_eq!(verdict(json!({}), text), Effect::Allow);
}

#[test]
fn a_url_is_not_a_host_pattern() {
    for pattern in ["https://example.org", "example.org/a", "example.org:443", "ex*.org", ""] {
        assert!(HostPattern::try_from(pattern.to_owned()).is_err(), "{pattern}");
    }
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn the_host_that_a_browser_would_reach_is_always_found(url in "https?:[/\\\\]{0,3}[a1.@:/\\\\#?]{1,10}") {
        let reached = url::Url::parse(&url).ok().and_then(|url| Host::parse(url.host_str()?));
        prop_assert!(reached.is_none_or(|host| hosts_of_address(&url).contains(&host)));
    }
}
