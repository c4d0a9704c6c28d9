//! What can be decided without a kernel. The sandbox itself is tested through the binary.

use std::fs;

use super::{Destination, Network};
use crate::core::model::hosts::{Egress, Host};
use crate::core::util::paths::layout::{Access, Layout, Rule};

fn network(listed: &str) -> Network {
    Network::Hosts(listed.split(' ').map(|one| one.parse().unwrap()).collect())
}

/// The rule that stops `name`, were it to resolve to `address`. Nothing is looked up or contacted.
fn stopped(listed: &str, egress: &str, name: &str, address: &str) -> Option<String> {
    let (network, egress): (_, Egress) = (network(listed), serde_json::from_str(egress).unwrap());
    let (name, address) = (Host::parse(name).unwrap(), Host::parse(address).unwrap());
    let finding = network.objection(&egress, &name, 443);
    Some(finding.or_else(|| network.objection_to_address(&egress, &name, &address, 443))?.rule)
}

#[test]
fn a_name_and_each_address_that_it_has_are_judged() {
    let (public, api) = ("203.0.113.7", "api.example.com");
    for (listed, egress, name, address, rule) in [
        ("example.com", "{}", api, public, None),
        ("example.com:443", "{}", "API.example.com.", public, None),
        ("example.com:80", "{}", api, public, Some("sandbox.unlisted")),
        ("example.com", "{}", "example.com.example.net", public, Some("sandbox.unlisted")),
        ("example.com", "{}", public, public, Some("sandbox.unlisted")),
        ("!example.net", "{}", api, public, Some("sandbox.unlisted")),
        ("* !203.0.113.0/24", "{}", api, public, Some("sandbox.unlisted")),
        ("*", "{}", api, public, None),
        ("*", "{}", "127.0.0.1", "127.0.0.1", Some("sandbox.unlisted")),
        ("example.com", "{}", api, "127.0.0.1", Some("sandbox.internal")),
        ("example.com", "{}", api, "::ffff:10.0.0.5", Some("sandbox.internal")),
        ("example.com 10.0.0.0/8", "{}", api, "10.0.0.5", None),
        ("example.com", r#"{"allowed_internal": ["example.com"], "private": "deny"}"#, api, "10.0.0.5", None),
        (
            "example.com",
            r#"{"allowed_internal": ["example.com"]}"#,
            api,
            "169.254.169.254",
            Some("egress.metadata"),
        ),
        ("169.254.169.254", "{}", "169.254.169.254", "169.254.169.254", Some("egress.metadata")),
        ("localhost", "{}", "localhost", "::1", None),
        ("localhost", r#"{"loopback": "deny"}"#, "localhost", "::1", Some("egress.loopback")),
        ("*", r#"{"blocked_domains": ["203.0.113.0/24"]}"#, api, public, Some("egress.blocked_domains")),
        ("*", r#"{"allowed_domains": ["example.com"]}"#, api, public, None),
        ("*", r#"{"allowed_domains": ["example.net"]}"#, api, public, Some("egress.allowed_domains")),
    ] {
        assert_eq!(
            stopped(listed, egress, name, address).as_deref(),
            rule,
            "{listed} {egress} {name} {address}"
        );
    }
}

#[test]
fn a_destination_is_a_host_and_perhaps_a_port() {
    for good in ["example.com", "*.example.com:443", "10.0.0.0/8", "::1", "[::1]:8080", "localhost:1"] {
        assert_eq!(good.parse::<Destination>().unwrap().to_string(), good);
    }
    for bad in ["", "https://example.com", "example.com/path", "example.com:0", "example.com:http"] {
        assert!(bad.parse::<Destination>().is_err(), "{bad}");
    }
}

#[test]
fn the_deepest_rule_decides_and_the_way_to_a_frozen_file_is_pinned() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    for path in ["app/a/b", "app/real", "keys/bin"] {
        fs::create_dir_all(root.join(path)).unwrap();
    }
    std::os::unix::fs::symlink("real", root.join("app/link")).unwrap();
    let rules = [
        ("app/a/b", Access::Frozen),
        ("app/link", Access::Frozen),
        ("app/new", Access::Frozen),
        ("keys/bin", Access::Kept),
        ("keys/new", Access::Frozen),
        ("keys", Access::Hidden),
        ("app", Access::Write),
        ("", Access::Read),
    ];
    let layout = Layout::of(
        &rules.map(|(path, access)| Rule { path: root.join(path).components().collect(), access }),
    );
    let laid = |access: Access| {
        let paths = layout.paths(|own| *own == access);
        paths.map(|path| path.strip_prefix(&root).unwrap().to_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(laid(Access::Write), ["app", "app/a"]);
    assert_eq!(laid(Access::Read), ["", "app/link", "app/real", "app/a/b"]);
    assert_eq!(laid(Access::Hidden), ["keys"]);
    assert_eq!(layout.absent, [root.join("app/new")]);
}
