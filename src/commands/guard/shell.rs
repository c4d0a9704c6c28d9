use std::ffi::OsString;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Parser as _;

use crate::commands::{CommandError, Exit, Ui};
use crate::core::home::Home;
use crate::core::model::SessionId;
use crate::core::util::process;
use crate::hooks::pass::Pass;
use crate::hooks::prefix::{self, Start};
use crate::hooks::{Client, managed, shells};
use crate::host::front;
use crate::sandbox::BRIDGE_SOCKET;

/// Start what a client would start: a command, in its conversation's sandbox. What `init` writes runs this
#[derive(clap::Parser)]
pub struct Args {
    /// Lodestar's folder [default: the one that managed hooks use]
    #[arg(long, value_name = "FOLDER")]
    home: Option<PathBuf>,
    /// The agent that is calling
    #[arg(long, default_value = "claude-code")]
    client: Client,
    /// Leave commands as they are, where there can be no sandbox
    #[arg(long)]
    unconfined: bool,
    /// Take the program and its arguments from the shell that has started this
    #[arg(long, conflicts_with = "words")]
    parent: bool,
    /// A program and its arguments, of which the last is the command's text; from Claude Code, one line
    #[arg(required_unless_present = "parent")]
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
        let start = match self.client {
            Client::ClaudeCode => {
                prefix::start(&self.words.last().map(|word| word.to_string_lossy()).unwrap_or_default(), home)
            }
            client if self.parent => shells::start(client, &shells::of_parent()?, home),
            client => shells::start(client, &self.words, home),
        };
        start.map_err(|why| CommandError::new(Exit::NotAuthorised, why))
    }
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = match &args.home {
        Some(root) => Home::new(root, Home::from_env()?.user()),
        None => managed::home()?,
    };
    // Under `guard run`, or for an agent that a confined command has started, the sandbox is there already.
    let needs_sandbox = !args.unconfined && !Path::new(BRIDGE_SOCKET).exists();
    if args.parent && args.client == Client::Codex {
        let handed = shells::takeover::hand_over(&home).map_err(front::FrontError::from);
        if let Some(status) = handed.map_err(CommandError::failed)? {
            process::end_as(status)
        }
    }
    match args.start(&home)? {
        Start::Agents { mut command, text, own_sandbox } => {
            let session =
                std::env::var(prefix::CONVERSATION).ok().filter(|_| args.client == Client::ClaudeCode);
            let client = own_sandbox.as_ref().map(|own| own.client);
            let take =
                || Pass::take(&home, text.as_deref(), session.as_deref().map(SessionId::lossy), client);
            let mut pass = needs_sandbox.then(take).transpose()?.filter(|it| !it.conversation.is_exempt);
            match (own_sandbox, pass.as_mut().filter(|pass| pass.outside_in.is_none())) {
                (Some(own), Some(pass)) => pass.conversation.bound(own.bounds),
                (Some(own), None) => command = own.command,
                (None, _) => {}
            }
            let Some(pass) = pass else { return exec(&mut command) };
            let (status, advice) = front::run(&home, pass, command).map_err(CommandError::failed)?;
            advice.into_iter().for_each(|advice| ui.note(advice));
            process::end_as(status)
        }
        Start::Clients(mut command) => exec(&mut command),
    }
}

fn exec(command: &mut Command) -> Result<(), CommandError> {
    let error = command.exec();
    Err(CommandError::failed(format_args!("cannot start {}: {error}", command.get_program().display())))
}
