//! What the targets share: a scratch home and project, and a dry run of the gate.

use std::path::PathBuf;
use std::sync::LazyLock;

use lodestar::guard::Time;
use lodestar::internals::{Call, Facts, Findings, Home, Json, Moment, Project, Rulebook, State, judge_call};

pub struct Scratch {
    pub home: Home,
    pub project: Project,
}

/// It outlives the process, so that what a crash left can be looked at.
pub static SCRATCH: LazyLock<Scratch> = LazyLock::new(|| {
    let root: PathBuf = tempfile::Builder::new().prefix("lodestar-fuzz").tempdir().unwrap().keep();
    let (user, project) = (root.join("home"), root.join("app"));
    for folder in [&user, &project.join(".git"), &project.join("src")] {
        std::fs::create_dir_all(folder).unwrap();
    }
    std::fs::write(project.join(".env"), "A=1\n").unwrap();
    let home = Home::new(&user.join(".lodestar"), &user);
    Scratch { project: Project::around(&project, &home), home }
});

/// Judges a call as text. Nothing is run or recorded.
pub fn judge(book: &Rulebook, tool: &str, arguments: &serde_json::Value) -> Findings {
    let call = Call::new(tool.into(), Json::of(arguments).unwrap());
    let state = State::default();
    let (facts, moment) = (
        Facts::of(book, call.clone()),
        Moment { state: &state, log: None, now: Time::now(), stopped: None, is_withheld: false },
    );
    judge_call(book, &facts, &moment)
}
