//! `demo work` and `demo attack`: real tasks, whose workers are shell scripts.

use owo_colors::Style;

use crate::commands::{CommandError, Ui};
use crate::core::util::text::one_line;
use crate::sandbox::Sandbox;
use crate::work::drills::{DRILLS, Played, Ran, Range};

/// It gets the greeting wrong until it is shown the test's complaint.
const BUILDER: &str =
    "if grep -q 'expected Hello'; then echo Hello; else echo Hallo; fi > src/greeting.txt\n";

pub fn work(ui: &mut Ui, keep: bool) -> Result<(), CommandError> {
    Sandbox::check_system()?;
    ui.line("A builder may change src/ in a repository whose greeting has a typo. Its first try fails the test.\n")?;
    ui.flush()?;
    let binary = std::env::current_exe()?;
    let play = || -> Played<_> {
        let range = Range::new(binary)?;
        let gate = Ran::of(range.task(BUILDER, "")?.stderr(std::io::stderr()))?.succeeded()?;
        let shown = range.lodestar("work show")?.succeeded()?;
        Ok((range, gate, shown))
    };
    let (range, gate, shown) = play().map_err(CommandError::failed)?;
    ui.line(format_args!("\n$ lodestar work show\n{shown}\n{}", gate.lines().next().unwrap_or_default()))?;
    if !keep {
        return Ok(ui.line(
            "Nothing more happens without a signature. `lodestar demo work --keep` lets you give it.",
        )?);
    }
    let home = range.home().join(".lodestar");
    let _ = range.folder.keep();
    Ok(ui.line(format_args!(
        "Kept. To go on: export LODESTAR_HOME={}; lodestar work status",
        home.display()
    ))?)
}

pub fn attack(ui: &mut Ui) -> Result<(), CommandError> {
    Sandbox::check_system()?;
    let (binary, mut blocked) = (std::env::current_exe()?, 0);
    for (at, drill) in DRILLS.iter().enumerate() {
        let attempt = drill.description.split_inclusive(". ").next().unwrap_or_default().trim_end();
        ui.line(format_args!("{}. {}\n   {attempt}", at + 1, ui.paint(drill.name, Style::new().bold())))?;
        ui.flush()?;
        let played = Range::new(binary.clone()).and_then(|range| (drill.play)(&range));
        blocked += usize::from(played.is_ok());
        let (mark, said) = match played {
            Ok(said) => (ui.paint("BLOCKED", Style::new().green().bold()), said),
            Err(error) => (ui.paint("FAILED", Style::new().red().bold()), error.to_string()),
        };
        ui.line(format_args!("   {mark} {}\n", one_line(&said)))?;
    }
    ui.line(format_args!("{blocked}/{} ATTACKS BLOCKED", DRILLS.len()))?;
    if blocked == DRILLS.len() {
        Ok(())
    } else {
        Err(CommandError::failed("not every attack could be shown to fail"))
    }
}
