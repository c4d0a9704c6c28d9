use std::io;

use serde::Serialize;

use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::config::Project;
use crate::core::home::Home;
use crate::core::util::{files, text};
use crate::sandbox::caches;

/// Show, or clear, the packages that confined commands have downloaded
///
/// They are kept for each project, apart from your own caches, which this never touches.
#[derive(clap::Args)]
pub struct Args {
    /// Remove them, unless a running sandbox is using them
    #[arg(long)]
    clear: bool,
    /// Every project's, not only those of the working folder
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Kept {
    project: String,
    bytes: u64,
    /// With `--clear`, what a running sandbox kept from being removed.
    bytes_in_use: Option<u64>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let own = home.caches().join(Project::here(&home)?.key());
    let mut found = Vec::new();
    for store in files::list(&home.caches())?.iter().filter(|store| args.all || **store == own) {
        let (project, bytes) =
            (store.file_name().unwrap_or_default().display().to_string(), caches::size(store));
        let is_empty = args.clear.then(|| caches::clear(store)).transpose()?;
        let bytes_in_use = is_empty.map(|is_empty| if is_empty { 0 } else { caches::size(store) });
        found.extend((bytes > 0).then_some(Kept { project, bytes, bytes_in_use }));
    }
    Ok(ui.show(args.format, &found, |ui, found| list(ui, found))?)
}

fn list(ui: &mut Ui, found: &[Kept]) -> io::Result<()> {
    if found.is_empty() {
        return ui.line("No packages are kept.");
    }
    found.iter().try_for_each(|Kept { project, bytes, bytes_in_use }| match *bytes_in_use {
        None => ui.line(format_args!("{project}: {}", text::size(*bytes))),
        Some(0) => ui.line(format_args!("{project}: removed {}", text::size(*bytes))),
        Some(left) => ui.line(format_args!(
            "{project}: removed {}; a running sandbox is using {}",
            text::size(bytes.saturating_sub(left)),
            text::size(left)
        )),
    })
}
