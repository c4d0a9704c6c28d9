//! Imports point down.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the top. A module may name only those in later rows.
const LAYERS: &[&str] = &[
    "main internals",
    "commands",
    "packs",
    "harness view",
    "work",
    "setup",
    "host runtime",
    "hooks",
    "proxy guard report export",
    "broker",
    "sandbox replay prune undo",
    "task team",
    "net",
    "core::session",
    "core::gate",
    "core::config",
    "core::firewall",
    "core::log",
    "core::policy",
    "core::approval core::shell",
    "core::scan",
    "core::home",
    "core::model",
    "core::util",
];

/// The crates for the network, databases, terminals and the kernel's sandbox.
const NOT_IN_CORE: &str =
    r"\b(tokio\w*|reqwest|hyper\w*|axum|rustls\w*|postgres|clap\w*|landlock|seccomp\w*)::";

#[test]
fn the_core_names_no_crate_for_the_outside_world() {
    let (root, banned) =
        (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Regex::new(NOT_IN_CORE).unwrap());
    let names_one = |file: &PathBuf| banned.is_match(&fs::read_to_string(file).unwrap());
    assert_eq!(sources(&root.join("core")).into_iter().find(names_one), None);
    assert!(sources(&root.join("net")).iter().any(names_one));
}

#[test]
fn imports_point_down() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut faults = Vec::new();
    for file in sources(&root) {
        let name = file.strip_prefix(&root).unwrap().with_extension("");
        let module: Vec<_> =
            name.iter().map(|part| part.to_str().unwrap()).filter(|part| *part != "mod").collect();
        if matches!(module[..], ["lib" | "core"]) || module.iter().any(|part| part.contains("test")) {
            continue;
        }
        let upward = upward(&module, &fs::read_to_string(&file).unwrap());
        faults.extend(upward.into_iter().map(|unit| format!("{} names {unit}", name.display())));
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn an_import_that_points_up_is_found_however_it_is_written() {
    let from_log = |text| upward(&["core", "log", "write"], text);
    assert_eq!(from_log("use crate::core::session::Session;"), ["core::session"]);
    assert_eq!(from_log("use crate::core::{model::{Time, Call}, gate};"), ["core::gate"]);
    assert_eq!(from_log("let x = super::super::config::Config::default();"), ["core::config"]);
    assert_eq!(from_log("use crate::proxy::Face;"), ["proxy"]);
    assert!(from_log("use crate::core::model::Time;\nuse super::Event; // crate::proxy").is_empty());
}

fn upward(module: &[&str], text: &str) -> Vec<String> {
    static PATTERNS: std::sync::LazyLock<[Regex; 3]> = std::sync::LazyLock::new(|| {
        let path = r"\b(crate::|(?:super::)+)((?:\w+::)*)(?:\{([^;]*)\};|(\w+))";
        [r"//.*|(?s)#\[cfg\(test\)\]\nmod \w+ \{.*", path, r"\{[^{}]*\}"]
            .map(|text| Regex::new(text).unwrap())
    });
    let [ignored, path, braces] = &*PATTERNS;
    let own = unit(&module.join("::"));
    let mut found = Vec::new();
    for parts in path.captures_iter(&ignored.replace_all(text, "")) {
        let kept = if &parts[1] == "crate::" { 0 } else { module.len() - parts[1].matches("super").count() };
        let start: String = module[..kept].iter().map(|part| format!("{part}::")).collect();
        let names = braces.replace_all(parts.get(3).or(parts.get(4)).unwrap().as_str(), "");
        let names = names.split(',').map(str::trim).filter(|name| !["", "self"].contains(name));
        let units = names.map(|name| unit(&format!("{start}{}{name}", &parts[2])));
        found.extend(units.filter(|named| named != "core" && !may_name(&own, named)));
    }
    found
}

fn unit(path: &str) -> String {
    path.split("::").take(if path.starts_with("core::") { 2 } else { 1 }).collect::<Vec<_>>().join("::")
}

fn may_name(own: &str, other: &str) -> bool {
    let row = |unit| {
        let found = LAYERS.iter().position(|row| row.split(' ').any(|name| name == unit));
        found.unwrap_or_else(|| panic!("{unit} has no layer"))
    };
    own == other || row(own) < row(other)
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|end| end == "rs")).collect()
}
