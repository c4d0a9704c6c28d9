mod system;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;

use super::approve::NewKey;
use super::doctor::{self, ClientArgs};
use super::pack::Admission;
use super::pinned::approvers_in_force;
use super::signer::SignerArgs;
use super::ui::JsonFlag;
use super::{CommandError, Exit, Ui, passphrase, progress, when};
use crate::core::config::{Accepted, CONFIG_FILE, Config, Project, Texts};
use crate::core::home::Home;
use crate::core::model::{ActorId, Digest};
use crate::core::scan::Scanner;
use crate::core::util::document::Document;
use crate::core::util::text::one_line;
use crate::hooks::managed;
use crate::hooks::prompts::Answers;
use crate::hooks::settings::App;
use crate::setup::doctor::{Check, Standing, damaged, examine};
use crate::setup::install::{self, Change, Confinement, Journal, Plan, Removal, Wiring};

/// Govern your agents in every folder: a key, a config, hooks, a sandbox, and your MCP servers wrapped
///
/// Run it once, anywhere. It shows every change first, and running it again mends what is broken.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("pinning")
    .args(["author_key", "allow_unsigned", "auto_update", "registry"])
    .multiple(true)
    .requires("pack"))]
pub struct Args {
    #[command(flatten)]
    clients: ClientArgs,
    /// Do not ask. A new key then has no passphrase, so it is made only if commands are confined
    #[arg(short, long)]
    yes: bool,
    /// Show the whole text of each new file too, and not only its name
    #[arg(long)]
    diff: bool,
    /// Also give this project a config that is fit to commit, or accept the one that it has
    #[arg(long)]
    project: bool,
    /// As root, for every user: put the hooks in the clients' managed settings. It asks only at a terminal
    #[arg(long, conflicts_with_all = ["project", "except", "approver", "key"])]
    system: bool,
    /// With --system, pin this pack for the machine: a path, git:URL#REV or npm:NAME@VERSION
    #[arg(long, value_name = "SOURCE", requires = "system", conflicts_with = "undo")]
    pack: Option<String>,
    #[command(flatten)]
    admission: Admission,
    /// How long a held call waits for a person: milliseconds, or with a unit [default: 2m]
    #[arg(long, value_name = "MS", value_parser = when::hold_ms)]
    approval_timeout: Option<u64>,
    /// Do not wrap this MCP server, now or later
    #[arg(long, value_name = "SERVER")]
    except: Vec<String>,
    /// Leave the agents' commands out of the sandbox, now and later. Their calls are still judged
    #[arg(long)]
    no_sandbox: bool,
    /// Take back an earlier --no-sandbox. With --system, confine commands without trying the sandbox here
    #[arg(long, conflicts_with = "no_sandbox")]
    sandbox: bool,
    /// Let the agents go on asking about every call that you have not signed, now and later
    #[arg(long)]
    keep_prompts: bool,
    /// Take back an earlier --keep-prompts
    #[arg(long, conflicts_with = "keep_prompts")]
    answer_prompts: bool,
    /// Put back the files that `init` changed, so that no folder is governed. Keys and logs stay
    #[arg(long, conflicts_with_all = ["named", "approval_timeout", "except", "project", "sandbox", "no_sandbox", "keep_prompts", "answer_prompts"])]
    undo: bool,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    format: JsonFlag,
}

impl Args {
    fn wants_sandbox(&self) -> Option<bool> {
        self.sandbox.then_some(true).or(self.no_sandbox.then_some(false))
    }

    fn keeps_prompts(&self) -> Option<bool> {
        self.keep_prompts.then_some(true).or(self.answer_prompts.then_some(false))
    }

    fn confirm(&self, ui: &mut Ui) -> Result<(), CommandError> {
        let is_agreed = self.yes || ui.confirm("Make these changes?")?;
        if is_agreed { Ok(()) } else { Err(CommandError::failed("nothing was changed")) }
    }
}

#[derive(Serialize)]
struct Outcome<'a> {
    changed: Vec<&'a Path>,
    /// The approver's key, if one was made.
    key: Option<PathBuf>,
    checks: Vec<Check>,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    if args.system {
        return system::run(ui, args);
    }
    let home = Home::from_env()?;
    let _alone = install::lock(home.root(), || ui.note("Waiting for another `lodestar init` to finish."))?;
    let has_mended = mend(ui, &home)?;
    let init = Init { args, project: Project::here(&home)?, home };
    if args.undo { init.undo(ui) } else { init.install(ui, has_mended) }
}

fn mend(ui: &mut Ui, home: &Home) -> Result<bool, CommandError> {
    let all = damaged(home);
    for damage in &all {
        let (kept, path) = (damage.mend(home)?, damage.path.display());
        ui.note(format_args!("{path} was damaged, and is now {}; {}.", kept.display(), damage.loss));
    }
    Ok(!all.is_empty())
}

struct Init<'a> {
    args: &'a Args,
    home: Home,
    project: Project,
}

/// A config that `init` leaves in force.
struct ConfigInForce {
    path: PathBuf,
    accepted: Option<Texts>,
    /// What is on disk, if the user has not accepted that.
    unaccepted: Option<Texts>,
}

impl Init<'_> {
    fn install(&self, ui: &mut Ui, has_mended: bool) -> Result<(), CommandError> {
        let (mut journal, mut plan) = (Journal::read(&self.home)?, Plan::default());
        journal.except.extend(self.args.except.iter().cloned());
        let places = self.project.places(&self.home);
        let removal = Removal::plan(&self.home, &places, &mut journal, &mut plan)?;
        let named = self.args.clients.apps(&places);
        let is_wanted = |app: &App| named.contains(app) || removal.apps.contains(app);
        let apps: Vec<_> = App::ALL.into_iter().filter(is_wanted).collect();
        let rules = self.rules()?;
        let choice = self.args.wants_sandbox();
        let confinement = Confinement::plan(&apps, choice, &self.home, &mut journal, &mut plan)?;
        journal.choose_prompts(&apps, self.args.keeps_prompts());
        let config = self.plan(&mut plan, (&apps, &confinement), &journal, &rules)?;
        let lacks_key = config.approvals.authorized_keys.or_of_user(&self.home)?.is_empty();
        let can_ask = !self.args.yes && ui.can_prompt();
        let needs_key = lacks_key && (can_ask || confinement.is_whole);

        ui.preview(self.args.format, |ui| preview(ui, self.args, &rules, &plan, &removal, needs_key))?;
        let starts_answering = |app: &&App| {
            app.client()
                .is_some_and(|it| it.takes_answers() && install::answers(it, &places) != Some(Answers::Safe))
                && journal.answers(**app) == Answers::Safe
        };
        let answered: Vec<_> = apps.iter().filter(starts_answering).map(|app| app.name()).collect();
        if !answered.is_empty() {
            let said = format!(
                "In {}, Lodestar will answer the client's own prompts for confined commands, reads and edits \
                 that can be undone. Your own ask and deny rules stand. `--keep-prompts` leaves those prompts on.",
                answered.join(", ")
            );
            ui.preview(self.args.format, |ui| ui.line(said))?;
        }
        for client in &confinement.ended {
            ui.warn(format_args!("{client}'s commands will no longer be confined"));
        }
        let is_needed = needs_key
            || rules.iter().any(|rules| rules.unaccepted.is_some())
            || !removal.logs.is_empty()
            || plan.changes().next().is_some();
        if is_needed {
            self.args.confirm(ui)?;
        }
        // What `init` itself writes loosens nothing, but rules that it found could.
        let mut consents = Vec::new();
        for ConfigInForce { path, unaccepted, .. } in &rules {
            let pinned = approvers_in_force(&self.home, Some(path))?;
            let sign = |texts: &Texts| self.args.signer.consent(&self.home, &pinned, "init", texts.digest());
            consents.push(unaccepted.as_ref().map(sign).transpose()?.flatten());
        }
        if !confinement.ended.is_empty() {
            self.consent_to_loosen("init --no-sandbox")?;
        }
        let key = needs_key.then(|| self.make_key(ui, can_ask, confinement.is_whole)).transpose()?.flatten();
        if lacks_key && key.is_none() {
            ui.warn(
                "no key was made: a command that is not confined could read one that has no passphrase, and \
                 sign as you. At a terminal, run `lodestar approve keygen --approver NAME --passphrase`",
            );
        }
        removal.move_logs(&self.home)?;
        self.apply(journal, &plan)?;
        for (ConfigInForce { path, accepted, .. }, consent) in rules.iter().zip(consents) {
            let texts = Texts::read(path)?;
            if accepted.as_ref() != Some(&texts) {
                Accepted::save(&self.home, &self.project.identity, texts, consent)?;
            }
        }
        if can_ask && !self.args.format.json {
            super::policy::offer_grades(ui, &apps, &self.args.signer)?;
        }
        let project = Project::here(&self.home)?;
        let checks = progress::during("Checking", || {
            examine(&self.home, &project, &apps, super::doctor::unknown_flag)
        });
        let outcome = Outcome { changed: changed(&plan), key, checks };
        let has_changed = is_needed || has_mended;
        Ok(ui.show(self.args.format, &outcome, |ui, outcome| sum_up(ui, &outcome.checks, has_changed))?)
    }

    /// The user's config and, with `--project`, the project's.
    fn rules(&self) -> Result<Vec<ConfigInForce>, CommandError> {
        let of_project = self.args.project.then(|| self.project_config()).transpose()?;
        let read = |path: PathBuf| {
            let accepted = Accepted::find(&self.home, &self.project.identity, &path)?.map(|it| it.texts);
            let found = path.exists().then(|| Texts::read(&path)).transpose().map_err(|error| {
                let or_else =
                    if accepted.is_some() { "put back as you last accepted it" } else { "written anew" };
                CommandError::from(error).hint(format_args!("correct it, or delete it to have it {or_else}"))
            })?;
            let unaccepted = found.filter(|texts| accepted.as_ref() != Some(texts));
            unaccepted.iter().try_for_each(|it| it.check(&self.home, &self.project.places(&self.home)))?;
            Ok(ConfigInForce { path, accepted, unaccepted })
        };
        [self.home.config()].into_iter().chain(of_project).map(read).collect()
    }

    fn project_config(&self) -> Result<PathBuf, CommandError> {
        let root = &self.project.root;
        if self.home.user().starts_with(root) {
            return Err(CommandError::new(Exit::Usage, format_args!("{} is not a project", root.display()))
                .hint("run this in the project's folder"));
        }
        let own = self.project.config.clone().filter(|config| config.starts_with(root));
        Ok(own.unwrap_or_else(|| root.join(CONFIG_FILE)))
    }

    /// Returns the user's config as it is to be.
    fn plan(
        &self,
        plan: &mut Plan,
        (apps, confinement): (&[App], &Confinement),
        journal: &Journal,
        rules: &[ConfigInForce],
    ) -> Result<Config, CommandError> {
        // Deleting an accepted config loosens nothing, so it comes back as it was.
        let accepted = rules.iter().flat_map(|rules| &rules.accepted).flat_map(Texts::documents);
        for lost in accepted.filter(|document| !document.path.exists()) {
            plan.restore(&lost.path, Some(lost.text.clone().into_bytes()))?;
        }
        let path = self.home.config();
        install::plan_config(plan, &path, self.args.approval_timeout)?;
        rules.iter().skip(1).try_for_each(|rules| install::plan_project_config(plan, &rules.path))?;
        let config = Config::parse(&Document { text: plan.text(&path)?, path })?;
        let program = install::lasting_program()?;
        let wiring = Wiring {
            places: &self.home.places(),
            program: &program.to_string_lossy(),
            except: &journal.except.iter().cloned().collect::<Vec<_>>(),
            hold: Duration::from_millis(config.approval_timeout_ms),
        };
        apps.iter()
            .try_for_each(|app| wiring.plan(*app, confinement.covers(*app), journal.answers(*app), plan))?;
        Ok(config)
    }

    /// Makes the changes. A config that was in force and is put back as it was stays in force.
    fn apply(&self, journal: Journal, plan: &Plan) -> Result<(), CommandError> {
        let mut configs = Vec::new();
        for (path, _) in plan.changes().filter(|(_, change)| !change.is_wired()) {
            let accepted = Accepted::read(&self.home, path)?.filter(|accepted| accepted.texts.is_current());
            configs.extend(accepted.map(|accepted| (path, accepted.consent)));
        }
        journal.apply(&self.home, plan)?;
        for (path, consent) in configs {
            let project = Project::around(path.ancestors().nth(2).unwrap_or(path), &self.home).identity;
            match path.exists() {
                true => Accepted::save(&self.home, &project, Texts::read(path)?, consent)?,
                false => Accepted::forget(&self.home, &project, path)?,
            }
        }
        Ok(())
    }

    /// Makes none without a passphrase, unless it `is_out_of_reach` of every command.
    fn make_key(
        &self,
        ui: &mut Ui,
        can_ask: bool,
        is_out_of_reach: bool,
    ) -> Result<Option<PathBuf>, CommandError> {
        let user = || ActorId::lossy(&std::env::var("USER").unwrap_or_else(|_| "approver".to_owned()));
        let name = self.args.signer.approver.clone().unwrap_or_else(user);
        let passphrase = if can_ask {
            ui.note(match is_out_of_reach {
                true => "A passphrase keeps programs outside the sandbox, such as MCP servers, from signing as you.",
                false => "Not every agent's commands are confined, so no key is made without a passphrase.",
            });
            passphrase::choose()?
        } else {
            None
        };
        if passphrase.is_none() && !is_out_of_reach {
            return Ok(None);
        }
        let file = NewKey::generate(name.clone(), passphrase).save_and_pin(&self.home, None)?;
        let made = format!("Made {} and pinned it for the approver `{name}`.", file.display());
        ui.preview(self.args.format, |ui| ui.line(made))?;
        Ok(Some(file))
    }

    fn consent_to_loosen(&self, how: &str) -> Result<(), CommandError> {
        let pinned = approvers_in_force(&self.home, Some(&self.home.config()))?;
        self.args.signer.consent(&self.home, &pinned, how, Digest::default()).map(drop)
    }

    fn undo(&self, ui: &mut Ui) -> Result<(), CommandError> {
        let (mut journal, mut plan) = (Journal::read(&self.home)?, Plan::default());
        journal.plan_undo(&self.project.root, &mut plan)?;
        let is_needed = plan.changes().next().is_some();
        if is_needed {
            ui.preview(self.args.format, |ui| show(ui, self.args, &plan))?;
            self.args.confirm(ui)?;
        }
        self.consent_to_loosen("init --undo")?;
        self.apply(journal, &plan)?;
        let outcome = Outcome { changed: changed(&plan), key: None, checks: Vec::new() };
        let sentence = if is_needed { "Undone. Keys and logs were kept." } else { "Nothing to undo." };
        let clients = App::ALL.into_iter().filter_map(App::client);
        let kept: Vec<_> =
            clients.filter(|it| managed::installed(*it).is_some()).map(|it| it.name()).collect();
        if !kept.is_empty() {
            ui.warn(format_args!(
                "{} stay governed by the hooks that an administrator installed",
                kept.join(", ")
            ));
        }
        Ok(ui.done(self.args.format, outcome, sentence)?)
    }
}

fn preview(
    ui: &mut Ui,
    args: &Args,
    rules: &[ConfigInForce],
    plan: &Plan,
    removal: &Removal,
    needs_key: bool,
) -> io::Result<()> {
    for ConfigInForce { accepted, unaccepted, .. } in rules.iter().filter(|rules| rules.unaccepted.is_some())
    {
        ui.line("These rules have not been accepted, and will be put in force:")?;
        super::policy::show_changes(ui, accepted.as_ref(), unaccepted.as_ref())?;
    }
    show(ui, args, plan)?;
    for (from, to) in &removal.logs {
        ui.line(format_args!("The logs in {} move to {}, and a link stays.", from.display(), to.display()))?;
    }
    if !removal.apps.is_empty() {
        ui.line("Where git tracks a project's file that changes here, commit the change.")?;
    }
    removal.failures.iter().for_each(|why| ui.warn(format_args!("a file keeps Lodestar's lines: {why}")));
    if needs_key { ui.line("No approver is pinned, so a key will be made for you.") } else { Ok(()) }
}

/// Whole files of Lodestar's would bury the changes to the user's own.
fn show(ui: &mut Ui, args: &Args, plan: &Plan) -> io::Result<()> {
    let (edited, whole): (Vec<_>, Vec<_>) =
        plan.changes().partition(|(_, change)| args.diff || (change.old.is_some() && change.new.is_some()));
    edited.into_iter().try_for_each(|(path, change)| {
        let [old, new] = [&change.old, &change.new].map(|bytes| Change::text(bytes.as_deref()));
        // A server's credentials often stand beside its command line.
        let scanner = Scanner::shipped();
        ui.diff(&path.display().to_string(), &scanner.redact_text(&old), &scanner.redact_text(&new))
    })?;
    whole.into_iter().try_for_each(|(path, change)| {
        let verb = if change.new.is_some() { "create" } else { "remove" };
        ui.line(format_args!("{verb} {}", one_line(&path.to_string_lossy())))
    })
}

fn changed(plan: &Plan) -> Vec<&Path> {
    plan.changes().map(|(path, _)| path).collect()
}

fn sum_up(ui: &mut Ui, checks: &[Check], has_changed: bool) -> io::Result<()> {
    let mut news =
        checks.iter().filter(|check| check.standing != Standing::Note || check.next_step.is_some());
    news.try_for_each(|check| doctor::show(ui, check))?;
    ui.line(if has_changed && checks.iter().any(|check| check.standing == Standing::Problem) {
        "The changes are made, but each problem above needs mending. `lodestar doctor` checks again, and\n\
         `lodestar init --undo` takes this back."
    } else if has_changed {
        "Done, for every folder; restart any agent that is running. `lodestar approve watch` shows held\n\
         calls, `lodestar report` what an agent did, and `lodestar init --undo` takes this back."
    } else {
        "Nothing to change."
    })
}
