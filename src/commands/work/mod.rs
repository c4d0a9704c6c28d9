mod authorize;
mod cancel;
mod mcp;
mod progress;
mod publish;
mod receipt;
pub(super) mod render;
mod run;
mod status;

use super::logs::LogArgs;
use super::{CommandError, Ui};
use crate::core::home::Home;
use crate::work::{Tasks, Tracked, WorkError};

#[derive(clap::Subcommand)]
pub enum Command {
    Run(Box<run::Args>),
    /// List the tasks, oldest first
    List(status::ListArgs),
    /// Say where a task stands, and what to type next
    Status(status::Args),
    /// Show a task's diff, test output, review and stopped calls
    Show(status::Args),
    /// Continue a task that was interrupted, or ask again about one whose request has lapsed
    Resume(status::Args),
    Cancel(cancel::Args),
    /// Check that an action is approved for exactly the present state; exit 4 if it is not
    VerifyAuthorization(authorize::Args),
    /// Print the one signed receipt for an approved action; exit 4 if it is not approved
    Authorize(authorize::Args),
    VerifyReceipt(receipt::Args),
    /// Print the public key that receipts are signed with
    Key(super::ui::JsonFlag),
    Publish(publish::Args),
    /// Serve the tasks' status and evidence over MCP on stdio, read-only
    Mcp(LogArgs),
}

pub fn run(ui: &mut Ui, command: Command) -> Result<(), CommandError> {
    let home = &Home::from_env()?;
    match command {
        Command::Run(args) => run::run(ui, home, *args),
        Command::List(args) => status::list(ui, home, &args),
        Command::Status(args) => status::status(ui, home, &args),
        Command::Show(args) => status::show(ui, home, &args),
        Command::Resume(args) => run::resume(ui, home, &args),
        Command::Cancel(args) => cancel::run(ui, home, &args),
        Command::VerifyAuthorization(args) => authorize::verify(ui, home, &args),
        Command::Authorize(args) => authorize::authorize(ui, home, &args),
        Command::VerifyReceipt(args) => receipt::verify(ui, home, &args),
        Command::Key(format) => receipt::key(ui, home, format),
        Command::Publish(args) => publish::run(ui, home, &args),
        Command::Mcp(logs) => mcp::serve(ui, home, &logs),
    }
}

#[derive(clap::Args)]
struct TaskArgs {
    /// The task's id, or a unique prefix of it [default: the latest]
    task: Option<String>,
    #[command(flatten)]
    logs: LogArgs,
}

impl TaskArgs {
    fn find(&self, home: &Home) -> Result<Result<Tracked, WorkError>, CommandError> {
        find(home, &self.logs, self.task.as_deref())
    }
}

/// The inner error is about the task itself.
fn find(
    home: &Home,
    logs: &LogArgs,
    typed: Option<&str>,
) -> Result<Result<Tracked, WorkError>, CommandError> {
    let cwd = crate::core::config::Project::here(home)?.cwd;
    Ok(Tasks { logs: &logs.everywhere(home)?, home }.find(typed, &cwd))
}
