use std::ffi::OsString;
use std::io::Write as _;
use std::panic::catch_unwind;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use clap::ValueEnum as _;

use crate::commands::{CommandError, Exit, Ui, when};
use crate::hooks::prompts::Answers;
use crate::hooks::{Answer, Client, Hook};

const TOO_LATE: &str = "the hook could not finish before its client stops waiting; another Lodestar process \
                        may be stuck with the session's log locked";
const NO_THREAD: &str = "the hook cannot start a thread; the user may be at their limit of processes";

static INPUT: OnceLock<Vec<u8>> = OnceLock::new();

/// Govern an agent's built-in tools. The client runs this, with its payload on stdin
///
/// With no objection it exits 0. To refuse, and after any failure, it exits 2 with the reason on stderr.
#[derive(clap::Args)]
pub struct Args {
    /// The agent that is calling
    client: Client,
    /// The rules [default: your config and the project's]
    #[arg(short, long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Lodestar's folder, which a project's settings then cannot move [default: $LODESTAR_HOME]
    #[arg(long, value_name = "FOLDER")]
    home: Option<PathBuf>,
    /// This is an administrator's hook: no variable moves Lodestar's folder, and other hooks stand back. `init --system` adds this
    #[arg(long, conflicts_with_all = ["home", "config"])]
    system: bool,
    /// How long the client waits for this hook; a hold ends before then [default: the client's own default]
    #[arg(long, value_name = "SECONDS", value_parser = when::seconds)]
    client_timeout: Option<Duration>,
    /// The client's commands start through Lodestar, in a sandbox. `init` adds this when it has set that up
    #[arg(long)]
    confined: bool,
    /// Answer the client's own prompts, and tell the model how Lodestar works. `init` adds this
    #[arg(long, value_name = "WHICH")]
    answer: Option<Answers>,
    /// After a turn, wait for a late grant, and exit 2 to tell the agent of it. `init` adds this where a client can be woken
    #[arg(long)]
    await_grant: bool,
}

impl Args {
    /// The command line as clients spell it. Building the parser for every command would be a sixth
    /// of a hook's run, so that is left for whatever else is typed.
    pub fn usual(mut words: impl Iterator<Item = OsString>) -> Option<Self> {
        if words.next()? != "guard" || words.next()? != "hook" {
            return None;
        }
        let name = words.next()?;
        let client = *Client::value_variants().iter().find(|client| name == client.name())?;
        let mut args = Self {
            client,
            config: None,
            home: None,
            system: false,
            client_timeout: None,
            confined: false,
            answer: None,
            await_grant: false,
        };
        while let Some(flag) = words.next() {
            if flag == "--confined" || flag == "--system" {
                *if flag == "--system" { &mut args.system } else { &mut args.confined } = true;
                continue;
            }
            match (flag.to_str()?, words.next()?) {
                ("--config", file) => args.config = Some(file.into()),
                ("--home", folder) => args.home = Some(folder.into()),
                ("--answer", which) => args.answer = Some(Answers::from_str(which.to_str()?, false).ok()?),
                ("--client-timeout", seconds) => {
                    args.client_timeout = Some(when::seconds(seconds.to_str()?).ok()?)
                }
                _ => return None,
            }
        }
        (!args.system || (args.home.is_none() && args.config.is_none())).then_some(args)
    }
}

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    let home = args.home.as_ref().and_then(|folder| std::path::absolute(folder).ok());
    let hook = Hook {
        client: args.client,
        config: args.config.clone(),
        home,
        is_managed: args.system,
        client_timeout: args.client_timeout,
        confines: args.confined,
        answers: args.answer,
        say: Some(|line| {
            let ui = &mut Ui::new();
            // The call waits whether or not that can be shown.
            let _ = writeln!(ui.out(), "{line}").and_then(|()| ui.flush());
        }),
    };
    if args.await_grant {
        let news = Hook::payload(std::io::stdin().lock()).ok().and_then(|payload| hook.await_grant(&payload));
        return news.map_or(Ok(()), |news| {
            ui.note(news);
            Err(CommandError::quiet(Exit::Usage))
        });
    }
    let give_up =
        |hook: &Hook, why| catch_unwind(|| hook.give_up(INPUT.get().map_or(&[], Vec::as_slice), why));
    let watched = hook.clone();
    let watcher = std::thread::Builder::new().spawn(move || {
        std::thread::sleep(watched.time_limit());
        reply_once(|| {
            let replied = reply(&mut Ui::new(), give_up(&watched, TOO_LATE));
            std::process::exit(replied.map_or(Exit::Usage as i32, |()| 0))
        })
    });
    let is_watched = watcher.is_ok();
    let answer = catch_unwind(|| {
        let payload = Hook::payload(std::io::stdin().lock())?;
        let payload = INPUT.get_or_init(|| payload);
        if is_watched { hook.answer_anywhere(payload) } else { hook.give_up(payload, NO_THREAD) }
    });
    reply_once(|| reply(ui, answer))
}

/// Of the hook and its watcher, the first to come replies and ends the process. The other waits for that.
fn reply_once(reply: impl FnOnce() -> Result<(), CommandError>) -> Result<(), CommandError> {
    static TURN: Mutex<()> = Mutex::new(());
    std::mem::forget(TURN.lock());
    reply()
}

fn reply(ui: &mut Ui, answer: std::thread::Result<Answer>) -> Result<(), CommandError> {
    let reason = match answer {
        Ok(Ok(reply)) => match ui.out().write_all(reply.as_bytes()).and_then(|()| ui.flush()) {
            Ok(()) => return Ok(()),
            Err(error) => format!("Lodestar could not reply: {error}"),
        },
        Ok(Err(refusal)) => refusal.to_string(),
        Err(_) => "Lodestar hit a bug, so this was stopped; please report it".to_owned(),
    };
    ui.note(reason);
    // Clients let the call run after any other exit code.
    Err(CommandError::quiet(Exit::Usage))
}
