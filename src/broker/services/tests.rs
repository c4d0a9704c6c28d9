use std::io::Write as _;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;

use super::form::Form;
use super::*;
use crate::core::config::Config;
use crate::core::model::hosts::Host;
use crate::core::testing::seeded;

const GRAPHQL: &str = "POST https://api.github.com/graphql";

fn config() -> Config {
    serde_json::from_value(json!({
        "services": {"git.example": "github", "all.example/npm": "npm", "all.example/py": "pypi"},
        "credentials": {"api.example": {"variable": "A", "reads": ["POST /v1/*/search"]}},
    }))
    .unwrap()
}

/// The tool without `effect.`, and its arguments.
fn call(line: &str, content_type: Option<&str>, body: &[u8]) -> (String, Value) {
    let call = Sites::new(&config(), &[]).call(&config(), line, content_type, body).unwrap();
    (call.tool.as_str().replace("effect.", ""), serde_json::from_str(call.arguments.raw()).unwrap())
}

fn said(line: &str, body: &str) -> String {
    match call(line, None, body.as_bytes()) {
        (tool, _) if tool == "read" || tool == "connect" => tool,
        (tool, arguments) => format!("{tool}: {}", arguments["summary"].as_str().unwrap()),
    }
}

fn query(text: &str) -> String {
    said(GRAPHQL, &json!({"query": text, "variables": {"in": {"subjectId": "X"}}}).to_string())
}

fn secret() -> String {
    format!("ghp_{}", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8")
}

fn archive(name: &str, text: &str) -> Vec<u8> {
    let packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let (mut archive, mut header) = (tar::Builder::new(packer), tar::Header::new_gnu());
    header.set_size(text.len() as u64);
    archive.append_data(&mut header, name, text.as_bytes()).unwrap();
    archive.into_inner().unwrap().finish().unwrap()
}

fn form(boundary: &str, parts: &[(&str, &[u8])]) -> Vec<u8> {
    let part = |(name, bytes): &(&str, &[u8])| {
        let file = if *name == "content" { "; filename=\"a.whl\"" } else { "" };
        let head = format!("--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"{file}\r\n\r\n");
        [head.as_bytes(), bytes, b"\r\n"].concat()
    };
    parts.iter().flat_map(part).chain(format!("--{boundary}--\r\n").into_bytes()).collect()
}

#[test]
fn a_request_is_a_read_or_is_put_in_words() {
    let cases = "
        GET https://api.github.com/repos/acme/app/pulls?state=open = read
        HEAD https://registry.npmjs.org/@a%2fb = read
        POST https://api.github.com/markdown = read
        POST https://registry.npmjs.org/-/npm/v1/security/advisories/bulk = read
        POST https://github.com/acme/app.git/git-upload-pack = read
        POST https://api.example/v1/docs/search = read
        GET https://api.github.com/repos/acme/hooks/contents/api/security/a.rs = read
        POST https://elsewhere.example/anything = connect
        POST https://api.example/v1/docs/delete = write: send POST to /v1/docs/delete at api.example
        POST https://api.github.com/markdown/../gists = write: make a gist
        POST https://api.github.com/markdown.json = write: send POST to /markdown.json at api.github.com
        POST https://git.example/api/v3/repos/acme/app/pulls/12/comments = write: comment on pull request 12 of acme/app
        PUT https://api.github.com//repos/acme/app/pulls/12/%6derge/ = write: merge pull request 12 of acme/app
        POST https://uploads.github.com/repos/acme/app/releases/7/assets?name=a.zip = write: add the file a.zip to release 7 of acme/app
        DELETE https://api.github.com/repos/acme/app/git/refs/heads/a/b = write: delete heads/a/b of acme/app
        POST https://api.github.com/repos/acme/app/git-upload-pack = write: send POST to git-upload-pack of acme/app
        DELETE https://api.github.com/repos/acme/app/contents/comments/1 = write: delete the file comments/1 from acme/app
        PUT https://api.github.com/repos/acme/app/branches/secrets/protection = write: change the protection of branch secrets of acme/app
        POST https://registry.npmjs.org/-/stage/7/approve = write: publish the staged version 7 at registry.npmjs.org
        POST https://github.com/login/device/code = write: send POST to /login/device/code at github.com
        PUT https://gitlab.com/api/v4/projects/a%2Fb%2Fc/merge_requests/3/merge = write: merge merge request 3 of a/b/c
        GET https://gitlab.com/api/v4/projects/a%2Fb/Variables.json = borrow: read the CI variables of a/b
        GET https://api.github.com/copilot_internal/v2/token = borrow: get a token for Copilot
        GET https://all.example/npm/api/npm/auth = borrow: get your login at all.example
        PUT https://registry.npmjs.org/-/package/@a%2fb/dist-tags/latest = write: move the tag latest of @a/b at registry.npmjs.org
        PUT https://all.example/npm/@a%2fb = publish: change the record of @a/b at all.example
        DELETE https://crates.io/api/v1/crates/a/1.0.0/yank = write: yank a 1.0.0 at crates.io
        POST https://rubygems.org/api/v1/gems = write: send POST to /api/v1/gems at rubygems.org";
    for (line, expected) in cases.lines().filter_map(|case| case.split_once(" = ")) {
        assert_eq!(said(line, ""), expected, "{line}");
    }
    assert!(said("GET https://api.github.com/user", "{}").starts_with("write: "));
    let opened = said("POST https://api.github.com/repos/a/b/pulls", r#"{"base": "ma\nin"}"#);
    assert_eq!(opened, "write: open a pull request into ma\\nin in a/b");
}

#[test]
fn a_forges_every_name_and_port_is_read_and_a_mere_file_server_is_not() {
    let sites = Sites::new(&config(), &[]);
    let has = |(host, port)| sites.has(&Host::parse(host).unwrap(), port);
    assert!(
        [("API.github.com.", 443), ("ssh.github.com", 443), ("gitlab.com", 8443), ("git.example", 80)]
            .into_iter()
            .all(has)
    );
    assert!(
        ![("index.crates.io", 443), ("github.com.example", 443), ("git.example", 22)].into_iter().any(has)
    );
}

#[test]
fn only_plain_graphql_queries_are_reads() {
    for text in [
        "{ viewer { login } }",
        "query mutation { a(b: \"} mutation { c }\") } # mutation { d }",
        "fragment F on User { login } query Q($a: Int = 1) { viewer { ...F } }",
        "{ __schema { types { name } mutationType { name } } }",
    ] {
        assert_eq!(query(text), "read", "{text}");
    }
    let comment = "write: comment on an object that could not be looked up (X)";
    assert_eq!(query("query A { a } mutation B($in: I) { query: addComment(input: $in) { a } }"), comment);
    assert_eq!(query("mutation { addComment(input: { subjectId: \"X\" , body: \"\"}) { a } }"), comment);
    assert_eq!(
        query("mutation { a b }"),
        "write: run the mutation a at api.github.com; and run the mutation b at api.github.com"
    );
    assert!(query("{ repository { t: tempCloneToken } }").starts_with("borrow: "));
    let unread = "write: send api.github.com GraphQL that could not be read";
    let deep = format!("{}{}", "{a".repeat(500), "}".repeat(500));
    for text in [
        "",
        "{ a",
        "subscription { a }",
        "mutation { ...F }",
        "type A { b: C }",
        "{ a } #\u{2028}mutation { b }",
        &deep,
    ] {
        assert_eq!(query(text), unread, "{text}");
    }
    for body in [
        r#"[{"query": "{a}"}]"#,
        r#"{"query": "{a}", "query": "{b}"}"#,
        r#"{"query": "{a}", "id": "1"}"#,
        "{a}",
    ] {
        assert_eq!(said(GRAPHQL, body), unread, "{body}");
    }
    assert_eq!(said(&format!("{GRAPHQL}?query=x"), r#"{"query": "{a}"}"#), unread);
    let as_form = |body: &str| call(GRAPHQL, Some("application/x-www-form-urlencoded"), body.as_bytes()).0;
    assert_eq!(
        [r#"{"query": "{a}"}"#, r#"{"query": "{a} #&query=mutation{b}&"}"#].map(as_form),
        ["read", "write"]
    );
}

#[test]
fn a_note_that_gitlab_would_obey_is_no_mere_comment() {
    let line = "POST https://gitlab.com/api/v4/projects/1/merge_requests/2/notes";
    let kind = |text: &str| call(line, None, json!({"body": text}).to_string().as_bytes()).1["kind"].clone();
    assert_eq!(["See\n/usr/bin/env", "Fine.\n/merge"].map(kind), ["comment", "other"]);
}

#[test]
fn what_takes_a_write_beyond_its_kind_is_found_however_it_is_spelt() {
    const FORM: Option<&str> = Some("application/x-www-form-urlencoded");
    let is_more = |line: &str, kind, body: &[u8]| {
        let effect = call(line, kind, body).1;
        effect["may_do_more"] == true || effect["kind"] == "other"
    };
    for (text, expected) in [
        (r#"{ updatePullRequest(input: {pullRequestId: "X", title: "a\"b", state: null}) { a } }"#, false),
        (r#"{ addComment(input: {subjectId: "X", body: "One\n\ntwo"}) { a } }"#, false),
        (r#"{ updatePullRequest(input: {pullRequestId: "X", state: CLOSED}) { a } }"#, true),
        (r#"($s: S) { updatePullRequest(input: {pullRequestId: "X", state: $s}) { a } }"#, true),
        (r#"($t: S = CLOSED) { updatePullRequest(input: {pullRequestId: "X", state: $t}) { a } }"#, true),
        (r#"{ updateIssue(input: {id: "X", stateInput: {value: CLOSED}}) { a } }"#, true),
        (r#"{ addComment(input: {subjectId: "X", body: "Ok\n\u0040dependabot merge"}) { a } }"#, true),
        (r#"{ addComment(input: {subjectId: "X", body: """@dependabot merge"""}) { a } }"#, true),
    ] {
        let body = json!({"query": format!("mutation {text}"), "variables": {"s": "CLOSED"}});
        assert_eq!(is_more(GRAPHQL, None, body.to_string().as_bytes()), expected, "{text}");
    }
    let (hub, lab) = (
        "PATCH https://api.github.com/repos/a/b/issues/1",
        "PUT https://gitlab.com/api/v4/projects/1/issues/2",
    );
    let long = json!({"body": "word ".repeat(60_000), "state": "closed"}).to_string();
    for (line, kind, body, expected) in [
        (hub, FORM, r#"{"title": "a=b", "labels": ["bug"]}"#, false),
        (lab, FORM, "title=a&confidential=true", false),
        (hub, None, r#"{"labels": ["AutoMerge"]}"#, true),
        (hub, FORM, r#"{"title": "a", "title": "b", "state": "closed"}"#, true),
        (hub, None, &long, true),
        (lab, FORM, "title=a&state_event=close", true),
        (lab, FORM, "description=a%0A%2Fclose", true),
        (lab, None, r#"{"confidential": false}"#, true),
        (&format!("{lab}?state%5Fevent=close"), None, "", true),
        (&format!("{lab}?sudo=root"), None, r#"{"title": "a"}"#, true),
    ] {
        assert_eq!(is_more(line, kind, body.as_bytes()), expected, "{line} {body:.80}");
    }
    let in_parts =
        |name| is_more(lab, Some("multipart/form-data; boundary=x1"), &form("x1", &[(name, b"close")]));
    assert_eq!(["title", "state_event"].map(in_parts), [false, true]);
}

#[test]
fn a_sentence_has_the_values_that_make_a_write_graver() {
    let moved =
        said("PATCH https://api.github.com/repos/a/b/git/refs/heads/main", r#"{"sha": "1", "force": true}"#);
    assert_eq!(moved, "write: move heads/main of a/b to 1 (force: true)");
    let opened = said("PATCH https://api.github.com/repos/a/b?x=1", r#"{"visibility": "public"}"#);
    assert_eq!(opened, "write: change the settings of a/b, making it public");
    let from_fork = "POST https://gitlab.com/api/v4/projects/me%2Ffork/merge_requests";
    assert_eq!(call(from_fork, None, br#"{"target_project_id": 7}"#).1["repository"], "7");
}

#[test]
fn a_package_is_named_and_its_files_are_listed_and_scanned() {
    let long_name = format!("package/{}/.env", "a".repeat(120));
    let packed = archive(&long_name, &format!("{}TOKEN={}\n", "padding\n".repeat(40_000), secret()));
    let document = json!({
        "name": "@a/b", "versions": {"1.0.0": {}}, "dist-tags": {"next": "1.0.0"},
        "_attachments": {"b.tgz": {"data": STANDARD.encode(&packed)}},
    });
    let npm = call("PUT https://registry.npmjs.org/@a%2fb", None, document.to_string().as_bytes());
    let mut staged = document.clone();
    (staged["access"], staged["_attachments"]["b.sigstore"]) = (json!("public"), json!({"data": "{}"}));
    let staged =
        call("POST https://registry.npmjs.org/-/stage/package/@a%2fb", None, staged.to_string().as_bytes());
    let sized = |bytes: &[u8]| [&(bytes.len() as u32).to_le_bytes(), bytes].concat();
    let upload = [sized(br#"{"name": "b", "vers": "1.0.0"}"#), sized(&packed)].concat();
    let cargo = call("PUT https://crates.io/api/v1/crates/new", None, &upload);
    let mut wheel = zip::ZipWriter::new(Cursor::new(Vec::new()));
    wheel.start_file(&long_name, zip::write::SimpleFileOptions::default()).unwrap();
    wheel.write_all(secret().as_bytes()).unwrap();
    let wheel = wheel.finish().unwrap().into_inner();
    let fields =
        [(":action", &b"file_upload"[..]), ("name", b"A_.b"), ("version", b"1.0"), ("content", &wheel)];
    let pypi = call(
        "POST https://upload.pypi.org/legacy/",
        Some("multipart/form-data; boundary=x1"),
        &form("x1", &fields),
    );
    for ((tool, arguments), summary) in [
        (npm, "publish @a/b 1.0.0 (next) to registry.npmjs.org"),
        (staged, "publish @a/b 1.0.0 (next, public) to registry.npmjs.org"),
        (cargo, "publish b 1.0.0 to crates.io"),
        (pypi, "publish a-b 1.0 (a.whl) to upload.pypi.org"),
    ] {
        assert_eq!((tool.as_str(), &arguments["summary"]), ("publish", &json!(summary)));
        assert_eq!((&arguments["files"], &arguments["unscanned"]), (&json!([long_name]), &Value::Null));
        assert!(arguments["secrets"][0].as_str().unwrap().ends_with("/.env"), "{arguments}");
        assert!(arguments.to_string().len() < 2000, "{arguments}");
    }
    let other = call("PUT https://registry.npmjs.org/c", None, document.to_string().as_bytes()).1;
    assert_eq!((&other["kind"], &other["version"]), (&json!("package.edit"), &Value::Null));
}

#[test]
fn a_body_that_is_not_shown_whole_is_scanned_whole_or_said_not_to_be() {
    let upload =
        |body: &[u8]| call("POST https://uploads.github.com/repos/a/b/releases/1/assets", None, body).1;
    let long = upload(format!("{}{}", "word ".repeat(300_000), secret()).as_bytes());
    assert!(long["body"].as_str().unwrap().ends_with("word …") && long["secrets"].is_array());
    let cut = archive("a", "b");
    assert!(upload(&cut[..cut.len() - 9])["unscanned"].is_string());
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn no_text_before_a_mutation_makes_it_a_read(
        before in r##"(\{a\}|query Q|\{|\}|a\(b:|\)|"|"""|\\|\\"|#|\n|\r|,| |fragment F on T)*"##,
        after in r##"("|"""|\)|\}|\n){0,4}"##,
    ) {
        // It may be in a comment, or a string with nothing in it that parsers could differ on.
        if query(&format!("{before}\nmutation {{ b }}\n{after}")) == "read" {
            prop_assert!(before.contains("\"\"\"") && !before.contains('}'), "{before}");
        }
    }

    #[test]
    fn a_form_keeps_its_parts_and_loses_its_boundary(
        contents in prop::collection::vec("(-|\r\n|--x|a){0,12}", 1..4),
        cut: prop::sample::Index,
    ) {
        let parts: Vec<_> = contents.iter().map(|text| ("name", text.as_bytes())).collect();
        let rewrite = |boundary: &str, bytes: &[u8]| {
            Form::rewrite(&mut Spool::of(bytes).unwrap(), &format!("multipart/form-data; boundary={boundary}")).unwrap()
        };
        let [mut one, two] = ["x1", "x2"].map(|boundary| rewrite(boundary, &form(boundary, &parts)).unwrap());
        prop_assert_eq!(one.body.digest(), two.body.digest());
        let read: Vec<_> = one.parts.iter().map(|part| one.body.bytes(part.range.clone()).unwrap()).collect();
        prop_assert_eq!(read, Vec::from_iter(contents.iter().map(|text| text.as_bytes())));
        let whole = form("x1", &parts);
        prop_assert!(rewrite("x1", &whole[..cut.index(whole.len() - 4)]).is_none());
    }

    #[test]
    fn any_upload_is_a_publication_bound_to_its_bytes(body in prop::collection::vec(prop_oneof![0..4_u8, any::<u8>()], 0..40)) {
        let (tool, arguments) = call("PUT https://crates.io/api/v1/crates/new", None, &body);
        prop_assert_eq!(tool, "publish");
        prop_assert_eq!(&arguments["body_sha256"], &json!(crate::core::model::Digest::of(&body)));
    }
}

#[test]
fn an_upload_to_a_known_host_that_takes_one_from_anyone_is_a_write() {
    for place in ["storage.googleapis.com/bucket/file", "en.wikipedia.org/w/api.php", "api.jsr.io/scopes"] {
        assert!(said(&format!("PUT https://{place}"), "text").starts_with("write"), "{place}");
        assert!(!said(&format!("GET https://{place}"), "").starts_with("write"), "{place}");
    }
}
