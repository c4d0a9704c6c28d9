mod answer;
mod inbox;
mod keyboard;
mod keygen;
mod list;
mod lookup;
mod passkey;
mod preview;
pub(super) mod prompt;
mod push;
mod request;
mod revoke;
mod show;
pub(super) mod standing;
mod vouch;
mod watch;

pub use keygen::NewKey;

use super::{CommandError, Ui};
use answer::Resolved;

#[derive(clap::Subcommand)]
pub enum Command {
    Keygen(keygen::Args),
    List(list::Args),
    Show(show::Args),
    /// Let a held call run: once, for a while, or with all of its class
    Grant(answer::GrantArgs),
    /// Refuse a held call
    Deny(answer::Args),
    Watch(watch::Args),
    Vouch(vouch::VouchArgs),
    Clear(vouch::ClearArgs),
    Revoke(revoke::Args),
}

pub fn run(ui: &mut Ui, command: Command) -> Result<(), CommandError> {
    match command {
        Command::Keygen(args) => keygen::run(ui, &args),
        Command::List(args) => list::run(ui, &args),
        Command::Show(args) => show::run(ui, &args),
        Command::Grant(args) => answer::run(ui, &args.answer, args.ruling()?),
        Command::Deny(args) => answer::run(ui, &args, Resolved::Deny),
        Command::Vouch(args) => vouch::vouch(ui, &args),
        Command::Clear(args) => vouch::clear(ui, &args),
        Command::Revoke(args) => revoke::run(ui, &args),
        Command::Watch(args) => watch::run(ui, &args),
    }
}
