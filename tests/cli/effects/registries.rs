use std::net::TcpStream;
use std::process::Stdio;
use std::sync::atomic::{AtomicBool, Ordering};

use lodestar::internals::Group;
use serde_json::json;

use super::site::{Answer, Site};
use super::{Office, TOKEN, office};
use crate::hooks::token;
use crate::rig::eventually;

fn serving(office: &Office, port: u16, script: &str) -> Group {
    let server = Group::spawn(office.shell(script).stdout(Stdio::null()).stderr(Stdio::null())).unwrap();
    eventually("the registry", || TcpStream::connect(("127.0.0.1", port)).ok());
    server
}

#[test]
#[ignore = "needs user namespaces, Landlock and the registry that .ci/services installs"]
fn npm_installs_from_a_private_registry_and_publishes_what_was_signed_for() {
    office(|office| {
        let private = json!({"access": "$authenticated", "publish": "$authenticated"});
        let config =
            json!({"storage": "kept", "auth": {"htpasswd": {"file": "users"}}, "packages": {"**": private}});
        office.at_home("registry/config.yaml", config);
        let _server = serving(office, 4873, "verdaccio -c ~/registry/config.yaml -l 127.0.0.1:4873");
        let registry = "http://127.0.0.1:4873";
        let user = json!({"name": "alice", "password": "made-up"});
        let login = office
            .outside(&format!("curl -s -X PUT --json '{user}' {registry}/-/user/org.couchdb.user:alice"))
            .json();
        let login = login["token"].as_str().unwrap();
        office.at_home(
            ".npmrc",
            format!("registry={registry}\nupdate-notifier=false\n//127.0.0.1:4873/:_authToken={login}\n"),
        );
        office.configure(json!({"approval_timeout_ms": 0}));
        let manifest = |name, version, first| json!({"name": name, "version": version, "scripts": {"prepublishOnly": first}});
        office.rig.write("package.json", manifest("@acme/app", "1.0.0", "cd other && npm publish || true"));
        office.rig.write("other/package.json", manifest("@acme/other", "1.0.0", "true"));

        office.signed("npm publish").exits(0, "+ @acme/app@1.0.0");
        assert_eq!(office.outside("ls ~/registry/kept/@acme").ok(), "app\n");
        let install = "mkdir /tmp/a; cd /tmp/a; npm install --no-audit @acme/app; cat ~/.npmrc; npm whoami";
        let out = office.inside(install).ok();
        assert!(out.contains("added 1 package") && out.ends_with("alice\n") && !out.contains(login), "{out}");

        office.rig.write("package.json", manifest("@acme/app", "1.0.1", "true"));
        office.rig.write("settings.js", format!("const token = '{}'", token()));
        office.signed("npm publish").exits(1, "in package/settings.js");
        office.outside("! ls ~/registry/kept/@acme/app/*1.0.1*").ok();
        office.never_recorded(login);
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and the registry that .ci/services installs"]
fn twine_and_uv_publish_and_pip_installs_with_logins_that_they_never_see() {
    office(|office| {
        let users = format!(
            "from passlib.apache import HtpasswdFile as F; f = F(); f.set_password('alice', '{TOKEN}'); f.save('users')"
        );
        let start = format!(
            "cd ~; mkdir kept; python -c \"{users}\"; pypi-server run -i 127.0.0.1 -p 8080 -a update,download,list -P users kept"
        );
        let _server = serving(office, 8080, &start);
        office.at_home(".pypirc", format!("[distutils]\nindex-servers = own\n[own]\nrepository = http://127.0.0.1:8080/\nusername = alice\npassword = {TOKEN}\n"));
        office.set("PIP_INDEX_URL", &format!("http://alice:{TOKEN}@127.0.0.1:8080/simple/"));
        let build = |version: &str| {
            let project = format!(
                "[project]\nname = \"Acme_App\"\nversion = \"{version}\"\n[build-system]\nrequires = [\"uv_build\"]\nbuild-backend = \"uv_build\"\n"
            );
            office.rig.write("pyproject.toml", project);
            office.rig.write("src/acme_app/__init__.py", "");
            office.outside("rm -rf dist; uv build --offline").ok();
        };
        build("1.0");
        let (held, ran) = office.answering("grant", "twine upload -r own dist/*.whl");
        assert_eq!(held["summary"], "publish acme-app 1.0 (acme_app-1.0-py3-none-any.whl) to 127.0.0.1:8080");
        assert!(
            held["files"].as_array().unwrap().contains(&json!("acme_app/__init__.py")) && ran.code == 0,
            "{ran:?}"
        );
        build("1.1");
        office.configure(json!({"approval_timeout_ms": 0}));
        office.signed("uv publish --publish-url http://127.0.0.1:8080/").ok();
        assert_eq!(office.outside("ls ~/kept | wc -l").ok(), "3\n");
        let out = office
            .inside("pip install --disable-pip-version-check -t /tmp/a acme-app; env; cat ~/.pypirc")
            .ok();
        assert!(out.contains("Successfully installed") && !out.contains(TOKEN), "{out}");
        office.never_recorded(TOKEN);
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and what .ci/services installs"]
fn cargo_publishes_once_it_is_signed_for() {
    office(|office| {
        let is_published = AtomicBool::new(false);
        let site = Site::tls(&office.authority, move |seen| {
            let own = format!("https://{}", seen.header("host"));
            match seen.target.as_str() {
                "/index/config.json" => Answer::json(200, &json!({"dl": own, "api": own})),
                "/api/v1/crates/new" if !is_published.swap(true, Ordering::Relaxed) => {
                    Answer::json(200, &json!({}))
                }
                _ if is_published.load(Ordering::Relaxed) => Answer::json(
                    200,
                    &json!({"name": "acme", "vers": "1.0.0", "deps": [], "cksum": "", "features": {}}),
                ),
                _ => Answer::new(404, ""),
            }
        });
        office.at_home(
            ".cargo/config.toml",
            format!("[registries.own]\nindex = 'sparse+https://localhost:{}/index/'", site.port),
        );
        office.at_home(".cargo/credentials.toml", format!("[registries.own]\ntoken = '{TOKEN}'"));
        office.rig.write("Cargo.toml", "[package]\nname = \"acme\"\nversion = \"1.0.0\"\nedition = \"2024\"");
        office.rig.write("src/lib.rs", "");
        office.configure(json!({"approval_timeout_ms": 0}));
        let publish = "cargo publish --registry own --no-verify --allow-dirty";
        office.inside(publish).exits(101, "approval_required");
        assert!(
            site.take().iter().all(|seen| seen.method == "GET" && seen.header("authorization").is_empty())
        );
        office.signed(publish).exits(0, "Published acme v1.0.0");
        assert_eq!(
            site.take().iter().find(|seen| seen.method == "PUT").unwrap().header("authorization"),
            TOKEN
        );
    });
}
