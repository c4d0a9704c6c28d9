//! `lodestar memory`: beliefs across sessions.

mod decisions;
mod export;
mod import;
mod list;
mod locate;
mod recall;
mod revise;
mod show;

use clap::Subcommand;

use super::{CommandError, Ui};
use crate::core::model::belief::{Position, Retrieval, Security, Truth};

#[derive(Subcommand)]
pub enum Command {
    List(list::Args),
    Show(show::Args),
    Recall(recall::Args),
    Decisions(decisions::Args),
    Import(import::Args),
    Export(export::Args),
    /// Vouch for a belief, so that agents are given it. This needs an approver's key
    Promote(revise::Args),
    /// Say that a belief is false
    Contradict(revise::Args),
    /// Keep a belief from every agent, and flag the decisions that rest on it
    Quarantine(revise::Args),
    /// Lift a suspicion or a quarantine. This needs an approver's key
    Clear(revise::Args),
    /// Keep a belief from every agent, without doubting it
    Hide(revise::Args),
    Move(revise::MoveArgs),
    /// Throw the index of beliefs away, and make it again from the logs
    Rebuild(locate::MemoryArgs),
}

pub fn run(ui: &mut Ui, command: Command) -> Result<(), CommandError> {
    match command {
        Command::List(args) => list::run(ui, &args),
        Command::Show(args) => show::run(ui, &args),
        Command::Recall(args) => recall::run(ui, &args),
        Command::Decisions(args) => decisions::run(ui, &args),
        Command::Import(args) => import::run(ui, &args),
        Command::Export(args) => export::run(ui, &args),
        Command::Promote(args) => revise::run(ui, &args, &revise::PROMOTED),
        Command::Contradict(args) => revise::run(ui, &args, &[Position::Truth(Truth::Contradicted)]),
        Command::Quarantine(args) => revise::run(ui, &args, &[Position::Security(Security::Quarantined)]),
        Command::Clear(args) => revise::run(ui, &args, &[Position::Security(Security::Clean)]),
        Command::Hide(args) => revise::run(ui, &args, &[Position::Retrieval(Retrieval::Hidden)]),
        Command::Move(args) => revise::run(ui, &args.belief, &[args.to]),
        Command::Rebuild(args) => locate::rebuild(ui, &args),
    }
}

/// A flag's value, by the word that the config and the log use for it.
fn word<T: serde::de::DeserializeOwned>(typed: &str) -> Result<T, String> {
    let word = typed.trim().to_lowercase().replace('-', "_");
    serde_json::from_value(word.into()).map_err(|error| error.to_string().replace("variant", "value"))
}

fn position(typed: &str) -> Result<Position, String> {
    word(typed).map_err(|_| {
        let all = crate::core::firewall::lifecycle::TRANSITIONS
            .iter()
            .flat_map(|row| row.from.iter().chain([&row.to]));
        let words: Vec<_> =
            all.collect::<std::collections::BTreeSet<_>>().iter().map(ToString::to_string).collect();
        format!("use one of {}", words.join(", "))
    })
}
