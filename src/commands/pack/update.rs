use serde::Serialize;

use super::add::check_approvers;
use super::{Change, preview};
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::config::packs::{Lock, Store};
use crate::core::home::Home;
use crate::core::util::text::one_line;
use crate::core::util::words;
use crate::packs::Candidate;

/// Take a later version of a pack, or mend a damaged copy
///
/// A version is taken only if the pack's author has signed it, it is later, and it passes its own probes.
/// Otherwise the locked copy goes on applying, and this exits 1.
#[derive(clap::Args)]
pub struct Args {
    /// The packs' names [default: all]
    names: Vec<String>,
    #[command(flatten)]
    change: Change,
    #[command(flatten)]
    format: JsonFlag,
}

words!(Outcome { Current = "current", Updated = "updated", Mended = "mended", Kept = "kept", Unsigned = "unsigned" });

#[derive(Serialize)]
struct Updated {
    name: String,
    outcome: Outcome,
    /// The one that is locked now.
    version: Option<String>,
    /// Why it was kept.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

pub fn run(ui: &mut Ui, home: &Home, args: &Args) -> Result<(), CommandError> {
    let store = args.change.store(home)?;
    args.names.iter().try_for_each(|name| args.change.store_with(home, name).map(drop))?;
    let mut all = Vec::new();
    for name in if args.names.is_empty() { store.names()? } else { args.names.clone() } {
        let (outcome, reason) = match args.update(ui, home, &store, &name) {
            Ok(outcome) => (outcome, None),
            Err(error) => (Outcome::Kept, Some(error.into_sentence())),
        };
        // Whoever may not write the store has been told so already.
        let _ = store.note_update(&name, reason.as_deref());
        let version = store.lock(&name).ok().flatten().map(|lock| lock.version);
        all.push(Updated { name, outcome, version, reason });
    }
    ui.show(args.format, &all, |ui, all| match all.as_slice() {
        [] => ui.line("There is no pack to update."),
        all => all.iter().try_for_each(|one| ui.line(one_line(&one.sentence()))),
    })?;
    if all.iter().any(|one| one.outcome == Outcome::Kept) {
        Err(CommandError::quiet(Exit::Failed))
    } else {
        Ok(())
    }
}

impl Args {
    fn update(&self, ui: &mut Ui, home: &Home, store: &Store, name: &str) -> Result<Outcome, CommandError> {
        let old = store.lock(name)?.ok_or_else(|| CommandError::failed("it was removed meanwhile"))?;
        // Mending changes no rule, so nobody is asked. If it cannot be done, a later version may still do.
        let mending =
            store.check(name).is_err().then(|| Candidate::again(store, &old, home)?.put(store, Some(&old)));
        match mending {
            Some(Ok(())) => Ok(Outcome::Mended),
            Some(Err(why)) => match self.follow(ui, home, store, &old) {
                Ok(Outcome::Updated) => Ok(Outcome::Updated),
                _ => Err(CommandError::from(why).hint("it is still damaged; remove it and add it again")),
            },
            None => self.follow(ui, home, store, &old),
        }
    }

    fn follow(&self, ui: &mut Ui, home: &Home, store: &Store, old: &Lock) -> Result<Outcome, CommandError> {
        if !old.takes_updates() {
            return Ok(Outcome::Unsigned);
        }
        let new = Candidate::after(old, home)?;
        if new.lock.digest == old.digest {
            return Ok(Outcome::Current);
        }
        new.check_follows(old, home)?;
        check_approvers(ui, home, store, &new)?;
        ui.preview(self.format, |ui| preview::show(ui, store, Some(old), &new))?;
        self.change.agree(ui, "Put this in force?")?;
        new.put(store, Some(old))?;
        Ok(Outcome::Updated)
    }
}

impl Updated {
    fn sentence(&self) -> String {
        let label = self.version.iter().fold(self.name.clone(), |name, version| format!("{name}@{version}"));
        match self.outcome {
            Outcome::Current => format!("{label} is up to date."),
            Outcome::Updated => format!("{label} is in force."),
            Outcome::Mended => format!("{label} is mended, and in force."),
            Outcome::Unsigned => {
                format!("{label} has no author to vouch for an update; to change it, add it again.")
            }
            Outcome::Kept => {
                format!("{label} stays as it is: {}", self.reason.as_deref().unwrap_or_default())
            }
        }
    }
}
