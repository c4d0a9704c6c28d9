//! The rules in force, and the keys that can lift them.

use super::Notes;
use crate::core::approval::weak_keys;
use crate::core::config::packs::Store;
use crate::core::config::{ConfigError, Mode, Setup};
use crate::core::gate::Rulebook;
use crate::core::home::Home;
use crate::hooks::settings::find_program;
use crate::team::Team;

const UNTIL_MENDED: &str = "until this is put right, every call is refused";

pub fn check(setup: &Result<Setup, ConfigError>, notes: &mut Notes) {
    let setup = match setup {
        Ok(setup) => setup,
        Err(error) => return notes.problem(error, UNTIL_MENDED),
    };
    match (setup.config_path(), setup.config.mode) {
        (None, _) => notes.warning(setup.describe(), "`lodestar init` writes a config"),
        (_, Mode::Observe) => {
            notes.warning(setup.describe(), "remove `mode` from the config to enforce them")
        }
        (_, Mode::Enforce) => notes.ok(setup.describe()),
    }
    if let Some(kept) = setup.kept() {
        notes.warning(kept, "`lodestar policy trust` shows the change, or what is wrong with it");
    }
    if let Some(program) =
        setup.config.approvals.notify.first().filter(|program| find_program(program).is_none())
    {
        let next_step = "install it, change `approvals.notify`, or keep `lodestar approve watch` open";
        notes.warning(format_args!("`{program}` is not installed, so a hold is not announced"), next_step);
    }
}

/// Damage that stops calls has been told of with the rules.
pub fn check_packs(home: &Home, notes: &mut Notes) {
    for store in Store::all(home) {
        let names = store.names().unwrap_or_default();
        for pack in names.iter().filter_map(|name| store.load(name).ok()?) {
            let (name, label) = (&pack.name, pack.label());
            let whose = if store.flag().is_empty() { "" } else { " for every user" };
            match (store.check(name), store.update_failure(name)) {
                (Err(error), _) => {
                    notes.problem(error, "its rules still apply, but its probes cannot be run")
                }
                (_, Some(why)) => notes.warning(
                    format_args!("{label} is in force{whose}, and was not updated: {why}"),
                    &format!("`lodestar pack update {name}{}` tries again", store.flag()),
                ),
                _ => notes.ok(format_args!("{label} is in force{whose}, as it was locked")),
            }
        }
    }
}

/// The rules as the gate has them, unless they cannot be used.
pub fn check_book(setup: &Setup, notes: &mut Notes) -> Option<Rulebook> {
    Rulebook::new(setup).map_err(|error| notes.problem(error, UNTIL_MENDED)).ok()
}

pub fn check_team(setup: &Setup, notes: &mut Notes) {
    let Some(config) = setup.config.persistence.postgres() else { return };
    let team = match Team::of(config, &setup.home, Team::BRIEF) {
        Ok(team) => team,
        Err(error) => return notes.problem(error, UNTIL_MENDED),
    };
    let unchecked = setup.packs.naming_database().map(|pack| {
        format!("; {} names only a variable, so whether that is its team's database is unknown", pack.label())
    });
    match team.check() {
        Ok(()) => notes.ok(format_args!(
            "sessions are mirrored to {}{}",
            team.address,
            unchecked.unwrap_or_default()
        )),
        Err(error) => notes.warning(error, "calls go on, and are mirrored once this is put right"),
    }
    if let Some(exposure) = setup.config.persistence.exposure() {
        notes.warning(exposure, "run `lodestar team join`, and unset it");
    }
}

pub fn check_keys(setup: &Setup, book: &Rulebook, notes: &mut Notes) {
    if book.approvers.is_empty() {
        let next_step = "at a terminal, run `lodestar approve keygen --approver NAME --passphrase`";
        return notes.warning("no approver is pinned, so a held call cannot be granted", next_step);
    }
    notes.ok(format_args!("pinned: {}", book.approvers));
    for weak in weak_keys(&setup.home, &setup.places.project) {
        let add = if weak.is_exposed() { Notes::problem } else { Notes::warning };
        add(notes, weak.to_string(), &weak.remedy());
    }
}
