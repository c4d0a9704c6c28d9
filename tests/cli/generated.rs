//! Checked-in files that are generated from the code. `LODESTAR_BLESS=1 cargo test generated`
//! writes them afresh.

use std::collections::BTreeMap;
use std::path::Path;

use crate::family::commands;
use crate::rig::Rig;

pub fn assert_current(path: &str, expected: &str) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join(path);
    if std::env::var_os("LODESTAR_BLESS").is_some() {
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, expected).unwrap();
    }
    let is_current = std::fs::read_to_string(file).is_ok_and(|found| found == expected);
    assert!(is_current, "{path} is out of date; run `LODESTAR_BLESS=1 cargo test generated`");
}

#[test]
fn completions_match_the_commands() {
    for (shell, file) in [("bash", "lodestar.bash"), ("zsh", "_lodestar"), ("fish", "lodestar.fish")] {
        assert_current(&format!("completions/{file}"), &Rig::new().run(&format!("completions {shell}")).ok());
    }
}

/// An argument's name, and what `--help` says of it.
fn described(arg: &clap::Arg) -> String {
    let short = arg.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let mut line = format!("{short}{arg}  {}", arg.get_help().unwrap());
    if arg.get_action().takes_values() {
        let values: Vec<_> = arg
            .get_possible_values()
            .iter()
            .filter(|it| !it.is_hide_set())
            .map(|it| it.get_name().to_owned())
            .collect();
        line.extend((!values.is_empty()).then(|| format!(" [{}]", values.join("|"))));
        line.extend(
            arg.get_default_values()
                .first()
                .filter(|_| !arg.is_hide_default_value_set())
                .map(|it| format!(" [default: {}]", it.display())),
        );
    }
    line
}

/// An option that several commands have is described once.
#[test]
fn the_reference_matches_the_commands() {
    let commands = commands();
    let arguments = |command: &clap::Command| -> Vec<clap::Arg> {
        command.get_arguments().filter(|arg| !arg.is_hide_set() && arg.get_id() != "help").cloned().collect()
    };
    let mut uses = BTreeMap::<(String, String), usize>::new();
    for arg in commands.values().flat_map(arguments) {
        if let Some(long) = arg.get_long() {
            *uses.entry((long.to_owned(), described(&arg))).or_default() += 1;
        }
    }
    let mut by_use: Vec<_> = uses.into_iter().filter(|(_, count)| *count > 1).collect();
    by_use.sort_by_key(|(_, count)| *count);
    // Of those with one name, the commonest comes last, and stays.
    let shared: BTreeMap<_, _> = by_use.into_iter().map(|(option, _)| option).collect();

    let mut page = "# Command reference\n\nLook up a command's options here, or run it with `--help`, from which this is generated.\n\
                    Those that are only named are [shared](#shared-options). [Concepts](concepts.md) explains the terms and exit codes.\n".to_owned();
    for (name, command) in &commands {
        let about = command.get_long_about().or(command.get_about()).unwrap().to_string();
        let (common, own): (Vec<_>, Vec<_>) = arguments(command)
            .into_iter()
            .partition(|arg| arg.get_long().is_some_and(|long| shared.get(long) == Some(&described(arg))));
        let mut lines: Vec<_> = own.iter().map(described).collect();
        let common: Vec<_> = common.iter().map(|arg| format!("--{}", arg.get_long().unwrap())).collect();
        lines.extend((!common.is_empty()).then(|| common.join(" ")));
        page += &format!("\n## {name}\n\n{}\n", about.replace("\n\n", ". "));
        page.extend((!lines.is_empty()).then(|| format!("\n    {}\n", lines.join("\n    "))));
    }
    page += "\n## Shared options\n\n";
    page.extend(shared.values().map(|line| format!("    {line}\n")));
    assert_current("docs/cli.md", &page);
}
