mod calibrate;
mod list;
mod new;
mod run;
mod sign;

use std::path::PathBuf;

use super::pinned::approvers_in_force;
use super::{CommandError, Exit, Ui};
use crate::core::approval::{Approver, Approvers};
use crate::core::config::packs::Store;
use crate::core::home::Home;
use crate::core::model::ActorId;
use crate::core::util::document::{Document, DocumentError};
use crate::harness::pack::{FIRST_PARTY, Pack, PackError, STARTERS};
use crate::packs::{Contents, Unpacked};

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

pub fn author(text: &str) -> Result<(ActorId, PathBuf), String> {
    let (name, file) = text.split_once('=').ok_or("write it as NAME=FILE, where FILE is a .pub file")?;
    Ok((name.parse().map_err(|error| format!("{error}"))?, file.into()))
}

/// Of two for one name, the later counts.
pub fn read_authors(keys: &[(ActorId, PathBuf)]) -> Result<Approvers, CommandError> {
    let read = |(name, file): &(ActorId, PathBuf)| {
        Ok(Approver::new(name.clone(), Document::read(file)?.text.try_into().map_err(PackError::Key)?))
    };
    Ok(Approvers(keys.iter().rev().map(read).collect::<Result<_, PackError>>()?))
}

/// The locked copy of a pack that has been added, or else a starter. Also says whether it is built in.
fn by_name(name: &str, home: &Home) -> Result<Option<(Pack, bool)>, CommandError> {
    for store in Store::all(home).iter().filter(|store| store.has(name)) {
        if let Some(lock) = store.lock(name)? {
            return Ok(Some((Unpacked::locked(store, &lock)?.pack, lock.is_starter())));
        }
    }
    let starter = || Unpacked::new(Contents::of_starter(name)?, &Approvers::default());
    Ok(STARTERS.contains(&name).then(starter).transpose()?.map(|unpacked| (unpacked.pack, true)))
}

impl AuthorArgs {
    fn load(&self, wanted: &str, home: &Home) -> Result<Pack, CommandError> {
        let mut authors = read_authors(&self.author_key)?;
        // A broken config must not keep a pack that has no need of it from loading.
        authors.0.extend(approvers_in_force(home, None).unwrap_or_default().0);
        let (pack, is_built_in) = match Pack::load(wanted, &authors) {
            Ok(pack) => (pack, FIRST_PARTY.contains(&wanted)),
            // A folder that is no pack does not hide one of the same name.
            Err(error @ (PackError::Unknown(_) | PackError::Document(DocumentError::Missing(_)))) => {
                by_name(wanted, home)?.ok_or(error)?
            }
            Err(error) => return Err(error.into()),
        };
        if self.require_signed && !is_built_in && pack.manifest.signature.is_none() {
            return Err(CommandError::new(
                Exit::Usage,
                format_args!("the pack {} is not signed", pack.name()),
            )
            .hint("its author signs it with `lodestar harness sign`"));
        }
        Ok(pack)
    }
}
