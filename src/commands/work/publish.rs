use super::TaskArgs;
use super::authorize::checked;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::log::task::Action;
use crate::core::util::text::one_line;
use crate::work::Controller;
use crate::work::publish::{Branch, PublishOptions};

/// Push an approved candidate to a new branch under lodestar/; exit 4 if it is not approved
///
/// It never writes the default branch or an existing one, and never merges.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    task: TaskArgs,
    /// The branch, which must start with lodestar/ [default: lodestar/TASK]
    #[arg(long)]
    branch: Option<String>,
    /// Also open a pull request against the target, with `gh`
    #[arg(long)]
    pr: bool,
    /// Also push your own commits beneath the candidate, if the remote lacks them
    #[arg(long)]
    with_unpushed: bool,
    #[command(flatten)]
    format: JsonFlag,
}

pub fn run(ui: &mut Ui, home: &Home, args: &Args) -> Result<(), CommandError> {
    let published = args.task.find(home)?.and_then(|tracked| {
        let earlier = tracked.task.publication.as_ref().map(|done| done.branch.as_str());
        let branch = Branch::new(args.branch.as_deref().or(earlier), tracked.id())?;
        if earlier.is_none() {
            tracked.authorization(home, &Action::publish())?;
        }
        let options = PublishOptions { pull_request: args.pr, with_unpushed: args.with_unpushed };
        Controller::take(home, tracked, &mut |_| {})?.publish(&branch, options)
    });
    let publication = checked(ui, args.format, published)?;
    Ok(ui.show(args.format, &publication, |ui, publication| {
        ui.line(format_args!(
            "Published {} as {}",
            publication.commit.short(),
            one_line(&publication.to_string())
        ))
    })?)
}
