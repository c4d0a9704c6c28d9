mod add;
mod list;
mod preview;
mod remove;
mod update;

pub use add::{Admission, add_to_machine};

use super::pinned::approvers_on_file;
use super::signer::SignerArgs;
use super::{CommandError, Exit, Ui};
use crate::core::approval::Consent;
use crate::core::approval::signing::Signed;
use crate::core::config::packs::Store;
use crate::core::config::{LayerKind, users_approvers};
use crate::core::home::Home;
use crate::core::model::Digest;
use crate::core::util::text::one_line;

#[derive(clap::Subcommand)]
pub enum Command {
    Add(add::Args),
    List(list::Args),
    Update(update::Args),
    Remove(remove::Args),
}

pub fn run(ui: &mut Ui, command: Command) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    match command {
        Command::Add(args) => add::run(ui, &home, &args),
        Command::List(args) => list::run(ui, &home, &args),
        Command::Update(args) => update::run(ui, &home, &args),
        Command::Remove(args) => remove::run(ui, &home, &args),
    }
}

/// The flags of every command that changes a store.
#[derive(clap::Args)]
struct Change {
    /// The machine's packs, which apply to every user. It needs root
    #[arg(long)]
    system: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
}

impl Change {
    /// Fails at once if it may not be written.
    fn store(&self, home: &Home) -> Result<Store, CommandError> {
        let Some(store) = Store::of_machine(home).filter(|_| self.system) else {
            return Ok(Store::of_user(home));
        };
        let nearest = store.folder().ancestors().find(|folder| folder.exists());
        if nearest.is_some_and(|folder| rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_ok()) {
            return Ok(store);
        }
        let fact = format!("you may not change {}", store.folder().display());
        Err(CommandError::new(Exit::NotAuthorised, fact).hint("run it as root, or leave out `--system`"))
    }

    /// The store, which must have the pack.
    fn store_with(&self, home: &Home, name: &str) -> Result<Store, CommandError> {
        let store = self.store(home)?;
        if store.has(name) {
            return Ok(store);
        }
        let missing =
            |fact: &str| CommandError::new(Exit::NotFound, format_args!("`{}` {fact}", one_line(name)));
        Err(match Store::all(home).iter().any(|other| other.has(name)) {
            true if self.system => missing("is one of your own packs").hint("leave out `--system`"),
            true => missing("is one of the machine's packs").hint("as root, add `--system`"),
            false => missing("has not been added").hint("`lodestar pack list` shows the packs"),
        })
    }

    /// Rules from elsewhere are never taken up for want of somebody to ask.
    fn agree(&self, ui: &mut Ui, question: &str) -> Result<(), CommandError> {
        if !self.yes && !ui.can_prompt() {
            let fact = "there is no terminal to ask on, so nothing was changed";
            return Err(CommandError::new(Exit::Usage, fact).hint("add `--yes`"));
        }
        if self.yes || ui.confirm(question)? {
            Ok(())
        } else {
            Err(CommandError::failed("nothing was changed"))
        }
    }
}

/// A pinned approver's signature on a change to the user's packs. The machine's need root instead.
fn consent(
    signer: &SignerArgs,
    home: &Home,
    store: &Store,
    act: &str,
    subject: Digest,
) -> Result<Option<Signed<Consent>>, CommandError> {
    if store.kind == LayerKind::Machine {
        return Ok(None);
    }
    // Packs apply in every folder, so a project's approvers count only where the user has none.
    let own = users_approvers(home)?;
    let pinned = if own.is_empty() { approvers_on_file(home, None)? } else { own };
    signer.consent(home, &pinned, act, subject)
}
