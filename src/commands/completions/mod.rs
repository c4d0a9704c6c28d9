//! Shell completion. The script is small, and asks the binary at each press of Tab, so that it can
//! offer the ids of the moment.

mod ids;

use std::ffi::OsString;
use std::io::Write as _;

use clap::CommandFactory as _;
use clap_complete::Shell;
use clap_complete::env::{EnvCompleter, Shells};

use super::{Cli, CommandError, Exit, Ui};

/// Names the shell, when a script asks.
const VARIABLE: &str = "LODESTAR_COMPLETE";
const PROGRAM: &str = "lodestar";
/// From `$fpath` zsh runs the file as the completion itself, which would waste the first Tab.
const ZSH_AUTOLOAD: &str =
    r#"if [[ $funcstack[1] == _lodestar ]]; then _clap_dynamic_completer_lodestar "$@"; fi"#;

/// Print a shell's completion script
///
/// It completes commands, flags, and the ids of sessions, requests, actions, tasks and beliefs. For example, put
/// `source <(lodestar completions bash)` in ~/.bashrc.
#[derive(clap::Args)]
pub struct Args {
    /// The shell to print it for
    shell: Shell,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    completer(&args.shell.to_string())?.write_registration(VARIABLE, PROGRAM, PROGRAM, PROGRAM, ui.out())?;
    if args.shell == Shell::Zsh {
        writeln!(ui.out(), "{ZSH_AUTOLOAD}")?;
    }
    Ok(())
}

/// Answers a script, if that is who is asking. A script puts `--` first, so the variable alone can
/// never turn a hook into something that exits 0.
pub fn answer(ui: &mut Ui) -> Option<Result<(), CommandError>> {
    let mut words = std::env::args_os().skip(1);
    let shell = words.next().filter(|first| first == "--").and_then(|_| std::env::var(VARIABLE).ok())?;
    let words: Vec<OsString> = words.collect();
    let mut command = ids::offered_by(Cli::command(), &ids::Scope::of(&words));
    command.build();
    let folder = std::env::current_dir().ok();
    let write = |shell: &dyn EnvCompleter| match words.is_empty() {
        true => Ok(()),
        false => Ok(shell.write_complete(&mut command, words, folder.as_deref(), ui.out())?),
    };
    Some(completer(&shell).and_then(write))
}

fn completer(shell: &str) -> Result<&'static dyn EnvCompleter, CommandError> {
    let found = Shells::builtins().0.iter().copied().find(|known| known.is(shell));
    found.ok_or_else(|| CommandError::new(Exit::Usage, format_args!("there is no completion for `{shell}`")))
}
