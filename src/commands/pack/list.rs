use serde::Serialize;

use super::preview;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::config::LayerKind;
use crate::core::config::packs::{Lock, Store};
use crate::core::home::Home;
use crate::core::model::{ActorId, Digest};
use crate::core::util::text::one_line;
use crate::harness::pack::STARTERS;

/// Show the packs in force, and check their locked copies
///
/// Exits 1 if one is damaged.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    format: JsonFlag,
}

/// Of a pack whose lock is damaged, only the name is known.
#[derive(Serialize)]
pub(super) struct Listed {
    name: String,
    /// Whether it is the machine's.
    system: bool,
    version: Option<String>,
    source: Option<String>,
    digest: Option<Digest>,
    author: Option<ActorId>,
    auto_update: bool,
    damage: Option<String>,
    /// Why the last update was not taken.
    update_failure: Option<String>,
    #[serde(skip)]
    lock: Option<Lock>,
}

impl Listed {
    pub fn of(store: &Store, name: &str) -> Self {
        let lock = store.lock(name).ok().flatten();
        Self {
            name: name.to_owned(),
            system: store.kind == LayerKind::Machine,
            version: lock.as_ref().map(|lock| lock.version.clone()),
            source: lock.as_ref().map(|lock| lock.source.clone()),
            digest: lock.as_ref().map(|lock| lock.digest),
            author: lock.as_ref().and_then(|lock| Some(lock.author.clone()?.0)),
            auto_update: lock.as_ref().is_some_and(|lock| lock.auto_update),
            damage: store.check(name).err().map(|error| error.to_string()),
            update_failure: store.update_failure(name),
            lock,
        }
    }

    fn row(&self) -> [String; 6] {
        let known = |text: Option<String>| text.unwrap_or_else(|| "unknown".to_owned());
        let scope = if self.system { "every user" } else { "you" };
        let updates = match &self.lock {
            Some(lock) if !lock.takes_updates() => "never",
            _ if self.system => "by root",
            _ if self.auto_update => "automatic",
            _ => "by hand",
        };
        let (author, source) = (known(self.lock.as_ref().map(preview::author)), known(self.source.clone()));
        [self.name.clone(), known(self.version.clone()), scope.into(), author, updates.into(), source]
    }
}

pub fn run(ui: &mut Ui, home: &Home, args: &Args) -> Result<(), CommandError> {
    let mut packs = Vec::new();
    for store in Store::all(home) {
        packs.extend(store.names()?.iter().map(|name| Listed::of(&store, name)));
    }
    ui.show(args.format, &packs, |ui, packs| {
        if packs.is_empty() {
            let starters = STARTERS.join(", ");
            return ui.line(format_args!(
                "No pack has been added. `lodestar pack add` has these built in: {starters}."
            ));
        }
        ui.table(["Pack", "Version", "For", "Author", "Updates", "Source"], packs.iter().map(Listed::row))?;
        ui.flush()?;
        for Listed { name, damage, update_failure, .. } in packs {
            let failure = update_failure.as_ref().map(|why| format!("`{name}` was not updated: {why}"));
            damage.iter().chain(&failure).for_each(|words| ui.warn(one_line(words)));
        }
        Ok(())
    })?;
    if packs.iter().any(|pack| pack.damage.is_some()) {
        Err(CommandError::quiet(Exit::Failed))
    } else {
        Ok(())
    }
}
