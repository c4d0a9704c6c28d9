use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt as _;

use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::core::model::hosts::Network;
use crate::core::testing::{World, seeded};
use crate::core::util::lineage::Process;

const ASKED: Purpose = Purpose::Api(Carried::StandIn);
const UNASKED: Purpose = Purpose::Api(Carried::Nothing);

/// A made-up user, with nothing of the real one's environment.
fn user(
    world: &World,
    config: serde_json::Value,
    files: &[(&str, &str)],
    variables: &[(&str, &str)],
) -> User {
    for (name, text) in files {
        let path = world.home.user().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        std::fs::set_permissions(path, std::fs::Permissions::from_mode(0o700)).unwrap();
    }
    let search = format!("{}:{}/bin:/usr/bin:/bin", world.project.display(), world.home.user().display());
    let variables = variables.iter().map(|(name, value)| (name.to_string(), value.to_string()));
    let variables: BTreeMap<_, _> = variables.chain([("PATH".into(), search)]).collect();
    let keeper = Process::of(std::process::id()).unwrap();
    let enclosure = Enclosure { keeper, layout: Default::default(), network: Network::None };
    User { variables, enclosure: enclosure.into(), ..User::of(&world.setup(config)) }
}

fn lender(files: &[(&str, &str)], variables: &[(&str, &str)]) -> (World, Lender) {
    let world = World::new();
    let user = user(&world, json!({}), files, variables);
    let found = user.find();
    (world, Lender::new(user, found))
}

impl Lender {
    /// The header's value, with a Basic pair decoded; or nothing, or the error.
    fn lends(&self, url: &str, purpose: Purpose) -> String {
        let lent = self.find_telling(&url.parse().unwrap(), purpose, &|_| {});
        let value = lent.map(|it| it.map(|it| it.value.to_str().unwrap().to_owned()).unwrap_or_default());
        let value = value.unwrap_or_else(|error| error);
        value
            .strip_prefix("Basic ")
            .map_or(value.clone(), |it| String::from_utf8(STANDARD.decode(it).unwrap()).unwrap())
    }
}

#[test]
fn a_forges_login_goes_to_its_own_api_and_nowhere_else() {
    let hosts = "\u{feff}github.com:\r\n  oauth_token: public\r\n\r\ngit.example:\r\n  user: me\r\n";
    let glab = "hosts:\n  gitlab.com:\n    token:\n  lab.example:\n    token: !!null lab\n";
    let files = [
        (".config/gh/hosts.yml", hosts),
        (".config/glab-cli/config.yml", glab),
        ("bin/gh", "#!/bin/sh\necho keyring-$4"),
    ];
    let (world, lender) = lender(&files, &[]);
    std::fs::copy("/bin/false", world.project.join("gh")).unwrap();
    for (url, lent) in [
        ("https://api.github.com/user", "Bearer public"),
        ("https://uploads.github.com/repos/a/b", "Bearer public"),
        ("https://git.example/api/v3/user", "Bearer keyring-git.example"),
        ("https://lab.example/api/v4/user", "Bearer lab"),
        ("https://gitlab.com/api/v4/user", ""),
        ("https://github.com/login/oauth/authorize", ""),
        ("https://lab.example/jwt/auth", ""),
        ("https://lab.example/apiary", ""),
        ("http://api.github.com/user", ""),
        ("https://api.github.com:8443/user", ""),
    ] {
        assert_eq!(lender.lends(url, UNASKED), lent, "{url}");
    }
    assert_eq!(lender.lends("https://api.github.com/user", Purpose::Api(Carried::Own)), "");
    let inside = lender.user.find().variables;
    assert_eq!(Vec::from_iter(inside.keys()), ["GH_ENTERPRISE_TOKEN", "GH_TOKEN", "GITLAB_TOKEN"]);
    assert!(inside.values().all(|value| value == STAND_IN));
}

#[test]
fn a_variable_comes_before_a_file_and_only_for_its_own_host() {
    let files = [(".config/gh/hosts.yml", "github.com: {oauth_token: a}\ngit.example: {oauth_token: b}")];
    let (_world, lender) = lender(&files, &[("GITHUB_TOKEN", "c")]);
    assert_eq!(lender.lends("https://api.github.com/", ASKED), "Bearer c");
    assert_eq!(lender.lends("https://git.example/api/graphql", ASKED), "Bearer b");
}

#[test]
fn each_registrys_token_is_found_and_lent_only_there() {
    let npmrc = "@a:registry=https://npm.example/one/\r\n//npm.example/one/:_authToken=${ONE}\r\n\
                 //npm.example/two/:_auth=\"bWU6cHc=\"\n; //old.example/:_authToken=old\n";
    let pypirc = "[distutils]\nindex-servers =\n  pypi\n  own\n[pypi]\npassword = pypi-a\n\n\
                  [own]\nrepository: https://py.example/up/\nusername = me\npassword = b=";
    let files = [
        (".npmrc", npmrc),
        (".config/pnpm/auth.ini", "//pnpm.example/:_authToken=p"),
        (".pypirc", pypirc),
        (
            ".netrc",
            "machine other password x\nmachine index.example login me password net\ndefault password y",
        ),
        (
            ".config/pip/pip.conf",
            "[global]\nextra-index-url =\n  https://index.example/a/simple\n  https://bare.example/simple",
        ),
        (".cargo/credentials.toml", "[registry]\ntoken = 'io'\n[registries.our-own]\ntoken = 'Bearer own'"),
        (".cargo/config.toml", "[registries]\nour-own = {index = 'sparse+https://crates.example/c/index/'}"),
    ];
    let (_world, lender) =
        lender(&files, &[("ONE", "1"), ("PIP_INDEX_URL", "https://me:p%40w@pip.example/simple/")]);
    for (url, asked, unasked) in [
        ("https://npm.example/one/@a%2fb", "Bearer 1", ""),
        ("https://npm.example/two/b", "me:pw", ""),
        ("https://npm.example/files/b-1.0.0.tgz", "Bearer 1", ""),
        ("https://npm.example/admin", "", ""),
        ("http://npm.example/one/b", "", ""),
        ("https://pnpm.example/b", "Bearer p", ""),
        ("https://old.example/b", "", ""),
        ("https://upload.pypi.org/legacy/", "__token__:pypi-a", ""),
        ("https://pypi.org/simple/b/", "", ""),
        ("https://py.example/up/", "me:b=", ""),
        ("https://pip.example/packages/b.whl", "me:p@w", "me:p@w"),
        ("https://index.example/a/simple/b/", "me:net", "me:net"),
        ("https://bare.example/simple/b/", "", ""),
        ("https://crates.io/api/v1/crates/new", "io", ""),
        ("https://crates.example/api/v1/crates/new", "Bearer own", ""),
    ] {
        assert_eq!([ASKED, UNASKED].map(|purpose| lender.lends(url, purpose)), [asked, unasked], "{url}");
    }
    let inside = lender.user.find().variables;
    assert_eq!(inside["PIP_INDEX_URL"], "https://pip.example/simple/");
    assert_eq!(inside["CARGO_REGISTRIES_OUR_OWN_TOKEN"], STAND_IN);
}

#[test]
fn a_variable_that_the_user_keeps_for_another_registry_is_not_lent_to_npms() {
    let lends = |npmrc| {
        let (_world, lender) = lender(&[(".npmrc", npmrc)], &[("NODE_AUTH_TOKEN", "t")]);
        ["https://registry.npmjs.org/a", "https://npm.pkg.github.com/a"].map(|url| lender.lends(url, ASKED))
    };
    assert_eq!(lends(""), ["Bearer t", ""]);
    assert_eq!(lends("//npm.pkg.github.com/:_authToken=${NODE_AUTH_TOKEN}"), ["", "Bearer t"]);
}

#[test]
fn settings_in_the_project_send_no_token_anywhere() {
    let (world, line) = (World::new(), "//other.example/:_authToken=${NPM_TOKEN}");
    let lends = |path: std::path::PathBuf| {
        let variables = [("NPM_CONFIG_USERCONFIG", path.to_str().unwrap()), ("NPM_TOKEN", "t")];
        let user = user(&world, json!({}), &[("own", line)], &variables);
        let found = user.find();
        Lender::new(user, found).lends("https://other.example/a", ASKED)
    };
    assert_eq!(lends(world.write(".npmrc", line)), "");
    assert_eq!(lends(world.home.user().join("own")), "Bearer t");
}

#[test]
fn the_config_gives_a_header_from_a_variable_or_a_command_that_the_sandbox_cannot_change() {
    let world = World::new();
    let planted = world.write("token.sh", "echo planted");
    let config = json!({"credentials": {
        "a.example/v1": {"variable": "A", "header": "X-Key"},
        "b.example": {"command": ["sh", "token.sh"], "value": "token {secret};"},
        "c.example": {"command": ["sh", planted]},
        "d.example": {"variable": "D"},
        "e.example": {"command": ["sh", "-c", "echo hidden; echo hidden >&2; exit 3"]},
    }});
    let user = user(&world, config, &[("token.sh", "echo own")], &[("A", "a")]);
    let found = user.find();
    let lender = Lender::new(user, found);
    let lends = |url| lender.lends(url, Purpose::Api(Carried::Own));
    assert_eq!(
        ["https://a.example/v1/x", "https://a.example/v2", "https://b.example/"].map(lends),
        ["a", "", "token own;"]
    );
    assert!(lends("https://c.example/").contains("which the sandbox can write to"));
    assert!(lends("https://d.example/").contains("D is not set"));
    assert!(lends("https://e.example/").ends_with("`sh` exited with status 3; sign in again, outside"));
}

#[test]
fn a_task_is_lent_only_what_installs_packages() {
    let world = World::new();
    let files = [(".npmrc", "//npm.example/:_authToken=npm"), (".netrc", "machine github.com password git")];
    let user = User { is_for_task: true, ..user(&world, json!({}), &files, &[("GH_TOKEN", "gh")]) };
    let found = user.find();
    let lender = Lender::new(user, found);
    assert_eq!(lender.lends("https://npm.example/a", ASKED), "Bearer npm");
    assert_eq!(lender.lends("https://api.github.com/user", ASKED), "");
    assert_eq!(lender.lends("https://github.com/a/b/info/refs", Purpose::Git(Carried::Nothing)), "");
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn no_settings_file_puts_its_secret_inside(
        noise in r#"(\[|\]|=|: |\n|\r\n| |"|\$\{|\}|//|h\.example/|:_authToken|password|machine|index-url|https://|@|SECRET){0,24}"#
    ) {
        let text = format!("{noise}\n//h.example/:_authToken=PRIVATE\n[pypi]\npassword=PRIVATE");
        let names = [".npmrc", ".pypirc", ".netrc", ".pip/pip.conf", ".cargo/credentials", ".config/gh/hosts.yml"];
        let found = lender(&names.map(|name| (name, text.as_str())), &[]).1.user.find();
        let inside = format!("{:?} {:?}", found.variables, found.npm_lines);
        prop_assert!(!inside.contains("PRIVATE") && inside.contains("TWINE_PASSWORD"), "{inside}");
    }
}

proptest! {
    #![proptest_config(seeded(512))]

    #[test]
    fn netrc_gives_a_host_no_other_hosts_password(before in "(default |login x |password x |# |\n){0,6}") {
        let text = format!("machine a.example {before}\nmachine b.example login b password theirs");
        prop_assert!(user::in_netrc(&text, "a.example").is_none_or(|(_, password)| password != "theirs"));
    }
}
