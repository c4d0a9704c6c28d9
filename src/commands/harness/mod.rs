mod calibrate;
mod list;
mod new;
mod run;
mod sign;

use std::path::PathBuf;

use super::pinned::approvers_in_force;
use super::{CommandError, Exit, Ui};
use crate::core::approval::Approver;
use crate::core::home::Home;
use crate::core::model::ActorId;
use crate::core::util::document::Document;
use crate::harness::pack::{Pack, PackError};

#[derive(clap::Subcommand)]
pub enum Command {
    Run(run::Args),
    List(list::Args),
    New(new::Args),
    Sign(sign::Args),
    Calibrate(calibrate::Args),
}

pub fn run(ui: &mut Ui, command: Command) -> Result<(), CommandError> {
    match command {
        Command::Run(args) => run::run(ui, &args),
        Command::List(args) => list::run(ui, &args),
        Command::New(args) => new::run(ui, &args),
        Command::Sign(args) => sign::run(ui, &args),
        Command::Calibrate(args) => calibrate::run(ui, &args),
    }
}

/// Whose signature on a pack counts.
#[derive(clap::Args)]
struct AuthorArgs {
    /// Accept a pack that this author signed. Your pinned approvers are accepted too
    #[arg(long, value_name = "NAME=FILE", value_parser = author)]
    author_key: Vec<(ActorId, PathBuf)>,
    /// Refuse a pack that is not signed
    #[arg(long)]
    require_signed: bool,
}

fn author(text: &str) -> Result<(ActorId, PathBuf), String> {
    let (name, file) = text.split_once('=').ok_or("write it as NAME=FILE, where FILE is a .pub file")?;
    Ok((name.parse().map_err(|error| format!("{error}"))?, file.into()))
}

impl AuthorArgs {
    fn load(&self, wanted: &str, home: &Home) -> Result<Pack, CommandError> {
        // A broken config must not keep a pack that has no need of it from loading.
        let mut authors = approvers_in_force(home, None).unwrap_or_default();
        for (name, file) in &self.author_key {
            let key =
                Document::read(file).map_err(PackError::from)?.text.try_into().map_err(PackError::Key)?;
            authors.0.insert(0, Approver::new(name.clone(), key));
        }
        let pack = Pack::load(wanted, &authors)?;
        if self.require_signed && pack.root.is_some() && pack.manifest.signature.is_none() {
            return Err(CommandError::new(
                Exit::Usage,
                format_args!("the pack {} is not signed", pack.name()),
            )
            .hint("its author signs it with `lodestar harness sign`"));
        }
        Ok(pack)
    }
}
