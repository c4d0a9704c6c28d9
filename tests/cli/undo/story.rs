//! What the report tells of a session's work.

use super::*;

fn prompt(project: &Project, text: &str) {
    send(project, "UserPromptSubmit", json!({"prompt": text})).ok();
}

/// The text under one heading of the Markdown report.
fn section(project: &Project, flags: &str, heading: &str) -> String {
    let report = project.run(&format!("report {flags}")).ok();
    let rest = report.split_once(&format!("\n## {heading}\n")).unwrap_or_else(|| panic!("{report}")).1;
    rest.split("\n## ").next().unwrap().to_owned()
}

fn worked() -> Project {
    let project = Project::new();
    prompt(&project, "Rename the first line");
    project.agent(&format!("sed -i 1s/1/one/ {}/src/a.txt", project.dir.display()));
    project.agent("sed -i 2s/2/two/ src/a.txt && echo x > scratch");
    project.script(&format!("rm scratch; echo 'key = {}' > src/c.txt", token()));
    project.attempt("npm install --save-dev left-pad@1.3.0 && npm ci", "true").ok();
    prompt(&project, "Test and commit it");
    let mut test = project.call("npm test");
    before(&project, &test).ok();
    test["error"] = format!("Exit code 7\n{}\nexpected 2, got 3", "noise\n".repeat(900)).into();
    send(&project, "PostToolUseFailure", test).ok();
    project.agent("git commit -qam 'Spell out two numbers'");
    project
}

#[test]
fn a_reviewer_is_told_what_was_asked_changed_committed_installed_and_failed() {
    let project = worked();
    let has = |heading, words: &[&str]| {
        let text = section(&project, "", heading);
        assert!(words.iter().all(|word| text.contains(word)), "{heading}: {text}");
        text
    };
    has("What was asked", &["Rename the first line", "Test and commit it"]);
    let files =
        has("Files changed", &["**modified** `src/a.txt`", "-1\n-2\n+one\n+two\n", "+key = [REDACTED"]);
    assert!(!files.contains("scratch") && !files.contains(".git") && !files.contains(&token()), "{files}");
    has("Commits", &[&project.sh("git rev-parse HEAD")[..10], "Spell out two numbers"]);
    has("Packages installed", &["left-pad@1.3.0 (those that the project lists)"]);
    has("What failed", &["npm test", "Exit code 7", "expected 2, got 3"]);
    let timeline = has("Timeline", &["sed -i 1s/1/one/ ./src/a.txt"]);
    assert!(timeline.split_once("Test and commit it").unwrap().1.contains("npm test"), "{timeline}");

    for format in crate::report::FORMATS {
        let shared = project.run(&format!("report -f {format} --sensitivity-ceiling public")).ok();
        let told = ["Rename the", "a.txt", "+one", "Spell out", "left-pad", "expected 2"];
        assert_eq!(told.into_iter().find(|words| shared.contains(words)), None, "{shared}");
    }
}

#[test]
fn a_diff_has_nothing_of_the_users_own_work_or_of_what_was_undone() {
    let project = Project::new();
    project.agent("echo first >> src/b.txt");
    project.sh("echo mine >> src/b.txt");
    project.agent("echo second >> src/b.txt");
    project.agent("echo mistake > src/a.txt");
    project.undo("");
    let files = section(&project, "", "Files changed");
    assert!(files.contains("+first") && files.contains("+second"), "{files}");
    assert!(!files.contains("+mine") && !files.contains("a.txt"), "{files}");
}

#[test]
fn without_its_snapshots_a_session_still_names_its_files_and_commits() {
    let project = worked();
    fs::remove_dir_all(project.home.join(".lodestar/snapshots")).unwrap();
    let files = section(&project, "", "Files changed");
    assert!(
        files.contains("src/a.txt") && files.contains("no diffs") && !files.contains("scratch"),
        "{files}"
    );
    assert!(section(&project, "", "Commits").contains("Spell out two numbers"));
}

#[test]
fn what_is_cut_short_keeps_its_end_and_is_whole_with_all() {
    let project = Project::new();
    project
        .attempt(&format!("echo {} in-the-middle {0} > at-the-end", "word ".repeat(4000)), "seq 500 > long")
        .ok();
    for format in crate::report::FORMATS {
        let [usual, all] = ["", "--all"].map(|flag| project.run(&format!("report -f {format} {flag}")).ok());
        assert!(usual.contains("at-the-end") && !usual.contains("in-the-middle"), "{format}");
        assert!(all.contains("in-the-middle") && all.contains("+500"), "{format}");
    }
    assert!(section(&project, "", "Files changed").contains("461 more lines left out"));
}

#[test]
fn a_diff_masks_the_agents_secret_variables_wherever_it_is_read() {
    let (project, value) = (Project::new(), "madeupvalue4411q");
    let mut call = project.call("./task");
    (call["session_id"], call["cwd"], call["tool_response"]) = ("chat".into(), json!(project.dir), json!({}));
    for event in ["PreToolUse", "PostToolUse"] {
        call["hook_event_name"] = event.into();
        let mut hook = project.command(&["guard", "hook", "claude-code"]);
        Ran::of(hook.env("MY_API_TOKEN", value), &call.to_string()).ok();
        project.write("made.py", format!("connect('{value}', 'another16letters')\n"));
    }
    for line in ["report", "changes"] {
        let shown = project.run(line).ok();
        assert!(
            shown.contains("connect('[REDACTED:env-MY_API_TOKEN") && shown.contains("another16letters"),
            "{shown}"
        );
    }
    assert!(!project.run("log show --json").ok().contains(value));
}

#[test]
fn only_what_an_installer_was_really_asked_for_is_listed() {
    let project = Project::new();
    for command in
        ["pip install --dry-run one", "npm install --help", "git add two", "uv add three && cargo add four"]
    {
        project.attempt(command, "true").ok();
    }
    let installs = project.run("report --json").json()["calls"]["installs"].take();
    assert_eq!(
        (&installs["total"], &installs["items"][0]["installs"]),
        (&json!(1), &json!(["three", "four"]))
    );
}

#[test]
fn a_diff_masks_a_secret_that_was_copied_or_moved_out_of_a_dotenv_file() {
    for script in ["cut -d= -f2 .env > notes", "cut -d= -f2 .env > notes; rm .env"] {
        let project = Project::new();
        project
            .write(".env", "export DB_PASSWORD='made-up-4411'\nPEPPER=q8Zt3vXk1LmW9pRb\nSTAGE=development\n");
        project.script(script);
        for line in ["report", "changes"] {
            let shown = project.run(line).ok();
            assert!(shown.contains("+development"), "{shown}");
            assert!(!shown.contains("made-up-4411") && !shown.contains("q8Zt3vXk1LmW9pRb"), "{shown}");
        }
    }
}
