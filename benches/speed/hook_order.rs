//! Rewrites the list of functions that `build.rs` keeps together, from hooks run under Valgrind.
//!
//!     CARGO_PROFILE_RELEASE_STRIP=false cargo bench -- hook-order

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;

use crate::hook::{self, Agent};
use crate::{Outcome, lodestar};

const LIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/src/hooks/functions.txt");
const HEADING: &str =
    "# What a hook runs, as patterns for the linker. `cargo bench -- hook-order` writes this.\n";

pub fn run() -> Outcome {
    // Hashes differ from one build to the next.
    let hash = Regex::new(r"(17h)[0-9a-f]{16}E.*|[.'](?:llvm\.)?\d+$|(Cs)[0-9A-Za-z]{9,11}_")?;
    let pattern = |name: &str| format!("{}*", hash.replace_all(name, "$1$2*").trim_end_matches('*'));
    let patterns: BTreeSet<_> = called()?.iter().map(|name| pattern(name)).collect();
    if patterns.is_empty() {
        return Err("the binary has no symbols; set CARGO_PROFILE_RELEASE_STRIP=false".into());
    }
    Ok(fs::write(LIST, patterns.iter().fold(HEADING.to_owned(), |list, pattern| list + pattern + "\n"))?)
}

/// The symbols of the Rust functions that ordinary calls run.
fn called() -> Outcome<Vec<String>> {
    let (mut agent, mut called) = (Agent::new()?, Vec::new());
    let profile = agent.scratch.folder.path().join("profile");
    for kind in hook::kinds().iter().cycle().take(6) {
        for payload in agent.call(kind) {
            let mut command = agent.scratch.command("valgrind");
            command.args(["-q", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]);
            command.arg(format!("--callgrind-out-file={}", profile.display())).arg(lodestar());
            hook::time(command.args(["guard", "hook", "claude-code"]), &payload)?;
            let profile = fs::read_to_string(&profile)?;
            let names = profile.lines().filter_map(|line| line.strip_prefix("fn="));
            called.extend(
                names.filter(|name| name.starts_with("_ZN") || name.starts_with("_R")).map(String::from),
            );
        }
    }
    Ok(called)
}
