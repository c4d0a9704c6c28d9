use std::io;
use std::path::{Path, PathBuf};

use clap::{Command, CommandFactory as _};
use clap_mangen::Man;

use super::{Cli, CommandError, Exit, Ui};
use crate::core::util::files::At as _;
use crate::core::util::text::count;

/// Install the man pages, or print one
///
/// With --install they go to share/man/man1 beside the folder that has this program, where `man`
/// looks for the pages of whatever is on the PATH.
#[derive(clap::Args)]
pub struct Args {
    /// The command whose page to print as roff, such as `log export`
    #[arg(value_name = "COMMAND", conflicts_with_all = ["install", "out"])]
    words: Vec<String>,
    /// Install every page
    #[arg(long, conflicts_with = "out")]
    install: bool,
    /// Write every page to this folder
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    let Some(folder) = args.install.then(beside_the_program).transpose()?.or(args.out.clone()) else {
        let command = args.words.iter().try_fold(&cli, |command, word| command.find_subcommand(word));
        let unknown = || format!("there is no command `{}`", args.words.join(" "));
        page(command.ok_or_else(|| CommandError::new(Exit::NotFound, unknown()))?).render(ui.out())?;
        if ui.is_terminal() {
            ui.note("That is roff. `lodestar man --install` lets `man lodestar` show it.");
        }
        return Ok(());
    };
    let written = std::fs::create_dir_all(&folder).and_then(|()| write_all(&cli, &folder));
    let pages = written.at("write in", &folder).map_err(|error| {
        CommandError::from(error).hint("name a folder that you can write to: `--out ~/.local/share/man/man1`")
    })?;
    Ok(ui.line(format_args!("Wrote {} to {}.", count(pages, "page"), folder.display()))?)
}

fn beside_the_program() -> io::Result<PathBuf> {
    let program = std::env::current_exe()?;
    Ok(program.ancestors().nth(2).unwrap_or(Path::new("/")).join("share/man/man1"))
}

fn page(command: &Command) -> Man {
    Man::new(command.clone()).source(concat!("lodestar ", env!("CARGO_PKG_VERSION"))).manual("Lodestar")
}

/// Returns how many pages there were.
fn write_all(command: &Command, folder: &Path) -> io::Result<usize> {
    page(command).generate_to(folder)?;
    let shown = command.get_subcommands().filter(|sub| !sub.is_hide_set());
    Ok(1 + shown.map(|sub| write_all(sub, folder)).sum::<io::Result<usize>>()?)
}
