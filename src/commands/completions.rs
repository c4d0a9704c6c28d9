use clap::CommandFactory as _;

use super::{Cli, CommandError, Ui};

/// Print a shell's completion script
#[derive(clap::Args)]
pub struct Args {
    shell: clap_complete::Shell,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    // Written to memory first, because the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut Cli::command(), "lodestar", &mut script);
    Ok(std::io::Write::write_all(ui.out(), &script)?)
}
