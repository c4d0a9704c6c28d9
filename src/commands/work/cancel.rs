use super::{TaskArgs, status};
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::home::Home;
use crate::work::Controller;
use crate::work::summary::State;

/// Stop a task, end any approval of it, and remove its copy and its candidate
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    task: TaskArgs,
    /// Why. It is recorded
    #[arg(short, long)]
    reason: Option<String>,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, home: &Home, args: &Args) -> Result<(), CommandError> {
    let mut tracked = args.task.find(home)??;
    if args.task.task.as_deref().is_none() {
        // It cannot be undone, so it does not guess.
        let is_over = |state| {
            matches!(
                state,
                State::Published
                    | State::Done
                    | State::Denied
                    | State::Blocked
                    | State::Failed
                    | State::Cancelled
            )
        };
        let mut others = status::summaries(home, &args.task.logs)?.0.into_iter();
        if others.any(|one| {
            one.task_id != *tracked.id()
                && one.repository == tracked.task.spec.repository
                && !is_over(one.state)
        }) {
            let error =
                CommandError::new(Exit::Usage, "this repository has more than one task to cancel; name one");
            return Err(error.hint("`lodestar work list` shows them"));
        }
    }
    Controller::cancel(home, &mut tracked, args.reason.as_deref().unwrap_or("a person cancelled it"))?;
    Ok(ui.show(args.format, &status::summary(&tracked, home), |ui, summary| {
        ui.line(format_args!(
            "{} is {}, and its files are removed. Its log stays.",
            summary.task_id, summary.state
        ))
    })?)
}
