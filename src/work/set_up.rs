//! The commands that install what a project needs, proposed from its files.

use std::path::Path;

use toml_edit::DocumentMut;

use super::installed;
use crate::core::log::task::Check;
use crate::core::util::files;
use crate::hooks::settings::find_program;

/// Nobody asked for a proposed command, so it may not use up the task's time.
const LONGEST_SECONDS: u64 = 600;
const REQUIREMENTS: &str = "requirements.txt requirements-dev.txt requirements-test.txt requirements_dev.txt \
    requirements_test.txt dev-requirements.txt test-requirements.txt requirements/test.txt requirements/tests.txt";
/// What projects call the extra or the group that their tests need, the likeliest first.
const FOR_TESTS: [&str; 4] = ["test", "tests", "testing", "dev"];

/// `root` is the user's work tree. Nothing is proposed whose program is not installed.
pub fn proposed(root: &Path) -> Vec<Check> {
    let (mut decided, mut lines) = (Vec::new(), Vec::new());
    for line in include_str!("set_up.txt").lines().filter(|line| !line.starts_with('#')) {
        let [language, needed, command] = line.split(" | ").collect::<Vec<_>>()[..] else { continue };
        if !decided.contains(&language) && needed.split(' ').all(|name| root.join(name).is_file()) {
            let is_installed = command.split(' ').next().and_then(find_program).is_some();
            lines.extend(is_installed.then(|| command.to_owned()));
            // Pip can stand in for the others of Python.
            decided.extend((is_installed || language != "python").then_some(language));
        }
    }
    if !decided.contains(&"python") {
        lines.extend(with_pip(root).unwrap_or_default());
    }
    let check = |line: String| Check {
        command: line.split(' ').map(str::to_owned).collect(),
        timeout_seconds: Some(LONGEST_SECONDS),
    };
    lines.into_iter().map(check).collect()
}

/// Without an environment in the project, pip installs in the task's private home.
fn with_pip(root: &Path) -> Option<Vec<String>> {
    let text = files::ordinary_text(&root.join("pyproject.toml")).unwrap_or_default();
    let project = text.trim_start_matches('\u{feff}').parse::<DocumentMut>().unwrap_or_default();
    let for_tests = |all: Option<&toml_edit::Item>| {
        FOR_TESTS.into_iter().find(|name| all.and_then(|it| it.get(name)).is_some())
    };
    let extra = for_tests(project.get("project").and_then(|own| own.get("optional-dependencies")));
    let group = for_tests(project.get("dependency-groups")).filter(|_| extra.is_none());
    let is_package = ["project", "build-system"].iter().any(|key| project.contains_key(key));
    let package = (is_package || root.join("setup.py").is_file())
        .then(|| extra.map_or_else(|| "-e .".to_owned(), |extra| format!("-e .[{extra}]")));
    let files =
        REQUIREMENTS.split(' ').filter(|name| root.join(name).is_file()).map(|name| format!("-r {name}"));
    let wanted: Vec<_> =
        package.into_iter().chain(files).chain(group.map(|name| format!("--group {name}"))).collect();
    let wanted = Some(wanted.join(" ")).filter(|wanted| !wanted.is_empty())?;
    match installed::python_environment(root, root) {
        Some(own) if !own.join("bin/pip").exists() => {
            return find_program("uv").map(|_| vec![format!("uv pip install {wanted}")]);
        }
        Some(_) => {}
        // One that is active, and is elsewhere, is read-only and sees nothing of the home.
        None => drop(find_program("python3").filter(|_| std::env::var_os("VIRTUAL_ENV").is_none())?),
    }
    let newer_pip = group.map(|_| "pip>=25.1".to_owned());
    Some(
        newer_pip
            .into_iter()
            .chain([wanted])
            .map(|words| format!("python3 -m pip install {words}"))
            .collect(),
    )
}

/// Whether a proposed command would have nothing to install in `copy`. npm would still remove whatever the
/// user has put in `node_modules` by hand.
pub fn is_needless(command: &Check, copy: &Path) -> bool {
    let names_packages = |text: String| ["ependencies", "workspaces"].iter().any(|word| text.contains(word));
    command.command.first().is_some_and(|program| program == "npm")
        && !files::ordinary_text(&copy.join("package.json")).is_some_and(names_packages)
}

/// Whether a proposed command can put new programs on the `PATH`, as Python's installers do.
pub fn installs_programs(command: &Check) -> bool {
    command.command.first().is_some_and(|program| ["python3", "uv", "poetry"].contains(&program.as_str()))
}
