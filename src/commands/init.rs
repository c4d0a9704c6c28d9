use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::approve::NewKey;
use super::doctor::{self, ClientArgs};
use super::pinned::approvers_in_force;
use super::signer::SignerArgs;
use super::ui::JsonFlag;
use super::{CommandError, Ui, passphrase, progress, when};
use crate::core::config::{Accepted, CONFIG_FILE, Config, Project, Texts};
use crate::core::document::Document;
use crate::core::home::Home;
use crate::core::model::{ActorId, Digest};
use crate::core::scan::Scanner;
use crate::hooks::doctor::{Check, Standing, examine};
use crate::hooks::install::{self, Change, Journal, Plan, Wiring};
use crate::hooks::settings::App;

/// Wire up this project's agents: a key, a config, hooks, and their MCP servers wrapped
///
/// It shows every change first, and running it again changes nothing.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    clients: ClientArgs,
    /// Do not ask. A new key then has no passphrase
    #[arg(short, long)]
    yes: bool,
    /// How long a held call waits for a person: milliseconds, or with a unit [default: 2m]
    #[arg(long, value_name = "MS", value_parser = when::hold_ms)]
    approval_timeout: Option<u64>,
    /// Leave this MCP server unwrapped, such as a remote one that only lets certain clients log in
    #[arg(long, value_name = "SERVER")]
    except: Vec<String>,
    /// Put back the files that `init` changed. Keys and logs stay
    #[arg(long, conflicts_with_all = ["named", "approval_timeout", "except"])]
    undo: bool,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
struct Outcome<'a> {
    changed: Vec<&'a Path>,
    /// The approver's key, if one was made.
    key: Option<PathBuf>,
    checks: Vec<Check>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let project = Project::here(&home)?;
    let config = project.config.clone().unwrap_or_else(|| project.root.join(CONFIG_FILE));
    let accepted = Accepted::read(&home, &config)?.map(|accepted| accepted.texts);
    let init = Init { args, home, project, config, accepted };
    if args.undo { init.undo(ui) } else { init.install(ui) }
}

struct Init<'a> {
    args: &'a Args,
    home: Home,
    project: Project,
    config: PathBuf,
    accepted: Option<Texts>,
}

impl Init<'_> {
    fn install(&self, ui: &mut Ui) -> Result<(), CommandError> {
        let apps = self.args.clients.apps(&self.project.places(&self.home));
        let unaccepted = self.unaccepted()?;
        let (plan, config) = self.plan(&apps)?;
        let pinned = approvers_in_force(&self.home, Some(&self.config))?;
        let needs_key = config.approvals.authorized_keys.or_of_user(&self.home)?.is_empty();

        ui.preview(self.args.format, |ui| {
            if let Some(texts) = &unaccepted {
                ui.line("These rules came with the project, or were edited, and will be put in force:")?;
                super::policy::show_changes(ui, self.accepted.as_ref(), Some(texts))?;
            }
            show(ui, &plan)?;
            if needs_key { ui.line("No approver is pinned, so a key will be made for you.") } else { Ok(()) }
        })?;
        let is_needed = needs_key || unaccepted.is_some() || plan.changes().next().is_some();
        if is_needed {
            self.confirm(ui)?;
        }
        // What `init` itself writes loosens nothing, but rules that it found could.
        let consent = match &unaccepted {
            Some(texts) => self.args.signer.consent(&self.home, &pinned, "init", texts.digest())?,
            None => None,
        };
        let key = needs_key.then(|| self.make_key(ui)).transpose()?;
        Journal::read(&self.home)?.install(&self.home, &self.project.root, &plan)?;
        let texts = Texts::read(&self.config)?;
        if self.accepted.as_ref() != Some(&texts) {
            Accepted::save(&self.home, texts, consent)?;
        }
        let project = Project::here(&self.home)?;
        let checks = progress::during("Checking", || {
            examine(&self.home, &project, &apps, super::doctor::unknown_flag)
        });
        let outcome = Outcome { changed: changed(&plan), key, checks };
        Ok(ui.show(self.args.format, &outcome, |ui, outcome| sum_up(ui, &outcome.checks, is_needed))?)
    }

    /// The rules on disk, if they are not the ones that the user accepted.
    fn unaccepted(&self) -> Result<Option<Texts>, CommandError> {
        if !self.config.exists() {
            return Ok(None);
        }
        let texts = Texts::read(&self.config)?;
        texts.load(&self.home, &self.project.places(&self.home))?;
        Ok(Some(texts).filter(|texts| self.accepted.as_ref() != Some(texts)))
    }

    fn plan(&self, apps: &[App]) -> Result<(Plan, Config), CommandError> {
        let mut plan = Plan::default();
        // Deleting an accepted config loosens nothing, so it comes back as it was.
        for lost in self.accepted.iter().flat_map(Texts::documents).filter(|document| !document.path.exists())
        {
            plan.put(&lost.path, Some(lost.text.clone().into_bytes()))?;
        }
        install::plan_config(&mut plan, &self.config, self.args.approval_timeout)?;
        let config = Config::parse(&Document { path: self.config.clone(), text: plan.text(&self.config)? })?;
        let (places, program) = (self.project.places(&self.home), std::env::current_exe()?);
        let hold = Duration::from_millis(config.approval_timeout_ms);
        let wiring =
            Wiring { places: &places, program: &program.to_string_lossy(), except: &self.args.except, hold };
        apps.iter().try_for_each(|app| wiring.plan(*app, &mut plan))?;
        Ok((plan, config))
    }

    fn confirm(&self, ui: &mut Ui) -> Result<(), CommandError> {
        let is_agreed = self.args.yes || ui.confirm("Make these changes?")?;
        if is_agreed { Ok(()) } else { Err(CommandError::failed("nothing was changed")) }
    }

    fn make_key(&self, ui: &mut Ui) -> Result<PathBuf, CommandError> {
        let user = || ActorId::lossy(&std::env::var("USER").unwrap_or_else(|_| "approver".to_owned()));
        let name = self.args.signer.approver.clone().unwrap_or_else(user);
        let passphrase = if !self.args.yes && ui.can_prompt() {
            ui.note("A passphrase keeps code that the agent writes from approving its own calls.");
            passphrase::choose()?
        } else {
            None
        };
        let file = NewKey::generate(name.clone(), passphrase).save_and_pin(&self.home, None)?;
        let made = format!("Made {} and pinned it for the approver `{name}`.", file.display());
        ui.preview(self.args.format, |ui| ui.line(made))?;
        Ok(file)
    }

    fn undo(&self, ui: &mut Ui) -> Result<(), CommandError> {
        let mut journal = Journal::read(&self.home)?;
        let plan = journal.plan_undo(&self.project.root)?;
        let is_needed = plan.changes().next().is_some();
        if is_needed {
            ui.preview(self.args.format, |ui| show(ui, &plan))?;
            self.confirm(ui)?;
        }
        let subject = Digest::of(self.project.root.as_os_str().as_encoded_bytes());
        let pinned = approvers_in_force(&self.home, Some(&self.config))?;
        let consent = self.args.signer.consent(&self.home, &pinned, "init --undo", subject)?;
        let was_in_force = self.accepted.as_ref().is_some_and(Texts::is_current);
        journal.undo(&self.home, &plan)?;
        if !self.config.exists() {
            Accepted::forget(&self.home, &self.config)?;
        } else if was_in_force {
            Accepted::save(&self.home, Texts::read(&self.config)?, consent)?;
        }
        let outcome = Outcome { changed: changed(&plan), key: None, checks: Vec::new() };
        let sentence = if is_needed { "Undone. Keys and logs were kept." } else { "Nothing to undo." };
        Ok(ui.done(self.args.format, outcome, sentence)?)
    }
}

fn show(ui: &mut Ui, plan: &Plan) -> io::Result<()> {
    plan.changes().try_for_each(|(path, change)| {
        let [old, new] = [&change.old, &change.new].map(|bytes| Change::text(bytes.as_deref()));
        // A server's credentials often stand beside its command line.
        let scanner = Scanner::shipped();
        ui.diff(&path.display().to_string(), &scanner.redact_text(&old), &scanner.redact_text(&new))
    })
}

fn changed(plan: &Plan) -> Vec<&Path> {
    plan.changes().map(|(path, _)| path).collect()
}

fn sum_up(ui: &mut Ui, checks: &[Check], has_changed: bool) -> io::Result<()> {
    let mut news =
        checks.iter().filter(|check| check.standing != Standing::Note || check.next_step.is_some());
    news.try_for_each(|check| doctor::show(ui, check))?;
    ui.line(if has_changed {
        "Done; restart any agent that is running. `lodestar approve watch` shows held calls,\n\
         `lodestar report` what an agent did, and `lodestar init --undo` takes this back."
    } else {
        "Nothing to change."
    })
}
