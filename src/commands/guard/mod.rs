mod caches;
mod dry_run;
mod exempt;
pub(super) mod exporting;
mod foreground;
pub mod hook;
mod listen;
mod login;
mod logout;
mod mcp_proxy;
pub mod proxy_job;
mod remote;
mod resume;
mod run;
pub(super) mod serving;
pub mod shell;
mod stop;
mod wrap;
mod wrap_output;

use super::{CommandError, Ui};

#[derive(clap::Subcommand)]
pub enum Command {
    McpProxy(mcp_proxy::Args),
    Wrap(wrap::Args),
    Login(login::Args),
    Logout(logout::Args),
    Hook(hook::Args),
    #[command(hide = true)]
    Shell(shell::Args),
    Run(run::Args),
    Caches(caches::Args),
    Stop(stop::Args),
    Resume(resume::Args),
    Exempt(exempt::Args),
}

pub fn run(ui: &mut Ui, command: Command) -> Result<(), CommandError> {
    match command {
        Command::McpProxy(args) => proxy_job::hand_over().and_then(|()| mcp_proxy::run(ui, &args, None)),
        Command::Wrap(args) => proxy_job::hand_over().and_then(|()| wrap::run(ui, &args, None)),
        Command::Login(args) => login::run(ui, &args),
        Command::Logout(args) => logout::run(ui, &args),
        Command::Hook(args) => hook::run(ui, &args),
        Command::Shell(args) => shell::run(ui, &args),
        Command::Run(args) => run::run(ui, &args),
        Command::Caches(args) => caches::run(ui, &args),
        Command::Stop(args) => stop::run(ui, args),
        Command::Resume(args) => resume::run(ui, &args),
        Command::Exempt(args) => exempt::run(ui, &args),
    }
}
