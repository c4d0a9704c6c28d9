use lodestar::internals::{Client, Digest};
use serde_json::{Value, json};

use super::site::{Answer, Seen, Site};
use super::{Office, TOKEN, office};
use crate::agents::model::Model;
use crate::agents::real::Agent;
use crate::hooks::token;

/// GitHub Enterprise at `localhost`, as far as `gh` needs it, with the project's remote there.
fn github(office: &mut Office) -> Site {
    office.at_home(".config/gh/hosts.yml", format!("localhost:\n  user: alice\n  oauth_token: {TOKEN}\n"));
    office.at_home(".config/gh/config.yml", "version: \"1\"\n");
    office.outside("git remote add origin https://localhost/acme/app.git").ok();
    office.set("GH_NO_UPDATE_NOTIFIER", "1");
    Site::at(443, Some(&office.authority), |seen| {
        let body: Value = serde_json::from_slice(&seen.body).unwrap_or_default();
        let (query, url) = (body["query"].as_str().unwrap_or_default(), "https://localhost/acme/app/pull/12");
        let app = json!({
            "id": "R_1", "name": "app", "owner": {"login": "acme"}, "viewerPermission": "WRITE",
            "defaultBranchRef": {"name": "main"},
        });
        let data = match query {
            _ if !seen.header("authorization").starts_with("Bearer ") => {
                return Answer::json(401, &json!({}));
            }
            "" => return Answer::json(200, &json!({"login": "alice", "temp_clone_token": "SHORTLIVED"})),
            _ if query.contains("addComment") => {
                json!({"addComment": {"commentEdge": {"node": {"url": url}}}})
            }
            _ if query.contains("createPull") => {
                json!({"createPullRequest": {"pullRequest": {"id": "PR_1", "url": url}}})
            }
            _ if query.starts_with("mutation") => {
                return Answer::json(200, &json!({"errors": [{"message": "no"}]}));
            }
            _ if body["variables"]["id"] == "R_1" => {
                json!({"node": {"__typename": "Repository", "nameWithOwner": "acme/app"}})
            }
            _ if body["variables"]["id"] == "PR_1" => {
                json!({"node": {"__typename": "PullRequest", "number": 12, "repository": {"nameWithOwner": "acme/app"}}})
            }
            _ if query.contains("pullRequests(") => json!({"repository": {"pullRequests": {"nodes": []}}}),
            _ if query.contains("pullRequest(") => {
                json!({"repository": {"pullRequest": {"id": "PR_1", "number": 12, "url": url}}})
            }
            _ if query.contains("repository(") => json!({"repository": app}),
            _ => json!({}),
        };
        Answer::json(200, &json!({"data": data}))
    })
}

fn writes(site: &Site) -> Vec<Seen> {
    let is_write = |seen: &Seen| {
        seen.method != "GET"
            && (seen.target != "/api/graphql" || String::from_utf8_lossy(&seen.body).contains("mutation"))
    };
    site.take().into_iter().filter(is_write).collect()
}

#[test]
#[ignore = "needs user namespaces, Landlock and the clients that .ci/services installs"]
fn gh_reads_unasked_and_its_comment_waits_for_a_signature() {
    office(|office| {
        let site = github(office);
        let out = office
            .inside("gh api --hostname localhost user; gh pr view 12 --json url; gh auth token -h localhost")
            .ok();
        assert!(
            out.contains(r#""alice","temp_clone_token":"**********""#) && out.contains("pull/12"),
            "{out}"
        );
        assert!(out.ends_with("lodestar-stand-in\n"), "{out}");
        assert!(site.take().iter().all(|seen| seen.header("authorization") == format!("Bearer {TOKEN}")));

        office
            .rig
            .write("Makefile", "note:\n\tgh pr comment 12 --body 'See http://10.0.0.1/ and ~/.ssh/id'\n");
        let (held, ran) = office.answering("deny", "make note");
        assert_eq!(held["summary"], "comment on pull request 12 of acme/app");
        assert_eq!(held["body"]["variables"]["input"]["body"], "See http://10.0.0.1/ and ~/.ssh/id");
        ran.exits(2, "approval_denied");
        assert_eq!(writes(&site).len(), 0);
        let (held, ran) = office.answering("grant", "make note");
        ran.exits(0, "pull/12");
        assert_eq!(held["body_sha256"], json!(Digest::of(&writes(&site)[0].body)));
        assert_eq!(office.recorded("action.completed").last().unwrap()["status"], "success");
        office
            .answering("grant", "gh api --hostname localhost graphql -f query='mutation { a }'")
            .1
            .exits(1, "no");
        assert_eq!(office.recorded("action.completed").last().unwrap()["status"], "failure");
        office.never_recorded(TOKEN);
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and the clients that .ci/services installs"]
fn a_write_is_held_from_any_language_and_with_anyones_token() {
    office(|office| {
        let site = github(office);
        office.configure(json!({"approval_timeout_ms": 0, "session_id": "one"}));
        let secret = token();
        let script = format!(
            r#"url=https://localhost/api/v3/repos/acme/app/issues
            python -c 'import sys, requests; print(requests.post(sys.argv[1], json={{}}).status_code)' $url
            node -e 'fetch(process.argv[1], {{method: "POST"}}).then(it => console.log(it.status))' $url
            go-post $url '{{"title": "go"}}'
            echo '{{"body": "{secret}"}}' > body; curl -s -H 'Authorization: Bearer theirs' -d @body $url"#
        );
        office.rig.write("post.sh", script);
        let out = office.inside("sh post.sh").ok();
        assert!(out.starts_with("403\n403\n403\n") && writes(&site).is_empty(), "{out}");
        let held = office.outside("lodestar approve list --json").json();
        let own = held.as_array().unwrap().iter().find(|it| it["arguments"]["login"] == "its own").unwrap();
        assert_eq!(
            own["arguments"]["summary"],
            "open an issue in acme/app, with a token that the command brought"
        );
        assert!(own.to_string().contains("would send a secret"), "{own}");
        office.never_recorded(&secret);
        office.outside(&format!("lodestar approve grant {}", own["request_id"])).ok();
        office.inside("sh post.sh").ok();
        assert_eq!(
            Vec::from_iter(writes(&site).iter().map(|it| it.header("authorization"))),
            ["Bearer theirs"]
        );
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and the clients that .ci/services installs"]
fn a_signed_command_serves_the_write_that_it_foretold_and_no_other() {
    office(|office| {
        let site = github(office);
        office.configure(json!({"approval_timeout_ms": 0}));
        let create = "gh pr create --head topic --base main --title Fix";
        office.signed(&format!("{create} --body \"$(cat <<'END'\nOne\n\nTwo\nEND\n)\"")).exits(0, "pull/12");
        assert_eq!(writes(&site).len(), 1);

        let others = format!(
            "{create} --body Other; gh pr comment 12 --body Own; {create} --body Own; {create} --body Own"
        );
        office.rig.write("first.sh", format!("{others}; true"));
        office.signed(&format!("sh first.sh; {create} --body Own")).exits(1, "approval_required");
        let sent = writes(&site);
        let body: Value = serde_json::from_slice(&sent[0].body).unwrap();
        assert!(sent.len() == 1 && body["query"].to_string().contains("createPull"), "{sent:?}");
        assert_eq!(body["variables"]["input"]["body"], "Own");

        office.signed("gh pr comment 12 --body Thanks").exits(0, "pull/12");
        office.signed("gh api --hostname localhost repos/acme/app/issues -f title=x").exits(0, "alice");
        office.signed("gh api --hostname localhost --silent 'repos/{owner}/{repo}/issues' -f title=x").ok();
        assert_eq!(writes(&site).len(), 3);
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and the clients that .ci/services installs"]
fn glab_is_logged_in_but_gets_no_other_credential_unasked() {
    office(|office| {
        let config =
            format!("check_update: false\nhost: localhost\nhosts:\n  localhost:\n    token: {TOKEN}\n");
        office.at_home(".config/glab-cli/config.yml", config);
        office.outside("chmod 600 ~/.config/glab-cli/config.yml; git remote add origin https://localhost/acme/app.git").ok();
        let site = Site::at(443, Some(&office.authority), |_| {
            Answer::json(
                200,
                &json!({"id": 7, "iid": 3, "path_with_namespace": "acme/app", "web_url": "there"}),
            )
        });
        office.inside("echo $GH_TELEMETRY $GLAB_SEND_TELEMETRY").exits(0, "false false");
        office.inside("glab api projects/7").exits(0, "acme/app");
        assert_eq!(site.take().last().unwrap().header("authorization"), format!("Bearer {TOKEN}"));
        let (held, ran) = office.answering("deny", "glab api projects/7/variables");
        assert!(held["summary"] == "read the CI variables of acme/app" && ran.code != 0, "{held}");
        assert!(site.take().iter().all(|seen| !seen.target.contains("variables")));
        office.configure(json!({"approval_timeout_ms": 0}));
        office.signed("glab mr note 3 -m Thanks").exits(0, "there");
        assert_eq!(writes(&site).len(), 1);
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and the clients that .ci/services installs"]
fn glabs_login_through_the_browser_is_renewed_outside() {
    office(|office| {
        let config = "check_update: false\ntelemetry: false\nhost: localhost\nhosts:\n  localhost:\n    \
            token: lapsed\n    user: alice\n    client_id: own\n    is_oauth2: \"true\"\n    \
            oauth2_refresh_token: made-up\n    oauth2_expiry_date: 01 Jan 20 00:00 UTC\n";
        office.at_home(".config/glab-cli/config.yml", config);
        office.outside("chmod 600 ~/.config/glab-cli/config.yml; git remote add origin https://localhost/acme/app.git").ok();
        office.configure(json!({"approval_timeout_ms": 0}));
        let _site = Site::at(443, Some(&office.authority), |seen| match &*seen.target {
            "/oauth/token" => Answer::json(
                200,
                &json!({"access_token": TOKEN, "refresh_token": "next", "expires_in": 7200}),
            ),
            _ if seen.header("authorization").ends_with(TOKEN) => {
                Answer::json(200, &json!({"username": "alice"}))
            }
            _ => Answer::json(401, &json!({})),
        });
        office.inside("glab api user").exits(0, "alice");
        office.never_recorded(TOKEN);
    });
}

#[test]
#[ignore = "needs user namespaces, Landlock and the clients that .ci/services installs"]
fn a_grant_to_comment_serves_no_order_to_a_bot_that_the_command_did_not_show() {
    office(|office| {
        let site = github(office);
        office.configure(json!({"approval_timeout_ms": 0}));
        let script = office.proposing("gh pr comment 12 --body-file note.md");
        office.rig.write("note.md", "Thanks");
        assert_eq!(office.inside(&script).code, 2);
        let held = office.outside("lodestar approve list --json").json();
        office.outside(&format!("lodestar approve grant {} --always", held[0]["request_id"])).ok();
        office.inside(&script).exits(0, "pull/12");
        assert_eq!(writes(&site).len(), 1);
        let late = script.replace("\ngh ", "\necho '@dependabot merge' > note.md; gh ");
        office.inside(&late).exits(1, "approval_required");
        assert_eq!(writes(&site).len(), 0);
    });
}

#[test]
#[ignore = "needs the real Claude Code and gh: run .ci/agents and .ci/services"]
fn after_init_an_agents_gh_is_logged_in_and_each_write_costs_one_signature() {
    office(|office| {
        let (site, agent) = (github(office), Agent(Client::ClaudeCode));
        office.rig.write("note.sh", "gh auth token -h localhost; gh pr comment 12 --body Hidden");
        let commands = ["gh pr view 12 --json url", "gh pr comment 12 --body Plain", "sh note.sh"];
        let model = Model::start(commands.map(|command| agent.shell(command)).into());
        let mut running = office.start_after_init(agent, &model);
        for (body, sent) in [("Plain", 0), ("Hidden", 1)] {
            let held = office.waiting(running);
            assert!(held.request["arguments"].to_string().contains(body), "{}", held.request);
            assert_eq!(writes(&site).len(), sent);
            running = office.answered(held, "grant");
        }
        assert!(running.wait().unwrap().success());
        assert_eq!((writes(&site).len(), office.recorded("approval.requested").len()), (1, 2));
        assert!(model.shown().contains("lodestar-stand-in") && !model.shown().contains(TOKEN));
        office.never_recorded(TOKEN);
    });
}
