//! `init --system`. It writes nothing in any user's home, root's included.

use std::time::Duration;

use super::{Args, Outcome, changed, show};
use crate::commands::{CommandError, Exit, Ui, doctor, pack};
use crate::core::config::packs::Store;
use crate::core::home::Home;
use crate::core::util::files;
use crate::hooks::managed;
use crate::hooks::settings::App;
use crate::setup::doctor::{Standing, examine_machine};
use crate::setup::install::system::check_fit;
use crate::setup::install::{self, Confinement, Journal, Plan, Wiring};

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    if !rustix::process::geteuid().is_root() {
        return Err(CommandError::new(Exit::NotAuthorised, "`init --system` changes the whole machine")
            .hint("run it as root"));
    }
    let site = managed::site();
    install::create_public_folder(site.root())?;
    // Any user could hold a lock on the folder itself.
    let turn = site.root().join(".init");
    let _alone = install::lock(&turn, || ui.note("Waiting for another `lodestar init` to finish."))?;
    // That other may have removed it.
    install::create_public_folder(site.root())?;
    let done = if args.undo { undo(ui, args, &site) } else { install(ui, args, &site) };
    // It stays if it has anything in it.
    let _ = std::fs::remove_dir(turn).and_then(|()| std::fs::remove_dir(site.root()));
    done
}

fn install(ui: &mut Ui, args: &Args, site: &Home) -> Result<(), CommandError> {
    let program = install::lasting_program()?;
    check_fit(&program).map_err(|why| {
        CommandError::failed(format_args!("every user's hooks would run {}, and {why}", program.display()))
            .hint(format_args!(
                "run `install -m 755 {} /usr/local/bin/lodestar`, and use that",
                program.display()
            ))
    })?;
    let (mut journal, mut plan) = (Journal::read(site)?, Plan::for_everyone());
    // An image may get its clients later.
    let apps = args.clients.named_or(|_| true);
    let confinement = Confinement::plan_managed(&apps, args.wants_sandbox(), &mut journal, &mut plan)?;
    journal.choose_prompts(&apps, args.keeps_prompts());
    let wiring = Wiring {
        places: &site.places(),
        program: &program.to_string_lossy(),
        except: &[],
        hold: args.approval_timeout.map_or(install::DEFAULT_HOLD, Duration::from_millis),
    };
    for client in apps.iter().filter_map(|app| app.client()) {
        let app = App::Agent(client);
        wiring.plan_managed(client, confinement.covers(app), journal.answers(app), &mut plan)?;
    }
    plan.paths().try_for_each(check_fit).map_err(|why| {
        CommandError::failed(format_args!("{why}, so nothing was changed"))
            .hint("make root its owner, and let everyone else only read it")
    })?;

    let is_needed = confirm(ui, args, &plan)?;
    if let Some(source) = &args.pack {
        let yes = args.yes || !ui.can_prompt();
        journal.packs.insert(
            pack::add_to_machine(ui, &managed::home()?, source, &args.admission, yes, args.format)?.name,
        );
    }
    journal.apply(site, &plan)?;
    let outcome = Outcome { changed: changed(&plan), key: None, checks: examine_machine(&apps) };
    let has_problem = outcome.checks.iter().any(|check| check.standing == Standing::Problem);
    let has_pack = Store::of_machine(site).is_some_and(|store| !store.is_empty());
    ui.show(args.format, &outcome, |ui, outcome| {
        outcome.checks.iter().try_for_each(|check| doctor::show(ui, check))?;
        if !has_pack {
            ui.warn("no pack is pinned, so each user's own config sets the rules; `--pack SOURCE` pins one");
        }
        ui.line(match (has_problem, is_needed || args.pack.is_some()) {
            (true, _) => "The files are written, but not every client is governed.",
            (false, true) => {
                "Done, for every user; restart any agent that is running. `lodestar doctor` tries it as a user,\n\
                 and `lodestar init --system --undo` takes it back."
            }
            (false, false) => "Nothing to change.",
        })
    })?;
    if has_problem { Err(CommandError::quiet(Exit::Failed)) } else { Ok(()) }
}

fn undo(ui: &mut Ui, args: &Args, site: &Home) -> Result<(), CommandError> {
    let (mut journal, mut plan) = (Journal::read(site)?, Plan::for_everyone());
    journal.plan_undo(site.root(), &mut plan)?;
    let packs = journal.packs.clone();
    ui.preview(args.format, |ui| {
        packs.iter().try_for_each(|it| ui.line(format_args!("The pack {it} goes too.")))
    })?;
    let is_needed = confirm(ui, args, &plan)?;
    journal.apply(site, &plan)?;
    if let Some(store) = Store::of_machine(site) {
        packs.iter().try_for_each(|name| store.remove(name).map(drop))?;
        if store.names()?.is_empty() {
            let _ = std::fs::remove_dir_all(store.folder());
        }
    }
    files::remove(&site.install_journal())?;
    let outcome = Outcome { changed: changed(&plan), key: None, checks: Vec::new() };
    let sentence = match is_needed || !packs.is_empty() {
        true => "Undone. A user who has run `lodestar init` is still governed by that.",
        false => "Nothing to undo.",
    };
    Ok(ui.done(args.format, outcome, sentence)?)
}

/// Shows the changes, and says whether there are any. It asks only where there is a terminal.
fn confirm(ui: &mut Ui, args: &Args, plan: &Plan) -> Result<bool, CommandError> {
    let is_needed = plan.changes().next().is_some();
    ui.preview(args.format, |ui| show(ui, args, plan))?;
    if is_needed && ui.can_prompt() {
        args.confirm(ui)?;
    }
    Ok(is_needed)
}
