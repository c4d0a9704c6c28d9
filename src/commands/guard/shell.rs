use std::ffi::OsString;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser as _;

use crate::commands::{CommandError, Exit, Ui};
use crate::core::home::Home;
use crate::core::model::SessionId;
use crate::core::util::process;
use crate::hooks::Client;
use crate::hooks::pass::Pass;
use crate::hooks::prefix::{self, Start};
use crate::host::front;
use crate::sandbox::BRIDGE_SOCKET;

/// Start what a client would start: a command, in its conversation's sandbox. What `init` writes runs this
#[derive(clap::Parser)]
pub struct Args {
    /// Lodestar's folder
    #[arg(long, value_name = "FOLDER")]
    home: PathBuf,
    /// The agent that is calling
    #[arg(long, default_value = "claude-code")]
    client: Client,
    /// Leave commands as they are, where there can be no sandbox
    #[arg(long)]
    unconfined: bool,
    /// A program and its arguments, of which the last is the command's text; from Claude Code, one line
    #[arg(required = true)]
    words: Vec<OsString>,
}

impl Args {
    /// Every command waits for this, so the parser of all the other subcommands is not built.
    pub fn usual(mut words: impl Iterator<Item = OsString>) -> Option<Self> {
        let mut words = (words.next()? == "guard").then_some(words.peekable())?;
        words.peek().filter(|word| *word == "shell")?;
        Self::try_parse_from(words).ok()
    }

    fn start(&self, home: &Home) -> Result<Start, CommandError> {
        let text = self.words.last().map(|word| word.to_string_lossy().into_owned()).unwrap_or_default();
        if self.client == Client::ClaudeCode {
            return prefix::start(&text, home).map_err(|why| CommandError::new(Exit::NotAuthorised, why));
        }
        let (program, arguments) = self.words.split_first().ok_or(CommandError::quiet(Exit::Usage))?;
        let mut command = Command::new(program);
        command.args(arguments);
        Ok(Start::Agents { command, text: Some(text) })
    }
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = Home::new(&args.home, Home::from_env()?.user());
    // Under `guard run`, or for an agent that a confined command has started, the sandbox is there already.
    let needs_sandbox = !args.unconfined && !Path::new(BRIDGE_SOCKET).exists();
    let mut command = match args.start(&home)? {
        Start::Agents { command, text } if needs_sandbox => {
            let session =
                std::env::var(prefix::CONVERSATION).ok().filter(|_| args.client == Client::ClaudeCode);
            let pass = Pass::take(&home, text.as_deref(), session.as_deref().map(SessionId::lossy))?;
            if pass.conversation.is_exempt {
                command
            } else {
                let (status, advice) = front::run(&home, pass, command).map_err(CommandError::failed)?;
                advice.into_iter().for_each(|advice| ui.note(advice));
                process::end_as(status)
            }
        }
        Start::Agents { command, .. } | Start::Clients(command) => command,
    };
    let error = command.exec();
    Err(CommandError::failed(format_args!("cannot start {}: {error}", command.get_program().display())))
}
