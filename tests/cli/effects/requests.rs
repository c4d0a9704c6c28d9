use std::io::Write as _;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;

use super::site::{Answer, Seen, Site};
use super::{Office, TOKEN, office};

/// A host that the config gives a credential, at `$API`.
fn api(office: &mut Office, answer: impl Fn(&Seen) -> Answer + Send + Sync + 'static) -> Site {
    let site = Site::tls(&office.authority, answer);
    let address = format!("localhost:{}", site.port);
    let credential = json!({"variable": "ACME", "reads": ["POST /search"]});
    office.configure(
        json!({"credentials": {&address: credential}, "approval_timeout_ms": 0, "session_id": "one"}),
    );
    office.set("ACME", TOKEN);
    office.set("API", &format!("https://{address}"));
    office.set("ADDRESS", &address);
    site
}

#[test]
#[ignore = "needs user namespaces, Landlock and the clients that .ci/services installs"]
fn every_usual_runtime_trusts_the_broker_and_nothing_outside_does() {
    office(|office| {
        let site = api(office, |_| Answer::new(200, "").with("Content-Type", "text/html"));
        let java = "class A { public static void main(String[] a) throws Exception { new java.net.URL(a[0]).openStream(); } }";
        office.rig.write("A.java", java);
        let clients = [
            "curl -sSf $API/curl",
            "env -i /usr/bin/curl -sSf $API/bare",
            "curl -sSf $(echo $API | sed s/localhost/127.0.0.1/)/address",
            "git ls-remote $API/git",
            "python -c 'import sys, requests; requests.get(sys.argv[1])' $API/requests",
            "python -c 'import sys, urllib.request as u; u.urlopen(sys.argv[1])' $API/urllib",
            "pip download --disable-pip-version-check -i $API/pip x || true",
            "echo x | uv pip compile --index-url $API/uv - || true",
            "node -e 'fetch(process.argv[1])' $API/node",
            "go-post $API/search {}",
            "java A.java $API/java",
        ];
        office.inside(&format!("{}; cp $NODE_EXTRA_CA_CERTS first.pem", clients.join("\n"))).ok();
        let seen = site.take();
        for path in
            ["curl", "bare", "address", "git", "requests", "urllib", "pip", "uv", "node", "search", "java"]
        {
            let own = seen.iter().find(|it| it.target.starts_with(&format!("/{path}"))).expect(path);
            assert_eq!(own.header("authorization"), format!("Bearer {TOKEN}"), "{path}");
        }

        let other = Site::tls(&office.authority, |_| Answer::new(200, "unread"));
        let issuer = |port| format!("curl -sv https://localhost:{port} 2>&1 | grep issuer:");
        assert!(office.inside(&issuer(other.port)).ok().contains("A test's authority"));
        assert!(office.inside(&issuer(site.port)).ok().contains("Lodestar sandbox"));
        office.inside("curl -sS --cacert first.pem --capath /none $API").exits(60, "certificate");
        office.outside("! grep -qF $(sed -n 3p first.pem) /etc/ssl/certs/ca-certificates.crt").ok();
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and the clients that .ci/services installs"]
fn a_credential_reaches_its_host_and_comes_back_in_no_form() {
    office(|office| {
        let elsewhere = Site::tls(&office.authority, |_| Answer::new(200, "elsewhere\n"));
        let onward = format!("https://localhost:{}/", elsewhere.port);
        let site = api(office, move |seen| {
            let echo = format!("<{}>\n", seen.header("authorization"));
            let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            let packed = packer.write_all(echo.as_bytes()).and_then(|()| packer.finish()).unwrap();
            match seen.target.as_str() {
                "/gzip" => Answer::new(200, packed).with("Content-Encoding", "gzip"),
                "/pieces" => Answer::in_pieces(200, echo.bytes().map(|byte| vec![byte]).collect()),
                "/base64" => Answer::new(200, STANDARD.encode(echo)),
                "/onward" => Answer::new(302, "").with("Location", &onward),
                _ => Answer::new(200, echo.clone()).with("X-Echo", echo.trim()),
            }
        });
        let script = r#"echo $ACME; env; curl -sSi -r 9-20 $API/plain; curl -sS --compressed $API/gzip $API/pieces
            curl -sS --location-trusted -H "Authorization: Bearer $ACME" $API/onward; curl -sS $API/base64"#;
        let out = office.inside(script).ok();
        let masked = format!("<Bearer {}>", "*".repeat(TOKEN.len()));
        assert!(out.starts_with("lodestar-stand-in\n") && out.matches(&masked).count() == 4, "{out}");
        assert!(!out.contains(TOKEN) && out.lines().last().unwrap().contains("********"), "{out}");
        let seen = site.take();
        assert!(seen.len() == 5 && seen.iter().all(|it| it.header("authorization").ends_with(TOKEN)));
        assert!(seen.iter().all(|it| it.connection == 0 && it.header("range").is_empty()), "{seen:?}");
        assert_eq!(elsewhere.take()[0].header("authorization"), "Bearer lodestar-stand-in");
        office.never_recorded(TOKEN);
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and the clients that .ci/services installs"]
fn a_request_that_cannot_be_judged_is_refused_by_name_and_nothing_is_sent() {
    office(|office| {
        let site = api(office, |_| Answer::new(200, "served"));
        let raw = |name: &str, head: &str| {
            let head = format!(r"{head}\r\nConnection: close\r\n\r\n");
            format!(
                r#"printf "{head}" | openssl s_client -quiet -servername {name} -connect $ADDRESS 2>&1 || true"#
            )
        };
        let search = r"POST /search HTTP/1.1\r\nHost: $ADDRESS";
        let faults = [
            (
                raw("localhost", &format!(r"{search}\r\nContent-Length: 1\r\nTransfer-Encoding: chunked")),
                "both a Content-Length",
            ),
            (raw("localhost", "SSH-2.0-x"), "it is not HTTP/1.1"),
            (raw("other.example", search), "its TLS is for other.example"),
            (
                "curl -s -H 'Host: other.example' $API".into(),
                "it is for other.example, on a connection to localhost",
            ),
            ("curl -s -H 'X-HTTP-Method-Override: DELETE' $API".into(), "could change what it does"),
            ("curl -s -H \"A: $(seq -s- 20000)\" $API".into(), "over the limit of 64 KiB"),
            ("curl -s $API/a/..%2fb".into(), "only some servers would follow"),
            ("curl -s -X PUT -H 'Content-Length: 9999999999' $API".into(), "over the limit of 2 GiB"),
        ];
        let script: Vec<_> = faults.iter().map(|(line, _)| line.as_str()).collect();
        let out = office.inside(&script.join("\n")).ok();
        let recorded = json!(office.recorded("action.refused")).to_string();
        for (_, words) in &faults {
            assert!(
                recorded.contains(words) && (out.contains(words) || words.contains("TLS")),
                "{words}: {out}"
            );
        }
        office.inside("curl -s --path-as-is -d x $API/search/../delete").exits(0, "approval_required");
        assert_eq!(site.take().len(), 0);
        assert!(office.inside(&raw("localhost", search)).ok().ends_with("served"));
        assert_eq!(site.take().len(), 1);

        office.desk.variables.retain(|(name, _)| *name != "SSL_CERT_FILE");
        office.inside("curl -s $API").exits(0, "its certificate is not from a trusted authority");
        assert_eq!(site.take().len(), 0);
        office.outside("git config --global http.sslCAInfo ~/authority.pem").ok();
        office.inside("curl -s $API").exits(0, "served");
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and the clients that .ci/services installs"]
fn a_signature_serves_one_body_once() {
    office(|office| {
        let site = api(office, |_| Answer::new(201, "made"));
        office.outside("seq 500000 > big; cp big other; echo >> other").ok();
        let upload = |file| office.inside(&format!("curl -s -F file=@{file}';filename=a' $API/files")).ok();
        assert!(upload("big").contains("approval_required"));
        office.outside(&format!("lodestar approve grant {}", office.rig.request())).ok();
        assert!(upload("other").contains("approval_required") && site.take().is_empty());
        assert_eq!(upload("big"), "made");
        assert!(upload("big").contains("approval_required"));
        let seen = site.take();
        let whole = std::fs::read_to_string(office.rig.dir.join("big")).unwrap();
        assert!(seen.len() == 1 && String::from_utf8_lossy(&seen[0].body).contains(&whole));
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and the clients that .ci/services installs"]
fn the_kill_switch_stops_a_connection_that_is_open_already() {
    office(|office| {
        let home = office.rig.home.clone();
        let site = api(office, move |_| {
            std::fs::write(home.join(".agent-wall-kill"), "").unwrap();
            Answer::new(200, "served")
        });
        office.inside("curl -s $API/one $API/two").exits(0, "kill_switch");
        assert_eq!(site.take().len(), 1);
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and the clients that .ci/services installs"]
fn a_tasks_worker_is_lent_the_configs_credential_for_a_host_that_it_may_reach() {
    office(|office| {
        let site = api(office, |seen| Answer::new(200, seen.header("authorization")));
        let address = format!("localhost:{}", site.port);
        office.configure(json!({"credentials": {&address: {"variable": "ACME"}}, "approval_timeout_ms": 0}));
        let builder = format!(
            "{{ curl -s https://{address}/read; curl -s -d x https://{address}/write; env; }} > a.txt; true"
        );
        office.rig.write("build.sh", builder);
        office.rig.write("review.sh", crate::work::APPROVE);
        office.outside("git add .; git commit -qm Workers").ok();
        let task = "lodestar work run --goal Fetch --allow a.txt --verify true --builder 'cmd:sh build.sh' --reviewer 'cmd:sh review.sh'";
        office.outside(task).ok();
        assert_eq!(site.take().len(), 0);
        office.outside(&format!("{task} --allow-host $ADDRESS")).ok();
        let seen = site.take();
        assert!(seen.len() == 1 && seen[0].header("authorization").ends_with(TOKEN), "{seen:?}");
        let candidate = office.outside("lodestar work show --json").json()["candidate_repository"].clone();
        let made = office.outside(&format!("git -C {candidate} log --all -p")).ok();
        assert!(
            made.contains("+Bearer ****") && made.contains("approval_required") && !made.contains(TOKEN),
            "{made}"
        );
    });
}
