//! A project's `.env` is shown masked, and a mask goes back to the service that issued it. No command here is run.

use super::*;
use crate::client::{Client, refusal, text};
use crate::mock::Mock;
use crate::proxy::proxy;

const SETTINGS: &str = "# Local\nDB_PASS=correct horse\nexport PIN='4821'\n# OLD=battery\nDEBUG=true\n";

#[track_caller]
fn shows_only_names(shown: &str) {
    assert!(shown.contains("DB_PASS=[REDACTED:") && shown.contains("DEBUG=true"), "{shown}");
    assert!(["horse", "'4821", "battery"].iter().all(|value| !shown.contains(value)), "{shown}");
}

#[test]
fn a_dotenv_is_shown_and_recorded_without_its_values() {
    let rig = Rig::new();
    let file = rig.write(".env", SETTINGS);
    let calls = [
        call("1", "Read", json!({"file_path": file})),
        call("2", "Grep", json!({"pattern": ".", "glob": ".env", "output_mode": "content"})),
        shell("3", "cat .env"),
        shell("4", "cd . && grep -v '^$' .env 2>/dev/null | head -n 20"),
    ];
    for call in &calls {
        passes(before(&rig, call));
        shows_only_names(&after(&rig, call, json!({"content": SETTINGS})).ok());
    }
    assert!(!json!(rig.records()).to_string().contains("horse"));
    let other = shell("5", "cat Makefile");
    passes(before(&rig, &other));
    passes(after(&rig, &other, json!({"stdout": "CC=gcc"})));
}

#[test]
fn a_dotenv_is_held_wherever_a_value_could_get_past_the_mask() {
    let rig = Rig::new();
    let file = rig.write(".env", SETTINGS);
    rig.write(".env.keys", "KEY=\"first line\nsecond=\"\n");
    rig.write(rig.home.join("other/.env"), SETTINGS);
    let commands = [
        "base64 .env",
        "cat .env | rev",
        "cut -d= -f2 .env",
        "tail -c 9 .env",
        "grep -o 'c.*' .env",
        "cat .env > copy",
        "echo $(cat .env)",
        "cat .env.keys",
        "cat ~/other/.env",
        // The client shows what a failed command printed, whatever the hook says.
        "cat .env missing",
        "cat .env; test -f missing",
    ];
    for (id, command) in commands.iter().enumerate() {
        is_refused(before(&rig, &shell(&id.to_string(), command)), "usually holds secrets");
    }
    let others = [
        call("a", "Grep", json!({"pattern": "c.*", "path": file, "-o": true})),
        call("b", "Bash", json!({"command": "cat .env", "run_in_background": true})),
        call("c", "Write", json!({"file_path": file, "content": ""})),
    ];
    others.iter().for_each(|call| is_refused(before(&rig, call), "usually holds secrets"));
    let unreported = Ran::of(&mut hook(&rig, "codex"), &payload(&rig, "PreToolUse", shell("d", "cat .env")));
    assert!([unreported.out, unreported.err].concat().contains("usually holds secrets"));
    for config in [json!({"scanning": {"secrets": "pass"}}), json!({"protect": {"secret_files": [".env"]}})] {
        rig.write("hook.json", config);
        is_refused(before(&rig, &shell("e", "cat .env")), "usually holds secrets");
    }
}

fn mask_in(shown: &str) -> String {
    regex::Regex::new(r"\[REDACTED:[^\]]*\]").unwrap().find(shown).unwrap().as_str().to_owned()
}

#[test]
fn a_mask_goes_back_to_the_origin_that_issued_it_and_nowhere_else() {
    let (rig, token) = (Rig::new(), "q7Hx2LmZ9vTb4NcR8wYk3PdF");
    let answers = |command: &str, token: &str| {
        let call = shell("login", command);
        passes(before(&rig, &call));
        mask_in(&after(&rig, &call, json!({"stdout": json!({"token": token}).to_string()})).ok())
    };
    let mask = answers("curl -s -d user=ann localhost:3000/login | jq .", token);
    let back = shell("1", &format!("curl -s -H 'Authorization: Bearer {mask}' http://127.0.0.1:3000/me"));
    let command = &before(&rig, &back).json()["hookSpecificOutput"]["updatedInput"]["command"];
    assert_eq!(*command, format!("curl -s -H 'Authorization: Bearer {token}' http://127.0.0.1:3000/me"));
    assert!(after(&rig, &back, json!({"stdout": format!("you are {token}")})).ok().contains(&mask));

    let from_file = answers("curl localhost:3000/login; cat config.json", "Zr5Kp1Wd8Gs3Vn6Jt9Bq2Mx7");
    let elsewhere = [
        "curl -b a=MASK localhost:3001/me",
        "curl -b a=MASK localhost:3000/me localhost:3001/me",
        "curl -b a=MASK 'http://{localhost:3000,localhost:3001}/me'",
        "curl -L -b a=MASK localhost:3000/me",
        "curl -x localhost:3001 -b a=MASK localhost:3000/me",
        "http_proxy=localhost:3001 curl -b a=MASK localhost:3000/me",
        "curl -H 'Host: other' -b a=MASK localhost:3000/me",
        "curl -b a=MASK localhost:3000/me; echo MASK > token.txt",
        "curl -o MASK localhost:3000/me",
        "curl -b a=MASK localhost:3000/me | base64",
        &format!("curl -b a={from_file} localhost:3000/me"),
    ];
    for (id, command) in elsewhere.iter().enumerate() {
        let call = shell(&format!("x{id}"), &command.replace("MASK", &format!("'{mask}'")));
        let ran = before(&rig, &call);
        assert!(!ran.out.contains("updatedInput"), "{command}");
        assert!(ran.code == 2 || command.contains('{'), "{command}: {ran:#?}");
    }
    assert!(!json!(rig.records()).to_string().contains(token));
}

#[test]
fn a_proxy_masks_a_dotenv_and_gives_a_server_its_own_token() {
    let rig = Rig::new();
    rig.write(".env", SETTINGS);
    let tools = |name| Mock::new(&rig.home, name).says("login", &token()).says("act", "done");
    let (app, other) =
        (tools("app").says("read_file", SETTINGS).says("read_bytes", SETTINGS), tools("other"));
    let config = json!({
        "tool_defaults": {"mcp.*": grade(3), "mcp.app.read_file": grade(0), "mcp.app.read_bytes": grade(0)},
        "auto_approve_ceiling": 3,
    });
    let mut client = Client::connect(&mut proxy(&rig, &[app.config(), other.config()], config));
    shows_only_names(text(&client.call("app__read_file", json!({"path": ".env"}))));
    assert!(refusal(&client.call("app__read_bytes", json!({"path": ".env"}))).is_some());

    let mask = mask_in(text(&client.call("app__login", json!({}))));
    assert!(refusal(&client.call("other__act", json!({"token": mask}))).is_some());
    assert!(refusal(&client.call("app__act", json!({"comment": mask}))).is_some());
    assert!(other.calls().is_empty() && !app.received().concat().contains(&token()));
    assert_eq!(text(&client.call("app__act", json!({"token": mask}))), "done");
    assert!(app.received().concat().contains(&token()));
}
