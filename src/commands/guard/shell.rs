use std::os::unix::process::CommandExt as _;
use std::path::PathBuf;

use crate::commands::{CommandError, Exit};
use crate::core::config::Project;
use crate::core::home::Home;
use crate::hooks::prefix;

/// Start a server or a command for Claude Code. The script that `init` writes runs this
#[derive(clap::Args)]
pub struct Args {
    /// Lodestar's folder
    #[arg(long, value_name = "FOLDER")]
    home: PathBuf,
    /// Shell text
    line: String,
}

pub fn run(args: &Args) -> Result<(), CommandError> {
    let home = Home::new(&args.home, Home::from_env()?.user());
    // A command may be run from a folder that an earlier one has removed.
    let project = Project::here(&home).unwrap_or_else(|_| Project::around(home.user(), &home));
    let mut command = prefix::command(&args.line, &home, &project)
        .map_err(|why| CommandError::new(Exit::NotAuthorised, why))?;
    let error = command.exec();
    Err(CommandError::failed(format_args!("cannot start {}: {error}", command.get_program().display())))
}
