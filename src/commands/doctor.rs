use std::io;

use clap::Parser as _;
use clap::error::{ContextKind, ErrorKind};
use owo_colors::Style;

use super::ui::JsonFlag;
use super::{Cli, CommandError, Exit, Ui, progress};
use crate::core::config::Project;
use crate::core::home::Home;
use crate::core::util::paths::Places;
use crate::core::util::text;
use crate::hooks::settings::App;
use crate::setup::doctor::{self, Check, Standing};
use crate::work::workers::survey;

/// Check that governance really is on, and say where it ends
///
/// Each installed hook is sent a call that it must refuse. Exits 1 if there is a problem.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    clients: ClientArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(clap::Args)]
pub struct ClientArgs {
    /// Only this client; repeat it for several [default: every one that is installed]
    #[arg(long = "client", value_name = "CLIENT", value_delimiter = ',', ignore_case = true)]
    named: Vec<App>,
}

impl ClientArgs {
    pub fn apps(&self, places: &Places) -> Vec<App> {
        self.named_or(|app| app.is_present(places))
    }

    pub fn named_or(&self, is_default: impl Fn(App) -> bool) -> Vec<App> {
        let is_wanted =
            |app: &App| if self.named.is_empty() { is_default(*app) } else { self.named.contains(app) };
        App::ALL.into_iter().filter(is_wanted).collect()
    }
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::from_env()?;
    let project = Project::here(&home)?;
    let apps = args.clients.apps(&project.places(&home));
    let checks: Vec<_> = progress::during("Checking", || {
        doctor::examine(&home, &project, &apps, unknown_flag).into_iter().chain(workers(&home)).collect()
    });
    ui.show(args.format, &checks, |ui, checks| checks.iter().try_for_each(|check| show(ui, check)))?;
    let has_problem = checks.iter().any(|check| check.standing == Standing::Problem);
    if has_problem { Err(CommandError::quiet(Exit::Failed)) } else { Ok(()) }
}

/// Only flags are checked, since a value may be a variable that the client fills in.
pub fn unknown_flag(words: &[String]) -> Option<String> {
    let error =
        Cli::try_parse_from(words).err().filter(|error| error.kind() == ErrorKind::UnknownArgument)?;
    error.get(ContextKind::InvalidArg).map(ToString::to_string)
}

/// Who could build and review a task. Nobody needs them all.
fn workers(home: &Home) -> impl Iterator<Item = Check> {
    let (usable, others): (Vec<_>, Vec<_>) = survey(home).into_iter().partition(|one| one.usable);
    let names: Vec<_> = usable.iter().map(|one| one.worker.word()).collect();
    let check =
        |standing, message| Check { standing, subject: "workers".to_owned(), message, next_step: None };
    let others = others
        .into_iter()
        .map(move |one| check(Standing::Note, format!("not {}: {}", one.worker, one.detail)));
    let usable = check(Standing::Ok, format!("usable for `work run`: {}", names.join(", ")));
    (!names.is_empty()).then_some(usable).into_iter().chain(others)
}

pub fn show(ui: &mut Ui, check: &Check) -> io::Result<()> {
    let style = match check.standing {
        Standing::Ok => Style::new().green(),
        Standing::Note => Style::new().dimmed(),
        Standing::Warning => Style::new().yellow(),
        Standing::Problem => Style::new().red().bold(),
    };
    let standing = ui.paint(format_args!("{:<8}", check.standing.to_string()), style);
    ui.line(format_args!("{standing} {}: {}", check.subject, text::one_line(&check.message)))?;
    check
        .next_step
        .iter()
        .try_for_each(|next_step| ui.line(format_args!("{:8} {}", "", text::one_line(next_step))))
}
