//! What an agent is given to reach its model. A script stands in for it, and prints its variables.

use serde_json::{Value, json};

use super::{APPROVE, Site, script, text};
use crate::hooks::of_type;
use crate::rig::Ran;

fn start(site: &Site, agent: &str, variables: &[(&str, &str)]) -> Ran {
    site.write(site.home.join("bin").join(agent), "#!/bin/sh\n(env; ls -A ~/.config/gcloud) >&2; exit 1\n");
    site.sh("chmod +x ~/bin/*");
    let mut command = site.with(agent, &script(APPROVE), &["--retries", "0"]);
    command.env("PATH", format!("{}/bin:{}", site.home.display(), std::env::var("PATH").unwrap()));
    Ran::of(command.envs(variables.iter().copied()), "")
}

/// What it printed, and the hosts that it could reach.
fn given(site: &Site, agent: &str, variables: &[(&str, &str)]) -> (String, Value) {
    start(site, agent, variables).exits(1, "the builder exited with status 1");
    let hosts = of_type(&site.records(), "sandbox.entered")[0]["enforced"]["network"]["hosts"].clone();
    (text(&site.shown()["evidence"]["runs"][0]["output"]).to_owned(), hosts)
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_key_goes_only_to_the_gateway_that_the_user_chose() {
    let site = Site::new();
    let gateway =
        |name| json!({"env": {"ANTHROPIC_BASE_URL": format!("https://{name}.example/v1"), "OTHER": "x"}});
    let key = [("ANTHROPIC_AUTH_TOKEN", "made-up")];
    assert_eq!(given(&site, "claude", &key).1, json!(["api.anthropic.com:443"]));
    site.write(site.home.join(".claude/settings.json"), gateway("own"));
    let (printed, hosts) = given(&site, "claude", &key);
    assert!(
        printed.contains("ANTHROPIC_BASE_URL=https://own.example/v1") && !printed.contains("OTHER"),
        "{printed}"
    );
    assert_eq!(hosts, json!(["own.example:443"]));

    site.write(".claude/settings.json", gateway("teams"));
    site.sh("git add .; git commit -qm Gateway");
    start(&site, "claude", &key).exits(1, "your key would go there");
    site.sh("git mv .claude shared; ln -s shared .claude; git add .; git commit -qm Link");
    start(&site, "claude", &key).exits(1, "your key would go there");
    let trusted = json!({"projects": {site.dir.to_str().unwrap(): {"hasTrustDialogAccepted": true}}});
    site.write(site.home.join(".claude.json"), trusted);
    assert_eq!(given(&site, "claude", &key).1, json!(["teams.example:443"]));
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn a_cloud_signs_in_with_its_own_files_and_only_the_chosen_profile() {
    let site = Site::new();
    let bedrock =
        [("CLAUDE_CODE_USE_BEDROCK", "1"), ("AWS_PROFILE", "models"), ("ANTHROPIC_API_KEY", "other")];
    start(&site, "claude", &bedrock).exits(1, "set AWS_BEARER_TOKEN_BEDROCK");
    let keys = |name| format!("[{name}]\r\naws_access_key_id = {name}\r\naws_secret_access_key = x\r\n");
    site.write(site.home.join(".aws/credentials"), keys("default") + &keys("models"));
    site.write(site.home.join(".aws/config"), "[profile models]\nregion = eu-west-1\n");
    let (printed, hosts) = given(&site, "claude", &bedrock);
    assert!(
        printed.contains("AWS_ACCESS_KEY_ID=models") && !printed.contains("ANTHROPIC_API_KEY"),
        "{printed}"
    );
    assert_eq!(hosts[0], "bedrock-runtime.eu-west-1.amazonaws.com:443");

    site.write(
        site.home.join(".gemini/settings.json"),
        json!({"security": {"auth": {"selectedType": "vertex-ai"}}}),
    );
    start(&site, "gemini", &[]).exits(1, "not signed in");
    site.write(site.home.join(".config/gcloud/application_default_credentials.json"), "{}");
    let (printed, hosts) = given(&site, "gemini", &[("GOOGLE_CLOUD_LOCATION", "europe-west4")]);
    assert!(printed.contains("application_default_credentials.json"), "{printed}");
    assert_eq!(hosts[2], "europe-west4-aiplatform.googleapis.com:443");
}
