//! `lodestar memory`: beliefs across sessions.

mod decisions;
mod export;
mod import;
mod list;
pub(super) mod locate;
mod rebuild;
mod recall;
mod revise;
mod show;

use std::collections::BTreeSet;

use clap::Subcommand;

use super::words::OneOf;
use super::{CommandError, Ui};
use crate::core::firewall::memory::lifecycle::TRANSITIONS;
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
    Rebuild(rebuild::Args),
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
        Command::Rebuild(args) => rebuild::run(ui, &args),
    }
}

/// Every state that some move leads from or to.
fn position() -> OneOf<Position> {
    let all: BTreeSet<_> =
        TRANSITIONS.iter().flat_map(|row| row.from.iter().chain([&row.to])).copied().collect();
    OneOf::new(all, |position| match position {
        Position::Truth(truth) => truth.word(),
        Position::Retrieval(retrieval) => retrieval.word(),
        Position::Security(security) => security.word(),
        Position::Freshness(freshness) => freshness.word(),
    })
}
