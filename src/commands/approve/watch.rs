use std::collections::HashSet;
use std::io::Write as _;
use std::time::Duration;

use owo_colors::Style;

use super::answer::{Resolved, sign};
use super::inbox::{Inbox, TICK};
use super::keyboard::{CTRL_C, CTRL_D, Keyboard};
use super::request::RequestView;
use crate::commands::logs::LogArgs;
use crate::commands::pinned::approvers_in_force;
use crate::commands::signer::SignerArgs;
use crate::commands::{CommandError, Exit, Ui, why};
use crate::core::approval::signing::Signer;
use crate::core::home::Home;
use crate::core::model::{RequestId, Time};
use crate::core::session::Pending;
use crate::core::util::text;

/// Wait for held calls from all your projects, and decide each with one key
///
/// A key's passphrase is asked for once.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    signer: SignerArgs,
    #[command(flatten)]
    logs: LogArgs,
}

const A_WHILE: Duration = Duration::from_secs(30 * 60);
const KEYS: &str = "[g]rant [f]or 30 min [d]eny [w]hy [s]kip [q]uit";

pub fn run(ui: &mut Ui, args: &Args) -> Result<(), CommandError> {
    if !ui.can_prompt() || !ui.is_terminal() {
        return Err(CommandError::new(Exit::Usage, "`approve watch` needs a terminal")
            .hint("a script can poll `lodestar approve list --json`"));
    }
    let home = Home::from_env()?;
    let signer = args.signer.signer(&home, &approvers_in_force(&home, None)?)?;
    args.logs.warn_if_none_fit(ui, &home)?;
    ui.line(format_args!("Watching for held calls as {}. Press q to quit.", signer.id))?;
    let mut watch = Watch {
        keyboard: Keyboard::open()?,
        inbox: Inbox::new(&args.logs, &home),
        ui,
        signer,
        seen: HashSet::new(),
    };
    while watch.step()? == Flow::Continue {}
    Ok(())
}

#[derive(PartialEq)]
enum Flow {
    Continue,
    Quit,
}

struct Watch<'a> {
    ui: &'a mut Ui,
    keyboard: Keyboard,
    inbox: Inbox<'a>,
    signer: Signer,
    /// Each request is put to the person once.
    seen: HashSet<RequestId>,
}

impl Watch<'_> {
    fn step(&mut self) -> Result<Flow, CommandError> {
        self.ui.flush()?;
        let unseen = self.inbox.pending()?.iter().filter(|pending| !self.seen.contains(pending.id()));
        // An agent that is waiting comes before one that has gone on without its call.
        let Some(pending) = unseen.min_by_key(|pending| pending.time_left(Time::now()).is_none()).cloned()
        else {
            let key = self.keyboard.key(TICK)?;
            return Ok(if matches!(key, Some(b'q' | CTRL_C | CTRL_D)) { Flow::Quit } else { Flow::Continue });
        };
        self.seen.insert(pending.id().clone());
        if self.keyboard.settle()? {
            return Ok(Flow::Quit);
        }
        match RequestView::of(&pending) {
            Ok(request) => {
                self.ui.line("\x07")?;
                request.render(self.ui)?;
                self.ask(&pending)
            }
            Err(error) => {
                self.ui.warn(format_args!("request {} cannot be shown: {error}", pending.id()));
                Ok(Flow::Continue)
            }
        }
    }

    fn ask(&mut self, pending: &Pending) -> Result<Flow, CommandError> {
        self.ui.flush()?;
        self.keyboard.discard()?;
        let mut shown = String::new();
        let ruling = loop {
            let prompt = self.prompt(pending);
            if prompt != shown {
                self.replace_line(&prompt)?;
                shown = prompt;
            }
            match self.keyboard.key(TICK)? {
                Some(b'g') => break Resolved::Grant,
                Some(b'f') => {
                    break Resolved::Standing { lifetime: A_WHILE, whole_project: false, vouched: false };
                }
                Some(b'd') => {
                    self.replace_line("")?;
                    let reason = self.keyboard.line("Why? The agent reads this (Enter for no reason): ")?;
                    return self.rule(
                        pending,
                        Resolved::Deny,
                        Some(reason).filter(|reason| !reason.is_empty()),
                    );
                }
                Some(b'w') => {
                    self.replace_line("")?;
                    shown.clear();
                    match why::read(
                        self.ui,
                        self.inbox.logs,
                        self.inbox.home,
                        &pending.place,
                        &pending.request.action,
                    ) {
                        Ok(story) => why::render(self.ui, &story)?,
                        Err(error) => self.ui.warn(error),
                    }
                }
                Some(b's') => {
                    return self.leave("Skipped. `lodestar approve list` still has it.", Flow::Continue);
                }
                Some(b'q' | CTRL_C | CTRL_D) => return self.leave("Left undecided.", Flow::Quit),
                _ if !self.inbox.has(pending.id())? => {
                    return self.leave("It was settled elsewhere, or withdrawn.", Flow::Continue);
                }
                _ => {}
            }
        };
        self.rule(pending, ruling, None)
    }

    /// A failure to sign leaves the request open, and the watch running.
    fn rule(
        &mut self,
        pending: &Pending,
        ruling: Resolved,
        reason: Option<String>,
    ) -> Result<Flow, CommandError> {
        self.replace_line("")?;
        match sign(pending, self.inbox.home, &self.signer, ruling, reason) {
            Ok(answered) => answered.render(self.ui)?,
            Err(error) => self.ui.warn(error),
        }
        Ok(Flow::Continue)
    }

    fn prompt(&self, pending: &Pending) -> String {
        let left = pending
            .time_left(Time::now())
            .map_or_else(|| "for its retry".to_owned(), |left| format!("{} left", text::duration(left)));
        format!(
            "{} {}",
            self.ui.paint(KEYS, Style::new().bold()),
            self.ui.paint(format_args!("({left}) "), Style::new().dimmed())
        )
    }

    fn leave(&mut self, remark: &str, flow: Flow) -> Result<Flow, CommandError> {
        self.replace_line("")?;
        self.ui.line(remark)?;
        Ok(flow)
    }

    fn replace_line(&mut self, line: &str) -> Result<(), CommandError> {
        write!(self.ui.out(), "\r\x1b[K{line}")?;
        Ok(self.ui.flush()?)
    }
}
