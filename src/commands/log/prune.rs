use std::io;
use std::path::Path;

use serde::Serialize;

use crate::commands::logs::LogArgs;
use crate::commands::pinned::approvers_on_file;
use crate::commands::progress::Progress;
use crate::commands::signer::SignerArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui, when};
use crate::core::approval::Approvers;
use crate::core::config::{Project, Setup};
use crate::core::home::Home;
use crate::core::log::event::{Removed, RulesApplied};
use crate::core::log::{self, LogError, Logs, Place};
use crate::core::model::{ProjectId, ScopeLevel, SessionId, Time};
use crate::core::util::paths;
use crate::core::util::text::{self, count};
use crate::prune::{Asker, Plan, Retention, Spared, Status, Terms};

/// Remove old sessions, keeping their beliefs and a record of what went
///
/// It lists them and asks first. Once an approver is pinned, it needs their key.
#[derive(clap::Args)]
pub struct Args {
    /// Sessions with no record since then: `90d`, `12h`, or a date and time in UTC
    #[arg(long, value_name = "WHEN", value_parser = cutoff, required_unless_present = "to_bound")]
    older_than: Option<Time>,
    /// Do now, without asking, what the config's `logs` has done once a day
    #[arg(long, conflicts_with_all = ["older_than", "include_damaged", "dry_run"])]
    to_bound: bool,
    #[arg(long, hide = true, requires = "to_bound")]
    resumed: Option<SessionId>,
    /// Every project's sessions, not only those of the working folder
    #[arg(long)]
    all: bool,
    /// Also remove sessions that fail verification. Their faults go on record
    #[arg(long)]
    include_damaged: bool,
    /// List them, and remove nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Default, Serialize)]
struct Outcome {
    dry_run: bool,
    removed: Vec<InProject<Removed>>,
    kept: Vec<InProject<Spared>>,
}

#[derive(Serialize)]
struct InProject<T> {
    project: ProjectId,
    #[serde(flatten)]
    session: T,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let Some(cutoff) = args.older_than else { return to_bound(ui, args, &home) };
    let plan = |memory| args.plan(memory, &home, Asker::Person, cutoff);
    let plans = args.projects(&home)?.into_iter().map(plan).collect::<Result<Vec<_>, _>>()?;
    let mut listed = Outcome { dry_run: true, ..Outcome::default() };
    for (plan, _) in &plans {
        listed.add(plan, plan.doomed.iter().map(|doomed| doomed.removed.clone()).collect());
    }
    if args.dry_run {
        return Ok(
            ui.show(args.format, &listed, |ui, listed| listed.list(ui).and_then(|()| listed.sum_up(ui)))?
        );
    }
    if !args.format.json {
        // A reader who has closed the pipe has not seen the list, so nothing goes.
        listed.list(ui).and_then(|()| ui.flush()).map_err(CommandError::failed)?;
    }
    if !listed.removed.is_empty() && !args.yes {
        ask(ui, &listed)?;
    }
    // Every signature comes before any removal.
    let sign = |(plan, pinned): &(Plan, Approvers)| match plan.doomed.is_empty() {
        true => Ok(None),
        false => args.signer.consent(&home, pinned, "log prune", plan.digest()),
    };
    let consents = plans.iter().map(sign).collect::<Result<Vec<_>, _>>()?;
    let mut outcome = Outcome::default();
    for ((mut plan, _), consent) in plans.into_iter().zip(consents) {
        let (known, mut progress) = (plan.spared.len(), Progress::new("Pruning"));
        let removed = plan.carry_out(&home, consent, |done, total| progress.reach(done, total));
        drop(progress);
        let removed = removed.map_err(|error| {
            CommandError::from(error).hint("whatever was removed is on record; run this again to go on")
        })?;
        plan.spared
            .iter()
            .skip(known)
            .for_each(|spared| ui.warn(format_args!("kept {}: {}", spared.session, spared.reason)));
        outcome.add(&plan, removed);
    }
    Ok(ui.show(args.format, &outcome, |ui, outcome| outcome.sum_up(ui))?)
}

fn to_bound(ui: &mut Ui, args: &Args, home: &Home) -> Result<(), CommandError> {
    // Calls come first.
    let _ = rustix::process::nice(10);
    let mut outcome = Outcome::default();
    for memory in args.projects(home)? {
        let retention = Retention::new(memory.clone(), home);
        let Some(_lock) = retention.lock()? else {
            ui.warn(format_args!("another process is pruning {}", memory.project));
            continue;
        };
        match args.prune_to_bound(memory, home, &retention, &mut outcome) {
            Ok(status) => retention.save(&status)?,
            Err(error) => {
                retention.save(&Status { failure: Some(error.to_string()), ..Status::default() })?;
                return Err(error);
            }
        }
        // A door's own run of this has nobody to tell.
        if ui.can_prompt() {
            retention.warning().iter().for_each(|warning| ui.warn(warning));
        }
    }
    Ok(ui.show(args.format, &outcome, |ui, outcome| outcome.list(ui).and_then(|()| outcome.sum_up(ui)))?)
}

fn ask(ui: &mut Ui, listed: &Outcome) -> Result<(), CommandError> {
    if !ui.can_prompt() {
        return Err(CommandError::new(Exit::Usage, "there is no terminal to ask on, so nothing was removed")
            .hint("add `--yes` to go ahead"));
    }
    let agreed = ui.confirm(&format!("Remove {} for good?", listed.amount()))?;
    if agreed { Ok(()) } else { Err(CommandError::failed("nothing was removed")) }
}

/// Elsewhere `6m` is six minutes. Here it would be a slip for six months that takes everything.
fn cutoff(typed: &str) -> Result<Time, String> {
    if typed.trim().strip_suffix(['m', 'M']).is_some_and(|number| number.trim().parse::<u32>().is_ok()) {
        return Err("write `min` for minutes, or `mo` for months".to_owned());
    }
    let time = when::moment(typed)?;
    if time <= Time::now() { Ok(time) } else { Err("that is in the future".to_owned()) }
}

impl Args {
    /// The `memory` log of each project to prune. Another folder's logs are never reached by default.
    fn projects(&self, home: &Home) -> Result<Vec<Place>, CommandError> {
        let (mut logs, here) = (self.logs.everywhere(home)?, Project::here(home)?);
        if self.logs.project.is_some() && !self.all {
            logs = self.logs.nearby(home)?;
        } else if self.logs.log_root.is_none() && !self.all {
            // A folder that merely holds projects is not one of them.
            let usual = paths::real(&here.usual_log_root(home));
            let configured = Setup::load(None).map(|setup| (setup.log_root(), setup.project_id())).ok();
            logs.roots.retain(|root| {
                *root == usual
                    || (!root.starts_with(home.logs()) && Project::around(root, home).root == here.root)
            });
            // A root that lies elsewhere may be shared with other projects.
            if let Some((root, project)) =
                configured.filter(|(root, _)| !logs.roots.contains(root) && *root != usual)
            {
                logs = Logs { roots: vec![root], project: Some(project) };
            }
        }
        let memory = |place: Place| Place { session: SessionId::of_memory(), ..place };
        let mut projects: Vec<_> = logs.sessions()?.into_iter().map(memory).collect();
        projects.sort_by_cached_key(Place::folder);
        projects.dedup();
        if projects.is_empty() {
            let place =
                if logs.roots.is_empty() { here.root.display().to_string() } else { logs.to_string() };
            return Err(CommandError::from(LogError::NoSessions(place))
                .hint("`--project` or `--log-root` names another place, and `--all` takes every project"));
        }
        Ok(projects)
    }

    fn prune_to_bound(
        &self,
        memory: Place,
        home: &Home,
        retention: &Retention,
        outcome: &mut Outcome,
    ) -> Result<Status, CommandError> {
        // A named config stands alone, but a user who has turned pruning off means all of it.
        let users_own = Setup::found(home.clone(), Project::around(Path::new("/"), home))?.config.logs;
        let Some(bound) = retention.bound()?.filter(|bound| bound.prunes && users_own.prune) else {
            return Ok(Status::default());
        };
        let asker = Asker::Bound { max_bytes: bound.max_bytes, resumed: self.resumed.clone() };
        let (mut plan, _) = self.plan(memory, home, asker, bound.cutoff())?;
        let waiting = if retention.has_had_notice()? { Vec::new() } else { std::mem::take(&mut plan.doomed) };
        let reason = || "it goes two weeks after `lodestar doctor` or a door first says so".to_owned();
        plan.spared
            .extend(waiting.iter().map(|it| Spared { session: it.place.session.clone(), reason: reason() }));
        let removed = plan.carry_out(home, None, |_, _| ())?;
        let bytes = plan.bytes.saturating_sub(removed.iter().map(|one| one.bytes).sum());
        outcome.add(&plan, removed);
        Ok(Status { bytes, waiting: waiting.len(), ..Status::default() })
    }

    /// What would go of one project, and whose signature that needs, from whichever folder this is run.
    fn plan(
        &self,
        memory: Place,
        home: &Home,
        asker: Asker,
        cutoff: Time,
    ) -> Result<(Plan, Approvers), CommandError> {
        let memory = &memory;
        let own = Logs::of(memory)
            .sessions()?
            .into_iter()
            .rev()
            .filter(|place| place != memory && log::is_own(place, home));
        let latest = own.filter_map(|place| Some((log::rules_of(&place)?, place.session))).next();
        let config = latest.as_ref().and_then(|(rules, _)| rules.config.as_deref());
        let on_file = approvers_on_file(home, config.map(Path::new))?;
        let is_needed = |rules: &RulesApplied| {
            let is_usual = (rules.scope.level, rules.scope.identifier.as_str())
                == (ScopeLevel::Project, memory.project.as_str());
            let is_accepted = config.is_some_and(|config| home.accepted(Path::new(config)).exists());
            !is_accepted && (!is_usual || (!rules.approvers.is_empty() && on_file.is_empty()))
        };
        let needed =
            latest.as_ref().filter(|(rules, _)| is_needed(rules)).map(|(_, session)| session.clone());
        let (terms, mut progress) = (
            Terms { asker, cutoff, include_damaged: self.include_damaged, needed },
            Progress::new("Verifying"),
        );
        let plan = Plan::make(memory, home, &terms, |done, total| progress.reach(done, total))?;
        let on_record = latest.map(|(rules, _)| rules.approvers).unwrap_or_default();
        Ok((plan, if on_file.is_empty() { on_record } else { on_file }))
    }
}

impl Outcome {
    fn add(&mut self, plan: &Plan, removed: Vec<Removed>) {
        let project = || plan.memory.project.clone();
        self.removed.extend(removed.into_iter().map(|session| InProject { project: project(), session }));
        self.kept.extend(
            plan.spared.iter().map(|spared| InProject { project: project(), session: spared.clone() }),
        );
    }

    fn list(&self, ui: &mut Ui) -> io::Result<()> {
        let cells = |InProject { project, session: one }: &InProject<Removed>| {
            [
                one.session.to_string(),
                project.to_string(),
                one.last.to_string(),
                one.calls.to_string(),
                text::size(one.bytes),
            ]
        };
        if !self.removed.is_empty() {
            ui.table(["Session", "Project", "Last record", "Calls", "Size"], self.removed.iter().map(cells))?;
        }
        self.kept.iter().try_for_each(|InProject { project, session: Spared { session, reason } }| {
            ui.line(format_args!("Keeping {project} / {session}: {}", text::one_line(reason)))
        })
    }

    fn amount(&self) -> String {
        let bytes = self.removed.iter().map(|one| one.session.bytes).sum();
        format!("{} ({})", count(self.removed.len(), "session"), text::size(bytes))
    }

    fn sum_up(&self, ui: &mut Ui) -> io::Result<()> {
        match (self.removed.is_empty(), self.dry_run) {
            (true, _) => ui.line("There is nothing to remove."),
            (false, true) => ui.line(format_args!("Would remove {}.", self.amount())),
            (false, false) => {
                ui.line(format_args!("Removed {}. `lodestar log show memory` has the record.", self.amount()))
            }
        }
    }
}
