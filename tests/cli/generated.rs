//! Checked-in files that are generated from the code. `LODESTAR_BLESS=1 cargo test generated`
//! writes them afresh.

use std::path::Path;

use clap::CommandFactory as _;
use lodestar::internals::Cli;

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

#[test]
fn the_reference_matches_the_commands() {
    fn describe(command: &mut clap::Command, page: &mut String) {
        if !command.has_subcommands() || command.get_name() == "lodestar" {
            // The whole description, with the options a line each.
            let about = command.get_long_about().or(command.get_about()).cloned();
            let help = command.clone().about(about.unwrap_or_default()).render_help().to_string();
            let is_news = |line: &&str| !line.contains("-h, --help");
            let lines: Vec<_> = help.lines().map(str::trim_end).filter(is_news).collect();
            let name = command.get_bin_name().unwrap_or("lodestar");
            *page += &format!(
                "\n## {name}\n\n```text\n{}\n```\n",
                lines.join("\n").trim_end_matches("Options:").trim_end()
            );
        }
        let shown =
            command.get_subcommands_mut().filter(|sub| sub.get_name() != "help" && !sub.is_hide_set());
        shown.for_each(|sub| describe(sub, page));
    }
    let mut page = "# Command reference\n\nGenerated from `lodestar --help`. [Concepts](concepts.md#commands) has what all commands share.\n".to_owned();
    let mut cli = Cli::command().term_width(100).mut_args(|arg| arg.hide_env_values(true));
    cli.build();
    describe(&mut cli, &mut page);
    assert_current("docs/cli.md", &page);
}
