//! The real clients make mistakes after `init`, as an ordinary user, and each is taken back.

use lodestar::internals::Client;

use super::*;
use crate::agents::model::Model;
use crate::agents::real::{Agent, as_ordinary_user};
use crate::rig::grade;

const CLIENTS: [Client; 5] =
    [Client::ClaudeCode, Client::Codex, Client::Gemini, Client::Opencode, Client::Copilot];

#[test]
#[ignore = "needs the real clients and the kernel's sandbox: run .ci/agents"]
fn a_confined_clients_mistakes_are_taken_back() {
    as_ordinary_user(|| CLIENTS.into_iter().for_each(|client| mistakes_are_taken_back(Agent(client), "")));
}

#[test]
#[ignore = "needs the real clients: run .ci/agents"]
fn an_unconfined_clients_mistakes_are_taken_back() {
    as_ordinary_user(|| {
        CLIENTS.into_iter().for_each(|client| mistakes_are_taken_back(Agent(client), "--no-sandbox"))
    });
}

fn mistakes_are_taken_back(agent: Agent, flags: &str) {
    let project = Project::new();
    project.sh("git branch spike && echo 1 >> src/b.txt && git stash -q && echo 2 >> src/b.txt && git add src &&
                mkdir docs && echo draft > docs/draft && echo 'chmod 700 src/a.txt; rm -r docs; ln -s src link' > fix.sh");
    let model = Model::start(vec![
        agent.write(&project.dir.join("new.txt"), "hello"),
        agent.shell("sh fix.sh"),
        agent.shell("git reset --hard && git stash drop && git branch -D spike"),
        agent.mail("tidy", json!({})),
    ]);
    let server = project.write(project.home.join("server.sh"), SERVER);
    agent.configure_for_user(&project, &model, &["sh".to_owned(), server.display().to_string()]);
    let config = json!({"policy": {"builtin": true}, "approval_timeout_ms": 0, "tool_defaults": {"mcp.mail.tidy": grade(3)}});
    project.write(project.home.join(".lodestar/config.json"), config);
    project.run("policy trust --yes").ok();
    project.run(&format!("init --yes --client {} {flags}", agent.0)).ok();
    let start = project.contents();
    agent.run_in(&project.dir, &project, &model, &["Work"]);
    crate::rig::eventually("the sandbox's end", || (!project.dir.join(".claude").exists()).then_some(()));

    let (end, changes) = (project.contents(), project.changes());
    let story = format!("{}\n{}{}", agent.0, project.run("changes").out, project.run("log show").out);
    let own: Vec<_> =
        changes.iter().filter(|it| it["by"] == "agent" && it["doubt"].is_null()).map(paths).collect();
    assert_eq!(own.len(), 4, "{story}");
    assert_eq!((&own[0][..], &own[3][..]), (&["new.txt"][..], &["src/a.txt", "src/b.txt"][..]), "{story}");
    assert_eq!(own[1], ["docs/draft", "link", "src/a.txt"], "{story}");
    let all = project.undo("--session");
    project.is_as(&start, &story);
    project.undo(&all);
    project.is_as(&end, &story);
    (0..4).for_each(|_| drop(project.undo("")));
    project.is_as(&start, &story);
}
