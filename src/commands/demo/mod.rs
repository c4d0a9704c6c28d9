//! A real governed run: a scripted agent, the real proxy, a small server and the real `approve`
//! commands, each a process of its own, in a temporary folder with a home of its own.

mod agent;
mod hidden;
mod server;
mod stage;
mod story;
mod work;

use super::report::terminal;
use super::{CommandError, Ui};
use crate::report::outline::outline;
use crate::report::{Detail, Report};
use crate::sandbox::INSIDE;
use stage::Stage;

/// Watch a scripted agent being governed, in a temporary folder, and read its report
#[derive(clap::Args)]
pub struct Args {
    /// Another demo
    which: Option<Which>,
    /// Keep the folder, to try other commands on its log
    #[arg(long)]
    keep: bool,
    /// Be the MCP server that the demo puts behind the proxy
    #[arg(long, hide = true)]
    serve: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Which {
    /// A bounded coding task, up to its human gate
    Work,
    /// Misbehaving workers and requests being stopped
    Attack,
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    if args.serve {
        return server::serve(ui);
    }
    if std::env::var_os(INSIDE).is_some() {
        return Err(CommandError::failed(
            "the demo makes keys and signs with them; run it outside the sandbox",
        ));
    }
    match args.which {
        Some(Which::Work) => return work::work(ui, args.keep),
        Some(Which::Attack) => return work::attack(ui),
        None => {}
    }
    let stage = Stage::new()?;
    story::play(ui, &stage)?;
    let report = Report::read(&stage.session()?, &stage.home, Detail::BRIEF)?;
    ui.line("")?;
    terminal::render(ui, &outline(&report))?;
    if args.keep {
        ui.line(format_args!("\nKept. To look around: {}", stage.keep()))?;
    }
    Ok(())
}
